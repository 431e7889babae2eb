"""How much can an unchanged system differ from its baseline, by luck alone?

docs/coverage.md gives the methods, and tools/simulate_gate.py measures them.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..core.score import SAME
from .candidate import Trials

FALSE_ALARMS = 0.02  # the flips' part of 5%; the paired test takes another 2.5%
STANDARD_ERRORS = 3  # strict, because every category is tested


@dataclass(frozen=True)
class Noise:
    """What a baseline's own trials show of one scorer. A cluster counts as one case."""

    trials: int
    steady: int  # cases that passed in every trial
    varying: int  # cases that passed in some trials and failed in others
    near_misses: int  # of those, the ones that failed only once

    def allowance(self, false_alarms: float = FALSE_ALARMS) -> int:
        """How many cases that passed every trial may fail in one more, by luck.

        A near miss passed all the other trials, so it is a flip that the baseline has
        shown against itself. If nothing has changed, such a lone failure is as likely
        in the new trial as in each old one, and their count is negative binomial.
        """
        if not self.varying:
            return 0
        from scipy.special import betainc

        in_baseline = self.trials / (self.trials + 1)

        def chance_of_at_most(flips: int) -> float:
            return float(betainc(self.near_misses + 1, flips + 1, in_baseline))

        counts = range(self.near_misses + 100)
        return bisect_left(counts, 1 - false_alarms, key=chance_of_at_most)


def noise_in(
    baseline: Trials, pass_mark: float, cluster_of: Callable[[str], str]
) -> Noise:
    """Count the cases that vary. An unscored trial is not evidence of noise."""
    trials = max(map(len, baseline.values()), default=1)
    if trials == 1:
        return Noise(1, 0, 0, 0)  # one trial shows nothing of the kind
    steady, varying, near_misses = set(), set(), set()
    for case_id, scores in baseline.items():
        if None in scores or len(scores) < trials:
            continue
        cluster, failed = cluster_of(case_id), failed_trials(scores, pass_mark)
        if not failed:
            steady.add(cluster)
        elif len(failed) < trials:
            varying.add(cluster)
        if len(failed) == 1:  # turns that fail in the same trial are one mishap
            near_misses.add((cluster, failed[0]))
    return Noise(trials, len(steady), len(varying), len(near_misses))


def failed_trials(scores: Sequence[float | None], pass_mark: float) -> list[int]:
    """The positions of a case's trials that are not shown to pass."""
    mark = pass_mark - SAME
    return [n for n, score in enumerate(scores) if score is None or score < mark]


def has_collapsed(
    before: Sequence[float], after: Sequence[float], trials: tuple[int, int]
) -> bool:
    """Whether a group of cases lost half of its score or more, and not by luck.

    Args:
        before: Each case's score in the baseline.
        after: The same cases' scores now.
        trials: How many trials each of the two runs has.
    """
    was, now = sum(before) / len(before), sum(after) / len(after)
    if not was or now > was / 2 + SAME:
        return False
    # The test of two proportions, which takes every answer for a toss of one coin.
    old, new = (len(before) * count for count in trials)
    pooled = (was * old + now * new) / (old + new)
    error = math.sqrt(pooled * (1 - pooled) * (1 / old + 1 / new))
    return was - now >= STANDARD_ERRORS * error
