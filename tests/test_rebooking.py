"""Lesson 17's agent and passenger, against a mock server."""

import json

import evallab as ev
from evallab.agents import rebooking

FLIGHTS = {"role": "system", "content": "Monday, direct, $60; Friday, via Rome, $25"}


def serving(serve, *steps):
    replies = (json.dumps({"tool": tool, "input": given}) for tool, given in steps)
    server = serve(lambda request: next(replies))
    return server, ev.Model(f"agent@{server.url}")


def chat_with(agent, *lines):
    messages = [FLIGHTS]
    for line in lines:
        messages = agent([*messages, {"role": "user", "content": line}])
    return messages


def test_a_booking_stands_until_another_succeeds(serve):
    _, model = serving(
        serve,
        *[("book", "friday, via Rome"), ("answer", "Booked.")],
        *[("book", "Monday or Friday"), ("answer", "Booked Monday.")],
        *[("book", "Monday"), ("answer", "Moved.")],
    )
    messages = chat_with(rebooking.agent(model), "Friday.", "Either.", "Monday.")
    turns = rebooking.turns(ev.read_trace(messages).messages)
    assert [turn.booked for turn in turns] == ["Friday", "Friday", "Monday"]
    assert [turn.calls for turn in turns] == [["Friday"], [], ["Monday"]]


def test_a_turns_context_asks_the_model_what_the_conversation_did(serve):
    server, model = serving(
        serve, ("book", "Friday"), ("answer", "Booked."), ("answer", "$25.")
    )
    agent = rebooking.agent(model)
    messages = chat_with(agent, "Friday.", "How much?")
    last = rebooking.turns(ev.read_trace(messages).messages)[-1]
    assert agent(last.context)[-1]["content"] == "$25."
    assert len(server.requests) == 3


def test_the_passenger_sees_neither_the_flights_nor_the_tool_calls(serve):
    _, model = serving(serve, ("book", "Friday"), ("answer", "Booked."))
    messages = chat_with(rebooking.agent(model), "The cheap one.")
    server = serve(lambda request: "DONE")
    rebooking.passenger(ev.Model(f"user@{server.url}"))("Pay little.", messages)
    sent = server.requests[0]["messages"]
    assert "Friday" not in str(sent)
    assert sent[-2:] == [
        {"role": "assistant", "content": "The cheap one."},
        {"role": "user", "content": "Booked."},
    ]
