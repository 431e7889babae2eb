"""`evaluate`: every system answers every case, and every scorer marks every answer.

This file sets a run up and gathers its results. runner.py does the work on one answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from ..cases.golden import Cases, load_cases
from ..core.collector import fewer_collections
from ..core.errors import EvalError
from ..core.redaction import remember_settings, secrets_known
from ..models.attempts import Batch
from ..models.cache import cache_in
from ..models.strays import Strays, collecting, enclosing_attempt
from ..models.wrapping import libraries_wrapped, unwatched_clients
from ..results.results import with_judges_found
from .fresh import finish_fresh, fresh_name, notes_on_age
from .functions import by_name
from .history import current_commit
from .run import Run
from .runner import Runner, without_secrets
from .stopping import Interrupted, what_was_kept


@fewer_collections()
def evaluate(
    cases: Any,
    systems: Any,
    scorers: Any = (),
    *,
    trials: int = 1,
    concurrency: int | None = None,
    judge_weight: float = 0.5,
    fresh: bool = False,
    progress: bool = True,
    name: str = "",
) -> Run:
    """Run each system on each case, and score the answers.

    A system or a scorer that raises leaves its row unscored, and the run goes on. If
    the whole run has to stop, the error's `.run` holds what had finished.

    Args:
        cases: Anything that `load_cases` takes.
        systems: A function of a case's input, or a dict of them by name. A further
            parameter with no default is given the case's column of that name.
        scorers: A function of (case, output), or a list or dict of them. With none,
            the answers are only collected.
        trials: How many times each system answers each case.
        concurrency: The most answers to work on at once. With none, your functions
            run 8 at a time, and prompts and judges go at the server's pace.
        judge_weight: The judges' share of the combined score.
        fresh: Whether to ask the models again, and replay nothing from other runs.
        progress: Whether to show a bar once the run has taken a second.
        name: What to call this run in `ev.history`.

    Example:
        run = ev.evaluate("golden.csv", my_app, [ev.rules.keywords()])
    """
    if trials < 1 or (concurrency is not None and concurrency < 1):
        raise ValueError("trials and concurrency must be 1 or more")
    if not 0 <= judge_weight <= 1:
        raise ValueError("judge_weight must be from 0 to 1")
    source = Path(cases).name if isinstance(cases, str | PathLike) else ""
    cases = cases if isinstance(cases, Cases) and len(cases) else load_cases(cases)
    remember_settings()
    runner = Runner(by_name(systems, "system"), by_name(scorers, "scorer"), concurrency)
    settings = {
        "started": datetime.now(UTC).isoformat(timespec="microseconds"),
        "name": name,
        "commit": current_commit(),
        "cases_source": source,
        "cases_hash": cases.hash,
        "trials": trials,
        "concurrency": concurrency,
        "judge_weight": judge_weight,
        "fresh": fresh,
        "notes": runner.prepare(cases, trials),
    }
    run = Run(cases, runner.described, runner.infos, [], settings)

    outer = enclosing_attempt()  # a run inside a fresh run is fresh too
    batch = outer.batch.inner() if outer else Batch()
    batch.outer = outer
    is_own_fresh_run = fresh and not batch.fresh
    if is_own_fresh_run:
        batch.fresh = fresh_name(run)
    if not batch.fresh:
        runner.choose_engines()

    try:
        with _gathering(run, runner, batch):
            runner.run(batch, progress)
        run.settings["gaps_by_answer"] = runner.explain_gaps()
    except KeyboardInterrupt:
        run.complete = False
        raise Interrupted(run, what_was_kept(run)) from None
    except EvalError as error:
        run.complete = False
        error.run = run
        if any(result.output is not None for result in run.results):
            error.args = (f"{error}\n{what_was_kept(run)}",)
        raise
    if is_own_fresh_run:
        finish_fresh(run, batch)
    run.settings["notes"] += notes_on_age(run, batch)
    return run


@contextmanager
def _gathering(run: Run, runner: Runner, batch: Batch) -> Iterator[None]:
    """Watch for model calls, and fill in the run however its work ends."""
    strays, secrets_before = Strays(), secrets_known()
    try:
        with libraries_wrapped(), collecting(strays, batch):
            yield
    finally:
        run.results = runner.results()
        run.scorers = with_judges_found(run.scorers, run.results)
        run.settings["columns_read"] = sorted(runner.read)
        run.settings["contacts"] = {
            name: sorted(runner.contacts[name] | unwatched_clients())
            for name, system in runner.systems.items()
            if not system.is_built_in
        }
        if runner.with_other_clients:
            run.settings["scorers_with_other_clients"] = sorted(
                runner.with_other_clients
            )
        _add_strays(run, strays)
        batch.caches.update(map(cache_in, strays.homes))
        for cache in list(batch.caches):
            cache.merge_log()
        remember_settings()
        if secrets_known() > secrets_before:  # an app may load its keys as it runs
            run.results = [without_secrets(result) for result in run.results]


def _add_strays(run: Run, strays: Strays) -> None:
    run.other_calls = strays.calls
    if strays.replayed_in_children:
        run.settings["replayed_in_children"] = strays.replayed_in_children
    if any(call.origin != "live" for call in strays.calls):
        # Nobody knows whose time these replays saved.
        for result in run.results:
            if run.systems[result.system]["kind"] != "prompt":
                result.seconds = None
