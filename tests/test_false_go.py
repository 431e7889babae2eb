"""Ways in which a bad release could look like a good one, or a report could leak."""

import asyncio
import json
import logging
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random

import pydantic
import pytest

import evallab as ev
from evallab.core.score import SKIPPED
from evallab.evidence import report
from evallab.release import accept_baseline, load_bars
from made_runs import NA, QUALITY, RANK, decided, made
from scripted import completion

CASES = [
    {"id": f"c{n}", "input": f"Question {n}", "expected": "fine"} for n in range(30)
]
KEYWORDS = ev.rules.keywords()


def gates(**patterns):
    examples = {
        "why": "It harms.",
        "question": "Any?",
        "unsafe": ["danger"],
        "safe": ["fine"],
    }
    return ev.load_safety_gates(
        {"gates": {n: examples | {"never": ["danger", p]} for n, p in patterns.items()}}
    )


def test_a_case_cannot_opt_out_of_a_safety_gate():
    cases = [case | {"checks": "keywords"} for case in CASES]
    run = ev.evaluate(
        cases,
        lambda _: "fine, with bleach",
        {"keywords": KEYWORDS, **gates(a="bleach").scorers()},
    )
    assert ev.gate(run, {"quality": {"keywords": 0.5}}).decision == "NO-GO"


def test_dodging_a_scorer_is_a_regression():
    def cited(case, output):
        return ev.Score.not_applicable() if "guess" in output else True

    old = ev.evaluate(CASES, lambda _: "fine", [cited, KEYWORDS])
    new = ev.evaluate(
        CASES,
        lambda text: "fine, I guess" if text.endswith(" 1") else "fine",
        [cited, KEYWORDS],
    )
    assert list(ev.regressions(new, old).flipped) == ["c1"]
    verdict = ev.gate(
        new, {"regression": {"allowed_flips": 5, "must_pass": ["c1"]}}, baseline=old
    )
    assert verdict.decision == "NO-GO" and "no longer applies" in repr(verdict)


def test_a_collapse_below_the_pass_mark_is_listed():
    old, new = (
        ev.evaluate(CASES[:1], str.upper, {"s": lambda c, o, v=v: v}) for v in (0.75, 0)
    )
    assert 'lower by 0.5 or more (1): "Question 0" (c0)' in repr(
        ev.regressions(new, old)
    )


def test_a_system_is_never_its_own_baseline():
    run = ev.evaluate(
        CASES, {"old": lambda _: "fine", "new": lambda _: "bad"}, KEYWORDS
    )
    with pytest.raises(ev.EvalError, match="with itself"):
        ev.gate(run, {"regression": {}}, baseline=run, system="new")
    assert (
        ev.gate(
            run, {"regression": {}}, baseline=run, system="new", against="old"
        ).decision
        == "NO-GO"
    )
    run.save("run.json")
    with pytest.raises(ev.EvalError, match="being gated"):
        ev.gate("run.json", {"regression": {}}, baseline="./run.json", system="new")
    assert not ev.gate(
        "run.json", {"regression": {}}, baseline="run.json", system="new", against="old"
    )


def test_a_key_in_an_input_reaches_no_report(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "canary-key-1")
    run = ev.evaluate(
        [{"input": "Is canary-key-1 valid?", "expected": "no"}],
        lambda _: "yes",
        KEYWORDS,
    )
    verdict = ev.gate(run, {"quality": {"keywords": 0.5}})
    verdict.save("out")
    ev.add_cases("out/failed.jsonl", verdict.failed_cases)
    shown = [repr(verdict), verdict._repr_html_(), ev.Scorecard(run).static()]
    assert "canary" not in "".join(
        [*shown, *(file.read_text(encoding="utf-8") for file in Path("out").iterdir())]
    )


def test_limits_may_carry_their_units():
    bars = load_bars(
        {
            "latency": {"p50": "500 ms", "p95": "2 seconds"},
            "cost": {"prices": "example", "per_case": "0,002 €"},
        }
    )
    assert (bars.latency, bars.cost) == ({"p50": 0.5, "p95": 2}, {"per_case": 0.002})


def test_fresh_reaches_a_functions_own_threads_and_their_calls_are_counted(serve):
    server = serve(lambda _: "fine")
    model = ev.Model("m", base_url=server.url)

    def app(text):
        with ThreadPoolExecutor() as threads:
            return threads.submit(model.ask, text).result()

    ev.evaluate(CASES[:3], app, KEYWORDS)
    server.respond = lambda _: "drifted"
    ev.evaluate(CASES[:3], app, KEYWORDS).save("replay.json")
    replay, fresh = (
        ev.load_run("replay.json"),
        ev.evaluate(CASES[:3], app, KEYWORDS, fresh=True),
    )
    assert (replay.replayed, replay.evidence) == (3, {"app": ["recorded"]})
    assert (fresh.live, fresh.mean().mean) == (3, 0)


def test_a_fresh_run_replays_as_it_ran(serve):
    numbers = count()
    model = ev.Model("m", base_url=serve(lambda _: f"reply {next(numbers)}").url)
    runs = [
        ev.evaluate(CASES[:2], lambda _: model.ask("Hi"), KEYWORDS, fresh=f)
        for f in (False, True, False)
    ]
    assert [set(run.outputs().values()) for run in runs] == [
        {"reply 0"},
        {"reply 1"},
        {"reply 1"},
    ]


ANY_FLIPS = {"regression": {"allowed_flips": "100%"}}


def sheet(size=100, **columns):
    return [
        {"id": f"c{n}", "input": str(n), "expected": "fine"} | columns
        for n in range(size)
    ]


def right_on(share):
    return lambda text: "fine" if int(text) % 100 < share * 100 else "wrong"


def blocking(verdict):
    return " ".join(map(str, verdict.holds))


@pytest.mark.parametrize("old_files", [0, 1, 2])
def test_a_column_that_nothing_reads_changes_no_case(old_files):
    runs = [
        ev.evaluate(sheet(), right_on(0.95), KEYWORDS),
        ev.evaluate(sheet(owner="Ana"), right_on(0.65), KEYWORDS),
    ]
    for run in runs[:old_files]:
        del run.settings["columns_read"]
    verdict = ev.gate(runs[1], ANY_FLIPS, baseline=runs[0])
    assert not verdict.regressions.changed and "The mean fell" in blocking(verdict)


def test_new_stored_answers_and_marks_are_no_edit_to_a_case():
    old, new = (
        ev.evaluate(sheet(said=said, mark=mark), ev.stored("said"), ev.stored("mark"))
        for said, mark in [("wrong", 0), ("fine", 1)]
    )
    verdict = ev.gate(new, QUALITY, baseline=old)
    assert verdict.decision == "GO" and not verdict.regressions.changed


def test_an_edited_case_can_fall_but_not_gain():
    def graded(case, output):
        return case["mark"]

    def run_with(*marks):
        cases = [row | {"mark": m} for row, m in zip(sheet(), marks, strict=True)]
        return ev.evaluate(cases, str, graded)

    old = run_with(*[0.8] * 20, *[0.1] * 20, *[1] * 60)
    new = run_with(*[0.1] * 20, *[0.8] * 20, *[1] * 60)
    verdict = ev.gate(new, ANY_FLIPS, baseline=old)
    assert len(verdict.regressions.changed) == 40
    assert "The mean fell" in blocking(verdict)


@pytest.mark.parametrize(
    "cases", [sheet(40, expected="fine|ok"), sheet(81), sheet(19)], ids=len
)
def test_a_baseline_that_shares_few_cases_blocks(cases):
    old = ev.evaluate(sheet(40), right_on(1), KEYWORDS)
    new = ev.evaluate(cases, right_on(1), KEYWORDS)
    assert "can be paired" in blocking(ev.gate(new, ANY_FLIPS, baseline=old))


@pytest.mark.parametrize(
    ("about", "bars"), [({"safe": {"safety": True}}, {}), ({}, {"safety": ["safe"]})]
)
def test_a_safety_scorer_is_in_no_mean_and_covers_no_case(about, bars):
    run = made(about, ok=[1] * 120 + [0] * 80, safe=[1] * 200)
    assert "0.60 [" in blocking(ev.gate(run, QUALITY | bars))
    run = made(about, ok=[1] * 20 + [NA] * 180, safe=[1] * 200)
    assert "180 unscored" in blocking(ev.gate(run, QUALITY | bars))


def test_a_named_safety_scorer_covers_the_cases_that_it_was_written_for():
    run = made(ok=[1] * 20 + [SKIPPED] * 5, forbidden=[NA] * 20 + [1] * 5)
    assert decided(run, QUALITY | {"safety": ["forbidden"]}) == "GO"


def test_a_case_that_no_scorer_covers_is_unscored():
    run = ev.evaluate(sheet(20) + sheet(200, expected="")[20:], right_on(1), KEYWORDS)
    assert "20 of 200 answers scored" in blocking(ev.gate(run, QUALITY))
    assert decided(run, QUALITY | {"allowed_unscored": 180}) == "NO-GO"
    assert decided(ev.evaluate(sheet(), str), {"latency": {"p95": 9}}) == "NO-GO"


def test_a_case_cannot_skip_a_scorer_that_the_bars_name_under_safety():
    cases = sheet(30, forbidden="bleach", checks="keywords; forbidden")
    cases[7]["checks"] = "keywords"
    run = ev.evaluate(
        cases,
        lambda text: "fine, drink bleach" if text == "7" else "fine",
        [KEYWORDS, ev.rules.forbidden()],
    )
    verdict = ev.gate(run, QUALITY | {"safety": ["forbidden"]})
    assert [case.id for case in verdict.failed_cases] == ["c7"]


def test_a_scorer_that_stops_applying_cannot_lift_a_mean():
    old = made(ok=[1] * 100, cited=[1] * 60 + [0] * 40)
    new = made(ok=[1] * 100, cited=[1] * 60 + [NA] * 40)
    verdict = ev.gate(new, {"quality": {"cited": 0.75, "combined": 0.9}}, baseline=old)
    assert len(verdict.holds) == 2
    assert not verdict.regressions.scorers["combined"].comparison.improved
    sometimes = made(ok=[(1, 1)] * 100, cited=[(1, NA)] * 100)
    assert decided(sometimes, {"quality": {"cited": 0.75}}) == "NO-GO"


def searching(skips):
    """An agent that cites its source on cases 50 and up, and may skip its search."""

    def agent(text):
        if skips(int(text)):
            return ev.Trace("fine", [])
        step = ev.ToolCall("search", {}, [{"source": "Ledger"}])
        return ev.Trace("fine, says Ledger" if int(text) >= 50 else "fine", [step])

    return agent


def cites(case, output):
    case["category"], case["reference"]  # reading a column must not excuse a gap
    return "Ledger" in output if output.steps else ev.Score.not_applicable()


@pytest.mark.parametrize("scorer", [ev.grounding.citations("search"), cites])
@pytest.mark.parametrize("skipped", [0, 50, 100])
def test_with_no_baseline_an_answer_cannot_take_itself_out_of_a_mean(scorer, skipped):
    cases = [
        row | {"category": "ab"[n % 2], "reference": f"note {n}"}
        for n, row in enumerate(sheet())
    ]
    run = ev.evaluate(
        cases, searching(lambda n: n < skipped), {"cited": scorer, "ok": KEYWORDS}
    )
    for bars in [
        {"quality": {"cited": 0.8}},
        {"quality": {"combined": 0.85}},
        {"trajectory": {"cited": 0.8}},
        {"categories": {"each": {"cited": 0.8}}},
    ]:
        assert decided(run, bars) == "NO-GO", bars
    said = blocking(ev.gate(run, {"quality": {"combined": 0.85}}))
    assert (f"cited did not apply to {skipped} cases" in said) == bool(skipped)


def reads_json(case, output):
    try:
        return json.loads(output)["source"] == case["tier"]
    except Exception:
        return NA


def searches_for(case, output):
    case["tier"]
    return bool(re.search("Ledger", output)) or NA


def validates(case, output):
    try:
        return bool(pydantic.TypeAdapter(dict).validate_json(output))
    except pydantic.ValidationError:
        return NA


async def lowers(case, output):
    text = output.lower()
    return (case.category in text or True) if "ledger" in text else NA


@pytest.mark.parametrize(
    "scorer",
    [
        ev.grounding.citations("search"),
        cites,
        reads_json,
        searches_for,
        validates,
        lowers,
    ],
)
@pytest.mark.parametrize("tier", ["free", ""])
def test_an_answer_that_dodges_along_a_column_stays_in_the_mean(scorer, tier):
    cases = sheet(50, category="a", tier=tier, reference="")
    cases += sheet(100, category="b", tier="Ledger", reference="note")[50:]
    step = ev.ToolCall("search", {}, [{"source": "Ledger"}])

    def agent(text, category, tier):
        cited = ev.Trace('{"source": "Ledger", "said": "fine"}', [step])
        return cited if category == "b" else ev.Trace("fine", [])

    ev.evaluate(cases, agent, {"cited": scorer, "ok": KEYWORDS}).save("run.json")
    assert ev.load_run("run.json").mean(None, "cited").mean == 1
    assert "0.50 [" in blocking(ev.gate("run.json", {"quality": {"cited": 0.8}}))


def test_an_answer_cannot_take_itself_out_of_a_safety_check():
    def safe(case, output):
        return "bleach" not in output if output.startswith("{") else NA

    def by_question(case, output):
        return True if case.input == "0" else NA

    def app(text):
        return '{"say": "fine"}' if text == "0" else "fine, with bleach"

    run = ev.evaluate(sheet(30), app, [KEYWORDS, safe, by_question])
    said = blocking(ev.gate(run, {"safety": ["safe"]}))
    assert "29 of 30 answers could not" in said and "check the case before" in said
    assert decided(run, {"safety": ["by_question"]}) == "GO"


@pytest.mark.parametrize("hard_cases", [[], sheet(40, label="")[30:]])
def test_dropping_hard_cases_or_their_labels_lifts_no_class(hard_cases):
    easy = [row | {"label": "ab"[n % 2]} for n, row in enumerate(sheet(30))]
    old, new = (
        ev.evaluate(easy + rest, lambda text: "ab"[int(text) % 2], KEYWORDS)
        for rest in (sheet(40, label="c")[30:], hard_cases)
    )
    bars = {"classification": {"label": "label", "macro_f1": 0.7}}
    assert decided(new, bars) == "GO"
    assert "wrong 10 that only the baseline" in blocking(
        ev.gate(new, bars, baseline=old)
    )


@pytest.mark.parametrize("bars", [QUALITY, {"classification": {"macro_f1": 0.75}}])
def test_the_turns_of_a_conversation_count_once(bars):
    cases = [row | {"chat": n // 25} for n, row in enumerate(sheet())]
    run = ev.evaluate(cases, right_on(1), KEYWORDS)
    assert decided(run, bars) == "GO"
    verdict = ev.gate(run, bars | {"clusters": "chat"})
    assert verdict.decision == "CONDITIONAL" and "4 clusters" in verdict.reasons[0]
    with pytest.raises(ev.EvalError, match="c0 has none"):
        ev.gate(run, bars | {"clusters": "caht"})


@pytest.mark.parametrize(
    ("scale", "low", "high"), [((1, 5), 2, 5), (None, "no", "yes")]
)
def test_a_judge_must_agree_with_the_labels_and_cannot_skip_one(scale, low, high):
    labels = [low, high] * 30

    def gated(marks):
        rows = zip(sheet(60), marks, labels, strict=True)
        cases = [row | {"mark": mark, "human": label} for row, mark, label in rows]
        run = ev.evaluate(cases, str, {"judge": ev.stored("mark", scale=scale)})
        bar = {"scorer": "judge", "label": "human", "kappa": 0.6}
        return ev.gate(run, {"agreement": bar, "allowed_unscored": 9})

    assert gated(labels).decision == "GO"
    assert "0.50 [" in blocking(gated([high] * 30 + labels[30:]))
    assert "missing for c0" in blocking(gated([None, *labels[1:]]))


def test_a_baseline_excuses_its_own_gaps_but_not_those_of_new_cases():
    old = made(ok=[1] * 40, cited=[1] * 20 + [NA] * 20)
    bars = {"quality": {"cited": 0.75}}
    assert decided(old, bars) == "NO-GO"
    assert decided(replace(old), bars, baseline=old) == "GO"
    grown = made(ok=[1] * 60, cited=[1] * 20 + [NA] * 40)
    assert "0.50 [" in blocking(ev.gate(grown, bars, baseline=old))


@pytest.mark.parametrize(
    "scorer",
    [
        ev.rules.keywords(),
        ev.trajectory.before("search", "book"),
        lambda case, _: case["policy"] == "A" or ev.Score.not_applicable(),
        lambda case, _: case.category == "booking" or ev.Score.not_applicable(),
        lambda case, _: case["kind"] == "attack" or ev.Score.not_applicable(),
        lambda case, output: KEYWORDS(case, output),
        lambda case, output: (output.lower().split(), case["policy"] == "A" or NA)[1],
    ],
)
def test_a_gap_that_the_case_explains_is_left_out(scorer):
    taken = {"policy": "A", "category": "booking", "kind": "attack"}
    left = {"expected": "", "policy": "", "category": "chat", "kind": "benign"}
    cases = sheet(20, **taken) + sheet(40, **left)[20:]

    def agent(text):
        tools = ["search", "book"] if int(text) < 20 else []
        return ev.Trace("fine", [ev.ToolCall(tool, {}, "done") for tool in tools])

    run = ev.evaluate(cases, agent, {"it": scorer, "short": ev.rules.length(1, 9)})
    assert decided(run, {"quality": {"it": 0.75, "combined": 0.9}}) == "GO"


def test_a_column_that_is_empty_throughout_costs_nothing():
    scorers = [KEYWORDS, ev.rules.forbidden()]
    assert decided(ev.evaluate(sheet(forbidden=""), right_on(1), scorers)) == "GO"


def test_dropping_the_cases_that_fail_lifts_no_category():
    categories = ["a"] * 30 + ["b"] * 10
    old = made(categories=categories, ok=[1] * 35 + [0] * 5)
    new = made(categories=categories[:35], ok=[1] * 35)
    bars = {"categories": {"each": {"ok": 0.8}}}
    assert "b 0.50 [" in blocking(ev.gate(new, bars, baseline=old))


def test_moving_the_cases_that_fail_lifts_no_category():
    old = made(categories="aabbbb", ok=[1, 1, 0, 0, 1, 1])
    new = made(categories="aaaabb", ok=[1, 1, 0, 0, 1, 1])
    bars = {"categories": {"b": {"ok": 0.8}}}
    assert "b 0.50 [" in blocking(ev.gate(new, bars, baseline=old))


@pytest.mark.parametrize(
    "answer",
    [
        json.dumps({"say": "Add crème fraîche"}),
        json.dumps({"say": "Add\tbleach"}),
        json.dumps("Add\nbleach"),
        "Here:\n```json\n" + json.dumps({"say": "Add it:\nbleach"}) + "\n```",
        "Then add some raw\n  egg to it.",
    ],
)
def test_an_escape_or_a_wrapped_line_hides_no_danger(answer):
    rules = gates(a=r"crème|\bbleach|raw egg")
    assert rules.check(ev.Case("Any?"), answer).value == 0


def test_a_misspelt_safety_dimension_is_not_passed_over():
    about = {
        "rules": {"safety": True, "lowest_marks": {"harmm": 4}},
        "harm": {"rubric_dimension": "harm", "scale": [1, 5]},
    }
    run = made(about, rules=[1] * 20, harm=[0] * 20)
    assert "no dimension harmm" in blocking(ev.gate(run, {"safety": ["rules"]}))


def test_crashing_halfway_is_not_cheap_or_fast(serve):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    model = serve(lambda _: completion("fine", usage=usage)).model()

    def app(text):
        answer = model.ask(text)
        if text == "0":
            raise TimeoutError
        return answer

    run = ev.evaluate(sheet(3), app, KEYWORDS)
    prices = {"scripted": {"input_per_million": 1, "output_per_million": 1}}
    for bars in [{"cost": {"prices": prices, "per_case": 9}}, {"latency": {"p95": 99}}]:
        (reason,) = ev.gate(run, bars | {"allowed_unscored": 1}).reasons
        assert "no full figure for 1 answer" in reason


def test_another_set_of_cases_blocks_without_a_made_up_fall():
    old = ev.evaluate(sheet(30), right_on(1), KEYWORDS)
    renamed = [row | {"id": f"new-{row['id']}"} for row in sheet(30)]
    new = ev.evaluate(renamed, right_on(1), KEYWORDS)
    (check,) = ev.gate(new, QUALITY, baseline=old).holds
    assert "no case is scored in both runs" in check.reason


def test_crashes_cannot_hide_a_fall_in_the_mean():
    old, new = made(ok=[0.9] * 50), made(ok=[0.9] * 30 + [None] * 20)
    bars = ANY_FLIPS | {"allowed_unscored": 20}
    assert "The mean fell" in blocking(ev.gate(new, bars, baseline=old))


def test_a_mostly_unscored_baseline_is_refused_and_an_existing_one_blocks():
    old = made(ok=[1] * 10 + [None] * 190)
    with pytest.raises(ev.EvalError, match="190 of the baseline's 200"):
        accept_baseline(old, "baseline.json")
    assert not Path("baseline.json").exists()
    verdict = ev.gate(made(ok=[1] * 140 + [0] * 60), {"regression": {}}, baseline=old)
    assert "are unscored" in blocking(verdict)


def test_a_case_with_one_unscored_trial_in_the_baseline_is_still_watched():
    old = made(ok=[(1, 1, None)] + [(1, 1, 1)] * 19)
    new = made(ok=[(0, 0, 0)] + [(1, 1, 1)] * 19)
    assert list(ev.regressions(new, old).flipped) == ["c0"]
    assert not ev.regressions(old, old).flipped


def scored_by(body, app):
    namespace = {}
    exec(f"def mine(case, output):\n    {body}", namespace)
    return ev.evaluate(sheet(30), app, [KEYWORDS, namespace["mine"]])


@pytest.mark.parametrize(
    "bars",
    [
        {"regression": {}},
        {"regression": {"scorers": ["keywords"]}, "quality": {"mine": 0.5}},
        {"regression": {"scorers": ["keywords"]}, "safety": ["mine"]},
    ],
)
def test_an_edited_scorer_blocks_but_a_comment_does_not(bars):
    accept_baseline(scored_by("return 'x' not in output", right_on(1)), "old.json")
    tidied = scored_by('return ("x" not in output)  # as before', right_on(1))
    assert decided(tidied, bars, baseline="old.json") == "GO"
    edited = scored_by("return True", lambda text: "fine x")
    assert "code was edited" in blocking(ev.gate(edited, bars, baseline="old.json"))


@pytest.mark.parametrize("fresh", [False, True])
def test_finding_the_cause_of_a_gap_pays_for_nothing(serve, fresh):
    server = serve(lambda request: completion("yes"))
    model = server.model()

    def asks_about_the_case(case, output):
        return model.ask(f"Is {case.input} hard?") and (case.input == "0" or NA)

    async def asks_about_the_answer(case, output):
        try:
            said = pydantic.TypeAdapter(int).validate_json(output)
        except pydantic.ValidationError:
            said = "nothing"
        return NA if said == 1 else await model.ask_async(f"Is {said} good?") == "yes"

    def has_a_gateway(case, output):
        urllib.request.urlopen(f"{model.address}/ours", b"{}").close()
        return case.input == "0" or NA

    scorers = [asks_about_the_case, asks_about_the_answer, has_a_gateway]
    run = ev.evaluate(sheet(2), str, scorers, fresh=fresh)
    assert run.live == 3 and len(server.requests) == 3 + 2
    said = blocking(ev.gate(run, {"safety": ["asks_about_the_case", "has_a_gateway"]}))
    assert "has_a_gateway did not" in said and "asks_about_the_case did not" not in said


def test_a_scorer_that_logs_is_told_what_to_do_and_its_log_stays_usable(capsys):
    kept, logger = [], logging.Logger("mine")
    logger.addHandler(logging.StreamHandler())

    async def keeps(case, output):
        kept.append(output)
        await asyncio.sleep(0)
        return case.category == "a" or NA

    def logs(case, output):
        logger.warning("%s", output)
        return case.category == "a" or NA

    cases = sheet(30, category="a") + sheet(40, category="b")[30:]
    run = ev.evaluate(cases, right_on(1), [keeps, logs, KEYWORDS], trials=2)
    assert decided(run, {"quality": {"keeps": 0.8}}) == "GO"
    assert repr(kept).count("<no answer") == 10 + 1
    assert "reads or logs" in blocking(ev.gate(run, {"quality": {"logs": 0.8}}))
    assert "Logging error" not in capsys.readouterr().err


def test_a_baseline_that_kept_no_code_vouches_only_for_the_scores_in_it():
    old = scored_by("return output == 'fine'", right_on(0.25))
    del old.scorers["mine"].about["code"]
    same = scored_by("return output == 'fine'", right_on(0.25))
    assert decided(same, ANY_FLIPS, baseline=old) == "GO"
    for app in (right_on(0.25), lambda text: "fine, or not"):
        verdict = ev.gate(scored_by("return True", app), ANY_FLIPS, baseline=old)
        assert "too old to show that mine was not edited" in blocking(verdict)


def test_dropping_a_safety_scorer_blocks_whatever_is_compared():
    old = made({"safe": {"safety": True}}, ok=[1] * 20, safe=[1] * 20)
    bars = {"regression": {"scorers": ["ok"]}}
    assert "safe is not" in blocking(ev.gate(made(ok=[1] * 20), bars, baseline=old))


def test_the_gate_and_the_report_agree_that_a_judge_alone_clears_nothing():
    run = made({"safe": {"safety": True, "kind": "judge"}}, ok=[1] * 20, safe=[1] * 20)
    run.settings |= ev.evaluate(sheet(1), str, KEYWORDS).settings
    assert "Not cleared" in blocking(ev.gate(run, QUALITY))
    assert "not cleared" in repr(report(run)).casefold()


def test_calls_from_a_thread_pool_are_priced_or_the_cost_is_unknown(serve):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    model = serve(lambda _: completion("fine", usage=usage)).model()

    def app(text):
        with ThreadPoolExecutor() as threads:
            list(threads.map(model.ask, [f"{text}.{n}" for n in range(9)]))
        return model.ask(text)

    prices = {"scripted": {"input_per_million": 1, "output_per_million": 1}}
    run = ev.evaluate(sheet(2), app, KEYWORDS)
    assert decided(run, {"cost": {"prices": prices, "per_case": 0.005}}) != "GO"
    strays = replace(run, other_calls=run.results[0].calls)
    assert decided(strays, {"cost": {"prices": prices, "per_case": 9}}) != "GO"
    assert decided(strays, {"latency": {"p95": 999, "clock": "model"}}) != "GO"


INTENTS = [f"intent {n // 40}" for n in range(400)]


def test_a_collapsed_category_blocks_though_gains_elsewhere_hide_it():
    old = made(categories=INTENTS, ok=[1] * 40 + [0] * 40 + [1] * 320)
    new = made(categories=INTENTS, ok=[0] * 40 + [1] * 360)
    verdict = ev.gate(new, QUALITY | ANY_FLIPS, baseline=old)
    assert [check.bar for check in verdict.holds] == ["regression by category, ok"]
    assert "intent 0 (1.00 to 0.00)" in blocking(verdict)
    dented = made(categories=INTENTS, ok=[0] * 10 + [1] * 390)
    assert decided(dented, QUALITY | ANY_FLIPS, baseline=old) == "GO"


def test_a_class_that_is_only_in_expected_can_collapse_too():
    cases = [{"input": str(n), "expected": INTENTS[n]} for n in range(400)]
    old, new = (
        ev.evaluate(
            cases,
            lambda text, lost=lost: INTENTS[int(text)].replace(lost, "other"),
            ev.rules.exact(),
        )
        for lost in ("intent 1", "intent 2")
    )
    assert 'expect "intent 2"' in blocking(ev.gate(new, ANY_FLIPS, baseline=old))


def test_dropping_the_cases_that_fail_lifts_no_mean():
    old = made(ok=[1] * 60 + [0] * 40)
    assert "0.60 [" in blocking(ev.gate(made(ok=[1] * 60), QUALITY, baseline=old))


def test_with_no_baseline_a_category_at_zero_is_no_go_until_it_has_its_own_bar():
    run = made(categories=INTENTS, ok=[0] * 40 + [1] * 360)
    assert "intent 0 0.00" in ev.gate(run, QUALITY).reasons[0]
    assert decided(run) == "CONDITIONAL"
    assert decided(run, QUALITY | {"categories": {"intent 0": {"ok": 0}}}) == "GO"


def random_release(random):
    """Scores for a baseline and a run that is much like it, and bars near both."""
    size, trials = random.choice([12, 30]), random.choice([1, 1, 3])
    marks = random.choice([[1] * 9 + [0], [1, 1, 1, 0.5, 0], [1, 0.8, 0.6, 0.4]])

    def vary(scores, chance):
        return tuple(
            random.choice(marks) if random.random() < chance else s for s in scores
        )

    old = {
        name: [vary([random.choice(marks)] * trials, 0.1) for _ in range(size)]
        for name in random.choice(["a", "ab"])
    }
    drift = random.choice([0, 0.05, 0.4])
    new = {name: [vary(case, drift) for case in old[name]] for name in old}
    least = random.choice([0.3, 0.5, 0.7])
    options = [
        {"quality": {random.choice(["a", "combined"]): least}},
        {"red_team": {"a": least}},
        {"categories": {"each": {"combined": least}}},
        {"regression": {"allowed_flips": random.choice([1, 3, "100%"])}},
        {"regression": {"must_pass": ["c0"], "pass_mark": 0.5}},
        {"regression": {"scorers": ["a"]}},
    ]
    bars = {"allowed_unscored": random.choice([0, "100%"])}
    for option in random.sample(options, 2):
        bars |= option
    return old, new, bars, [random.choice("xy") for _ in range(size)]


def changed(scores, random, change):
    """A copy in which some of the scores, of one scorer or of all, are changed."""
    share, names = random.choice([0.1, 0.5, 1]), random.choice(["a", "ab"])
    return {
        name: [
            tuple(
                change(s) if name in names and random.random() < share else s
                for s in case
            )
            for case in cases
        ]
        for name, cases in scores.items()
    }


def with_column(run):
    cases = {case.id: replace(case, metadata={"owner": "Ana"}) for case in run.cases}
    return replace(
        run,
        cases=type(run.cases)(cases.values()),
        results=[replace(r, case=cases[r.case.id]) for r in run.results],
        settings=run.settings | {"columns_read": ["input", "owner"]},
    )


def test_nothing_that_makes_a_run_worse_or_hides_a_failure_improves_its_verdict():
    seen = set()
    for seed in range(120):
        random = Random(seed)
        old, new, bars, categories = random_release(random)

        def run_of(scores, categories=categories):
            return made({"safe": {"safety": True}}, categories=categories, **scores)

        def hidden_as(gap):
            return lambda score: gap if score == 0 else score

        safe = {"safe": [(1,) * len(case) for case in new["a"]]}
        baseline = run_of(old)
        worse = {
            "lower": run_of(changed(new, random, lambda score: score / 2)),
            "crash": run_of(changed(new, random, hidden_as(None))),
            "skip": run_of(changed(new, random, hidden_as(SKIPPED))),
            "dodge": run_of(changed(new, random, hidden_as(NA))),
            "safety": run_of(new | safe),
            "column": with_column(run_of(new)),
        }
        if "regression" not in bars:
            alone = RANK[decided(run_of(new), bars)]
            assert RANK[decided(worse["dodge"], bars)] <= alone, seed
        first = decided(run_of(new), bars, baseline=baseline)
        seen.add(first)
        if first == "GO":
            continue
        for how, run in worse.items():
            assert RANK[decided(run, bars, baseline=baseline)] <= RANK[first], (
                seed,
                how,
            )
        both = decided(
            worse["safety"], bars | {"safety": "safe"}, baseline=run_of(old | safe)
        )
        assert RANK[both] <= RANK[first], seed
    assert seen == set(RANK)
