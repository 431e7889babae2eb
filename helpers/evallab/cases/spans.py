"""Logs with a row for each span: OpenTelemetry, LangSmith runs, Langfuse observations."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..core.conversations import NOT_LOGGED, is_conversation
from ..core.conversations.parts import first
from ..core.conversations.steps import reports_failure
from ..core.text import as_text, parsed
from ..core.trace import ToolCall, Trace
from .log_rows import Entry, other_fields, read_row

Span = dict[str, Any]

_PARENT = ("parent_id", "parent_span_id", "parent_run_id", "parent_observation_id")
_NO_CHILDREN = {"observations": None, "child_runs": None}
_END = ("end_time", "end_time_unix_nano", "start_time")
_ONLY_IN_A_SPAN = ("run_type", "end_time_unix_nano", *_PARENT)
SPAN_FIELDS = ("span_id", *_END, *_ONLY_IN_A_SPAN)


def spans_in(export: Mapping[str, Any]) -> list[Any]:
    """The spans of an OTLP export, with their attributes as a plain dict."""
    return [
        span | {"attributes": _plain({"kvlistValue": {"values": span["attributes"]}})}
        if span.get("attributes")
        else span
        for resource in export["resourceSpans"]
        for scope in resource.get("scopeSpans", [])
        for span in scope.get("spans", [])
    ]


def nested_spans(root: Mapping[str, Any]) -> list[Any]:
    """A root and the spans that Langfuse or LangSmith keeps inside it, if it has any."""
    if not (children := _descendants(root)):
        return []
    trace = root.get("trace_id") or root["id"]
    spans = [span | {"trace_id": trace, "parent_id": trace} for span in children]
    return [*spans, {**root, "trace_id": trace, "parent_id": None, **_NO_CHILDREN}]


def _descendants(span: Mapping[str, Any]) -> list[Any]:
    children = span.get("observations") or span.get("child_runs")
    return [
        each
        for child in (children if isinstance(children, list) else [])
        if isinstance(child, dict) and ("type" in child or "run_type" in child)
        for each in (*_descendants(child), child)
    ]


def _plain(typed: Mapping[str, Any]) -> Any:
    """OTLP wraps each value in its type, as in {"intValue": "3"}."""
    kind, value = next(iter(typed.items()), ("", None))
    if kind == "kvlistValue" and value:
        pairs = value.get("values", [])
        return {pair["key"]: _plain(pair.get("value", {})) for pair in pairs}
    if kind == "arrayValue" and value:
        return [_plain(item) for item in value.get("values", [])]
    return parsed(value) if kind == "intValue" else value


def trace_id(row: Mapping[str, Any]) -> str | None:
    """The trace that a row belongs to, if the row is a span."""
    if isinstance(context := row.get("context"), Mapping) and "span_id" in context:
        return as_text(context.get("trace_id"))
    is_span = any(name in row for name in _ONLY_IN_A_SPAN)
    is_span |= "span_id" in row and "attributes" in row
    return (as_text(row.get("trace_id")) or None) if is_span else None


def read_spans(spans: list[Span]) -> Entry:
    """One trace's conversation, with the tool calls that any of its spans shows."""
    spans = sorted(spans, key=lambda span: as_text(first(span, *_END)))
    tools = [step for span in spans if (step := _tool_call(span))]
    talks = [
        (span, read_row(span))
        for span in spans
        if not _tool_call(span) and _has_content(span)
    ]
    if not talks:
        raise ValueError(
            "no span has messages, or an input and an output; "
            "was the tracer set to capture content?"
        )
    # The root has what the user got. Failing that, the last call to the model has.
    roots = [(span, entry) for span, entry in talks if not any(map(span.get, _PARENT))]
    main_span, main = (roots or talks)[-1]
    traces = [entry.trace for _, entry in talks if entry.trace.steps is not None]
    if traces or tools:
        main.trace.steps = _merged(traces, tools)
    main.fields.pop("attributes", None)
    main.fields |= other_fields(_attributes(main_span))
    return main


def _attributes(span: Span) -> dict[str, Any]:
    attributes = parsed(span.get("attributes"))
    return attributes if isinstance(attributes, dict) else {}


def _has_content(span: Span) -> bool:
    if is_conversation(_attributes(span)):
        return True
    kind = as_text(first(span, "run_type", "type")).lower()
    is_root = not any(map(span.get, _PARENT))
    has_input = bool(first(span, "input", "inputs", "messages"))
    return has_input and (is_root or kind in ("llm", "generation"))


def _tool_call(span: Span) -> ToolCall | None:
    fields = span | _attributes(span)
    is_tool = as_text(first(span, "run_type", "type")).lower() == "tool"
    if not (name := fields.get("gen_ai.tool.name") or (is_tool and span.get("name"))):
        return None
    given = first(fields, "gen_ai.tool.call.arguments", "inputs", "input")
    result = parsed(first(fields, "gen_ai.tool.call.result", "outputs", "output"))
    error = as_text(fields.get("error") or fields.get("error.type") or "")
    status = span.get("status")
    code = first(status, "status_code", "code") if isinstance(status, dict) else status
    failed = (
        code in (2, "error", "ERROR", "STATUS_CODE_ERROR")
        or span.get("level") == "ERROR"
    )
    if failed or reports_failure(result):
        error = error or as_text(result) or "failed"
    return ToolCall(name, NOT_LOGGED if given is None else given, result, error)


def _merged(traces: list[Trace], tools: list[ToolCall]) -> tuple[ToolCall, ...]:
    """Each call once, though every later request to the model repeats it."""
    steps: dict[tuple[str, int], ToolCall] = {}
    for trace in traces:
        times: Counter[str] = Counter()
        for step in trace.steps or ():
            times[call := repr(step)] += 1
            is_answered = step.error or step.result is not None
            if is_answered or (call, times[call]) not in steps:
                steps[call, times[call]] = step
    # A tool's own span adds a call only if no conversation accounts for it.
    merged = list(steps.values())
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for place, step in enumerate(merged):
        places[step.name].append(place)
    for step in tools:
        if not places[step.name]:
            merged.append(step)
        elif not merged[place := places[step.name].popleft()].error and step.error:
            merged[place] = replace(merged[place], error=step.error)
    return tuple(merged)
