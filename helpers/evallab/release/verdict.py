"""`gate`: GO, CONDITIONAL or NO-GO, with the reasons."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.collector import fewer_collections
from ..core.errors import EvalError
from ..core.files import write_whole
from ..core.text import counted
from . import checks, label_checks, mean_checks, reports
from .bars import Bars, RegressionBar, load_bars
from .baselines import between, open_baseline
from .candidate import Candidate, Saved, opened
from .changes import scorers_relied_on
from .outcome import LONGEST_SENTENCE, WORST_FIRST, Outcome, one_line
from .regression_checks import regression


class ReleaseHeld(EvalError):
    """What `Verdict.enforce` raises, so that a script or a notebook fails."""


class Verdict(Outcome):
    """What `ev.gate` returns. It is true if the release may go ahead.

    Example:
        verdict = ev.gate(run, "bars.yaml")
        verdict.decision, verdict.reasons, verdict.failed_cases
    """

    def enforce(self) -> None:
        """Raise `ReleaseHeld` if the release is blocked. Its message names cases."""
        if not self:
            raise ReleaseHeld(repr(self))

    @fewer_collections()
    def save(self, folder: str | PathLike[str]) -> None:
        """Write gate.json, gate.xml (JUnit), gate.md and gate.html.

        Args:
            folder: Where they go. Earlier ones there are replaced.
        """
        reports.clear(Path(folder))
        for name, render in reports.FILES.items():
            write_whole(Path(folder).expanduser() / name, render(self))


@fewer_collections()
def gate(
    runs: Saved | Sequence[Saved],
    bars: Any,
    *,
    baseline: Saved | None = None,
    system: str | None = None,
    against: str | None = None,
    strict: bool = False,
) -> Verdict:
    """Decide whether a system may ship: GO, CONDITIONAL or NO-GO.

    Args:
        runs: A run or its path, or a list of them. The first is the one that is
            priced, and compared with the baseline.
        bars: What it must reach, as a YAML or JSON file or a dict.
        baseline: The accepted run, or its path.
        system: Which system, where a run has several.
        against: Which system of the baseline, if it has several.
        strict: Whether CONDITIONAL blocks the release too.

    Example:
        verdict = ev.gate(run, {"quality": {"combined": 0.75}}, baseline="old.json")
        verdict.enforce()
    """
    bars = load_bars(bars)
    given = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    if not given:
        raise EvalError("Give at least one run.")
    first, *others = map(opened, given)
    old, found = None, None
    if baseline is not None:
        old = open_baseline(baseline, first, system, against, bars.safety)
    candidate = partial(
        Candidate, system=system, safety=bars.safety, clusters=bars.clusters
    )
    new = candidate(first, baseline=old.run if old else None)
    candidates = [new, *map(candidate, others)]

    made = [
        *checks.safety(candidates, bars.safety),
        *mean_checks.means(candidates, bars),
        *mean_checks.categories(candidates, bars),
    ]
    if bars.classification:
        made += label_checks.classes(new, bars.classification)
    if bars.agreement:
        made.append(label_checks.kappa(new, bars.agreement))
    if old is not None:
        if _same_file(given[0], baseline) and old.name == new.name:
            raise EvalError(
                "The baseline is the run that is being gated. "
                "Give the one that you accepted."
            )
        bar = bars.regression or RegressionBar()
        relied_on = scorers_relied_on(old, [*bars.scorers, *bar.must_pass])
        found = between(old, new, bar.scorers, bar.pass_mark, relied_on)
        made += regression(old, new, found, bar)
    elif bars.regression:
        advice = "give a baseline, or accept a first one"
        made.append(checks.not_measured("regression", advice))
    made += checks.spending(new, bars)
    made += checks.completeness(candidates, bars)

    made.sort(key=lambda check: WORST_FIRST.index(check.decision))
    gated = _what_was_gated(candidates, bars, baseline)
    return Verdict(made, [each.run for each in candidates], found, strict, gated)


def _same_file(one: Any, other: Any) -> bool:
    if not (isinstance(one, str | PathLike) and isinstance(other, str | PathLike)):
        return False
    return Path(one).expanduser().samefile(Path(other).expanduser())


def _what_was_gated(
    candidates: list[Candidate], bars: Bars, baseline: Saved | None
) -> str:
    runs = []
    for candidate in candidates:
        about = candidate.run.systems[candidate.name]
        inner = str(about.get("model") or about.get("function") or "")
        name = candidate.name
        if inner and inner not in name and "<" not in inner:  # as in <lambda>
            name += f" ({inner})"
        cases = counted(len(candidate.answers), "case")
        if source := candidate.run.settings.get("cases_source"):
            cases += f" from {source}"
        runs.append(f"{name} on {cases}")
    sentence = f"Gated: {'; '.join(runs)}."
    if bars.source:
        sentence += f" Bars: {bars.source}."
    if baseline is None:
        sentence += " No baseline."
    elif isinstance(baseline, str | PathLike):
        sentence += f" Baseline: {Path(baseline).name}."
    else:
        sentence += " Baseline: another run."
    return one_line(sentence, LONGEST_SENTENCE)
