"""Ids for the cases that were given none."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

from ..core.case import Case
from ..core.text import as_text, fingerprint
from ..core.trace import encode


def with_ids(cases: Iterable[Case]) -> list[Case]:
    """The same cases, each with an id. One that has none gets what `load_cases` gives.

    Args:
        cases: Cases built by hand, which are not validated.

    Example:
        first, second = with_ids([ev.Case("Yes."), ev.Case("Yes.")])
        first.id != second.id
    """
    cases = list(cases)
    rows = [case.to_dict() for case in cases]
    names = dict.fromkeys(name for row in rows for name in row)
    ids = make_ids({name: [row.get(name) for row in rows] for name in names})
    return [
        case if case.id else replace(case, id=made)
        for case, made in zip(cases, ids, strict=True)
    ]


def make_ids(columns: dict[str, list[Any]]) -> list[str]:
    """An id for each row of a table, which is held as a list for each column.

    A given id is kept. Any other is a hash of the input, so it survives sorting, new
    rows and new columns. Rows that share an input add a hash of what tells them apart.
    """
    inputs = columns.get("input", [])
    given = columns.get("id") or [None] * len(inputs)
    ids = [as_text(each) for each in given]
    taken = set(ids)
    sharing = defaultdict(list)
    for row, value in enumerate(inputs):
        if not ids[row]:
            sharing[input_id(value)].append(row)
    for shared, rows in sharing.items():
        if len(rows) == 1 and shared not in taken:
            ids[rows[0]] = shared
            continue
        groups = _told_apart(rows, columns)
        for differences, repeats in groups:
            name = f"{shared}-{fingerprint(differences)[:6]}"
            free = unused_ids(name if len(groups) > 1 else shared, taken)
            for row, made in zip(repeats, free, strict=False):
                ids[row] = made
                taken.add(made)
    return ids


def input_id(value: Any) -> str:
    """The id that an input gives. Saved baselines hold these, so it cannot change."""
    text = json.dumps(" ".join(as_text(value).split()))
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def input_part(case_id: Any) -> Any:
    """The part of a made id that its input gave, or any other id as it is."""
    made = re.fullmatch(r"([0-9a-f]{10})(-[0-9a-f]{6})?(-\d+)?", str(case_id))
    return made[1] if made else case_id


def has_made_id(case: Case) -> bool:
    return case.id.startswith(input_id(case.input))


def current_ids(old: Sequence[Case], new: Sequence[Case]) -> dict[str, str]:
    """For each old case whose made id has changed, the id that it has in `new`.

    A made id grows when another row comes to share its input, and shrinks when that
    row goes. Leaving it with the first row would hand it to another case on sorting.
    """
    old_ids, new_ids = {case.id for case in old}, {case.id for case in new}
    unmatched = defaultdict(list)
    for case in new:
        if case.id not in old_ids and has_made_id(case):
            unmatched[input_id(case.input)].append(case)
    current = {}
    for case in old if unmatched else ():
        if case.id not in new_ids and has_made_id(case):
            rivals = unmatched[input_id(case.input)]
            if same := next((rival for rival in rivals if _agree(case, rival)), None):
                rivals.remove(same)
                current[case.id] = same.id
    return current


def unused_ids(name: str, taken: set[str]) -> Iterable[str]:
    """Those of name, name-2, name-3 and so on that are not taken."""
    numbered = (f"{name}-{number}" for number in count(2))
    return (each for each in chain([name], numbered) if each not in taken)


def cell_text(value: Any) -> str:
    """A value as a table's cell holds it, with the steps of a trace."""
    return value if type(value) is str else as_text(encode(value))


def _agree(one: Case, other: Case) -> bool:
    shared = ["expected", "category", *(one.metadata.keys() & other.metadata.keys())]
    return all(cell_text(one[name]) == cell_text(other[name]) for name in shared)


def _told_apart(
    rows: list[int], columns: dict[str, list[Any]]
) -> Sequence[tuple[list[str], list[int]]]:
    """Rows in groups of exact repeats, each with the cells that set it apart.

    The columns are tried from left to right, and one counts only where it separates
    rows that were alike so far. So a column added on the right changes no id.
    """
    others = [name for name in columns if name not in ("id", "input", "expected")]
    groups: list[tuple[list[str], list[int]]] = [([], rows)]
    for name in ("expected", *others, "input"):
        if name not in columns:
            continue
        finer = []
        for differences, alike in groups:
            by_cell = defaultdict(list)
            for row in alike:
                by_cell[cell_text(columns[name][row])].append(row)
            for cell, same in by_cell.items():
                # `expected` always counts, since a new row is likely to differ in it.
                counts = cell and (len(by_cell) > 1 or name == "expected")
                finer.append(
                    ([*differences, name, cell] if counts else differences, same)
                )
        groups = finer
        if len(groups) == len(rows):
            break
    return groups
