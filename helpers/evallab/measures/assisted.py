"""A pass rate from a few labels, sharpened by a judge's verdicts on many more cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..core.score import Score
from ..stats import Estimate, wilson
from .readings import Verdicts, by_id, of_labelled, read_passes

# Each group gets this much of a pass and of a failure, since its few labels may have
# missed the judge's rare errors. Without it, a very good judge is trusted too far.
PADDING = 0.5
# A little under 2.5%, because counts move in steps, and coverage dips between them.
TAIL = 0.023
# The chances below which a verdict's share of the labels is doubted, and refused.
SUSPECT, REFUSED = 0.005, 1e-5


@dataclass(frozen=True, repr=False)
class AssistedRate(Estimate):
    """The estimate, with what the labels and the judge each say alone."""

    labels_alone: Estimate
    judged: Estimate
    unscored: int

    def __str__(self) -> str:
        return (
            f"Pass rate {self:.2f}, from {self.labels_alone.n:,} labels and "
            f"{self.judged.n:,} verdicts ({self.unscored:,} unscored). The labels alone "
            f"say {self.labels_alone}, and the judge alone {self.judged}."
        )

    __repr__ = __str__


def estimate_rate(verdicts: Verdicts, labels: Verdicts) -> AssistedRate:
    """The true pass rate, from labels on a random sample of the judged cases.

    This is prediction-powered inference. The judge sorts the cases into those that it
    passes, fails and leaves unscored, and the labels give each group's true rate. A poor
    judge makes the interval no narrower than the labels alone, and never biases it.

    Args:
        verdicts: The judge's verdict on every case, by id: pass or fail, or a score from
            0 to 1, or None.
        labels: Pass or fail by id, for a *random* sample of those cases. If you chose
            which to label, or they are other cases, use `corrected_rate`.

    Example:
        ev.estimate_rate(run.scores(scorer="judge"), {"c17": True, "c42": False})
    """
    verdicts, labels = by_id(verdicts), by_id(labels)
    if not (isinstance(verdicts, Mapping) and isinstance(labels, Mapping)):
        raise ValueError("give verdicts and labels both as dicts by case id")
    groups = {case_id: _group(verdict) for case_id, verdict in verdicts.items()}
    sample = zip(of_labelled(groups, labels), read_passes(labels), strict=True)
    known = [(group, truth) for group, truth in sample if truth is not None]
    if not known:
        raise ValueError("there are no labels; label a random sample of the cases")
    return from_counts(
        Counter(groups.values()),
        Counter(group for group, _ in known),
        Counter(group for group, truth in known if truth),
    )


def from_counts(
    sizes: Mapping[Any, int], labelled: Mapping[Any, int], passed: Mapping[Any, int]
) -> AssistedRate:
    """The same, from each verdict's count of cases, of labels and of labelled passes."""
    total, unscored = sum(sizes.values()), sizes.get(None, 0)
    judged = wilson(sizes.get(True, 0), total - unscored)
    alone = wilson(sum(passed.values()), sum(labelled.values()))
    best = _weighted(sizes, labelled, passed)
    is_much_wider = best.high - best.low > 1.04 * (alone.high - alone.low)
    if _looks_random(sizes, labelled) and is_much_wider:
        best = alone
    return AssistedRate(best.mean, best.low, best.high, total, alone, judged, unscored)


def _weighted(
    sizes: Mapping[Any, int], labelled: Mapping[Any, int], passed: Mapping[Any, int]
) -> Estimate:
    """Each group's rate among its labels, weighted by the group's size."""
    from scipy.special import betaincinv

    total, overall = sum(sizes.values()), sum(passed.values()) / sum(labelled.values())
    rate = centre = variance = squares = 0.0
    for group, size in sizes.items():
        share, n, passes = size / total, labelled[group], passed[group]
        rate += share * (passes / n if n else overall)
        padded = (passes + PADDING) / (n + 2 * PADDING)
        centre += share * padded
        squares += share * padded**2
        variance += share**2 * padded * (1 - padded) / (n + 2 * PADDING)
    variance += (squares - centre**2) / total  # the groups' sizes are a sample too
    # The beta distribution with this centre and variance, which leans as the data do.
    weight = max(centre * (1 - centre) / variance - 1, 1e-3)
    low, high = betaincinv(centre * weight, (1 - centre) * weight, [TAIL, 1 - TAIL])
    return Estimate(rate, min(rate, float(low)), max(rate, float(high)), total)


def _looks_random(sizes: Mapping[Any, int], labelled: Mapping[Any, int]) -> bool:
    """Whether the labels fall on the verdicts as a random sample would.

    If not, their plain mean is biased. Weighting the groups fixes that, so long as each
    group has some labels.
    """
    from scipy.special import bdtr

    total, n = sum(sizes.values()), sum(labelled.values())
    so_few = {group: bdtr(labelled[group], n, sizes[group] / total) for group in sizes}
    if any(chance < REFUSED and not labelled[g] for g, chance in so_few.items()):
        raise ValueError(
            "the labels are not a random sample, since one common verdict has none. "
            "Label some cases of each verdict"
        )
    return bool(min(so_few.values()) >= SUSPECT)


def _group(verdict: Any) -> bool | None:
    value: Any = verdict.value if isinstance(verdict, Score) else verdict
    with suppress(TypeError, ValueError):
        if 0 < float(value) < 1:
            return float(value) >= 0.5
    return read_passes([value])[0]
