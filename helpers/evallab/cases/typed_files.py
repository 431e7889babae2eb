"""Read the settings that people type in YAML or JSON, such as bars and rubrics.

Every error starts with the `place` that the value came from, as in "bars.yaml, bar 2".
"""

import math
import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..core.case import column_name
from ..core.errors import EvalError
from ..core.keywords import fold
from ..core.text import as_text
from .tables import read_tree

VERSION = 1  # of bars, rubrics and safety rules


def read_document(
    source: str | Path | Mapping[str, Any],
    keys: Collection[str],
    *,
    required: Collection[str] = (),
    name: str = "the settings",
) -> dict[str, Any]:
    """The fields of a file, or of a dict that errors call `name`."""
    document = source if isinstance(source, Mapping) else read_tree(Path(source))
    place = name if isinstance(source, Mapping) else str(source)
    # The version comes first, since a newer file may have keys that are unknown here.
    if isinstance(document, Mapping):
        stated = {_spelling(key): item for key, item in document.items()}
        found = stated.get("version", VERSION)
        if read_number(found, f"{place}, version", low=1) > VERSION:
            raise EvalError(
                f"{place} is version {found}; this evallab reads up to {VERSION}. "
                "Upgrade it."
            )
    fields = read_mapping(document, place, [*keys, "version"], required=required)
    return {key: value for key, value in fields.items() if key != "version"}


def read_mapping(
    value: Any, place: str, keys: Collection[str], *, required: Collection[str] = ()
) -> dict[str, Any]:
    """The fields, spelled as in `keys` however they were typed. A blank is None."""
    if not isinstance(value, Mapping):
        raise EvalError(
            f"{place}: expected `key: value` pairs, with keys from {', '.join(keys)}"
        )
    known = {_spelling(key): key for key in keys}
    fields: dict[str, Any] = {}
    for typed, item in value.items():
        key = known.get(_spelling(typed))
        if key is None or key in fields:
            fault = "is not a known key" if key is None else "is given twice"
            raise EvalError(
                f"{place}: {typed!r} {fault}. The keys are {', '.join(keys)}"
            )
        fields[key] = None if isinstance(item, str) and not item.strip() else item
    if missing := [key for key in required if fields.get(key) is None]:
        raise EvalError(f"{place}: give a value for {' and '.join(missing)}")
    return fields


def read_number(
    value: Any, place: str, *, low: float = 0, high: float = math.inf, unit: str = ""
) -> float:
    """A number from `low` to `high`, which may carry its `unit`: "%", "$" or "s"."""
    typed = as_text(value).strip()
    units = {"$": "^[$€£¥₹]|[$€£¥₹]$", "s": "(ms|s|secs?|seconds?)$"}
    bare = re.sub(
        units.get(unit, f"^{re.escape(unit)}|{re.escape(unit)}$"), "", fold(typed)
    ).strip()
    parts = 1
    if "%" in fold(typed):
        parts = 100
    elif fold(typed).endswith("ms"):
        parts = 1000
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", bare):
        whole, decimal = bare.replace(",", ""), bare.replace(",", ".")
        raise EvalError(f"{place}: {typed!r} is ambiguous. Write {whole} or {decimal}")
    if grouped := re.fullmatch(
        r"[+-]?[1-9]\d{0,2}([ ,'_]|\.(?=.*,))\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", bare
    ):
        bare = bare.replace(grouped[1], "")
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", bare):
        example = {"%": "0.75 or 75%", "$": "0.01 or $0.01"}.get(
            unit, f"2 or 0.5{unit}"
        )
        raise EvalError(f"{place}: {typed!r} is not a number such as {example}")
    # Decimal, so that 7% is exactly 0.07.
    number = float(Decimal(bare.replace(",", ".")) / parts)
    if not (low <= number <= high and math.isfinite(number)):
        limits = (
            f"from {low:g} to {high:g}" if math.isfinite(high) else f"{low:g} or more"
        )
        hint = (
            f". For a percentage, write {bare}%"
            if unit == "%" and 1 < number <= 100
            else ""
        )
        raise EvalError(f"{place}: {typed} is not {limits}{hint}")
    return number


def _spelling(key: object) -> str:
    return column_name(key).replace("_", "")
