"""Where a system that picks one label goes wrong: confusions, precision and recall."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..core.document import Document, Finding, Paragraph, Part, Table
from ..core.errors import EvalError
from ..core.keywords import label_key
from ..core.text import as_text, counted, parsed
from ..stats import NOT_MEASURED, Estimate, score_interval
from .results import Results

if TYPE_CHECKING:
    import pandas as pd

OTHER = "(other)"  # every answer that is no case's label
WIDEST_MATRIX, MOST_CLASSES, MOST_CONFUSIONS = 8, 12, 8
MOST_LABELS = 2_000


@dataclass(frozen=True)
class ClassScores:
    """How one class fares."""

    precision: Estimate  # of the answers that name it, the share that are right
    recall: Estimate  # of its cases, the share that are found
    f1: Estimate


@dataclass(frozen=True, repr=False)
class Classification(Finding):
    """A confusion matrix, and the measures that follow from it."""

    system: str
    classes: list[str]
    counts: dict[tuple[str, str], int]  # answers, by true label and label given
    unscored: dict[str, int]  # by true label: the system gave no answer
    trials: float = 1  # answers for each case, which together count as one

    what_to_test = "Write `result.macro_f1.mean >= 0.8`."

    @cached_property
    def by_class(self) -> dict[str, ClassScores]:
        """Precision, recall and F1 for each class, as estimates."""
        scores = {}
        for name, (right, missed, wrong) in self._tallies.items():
            # F1 rises with this share, which has an interval like any pass rate.
            share = self._rate(right, right + missed + wrong)
            mean, low, high = (
                2 * end / (1 + end) for end in (share.mean, share.low, share.high)
            )
            scores[name] = ClassScores(
                self._rate(right, right + wrong),
                self._rate(right, right + missed),
                Estimate(mean, low, high, share.n),
            )
        return scores

    @property
    def accuracy(self) -> Estimate:
        """The share of answers with the right label."""
        right = sum(right for right, _, _ in self._tallies.values())
        return self._rate(right, sum(self.counts.values()))

    @cached_property
    def macro_f1(self) -> Estimate:
        """The mean of the classes' F1, in which a rare class counts as a common one."""
        tallies = {n: tally for n, tally in self._tallies.items() if any(tally)}
        if not tallies:
            return NOT_MEASURED
        f1 = {name: self.by_class[name].f1.mean for name in tallies}
        size = {
            n: 2 * right + missed + wrong
            for n, (right, missed, wrong) in tallies.items()
        }

        def pull(true: str, given: str) -> float:
            """How far one more such answer would move the sum of the F1s."""
            if true == given:
                return 2 * (1 - f1[true]) / size[true]
            return -sum(f1[name] / size[name] for name in (true, given) if name in f1)

        classes, mean = len(f1), math.fsum(f1.values()) / len(f1)
        variance = sum(n * pull(*cell) ** 2 for cell, n in self.counts.items())
        # The cases are worth this many, since the rare classes have so few.
        worth = classes**2 / sum(2 / n for n in size.values())
        # A few cases of a class also understate how much its F1 varies.
        spread = variance / classes**2 * (worth + 2 * classes * self.trials)
        found = score_interval(mean, spread, worth / self.trials)
        # The F1 of a few cases is too low on average, by about this much.
        bias = sum(f * (1 - f) * (2 - f) / size[name] for name, f in f1.items()) / 2
        high = min(1.0, found.high + bias * self.trials / classes)
        return Estimate(mean, found.low, high, self.accuracy.n)

    @property
    def confusions(self) -> list[tuple[str, str, int]]:
        """Each mistake as (true label, label given, count), the commonest first."""
        cells = Counter(self.counts).most_common()
        return [(true, given, n) for (true, given), n in cells if true != given]

    @property
    def confusion(self) -> pd.DataFrame:
        """The counts, with a row for each true label and a column for each given."""
        import pandas as pd

        headings, rows = self._matrix()
        frame = pd.DataFrame([row[1:] for row in rows], self.classes, headings[1:])
        return frame.rename_axis(index="true", columns="given")

    @property
    def per_class(self) -> pd.DataFrame:
        """A row for each class: its cases, and each measure with its interval."""
        import pandas as pd

        rows = {}
        for name, scores in self.by_class.items():
            row: dict[str, Any] = {"cases": scores.recall.n}
            for measure, found in vars(scores).items():
                row[measure] = found.mean
                row |= {f"{measure}_low": found.low, f"{measure}_high": found.high}
            rows[name] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("class")

    def at_worst(self) -> Classification:
        """With each missing answer given the wrong label that does the most harm."""
        counts, tallies = Counter(self.counts), self._tallies
        size = {
            n: 2 * r + m + w + self.unscored.get(n, 0)
            for n, (r, m, w) in tallies.items()
        }

        def harm(name: str) -> float:
            return (
                tallies[name][0] / (size[name] * (size[name] + 1)) if size[name] else 0
            )

        for true, missing in self.unscored.items():
            for _ in range(missing):
                given = max((n for n in size if n != true), key=harm, default=OTHER)
                counts[true, given] += 1
                if given in size:
                    size[given] += 1
        return replace(self, counts=dict(counts), unscored={})

    def document(self) -> Document:
        missing = sum(self.unscored.values())
        parts: list[Part | str] = [
            Paragraph(f"{self.system}: macro-F1 {self.macro_f1}", bold=True),
            f"Accuracy {self.accuracy} over {counted(self.accuracy.n, 'case')} in "
            f"{len(self.classes)} classes; {missing:,} unscored.",
        ]
        if len(self.classes) <= WIDEST_MATRIX:
            parts.append(Table(*self._matrix()))
        if mistakes := self.confusions[:MOST_CONFUSIONS]:
            parts.append(Table(["commonest confusions", "given", "answers"], mistakes))
        weakest = sorted(self.by_class.items(), key=lambda item: _f1_or_0(item[1]))
        heading = "class" if len(weakest) <= MOST_CLASSES else "weakest classes"
        rows = [
            [name, s.recall.n, f"{s.precision}", f"{s.recall}", f"{s.f1}"]
            for name, s in weakest[:MOST_CLASSES]
        ]
        parts.append(Table([heading, "cases", "precision", "recall", "F1"], rows))
        if len(weakest) > MOST_CLASSES:
            parts.append("`.per_class` and `.confusion` have every class.")
        return Document(parts)

    @cached_property
    def _tallies(self) -> dict[str, list[int]]:
        """For each class: answers that are right, that miss it, and that wrongly name it."""
        tallies = {name: [0, 0, 0] for name in self.classes}
        for (true, given), count in self.counts.items():
            tallies[true][0 if true == given else 1] += count
            if given != true and given in tallies:
                tallies[given][2] += count
        return tallies

    def _rate(self, hits: int, answers: int) -> Estimate:
        if not answers:
            return NOT_MEASURED
        rate, cases = hits / answers, answers / self.trials
        return replace(
            score_interval(rate, rate * (1 - rate), cases), n=math.ceil(cases)
        )

    def _matrix(self) -> tuple[list[str], list[list[Any]]]:
        cells: Counter[tuple[str, str]] = Counter()
        for (true, given), count in self.counts.items():
            cells[true, given if given in self._tallies else OTHER] += count
        has_other = any(given == OTHER for _, given in cells)
        columns = [*self.classes, OTHER] if has_other else self.classes
        rows = [
            [true, *(cells[true, given] for given in columns)] for true in self.classes
        ]
        return ["true \\ given", *columns], rows


def classification(
    run: Results,
    system: str | None = None,
    *,
    label: str = "expected",
    field: str | None = None,
) -> Classification:
    """The confusion matrix of a run, with precision, recall and F1 by class.

    The classes are the true labels, whatever their letter case or spacing. An answer
    that is none of them misses its class. A case with no true label is left out.

    Args:
        run: A run whose answers are labels.
        system: Which system, if the run has several.
        label: The column that holds the true label.
        field: If the answers are JSON objects, the field that holds the label given.
            By default, the one named like the column, or the only one.

    Example:
        result = ev.classification(run, label="category")
        result.macro_f1, result.per_class, result.confusion
    """
    answers = [a for a in run.answers_of(system) if a.case.get(label) not in (None, "")]
    if not answers:
        raise EvalError(
            f"No case has a true label in {label!r}. Name its column in label=."
        )
    if several := [a for a in answers if isinstance(a.case[label], list | tuple)]:
        raise EvalError(
            f"Case {several[0].case.id} has a list in {label!r}, "
            "and a confusion matrix needs one true label for each case."
        )
    pairs = Counter((as_text(a.case[label]), a.output) for a in answers)
    spellings: dict[str, str] = {}
    for true, _ in pairs:
        spellings.setdefault(_key(true), true)
    if len(spellings) > MOST_LABELS:
        raise EvalError(
            f"{label!r} has {len(spellings):,} values, too many for classes."
        )
    counts: dict[tuple[str, str], int] = defaultdict(int)
    unscored: dict[str, int] = defaultdict(int)
    for (true, output), count in pairs.items():
        if output is None:
            unscored[spellings[_key(true)]] += count
        else:
            given = _label_in(output, field or label, only_named=bool(field))
            named = spellings.get(
                _key(given), given[:40] + "…" if given[40:] else given
            )
            counts[spellings[_key(true)], named or "(empty)"] += count
    if not any(_key(given) in spellings for _, given in counts):
        _ask_for_the_field([output for _, output in pairs if output], spellings)
    trials = len(answers) / len({answer.case.id for answer in answers})
    classes = sorted(spellings.values())
    return Classification(
        answers[0].system, classes, dict(counts), dict(unscored), trials
    )


def _label_in(output: str, field: str, only_named: bool) -> str:
    fields = {label_key(name): value for name, value in _fields(output).items()}
    if label_key(field) in fields:
        return as_text(fields[label_key(field)])
    if len(fields) == 1 and not only_named:
        return as_text(*fields.values())
    return " ".join(output.split())


def _fields(output: str) -> Mapping[str, Any]:
    document = parsed(output.strip().removeprefix("```json").strip("`"))
    return document if isinstance(document, Mapping) else {}


def _ask_for_the_field(outputs: Iterable[str], classes: Container[str]) -> None:
    """No answer gave a label. If they are in another field, 0 would be a false score."""
    for output in outputs:
        for name, value in _fields(output).items():
            if _key(as_text(value)) in classes:
                raise EvalError(
                    f"No answer is a label, but their field {name!r} holds one. "
                    "Name the field to read in field=."
                )


def _key(label: str) -> str:
    bare = label.strip().strip("\"'`").removeprefix("**").removesuffix("**")
    # pandas turns a column of whole numbers into floats once it has a gap.
    return label_key(re.sub(r"^(-?\d+)\.0$", r"\1", bare))


def _f1_or_0(scores: ClassScores) -> float:
    return scores.f1.mean if scores.f1.n else 0
