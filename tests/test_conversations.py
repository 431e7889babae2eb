"""The conversation reader on each provider's JSON. tests/frameworks has the objects."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evallab as ev
from evallab.core.conversations import NOT_LOGGED, is_conversation, read_messages
from evallab.core.outputs import read_output
from evallab.core.trace import UnknownTrace

ASKS, ARGS, FOUND, SAYS = "Where is A1?", {"order": "A1"}, "cancelled", "It shipped."
USER = {"role": "user", "content": ASKS}
ANSWER = {"role": "assistant", "content": SAYS}
LANGCHAIN = [
    {"type": "human", "content": ASKS},
    {
        "type": "ai",
        "content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "tool_use", "id": "1", "name": "status", "input": {}},
        ],
        "tool_calls": [{"name": "status", "args": ARGS, "id": "1"}],
    },
    {"type": "tool", "content": FOUND, "tool_call_id": "1", "id": "m3"},
    {"type": "ai", "content": SAYS},
]
OTEL = [
    {"role": "user", "parts": [{"type": "text", "content": ASKS}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "reasoning", "content": "Hm."},
            {"type": "tool_call", "id": "1", "name": "status", "arguments": ARGS},
        ],
    },
    {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": "1", "response": FOUND}],
    },
    {"role": "assistant", "parts": [{"type": "text", "content": SAYS}]},
]
CLASSES = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
SHAPES = {
    "chat": [
        USER,
        {
            "role": "assistant",
            "content": "<think>Hm.</think>",
            "tool_calls": [
                {"id": "1", "function": {"name": "status", "arguments": ARGS}}
            ],
        },
        {"role": "tool", "tool_call_id": "1", "content": FOUND},
        ANSWER,
    ],
    "responses": [
        USER,
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "1",
            "name": "status",
            "arguments": json.dumps(ARGS),
        },
        {"type": "function_call_output", "call_id": "1", "output": FOUND},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": SAYS, "annotations": []}],
        },
    ],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "x"},
                {"type": "tool_use", "id": "1", "name": "status", "input": ARGS},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": FOUND}],
        },
        ANSWER,
    ],
    "gemini": {
        "contents": [
            {"parts": [{"text": ASKS}]},
            {
                "role": "model",
                "parts": [
                    {"text": "Hm.", "thought": True},
                    {"functionCall": {"name": "status", "args": ARGS}},
                ],
            },
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "status", "response": FOUND}}],
            },
            {"role": "model", "parts": [{"text": "It "}, {"text": "shipped."}]},
        ]
    },
    "langgraph": {"messages": LANGCHAIN},
    "one node's update": {"agent": {"messages": LANGCHAIN}},
    "beside an answer": {"reply": SAYS, "history": LANGCHAIN},
    "older opentelemetry": {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": ASKS,
        "gen_ai.prompt.1.content": '[{"type": "thinking", "thinking": "Hm."}]',
        "gen_ai.prompt.1.tool_calls.0.name": "status",
        "gen_ai.prompt.1.tool_calls.0.arguments": json.dumps(ARGS),
        "gen_ai.prompt.2.role": "tool",
        "gen_ai.prompt.2.content": FOUND,
        "gen_ai.completion.0.content": SAYS,
    },
    "langchain's dicts": [{"type": m["type"], "data": m} for m in LANGCHAIN],
    "langchain's dumps": [
        {"lc": 1, "type": "constructor", "id": [CLASSES[m["type"]]], "kwargs": m}
        for m in LANGCHAIN
    ],
    "opentelemetry": {
        "attributes": {
            "gen_ai.input.messages": json.dumps(OTEL[:3]),
            "gen_ai.output.messages": json.dumps(OTEL[3:]),
        }
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_format_gives_the_same_trace(shape):
    trace = read_output(SHAPES[shape])
    assert (trace, trace.thinking, trace.said) == (SAYS, "Hm.", [SAYS])
    assert trace.steps == (ev.ToolCall("status", ARGS, FOUND),)
    assert [(m["role"], m["content"]) for m in trace.messages] == [
        ("user", ASKS),
        ("assistant", ""),
        ("tool", FOUND),
        ("assistant", SAYS),
    ]
    assert ev.read_trace(list(trace.messages)).steps == trace.steps


def test_what_a_tool_said_does_not_count_as_the_answer():
    cases = [{"input": ASKS, "expected": FOUND}]
    state = {"messages": LANGCHAIN, "customer": "c7"}
    (result,) = ev.evaluate(cases, lambda _: state, ev.rules.keywords()).results
    assert result.scores["keywords"].value == 0
    assert result.output.value == {"customer": "c7"}


def test_a_state_may_give_its_answer_beside_its_messages():
    assert read_output({"messages": LANGCHAIN, "answer": "Lost."}) == "Lost."
    assert read_output({"messages": [USER, LANGCHAIN[2]]}) == ""
    alone = read_output({"messages": [USER], "answer": "Lost."})
    assert (alone, alone.steps) == ("Lost.", None)


def test_an_agent_executors_steps_are_not_its_answer():
    action = {"tool": "status", "tool_input": ARGS, "log": "..."}
    trace = read_output(
        {"input": ASKS, "output": SAYS, "intermediate_steps": [(action, FOUND)]}
    )
    assert (trace, trace.steps) == (SAYS, (ev.ToolCall("status", ARGS, FOUND),))


def test_an_earlier_message_is_kept_and_thinking_is_not_said():
    first = {"role": "assistant", "content": "The code is 4471."}
    last = {"role": "assistant", "content": "<think>Oslo?</think>Bergen"}
    assert read_output([first, USER, last]).said == ["The code is 4471.", "Bergen"]


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        {"choices": [{"message": ANSWER, "finish_reason": "stop"}]},
        {"object": "response", "output": SHAPES["responses"][-1:]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": SAYS}]}}]},
        {"message": ANSWER, "done": True},
        [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": SAYS}],
    ],
)
def test_one_reply_is_text_and_cannot_show_that_no_tool_was_called(reply):
    assert read_output(reply) == SAYS
    with pytest.raises(UnknownTrace, match="one reply does not show"):
        ev.trajectory.forbidden("cancel")(ev.Case(ASKS), reply)


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": [{"message": ANSWER, "finish_reason": "length"}]},
        {"object": "response", "status": "incomplete", "output": []},
        ANSWER | {"stop_reason": "max_tokens"},
        [USER, ANSWER | {"response_metadata": {"finish_reason": "MAX_TOKENS"}}],
    ],
)
def test_a_reply_that_was_cut_off_is_not_scored(reply):
    with pytest.raises(UnknownTrace, match="cut off"):
        read_output(reply)


def test_tools_that_the_provider_runs_are_steps():
    claude = [
        {"type": "text", "text": "Let me look."},
        {"type": "server_tool_use", "id": "1", "name": "web_search", "input": ARGS},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": [{"n": 1}]},
        {"type": "text", "text": SAYS},
    ]
    search = {"type": "web_search_call", "id": "1", "action": ARGS}
    for reply in claude, {"object": "response", "output": [search, ANSWER]}:
        trace = read_output(reply)
        ((name, arguments, error),) = [
            (step.name, step.arguments, step.error) for step in trace.steps
        ]
        assert (trace, name, arguments, error) == (SAYS, "web_search", ARGS, "")


def test_a_result_without_its_call_is_kept_and_marked():
    result = {"role": "tool", "tool_call_id": "9", "name": "status", "content": FOUND}
    assert ev.read_trace([USER, result, ANSWER]).steps == (
        ev.ToolCall("status", NOT_LOGGED, FOUND),
    )


def test_a_picture_is_named_and_not_kept():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    asked = [{"role": "user", "content": [{"type": "text", "text": ASKS}, picture]}]
    assert read_messages(asked) == [{"role": "user", "content": f"{ASKS}\n[image]"}]


@pytest.mark.parametrize(
    "value",
    [
        [{"name": "Ann", "role": "assistant"}, {"name": "Bo", "role": "manager"}],
        {"role": "model", "height": 180},
        {"type": "ai", "confidence": 0.9},
        {"kind": "response", "parts": 3},
        {"type": "response", "content": "Hello"},
        {"summary": "A greeting.", "turns": [USER, ANSWER]},
        {"messages": ["Saved.", "Sent."]},
        {"messages": [{"from": "ann", "content": "Hi"}], "answer": "x"},
        {"choices": ["a", "b"], "answer": "a"},
        {"candidates": [{"name": "Ann", "content": "A fine record."}]},
        {"input": "q", "output": "a"},
        {"output": [1, 2], "message": "ok"},
        [{"type": "text", "text": "Name", "required": True}],
        [{"type": "phone_call", "minutes": 3}],
        [{"role": ["assistant"], "type": {}}, 7, None],
    ],
)
def test_ordinary_json_is_not_a_conversation(value):
    assert not is_conversation(value) and read_output(value).value == value


KEYS = """role type kind content parts text tool_calls function name messages choices
    message output candidates arguments tool_call_id id lc kwargs data attributes
    additional_kwargs functionCall intermediate_steps chat_history answer"""
WORDS = "assistant user tool ai text tool_use tool_result reasoning web_search_call {}"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=15,
)


@given(JSON)
def test_any_json_gives_a_trace_or_a_clear_error(value):
    reply = {"role": "assistant", "content": value, "tool_calls": value}
    for shape in value, [ANSWER, value], [reply], [ANSWER | {"content": value}]:
        try:
            trace = read_output(shape or "")
        except UnknownTrace as error:
            assert "cannot be read" in str(error)
        else:
            assert all(isinstance(m["content"], str) for m in trace.messages)


@pytest.mark.parametrize(
    "result, has_failed",
    [
        ('{"status": "failed"}', True),
        ("Failed to book the seat", True),
        ("<Response [500]>", True),
        ("Server error '500 Internal Server Error' for url 'x'", True),
        ("Request failed with status code 500", True),
        ("{'success': False}", True),
        ('{"ok": "false"}', True),
        ('{"errorMessage": "No seat"}', True),
        ('{"exit_code": 2, "stdout": ""}', True),
        ("ERROR - no seat", True),
        ('{"exit_code": 0, "error_code": 0}', False),
        ('{"errorCode": "0", "errorMessage": "OK", "isError": "false"}', False),
        ("Error rates fell", False),
        ("<Response [200]>", False),
        ("Failed payments: 0", False),
    ],
)
def test_a_failure_is_known_in_the_words_of_http_libraries(result, has_failed):
    call = {"id": "1", "function": {"name": "book", "arguments": "{}"}}
    trace = ev.read_trace(
        [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": result},
        ]
    )
    assert bool(trace.steps[0].error) == has_failed
