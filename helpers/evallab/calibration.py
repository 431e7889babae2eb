"""How far a judge agrees with reference labels, and what its pass rate is worth."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from . import markup
from .errors import EvalError
from .records import Score
from .stats import Estimate, Z, wilson

Verdicts = Iterable[Any] | Mapping[str, Any]
_WORDS = {
    "pass": True,
    "yes": True,
    "true": True,
    "1": True,
    "fail": False,
    "no": False,
    "false": False,
    "0": False,
}


class JudgeAtChance(EvalError):
    """The labels do not show that the judge beats a coin, so nothing can be corrected."""


@dataclass(frozen=True)
class Agreement:
    """A confusion matrix. "Positive" means pass."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int
    unscored: int = 0

    @property
    def n(self) -> int:
        return self.true_positives + self.false_negatives + self.false_positives + self.true_negatives

    @property
    def tpr(self) -> Estimate:
        """Of the answers that should pass, the share that the judge passes."""
        return wilson(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def tnr(self) -> Estimate:
        """Of the answers that should fail, the share that the judge fails."""
        return wilson(self.true_negatives, self.true_negatives + self.false_positives)

    @property
    def accuracy(self) -> Estimate:
        return wilson(self.true_positives + self.true_negatives, self.n)

    @property
    def kappa(self) -> float:
        """Cohen's kappa: 1 is perfect, and 0 is what guessing at the same rates would reach."""
        judged, labelled = self.true_positives + self.false_positives, self.tpr.n
        by_luck = judged * labelled + (self.n - judged) * (self.n - labelled)
        agreed = self.n * (self.true_positives + self.true_negatives)
        return (agreed - by_luck) / (self.n**2 - by_luck) if self.n**2 > by_luck else math.nan

    @property
    def beats_chance(self) -> bool:
        """Whether the 95% interval of TPR + TNR lies above the 1 that any guesser reaches."""
        (tpr, tpr_variance), (tnr, tnr_variance) = self.padded_rates()
        return bool(self.tpr.n and self.tnr.n) and tpr + tnr - 1 > Z * math.sqrt(tpr_variance + tnr_variance)

    def padded_rates(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return _padded(self.true_positives, self.tpr.n, 1), _padded(self.true_negatives, self.tnr.n, 1)

    def _tables(self) -> list[tuple[list[str], list[list[Any]]]]:
        matrix: list[list[Any]] = [
            ["label: pass", self.true_positives, self.false_negatives],
            ["label: fail", self.false_positives, self.true_negatives],
        ]
        rates: list[list[Any]] = [
            ["true positive rate", f"{self.tpr}"],
            ["true negative rate", f"{self.tnr}"],
            ["accuracy", f"{self.accuracy}"],
            ["kappa", "not defined" if math.isnan(self.kappa) else f"{self.kappa:.2f}"],
            ["better than chance", "yes" if self.beats_chance else "not shown"],
            ["unscored", self.unscored],
        ]
        return [(["", "judge: pass", "judge: fail"], matrix), (["measure", "value [95% interval]"], rates)]

    def __repr__(self) -> str:
        return "\n\n".join(markup.text_table(*table) for table in self._tables())

    def _repr_html_(self) -> str:
        return markup.join(markup.table(*table) for table in self._tables())


def agreement(verdicts: Verdicts, labels: Verdicts) -> Agreement:
    """Set a judge's passes and failures against reference labels.

    Give two lists in the same order, or two dicts by case id; only labelled ids are then used.
    """
    if isinstance(verdicts, Mapping) != isinstance(labels, Mapping):
        raise ValueError("give verdicts and labels both as lists, or both as dicts by case id")
    if isinstance(verdicts, Mapping) and isinstance(labels, Mapping):
        if unknown := [case_id for case_id in labels if case_id not in verdicts]:
            raise ValueError(f"{len(unknown)} labelled cases have no verdict, such as {unknown[0]!r}")
        verdicts = [verdicts[case_id] for case_id in labels]
    judged, truths = _passes(verdicts), _passes(labels)
    if len(judged) != len(truths):
        raise ValueError(f"there are {len(judged)} verdicts but {len(truths)} labels")
    count = Counter(zip(truths, judged, strict=True))
    cells = count[True, True], count[True, False], count[False, True], count[False, False]
    return Agreement(*cells, unscored=len(judged) - sum(cells))


@dataclass(frozen=True, repr=False)
class CorrectedRate(Estimate):
    judged: Estimate
    unscored: int

    def __repr__(self) -> str:
        counts = f"{self.n} scored, {self.unscored} unscored"
        return f"Corrected pass rate {self}; the judge said {self.judged} ({counts})"

    def __str__(self) -> str:
        return repr(self)


def corrected_rate(verdicts: Verdicts, checked: Agreement) -> CorrectedRate:
    """The true pass rate behind a judge's verdicts, given its `agreement` on other, labelled cases."""
    if not checked.beats_chance:
        raise JudgeAtChance(
            f"These labels do not show that the judge beats chance (true positive rate {checked.tpr}, "
            f"true negative rate {checked.tnr}). Label more of both kinds, or improve the judge."
        )
    passes = _passes(verdicts)
    judged = wilson(passes.count(True), len(passes) - passes.count(None))
    if not judged.n:
        raise ValueError("there are no scored verdicts to correct")
    # Rogan and Gladen's correction, with Lang and Reiczigel's interval.
    rate = (judged.mean + checked.tnr.mean - 1) / (checked.tpr.mean + checked.tnr.mean - 1)
    (tpr, tpr_variance), (tnr, tnr_variance) = checked.padded_rates()
    seen, seen_variance = _padded(passes.count(True), judged.n, Z**2 / 2)
    centre = _clip((seen + tnr - 1) / (tpr + tnr - 1))
    variance = seen_variance + centre**2 * tpr_variance + (1 - centre) ** 2 * tnr_variance
    margin = Z * math.sqrt(variance) / (tpr + tnr - 1)
    centre = _clip(centre + 2 * Z**2 * (centre * tpr_variance - (1 - centre) * tnr_variance))
    low, high = _clip(min(rate, centre - margin)), _clip(max(rate, centre + margin))
    return CorrectedRate(_clip(rate), low, high, judged.n, judged, passes.count(None))


def best_cut(chances: Sequence[float], truths: Sequence[Any]) -> float:
    """The cut with the highest mean of TPR and TNR, placed halfway between two examples."""
    labels = _passes(truths)
    right, wrong = labels.count(True), labels.count(False)
    if not right or not wrong or None in labels:
        raise ValueError("fitting a cut needs a label on each example, with both passes and failures")
    gain, best, previous = 0, (0, 0.5), None
    for chance, group in groupby(sorted(zip(chances, labels, strict=True)), key=lambda pair: pair[0]):
        if previous is not None and gain > best[0]:
            best = gain, (previous + chance) / 2
        gain += sum(-wrong if truth else right for _, truth in group)  # these now fall below the cut
        previous = chance
    return best[1]


def _passes(values: Verdicts) -> list[bool | None]:
    def read(value: Any) -> bool | None:
        value = value.value if isinstance(value, Score) else value
        word = str(value).strip().lower().removesuffix(".0")
        if word not in _WORDS and word not in ("", "none", "nan", "<na>"):
            raise ValueError(f"{value!r} is neither a pass nor a failure; turn marks into one first")
        return _WORDS.get(word)

    return [read(value) for value in (values.values() if isinstance(values, Mapping) else values)]


def _padded(hits: int, n: int, extra: float) -> tuple[float, float]:
    """A rate with `extra` hits and misses added, and its variance, which is then never zero."""
    rate = (hits + extra) / (n + 2 * extra)
    return rate, rate * (1 - rate) / (n + 2 * extra)


def _clip(rate: float) -> float:
    return min(1.0, max(0.0, rate))
