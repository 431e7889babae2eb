"""Label answers one at a time, without seeing what any judge made of them."""

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as w

from ..labels import append_label, read_labels
from ..markup import Html, block, join, paragraph, table, tag
from ..records import Case, fingerprint
from ..settings import home
from .base import View, button, frame, row


class Labeller(View):
    """Each label is saved as it is made, and the same `name` resumes where you stopped.

    `answers` is a column, or a dict by case id such as `run.outputs("mine")`. `source` names a column
    to show too. A `name` that ends in .jsonl is a path; any other is kept under `EVALLAB_HOME`.
    """

    def __init__(
        self,
        cases: Iterable[Case],
        name: str | PathLike[str],
        *,
        answers: str | Mapping[str, str | None] = "answer",
        source: str | None = None,
        question: str = "Does this answer pass?",
    ) -> None:
        self.path = Path(name) if str(name).endswith(".jsonl") else home() / "labels" / f"{name}.jsonl"
        self.question, self._source = question, source
        found = [(case, case[answers] if isinstance(answers, str) else answers[case.id]) for case in cases]
        self._items = {case.id: (case, answer) for case, answer in found if answer is not None}
        if not self._items:
            raise ValueError("there are no answers to label")
        self._ids = list(self._items)
        # A label is for one answer to one question, and must not outlive a change to either.
        self._hashes = {case_id: fingerprint([question, self._shown(case_id)])[:16] for case_id in self._ids}
        self._saved = {
            e["case_id"]: e for e in read_labels(self.path) if self._hashes.get(e["case_id"]) == e["of"]
        }
        self._position = self._next_unlabelled(-1)

    @property
    def labels(self) -> dict[str, bool]:
        """Whether each labelled answer passes, by case id."""
        return {case_id: e["passed"] for case_id, e in self._saved.items() if e["passed"] is not None}

    @property
    def notes(self) -> dict[str, str]:
        return {case_id: entry["note"] for case_id, entry in self._saved.items() if entry["note"]}

    def label(self, case_id: str, passed: bool | None, note: str = "") -> None:
        """Save a label from code. None keeps only the note."""
        if passed not in (True, False, None):
            raise ValueError(f"a label is True or False, not {passed!r}")
        fields = {"case_id": case_id, "passed": None if passed is None else bool(passed), "note": note}
        self._saved[case_id] = append_label(self.path, **fields, of=self._hashes[case_id])

    def build(self) -> Any:
        self._card = w.HTML()
        self.note = w.Text(description="Note", placeholder="optional: why?", layout=w.Layout(width="95%"))
        self.note.style.description_width = "initial"
        actions = {
            "✓ Pass": partial(self._decide, True),
            "✗ Fail": partial(self._decide, False),
            "Back": partial(self._move, -1),
            "Skip": partial(self._move, 1),
        }
        self.buttons = {label: button(label, action, width="100px") for label, action in actions.items()}
        self._draw()
        return frame(self._card, self.note, row(*self.buttons.values()))

    def static(self) -> str:
        return join([self._view(), paragraph("Run this cell to label with buttons.")])

    def __repr__(self) -> str:
        return f"{len(self.labels)} of {len(self._ids)} labelled"

    def _shown(self, case_id: str) -> dict[str, Any]:
        case, answer = self._items[case_id]
        return ({"Source": case[self._source]} if self._source else {}) | {
            "Question": case.input,
            "Answer": answer,
        }

    def _view(self) -> Html:
        case_id, labels = self._ids[self._position], self.labels
        status = f"Item {self._position + 1}. {self!r}" + (
            ": all done." if len(labels) == len(self._ids) else "."
        )
        status += (
            f" You marked this one {'Pass' if labels[case_id] else 'Fail'}." if case_id in labels else ""
        )
        rows = [[tag("b", part), block(text)] for part, text in self._shown(case_id).items()]
        return join([paragraph(status), table([], rows), paragraph(tag("b", self.question))])

    def _draw(self) -> None:
        self._card.value = self._view()
        self.note.value = self.notes.get(self._ids[self._position], "")

    def _decide(self, passed: bool) -> None:
        self.label(self._ids[self._position], passed, self.note.value)
        self._position = self._next_unlabelled(self._position)
        self._draw()

    def _move(self, step: int) -> None:
        case_id = self._ids[self._position]
        if self.note.value != self.notes.get(case_id, ""):
            self.label(case_id, self.labels.get(case_id), self.note.value)
        self._position = (self._position + step) % len(self._ids)
        self._draw()

    def _next_unlabelled(self, after: int) -> int:
        labels, order = self.labels, [*range(after + 1, len(self._ids)), *range(after + 1)]
        return next((n for n in order if self._ids[n] not in labels), max(after, 0))
