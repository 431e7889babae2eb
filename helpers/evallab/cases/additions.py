"""Add cases to a golden set that is kept in a file."""

import csv
import io
import json
import os
import re
import shutil
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..core.case import Case, column_name
from ..core.errors import CaseError
from ..core.files import text_of, write_whole
from ..core.keywords import label_key
from ..core.redaction import remember_settings, scrub
from ..core.text import as_text, fingerprint
from ..core.trace import encode
from .golden import Cases, choices_beside, load_cases
from .grids import find_header, read_grid, rows_below_table, separator_of
from .ids import cell_text, has_made_id, unused_ids
from .tables import read_rows

_FORMULA = re.compile(r"\s*(=|[+@-].*[(|])")


def add_cases(
    path: str | os.PathLike[str],
    cases: Any,
    *,
    columns: Mapping[str, str] | None = None,
) -> Cases:
    """Add cases to a golden set, and return the whole set. A rerun adds nothing.

    Args:
        path: A CSV, TSV or JSONL file, which is made if need be.
        cases: One case or dict, or anything that `load_cases` takes. One with an id is
            skipped if the file has that id. One with none is skipped if the file has a
            row with the same values.
        columns: The file's headings, as in `load_cases`.

    Example:
        ev.add_cases("golden.csv", ev.Case("Which glue for oak?", expected="PVA"))
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise CaseError(
            f"{path}: cases can be added only to a .csv, .tsv or .jsonl file"
        )
    given = load_cases([cases] if isinstance(cases, Case | Mapping) else cases)
    headings = {
        column_name(ours): column_name(theirs)
        for theirs, ours in (columns or {}).items()
    }
    needed = headings.get("input", "input")
    remember_settings()
    with _lock(path):
        saved = path.read_bytes() if path.exists() else b""
        has_rows = saved.strip() and read_rows(path, needed)
        old = load_cases(path, columns=columns) if has_rows else Cases([])
        if not (new := _not_yet_there(given, old, path)):
            return old
        rows = [_row(case, headings) for case in new]
        content = _with_rows(saved, rows, path, needed)
        whole = _read_back(content, path, columns)
        if [*map(_identity, whole)] != [*map(_identity, (*old, *new))]:
            raise CaseError(
                f"{path} cannot hold these inputs as they are. "
                "Add them to a .jsonl file."
            )
        write_whole(path, content)
    return whole


def _lock(path: Path) -> FileLock:
    """Lets one process at a time change a file. It is kept out of the user's folder."""
    # Each user has their own, since one may not be able to open another's.
    name = fingerprint([os.path.expanduser("~"), str(path.resolve()).casefold()])
    return FileLock(Path(tempfile.gettempdir()) / f"evallab-{name[:16]}.lock")


def _not_yet_there(given: Cases, old: Cases, path: Path) -> list[Case]:
    """The cases to add, each with an id that leaves the old ids as they are."""
    respelled = {"category", "split", *map(column_name, choices_beside(path))}

    def cells(case: Case, names: Sequence[str]) -> tuple[str, ...]:
        """Some columns of a case, as they come back from a file."""
        texts = (_saved_text(case.get(name)) for name in names)
        return tuple(
            label_key(text) if name in respelled else text
            for name, text in zip(names, texts, strict=True)
        )

    by_id = {case.id: case for case in old}
    taken = set(by_id) | {case.id for case in given if not has_made_id(case)}
    # For each set of columns, the old rows by what they hold in it.
    indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[str]]] = {}
    matched = {case.id for case in given if not has_made_id(case)}
    new = {}
    # The fullest cases match first, so that a barer one cannot take their row.
    for case in sorted(given, key=lambda case: -len(_stated(case))):
        names = _stated(case)
        if not has_made_id(case):
            there = by_id.get(case.id)
            if there is None or cells(there, ["input"]) != cells(case, ["input"]):
                new[case.id] = case  # a repeated id is refused on reading back
            elif cells(there, names) != cells(case, names):
                warnings.warn(
                    f"{path} already has another version of case {case.id}, and keeps "
                    "it. To add this one too, give it a new id.",
                    stacklevel=3,
                )
            continue
        if names not in indexes:
            indexes[names] = defaultdict(list)
            for row in old:
                indexes[names][cells(row, names)].append(row.id)
        alike = indexes[names][cells(case, names)]
        while alike and alike[-1] in matched:
            alike.pop()
        if alike:
            matched.add(alike.pop())
        else:
            free = next(iter(unused_ids(case.id, taken)))
            taken.add(free)
            new[case.id] = replace(case, id=free)
    return [new[case.id] for case in given if case.id in new]


def _stated(case: Case) -> tuple[str, ...]:
    """The columns that a case gives. The file's row may have gained others since."""
    filled = [name for name in ("expected", "category") if case[name] not in (None, "")]
    return ("input", *filled, *case.metadata)


def _saved_text(value: Any) -> str:
    return re.sub(r"\r\n?", "\n", scrub(cell_text(value)))


def _identity(case: Case) -> tuple[str, bool, str]:
    is_text = isinstance(case.input, str)
    return scrub(case.id), is_text, _saved_text(case.input)


def _row(case: Case, headings: dict[str, str]) -> dict[str, Any]:
    cells = {headings.get(n, n): encode(value) for n, value in case.to_dict().items()}
    filled = {name: cell for name, cell in cells.items() if cell not in (None, "")}
    # Keys are hidden in the new rows only: the old ones are not ours to change.
    row: dict[str, Any] = json.loads(scrub(as_text(filled)))
    return row


def _with_rows(
    saved: bytes, rows: list[dict[str, Any]], path: Path, needed: str
) -> bytes:
    """The file's content with the rows added, in the encoding that it had."""
    encoding, text = json.detect_encoding(saved), text_of(saved)
    if path.suffix.lower() == ".jsonl":
        lines = filter(None, [text.rstrip("\n"), *map(as_text, rows)])
        text = "\n".join(lines) + "\n"
    else:
        text = _with_table_rows(text if text.strip() else needed, rows, path, needed)
        if not saved:  # with no byte-order mark, Excel misreads accents
            encoding = "utf-8-sig"
    return text.encode(encoding, "backslashreplace")


def _with_table_rows(
    text: str, rows: list[dict[str, Any]], path: Path, needed: str
) -> str:
    added = [{name: as_text(value) for name, value in row.items()} for row in rows]
    if any(_FORMULA.match(cell) for row in added for cell in row.values()):
        raise CaseError(
            "A spreadsheet would read one of these cells as a formula. "
            "Use a .jsonl file."
        )
    separator = separator_of(text, path, needed)
    grid = read_grid(text, separator, path)
    if (start := find_header(grid, needed)) is None:
        raise CaseError(f"{path} has no column {needed!r}")
    header = grid[start]
    names = dict.fromkeys(name for row in added for name in row)
    header += [name for name in names if name not in map(column_name, header)]
    notes = rows_below_table({n: cells for n, cells in grid.items() if n > start})
    end = max(number for number in grid if number not in notes)
    lines = [grid.get(number, []) for number in range(1, max(grid) + 1)]
    lines[end:end] = [[row.get(column_name(n), "") for n in header] for row in added]
    written = io.StringIO()
    for line in lines:
        # Outside quotes, a leading space would be lost and a lone \r would end the row.
        is_fragile = any(cell.startswith(" ") or "\r" in cell for cell in line)
        csv.writer(
            written,
            delimiter=separator,
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if is_fragile else csv.QUOTE_MINIMAL,
        ).writerow(line + [""] * (len(header) - len(line)))
    return written.getvalue()


def _read_back(content: bytes, path: Path, columns: Mapping[str, str] | None) -> Cases:
    """Load a draft, so that the file changes only if the new one is valid."""
    with tempfile.TemporaryDirectory() as folder:
        (draft := Path(folder) / path.name).write_bytes(content)
        if (choices := path.with_suffix(".labels.yaml")).is_file():
            shutil.copy(choices, folder)
        try:
            return load_cases(draft, columns=columns)
        except CaseError as error:
            problems = (each.replace(str(draft), str(path)) for each in error.problems)
            raise CaseError(*problems) from None
