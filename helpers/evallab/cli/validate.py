"""The verb that checks the files that users write."""

import re
from collections.abc import Callable
from pathlib import Path

import click

from ..cases.expected_calls import UnreadableCalls, read_calls
from ..cases.golden import Cases, load_cases
from ..cases.repeats import near_leak_notes
from ..cases.tables import TREES, read_rows, read_tree
from ..core.case import column_name
from ..core.errors import CaseError, EvalError
from ..core.keywords import is_empty, split_list
from ..core.text import as_text, counted, listed
from ..evidence import Packet, load_report
from ..evidence.packets import DAMAGED
from ..evidence.reports import SUFFIX
from ..prices import load_prices
from ..release import load_bars
from ..release.bars import KINDS
from ..release.safety_rules import load_safety_gates
from ..rubrics import load_rubric


def _check_packet(file: str) -> None:
    Packet(file if Path(file).is_dir() else Path(file).parent).refuse(*DAMAGED)


# Each kind of file but a golden set: what checks it, and the keys that give it away.
CHECKS: dict[str, tuple[Callable[[str], object], set[str]]] = {
    "packet": (_check_packet, {"how_to_rerun"}),
    "scorecard": (load_report, {"written"}),
    "rubric": (load_rubric, {"dimensions"}),
    "gates": (load_safety_gates, {"gates", "at_least"}),
    "prices": (load_prices, {"input_per_million", "output_per_million"}),
    "bars": (load_bars, set(KINDS)),
}


NAMES = {"gates": "safety rules"}


def pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Read an option that is given several times, each as NAME=VALUE."""
    if not all("=" in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}")
    if len(found := dict(value.split("=", 1) for value in values)) < len(values):
        raise click.BadParameter("a name is given twice")
    return found


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--kind",
    type=click.Choice(["cases", *CHECKS]),
    help="By default, told from what a file holds.",
)
@click.option(
    "--label",
    multiple=True,
    metavar="COLUMN=A,B",
    callback=pairs,
    help="What a column may hold.",
)
@click.option(
    "--column",
    multiple=True,
    metavar="YOURS=OURS",
    callback=pairs,
    help="Such as question=input.",
)
def validate(
    files: tuple[str, ...],
    kind: str | None,
    label: dict[str, str],
    column: dict[str, str],
) -> None:
    """Check golden sets, rubrics, safety rules, bars, prices, packets and reports."""
    problems = []
    for file in files:
        try:
            click.echo(f"{file}: {_check(file, kind, label, column)}")
        except EvalError as error:
            problems.append(str(error))
    if problems:
        raise EvalError("\n".join(problems))


def _check(
    file: str, kind: str | None, label: dict[str, str], column: dict[str, str]
) -> str:
    if kind is None and file.endswith(SUFFIX):  # its blockers would pass for cases
        kind = "scorecard"
    if kind is None or kind == "cases":
        try:
            cases = load_cases(
                file,
                labels={name: split_list(v) for name, v in label.items()},
                columns=column,
            )
            _check_expected_calls(file, cases)
            return _report(cases)
        except CaseError:
            if kind or not (kind := _kind_of(Path(file).expanduser())):
                raise
    CHECKS[kind][0](file)
    return f"{NAMES.get(kind, kind)}, no problems"


def _report(cases: Cases) -> str:
    notes = [*cases.notes, *near_leak_notes(cases), *_keyword_notes(cases)]
    finding = f"{counted(len(notes), 'thing')} to check" if notes else "no problems"
    lines = [f"{counted(len(cases), 'case')}, {finding}", *notes]
    return "\n  ".join(lines) + f"\n\n{cases.coverage().to_string()}"


def _keyword_notes(cases: Cases) -> list[str]:
    """`expected` may hold code or prose, so a slip such as `a;;b` is only noted."""
    slips = [
        case.id
        for case in cases
        if "keywords" not in case
        and re.fullmatch(r"[\w ;,|*'./-]+", as_text(case.expected))
        and any(map(is_empty, split_list(case.expected)))
    ]
    if not slips:
        return []
    return [
        "If `expected` holds keywords, it has an empty one, which cannot be scored, "
        f"in: {listed(slips)}."
    ]


def _check_expected_calls(file: str, cases: Cases) -> None:
    problems = []
    for case in cases:
        try:
            read_calls(case.get("expected_calls"))
        except UnreadableCalls as error:
            problems.append(f"{file}, case {case.id}: {error}")
    if problems:
        raise EvalError("\n".join(problems))


def _kind_of(path: Path) -> str | None:
    """What a file that is no golden set seems to be."""
    if path.is_dir():
        return "packet"
    try:
        keys = _keys_in(path)
    except EvalError:
        return None
    for key in keys:
        for kind, (_, telling) in CHECKS.items():
            if column_name(key) in telling:
                return kind
    # With its telling key misspelt, a file's name may still say what it is.
    if keys and path.suffix.lower() in TREES:
        return next((kind for kind in CHECKS if kind in path.name.lower()), None)
    return None


def _keys_in(path: Path) -> list[str]:
    """The keys of a file's top two levels, or the headings of a price table."""
    if path.suffix.lower() in TREES and isinstance(top := read_tree(path), dict):
        inner = [part for part in top.values() if isinstance(part, dict)]
        return [*top, *(key for part in inner for key in part)]
    rows = (row for _, row in read_rows(path, "model") if isinstance(row, dict))
    return [heading for heading in next(rows, {}) if "million" in heading.lower()]
