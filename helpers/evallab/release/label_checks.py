"""The checks against a column of labels: a classifier's figures, and a judge's kappa."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..calibration import agreement
from ..core.keywords import label_key
from ..core.score import SAME
from ..core.text import counted, listed
from ..measures.readings import read_passes
from ..results.classification import Classification, classification
from ..results.results import Result
from ..stats import Estimate
from .bars import EACH, AgreementBar, ClassificationBar
from .candidate import Candidate, has
from .checks import Check, go_if, no_such_scorer, not_measured
from .mean_checks import lowest_against, shown


def classes(candidate: Candidate, bar: ClassificationBar) -> Iterator[Check]:
    """Each missing answer counts as the wrong label that does the most harm."""
    answers = [each for each in candidate.run.results if has(each.case, bar.label)]
    if not answers:
        yield not_measured("classification", f"no case has a label in {bar.label}")
        return
    sizes = Counter(candidate.cluster_of(answer.case.id) for answer in answers).values()
    # Dropping the hard cases, or their labels, must not lift a figure.
    lost = candidate.without_label(bar.label)
    trials = range(1, candidate.run.settings["trials"] + 1)
    answers += [
        Result(c, candidate.name, n, None, "", {}) for c in lost for n in trials
    ]
    run = replace(candidate.run, results=answers)
    found = classification(run, label=bar.label, field=bar.field).at_worst()
    if candidate.clusters:  # the size of the cluster that an average answer is in
        found = replace(found, trials=sum(n * n for n in sizes) / sum(sizes))
    for check in _against_bars(found, bar, candidate.unit):
        if lost:
            note = f"That counts as wrong {len(lost):,} that only the baseline labels."
            check = replace(check, reason=f"{check.reason} {note}")
        yield check


def _against_bars(
    found: Classification, bar: ClassificationBar, unit: str
) -> Iterator[Check]:
    if bar.macro_f1 is not None:
        mistakes = _commonest_mistakes(found, found.classes)
        yield _by_interval("macro-F1", found.macro_f1, bar.macro_f1, unit, mistakes)
    for figure, least_by_class in bar.per_class.items():
        own_bars = set(map(label_key, least_by_class))
        for wanted, least in least_by_class.items():
            figures = {
                name: getattr(scores, figure)
                for name, scores in found.by_class.items()
                if label_key(name) == label_key(wanted)
                or (label_key(wanted) == EACH and label_key(name) not in own_bars)
            }
            name = f"{figure}, {wanted}"
            if figures:
                short, reason = lowest_against(figures, least)
                if short:
                    reason += _commonest_mistakes(found, short)
                yield Check(name, go_if(not short), reason)
            else:
                yield not_measured(name, f"no case has such a label in {bar.label}")


def kappa(candidate: Candidate, bar: AgreementBar) -> Check:
    """Whether a scorer's marks agree with people's, on the cases that they labelled."""
    name, run = f"agreement, {bar.scorer}", candidate.run
    scorer = candidate.find(bar.scorer)
    if scorer is None or scorer not in run.scorers:
        return no_such_scorer(name, bar.scorer, [candidate])
    cases = [case for case in run.cases if has(case, bar.label)]
    if not cases:
        return not_measured(name, f"no case has a label in {bar.label}")
    marks, trials = run.marks(None, scorer), run.trial_scores(None, scorer)
    lacking = [case.id for case in cases if None in trials.get(case.id, [None])]
    if lacking := lacking + [case.id for case in candidate.without_label(bar.label)]:
        return Check(
            name, "NO-GO", f"A mark or a label is missing for {listed(lacking)}."
        )
    given = [marks[case.id] for case in cases]
    labels = [case[bar.label] for case in cases]
    groups = [candidate.cluster_of(case.id) for case in cases]
    try:
        if (scale := run.scorers[scorer].scale or (0, 1)) == (0, 1):
            labels = [
                label if label is None else int(label) for label in read_passes(labels)
            ]
        # On two marks, the weighted kappa is Cohen's.
        found = agreement(given, labels, groups, scale=scale).weighted_kappa
    except ValueError as error:
        return not_measured(name, str(error))
    if not found.n:
        return not_measured(name, "kappa needs both good and bad answers")
    return _by_interval(name, found, bar.kappa, "case")


def _by_interval(
    bar: str, found: Estimate, least: float, unit: str, if_below: str = ""
) -> Check:
    said = f"{shown(found, least)} over {counted(found.n, unit)}"
    if found.low >= least - SAME:
        return Check(bar, "GO", f"{said} meets {least:g}.")
    if found.mean >= least - SAME:
        reason = f"{said} meets {least:g}, but its interval does not."
        return Check(bar, "CONDITIONAL", reason)
    return Check(bar, "NO-GO", f"{said} is below {least:g}.{if_below}")


def _commonest_mistakes(found: Classification, among: list[str]) -> str:
    names = set(among)
    told = [
        f'{true} answered as "{given}" ({count:,})'
        for true, given, count in found.confusions
        if names & {true, given}
    ]
    return f" Commonest mistakes: {'; '.join(told[:3])}."
