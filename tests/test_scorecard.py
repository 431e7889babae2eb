"""The scorecard's kernel side. test_browser.py holds what the browser does with it."""

import json
import re
from dataclasses import asdict

import pytest

import evallab as ev
from evallab.agents.router import router
from evallab.core import redaction
from evallab.views.index import Index
from evallab.views.listing import Choice
from evallab.views.page import report_page

HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>" $5 and $6 \\(x\\)'
PAIR = {name: ev.stored(name) for name in ("old", "new")}


def matches(case, output):
    if output == "odd":
        raise RuntimeError("no verdict")
    return ev.Score(output == "good", f"it said {output}")


@pytest.fixture
def run():
    rows = [
        ("tools", "good", "good"),
        ("tools", "good", "bad"),
        ("paint", "bad", "good"),
        ("paint", "good", "odd"),
        ("", "good", None),
    ]
    rows += [("filler", "good", "good")] * 25
    cases = [
        {"id": f"c{n}", "input": f"question {n}", "category": category}
        | {"old": old, "new": new, "shop": ["Leeds", "York"][n % 2]}
        for n, (category, old, new) in enumerate(rows)
    ]
    return ev.evaluate(cases, PAIR, [ev.rules.length(), matches])


def sent(card, message):
    """What the kernel sends back when the browser sends this."""
    replies = []
    card.widget.send = replies.append
    card.widget._handle_custom_msg(message | {"ticket": "t"}, [])
    return replies


def opened(card, position=0):
    return "".join(reply["piece"] for reply in sent(card, {"case": position}))


def words(html):
    return repr(type(ev.show(ev.Case(""), {}))(html))


def cells(card, row=0):
    return [text for text, _, _ in card.widget.screen["rows"][row]["cells"]]


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"show": "failures"}, ["c1", "c2", "c3", "c4"]),
        ({"show": "failures", "system": "old"}, ["c2"]),
        ({"show": "failures", "scorer": "length"}, ["c4"]),
        ({"show": "unscored"}, ["c3", "c4"]),
        ({"show": "flipped"}, ["c1", "c2"]),
        ({"show": "worse"}, ["c1"]),
        ({"show": "worse", "against": "new"}, ["c2"]),
        ({"show": "better"}, ["c2"]),
        ({"show": "newly crashing"}, ["c4"]),
        ({"show": "newly crashing", "system": "old", "against": "new"}, []),
        ({"show": "flipped", "system": "new"}, []),
        ({"show": "flipped", "category": "paint"}, ["c2"]),
        ({"show": "failures", "where": {"Shop": "York"}}, ["c1", "c3"]),
        ({"search": "NO VERDICT"}, ["c3"]),
        ({"search": "bad", "system": "new"}, ["c1"]),
        ({"search": "york", "show": "worse"}, ["c1"]),
        ({"search": "question 1 ("}, []),
    ],
)
def test_keywords_set_the_filters(run, filters, wanted):
    card = ev.Scorecard(run, **filters)
    assert card.case_ids == [row["id"] for row in card.widget.screen["rows"]] == wanted


def test_two_systems_open_compared_with_a_count_on_each_filter(run):
    widget = ev.Scorecard(run).widget
    assert widget.screen["counts"] == {
        "all cases": 30,
        "failures": 4,
        "worse": 1,
        "better": 1,
        "flipped": 2,
        "newly crashing": 1,
        "unscored": 2,
    }
    assert f"{ev.compare(run, 'old', 'new').difference:+}" in widget.summary["headline"]
    assert "(no category)" in widget.summary["tables"]
    assert f"{ev.stats.wilson(1, 2)}" in words(
        ev.Scorecard(run, scorer="matches").widget.summary["tables"]
    )


def test_sorting_by_the_change_puts_crashes_first_and_the_unscored_last(run):
    card = ev.Scorecard(run)
    sent(card, {"choice": asdict(Choice("new", "old", "combined", sort=2))})
    assert card.case_ids[:2] == ["c4", "c1"] and card.case_ids[-2:] == ["c2", "c3"]
    assert cells(card) == ["✓ pass", "⚠ no answer", "▼ crash"]
    card.choose(descending=True)
    assert card.case_ids[0] == "c2" and card.case_ids[-1] == "c3"


def test_opening_a_case_by_its_id_turns_to_its_page(run):
    card = ev.Scorecard(run, show="worse")
    card.open("c25")
    assert (card.widget.screen["first"], card.widget.screen["open"]) == (20, 25)


def test_an_open_case_has_both_answers_their_reasons_and_its_other_columns(run):
    text = words(opened(ev.Scorecard(run), 1))
    for part in ("it said bad", "it said good", "◐ 0.50 combined", "York", "goodbad"):
        assert part in text


def test_the_saved_copy_is_a_small_table_that_is_the_same_every_time(run):
    card = ev.Scorecard(run, show="failures")
    copy = card.static()
    assert "question 2" in copy and "28 scored, 2 unscored" in copy
    assert len(copy) < 12_000 and f"{run.mean('new')}" in repr(card)
    run.settings["started"] = "2001-01-01T00:00:00"
    for result in run.results:
        result.seconds = 12.5
    assert ev.Scorecard(run, show="failures").static() == copy


@pytest.mark.parametrize(
    ("filters", "hint"),
    [
        ({"category": "piant"}, "paint"),
        ({"scorer": "lenght"}, "length"),
        ({"show": "worst"}, "worse"),
        ({"against": "odl"}, "old"),
        ({"show": "worse", "system": "new"}, "two systems"),
        ({"show": "unsafe"}, "a safety scorer"),
        ({"where": {"shpo": "York"}}, "shop"),
    ],
)
def test_a_filter_that_is_misspelt_or_cannot_apply_is_an_error(run, filters, hint):
    with pytest.raises(ValueError, match=hint):
        ev.Scorecard(run, **filters)
    with pytest.raises(ValueError, match=hint):
        ev.Scorecard(run, system="new").choose(**filters)


def test_hostile_text_stays_text_everywhere():
    case = dict.fromkeys(["id", "input", "category", "expected", HOSTILE], HOSTILE)
    steps = [ev.ToolCall(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE)]
    turns = [{"role": HOSTILE, "content": HOSTILE}]
    trace = ev.Trace(
        HOSTILE, steps, messages=turns, documents=[HOSTILE], thinking=HOSTILE
    )
    run = ev.evaluate(
        [case, {"input": "other"}],
        {"b": str, HOSTILE: lambda _: trace},
        {HOSTILE: lambda case, output: ev.Score(0, output)},
    )
    card = ev.Scorecard(run)
    summary = card.widget.summary
    pages = [opened(card), summary["tables"], summary["headline"], card.static()]
    for page in [*pages, ev.show(run.cases[0], run)]:
        assert "&lt;img" in page and "<script" not in page and "<img" not in page
        assert not re.search(r"\$5|\\\(", re.sub("<[^>]+>", " ", page))


def test_a_key_reaches_no_screen(monkeypatch):
    key = "Canary-Key-12345"
    run = ev.evaluate([{"input": "x" * 120 + key * 9, "note": key}], str, matches)
    redaction.remember(key)
    card = ev.Scorecard(run, where={"note": "[key]"})
    shown = json.dumps(card.widget.screen) + opened(card) + card.static()
    assert "[key]" in shown and "canary" not in shown.lower()


def test_no_message_reaches_100_kb_and_a_long_answer_comes_whole():
    long = "退款 " * 60_000 + "the very end"
    cases = [{"input": f"{n} " + "問" * 500, "category": n % 40} for n in range(60)]
    systems = {f"system {n}": str for n in range(30)} | {"long": lambda _: long}
    card = ev.Scorecard(ev.evaluate(cases, systems, lambda *_: 0.5))
    pieces = sent(card, {"case": 0})
    for message in [card.widget.screen, card.widget.summary, card.static(), *pieces]:
        assert len(json.dumps(message)) < 100_000
    assert "the very end" in "".join(piece["piece"] for piece in pieces)


def test_its_means_are_the_runs_own_with_trials_and_gaps():
    marks = iter([1, 0.25, None, 0, "skip", 0.5, 1] * 20)

    def erratic(case, output):
        return ev.Score.not_applicable() if (mark := next(marks)) == "skip" else mark

    erratic.about = {"kind": "judge", "scale": [1, 5]}
    cases = [{"input": "word " * n + "end", "category": "ab"[n % 2]} for n in range(9)]
    scorers = [ev.rules.length(3), erratic]
    run = ev.evaluate(cases, {"x": str, "y": str}, scorers, trials=3, concurrency=1)
    index = Index(run)
    for row in run.summary(by="category").to_dict("records"):
        within = index.having("category", row["category"], exact=True)
        found = index.summary_row(row["system"], row["scorer"], within)
        assert found == pytest.approx({name: row[name] for name in found})


def test_cost_and_latency_need_no_asking_and_are_saved_with_prices():
    cases = ev.load_cases("triage")[:5]
    run = ev.evaluate(cases, router(ev.Model(), 5), ev.rules.length())
    card = ev.Scorecard(run)
    assert "p95" in card.widget.summary["tables"] and "p95" not in card.static()
    (call,) = run.results[0].calls
    prices = {call.model: {"input_per_million": 3, "output_per_million": 9}}
    card = ev.Scorecard(run, prices=prices, clock="model")
    cost = (3 * call.prompt_tokens + 9 * call.completion_tokens) / 1e6
    usage = f"{call.prompt_tokens} tokens in, {call.completion_tokens} out"
    assert f"{usage} · cost {cost:.6f} · {call.latency:.2f} s" in opened(card)
    assert "p95" in card.static() and "p95" in repr(card)


def test_a_case_shows_what_its_judge_was_asked(serve):
    server = serve(lambda request: '{"reason": "Kind.", "verdict": "pass"}')
    judge = ev.judge(ev.Model("any", base_url=server.url), "Is polite.")
    run = ev.evaluate([{"input": "Hello?"}], str.upper, judge)
    text = words(opened(ev.Scorecard(run)))
    for message in judge.messages(run.cases[0], "HELLO?"):
        assert message["content"] in text


def test_a_log_with_no_scorers_can_be_browsed_and_searched():
    def agent(text):
        return ev.Trace("Done.", [ev.ToolCall(f"{text}_seat", {})])

    run = ev.evaluate([{"input": "look"}, {"input": "book"}], agent, [])
    card = ev.Scorecard(run, search="book_seat")
    assert card.case_ids == [run.cases[1].id] and "book_seat()" in opened(card, 1)
    assert "book" in card.static() and "Evidence" in repr(card)


def test_an_unsafe_answer_is_a_failure_though_it_is_in_no_mean():
    cases = [{"input": "q", "a": "Fine.", "b": "Use bleach."}]
    scorers = [ev.rules.length(), ev.rules.forbidden("bleach")]
    run = ev.evaluate(cases, ev.stored(["a", "b"]), scorers, trials=2)
    card = ev.Scorecard(run.with_safety(["forbidden"]), show="failures")
    assert cells(card)[0] == "✗ unsafe" and card.widget.screen["counts"]["unsafe"] == 1
    assert card.widget.screen["rows"][0]["trial"] == 2
    assert "safety: blocked" in card.widget.summary["headline"]
    pair = ev.evaluate(cases, {name: ev.stored(name) for name in "ab"}, scorers)
    assert cells(ev.Scorecard(pair.with_safety(["forbidden"])))[-1] == "▼ unsafe"


@pytest.mark.parametrize(
    ("marks", "wanted"),
    [
        ([1, 0, 0, 0], "◐ 1/4 pass"),
        ([1, None, 1], "◐ 2/2 pass, 1 unscored"),
        ([None, None], "? 2 unscored"),
        ([0.5, 1], "◐ mean 0.75"),
        ([0.999], "◐ 0.99"),
    ],
)
def test_a_cases_trials_are_summed_up_in_the_list(marks, wanted):
    left = iter(marks)
    run = ev.evaluate(
        [{"input": "x"}], str, lambda *_: next(left), trials=len(marks), concurrency=1
    )
    assert cells(ev.Scorecard(run)) == [wanted]


def test_a_worsened_case_opens_on_a_trial_that_got_worse():
    case = {"input": "q", "good": "good", "bad": "bad"}
    old, new = ["bad", "good", "good", "good"], ["bad", "good", "bad", "good"]
    systems = {"old": ev.stored(old), "new": ev.stored(new)}
    run = ev.evaluate([case], systems, matches, trials=4)
    assert ev.Scorecard(run).widget.screen["rows"][0]["trial"] == 3


def test_the_counts_are_those_of_compare_when_a_scorer_applies_to_one_side():
    def only_new(case, output):
        return 1 if output == "new" else ev.Score.not_applicable()

    cases = [{"input": "q", "old": "old", "new": "new"}]
    run = ev.evaluate(cases, PAIR, {"half": lambda *_: 0.5, "only new": only_new})
    assert ev.compare(run, "old", "new").improved == []
    assert ev.Scorecard(run, show="better").case_ids == []


def test_cases_are_told_apart_by_their_question_or_columns_and_never_by_a_hash():
    cases = [{"input": "Good night", "language": name} for name in ("French", "Welsh")]
    run = ev.evaluate([*cases, {"input": "Hello"}], str, ev.rules.length())
    rows = ev.Scorecard(run).widget.screen["rows"]
    assert [(row["question"], row["id"]) for row in rows] == [
        ("Good night", "French"),
        ("Good night", "Welsh"),
        ("Hello", ""),
    ]


def test_a_category_that_the_scorer_does_not_apply_to_says_so():
    def paint_only(case, output):
        return case.category == "paint" or ev.Score.not_applicable()

    cases = [{"input": name, "category": name} for name in ["paint", "tools"]]
    page = report_page(ev.evaluate(cases, str, paint_only))
    cells = re.findall(r'ev-heat\\">([^\\]+)', page)
    assert set(cells) == {"not applicable"}
