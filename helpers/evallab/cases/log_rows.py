"""Find the conversation in one row of a log, however the exporter laid it out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..core.conversations import is_messages, trace_of
from ..core.conversations.parts import Turn, fields_of, first
from ..core.conversations.turns import is_cut_off, read_turns, speaker
from ..core.conversations.wrappers import Unwrapped, unwrap
from ..core.outputs import read_output
from ..core.structured import python_value
from ..core.text import as_text, listed, parsed
from ..core.trace import Trace, decode

# What exporters call a whole conversation, and the two halves of an exchange.
_WHOLE = ["trace", "messages", "conversation", "conversations", "transcript"]
_REQUEST = ["request", "request_body", "body", "input", "inputs", "prompt", "question"]
_REQUEST += ["query", "user_message", "user_input"]
OUTPUTS = ["response", "response_body", "output", "outputs", "completion"]
# Beside one of those, `answer` may be the right answer and `result` a grade.
_RESPONSE = [*OUTPUTS, "answer", "reply", "result"]
_CALLS = ("tool_calls", "tools_called", "steps", "intermediate_steps")
_BULKY = re.compile(
    r"(messages|contents?|choices|candidates|generations|input|output|body|tools)$"
    r"|\.\d+\."
)


@dataclass
class Entry:
    """One conversation of a log."""

    trace: Trace
    fields: dict[str, Any]  # the rest of its row
    asked: Any = None  # the input, if the row gives it apart from the messages
    cut_off: bool = False


def read_row(row: dict[str, Any], column: str | None = None) -> Entry:
    """Raises `CallFailed` or `ValueError`, with the cause, if the row holds none."""
    values = {name: _value(cell) for name, cell in row.items()}
    values = {name: value for name, value in values.items() if value is not None}
    if not column and any(n.startswith("gen_ai.") for n in values) and unwrap(values):
        entry = _read_pair(values, None)  # a span's attributes, as columns
        return replace(entry, fields=other_fields(row))
    if not row.keys().isdisjoint(OUTPUTS):
        values = {
            n: v
            for n, v in values.items()
            if n not in ("answer", "result") or n == column
        }
    asked, answered = _choose_fields(values, column)
    request, response = values.get(asked), values.get(answered)
    if answered and not isinstance(response, dict | list | Trace):
        response = row[answered]  # text stays as it is, even if it parses as JSON
    failed = isinstance(response, dict) and response.get("error")
    entry = _read_pair(request, None if failed else response)
    entry.fields = {name: row[name] for name in row if name not in (asked, answered)}
    entry.cut_off |= is_cut_off(row)
    if not entry.trace.steps and any(map(values.get, _CALLS)):
        entry.trace.steps = None  # it made calls, though the messages show none
    for name, half in (asked, request), (answered, response):
        if isinstance(half, dict) and (_holds_messages(half) or half.get("error")):
            kept = other_fields(half).items()
            entry.fields |= {f"{name}_{key}": value for key, value in kept}
    if asked and not _holds_messages(request):
        entry.asked = _only_value(request) if isinstance(request, dict) else row[asked]
    return entry


def other_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """What is worth a column beside the messages, such as the model and its usage."""
    return {name: fields[name] for name in fields if not _BULKY.search(name)}


def _choose_fields(values: dict[str, Any], column: str | None) -> tuple[str, str]:
    """The names of the request and of the response. One of them may be blank."""
    requests = [name for name in _REQUEST if name in values]
    responses = [name for name in _RESPONSE if name in values and name != column]
    # Of `prompt` and `request`, say, the one with messages in it tells more.
    requests.sort(key=lambda name: not _holds_messages(values[name]))
    responses.sort(key=lambda name: unwrap(values[name]) is None)
    response = responses[0] if responses else ""

    likely = [name for name in _WHOLE if name in values]
    if not (requests and responses):
        likely += [name for name in values if name not in requests + responses]
    for name in [column] if column else likely:
        if _holds_messages(values.get(name)):
            # After a whole conversation, `result` or `answer` is just another column.
            return name, "" if _is_answered(values[name]) else response
    if column:
        raise ValueError(f"it has no conversation in {column}")
    if requests:
        return requests[0], response
    if unwrap(values.get(response)):
        return "", response
    raise ValueError(f"it holds no conversation, only: {listed([*values]) or 'blanks'}")


def _value(cell: Any) -> Any:
    """A cell may hold JSON as text, and some exporters encode it twice."""
    if isinstance(cell, str) and not cell.strip():
        return None
    if type(cell) is str and cell.startswith(("[{'", "{'")):  # as pandas saves one
        return python_value(cell)
    is_json = type(cell) is str and cell.lstrip().startswith(("[", "{", '"'))
    return decode(parsed(parsed(cell)) if is_json else cell)


def _holds_messages(value: Any) -> bool:
    return isinstance(value, Trace) or bool(unwrap(value) or _sent(value))


def _is_answered(value: Any) -> bool:
    if isinstance(value, Trace):
        return True
    turns = read_turns(found.messages) if (found := unwrap(value)) else []
    return bool(turns) and turns[-1].role == "assistant" and not turns[-1].calls


def _sent(request: Any) -> list[Any]:
    """The messages in a request, with a system prompt that stands beside them."""
    if isinstance(request, Mapping):
        fields = fields_of(request)
        messages = _value(first(fields, "messages", "contents", "input", "body"))
        if isinstance(messages, str) and "model" in fields:  # the Responses API
            messages = [{"role": "user", "content": messages}]
        if not (found := _sent(messages)):
            return []
        system = first(fields, "system", "instructions", "system_instruction")
        if isinstance(system, Mapping):
            system = system.get("parts")
        return [{"role": "system", "content": system}, *found] if system else found
    if not isinstance(request, list) or not request:
        return []
    if len(request) == 1 and is_messages(request[0]):  # LangChain's batch of one
        return list(request[0])
    is_pair = isinstance(request[0], list) and len(request[0]) == 2
    if is_pair and speaker({"role": request[0][0], "content": ""}):
        return request
    is_gemini = isinstance(request[0], Mapping) and "parts" in request[0]
    return request if is_gemini or is_messages(request) else []


def _read_pair(request: Any, response: Any) -> Entry:
    if isinstance(request, Trace):
        return Entry(request, {})
    sent = _sent(request)
    found = None if sent else unwrap(request)
    turns = read_turns(found.messages if found else sent)
    found = found or Unwrapped([], is_whole=bool(sent))
    if not turns and request is not None:
        turns = [Turn("user", as_text(_only_value(request)))]
    if response is None:
        return _entry(found, turns)
    if reply := unwrap(_generated(response)):
        later = read_turns(reply.messages)
        if any(turn.role == "user" for turn in later):  # it repeats the request
            turns = []
        reply.is_whole |= found.is_whole
        return _entry(reply, turns + later)
    answer = read_output(_only_value(response))
    entry = _entry(found, [*turns, Turn("assistant", str(answer))])
    vars(entry.trace).update(vars(answer))  # its documents, value or own steps
    return entry


def _entry(found: Unwrapped, turns: list[Turn]) -> Entry:
    cut_off = found.cut_off or bool(turns and turns[-1].cut_off)
    return Entry(trace_of(found, turns), {}, cut_off=cut_off)


def _generated(response: Any) -> Any:
    """The reply inside LangSmith's `generations`, or inside a batch job's `body`."""
    if not isinstance(response, Mapping):
        return response
    inner = _value(first(response, "generations", "body", "output"))
    while "generations" in response and inner and isinstance(inner, list):
        inner = inner[0]
    return inner if unwrap(inner) and not unwrap(response) else response


def _only_value(value: Any) -> Any:
    """Tracers wrap a function's argument or result, as in {"output": "Yes"}."""
    if isinstance(value, Mapping) and len(value) == 1:
        ((name, inner),) = value.items()
        if name in (*_REQUEST, *_RESPONSE, "messages", "text") and inner is not None:
            return inner
    return value
