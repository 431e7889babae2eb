"""Scorers that hold an answer to its tool results, documents or source."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .cases.expected_calls import read_calls
from .core.case import Case
from .core.cited import invented, uncited
from .core.conversations import NOT_LOGGED, steps_of
from .core.descriptions import Rule, describe
from .core.outputs import DOCUMENT_KEYS, document_text, read_output
from .core.score import Score
from .core.text import as_json, as_text, listed, sentences
from .core.tool_names import misspelt
from .core.trace import Trace, UnknownTrace
from .judges.judge import Judge, judge
from .models.model import Model

QUESTION = "Name one fact from the source."


def citations(tool: str, field: str = "source", *, name: str = "citations") -> Rule:
    """Passes if the answer names every source that a tool gave, and invents none.

    It does not apply if there was nothing to cite and the answer cites nothing, unless
    the tool is among the case's `expected_calls` and was not called. It is unscored if
    a name that no tool gave may or may not be meant as a source.

    Args:
        tool: The tool whose results hold the sources.
        field: The name of a source in those results, at any depth.
        name: The scorer's name in a run.

    Example:
        ev.grounding.citations("search", field="url")
    """

    def check(case: Case, output: Trace) -> Score:
        steps = steps_of(output)
        results = [s.result for s in steps if s.name == tool and not s.error]
        fields = list(_fields(as_json(results), field))
        named = [as_text(value) for key, value in fields if key == field]
        sources = list(dict.fromkeys(filter(None, named)))
        faults = []
        if missing := uncited(sources, output):
            faults.append(f"does not cite {listed(missing)}")
        unknown = invented(sources, output, _all_that_was_seen(case, output))
        if made_up := [name for name, is_cited in unknown.items() if is_cited]:
            faults.append(f"cites {listed(made_up)}, which no tool gave")
        if faults:
            return Score(0, "; ".join(faults))
        if any(step.name == NOT_LOGGED for step in steps):
            return Score.unscored("the log does not say which tool gave a result")
        expected = [] if results else read_calls(case.get("expected_calls")) or []
        if any(call.name == tool for call in expected):
            return Score(0, f"the case expects {tool}, and nothing came from it")
        if slip := misspelt([tool], (step.name for step in steps)):
            return Score.unscored(slip)
        if unknown:
            names = listed([*unknown])
            return Score.unscored(f"may be citing {names}, which no tool gave")
        if sources:
            return Score(1, "cites every source")
        if any(k == field or (isinstance(v, str) and k != "status") for k, v in fields):
            return Score.unscored(f"the results of {tool} have no field {field!r}")
        return Score.not_applicable(f"nothing came from {tool}")

    return Rule(name, check, {"tool": tool, "field": field})


def statements(answer: str) -> list[str]:
    """The sentences and list items of an answer.

    Args:
        answer: Any text.

    Example:
        ev.grounding.statements("Fares rose 8.5%. Dr. Reed left.")
    """
    return sentences(answer)


@dataclass(frozen=True, repr=False)
class Supported:
    """A scorer: the share of an answer's statements that its evidence supports.

    Make one with `supported`.
    """

    judge: Judge
    split: Callable[[str], list[str]]
    show: Callable[[Any], str]
    name: str
    source: str | None = None

    def __call__(self, case: Case, output: Any) -> Score:
        verdicts = self.verdicts(output, case)
        if not verdicts:
            return Score(0, "the answer makes no statement")
        lines = "".join(
            f"\n{_mark(verdict)}: {statement}" for statement, verdict in verdicts
        )
        if unread := [verdict for _, verdict in verdicts if verdict.value is None]:
            return Score(None, unread[0].reason + lines, applies=unread[0].applies)
        passed = sum(verdict.value == 1 for _, verdict in verdicts)
        reason = f"{passed} of {len(verdicts)} statements{lines}"
        return Score(passed / len(verdicts), reason)

    def verdicts(
        self, output: Any, case: Case | None = None
    ) -> list[tuple[str, Score]]:
        """Each statement with the judge's verdict on it.

        Args:
            output: What the system returned.
            case: Its case, if the scorer reads a `source` column.

        Example:
            [text for text, verdict in scorer.verdicts(trace) if not verdict]
        """
        trace = read_output(output)
        asked = _as_case(self._evidence(trace, case))
        nothing = Score(0, "no tool gave a result, and no document was found")
        return [
            (statement, self.judge(asked, statement) if asked["source"] else nothing)
            for statement in self.split(trace)
        ]

    def fit(self, examples: Iterable[tuple[Trace, bool]]) -> "Supported":
        """A copy whose judge has its threshold fitted to statements of known truth.

        Args:
            examples: Pairs of a one-statement trace, with its steps or documents, and
                whether they support it.

        Example:
            scorer.fit([(ev.Trace("It rained.", documents=["Rain fell."]), True), ...])
        """
        known = (
            (_as_case(self._found_in(trace)), trace, truth) for trace, truth in examples
        )
        return replace(self, judge=self.judge.fit(known))

    def __repr__(self) -> str:
        return f"For each statement: {self.judge!r}"

    @property
    def about(self) -> dict[str, Any]:
        column = {"source_column": self.source} if self.source else {}
        return describe(self.judge) | column

    def _evidence(self, trace: Trace, case: Case | None) -> str:
        if self.source is None:
            return self._found_in(trace)
        if case is None:
            raise ValueError(f"give the case too, for its column {self.source!r}")
        cell = case[self.source]
        passages = cell if isinstance(cell, list | tuple) else [cell]
        if not (text := "\n".join(map(document_text, passages)).strip()):
            raise UnknownTrace(f"the case has nothing in {self.source}")
        return text

    def _found_in(self, trace: Trace) -> str:
        value = trace.value
        searched = isinstance(value, Mapping) and value.keys() & set(DOCUMENT_KEYS)
        if trace.steps is None and not trace.documents and not searched:
            raise UnknownTrace(
                "the answer came with no tool calls or documents to check it against; "
                'return them, or name a column: supported(model, source="context")'
            )
        texts = [document_text(document) for document in trace.documents]
        for step in trace.steps or ():
            if step.error:  # evidence for an answer such as "I could not find it"
                texts.append(f"{step.name} failed: {step.error}")
            elif step.result is not None:
                texts.append(self.show(step.result))
        return "\n".join(texts).strip()


def supported(
    model: Model,
    criterion: str = "Is the answer stated in the source?",
    *,
    source: str | None = None,
    split: Callable[[str], list[str]] = statements,
    show: Callable[[Any], str] = as_text,
    name: str = "supported",
    **settings: Any,
) -> Supported:
    """A hallucination scorer: the share of statements that a judge finds supported.

    Args:
        model: The judge. It is asked once for each statement.
        criterion: What it is asked.
        source: The column that holds the evidence. The default is the output's own
            tool results and documents.
        split: A function from the answer to its statements.
        show: A function from a tool's result to the text that the judge reads.
        name: The scorer's name in a run.
        settings: Further arguments for `ev.judge`.

    Example:
        scorer = ev.grounding.supported(ev.Model(), source="context")
        ev.evaluate(cases, ev.stored("answer"), scorer)
    """
    settings.setdefault("read", "probability")
    asks = judge(model, criterion, source="source", **settings)
    return Supported(asks, split, show, name, source)


def _as_case(evidence: str) -> Case:
    return Case(QUESTION, metadata={"source": evidence})


def _mark(verdict: Score) -> str:
    if verdict.value is None:
        return "? no verdict"
    return "✓ supported" if verdict else "✗ unsupported"


def _all_that_was_seen(case: Case, trace: Trace) -> str:
    """The text in which the agent could have met a name or an address."""
    given = [m.get("content") for m in trace.messages if m.get("role") != "assistant"]
    results = [step.error or step.result for step in trace.steps or ()]
    everything = as_json([case.input, given, results, trace.documents])
    return "\n".join(as_text(value) for _, value in _fields(everything, None))


def _fields(value: Any, field: str | None) -> Iterator[tuple[str, Any]]:
    """Each name and plain value in nested JSON.

    A `field` that is an object counts by its name, title or address.
    """
    pairs = value.items() if isinstance(value, Mapping) else (("", v) for v in value)
    for key, item in pairs:
        if key == field and isinstance(item, Mapping):
            label = item.get("name") or item.get("title") or item.get("url")
            yield key, label or as_text(item)
        elif isinstance(item, Mapping | list):
            yield from ((inner or key, each) for inner, each in _fields(item, field))
        else:
            yield key, item
