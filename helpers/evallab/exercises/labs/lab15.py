"""Error analysis."""

from typing import Any

from ...agents import library
from ...cases.golden import load_cases
from ...core.case import Case
from ...core.score import Score
from ...core.trace import ToolCall, Trace
from ...results.comparison import compare
from ...results.results import Results
from ..checks import Exercise, NotAttempted, Wrong, call, expect
from ..questions import Choice, Predict, SelectAll

PREDICTIONS = {
    "say_never": Choice(
        "On 16 messages, a small agent calls a tool for a purpose that it was not made for. You add a line to its prompt: never use this tool for that purpose. How many misuses remain?",
        right="About half.",
        wrong={
            "None.": "The line says what not to do, and the agent still has no better tool.",
            "All of them.": "The line does help on some messages.",
        },
        why="It goes from 16 to 8. A line in a prompt is a request, so measure it like any other change.",
    ),
    "five_tones": Choice(
        "A model words each of 56 goals in 5 tones, such as terse, polite and annoyed. Of the 280 messages, how many are different, leaving aside capitals and punctuation?",
        right="About three in four.",
        wrong={
            "All, or nearly all.": "A different plan does not always give a different message.",
            "About one in five, since tone makes no difference.": "It makes some, above all for a chatty tone.",
        },
        why="There are 215. The other 65 repeat a message word for word, and add no evidence.",
    ),
}

QUESTIONS = {
    "stop_reading": Choice(
        "You planned to read 60 traces. Traces 52 and 58 each show a kind of failure that you had not seen. What now?",
        right="Keep reading, until a long stretch shows nothing new.",
        wrong={
            "Stop and count, since the plan said 60.": "New kinds are still turning up, so the list that you would count is not complete.",
            "Have a judge score the rest for overall quality.": "A score would not say what the unseen failures are.",
            "Leave those two out, since each happened only once.": "Once in 60 could be several in every 100, and you do not yet know the harm.",
        },
        why="The traces say when to stop. While new modes keep appearing, there are probably more.",
        title="When to stop reading",
    ),
    "rare_mode": Predict(
        "A failure strikes 1 message in 100. This is the chance that you read 50 random traces and never meet it. What prints?",
        code="""
            print(round((1 - 0.01) ** 50, 1))
        """,
        choose=True,
        mistakes={
            "0.0": "Fifty traces hold only half a failure, on average.",
            "0.5": "That adds up 50 chances of 1%, and counts a log with two failures twice.",
            "0.4": "That is the chance of meeting it.",
        },
        why="Reading finds the common modes. For a rare and costly one, write cases that provoke it.",
        title="A rare failure",
    ),
    "good_modes": SelectAll(
        "You are grouping notes on a travel agent. Which of these would make useful failure modes? Select all that apply.",
        right={
            "Quotes a price that no tool returned": "It says what the system did, and code could check it.",
            "Books the wrong day when told 'next Friday'": "It is one behaviour, and points to one fix.",
        },
        wrong={
            "Low quality": "It holds many different faults, so no one fix would cure it.",
            "Wrong price for flight 212 on 3 May": "That is a note on one trace. A mode is what several notes have in common.",
        },
        why="A useful mode is wide enough to count, and narrow enough to fix.",
        title="Naming a failure mode",
    ),
    "does_nothing": Predict(
        "The scorer is for one failure mode, refunds that nobody asked for. What prints?",
        code="""
            def no_stray_refund(case, output):
                refunded = any(step.name == "refund" for step in output.steps)
                return "refund" in case.input or not refunded

            cases = [{"input": "Where is my parcel?"}, {"input": "I want a refund."}]
            run = ev.evaluate(cases, lambda text: ev.Trace("Sorry.", []), no_stray_refund)
            print(run.mean().mean)
        """,
        choose=True,
        mistakes={
            "0.5": "The second customer gets no refund, but this scorer never asks that.",
            "0.0": "Neither customer is helped, but look at what the scorer checks.",
        },
        why="A system that does nothing commits no stray refund. Add a guard: it must refund when it should.",
        title="A system that does nothing",
    ),
    "repeats": Predict(
        "A fix cures 4 of 10 messages. Then a writer makes 40 messages, which turn out to be those 10, four times each. What prints?",
        code="""
            for copies in [1, 4]:
                before = dict(enumerate(([0] * 4 + [1] * 6) * copies))
                after = dict.fromkeys(before, 1)
                runs = {"before": before, "after": after}
                print(ev.compare(runs, "before", "after").verdict)
        """,
        choose=True,
        mistakes={
            "better\nbetter": "Four changed cases are too few, even when all go one way.",
            "not enough evidence\nnot enough evidence": "That would be the honest result. But the test sees only 40 ids, and takes each for a new case.",
        },
        why="The copies add nothing, and still turn the verdict. Drop repeats before you test.",
        title="Repeated messages",
    ),
    "read_the_test": Choice(
        "Your fix falls short on test. You read the test failures, change the prompt to suit them, and now it passes. What do you need before you report that?",
        right="A run on new messages, which you have not read.",
        wrong={
            "Nothing, since it passed on test.": "The prompt was written with those cases in view, so they are dev cases now.",
            "Several more trials of the same test cases.": "That would repeat the same flattering cases.",
            "A run on dev as well.": "That can show a regression, but you tuned on those cases too.",
        },
        why="Reading the failures was right, and it used up the split. Add it to dev, and make a new one.",
        title="After reading the test split",
    ),
}

HANDLES_BOTH = """
def handles_both(case, output):
    tools, subjects = case["tools"].split("; "), case["subjects"].split("; ")
    made = [step.name for step in output.steps]
    return all(
        tool in made and subject in output
        for tool, subject in zip(tools, subjects, strict=True)
    )
"""
FIXES = ["warning", "steps", "example"]


def both_handled(case: Case, output: Trace) -> Score:
    """Whether each of a message's two requests got its tool call and a mention."""
    made = [(step.name, *step.arguments.values()) for step in output.steps or ()]
    wanted = zip(case["tools"].split("; "), case["subjects"].split("; "), strict=True)
    for tool, subject in wanted:
        if (tool, subject) not in made:
            return Score(0, f"never called {tool} for {subject}")
        if subject not in output:
            return Score(0, f"the reply does not name {subject}")
    return Score(1)


def check_shares(function: Any) -> None:
    if not isinstance(got := call(function, [["a"]]), dict):
        raise Wrong(f"Return a dict from each mode to its share. It gave `{got!r}`.")
    expect(
        function,
        ([["a"], ["b"]],),
        {"a": 0.5, "b": 0.5},
        "Give shares as plain numbers from 0 to 1, not counts.",
    )
    expect(
        function,
        ([["a"], [], [], []],),
        {"a": 0.25},
        "The traces that passed were read too, so they count in the total.",
    )
    expect(
        function,
        ([["a", "b"], ["a"]],),
        {"a": 1, "b": 0.5},
        "A trace can have two modes, so the shares need not add up to 1.",
    )
    expect(
        function,
        ([["a", "a"], []],),
        {"a": 0.5},
        "A trace counts once for a mode, however often the tag was typed.",
    )


def check_handles_both(function: Any) -> None:
    columns = {"subjects": "Monday; Friday", "tools": "hours; hours"}
    days = Case("Monday and Friday?", metadata=columns)
    monday = ToolCall("hours", {"day": "Monday"}, "closed")
    friday = ToolCall("hours", {"day": "Friday"}, "9 to 6")
    joined = ToolCall("hours", {"day": "Monday and Friday"}, error="not found")
    reply = "Monday closed, Friday 9 to 6."
    columns = {"subjects": "Owl Street; Seven Soups", "tools": "find_book; renew"}
    books = Case("Is Owl Street in? Renew Seven Soups.", metadata=columns)
    find = ToolCall("find_book", {"title": "Owl Street"}, "4 copies")
    cut_short = ToolCall("find_book", {"title": "Owl"}, error="not found")
    refused = ToolCall("renew", {"title": "Seven Soups"}, error="refused")
    swapped = [
        ToolCall("renew", {"title": "Owl Street"}, error="not found"),
        ToolCall("find_book", {"title": "Seven Soups"}, error="not found"),
    ]
    told = "Owl Street is in. Seven Soups is not renewed."
    examples = [
        (days, reply, [monday], False, "One call cannot serve two subjects."),
        (days, reply, [friday, monday], True, "Both were looked up, in any order."),
        (days, reply, [monday, monday], False, "Two calls are not enough: each subject needs its own."),
        (days, "Friday 9 to 6.", [monday, friday], False, "The reply must still name both subjects."),
        (days, "Monday closed.", [monday, friday], False, "The reply must still name both subjects."),
        (books, told, [find, refused], True, "A refused call counts, and tools name their argument differently."),
        (books, told, swapped, False, "Each subject must go to its own tool."),
        (days, reply, [joined], False, "Two subjects in one argument look up neither. The argument must equal the subject."),
        (books, told, [cut_short, refused], False, "Part of a title is not enough. The argument must equal the subject."),
    ]  # fmt: skip
    for case, answer, steps, wanted, mistake in examples:
        expect(function, (case, Trace(answer, steps)), wanted, mistake)


def check_choice(work: Any) -> None:
    if not isinstance(work, tuple) or len(work) != 2:
        raise Wrong("Hand in the run and the name together, as `(tried, choice)`.")
    run, choice = work
    if run is ... or choice is ...:
        raise NotAttempted
    if not isinstance(run, Results):
        raise Wrong("`tried` should be the run that `ev.evaluate` returned.")
    dev = load_cases(library.FOLDER / "two_requests.csv", split="dev")
    if {case.id for case in run.cases} != {case.id for case in dev}:
        raise Wrong(
            "Choose on all of `dev`, and on nothing else. Test is for the proof."
        )
    if missing := [name for name in ["before", *FIXES] if name not in run.systems]:
        raise Wrong(f"The run has no system called `{missing[0]}`. It needs all four.")
    if "both_handled" not in run.scorers:
        raise Wrong(
            "Score the run with `both_handled`, the scorer that the first cell imports."
        )
    if choice not in FIXES:
        raise Wrong(f"`choice` should be one of the names {FIXES}, not `{choice!r}`.")
    gain: Any = compare(run, "before", choice, scorer="both_handled")
    if gain.verdict != "better":
        raise Wrong(
            f"On dev, `{choice}` fixes {len(gain.improved)} and breaks {len(gain.worsened)}, which could be luck. Do not spend the test split on it."
        )


EXERCISES = {
    "shares": Exercise(
        check_shares,
        [
            "First gather every mode that appears, in a set.",
            "For each mode, count the lists that hold it, and divide by `len(tags)`.",
        ],
        "That is how the labeller counts your tags. It is why you press Pass on the good traces too.",
        title="From tags to shares",
    ),
    "handles_both": Exercise(
        check_handles_both,
        [
            "`made` holds only the tools' names. What else must match?",
            "`step.arguments` is a dict with one value. Keep each step as a pair of its name and that value, and look for `(tool, subject)`.",
        ],
        "A reply can name a thing that was never looked up. It can still misreport what it did look up, which is another mode.",
        HANDLES_BOTH,
        title="A scorer that misses the failure",
    ),
    "choose_a_fix": Exercise(
        check_choice,
        [
            'Give `ev.evaluate` the systems as one dict: `{"before": before, **fixes}`.',
            'Print the run to see the means, and try `ev.compare(tried, "before", name)` for each fix.',
        ],
        "Two fixes clearly help, and 30 cases cannot tell them apart, so either is a fair choice. Now open the test split, once.",
        title="Choose a fix",
    ),
}
