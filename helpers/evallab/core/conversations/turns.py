"""From any framework's messages to turns."""

import re
from collections.abc import Mapping
from typing import Any

from ..text import as_json, as_text, parsed
from ..thinking import split_thinking
from ..trace import UnknownTrace
from .parts import (
    Asked,
    Fields,
    Turn,
    fields_of,
    first,
    read_call,
    read_parts,
    read_result,
)

_LANGCHAIN_ROLES = {
    "system": "system",
    "human": "user",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}
_ANY_ROLE = {
    **_LANGCHAIN_ROLES,
    "developer": "system",
    **dict.fromkeys(["user", "customer"], "user"),
    **dict.fromkeys(["assistant", "model", "gpt", "bot", "agent"], "assistant"),
}
# Each field that can name the speaker, and what its words mean.
_ROLES = {
    "role": _ANY_ROLE,
    "type": _LANGCHAIN_ROLES,
    "kind": {"request": "user", "response": "assistant"},  # pydantic-ai
    "from": _ANY_ROLE,  # ShareGPT
}
_CALL_FIELDS = ("tool_calls", "invalid_tool_calls", "function_call")
_BODIES = ("content", "parts", "tool_calls", "toolCalls", "function_call", "refusal")
_MAY_HOLD_CALLS = re.compile(r"tool|call|function|(^|_)(actions?|steps)$")
_CUT_OFF = re.compile("length|max_tokens|content_filter|safety|recitation", re.I)


def peek(item: Any, name: str) -> Any:
    """A field of a dict or an object, or None."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def speaker(item: Any) -> str | None:
    """Whose message this is, or None if it is not a message."""
    if isinstance(item, str | int | float | list | None):
        return None
    item = _without_langchain_wrapper(item)
    if role := _role(item, "role") or _role(item, "type"):
        # A list of staff may have roles too.
        has_body = any(peek(item, name) is not None for name in _BODIES)
        return role if has_body else None
    if role := _role(item, "kind"):
        return role if isinstance(peek(item, "parts"), list) else None
    if role := _role(item, "from"):
        return role if isinstance(peek(item, "value"), str) else None
    kind = peek(item, "type")
    if isinstance(kind, str) and kind.endswith("_call") and peek(item, "call_id"):
        return "assistant"  # the Responses API
    return None


def is_messages(value: Any) -> bool:
    """Whether this is a list of chat messages, with or without a reply."""
    return isinstance(value, list | tuple) and any(map(speaker, value))


def is_cut_off(fields: Mapping[str, Any]) -> bool:
    """Whether a reply says that it was stopped before its end."""
    reason = as_json(first(fields, "finish_reason", "stop_reason", "done_reason"))
    return fields.get("status") == "incomplete" or bool(
        _CUT_OFF.fullmatch(as_text(reason))
    )


def read_turns(messages: Any) -> list[Turn]:
    """Every message as one turn, or as several if it holds the results of tools."""
    turns: list[Turn] = []
    for number, given in enumerate(messages, 1):
        if given is None:
            continue
        try:
            message = _fields(given)
            if "role" in message:
                found = _read_message(message)
                # In the Responses API, thinking is an item before the message.
                joins = bool(turns) and not (turns[-1].text or turns[-1].calls)
            elif "type" in message:  # an item of the Responses API, or a content block
                found, joins = read_parts(given, "assistant"), True
            else:
                raise ValueError("it has no role")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UnknownTrace(
                f"message {number} cannot be read ({error}); give an "
                "ev.Trace(answer, steps) for a format of your own"
            ) from None
        if joins and turns:
            found.insert(0, turns.pop())
        turns += _joined(found)
    for turn in turns:
        if turn.role == "assistant":
            turn.text, thinking = split_thinking(turn.text)
            turn.thinking = f"{turn.thinking}\n{thinking}".strip()
    return turns


def _role(item: Any, field: str) -> str | None:
    if not isinstance(word := peek(item, field), str):
        return None
    # LangChain may give its class, such as AIMessageChunk.
    role = word.strip().lower().removesuffix("chunk").removesuffix("message")
    return _ROLES[field].get(role)


def _without_langchain_wrapper(item: Any) -> Any:
    """Undo `dumpd` and `messages_to_dict`."""
    if not isinstance(item, Mapping):
        return item
    path, fields = item.get("id"), item.get("kwargs")
    if "lc" in item and path and isinstance(path, list) and isinstance(fields, dict):
        return {"type": path[-1]} | fields
    if item.keys() == {"type", "data"} and isinstance(item["data"], dict):
        return item["data"] | {"type": item["type"]}
    return item


def _fields(given: Any) -> Fields:
    """A message's fields, with one of our four roles if it has any."""
    if isinstance(given, list | tuple) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    message = fields_of(_without_langchain_wrapper(given))
    if role := next(filter(None, (_role(message, field) for field in _ROLES)), None):
        message["role"] = role
    elif "role" in message and "tool_call_id" in message:  # named after its tool
        message = {"name": message["role"], **message, "role": "tool"}
    elif "role" in message:
        raise ValueError(f"unknown role {message['role']!r}")
    elif "parts" in message:  # Gemini lets the user's role go unsaid
        message["role"] = "user"
    return message


def _read_message(message: Fields) -> list[Turn]:
    role = message["role"]
    content = first(message, "parts", "content", "contents", "value", "text")
    if role == "tool":
        return _read_results(message, content)
    turns = read_parts(content or message.get("refusal"), role) or [Turn(role)]
    if role != "assistant":
        return turns
    extras = fields_of(message.get("additional_kwargs", {}))
    calls = _calls_beside_content(message) or _calls_beside_content(extras)
    # LangChain lists a call beside the content even when it is in the content.
    listed = {call.id for call in calls}
    for turn in turns:
        turn.calls = [call for call in turn.calls if call.id not in listed]
    thinking = first(extras | message, "reasoning_content", "reasoning", "thinking")
    if isinstance(thinking, str):
        turns.insert(0, Turn(role, thinking=thinking))
    if calls:
        turns.append(Turn(role, calls=calls))
    metadata = fields_of(message.get("response_metadata", {}))
    turns[-1].cut_off = is_cut_off(metadata | message)
    return turns


def _read_results(message: Fields, content: Any) -> list[Turn]:
    if "parts" in message or _holds_results(content):
        turns = read_parts(content, "tool")
        if all(turn.call_id or turn.tool for turn in turns):
            return turns
    # Here `id` is the message's own, and not that of the call.
    return [read_result(message | {"id": None, "content": content})]


def _holds_results(content: Any) -> bool:
    return isinstance(content, list) and any(
        peek(part, "type") in ("tool-result", "tool_result") for part in content
    )


def _calls_beside_content(message: Fields) -> list[Asked]:
    for name, value in message.items():
        is_known = name in (*_CALL_FIELDS, "tool_call_chunks")
        holds_more = value and isinstance(value, list | Mapping)
        if holds_more and not is_known and _MAY_HOLD_CALLS.search(name):
            raise ValueError(f"unknown field {name!r}")
    calls: list[Any] = []
    for name in _CALL_FIELDS:
        if name == "function_call" and calls:  # the older way to say the same
            break
        if listed := parsed(message.get(name)):
            calls += listed if isinstance(listed, list | tuple) else [listed]
    return [read_call(call) for call in calls]


def _joined(turns: list[Turn]) -> list[Turn]:
    """Join neighbours that have one speaker. Each tool's result stays by itself."""
    joined: list[Turn] = []
    for turn in turns:
        if not joined or joined[-1].role != turn.role or turn.role == "tool":
            joined.append(turn)
            continue
        last = joined[-1]
        # A reply's text may be split anywhere, even inside a sentence.
        gap = "" if turn.role == "assistant" else "\n"
        last.text = gap.join(filter(None, [last.text, turn.text]))
        last.thinking = "\n".join(filter(None, [last.thinking, turn.thinking]))
        last.calls += turn.calls
        last.cut_off = turn.cut_off
    return joined
