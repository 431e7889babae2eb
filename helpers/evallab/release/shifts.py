"""How one scorer's results moved between a baseline and a run."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

from .. import stats
from ..core.score import SAME
from .candidate import Candidate
from .changes import Pairing
from .noise import Noise, failed_trials, has_collapsed, noise_in

if TYPE_CHECKING:
    from ..results.comparison import Comparison

FEWEST_IN_A_CATEGORY = 3


@dataclass(frozen=True)
class Collapse:
    """A category that lost half of its score or more."""

    before: float
    after: float
    fell: list[str]  # case ids


@dataclass(frozen=True)
class Shift:
    """One scorer in both runs. The lists hold case ids."""

    before: stats.Estimate
    after: stats.Estimate
    comparison: Comparison
    broke: list[str]  # passed, and is no longer shown to
    fixed: list[str]
    noise: Noise  # in the baseline
    flips_per_trial: float  # of the cases that passed in every trial of the baseline
    collapsed: dict[str, Collapse]  # by category


def shift_of(
    old: Candidate, new: Candidate, scorer: str, pairing: Pairing, pass_mark: float
) -> Shift:
    """Compare the two on one scorer. Its p-value is not yet corrected for others."""
    before, after = _paired_scores(old, new, scorer, pairing)
    broke, fixed = _flips(old, new, scorer, pass_mark)
    old_trials, new_trials = old.trials(scorer), new.trials(scorer)
    flips = {}  # each one's share of a trial, by cluster and trial
    for case_id in broke:
        scored = [score for score in old_trials[case_id] if score is not None]
        if not failed_trials(scored, pass_mark):
            trials = new_trials.get(case_id, [None])
            for trial in failed_trials(trials, pass_mark):
                flips[new.cluster_of(case_id), trial] = 1 / len(trials)
    clusters = {i: new.cluster_of(i) for i in before} if new.clusters else None
    return Shift(
        old.run.mean(None, scorer),
        new.counted.mean(None, scorer),
        _paired_test(before, after, scorer, clusters),
        broke,
        fixed,
        noise_in(old_trials, pass_mark, new.cluster_of),
        sum(flips.values()),
        _collapses(old, new, before, after),
    )


def corrected(shifts: dict[str, Shift]) -> dict[str, Shift]:
    """With Holm's correction, for falls and gains apart: no gain then sways a fall."""
    falls = {n: s for n, s in shifts.items() if s.comparison.difference.mean < 0}
    gains = {n: s for n, s in shifts.items() if n not in falls}
    result = dict(shifts)
    for side in (falls, gains):
        # The other side's scorers count as tests that found nothing.
        p_values = [shift.comparison.p_value for shift in side.values()]
        p_values += [1.0] * (len(shifts) - len(side))
        for name, p_value in zip(side, stats.holm(p_values), strict=False):
            comparison = replace(
                side[name].comparison, p_value=p_value, comparisons=len(shifts)
            )
            result[name] = replace(side[name], comparison=comparison)
    return result


def _paired_test(
    before: dict[str, float],
    after: dict[str, float],
    scorer: str,
    clusters: dict[str, str] | None,
) -> Comparison:
    # These import NumPy, which is slow to load.
    from ..results.comparison import compare_sides
    from ..results.pairing import Scores, Side

    old, new = (
        Side(list(scores), {scorer: Scores.of([*scores.values()])}, {})
        for scores in (before, after)
    )
    return compare_sides(old, new, ("baseline", "now", scorer), clusters)


def _paired_scores(
    old: Candidate, new: Candidate, scorer: str, pairing: Pairing
) -> tuple[dict[str, float], dict[str, float]]:
    """Each case's score then and now, such that no gap in the run can hide a fall."""
    before, after = {}, {}
    least, certain = old.certain(scorer), new.certain(scorer)
    changed = set(pairing.changed)
    for case_id, trials in old.trials(scorer).items():
        unknown = trials.count(None) / len(trials)
        if unknown == 1:
            continue
        now = certain.get(case_id, 0.0)  # a deleted case counts as failed
        was = least[case_id]
        if unknown:  # only what its unscored trials cannot explain is a change
            lowest, highest = was, was + unknown
            was = min(max(now, lowest), highest)
        before[case_id] = was
        # An edited case may have been made easier, so it can fall but not gain.
        after[case_id] = min(now, was) if case_id in changed else now
    return before, after


def _flips(
    old: Candidate, new: Candidate, scorer: str, pass_mark: float
) -> tuple[list[str], list[str]]:
    """The cases that went from pass to fail, and those that went from fail to pass."""
    broke, fixed = [], []
    least, certain = old.certain(scorer), new.certain(scorer)
    mark = pass_mark - SAME
    for case_id, trials in old.trials(scorer).items():
        scored = len(trials) - trials.count(None)
        if not scored:
            continue
        was, now = least[case_id], certain.get(case_id, 0.0)
        passed = was * len(trials) / scored >= mark  # on the trials that were scored
        if passed and now < min(mark, was - SAME):
            broke.append(case_id)
        elif not passed and now >= mark:
            fixed.append(case_id)
    return broke, fixed


def _collapses(
    old: Candidate, new: Candidate, before: dict[str, float], after: dict[str, float]
) -> dict[str, Collapse]:
    members = defaultdict(list)
    for case_id in before:
        case = old.answers[case_id][0].case
        category = case.category
        if not category and case_id in new.answers:
            category = new.answers[case_id][0].case.category
        if category:
            members[category].append(case_id)
        # A classifier's sheet often has its classes in `expected` and nowhere else.
        if isinstance(case.expected, str) and case.expected not in ("", category):
            members[f'the cases that expect "{case.expected}"'].append(case_id)
    trials = old.run.settings["trials"], new.run.settings["trials"]
    collapsed = {}
    for category, ids in members.items():
        was = new.by_cluster({i: before[i] for i in ids})
        now = new.by_cluster({i: after[i] for i in ids})
        if len(was) >= FEWEST_IN_A_CATEGORY and has_collapsed(was, now, trials):
            fell = [i for i in ids if after[i] < before[i] - SAME]
            collapsed[category] = Collapse(fmean(was), fmean(now), fell)
    return collapsed
