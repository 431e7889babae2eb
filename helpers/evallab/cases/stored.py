"""Answers and marks that were made outside a run, and are kept in its cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Any, Literal

from ..core.case import Case
from ..core.conversations import is_conversation
from ..core.descriptions import BuiltInScorer, BuiltInSystem
from ..core.errors import CallFailed, CaseError
from ..core.keywords import label_key
from ..core.score import SAME, Score
from ..core.text import PASS_WORDS, parsed, with_decimal_point
from ..core.trace import Trace, encode


@dataclass(frozen=True)
class Stored(BuiltInSystem, BuiltInScorer):
    """A system or a scorer that reads a column. Make one with `stored`."""

    column: str | list[str] | dict[str, Any]  # one, or by trial, or by system
    evidence: str
    by: str
    scale: tuple[float, float] | None = None

    @property
    def about(self) -> dict[str, Any]:
        stated = {name: part for name, part in vars(self).items() if part is not None}
        return {"kind": "stored", **stated}

    def prepare(self, cases: Sequence[Case], trials: int) -> None:
        given = self.column.values() if isinstance(self.column, dict) else [self.column]
        for columns in given:
            if isinstance(columns, list) and (count := len(columns)) != trials:
                raise ValueError(f"{count} stored columns need trials={count}")

    def for_system(self, system: str) -> "Stored":
        if not isinstance(self.column, dict):
            return self
        if system not in self.column:
            raise CaseError(f"name the column that holds the marks for {system!r}")
        return replace(self, column=self.column[system])

    async def answer(self, case: Case, trial: int) -> Any:
        value = self._cell(case, trial)
        is_json = type(value) is str and value.startswith(("[", "{"))
        if is_json and is_conversation(messages := parsed(value)):
            return messages
        return value

    async def score(self, case: Case, output: Trace, trial: int) -> Score:
        cell = self._cell(case, trial)
        mark = parsed(with_decimal_point(cell) if isinstance(cell, str) else cell)
        low, high = self.scale or (0, 1)
        is_number = type(mark) in (int, float) and not isnan(mark)
        # Leaving only this row unscored would give a mean of the 1s, the worst marks.
        if is_number and not low - SAME <= mark <= high + SAME:
            raise CaseError(
                f"case {case.id} has the mark {mark:g}, which is not from {low:g} to "
                f"{high:g}. Give the scale: ev.stored({self.column!r}, scale=(1, 5))"
            )
        if self.scale is None:
            return Score.of(PASS_WORDS.get(label_key(cell), mark))
        if not is_number:
            return Score.unscored(f"{cell!r} is not a mark from {low:g} to {high:g}")
        return Score((mark - low) / (high - low), mark=mark)

    def _cell(self, case: Case, trial: int) -> Any:
        if isinstance(self.column, dict):
            raise CaseError("columns by system are for marks; give each system its own")
        column = self.column if isinstance(self.column, str) else self.column[trial - 1]
        if (value := case[column]) is None:
            raise CallFailed(f"the case has nothing in {column}")
        return value


def stored(
    column: str | Sequence[str] | Mapping[str, Any],
    *,
    evidence: Literal["captured elsewhere", "constructed"] = "captured elsewhere",
    by: str = "",
    scale: tuple[float, float] | None = None,
) -> Stored:
    """A system whose answers, or a scorer whose marks, are in a column of the cases.

    Args:
        column: The column, or a list with a column for each trial. For marks
            that differ by system, a dict with one of those for each system.
        evidence: Where the answers came from.
        by: Who gave the marks.
        scale: The lowest and the highest mark, unless they are pass and fail, or
            numbers from 0 to 1.

    Example:
        ev.evaluate(cases, ev.stored("answer"), ev.stored("mark", scale=(1, 4)))
    """
    if evidence not in ("captured elsewhere", "constructed"):
        raise ValueError('evidence is "captured elsewhere" or "constructed"')
    if scale is not None and not (len(scale) == 2 and scale[0] < scale[1]):
        raise ValueError("scale is the lowest and the highest mark, such as (1, 5)")
    return Stored(
        encode(column if isinstance(column, str | dict) else [*column]),
        evidence,
        by,
        scale,
    )
