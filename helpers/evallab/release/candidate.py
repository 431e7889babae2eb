"""The one system that a release is about, and its scores as the gate counts them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from statistics import fmean

from ..core.case import Case, column_name
from ..core.errors import EvalError
from ..core.keywords import label_key
from ..core.score import SAME
from ..results.results import COMBINED, Result
from ..runs.run import Run, load_run
from . import gaps

Saved = Run | str | PathLike[str]
Trials = dict[str, list[float | None]]  # by case id; None is unscored


@dataclass(frozen=True, slots=True)
class Failure:
    """A case that is to blame for a check's decision."""

    case: Case
    why: str
    output: str | None = None


class Candidate:
    """One system's part of a run.

    Args:
        source: A run, or the path of a saved one.
        system: Which system, if the run has several.
        safety: Further scorers to count as safety scorers, as a bars file spells them.
        baseline: The accepted run, which shows what each scorer should apply to.
        is_accepted: Whether this is itself a baseline, whose gaps need no reason.
        clusters: The column that groups its cases, if they are not independent.
    """

    def __init__(
        self,
        source: Saved,
        system: str | None = None,
        safety: Sequence[str] = (),
        *,
        baseline: Run | None = None,
        is_accepted: bool = False,
        clusters: str = "",
    ) -> None:
        run = all_systems = opened(source)
        if system is None and len(run.systems) == 1:
            system = next(iter(run.systems))
        if system is None or system not in run.systems:
            where = "The run" if source is run else source
            raise EvalError(
                f"{where} has {', '.join(run.systems)}. Name one of them as the system."
            )
        if len(run.systems) > 1:
            alone = {system: run.systems[system]}
            run = replace(run, systems=alone, results=run.answers_of(system))
        wanted = set(map(column_name, safety))
        self.named_for_safety = [
            name
            for name in run.scorers
            if column_name(name) in wanted or COMBINED in wanted
        ]
        self.name = system
        self.run = run.with_safety(self.named_for_safety)
        self.parts = [n for n, info in self.run.scorers.items() if not info.safety]
        self.baseline = baseline
        self.clusters = clusters
        self.unexplained: dict[str, set[str]] = {}  # case ids by scorer; see gaps.py
        self.counted = self._with_gaps_closed(all_systems, is_accepted)
        self.trials = cache(self._trials)
        self.certain = cache(self._certain)

    @property
    def measures(self) -> list[str]:
        """The scorers, and "combined" if it differs from them."""
        if len(self.parts) > 1:
            return [*self.run.scorers, COMBINED]
        return list(self.run.scorers)

    @cached_property
    def answers(self) -> dict[str, list[Result]]:
        """By case id, one for each trial."""
        answers = defaultdict(list)
        for result in self.counted.results:
            answers[result.case.id].append(result)
        return dict(answers)

    def find(self, scorer: str) -> str | None:
        """This run's spelling of a scorer. With one scorer, "combined" is that one."""
        if scorer in self.run.scorers:
            return scorer
        if column_name(scorer) == COMBINED and len(self.parts) == 1:
            return self.parts[0]
        spellings = {column_name(name): name for name in self.measures}
        return spellings.get(column_name(scorer))

    def _trials(self, scorer: str) -> Trials:
        return self.counted.trial_scores(self.name, scorer)

    def _certain(self, scorer: str) -> dict[str, float]:
        """The least that each case can have scored: an unscored answer never helps."""
        return {
            case_id: sum(filter(None, trials)) / len(trials)
            for case_id, trials in self.trials(scorer).items()
        }

    def cluster_of(self, case_id: str) -> str:
        """What a case of this run, or of its baseline, counts as one with."""
        if not self.clusters:
            return case_id
        is_gone = case_id not in self.answers
        run = self.baseline if is_gone and self.baseline is not None else self.run
        if has(case := run.cases[case_id], self.clusters):
            return label_key(case[self.clusters])
        if is_gone:
            return case_id
        raise EvalError(
            f"The bars group cases by {self.clusters}, but {case_id} has none."
        )

    def by_cluster(self, scores: Mapping[str, float]) -> list[float]:
        """Each cluster's mean, from scores by case id."""
        if not self.clusters:
            return list(scores.values())
        groups = defaultdict(list)
        for case_id, score in scores.items():
            groups[self.cluster_of(case_id)].append(score)
        return list(map(fmean, groups.values()))

    @property
    def unit(self) -> str:
        return "cluster" if self.clusters else "case"

    def below(self, scorer: str, mark: float) -> list[str]:
        """The cases that are not shown to reach the mark."""
        scores = self.certain(scorer)
        return [case_id for case_id in scores if not scores[case_id] >= mark - SAME]

    def failure(self, case_id: str, scorers: Sequence[str]) -> Failure:
        """What went wrong in a case, told by its worst trial."""
        if COMBINED in scorers:
            scorers = list(dict.fromkeys([*scorers, *self.parts]))

        def faults(answer: Result) -> list[str]:
            return [
                f"{name}: {score.reason or score.shown}"
                for name, score in answer.scores.items()
                if name in scorers and score.applies and score.value != 1
            ]

        answers = self.answers[case_id]
        worst = max(answers, key=lambda answer: len(faults(answer)))
        why = f"no answer: {worst.error}" if worst.error else "; ".join(faults(worst))
        why = why or f"{', '.join(scorers)}: {gaps.STOPPED}"
        if len(answers) > 1:
            why = f"trial {worst.trial}, {why}"
        return Failure(worst.case, why, worst.output)

    def dropped(self, scorer: str) -> list[Case]:
        """The cases that the baseline scored and this run lacks."""
        old = self.baseline
        if old is None or not (scorer in old.scorers or scorer == COMBINED):
            return []
        lacking = [case for case in old.cases if case.id not in self.answers]
        if not (lacking and self._shares_cases):
            return []
        if scorer == COMBINED:
            return lacking
        scored = old.trial_scores(None, scorer)
        return [case for case in lacking if case.id in scored]

    def without_label(self, column: str) -> list[Case]:
        """The baseline's cases with a label there, which this run lacks or left blank."""
        if self.baseline is None or not self._shares_cases:
            return []
        labelled = {case.id for case in self.run.cases if has(case, column)}
        return [
            c for c in self.baseline.cases if has(c, column) and c.id not in labelled
        ]

    @cached_property
    def _shares_cases(self) -> bool:
        """If not, the baseline is of another set, which the regression bar blocks."""
        old = self.baseline
        return old is not None and any(case.id in self.answers for case in old.cases)

    def _with_gaps_closed(self, all_systems: Run, is_accepted: bool) -> Run:
        witnesses = [self.run if is_accepted else all_systems]
        if self.baseline is not None:
            witnesses.append(self.baseline)
        due = {}
        for name in gaps.scorers_with_gaps(self.run):
            due[name] = dict.fromkeys(gaps.scored_in(witnesses, name), gaps.STOPPED)
            if not is_accepted:
                ids = gaps.unexplained(self.run, name, self.baseline) - due[name].keys()
                self.unexplained[name] = ids
                due[name] |= dict.fromkeys(ids, gaps.UNEXPLAINED)
        return gaps.closed(self.run, due, self.named_for_safety) if due else self.run


def has(case: Case, column: str) -> bool:
    """Whether the case has something in that column."""
    return case.get(column) not in (None, "")


def opened(source: Saved) -> Run:
    """A run as it is, or read from its path."""
    if not isinstance(source, Run | str | PathLike):
        raise EvalError(
            f"Give a run, or the path of a saved one, not {type(source).__name__}."
        )
    try:
        return source if isinstance(source, Run) else load_run(source)
    except FileNotFoundError:
        raise EvalError(f"There is no saved run at {source}.") from None
