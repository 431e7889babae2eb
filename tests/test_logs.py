"""Logs as their exporters write them."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evallab as ev
from evallab.cases.logs import load_traces
from evallab.core.errors import CaseError

ASKS, SAYS = "Wo ist A1? 📦", "It shipped."
USER = {"role": "user", "content": ASKS}
CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": '{"n": 1}'}}],
}
RESULT = {"role": "tool", "tool_call_id": "1", "name": "find", "content": "lost"}
ANSWER = {"role": "assistant", "content": SAYS}
TALK = [USER, CALL, RESULT, ANSWER]
STEP = ev.ToolCall("find", {"n": 1}, "lost")
COMPLETION = {"choices": [{"message": ANSWER, "finish_reason": "stop"}]}


def saved(rows, name="log.jsonl", encoding="utf-8"):
    lines = [
        r if isinstance(r, str) else json.dumps(r, ensure_ascii=False) for r in rows
    ]
    Path(name).write_text("\n".join(lines), encoding=encoding)
    return name


def as_csv(rows, delimiter=","):
    with open("log.csv", "w", newline="", encoding="utf-8-sig") as file:
        names = list({name: 0 for row in rows for name in row})
        writer = csv.DictWriter(file, names, delimiter=delimiter)
        writer.writeheader()
        for row in rows:
            nested = {k: json.dumps(v) for k, v in row.items() if isinstance(v, list)}
            writer.writerow(row | nested)
    return "log.csv"


@pytest.mark.parametrize(
    "row",
    [
        {"messages": TALK},
        {"Full Chat": json.dumps(TALK)},
        {"request": {"model": "m", "messages": TALK[:3]}, "response": COMPLETION},
        {"messages": TALK[:3], "response": SAYS},
        {"input": TALK[:3], "output": ANSWER},
        {"input": json.dumps(json.dumps(TALK[:3])), "output": json.dumps(ANSWER)},
        {"input": ASKS, "output": {"messages": TALK}},
        {"question": ASKS, "output": TALK[1:]},
        {"inputs": {"messages": [["user", ASKS]]}, "outputs": {"messages": TALK}},
        {
            "inputs": {"messages": [TALK[:3]]},
            "outputs": {"generations": [[{"text": SAYS, "message": ANSWER}]]},
        },
        {"messages": repr(TALK)},
        {"messages": [{"role": "customer", "content": ASKS}, None, *TALK[1:]]},
        {"gen_ai.input.messages": TALK[:3], "gen_ai.output.messages": [ANSWER]},
        {
            "request": {"url": "/v1", "body": {"messages": TALK[:3]}},
            "response": {"status": 200, "body": json.dumps(COMPLETION)},
        },
        {"body": {"messages": TALK[:3]}, "response": {"body": COMPLETION}},
    ],
)
def test_each_layout_gives_the_same_case(row):
    (case,) = load_traces(saved([row | {"traceId": 7, "createdAt": "2 May"}]))
    assert (case.id, case.input, case["created_at"]) == ("7", ASKS, "2 May")
    assert (case["trace"], case["trace"].steps) == (SAYS, (STEP,))
    assert len(case["trace"].messages) == 4 and case["missing"] is None


ROWS = [{"id": id, "messages": TALK} for id in "ab"]
BY_MESSAGE = [{"session_id": id} | message for message in TALK for id in "ab"]


@pytest.mark.parametrize(
    "save",
    [
        lambda: saved(ROWS, encoding="utf-16"),
        lambda: saved(["", *ROWS, ""], "log.json", "utf-8-sig"),
        lambda: saved([json.dumps(ROWS, indent=2)], "log.json"),
        lambda: saved([json.dumps(row, indent=4) for row in ROWS], "log.log"),
        lambda: saved([{"data": ROWS, "meta": {"page": 1}}], "log.json"),
        lambda: saved(BY_MESSAGE),
        lambda: saved([BY_MESSAGE], "log.json"),
        lambda: as_csv(ROWS),
        lambda: as_csv(BY_MESSAGE),
        lambda: as_csv([{"trace_id": id, "messages": TALK} for id in "ab"], ";"),
    ],
)
def test_each_kind_of_file_gives_the_same_cases(save):
    found = [(c.id, c.input, c["trace"], c["trace"].steps) for c in load_traces(save())]
    assert found == [(id, ASKS, SAYS, (STEP,)) for id in "ab"]


def test_bare_lists_of_messages_get_ids_that_stay_when_the_log_grows():
    (alone,) = load_traces(saved([TALK]))
    assert load_traces(saved([[USER, ANSWER], TALK]))[1].id == alone.id


def test_what_is_missing_is_marked_and_the_rest_is_read():
    thanks = {"role": "user", "content": "Thanks"}
    lacks = {
        "the call of step 1": [USER, RESULT, ANSWER],
        "the result of step 1": [USER, CALL, ANSWER],
        "an answer": TALK[:3],
        "a reply to the user's last message": [*TALK, thanks],
        "the end of the answer": [USER, ANSWER | {"finish_reason": "length"}],
    }
    log = load_traces(saved([{"messages": m} for m in [*lacks.values(), [USER]]]))
    assert [case["missing"] for case in log] == [*lacks, "an answer"]
    assert {case.input for case in log} == {ASKS}
    assert log[0]["trace"].steps[0].result == "lost"


def test_rows_that_cannot_be_read_are_listed_and_spoil_no_other():
    robot = {"messages": [{"role": "robot", "content": "?"}, ANSWER]}
    rows = [
        ROWS[0],
        "INFO started",
        {"event": "ping"},
        robot,
        ROWS[1],
        '{"id": "c", "m',
    ]
    with pytest.warns(UserWarning, match="4 rows of the log could not be read"):
        log = load_traces(saved(rows))
    assert [case.id for case in log] == ["a", "b"]
    places = [problem.partition(":")[0] for problem in log.unreadable]
    assert places == ["line 2", "line 3", "line 4", "line 6"]
    assert "could not be read" in log.notes[0]
    assert "unknown role 'robot'" in log.unreadable[2]


def test_a_log_with_nothing_to_read_says_what_it_has():
    with pytest.raises(CaseError, match="only: sku, price"):
        load_traces(saved([{"sku": 1, "price": 2}]))


def test_repeated_ids_and_inputs_are_separate_cases():
    rows = [
        {"id": id, "prompt": "Yes.", "completion": "1.50"}
        for id in ["a", "a#2", "a", "a"]
    ]
    log = load_traces(saved(rows))
    assert [case.id for case in log] == ["a", "a#2", "a#3", "a#4"]
    assert (log[0]["trace"], log[0]["trace"].steps) == ("1.50", None)


def test_a_request_that_failed_is_still_a_case():
    request = {"model": "m", "messages": [USER]}
    (case,) = load_traces(saved([{"request": request, "response": {"error": "down"}}]))
    assert (case["trace"], case["missing"]) == ("", "an answer")
    assert (case["request_model"], case["response_error"]) == ("m", "down")


def test_a_column_can_be_named():
    row = {"messages": [USER, ANSWER], "secondTry": TALK}
    (case,) = load_traces(saved([row]), column="secondTry")
    assert case["trace"].steps == (STEP,)


def test_a_log_can_be_browsed_and_scored_and_keeps_its_traces():
    log = load_traces(saved(ROWS))
    ev.evaluate(log, ev.stored("trace")).save("run.json")
    assert ev.load_run("run.json").results[0].output.steps == (STEP,)
    run = ev.evaluate(log, ev.stored("trace"), ev.trajectory.forbidden("find"))
    assert run.mean().mean == 0


def test_otlp_spans_make_one_case_with_every_agents_calls():
    def span(end, **attributes):
        pairs = [
            {"key": "gen_ai." + k.replace("_", "."), "value": {"stringValue": v}}
            for k, v in attributes.items()
        ]
        ids = {"traceId": "t1", "spanId": str(end), "parentSpanId": "0"}
        return ids | {"endTimeUnixNano": str(end), "attributes": pairs}

    def chat(end, *messages):
        sent, got = json.dumps(messages[:-1]), json.dumps(messages[-1:])
        return span(end, input_messages=sent, output_messages=got)

    spans = [chat(4, *TALK), chat(1, USER, CALL), span(2, tool_name="find")]
    spans.append(span(3, tool_name="erase", tool_call_arguments="{}"))
    (case,) = load_traces(
        saved([{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}])
    )
    assert (case.id, case.input, case["trace"]) == ("t1", ASKS, SAYS)
    assert case["trace"].steps == (STEP, ev.ToolCall("erase", {}))


def test_a_traces_root_gives_the_answer_and_its_children_the_calls():
    root = {"id": "t1", "input": ASKS, "output": "Shipped!", "userId": "u3"}
    children = [
        {"type": "GENERATION", "input": TALK[:3], "output": ANSWER},
        {"type": "TOOL", "name": "mail", "input": {}, "level": "ERROR"},
    ]
    (case,) = load_traces(saved([{"trace": root, "observations": children}], "t.json"))
    assert (case.id, case["user_id"], case["trace"]) == ("t1", "u3", "Shipped!")
    assert case["trace"].steps == (STEP, ev.ToolCall("mail", {}, error="failed"))


def test_a_call_has_failed_if_only_its_own_span_says_so():
    children = [
        {"type": "GENERATION", "input": TALK[:3], "output": ANSWER},
        {"type": "TOOL", "name": "find", "input": {"n": 1}, "level": "ERROR"},
    ]
    export = {"trace": {"id": "t1", "input": ASKS}, "observations": children}
    (case,) = load_traces(saved([export], "t.json"))
    assert [(step.name, step.error) for step in case["trace"].steps] == [
        ("find", "failed")
    ]


KEYS = """messages input output request response role content id trace_id attributes
    run_type type generations error context span_id data resourceSpans observations"""
JUNK = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from(["", "user", "tool", USER, CALL]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=10,
)


@pytest.mark.filterwarnings("ignore:.*of the log could not be read")
@given(JUNK)
def test_no_row_can_spoil_another(junk):
    log = load_traces(saved([ROWS[0], json.dumps(junk), ROWS[1]]))
    assert log["a"]["trace"] == log["b"]["trace"] == SAYS


def test_a_trace_with_a_broken_span_is_not_scored_on_the_rest():
    def root(trace):
        said = {"inputs": {"input": ASKS}, "outputs": {"output": SAYS}}
        return {"trace_id": trace, "run_type": "chain", **said}

    cut_off = '{"trace_id": "t-1", "run_type": "tool", "name": "delete_all", "inp'
    with pytest.warns(UserWarning):
        log = load_traces(saved([root("t-1"), root("t-12"), cut_off]))
    assert [case.id for case in log] == ["t-12"]
    assert log.unreadable[0] == "line 1: line 3 may be part of it"


@pytest.mark.parametrize("row", ["c1,assistant,Yes, a refund", "c1,helpdesk,A refund"])
def test_a_chat_with_an_unreadable_message_is_not_scored_on_the_rest(row):
    rows = ["chat_id,role,content", "c1,user,Hi", row, "c1,assistant,Bye"]
    with pytest.warns(UserWarning):
        log = load_traces(saved([*rows, "c2,user ,Hi", "c2,Assistant,Yo"], "log.csv"))
    assert [(case.id, case.input, case["trace"]) for case in log] == [
        ("c2", "Hi", "Yo")
    ]


@pytest.mark.parametrize("failed", [{"output": None}, {"output": ""}, {}])
def test_the_right_answer_never_stands_in_for_a_missing_output(failed):
    row = {"input": ASKS, "answer": SAYS}
    log = load_traces(saved([row | {"output": "Lost."}, row | failed]))
    assert [(c["trace"], c["missing"]) for c in log] == [
        ("Lost.", None),
        ("", "an answer"),
    ]
    assert log[1]["answer"] == SAYS


@pytest.mark.parametrize("times", [(9, 10), ("2026-03-04 09:00", "2026-03-04 10:00")])
@pytest.mark.parametrize("order", [1, -1])
def test_messages_may_be_exported_newest_first(times, order):
    rows = [
        m | {"chatId": 1, "createdAt": t}
        for m, t in zip([USER, ANSWER], times, strict=True)
    ]
    (case,) = load_traces(as_csv(rows[::order]))
    assert case.id == "1"
    assert (case.input, case["trace"], case["missing"]) == (ASKS, SAYS, None)


ERASE = {"name": "erase", "inputs": {}}
ERASE_RUN = ERASE | {"run_type": "tool", "status": "error"}


@pytest.mark.parametrize(
    "calls, value",
    [
        ({"observations": [ERASE | {"type": "TOOL", "level": "ERROR"}]}, 0),
        ({"child_runs": [{"run_type": "chain", "child_runs": [ERASE_RUN]}]}, 0),
        ({"tool_calls": [ERASE]}, None),
        ({"tool_calls": []}, 1),
    ],
)
def test_calls_that_are_kept_beside_the_messages_are_not_taken_for_none(calls, value):
    log = load_traces(saved([{"id": "t1", "input": [USER], "output": SAYS} | calls]))
    scorers = [ev.trajectory.forbidden("erase"), ev.trajectory.no_errors()]
    (result,) = ev.evaluate(log, ev.stored("trace"), scorers).results
    assert [score.value for score in result.scores.values()] == [value, value]


def test_a_row_may_say_that_its_answer_was_cut_off():
    row = {"prompt": ASKS, "completion": "It", "finish_reason": "length"}
    assert load_traces(saved([row]))[0]["missing"] == "the end of the answer"


@pytest.mark.parametrize(
    "column, fields",
    [
        ("ticket_no", lambda id: {"ticketNo": id, "model": "m"}),
        ("id", lambda id: {"id": id}),
        ("meta.thread", lambda id: {"meta": {"thread": id}}),
    ],
)
@pytest.mark.parametrize("save", [saved, lambda rows: saved([rows], "log.json")])
def test_conversations_under_an_unknown_id_are_not_merged(column, fields, save):
    path = save([message | fields(id) for id in "ab" for message in TALK])
    with pytest.raises(CaseError, match=f"column='{column}'"):
        load_traces(path)
    found = [(c.id, c["trace"].steps) for c in load_traces(path, column=column)]
    assert found == [("a", (STEP,)), ("b", (STEP,))]
    with pytest.raises(CaseError, match="anything in tikcet"):
        load_traces(path, column="tikcet")


def test_one_conversation_needs_no_id():
    rows = [
        message | {"id": n, "time": n // 2, "language": "de"}
        for n, message in enumerate([USER, ANSWER, USER, ANSWER])
    ]
    (case,) = load_traces(as_csv(rows))
    assert len(case["trace"].messages) == 4


def test_messages_with_a_blank_id_are_not_a_conversation():
    ids = ["a", "a", "b 1", ""]
    rows = [m | {"chat_id": id} for m, id in zip([USER, ANSWER] * 2, ids, strict=True)]
    with pytest.warns(UserWarning):
        log = load_traces(as_csv(rows))
    assert [case.id for case in log] == ["a"]
    assert "no conversation id" in log.unreadable[1]
