"""Pair each tool call with its result, and tell whether it failed."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..structured import as_structure
from ..text import as_text
from ..trace import ToolCall
from .parts import Asked, Turn, first, snake_case

# Stands for the arguments, or the name, of a call of which a log has only the result.
NOT_LOGGED = "(not in the log)"
NO_RESULT = "no result came back"

_ERROR_TEXT = re.compile(
    r"""\s*(
        [\w.]*(Error|Exception)[:(]                      # ValueError: ...
      | (?i: (\w*[_.])?(error|exception)(\ code)?        # Error 500: ...
             (\ ?\d*:|\ -|!|\s*$|\ \d{3}\b|\ executing|\ calling|\ invoking)
           | an\ error\ occurred | traceback\ \( | (request\ )?failed(:|\ to\b|\ with\b)
           | <response\ \[[45]\d\d | (client|server)\ error\ '[45]\d\d  # requests, httpx
           | (http(/[\d.]+)?|status)(\ error|\ code)?:?\ [45]\d\d\b
           | ([45]\d\d:?\ )?(internal\ server\ error|bad\ gateway
                             |service\ unavailable|gateway\ time-?out)
           | [45]\d\d:?\ (bad\ request|unauthorized|forbidden|not\ found
                          |too\ many\ requests|(client|server)\ error)
    ))""",
    re.VERBOSE,
)
_ERROR_FIELDS = (
    "error",
    "error_code",
    "error_message",
    "is_error",
    "exit_code",
    "returncode",
)
_NO_ERROR = ("0", "200", "false", "none", "null", "ok", "success")
_LANGCHAIN_ANSWERED = "Returning structured response"


def without_answer_tool(turns: list[Turn]) -> list[Turn]:
    """Turn the call by which a framework returns structured output into the answer."""
    accepted = {t.call_id for t in turns if t.text.startswith(_LANGCHAIN_ANSWERED)}
    accepted.discard(None)
    kept: list[Turn] = []
    answer_ids = set()
    for turn in turns:
        answers = [c for c in turn.calls if c.is_answer or c.id in accepted]
        if answers:
            answer_ids = {call.id for call in answers} - {None}
            others = [call for call in turn.calls if call not in answers]
            if others or turn.text or turn.thinking:
                kept.append(replace(turn, calls=others))
            kept.append(Turn("assistant", as_text(answers[-1].arguments)))
        elif turn.call_id in answer_ids:
            answer_ids.remove(turn.call_id)
        else:
            kept.append(turn)
    return kept


def pair_calls(turns: list[Turn]) -> list[ToolCall]:
    """Every call in order. A result whose call is missing becomes a step too."""
    steps: list[ToolCall] = []
    waiting = _Waiting()
    last_reply = 0
    for number, turn in enumerate(turns, 1):
        if turn.role == "assistant" and (turn.text or turn.calls):
            last_reply = number
        for call in turn.calls:
            waiting.add(len(steps), call)
            steps.append(_asked(call, number))
        if turn.role == "tool":
            place = waiting.take(turn)
            if place is None:
                place = len(steps)
                steps.append(ToolCall(turn.tool or NOT_LOGGED, NOT_LOGGED, turn=number))
            steps[place] = _answered(steps[place], turn)
    # An agent that went on without a result did not get one. But the calls in its
    # last message may still be under way.
    for place in waiting.places:
        if steps[place].turn != last_reply and not steps[place].error:
            steps[place] = replace(steps[place], error=NO_RESULT)
    return steps


class _Waiting:
    """The calls that have no result yet, found by id or else by name."""

    def __init__(self) -> None:
        self.places: set[int] = set()
        self._queues: defaultdict[Any, deque[int]] = defaultdict(deque)

    def add(self, place: int, call: Asked) -> None:
        self.places.add(place)
        keys = [("id", call.id), ("name", call.name), ("name", None)]
        if not call.id:
            keys += [("no id", call.name), ("no id", None)]
        for key in keys:
            self._queues[key].append(place)

    def take(self, result: Turn) -> int | None:
        keys = [("name", result.tool)]
        if result.call_id:
            keys = [("id", result.call_id), ("no id", result.tool)]
        for key in keys:
            while self._queues[key]:
                if (place := self._queues[key].popleft()) in self.places:
                    self.places.remove(place)
                    return place
        return None


def _asked(call: Asked, turn: int) -> ToolCall:
    if isinstance(call.arguments, Mapping):
        return ToolCall(call.name, call.arguments, turn=turn)
    error = "the arguments are not a JSON object"
    return ToolCall(call.name, as_text(call.arguments), error=error, turn=turn)


def _answered(call: ToolCall, turn: Turn) -> ToolCall:
    if turn.failed or reports_failure(turn.result):
        return replace(call, error=turn.text or "failed")
    return replace(call, result=turn.result)


def reports_failure(result: Any) -> bool:
    """Most formats have no field for an error, so look where tools put one."""
    if isinstance(result := as_structure(result), str):
        return bool(_ERROR_TEXT.match(result))
    if not isinstance(result, Mapping):
        return False
    fields = {snake_case(name): value for name, value in result.items()}
    if fields.keys() == {"result"}:  # Gemini wraps what a function returns
        return reports_failure(fields["result"])
    status = as_text(first(fields, "status_code", "http_status", "status"))
    return bool(
        any(_is_set(fields.get(name)) for name in _ERROR_FIELDS)
        or (isinstance(errors := fields.get("errors"), list) and errors)  # GraphQL
        or as_text(first(fields, "success", "ok")).lower() == "false"
        or re.fullmatch(r"error|failed|failure|[45]\d\d", status, re.IGNORECASE)
        or as_text(fields.get("type")).endswith("_result_error")
    )


def _is_set(error: Any) -> bool:
    return bool(error) and as_text(error).lower() not in _NO_ERROR
