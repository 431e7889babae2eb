import base64
import re

import matplotlib.style
import pytest

import evallab as ev
from evallab.agents.router import router
from evallab.core import charts
from evallab.results.history import History, Point


def test_intervals_are_drawn_where_they_lie_and_told_in_the_alt_text():
    estimate = ev.stats.wilson(8, 10)
    chart = ev.plots.intervals(
        {"mine": estimate, "none": ev.stats.wilson(0, 0)}, "A finding", "Pass rate"
    )
    axes = chart.figure.axes[0]
    assert axes.collections[0].get_segments()[0][:, 0].tolist() == [
        estimate.low,
        estimate.high,
    ]
    assert axes.lines[0].get_xdata()[0] == 0.8
    assert (
        'alt="A finding. Pass rate: mine 0.80 [0.49, 0.94]; none not measured."'
        in chart._repr_html_()
    )


def test_a_histogram_counts_every_value_that_is_there():
    chart = ev.plots.histogram(
        {"a": [0.1, 0.1, None, 0.9], "b": [None]}, "Spread", "P(Yes)", cut=0.5
    )
    assert sum(bar.get_height() for bar in chart.figure.axes[0].patches) == 3
    assert "a from 0.10 to 0.90" in chart.alt


def test_quality_against_cost_places_each_system_and_names_one_that_it_cannot():
    systems = {"router": router(ev.Model(), 5), "mine": str}
    run = ev.evaluate(
        ev.load_cases("triage")[:10],
        systems,
        lambda case, output: output == case.category,
    )
    costs = ev.costs(run)
    chart = ev.plots.quality_against_cost(run, costs, "A finding")
    axes = chart.figure.axes[0]
    assert axes.lines[0].get_xydata().tolist() == [
        [1000 * costs["router"].per_case.mean, run.mean("router").mean]
    ]
    assert [text.get_text() for text in axes.get_legend().texts] == [
        "router",
        "mine: unknown",
    ]
    assert (
        "example prices" in axes.get_xlabel()
        and "and costs not measured" in chart._repr_html_()
    )


@pytest.fixture
def run():
    cases = [{"input": "a", "category": "退款 $5 $6"}, {"input": "b"}]
    names = ["_" + "support-assistant-" * 8 + end for end in "AB"]
    return ev.evaluate(cases, dict.fromkeys(names, str), ev.rules.length())


def test_cases_with_no_category_get_a_row_and_long_names_stay_distinct(run):
    axes = ev.plots.means(run, "A finding", by="category").figure.axes[0]
    rows = [label.get_text() for label in axes.get_yticklabels()]
    assert rows == ["退款 $5 $6", "(no category)"]
    assert [text.get_text()[-1] for text in axes.get_legend().texts] == ["A", "B"]


@pytest.mark.parametrize(
    "wrong", [{"scorer": "lenght"}, {"scorer": "lenght", "by": "id"}, {"by": "topic"}]
)
def test_a_misspelt_scorer_or_column_is_an_error(run, wrong):
    with pytest.raises(ev.EvalError, match="lenght|topic"):
        ev.plots.means(run, "A finding", **wrong)


def test_a_chart_is_the_same_under_any_matplotlib_style():
    def draw():
        return ev.plots.intervals({"a": ev.stats.wilson(1, 2)}, "T", "x")._repr_html_()

    with matplotlib.style.context(["dark_background", {"savefig.transparent": True}]):
        in_the_dark = draw()
    assert in_the_dark == draw() and "image/png" in in_the_dark


def test_text_that_no_installed_font_has_is_left_to_the_browser(monkeypatch):
    monkeypatch.setattr(charts, "MORE_FONTS", [])
    html = ev.plots.intervals(
        {"退款<b>": ev.stats.wilson(1, 2)}, "T", "x"
    )._repr_html_()
    drawing = base64.b64decode(re.search('svg\\+xml;base64,([^"]+)', html)[1]).decode()
    assert "退款&lt;b&gt;</text>" in drawing and "<b>" not in html


def test_a_confusion_chart_puts_each_count_in_its_cell():
    pairs = [("cat", "cat"), ("cat", "dog"), ("cat", "dog"), ("dog", "dog")]
    cases = [{"input": n, "expected": a, "said": b} for n, (a, b) in enumerate(pairs)]
    run = ev.evaluate(cases, ev.stored("said"), ev.rules.exact())
    chart = ev.plots.confusion(ev.classification(run))
    cells = {t.get_position(): t.get_text() for t in chart.figure.axes[0].texts}
    assert cells == {(0, 0): "1", (1, 0): "2", (1, 1): "1"}
    assert chart.alt.startswith("Most often, cat taken for dog: 2")


def test_a_line_of_history_is_dotted_for_new_cases_and_breaks_for_a_new_scorer():
    points = [
        Point(f"2026-03-0{n}", "", "", "app", "exact", ev.stats.wilson(n, 8), 0, *what)
        for n, what in enumerate(["ax", "ax", "bx", "cx", "cy"], 1)
    ]
    axes = ev.plots.history(History(points)).figure.axes[0]

    def drawn(style):
        return [list(line.get_xdata()) for line in axes.lines if line.get_ls() == style]

    assert drawn("-") == [[0, 1]] and drawn(":") == [[1, 2], [2, 3]]
    assert drawn("--") == [[3.5, 3.5]] and not axes.texts
    keys = [text.get_text() for text in axes.get_legend().get_texts()]
    assert keys == ["app, exact", "different cases", "scorer changed"]
    with pytest.raises(ev.EvalError, match="exact"):
        ev.plots.history(History(points), scorer="exakt")


@pytest.mark.parametrize(
    "dates, names, ticks",
    [
        (["03-01T09:00", "03-02T09:00"], "ab", ["a", "b"]),
        (["03-01T09:00", "03-02T09:00"], "aa", ["2026-03-01", "2026-03-02"]),
        (
            ["03-01T09:00", "03-01T10:00"],
            "aa",
            ["2026-03-01 09:00", "2026-03-01 10:00"],
        ),
    ],
)
def test_runs_that_share_a_name_are_labelled_by_date(dates, names, ticks):
    points = [
        Point(f"2026-{date}", name, "c1", "app", "exact", ev.stats.wilson(1, 2))
        for date, name in zip(dates, names, strict=True)
    ]
    axes = ev.plots.history(History(points)).figure.axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ticks


def test_a_mean_that_leaves_out_unscored_cases_has_a_ring():
    points = [
        Point(
            f"2026-03-0{n}", "", "", "app", "exact", ev.stats.wilson(4, 8 - gaps), gaps
        )
        for n, gaps in enumerate([0, 4, 0], 1)
    ]
    chart = ev.plots.history(History(points))
    lines = chart.figure.axes[0].lines
    rings = [
        line.get_xydata().tolist() for line in lines if line.get_fillstyle() == "none"
    ]
    assert rings == [[[1, 1]]] and "unscored" in chart.alt
