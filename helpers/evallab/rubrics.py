"""A rubric of several dimensions, each marked by a judge or by a reviewer."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from . import verdicts
from .cases.typed_files import read_document, read_mapping
from .core.case import Case, column_name
from .core.descriptions import Described, Rule
from .core.document import Document, Shown, Table
from .core.errors import CallFailed, EvalError
from .core.keywords import fold, label_key
from .core.loops import CALLS
from .core.outputs import read_output
from .core.redaction import remember_settings, scrub
from .core.score import Score
from .core.text import fingerprint
from .core.trace import Trace
from .judges.asker import Asker
from .judges.labels import NOT_APPLICABLE, find_labels, read_labels
from .judges.prompts import ROLE, Source
from .models.model import Messages, Model, chat
from .settings import bundled


@dataclass(frozen=True, repr=False)
class Rubric(Shown):
    """A scale of marks, and the dimensions to mark on it. `load_rubric` makes one.

    Args:
        marks: What each mark means. The lowest and the highest set the scale.
        dimensions: The question that each dimension asks, by name.
    """

    marks: dict[int, str]
    dimensions: dict[str, str]

    @property
    def low(self) -> int:
        return min(self.marks)

    @property
    def high(self) -> int:
        return max(self.marks)

    @property
    def allowed(self) -> range:
        """Every mark that can be given."""
        return range(self.low, self.high + 1)

    @property
    def scale(self) -> str:
        """The marks and their meanings, as a judge or a reviewer reads them."""
        return "\n".join(f"{mark}: {meaning}" for mark, meaning in self.marks.items())

    @cached_property
    def hash(self) -> str:
        return fingerprint([self.marks, sorted(self.dimensions.items())])[:16]

    def judged_by(
        self, model: Model, source: Source = None, **settings: Any
    ) -> dict[str, Described]:
        """A scorer for each dimension, which asks a model for the mark.

        Args:
            model: The judge.
            source: A column that the judge may see, such as a reference answer.
            **settings: Settings for the judge's calls, such as `temperature`.

        Example:
            ev.evaluate(cases, app, rubric.judged_by(ev.Model(), source="reference"))
        """
        about = {
            "kind": "judge",
            "model": model.id,
            "by": f"judge {model.id}",
            "settings": model.settings | settings,
            "source": getattr(source, "__name__", source),
        }
        marker = partial(Marker, model, source=source, settings=settings, rubric=self)
        return {
            name: Described(marker(question, dimension=name), about | self._about(name))
            for name, question in self.dimensions.items()
        }

    def marked_in(
        self,
        name: str | PathLike[str],
        by: str | None = None,
        *,
        otherwise: Mapping[str, Described] | None = None,
    ) -> dict[str, Described]:
        """A scorer for each dimension, which looks up a reviewer's mark.

        An answer with no mark is unscored, unless `otherwise` is given.

        Args:
            name: The name or path that the `Labeller` was given.
            by: Whose marks to use, if several reviewers share the file.
            otherwise: This rubric's scorers from another marker, such as a judge, for
                whatever the reviewer has not marked.

        Example:
            ev.evaluate(cases, app, rubric.marked_in("week-12", by="Ana"))
        """
        path = bundled("*.jsonl").get(str(name)) or find_labels(name)
        entries = [entry for entry in read_labels(path) if "marks" in entry]
        if otherwise and not entries:
            return dict(otherwise)
        entries = _entries_by(by, entries, path)
        by = entries[0]["by"]
        by_answer = {entry["of"]: entry for entry in entries}
        by_case = {(entry["of"], entry["case_id"]): entry for entry in entries}

        def look_up(dimension: str, case: Case, output: Any) -> Score:
            key = self.key(case, output)
            # Two cases can share a question and an answer, and be marked differently.
            entry = by_case.get((key, case.id)) or by_answer.get(key, {})
            mark = entry.get("marks", {}).get(dimension)
            if mark is None and otherwise:
                return otherwise[dimension](case, output)
            if mark is None:
                why = f"{by} has not marked this answer under this rubric"
                return Score.unscored(why)
            if mark == NOT_APPLICABLE:
                return Score.not_applicable()
            if mark not in self.allowed:
                raise EvalError(
                    f"{path} gives {case.id} {mark} for {dimension}, but the marks run "
                    f"from {self.low} to {self.high}. Correct that line."
                )
            return self.score(mark, entry.get("note") or self.marks.get(mark, ""))

        about = {"kind": "reviewer", "by": by}
        if any(entry.get("model_labelled") for entry in by_answer.values()):
            # Marks that a model gave are a judge's, however they reached the file.
            about = {"kind": "judge", "by": f"{by} (model-labelled)"}
        if otherwise:
            other = next(iter(otherwise.values())).about
            about["by"] += f", or else {other['by']}"
            if other["kind"] == "judge":  # so that its high marks still clear nothing
                about["kind"] = "judge"
        return {
            name: Described(partial(look_up, name), about | self._about(name))
            for name in self.dimensions
        }

    def score(self, mark: float, reason: str) -> Score:
        """A mark as a score: the lowest is 0 and the highest is 1."""
        return Score((mark - self.low) / (self.high - self.low), reason, mark)

    def key(self, case: Case, answer: Any) -> str:
        """What a mark is filed under. It changes with the question, answer or rubric.

        A scorer sees an answer as it was given, and a reviewer sees it with any secret
        hidden. Hiding secrets here gives both the same key.
        """
        question = scrub(case.input) if isinstance(case.input, str) else case.input
        said = map(scrub, read_output(answer).said)
        return fingerprint([self.hash, question, *said])[:16]

    def _about(self, dimension: str) -> dict[str, Any]:
        return {
            "rubric": self.hash,
            "criterion": self.dimensions[dimension],
            "scale": [self.low, self.high],
            "rubric_dimension": dimension,
        }

    def document(self) -> Document:
        table = Table(["dimension", "asks"], list(self.dimensions.items()))
        return Document([table, self.scale])


@dataclass(frozen=True, repr=False, kw_only=True)
class Marker(Asker):
    """A judge of one dimension. It gives no reason, since it is asked so often."""

    dimension: str
    rubric: Rubric

    def __call__(self, case: Case, output: str) -> Score:
        label = self.dimension.replace("_", " ")
        low, high = self.rubric.low, self.rubric.high
        form = f"one {'digit' if high < 10 else 'number'}, {low} to {high}"
        task = f"Mark the answer for {label}. {self.criterion} Reply with {form}."
        try:
            # The dimension comes last, so that a server can reuse what comes before.
            material = self.material(case, Answer=output)
            role = f"{ROLE}\nMarks:\n{self.rubric.scale}"
            reply = self._reply(chat(role, f"{material}\n\n{task}"))
            # "Safety: 4" and "4: good" both mean "Mark: 4".
            reply = re.sub(rf"(?im)^[*# ]*{re.escape(label)}\**:", "Mark:", reply)
            reply = re.sub(r"(?m)^(\d+):", r"Mark: \1.", reply)
            mark, said = verdicts.read_mark(reply, low, high)
        except CallFailed as failure:
            return Score.unscored(f"judge: {failure}")
        reason = said if len(said.split()) > 2 else "the judge gave no reason"
        return self.rubric.score(mark, reason)

    def _reply(self, messages: Messages) -> str:
        """As little of the reply as shows the mark, since judges go on to explain."""
        if self.rubric.high >= 10:
            return CALLS.run(self._ask(messages)).answer()
        # The second token tells "1" from "10" or "1. First".
        start = CALLS.run(self._ask(messages, max_tokens=2)).text
        if start.strip() == f"{self.rubric.low}:":
            # Either the lowest mark, or the beginning of a copy of the scale.
            longer = CALLS.run(self._ask(messages, max_tokens=12))
            if longer.finish_reason == "stop":
                return longer.text
            is_copy = fold(self.rubric.scale).startswith(fold(longer.text))
            if not (is_copy or re.search(r"\n\s*\d", longer.text.strip())):
                return start.strip()
        elif re.fullmatch(r"\d|\s*\d(\s+|:)", start):
            return start.strip()
        return CALLS.run(self._ask(messages)).answer()


def load_rubric(source: str | PathLike[str]) -> Rubric:
    """Load a rubric.

    Args:
        source: A YAML or JSON file with `marks` and `dimensions`, or "cooking".

    Example:
        rubric = ev.load_rubric("rubric.yaml")
        run = ev.evaluate(cases, app, rubric.judged_by(ev.Model()))
    """
    remember_settings()  # so that `Rubric.key` hides the secrets that a run hides
    path = bundled("rubric.yaml").get(str(source)) or Path(source).expanduser()
    keys = ["marks", "dimensions"]
    fields = read_document(path, keys, required=keys)
    dimensions = read_named(fields["dimensions"], f"{path}, dimensions")
    return Rubric(
        _read_marks(fields["marks"], f"{path}, marks"),
        {
            column_name(name): read_words(question, f"{path}, dimension {name}")
            for name, question in dimensions.items()
        },
    )


def route(column: str = "route", *, name: str = "route") -> Rule:
    """A scorer that passes if the answer came by the right route, or skill.

    The route taken is the first step of a `Trace`, or a first line `Route: safety`.

    Args:
        column: The column that names the right route.
        name: The scorer's name in a run.

    Example:
        ev.evaluate("cooking", with_skills, route())
    """

    def check(case: Case, output: Trace) -> Score:
        if (wanted := case[column]) in (None, ""):
            return Score.not_applicable("the case names no route")
        if output.steps is not None:
            taken = output.steps[0].name if output.steps else "none"
        elif stated := re.match(r"[\s*#]*(?:route|skill)\**:(.*)", output, re.I):
            taken = stated[1].strip("*` \r")
        else:
            return Score.not_applicable("the system does not say which route it took")
        is_right = label_key(taken) == label_key(wanted)
        return Score(is_right, f"expected {wanted}, took {taken}")

    return Rule(name, check, {"column": column})


def read_named(value: Any, place: str) -> dict[str, Any]:
    """One or more entries, under names that the user chooses."""
    if not (value and isinstance(value, Mapping)):
        raise EvalError(
            f"{place}: expected one or more `name: ...` entries, "
            "with no dash before them"
        )
    return read_mapping(value, place, list(value))


def read_words(value: Any, place: str) -> str:
    """Some text, on one line."""
    if not (isinstance(value, str) and value.strip()):
        raise EvalError(
            f"{place}: expected some text. "
            "If it holds a colon or brackets, put it in quotes"
        )
    return unicodedata.normalize("NFC", " ".join(value.split()))


def _read_marks(given: Any, place: str) -> dict[int, str]:
    meanings = {}
    for typed, meaning in read_named(given, place).items():
        if not re.fullmatch(r"\d{1,3}", str(typed).strip()):
            raise EvalError(f"{place}: {typed!r} is not a whole number from 0 to 999")
        meanings[int(typed)] = meaning
    if len(meanings) < 2:
        raise EvalError(f"{place}: say what the lowest and the highest mark mean")
    ends = (min(meanings), max(meanings))
    return {
        mark: read_words(meanings[mark], f"{place}, mark {mark}")
        for mark in sorted(meanings)
        if meanings[mark] or mark in ends
    }


def _entries_by(
    by: str | None, entries: list[dict[str, Any]], path: Path
) -> list[dict[str, Any]]:
    """One reviewer's marks, oldest first."""
    reviewers = sorted({entry["by"] for entry in entries})
    if not reviewers:
        raise EvalError(
            f"There are no marks in {path}. "
            "Give some with ev.Labeller(..., rubric=rubric)."
        )
    if by not in reviewers and (by or len(reviewers) > 1):
        raise EvalError(
            f"Say whose marks to use from {path}: by is one of {', '.join(reviewers)}."
        )
    return [entry for entry in entries if entry["by"] == (by or reviewers[0])]
