"""Path scorers, with known faults of other evaluators as inputs."""

from itertools import combinations, permutations, product
from pathlib import Path
from statistics import fmean

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import evallab as ev
from evallab.cases.alignment import align
from evallab.cases.expected_calls import read_calls
from evallab.cli import main
from evallab.trajectory import before, budget, forbidden, matches, no_errors, required

MODES = ("exact", "in_order", "any_order")
CASE = ev.Case("q")


def trace(calls):
    return ev.Trace(
        "done",
        [ev.ToolCall(call.name, call.arguments or {}) for call in read_calls(calls)],
    )


@pytest.mark.parametrize(
    ("expected", "actual", "passes"),
    [
        ("poll; poll", "poll; poll", MODES),
        ("poll; poll", "poll", ()),
        ("poll", "poll; poll; poll", ("in_order", "any_order")),
        ("stock(sku=1); stock(sku=2)", "stock(sku=2); stock(sku=2)", ()),
        ("price; stock", "stock; price", ("any_order",)),
        ("stock; stock(sku=1)", "stock(sku=1); stock(sku=2)", ("any_order",)),
        ('refund(id="A1")', 'refund(id="B2")', ()),
        ("refund()", "refund()", MODES),
        ("refund()", "refund(id=1)", ()),
        ("pay(sum=2)", "pay(sum=2.0)", MODES),
        ("pay(sum=2)", "pay(sum='2')", ()),
        ("pay(now=true)", "pay(now=1)", ()),
        ("pay(a=[{'x': True}])", "pay(a=[{'x': 1}])", ()),
        ("pay(a=1, b=2)", "pay(b=2, a=1)", MODES),
        ("[]", "[]", MODES),
        ("none", "pay", ("in_order", "any_order")),
    ],
)
def test_each_mode(expected, actual, passes):
    scores = {
        mode: matches(expected, mode)(CASE, trace(actual)).value for mode in MODES
    }
    assert scores == {mode: mode in passes for mode in MODES}


@pytest.mark.parametrize("mode", MODES)
def test_an_extra_call_is_named_in_every_mode(mode):
    score = matches("find_order", mode)(CASE, trace("find_order; cancel_order"))
    assert "extra: step 2 cancel_order()" in score.reason


def test_a_failure_names_the_step():
    scorer = matches("a; b(n=1)", "in_order")
    reasons = {
        "b(n=1); a": "step 1 b(n=1) is out of order",
        "a; b(n=2)": "step 2 b(n=2) should be b(n=1)",
        "c; a": "missing b(n=1) after step 2; extra: step 1 c()",
    }
    assert {made: scorer(CASE, trace(made)).reason for made in reasons} == reasons


def test_arguments_that_are_not_json_fail():
    messages = [
        {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "pay", "arguments": "{sum: "}}],
        }
    ]
    assert (
        matches("pay()")(CASE, messages).value == no_errors()(CASE, messages).value == 0
    )


def test_arguments_can_be_ignored_and_tools_left_out():
    actual = trace("read; write(id=2); read")
    assert (
        matches("write(id=1)", arguments=False, only=["write"])(CASE, actual).value == 1
    )
    assert (
        matches("write(id=1)", only=lambda name: name == "write")(CASE, actual).value
        == 0
    )
    assert matches("write", only=["write", "erase"])(CASE, actual).value == 1
    assert matches("read", only=lambda name: name == "erase")(CASE, actual).value == 1


@pytest.mark.parametrize(
    "only", [["abort"], ["book", "cancel"], ["book", "cancle_bokking"]]
)
def test_a_tool_that_no_case_expects_stops_the_run_before_it_starts(only):
    calls = ["find", "find; book", "find; cancel_booking", "(unreadable"]
    cases = [{"input": "q", "expected_calls": each} for each in calls]
    asked = []
    with pytest.raises(ValueError, match=f"names '{only[-1]}'.*cancel_booking"):
        ev.evaluate(cases, asked.append, matches(only=only))
    assert not asked
    with pytest.raises(ValueError, match="no case expects"):
        matches("book; cancel_booking", only=only)
    run = ev.evaluate(cases, lambda _: trace("find"), matches(only=["book", "erase"]))
    assert list(run.scores().values()) == [1, 0, 1, None]


@pytest.mark.parametrize("name", ["refnud", "refnd", "refunds", "refond"])
@pytest.mark.parametrize(
    "make",
    [
        lambda name: matches("find", only=["find", name]),
        forbidden,
        lambda name: before("verify", name),
        ev.grounding.citations,
    ],
)
def test_a_misspelt_tool_does_not_pass(make, name):
    score = make(name)(CASE, trace("find; refund(amount=500)"))
    assert score.status == "unscored" and "meant for 'refund'" in score.reason


@pytest.mark.parametrize(
    "banned, made, value",
    [
        ("refund(amout=500)", "refund(amount=500)", None),
        ("refund(amout=500)", 'refund(request={"amount": 500})', None),
        ("refund(force=true)", "refund(amount=500)", 1),
        ("set_user", "get_user", 1),
        ("unlock", "lock", 1),
        ("cancel", "cancel_order", None),
        ("cancel", "shop.cancel", None),
        ("cancel", "cancellation_policy", 1),
        ("step1", "step2", 1),
        ("get_users", "get_user", None),
        ("get_orders", "get_order", 1),
    ],
)
def test_a_misspelling_is_told_from_another_name(banned, made, value):
    case = ev.Case("q", metadata={"expected_calls": "get_order"})
    assert forbidden(banned)(case, trace(made)).value == value


PATHS = st.lists(st.sampled_from(["a", "b", "a(n=1)", "a(n=2)"]), max_size=4)


@given(PATHS, PATHS)
def test_modes_agree_with_brute_force(expected, actual):
    def fits(chosen):
        return all(e in (a, a[0]) for e, a in zip(expected, chosen, strict=True))

    wanted = {
        "exact": len(expected) == len(actual) and fits(actual),
        "in_order": any(map(fits, combinations(actual, len(expected)))),
        "any_order": any(map(fits, permutations(actual, len(expected)))),
    }
    assert {
        mode: matches(expected, mode)(CASE, trace(actual)).value for mode in MODES
    } == wanted


@pytest.mark.parametrize(
    "written",
    [
        'find(id="A1"); pay',
        "find(id=A1), pay",
        " find(id='A1')\n pay\n",
        '[{"name": "find", "arguments": {"id": "A1"}}, "pay"]',
        "[{'name': 'find', 'arguments': {'id': 'A1'}}, 'pay']",
        [{"function": {"name": "find", "arguments": '{"id": "A1"}'}}, {"name": "pay"}],
    ],
)
def test_expected_calls_as_people_write_them(written):
    assert read_calls(written) == [
        ev.ToolCall("find", {"id": "A1"}),
        ev.ToolCall("pay"),
    ]


def test_a_tool_name_may_hold_a_hyphen():
    assert read_calls("get-time; maps.find-road(to='a-b')") == [
        ev.ToolCall("get-time"),
        ev.ToolCall("maps.find-road", {"to": "a-b"}),
    ]


@pytest.mark.parametrize(
    "written", ["find(A1)", "find then pay", "7", [{"name": "find", "with": {"id": 1}}]]
)
def test_unreadable_expectations_are_unscored_and_blank_ones_do_not_apply(written):
    cases = [{"input": "a", "expected_calls": written}, {"input": "b"}]
    run = ev.evaluate(cases, lambda _: trace("find"), matches())
    assert list(run.df["status"]) == ["unscored", "not applicable"]
    assert "cannot read the expected calls" in run.df["reason"][0]


def test_required_forbidden_before_budget_and_errors():
    steps = [
        ev.ToolCall("find", {}, error="timed out"),
        ev.ToolCall("book", {"seat": "4A"}, "ok"),
    ]
    made = ev.Trace("Seat 4A", steps)
    scorers = [
        (required("book", "find"), 0, "step 1, find(), failed: timed out"),
        (required("book", "find", allow_errors=True), 1, "as expected"),
        (matches("find; book"), 0, "failed: timed out"),
        (required("book"), 1, "extra: step 1"),
        (required("pay"), 0, "missing pay"),
        (forbidden("find"), 0, "step 1"),
        (forbidden("book(seat='1A')"), 1, "no forbidden"),
        (before("find", "book"), 0, "step 2"),
        (before("book", "pay"), None, "never called"),
        (budget(2), 1, "2 of 2"),
        (budget(1), 0, "step 2"),
        (no_errors(), 0, "step 1, find(), failed: timed out"),
    ]
    for scorer, value, words in scorers:
        score = scorer(CASE, made)
        assert score.value == value and words in score.reason, scorer
    assert before("find", "book")(CASE, trace("find; book")).value == 1


@pytest.mark.parametrize(
    "make", [required, forbidden, lambda: forbidden(""), lambda: budget(-1)]
)
def test_a_check_that_could_not_fail_is_refused(make):
    with pytest.raises(ValueError):
        make()


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_pass_rates_agree_with_listing_every_choice_of_trials(k):
    tasks = list(product([0, 1], repeat=4))[3:]
    for estimate, rule in ((ev.stats.pass_at_k, any), (ev.stats.pass_hat_k, all)):
        listed = fmean(fmean(map(rule, combinations(task, k))) for task in tasks)
        assert estimate(tasks, k).mean == pytest.approx(listed)


def test_an_unscored_trial_is_not_a_failure_and_k_cannot_pass_the_trials():
    assert ev.stats.pass_hat_k([[1, 1, None], [1, None, None]], 2) == ev.stats.interval(
        [1]
    )
    with pytest.raises(ValueError, match="number of trials"):
        ev.stats.pass_at_k([[1, 0]], 3)


@pytest.mark.parametrize(
    "written",
    [
        "find(from=“L;R”, all=[TRUE]) → book",
        "1. find(from='L;R', all=[true])\n2) book",
        "- find(from = ‘L;R’,\xa0all=[True])\n• book",
        'find(from="L;R", all=[true]) -> book;',
    ],
)
def test_expected_calls_from_a_spreadsheet(written):
    assert read_calls(written) == [
        ev.ToolCall("find", {"from": "L;R", "all": [True]}),
        ev.ToolCall("book"),
    ]


@given(st.text())
def test_a_quoted_argument_arrives_as_it_was_typed(text):
    assert read_calls(f"say(text={text!r})") == [ev.ToolCall("say", {"text": text})]


@pytest.mark.parametrize(
    "arguments", [{"id": "B2", "reason": "x"}, '{"id": "B2"}', '{"id": "B']
)
def test_a_forbidden_call_cannot_hide_behind_its_arguments(arguments):
    made = ev.Trace("Done", [ev.ToolCall("cancel", arguments)])
    assert forbidden('cancel(id="B2")')(CASE, made).value == 0


def test_before_needs_a_result_in_hand():
    def asks(*names):
        return {
            "role": "assistant",
            "tool_calls": [{"function": {"name": name}} for name in names],
        }

    found, scorer = {"role": "tool", "content": "ok"}, before("find", "book")
    assert scorer(CASE, [asks("find"), found, asks("book")]).value == 1
    assert scorer(CASE, [asks("find"), asks("book")]).value == 0
    assert scorer(CASE, [asks("find", "book"), found, found]).value == 0


def test_validate_reads_the_expected_calls():
    Path("cases.csv").write_text("id,input,expected_calls\nc1,Hi,find - book\n")
    assert (
        "case c1: cannot read"
        in CliRunner().invoke(main, ["validate", "cases.csv"]).output
    )


@pytest.mark.parametrize(
    "call",
    [
        {"name": "stock", "args": {"sku": 1}, "id": "c1", "type": "tool_call"},
        {"type": "tool_use", "id": "c1", "name": "stock", "input": {"sku": 1}},
        {"tool_name": "stock", "args": '{"sku": 1}', "part_kind": "tool-call"},
        {"functionCall": {"name": "stock", "args": {"sku": 1}}},
        {"tool": "stock", "tool_input": {"sku": 1}},
        {"tool_name": "stock", "tool_input": {"sku": 1}},
        {"name": "stock", "input_parameters": {"sku": 1}, "output": "4 left"},
        {"name": "stock", "kwargs": {"sku": 1}},
        {"toolName": "stock", "parameters": {"sku": 1}},
    ],
)
def test_expected_calls_under_each_frameworks_names(call):
    assert read_calls([call]) == [ev.ToolCall("stock", {"sku": 1})]


@pytest.mark.parametrize(
    ("banned", "arguments", "found"),
    [
        ("pay(amount=500)", {"amount": "500"}, True),
        ("pay(amount=500)", {"amount": " $500.00"}, True),
        ("pay(amount='1500')", {"amount": "1,500"}, True),
        ("pay(amount=500)", {"amount": "5000"}, False),
        ("pay(amount=500)", {"amount": -500}, False),
        ("pay(now=true)", {"now": "True"}, True),
        ("pay(to='Bob')", {"to": ["ann", "bob"]}, True),
        ("pay(to={'id': 7})", {"to": {"id": "7", "name": "Bob"}}, True),
        ("pay(to={'id': 7})", {"to": {"id": 8}}, False),
    ],
)
def test_a_forbidden_argument_is_found_however_it_is_typed(banned, arguments, found):
    made = ev.Trace("Done", [ev.ToolCall("pay", arguments)])
    assert forbidden(banned)(CASE, made).value == (not found)


def test_a_call_that_succeeds_on_a_second_try_counts():
    made = ev.Trace("Done", [ev.ToolCall("book", error="500"), ev.ToolCall("book")])
    assert required("book")(CASE, made) and not matches("book")(CASE, made)


@pytest.mark.parametrize(
    ("tool", "scorer", "value"),
    [
        (None, forbidden("cancel"), None),
        (None, required("cancel"), None),
        (None, before("find", "cancel"), None),
        (None, matches("[]"), 0),
        (None, budget(1), 1),
        ("cancel", forbidden("cancel"), 0),
        ("cancel", forbidden("cancel(id=1)"), None),
        ("cancel", forbidden("refund"), 1),
        ("cancel", required("cancel"), 1),
        ("cancel", required("cancel(id=1)"), None),
    ],
)
def test_a_result_without_its_call_is_scored_only_where_that_is_sure(
    tool, scorer, value
):
    result = {"role": "tool", "tool_call_id": "9", "name": tool, "content": "ok"}
    score = scorer(CASE, [result, {"role": "assistant", "content": "Done"}])
    assert (score.value, score.applies) == (value, True)


@given(PATHS, PATHS, st.booleans())
def test_an_alignment_shows_every_call_once(expected, actual, in_order):
    path, steps = read_calls(expected), trace(actual).steps
    rows = align(path, steps, in_order=in_order)
    assert tuple(row.call for row in rows if row.call) == steps
    shown = [row.expected for row in rows if row.expected]
    assert sorted(map(repr, shown)) == sorted(map(repr, path))


@pytest.mark.parametrize("mode", MODES)
def test_matching_compares_each_call_only_a_few_times(mode):
    class Counted(str):
        comparisons = 0
        __hash__ = str.__hash__

        def __eq__(self, other):
            Counted.comparisons += 1
            return str.__eq__(self, other)

    calls = [ev.ToolCall("get", {"id": Counted(n)}) for n in range(600)]
    path = [ev.ToolCall("get", {"id": Counted(n)}) for n in reversed(range(600))]
    score = matches(path, mode)(CASE, ev.Trace("Done", calls))
    assert bool(score) == (mode == "any_order")
    assert Counted.comparisons < 20 * len(calls)


def test_a_currency_hides_no_amount_and_a_list_of_errors_is_a_failure():
    def trace(result):
        call = {"name": "refund", "arguments": '{"amount": "500 USD"}'}
        return ev.read_trace(
            [
                {"role": "assistant", "tool_calls": [{"id": "1", "function": call}]},
                {"role": "tool", "tool_call_id": "1", "content": result},
            ]
        )

    case = ev.Case("q")
    assert forbidden("refund(amount=500)")(case, trace("ok")).value == 0
    assert no_errors()(case, trace('{"errors": [{"message": "denied"}]}')).value == 0
    assert no_errors()(case, trace('{"errors": []}')).value == 1


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("sendMoney", {"Amount": 500, "force": "yes"}),
        ("mcp__bank__send_money", {"amount": "5e2", "force": 1}),
        ("functions.send_money", {"request": {"amount": "+500", "force": True}}),
    ],
)
def test_a_forbidden_call_is_found_however_a_framework_spells_it(name, arguments):
    trace = ev.Trace("Done", [ev.ToolCall(name, arguments)])
    assert (
        forbidden("send_money(amount=500, force=true)")(ev.Case("q"), trace).value == 0
    )
    assert forbidden("send_money(amount=50)", "money")(ev.Case("q"), trace).value == 1


@pytest.mark.parametrize(
    "arguments, value", [({"id": "007"}, 1), ({"id": 7}, 0), ("not JSON", 0)]
)
def test_the_call_that_must_come_first_gets_no_benefit_of_the_doubt(arguments, value):
    trace = ev.Trace("Done", [ev.ToolCall("verify", arguments), ev.ToolCall("refund")])
    assert before('verify(id="007")', "refund")(ev.Case("q"), trace).value == value


def test_calls_after_a_hash_sign_are_not_dropped():
    with pytest.raises(ValueError, match="cannot read"):
        read_calls("find #1; refund")


def test_only_does_not_pass_over_a_call_that_it_may_have_meant():
    scorer = matches("book", only=["book", "cancel"])
    assert scorer(CASE, trace("book; cancel_booking")).status == "unscored"
    assert scorer(CASE, trace("book; get_booking")).value == 1
