"""A file of labels or marks. Each is appended as it is made, and the last one holds."""

import json
import os
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import BaseModel, ConfigDict, StrictInt, model_validator
from pydantic_core import from_json

from ..core.errors import EvalError
from ..core.redaction import remember_settings, scrub
from ..settings import home

FORMAT = 2  # version 1 had no tags, and its `of` left out an answer's tool calls
NOT_APPLICABLE: Final = "n/a"
Entry = dict[str, Any]  # one line: the fields of `_Line`


class _Line(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    version: int
    case_id: str | int
    of: str  # a hash of what the reviewer was shown
    passed: bool | None = None
    note: str = ""
    tags: list[str] = []
    marks: dict[str, StrictInt | Literal["n/a"]] = {}
    by: str = ""
    model_labelled: bool = False

    @model_validator(mode="after")
    def _marks_are_signed(self) -> "_Line":
        if self.marks and not (self.by and self.of):
            raise ValueError("marks must say who gave them, and to what")
        return self


def find_labels(name: str | os.PathLike[str]) -> Path:
    """A name that ends in .jsonl is a path; any other is kept under `EVALLAB_HOME`."""
    if str(name).lower().endswith(".jsonl"):
        return Path(name).expanduser()
    return home() / "labels" / f"{name}.jsonl"


def read_labels(path: Path) -> list[Entry]:
    """Every line, oldest first. One that a full disk cut short is passed over."""
    content = path.read_bytes() if path.exists() else b""
    if not json.detect_encoding(content).startswith("utf-8"):  # we append UTF-8
        raise EvalError(f"{path} is not in UTF-8. Save it as UTF-8 to go on.")
    entries = []
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            entries.append(_entry(line, path))
        except ValueError:
            if not _is_cut_short(line):
                raise EvalError(
                    f"{path}, line {number} is not a label. Fix or delete that line."
                ) from None
            warnings.warn(
                f"{path}, line {number} was cut short, so it is not used. "
                "Delete it to stop this warning.",
                stacklevel=2,
            )
    return entries


def append_labels(path: Path, entries: Iterable[Entry]) -> list[Entry]:
    """Add lines, with any API key hidden, and give them back as they were saved."""
    remember_settings()
    now = datetime.now(UTC).isoformat(timespec="seconds")
    lines = [
        scrub(json.dumps({"version": FORMAT} | entry | {"time": now})).encode()
        for entry in entries
    ]
    saved = [_entry(line, path) for line in lines]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(0, file.tell() - 1))
        if file.read(1) not in (b"", b"\n"):  # left so by an editor, or a full disk
            lines.insert(0, b"")
        file.write(b"".join(line + b"\n" for line in lines))
        file.flush()
        os.fsync(file.fileno())
    return saved


def _entry(line: bytes, path: Path) -> Entry:
    match stored := json.loads(line):
        case {"version": int(version)} if version > FORMAT:
            raise EvalError(f"{path} was written by a newer evallab. Please upgrade.")
    return _Line.model_validate(stored).model_dump(exclude_unset=True)


def _is_cut_short(line: bytes) -> bool:
    try:
        from_json(line)
    except ValueError as error:
        return line.startswith(b"{") and str(error).startswith("EOF while parsing")
    return False
