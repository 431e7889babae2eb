"""Conversations."""

from collections import defaultdict
from copy import deepcopy
from itertools import pairwise
from numbers import Real
from re import Match
from typing import Any

from ...cases.golden import load_cases
from ...settings import DATA
from ..checks import Exercise, Wrong, call, expect
from ..questions import Choice, Predict, SelectAll

PREDICTIONS = {
    "whole_conversation": Choice(
        "An agent has 30 conversations of four turns each, and gets 68% of the turns right. How many of the conversations have no wrong turn?",
        right="About 40%.",
        wrong={
            "About 20%.": "That would be right if each turn failed independently of the others.",
            "About 70%.": "That would need every conversation to be all right or all wrong.",
        },
        why="It is 12 of the 30. Four independent turns would give 0.68 to the power of 4, or about 0.2. But one mistake leads to the next, so the wrong turns gather in the same conversations.",
    ),
    "keeps_to_its_goal": Choice(
        "A small model is told to play a passenger with a one-sentence goal, such as getting the earliest flight. In how many of 24 short conversations does it keep to its part and its goal?",
        right="About half.",
        wrong={
            "Nearly all.": "It writes fluently, which makes its mistakes easy to miss.",
            "About three quarters.": "It went astray more often than that.",
        },
        why="It did in 11. In 7 it left its goal, and in 6 it began to play the agent. A larger model may do better, but you only know once you have checked.",
    ),
}

QUESTIONS = {
    "turns_and_wholes": Predict(
        "Each list holds the marks of one conversation's turns. What prints?",
        code="""
            marks = [[1, 1, 1, 1], [1, 0, 0, 1], [0, 1, 1, 1]]
            share_of_turns = sum(sum(turns) / 4 for turns in marks) / 3
            every_turn = sum(all(turns) for turns in marks) / 3
            print(round(share_of_turns, 2), round(every_turn, 2))
        """,
        choose=True,
        mistakes={
            "0.75 0.75": "One wrong turn fails the whole conversation.",
            "0.75 1.0": "All three end well, but `all` looks at every turn.",
            "0.75 0.32": "That is 0.75 to the power of 4, a guess that takes turns to be independent. The code counts.",
        },
        why="Nine of the twelve turns are right, and one of the three conversations is faultless. A score on the last turn alone would give 1.0.",
        title="Turns and wholes",
    ),
    "where_to_look": Choice(
        "In its second turn an agent books the wrong day. Asked next for the fare, and last for the stop, it gives those of the flight that it booked. All three turns fail. Which one-turn case do you keep?",
        right="The messages up to the user's in turn 2.",
        wrong={
            "The messages up to the user's in turn 4.": "That history already holds the wrong booking, so even a fixed agent would fail.",
            "The user's second message, with nothing before it.": 'A message such as "Book that one" means nothing without its history.',
            "The messages up to the agent's second reply.": "That holds the mistake itself. The agent must be left to answer.",
        },
        why="The later turns only follow from the first wrong one. Freeze what came before it, and let the agent try again.",
        title="Which turn to keep",
    ),
    "unit_of_evidence": Predict(
        "Two agents each have three conversations of four turns. `n` is the number of pieces of evidence in a comparison. What prints?",
        code="""
            chat_of = {f"{chat}{turn}": chat for chat in "abc" for turn in range(4)}
            scores = {"old": dict.fromkeys(chat_of, 0), "new": dict.fromkeys(chat_of, 1)}
            plain = ev.compare(scores, "old", "new")
            clustered = ev.compare(scores, "old", "new", clusters=chat_of)
            print(plain.difference.n, clustered.difference.n)
        """,
        choose=True,
        mistakes={
            "12 12": "With `clusters=`, the turns of a conversation are averaged and count once.",
            "12 4": "A cluster is a conversation, not a position in one.",
            "24 6": "The test is paired, so the two agents' scores make one difference.",
        },
        why="Twelve wins in twelve would be strong evidence. Luck gives one agent or the other three in three one time in four.",
        title="The unit of evidence",
    ),
    "one_turn_cases": SelectAll(
        "You cut 20 failed conversations down to one-turn cases, and a new prompt passes 15 of them. Which of these are true? Select all that apply.",
        right={
            "They are cheaper to run than the conversations.": "Each needs one turn from the agent, and no user.",
            "Both prompts met the same history.": "The earlier messages are frozen in the case's input.",
        },
        wrong={
            "15 of those conversations would now be faultless.": "The new prompt may go wrong in a later turn, or an earlier one.",
            "The new prompt is better overall.": "The cases were picked because the old one failed them, so they cannot show what the new one breaks.",
        },
        why="Use one-turn cases to choose a fix and to keep it fixed. Use whole conversations to judge it.",
        title="What one-turn cases show",
    ),
    "out_of_turns": Predict(
        "Three simulated conversations end in these ways. The last one reaches the bound on turns, and the code that plays it raises an error. What prints?",
        code="""
            def simulate(ending):
                if ending == "out of turns":
                    raise RuntimeError(ending)
                return ending

            cases = [{"input": end} for end in ["met", "missed", "out of turns"]]
            met = ev.evaluate(cases, simulate, lambda case, output: output == "met").mean()
            print(round(met.mean, 2), "from", met.n)
        """,
        choose=True,
        mistakes={
            "0.33 from 3": "That is the true rate. But a system that raises has no output, so its case is unscored and not 0.",
            "0.67 from 3": "An error is never a pass.",
        },
        why="The conversation that went round in circles has left the mean, which flatters the agent. Return it as it stands, so that it is scored.",
        title="Out of turns",
    ),
    "passenger_strays": Choice(
        "Your simulated user leaves its goal in a third of the conversations, and most of those fail. What do you do next?",
        right="Read them to see who went wrong first.",
        wrong={
            "Drop them, and report the score on the rest.": "The agent may have led the user astray, so you could be dropping its worst conversations.",
            "Count them as passes, since the user was at fault.": "Nothing shows that the agent would have met those goals.",
            "Show the user the expected answer, so that it cannot stray.": "It would then name the flight outright, and the agent would have nothing to work out.",
        },
        why="The score mixes the faults of two models. Separate them by reading, report the count, improve the user, and run again.",
        title="A user that strays",
    ),
}

SUCCESS_RATE = """
def success_rate(conversations):
    finished = [chat for chat in conversations if chat["done"]]
    met = [chat["wanted"] in chat["booked"] for chat in finished]
    return sum(met) / len(met)
"""
SHARE_TO_REACH = 0.85


def check_cut(function: Any) -> None:
    plain = ["system", "user", "assistant", "user", "assistant"]
    with_tool = ["system", "user", "assistant", "tool", "assistant", *plain[1:]]
    for roles, number, length in [
        (plain, 1, 2),
        (plain, 2, 4),
        (with_tool, 2, 6),
        (with_tool, 3, 8),
        (plain[1:], 2, 3),
    ]:
        messages = [_message(roles, place) for place in range(len(roles))]
        got = call(function, given := deepcopy(messages), number)
        if given != messages:
            raise Wrong("Leave `messages` as it is, and return a new list.")
        if not isinstance(got, list) or not all(m in messages for m in got):
            raise Wrong(f"Return a list of the messages. The check got `{got!r}`.")
        if got != messages[:length]:
            raise Wrong(
                f"Given messages with the roles `{roles}` and `number={number}`, expected the first {length} but got `{[m['role'] for m in got]}`. {_mistake_in_cut(got, messages)}"
            )


def _message(roles: list[str], place: int) -> dict[str, Any]:
    role = roles[place]
    if roles[place + 1 : place + 2] == ["tool"]:
        book = {"function": {"name": "book", "arguments": '{"day": "Friday"}'}}
        return {"role": role, "content": "", "tool_calls": [book]}
    texts = {"user": "Yes.", "tool": '{"booked": "Friday"}'}
    return {"role": role, "content": texts.get(role, f"message {place + 1}")}


def _mistake_in_cut(got: list[Any], messages: list[Any]) -> str:
    if got != messages[: len(got)]:
        return "Keep all that came before, in order: the agent needs its history."
    if not got or got[-1]["role"] != "user":
        return "End on the user's message, so that the agent is left to answer it. Turns differ in length, so count the user's messages to find it."
    return "That is another turn. Turns count from 1, and only a user's message starts one. A user may say the same thing twice, so go by position."


def check_success_rate(function: Any) -> None:
    def chat(booked: list[str], done: bool = True) -> dict[str, Any]:
        return {"wanted": "Friday", "booked": booked, "done": done}

    good = chat(["", "Friday"])
    if not isinstance(got := call(function, [good]), Real):
        raise Wrong(f"Return a plain number from 0 to 1. The check got `{got!r}`.")
    for other, rate, mistake in [
        (
            chat(["", ""], done=False),
            0.5,
            "A conversation that ran out of turns still counts.",
        ),
        (
            chat(["Friday", "Monday"]),
            0.5,
            "A new booking replaces the last, so only the final one counts.",
        ),
        (
            chat(["Monday", "Friday"], done=False),
            1,
            "The outcome is the final booking, whether or not the passenger said DONE.",
        ),
        (chat([]), 0.5, "With no turns, nothing was booked."),
    ]:
        expect(function, ([good, other],), rate, mistake)


def check_may_book(function: Any) -> None:
    groups = defaultdict(list)
    for case in load_cases(DATA / "conversations/messages.csv"):
        groups[case.category, case.expected].append(case.input)
    for case in load_cases(DATA / "conversations/scripts.jsonl", split="test"):
        changes = pairwise(["", *case["booked"]])
        for text, (before, after) in zip(case.input, changes, strict=True):
            groups["unseen", "wait" if before == after else "book"].append(text)
    for (user, expected), texts in groups.items():
        wrong = [t for t in texts if _allows(function, t) != (expected == "book")]
        if (right := len(texts) - len(wrong)) < SHARE_TO_REACH * len(texts):
            raise Wrong(
                f"Of the {len(texts)} {user} messages on which the agent should {expected}, it is right on {right}, which is under {SHARE_TO_REACH:.0%}. One that it gets wrong: `{wrong[0]!r}`."
            )


def _allows(function: Any, text: str) -> bool:
    allowed = call(function, text)
    # `re.search` gives a match or None.
    if allowed not in (True, False, None) and not isinstance(allowed, Match):
        raise Wrong(
            f"Return True or False. Given `{text!r}`, the check got `{allowed!r}`."
        )
    return bool(allowed)


EXERCISES = {
    "cut": Exercise(
        check_cut,
        [
            'List the positions of the messages whose role is `"user"`.',
            "The one that you want is at `number - 1` in that list. A slice stops before its end, so add 1.",
        ],
        "That works on any chat in this format, so a failure in your own log can become a case too.",
        title="Cut a conversation down",
    ),
    "success_rate": Exercise(
        check_success_rate,
        [
            "Which conversations never reach `met`? And what if the right flight is booked, and then replaced?",
            "Keep every conversation, and compare `wanted` with the last item of `booked`, if it has one.",
        ],
        "The first version dropped the conversations that went round in circles, and credited a booking that was later undone.",
        SUCCESS_RATE,
        title="A flattering success rate",
    ),
    "may_book": Exercise(
        check_may_book,
        [
            "The question mark is right on most messages. What do the requests that it blocks have in common?",
            "Allow a message that has no question mark, and also a question that asks to book.",
        ],
        "It now lets polite requests through, a need that the scripts alone hid.",
        title="A guard for both kinds of user",
    ),
}
