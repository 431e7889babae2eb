"""What a run knows about its systems and scorers.

Any function is a system or a scorer. It can say more in a dict called `about`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from .case import Case
from .outputs import read_output
from .score import Score
from .sealed import Sealed
from .trace import Trace, encode

Kind = Literal["rule", "function", "judge", "reviewer", "stored"]

# These leave a scorer's scores as they are: a judge is the same on another port.
_NOT_SETUP = ("address", "asked", "code", "lowest_marks", "rubric_dimension")


@dataclass(frozen=True)
class ScorerInfo:
    """A scorer's role. Everything that reads a run asks this, and not `about`."""

    kind: Kind
    safety: bool  # a veto, which is in no mean
    scale: tuple[float, float] | None  # its lowest and highest mark
    by: str  # who or what gives the marks
    about: dict[str, Any]  # all that is known of its set-up, as a saved run keeps it

    @classmethod
    def of(cls, about: dict[str, Any]) -> ScorerInfo:
        kind: Any = str(about.get("kind", "")).casefold()
        if about.get("asked"):  # a function that turned out to call a model
            kind = "judge"
        elif kind not in get_args(Kind):
            kind = "function"
        if kind == "judge":
            marker = f"judge {about.get('model') or about.get('asked', '')}".strip()
        else:
            marker = "code" if kind in ("rule", "function") else "someone unnamed"
        scale = about.get("scale")
        return cls(
            kind,
            bool(about.get("safety")),
            (scale[0], scale[-1])
            if isinstance(scale, list | tuple) and scale
            else None,
            str(about.get("by") or marker),
            about,
        )

    def same_as(self, other: ScorerInfo) -> bool:
        """Whether the two give scores that mean the same."""
        return self.setup == other.setup and _same_code(self.about, other.about)

    @property
    def setup(self) -> dict[str, Any]:
        """The settings that its scores depend on."""
        return {key: part for key, part in self.about.items() if key not in _NOT_SETUP}


def _same_code(one: dict[str, Any], other: dict[str, Any]) -> bool:
    # Runs before version 3 did not keep it.
    return "code" not in one or "code" not in other or one["code"] == other["code"]


def describe(function: Any) -> dict[str, Any]:
    """How a system or a scorer is set up, as JSON values."""
    stated = getattr(function, "about", None)
    stated = dict(stated) if isinstance(stated, Mapping) else {}
    if not isinstance(function, BuiltInSystem | BuiltInScorer):
        name = getattr(function, "__qualname__", type(function).__name__)
        stated = {"kind": "function", "function": name} | stated
    described: dict[str, Any] = encode(stated)
    return described


class BuiltInSystem:
    """A system of ours. The runner awaits it, where a user's function gets a thread."""

    async def answer(self, case: Case, trial: int) -> Any:
        raise NotImplementedError

    def prepare(self, cases: Sequence[Case], trials: int) -> None:
        """Raise, before anything is paid for, if these cases cannot be answered."""

    def needs_engine(self, case: Case, trial: int) -> bool:
        """Whether a recorded model has no recording of this, and must run here."""
        return False


class BuiltInScorer:
    """A scorer of ours. The runner awaits it, where a user's function gets a thread."""

    async def score(self, case: Case, output: Trace, trial: int) -> Score:
        raise NotImplementedError

    def prepare(self, cases: Sequence[Case], trials: int) -> None:
        """Raise, before anything is paid for, if these cases cannot be scored."""

    def for_system(self, system: str) -> BuiltInScorer:
        """The scorer for one system's answers, if that is not this one."""
        return self


@dataclass(frozen=True)
class Rule(BuiltInScorer):
    """A function of (case, output), with the name and settings that a run keeps."""

    name: str
    check: Callable[[Case, Trace], Score]
    settings: dict[str, Any]
    check_cases: Callable[[Sequence[Case]], None] | None = None  # raises, before a run
    about: dict[str, Any] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "about", {"kind": "rule", "settings": self.settings})

    def __call__(self, case: Case, output: Any) -> Score:
        if type(output) is not Sealed:
            output = read_output("" if output is None else output)
        return self.check(case, output)

    def prepare(self, cases: Sequence[Case], trials: int) -> None:
        if self.check_cases:
            self.check_cases(cases)

    async def score(self, case: Case, output: Trace, trial: int) -> Score:
        return self.check(case, output)

    def __repr__(self) -> str:
        given = (f"{k}={v!r}" for k, v in self.settings.items() if v is not None)
        return f"{self.name}({', '.join(given)})"


@dataclass(frozen=True, repr=False)
class Described:
    """A scorer, with what a run should record about it."""

    check: Callable[[Case, Any], Score]
    about: dict[str, Any]

    def __call__(self, case: Case, output: Any) -> Score:
        return self.check(case, output)

    def __repr__(self) -> str:
        return f"Scorer({self.about})"
