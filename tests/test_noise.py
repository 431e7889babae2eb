"""The allowance that a baseline's own trials give."""

import pytest
from scipy.stats import binomtest
from statsmodels.stats.proportion import proportions_ztest

import evallab as ev
from evallab.release.noise import Noise, has_collapsed
from made_runs import decided, made
from simulate_gate import SCENARIOS, blocked

BARS = {"regression": {}}
STEADY, WOBBLY, BROKEN = (1, 1, 1), (1, 0, 1), (0, 0, 0)


@pytest.mark.parametrize("trials", [2, 3, 5])
@pytest.mark.parametrize("near_misses", [0, 1, 15, 20_000])
def test_the_allowance_is_the_most_that_an_exact_binomial_test_accepts(
    trials, near_misses
):
    allowed = Noise(trials, 100, near_misses + 1, near_misses).allowance(0.02)

    def p_value(flips):
        chance = 1 / (trials + 1)
        return binomtest(flips, flips + near_misses, chance, "greater").pvalue

    assert p_value(allowed + 1) <= 0.02 < p_value(allowed)


@pytest.mark.parametrize("size", [3, 5, 12, 40])
def test_a_collapse_is_half_the_score_and_three_standard_errors(size):
    for passes in range(size // 2 + 1):
        z, _ = proportions_ztest([size, passes], [size, size])
        after = [1] * passes + [0] * (size - passes)
        assert has_collapsed([1] * size, after, (1, 1)) == (z >= 3)
    assert not has_collapsed([1] * 999, [0.51] * 999, (1, 1))


@pytest.mark.parametrize("last", [(0,), (1, 1, 0), BROKEN])
def test_one_flip_of_a_steady_system_blocks(last):
    run = made(ok=[(1,) * len(last)] * 199 + [last])
    assert decided(run, BARS, baseline=made(ok=[STEADY] * 200)) == "NO-GO"


def test_noise_excuses_flips_unless_the_bars_say_how_many():
    old = made(ok=[WOBBLY] * 6 + [STEADY] * 94)
    new = made(ok=[STEADY] * 6 + [WOBBLY] * 6 + [STEADY] * 88)
    verdict = ev.gate(new, BARS, baseline=old)
    assert (
        verdict.decision == "GO" and "average trial: ok 2, where" in verdict.reasons[0]
    )
    for bar in ({"allowed_flips": 0}, {"must_pass": ["c6"]}):
        assert decided(new, {"regression": bar}, baseline=old) == "NO-GO"


def test_one_scorers_noise_excuses_neither_another_scorer_nor_a_deleted_case():
    tone = [WOBBLY] * 20 + [STEADY] * 80
    old = made(tone=tone, format=[STEADY] * 100)
    broken = made(tone=tone, format=[STEADY] * 99 + [WOBBLY])
    assert "baseline was steady" in ev.gate(broken, BARS, baseline=old).holds[0].reason
    shorter = ev.gate(made(tone=tone[:99]), BARS, baseline=made(tone=tone))
    assert "1 missing case" in shorter.holds[0].reason


def test_crashes_in_a_baseline_are_not_noise():
    old = made(ok=[(1, None, 1)] * 10 + [STEADY] * 90)
    assert decided(made(ok=[1] * 99 + [0]), BARS, baseline=old) == "NO-GO"


def test_the_starters_bars_rarely_block_an_unchanged_system():
    assert blocked("unchanged: a fifth are coin tosses", (3, 3), 100).mean <= 0.05


@pytest.mark.parametrize("drop", [name for name in SCENARIOS if "10 points" in name])
def test_the_starters_bars_catch_a_drop_of_ten_points(drop):
    before, after = SCENARIOS[drop]
    assert before.mean() - after.mean() == pytest.approx(0.1)
    assert blocked(drop, (3, 3), 20).mean >= 0.9


def chats(turns, fails, trials=1):
    """Conversations of these lengths. `fails` takes a chat, a turn and a trial."""
    cases = [
        {"id": f"{chat}-{turn}", "input": "Hi", "chat": chat, "category": "help"}
        | {f"t{n}": "no" if fails(chat, turn, n) else "yes" for n in range(trials)}
        for chat, length in enumerate(turns)
        for turn in range(length)
    ]
    answers = ev.stored([f"t{n}" for n in range(trials)])
    return ev.evaluate(cases, answers, ev.rules.keywords(["yes"]), trials=trials)


def test_one_conversation_that_derailed_in_the_baseline_excuses_no_others():
    old = chats([25] + [2] * 40, lambda chat, turn, trial: chat == trial == 0, 3)
    new = chats([25] + [2] * 40, lambda chat, turn, trial: 0 < chat <= 5 and turn)
    assert decided(new, BARS, baseline=old) == "GO"
    assert decided(new, BARS | {"clusters": "chat"}, baseline=old) == "NO-GO"


def test_one_conversation_that_derails_is_one_flip_and_no_collapse():
    old = chats([90] + [2] * 40, lambda chat, turn, trial: chat == 1 and not trial, 3)
    new = chats([90] + [2] * 40, lambda chat, turn, trial: chat == 0)
    assert len(ev.gate(new, BARS, baseline=old).holds) == 3
    assert decided(new, BARS | {"clusters": "chat"}, baseline=old) == "GO"


def test_one_long_conversation_does_not_carry_its_category():
    run = chats([90, 2, 2, 2], lambda chat, turn, trial: chat > 0)
    bars = {"categories": {"help": {"keywords": 0.9}}}
    assert decided(run, bars) == "GO"
    assert "help 0.25" in ev.gate(run, bars | {"clusters": "chat"}).reasons[0]
