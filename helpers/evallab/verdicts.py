"""Read a judge's reply. Nothing is guessed: a doubtful one raises `Unreadable`."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .core.statements import NAMES, Unreadable, read_statements
from .core.text import PASS_WORDS

__all__ = [
    "Unreadable",
    "read_mark",
    "read_pass",
    "read_probability",
    "read_scale",
    "read_winner",
]

T = TypeVar("T")

MOST_MARKS = 101  # as from 0 to 100; a request lists every mark
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_MARK = re.compile(
    rf"({_NUMBER})(?:\s*(?:/|\(?(?:out of|max(?:imum)?\b[.:]?))\s*({_NUMBER})\)?)?"
)
_SCALE = re.compile(r"(-?\d+)\s*(?:-|\u2013|to)\s*(\+?\d+|-\d+)")
# From a judge, "1" may be the worst of five marks, so only words count.
_PASSES = {word: passed for word, passed in PASS_WORDS.items() if word.isalpha()}
_PASSES |= {"passed": True, "failed": False}
_TIES = ["tie", "draw", "equal", "neither", "both"]
_TIES += ["both poor", "both bad", "both good", "tie (bothbad)"]
_WINNERS = {"a": "A", "b": "B"} | dict.fromkeys(_TIES, "tie")


def read_mark(text: str, low: float = 1, high: float = 5) -> tuple[float, str]:
    """The mark in a judge's reply, and its reasoning.

    Args:
        text: The reply.
        low: The lowest mark on the scale.
        high: The highest. A mark outside the two is unreadable.

    Example:
        mark, reason = read_mark("It misses one step. Score: 4")
    """

    def as_mark(value: str) -> float | None:
        match = _MARK.fullmatch(value)
        if not match:
            return None
        mark, out_of = float(match[1]), float(match[2] or high)
        return mark if low <= mark <= high and out_of == high else None

    wanted = f"a mark from {low:g} to {high:g}"
    return _read(
        text, as_mark, ("score", "rating", "mark"), ("grade", "verdict"), wanted
    )


def read_pass(text: str) -> tuple[bool, str]:
    """Whether a judge's reply is a pass, and its reasoning.

    Args:
        text: The reply.

    Example:
        passed, reason = read_pass('{"reason": "It is polite.", "verdict": "pass"}')
    """
    return _read(text, _PASSES.get, ("verdict",), NAMES, "pass or fail")


def read_winner(text: str) -> tuple[str, str]:
    """The pick in a judge's reply, "A", "B" or "tie", and its reasoning.

    Args:
        text: The reply.

    Example:
        winner, reason = read_winner("A gives no price. Winner: B")
    """

    def as_winner(value: str) -> str | None:
        return _WINNERS.get(re.sub(r"^(answer|response) | is better$", "", value))

    other_names = ("answer", "verdict", "result")
    return _read(text, as_winner, ("winner",), other_names, "A, B or tie")


def read_probability(logprobs: Mapping[str, float], this: str, other: str) -> float:
    """The chance that a judge's first word is `this`, given that it is one of two.

    Args:
        logprobs: The likeliest first tokens, each with the log of its probability.
        this: The word whose chance is wanted.
        other: The other word that the judge could say.

    Example:
        read_probability({"Yes": -0.3, "No": -1.4}, "Yes", "No")  # 0.75
    """
    chances = {this.lower(): 0.0, other.lower(): 0.0}
    for token, logprob in logprobs.items():
        if (word := token.strip().lower()) in chances:
            chances[word] += math.exp(min(logprob, 0))
    either = sum(chances.values())
    if math.isnan(either) or either < 0.1:
        raise Unreadable(f"the judge was not about to say {this} or {other}")
    return chances[this.lower()] / either


def read_scale(scale: Any) -> tuple[int, int]:
    """The lowest and highest marks of a scale.

    Args:
        scale: Two whole numbers, as "1-10", "0 to 3" or (0, 3).

    Example:
        low, high = read_scale("1-10")
    """
    written = " to ".join(map(str, scale)) if isinstance(scale, tuple | list) else scale
    match = _SCALE.fullmatch(str(written).strip())
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError(
            "a scale of marks is two whole numbers, lowest first, "
            f'such as "1-5" or (0, 3), not {scale!r}'
        )
    low, high = int(match[1]), int(match[2])
    if high - low + 1 > MOST_MARKS:
        raise ValueError(f'a scale has at most {MOST_MARKS} marks, as "0-100" has')
    return low, high


def _read(
    text: str,
    convert: Callable[[str], T | None],
    names: tuple[str, ...],
    other_names: tuple[str, ...],
    wanted: str,
) -> tuple[T, str]:
    """The verdict, if the judge gives one and nothing in the reply differs from it.

    Args:
        text: The reply.
        convert: Turns a value into a verdict, or into None if it is not one.
        names: Labels that must hold a verdict when the judge uses them.
        other_names: Labels that may hold one, or something else, such as a comment.
        wanted: What a verdict is, for the error message.
    """
    reply = read_statements(text)
    verdicts: set[T | None] = set()
    judge_gave_one = False
    for statement in reply.labelled:
        verdict = convert(statement.value)
        must_count = statement.is_own and statement.name in names
        may_count = statement.name in ("", *names, *other_names)
        if must_count or (may_count and verdict is not None):
            verdicts.add(verdict)
            judge_gave_one = judge_gave_one or statement.is_own

    if not (judge_gave_one or reply.has_own_json):
        for statement in reply.unlabelled:
            if (verdict := convert(statement.value)) is not None:
                verdicts.add(verdict)
                judge_gave_one = judge_gave_one or statement.is_own

    if len(verdicts) > 1:
        raise Unreadable(f"unreadable verdict (more than one verdict): {text[:200]!r}")
    if not judge_gave_one or (verdict := verdicts.pop()) is None:
        raise Unreadable(f"unreadable verdict (expected {wanted}): {text[:200]!r}")
    return verdict, reply.reason
