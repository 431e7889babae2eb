"""Agreement on an ordered scale, between two markers or among several.

Each measure is a function of how much weight each kind of item has. Its interval comes
from drawing those weights again many times, which is the Bayesian bootstrap.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.document import Document, Finding, Table
from ..core.score import Score
from ..core.text import as_text, with_decimal_point
from ..stats import NOT_MEASURED, Estimate, wilson
from .readings import Verdicts, by_id, plain, read_passes, spelling, values_of

Floats = NDArray[np.float64]
Item = tuple[float, ...]  # the marks that one answer was given
Scale = Sequence[Any]

DRAWS = 2_000
MOST_WEIGHTS = 20_000_000  # in memory at once; many kinds of item get fewer draws
# A sample may have missed a rare kind of item. The draws add this much of such items,
# so that perfect agreement on ten answers still has an interval.
UNSEEN = 1.0
WIDEST_TABLE = 11


@dataclass(frozen=True, repr=False)
class ScaleAgreement(Finding):
    """How closely a judge's marks follow the labels."""

    weighted_kappa: Estimate  # quadratic: 1 is perfect, and 0 is guessing
    spearman: Estimate  # whether they put the answers in the same order
    exact: Estimate  # the share of answers with the very same mark
    counts: dict[Item, int]  # by (label, judge's mark)
    unscored: int

    what_to_test = "Write `result.weighted_kappa.low > 0.6`."

    def document(self) -> Document:
        marks = sorted({mark for pair in self.counts for mark in pair})
        matrix = Table(
            ["", *(f"judge: {mark:g}" for mark in marks)],
            [
                [f"label: {label:g}", *(self.counts.get((label, m), 0) for m in marks)]
                for label in marks
            ],
        )
        measures: list[list[Any]] = [
            ["weighted kappa", f"{self.weighted_kappa}"],
            ["Spearman's correlation", f"{self.spearman}"],
            ["the same mark", f"{self.exact}"],
            ["unscored", self.unscored],
        ]
        figures = Table(["measure", "value [95% interval]"], measures)
        return Document([matrix, figures] if len(marks) <= WIDEST_TABLE else [figures])


@dataclass(frozen=True, repr=False)
class RaterAgreement(Finding):
    """How closely several raters agree with each other."""

    alpha: Estimate  # Krippendorff's: 1 is perfect, and 0 is guessing
    raters: list[str]
    left_out: int  # answers with fewer than two marks

    what_to_test = "Write `result.alpha.low > 0.6`."

    def document(self) -> Document:
        return Document(
            [
                f"Krippendorff's alpha {self.alpha} among {', '.join(self.raters)}, on "
                f"{self.alpha.n:,} answers. {self.left_out:,} had fewer than two marks."
            ]
        )


def on_scale(
    marks: Verdicts, labels: Verdicts, scale: Scale, clusters: Sequence[Hashable]
) -> ScaleAgreement:
    judged, truths = _read_marks(marks, scale), _read_marks(labels, scale)
    _refuse_scores_as_marks(judged, truths)
    rows = [
        ((truth, mark), cluster)
        for mark, truth, cluster in zip(judged, truths, clusters, strict=True)
        if mark is not None and truth is not None
    ]
    pairs = [pair for pair, _ in rows]
    used = sorted({mark for pair in pairs for mark in pair})
    # A few evenly spread marks stand for the scale, however fine it is.
    unseen = list(product(used[:: max(1, len(used) // 5)], repeat=2))
    weights = _Weights(rows, unseen)
    return ScaleAgreement(
        weights.estimate(_weighted_kappa),
        weights.estimate(_spearman),
        wilson(sum(truth == mark for truth, mark in pairs), len(pairs)),
        dict(Counter(pairs)),
        len(judged) - len(rows),
    )


def among_raters(raters: Mapping[str, Verdicts], scale: Scale | None) -> RaterAgreement:
    given: dict[Any, list[float]] = defaultdict(list)
    kinds: dict[str, int] = {}  # without a scale, marks are names in no order
    ordered = scale is not None
    for marks in _lined_up(raters):
        values = values_of(marks)
        read = (
            _read_names(values, kinds) if scale is None else _read_marks(values, scale)
        )
        ids = marks if isinstance(marks, Mapping) else range(len(values))
        for case_id, mark in zip(ids, read, strict=True):
            given[case_id] += [] if mark is None else [mark]
    rows = [(tuple(sorted(m)), case) for case, m in given.items() if len(m) > 1]
    used = sorted({mark for item, _ in rows for mark in item})
    weights = _Weights(rows, list(product(used[:: max(1, len(used) // 5)], repeat=2)))
    alpha = weights.estimate(lambda items, w: _alpha(items, w, ordered))
    return RaterAgreement(alpha, list(map(str, raters)), len(given) - len(rows))


def _lined_up(raters: Mapping[str, Verdicts]) -> list[Verdicts]:
    """Each rater's marks, once it is clear which of them are of the same answer."""
    if any(isinstance(m, str) or not isinstance(m, Iterable) for m in raters.values()):
        raise ValueError("give verdicts and labels, or a list or dict for each rater")
    marks = [
        m if isinstance(m, Mapping) else list(m) for m in map(by_id, raters.values())
    ]
    lengths = {None if isinstance(m, Mapping) else len(m) for m in marks}
    if len(lengths) > 1:
        raise ValueError(
            "give every rater's marks as a dict by case id, "
            "or as lists of one length, with None for a gap"
        )
    return list(marks)


class _Weights:
    """The weight of each kind of item: as seen, and in each of many draws."""

    def __init__(
        self, rows: Sequence[tuple[Item, Hashable]], unseen: Sequence[Item]
    ) -> None:
        self.n = len(rows)
        self.items = sorted({*(item for item, _ in rows), *unseen})
        position = {item: number for number, item in enumerate(self.items)}
        members = defaultdict(list)
        for item, cluster in rows:
            members[cluster].append(position[item])
        # A cluster is drawn as a whole, and clusters that are alike are drawn together.
        alike = Counter(tuple(sorted(cluster)) for cluster in members.values())
        draws = max(200, min(DRAWS, MOST_WEIGHTS // max(1, len(self.items))))
        random = np.random.default_rng(0)
        self.seen = np.zeros((len(self.items), 1))
        self.drawn = np.zeros((len(self.items), draws))
        for cluster, count in alike.items():
            weight = random.gamma(count, size=draws)
            for number in cluster:
                self.seen[number] += count
                self.drawn[number] += weight
        self.padded = self.drawn.copy()
        for item in unseen:
            self.padded[position[item]] += random.gamma(
                UNSEEN / len(unseen), size=draws
            )

    def estimate(self, measure: Callable[[list[Item], Floats], Floats]) -> Estimate:
        if not self.n:
            return NOT_MEASURED
        with np.errstate(all="ignore"):  # nothing is defined if no mark varies
            value = float(measure(self.items, self.seen)[0])
            if not math.isfinite(value):
                return NOT_MEASURED
            draws = [measure(self.items, each) for each in (self.drawn, self.padded)]
        # The wider of the two, since the sample may or may not have missed anything.
        ends = [value, *np.nanquantile(draws, [0.025, 0.975], axis=1).ravel().tolist()]
        return Estimate(value, min(ends), max(ends), self.n)


def _weighted_kappa(items: list[Item], weights: Floats) -> Floats:
    """One less the mean squared gap, as a share of that between unrelated marks."""
    marks = np.array(items)
    # From 0 to 1, so that no scale is too large or too fine for the arithmetic.
    first, second = ((marks - marks.min()) / np.ptp(marks)).T[:, :, None]
    shares = weights / weights.sum(0)
    gap = (shares * (first - second) ** 2).sum(0)
    squares = (shares * (first**2 + second**2)).sum(0)
    by_luck = squares - 2 * (shares * first).sum(0) * (shares * second).sum(0)
    kappa: Floats = 1 - gap / np.where(by_luck > 1e-12, by_luck, np.nan)
    return kappa


def _spearman(items: list[Item], weights: Floats) -> Floats:
    """The correlation of the ranks."""
    shares = weights / weights.sum(0)
    first, second = (_ranks(marks, shares) - 0.5 for marks in np.array(items).T)
    spread = (shares * first**2).sum(0) * (shares * second**2).sum(0)
    spread = np.where(spread > 1e-20, spread, np.nan)
    correlation: Floats = (shares * first * second).sum(0) / np.sqrt(spread)
    return correlation


def _ranks(marks: Floats, weights: Floats) -> Floats:
    """For each mark, the weight of all lower marks and half that of its own."""
    different, kind = np.unique(marks, return_inverse=True)
    totals = np.zeros((len(different), weights.shape[1]))
    np.add.at(totals, kind, weights)
    ranks: Floats = (totals.cumsum(0) - totals / 2)[kind]
    return ranks


def _alpha(items: list[Item], weights: Floats, ordered: bool) -> Floats:
    """One less the disagreement within answers, as a share of that among all marks."""
    marks = np.unique([mark for item in items for mark in item])
    counts = np.array([[item.count(mark) for mark in marks] for item in items], float)
    sizes, totals = counts.sum(1, keepdims=True), counts.T @ weights
    n = totals.sum(0)
    # Each of these two sums the distance over every pair of marks.
    if ordered:
        ranks = _ranks(marks, totals)
        within = sizes * (counts @ ranks**2) - (counts @ ranks) ** 2
        among = n * (totals * ranks**2).sum(0) - (totals * ranks).sum(0) ** 2
    else:
        within = sizes**2 - (counts**2).sum(1, keepdims=True)
        among = n**2 - (totals**2).sum(0)
    alpha: Floats = 1 - (n - 1) * (weights * within / (sizes - 1)).sum(0) / among
    return alpha


def _read_marks(given: Verdicts, scale: Scale) -> list[float | None]:
    """`scale` is the lowest and the highest mark, or every word in order."""
    if isinstance(scale, str | Set) or not 2 <= len(scale) == len(set(scale)):
        raise ValueError(
            'scale is like (1, 5), or ["poor", "fair", "good"]: in order, and each once'
        )
    has_words = any(isinstance(step, str) for step in scale)
    words = {plain(word): n for n, word in enumerate(scale, 1)} if has_words else {}
    low, high = (1, len(scale)) if words else (min(scale), max(scale))

    def read(value: Any) -> float | None:
        if isinstance(value, Score):
            value = value.value if value.mark is None else value.mark
        if value is not None and plain(value) in words:  # even "none", if it is a step
            return words[plain(value)]
        if not (word := spelling(value)):
            return None
        try:
            mark = math.nan if words else float(with_decimal_point(word))
        except ValueError:
            mark = math.nan
        if not low <= mark <= high:
            raise ValueError(
                f"{value!r} is not on the scale {as_text(list(scale))}. "
                "For a judge's marks in a run, use run.marks()"
            )
        return mark

    return [read(value) for value in values_of(given)]


def _refuse_scores_as_marks(
    marks: Sequence[float | None], labels: Sequence[float | None]
) -> None:
    """On a scale that starts at 0, scores from 0 to 1 would pass for low marks."""
    known = [mark for mark in marks if mark is not None]
    has_fractions = any(0 < mark < 1 for mark in known)
    if has_fractions and max(known) <= 1 < max((x or 0 for x in labels), default=0):
        raise ValueError("these look like scores from 0 to 1; use run.marks()")


def _read_names(values: list[Any], kinds: dict[str, int]) -> list[float | None]:
    def read(value: Any) -> float | None:
        try:
            name = spelling(read_passes([value])[0])  # "pass" and True are one mark
        except ValueError:
            name = spelling(value)
        if isinstance(value, str) and plain(value) == "none":  # a class, not a gap
            name = "none"
        return kinds.setdefault(name, len(kinds)) if name else None

    return [read(value) for value in values]
