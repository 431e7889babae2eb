"""Groundedness."""

from typing import Any

from ...core.case import Case
from ...core.trace import ToolCall, Trace
from ..checks import Exercise, expect
from ..questions import Choice, Predict, SelectAll

FETCHED = """
    def fetched(answer, *sources):
        steps = [ev.ToolCall("top_headlines", result=[{"source": source} for source in sources])]
        return ev.Trace(answer, steps if sources else [])
    citations, case = ev.grounding.citations("top_headlines"), ev.Case("Any news?")
"""

PREDICTIONS = {
    "no_statements": Predict(
        "A scorer checks each sentence of an answer against the sources. It gives 1, less the share of sentences that they do not support. What does an empty answer get?",
        setup="""
            verdicts = []
            print(1 - verdicts.count(False) / max(1, len(verdicts)))
        """,
        choose=True,
        mistakes={
            "0.0": "Nothing in it is unsupported, so nothing is taken away.",
            "ZeroDivisionError": "A `max` in the code prevents that, and hides the real question.",
        },
        why="Under that scorer, the surest way to a perfect score is to say nothing.",
    ),
    "editor": Choice(
        "A small model writes 24 answers. A judge doubts a sentence in nine of them, and sends each back with that sentence named, up to twice. How many of the nine does it accept in the end?",
        right="two",
        wrong={
            "all nine": "Feedback helps only a model that can act on it.",
            "six": "Most of these began with a failed tool call, which rewording cannot fix.",
            "none": "A few do get through.",
        },
        why="An editor can say what is wrong. The agent still has to be able to put it right.",
    ),
}

QUESTIONS = {
    "two_of_three": Predict(
        "`fetched(answer, *sources)` builds a trace in which the headline tool returned those sources. What prints?",
        setup=FETCHED,
        code="""
            trace = fetched("Fares rise (Quay Post). Jobs go (Trade Wire).", "Quay Post", "Trade Wire", "Touchline")
            print(citations(case, trace).value)
        """,
        choose=True,
        mistakes={
            "0.67": "This rule gives no partial credit.",
            "1.0": "Each sentence has a source. Compare those with what the tool returned.",
        },
        why="A rule cannot tell which stories an answer drew on, so it takes them all as used.",
        title="Three sources",
    ),
    "swapped": Predict(
        "The fares story came from Quay Post, and the jobs story from Trade Wire. What prints?",
        setup=FETCHED,
        code="""
            trace = fetched("Fares rise (Trade Wire). Jobs go (Quay Post).", "Quay Post", "Trade Wire")
            print(citations(case, trace).value)
        """,
        choose=True,
        mistakes={
            "0.0": "Both are misattributed, but the rule only looks for the names."
        },
        why="Naming a source is not the same as being supported by it.",
        title="Swapped sources",
    ),
    "not_applicable": Predict(
        "Of three answers, one cites its source, one does not, and one fetched no headlines. What is the mean?",
        setup=FETCHED,
        code="""
            traces = {"a": fetched("Rain (Post).", "Post"), "b": fetched("Rain.", "Post"), "c": fetched("Hello.")}
            run = ev.evaluate([{"input": name} for name in traces], traces.get, citations)
            print(round(run.mean().mean, 2))
        """,
        choose=True,
        mistakes={
            "0.67": "Having nothing to cite is not a pass.",
            "0.33": "Having nothing to cite is not a failure.",
        },
        why="The third does not apply, and leaves the mean.",
        title="Three answers",
    ),
    "two_facts": Predict(
        "How many verdicts would the judge give on this answer?",
        code='print(len(ev.grounding.statements("Fares rise by 8.5% and Dr. Reed has resigned. It is raining.")))',
        choose=True,
        mistakes={
            "3": "There are three facts, but the splitter works on sentences.",
            "4": "The stops in 8.5 and Dr. do not end a sentence.",
        },
        why="Two facts share one verdict here, so a true one can carry a false one through.",
        title="Counting verdicts",
    ),
    "true_but": Choice(
        "The agent adds that Paris is in France. No tool said so. What should the hallucination scorer make of it?",
        right="Unsupported: it measures support, not truth.",
        wrong={
            "Supported, because it is true.": "Then the judge would need to know everything, and you could not check it.",
            "Unscored, because the judge cannot know.": "The judge can see that the source does not say it.",
        },
        why="A grounded answer is one that a reader can check against the sources.",
        title="A fact from elsewhere",
    ),
    "editor_proof": SelectAll(
        "An editor raises the score that its own judge gives. What could explain that, with no gain for the reader? Select all that apply.",
        right={
            "The agent learnt within the loop to say less.": "Dropping a doubted sentence raises the share, true or not.",
            "The agent reworded until the judge slipped.": "Each round is another chance at a wrong pass.",
        },
        wrong={
            "The revised answers were scored on different requests.": "Both systems get the same cases.",
            "The loop has a bound.": "The bound limits the cost. It does not raise the score.",
        },
        why="Check an editor with something other than itself: a rule, another judge, or your own reading.",
        title="A rising score",
    ),
}

SUPPORTED_SHARE = """
def supported_share(verdicts):
    if not verdicts:
        return 1
    return verdicts.count(True) / len(verdicts)
"""


def _trace(answer: str, *results: Any) -> tuple[Case, Trace]:
    steps = [
        ToolCall(
            "get_article", {"id": "b1"}, result, "" if result else "no such article"
        )
        for result in results
    ]
    return Case("Any news?"), Trace(answer, steps)


def check_uncited(function: Any) -> None:
    expect(
        function,
        ("Rain (Post).", ["Post"]),
        [],
        "Return a list, which is empty when every source is named.",
    )
    expect(
        function,
        ("Rain (Post). Wind.", ["Post", "Wire"]),
        ["Wire"],
        "Return the sources that are not named.",
    )
    expect(
        function,
        ("Rain, says the POST.", ["Post"]),
        [],
        "Letter case should not matter.",
    )
    expect(
        function,
        ("", ["Wire", "Post", "Wire"]),
        ["Post", "Wire"],
        "List each once, in alphabetical order.",
    )


def check_supported_share(function: Any) -> None:
    expect(function, ([True, False, True, True],), 0.75, "It is the share of True.")
    expect(
        function,
        ([],),
        0,
        "An answer with no statements is known to support nothing, so it scores 0.",
    )
    mistake = "One missing verdict makes the share unknown. Neither count it as False nor leave it out."
    expect(function, ([True, None],), None, mistake)
    expect(function, ([None],), None, mistake)
    expect(function, ([False, False],), 0, "Nothing here is supported.")


def check_numbers_grounded(function: Any) -> None:
    jobs, fares = (
        {"text": "Tolland Glass cuts 60 of 410 jobs."},
        {"text": "Fares rise by 8%."},
    )
    expect(
        function,
        _trace("It cuts 60 jobs.", jobs),
        True,
        "The article has 60 in it. Look in `str(step.result)` for each step.",
    )
    expect(
        function,
        _trace("It cuts 60 of 500 jobs.", jobs),
        False,
        "Every number must be in a result, and 500 is not.",
    )
    expect(
        function,
        _trace("It cuts 41 jobs.", jobs),
        False,
        "41 is only part of 410. Compare whole numbers.",
    )
    expect(
        function,
        _trace("60 jobs go, and fares rise by 8%.", jobs, fares),
        True,
        "Look in every step's result.",
    )
    expect(
        function,
        _trace("It cuts 60 jobs.", None),
        False,
        "The call failed, so nothing supports 60.",
    )
    expect(
        function,
        _trace("It cuts 1 job.", jobs),
        False,
        "Look only in `step.result`. The 1 is in the call's arguments.",
    )
    expect(
        function,
        _trace("It cuts jobs.", jobs),
        True,
        "An answer with no number has no wrong one.",
    )


EXERCISES = {
    "uncited": Exercise(
        check_uncited,
        [
            "`source.lower() in answer.lower()` says whether a source is named.",
            "Collect the others in a set, and return `sorted` of it.",
        ],
        "Giving this list as the reason tells you what to fix.",
        title="Which sources are missing?",
    ),
    "supported_share": Exercise(
        check_supported_share,
        [
            "There are two faults. What should silence score?",
            "`None` is not `False`. Return `None` if there is one among the verdicts.",
        ],
        "The first version rewarded silence, and blamed the agent for the judge's failures.",
        SUPPORTED_SHARE,
        title="A share with two faults",
    ),
    "numbers_grounded": Exercise(
        check_numbers_grounded,
        [
            '`re.findall(r"\\d+", text)` gives the numbers in a text, and `str(step.result)` makes a result text.',
            "Put the numbers from all the results in one set, and ask whether the answer's numbers are a subset of it.",
        ],
        "It is free and exact, and catches the changed figures that a judge can miss.",
        title="A rule for figures",
    ),
}
