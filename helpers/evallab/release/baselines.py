"""`regressions`: what passed in an accepted run, and no longer does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ..cases.golden import Cases
from ..cases.ids import current_ids
from ..core.case import Case
from ..core.collector import fewer_collections
from ..core.document import Document, Finding, Table
from ..core.errors import EvalError
from ..core.naming import question_of
from ..core.text import counted
from ..runs.run import Run
from . import changes
from .candidate import Candidate, Failure, Saved, opened
from .shifts import Shift, corrected, shift_of

LARGE_FALL = 0.5


@dataclass(frozen=True, repr=False)
class Regressions(Finding):
    """A run against its baseline. Cases are given by their ids."""

    scorers: dict[str, Shift]
    flipped: dict[str, Failure]  # every case that passed and is no longer shown to
    missing: list[str]
    changed: list[str]
    added: list[str]
    incomparable: list[str]  # why the two runs' scores do not mean the same thing
    notes: list[str]
    baseline: Run

    what_to_test = "Test `not found.flipped`, or give the baseline to ev.gate."

    def table(self) -> Table:
        """Both means, the paired test and the flips, for each scorer."""
        headings = ["scorer", "baseline", "now", "paired test"]
        rows = [
            [name, f"{shift.before}", f"{shift.after}", shift.comparison.verdict]
            + [len(shift.broke), len(shift.fixed)]
            for name, shift in self.scorers.items()
        ]
        return Table([*headings, "pass to fail", "fail to pass"], rows)

    def document(self) -> Document:
        cases = counted(len(self.flipped), "case")
        broken = [
            f"Pass to fail on {name}: {_some(shift.broke, self.baseline)}."
            for name, shift in self.scorers.items()
            if shift.broke
        ]
        return Document(
            [
                self.table(),
                f"{cases} that passed in the baseline no longer passed.",
                *broken,
                *(f"Not comparable: {why}." for why in self.incomparable),
                *self.notes,
            ]
        )


@fewer_collections()
def regressions(
    run: Saved,
    baseline: Saved,
    *,
    system: str | None = None,
    against: str | None = None,
    scorers: Sequence[str] = (),
    pass_mark: float = 1,
) -> Regressions:
    """Compare a run with a baseline, case by case.

    Args:
        run: The new run, or the path of a saved one.
        baseline: The accepted run, or its path.
        system: Which system of the run, if it has several.
        against: Which system of the baseline, if it has several.
        scorers: Those to compare. By default, all of the baseline's.
        pass_mark: The score, averaged over a case's trials, that counts as a pass.

    Example:
        found = ev.regressions(run, "baseline.json")
        list(found.flipped)  # the ids that went from pass to fail
    """
    if not 0 < pass_mark <= 1:
        raise EvalError("pass_mark must be above 0, and at most 1.")
    run = opened(run)
    old = open_baseline(baseline, run, system, against)
    new = Candidate(run, system, baseline=old.run)
    wanted = [scorers] if isinstance(scorers, str) else scorers
    return between(old, new, wanted, pass_mark)


def open_baseline(
    baseline: Saved,
    run: Run,
    system: str | None,
    against: str | None,
    safety: Sequence[str] = (),
) -> Candidate:
    """The baseline's system. Of several, that is `against` or the run's namesake."""
    is_path = isinstance(baseline, str | PathLike)
    if is_path and not Path(str(baseline)).expanduser().is_file():
        raise EvalError(
            f"There is no baseline at {baseline}. To make a saved run the first one: "
            f"evallab gate RUN --baseline {baseline} --accept"
        )
    saved = _with_current_ids(opened(baseline), run)
    if len(saved.systems) > 1:
        system = system or next(iter(run.systems))
        against = against or system
        if saved is run and against == system:
            raise EvalError(
                f"That would compare {system} with itself. "
                "Name the baseline's system in `against`."
            )
    return Candidate(saved, against, safety, is_accepted=True)


def _with_current_ids(baseline: Run, run: Run) -> Run:
    if not (ids := current_ids(baseline.cases, run.cases)):
        return baseline
    cases = {c.id: replace(c, id=ids.get(c.id, c.id)) for c in baseline.cases}
    results = [replace(each, case=cases[each.case.id]) for each in baseline.results]
    return replace(baseline, cases=Cases(cases.values()), results=results)


def between(
    old: Candidate,
    new: Candidate,
    wanted: Sequence[str],
    pass_mark: float,
    relied_on: Sequence[str] = (),
) -> Regressions:
    """The comparison itself. The scorers in `relied_on` must be unchanged as well."""
    pairing = changes.pair_cases(old, new)
    typed = changes.scorers_to_compare(old, new, wanted)
    shifts = {
        name: shift_of(old, new, name, pairing, pass_mark)
        for name in dict.fromkeys(map(new.find, typed))
        if name is not None and name in old.measures
    }
    # Adding a safety scorer must not make the other scorers' tests more lenient.
    safety = new.run.scorers.keys() - set(new.parts)
    shifts |= corrected({n: shift for n, shift in shifts.items() if n not in safety})

    incomparable = changes.scorer_faults(old, new, [*typed, *relied_on])
    incomparable += changes.baseline_faults(old.run)
    if any(old.trials(name).keys() & new.trials(name).keys() for name in shifts):
        incomparable += pairing.faults
    else:
        incomparable.append("no case is scored in both runs")

    lost = defaultdict(list)  # by case id, the scorers that it no longer passes
    for name, shift in shifts.items():
        for case_id in shift.broke:
            lost[case_id].append(name)
    flipped = {i: failure_of(old, new, i, lost[i]) for i in old.answers if i in lost}
    return Regressions(
        shifts,
        flipped,
        pairing.missing,
        pairing.changed,
        pairing.added,
        incomparable,
        _notes(old, new, pairing, shifts, flipped),
        old.run,
    )


def failure_of(
    old: Candidate, new: Candidate, case_id: str, scorers: Sequence[str]
) -> Failure:
    """What became of one of the baseline's cases."""
    if case_id in new.answers:
        return new.failure(case_id, scorers)
    return Failure(old.answers[case_id][0].case, "missing from this run")


def _notes(
    old: Candidate,
    new: Candidate,
    pairing: changes.Pairing,
    shifts: dict[str, Shift],
    flipped: dict[str, Failure],
) -> list[str]:
    unscored: set[str] = set()
    fell: set[str] = set()
    for name, shift in shifts.items():
        unscored.update(i for i, trials in old.trials(name).items() if None in trials)
        differences = shift.comparison.differences
        fell.update(i for i in differences if differences[i] <= -LARGE_FALL)
    fell -= {*flipped, *pairing.missing}
    groups = {
        "Missing from this run": pairing.missing,
        "Edited since the baseline": pairing.changed,
        "New since the baseline": pairing.added,
        "Unscored in the baseline": sorted(unscored),
        f"Not a pass before, and now lower by {LARGE_FALL} or more": sorted(fell),
    }
    notes = []
    for what, ids in groups.items():
        if ids:
            run = old.run if ids[0] in old.answers else new.run
            notes.append(f"{what} ({len(ids):,}): {_some(ids, run)}.")
    if unseen := [name for name in new.run.scorers if name not in old.run.scorers]:
        notes.append(f"Scorers that the baseline lacks: {', '.join(unseen)}.")
    then, today = old.run.settings["trials"], new.run.settings["trials"]
    if then < today:
        notes.append(
            f"The baseline has {counted(then, 'trial')} and this run {today}, "
            "which can flip cases."
        )
    return notes


def _some(ids: list[str], run: Run) -> str:
    """The first three of these cases, and how many more there are."""
    first = ", ".join(named(run.cases[case_id]) for case_id in ids[:3])
    return f"{first} and {len(ids) - 3:,} more" if len(ids) > 3 else first


def named(case: Case) -> str:
    """A case for a reader: its question, and then the id to look it up by."""
    return f'"{question_of(case, 60)}" ({case.id})'


def accept_baseline(
    run: Saved, path: str | PathLike[str], *, system: str | None = None
) -> None:
    """Make one system's results the baseline that later runs are held to.

    Args:
        run: A finished run, or its path. At most a tenth of it may be unscored.
        path: A new file, or an earlier baseline to replace. Any other file is kept.
        system: Which system, if the run has several.

    Example:
        accept_baseline(ev.evaluate(cases, app, scorers, trials=3), "baseline.json")
    """
    accepted = Candidate(run, system, is_accepted=True).run
    if faults := changes.baseline_faults(accepted):
        raise EvalError(
            f"A baseline must be a finished run with scores, but {faults[0]}. "
            "Nothing was written."
        )
    if Path(path).expanduser().exists() and len(opened(path).systems) > 1:
        raise EvalError(
            f"{path} is a run of several systems, which would be lost. "
            "Choose another file."
        )
    accepted.save(path)
