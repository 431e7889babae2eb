"""What differs between a run and its baseline, apart from the answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.case import CASE_FIELDS, Case, column_name
from ..core.text import as_text, counted
from ..core.trace import Trace
from ..results.results import COMBINED
from ..runs.run import Run
from ..runs.watching import defining_columns
from .candidate import Candidate

MOST_UNSCORED = 0.1  # of a baseline's answers, since no later run is held to those


@dataclass(frozen=True)
class Pairing:
    """The case ids of two runs, each in one of four lists."""

    same: list[str]
    changed: list[str]
    missing: list[str]
    added: list[str]

    @property
    def faults(self) -> list[str]:
        """Why the cases are too different to compare, if they are."""
        only_in_one = max(len(self.missing), len(self.added))
        cases = len(self.same) + len(self.changed) + only_in_one
        if 2 * len(self.same) >= cases:
            return []
        share = f"{len(self.same):,} of {counted(cases, 'case')}"
        return [f"only {share} can be paired with the baseline's"]


def pair_cases(old: Candidate, new: Candidate) -> Pairing:
    """Match by id. A case has changed if a column that was read has another value."""
    pairing = Pairing([], [], [], [i for i in new.answers if i not in old.answers])
    columns = _columns_read(old.run, new.run)
    for case_id, answers in old.answers.items():
        if case_id not in new.answers:
            pairing.missing.append(case_id)
        elif _differ(answers[0].case, new.answers[case_id][0].case, columns):
            pairing.changed.append(case_id)
        else:
            pairing.same.append(case_id)
    return pairing


def _columns_read(old: Run, new: Run) -> set[str]:
    if read := defining_columns(old) | defining_columns(new):
        return read
    # Both runs are too old to say, so take every column that they share.
    before, after = (
        {name for case in run.cases for name in case.metadata} for run in (old, new)
    )
    return set(CASE_FIELDS) | (before & after)


def _differ(one: Case, other: Case, columns: set[str]) -> bool:
    if one == other:
        return False
    return any(as_text(one.get(name)) != as_text(other.get(name)) for name in columns)


def scorers_to_compare(
    old: Candidate, new: Candidate, wanted: Sequence[str]
) -> list[str]:
    """Those that are asked for, or else all of the baseline's."""
    if wanted:
        return list(wanted)
    # With a scorer added, the two combined scores are means of different things.
    return old.measures if set(old.parts) == set(new.parts) else list(old.run.scorers)


def scorer_faults(old: Candidate, new: Candidate, scorers: Sequence[str]) -> list[str]:
    """Which of these scorers are gone, or no longer mean what they did."""
    faults = []
    for typed in scorers:
        name = new.find(typed)
        if name is None or name != old.find(typed):
            faults.append(f"{typed} is not a scorer of both runs")
        elif not _same_setup(old, new, name):
            faults.append(
                f"{name} is set up differently than in the baseline, "
                "or its code was edited"
            )
        else:
            faults += [
                f"the baseline is too old to show that {part} was not edited"
                for part in (new.parts if name == COMBINED else [name])
                if _may_be_edited(old.run, new.run, part)
            ]
    return list(dict.fromkeys(faults))


def scorers_relied_on(old: Candidate, read: Sequence[str]) -> list[str]:
    """The baseline's scorers that the other bars read, and its safety scorers."""
    names = set(map(column_name, read))
    return [
        name
        for name, info in old.run.scorers.items()
        if info.safety or column_name(name) in names or COMBINED in names
    ]


def _same_setup(old: Candidate, new: Candidate, scorer: str) -> bool:
    if scorer != COMBINED:
        before, after = old.run.scorers[scorer], new.run.scorers[scorer]
        return before.same_as(after)
    return (
        set(old.parts) == set(new.parts)
        and old.run.settings["judge_weight"] == new.run.settings["judge_weight"]
        and all(_same_setup(old, new, name) for name in old.parts)
    )


def _may_be_edited(old: Run, new: Run, scorer: str) -> bool:
    """Release 0.2 kept no code, so it vouches only for the scores that it saw given."""
    if "code" in old.scorers[scorer].about or "code" not in new.scorers[scorer].about:
        return False

    def credited(run: Run) -> set[tuple[str, str, str, float]]:
        return {
            (result.case.id, str(result.output), _steps_of(result.output), value)
            for result in run.results
            if result.output is not None and (value := result.scores[scorer].value)
        }

    return not credited(new) <= credited(old)


def _steps_of(output: Trace) -> str:
    return as_text(
        [[str(step), step.result, step.error] for step in output.steps or ()]
    )


def baseline_faults(baseline: Run) -> list[str]:
    """Why a run cannot serve as a baseline, if it cannot."""
    if not baseline.complete:
        return ["the baseline is an interrupted run"]
    if not baseline.scorers:
        return ["the baseline has no scorer, such as ev.rules.exact()"]
    unscored = 0
    for result in baseline.results:
        values = [score.value for score in result.scores.values() if score.applies]
        unscored += not values or None in values
    if baseline.results and unscored <= MOST_UNSCORED * len(baseline.results):
        return []
    answers = counted(len(baseline.results), "answer")
    return [
        f"{unscored:,} of the baseline's {answers} are unscored, "
        f"and at most {MOST_UNSCORED:.0%} may be"
    ]
