"""Reading what a search returned, and what it should have."""

import re
from collections.abc import Mapping
from math import isfinite, isnan
from typing import Any

from .outputs import DOCUMENT_KEYS
from .structured import python_value
from .text import as_json, parsed
from .trace import Trace

Grades = dict[str, float]  # of the relevant documents, by id

# The frameworks make up `id` and `id_` at random unless they are given one, so an id
# in the metadata comes first.
ID_KEYS = ("id", "id_", "doc_id", "_id")
METADATA_KEYS = ("metadata", "meta", "extra_info")  # the last is LlamaIndex's, in JSON
_SEMICOLON = re.compile("[;；\n]")
_COMMA = re.compile(r"(?<!: \d),|,(?!\d+(?:,|$))|[，、]")  # but not that of "a: 0,5"
# With no space after the colon it is one id, as in "wiki:12".
_GRADED = re.compile(r"(.*?):\s+(-?\d*[.,]?\d+)")
# A whole number as a spreadsheet shows it: 1,207 or 1'207.
_GROUPED = re.compile(
    r"(?<![^\s;])[1-9]\d{0,2}(?:[,'’\xa0\u202f]\d{3})+(?![^\s;:,]|,\d)"
)
_WHOLE_NUMBER = re.compile(r"#?(\d+|[1-9]\d{0,2}(?:[. ]\d{3})+)(?:\.00?)?")
_NOTHING = ("", "-", "none", "n/a", "nan")
# What people type around an id, or between two, that is read as part of one.
_NOT_THE_ID = re.compile(
    r"""^[-*•]\ | ["'] | \ ?[:：=(]\ ?\d(?:\.\d*)?\)?(?=[\s,]|$),?
      | [|\t] | (?<=\d)\ (?=\S*\d)""",
    re.VERBOSE,
)


class Unreadable(ValueError):
    """A ranking or a list of relevant documents that cannot be scored."""


def read_ranking(output: Trace, id_key: str | None = None) -> list[str]:
    """The ids of the documents that a system returned, best first."""
    found = list(output.documents) or _literal(output.value)
    if isinstance(found, Mapping):
        named = (v for key, v in found.items() if str(key).casefold() in DOCUMENT_KEYS)
        found = next(named, None)
    if not isinstance(found, list):
        raise Unreadable(
            "the output holds no ranking; return a list of ids or of documents, "
            'or {"answer": ..., "documents": [...]}'
        )
    return [_id_of(item, id_key) for item in as_json(found)]


def read_grades(cell: Any) -> Grades:
    """The grade of each relevant id in a case's cell. One with no grade has 1."""
    cell = _literal(sorted(cell, key=str) if isinstance(cell, set) else as_json(cell))
    if cell is None or (isinstance(cell, float) and isnan(cell)):  # a blank cell
        return {}
    if isinstance(cell, Mapping):
        pairs = list(cell.items())
    elif isinstance(cell, str):
        if cell.strip().casefold() in _NOTHING:
            return {}
        if re.fullmatch(r"\d+\.0", cell):  # as pandas saves a column with a gap
            cell = cell.removesuffix(".0")
        cell = cell if _is_one_or_several(cell) else _ungrouped(cell)
        items = (_SEMICOLON if _SEMICOLON.search(cell) else _COMMA).split(cell)
        pairs = [_id_and_grade(item.strip()) for item in items if item.strip()]
    elif isinstance(cell, list):
        pairs = [(item, 1) for item in cell]
    else:
        pairs = [(cell, 1)]

    grades: Grades = {}
    for given_id, given_grade in pairs:
        document, grade = _as_id(given_id), parsed(given_grade)
        if not isinstance(grade, int | float) or not isfinite(grade):
            raise Unreadable(f"the grade of {document} is not a number: {grade!r}")
        if grades.setdefault(document, grade) != grade:
            raise Unreadable(f"{document} has two different grades")
    return {document: grade for document, grade in grades.items() if grade > 0}


def refuse_two_readings(cell: Any, ranking: list[str]) -> None:
    """ "1,207" is two ids, unless the search has ids as long as 1207."""
    if isinstance(cell, str) and _is_one_or_several(cell):
        whole = _ungrouped(cell.strip())
        if any(len(found) >= len(whole) for found in ranking):
            raise Unreadable(
                f"{cell!r} may be one id or several; "
                f"write {whole} or {cell.replace(',', '; ')}"
            )


def refuse_near_misses(ranking: list[str], grades: Grades) -> None:
    """A result that is only written differently from a relevant id must not score 0."""
    if not (missed := grades.keys() - ranking):
        return
    others = {_loosely(found): found for found in ranking if found not in grades}
    for document in sorted(missed):
        for piece in document, *_NOT_THE_ID.split(document):
            if found := others.get(_loosely(piece)):
                raise Unreadable(
                    f"the search found {found!r}, and the case lists {document!r}. "
                    'Write each id as the search does, as in "a; b" or "a: 2; b: 1"'
                )


def _is_one_or_several(cell: str) -> bool:
    return "," in cell and bool(_GROUPED.fullmatch(cell.strip()))


def _ungrouped(text: str) -> str:
    return _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), text)


def _loosely(name: str) -> str:
    """One spelling for A1 and a1, and for 1207, 1207.0, 1.207 and 001207."""
    name = name.strip().casefold()
    if number := _WHOLE_NUMBER.fullmatch(name):
        return re.sub(r"\D", "", number[1]).lstrip("0") or "0"
    return name


def _literal(value: Any) -> Any:
    """A list or dict from its text, as JSON or as pandas saves it."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", "('")):
        found = parsed(value)
        if isinstance(found, str) and isinstance(found := python_value(value), str):
            raise Unreadable(f"{value[:60]!r} is not a whole list or dict")
        return found
    return value


def _id_and_grade(item: str) -> tuple[str, Any]:
    graded = _GRADED.fullmatch(item)
    return (graded[1], float(graded[2].replace(",", "."))) if graded else (item, 1)


def _id_of(item: Any, id_key: str | None) -> str:
    if isinstance(item, list) and len(item) == 2 and isinstance(item[1], float):
        item = item[0]  # a document beside its score
    if not isinstance(item, Mapping):
        if _is_prose(name := _as_id(item)):
            raise Unreadable("a document is only text; give each one an id")
        return name
    document = item.get("node", item)  # LlamaIndex wraps it, with its score
    for place in [*map(document.get, METADATA_KEYS), document]:
        for key in [id_key] if id_key else ID_KEYS:
            if isinstance(place, Mapping) and place.get(key) is not None:
                return _as_id(place[key])
    raise Unreadable(
        f"a document has no {id_key or 'id'}; name the field that identifies it, "
        'as in id_key="source"'
    )


def _is_prose(text: str) -> bool:
    # A title may serve as an id. A passage never matches one, and must not score 0.
    words = len(text.split())
    return words > 20 or (words > 3 and text.endswith("."))


def _as_id(given: Any) -> str:
    if isinstance(given, float) and given.is_integer():  # as a spreadsheet keeps 12
        given = int(given)
    if type(given) not in (str, int) or not str(given).strip():
        raise Unreadable(f"an id is text or a whole number, not {given!r:.60}")
    name = str(given).strip()
    return _ungrouped(name) if _GROUPED.fullmatch(name) else name
