"""Charts in one colour-blind-safe style. Give each a title that states its finding."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .core.charts import Chart, finished, house_style, labels, new_axes, wrapped
from .core.errors import EvalError
from .core.text import as_text
from .pricing import Costs, per_thousand
from .results.classification import Classification
from .results.history import History, Point
from .results.results import Results
from .stats import Estimate, interval

# Okabe and Ito's colours. Shapes and hatches say the same again.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
MARKERS = "osD^vPX"
HATCHES = ["", "///", "..", "xx", "--", "oo"]
DASHED: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 1}
HOLLOW: dict[str, Any] = {"color": "0.2", "fillstyle": "none"}
SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
ROW_LABEL, LEGEND_LABEL = 32, 24  # letters on a line
MOST_ROWS, MOST_CLASSES = 200, 30


@house_style()
def intervals(
    rows: Mapping[str, Estimate | Mapping[str, Estimate]],
    title: str,
    xlabel: str,
    reference: float | None = None,
) -> Chart:
    """A dot and its 95% interval for each row.

    Args:
        rows: An estimate for each row, or a dict of them to draw several series.
        title: What the chart shows.
        xlabel: What was measured.
        reference: Where to draw a dashed line.

    Example:
        ev.plots.intervals({"judge": ev.stats.wilson(41, 50)}, "Mostly right", "Rate")
    """
    if not 0 < len(rows) <= MOST_ROWS:
        raise EvalError(f"A chart has 1 to {MOST_ROWS} rows, not {len(rows):,}.")
    table = {
        row: value if isinstance(value, Mapping) else {"": value}
        for row, value in rows.items()
    }
    series = list(dict.fromkeys(name for row in table.values() for name in row))
    row_labels, keys = labels(table, ROW_LABEL), labels(series, LEGEND_LABEL)
    tallest = max(_height([label]) for label in row_labels)
    height = len(table) * max(0.2 + 0.16 * len(series), tallest)
    axes = new_axes(
        title, f"{xlabel}, with 95% interval", 1.3 + max(height, _height(keys))
    )
    dots = []
    for place, (name, colour, marker) in enumerate(_styled(series)):
        offset = (place - (len(series) - 1) / 2) * 0.65 / len(series)
        points = {
            number + offset: row[name]
            for number, row in enumerate(table.values())
            if name in row
        }
        lows, middles, highs = _ends(points.values())
        axes.hlines(list(points), lows, highs, colour, lw=2)
        dots += axes.plot(middles, list(points), marker, color=colour)
        for y in (y for y, estimate in points.items() if not estimate.n):
            words = f"{name}: not measured" if name else "not measured"
            across = axes.get_yaxis_transform()
            axes.text(0.02, y, words, transform=across, va="center", size=8)
    axes.set_yticks(range(len(table)), row_labels)
    axes.set_ylim(len(table) - 0.5, -0.5)
    if reference is not None:
        axes.axvline(reference, **DASHED)
    estimates = [estimate for row in table.values() for estimate in row.values()]
    if reference != 0 and not any(e.low < 0 or e.high > 1 for e in estimates):
        axes.set_xlim(-0.02, 1.02)
    if any(series):
        _legend(axes, dots, keys)
    values = [
        f"{row} {name}".strip() + f" {value}"
        for row in table
        for name, value in table[row].items()
    ]
    return finished(axes, title, f"{xlabel}: {'; '.join(values)}")


def means(
    run: Results, title: str, by: str | None = None, scorer: str | None = None
) -> Chart:
    """Each system's mean on every scorer, or for each value of a column.

    Args:
        run: What `evaluate` returned.
        title: What the chart shows.
        by: A column of the cases, to give each of its values a row.
        scorer: The one score to draw. With `by`, the default is the combined score.

    Example:
        ev.plots.means(run, "Refunds are the weak spot", by="category")
    """
    if not run.measures:
        raise EvalError("This run has no scorers, so it has no means to draw.")
    rows: dict[str, dict[str, Estimate]] = defaultdict(dict)
    if not by:
        for name in [scorer] if scorer else run.measures:
            rows[name] = {system: run.mean(system, name) for system in run.systems}
        return intervals(rows, title, "Mean score")
    if not any(by in case for case in run.cases):
        raise EvalError(f"The cases have no column {by!r}.")
    groups = defaultdict(list)
    for case in run.cases:
        groups[as_text(case.get(by)) or f"(no {by})"].append(case.id)
    for system in run.systems:
        scores = run.scores(system, scorer)
        for group, ids in groups.items():
            found = map(scores.get, ids)
            rows[group][system] = interval(s for s in found if s is not None)
    return intervals(rows, title, f"Mean {scorer or run.measures[-1]} score")


@house_style()
def quality_against_cost(
    run: Results, costs: Costs, title: str, bar: float | None = None
) -> Chart:
    """Each system's mean score against its cost. Up and to the left is better.

    Args:
        run: What `evaluate` returned.
        costs: What `ev.costs` gave for that run.
        title: What the chart shows.
        bar: The score that is good enough, drawn as a dashed line.

    Example:
        ev.plots.quality_against_cost(run, ev.costs(run), "Cheap will do", bar=0.6)
    """
    prices = ", at example prices" if costs.example else ""
    axes = new_axes(title, f"Cost of 1,000 cases{prices}, with 95% interval", 3.8)
    values, marks, keys = [], [], labels(costs, LEGEND_LABEL)
    for place, (name, colour, marker) in enumerate(_styled(costs)):
        score, cost = run.mean(name, costs.scorer), per_thousand(costs[name].per_case)
        values.append(f"{name} scores {score} and costs {cost:.3f}")
        if score.n and cost.n:
            axes.vlines(cost.mean, score.low, score.high, colour, lw=2)
            axes.hlines(score.mean, cost.low, cost.high, colour, lw=2)
            marks += axes.plot(cost.mean, score.mean, marker, color=colour, ms=8)
        else:  # it has no place on the chart, and must not vanish without a word
            marks += axes.plot([], [], " ")
            keys[place] += ": unknown"
    if bar is not None:
        marks.append(axes.axhline(bar, **DASHED))
        keys.append(f"bar at {bar:g}")
    measure = f"Mean {costs.scorer} score"
    axes.set(xlim=(0, None), ylim=(-0.02, 1.02), ylabel=wrapped(measure, 36))
    _legend(axes, marks, keys)
    numbers = f"{measure} and cost of 1,000 cases: {'; '.join(values)}"
    return finished(axes, title, numbers)


@house_style()
def histogram(
    groups: Mapping[str, Iterable[float | None]],
    title: str,
    xlabel: str,
    cut: float | None = None,
) -> Chart:
    """How the values of each group are spread. Missing values are left out.

    Args:
        groups: The values of up to six groups, by name.
        title: What the chart shows.
        xlabel: What the values are.
        cut: Where to draw a dashed line.

    Example:
        ev.plots.histogram({"right": [0.9, 0.7], "wrong": [0.2]}, "Apart", "P(Yes)")
    """
    if not 0 < len(groups) <= len(COLOURS):
        raise EvalError(f"A histogram has 1 to 6 groups, not {len(groups)}.")
    values = {
        name: [v for v in group if v is not None and not math.isnan(v)]
        for name, group in groups.items()
    }
    axes, keys = new_axes(title, xlabel, 3.2), labels(values, LEGEND_LABEL)
    style: dict[str, Any] = {
        "color": COLOURS[: len(values)],
        "hatch": HATCHES[: len(values)],
        "edgecolor": "white",
    }
    axes.hist(list(values.values()), bins=12, **style)
    marks: list[Any] = list(axes.containers)
    if cut is not None:
        marks.append(axes.axvline(cut, **DASHED))
        keys.append(f"cut at {cut:.2f}")
    axes.set_ylabel("Answers")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _legend(axes, marks, keys)
    spreads = (f"{name} {_spread(group)}" for name, group in values.items())
    return finished(axes, title, f"{xlabel}: {'; '.join(spreads)}")


@house_style()
def confusion(found: Classification, title: str = "") -> Chart:
    """How often each true label got each label. Darker is more of that row's answers.

    Args:
        found: What `ev.classification` returned.
        title: What the chart shows. By default, the commonest mistake.

    Example:
        ev.plots.confusion(ev.classification(run))
    """
    frame = found.confusion
    if len(frame) > MOST_CLASSES:
        raise EvalError(
            f"A chart has room for {MOST_CLASSES} classes, not {len(frame):,}. "
            "Read `.confusions`, which lists the commonest mistakes first."
        )
    mistakes = [f"{true} taken for {given}: {n}" for true, given, n in found.confusions]
    title = title or (f"Most often, {mistakes[0]}" if mistakes else "No label is wrong")
    rows, columns = labels(frame.index, 24), labels(frame.columns, 16)
    xlabel = "Label given"
    if unscored := sum(found.unscored.values()):
        xlabel += f" (no answer, and left out: {unscored:,})"
    axes = new_axes(title, xlabel, 1.9 + 1.25 * _height(rows))
    counts = frame.to_numpy(dtype=float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    size = min(10, 150 / len(columns))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.65 else "black"
        words = f"{counts[row, column]:,.0f}"
        axes.text(column, row, words, color=colour, size=size, ha="center", va="center")
    axes.set_xticks(range(len(columns)), columns, **SLANTED)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylabel("True label")
    axes.grid(False)
    numbers = "; ".join([f"Accuracy {found.accuracy}", *mistakes[:10]])
    return finished(axes, title, numbers)


@house_style()
def history(
    found: History, title: str = "Means over time", scorer: str | None = None
) -> Chart:
    """Means from run to run.

    A line is dotted where the cases changed, and breaks where the scorer did. A
    mean that leaves out unscored cases has a ring.

    Args:
        found: What `ev.history` returned.
        title: What the chart shows.
        scorer: The one score to draw, or else all.

    Example:
        ev.plots.history(ev.history(runs), "Keywords fell in March", "keywords")
    """
    lines = {
        f"{system}, {name}": points
        for (system, name), points in found.lines.items()
        if scorer in (None, name)
    }
    if not lines:
        known = ", ".join(dict.fromkeys(point.scorer for point in found.points))
        raise EvalError(f"Name a scorer of these runs, one of {known}; got {scorer!r}.")
    runs = list(dict.fromkeys(map(_run_of, found.points)))
    keys = labels(lines, LEGEND_LABEL)
    axes = new_axes(title, "Run", max(3.8, 2.1 + _height(keys)))
    dots, notes = [], {}
    weight = 2 if len(runs) <= 20 else 1  # finer marks, once they crowd
    for place, (name, colour, marker) in enumerate(_styled(lines)):
        points, offset = lines[name], (place - (len(lines) - 1) / 2) * 0.25 / len(lines)
        xs = [runs.index(_run_of(point)) + offset for point in points]
        lows, middles, highs = _ends(point.mean for point in points)
        axes.vlines(xs, lows, highs, colour, lw=weight)
        dots += axes.plot(xs, middles, marker, color=colour, ms=3 * weight)
        for x, point in zip(xs, points, strict=True):
            if point.unscored:  # a mean can rise just because answers crashed
                ring = axes.plot(x, point.mean.mean, "o", ms=6 * weight, **HOLLOW)
                notes["some cases unscored"] = ring[0]
        for n, point in enumerate(points[1:], 1):
            step = xs[n - 1 : n + 1], middles[n - 1 : n + 1]
            if point.setup != points[n - 1].setup:
                between = runs.index(_run_of(point)) - 0.5
                notes["scorer changed"] = axes.axvline(between, **DASHED)
            elif point.cases != points[n - 1].cases:
                axes.plot(*step, ":", color=colour)
                notes["different cases"] = Line2D([], [], ls=":", color="0.3")
            else:
                axes.plot(*step, color=colour, lw=1)
    names = labels(_telling_names(runs), 16)
    every = math.ceil(len(runs) / 12)
    axes.set_xticks(range(len(runs))[::every], names[::every], **SLANTED)
    axes.set(ylim=(-0.02, 1.02), ylabel="Mean, with 95% interval")
    axes.grid(False)
    axes.grid(axis="y", color="0.9")
    _legend(axes, [*dots, *notes.values()], [*keys, *notes])
    values = [
        f"{name} from {points[0].mean} to {points[-1].mean}"
        for name, points in lines.items()
    ]
    values += [f"in some runs, {note}" for note in notes]
    return finished(axes, title, "; ".join(values))


def _run_of(point: Point) -> tuple[str, str, str, int]:
    return point.date, point.name, point.commit, point.run


def _telling_names(runs: Sequence[tuple[str, str, str, int]]) -> Sequence[str]:
    """Names, days or commits: the first to tell the runs apart, or else the times."""
    dates, names, commits, _ = zip(*runs, strict=True)
    for each in (names, [date[:10] for date in dates], commits):
        if all(each) and len(set(each)) == len(runs):
            return each
    return [date[:16].replace("T", " ") for date in dates]


def _spread(values: Sequence[float]) -> str:
    if not values:
        return "none"
    return (
        f"from {min(values):.2f} to {max(values):.2f}, median {np.median(values):.2f}"
    )


def _styled(names: Iterable[str]) -> Iterable[tuple[str, str, str]]:
    """Each name with its colour and its marker."""
    return zip(names, cycle(COLOURS), cycle(MARKERS))


def _ends(estimates: Iterable[Estimate]) -> Any:
    """The low ends, the means and the high ends."""
    return np.array([(e.low, e.mean, e.high) for e in estimates]).reshape(-1, 3).T


def _height(texts: Iterable[str]) -> float:
    """The inches that these labels take, one under another."""
    return sum(0.07 + 0.18 * (1 + text.count("\n")) for text in texts)


def _legend(axes: Axes, marks: Sequence[Any], keys: Sequence[str]) -> None:
    axes.legend(marks, keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
