import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import evallab as ev
import simulate
from evallab.calibration import Agreement, JudgeAtChance, best_cut

SEVENTY = [True] * 70 + [False] * 30


@pytest.mark.parametrize("rate, accuracy", [(0.5, 0.9), (0.85, 0.7), (0.3, 0.2)])
def test_agreement_matches_scikit_learn(rate, accuracy):
    random = np.random.default_rng(0)
    labels = random.random(80) < rate
    verdicts = labels ^ (random.random(80) > accuracy)
    found = ev.agreement(verdicts, labels)
    assert found == Agreement(
        *metrics.confusion_matrix(labels, verdicts, labels=[True, False]).ravel()
    )
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(labels, verdicts))
    assert found.tpr.mean == pytest.approx(metrics.recall_score(labels, verdicts))
    assert found.tnr.mean == pytest.approx(
        metrics.recall_score(labels, verdicts, pos_label=False)
    )
    assert found.accuracy.mean == pytest.approx(
        metrics.accuracy_score(labels, verdicts)
    )


def test_verdicts_may_be_words_numbers_or_scores_and_missing_ones_are_counted():
    verdicts = [
        "Pass",
        1.0,
        ev.Score(False),
        " no",
        None,
        math.nan,
        pd.NA,
        ev.Score.unscored("cut off"),
    ]
    assert ev.agreement(verdicts, [1, 0, 1, 0, 1, 1, 0, 0]) == Agreement(
        1, 1, 1, 1, unscored=4
    )


def test_dicts_are_matched_by_id():
    assert ev.agreement(
        {"a": 1, "b": 0, "c": 1}, {"b": "fail", "a": "pass"}
    ) == Agreement(1, 0, 0, 1)


@pytest.mark.parametrize(
    "verdicts, labels",
    [
        ([1], [1, 0]),
        ([0.75], [1]),
        (["maybe"], [1]),
        ({"a": 1}, [1]),
        ({"a": 1}, {"b": 1}),
    ],
)
def test_verdicts_that_cannot_be_matched_or_read_are_refused(verdicts, labels):
    with pytest.raises(ValueError):
        ev.agreement(verdicts, labels)


def test_one_kind_of_label_shows_what_is_not_known():
    found = ev.agreement([1] * 50, [1] * 50)
    for text in (repr(found), found._repr_html_()):
        assert "not measured" in text and "not defined" in text and "not shown" in text


def test_the_correction_undoes_known_errors():
    found = ev.corrected_rate([*SEVENTY, None], Agreement(90, 10, 40, 60))
    assert found.mean == pytest.approx(0.6)  # 0.6 * 0.9 + 0.4 * 0.4 = 0.7
    assert (found.judged.mean, found.n, found.unscored) == (0.7, 100, 1)
    assert "1 unscored" in str(found)


def test_the_interval_counts_the_noise_of_both_samples():
    def width(unlabelled, labelled):
        found = ev.corrected_rate(
            SEVENTY * unlabelled, Agreement(*(labelled * k for k in (45, 5, 5, 45)))
        )
        return found.high - found.low

    assert width(1, 1) > max(width(100, 1), width(1, 100))
    assert min(width(100, 1), width(1, 100)) > 4 * width(100, 100)


@pytest.mark.parametrize("verdict", [True, False])
def test_a_rate_beyond_what_the_judge_can_produce_stays_on_the_scale(verdict):
    found = ev.corrected_rate([verdict] * 100, Agreement(40, 10, 10, 40))
    assert (
        0 <= found.low <= found.mean == verdict <= found.high <= 1
        and found.low < found.high
    )


@pytest.mark.parametrize(
    "cells",
    [
        (25, 25, 25, 25),
        (90, 0, 10, 0),
        (5, 45, 45, 5),
        (2, 0, 0, 1),
        (99, 0, 0, 0),
        (0, 0, 0, 0),
    ],
)
def test_a_judge_not_shown_to_beat_chance_is_refused(cells):
    with pytest.raises(JudgeAtChance, match="Label more"):
        ev.corrected_rate(SEVENTY, Agreement(*cells))


def test_there_must_be_verdicts_to_correct():
    with pytest.raises(ValueError, match="no scored verdicts"):
        ev.corrected_rate([None], Agreement(45, 5, 5, 45))


@pytest.mark.parametrize("accuracy", [0.7, 0.8, 0.95])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.7, 0.9])
def test_the_corrected_rate_keeps_its_coverage(accuracy, rate):
    assert simulate.corrected(accuracy, accuracy, rate, 600)[0] >= 0.93


@given(
    st.lists(st.tuples(st.integers(0, 10), st.booleans())),
    st.integers(0, 10),
    st.integers(0, 10),
)
def test_the_cut_is_the_best_point_of_the_roc_curve(examples, right, wrong):
    tenths, truths = map(
        np.array, zip(*examples, (right, True), (wrong, False), strict=True)
    )
    false_rates, true_rates, _ = metrics.roc_curve(truths, tenths)
    if (best := max(true_rates - false_rates)) > 1e-9:
        found = ev.agreement(tenths / 10 >= best_cut(tenths / 10, truths), truths)
        assert found.tpr.mean + found.tnr.mean - 1 == pytest.approx(best)


def test_labels_in_place_of_an_agreement_are_pointed_to_estimate_rate():
    with pytest.raises(ValueError, match="estimate_rate"):
        ev.corrected_rate({"a": True, "b": False}, {"a": True})
