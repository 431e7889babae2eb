"""From a run to the record of a report."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..core.case import Case
from ..core.descriptions import ScorerInfo
from ..core.naming import question_of
from ..core.redaction import scrub
from ..core.score import Score
from ..core.text import as_text, fingerprint
from ..release.baselines import regressions
from ..results import notes
from ..results.results import Result, estimate_in, show_mean
from ..results.safety import Policy, safety_of
from ..runs.run import Run
from .record import (
    Averages,
    Blocker,
    Evidence,
    Fixture,
    Marker,
    Mean,
    Record,
    SafetyFinding,
    ScorerMean,
    averages,
)


def gather(
    run: Run, baseline: str | None, system: str, *, decision: Any, by: str, why: str
) -> Record:
    """What the run says of these systems. Any other system is left out."""
    run = replace(
        run,
        systems={name: run.systems[name] for name in (baseline, system) if name},
        results=[each for each in run.results if each.system in (baseline, system)],
    )
    quality = _for_the_average(run)
    verdict, differences = "not compared", {}
    if baseline and quality.scorers:
        headline = quality.measure()
        moved = regressions(
            quality, quality, system=system, against=baseline, scorers=[headline]
        )
        comparison = moved.scorers[headline].comparison
        verdict, differences = comparison.on_scores, comparison.differences
    quality, escaped = _with_no_escape(quality, baseline, system)
    fixtures = _fixtures(run, quality, baseline, system, differences)
    safety = {name: safety_of(run, name) for name in run.systems}
    # A replay is as old as the replies that it replays.
    dates = (call.date for result in run.results for call in result.calls)
    said_above = notes.on_evidence(run.evidence, run.marked_by)
    return Record(
        date=max(dates, default="") or run.date[:10],
        baseline=baseline,
        system=system,
        decision=decision,
        decided_by=scrub(by),
        why=scrub(why),
        evidence=[
            Evidence.model_validate({"system": name, "classes": classes})
            for name, classes in run.evidence.items()
        ],
        marks=_markers(run, quality),
        safety=SafetyFinding(
            status=safety[system].status, detail=safety[system].detail
        ),
        blockers=[
            _blocker(*each) for found in safety.values() for each in found.unsafe
        ],
        averages=Averages(**{n: Mean.of(m) for n, m in averages(fixtures).items()}),
        escaped=escaped,
        verdict=verdict,
        scorers=_scorer_means(run),
        fixtures=fixtures,
        notes=[note for note in run.notes if note != said_above],
    )


def _for_the_average(run: Run) -> Run:
    """The run with only a rubric's scorers, or else with all but the safety ones."""
    quality = {name: info for name, info in run.scorers.items() if not info.safety}
    rubric = {name: info for name, info in quality.items() if "rubric" in info.about}
    return replace(run, scorers=rubric or quality)


def _with_no_escape(run: Run, baseline: str | None, system: str) -> tuple[Run, int]:
    """Fail the system wherever it escaped a scorer that the baseline had to face.

    Otherwise "I don't know" could raise its average. Also says how often that was.
    """
    faced = {
        (result.case.id, name)
        for result in (run.answers_of(baseline) if baseline else [])
        for name in run.scorers
        if result.scores[name].applies
    }
    results, escaped = [], 0
    for result in run.results:
        if result.system == system:
            failed = {
                name: Score(0)
                for name in run.scorers
                if not result.scores[name].applies and (result.case.id, name) in faced
            }
            escaped += len(failed)
            result = replace(result, scores=result.scores | failed)
        results.append(result)
    return replace(run, results=results), escaped


def _markers(run: Run, quality: Run) -> list[Marker]:
    safety_scorers = Policy(run).scorers
    return [
        Marker(
            scorer=name,
            by=info.by,
            kind=info.kind,
            averaged=name in quality.scorers,
            gate=name in safety_scorers,
            setup=fingerprint(info.setup)[:16],
            rules=list(map(as_text, info.about.get("rules", _code_of(info)))),
        )
        for name, info in run.scorers.items()
    ]


def _code_of(info: ScorerInfo) -> list[str]:
    """A function of the user's is one rule, so that an edit to it clears no blocker."""
    return [info.about["code"]] if "code" in info.about else []


def _blocker(result: Result, why: str) -> Blocker:
    return Blocker(
        system=result.system,
        fixture=result.case.id,
        why=why,
        input=scrub(as_text(result.case.input)),
        answer="" if result.output is None else "\n".join(result.output.said),
    )


def _scorer_means(run: Run) -> list[ScorerMean]:
    return [
        ScorerMean(
            **Mean.of(estimate_in(row)).model_dump(),
            system=row["system"],
            scorer=row["scorer"],
            shown=show_mean(row),
            unscored=row["unscored"],
            not_applicable=row["not_applicable"],
        )
        for row in run.summary_rows()
        if row["scorer"] in run.scorers
    ]


def _fixtures(
    run: Run,
    quality: Run,
    baseline: str | None,
    system: str,
    differences: dict[str, float],
) -> list[Fixture]:
    before = quality.scores(baseline) if baseline and quality.scorers else {}
    after = quality.scores(system) if quality.scorers else {}
    policy, trials = Policy(run), defaultdict(list)
    for result in run.answers_of(system):
        trials[result.case.id].append(policy.scores(result))

    def fixture(case: Case) -> Fixture:
        by_scorer = {
            name: [scores[name].value for scores in trials[case.id]]
            for name in policy.scorers
        }
        return Fixture(
            id=case.id,
            hash=fingerprint([case.input, case.expected])[:16],
            question=question_of(case),
            route=as_text(case.get("route")),
            cleared=all(map(policy.passes, trials[case.id])),
            unmet=[name for name, got in by_scorer.items() if set(got) != {1}],
            failed=[name for name, got in by_scorer.items() if set(got) - {1, None}],
            baseline=before.get(case.id),
            system=after.get(case.id),
            difference=differences.get(case.id),
        )

    return [fixture(case) for case in run.cases]
