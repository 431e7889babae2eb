"""How far a judge agrees with reference labels, and what its pass rate is worth."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, overload

from .core.document import Document, Finding, Table
from .core.errors import EvalError
from .measures.readings import (
    Verdicts,
    clusters_of,
    of_labelled,
    read_passes,
    values_of,
)
from .stats import Estimate, Z, wilson

if TYPE_CHECKING:
    from .measures.scales import RaterAgreement, Scale, ScaleAgreement


class JudgeAtChance(EvalError):
    """The labels do not show that the judge beats a coin, so nothing can be corrected."""


@dataclass(frozen=True, repr=False)
class Agreement(Finding):
    """A confusion matrix. "Positive" means pass."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int
    unscored: int = 0
    # For TPR, TNR and accuracy: how many clustered verdicts are worth one alone.
    design_effects: tuple[float, float, float] = (1, 1, 1)

    what_to_test = "Write `result.beats_chance`, or `result.tnr.low > 0.8`."

    @property
    def n(self) -> int:
        return (
            self.true_positives
            + self.false_negatives
            + self.false_positives
            + self.true_negatives
        )

    @property
    def tpr(self) -> Estimate:
        """Of the answers that should pass, the share that the judge passes."""
        return _rate(
            self.true_positives,
            self.true_positives + self.false_negatives,
            self.design_effects[0],
        )

    @property
    def tnr(self) -> Estimate:
        """Of the answers that should fail, the share that the judge fails."""
        return _rate(
            self.true_negatives,
            self.true_negatives + self.false_positives,
            self.design_effects[1],
        )

    @property
    def accuracy(self) -> Estimate:
        return _rate(
            self.true_positives + self.true_negatives, self.n, self.design_effects[2]
        )

    @property
    def kappa(self) -> float:
        """Cohen's kappa: 1 is perfect, and 0 is what guessing at the same rates would reach."""
        judged, labelled = self.true_positives + self.false_positives, self.tpr.n
        by_luck = judged * labelled + (self.n - judged) * (self.n - labelled)
        agreed = self.n * (self.true_positives + self.true_negatives)
        return (
            (agreed - by_luck) / (self.n**2 - by_luck)
            if self.n**2 > by_luck
            else math.nan
        )

    @property
    def beats_chance(self) -> bool:
        """Whether the 95% interval of TPR + TNR lies above the 1 that any guesser reaches."""
        (tpr, tpr_variance), (tnr, tnr_variance) = self.padded_rates()
        return bool(self.tpr.n and self.tnr.n) and tpr + tnr - 1 > Z * math.sqrt(
            tpr_variance + tnr_variance
        )

    def padded_rates(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return (
            _padded(self.true_positives, self.tpr.n, 1, self.design_effects[0]),
            _padded(self.true_negatives, self.tnr.n, 1, self.design_effects[1]),
        )

    def document(self) -> Document:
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
        return Document(
            [
                Table(["", "judge: pass", "judge: fail"], matrix),
                Table(["measure", "value [95% interval]"], rates),
            ]
        )


@overload
def agreement(
    verdicts: Verdicts, labels: Verdicts, clusters: Verdicts | None = None
) -> Agreement: ...
@overload
def agreement(
    verdicts: Verdicts,
    labels: Verdicts,
    clusters: Verdicts | None = None,
    *,
    scale: Scale,
) -> ScaleAgreement: ...
@overload
def agreement(
    verdicts: Mapping[str, Verdicts], *, scale: Scale | None = None
) -> RaterAgreement: ...
def agreement(
    verdicts: Verdicts,
    labels: Verdicts | None = None,
    clusters: Verdicts | None = None,
    *,
    scale: Scale | None = None,
) -> Agreement | ScaleAgreement | RaterAgreement:
    """Set a judge against reference labels, or several raters against each other.

    Passes and failures give `.tpr`, `.tnr`, `.accuracy` and `.kappa`. Marks on a scale
    give `.weighted_kappa` and `.spearman`. Several raters give `.alpha`.

    Args:
        verdicts: The judge's, as a list or a dict by case id. Or, with no `labels`, a
            dict that holds such a list or dict for each rater.
        labels: The reference, in the same form. Only labelled cases are used.
        clusters: In the same form, what verdicts share, such as the task of some trials.
        scale: The lowest and highest mark, or the words of the scale in order.

    Example:
        ev.agreement(run.scores(), labels)
        ev.agreement(run.marks(), marks, scale=(1, 5))
        ev.agreement({"Ada": ada, "Bo": bo, "Cy": cy}, scale=(1, 5))
    """
    if labels is None:
        from .measures.scales import among_raters  # NumPy is slow to import

        if not isinstance(verdicts, Mapping) or len(verdicts) < 2 or clusters:
            raise ValueError(
                "give verdicts and labels, or only a dict of several raters"
            )
        return among_raters(verdicts, scale)
    given, reference = of_labelled(verdicts, labels), values_of(labels)
    if len(given) != len(reference):
        raise ValueError(f"there are {len(given)} verdicts but {len(reference)} labels")
    groups = clusters_of(clusters, labels, len(reference))
    if scale is None:
        return _on_passes(read_passes(given), read_passes(reference), groups)
    from .measures.scales import on_scale

    return on_scale(given, reference, scale, groups)


def _on_passes(
    judged: list[bool | None], truths: list[bool | None], groups: list[Hashable]
) -> Agreement:
    count = Counter(zip(truths, judged, strict=True))
    cells = (
        count[True, True],
        count[True, False],
        count[False, True],
        count[False, False],
    )
    rows = [
        row for row in zip(judged, truths, groups, strict=True) if row[0] is not None
    ]
    tpr, tnr, accuracy = (
        _design_effect(
            (verdict == truth, group)
            for verdict, truth, group in rows
            if truth in kinds
        )
        for kinds in ([True], [False], [True, False])
    )
    return Agreement(*cells, len(judged) - sum(cells), (tpr, tnr, accuracy))


@dataclass(frozen=True, repr=False)
class CorrectedRate(Estimate):
    judged: Estimate
    unscored: int
    # The judge passes more, or fewer, than its measured errors allow at any true rate.
    contradicted: bool = False

    def __repr__(self) -> str:
        counts = f"{self.n} scored, {self.unscored} unscored"
        said = f"Corrected pass rate {self}; the judge said {self.judged} ({counts})"
        if self.contradicted:
            said += (
                ". That contradicts the judge's measured errors, so it behaves "
                "differently on these answers. Label a sample of them"
            )
        return said

    def __str__(self) -> str:
        return repr(self)


def corrected_rate(
    verdicts: Verdicts, checked: Agreement, clusters: Verdicts | None = None
) -> CorrectedRate:
    """The true pass rate behind a judge's verdicts, given its errors on other cases.

    If the labels are a random sample of these very cases, `estimate_rate` is sharper.

    Args:
        verdicts: The judge's passes and failures, as a list or a dict by case id.
        checked: Its `agreement` with labels, on answers like these.
        clusters: In the same form as `verdicts`, what they share.

    Example:
        ev.corrected_rate(run.scores(), ev.agreement(checked_verdicts, labels))
    """
    if not isinstance(checked, Agreement):
        raise ValueError(
            "give the judge's errors as ev.agreement(verdicts, labels), on passes and "
            "failures; for labels on a random sample of these cases, use estimate_rate"
        )
    if not checked.beats_chance:
        raise JudgeAtChance(
            "These labels do not show that the judge beats chance (true positive rate "
            f"{checked.tpr}, true negative rate {checked.tnr}). Label more of both "
            "kinds, or improve the judge."
        )
    passes = read_passes(verdicts)
    rows = zip(passes, clusters_of(clusters, verdicts, len(passes)), strict=True)
    effect = _design_effect(
        (passed, group) for passed, group in rows if passed is not None
    )
    judged = _rate(passes.count(True), len(passes) - passes.count(None), effect)
    if not judged.n:
        raise ValueError("there are no scored verdicts to correct")
    # Rogan and Gladen's correction, with Lang and Reiczigel's interval.
    rate = (judged.mean + checked.tnr.mean - 1) / (
        checked.tpr.mean + checked.tnr.mean - 1
    )
    (tpr, tpr_variance), (tnr, tnr_variance) = checked.padded_rates()
    seen, seen_variance = _padded(passes.count(True), judged.n, Z**2 / 2, effect)
    # At a true rate of 0 the judge passes 1 - TNR of the answers, and at 1 it passes TPR.
    too_few = 1 - tnr - seen > Z * math.sqrt(seen_variance + tnr_variance)
    too_many = seen - tpr > Z * math.sqrt(seen_variance + tpr_variance)
    if too_few or too_many:  # then these errors say nothing of these answers
        unscored = passes.count(None)
        return CorrectedRate(_clip(rate), 0, 1, judged.n, judged, unscored, True)
    centre = _clip((seen + tnr - 1) / (tpr + tnr - 1))
    variance = (
        seen_variance + centre**2 * tpr_variance + (1 - centre) ** 2 * tnr_variance
    )
    margin = Z * math.sqrt(variance) / (tpr + tnr - 1)
    centre = _clip(
        centre + 2 * Z**2 * (centre * tpr_variance - (1 - centre) * tnr_variance)
    )
    low, high = _clip(min(rate, centre - margin)), _clip(max(rate, centre + margin))
    return CorrectedRate(_clip(rate), low, high, judged.n, judged, passes.count(None))


def best_cut(chances: Sequence[float], truths: Sequence[Any]) -> float:
    """The cut with the highest mean of TPR and TNR, placed halfway between two examples."""
    labels = read_passes(truths)
    right, wrong = labels.count(True), labels.count(False)
    if not right or not wrong or None in labels:
        raise ValueError(
            "fitting a cut needs a label on each example, with both passes and failures"
        )
    gain, best, previous = 0, (0, 0.5), None
    for chance, group in groupby(
        sorted(zip(chances, labels, strict=True)), key=lambda pair: pair[0]
    ):
        if previous is not None and gain > best[0]:
            best = gain, (previous + chance) / 2
        # These now fall below the cut.
        gain += sum(-wrong if truth else right for _, truth in group)
        previous = chance
    return best[1]


def _design_effect(outcomes: Iterable[tuple[bool, Hashable]]) -> float:
    """A rate's variance between clusters, over its variance if all were independent. At least 1."""
    groups = defaultdict(list)
    for hit, cluster in outcomes:
        groups[cluster].append(hit)
    n, hits = sum(map(len, groups.values())), sum(map(sum, groups.values()))
    if len(groups) == n:
        return 1
    # Few or uniform clusters say little about how alike their members are. So we add
    # one cluster of the worst kind, wholly alike, and assume that if nothing varies.
    worst = sum(len(group) ** 2 for group in groups.values()) / n
    if hits in (0, n):
        return worst
    spread = math.fsum(
        (sum(group) - len(group) * hits / n) ** 2 for group in groups.values()
    )
    return max(1, spread / (hits * (n - hits) / n) + worst / len(groups))


def _rate(hits: int, n: int, design_effect: float) -> Estimate:
    """Wilson's interval on the number of independent verdicts that these are worth."""
    counts: Any = (
        (hits / design_effect, n / design_effect) if design_effect > 1 else (hits, n)
    )
    return replace(wilson(*counts), n=n)


def _padded(
    hits: float, n: float, extra: float, design_effect: float
) -> tuple[float, float]:
    """A rate with `extra` hits and misses added, and its variance, which is then never zero."""
    hits, n = hits / design_effect, n / design_effect
    rate = (hits + extra) / (n + 2 * extra)
    return rate, rate * (1 - rate) / (n + 2 * extra)


def _clip(rate: float) -> float:
    return min(1.0, max(0.0, rate))
