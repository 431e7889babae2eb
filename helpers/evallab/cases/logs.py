"""Load a log of conversations as cases."""

import json
import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any

from ..core.case import CASE_FIELDS, Case, column_name
from ..core.conversations import NOT_LOGGED, is_conversation, is_messages
from ..core.conversations.parts import snake_case
from ..core.conversations.steps import NO_RESULT
from ..core.conversations.turns import speaker
from ..core.errors import CallFailed, CaseError
from ..core.files import text_of
from ..core.text import as_text, counted, fingerprint, listed, parsed
from .golden import Cases
from .log_rows import OUTPUTS, Entry, read_row
from .reading import MAX_BYTES, MAX_COLUMNS, BrokenRow, Row
from .spans import SPAN_FIELDS, nested_spans, read_spans, spans_in, trace_id
from .tables import read_rows

_CONVERSATION_IDS = (
    "conversation_id",
    "session_id",
    "thread_id",
    "chat_id",
    "trace_id",
)
_IDS = ("id", "trace_id", "run_id", "request_id", "custom_id", *_CONVERSATION_IDS)
_TIMES = ("created_at", "timestamp", "time", "sent_at", "created", "create_time", "ts")
# A table's headings arrive in lower case, so chatId has become chatid.
_RUN_TOGETHER = {
    name.replace("_", ""): name
    for name in (
        *_IDS,
        *_TIMES,
        *SPAN_FIELDS,
        "tool_calls",
        "tool_call_id",
        "finish_reason",
    )
}
_SAID = ("role", "content", "parts", "tool_calls", "tool_call_id")
_LISTS_OF_ROWS = ("data", "traces", "runs", "spans", "logs", "results", "items", "rows")
# In JSON lines, and in JSON that is indented, only a new record starts at the margin.
_NEW_RECORD = re.compile(r"\n(?=[^\s\]}])")
_POSSIBLE_ID = re.compile(r"[\w-]+(?:[.:@][\w-]+)*")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Log(Cases):
    """The cases of a log. `unreadable` says which rows were left out, and why."""

    def __init__(self, cases: Iterable[Case], unreadable: list[str]) -> None:
        super().__init__(cases)
        self.unreadable = unreadable
        if unreadable:
            self._file_notes = [_left_out(unreadable)]


def load_traces(path: str | os.PathLike[str], *, column: str | None = None) -> Log:
    """A log as cases: what the user asked in `input`, and the conversation in `trace`.

    A row's id, times and other fields become columns, and `missing` says what its
    conversation lacks. Rows that cannot be read are listed in `.unreadable`.

    Args:
        path: A JSON, JSON lines, CSV or other table, with a row for each conversation,
            request, message or span.
        column: Where the conversation is, if several fields hold one. With a row
            for each message, the field that says which conversation it is from.

    Example:
        log = ev.load_traces("export.jsonl")
        ev.Scorecard(ev.evaluate(log, ev.stored("trace")))
    """
    path = Path(path).expanduser()
    entries, unreadable = [], []
    column = column and _name(column)
    every_row = _with_same_names(_rows(path))
    _give_conversation_ids([row for _, row in every_row if _is_message(row)], column)
    for place, rows in _conversations(every_row):
        try:
            entries.append(_read(rows, column))
        except (CallFailed, RecursionError, ValueError) as error:
            unreadable.append(f"{place}: {error}")
    if not entries:
        raise CaseError(f"{path} holds no conversation to read", *unreadable[:5])
    if unreadable:
        warnings.warn(_left_out(unreadable), stacklevel=2)
    return Log(_as_cases(entries), unreadable)


def _left_out(unreadable: list[str]) -> str:
    return (
        f"{counted(len(unreadable), 'row')} of the log could not be read; "
        f"`.unreadable` lists them. The first is {unreadable[0]}"
    )


def _rows(path: Path) -> Iterable[Row]:
    if not path.is_file():
        raise CaseError(f"{path} is not a file")
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson", ".log"):
        return read_rows(path, "id")
    if path.stat().st_size > MAX_BYTES:
        raise CaseError(f"{path} is over the limit of {MAX_BYTES // 1_000_000} MB")
    try:
        text = text_of(path.read_bytes(), errors="surrogateescape")
    except (OSError, UnicodeError) as error:
        raise CaseError(f"{path} cannot be read: {error}") from None
    whole = _parse(text)
    if not isinstance(whole, CaseError):
        return [(f"row {n}", row) for n, row in enumerate(_records(whole, True), 1)]
    return _record_by_record(text)


def _record_by_record(text: str) -> Iterator[Row]:
    """One broken record, such as the last of a cut-off export, spoils no other."""
    line = 1
    for record in _NEW_RECORD.split(text):
        if record.strip() not in ("", "["):
            for row in _records(_parse(record.rstrip().removesuffix(",")), False):
                yield f"line {line}", row
        line += record.count("\n") + 1


def _parse(text: str) -> Any:
    if _NOT_UTF8.search(text):
        return BrokenRow("it is not UTF-8", text)
    try:
        return json.loads(text, strict=False)
    except (RecursionError, ValueError) as error:
        return BrokenRow(f"not valid JSON ({getattr(error, 'msg', error)})", text)


def _records(document: Any, is_whole_file: bool) -> list[Any]:
    """The rows in one JSON value."""
    if isinstance(document, list):
        if is_messages(document) and not (is_whole_file and _may_be_several(document)):
            return [{"messages": document}]
        return [row for item in document for row in _records(item, False)]
    if not isinstance(document, dict):
        return [document]
    try:
        if "resourceSpans" in document:
            return spans_in(document)
        if "observations" in document and isinstance(document.get("trace"), dict):
            # Langfuse's download of one trace
            document = document["trace"] | {"observations": document["observations"]}
        if spans := nested_spans(document):
            return spans
    except (AttributeError, LookupError, TypeError):
        return [CaseError("its spans are not laid out as the format says")]
    for name in _LISTS_OF_ROWS if is_whole_file else ():
        if isinstance(document.get(name), list) and not is_conversation(document):
            return _records(document[name], True)
    return [document]


def _has_ids(message: Any) -> bool:
    """Whether a message says which conversation it is from."""
    names = map(_name, message) if isinstance(message, dict) else ()
    return any(name in _CONVERSATION_IDS for name in names)


def _may_be_several(messages: list[Any]) -> bool:
    return any(map(_has_ids, messages)) or bool(_possible_ids(messages))


def _possible_ids(messages: list[Any]) -> list[str]:
    """The fields that may tell conversations apart.

    Such a field differs between the user's messages, but not between all messages.
    """
    rows = [_flat(message) for message in messages if isinstance(message, dict)]
    users = [_flat(message) for message in messages if speaker(message) == "user"]
    names = dict.fromkeys(name for row in users for name in row)
    return [
        name
        for name in names
        if name not in (*_SAID, *_TIMES)
        and len({as_text(row.get(name)) for row in users}) > 1
        and len({as_text(row.get(name)) for row in rows}) < len(rows)
    ]


def _flat(message: Mapping[str, Any]) -> dict[str, Any]:
    """Its fields, with those inside an object named as in metadata.ticket."""
    fields: dict[str, Any] = {}
    for name, value in message.items():
        if isinstance(value, Mapping) and name not in _SAID:
            fields |= {_name(f"{name}.{key}"): each for key, each in value.items()}
        else:
            fields[_name(name)] = value
    return fields


def _first_id(messages: Iterable[Mapping[str, Any]]) -> str:
    ids = (_first_filled(message, _CONVERSATION_IDS) for message in messages)
    return next(filter(None, ids), "")


def _give_conversation_ids(messages: list[Any], column: str | None) -> None:
    """Take them from `column`. Without it, never read several conversations as one."""
    if column:
        ids = [as_text(_flat(message).get(column)) for message in messages]
        if ids and not any(ids):
            raise CaseError(f"no message of the log has anything in {column}")
        for message, id in zip(messages, ids, strict=True):
            message["conversation_id"] = id
    elif not _first_id(messages) and (names := _possible_ids(messages)):
        raise CaseError(
            "the messages have no conversation_id, and may be from several "
            f"conversations, since they differ in {listed(names)}. Name the field "
            f"that tells them apart, as in load_traces(path, column={names[0]!r}), "
            "or if they are one conversation, give them all one conversation_id"
        )


def _name(heading: Any) -> str:
    name = column_name(snake_case(heading))
    return _RUN_TOGETHER.get(name, name)


def _with_same_names(rows: Iterable[Row]) -> list[Row]:
    """Fields in snake_case, and a blank output in a row that leaves the log's out."""
    named = [
        (place, {_name(n): row[n] for n in row} if isinstance(row, Mapping) else row)
        for place, row in rows
    ]
    records = [row for _, row in named if isinstance(row, dict)]
    for name in OUTPUTS:
        if any(name in record for record in records):
            for record in records:
                record.setdefault(name, None)
    return named


def _conversations(rows: list[Row]) -> list[tuple[str, list[Any]]]:
    """The rows of each conversation: a trace's spans, a chat's messages, or one row."""
    groups: defaultdict[Any, list[Any]] = defaultdict(list)
    places: dict[Any, str] = {}
    broken = []
    # A message with no id, among some with one, may belong with its neighbour.
    chat = _first_id(row for _, row in rows if _is_message(row))
    for number, (place, row) in enumerate(rows):
        key: Any = number
        if isinstance(row, Mapping):
            if spans_of := trace_id(row):
                key = "spans", spans_of
            elif _is_message(row):
                key = "messages", _first_filled(row, _CONVERSATION_IDS)
                if chat and not key[1]:
                    key, row = number, BrokenRow("it has no conversation id", chat)
                else:
                    chat = key[1]
        if isinstance(row, BrokenRow):
            broken.append((place, row))
        groups[key].append(row)
        places.setdefault(key, place)
    # What is left of a conversation could pass a check that the lost part fails.
    for place, row in broken:
        ids = {row.text, *_POSSIBLE_ID.findall(row.text)}
        for key in product(["spans", "messages"], ids):
            if key in groups:
                groups[key].insert(0, CaseError(f"{place} may be part of it"))
    return [(places[key], group) for key, group in groups.items()]


def _is_message(row: Any) -> bool:
    """Even with a role that is unknown, so that it is reported with its conversation."""
    if not isinstance(row, Mapping):
        return False
    return bool(speaker(row)) or ({"role", "content"} <= row.keys() and _has_ids(row))


def _first_filled(row: Mapping[str, Any], names: Iterable[str]) -> str:
    return next(filter(None, (as_text(row.get(name)) for name in names)), "")


def _read(rows: list[Any], column: str | None) -> Entry:
    row = rows[0]
    if not isinstance(row, dict):
        raise row if isinstance(row, CaseError) else ValueError("it is not an object")
    if spans_of := trace_id(row):
        entry = read_spans(rows)
        entry.fields["id"] = spans_of
    elif _is_message(row):
        # In a table, every message has every column, and the unused ones are blank.
        messages = [{k: v for k, v in each.items() if v != ""} for each in rows]
        if _is_newest_first(rows):
            messages.reverse()
        for message in messages:
            if is_conversation(parts := parsed(message.get("content"))):
                message["content"] = parts
        entry = read_row({"messages": messages})
        entry.fields = {name: row[name] for name in row if name not in ("id", *_SAID)}
    else:
        entry = read_row(row, column)
    return entry


def _is_newest_first(messages: list[dict[str, Any]]) -> bool:
    first, last = (_first_filled(messages[end], _TIMES) for end in (0, -1))
    for read in float, datetime.fromisoformat:
        with suppress(TypeError, ValueError):
            return read(first) > read(last)  # type: ignore[operator]
    return False


def _as_cases(entries: list[Entry]) -> list[Case]:
    rows = [_columns(entry) for entry in entries]
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) > MAX_COLUMNS:
        raise CaseError(f"the log has {len(names)} fields; the limit is {MAX_COLUMNS}")
    others = [name for name in names if name not in CASE_FIELDS]
    times: Counter[str] = Counter()
    cases = []
    for row in rows:
        # Each request of a conversation may carry the same id.
        id = given = row["id"]
        times[given] += 1
        while times[given] > 1 and (id := f"{given}#{times[given]}") in times:
            times[given] += 1
        times.setdefault(id, 1)
        metadata = {name: row.get(name) for name in others}
        category = as_text(row.get("category"))
        cases.append(Case(row["input"], row.get("expected"), id, category, metadata))
    return cases


def _columns(entry: Entry) -> dict[str, Any]:
    trace = entry.trace
    fields = {
        (f"log_{name}" if name in ("trace", "missing") else _name(name)): cell
        for name, cell in entry.fields.items()
    }
    fields = {name: None if cell == "" else cell for name, cell in fields.items()}
    stated = entry.asked if entry.asked is not None else fields.get("input")
    asked = stated if stated is not None else _last_question(trace.messages)
    id = _first_filled(fields, _IDS) or fingerprint([asked, trace.to_stored()])[:10]
    lacks = _lacks(entry) + ([] if asked else ["a question"])
    missing = "; ".join(lacks) or None
    made = {"id": id, "input": asked or NOT_LOGGED, "trace": trace, "missing": missing}
    return made | fields | made


def _last_question(messages: Iterable[Mapping[str, Any]]) -> str:
    """What the assistant last replied to, or else the last thing that the user said."""
    said = replied_to = ""
    for message in messages:
        if message["role"] == "user":
            said = message["content"] or said
        elif message["role"] == "assistant":
            replied_to = said
    return replied_to or said


def _lacks(entry: Entry) -> list[str]:
    trace, lacks = entry.trace, []
    steps = list(enumerate(trace.steps or (), 1))
    if no_call := [str(n) for n, step in steps if step.arguments == NOT_LOGGED]:
        lacks.append(f"the call of step {listed(no_call)}")
    if no_result := [str(n) for n, step in steps if step.error == NO_RESULT]:
        lacks.append(f"the result of step {listed(no_result)}")
    if entry.cut_off:
        lacks.append("the end of the answer")
    elif not trace.strip():
        lacks.append("an answer")
    elif trace.messages and trace.messages[-1]["role"] == "user":
        lacks.append("a reply to the user's last message")
    return lacks
