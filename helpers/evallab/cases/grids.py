"""Find the table in a grid of cells: under its title, and above its notes."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.case import column_name
from ..core.errors import CaseError
from .reading import (
    MAX_BYTES,
    BrokenRow,
    Footnote,
    Row,
    read_text,
    refuse_repeats,
    refuse_wide,
)

HEADER_WITHIN = 20  # rows: titles and notes may stand above the header
NOTES_WITHIN = 10  # rows at the end

# The rows of a sheet that hold anything, by number.
Grid = dict[int, list[Any]]

_NOTE = re.compile(
    r"""[*#(\s]*(
      ((last|report|data|file)\ )?
      (exported|generated|created|downloaded|printed|updated|prepared|saved|compiled)
      (\ (on|by|at|from|with)\b|:|\ \d|$)
    | (sources?|notes?|nb|export\ date|as\ of)\ ?: | (prices\ )?as\ of\ \w
    | page\ \d+\ of\ \d+ | \d+\ (rows?|records?)\b | end\ of\ (report|file|export)
    | © | copyright\ [\d©(] | confidential\b(?!\ \w)
    )[^?]*$""",
    re.VERBOSE | re.IGNORECASE,
)


def delimited_rows(path: Path, needed: str) -> Iterator[Row]:
    """The rows of a CSV file, whatever separates its cells."""
    text = read_text(path)
    grid = read_grid(text, separator_of(text, path, needed), path)
    return under_header(grid, needed, str(path))


def separator_of(text: str, path: Path, needed: str) -> str:
    """The mark that sets the `needed` heading apart, or else the commonest one."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    top = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    marks = ",;\t|" if path.suffix.lower() == ".csv" else "\t,;|"
    for line in top:
        for mark in marks:
            cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
            if needed in map(column_name, cells):
                return mark
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(top))  # cells may hold JSON
    return max(marks, key=unquoted.count)


def read_grid(text: str, separator: str, path: Path) -> Grid:
    lines = csv.reader(
        io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True
    )
    grid: Grid = {}
    number = 0
    try:
        for number, cells in enumerate(lines, 1):
            if any(map(str.strip, cells)):
                grid[number] = cells
    except csv.Error as error:
        raise CaseError(
            f"{path}, row {number + 1}: {error}. "
            'Is a " left open, or not doubled inside quotes?'
        ) from None
    return grid


def find_header(grid: Grid, needed: str) -> int | None:
    """The number of the first row that names the `needed` column."""
    for number in range(1, HEADER_WITHIN + 1):
        cells, above = grid.get(number, []), grid.get(number - 1, [])
        # Straight under a row that is as wide, the word is a value in some other table.
        if needed in map(column_name, cells) and _width(above) < max(_width(cells), 2):
            return number
    return None


def under_header(
    grid: Grid, needed: str, source: str, *, notes_beside: bool = False
) -> Iterator[Row]:
    """The rows below the header. With `notes_beside`, cells to its right are ignored."""
    if not grid:
        return
    first_wide = next((number for number in grid if _width(grid[number]) > 1), None)
    start = find_header(grid, needed) or first_wide or min(grid)
    header = [column_name(cell) for cell in grid[start]]
    names = [name for name in header if name]
    refuse_repeats(names, f"{source}, row {start}")
    refuse_wide(len(names), source)
    body = {number: cells for number, cells in grid.items() if number > start}
    below = rows_below_table(body)
    for number, cells in body.items():
        fields = dict(zip(header, cells, strict=False))
        fields.pop("", None)
        if len(cells) < len(header):
            fields = dict.fromkeys(names, "") | fields
        place = f"row {number}"
        if number in below:
            yield place, below[number]
        elif (
            len(cells) > len(header) and not notes_beside and _overflows(cells, header)
        ):
            advice = "put text that holds the separator in quotes"
            text = " ".join(map(str, cells))
            yield place, BrokenRow(f"more cells than the header has; {advice}", text)
        elif CaseError in map(type, fields.values()):
            yield place, next(c for c in fields.values() if isinstance(c, CaseError))
        elif any(map(str.strip, fields.values())) and not _is_header(fields, names):
            yield place, fields


def rows_below_table(body: Grid) -> dict[int, Footnote | CaseError]:
    """The last rows that are notes, or a CaseError for one that may also be a case."""
    table = list(body)
    tail: list[int] = []
    while len(table) > 1 and len(tail) < NOTES_WITHIN:
        cells = body[table[-1]]
        if _width(cells) > 1 and not (_width(cells) == 2 and _reads_as_note(cells)):
            break
        tail.insert(0, table.pop())
    below: dict[int, Footnote | CaseError] = {}
    if table and _is_totals(body[table[-1]]):
        below[table[-1]] = _doubt("a row of totals")
    if not tail:
        return below
    is_full = all(_width(body[number]) > 1 for number in table)
    has_gaps = table[-1] - table[0] >= len(table)
    is_apart = in_notes = False
    for number in tail:
        cells = body[number]
        is_apart = is_apart or (number - 1 not in body and not has_gaps)
        is_alone = _width(cells) == 1
        is_worded = _reads_as_note(cells)
        is_one_line = is_alone or _is_split_date(cells)
        stands_out = is_apart or (is_one_line and number == tail[-1])
        follows_table = in_notes or (is_apart and is_full)
        if _is_totals(cells):
            below[number] = _doubt("a row of totals")
        elif is_worded and is_alone and (is_apart or is_full):
            below[number], in_notes = Footnote(_first(cells)), True
        elif (is_worded and stands_out) or (is_alone and follows_table):
            below[number] = _doubt("a note below the table")
    return below


def _doubt(what: str) -> CaseError:
    return CaseError(
        f"this looks like {what}. Delete it, or if it is a case, move it up"
    )


def _reads_as_note(cells: list[Any]) -> bool:
    return bool(_NOTE.match(_first(cells)))


def _is_split_date(cells: list[Any]) -> bool:
    """Whether a comma has cut a date in two, as in "Exported on May 2, 2026"."""
    line = ",".join(str(cell).strip() for cell in cells)
    return bool(re.search(r"\d,(?:(?:19|20)\d\d\b|\d\d?:\d\d)", line))


def _is_totals(cells: list[Any]) -> bool:
    return column_name(cells[0]).rstrip(":") in ("total", "totals", "grand_total")


def _is_header(fields: dict[str, str], names: list[str]) -> bool:
    """Whether the header is repeated here, as where two files were joined."""
    if len(names) < 2 or fields[names[0]].lstrip()[:1].casefold() != names[0][0]:
        return False  # as nearly every row is, so this is kept quick
    return all(column_name(cell) == name for name, cell in fields.items())


def _overflows(cells: list[Any], header: list[str]) -> bool:
    return _width(cells[len(header) :]) > 0


def _first(cells: list[Any]) -> str:
    return next(filter(None, (str(cell).strip() for cell in cells)))


def _width(cells: list[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)
