import asyncio
import functools
import gc
import itertools
import subprocess
import sys
import threading

import pytest

import evallab as ev
from evallab.core.errors import ModelUnavailable
from evallab.models import server as calls
from evallab.models.pool import run_all
from scripted import asked, error, in_turn

ABC = [{"id": letter, "input": letter, "expected": letter} for letter in "abc"]


def same(case, output):
    return output == case.expected


async def same_async(case, output):
    return output == case.expected


def echo(text):
    return text


async def echo_async(text):
    await asyncio.sleep(0)
    return text


class Application:
    async def __call__(self, text):
        return text


def tally(run):
    row = run.summary_rows()[-1]
    return row["mean"], row["scored"], row["unscored"]


@pytest.mark.parametrize("scorer", [same, same_async])
@pytest.mark.parametrize(
    "system",
    [
        echo,
        echo_async,
        Application(),
        functools.partial(echo_async),
        lambda text: echo_async(text),
    ],
)
def test_any_kind_of_function_is_a_system_or_a_scorer(system, scorer):
    assert tally(ev.evaluate(ABC, system, scorer)) == (1, 3, 0)


def callers(model):
    async def awaiting(text):
        return await model.ask_async(text)

    async def blocking(text):
        return model.ask(text)

    return {
        "plain": model.ask,
        "awaiting": awaiting,
        "blocking": blocking,
        "own loop": lambda text: asyncio.run(awaiting(text)),
        "own pool": lambda text: run_all(awaiting, [text])[0],
    }


@pytest.mark.parametrize(
    "way", ["plain", "awaiting", "blocking", "own loop", "own pool"]
)
def test_a_function_that_calls_a_model_gets_trials_and_the_cache(serve, way):
    numbers = itertools.count()
    ask = callers(serve(lambda request: str(next(numbers))).model())[way]
    first, again = (
        ev.evaluate(ABC, ask, lambda c, o: True, trials=2) for _ in range(2)
    )
    assert (
        len({result.output for result in first.results})
        == first.live
        == again.replayed
        == 6
    )
    assert [r.output for r in again.results] == [r.output for r in first.results]


def test_a_scorer_that_calls_a_model_has_its_calls_counted_apart(serve):
    model = serve().model()

    async def awaiting(case, output):
        return await model.ask_async(output + "?") == output + "?"

    scorers = {
        "plain": lambda case, output: model.ask(output + "!") == output + "!",
        "async": awaiting,
    }
    run = ev.evaluate(ABC, model.prompt("p"), scorers)
    assert tally(run) == (1, 3, 0)
    for result in run.results:
        assert (
            len(result.calls)
            == len(result.judge_calls["plain"])
            == len(result.judge_calls["async"])
            == 1
        )


def test_a_model_call_that_could_never_finish_is_refused(serve):
    model = serve().model()
    run = ev.evaluate(
        ABC, echo, ev.judge(model, "Is right.", source=lambda case: model.ask("notes"))
    )
    assert "wait for ever" in run.results[0].scores["judge"].reason


def test_answers_that_finish_in_reverse_stay_with_their_cases():
    done = {letter: threading.Event() for letter in "abc"}

    def system(text):
        assert text == "c" or done[chr(ord(text) + 1)].wait(20)
        return text

    run = ev.evaluate(ABC, system, lambda case, output: done[output].set() or True)
    assert [(r.case.id, r.output) for r in run.results] == [
        ("a", "a"),
        ("b", "b"),
        ("c", "c"),
    ]


def test_concurrency_is_reached_and_not_exceeded():
    active, peaks, together = set(), [], threading.Barrier(3, timeout=20)

    def system(text):
        active.add(text)
        peaks.append(len(active))
        together.wait()
        active.remove(text)
        return text

    run = ev.evaluate(
        [{"input": f"q{n}"} for n in range(12)],
        system,
        ev.rules.length(),
        concurrency=3,
    )
    assert (max(peaks), tally(run)) == (3, (1, 12, 0))


def test_evaluate_works_twice_inside_a_running_loop(serve):
    systems = {"model": serve().model().prompt("p"), "async": echo_async}

    async def cell():
        return [ev.evaluate(ABC, systems, same).mean("model").mean for _ in range(2)]

    assert asyncio.run(cell()) == [1, 1]
    assert asyncio.run.__module__ == "asyncio.runners"


def test_rate_limited_cases_are_counted_beside_the_mean(serve, monkeypatch):
    monkeypatch.setattr(calls, "FIRST_PAUSE", 0.001)
    server = serve(
        lambda request: "a" if asked(request) == "a" else error(429, "slow down")
    )
    run = ev.evaluate(
        [*ABC, {"id": "d", "input": "d"}], server.model().prompt("p"), same
    )
    assert tally(run) == (1, 1, 3)
    assert "Unscored (3): HTTP 429: slow down" in repr(run)


@pytest.mark.parametrize("bad", [float("nan"), None, 5, -0.1, "yes"])
def test_a_result_that_is_no_score_is_unscored(bad):
    run = ev.evaluate(
        ABC, echo, lambda case, output: {"a": 1, "b": bad, "c": 0}[output]
    )
    assert tally(run) == (0.5, 2, 1)
    assert run.results[1].scores["scorer"].reason


@pytest.mark.parametrize(
    "kind", [ValueError, SystemExit, StopIteration, asyncio.CancelledError]
)
@pytest.mark.parametrize("is_async", [False, True])
def test_a_function_that_raises_spoils_only_its_own_row(kind, is_async):
    def plain(*arguments):
        if arguments[-1] == "b":
            raise kind
        return 1

    async def awaited(*arguments):
        return plain(*arguments)

    function = awaited if is_async else plain
    for run in (
        ev.evaluate(ABC, function, {"s": lambda c, o: 1}),
        ev.evaluate(ABC, echo, {"s": function}),
    ):
        assert tally(run) == (1, 2, 1)
        assert kind.__name__ in run.results[1].scores["s"].reason


@pytest.mark.parametrize("is_async", [False, True])
def test_a_function_can_interrupt_the_run_and_the_next_run_works(is_async):
    def plain(text):
        raise KeyboardInterrupt

    async def awaited(text):
        plain(text)

    with pytest.raises(KeyboardInterrupt, match="0 of 3 answers"):
        ev.evaluate(ABC, awaited if is_async else plain, same)
    assert tally(ev.evaluate(ABC, echo_async, same)) == (1, 3, 0)


def test_a_bad_key_stops_the_run_from_inside_any_function(serve):
    model = serve(in_turn(error(401))).model()

    async def grouped(text):
        async with asyncio.TaskGroup() as group:
            group.create_task(model.ask_async(text))

    for system in (*callers(model).values(), grouped):
        with pytest.raises(ModelUnavailable, match="key was refused"):
            ev.evaluate(ABC, system, same)


def test_structured_answers_become_json_and_none_is_unscored():
    run = ev.evaluate(ABC, {"s": {"a": {"k": 1}, "b": 7}.get}, ev.rules.length())
    assert run.outputs() == {"a": '{"k": 1}', "b": "7", "c": None}
    assert "returned None" in run.results[2].error


def test_a_system_that_changes_its_input_changes_no_other_answer():
    def chat(history):
        history.append("reply")
        return len(history)

    run = ev.evaluate([{"input": ["hello"]}], chat, ev.rules.length(), trials=3)
    assert [result.output for result in run.results] == ["2"] * 3
    assert run.cases[0].input == ["hello"]


def test_stored_answers_are_scored():
    cases = [
        case | {"answer": answer}
        for case, answer in zip(ABC, ["a", "x", None], strict=True)
    ]
    assert tally(ev.evaluate(cases, ev.stored("answer"), same)) == (0.5, 2, 1)


def test_a_case_is_scored_only_by_the_checks_that_it_names():
    cases = [
        case | {"checks": checks}
        for case, checks in zip(ABC, ["Is Kind", ["same"], ""], strict=True)
    ]
    run = ev.evaluate(cases, echo, {"same": same, "is_kind": lambda case, output: 0})
    assert run.scores(scorer="same") == {"b": 1, "c": 1}
    assert run.scores() == {"a": 0, "b": 1, "c": 0.5}
    assert [(row["unscored"], row["not_applicable"]) for row in run.summary_rows()] == [
        (0, 1),
        (0, 1),
        (0, 0),
    ]


def test_a_misspelt_check_is_an_error():
    with pytest.raises(
        ev.EvalError, match="names smae, but this run's scorers are same"
    ):
        ev.evaluate([{"input": "a", "checks": "smae"}], echo, same)


def test_functions_are_named_after_themselves():
    run = ev.evaluate(ABC, echo, [same, same, lambda c, o: 1, ev.rules.length()])
    assert [*run.systems, *run.scorers] == [
        "echo",
        "same",
        "same_2",
        "scorer",
        "length",
    ]


@pytest.mark.parametrize(
    "mistake, message",
    [
        ({"systems": ev.Model("smollm2-1.7b")}, "model.prompt"),
        ({"systems": {"mine": "Be brief."}}, "not a function"),
        ({"systems": {}}, "at least one system"),
        ({"scorers": [ev.rules.keywords]}, r"ev.rules.keywords\(\)"),
        ({"scorers": {"combined": same}}, "cannot be called"),
        ({"trials": 0}, "1 or more"),
        ({"concurrency": 0}, "1 or more"),
        ({"judge_weight": 2}, "from 0 to 1"),
    ],
)
def test_a_mistake_in_the_call_is_explained(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ev.evaluate(ABC, **{"systems": echo, "scorers": same} | mistake)


def test_a_run_imports_nothing_heavy(serve):
    script = """
import sys, evallab as ev
run = ev.evaluate("diy", ev.Model().prompt(ev.load_prompt("diy/generic")), ev.rules.keywords())
run.save("run.json"), repr(run)
assert not {"pandas", "numpy", "scipy", "matplotlib", "openai"} & set(sys.modules)
assert ev.evaluate(run.cases[:2], ev.Model(sys.argv[1]).prompt("p"), ev.rules.keywords()).live == 2
assert not {"pandas", "numpy", "scipy", "matplotlib"} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", script, f"m@{serve().url}"], check=True, timeout=60
    )


def test_the_garbage_collector_is_left_as_it_was_found():
    before = gc.get_threshold()
    ev.evaluate(
        [{"input": "a"}],
        lambda text: repr(ev.evaluate([{"input": text}], str, ev.rules.length())),
        ev.rules.length(),
    )
    assert gc.get_threshold() == before
