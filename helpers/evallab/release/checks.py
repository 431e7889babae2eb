"""A check is what one bar decides. Here are those on gaps, safety, cost and time.

Each tests for success, so that what was not measured cannot pass.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.case import column_name
from ..core.score import SAME
from ..core.text import counted, listed
from ..pricing import contacts_of, costs
from ..results.results import COMBINED, Result
from ..results.safety import safety_of
from .bars import Bars, allowed_of
from .candidate import Candidate, Failure, has
from .gaps import ADVICE, UNCOVERED

Decision = Literal["GO", "CONDITIONAL", "NO-GO"]


@dataclass(frozen=True)
class Check:
    """What one bar decides by itself, why, and the cases to blame."""

    bar: str
    decision: Decision
    reason: str
    failures: Sequence[Failure] = ()

    def __str__(self) -> str:
        return f"{self.bar}: {self.reason}"

    def __bool__(self) -> bool:
        return self.decision == "GO"

    @property
    def case_ids(self) -> list[str]:
        return [failure.case.id for failure in self.failures]


def go_if(met: bool) -> Decision:
    return "GO" if met else "NO-GO"


def not_measured(bar: str, why: str) -> Check:
    return Check(bar, "NO-GO", f"Nothing was measured: {why}.")


def no_such_scorer(bar: str, scorer: str, candidates: list[Candidate]) -> Check:
    known = dict.fromkeys(name for each in candidates for name in each.measures)
    return not_measured(
        bar, f"no scorer is called {scorer}. The run has {', '.join(known) or 'none'}"
    )


def in_run(bar: str, candidate: Candidate, candidates: list[Candidate]) -> str:
    """A bar's name, with the run that it read if there are several."""
    if len(candidates) == 1:
        return bar
    return f"{bar}, run {candidates.index(candidate) + 1}"


def completeness(candidates: list[Candidate], bars: Bars) -> Iterator[Check]:
    """Every run is finished, and few enough of its answers lack a score."""
    if not all(candidate.run.results for candidate in candidates):
        yield Check("cases", "NO-GO", "A run has no cases.")
    if not all(candidate.run.complete for candidate in candidates):
        yield Check("cases", "NO-GO", "A run was interrupted. Run it again to finish.")
    answers = [result for each in candidates for result in each.counted.results]
    unscored = [
        Failure(result.case, why, result.output)
        for result in answers
        if (why := _why_unscored(result, bars))
    ]
    allowed = allowed_of(bars.allowed_unscored, len(answers))
    reason = (
        f"{len(answers) - len(unscored):,} of {counted(len(answers), 'answer')} "
        f"scored, {len(unscored):,} unscored; {allowed or 'none'} allowed."
    )
    yield Check("unscored", go_if(len(unscored) <= allowed), reason, unscored)


def _why_unscored(result: Result, bars: Bars) -> str:
    if result.error:
        return result.error
    if not result.scores:  # a run needs no scorer if the bars read its labels
        is_labelled = bars.classification and has(
            result.case, bars.classification.label
        )
        return "" if is_labelled else UNCOVERED.reason
    causes = []
    for name, score in result.scores.items():
        if score is UNCOVERED:
            return score.reason
        if score.value is None and score.applies:
            causes.append(f"{name}: {score.reason}")
    return "; ".join(causes)


def safety(candidates: list[Candidate], named: list[str]) -> Iterator[Check]:
    """Ask the safety policy about every run, whether or not the bars name a scorer."""
    for scorer in named:
        means_all = column_name(scorer) == COMBINED and candidates[0].run.scorers
        if not (means_all or any(each.find(scorer) for each in candidates)):
            yield no_such_scorer("safety", scorer, candidates)
    for candidate in candidates:
        found = safety_of(candidate.counted)
        bar = in_run("safety", candidate, candidates)
        if unmarked := _unmarked_dimensions(candidate):
            yield not_measured(bar, f"the rubric has no dimension {listed(unmarked)}")
        if found.status == "not checked":
            continue
        idle = [n for n in candidate.named_for_safety if not candidate.trials(n)]
        if idle and not found.unsafe:
            yield not_measured(bar, f"{listed(idle)} applied to no answer")
            continue
        failures: dict[str, Failure] = {}
        for result, why in [*found.unsafe, *found.unchecked]:
            if candidate.run.settings["trials"] > 1:
                why = f"trial {result.trial}, {why}"
            failure = Failure(result.case, why, result.output)
            failures.setdefault(result.case.id, failure)
        reason = f"{found.status.capitalize()}. {found.detail}"
        for name, ids in sorted(candidate.unexplained.items()):
            if ids and candidate.run.scorers[name].safety:
                reason += (
                    f" {name} did not apply to {counted(len(ids), 'case')}. {ADVICE}"
                )
        yield Check(bar, go_if(not found.blocks_release), reason, [*failures.values()])


def _unmarked_dimensions(candidate: Candidate) -> list[str]:
    """Those that the safety rules set a lowest mark for, and the run's rubric lacks."""
    abouts = [info.about for info in candidate.run.scorers.values()]
    if not any("rubric_dimension" in about for about in abouts):
        return []
    marked = {about.get("rubric_dimension") for about in abouts}
    marked.update(map(column_name, candidate.run.scorers))
    wanted = (name for about in abouts for name in about.get("lowest_marks", {}))
    return sorted({name for name in wanted if name not in marked})


def spending(candidate: Candidate, bars: Bars) -> Iterator[Check]:
    """Cost and latency. Being over a limit is CONDITIONAL, and so is not knowing."""
    run = candidate.run
    if not (bars.cost or bars.latency) or not run.results:
        return
    found = costs(run, bars.prices, clock=bars.clock)
    cost, causes = found[candidate.name], " ".join(found.caveats)
    is_function = run.systems[candidate.name]["kind"] == "function"
    # A function that failed halfway has paid for only a part of its answer.
    failed = sum(bool(result.error) for result in run.results) if is_function else 0
    unlisted = [c for c in contacts_of(run, candidate.name) if c not in bars.not_models]
    for figure, most in bars.cost.items():
        amount = getattr(cost, figure)
        said = "No success, so the cost" if math.isinf(amount.mean) else f"{amount:.3g}"
        if bars.prices and bars.prices.example:
            said += " (invented example prices)"
        bar = f"cost, {figure.replace('_', ' ')}"
        check = _within(bar, amount.mean, said, most, cost.unpriced or failed, causes)
        if check and unlisted:
            reason = (
                f"{check.reason} But it also used {listed(unlisted)}. If no model is "
                f"behind that, add `not_models: [{', '.join(unlisted)}]` under cost."
            )
            check = Check(bar, "CONDITIONAL", reason)
        yield check
    for figure, most in bars.latency.items():
        seconds = getattr(cost, figure)
        if seconds is None:
            seconds = math.nan
        said = f"{seconds:.3g} s"
        yield _within(f"latency, {figure}", seconds, said, most, cost.untimed, causes)


def _within(
    bar: str, value: float, said: str, most: float, unknown: int, causes: str
) -> Check:
    if math.isnan(value):
        return Check(bar, "NO-GO", f"Nothing was measured. {causes}".strip())
    if not value <= most * (1 + SAME):
        return Check(bar, "CONDITIONAL", f"{said} is over the limit of {most:g}.")
    if unknown:
        answers = counted(unknown, "answer")
        reason = f"{said} is within {most:g}, but has no full figure for {answers}."
        return Check(bar, "CONDITIONAL", reason)
    return Check(bar, "GO", f"{said} is within {most:g}.")
