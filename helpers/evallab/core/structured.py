"""Find JSON in an answer, and compare structured values as values."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .text import as_json, parsed

_FENCED = re.compile(r"\A```\w*|```\Z")
# Where an object or a list starts in prose. `[1]` is more likely a citation.
_START_OR_STRAY_END = re.compile(
    r"""\{\s*(?:["'}]|\w+\s*:)|\}|\[\s*(?:[\[{"']|-?\d[\d.]*\s*,)"""
)
_KEY = re.compile(r"""["']\s*:""")
# A quoted text or a closing brace, and the space after it if another item follows.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s+(?=['"{]))?""")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


class Unquoted(str):
    """A YAML scalar such as `2` or `true`, which may be meant as text or as JSON."""


def read_json(text: str) -> Any:
    """Strict JSON, with no NaN or Infinity. Raises ValueError for anything else."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def unfenced(text: str) -> str:
    return _FENCED.sub("", text.strip())


def json_values(text: str, *, drafts: bool = False) -> list[Any]:
    """The text's JSON value, or else each whole object or list that stands in it.

    A part of a broken or unfinished object is never taken for a whole one. Nor is a
    value that such an object follows, since it may have been a draft, unless `drafts`
    are asked for.
    """
    with suppress(ValueError):
        return [read_json(unfenced(text))]
    values: list[Any] = []
    position = 0
    has_loose_key = False  # so that a stray brace may be the end of an object
    while start := _START_OR_STRAY_END.search(text, position):
        has_loose_key |= bool(_KEY.search(text, position, start.start()))
        if start[0] == "}":
            position = start.end()
            if has_loose_key:
                values.clear()
            continue
        position = _end_of_brackets(text, start.start())
        try:
            values.append(read_json(found := text[start.start() : position]))
        except ValueError:
            if _KEY.search(found) and not drafts:  # a broken object
                values.clear()
    return values


def as_structure(cell: Any) -> Any:
    """A cell's list or object, even if a table holds it as text. Otherwise the cell."""
    if not isinstance(cell, str):
        return as_json(cell) if isinstance(cell, tuple | set) else cell
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError):
        return read_json(cell)
    return python_value(cell) if re.match(r"""\s*[\[{]+\s*['"]""", cell) else cell


def python_value(text: str) -> Any:
    """A list or dict from the text that pandas saves for it. Otherwise the text."""
    # NumPy prints no commas, and Python would join ['a' 'b'] into one string.
    python = _ITEM.sub(lambda item: f"{item[1]}," if item[2] else item[1], text)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return as_json(ast.literal_eval(python.strip()))
    return text


def same_value(expected: Any, given: Any, tidy: Callable[[str], str]) -> bool:
    """Whether two JSON values are equal, in any order of keys. True is not 1."""
    if isinstance(expected, dict):
        return (
            isinstance(given, dict)
            and set(map(str, expected)) == set(given)
            and all(same_value(v, given[str(k)], tidy) for k, v in expected.items())
        )
    if isinstance(expected, list | tuple):
        return (
            isinstance(given, list)
            and len(expected) == len(given)
            and all(
                same_value(*pair, tidy) for pair in zip(expected, given, strict=True)
            )
        )
    if isinstance(expected, Unquoted) and not isinstance(given, str):
        expected = parsed(expected.lower())
    expected = expected if isinstance(expected, str) else as_json(expected)
    if isinstance(expected, str) and isinstance(given, str):
        return tidy(expected) == tidy(given)
    return isinstance(expected, bool) == isinstance(given, bool) and expected == given


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        if depth <= 0:
            return token.end()
    return len(text)


def _refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


def _refuse_two_values(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if fields[key] != value:
                raise ValueError(f"{key!r} is given two different values")
    return fields


_DECODER = json.JSONDecoder(
    parse_constant=_refuse_constant, object_pairs_hook=_refuse_two_values
)
