"""What a run found: a result for each answer, and the means of their scores."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from math import fsum, isnan
from typing import TYPE_CHECKING, Any, Self

from ..cases.golden import Cases
from ..core.call import Call
from ..core.case import Case
from ..core.descriptions import ScorerInfo
from ..core.document import Document, Finding, Table
from ..core.errors import EvalError
from ..core.redaction import scrub
from ..core.score import Numbers, Score, combine, combine_columns
from ..core.text import as_text
from ..core.trace import Trace
from ..stats import Estimate, interval
from . import notes

if TYPE_CHECKING:
    import pandas as pd

COMBINED = "combined"
COUNTS = ("scored", "unscored", "not_applicable")
Row = dict[str, Any]  # of a summary


@dataclass(slots=True)
class Result:
    """One system's answer to one case in one trial. With none, `error` says why."""

    case: Case
    system: str
    trial: int
    output: Trace | None
    error: str
    scores: dict[str, Score]
    calls: list[Call] = field(default_factory=list)
    judge_calls: dict[str, list[Call]] = field(default_factory=dict)  # by scorer
    seconds: float | None = None  # a replayed reply counts at its original latency


@dataclass(repr=False)
class Results(Finding):
    """Everything that can be read from a run.

    Wherever a method takes `system`, it can be left out if the run has only one.
    `scorer` defaults to the combined score, or to the only scorer.
    """

    cases: Cases
    systems: dict[str, dict[str, Any]]  # how each was set up, by name
    scorers: dict[str, ScorerInfo]
    results: list[Result]
    settings: dict[str, Any]
    complete: bool = True
    other_calls: list[Call] = field(default_factory=list)  # that belong to no case

    what_to_test = 'Write `assert ev.gate(run, {"quality": {"combined": 0.9}})`.'

    @property
    def name(self) -> str:
        """The name that `evaluate` was given, if any."""
        return str(self.settings.get("name", ""))

    @property
    def date(self) -> str:
        """When the run started, in UTC and ISO format."""
        return str(self.settings.get("started", ""))

    @property
    def commit(self) -> str:
        """The git commit that was checked out, if any."""
        return str(self.settings.get("commit", ""))

    @property
    def measures(self) -> list[str]:
        """The scorers, then "combined" if there are several. The last is the headline."""
        if len(self.scorers) > 1 and not all(s.safety for s in self.scorers.values()):
            return [*self.scorers, COMBINED]
        return list(self.scorers)

    def mean(self, system: str | None = None, scorer: str | None = None) -> Estimate:
        """The mean over the scored cases, with its 95% interval."""
        answers = self.answers_of(system)
        return self._mean(self.numbers_of(answers, self.measure(scorer)), answers)

    def scores(
        self, system: str | None = None, scorer: str | None = None
    ) -> dict[str, float | None]:
        """Each case's score by id, averaged over trials.

        None is unscored. A case that the scorer does not apply to is left out.
        """
        by_case = self.trial_scores(system, scorer)
        return {case_id: mean_of(trials) for case_id, trials in by_case.items()}

    def trial_scores(
        self, system: str | None = None, scorer: str | None = None
    ) -> dict[str, list[float | None]]:
        """Each case's scores by id, in a list with one for each trial."""
        answers = self.answers_of(system)
        numbers = self.numbers_of(answers, self.measure(scorer))
        trials: dict[str, list[float | None]] = {}
        for answer, number in zip(answers, numbers, strict=True):
            if number is not None:
                score = None if isnan(number) else number
                trials.setdefault(answer.case.id, []).append(score)
        return trials

    def marks(
        self, system: str | None = None, scorer: str | None = None
    ) -> dict[str, float | None]:
        """Each case's mark by id, on the scorer's own scale, such as 1 to 5."""
        scorer, trials = self.measure(scorer), defaultdict(list)
        for answer in self.answers_of(system):
            if (score := self.score_of(answer, scorer)).applies:
                mark = score.value if score.mark is None else score.mark
                trials[answer.case.id].append(mark)
        return {case_id: mean_of(marks) for case_id, marks in trials.items()}

    def outputs(
        self, system: str | None = None, trial: int = 1
    ) -> dict[str, Trace | None]:
        """Each case's answer by id, or None where the system gave none."""
        answers = self.answers_of(system)
        return {each.case.id: each.output for each in answers if each.trial == trial}

    def summary(self, by: str | None = None) -> pd.DataFrame:
        """The mean, its 95% interval and the counts, for each system and scorer.

        Args:
            by: A column of the cases to split by, such as "category". If the summary
                has a column of that name itself, yours is called `case_NAME`.
        """
        import pandas as pd

        return pd.DataFrame(self.summary_rows(by))

    @cached_property
    def df(self) -> pd.DataFrame:
        """One row for each case, system, trial and scorer."""
        import pandas as pd

        columns = ["case_id", "category", "system", "trial", "scorer", "score", "mark"]
        columns += ["status", "reason", "input", "output", "error"]
        no_scorer = {"": Score.not_applicable("")}
        rows = []
        for r in self.results:
            answer = (r.case.id, r.case.category, r.system, r.trial)
            given = scrub(r.case.input) if type(r.case.input) is str else r.case.input
            for name, s in (r.scores or no_scorer).items():
                error = s.reason if s.status == "unscored" else r.error or None
                score = (name, s.value, s.mark, s.status, s.reason)
                rows.append((*answer, *score, given, r.output, error))
        frame = pd.DataFrame(rows, columns=columns)
        return frame.astype({"score": float, "mark": float})

    def table(self) -> pd.DataFrame:
        """One row for each answer, with its scores from 0 to 1 side by side."""
        import pandas as pd

        rows = [(r.case.id, r.system, r.trial) for r in self.results]
        frame = pd.DataFrame(rows, columns=["case_id", "system", "trial"])
        for name in self.measures:
            frame[name] = self.numbers_of(self.results, name)
        return frame.astype(dict.fromkeys(self.measures, float))

    def calls(self) -> Iterator[Call]:
        """Every model call of the run, the judges' too."""
        yield from self.other_calls
        for result in self.results:
            yield from result.calls
            for calls in result.judge_calls.values():
                yield from calls

    @property
    def replayed(self) -> int:
        """How many replies came from the recordings or the cache."""
        return sum(call.origin != "live" for call in self.calls())

    @property
    def live(self) -> int:
        """How many replies a model gave during this run."""
        return sum(call.origin == "live" for call in self.calls())

    @property
    def unseen(self) -> list[str]:
        """The functions that made no `Model` call, and so may have used another client."""
        if self.other_calls:
            return []
        asked = {result.system for result in self.results if result.calls}
        functions = (n for n, s in self.systems.items() if s.get("kind") == "function")
        return [name for name in functions if name not in asked]

    @property
    def replies(self) -> str:
        """A sentence on how many replies were replayed, live or not seen."""
        return notes.on_replies(list(self.calls()), self.unseen)

    @property
    def evidence(self) -> dict[str, list[str]]:
        """For each system: live, recorded, constructed or captured elsewhere."""
        classes: dict[str, set[str]] = {name: set() for name in self.systems}
        for result in self.results:
            for call in result.calls:
                classes[result.system].add(
                    "live" if call.origin == "live" else "recorded"
                )
        for name, system in self.systems.items():
            if not classes[name]:  # no model was seen to be asked
                replayed = self.settings.get("replayed_in_children")
                unstated = "recorded" if replayed else "live"
                classes[name].add(system.get("evidence", unstated))
        return {name: sorted(found) for name, found in classes.items()}

    @property
    def judges(self) -> list[str]:
        """The scorers that ask a model."""
        return [name for name, info in self.scorers.items() if info.kind == "judge"]

    @property
    def marked_by(self) -> dict[str, str]:
        """Who or what gave each scorer's marks."""
        return {name: info.by for name, info in self.scorers.items()}

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the means."""
        calls = list(self.calls())
        lines = [] if self.complete else ["Incomplete: the run was stopped."]
        lines.append(notes.on_evidence(self.evidence, self.marked_by))
        if calls:
            lines.append(notes.on_replies(calls, self.unseen))
        lines += notes.on_calls(calls, len(self.other_calls))
        lines += self.settings.get("notes", [])
        return lines + notes.on_unscored(self._causes_of_unscored())

    def document(self) -> Document:
        if not self.scorers:
            answered = sum(result.output is not None for result in self.results)
            return Document([f"{answered:,} answers, with no scorer.", *self.notes])
        means = Table(*summary_table(self.summary_rows()))
        return Document([means, *self.notes])

    # The rest is for the code that reads a run: comparisons, views and the gate.

    def answers_of(self, system: str | None = None) -> list[Result]:
        """One system's results, for each case and trial."""
        if system is None and len(self.systems) == 1:
            system = next(iter(self.systems))
        if system not in self.systems:
            raise _unknown("system", system, self.systems)
        return [result for result in self.results if result.system == system]

    def measure(self, scorer: str | None = None) -> str:
        """The name of a scorer of this run, by default the headline's."""
        if not self.scorers:
            raise EvalError("This run has no scorer. Give `evaluate` one.")
        if (scorer := scorer or self.measures[-1]) not in self.measures:
            raise _unknown("scorer", scorer, self.measures)
        return scorer

    def parts_of(self, scorer: str) -> tuple[list[str], list[str]]:
        """The rules and the judges that make up a measure. Safety is in no mean."""
        if scorer != COMBINED:
            return [scorer], []
        quality = [name for name, info in self.scorers.items() if not info.safety]
        judges = [name for name in quality if self.scorers[name].kind == "judge"]
        return [name for name in quality if name not in judges], judges

    def score_of(self, result: Result, scorer: str) -> Score:
        if scorer != COMBINED:
            return result.scores[scorer]
        rules, judges = (
            [result.scores[name] for name in names] for names in self.parts_of(scorer)
        )
        return combine(rules, judges, self.settings["judge_weight"])

    def numbers_of(self, results: Sequence[Result], scorer: str) -> Numbers:
        """Each result's `Score.number`, which is quicker than `score_of` on each."""
        if scorer != COMBINED:
            return [result.scores[scorer].number for result in results]
        rules, judges = (
            [self.numbers_of(results, name) for name in names]
            for names in self.parts_of(scorer)
        )
        return combine_columns(rules, judges, self.settings["judge_weight"])

    def with_safety(self, names: Iterable[str]) -> Self:
        """A copy in which these scorers are safety scorers too, and so in no mean."""
        marked = {name: replace(self.scorers[name], safety=True) for name in names}
        return replace(self, scorers=self.scorers | marked)

    def summary_rows(self, by: str | None = None) -> list[Row]:
        if by and not any(by in case for case in self.cases):
            if by != "system":
                self.cases[0][by]  # raises, and names the columns
            by = None
        ours = ("system", "scorer", "mean", "low", "high", "mark", *COUNTS)
        heading = f"case_{by}" if by in ours else by
        rows = []
        for system in self.systems:
            for value, members in _split(self.answers_of(system), by).items():
                start = {"system": system} | ({heading: value} if heading else {})
                for name in self.measures:
                    rows.append(start | {"scorer": name} | self._tally(members, name))
        return rows

    def summary_row(self, scorer: str, mean: Estimate, *counts: int) -> Row:
        row = {"mean": mean.mean, "low": mean.low, "high": mean.high}
        row |= zip(COUNTS, counts, strict=True)
        if scorer in self.scorers and (scale := self.scorers[scorer].scale):
            row["mark"] = scale[0] + mean.mean * (scale[1] - scale[0])
        return row

    def _tally(self, results: Sequence[Result], scorer: str) -> Row:
        numbers = self.numbers_of(results, scorer)
        applicable = [number for number in numbers if number is not None]
        unscored = sum(map(isnan, applicable))
        counts = len(applicable) - unscored, unscored, len(numbers) - len(applicable)
        return self.summary_row(scorer, self._mean(numbers, results), *counts)

    def _mean(self, numbers: Numbers, results: Sequence[Result]) -> Estimate:
        """The trials of a case are averaged first, so that they count as one."""
        scored = [number is not None and not isnan(number) for number in numbers]
        values: Any = compress(numbers, scored)
        if self.settings["trials"] == 1:
            return interval(values)
        return interval(values, [each.case.id for each in compress(results, scored)])

    def _causes_of_unscored(self) -> Counter[str]:
        causes: Counter[str] = Counter()
        for result in self.results:
            if result.error:
                causes[result.error] += 1
                continue
            for name, score in result.scores.items():
                if score.value is None and score.applies:
                    causes[f"{name}: {score.reason}"] += 1
        return causes


def with_judges_found(
    scorers: dict[str, ScorerInfo], results: Iterable[Result]
) -> dict[str, ScorerInfo]:
    """A scorer that called a model is a judge, however it was wrapped."""
    found = dict(scorers)
    for result in results:
        for name, calls in result.judge_calls.items():
            if calls and found[name].kind != "judge":
                asked = {"asked": calls[0].model}
                found[name] = ScorerInfo.of(found[name].about | asked)
    return found


def mean_of(trials: Sequence[float | None]) -> float | None:
    """The mean of a case's scored trials, if it has any."""
    if len(trials) == 1:
        return trials[0]
    scored = [value for value in trials if value is not None]
    return fsum(scored) / len(scored) if scored else None


def estimate_in(row: Row) -> Estimate:
    return Estimate(row["mean"], row["low"], row["high"], row["scored"])


def show_mean(row: Row) -> str:
    mean = estimate_in(row)
    return f"{mean}, mark {row['mark']:.1f}" if "mark" in row and mean.n else f"{mean}"


def summary_table(rows: Iterable[Row]) -> tuple[list[str], list[list[Any]]]:
    headings = ["system", "scorer", "mean [95% interval]"]
    headings += [count.replace("_", " ") for count in COUNTS]
    return headings, [
        [row["system"], row["scorer"], show_mean(row), *(row[c] for c in COUNTS)]
        for row in rows
    ]


def _split(results: list[Result], by: str | None) -> dict[str, list[Result]]:
    """The results for each value of a column of the cases, or else all together."""
    if not by:
        return {"": results}
    groups = defaultdict(list)
    for result in results:
        groups[as_text(result.case.get(by))].append(result)
    return groups


def _unknown(what: str, name: str | None, known: Iterable[str]) -> EvalError:
    return EvalError(
        f"Name a {what} of this run, one of {', '.join(known)}; got {name!r}."
    )
