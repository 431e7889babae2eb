"""Lesson 15's system: the assistant of Alder Street Library."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ..core.trace import Trace
from ..models.messages import chat
from ..models.model import Model, load_prompt
from ..settings import DATA
from .loop import Conversation, Tool, opening

FOLDER = DATA / "library"
RECORDS = json.loads((FOLDER / "records.json").read_bytes())
DIMENSIONS = json.loads((FOLDER / "dimensions.json").read_bytes())
Agent = Callable[[str], Trace]


# The model reads each tool's docstring.
def find_book(title: str) -> Any:
    """input is a title. Gives the copies on the shelf."""
    return {"copies": _entry("copies on the shelf", title)}


def renew(title: str) -> Any:
    """input is a title. Renews the member's loan."""
    if _entry("loans", title) == "reserved":
        raise PermissionError("another member is waiting")
    # The records stay as they are, so that no case affects another.
    return {"due": "26 May"}


def hours(day: str) -> Any:
    """input is a day. Gives the opening hours."""
    return {"hours": _entry("hours", day)}


TOOLS = [find_book, renew, hours]


def agent(
    model: Model, tools: Sequence[Tool] = TOOLS, rule: str = "", example: str = ""
) -> Agent:
    """A system to evaluate: it answers one message, and returns its steps too.

    Args:
        model: The model that chooses each step.
        tools: Functions of one text. The prompt lists each with its docstring.
        rule: A sentence to add to the prompt.
        example: The name of a bundled prompt, whose worked example is added.

    Example:
        agent(ev.Model("granite-3.3-2b"))("Is Owl Street available?").steps
    """
    system, *examples = opening("library/agent")
    listed = "\n".join(f"{tool.__name__}: {tool.__doc__}" for tool in tools)
    system["content"] = (
        f"{system['content'].replace('{tools}', listed)}\n{rule}".strip()
    )
    if example:
        examples += opening(example)[1:]

    def library_agent(message: str) -> Trace:
        return Conversation(model, tools, [system, *examples]).say(message)

    return library_agent


def writer(model: Model) -> Callable[[str, str], str]:
    """A function of a tone and a goal, which has a model word a member's message.

    Args:
        model: The model that writes.

    Example:
        writer(ev.Model("smollm3-3b"))("terse", "pay a fine")
    """
    instructions = load_prompt("library/writer")

    def write(tone: str, goal: str) -> str:
        messages = chat(instructions, f"Tone: {tone}. Goal: {goal}.\nMessage:")
        return model.ask(messages, max_tokens=60).strip()

    return write


def _entry(table: str, key: str) -> Any:
    for name, value in RECORDS[table].items():
        if name.casefold() == key.strip().casefold():
            return value
    raise LookupError("not found")
