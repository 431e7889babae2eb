"""`history`: a folder of runs, as a table of means over time."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..core.errors import EvalError
from ..core.text import as_text, fingerprint, listed
from ..results.history import History, Point
from ..results.results import Results
from .run import load_run
from .watching import defining_columns

Source = Results | str | os.PathLike[str]


def history(runs: Source | Iterable[Source], scorer: str | None = None) -> History:
    """Each run's mean with its interval, in order of date.

    Args:
        runs: A folder of saved runs, or a list of runs or their files.
        scorer: What to follow. By default, each run's combined score or only scorer.

    Example:
        past = ev.history("runs")
        ev.plots.history(past)
    """
    points: list[Point] = []
    left_out: list[str] = []
    for number, (name, run) in enumerate(_each_run(runs, left_out)):
        if run.complete and run.measures and (scorer or run.measure()) in run.measures:
            points += _points(run, number, run.name or name, run.measure(scorer))
        else:
            left_out.append(
                f"{name} ({'no such scorer' if run.complete else 'unfinished'})"
            )
    notes = (f"Left out: {listed(left_out)}.",) if left_out else ()
    if not points:
        raise EvalError(
            " ".join(["There is no finished run with scores here.", *notes])
        )
    return History(sorted(points, key=lambda point: point.date), notes)


def current_commit() -> str:
    """The git commit of the working folder, or "" if there is none."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--short", "HEAD"]
        found = subprocess.run(command, capture_output=True, timeout=5, check=True)
        return found.stdout.decode().strip()
    return ""


def _each_run(
    runs: Source | Iterable[Source], left_out: list[str]
) -> Iterator[tuple[str, Results]]:
    """One at a time, since a year of runs would not fit in memory."""
    from .files import is_a_run

    sources = [runs] if isinstance(runs, Results | str | os.PathLike) else runs
    for number, source in enumerate(sources, 1):
        if isinstance(source, Results):
            yield f"run {number}", source
        elif not (path := Path(source).expanduser()).exists():
            raise EvalError(f"There is no run or folder at {path}.")
        elif not path.is_dir():
            yield path.stem, load_run(path)
        else:
            for file in sorted(path.rglob("*.json")):
                name = file.relative_to(path).with_suffix("").as_posix()
                if ".ipynb_checkpoints" in name:
                    continue
                if is_a_run(file):
                    yield name, load_run(file)
                else:
                    left_out.append(f"{name}.json (not a run)")


def _points(run: Results, number: int, name: str, scorer: str) -> Iterator[Point]:
    columns = sorted({"input", "expected", *defining_columns(run)})
    hashes = {
        case.id: fingerprint([cell for c in columns if (cell := as_text(case.get(c)))])
        for case in run.cases
    }
    cases = fingerprint(sorted(hashes.items()))
    rules, judges = run.parts_of(scorer)
    parts = [run.scorers[part] for part in sorted([*rules, *judges])]
    weight = run.settings["judge_weight"] if rules and judges else None
    setup = fingerprint([weight, [[p.setup, p.about.get("code")] for p in parts]])
    for system in run.systems:
        by_id = run.scores(system, scorer)
        yield Point(
            run.date,
            name,
            run.commit,
            system,
            scorer,
            run.mean(system, scorer),
            unscored=list(by_id.values()).count(None),
            cases=cases,
            setup=setup,
            scores={i + hashes[i][:16]: s for i, s in by_id.items() if s is not None},
            run=number,
        )
