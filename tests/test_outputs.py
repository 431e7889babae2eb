"""Scorers see the answer that the application gave, and a file keeps all of it."""

import copy
import dataclasses
import datetime
import enum
import pickle

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evallab as ev
from evallab.core.thinking import split_thinking


class Ticket(pydantic.BaseModel):
    team: str


class Answered(pydantic.BaseModel):
    answer: str
    sources: list[str]


@dataclasses.dataclass
class Passage:
    page_content: str


class Team(enum.Enum):
    BILLING = "billing"


def result_of(returned, scorer=None, expected=None):
    cases = [{"input": "q", "expected": expected}]
    run = ev.evaluate(cases, lambda _: returned, {"s": scorer or ev.rules.keywords()})
    run.save("run.json")
    (result,), (saved,) = run.results, ev.load_run("run.json").results
    assert saved == result
    assert result.output is None or vars(saved.output) == vars(result.output)
    return result


@pytest.mark.parametrize(
    "returned",
    [
        {"answer": "Lyon", "contexts": ["Paris is the capital."]},
        {"query": "Paris?", "result": "Lyon", "source_documents": [Passage("Paris")]},
        {"input": "q", "context": "Paris is the capital.", "answer": "Lyon"},
        Answered(answer="Lyon", sources=["Paris"]),
    ],
)
def test_an_answer_is_scored_without_its_documents(returned):
    result = result_of(returned, expected="Paris")
    assert (result.output, result.scores["s"].value) == ("Lyon", 0)
    assert "Paris" in str(result.output.documents[0])
    assert "Lyon" in result.output.value.values()


@pytest.mark.parametrize(
    "returned, text, value",
    [
        (Ticket(team="billing"), '{"team": "billing"}', {"team": "billing"}),
        ([Ticket(team="é")], '[{"team": "é"}]', [{"team": "é"}]),
        (
            {"answer": "Lyon", "sure": np.bool_(True)},
            '{"answer": "Lyon", "sure": true}',
            None,
        ),
        (Passage("x"), '{"page_content": "x"}', {"page_content": "x"}),
        (np.int64(1), "1", 1),
        (np.array([0.5, 2]), "[0.5, 2.0]", [0.5, 2]),
        (False, "false", False),
        (0, "0", 0),
        (Team.BILLING, "billing", "billing"),
        ("plain", "plain", "plain"),
    ],
)
def test_a_value_is_scored_as_its_json(returned, text, value):
    output = result_of(returned).output
    assert output == text and output.steps is None
    assert value is None or output.value == value


@pytest.mark.parametrize(
    "returned", [object(), {"a": object()}, [len], iter("ab"), None]
)
def test_nothing_is_scored_as_a_repr(returned):
    result = result_of(returned, expected="object")
    assert result.scores["s"].status == "unscored" and "returned" in result.error


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Could it be Oslo? No.</think>Bergen",
        "\n<THINKING>\nCould it be Oslo? No.\n</THINKING>\n\nBergen",
        "<thought>Could it be Oslo? No.</thought>Bergen",
        "[THINK]Could it be Oslo? No.[/THINK]Bergen",
        "Could it be Oslo? No.\n</think>\n\nBergen",
    ],
)
def test_thinking_is_kept_apart(reply):
    result = result_of(reply, expected="Oslo")
    assert (result.output, result.scores["s"].value) == ("Bergen", 0)
    assert result.output.thinking == "Could it be Oslo? No."
    assert not ev.rules.keywords("Oslo")(ev.Case("q"), reply)


@pytest.mark.parametrize(
    "reply",
    [
        "Put it in `<think>` and `</think>`.",
        "Some use a <think> tag.",
        '{"a": "<think>x</think>"}',
    ],
)
def test_an_answer_about_tags_is_left_alone(reply):
    assert split_thinking(reply) == (reply, "")


def test_thinking_that_never_ends_is_no_answer():
    assert split_thinking("<think>Oslo, surely") == ("", "Oslo, surely")


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.text(), values, st.booleans())
def test_a_trace_comes_back_whole_from_its_stored_form_and_from_a_copy(
    text, value, steps
):
    trace = ev.Trace(
        text,
        [ev.ToolCall("find", {"by": value}, value, turn=2)] if steps else None,
        value=value,
        messages=[{"role": "assistant", "content": text}],
        documents=[value],
        thinking=text,
    )
    stored = ev.Trace.from_stored(trace.to_stored())
    for again in (stored, copy.deepcopy(trace), pickle.loads(pickle.dumps(trace))):
        assert (again, vars(again)) == (trace, vars(trace))


def test_a_trace_in_a_column_is_saved_whole():
    trace = ev.Trace(
        "Done.", [ev.ToolCall("book", {"seat": "4A"}, "ok")], documents=["d"]
    )
    ev.evaluate([{"input": "q", "trace": trace}], ev.stored("trace")).save("run.json")
    cases = ev.load_run("run.json").cases
    assert vars(cases[0]["trace"]) == vars(trace)
    assert (
        ev.evaluate(cases, ev.stored("trace"), ev.trajectory.required("book"))
        .mean()
        .mean
        == 1
    )


def test_a_check_of_the_path_cannot_pass_on_plain_text():
    def no_refund(case, output):
        return all(step.name != "refund" for step in output.steps)

    assert result_of("Done.", no_refund).scores["s"].status == "unscored"
    assert result_of(ev.Trace("Done."), no_refund).scores["s"].value == 1


def test_odd_values_survive_a_file():
    odd = {
        "far": float("inf"),
        "big": 2**70,
        "half": "\ud83d",
        "day": datetime.date(2027, 1, 2),
    }
    for name, value in odd.items():
        wanted = "2027-01-02" if name == "day" else value
        trace = ev.Trace("Done.", [ev.ToolCall("find", {}, value)])
        ev.evaluate([{"input": "q", name: value}], lambda _, t=trace: t).save(
            "run.json"
        )
        (result,) = ev.load_run("run.json").results
        assert (result.case[name], result.output.steps[0].result) == (wanted, wanted)


CHAT = [
    {"role": "user", "content": "My order is A17."},
    {"role": "assistant", "content": "Order A17."},
    {"role": "user", "content": "Which order is mine?"},
]


@pytest.mark.parametrize(
    ("given", "score"),
    [
        (CHAT, None),
        (["My order is A17.", "Which order is mine?"], None),
        ("Which order is mine?", None),
        ("My order is A17.", 1),  # this was answered, whatever the user said next
    ],
)
def test_an_earlier_reply_does_not_answer_the_last_line(given, score):
    case = ev.Case(given, "A17", id="a")
    run = ev.evaluate([case], lambda _: CHAT, ev.rules.keywords())
    assert run.scores() == {"a": score}
