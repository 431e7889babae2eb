"""The checks on a scorer's mean, over a whole run and in each category."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, pvariance

from .. import stats
from ..core.case import column_name
from ..core.keywords import label_key
from ..core.score import SAME
from ..core.text import counted, listed
from ..results.results import COMBINED
from .bars import EACH, Bars
from .candidate import Candidate, Failure
from .checks import Check, Decision, go_if, in_run, no_such_scorer, not_measured
from .gaps import ADVICE


def means(candidates: list[Candidate], bars: Bars) -> Iterator[Check]:
    """The quality, trajectory and red-team bars."""
    for kind, least_by_scorer in bars.means.items():
        for scorer, least in least_by_scorer.items():
            bar = f"{kind.replace('_', ' ')}, {scorer}"
            if not (readers := _readers(candidates, scorer)):
                yield no_such_scorer(bar, scorer, candidates)
            for candidate, name in readers:
                label = in_run(bar, candidate, candidates)
                by_interval = kind == "quality"
                decision, reason = _against(candidate, name, least, by_interval)
                below = candidate.below(name, least) if decision == "NO-GO" else []
                failures = [candidate.failure(case_id, [name]) for case_id in below]
                yield Check(label, decision, reason, failures)
                if kind == "quality" and decision != "NO-GO":
                    yield from _left_behind(label, candidate, name, least, bars)


def _readers(candidates: list[Candidate], scorer: str) -> list[tuple[Candidate, str]]:
    """Each run that has this scorer, and its spelling. "combined" is the first's."""
    if column_name(scorer) == COMBINED:
        candidates = candidates[:1]
    return [(each, name) for each in candidates if (name := each.find(scorer))]


def _against(
    candidate: Candidate, scorer: str, least: float, by_interval: bool
) -> tuple[Decision, str]:
    trials = candidate.trials(scorer).values()
    unscored = sum(scores.count(None) for scores in trials)
    unexplained = candidate.unexplained.get(scorer, ())
    if unscored == sum(map(len, trials)) or len(unexplained) == len(trials):
        return "NO-GO", "Nothing was measured: no answer has a score."
    # Dropping the cases that fail must not lift a mean.
    missing = candidate.dropped(scorer)
    failed = {case.id: 0.0 for case in missing}
    scores = candidate.by_cluster(candidate.certain(scorer) | failed)
    mean, unit = stats.interval(scores), candidate.unit
    said = f"{shown(mean, least)} over {counted(mean.n, unit)}"
    if missing:
        said += f" (counting as failed {counted(len(missing), 'case')} that only the baseline has)"
    if others := len(candidate.answers) - len(trials):
        said += f" (it does not apply to {others:,} more)"
    if unscored:
        measured = candidate.counted.mean(None, scorer)
        said = f"{measured} with {unscored:,} unscored. At worst, {said}"
    advice = _on_gaps(candidate, scorer)
    if not mean.mean >= least - SAME:
        return "NO-GO", f"{said} is below {least:g}.{advice}"
    if mean.low >= least - SAME or not by_interval:
        return "GO", f"{said} meets {least:g}.{advice}"
    if needed := cases_for_go(scores, least):
        limit = f"At these scores GO needs {counted(needed, unit)}."
    else:
        limit = "No number of cases gives GO at a mean that only equals the bar."
    reason = f"{said} meets {least:g}, but its interval does not. {limit}{advice}"
    return "CONDITIONAL", reason


def _on_gaps(candidate: Candidate, scorer: str) -> str:
    """What to add to a reason, if unexplained gaps were counted as failures."""
    told = [
        f"{name} did not apply to {counted(len(ids), 'case')}"
        for name, ids in sorted(candidate.unexplained.items())
        if ids and scorer in (name, COMBINED)
    ]
    if not told:
        return ""
    return (
        f" Counted as failed, since the answers may be the cause: {listed(told)}. "
        f"{ADVICE} The checks column can also leave a case out."
    )


def cases_for_go(scores: Sequence[float], least: float) -> int | None:
    """How many cases in all, scoring like these, lift the interval to the bar."""
    mean = fmean(scores)
    margin = mean - least
    if not margin > SAME:
        return None
    # stats.interval solved for n. This share of unseen 0s brings the mean to the bar.
    share = margin / mean
    variance = (1 - share) * (pvariance(scores) + share * mean**2)
    return math.ceil(stats.Z**2 * variance / margin**2)


def _left_behind(
    bar: str, candidate: Candidate, scorer: str, least: float, bars: Bars
) -> Iterator[Check]:
    """A mean can meet its bar while one category fails outright. That is no GO."""
    own_bars = _with_own_bars(candidate, scorer, bars)
    told, failures = [], []
    for category, scores in _by_category(candidate, scorer).items():
        mean = stats.interval(candidate.by_cluster(scores))
        if mean.high < least / 2 and not own_bars & {EACH, label_key(category)}:
            told.append(f"{category} {mean}")
            failures += _below(candidate, scorer, scores, least)
    if told:
        reason = (
            f"Under half of {least:g}: {listed(told, 5)}. "
            "Give such a category a bar of its own, to block it or to accept it."
        )
        yield Check(f"{bar}, by category", "CONDITIONAL", reason, failures)


def categories(candidates: list[Candidate], bars: Bars) -> Iterator[Check]:
    """The bars for categories. Those have few cases, so the mean alone decides."""
    for category, least_by_scorer in bars.categories.items():
        for scorer, least in least_by_scorer.items():
            bar = f"category {category}, {scorer}"
            if not (readers := _readers(candidates, scorer)):
                yield no_such_scorer(bar, scorer, candidates)
                continue
            found = [
                _in_groups(in_run(bar, each, candidates), each, name, groups, least)
                for each, name in readers
                if (groups := _groups_for(category, each, name, bars))
            ]
            yield from found or [not_measured(bar, f"{scorer} scored no such category")]


Groups = dict[str, dict[str, float]]  # scores by category, then by case id


def _by_category(candidate: Candidate, scorer: str) -> Groups:
    groups: Groups = defaultdict(dict)
    old = candidate.baseline.cases if candidate.baseline is not None else ()
    was_in = {case.id: case.category for case in old}
    for case_id, score in candidate.certain(scorer).items():
        category = candidate.answers[case_id][0].case.category
        groups[category][case_id] = score
        # Moving the cases that fail must not lift the category that they were in.
        if (was := was_in.get(case_id)) and label_key(was) != label_key(category):
            groups[was][case_id] = score
    for case in candidate.dropped(scorer):
        groups[case.category][case.id] = 0.0
    uncategorised = groups.pop("", {})
    if groups and uncategorised:
        groups["(no category)"] = uncategorised
    return groups


def _groups_for(category: str, candidate: Candidate, scorer: str, bars: Bars) -> Groups:
    groups = _by_category(candidate, scorer)
    if label_key(category) != EACH:
        return {n: g for n, g in groups.items() if label_key(n) == label_key(category)}
    own_bars = _with_own_bars(candidate, scorer, bars) - {EACH}
    return {n: g for n, g in groups.items() if label_key(n) not in own_bars}


def _with_own_bars(candidate: Candidate, scorer: str, bars: Bars) -> set[str]:
    """The categories that have a bar on this scorer."""
    return {
        label_key(category)
        for category, scorers in bars.categories.items()
        if scorer in map(candidate.find, scorers)
    }


def _below(
    candidate: Candidate, scorer: str, scores: dict[str, float], least: float
) -> list[Failure]:
    return [
        candidate.failure(case_id, [scorer])
        for case_id, score in scores.items()
        if score < least - SAME and case_id in candidate.answers
    ]


def _in_groups(
    bar: str, candidate: Candidate, scorer: str, groups: Groups, least: float
) -> Check:
    found = {
        name: stats.interval(candidate.by_cluster(scores))
        for name, scores in groups.items()
    }
    short, reason = lowest_against(found, least)
    failures = []
    for name in short:
        failures += _below(candidate, scorer, groups[name], least)
    if lacking := sum(i not in candidate.answers for g in groups.values() for i in g):
        reason += f" That counts as failed {lacking:,} that only the baseline has."
    return Check(bar, go_if(not short), reason + _on_gaps(candidate, scorer), failures)


def lowest_against(
    figures: dict[str, stats.Estimate], least: float
) -> tuple[list[str], str]:
    """Which of these figures miss the bar, lowest first, and a sentence about them."""
    ranked = sorted(figures, key=lambda name: figures[name].mean)
    short = [name for name in ranked if not figures[name].mean >= least - SAME]
    told = [f"{name} {shown(figures[name], least)}" for name in short or ranked[:1]]
    if short:
        return short, f"Below {least:g}: {listed(told, 5)}."
    if len(figures) == 1:
        return short, f"{told[0]} meets {least:g}."
    return short, f"All {len(figures)} meet {least:g}. The lowest is {told[0]}."


def shown(mean: stats.Estimate, least: float) -> str:
    """With enough digits that a figure just under the bar does not seem to reach it."""
    under = [value for value in (mean.mean, mean.low) if value < least - SAME]
    digits = 2
    while digits < 9 and any(round(value, digits) >= least for value in under):
        digits += 1
    return format(mean, f".{digits}f" if digits > 2 else "")
