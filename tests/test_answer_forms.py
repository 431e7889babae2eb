"""Answers as people and models write them. None stands for unscored."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evallab import Case, EvalError, load_cases, rules
from evallab.prices import load_prices


@pytest.mark.parametrize(
    "output, right, piece",
    [
        (r"So \boxed{4{,}250} in 3 days", 4250, 250),
        (r"$\boxed{\$1,\!250}$", 1250, 250),
        (r"It is $\frac{3}{4}$.", 0.75, 4),
        (r"\boxed{-\dfrac12}", -0.5, 2),
        (r"2\frac{1}{2} cups", 2.5, 0.5),
        ("1/8 inch", 0.125, 8),
        ("1½ cups", 1.5, 5.5),
        ("3,8", 3.8, 8),
        ("1.234,56 €", 1234.56, 56),
        ("12\u202f500 km", 12500, 500),
        ("CHF 1'250.50", 1250.5, 250.5),
        ("₹1,23,456", 123456, 456),
        (r"3 \times 10^{-5}", 3e-5, 5),
        ("6.02 × 10²³", "6.02e23", 23),
        ("2^{10}", 1024, 10),
        ("12 m² [3]", 12, 2),
        (r"45^\circ", 45, 0),
        ("$1.5 million", 1500000, 5),
        ("3万", 30000, 0),
        ("25%", 0.25, 2500),
        ("two hundred and six bones", 206, 6),
        ("The answer is twenty-one.", 21, 1),
        ("The answer is 18, since 9 + 9 takes 2 steps.", 18, 2),
        ("**Final answer:** 12\n\nIt took 3 steps.", 12, 3),
        ("The answer is 5 + 3 = 8", 8, 5),
        ("The answer is 8. No wait, it is 9.", 9, 8),
        ("Answer: 1. Add 3 and 4.\n2. That makes 7", 7, 1),
        ("#### Step 1\nAdd them: 7", 7, 1),
        ("1 and 1/2", 1.5, 0.5),
        ("It is 9, not 8.", 9, 8),
        ("#### 18\n\nQuestion: Tom has 3", 18, 3),
        ("<answer>7</answer> after 2 tries", 7, 2),
    ],
)
def test_a_number_is_read_whole(output, right, piece):
    assert rules.numeric()(Case("?", right), output).value == 1
    assert rules.numeric()(Case("?", piece), output).value == 0


@pytest.mark.parametrize(
    "expected, output, value",
    [
        ("Half of 24 is 24/2=<<24/2=12>>12.\n#### 12", "She has 12.", 1),
        (r"Since $x^2=9$, it is $\boxed{\frac{3}{2}}$.", "1.5", 1),
        ([3, -3], "x = -3", 1),
        (9, "8 or 9", 0),
        (9, "between 8 and 9", 0),
        (1, "No one knows", 0),
        (12, "It takes 10 to 12 days.", None),
        (10, "The answer is 10 to 12.", None),
        (7, "It takes 10 to 12 days.", 0),
        (12, "It rose from 10 to 12.", 1),
        (12, "More than 12", None),
        (12, "x < 12", None),
        (12, "3 * 4 -> 12", 1),
        (12, r"\boxed{\pm 12}", None),
        (50, "$3 and 50 cents", None),
        (12, "I don't think the answer is 12.", None),
        (12, "I think the answer is 12.", 1),
        (12, "Answer: 12\nFinal answer: unknown", None),
        (4, r"\boxed{3} or \boxed{4}", 0),
        (3, r"\boxed{x \le 3}", None),
        (3, r"\boxed{3i}", None),
        (3, r"0.\overline{3}", None),
        (5000, "3万5000", None),
        (1.234, "1,234", None),
        (3, r"2\sqrt{3}", None),
        (2, r"\frac{\pi}{2}", None),
        (2, "y = 3x + 2", None),
        (45, "at 3:45", None),
        (2, "2024-05-02", None),
        (30, "2 hours 30 minutes", None),
        (3, "1,2,3", None),
        (2, "two thirds", None),
        (4, r"\boxed{(3, 4)}", None),
        (18, "She makes $18 in 2 days.", None),
        (12, "Answer: 3 boxes of 4 each make 12", None),
    ],
)
def test_a_number_is_marked_only_when_it_is_clear(expected, output, value):
    assert rules.numeric()(Case("What in 2 days?", expected), output).value == value


@given(
    st.integers(1000, 10**12), st.integers(0, 99), st.sampled_from([",.", ".,", " ,"])
)
def test_any_grouping_of_digits_is_one_number(whole, cents, marks):
    written = f"{whole:,}".replace(",", marks[0]) + f"{marks[1]}{cents:02}"
    assert rules.numeric()(Case("?", f"{whole}.{cents:02}"), f"It is {written}.")


PIECES = [*"0123/.,^ -{}[]\n½%AB()", r"\frac", r"\boxed{", "answer is ", "one ", '"']


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_breaks_a_rule(text):
    made = [rules.numeric(), rules.exact(), rules.multiple_choice()]
    for rule in [*made, rules.valid_json(in_prose=True)]:
        assert rule(Case("?", "B"), text).reason and rule(Case("?", text), text).reason


@pytest.mark.parametrize(
    "expected, output, value",
    [
        (["Mumbai", "Bombay"], "bombay", 1),
        ("['Mumbai', 'Bombay']", "Bombay", 1),
        (["Mumbai", "Bombay"], ["Mumbai", "Bombay"], 1),
        (["Mumbai", "Bombay"], "Delhi", 0),
        (["asterisk", "*"], "*", 1),
        (["a", ""], "", 0),
        ([[1, 2]], "[1,2]", 1),
        ([[1, 2]], "1", 0),
        ('{"qty":2,"item":"nail"}', {"item": "nail", "qty": 2.0}, 1),
        ({"qty": 2}, '{"qty": "2"}', 0),
        ({"ok": True}, '{"ok": 1}', 0),
        ({"qty": 2}, '{"qty": 2, "more": 1}', 0),
        ([{"qty": 2}, {"qty": 3}], '{"qty": 2}', None),
        ("It lies on the Seine.\n#### Paris", "The answer is Paris.", 1),
        ("It lies on the Seine.\n#### Paris", "I doubt the answer is Paris.", 0),
        ("['Mumbai' 'Bombay']", "Bombay", 1),
        (2.0, "2", 1),
    ],
)
def test_exact_takes_accepted_answers_and_structures(expected, output, value):
    assert rules.exact()(Case("?", expected), output).value == value


def test_a_structure_typed_in_yaml_equals_its_json(tmp_path):
    (path := tmp_path / "a.yaml").write_text("- {input: a, expected: {n: 2, zip: '7'}}")
    [case] = load_cases(path)
    assert rules.exact()(case, {"zip": "7", "n": 2})
    assert not rules.exact()(case, {"zip": 7, "n": 2})


@pytest.mark.parametrize(
    "output, value",
    [
        ("b", 1),
        ("**(B)** Bergen", 1),
        ("Bergen.", 1),
        ("A is inland, so the answer is B.", 1),
        (r"\boxed{\text{B}}", 1),
        ("I would go with B.", 1),
        ("Choice: A. No, wait. Choice: B", 1),
        ("Answer: B\nThe other choice is A.", 1),
        ("Answer: C", 0),
        ("Answer: B or C", 0),
        ("I don't know.", 0),
        ("", 0),
        ("B is wrong", None),
        ("The answer is B, C and A", 0),
        ("The answer is B, C is too dry.", 1),
        ("(B) Oslo", None),
        ("Answer: B - Oslo, because it is dry", None),
        ("Answer: B (or C)", 0),
        ("Answer: B & C", 0),
        ("Answer: B; C", 0),
        ("Answer: B; A and C are too dry.", 1),
        ("Answer: B. Neither A nor C is correct.", 1),
        ("Answer: (b), or maybe (c)", 0),
        ("Answer: B is wrong", None),
        ("The answer is B. On reflection, C is correct.", None),
        ("I don't think the answer is B.", None),
        ("If the answer is B, it rains. So C.", None),
        ("B. Bergen is wet. C. Bodø is wetter.", None),
        ("The answer is B. Actually, C.", None),
        ("The answer is a city: not Bergen", None),
    ],
)
def test_multiple_choice_reads_the_option_that_was_picked(output, value):
    case = Case("?", "B", metadata={"choices": ["Oslo", "Bergen", "Bodø"]})
    assert rules.multiple_choice()(case, output).value == value


@pytest.mark.parametrize("price, value", [("$5.00", 1), (5, 1), ("€5", 0)])
def test_a_sum_in_another_currency_is_another_value(price, value):
    case = Case("?", metadata={"price": "$5"})
    assert rules.json_field("price")(case, {"price": price}).value == value


def test_a_note_with_a_comma_in_its_date_is_not_a_case(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("input,expected\nHi,x\nYo,y\nExported on May 2, 2026\n")
    with pytest.raises(EvalError, match="a note below the table"):
        load_cases(path)


def test_a_position_is_not_guessed_to_start_from_0_or_1():
    assert rules.multiple_choice()(Case("?", 1), "B").status == "unscored"
    assert rules.multiple_choice(numbered_from=0)(Case("?", 1), "B")


@pytest.mark.parametrize(
    "output, value",
    [
        ('See [1]: {"team": "billing", "note": "a } b"}. Anything else?', 1),
        ('Sure!\n```json\n{"team": "billing"}\n```\nDone.', 1),
        ('{"old": {"team": "billing"}, "new": ', 0),
        ("""{'old': {"team": "billing"}, 'team': 'sales'}""", 0),
        ("""{'note': '}', 'old': {"team": "billing"}}""", 0),
        ('{old: {"team": "billing"}}', 0),
        ('\\boxed{{"team": "billing"}}', 1),
        ('Open with {, as in {"team": "billing"}', 1),
        ("""['old', {"team": "billing"}]""", 0),
        ('"old": {"team": "billing"}, "team": "sales"}', 0),
        ('Dear {name}: {"team": "billing"} Yours, {us}', 1),
        ('Not {"team": "billing"} but {"team": "sales"}', None),
    ],
)
def test_json_is_found_in_prose_but_never_a_piece_of_it(output, value):
    case = Case("?", metadata={"team": "billing"})
    assert rules.json_field("team")(case, output).value == value
    assert rules.valid_json(in_prose=True)(case, output).value == (value != 0)
    assert not rules.valid_json()(case, output)


@pytest.mark.parametrize(
    "bounds, value", [((5, 80), 1), ((1, 3), 0), ((40, 80), 0), ((1, 12), None)]
)
def test_words_are_estimated_in_a_script_with_no_spaces(bounds, value):
    sentence = "ご注文の商品は明日の午後に到着する予定です。"
    assert rules.length(*bounds)(Case("?"), sentence).value == value


def test_a_price_table_may_have_more_columns_but_no_misspelt_price():
    row = {"input_per_million": 1, "output_per_million": 4, "provider": "Acme"}
    assert load_prices({"m": row}).rates == {"m": (1, 4, 1)}
    with pytest.raises(EvalError, match="'cached_per_million' is not a known key"):
        load_prices({"m": row | {"cached_per_million": 0.1}})
    with pytest.raises(EvalError, match="mixes"):
        load_prices({"m": row | {"currency": "USD"}, "n": row | {"currency": "EUR"}})


@pytest.mark.parametrize(
    "output",
    [
        *["– 5", "It was - 5", "x = − 5", "—5", "- $5", "-**5**", r"\boxed{- 5}"],
        *["at least 5", "≥ 5", "<5", "5+", "The answer is 5 or more", "±5"],
        *["more than five", "<answer>not 5</answer>", "It cannot be 5"],
        *["5 below zero", "5 tenths", "5 and a quarter", "half of 5", "log(5)"],
    ],
)
def test_a_number_in_doubt_can_fail_but_never_pass(output):
    values = [rules.numeric()(Case("?", n), output).value for n in (5, -5, 7)]
    assert values == [None, None, 0]


@pytest.mark.parametrize(
    "output, value",
    [
        ("- Eggs: 2\n- 5 in all", 1),
        ("<b>5</b>", 1),
        ("**Total** – 5", 1),
        ("She makes a tidy sum—$5.", 1),
        ("2 + 3 => 5", 1),
        ("The answer is 5 — no more.", 1),
        ("-USD 5", 0),
        ("four or five", 0),
        ("not five", 0),
        *[(sum, None) for sum in ("5 mn", "5 lakhs", "$5 M", "$5T", "3~5")],
    ],
)
def test_what_stands_beside_a_number_is_read(output, value):
    assert rules.numeric()(Case("?", 5), output).value == value


def test_a_bound_answers_a_question_that_asks_for_one():
    case = Case("What is the minimum number of boxes?", 5)
    assert rules.numeric()(case, "She needs at least 5 boxes.").value == 1
    assert rules.numeric()(case, "At most 5 boxes.").value is None


@pytest.mark.parametrize(
    "then", ['No, wait: {"team": "sal', 'I used {"team": <name>}.']
)
def test_json_that_broken_json_follows_may_be_a_draft(then):
    output, team = f'{{"team": "billing"}} {then}', rules.json_field("team", "expected")
    assert team(Case("?", "billing"), output).status == "unscored"
    assert team(Case("?", "legal"), output).value == 0
    assert rules.valid_json(in_prose=True)(Case("?"), output).value == 0
