"""Measure the shape of a text: its words, and its Markdown structure."""

import math
import re
from collections import Counter
from typing import Any

_WORD = re.compile(r"[^\W_][^\s—]*")  # a dash, a bullet or a table's rule is not one
# Scripts that set no space between words, with the fewest and the most characters
# that a word has on average in a sentence. The range is wide on purpose.
_UNSPACED = [
    (re.compile("[\u3040-\u30ff\u3400-\u9fff]+"), 1.2, 3),  # Chinese, Japanese
    # Thai, Lao, Burmese, Khmer
    (re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"), 3, 7),
]


def word_count(text: str) -> tuple[int, int]:
    """The fewest and the most words that a text holds. They differ only for scripts
    with no spaces, where words can only be estimated."""
    fewest = most = 0
    for script, shortest, longest in [] if text.isascii() else _UNSPACED:
        if characters := sum(map(len, script.findall(text))):
            fewest += math.ceil(characters / longest)
            most += math.ceil(characters / shortest)
            text = script.sub(" ", text)
    words = len(_WORD.findall(text))
    return fewest + words, most + words


def outline(text: str) -> tuple[list[str], Counter[str]]:
    """A Markdown text's headings, and its count of list items, code blocks and tables."""
    import pyromark

    headings: list[list[str]] = []
    counts: Counter[str] = Counter()
    in_heading = False
    source = text.encode(errors="replace").decode()  # it takes no lone surrogate
    events: Any = pyromark.events(source, options=pyromark.Options.ENABLE_TABLES)
    for event in events:
        match event:
            case {"Start": "Item"}:
                counts["list items"] += 1
            case {"Start": {"CodeBlock": {"Fenced": _}}}:
                counts["code blocks"] += 1
            case {"Start": {"Table": _}}:
                counts["tables"] += 1
            case {"Start": {"Heading": _}}:
                in_heading = True
                headings.append([])
            case {"End": {"Heading": _}}:
                in_heading = False
            case {"Text": words} | {"Code": words} if in_heading:
                headings[-1].append(words)
    return ["".join(parts) for parts in headings], counts
