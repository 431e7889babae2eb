"""Read a table, as people really save one, into rows that remember where they came from."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

from .errors import CaseError
from .records import as_text, column_name

MAX_BYTES = 200_000_000
HEADER_WITHIN = 20  # rows: titles and notes may stand above the header

# A place such as "row 3", and what is there: the fields, or a CaseError if they cannot be read.
Row = tuple[str, Any]


def read_rows(path: Path, needed: str) -> list[Row]:
    """The rows of a file. In a grid, the header is the first row that names the `needed` column."""
    readers: dict[str, Callable[[Path, str], Iterable[Row]]] = {
        ".csv": _delimited, ".tsv": _delimited, ".xlsx": _workbook, ".json": _json,
        ".jsonl": _json_lines, ".ndjson": _json_lines, ".yaml": _yaml, ".yml": _yaml,
    }  # fmt: skip
    if path.suffix.lower() not in readers:
        raise CaseError(f"{path}: save it as one of {', '.join(readers)}")
    if path.stat().st_size > MAX_BYTES:
        raise CaseError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    try:
        return list(readers[path.suffix.lower()](path, needed))
    except RecursionError:
        raise CaseError(f"{path} is nested too deeply") from None


def frame_rows(frame: Any) -> list[Row]:
    if any(frame.index.names):
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    _refuse_repeats(map(column_name, frame.columns), "DataFrame")
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return numbered(
        {name: value.tolist() if hasattr(value, "tolist") else value for name, value in record.items()}
        for record in records
    )


def numbered(records: Iterable[Any]) -> list[Row]:
    return [(f"row {number}", record) for number, record in enumerate(records, 1)]


def read_yaml(path: Path) -> Any:
    """YAML with every scalar left as text, so that `no`, `0123` and `1.10` mean what they say."""
    import yaml

    class TextLoader(yaml.BaseLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            _refuse_repeats((key.value for key, _ in node.value), f"{path}, line {node.start_mark.line + 1}")
            fields = super().construct_mapping(node, deep)
            return {**fields.pop("<<", {}), **fields}

        def construct_scalar(self, node: Any) -> Any:
            end = node.end_mark
            if node.style is None and node.value and text[end.index : end.index + 3].startswith(" #"):
                word = text[end.index + 2 : end.index + 3]
                if word.strip():  # `order #42` would lose its number to a comment
                    raise CaseError(f"{path}, line {end.line + 1}: put a value that holds # in quotes")
            return None if node.style is None and node.value in ("", "~", "null") else node.value

    text = _read_text(path)
    try:
        return yaml.load(text, TextLoader)
    except (yaml.YAMLError, TypeError) as error:
        raise CaseError(f"{path} is not valid YAML: {error}") from None


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CaseError(f'{path} is not UTF-8. Save it again as UTF-8 (in Excel, "CSV UTF-8")') from None


def _delimited(path: Path, needed: str) -> Iterator[Row]:
    text = _read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    top = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    headers = [
        (mark, cells)
        for line in top
        for mark in separators
        if needed
        in map(column_name, cells := next(csv.reader([line], delimiter=mark, skipinitialspace=True), []))
    ]
    separator = headers[0][0] if headers else max(separators, key=top[0].count)
    lines = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        grid = list(lines)
    except csv.Error as error:
        raise CaseError(
            f'{path}, line {lines.line_num}: {error}. Is a " left open, or not doubled inside quotes?'
        ) from None
    return _under_header(grid, needed, str(path))


def _workbook(path: Path, needed: str) -> Iterator[Row]:
    from zipfile import BadZipFile

    import openpyxl

    try:
        values, formulas = (openpyxl.load_workbook(path, data_only=saved) for saved in (True, False))
    except (BadZipFile, KeyError, OSError):
        raise CaseError(f"{path} is not an xlsx workbook") from None
    sheets = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
    tables = [s for s in sheets if _find_header(s.iter_rows(max_row=HEADER_WITHIN, values_only=True), needed)]
    if len(tables) > 1:
        names = ", ".join(sheet.title for sheet in tables)
        raise CaseError(f"{path}: several sheets hold cases ({names}). Save each as a file of its own")
    sheet = (tables or sheets)[0]
    for merged in list(sheet.merged_cells.ranges):  # a cell merged downwards holds for each row
        sheet.unmerge_cells(merged.coord)
        for row in range(merged.min_row + 1, merged.max_row + 1):
            sheet.cell(row, merged.min_col, sheet.cell(merged.min_row, merged.min_col).value)
    grid = [[_cell_text(cell, formulas[sheet.title][cell.coordinate]) for cell in row] for row in sheet.rows]
    return _under_header(grid, needed, str(path))


def _cell_text(cell: Any, formula: Any) -> str | CaseError:
    value = cell.value
    if value is None and formula.data_type == "f" and cell.data_type != "str":
        return CaseError(f"cell {cell.coordinate} is a formula with no saved value; open and save the file")
    if cell.data_type == "e":
        return CaseError(f"cell {cell.coordinate} holds the error {value}")
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return f"{value:.15g}" if isinstance(value, float) else as_text(value)


def _find_header(grid: Iterable[Sequence[Any]], needed: str) -> int | None:
    return next((n for n, cells in enumerate(grid, 1) if needed in map(column_name, cells)), None)


def _under_header(grid: Sequence[Sequence[Any]], needed: str, source: str) -> Iterator[Row]:
    filled = [(n, cells) for n, cells in enumerate(grid, 1) if any(str(cell).strip() for cell in cells)]
    if not filled:
        return
    start = _find_header(grid[:HEADER_WITHIN], needed) or filled[0][0]
    header = [column_name(cell) for cell in grid[start - 1]]
    _refuse_repeats(filter(None, header), f"{source}, row {start}")
    for number, cells in filled:
        if number <= start or [column_name(cell) for cell in cells] == header:
            continue
        fault = next((cell for cell in cells if isinstance(cell, CaseError)), None)
        if not fault and any(cell.strip() for cell in cells[len(header) :]):
            fault = CaseError("more cells than the header has; put text that holds the separator in quotes")
        padded = [*cells, *[""] * len(header)]
        yield (
            f"row {number}",
            fault or {name: cell for name, cell in zip(header, padded, strict=False) if name},
        )


def _json(path: Path, needed: str) -> list[Row]:
    document = _parse_json(_read_text(path))
    if isinstance(document, CaseError):
        raise CaseError(f"{path}: {document}")
    return _records_in(document, path, needed)


def _json_lines(path: Path, needed: str) -> list[Row]:
    lines = _read_text(path).split("\n")  # splitlines() would also split at U+2028 inside a string
    return [(f"line {number}", _parse_json(line)) for number, line in enumerate(lines, 1) if line.strip()]


def _parse_json(text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _refuse_repeats((name for name, _ in pairs), "in one object")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except ValueError as error:
        return CaseError(f"not valid JSON: {error}")


def _yaml(path: Path, needed: str) -> list[Row]:
    return _records_in(read_yaml(path) or [], path, needed)


def _records_in(document: Any, path: Path, needed: str) -> list[Row]:
    if isinstance(document, Mapping) and needed not in map(column_name, document):
        lists = [value for value in document.values() if isinstance(value, list)]
        document = document.get("cases", lists[0] if len(lists) == 1 else None)
    if not isinstance(document, list):
        raise CaseError(f"{path}: expected a list of cases")
    return numbered(document)


def _refuse_repeats(names: Iterable[str], place: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise CaseError(f"{place}: {name!r} is named twice")
        seen.add(name)
