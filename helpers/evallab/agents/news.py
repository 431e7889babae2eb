"""A news agent for the town of Eastmere."""

import json
from collections.abc import Callable
from typing import Any

from ..cases.golden import Cases, load_cases
from ..core.case import Case
from ..core.text import as_text
from ..core.trace import ToolCall, Trace
from ..grounding import Supported
from ..models.model import Model
from ..settings import DATA
from .loop import Conversation, look_up, opening

SECTIONS = json.loads((DATA / "news" / "articles.json").read_text(encoding="utf-8"))
ARTICLES = {
    article["id"]: article for section in SECTIONS.values() for article in section
}


def top_headlines(category: str) -> Any:
    articles = look_up(SECTIONS, category, "category")
    return [
        {name: article[name] for name in ("id", "headline", "source")}
        for article in articles
    ]


def get_article(id: str) -> Any:
    return {name: look_up(ARTICLES, id, "article")[name] for name in ("text", "source")}


def as_prose(result: Any) -> str:
    """A tool's result as plain sentences, which a small judge reads better than JSON."""
    stories = result if isinstance(result, list) else [result]
    return " ".join(
        value.rstrip(".") + "." for story in stories for value in story.values()
    )


def converse(model: Model, request: str) -> tuple[Conversation, Trace]:
    """Each line of a request is a turn of the user's. The trace is that of the last."""
    conversation = Conversation(
        model, [top_headlines, get_article], opening("news/agent")
    )
    *earlier, last = [conversation.say(turn) for turn in request.split("\n")]
    # An answer may cite a source that a tool gave in an earlier turn.
    results = [step.result for turn in earlier for step in turn.steps or ()]
    last.messages = tuple({"role": "tool", "content": as_text(r)} for r in results if r)
    return conversation, last


def agent(model: Model) -> Callable[[str], Trace]:
    """A system to evaluate: it takes a reader's request and returns a trace.

    Args:
        model: The model that chooses each step.

    Example:
        agent(ev.Model())("What are today's business headlines?").steps
    """

    def news_agent(request: str) -> Trace:
        return converse(model, request)[1]

    return news_agent


def edited(model: Model, editor: Supported, rounds: int = 2) -> Callable[[str], Trace]:
    """The same agent with an editor, who sends back a draft that it doubts.

    Args:
        model: The model that writes.
        editor: A scorer from `ev.grounding.supported`.
        rounds: The most revisions that it may ask for.

    Example:
        edited(model, ev.grounding.supported(model, show=as_prose))
    """

    def edited_agent(request: str) -> Trace:
        conversation, draft = converse(model, request)
        for _ in range(rounds):
            verdicts = editor.verdicts(draft)
            doubted = [statement for statement, verdict in verdicts if not verdict]
            if verdicts and not doubted:
                break
            fault = (
                f"The results do not support this: {' '.join(doubted)}"
                if doubted
                else "That is empty."
            )
            revised = conversation.say(
                f"Editor: {fault}\nAnswer again, with only what the tools gave."
            )
            steps = [*(draft.steps or ()), *(revised.steps or ())]
            draft = Trace(revised, steps, messages=draft.messages)
        return draft

    return edited_agent


def known_statements(split: str) -> Cases:
    """Constructed statements, each `supported` or not by what its `read` names."""
    return load_cases(DATA / "news" / "statements.csv", split=split)


def as_trace(statement: Case) -> Trace:
    """A known statement as if the agent had made it, after reading its source."""
    tool = top_headlines if statement["read"] in SECTIONS else get_article
    return Trace(
        statement.input, [ToolCall(tool.__name__, result=tool(statement["read"]))]
    )
