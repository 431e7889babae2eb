"""All that a report says, in the form that its JSON file keeps."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..results.safety import Status
from ..stats import Estimate, interval, paired_interval
from .files import checked, read_json, write_json

KIND = "scorecard"  # what the file has called itself since version 1
VERSION = 2

Decision = Literal["keep", "revise", "split", "merge", "defer", "retire"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)
EvidenceClass = Literal["constructed", "recorded", "live", "captured elsewhere"]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True)


class Mean(Part):
    """An `Estimate`. JSON has no NaN, so what was not measured is None."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0

    @classmethod
    def of(cls, estimate: Estimate) -> Mean:
        return Mean(**vars(estimate)) if estimate.n else Mean()


class Averages(Part):
    baseline: Mean
    system: Mean
    difference: Mean


class ScorerMean(Mean):
    system: str
    scorer: str
    shown: str
    unscored: int
    not_applicable: int


class Evidence(Part):
    system: str
    classes: list[EvidenceClass]


class Marker(Part):
    """One scorer, and who gave its marks."""

    scorer: str
    by: str
    kind: str
    averaged: bool
    is_safety: bool = Field(alias="gate")
    setup: str  # a hash of how it was set up
    rules: list[str]  # a name or a hash for each safety rule, or of the user's code


class SafetyFinding(Part):
    status: Status
    detail: str


class Blocker(Part):
    """An unsafe answer."""

    system: str
    fixture: str
    why: str
    input: str
    answer: str


class Fixture(Part):
    """One case. The safety fields are about the system, and not the baseline."""

    id: str
    hash: str
    question: str = ""
    route: str
    cleared: bool  # a rule or a reviewer passed it, and nothing failed or was unscored
    unmet: list[str]  # the safety scorers that it did not pass
    failed: list[str]  # those of them that it failed
    baseline: float | None
    system: float | None
    difference: float | None  # over the scorers that apply to both answers


class Record(Part):
    date: str
    written: str = ""
    baseline: str | None
    system: str
    decision: Decision
    decided_by: str
    why: str
    evidence: list[Evidence]
    marks: list[Marker]
    safety: SafetyFinding
    blockers: list[Blocker]
    averages: Averages
    escaped: int = 0  # scores that apply only to the baseline, and count as 0
    verdict: str
    scorers: list[ScorerMean]
    fixtures: list[Fixture]
    notes: list[str]

    @field_validator("date")
    @classmethod
    def _is_a_date(cls, text: str) -> str:
        datetime.date.fromisoformat(text)
        return text

    @model_validator(mode="after")
    def _averages_are_the_fixtures(self) -> Self:
        for name, found in averages(self.fixtures).items():
            stated = getattr(self.averages, name).mean
            if found.n and (stated is None or abs(found.mean - stated) > 1e-6):
                raise ValueError(
                    f"the {name} in its averages is not that of its fixtures"
                )
        return self


def averages(fixtures: Iterable[Fixture]) -> dict[str, Estimate]:
    """The baseline's mean, the system's mean, and their paired difference."""
    fixtures = list(fixtures)

    def known(field: str) -> list[float]:
        values = (getattr(fixture, field) for fixture in fixtures)
        return [value for value in values if value is not None]

    return {
        "baseline": interval(known("baseline")),
        "system": interval(known("system")),
        "difference": paired_interval(known("difference")),
    }


def write_record(record: Record, path: Path) -> None:
    written = datetime.datetime.now(datetime.UTC).isoformat()
    fields = record.model_dump(by_alias=True) | {"written": written}
    write_json(path, KIND, VERSION, fields)


def read_record(path: Path) -> Record:
    version, fields = read_json(path, KIND, VERSION)
    if version == 1:  # its fixtures kept no difference
        with suppress(KeyError, TypeError):  # `checked` says what is wrong
            for fixture in fields["fixtures"]:
                old, new = fixture["baseline"], fixture["system"]
                fixture["difference"] = None if None in (old, new) else new - old
    return checked(fields, Record, path)
