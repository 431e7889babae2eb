"""Read a judge's reply. What is not plainly a verdict raises `Unreadable`; nothing is guessed."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from .errors import CallFailed

T = TypeVar("T")

_FIELDS = ("score", "verdict", "winner", "pass", "grade", "rating", "mark")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_MARK = re.compile(rf"({_NUMBER})(?:\s*(?:/|out of)\s*({_NUMBER}))?")
# A value ends where its sentence does, so that "3 or 4", "3-4" and "pass/fail" are not read in part.
_VALUE_END = re.compile(
    r"\.(?!\d)|[\n;!]|,(?!\d)|\s\((?!out)|\}|\s[-\u2013\u2014]\s+(?!\d)|\s(?:because|since)\b"
)
_PASS = {"pass": True, "passed": True, "yes": True, "true": True}
_PASS |= {"fail": False, "failed": False, "no": False, "false": False}
_TIES = ("tie", "draw", "equal", "neither", "both", "both poor", "both bad", "both good", "tie (bothbad)")


class Unreadable(CallFailed):
    """The judge's reply holds no single, valid verdict."""


def read_mark(text: str, low: float = 1, high: float = 5) -> tuple[float, str]:
    """A mark on the scale, and the judge's reasoning."""

    def convert(value: Any) -> float | None:
        match = _MARK.fullmatch(str(value).strip())
        if not match or (match[2] and float(match[2]) != high):
            return None
        return float(match[1]) if low <= float(match[1]) <= high else None

    return _read(text, convert, f"a mark from {low:g} to {high:g}")


def read_pass(text: str) -> tuple[bool, str]:
    """Pass or fail, and the judge's reasoning."""
    return _read(text, lambda value: _PASS.get(str(value).strip().lower()), "pass or fail")


def read_winner(text: str) -> tuple[str, str]:
    """A, B or tie, and the judge's reasoning."""

    def convert(value: Any) -> str | None:
        word = re.sub(r"^(answer|response) ", "", str(value).strip().lower())
        return "tie" if word in _TIES else {"a": "A", "b": "B"}.get(word)

    return _read(text, convert, "A, B or tie")


def read_probability(logprobs: Mapping[str, float], this: str, other: str) -> float:
    """The chance that the judge's first word is `this`, given that it is one of the two."""
    mass = {this.lower(): 0.0, other.lower(): 0.0}
    for token, logprob in logprobs.items():
        if (word := token.strip().lower()) in mass:
            mass[word] += math.exp(min(logprob, 0))
    if not sum(mass.values()) >= 0.1:
        raise Unreadable(f"the judge was not about to say {this} or {other}")
    return mass[this.lower()] / sum(mass.values())


def is_one_object(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(text), dict)
    return False


def _read(text: str, convert: Callable[[Any], T | None], wanted: str) -> tuple[T, str]:
    objects, prose = _split(text)
    values, reason = [], ""
    for pairs in objects:
        values += [value for name, value in pairs if name.lower() in _FIELDS]
        reason = next((str(v) for name, v in pairs if name.lower().startswith(("reason", "expla"))), reason)
    plain = re.sub(r"```\w*|[*`#\[\]]", "", prose.translate(_INVISIBLE)).strip()
    for marker in re.finditer(rf"(?<![\w-])({'|'.join(_FIELDS)}|answer)\"?[ \t]*[:=]\s*", plain, re.I):
        value = _VALUE_END.split(plain[marker.end() : marker.end() + 80])[0].strip("\"' \r")
        # "Answer:" also introduces quotations, so it counts only where a choice of two follows.
        if marker[1].lower() != "answer" or convert(value) in ("A", "B", "tie"):
            values.append(value)
    if not values and not objects:
        # "Yes, it is." opens with a verdict; "1. The answer..." and "A good try" do not.
        opens_with_word = re.match(r"(yes|no|pass|fail)[.,!:\n]", plain, re.I)
        values = [opens_with_word[1] if opens_with_word else plain.strip("\"'.() ")]
    verdicts = [convert(value) for value in values]
    if not verdicts or verdicts[0] is None or len(set(verdicts)) > 1:
        problem = "more than one verdict" if len(set(verdicts)) > 1 else f"expected {wanted}"
        raise Unreadable(f"unreadable verdict ({problem}): {text[:200]!r}")
    return verdicts[0], reason or prose.strip()


def _split(text: str) -> tuple[list[Any], str]:
    """The JSON objects, as lists of pairs, and the prose around them, both without any thinking."""
    objects: list[Any] = []
    prose: list[str] = []
    thinking = False
    for piece in _pieces(text):
        if piece == "</think>":  # some chat templates supply the opening tag themselves
            objects, prose, thinking = [], [], False
        elif piece == "<think>":
            thinking = True
        else:
            (prose if isinstance(piece, str) else objects).append(piece)
    if thinking:
        raise Unreadable("unreadable verdict: the judge never finished thinking")
    return objects, "".join(prose)


def _pieces(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=list)  # strict=False allows line breaks
    position, broken = 0, 0
    for match in re.finditer(r'\{\s*"|</?think>', text):
        if match.start() < position:
            continue
        piece, end = match[0], match.end()
        if piece.startswith("{"):
            try:
                piece, end = decoder.raw_decode(text, match.start())
            except (ValueError, RecursionError):
                if (broken := broken + 1) > 20:  # each attempt can read to the end of the text
                    raise Unreadable("unreadable verdict: broken JSON") from None
                continue
        yield text[position : match.start()]
        yield piece
        position = end
    yield text[position:]
