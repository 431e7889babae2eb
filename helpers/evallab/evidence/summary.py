"""Where a folder of reports stands, and how it got there."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..core.document import Badge, Document, Finding, Table
from ..core.errors import EvalError
from ..core.files import write_whole
from ..core.markup import inert
from ..core.text import fingerprint
from ..results.history import History, Point
from ..stats import Estimate
from .record import Fixture, Record, averages
from .reports import SUFFIX, Report, load_report

# A committed summary is checked word for word, so new wording needs a new version.
HEADING = "<!-- Written by `evallab summary`, version 1. Edits will be lost. -->"
NOTE = (
    "Averages run from 0 to 1, with 95% intervals. The totals count each fixture once, "
    "by its newest report. A blocker stands until that system is cleared on that "
    "fixture, with the same gates in force."
)


@dataclass(frozen=True, repr=False)
class Summary(Finding):
    """The reports in a folder. `summarise` makes one.

    Args:
        folder: Where they are.
        reports: Each by name, oldest first.

    Example:
        summarise("reports").totals["blockers"]
    """

    folder: Path
    reports: dict[str, Report]

    what_to_test = 'Test `summary.totals["blockers"] == 0`, or `summary.is_stale`.'

    @property
    def totals(self) -> dict[str, Any]:
        """The counts and averages. A fixture counts once, by its newest report."""
        records = [report.record for report in self.reports.values()]
        newest = {f.hash: f for record in records for f in record.fixtures}
        return {
            "reports": len(records),
            "fixtures": len(newest),
            "blockers": len(self._standing_blockers()),
            **averages(newest.values()),
        }

    @property
    def history(self) -> History:
        """The system's average in each report, which `ev.plots.history` draws."""
        return History(
            [_point(name, each.record) for name, each in self.reports.items()]
        )

    @property
    def trend(self) -> list[dict[str, Any]]:
        """A row for each report, with its change in `history`."""
        changes = zip(self.reports.items(), self.history.differences, strict=True)
        return [_row(name, report, change) for (name, report), change in changes]

    @property
    def path(self) -> Path:
        return self.folder / "SUMMARY.md"

    @property
    def markdown(self) -> str:
        """The text of SUMMARY.md."""
        links = "\n".join(f"- [{inert(n)}]({quote(n)}.md)" for n in self.reports)
        sections = [HEADING, "# Summary", _table([self.totals]).markdown(), NOTE]
        sections += ["## Trend", _table(self.trend).markdown(), "## Reports", links]
        return "\n\n".join(sections) + "\n"

    @property
    def is_stale(self) -> bool:
        """Whether SUMMARY.md is missing, or differs from what `save` would write."""
        return self._saved() != self.markdown

    def save(self) -> None:
        """Write SUMMARY.md. A file of that name that someone else wrote is kept."""
        if (saved := self._saved()) and not saved.startswith(HEADING):
            raise EvalError(
                f"{self.path} was not written by this version of evallab. "
                "Move it away first."
            )
        write_whole(self.path, self.markdown)

    def document(self) -> Document:
        return Document([_table([self.totals]), _table(self.trend), NOTE])

    def _saved(self) -> str:
        if not self.path.exists():
            return ""
        return self.path.read_text(encoding="utf-8-sig", errors="replace")

    def _standing_blockers(self) -> set[tuple[str, str]]:
        """Each system and fixture that was blocked, and not cleared later."""
        reports = list(self.reports.values())
        standing: set[tuple[str, str]] = set()
        for position, report in enumerate(reports):
            ids = set(report.blocked)
            blocked = {f.hash: f for f in report.record.fixtures if f.id in ids}
            for later in reports[position + 1 :]:
                if blocked and _looks_as_hard(later.record, report.record):
                    for now in later.record.fixtures:
                        if now.hash in blocked and _is_fixed(blocked[now.hash], now):
                            del blocked[now.hash]
            standing.update((report.record.system, fixture) for fixture in blocked)
        return standing


def _looks_as_hard(later: Record, earlier: Record) -> bool:
    """Dropping or editing a rule, or handing a reviewer's job to a judge, does not."""
    now = {marker.scorer: marker for marker in later.marks if marker.is_safety}
    rules_now = {rule for marker in now.values() for rule in marker.rules}
    for before in (marker for marker in earlier.marks if marker.is_safety):
        marker = now.get(before.scorer)
        if marker is None or not rules_now.issuperset(before.rules):
            return False
        if before.kind == "rule" and not before.rules and marker.setup != before.setup:
            return False
        if marker.kind == "judge" and marker.by != before.by:
            return False
    return later.system == earlier.system


def _is_fixed(before: Fixture, now: Fixture) -> bool:
    """What it failed must now pass, and not merely stop applying."""
    return now.cleared and set(before.failed).isdisjoint(now.unmet)


def _point(name: str, record: Record) -> Point:
    scores = {f.hash: f.system for f in record.fixtures if f.system is not None}
    return Point(
        record.date,
        name,
        commit="",
        system=record.system,
        scorer="average",
        mean=averages(record.fixtures)["system"],
        unscored=sum(fixture.system is None for fixture in record.fixtures),
        cases=fingerprint(sorted(fixture.hash for fixture in record.fixtures)),
        setup=fingerprint(
            sorted([m.setup, *m.rules] for m in record.marks if m.averaged)
        ),
        scores=scores,
    )


def _row(name: str, report: Report, change: Estimate) -> dict[str, Any]:
    record = report.record
    classes = {kind for each in record.evidence for kind in each.classes}
    return {
        "date": record.date,
        "report": name,
        "evidence": ", ".join(sorted(classes)),
        "marks by": report.marked_by,
        "fixtures": len({fixture.hash for fixture in record.fixtures}),
        "blockers": len(report.blocked),
        **averages(record.fixtures),
        "change": change,
        "decision": record.decision,
    }


def _table(rows: list[dict[str, Any]]) -> Table:
    def cell(heading: str, value: Any) -> Badge | str:
        if heading == "blockers" and value:
            return Badge(str(value), "bad")
        return f"{value:+}" if heading in ("difference", "change") else f"{value}"

    return Table(list(rows[0]), [[cell(*item) for item in row.items()] for row in rows])


def summarise(folder: str | PathLike[str]) -> Summary:
    """Read every report in a folder and below it.

    Args:
        folder: Where `Report.save` wrote them.

    Example:
        summarise("reports").save()  # writes reports/SUMMARY.md
    """
    folder = Path(folder).expanduser()
    reports = {}
    for path in folder.rglob(f"*{SUFFIX}"):
        name = path.relative_to(folder)
        if not any(part.startswith(".") for part in name.parts):  # Jupyter's copies
            reports[name.as_posix().removesuffix(SUFFIX)] = load_report(path)
    if not reports:
        raise EvalError(f"There is no file named *{SUFFIX} in {folder}.")

    def age(name: str) -> tuple[str, str, str]:
        return reports[name].record.date, reports[name].record.written, name

    return Summary(folder, {name: reports[name] for name in sorted(reports, key=age)})
