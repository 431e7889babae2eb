"""What the readers of every kind of file share: limits, text and rows."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.errors import CaseError
from ..core.files import text_of

MAX_BYTES = 200_000_000
# Every case has every column, so with no limit memory could grow as rows squared.
MAX_COLUMNS = 500
MAX_DEPTH = 50  # lists and objects inside one field

# A place such as "row 3", and its fields, or a CaseError if they cannot be read.
Row = tuple[str, Any]


class Footnote(str):
    """What a row holds when it is a note below the table."""


class BrokenRow(CaseError):
    """A row that cannot be read, with its text, which may show what it belongs to."""

    def __init__(self, problem: str, text: str = "") -> None:
        super().__init__(problem)
        self.text = text


def numbered(records: Iterable[Any]) -> list[Row]:
    return [(f"row {number}", record) for number, record in enumerate(records, 1)]


def read_text(path: Path) -> str:
    try:
        text = text_of(path.read_bytes())
    except UnicodeDecodeError:
        raise CaseError(
            f'{path} is not UTF-8. Save it again as UTF-8 (in Excel, "CSV UTF-8")'
        ) from None
    # A table that was copied from a chat may still have its code fence.
    fenced = re.fullmatch(r"```\w*(\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def refuse_large(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise CaseError(f"{what} the limit of {MAX_BYTES // 1_000_000} MB")


def refuse_wide(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise CaseError(f"{source} has {columns} columns; the limit is {MAX_COLUMNS}")


def too_deep(place: object) -> CaseError:
    return CaseError(f"{place} is nested too deeply; the limit is {MAX_DEPTH} levels")


def refuse_repeats(names: Iterable[str], place: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise CaseError(f"{place}: {name!r} is named twice")
        seen.add(name)
