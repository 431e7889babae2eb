"""When may a case that a scorer does not apply to be left out of its mean?

Only when the case is the cause. If the answer could be, as when an agent skips its
search and so has nothing to cite, a failure would leave the mean. The gate counts
that as failed.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..core.case import Case
from ..core.descriptions import ScorerInfo
from ..core.score import SKIPPED, Score
from ..core.text import as_text
from ..results.results import Result
from ..runs.run import Run

UNCOVERED = Score.unscored("no scorer applies to this case")
STOPPED = "no longer applies"
UNEXPLAINED = "does not apply to this answer"
ADVICE = (
    "If it should not apply there, have it check the case before it reads or logs the "
    "answer, and score an answer that it cannot parse. Or accept a baseline."
)


def scorers_with_gaps(run: Run) -> set[str]:
    return {
        name
        for name in run.scorers
        if not all(result.scores[name].applies for result in run.results)
    }


def scored_in(runs: Iterable[Run], scorer: str) -> set[str]:
    """The ids of the cases that have a score in any of these runs."""
    return {
        result.case.id
        for run in runs
        if scorer in run.scorers
        for result in run.results
        if result.scores[scorer].value is not None
    }


def unexplained(run: Run, scorer: str, baseline: Run | None) -> set[str]:
    """The ids of the cases that a scorer leaves out, where nothing shows why."""
    info = run.scorers[scorer]
    if info.kind in ("reviewer", "stored"):  # a person chose to give no mark
        return set()
    if _is_before(info):  # it forbids an order of calls, so making none is no failure
        return set()
    scored, gaps = scored_in([run], scorer), {}
    for result in run.results:
        score = result.scores[scorer]
        if not (score.applies or score == SKIPPED or result.case.id in scored):
            gaps[result.case.id] = result.case
    left = set(gaps)
    # Whoever accepted the baseline accepted its gaps.
    if baseline is not None and scorer in baseline.scorers:
        left -= {r.case.id for r in baseline.results if not r.scores[scorer].applies}
    # A column explains a gap only if the scorer did not need the answer to decide.
    by_answer = run.settings.get("gaps_by_answer")  # an older run cannot say
    for case_id in (by_answer or {}).get(scorer, ()):
        gaps.pop(case_id, None)
    if info.safety:  # it may pick its cases in any way, as by the words of a question
        return left - gaps.keys()
    covered = [case for case in run.cases if case.id in scored]
    for column in _columns_read(run):
        left -= _with_nothing_in(column, gaps, covered)
        if by_answer is not None and _picks_by(column, [*gaps.values()], covered):
            left -= gaps.keys()
    return left


def _is_before(info: ScorerInfo) -> bool:
    """Whether it is `ev.trajectory.before`, which a run records by its settings."""
    settings = info.about.get("settings")
    return isinstance(settings, Mapping) and set(settings) == {"first", "then"}


def _columns_read(run: Run) -> set[str]:
    if read := run.settings.get("columns_read"):
        return {*read} - {"input", "id"}
    # The run is too old to say.
    return {"expected", "category"}.union(*(case.metadata for case in run.cases))


def _with_nothing_in(
    column: str, gaps: Mapping[str, Case], covered: Sequence[Case]
) -> set[str]:
    """The gaps whose cell is empty, if the scorer needs that cell to be filled."""

    def is_empty(case: Case) -> bool:
        return as_text(case.get(column)) in ("", "[]")

    if any(map(is_empty, covered)):
        return set()
    if not covered and not any(column in case.metadata for case in gaps.values()):
        return set()  # a column that the sheet lacks explains nothing
    return {case_id for case_id, case in gaps.items() if is_empty(case)}


def _picks_by(column: str, gaps: Sequence[Case], covered: Sequence[Case]) -> bool:
    """Whether a column of labels, such as category, tells the two groups apart."""
    left_out = {as_text(case.get(column)) for case in gaps}
    taken = {as_text(case.get(column)) for case in covered}
    # A column with a new value in each row would tell any two groups apart.
    is_labels = 2 * len(left_out | taken) <= len(gaps) + len(covered)
    if column == "expected" or not (covered and is_labels):
        return False
    return left_out.isdisjoint(taken)


def closed(
    run: Run, due: Mapping[str, Mapping[str, str]], named_for_safety: Sequence[str]
) -> Run:
    """The run with a failure for each score that is due and was not given.

    Args:
        run: One system's results.
        due: For each scorer with gaps, by case id, what to say if the score is missing.
        named_for_safety: The scorers that the bars list under safety.
    """
    parts = [name for name, info in run.scorers.items() if not info.safety]
    parts_or_all = parts or list(run.scorers)
    # A safety scorer that every answer gets says nothing about being right. One that
    # the bars name, and that is written for particular cases, covers those.
    covering = [*parts_or_all, *(name for name in named_for_safety if name in due)]

    def close(result: Result) -> Result:
        scores = dict(result.scores)
        for name, cases in due.items():
            if not scores[name].applies and (why := cases.get(result.case.id)):
                value = 0 if name in parts else None  # unchecked, which is not unsafe
                scores[name] = Score(value, f"{why} ({scores[name].reason})")
        if not any(result.scores[name].applies for name in covering):
            scores |= dict.fromkeys(parts_or_all, UNCOVERED)
        return replace(result, scores=scores)

    return replace(run, results=[close(result) for result in run.results])
