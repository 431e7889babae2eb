"""Time what a user calls after a run, on a small run and on one of 100,000 rows."""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import evallab as ev

WORDS = ["drill", "saw", "level", "screw", "plank", "sand", "prime", "paint", "seal", "clamp"]


def measure(count: int, folder: Path) -> dict[str, float]:
    times = {}

    def timed(name: str, action: Callable):
        started = time.perf_counter()
        result = action()
        times[name] = (time.perf_counter() - started) * 1000
        return result

    def text() -> str:
        return " ".join(random.choices(WORDS, k=random.randint(3, 60)))

    rows = [{"input": f"Job {n}?", "category": WORDS[n % 7], "a": text(), "b": text()} for n in range(count)]
    pd.DataFrame(rows).to_csv(folder / "cases.csv", index=False)
    cases = timed("`load_cases`, CSV", lambda: ev.load_cases(folder / "cases.csv"))
    systems = {name: ev.stored(name) for name in "ab"}
    rules = [ev.rules.length(5, 50), ev.rules.keywords("drill; saw; level"), ev.rules.forbidden("clamp")]
    run = timed(
        "`evaluate`, rules only",
        lambda: ev.evaluate(cases, systems, [*rules, ev.rules.regex("s")], progress=False),
    )
    timed("`summary`", run.summary)
    timed("`compare`", lambda: repr(ev.compare(run, "a", "b")))
    timed("`save`", lambda: run.save(folder / "run.json"))
    run = timed("`load_run`", lambda: ev.load_run(folder / "run.json"))
    card = timed("Scorecard, open", lambda: (card := ev.Scorecard(run), card._repr_mimebundle_())[0])
    for control, value in {
        "show": "failures",
        "category": "saw",
        "scorer": "keywords",
        "search": "sand seal",
    }.items():
        timed(
            f"Scorecard, change {control}", lambda c=control, v=value: setattr(getattr(card, c), "value", v)
        )
    return times


with tempfile.TemporaryDirectory() as folder:
    random.seed(0)
    _, small, large = (
        measure(count, Path(folder)) for count in (5, 100, 12_500)
    )  # the first pays for imports
    print("| Milliseconds | 800 rows | 100,000 rows |\n|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]:.0f} | {large[name]:.0f} |")
