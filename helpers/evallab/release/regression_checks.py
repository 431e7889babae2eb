"""The checks against a baseline: named cases, flips, means and categories."""

from collections.abc import Iterator

from ..core.score import SAME
from ..core.text import counted, listed
from ..results.results import COMBINED
from .bars import RegressionBar, allowed_of
from .baselines import Regressions, failure_of
from .candidate import Candidate
from .checks import Check, go_if
from .noise import FALSE_ALARMS


def regression(
    old: Candidate, new: Candidate, found: Regressions, bar: RegressionBar
) -> Iterator[Check]:
    """Every check that a baseline brings. Only the flips have an allowance."""
    if found.incomparable:
        reason = f"Not comparable: {'; '.join(found.incomparable)}."
        yield Check("regression", "NO-GO", f"{reason} Accept a new baseline.")
    for scorer, case_ids in bar.must_pass.items():
        yield _must_pass(new, found, scorer, case_ids, bar.pass_mark)
    if old.answers and len(found.missing) == len(old.answers):
        return  # it is another set of cases, so nothing can be said to have fallen
    yield _flips(old, new, found, bar)
    for name, shift in found.scorers.items():
        # Partial credit can fall a long way with no case ever having passed.
        if (paired := shift.comparison).verdict == "worse":
            reason = f"The mean fell by more than luck explains: {paired.difference:+}."
            fell = [failure_of(old, new, i, [name]) for i in paired.worsened]
            yield Check(f"regression, {name}", "NO-GO", reason, fell)
        if shift.collapsed:
            told = [
                f"{category} ({collapse.before:.2f} to {collapse.after:.2f})"
                for category, collapse in shift.collapsed.items()
            ]
            reason = f"No allowance covers a collapse: {listed(told, 5)}."
            ids = dict.fromkeys(
                i for each in shift.collapsed.values() for i in each.fell
            )
            fell = [failure_of(old, new, case_id, [name]) for case_id in ids]
            yield Check(f"regression by category, {name}", "NO-GO", reason, fell)


def _must_pass(
    new: Candidate, found: Regressions, scorer: str, ids: list[str], pass_mark: float
) -> Check:
    bar = f"must pass, {scorer}" if scorer else "must pass"
    typed = [scorer] if scorer else found.scorers
    names = [name for name in map(new.find, typed) if name]
    below = {case_id for name in names for case_id in new.below(name, pass_mark)}
    failures = [new.failure(case_id, names) for case_id in ids if case_id in below]
    absent = [i for i in ids if not any(i in new.trials(name) for name in names)]
    cases = counted(len(ids), "named case")
    if not (failures or absent):
        return Check(bar, "GO", f"{cases} passed.")
    reason = f"{len(failures) + len(absent)} of {cases} did not pass."
    if absent:
        reason += f" Nothing was measured for {listed(absent)}."
    return Check(bar, "NO-GO", reason, failures)


def _flips(
    old: Candidate, new: Candidate, found: Regressions, bar: RegressionBar
) -> Check:
    flips = list(found.flipped.values())
    said = f"{counted(len(flips), 'case')} went from pass to fail"
    counts = [f"{n} {len(s.broke)}" for n, s in found.scorers.items() if s.broke]
    if counts and len(found.scorers) > 1:
        said += f" ({', '.join(counts)})"
    noisy = [
        name
        for name, shift in found.scorers.items()
        if shift.noise.varying and name in (*new.parts, COMBINED)
    ]
    if bar.allowed_flips is None and noisy:
        met, allowance = _within_noise(found, noisy)
        if new.clusters:
            allowance += " A cluster counts once."
        return Check("regression, flips", go_if(met), f"{said}. {allowance}", flips)
    allowed = allowed_of(bar.allowed_flips or 0, len(old.answers))
    reason = f"{said}; {allowed or 'none'} allowed."
    if flips and bar.allowed_flips is None and old.run.settings["trials"] == 1:
        reason += " If answers vary by themselves, give the baseline several trials."
    return Check("regression, flips", go_if(len(flips) <= allowed), reason, flips)


def _within_noise(found: Regressions, noisy: list[str]) -> tuple[bool, str]:
    """Each scorer is allowed its own noise, so that a steady one is allowed none."""
    met, told = True, []
    for name, shift in found.scorers.items():
        flips = f"{round(shift.flips_per_trial, 1):g}"
        if name in noisy:
            allowed = shift.noise.allowance(FALSE_ALARMS / len(noisy))
            met &= shift.flips_per_trial <= allowed + SAME
            told.append(f"{name} {flips}, where the baseline's noise allows {allowed}")
            if allowed >= shift.noise.steady:
                told[-1] += f" (but only {shift.noise.steady} passed in every trial)"
        elif shift.broke:
            met = False
            told.append(
                f"{name} {flips}, where the baseline was steady and allows none"
            )
    if deleted := found.flipped.keys() & found.missing:
        met = False
        told.append(f"noise does not explain {counted(len(deleted), 'missing case')}")
    return met, f"In an average trial: {'; '.join(told)}."
