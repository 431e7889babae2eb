import asyncio
import json
import math
import socket
import subprocess
import sys
import urllib.request
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path

import aiohttp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import evallab as ev
from evallab.agents.router import confidence, route, router
from evallab.core.call import Call
from evallab.prices import load_prices
from evallab.pricing import cost_per_success, mean_cost, percentile
from scripted import asked, completion, error

HEADER = "model,input_per_million,output_per_million"
PRICES = {
    "scripted": {
        "input_per_million": 2,
        "output_per_million": 10,
        "cached_input_per_million": 0.5,
    }
}
ONE_REPLY = (1000 * 2 + 100 * 10) / 1e6


def respond(request):
    usage, word = (
        {"prompt_tokens": 1000, "completion_tokens": 100},
        asked(request).split()[0],
    )
    if word == "down":
        return error(400)
    usage = {
        "silent": None,
        "zeros": dict.fromkeys(usage, 0),
        "cached": usage | {"prompt_tokens_details": {"cached_tokens": 800}},
    }.get(word, usage)
    return completion(word, "length" if word == "long" else "stop", usage=usage)


def good(case, output):
    return (
        ev.Score.not_applicable()
        if output == "skip"
        else {"good": 1, "half": 0.5}.get(output, 0)
    )


@pytest.fixture
def model(serve):
    return serve(respond).model()


@pytest.fixture
def run_on(model):
    def run(words, system=None, scorer=good, **options):
        cases = [{"input": f"{word} {n}"} for n, word in enumerate(words.split())]
        return ev.evaluate(
            cases, {"it": system or model.prompt("Go.")}, scorer, **options
        )

    return run


def test_failures_and_cut_off_replies_are_paid_for(run_on):
    cost = ev.costs(run_on("good bad long half skip"), PRICES)["it"]
    assert (cost.input_tokens, cost.output_tokens, cost.unpriced, cost.judge_total) == (
        1000,
        100,
        0,
        0,
    )
    assert (cost.per_case.mean, cost.total) == pytest.approx((ONE_REPLY, 5 * ONE_REPLY))
    low, high = proportion_confint(1, 4, method="wilson")
    found = cost.per_success
    assert repr(found).startswith("0.0120 [")
    assert (found.mean, found.low, found.high) == pytest.approx(
        ONE_REPLY / np.array([0.25, high, low])
    )


def test_a_success_can_be_a_lower_score(run_on):
    run = run_on("good half bad bad")
    assert ev.costs(run, PRICES, passing=0.5)["it"].per_success.mean == pytest.approx(
        2 * ONE_REPLY
    )
    for wrong in ({"passing": 75}, {"scorer": "god"}, {"clock": "sun"}):
        with pytest.raises(ev.EvalError):
            ev.costs(run, PRICES, **wrong)


def test_with_no_success_the_cost_of_one_is_infinite(run_on):
    found = ev.costs(run_on("bad bad"), PRICES)
    assert found["it"].per_success.mean == math.inf and "no success" in repr(found)


@pytest.mark.parametrize("word", ["silent", "zeros", "down"])
def test_missing_usage_is_unknown_and_does_not_lower_the_mean(run_on, word):
    found = ev.costs(run_on(f"good good {word}"), PRICES)
    assert (found["it"].unpriced, found["it"].total, found["it"].input_tokens) == (
        1,
        None,
        1000,
    )
    assert found["it"].per_case.mean == pytest.approx(ONE_REPLY)
    assert "1 unknown" in repr(found) and "Cost unknown for 1" in repr(found)


def test_the_example_prices_say_so_and_price_no_other_model(run_on):
    found = ev.costs(run_on("good"))
    assert found.example and not ev.costs(run_on("good"), PRICES).example
    assert (found["it"].per_case.n, found["it"].total, found["it"].input_tokens) == (
        0,
        None,
        1000,
    )
    assert "invented example" in repr(found) and "no row for scripted" in repr(found)


def test_a_function_that_calls_no_model_has_a_latency_and_an_unknown_cost(run_on):
    run = run_on("good", system=lambda text: "good")
    cost = ev.costs(run, PRICES)["it"]
    assert (cost.total, cost.unpriced, cost.input_tokens) == (None, 1, None)
    assert cost.p95 == run.results[0].seconds is not None
    assert ev.costs(run, PRICES, clock="model")["it"].untimed == 1


def test_calls_that_belong_to_no_case_make_a_functions_cost_unknown(model):
    systems = {"app": lambda text: model.ask(text), "prompt": model.prompt("Go.")}
    run = ev.evaluate([{"input": "good"}], systems, good)
    run = replace(run, other_calls=run.results[0].calls * 9)
    found = ev.costs(run, PRICES, clock="model")
    app = found["app"]
    assert (app.total, app.per_case.n, app.per_success.n) == (None, 0, 0)
    assert (app.input_tokens, app.p95, app.unpriced) == (None, None, 1)
    assert found["prompt"].total == pytest.approx(ONE_REPLY)
    assert "no case can be billed for 9 calls" in repr(found)


@pytest.mark.parametrize("hard_cases_go_to", ["another client", "an unpriced model"])
def test_the_cheap_answers_of_a_cascade_do_not_stand_for_the_rest(
    run_on, model, serve, hard_cases_go_to
):
    large = ev.Model("large", base_url=serve(respond).url)

    def cascade(text):
        if text.startswith("good"):
            return model.ask(text)
        return "bad" if hard_cases_go_to == "another client" else large.ask(text)

    cost = ev.costs(run_on("good good bad", cascade), PRICES)["it"]
    assert (cost.per_case.n, cost.per_success.n, cost.unpriced) == (0, 0, 1)


def test_a_call_by_another_client_makes_the_cost_unknown_and_is_named(run_on):
    run = run_on("good good")
    run.results[0].calls.append(Call("another client", "llm.example"))
    found = ev.costs(run, PRICES)
    assert found["it"].per_case.n == 0
    assert "another client asked llm.example" in repr(found)


BODY = {"messages": [{"role": "user", "content": "good"}]}


def with_urllib(url):
    urllib.request.urlopen(url, json.dumps(BODY).encode()).close()


def with_aiohttp(url):
    async def post():
        async with aiohttp.ClientSession() as session:
            await session.post(url, json=BODY | {"padding": "x" * 9000})

    asyncio.run(post())


def with_a_socket(url):
    _, _, host, path = url.split("/", 3)
    body = json.dumps(BODY)
    head = f"POST /{path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len(body)}"
    with socket.create_connection(host.split(":")) as connection:
        connection.sendall(f"{head}\r\n\r\n{body}".encode())
        connection.recv(999)


@pytest.mark.parametrize("post", [with_urllib, with_aiohttp, with_a_socket])
@pytest.mark.parametrize(
    "path", ["/v1/chat/completions?v=1", "/api/chat", "/model/big/converse", "/search"]
)
def test_another_client_is_noticed_whatever_its_library(run_on, model, post, path):
    def app(text):
        post(model.address.removesuffix("/v1") + path)
        return model.ask(text)

    found = ev.costs(run_on("good", app), PRICES)
    if path == "/search":
        assert found["it"].total == pytest.approx(ONE_REPLY)
        assert "also used 127.0.0.1" in repr(found)
    else:
        assert found["it"].total is None and "asked 127.0.0.1" in repr(found)


@pytest.mark.parametrize(
    "way", ["127.0.0.1", Path(sys.executable).stem, "shell", "grpc"]
)
def test_a_cost_bar_asks_about_whatever_else_was_used(run_on, model, monkeypatch, way):
    monkeypatch.delitem(sys.modules, "grpc", raising=False)

    def gated(app, **more):
        bar = {"prices": PRICES, "per_case": 1, **more}
        return ev.gate(run_on("good", app), {"cost": bar})

    def alone(text):
        chat = model.client().chat.completions
        return chat.create(model="scripted", **BODY).choices[0].message.content

    def app(text):
        if way == "127.0.0.1":
            with_urllib(f"{model.address}/our/gateway")
        elif way == "shell":
            subprocess.run("echo private", shell=True)
        elif way == "grpc":
            monkeypatch.setitem(sys.modules, "grpc", sys)
        else:
            subprocess.run(args=[Path(sys.executable), "-V"])
        return model.ask(text)

    assert gated(alone).decision == "GO"
    verdict = gated(app)
    assert verdict.decision == "CONDITIONAL"
    assert f"not_models: [{way}]" in verdict.reasons[0]
    assert gated(app, not_models=[way]).decision == "GO"


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_function_s_sockets_carry_what_they_are_given(kind):
    sent = b"POST /" + bytes(range(33, 256)) * 9000

    def app(text):
        ours, theirs = socket.socketpair()
        with ThreadPool(1) as pool, ours, theirs, theirs.makefile("rb") as file:
            received = pool.apply_async(file.read)
            ours.sendall(kind(sent), 0)
            if hasattr(ours, "sendmsg"):
                ours.sendmsg(map(kind, [b"a", b"b"]))
            else:
                ours.send(kind(b"ab"))
            ours.shutdown(socket.SHUT_WR)
            return str(received.get() == sent + b"ab")

    assert ev.evaluate([{"input": "Hi"}], app).results[0].output == "True"


def test_judging_with_another_client_is_not_free(run_on, model):
    def mine(case, output):
        return with_urllib(f"{model.address}/chat/completions") is None

    found = ev.costs(run_on("good", scorer=mine), PRICES)
    assert found["it"].judge_total is None and "mine used another" in repr(found)


def test_a_run_inside_a_system_or_a_scorer_is_billed_to_the_outer_one(run_on, model):
    def best_of_three(text):
        drafts = [{"input": f"{text} {n}"} for n in range(3)]
        inner = ev.evaluate(drafts, model.prompt("Go."))
        assert inner.live == 3  # each outer trial has replies of its own
        return model.ask(text)

    def marked(case, output):
        return best_of_three(f"good {case.id}") == "good"

    run = run_on("good good", best_of_three, marked, trials=2)
    cost = ev.costs(run, PRICES)["it"]
    assert (cost.total, cost.judge_total) == pytest.approx([16 * ONE_REPLY] * 2)


def test_what_an_inner_run_cannot_price_is_unknown_to_the_outer_one(run_on, model):
    with ThreadPool(1) as worker:
        for inner in (
            lambda text: with_urllib(f"{model.address}/chat/completions"),
            lambda text: worker.apply(model.ask, [text]),
        ):

            def app(text, inner=inner):
                ev.evaluate([{"input": "good"}], inner)
                return model.ask(text)

            assert ev.costs(run_on("good", app), PRICES)["it"].total is None


def test_stored_answers_get_one_line_and_no_table_of_unknowns():
    run = ev.evaluate([{"input": "Hi", "a": "good"}], ev.stored("a"), good)
    (line,) = repr(ev.costs(run)).splitlines()
    assert line.startswith("Stored answers have no cost")


def test_reasoning_tokens_outside_the_completion_are_paid_for(serve):
    usage = {"prompt_tokens": 32, "completion_tokens": 9, "total_tokens": 135}
    model = serve(lambda request: completion("good", usage=usage)).model()
    run = ev.evaluate([{"input": "Hi"}], {"it": model.prompt("Go.")}, good)
    assert ev.costs(run, PRICES)["it"].total == pytest.approx((32 * 2 + 103 * 10) / 1e6)


def test_a_run_with_no_scorer_has_a_cost_and_no_cost_per_success(run_on):
    cost = ev.costs(run_on("good", scorer=()), PRICES)["it"]
    assert (cost.total, cost.per_success.n) == (pytest.approx(ONE_REPLY), 0)


def test_cached_tokens_cost_less_only_if_the_table_says_so(run_on):
    run = run_on("cached")
    assert ev.costs(run, PRICES)["it"].total == pytest.approx(
        (200 * 2 + 800 * 0.5 + 1000) / 1e6
    )
    plain = {"SCRIPTED": {"input_per_million": 2, "output_per_million": 10}}
    assert ev.costs(run, plain)["it"].total == pytest.approx(ONE_REPLY)


def test_every_call_counts_and_the_judges_are_apart(run_on, model):
    def twice(text):
        return model.ask(model.ask(text))

    run = run_on(
        "good good",
        twice,
        lambda case, output: model.ask(f"{output} or not?") == "good",
        trials=3,
    )
    found = ev.costs(run, PRICES)
    cost = found["it"]
    assert (cost.total, cost.judge_total) == pytest.approx(
        (12 * ONE_REPLY, 6 * ONE_REPLY)
    )
    assert cost.per_case.n == cost.per_success.n == 2  # a case's trials count once
    assert "judging" in repr(found)


def test_a_replay_and_a_saved_run_keep_the_original_cost_and_latency(run_on, tmp_path):
    first, again = run_on("good bad"), run_on("good bad")
    again.save(tmp_path / "run.json")
    live, *replayed = (
        ev.costs(r, PRICES, clock="model")
        for r in (first, again, ev.load_run("run.json"))
    )
    assert again.live == 0 and replayed == [live, live]
    assert live["it"].p95 == max(call.latency for call in first.calls())


@given(st.lists(st.floats(0, 100), min_size=1, max_size=50), st.sampled_from([50, 95]))
def test_percentiles_match_numpy(values, percent):
    assert percentile(values, percent) == np.percentile(
        values, percent, method="inverted_cdf"
    )


def test_with_little_spread_the_cost_interval_is_students():
    amounts = [1000, 1001, 1003, 998, 1002]
    found = mean_cost(amounts)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(amounts, 0).confidence_interval(), abs=0.01
    )
    assert mean_cost([5]).high == math.inf


@pytest.mark.parametrize(
    ("rate", "failure_costs"), [(0.7, 1), (0.25, 1), (0.7, 3), (0.5, 0.3)]
)
def test_the_interval_of_a_success_covers_the_truth(rate, failure_costs):
    random, covered = np.random.default_rng(0), 0
    truth = (rate + (1 - rate) * failure_costs) * math.exp(0.5**2 / 2) / rate
    for _ in range(1000):
        won = random.random(60) < rate
        amounts = random.lognormal(0, 0.5, 60) * np.where(won, 1, failure_costs)
        found = cost_per_success(amounts.tolist(), won.tolist())
        covered += found.low <= truth <= found.high
    assert 925 <= covered <= 980


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", f"{HEADER}\nm,0.15,0.6\n"),
        (
            "p.csv",
            "\ufeffPrices\n\nModel;Input per million;Output-per-million;Note\n M ;0,15 €;0,60 €;May\n;;;\n",
        ),
        (
            "p.tsv",
            "model\toutput_per_million\tinput_per_million\tcached_input_per_million\nm\t$.6\t$0.15\t\n",
        ),
        ("p.yaml", "m:\n  input_per_million: 0.15\n  output_per_million: 0.6\n"),
        (
            "p.json",
            json.dumps(
                [{"model": "m", "input_per_million": 0.15, "output_per_million": 0.6}]
            ),
        ),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert load_prices(name).rates == {"m": (0.15, 0.6, 0.15)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\nm,1,", "row 2: give a value for output_per_million"),
        (f"{HEADER}\nm,1,-2", "0 or more"),
        (f"{HEADER}\nm,1,n/a", "not a number"),
        (f'{HEADER}\nm,1,"1,250"', "ambiguous"),
        (f"{HEADER}\nm,$1,€2", "one currency"),
        (f"{HEADER}\nm,1,2\nM,1,3", "row 3: m already has another price"),
        (f"{HEADER}\nm,0,15,0,60", "more cells"),
        (f"{HEADER},cachd\nm,1,2,3", "'cachd' is not a known key"),
        ("model,input_per_1k,output_per_1k\nm,1,2", "input_per_million"),
        (HEADER, "no prices"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ev.EvalError, match=message):
        load_prices("p.csv")


def test_a_missing_table_does_not_fall_back_to_the_example():
    for source in ("nowhere.csv", "", {}, {"m": 3}, 5):
        with pytest.raises(ev.EvalError):
            load_prices(source)


def test_the_router_replays_and_a_server_without_probabilities_is_never_sure(model):
    case = ev.load_cases("triage")[0]
    reply = route(ev.Model(), case.input, 5)
    assert reply.call.origin == "recorded" and 0 < confidence(reply) < 1
    assert router(ev.Model(), 5)(case.input) == reply.text
    assert confidence(route(model, case.input, 0)) == 0
