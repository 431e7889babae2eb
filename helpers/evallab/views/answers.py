"""One input or one answer as HTML: its turns, tool calls, documents and thinking."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..cases.alignment import Aligned, align
from ..core.case import Case
from ..core.keywords import spans
from ..core.markup import Html, folded, join, tag
from ..core.naming import content_of, is_chat, shortened
from ..core.outputs import document_text
from ..core.trace import ToolCall, Trace
from .texts import CODE, COLOURS, GREY, Span, readable, text_view, tint

IN_A_STEP = 300  # characters of a call or its result, before the rest is folded
_STATUS_WORDS = {
    "as expected": "✓ as expected",
    "failed": "expected, but it failed",
    "extra": "+ not in the expected path",
    "wrong arguments": "≠ wrong arguments",
    "out of order": "≠ out of order",
}


@dataclass(frozen=True)
class Clues:
    """What to point out in an answer, so that a reader sees why it scored."""

    wanted: Sequence[str] = ()  # keywords
    banned: Sequence[str] = ()
    path: Sequence[ToolCall] | None = None  # the calls that were expected
    in_order: bool = True  # whether their order counts
    blamed: Mapping[int, list[str]] = field(default_factory=dict)  # scorers, by step
    timed: bool = False  # times differ from run to run, so a saved view has none


def input_view(case: Case) -> Html:
    """What a case asks: text, JSON or the turns of a chat."""
    if is_chat(case.input):
        return join(_turn(message, Clues()) for message in case.input)
    return text_view(case.input)


def chat_view(messages: Sequence[Mapping[str, Any]]) -> Html:
    """Chat messages, each as it was sent."""
    return join(_box(turn["role"], text_view(content_of(turn))) for turn in messages)


def answer_view(output: str, clues: Clues | None = None) -> Html:
    """All that a system returned, in the order that it happened.

    Args:
        output: A `Trace`, or plain text.
        clues: What to mark in it. Without them, nothing hints at a score.

    Example:
        answer_view(run.outputs()["diy-001"])
    """
    clues = clues or Clues()
    trace = output if isinstance(output, Trace) else Trace(output, None)
    parts = list(_lead_up(trace, clues))
    if trace.thinking:
        parts.append(folded(tag("i", "thinking"), text_view(trace.thinking)))
    if trace.strip():
        answer = _with_words_marked(trace, clues.wanted, clues.banned)
    else:
        answer = tag("i", "The answer is empty.")
    parts.append(_box("answer", answer) if parts else answer)
    if trace.documents:
        documents = (
            _box(f"document {number}", text_view(document_text(document), (), 400))
            for number, document in enumerate(trace.documents, 1)
        )
        summary = tag("i", f"documents retrieved: {len(trace.documents)}")
        parts.append(folded(summary, join(documents)))
        if trace.value != trace:
            parts.append(
                folded(tag("i", "all that was returned"), text_view(trace.value))
            )
    return join(parts)


def _lead_up(trace: Trace, clues: Clues) -> Iterator[Html]:
    """The turns and tool calls that came before the answer."""
    steps = _steps(trace.steps, clues) if trace.steps is not None else []
    messages = list(trace.messages)
    if messages and _is_the_answer(messages[-1], trace):
        messages.pop()
    # Where the steps are the messages' own calls, each goes in its place.
    in_place = sum(map(_calls_in, messages)) == len(trace.steps or ()) > 0
    shown = 0
    for message in messages:
        is_result = message.get("role") in ("tool", "function")
        if content_of(message) and not (in_place and is_result):
            yield _turn(message, clues)
        if in_place:
            yield from steps[shown : shown + _calls_in(message)]
            shown += _calls_in(message)
    yield from filter(None, steps[shown:])


def _is_the_answer(message: Mapping[str, Any], trace: Trace) -> bool:
    said = content_of(message).strip()
    if message.get("role") != "assistant" or _calls_in(message):
        return False
    return said == trace.strip() or bool(trace.thinking and trace.thinking in said)


def _calls_in(message: Mapping[str, Any]) -> int:
    return len(message.get("tool_calls") or ()) or int(
        bool(message.get("function_call"))
    )


def _turn(message: Mapping[str, Any], clues: Clues) -> Html:
    role, words = str(message.get("role")), content_of(message)
    if role in ("system", "developer"):
        start = shortened(words, 40, keep_end=False)
        return folded(tag("i", f"{role}: {start}"), text_view(words))
    if role == "assistant":  # a forbidden word counts in any turn
        return _box(role, _with_words_marked(words, (), clues.banned))
    return _box(role, text_view(words or message), filled=True)


def _steps(steps: Sequence[ToolCall], clues: Clues) -> list[Html]:
    """Each call, after any expected call that it skipped. Then those never made."""
    rows: dict[int, Aligned] = {}
    skipped: dict[int, list[Html]] = defaultdict(list)  # by the step that came before
    if clues.path is not None:
        previous = 0
        for row in align(clues.path, steps, in_order=clues.in_order):
            if row.number is None:
                call = _code(repr(row.expected))
                skipped[previous].append(_box("− expected, not made", call, "warning"))
            else:
                rows[row.number], previous = row, row.number
    views = [
        join([*skipped[number - 1], _step(number, step, rows.get(number), clues)])
        for number, step in enumerate(steps, 1)
    ]
    if not steps:
        views.append(tag("div", tag("i", "No tool was called.")))
    return [*views, join(skipped[len(steps)])]


def _step(number: int, step: ToolCall, row: Aligned | None, clues: Clues) -> Html:
    label, tone = [f"step {number}"], ""
    parts = [tag("b", _code(repr(step)))]
    if clues.timed and step.seconds is not None and step.seconds >= 0.1:
        label.append(f"{step.seconds:.1f} s")
    if row is not None:
        tone = "good" if row.status == "as expected" else "warning"
        label.append(_STATUS_WORDS.get(row.status, row.status))
        if row.status == "wrong arguments":
            parts.append(_code(f"expected: {row.expected!r}"))
    if scorers := clues.blamed.get(number):
        tone = "bad"
        label.append(f"✗ fails {', '.join(scorers)}")
    if step.error:
        parts.append(text_view(f"✗ error: {step.error}", (), IN_A_STEP))
    elif step.result is not None:
        parts.append(text_view(step.result, (), IN_A_STEP))
    return _box(" · ".join(label), join(parts), tone, filled=tone == "bad")


def _with_words_marked(text: str, wanted: Sequence[str], banned: Sequence[str]) -> Html:
    shown = readable(text)
    found = [
        Span(start, end, tone)
        for tone, words in (("bad", banned), ("good", wanted))
        if words
        for start, end in spans(words, shown, required=tone == "good")
    ]
    return text_view(shown, found)


def _code(text: str) -> Html:
    return tag("div", text_view(text, (), IN_A_STEP), style=CODE)


def _box(label: str, content: Html, tone: str = "", filled: bool = False) -> Html:
    edge = f"border-left:3px solid rgb({COLOURS.get(tone, GREY)})"
    style = f"margin:6px 0;padding:2px 8px;{edge}"
    if filled:
        style += f";{tint(tone, 0.14)}"
    return tag("div", tag("small", tag("b", label)), content, style=style)
