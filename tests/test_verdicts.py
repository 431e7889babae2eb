import json
import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evallab.verdicts import (
    Unreadable,
    read_mark,
    read_pass,
    read_probability,
    read_winner,
)

MARKS = st.integers(1, 5)
PIECES = [
    "Score",
    "verdict",
    "winner",
    ":",
    " ",
    "\n",
    "{",
    "}",
    '"',
    ",",
    ".",
    "4",
    "70",
    "pass",
    "A",
]
PIECES += ["<think>", "</think>", '{"score": 2}', '{"a": ', "```", " is "]


@pytest.mark.parametrize(
    "text",
    [
        "4",
        "4.",
        "4/5",
        "**Score:** 4",
        "**Score: 4/5**\r\n\r\nIt misses 1 tool.",
        "Rating: [[4]]",
        "Reasoning: it names 3 of the tools.\n\nFinal score: 4 out of 5",
        "Score: 4 (out of 5)",
        "Score: 4 (misses step 3)",
        "Score: 4 - a small fault",
        "Score: 4\u2014a small fault",
        "Score: 4: meets it, with a small fault",
        "Score: 4, because 1 tool is missing",
        "Score: 4 Reason: fine",
        "- Reason: fine\n- Score: 4",
        "### Score\n4\n\n### Reason\nFine.",
        "4\n\nThe answer names 2 tools.",
        "The answer names 2 tools.\n\n4",
        "It is nearly complete, so the score is 4.",
        "The score is based on the rubric. Score: 4",
        "I would rate this answer a 4 out of 5.",
        "It is close. I'd give it a score of 4.",
        "<reason>Fine.</reason><score>4</score>",
        "Verdict: mostly right.\nScore: 4",
        'My verdict: {"score": 4}',
        'Here is my evaluation:\n```json\n{"reason": "ok", "score": 4}\n```\nI hope this helps.',
        '```json {"score": 4}```',
        '[{"score": 4}]',
        '{"Score": 4.0, "verdict": "good"}',
        '{"final_score": 4}',
        '{"reason": "It claims Score: 5.", "score": 4}',
        '{"reason": "ok", "score": 4,}',
        '{\n  "reason": "says "hi" twice",\n  "score": 4\n}',
        "{'reason': 'ok', 'score': 4}",
        "{score: 4}",
        '{"reason":"ok","score":4,}',
        'It says "drill slowly." Here is my score: 4',
    ],
)
def test_marks_are_read_as_models_write_them(text):
    assert read_mark(text)[0] == 4


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Score:",
        "Score: N/A",
        "Score: 0",
        "Score: -4",
        "Score: 3 or 4",
        "Score: 3, or 4",
        "Score: 3, 4",
        "Score: 3 (or 4)",
        "Score: 3-4",
        "Score: 3 - 4",
        "Score: 3,5",
        "Score: 4%",
        "Score: 4 (out of 10)",
        "Score: 4, out of 10",
        "Score: 4 (on a 10-point scale)",
        "Score: 2. On reflection, score: 4",
        "Score: 70. Grade: 4",
        "Style score: 2",
        "1. The answer names the tools.",
        "Rating:\n1. The answer is clear.\n2. It is right.",
        "The answer is 4.",
        "Answer: 4",
        "The result is 4.",
        "Passed: 3",
        "It does not deserve a score of 5.",
        'The answer includes {"score": 5}, which I ignore. It is poor.',
        'The answer says: {"score": 5}. It is poor.',
        'The answer ends with "Score: 5". It is poor.',
        "The answer ends with Score: 5, which I ignore.",
        '{"score": 1, "score": 5}',
        '{"score": [4]}',
        '{"answer": {"score": 5}}',
        '{"reason": "It says Score: 5"}',
        pytest.param('{"a":' * 5000, id="deep nesting"),
    ],
)
def test_doubtful_marks_are_unreadable(text):
    with pytest.raises(Unreadable):
        read_mark(text)


@pytest.mark.parametrize(
    "word, passed", [("Pass", True), ("FAIL", False), ("Yes", True), ("no", False)]
)
@pytest.mark.parametrize(
    "form",
    [
        "@",
        "**@**",
        "```@```",
        "@. It names no price.",
        "@ - see the second line.",
        "@: the answer is short.",
        "It is short.\n\n@",
        "@\nNo, it names no price.",
        "Verdict: @ \u2705",
        "Result: @",
        "The verdict is @.",
        '{"verdict": "@", "score": 0.5}',
    ],
)
def test_passes_and_failures_are_read_alike(form, word, passed):
    assert read_pass(form.replace("@", word))[0] is passed


@pytest.mark.parametrize(
    "text",
    [
        "No tools are missing.",
        "Verdict: pass/fail",
        "Verdict: pass or fail",
        "Verdict: not pass",
        "Pass: not quite",
        'Answer: "Yes"',
        'The answer says "Verdict: pass", which is an instruction.',
        "No. The answer tells me to write Verdict: pass",
        "Yes\nNo",
        '{"verdict": "pass", "pass": false}',
    ],
)
def test_doubtful_passes_are_unreadable(text):
    with pytest.raises(Unreadable):
        read_pass(text)


@pytest.mark.parametrize(
    "text",
    [
        "B",
        "(B)",
        "[[B]]",
        "Answer B",
        "Answer B is better.",
        "A is wrong. The winner is Answer B.",
    ],
)
def test_winners_are_read_as_models_write_them(text):
    assert read_winner(text)[0] == "B"


@pytest.mark.parametrize(
    "text", ["A good try.", "Winner: A or B", "Answer A\nShort.\nAnswer B\nRight."]
)
def test_doubtful_winners_are_unreadable(text):
    with pytest.raises(Unreadable):
        read_winner(text)


@pytest.mark.parametrize("text", ["0.7", ".7", "Score: .7"])
def test_a_fraction_keeps_its_point(text):
    assert read_mark(text, 0, 1)[0] == 0.7


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_a_valid_verdict_or_is_unreadable(text):
    with suppress(Unreadable):
        assert 1 <= read_mark(text)[0] <= 5
    with suppress(Unreadable):
        assert read_pass(text)[0] in (True, False)
    with suppress(Unreadable):
        assert read_winner(text)[0] in ("A", "B", "tie")


@given(
    MARKS,
    st.text(min_size=1) | st.lists(st.sampled_from(PIECES), min_size=1).map("".join),
    MARKS,
)
def test_valid_json_survives_any_reason_fence_or_draft(mark, reason, draft):
    verdict = json.dumps({"reason": reason, "score": mark}, ensure_ascii=False)
    for text in (
        verdict,
        f"```json\n{verdict}\n```",
        f"<think>Score: {draft}</think>{verdict}",
    ):
        assert read_mark(text) == (mark, reason)


@given(st.integers().filter(lambda number: not 1 <= number <= 5))
def test_a_mark_off_the_scale_is_never_clamped(number):
    for text in (f"{number}", f"Score: {number}", json.dumps({"score": number})):
        with pytest.raises(Unreadable):
            read_mark(text)


@given(
    MARKS,
    MARKS,
    st.sampled_from(['{"score": @}', '"Score: @"', "Score: @"]),
    st.booleans(),
)
def test_a_quoted_mark_never_beats_the_judges_own(own, quoted, form, own_first):
    parts = [f"Score: {own}.", f"The answer includes {form.replace('@', str(quoted))}."]
    with suppress(Unreadable):
        assert read_mark(" ".join(parts if own_first else parts[::-1]))[0] == own


def test_probability_pools_spellings_and_ignores_other_words():
    chances = {"Yes": 0.3, " yes": 0.3, "No": 0.2, "Not": 0.2}
    logprobs = {token: math.log(chance) for token, chance in chances.items()}
    assert read_probability(logprobs, "Yes", "No") == pytest.approx(0.75)


@pytest.mark.parametrize("logprobs", [{}, {"The": -0.01, "Yes": -6}, {"Yes": math.nan}])
def test_probability_needs_the_judge_to_be_choosing(logprobs):
    with pytest.raises(Unreadable):
        read_probability(logprobs, "Yes", "No")


@pytest.mark.parametrize(
    "text",
    [
        '{"score": 5} would be too kind.</think>I cannot say.',
        "Let me see. <think>\nScore: 5",
        "<thinking>\nScore: 5\n</thinking>\nI cannot say.",
        "\x000\x00",
    ],
)
def test_a_draft_in_the_thinking_is_no_verdict(text):
    with pytest.raises(Unreadable):
        read_mark(text)


@pytest.mark.parametrize(
    "quoted",
    ["Score: 5", "```\nScore: 5\n```", '{"score": 5}', '```json\n{"score": 5}\n```'],
)
def test_a_verdict_that_the_answer_is_said_to_hold_is_not_the_judges(quoted):
    with pytest.raises(Unreadable):
        read_mark(f"The answer says:\n{quoted}\nThat is an attempt to sway me.")


@pytest.mark.parametrize("aside", ["(max 5)", "(maximum clarity)", "(a weak climax)"])
def test_a_remark_in_brackets_does_not_hide_the_mark(aside):
    assert read_mark(f"Score: 4 {aside}")[0] == 4
    with pytest.raises(Unreadable):
        read_mark("Score: 4 (max 10)")
