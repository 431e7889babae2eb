"""Agreement on ordered scales and among raters, and rates from labels and a judge."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

import evallab as ev
import simulate_measures
from evallab.calibration import Agreement


def marks(low, high, raters, size=60):
    random = np.random.default_rng(high)
    truth = random.integers(low, high + 1, size)
    return np.clip(truth + random.integers(-1, 2, (raters, size)), low, high)


@pytest.mark.parametrize("scale", [(0, 1), (1, 4), (1, 10), (0, 100)])
def test_weighted_kappa_and_spearman_agree_with_their_references(scale):
    judged, labels = marks(*scale, 2)
    found = ev.agreement(judged, labels, scale=scale)
    steps = list(range(scale[0], scale[1] + 1))
    kappa = cohen_kappa_score(judged, labels, labels=steps, weights="quadratic")
    assert found.weighted_kappa.mean == pytest.approx(kappa)
    assert found.spearman.mean == pytest.approx(spearmanr(judged, labels).statistic)
    assert found.weighted_kappa.low < kappa <= found.weighted_kappa.high
    assert "weighted kappa" in repr(found)


def test_a_scale_may_be_words_and_gaps_are_counted():
    scale = ["poor", "fair", "good"]
    words = ev.agreement(
        ["Poor", "good", None, "fair"], ["fair", "good", "poor", "fair"], scale=scale
    )
    numbers = ev.agreement([1, 3, ev.Score(0.5, mark=2)], ["2", 3.0, 2], scale=(1, 3))
    assert (words.weighted_kappa, words.unscored) == (numbers.weighted_kappa, 1)


@pytest.mark.parametrize("scale", [(1, 5), (0, 5)])
def test_scores_from_0_to_1_are_not_taken_for_marks(scale):
    with pytest.raises(ValueError, match="run.marks"):
        ev.agreement([0.25, 1, 0.75], [2, 5, 4], scale=scale)


def test_perfect_agreement_on_a_few_answers_still_has_an_interval():
    found = ev.agreement([1, 2, 3, 4] * 2, [1, 2, 3, 4] * 2, scale=(1, 4))
    assert found.weighted_kappa.low < 0.8 and found.weighted_kappa.mean == 1
    assert ev.agreement([4] * 9, [1, 2, 3] * 3, scale=(1, 4)).spearman.n == 0


def test_repeating_answers_within_clusters_does_not_narrow_the_interval():
    judged, labels = marks(1, 5, 2, 30)
    once = ev.agreement(judged, labels, scale=(1, 5)).weighted_kappa
    often = ev.agreement([*judged] * 9, [*labels] * 9, [*range(30)] * 9, scale=(1, 5))
    width = often.weighted_kappa.high - often.weighted_kappa.low
    assert width > 0.6 * (once.high - once.low)


@pytest.mark.parametrize("scale, level", [((1, 5), "ordinal"), (None, "nominal")])
def test_alpha_agrees_with_its_reference(scale, level):
    table = marks(1, 5, 4).astype(float)
    table[np.random.default_rng(0).random(table.shape) < 0.3] = np.nan
    raters = {f"r{n}": pd.Series(row).dropna() for n, row in enumerate(table)}
    found = ev.agreement(raters, scale=scale)
    wanted = krippendorff.alpha(table, level_of_measurement=level)
    assert found.alpha.low < found.alpha.mean == pytest.approx(wanted)
    assert found.alpha.n == ((~np.isnan(table)).sum(0) > 1).sum()


def test_the_estimate_weighs_each_groups_labels_by_its_share_of_the_verdicts():
    verdicts = {n: n < 600 for n in range(900)} | dict.fromkeys(range(900, 1000))
    labels = {n: n < 57 for n in range(60)} | {n: n < 603 for n in range(600, 630)}
    labels |= {n: n < 905 for n in range(900, 910)}
    found = ev.estimate_rate(verdicts, labels)
    assert found.mean == pytest.approx(0.6 * 0.95 + 0.3 * 0.1 + 0.1 * 0.5)
    assert found.labels_alone.low < found.low < found.high < found.labels_alone.high
    assert (found.unscored, found.judged.mean) == (100, pytest.approx(2 / 3))


def test_a_judge_that_says_one_thing_changes_nothing():
    labels = {n: n % 4 == 0 for n in range(80)}
    found = ev.estimate_rate(dict.fromkeys(range(1000), "pass"), labels)
    alone = ev.stats.wilson(20, 80)
    assert (found.mean, found.low, found.high) == pytest.approx(
        (0.25, alone.low, alone.high), abs=0.01
    )


def test_labels_of_other_cases_are_refused():
    with pytest.raises(ValueError, match="no verdict"):
        ev.estimate_rate({"a": 1}, {"b": 1})


def test_a_judged_rate_that_its_errors_cannot_explain_is_called_out():
    checked = Agreement(80, 20, 20, 80)
    found = ev.corrected_rate([True] * 990 + [False] * 10, checked)
    assert "contradicts" in repr(found) and (found.low, found.high) == (0, 1)
    assert not ev.corrected_rate([True] * 79 + [False] * 21, checked).contradicted


@pytest.mark.parametrize("tpr, tnr", simulate_measures.JUDGES)
def test_the_estimate_keeps_its_coverage_and_is_never_much_wider_than_the_labels(
    tpr, tnr
):
    for rate in (0.5, 0.9):
        coverage, width = simulate_measures.assisted(tpr, tnr, rate, 50, 1500)
        assert coverage >= 0.93 and width < 1.04
        assert width < 0.75 or min(tpr, tnr) < 0.9 or rate == 0.9


def test_macro_f1_and_agreement_keep_their_coverage():
    assert simulate_measures.macro_f1_coverage(5, 200, 0.85, 2, 300) >= 0.93
    assert min(simulate_measures.agreement_coverage(0.1, 30, 60)) >= 0.9


def test_labels_that_were_picked_by_verdict_are_weighed_or_refused():
    verdicts = {n: n >= 100 for n in range(1000)}
    flagged = {n: n % 2 == 0 for n in range(90)}
    with pytest.raises(ValueError, match="not a random sample"):
        ev.estimate_rate(verdicts, flagged)
    found = ev.estimate_rate(verdicts, flagged | {n: n > 100 for n in range(100, 110)})
    assert found.mean == pytest.approx(0.1 * 0.5 + 0.9 * 0.9)


def test_none_can_be_a_step_of_a_scale_or_a_class():
    scale = ["none", "mild", 2, "severe"]
    judged, labels = [0, 1, 2, 3, 0, 0], [0, 1, 2, 3, 3, 3]
    words = [[*(scale[step] for step in steps), None] for steps in (judged, labels)]
    found = ev.agreement(*words, scale=scale)
    kappa = cohen_kappa_score(judged, labels, weights="quadratic")
    assert (found.weighted_kappa.mean, found.unscored) == (pytest.approx(kappa), 1)
    alpha = krippendorff.alpha([judged, labels], level_of_measurement="nominal")
    among = ev.agreement(dict(zip("ab", words, strict=True)))
    assert (among.alpha.mean, among.left_out) == (pytest.approx(alpha), 1)


@pytest.mark.parametrize("step, start", [(1e-7, 0), (1, 1e9), (0.5, -3)])
def test_kappa_does_not_depend_on_the_units_of_the_scale(step, start):
    steps = marks(0, 6, 2)
    found = ev.agreement(*(start + step * steps), scale=(start, start + step * 6))
    kappa = cohen_kappa_score(*steps, weights="quadratic")
    assert found.weighted_kappa.mean == pytest.approx(kappa)


@pytest.mark.parametrize("scale", [{"low", "high"}, ["low", "high", "low"]])
def test_a_scale_without_one_order_is_refused(scale):
    with pytest.raises(ValueError, match="in order"):
        ev.agreement(["low", "high"], ["high", "high"], scale=scale)


@pytest.mark.parametrize(
    "given, cause",
    [
        ([{"a": [1, 0, 1], "b": [0, 1]}], "one length"),
        ([{"a": [1, 0], "b": {"x": 1, "y": 0}}], "by case id"),
        ([{"case-1": "pass", "case-2": "fail"}], "verdicts and labels"),
        ([{"a": pd.Series([1, 0], ["x", "x"]), "b": {"x": 1}}], "used twice"),
        ([pd.Series([1, 0], ["x", "y"]), pd.Series([1, 0], ["y", "z"])], "different"),
    ],
)
def test_marks_that_cannot_be_lined_up_are_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        ev.agreement(*given)


def test_labels_on_only_the_passes_do_not_vouch_for_the_failures():
    verdicts = {n: n < 700 for n in range(1000)}
    assert ev.estimate_rate(verdicts, dict.fromkeys(range(25), True)).low < 0.7


@pytest.mark.parametrize("kind", [float, np.float32, str])
def test_a_judges_scores_may_be_any_kind_of_number(kind):
    scores = {n: kind(0.8 if n % 4 else 0.2) for n in range(400)}
    labels = {n: n % 4 > 0 for n in range(40)}
    assert ev.estimate_rate(scores, labels).judged.mean == 0.75


def test_marks_may_have_a_decimal_comma_or_a_gap_written_as_nan():
    marks = ["2,5", "NaN", "1,500", "5"]
    cases = [{"input": f"q{n}", "mark": mark} for n, mark in enumerate(marks)]
    run = ev.evaluate(cases, str, ev.stored("mark", scale=(1, 5)))
    assert list(run.scores().values()) == [0.375, None, None, 1]
    assert ev.agreement(["2,5", "4"], [2.5, 4], scale=(1, 5)).exact.mean == 1
