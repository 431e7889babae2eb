"""Turning values into text and JSON, and reading the few words that mean yes or no."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

PASS_WORDS = {
    **dict.fromkeys(["pass", "yes", "true", "1"], True),
    **dict.fromkeys(["fail", "no", "false", "0"], False),
}

# A stop and a space end a sentence, unless the stop belongs to an abbreviation.
_STOP = re.compile(r"""[.!?](?:["”’)*_]|\[\d+\])*\s+(?![a-z(])|[。！？]""")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|St|vs|No|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\Z"
)
_BULLET = re.compile(r"\A\s*(?:[-*•]|\d+[.)])\s+")


def as_text(value: Any) -> str:
    """Text stays as it is, None is empty, and anything else is spelled as in JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=_json_or_text)
    return "" if value is None else str(value)


def as_json(value: Any, *, strict: bool = False) -> Any:
    """The value in plain JSON types, whether it is a dataclass, pydantic or NumPy.

    An object with no JSON form becomes its `str`, or with `strict` a `ValueError`.
    """
    if value is None or type(value) in (str, int, float, bool):
        return value
    from pydantic_core import to_jsonable_python

    def unknown(item: Any) -> Any:
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "columns") and hasattr(item, "to_dict"):
            return item.to_dict("records")
        if hasattr(item, "tolist"):
            return item.tolist()
        if strict:
            raise ValueError(f"{type(item).__name__} has no JSON form")
        return str(item)

    return to_jsonable_python(value, fallback=unknown)


def _json_or_text(value: Any) -> Any:
    # Dates and the like keep their `str`, since ids are made from this text.
    is_structured = hasattr(value, "model_dump") or hasattr(value, "tolist")
    if is_structured or hasattr(value, "__dataclass_fields__"):
        return as_json(value)
    return str(value)


def parsed(value: Any) -> Any:
    """The JSON value in a text, or else the value as it is."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def with_decimal_point(text: str) -> str:
    """2.5 for the "2,5" of many spreadsheets. "1,500" is ambiguous, so it is kept."""
    return re.sub(r"\A(-?\d+),(\d\d?|(?<=\b0,)\d+)\Z", r"\1.\2", text)


def fingerprint(value: Any) -> str:
    """A stable hash of any JSON value. The order of keys counts, as a model sees it."""
    text = json.dumps(value, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def sentences(text: str) -> list[str]:
    """The sentences and list items of a text."""
    parts = []
    for line in text.split("\n"):
        line = _BULLET.sub("", line)
        ends = [
            stop.end()
            for stop in _STOP.finditer(line)
            if not _ABBREVIATION.search(line, max(0, stop.start() - 4), stop.start())
        ]
        parts += [line[a:b].strip() for a, b in pairwise([0, *ends, len(line)])]
    return [part for part in parts if re.search(r"[^\W_]", part)]


def listed(names: list[str], most: int = 20) -> str:
    """The first few names, and how many more there are."""
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def counted(number: int, thing: str) -> str:
    """ "1 case" or "1,200 cases"."""
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"
