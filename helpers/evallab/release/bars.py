"""The bars file: what a release must reach, written down before the run."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..cases.typed_files import read_document, read_mapping, read_number
from ..core.case import column_name
from ..core.errors import EvalError
from ..core.keywords import fold, label_key, split_list
from ..core.score import SAME
from ..core.text import as_text
from ..prices import Prices, load_prices

MEAN_KINDS = ("quality", "trajectory", "red_team")
KINDS = (
    *MEAN_KINDS,
    *("categories", "classification", "agreement", "regression", "safety"),
    *("cost", "latency"),
)
EACH = "each"  # stands for every category, or class, that has no bar of its own
CLASS_FIGURES = ("precision", "recall", "f1")

Least = dict[str, float]  # the lowest figure that passes, by name


@dataclass(frozen=True)
class Percentage:
    """An allowance that grows with the golden set."""

    share: float


Allowance = int | Percentage


def allowed_of(allowance: Allowance, total: int) -> int:
    """An allowance as a count. A percentage is rounded down."""
    if isinstance(allowance, Percentage):
        return math.floor(allowance.share * total + SAME)
    return allowance


@dataclass(frozen=True)
class RegressionBar:
    scorers: list[str] = field(default_factory=list)  # none named means all
    # Case ids by scorer, where "" is every scorer.
    must_pass: dict[str, list[str]] = field(default_factory=dict)
    allowed_flips: Allowance | None = None  # None leaves it to the baseline's noise
    pass_mark: float = 1


@dataclass(frozen=True)
class ClassificationBar:
    label: str  # the column with the true class
    field: str | None  # where a JSON answer holds its label
    macro_f1: float | None
    per_class: dict[str, Least]  # by figure, then by class


@dataclass(frozen=True)
class AgreementBar:
    scorer: str
    label: str  # the column with people's marks
    kappa: float


@dataclass
class Bars:
    """What `load_bars` returns. A kind of bar that is not set is empty, or None."""

    source: str = ""  # the file, if they came from one
    means: dict[str, Least] = field(default_factory=dict)  # by kind, then by scorer
    categories: dict[str, Least] = field(default_factory=dict)  # likewise
    classification: ClassificationBar | None = None
    agreement: AgreementBar | None = None
    regression: RegressionBar | None = None
    safety: list[str] = field(default_factory=list)
    cost: dict[str, float] = field(default_factory=dict)  # the most, by figure
    prices: Prices | None = None
    not_models: list[str] = field(default_factory=list)  # hosts and programs
    latency: dict[str, float] = field(default_factory=dict)
    clock: str = "wall"
    allowed_unscored: Allowance = 0
    clusters: str = ""  # a column that groups cases, such as a conversation's turns

    @property
    def scorers(self) -> list[str]:
        """The scorers that a bar on a mean, or on safety, reads."""
        groups = [*self.means.values(), *self.categories.values(), self.safety]
        return [scorer for group in groups for scorer in group]


def load_bars(source: str | Path | Mapping[str, Any] | Bars) -> Bars:
    """Read and check the bars, so that a slip in them costs no model calls.

    Args:
        source: A YAML or JSON file, or a dict. docs/gate.md lists the keys.

    Example:
        bars = load_bars({"quality": {"combined": "75%"}, "safety": ["forbidden"]})
    """
    if isinstance(source, Bars):
        return source
    if not isinstance(source, str | Path | Mapping):
        example = '{"quality": {"combined": 0.75}}'
        raise EvalError(f"Give the bars as a path, or as a dict such as {example}.")
    path = None if isinstance(source, Mapping) else Path(source).expanduser()
    name = str(path or "the bars")
    keys = [*KINDS, "allowed_unscored", "clusters"]
    given = read_document(path or source, keys, name=name)
    if not given.keys() & KINDS:
        raise EvalError(
            f"{name}: no bar is set. Start with `quality: {{combined: 0.75}}`"
        )
    bars = Bars(path.name if path else "")
    readers: dict[str, Callable[[Any, str], Any]] = {
        "categories": _categories,
        "classification": _classification,
        "agreement": _agreement,
        "regression": _regression,
        "safety": _names,
        "allowed_unscored": _allowance,
        "clusters": _one_name,
    }
    for kind, value in given.items():
        place = f"{name}, {kind}"
        if kind in MEAN_KINDS:
            bars.means[kind] = _least(value, place)
        elif kind == "cost":
            bars.cost, bars.prices, bars.not_models = _cost(value, place, path)
        elif kind == "latency":
            bars.latency, bars.clock = _latency(value, place)
        else:
            setattr(bars, kind, readers[kind](value, place))
    return bars


def _by_name(given: Any, place: str, advice: str) -> dict[str, Any]:
    if not isinstance(given, Mapping) or not given:
        raise EvalError(f"{place}: {advice}")
    if len(set(map(label_key, given))) < len(given):
        raise EvalError(f"{place}: a name is given twice")
    return {as_text(name): value for name, value in given.items()}


def _least(given: Any, place: str) -> Least:
    advice = "give each scorer its least mean, as in `combined: 0.75`"
    named = _by_name(given, place, advice)
    return {name: _share(least, f"{place}, {name}") for name, least in named.items()}


def _categories(given: Any, place: str) -> dict[str, Least]:
    advice = f"name a category, or {EACH}, as in `billing: {{combined: 0.9}}`"
    named = _by_name(given, place, advice)
    return {name: _least(bars, f"{place}, {name}") for name, bars in named.items()}


def _classification(given: Any, place: str) -> ClassificationBar:
    fields = read_mapping(given, place, ["label", "field", "macro_f1", *CLASS_FIGURES])
    label = as_text(fields.pop("label", None) or "expected")
    json_field = as_text(fields.pop("field", None)) or None
    if not fields:
        raise EvalError(f"{place}: give a value for macro_f1, precision, recall or f1")
    macro_f1, per_class = None, {}
    for figure, value in fields.items():
        if figure == "macro_f1":
            macro_f1 = _share(value, f"{place}, {figure}")
        else:
            by_class = value if isinstance(value, Mapping) else {EACH: value}
            per_class[figure] = _least(by_class, f"{place}, {figure}")
    return ClassificationBar(label, json_field, macro_f1, per_class)


def _agreement(given: Any, place: str) -> AgreementBar:
    keys = ["scorer", "label", "kappa"]
    fields = read_mapping(given, place, keys, required=keys)
    return AgreementBar(
        _one_name(fields["scorer"], f"{place}, scorer"),
        _one_name(fields["label"], f"{place}, label"),
        _share(fields["kappa"], f"{place}, kappa"),
    )


def _regression(given: Any, place: str) -> RegressionBar:
    keys = ["scorers", "must_pass", "allowed_flips", "pass_mark"]
    fields = read_mapping({} if given is None else given, place, keys)
    if "scorers" in fields:
        fields["scorers"] = _names(fields["scorers"], f"{place}, scorers")
    if "allowed_flips" in fields:
        flips = fields["allowed_flips"]
        fields["allowed_flips"] = _allowance(flips, f"{place}, allowed_flips")
    must = fields.get("must_pass") or {}
    by_scorer = must if isinstance(must, Mapping) else {"": must}
    fields["must_pass"] = {
        str(scorer): _names(ids, f"{place}, must_pass")
        for scorer, ids in by_scorer.items()
    }
    fields["pass_mark"] = _share(fields.get("pass_mark", 1), f"{place}, pass_mark")
    if not fields["pass_mark"]:
        raise EvalError(
            f"{place}, pass_mark: at 0 every answer passes, so nothing could regress"
        )
    return RegressionBar(**fields)


def _cost(
    given: Any, place: str, beside: Path | None
) -> tuple[dict[str, float], Prices, list[str]]:
    keys = ["prices", "per_case", "per_success", "not_models"]
    fields = read_mapping(given, place, keys, required=["prices"])
    table = fields.pop("prices")
    if isinstance(table, str) and label_key(table) == "example":
        table = None
    elif isinstance(table, str) and beside:
        table = beside.parent / Path(table).expanduser()
    not_models = []
    if "not_models" in fields:
        not_models = _names(fields.pop("not_models"), f"{place}, not_models")
    limits = _limits(fields, place, "$", "per_case or per_success")
    return limits, load_prices(table), not_models


def _latency(given: Any, place: str) -> tuple[dict[str, float], str]:
    fields = read_mapping(given, place, ["p50", "p95", "clock"])
    if (clock := column_name(fields.pop("clock", "wall"))) not in ("wall", "model"):
        raise EvalError(f"{place}, clock: write wall or model")
    return _limits(fields, place, "s", "p50 or p95"), clock


def _limits(
    fields: dict[str, Any], place: str, unit: str, wanted: str
) -> dict[str, float]:
    if not fields:
        raise EvalError(f"{place}: give a value for {wanted}")
    return {
        name: read_number(most, f"{place}, {name}", unit=unit)
        for name, most in fields.items()
    }


def _names(given: Any, place: str) -> list[str]:
    names = [] if isinstance(given, Mapping) else split_list(given)
    if not names or not all(names):
        raise EvalError(f"{place}: give a list of names, as in `[one, another]`")
    return list(dict.fromkeys(names))


def _one_name(given: Any, place: str) -> str:
    if not (isinstance(given, str) and given.strip()):
        raise EvalError(f"{place}: give one name")
    return given.strip()


def _share(given: Any, place: str) -> float:
    return read_number(given, place, high=1, unit="%")


def _allowance(given: Any, place: str) -> Allowance:
    if "%" in fold(as_text(given)):
        return Percentage(_share(given, place))
    if not (number := read_number(given, place)).is_integer():
        raise EvalError(
            f"{place}: {given} is not a whole number, or a percentage such as 2%"
        )
    return int(number)
