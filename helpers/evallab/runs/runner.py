"""The work on one answer: ask the system, read what it returned, and score that."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ..cases.golden import Cases
from ..core.call import Call
from ..core.case import Case, column_name
from ..core.descriptions import BuiltInScorer, BuiltInSystem, ScorerInfo, describe
from ..core.errors import CaseError, EvalError
from ..core.keywords import split_list
from ..core.outputs import check_is_answered, read_output
from ..core.redaction import scrub, scrub_all
from ..core.score import SKIPPED, Score
from ..core.text import as_text
from ..core.trace import Trace
from ..models.attempts import Attempt, Batch, attempt
from ..models.pool import run_all
from ..models.timing import seconds_for
from ..results.results import COMBINED, Result
from .calling import AT_ONCE, BlockingCaller, Caller
from .code import code_of
from .functions import columns_for, is_async
from .gap_causes import gaps_by_answer
from .stopping import FAILURES, STOPPED, cause_of, failed_assert, is_being_cancelled
from .watching import watched

Job = tuple[str, Case, int]  # a system's name, a case and a trial


class Worker:
    """A system or a scorer, and the way in which it has to be called."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.is_built_in = isinstance(function, BuiltInSystem | BuiltInScorer)
        kind = describe(function).get("kind")
        self.is_instant = self.is_built_in and kind in ("rule", "stored")  # no model
        self.needs_loop = (
            not self.is_instant if self.is_built_in else is_async(function)
        )
        self.columns: list[str] = []  # those that a user's system names


class Runner:
    """Works through the jobs of one run. Start reading at `answer_and_score`."""

    def __init__(
        self, systems: dict[str, Any], scorers: dict[str, Any], concurrency: int | None
    ) -> None:
        if reserved := {COMBINED, "case_id", "system", "trial"} & set(scorers):
            raise ValueError(f"a scorer cannot be called {reserved.pop()!r}")
        if not systems:
            raise ValueError("give at least one system")
        self.concurrency = concurrency
        self.systems = {name: Worker(system) for name, system in systems.items()}
        self.scorers = scorers
        self._scorers_of = {
            system: {name: Worker(_for(system, each)) for name, each in scorers.items()}
            for system in systems
        }
        self.described = {
            name: scrub_all(describe(system)) for name, system in systems.items()
        }
        self.infos = {
            name: ScorerInfo.of(scrub_all(describe(scorer)) | code_of(scorer))
            for name, scorer in scorers.items()
        }
        self.read = {"input", "expected"}  # and any other column, once it is read
        self.contacts: dict[str, set[str]] = defaultdict(set)  # by system
        self.with_other_clients: set[str] = set()  # scorers whose cost is unknown
        self._reached_out: dict[str, set[str]] = defaultdict(set)  # case ids by scorer
        self._checks: dict[str, set[str]] = {}  # for each case that names some
        self._in_process: set[str] = set()  # cases that must not use the recordings
        self._jobs: list[Job] = []
        self._answered: dict[int, Result] = {}  # by the job's position

    def prepare(self, cases: Cases, trials: int) -> list[str]:
        """Refuse what cannot work, before anything is paid for. Returns any notes."""
        for worker in self._workers():
            if worker.is_built_in:
                worker.function.prepare(cases, trials)
        notes = list(cases.notes)
        for name, system in self.systems.items():
            if not system.is_built_in:
                system.columns, defaults = columns_for(system.function, cases[0])
                notes += [
                    f"{name} kept its default for {column}. To give it that column, "
                    "remove the default."
                    for column in defaults
                ]
        self._read_checks(cases)
        self._jobs = list(product(self.systems, cases, range(1, trials + 1)))
        return notes

    def choose_engines(self) -> None:
        """Engines differ in wording, so a case replays for all systems or none."""
        prompts = {
            name: system.function
            for name, system in self.systems.items()
            if system.is_built_in and not system.is_instant
        }
        self._in_process = {
            case.id
            for name, case, trial in self._jobs
            if name in prompts and prompts[name].needs_engine(case, trial)
        }

    def run(self, batch: Batch, progress: bool) -> None:
        """Do every job: on the event loop if any needs it, or else on plain threads."""
        slow = [worker for worker in self._workers() if not worker.is_instant]
        at_once = self.concurrency or AT_ONCE
        self._batch = batch
        positions = range(len(self._jobs))
        run_jobs = partial(
            run_all, self.answer_and_score, positions, progress=progress, batch=batch
        )
        on_the_loop = any(worker.needs_loop for worker in slow)
        self._caller = Caller(at_once) if on_the_loop else BlockingCaller(at_once)
        try:
            if on_the_loop:
                run_jobs(self.concurrency)
            else:
                run_jobs(at_once if slow else 1, threads=self._caller.threads)
        finally:
            self._caller.threads.shutdown(wait=False, cancel_futures=True)

    async def answer_and_score(self, position: int) -> None:
        """Get one system's answer to one case, and have every scorer mark it."""
        name, case, trial = self._jobs[position]
        result = Result(case, name, trial, None, "", {})
        seen = watched(case, self.read)
        output = await self._answer(seen, position, result)
        self._answered[position] = result  # already, since a judge may stop the run
        if output is None:
            result.scores = self._unscored(case, result.error)
            return
        for label, scorer in self._scorers_of[name].items():
            if self._checks and not self._applies(label, case):
                result.scores[label] = SKIPPED
                continue
            current = self._begin(scorer, position)
            score = await self._score(scorer, seen, output, trial)
            if current and (calls := _end(current)):
                result.judge_calls[label] = calls
            if current and current.contacts:
                self._reached_out[label].add(case.id)
                if current.unseen:
                    self.with_other_clients.add(label)
            result.scores[label] = score

    def explain_gaps(self) -> dict[str, list[str]]:
        """By scorer, the cases that it may have left out because of the answer."""
        results = self._answered.values()
        # The batch has stopped, so a `Model` replays what is saved and asks no more.
        token = attempt.set(Attempt(self._batch))
        try:
            found = {
                name: gaps_by_answer(name, scorer, results, self._reached_out[name])
                for name, scorer in self.scorers.items()
                if self.infos[name].kind not in ("stored", "reviewer")
            }
        finally:
            attempt.reset(token)
        return {name: sorted(ids) for name, ids in found.items() if ids}

    def results(self) -> list[Result]:
        """A result for every job. What a stopped run did not get to is unscored."""
        results = []
        for position, (name, case, trial) in enumerate(self._jobs):
            result = self._answered.get(position)
            if result is None or len(result.scores) < len(self.scorers):
                result = result or Result(case, name, trial, None, STOPPED, {})
                scores = self._unscored(case, STOPPED) | result.scores
                result = replace(result, scores=scores)
            results.append(result)
        return results

    async def _answer(self, case: Case, position: int, result: Result) -> Trace | None:
        """The answer as scorers see it. What `result` keeps of it has no key."""
        system = self.systems[result.system]
        current = self._begin(system, position)
        output, elapsed = None, None
        try:
            if system.is_built_in:
                returned = await system.function.answer(case, result.trial)
            else:
                returned, elapsed = await self._call_system(system, case)
            output = read_output(returned)
            if not system.is_built_in:  # a log may end on "Thanks"
                check_is_answered(case.input, output)
            result.output = output.cleaned(scrub)
        except FAILURES as error:
            output, result.error = None, self._cause(error)
        if current:
            result.calls = _end(current)
            if current.contacts:
                self.contacts[result.system] |= current.contacts - current.unseen
            if output is not None:
                result.seconds = seconds_for(current, elapsed)
        return output

    async def _call_system(self, system: Worker, case: Case) -> tuple[Any, float]:
        """What a user's function returned, and the seconds that it took."""
        function = system.function
        # Copies, since a chat application may append to the history that it is given.
        if system.columns:
            function = partial(
                function, **{c: deepcopy(case[c]) for c in system.columns}
            )
        given = case.input if type(case.input) is str else deepcopy(case.input)
        return await self._caller.call(function, given)

    async def _score(
        self, scorer: Worker, case: Case, output: Trace, trial: int
    ) -> Score:
        try:
            if scorer.is_built_in:
                score = await scorer.function.score(case, output, trial)
            else:
                returned, _ = await self._caller.call(scorer.function, case, output)
                score = Score.of(returned)
        except AssertionError as error:
            score = Score(0, failed_assert(error))
        except FAILURES as error:
            return Score.unscored(self._cause(error))
        return _scrubbed(score)

    def _begin(self, worker: Worker, position: int) -> Attempt | None:
        """Make the model calls that follow belong to this job, if there can be any."""
        if worker.is_instant:
            return None
        _, case, trial = self._jobs[position]
        current = Attempt(
            batch=self._batch,
            outer=self._batch.outer,
            trial=trial,
            position=position,
            concurrency=self.concurrency or (None if worker.is_built_in else AT_ONCE),
            skip_recordings=case.id in self._in_process,
            samples=set(),
        )
        attempt.set(current)
        return current

    def _workers(self) -> Iterator[Worker]:
        yield from self.systems.values()
        for scorers in self._scorers_of.values():
            yield from scorers.values()

    def _cause(self, error: BaseException) -> str:
        if (
            self._batch.stopped or is_being_cancelled()
        ):  # so this is no fault of the row's
            raise asyncio.CancelledError
        return cause_of(error)

    def _unscored(self, case: Case, cause: str) -> dict[str, Score]:
        return {
            name: Score.unscored(cause) if self._applies(name, case) else SKIPPED
            for name in self.scorers
        }

    def _applies(self, scorer: str, case: Case) -> bool:
        checks = self._checks.get(case.id)
        # No case can opt out of a safety scorer.
        return not checks or column_name(scorer) in checks or self.infos[scorer].safety

    def _read_checks(self, cases: Cases) -> None:
        self._checks = {
            case.id: set(map(column_name, split_list(case.metadata["checks"])))
            for case in cases
            if "checks" in case.metadata
        }
        if self._checks:
            self.read.add("checks")
        named = set().union(*self._checks.values())
        if self.scorers and (unknown := named - set(map(column_name, self.scorers))):
            raise CaseError(
                f"the checks column names {', '.join(sorted(unknown))}, but this run's "
                f"scorers are {', '.join(self.scorers)}"
            )


def without_secrets(result: Result) -> Result:
    """A copy of a result with every secret that is known by now taken out."""
    return replace(
        result,
        output=result.output and result.output.cleaned(scrub),
        error=scrub(result.error),
        scores={name: _scrubbed(score) for name, score in result.scores.items()},
    )


def _end(current: Attempt) -> list[Call]:
    """The calls of an attempt. One that should stop the run does so, even if caught."""
    calls = current.end()
    for error in current.stops.values():
        # An app that says "Sorry" when it has no credit must not be scored on that.
        if isinstance(error, EvalError) or current.batch.stopped:
            raise error
    return calls


def _scrubbed(score: Score) -> Score:
    reason = scrub(as_text(score.reason))
    return score if reason == score.reason else replace(score, reason=reason)


def _for(system: str, scorer: Any) -> Any:
    return scorer.for_system(system) if isinstance(scorer, BuiltInScorer) else scorer
