"""Larkspur Air's agent for a chat of several turns, and a model that plays a passenger.

A chat is a list of messages in OpenAI's format. The first lists the flights on offer.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from ..core.text import as_text, parsed
from ..core.trace import Message, ToolCall
from ..models.messages import chat
from ..models.model import Model, load_prompt
from .loop import Conversation, Tool

Chat = Sequence[Message]
GREETING = "Hello, how can I help?"


@dataclass(frozen=True)
class Turn:
    """One message from the passenger, and what came of it."""

    said: str
    reply: str
    booked: str = ""  # the day that is booked once the turn is over, if any
    calls: Sequence[str] = ()  # the days that the agent booked during it
    context: Chat = ()  # all that the agent was given, ending with `said`

    def __repr__(self) -> str:
        return f"Turn(said={self.said!r}, reply={self.reply!r}, booked={self.booked!r})"


def agent(
    model: Model, prompt: str = "conversations/agent", guard: bool = False
) -> Callable[[Chat], list[Message]]:
    """An agent that takes the chat so far, and returns it with its own messages added.

    Args:
        model: The model that chooses each step.
        prompt: Its instructions, as a file or the name of a bundled prompt.
        guard: Whether to take `book` away for any message that has a question mark.

    Example:
        flights = {"role": "system", "content": "Monday, direct, $60"}
        agent(model)([flights, {"role": "user", "content": "Book Monday."}])
    """
    instructions = load_prompt(prompt)

    def rebooking_agent(messages: Chat) -> list[Message]:
        offer, *earlier, latest = messages
        flights = offer["content"].split("; ")
        system = "\n".join([instructions, "Flights:", *flights])
        history = [{"role": "system", "content": system}, *map(_as_step, earlier)]
        tools = [] if guard and "?" in latest["content"] else [_booking_tool(flights)]
        reply = Conversation(model, tools, history).say(latest["content"])
        used = [message for step in reply.steps or () for message in _as_messages(step)]
        return [*messages, *used, {"role": "assistant", "content": str(reply)}]

    return rebooking_agent


def passenger(model: Model) -> Callable[[str, Chat], str]:
    """A simulated user: given its goal and the chat so far, it writes its next message.

    It sees what a passenger would, so neither the list of flights nor the tool calls.

    Args:
        model: The model that plays the passenger.

    Example:
        passenger(model)("You want the direct flight.", [])
    """
    instructions = load_prompt("conversations/passenger")

    def next_message(goal: str, messages: Chat) -> str:
        seen = list(chat(f"{instructions}\nYour goal: {goal}", GREETING))
        for turn in turns(messages):
            # To this model, the passenger's words are its own, so the roles swap.
            seen.append({"role": "assistant", "content": turn.said})
            seen.append({"role": "user", "content": turn.reply})
        return model.ask(seen, **model.unless_set(max_tokens=80))

    return next_message


def turns(messages: Chat) -> list[Turn]:
    """Split a chat into turns. A last message that got no reply is not one.

    Args:
        messages: The chat, such as an output's `.messages`.

    Example:
        turns(output.messages)[-1].booked
    """
    found: list[Turn] = []
    context: list[Message] = []
    calls: list[str] = []
    booked = ""
    for place, message in enumerate(messages, 1):
        if message["role"] == "user":
            context, calls = list(messages[:place]), []
        elif message["role"] == "tool":
            result = parsed(message["content"])
            if isinstance(result, dict) and "booked" in result:
                booked = result["booked"]
                calls.append(booked)
        elif message["role"] == "assistant" and not message.get("tool_calls"):
            said = context[-1]["content"]
            found.append(Turn(said, message["content"], booked, calls, context))
    return found


def show(messages: Chat) -> None:
    """Print a chat, with each booking that was really made.

    Args:
        messages: The chat, such as an output's `.messages`.

    Example:
        show(run.outputs()["chat-01"].messages)
    """
    print("Flights:", messages[0]["content"])
    for number, turn in enumerate(turns(messages), 1):
        _print(f"{number} passenger:", turn.said)
        for day in turn.calls:
            _print("", f"[books {day}]")
        _print("agent:", turn.reply)
    if messages[-1]["role"] == "user":
        _print("passenger:", messages[-1]["content"])


def _print(speaker: str, text: str) -> None:
    print(f"{speaker:>12}", f"\n{'':13}".join(wrap(text.strip(), 72)))


def _booking_tool(flights: Sequence[str]) -> Tool:
    days = [flight.partition(",")[0] for flight in flights]

    def book(day: str) -> dict[str, str]:
        # The model often gives the whole flight where only its day was asked for.
        named = [name for name in days if name.lower() in day.lower()]
        if len(named) != 1:
            raise LookupError("name one day that has a flight")
        return {"booked": named[0]}

    return book


def _as_messages(step: ToolCall) -> list[Message]:
    function = {"name": step.name, "arguments": as_text(step.arguments)}
    call = {"type": "function", "function": function}
    result = {"error": step.error} if step.error else step.result
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": as_text(result)},
    ]


def _as_step(message: Message) -> dict[str, Any]:
    """An earlier message in the form that `Conversation` uses with the model."""
    if message["role"] == "user":
        return {"role": "user", "content": message["content"]}
    if message["role"] == "tool":
        return {"role": "user", "content": f"Result: {message['content']}"}
    step = {"tool": "answer", "input": message["content"]}
    if calls := message.get("tool_calls"):
        step = {
            "tool": "book",
            "input": parsed(calls[0]["function"]["arguments"])["day"],
        }
    return {"role": "assistant", "content": json.dumps(step, ensure_ascii=False)}
