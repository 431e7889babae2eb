"""Means over time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from ..core.document import Document, Finding, Table
from ..stats import Estimate, paired_interval

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Point:
    """One system's mean on one scorer, in one run."""

    date: str
    name: str
    commit: str
    system: str
    scorer: str
    mean: Estimate
    unscored: int = 0
    # Two means are of the same thing only if these two are the same.
    cases: str = ""
    setup: str = ""
    # Each case's score, under a key that changes if the case is edited.
    scores: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    run: int = 0  # which run it is of, since two can share a date and a name


@dataclass(frozen=True, repr=False)
class History(Finding):
    """Runs in order of date. `ev.plots.history` draws it."""

    points: list[Point]
    notes: tuple[str, ...] = ()

    what_to_test = "To hold a run to an earlier one, use `ev.gate`."

    @property
    def lines(self) -> dict[tuple[str, str], list[Point]]:
        """The points of each system and scorer."""
        lines: dict[tuple[str, str], list[Point]] = {}
        for point in self.points:
            lines.setdefault((point.system, point.scorer), []).append(point)
        return lines

    @property
    def changes(self) -> dict[Point, str]:
        """The points that do not measure the same thing as the one before, and why."""
        changes = {}
        for line in self.lines.values():
            for before, now in pairwise(line):
                causes = ["other cases"] if now.cases != before.cases else []
                causes += ["scorer changed"] if now.setup != before.setup else []
                if causes:
                    changes[now] = ", ".join(causes)
        return changes

    @property
    def differences(self) -> list[Estimate]:
        """Each point less the last that was scored alike, on the cases of both."""
        last: dict[tuple[str, str, str], Mapping[str, float]] = {}
        differences = []
        for point in self.points:
            series = (point.system, point.scorer, point.setup)
            before, now = last.get(series, {}), point.scores
            moves = [now[case] - before[case] for case in now if case in before]
            differences.append(paired_interval(moves))
            last[series] = now
        return differences

    @property
    def df(self) -> pd.DataFrame:
        """One row for each run, system and scorer."""
        import pandas as pd

        names, changes = ("date", "name", "commit", "system", "scorer"), self.changes
        return pd.DataFrame(
            {name: getattr(point, name) for name in names}
            | vars(point.mean)
            | {"unscored": point.unscored, "note": changes.get(point, "")}
            | {"change": moved.mean, "change_low": moved.low, "change_high": moved.high}
            for point, moved in zip(self.points, self.differences, strict=True)
        )

    def document(self) -> Document:
        headings = ["date", "run", "commit", "system", "scorer", "mean [95% interval]"]
        changes = self.changes
        rows = [
            [p.date[:16].replace("T", " "), p.name, p.commit, p.system, p.scorer]
            + [f"{p.mean}", f"{moved:+}" if moved.n else ""]
            + [p.mean.n, p.unscored, changes.get(p, "")]
            for p, moved in zip(self.points, self.differences, strict=True)
        ]
        table = Table([*headings, "change", "cases", "unscored", "note"], rows)
        return Document([table, *self.notes])
