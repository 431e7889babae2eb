"""Intervals and tests. docs/coverage.md gives the methods."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NoReturn

Z = NormalDist().inv_cdf(0.975)
ALPHA = 0.05
EXACT_UP_TO = 200_000  # outcomes that the permutation test will list in full
RESAMPLES = 19_999
# A sum of this many like terms is as good as normal, and needs no resampling.
MANY = 2_000

Numbers = Iterable[float]


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval, from `n` cases. With no cases, all are NaN."""

    mean: float
    low: float
    high: float
    n: int

    def __format__(self, spec: str) -> str:
        if not self.n:
            return "not measured"
        if spec in ("", "+"):
            # With enough digits that no interval seems to have no width.
            apart = (
                d for d in range(2, 6) if round(self.low, d) != round(self.high, d)
            )
            spec += f".{next(apart, 2)}f"
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __repr__(self) -> str:
        return format(self)

    def __float__(self) -> float:
        return self.mean

    def _say_which(self, other: Any = None) -> NoReturn:
        raise TypeError(
            f"{self} is a mean with its interval, so say which you mean: "
            "`.mean >= 0.9` for the mean itself, or `.low >= 0.9` to allow for luck"
        )

    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = _say_which


NOT_MEASURED = Estimate(math.nan, math.nan, math.nan, 0)


def wilson(passes: int, n: int) -> Estimate:
    """Wilson's interval for a pass rate.

    Args:
        passes: How many cases passed.
        n: How many were scored.

    Example:
        ev.stats.wilson(8, 10)  # 0.80 [0.49, 0.94]
    """
    if not 0 <= passes <= n:
        raise ValueError(f"{passes} passes in {n} cases is not possible")
    if not n:
        return NOT_MEASURED
    return score_interval(passes / n, passes * (n - passes) / n**2, n)


def interval(scores: Numbers, clusters: Iterable[Hashable] | None = None) -> Estimate:
    """The mean of some scores, with its interval.

    Args:
        scores: Numbers from 0 to 1.
        clusters: For each score, what it shares with others, such as its case's id.
            A cluster is averaged, and counts once.

    Example:
        ev.stats.interval([1, 0.5, 0.75], clusters=["a", "a", "b"])
    """
    values = _within(scores, 0, "scores")
    if clusters is not None:
        groups = defaultdict(list)
        for cluster, value in zip(clusters, values, strict=True):
            groups[cluster].append(value)
        values = [math.fsum(group) / len(group) for group in groups.values()]
    if not len(values):
        return NOT_MEASURED
    return score_interval(*_mean_and_variance(values), len(values))


def score_interval(mean: float, variance: float, n: Any) -> Estimate:
    """Wilson's idea for any score: what share of unseen 0s, or 1s, could be missed?

    On passes and failures this is Wilson's interval. On equal scores it has width.
    """

    def reach(gap: float) -> float:
        # The share w solves (w * gap)^2 = Z^2 / n * the variance once it is mixed in.
        k = Z**2 / n
        a, b, c = gap**2 * (1 + k), k * (variance - gap**2), -k * variance
        return gap * (math.sqrt(b * b - 4 * a * c) - b) / (2 * a) if a else 0.0

    return Estimate(
        mean, max(0.0, mean - reach(mean)), min(1.0, mean + reach(1 - mean)), n
    )


def pass_at_k(trials: Iterable[Sequence[float | None]], k: int) -> Estimate:
    """pass@k: the chance that at least one of k tries passes.

    Args:
        trials: For each case, its scores with one for each trial. Only 1 is a pass.
        k: The number of tries.

    Example:
        ev.stats.pass_at_k(run.trial_scores().values(), 4)
    """
    return interval(
        1 - math.comb(n - passes, k) / math.comb(n, k)
        for passes, n in _passes(trials, k)
    )


def pass_hat_k(trials: Iterable[Sequence[float | None]], k: int) -> Estimate:
    """pass^k: the chance that all of k tries pass.

    Args:
        trials: For each case, its scores with one for each trial. Only 1 is a pass.
        k: The number of tries.

    Example:
        ev.stats.pass_hat_k(run.trial_scores().values(), 4)
    """
    return interval(
        math.comb(passes, k) / math.comb(n, k) for passes, n in _passes(trials, k)
    )


def _passes(trials: Iterable[Sequence[float | None]], k: int) -> list[tuple[int, int]]:
    """Passes and scored trials, for each case that has k or more."""
    cases = [list(scores) for scores in trials]
    if not 1 <= k <= max(map(len, cases), default=k):
        raise ValueError(f"k must be from 1 to the number of trials, not {k}")
    counts = [
        (scores.count(1), sum(s is not None and s == s for s in scores))
        for scores in cases
    ]
    return [(passes, n) for passes, n in counts if n >= k]


def paired_interval(differences: Numbers) -> Estimate:
    """The mean difference, with Bonett and Price's one added flip each way.

    Args:
        differences: For each case, one system's score less the other's.

    Example:
        ev.stats.paired_interval([1, 0, 0, -1, 1])
    """
    values = _within(differences, -1, "differences")
    if not (n := len(values)):
        return NOT_MEASURED
    centre, variance = _mean_and_variance([*values, 1, -1])
    mean, margin = math.fsum(values) / n, Z * math.sqrt(variance / (n + 2))
    low, high = min(mean, centre - margin), max(mean, centre + margin)
    return Estimate(mean, max(-1.0, low), min(1.0, high), n)


def paired_p_value(differences: Numbers) -> float:
    """How often so large a gap would arise if each difference could have either sign.

    For passes and failures this is McNemar's exact test.

    Args:
        differences: For each case, one system's score less the other's.

    Example:
        ev.stats.paired_p_value([1] * 6)  # 0.03125
    """
    import numpy as np

    from .core.counting import of_heads

    values = np.array(_within(differences, -1, "differences"))
    observed = abs(values.sum()) - 1e-8
    sizes, counts = np.unique(np.round(np.abs(values), 12), return_counts=True)
    sizes, counts = sizes[sizes > 0], counts[sizes > 0]
    if observed <= 0 or not len(sizes):
        return 1.0
    if len(sizes) == 1:
        fewer = round((counts[0] - observed / sizes[0]) / 2)
        return _exact_p_value(2 * of_heads(counts[0])[: fewer + 1])
    if (variance := float(counts @ sizes**2)) > MANY * float(np.mean(sizes[-5:] ** 2)):
        return _normal_p_value(observed - sizes[0], variance)
    groups = list(zip(sizes.tolist(), counts.tolist(), strict=True))
    if np.log(counts + 1).sum() > math.log(EXACT_UP_TO):
        return _resampled_p_value(_random_totals(groups), observed)
    totals, chances = np.zeros(1), np.ones(1)
    for size, count in groups:
        positive = np.arange(count + 1)
        totals = np.add.outer(totals, size * (2 * positive - count)).ravel()
        chances = np.outer(chances, of_heads(count)).ravel()
    return _exact_p_value(chances[np.abs(totals) >= observed])


def _random_totals(groups: list[tuple[float, int]]) -> Any:
    """Sums of the differences under random signs. Each group is a size and its count."""
    import numpy as np

    random = np.random.default_rng(0)  # so that one run always gets one verdict
    totals, rest = np.zeros(RESAMPLES), groups[:-MANY]
    for size, count in groups[-MANY:]:
        if count > 1:
            heads = random.binomial(count, 0.5, RESAMPLES)
        else:
            heads = random.integers(0, 2, RESAMPLES, np.int8)
        totals += size * (2 * heads - count)
    if rest:  # the many smallest, all at once
        spread = math.sqrt(sum(count * size**2 for size, count in rest))
        totals += random.normal(0, spread, RESAMPLES)
    return totals


def unpaired_interval(before: Numbers, after: Numbers) -> Estimate:
    """The gap between two means on different cases, by Newcombe's method.

    Args:
        before: One system's scores, from 0 to 1.
        after: The other's. A positive gap favours these.

    Example:
        ev.stats.unpaired_interval([1, 0, 0, 1], [1, 1, 1, 0, 1])
    """
    old, new = interval(before), interval(after)
    if not (old.n and new.n):
        return NOT_MEASURED
    gap = new.mean - old.mean
    below = math.hypot(new.mean - new.low, old.high - old.mean)
    above = math.hypot(new.high - new.mean, old.mean - old.low)
    return Estimate(gap, gap - below, gap + above, old.n + new.n)


def unpaired_p_value(before: Numbers, after: Numbers) -> float:
    """How often so large a gap would arise if the scores were dealt out at random.

    For passes and failures this is Fisher's exact test.

    Args:
        before: One system's scores, from 0 to 1.
        after: The other's, on other cases.

    Example:
        ev.stats.unpaired_p_value([0] * 5, [1] * 5)  # 0.008
    """
    import numpy as np

    from .core.counting import of_passes

    old, new = (np.array(_within(side, 0, "scores")) for side in (before, after))
    pooled = np.append(old, new)
    scores, counts = np.unique(pooled, return_counts=True)
    if not (len(old) and len(new) and len(scores) > 1):
        return 1.0
    if len(scores) == 2:
        chances = of_passes(counts[1], len(new), len(old))
        as_unlikely = chances[np.sum(new == scores[1])] * (1 + 1e-7)
        return _exact_p_value(chances[chances <= as_unlikely])
    fewer = min(old, new, key=len)
    expected = len(fewer) * pooled.mean()
    observed = abs(fewer.sum() - expected) - 1e-8
    if len(fewer) > MANY / 10 and len(scores) > 20:
        variance = len(old) * len(new) * pooled.var() / (len(pooled) - 1)
        return _normal_p_value(observed, variance)
    random = np.random.default_rng(0)
    if len(scores) > 20:
        deals = (random.choice(pooled, len(fewer), False) for _ in range(RESAMPLES))
        totals = np.array([deal.sum() for deal in deals])
    else:
        totals = (
            random.multivariate_hypergeometric(counts, len(fewer), RESAMPLES) @ scores
        )
    return _resampled_p_value(totals - expected, observed)


def drop_p_value(passes: Any, n: int, usual_passes: Any, usual_n: int) -> Any:
    """How often luck alone would leave a new sample with so few passes.

    This is Fisher's exact test, for falls only. Arrays give an array of p-values.

    Args:
        passes: How many of the new sample passed.
        n: The size of the new sample.
        usual_passes: How many passed in the sample that set the usual level.
        usual_n: The size of that sample.

    Example:
        ev.stats.drop_p_value(225, 300, 996, 1200)  # 0.001
    """
    import numpy as np

    from .core.counting import of_passes

    new, usual = np.broadcast_arrays(passes, usual_passes)
    for counts, size in [(new, n), (usual, usual_n)]:
        if not np.isin(counts, np.arange(size + 1)).all():
            raise ValueError(f"passes must be whole numbers from 0 to {size}")
    new, totals = new.astype(int), (new + usual).astype(int)
    found = np.ones(new.shape)
    for total in np.unique(totals):
        at_most, here = of_passes(total, n, usual_n).cumsum(), totals == total
        found[here] = np.minimum(1, at_most[new[here]])
    return found if found.ndim else float(found)


def _exact_p_value(chances: Any) -> float:
    # Twelve digits leave out the rounding errors, so that 1/32 is 0.03125.
    return min(1.0, float(f"{chances.sum():.12g}"))


def _resampled_p_value(totals: Any, observed: float) -> float:
    return (1 + int((abs(totals) >= observed).sum())) / (1 + len(totals))


def _normal_p_value(observed: float, variance: float) -> float:
    return min(1.0, math.erfc(observed / math.sqrt(2 * variance)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Raise p-values so that the chance of any false win among them stays at 5%.

    Args:
        p_values: One for each comparison that was made.

    Example:
        ev.stats.holm([0.01, 0.04])  # [0.02, 0.04]
    """
    adjusted, floor = [0.0] * len(p_values), 0.0
    smallest_first = sorted(range(len(p_values)), key=lambda n: p_values[n])
    for rank, position in enumerate(smallest_first):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[position]))
        adjusted[position] = floor
    return adjusted


def cases_needed(differences: Numbers, alpha: float = ALPHA) -> int | None:
    """About how many cases would show this gap four times in five. None if no gap.

    Args:
        differences: For each case so far, one system's score less the other's.
        alpha: The chance of a false win that the test will allow.

    Example:
        ev.stats.cases_needed([1] * 4 + [-1] + [0] * 15)  # 98
    """
    values = _within(differences, -1, "differences")
    if not len(values) or abs(math.fsum(values)) < 1e-9 * len(values):
        return None
    gap, variance = _mean_and_variance(values)
    strict, power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(0.8)
    z = strict + power
    # The two added flips of paired_interval put about 2 / n on top of the variance.
    root = math.sqrt((z * variance) ** 2 + 8 * gap**2)
    for_interval = z * (z * variance + root) / (2 * gap**2)
    # Connor's size for McNemar's test, corrected because our test is exact.
    spread = strict * math.sqrt(variance + gap**2) + power * math.sqrt(variance)
    grain = min(abs(value) for value in values if abs(value) > 1e-9)
    for_test = ((spread + math.sqrt(spread**2 + 4 * abs(gap) * grain)) / (2 * gap)) ** 2
    for_any_win = math.log2(2 / alpha)
    needed = math.ceil(max(for_interval, for_test, for_any_win, len(values) + 1))
    step = int(10 ** max(0, len(str(needed)) - 2))
    return math.ceil(needed / step) * step


def _within(given: Numbers, lowest: int, what: str) -> list[float]:
    values = list(map(float, given))
    if (
        math.isnan(sum(values))
        or not lowest <= min(values, default=0) <= max(values, default=0) <= 1
    ):
        raise ValueError(
            f"{what} must lie from {lowest} to 1; leave out the unscored ones"
        )
    return values


def _mean_and_variance(values: Sequence[float]) -> tuple[float, float]:
    mean = math.fsum(values) / len(values)
    return mean, math.dist(values, [mean] * len(values)) ** 2 / len(values)
