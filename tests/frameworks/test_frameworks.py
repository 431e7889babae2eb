"""Real libraries talk to a mock server, and evallab reads, replays and gates them."""

import json
import re
from pathlib import Path

import anthropic
import openai
import pydantic
import pytest
from google import genai
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.documents import Document
from langchain_core.load import dumpd
from langchain_core.messages import messages_to_dict
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import evallab as ev
import scripted
from evallab.core.outputs import read_output
from evallab.release import accept_baseline
from scripted import Raw, completion, in_turn

ASKS, ARGS, SAYS = "Where is A1?", {"order": "A1"}, "It shipped."
USER = {"role": "user", "content": ASKS}
STEP = ev.ToolCall("status", ARGS, "cancelled")


class Ticket(pydantic.BaseModel):
    order: str


def status(order: str) -> str:
    """Say where an order is."""
    return "cancelled"


def shop(request):
    """Calls each tool that is offered once, and then answers."""
    done = sum(message["role"] == "tool" for message in request["messages"])
    tools = [tool["function"]["name"] for tool in request.get("tools", [])]
    usage = {"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13}
    if done < len(tools):
        function = {"name": tools[done], "arguments": json.dumps(ARGS)}
        call = {"id": f"c{done}", "type": "function", "function": function}
        reply = completion(None, "tool_calls", usage=usage, tool_calls=[call])
    else:
        reply = completion(SAYS, usage=usage)
    reply.body |= {"id": "r", "object": "chat.completion", "created": 1, "model": "m"}
    reply.body["choices"][0]["index"] = 0
    return reply


def for_pydantic_ai(model):
    provider = OpenAIProvider(openai_client=model.async_client())
    return OpenAIChatModel(model.id, provider=provider)


def for_langchain(model, **options):
    client, async_client = model.client(), model.async_client()
    return ChatOpenAI(
        model=model.id,
        api_key="unused",
        root_client=client,
        client=client.chat.completions,
        root_async_client=async_client,
        async_client=async_client.chat.completions,
        **options,
    )


def read(*forms):
    """The answer and the steps, which every form of a conversation must agree on."""
    first, *others = [(str(t), t.steps) for t in map(read_output, forms)]
    assert all(other == first for other in others), (first, others)
    return first


def test_openai_chat_and_responses(serve):
    call = {"type": "function_call", "call_id": "c", "name": "status"}
    thought = {"type": "reasoning", "id": "t", "summary": []}
    text = {"type": "output_text", "text": SAYS, "annotations": []}
    outputs = [
        [thought, call | {"arguments": json.dumps(ARGS)}],
        [{"type": "message", "id": "m", "role": "assistant", "content": [text]}],
    ]
    bodies = [Raw({"object": "response", "output": each}) for each in outputs]
    url = serve(in_turn(*bodies, SAYS)).url
    client = openai.OpenAI(base_url=url, api_key="unused")
    asking, answer = (client.responses.create(model="m", input=ASKS) for _ in "12")
    result = {"type": "function_call_output", "call_id": "c", "output": "cancelled"}
    assert read([USER, *asking.output, result, *answer.output]) == (SAYS, (STEP,))
    assert read(asking, asking.to_dict()) == ("", (ev.ToolCall("status", ARGS),))
    chat = client.chat.completions.create(model="m", messages=[USER])
    assert read(answer, chat, chat.model_dump(), chat.choices[0].message) == (
        SAYS,
        None,
    )


def test_anthropic(serve):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    call = {"type": "tool_use", "id": "c", "name": "status", "input": ARGS}
    bodies = [
        Raw({"type": "message", "role": "assistant", "content": content})
        for content in ([thought, call], [{"type": "text", "text": SAYS}])
    ]
    client = anthropic.Anthropic(base_url=serve(in_turn(*bodies)).url, api_key="unused")
    asking, answer = (
        client.messages.create(model="m", max_tokens=9, messages=[USER]) for _ in "12"
    )
    failed = {"type": "tool_result", "tool_use_id": "c", "content": "down"}
    messages = [
        USER,
        {"role": "assistant", "content": asking.content},
        {"role": "user", "content": [failed | {"is_error": True}]},
        answer,
    ]
    assert read(messages) == (SAYS, (ev.ToolCall("status", ARGS, error="down"),))
    assert ev.read_trace(messages).thinking == "Hm."
    assert read(answer, answer.model_dump(), answer.content) == (SAYS, None)


def test_gemini_with_its_own_tool_loop(serve):
    call = {
        "functionCall": {"name": "status", "args": ARGS},
        "thoughtSignature": "/w==",
    }
    bodies = [
        Raw({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
        for part in (call, {"text": SAYS})
    ]
    options = {"base_url": serve(in_turn(*bodies)).url}
    client = genai.Client(vertexai=False, api_key="unused", http_options=options)
    chat = client.chats.create(model="m", config={"tools": [status]})
    response = chat.send_message(ASKS)
    step = ev.ToolCall("status", ARGS, {"result": "cancelled"})
    assert read(response, response.to_json_dict(), chat.get_history()) == (
        SAYS,
        (step,),
    )


def test_a_langgraph_agents_answer_is_not_what_its_tool_said(serve):
    agent = create_agent(for_langchain(serve(shop).model()), [status])
    state = agent.invoke({"messages": ASKS})
    messages = state["messages"]
    forms = [state, messages, dumpd(state), messages_to_dict(messages)]
    assert read(*forms) == (SAYS, (STEP,))
    assert read(messages[-1]) == (SAYS, None)
    cases = [{"input": ASKS, "expected": "cancelled"}]
    run = ev.evaluate(
        cases, lambda q: agent.invoke({"messages": q}), ev.rules.keywords()
    )
    assert run.mean().mean == 0
    with_documents = read_output(state | {"documents": [Document("A1 is lost.")]})
    assert with_documents.documents[0]["page_content"] == "A1 is lost."


def test_structured_output_is_the_answer_and_not_a_step(serve):
    model = serve(shop).model()
    graph = create_agent(
        for_langchain(model), [status], response_format=ToolStrategy(Ticket)
    )
    agent = Agent(for_pydantic_ai(model), tools=[status], output_type=Ticket)
    result = agent.run_sync(ASKS)
    saved = json.loads(result.all_messages_json())
    forms = [result, result.all_messages(), saved, graph.invoke({"messages": ASKS})]
    assert read(*forms) == (json.dumps(ARGS), (STEP,))
    assert read_output(result).value == ARGS


def test_a_tool_that_asks_pydantic_ai_to_retry_has_failed(serve):
    def status(order: str) -> str:
        raise ModelRetry("no such order")

    result = Agent(for_pydantic_ai(serve(shop).model()), tools=[status]).run_sync(ASKS)
    assert "no such order" in ev.read_trace(result).steps[0].error


def test_opentelemetry_spans_as_objects_and_as_a_log(serve):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracing = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    model = for_pydantic_ai(serve(shop).model())
    agent = Agent(model, tools=[status], capabilities=[tracing])
    questions = [ASKS, "And A1?"]
    for question in questions:
        agent.run_sync(question)
    spans = exporter.get_finished_spans()
    assert read(*spans[-2:]) == (SAYS, (STEP,))
    Path("spans.json").write_text("\n".join(span.to_json() for span in spans))
    log = ev.load_traces("spans.json")
    found = [(case.input, case["trace"], case["trace"].steps) for case in log]
    assert found == [(question, SAYS, (STEP,)) for question in questions]
    assert log[0]["start_time"] < log[1]["start_time"]


def pydantic_ai_agent(model):
    agent = Agent(for_pydantic_ai(model), instructions="Be brief.", tools=[status])
    return lambda question: agent.run_sync(question)


def streaming_langchain_chain(model):
    prompt = ChatPromptTemplate([("system", "Be brief."), ("user", "{question}")])
    chain = prompt | for_langchain(model) | StrOutputParser()
    return lambda question: "".join(chain.stream({"question": question}))


@pytest.mark.parametrize(
    ("build", "calls"), [(pydantic_ai_agent, 2), (streaming_langchain_chain, 1)]
)
def test_an_app_is_recorded_once_and_gated_with_no_key_and_no_server(
    serve, monkeypatch, build, calls
):
    server = serve(shop)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-only-for-recording")
    cases = [{"input": f"Where is A{n}?", "expected": "shipped"} for n in range(24)]

    def run():
        return ev.evaluate(cases, build(ev.Model("openai/m")), ev.rules.keywords())

    accept_baseline(run(), "baseline.json")
    assert len(server.requests) == 24 * calls
    monkeypatch.delenv("OPENAI_API_KEY")
    server.close()
    replay = run()
    assert (
        ev.gate(
            replay, {"quality": {"keywords": 0.8}}, baseline="baseline.json"
        ).decision
        == "GO"
    )
    used = [(c.origin, c.prompt_tokens) for r in replay.results for c in r.calls]
    assert used == [("cached", 9)] * 24 * calls


def test_an_agent_with_its_own_client_works_as_an_async_system(serve, monkeypatch):
    # Connections that stay open are what tie a client to one event loop.
    monkeypatch.setattr(scripted._Handler, "protocol_version", "HTTP/1.1")
    provider = OpenAIProvider(base_url=serve(shop).url, api_key="unused")
    agent = Agent(OpenAIChatModel("m", provider=provider), tools=[status])

    async def app(question):
        return await agent.run(question)

    cases = [{"input": f"Where is A{n}?"} for n in range(12)]
    run = ev.evaluate(cases, app, ev.trajectory.required("status"))
    assert [r.scores["required"].value for r in run.results] == [1] * 12


def test_the_manuals_examples_run(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", serve(shop).url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-only-for-recording")
    page = Path(__file__).parents[2] / "docs" / "frameworks.md"
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["llm"].invoke(ASKS).content == SAYS
    assert names["run"].mean().mean == 1
