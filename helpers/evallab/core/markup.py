"""Small pieces of HTML and Markdown. All that is not yet `Html` is escaped."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

from .redaction import scrub
from .text import as_text

LINE = "1px solid rgba(128, 128, 128, 0.4)"  # grey reads on light and dark themes alike
PARAGRAPH = "margin:6px 0;line-height:1.45"
PROSE = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.45;text-align:start"
_CELL = f"text-align:left;vertical-align:top;padding:4px 10px;border-bottom:{LINE};"
_TABLE = (
    "border-collapse:collapse;line-height:1.45;margin:4px 0 10px 0;table-layout:auto;"
)


class Html(str):
    """Markup that this package built."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        """The words alone, for a terminal."""
        lines = re.sub(r"</(p|div|td|th|summary)>|<div\b[^>]*>", "\n", self)
        return re.sub(
            r"\n\s*\n", "\n", html.unescape(re.sub("<[^>]+>", "", lines))
        ).strip()


def showable(value: Any) -> str:
    """Any value as text, with keys hidden and no half of a character."""
    return scrub(as_text(value)).encode(errors="replace").decode()


def escape(value: Any, limit: int | None = None) -> Html:
    """Any value as text in a page, cut to `limit` characters, with keys hidden."""
    if isinstance(value, Html):
        return value
    text = showable(value)
    if limit and len(text) > limit:
        text = text[:limit].rstrip() + "…"
    # MathJax cannot pair delimiters that stand in elements of their own.
    return Html(
        html.escape(text)
        .replace("$", "<span>$</span>")
        .replace("\\", "<span>\\</span>")
    )


def tag(name: str, /, *children: Any, **attributes: Any) -> Html:
    """An element. Write `class_` for class, and `data_x` for data-x."""
    opening = name
    for key, value in attributes.items():
        if value not in ("", None):
            key = key.rstrip("_").replace("_", "-")
            opening += f' {key}="{html.escape(scrub(str(value)))}"'
    return Html(f"<{opening}>{''.join(map(escape, children))}</{name}>")


def join(parts: Iterable[Any]) -> Html:
    return Html("".join(map(escape, parts)))


def paragraph(*children: Any) -> Html:
    return tag("p", *children, style=PARAGRAPH)


def block(text: Any) -> Html:
    """Text with its line breaks kept, in the direction that its script is read."""
    return tag("div", escape(text), style=PROSE, dir="auto")


def folded(summary: Any, content: Html, is_open: bool = False, **more: Any) -> Html:
    """Content that a reader opens. `more` holds further attributes."""
    heading = tag("summary", summary, style="cursor:pointer;display:list-item")
    return tag("details", heading, content, open="open" if is_open else "", **more)


def table(
    headings: Sequence[Any], rows: Iterable[Sequence[Any]], style: str = ""
) -> Html:
    head = tag("tr", *(tag("th", heading, style=_CELL) for heading in headings))
    body = [tag("tr", *(tag("td", cell, style=_CELL) for cell in row)) for row in rows]
    return tag("table", tag("thead", head), tag("tbody", *body), style=_TABLE + style)


def inert(text: Any) -> str:
    """One line of Markdown that shows this text, and makes no markup or link of it."""
    return re.sub(
        r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.",
        r"\\\g<0>",
        " ".join(scrub(as_text(text)).split()),
    )
