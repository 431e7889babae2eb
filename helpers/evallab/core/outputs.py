"""From whatever a system returned to a `Trace`."""

from collections.abc import Iterator, Mapping
from typing import Any

from .conversations import is_conversation, read_trace
from .errors import CallFailed
from .text import as_json, as_text
from .thinking import split_thinking
from .trace import Trace

# What LangChain, LlamaIndex, Haystack and Ragas call the two parts of a RAG result.
ANSWER_KEYS = ("answer", "result", "response", "output", "output_text", "generation")
DOCUMENT_KEYS = (
    "contexts",
    "context",
    "retrieved_contexts",
    "retrieval_context",
    "source_documents",
    "source_nodes",
    "documents",
    "docs",
    "sources",
)


def read_output(returned: Any) -> Trace:
    """The answer in what a system returned, with the rest kept beside it."""
    if isinstance(returned, Trace):
        return _without_thinking(returned)
    if type(returned) is str:
        return _without_thinking(str.__new__(Trace, returned))
    if returned is None:
        raise CallFailed("the system returned None; is a `return` missing?")
    if isinstance(returned, Iterator):
        raise CallFailed('the system returned a stream; return "".join(...) of it')
    if not isinstance(returned, str) and is_conversation(returned):
        trace = _without_thinking(read_trace(returned))
        if key := _key_in(trace.value, DOCUMENT_KEYS):  # as in a LangGraph state
            trace.documents = _documents(trace.value[key])
        return trace
    if keys := _answer_and_documents(returned):
        return _with_documents(returned, *keys)
    try:
        value = as_json(returned, strict=True)
    except ValueError as error:
        kind = type(returned).__name__
        raise CallFailed(f"the system returned {kind}, not text ({error})") from None
    if isinstance(value, str):  # an enum, a date or NumPy's text
        return read_output(str(value))
    if keys := _answer_and_documents(value):
        return _with_documents(value, *keys)
    return Trace(value, None, value=value)


def document_text(document: Any) -> str:
    """The words of a retrieved document, without its metadata."""
    if isinstance(document, Mapping):
        for key in ("page_content", "text", "content", "node"):
            if key in document:
                return document_text(document[key])
    return as_text(document)


def check_is_answered(given: Any, output: Trace) -> None:
    """Raise if a conversation ends on the input's last line, as an old reply may pass."""
    if not output.messages:
        return
    *earlier, final = output.messages
    line = given[-1] if isinstance(given, list | tuple) and given else given
    line = line.get("content") if isinstance(line, Mapping) else line
    is_old = any(m.get("content") == output for m in earlier)
    if is_old and final.get("role") == "user" and final.get("content") == as_text(line):
        raise CallFailed("the conversation has no reply to the user's last message")


def _without_thinking(trace: Trace) -> Trace:
    answer, thinking = split_thinking(trace)
    if answer == trace:
        return trace
    kept = Trace(answer, None)
    vars(kept).update(vars(trace))
    if thinking:
        kept.thinking = f"{trace.thinking}\n{thinking}".strip()
    return kept


def _answer_and_documents(value: Any) -> tuple[str, str] | None:
    answer, documents = _key_in(value, ANSWER_KEYS), _key_in(value, DOCUMENT_KEYS)
    return (answer, documents) if answer and documents else None


def _key_in(value: Any, names: tuple[str, ...]) -> str | None:
    if not isinstance(value, Mapping):
        return None
    keys = {str(key).casefold(): key for key in value}
    return next((keys[name] for name in names if name in keys), None)


def _documents(found: Any) -> tuple[Any, ...]:
    if not found:
        return ()
    return tuple(found) if isinstance(found, list) else (found,)


def _with_documents(returned: Mapping[str, Any], answer: str, documents: str) -> Trace:
    inner, value = read_output(returned[answer]), as_json(returned)
    return Trace(
        inner,
        inner.steps,
        value=value,
        messages=inner.messages,
        documents=_documents(value[documents]),
        thinking=inner.thinking,
    )
