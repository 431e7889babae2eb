import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, fisher_exact, permutation_test, sem
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import simulate
from evallab import stats


@pytest.mark.parametrize("n", [1, 2, 10, 61, 500])
def test_rates_get_wilsons_interval(n):
    for passes in {0, 1, n // 3, n - 1, n}:
        expected = pytest.approx(
            proportion_confint(passes, n, method="wilson"), abs=1e-9
        )
        for found in (
            stats.wilson(passes, n),
            stats.interval([True] * passes + [False] * (n - passes)),
        ):
            assert (found.low, found.high) == expected


@given(st.lists(st.floats(0, 1), min_size=1))
def test_an_interval_holds_its_mean_and_has_width(scores):
    found = stats.interval(scores)
    assert 0 <= found.low <= found.mean <= found.high <= 1
    assert found.high - found.low > 0.01


def test_a_large_graded_sample_gets_the_normal_interval():
    scores = np.random.default_rng(0).beta(2, 3, 20_000)
    found = stats.interval(scores)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * sem(scores), rel=0.02)


def test_trials_of_a_case_count_once():
    assert stats.interval([1, 1, 1, 0, 1, 0], clusters="aaabcc") == stats.interval(
        [1, 0, 0.5]
    )


def test_nothing_measured_is_not_a_number():
    for found in (stats.wilson(0, 0), stats.interval([]), stats.paired_interval([])):
        assert math.isnan(found.mean) and f"{found:.0%}" == "not measured"
    assert stats.paired_p_value([]) == 1


@pytest.mark.parametrize("bad", [math.nan, 4, -2])
@pytest.mark.parametrize(
    "function",
    [stats.interval, stats.paired_interval, stats.paired_p_value, stats.cases_needed],
)
def test_a_value_off_the_scale_is_refused(function, bad):
    with pytest.raises(ValueError, match="must lie"):
        function([1, bad])


@pytest.mark.parametrize(
    "up, down", [(1, 0), (5, 0), (6, 0), (4, 4), (3, 12), (90, 2), (1100, 1000)]
)
def test_flips_get_mcnemars_exact_test_and_bonett_and_prices_interval(up, down):
    differences = [1] * up + [-1] * down + [0] * 20
    assert stats.paired_p_value(differences) == pytest.approx(
        binomtest(up, up + down).pvalue, 1e-6, 0
    )
    n = len(differences) + 2
    gain, loss = (up + 1) / n, (down + 1) / n
    margin = 1.959964 * math.sqrt((gain + loss - (gain - loss) ** 2) / n)
    found = stats.paired_interval(differences)
    assert (found.low, found.high) == pytest.approx(
        (gain - loss - margin, gain - loss + margin), abs=1e-6
    )


@given(st.lists(st.integers(-12, 12), min_size=1, max_size=9))
def test_graded_differences_match_listing_every_sign(steps):
    totals = [
        abs(sum(signed))
        for signed in itertools.product(*((step, -step) for step in steps))
    ]
    expected = sum(total >= abs(sum(steps)) for total in totals) / len(totals)
    assert stats.paired_p_value([step / 12 for step in steps]) == pytest.approx(
        expected
    )


def test_many_distinct_differences_get_a_repeatable_permutation_test():
    differences = np.random.default_rng(1).uniform(-0.4, 0.5, 40)
    expected = permutation_test(
        (differences,), np.mean, permutation_type="samples", random_state=0
    ).pvalue
    assert stats.paired_p_value(differences) == pytest.approx(expected, abs=0.02)
    assert stats.paired_p_value(differences) == stats.paired_p_value(differences)


@pytest.mark.parametrize(
    "p_values", [[0.03], [0.04, 0.01, 0.03, 0.01], [0.6, 0.9, 0.0]]
)
def test_holm_matches_statsmodels(p_values):
    assert stats.holm(p_values) == pytest.approx(
        multipletests(p_values, method="holm")[1]
    )


@pytest.mark.parametrize(
    "seen",
    [
        [1] * 3 + [0] * 2,
        [1] * 3 + [0] * 27,
        [1] * 4 + [-1] + [0] * 15,
        [0.25] * 5 + [-0.25, 0] * 2,
    ],
)
def test_the_advised_number_of_cases_finds_the_gap_about_four_times_in_five(seen):
    assert 0.76 <= simulate.power_at_cases_needed(seen, 500)[1] <= 0.97


@pytest.mark.parametrize("alpha", [0.05, 0.01])
def test_the_advised_number_is_enough_for_the_exact_test(alpha):
    assert stats.paired_p_value([1] * stats.cases_needed(np.ones(2), alpha)) < alpha


def test_no_gap_gets_no_advice():
    assert stats.cases_needed([]) is stats.cases_needed([1, -1, 0]) is None


def test_rate_intervals_keep_their_coverage():
    coverage = np.array(
        [simulate.rate_coverage(n) for n in [*range(10, 40), 60, 100, 250, 500]]
    )
    assert coverage.mean() >= 0.94 and coverage.min() >= 0.89
    by_hand = (
        sum(
            math.comb(10, k)
            for k in range(11)
            if simulate.covers(stats.wilson(k, 10), 0.5)
        )
        / 2**10
    )
    assert coverage[0, 90] == pytest.approx(by_hand)


@pytest.mark.parametrize("n", [10, 60])
def test_graded_clustered_and_paired_intervals_keep_their_coverage(n):
    assert (
        min(
            simulate.graded_coverage(shape, n, 500)
            for shape in simulate.SHAPES.values()
        )
        >= 0.93
    )
    assert (
        min(simulate.paired_coverage(*pair, n, 500) for pair in simulate.GAPS.values())
        >= 0.92
    )
    clustered, unclustered = simulate.clustered_coverage(0.9, n, 500)
    assert clustered >= 0.93 and unclustered < 0.8


@pytest.mark.parametrize("name", simulate.EQUALS)
def test_equal_systems_are_rarely_called_different(name):
    assert simulate.called_different(*simulate.EQUALS[name], 30, 1000) <= 0.05


def test_a_narrow_interval_is_shown_with_its_width():
    assert f"{stats.wilson(2000, 2000)}" == "1.000 [0.998, 1.000]"
    assert f"{stats.wilson(8, 10)}" == "0.80 [0.49, 0.94]"


@pytest.mark.parametrize("n, usual_n", [(1, 1), (7, 7), (12, 5), (300, 1200)])
def test_both_of_fishers_tests_agree_with_scipy(n, usual_n):
    passes, usual = (
        np.random.default_rng(n).integers(0, [n + 1, usual_n + 1], (20, 2)).T
    )
    falls = stats.drop_p_value(passes, n, usual, usual_n)
    for new, old, fall in zip(passes, usual, falls, strict=True):
        table = [[new, n - new], [old, usual_n - old]]
        either = stats.unpaired_p_value(np.arange(usual_n) < old, np.arange(n) < new)
        assert either == pytest.approx(fisher_exact(table).pvalue, 1e-9, 1e-200)
        assert fall == pytest.approx(fisher_exact(table, "less").pvalue, 1e-9, 1e-200)
        assert fall == stats.drop_p_value(new, n, old, usual_n)


def test_exact_tests_stay_exact_on_many_cases():
    old, new = np.arange(100_000) < 50_200, np.arange(100_000) < 49_800
    wanted = fisher_exact([[50_200, 49_800], [49_800, 50_200]]).pvalue
    assert stats.unpaired_p_value(old, new) == pytest.approx(wanted)
    wanted = binomtest(50_200, 100_000).pvalue
    assert stats.paired_p_value(2 * old - 1) == pytest.approx(wanted)


@pytest.mark.parametrize("passes", [-1, 301, 0.83, float("nan"), [250, 400]])
def test_a_drop_is_tested_only_on_possible_counts(passes):
    with pytest.raises(ValueError, match="whole numbers from 0 to 300"):
        stats.drop_p_value(passes, 300, 996, 1200)
