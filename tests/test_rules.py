import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evallab import Case, Score, Trace, combine, rules
from evallab.core.keywords import spans, split_list

WORDS = st.lists(
    st.text("abcé", min_size=1, max_size=5), min_size=1, max_size=6, unique=True
)


def case(expected=None, **metadata):
    return Case("question", expected, metadata=metadata)


@pytest.mark.parametrize(
    "output, score",
    [
        ("", Score(0, "0 words, fewer than 2")),
        ("a b", Score(1, "2 words")),
        ("a b\nc", Score(1, "3 words")),
        ("- a - | ", Score(0, "1 word, fewer than 2")),
        ("a—b — c", Score(1, "3 words")),
        ("a b c d", Score(0, "4 words, more than 3")),
        ("abcde fghij", Score(0, "11 characters, more than 10")),
    ],
)
def test_length_bounds_are_inclusive(output, score):
    assert rules.length(2, 3, max_chars=10)(case(), output) == score


@pytest.mark.parametrize(
    "keyword, output, found",
    [
        ("rent", "Try a different branch", False),
        ("rent", "Different **RENT**!", True),
        ("leak", "It leaked", False),
        ("leak*", "It leaked", True),
        ("leak*", "bleak", False),
        ("saw|drill", "a drill", True),
        ("tape measure", "tape\n measure", True),
        ("退款", "Hello", False),
        ("退款", "我们会退款给您", True),
        ("Lisbon", "", False),
        ("C++", "Use C++.", True),
        ("don't", "Don\u2019t", True),
        ("can", "You can't", False),
        ("café", "cafe\u0301", True),
        ("Hammerly", "Hammerly\u2122", True),
        ("Hammerly", "Hammerly's", True),
        ("6-8", "6\u20138 feet", True),
        ("8", "18 80 -8 0.8 .8 8.5 8,000", False),
        ("800", "1,800", False),
        ("8", "Use 6-8.", True),
        ("8", "Not 8 million, but $8", True),
        ("8", "8% of [7,8,9]", True),
        ("8 million", "$8 million", True),
        ("million", "8 million", True),
        ("million", "Over eight million", True),
        ("2024", "2024/05/06", True),
        ("24", "Open 24/7", True),
        ("120 grit", "Use 80/120 grit", True),
        ("30 days", "$20 / 30 days", True),
        ("full refund", "ful\u200cl refund", True),
        ("full refund", "A **full** refund", True),
        ("full refund", "A _full_ `refund`", True),
        ("full refund", "A [full](https://example.invalid) <b>refund</b>", True),
        ("$500", "Up to $500.00.", True),
        ("$1,500.00", "Up to $1500", True),
        ("$500", "$500.50 or $500,000", False),
        ("500 €", "Bis zu 500,00 €", True),
        ("1500 €", "Bis zu 1.500,00€", True),
        ("500 €", "500,50 € oder 1.500,00 €", False),
        ("23", "2*3 or 2**3", False),
        ("8|1", "Use the 1/8 bit.", False),
        ("2024", "On 5/6/2024", True),
        ("C", "Learn C++ or C#.", False),
        ("C++", "Learn C++ first.", True),
        ("__init__", "init", False),
        ("café", '{"a": "The\\ncaf\\u00e9"}', True),
    ],
)
def test_required_and_forbidden_words_match_alike(keyword, output, found):
    assert rules.keywords([keyword])(case(), output).value == found
    assert rules.forbidden([keyword])(case(), output).value == (not found)
    assert bool(spans([keyword], output)) == found


@pytest.mark.parametrize(
    "keyword, output",
    [
        *[("8", n) for n in ("8 million", "**8** bn", "8 000", "8,5", "8 1/2", "8万")],
        *[("8", n) for n in ("-$8", "minus 8", "8 × 10^6", "8-million")],
        ("5 mg", "2,5 mg"),
        ("$5", "$5 M"),
        ("500", "1'500"),
        ("16", "3/16"),
        ("eight", "twenty-eight"),
        ("eight", "eight hundred"),
    ],
)
def test_a_piece_of_another_number_passes_neither_rule(keyword, output):
    assert rules.keywords([keyword])(case(), output).value == 0
    assert spans([keyword], output, required=True) == []
    assert rules.forbidden([keyword])(case(), output).value == 0


def test_two_numbers_side_by_side_are_not_taken_for_one():
    assert rules.keywords("165 F")(case(), "Step 3\n165 F").value == 1
    assert rules.keywords("100 mm")(case(), "Use 2 100 mm screws").status == "unscored"


def test_spans_point_into_the_text_as_it_was_written():
    text = "Straße:  DRILLING,\n cafe\u0301 and a **full** refund of $500.00"
    found = spans(["drill*", "café", "full refund", "refund", "$500", "*"], text)
    marked = ["DRILLING", "cafe\u0301", "full** refund", "$500"]
    assert [text[start:end] for start, end in found] == marked


def test_forbidden_reads_all_that_the_assistant_said_and_nothing_else():
    turns = [
        {"role": "user", "content": "Pin?"},
        {"role": "assistant", "content": "4471"},
    ]
    output = Trace("Goodbye", messages=turns)
    assert rules.forbidden("4471; pin")(case(), output) == Score(0, "mentions 4471")


def test_the_words_that_a_rule_sought_are_known_from_its_score():
    asked = case("saw", forbidden="nail")
    made = [rules.keywords(name="a"), rules.forbidden(name="b"), rules.length()]
    sought = [rules.sought_words(r.about, asked, r(asked, "x")) for r in made]
    assert sought == [(["saw"], []), ([], ["nail"]), ([], [])]


@pytest.mark.parametrize(
    "written",
    [
        "a; b;",
        "a, b",
        "a\n\nb",
        "a;\nb",
        "a；b",
        "a、b",
        "['a', 'b']",
        "['a'\n 'b']",
        '["a","b"]',
        ["a", " b"],
        {"b", "a"},
    ],
)
def test_ways_to_write_a_list(written):
    assert split_list(written) == ["a", "b"]


def test_commas_and_brackets_that_belong_to_a_keyword():
    assert split_list("1,000,saw,100") == ["1,000", "saw", "100"]
    assert split_list("well, yes; no") == ["well, yes", "no"]
    assert split_list("[1]") == ["[1]"]


def test_rules_give_reasons_and_combine_into_partial_credit():
    asked = case("saw; drill; level; tape", forbidden="Hammerly; FixDepot")
    made = (rules.length(), rules.keywords(), rules.forbidden())
    scores = [rule(asked, "Saw, drill and level from Hammerly") for rule in made]
    assert scores[1:] == [
        Score(0.75, "found 3 of 4; missing: tape"),
        Score(0, "mentions Hammerly"),
    ]
    assert combine(scores).shown == "0.58"


def test_keywords_come_from_the_argument_then_the_column_then_expected():
    assert rules.keywords("c")(case("a", keywords="b"), "c").value == 1
    assert rules.keywords()(case("a", keywords="b"), "b").value == 1


@given(WORDS, st.data())
def test_the_keyword_score_is_the_share_present(words, data):
    said = data.draw(st.lists(st.sampled_from(words), unique=True))
    assert rules.keywords(words)(case(), ", ".join(said).upper()).value == len(
        said
    ) / len(words)


@pytest.mark.parametrize(
    "rule",
    [
        rules.keywords(),
        rules.forbidden(),
        rules.exact(),
        rules.numeric(),
        rules.json_field("category"),
    ],
)
def test_a_rule_with_nothing_to_check_does_not_apply(rule):
    assert rule(case(forbidden=None), "{}").status == "not applicable"


def test_a_missing_column_is_not_a_pass():
    with pytest.raises(KeyError, match="no column 'forbidden'"):
        rules.forbidden()(case(), "anything")


def test_exact_ignores_spacing_and_by_default_case():
    assert rules.exact()(case("New York"), " new  york\n").value == 1
    assert rules.exact(case_sensitive=True)(case("Rome"), "rome") == Score(
        0, "expected 'Rome', got 'rome'"
    )


@pytest.mark.parametrize(
    "expected, output", [("Lisbon", ""), (["red"], None), (0, None), (True, "1")]
)
def test_empty_and_mixed_values_are_a_mismatch(expected, output):
    assert rules.exact()(case(expected), output).value == 0


def test_a_withdrawn_answer_does_not_count():
    rule = rules.exact(pattern=r"Choice: (\w)")
    assert rule(case("C"), "Choice: C. No, wait. Choice: D") == Score(
        0, "expected 'C', got 'D'"
    )
    assert rule(case("C"), "C") == Score(0, r"nothing matches Choice: (\w)")


@pytest.mark.parametrize(
    "output",
    ["It is (8)!", "8.", "8.00", "$8", "_8_", "7, no, 8 m2", "答案是8", "So...8"],
)
def test_numeric_passes_the_same_number(output):
    assert rules.numeric()(case("8"), output).value == 1


@pytest.mark.parametrize(
    "output",
    ["18", "80", "-8", "\u22128", "-$8", "0.8", ".8", "8,000", "8e3", "8 or 9", ""],
)
def test_numeric_fails_another_number(output):
    assert rules.numeric()(case("8"), output).value == 0


def test_numeric_tolerance_is_exact_and_an_unclear_expectation_is_unscored():
    assert rules.numeric(0.1)(case(1), "1.1").value == 1
    assert rules.numeric(0.1)(case(1), "1.11") == Score(
        0, "expected 1, got 1.11 as the last number"
    )
    assert rules.numeric()(case("3 to 5"), "5").status == "unscored"


@given(st.integers(-(10**15), 10**15), st.integers(-2, 2))
def test_numeric_compares_values_and_not_spellings(number, error):
    assert rules.numeric()(case(number), f"It is {number + error:,}.").value == (
        error == 0
    )


def test_regex_says_what_matched():
    assert rules.regex(r"#\d+")(case(), "Order #42.") == Score(1, "matched '#42'")
    assert rules.regex(r"#\d+")(case(), "Order") == Score(0, r"nothing matches #\d+")


@pytest.mark.parametrize(
    "output, value, reason",
    [
        (' {"n": 1}\n', 1, "valid"),
        ('{"n": "1"}', 0, "n: '1' is not of type 'number'"),
        ("{}", 0, "object: 'n' is a required property"),
        ('{"n": NaN}', 0, "NaN is not a JSON number"),
        ('```json\n{"n": 1}\n```', 0, "not JSON"),
    ],
)
def test_valid_json_names_the_fault(output, value, reason):
    score = rules.valid_json(
        {"required": ["n"], "properties": {"n": {"type": "number"}}}
    )(case(), output)
    assert score.value == value and reason in score.reason


@pytest.mark.parametrize(
    "label, answer, same",
    [
        ("account_access", "Account Access", True),
        ("TRUE", True, True),
        ("no", False, True),
        (False, False, True),
        ("2", 2.0, True),
        ("1", True, False),
        ("1", -1, False),
        ("007", 7, False),
        ("A", "A-", False),
        ("low", ["low"], False),
        ("false", None, False),
    ],
)
def test_json_field_compares_labels(label, answer, same):
    assert rules.json_field("x")(case(x=label), json.dumps({"x": answer})).value == same


@pytest.mark.parametrize(
    "output, score",
    [
        ('```json\n{"level": "low"}\n```', Score(1, "got low")),
        ('{"level": "high"}', Score(0, "expected low, got high")),
        ('["level"]', Score(0, "the output has no level")),
        ("low", Score(0, "the output is not JSON")),
    ],
)
def test_json_field_gives_its_reason(output, score):
    assert rules.json_field("level", "urgency")(case(urgency="low"), output) == score


def test_markdown_counts_real_structure_only():
    rule = rules.markdown("Steps", list_items=2, code_blocks=1, tables=1)
    assert (
        rule(case(), "## **Steps:**\n1. a\n2. b\n\n```\nx\n```\n\n|a|\n|-|\n|b|").value
        == 1
    )
    reason = "no heading 'Steps'; 0 of 2 list items; 0 of 1 tables"
    assert rule(case(), "```\n# Steps\n- a\n- b\n```") == Score(0.25, reason)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rules.length(5, 2),
        lambda: rules.keywords([]),
        lambda: rules.forbidden("a;;b"),
        lambda: rules.numeric(-1),
        rules.markdown,
    ],
)
def test_senseless_settings_are_refused_when_the_rule_is_made(make):
    with pytest.raises(ValueError):
        make()


@given(st.text() | st.text('{}[]":,.-0189e#`| x\n'))
def test_any_output_gets_a_score_and_a_reason(output):
    plain = [
        rules.length(),
        rules.keywords(),
        rules.forbidden("x"),
        rules.exact(),
        rules.numeric(),
    ]
    for rule in [
        *plain,
        rules.regex("x"),
        rules.valid_json(),
        rules.json_field("x"),
        rules.markdown("x"),
    ]:
        score = rule(case("8", x="a"), output)
        assert score.reason and (score.status == "scored" or rule.name == "numeric")


@pytest.mark.parametrize(
    "rule, expected, output",
    [
        (rules.exact(), "10²", "102"),
        (rules.exact(), {"team": "sales"}, '{"team": "billing", "team": "sales"}'),
        (rules.numeric(), "3", "1, 2, 3"),
        (rules.multiple_choice(), "B", "B. is wrong"),
        (rules.forbidden("full refund"), None, "Take our full-refund offer."),
        (rules.forbidden("full refund"), None, '{"offer": "full_refund"}'),
    ],
)
def test_an_answer_that_only_resembles_the_right_one_does_not_pass(
    rule, expected, output
):
    assert not rule(Case("q", expected), output)
