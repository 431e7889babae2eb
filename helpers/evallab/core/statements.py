"""Find all that could be a verdict in a judge's reply, and who says it.

A judge may quote the answer, and the answer may hold "Score: 5". So each statement
is marked as the judge's own or not, by where it stands. `verdicts` then decides.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .errors import CallFailed
from .thinking import split_thinking

Fields = list[tuple[str, Any]]  # a JSON object, with any repeated key kept

# The labels under which judges put a verdict.
_ANY_NAME = "score|rating|mark|verdict|winner|pass|passed|grade|result"
NAMES = tuple(_ANY_NAME.split("|"))

# Markdown, invisible characters, ticks and crosses.
_NOISE = re.compile(r"```\w*\n|[*`#\[\]\r\u200b-\u200d\u2060\ufeff\u2705\u274c]")
_TAGGED = re.compile(rf"<({_ANY_NAME})>([^<]*)</\1>")
_LABEL = re.compile(
    rf"(?<![\w-])(?P<name>{_ANY_NAME}|answer)(?P<quote>[\"']?)[ \t]*[:=]\s*"
    r"|(?<![\w-])(?:score|rating|verdict|winner)(?: is:? | ?\n)\s*"
    r"|\bI(?: would|'d)? (?:give|rate) (?:the answer|this answer|this|it) "
    r"(?:a )?(?:(?:score|rating) of )?",
    re.IGNORECASE,
)
# The judge's own verdict opens a clause. One in mid-sentence may be a quotation.
_CLAUSE_START = re.compile(
    r"(?:^|[\n{]|[\"'],|[.,;!?][\"')]? )[ \t-]*"
    r"(?:(?:here is|my|the|final|overall|so|therefore) )*\Z",
    re.IGNORECASE,
)
# What follows these words is a quotation, even on a line of its own.
_REPORTED = re.compile(
    r"\b(?:answer|response|output|text|it) "
    r"(?:says|states|reads|writes|contains|includes|ends with)(?: this)?:[\s\"'{]*\Z",
    re.IGNORECASE,
)
# A value runs to the end of its clause, so "3 or 4" and "3-4" are not read in part.
_VALUE_END = re.compile(
    r"\.(?!\d)|[\n;!}]|(?<=\d):\s"
    r"|,(?!\s?(?:\d+(?!\s?\w)|or\b|maybe|out of)|\d)"  # but not "3, 4" or "3, or 4"
    r"|\s(?:because|since|reason)\b"
    r"|\s\((?!or\b|maybe|[^)]*(?:of \d|/\d|scale|\bmax\w*\W+\d))"  # but not "4 (out of 10)"
    r"|(?:\s-\s|[\u2013\u2014])(?!\s*\d)",  # a dash, but not "3 - 4"
    re.IGNORECASE,
)
# "Yes, it is." opens with a verdict; "No tools are named" and "Pass: not quite" do not.
_OPENING = re.compile(
    r"(yes|no|pass|fail)(?:[.,!]| - | ?[\u2013\u2014]|: (?:the|it|this)\b)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\x00(\d+)\x00")  # stands for a JSON object, by its number
_MOST_BROKEN_OBJECTS = 20  # trying one can read to the end of the text


class Unreadable(CallFailed):
    """The judge's reply holds no single, valid verdict."""


@dataclass(frozen=True)
class Statement:
    """A possible verdict: "Score: 4" has the name "score" and the value "4"."""

    name: str
    value: str  # in lower case
    is_own: bool  # False if the judge may only be quoting it


@dataclass(frozen=True)
class Statements:
    labelled: list[Statement]
    unlabelled: list[Statement]
    has_own_json: bool
    reason: str


def read_statements(text: str) -> Statements:
    """All that could be a verdict in a reply, leaving out the judge's thinking."""
    # The objects come out first, so that a <think> inside one is only text.
    outline, objects = _without_objects(text)
    outline, _ = split_thinking(outline)
    if "<think>" in outline or "</think>" in outline:
        raise Unreadable("unreadable verdict: cannot tell where the thinking ends")

    pieces = _PLACEHOLDER.split(outline)
    passages, numbers = pieces[::2], pieces[1::2]
    prose = "\n".join(passages).strip()
    plain = _NOISE.sub("", _TAGGED.sub(r"\n\1: \2\n", prose)).strip()

    labelled, has_own_json, reason = list(_labelled(plain)), False, ""
    for before, number, after in zip(passages, numbers, passages[1:], strict=False):
        is_own = _stands_apart(before, after)
        has_own_json = has_own_json or is_own
        for key, value in objects[int(number)]:
            name = re.sub("^(final|overall)[ _]", "", key.lower())
            if name in NAMES:
                labelled.append(Statement(name, str(value).strip().lower(), is_own))
            elif is_own and name.startswith(("reason", "expla")):
                reason = str(value)
    return Statements(labelled, list(_unlabelled(plain)), has_own_json, reason or prose)


def _without_objects(text: str) -> tuple[str, list[Fields]]:
    """The text with a placeholder for each JSON object, and the objects."""
    # strict=False allows line breaks inside a string.
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=list)
    objects: list[Fields] = []
    outline, position, broken = [], 0, 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() < position:
            continue
        try:
            fields, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            broken += 1
            if broken > _MOST_BROKEN_OBJECTS:
                raise Unreadable("unreadable verdict: broken JSON") from None
            continue
        outline.append(text[position : opening.start()].replace("\x00", " "))
        outline.append(f"\x00{len(objects)}\x00")
        objects.append(fields)
        position = end
    outline.append(text[position:].replace("\x00", " "))
    return "".join(outline), objects


def _stands_apart(before: str, after: str) -> bool:
    """Whether an object begins its line, or ends a line such as "My verdict: ..."."""
    if _REPORTED.search(_NOISE.sub("", before[-80:])):
        return False
    lead = _NOISE.sub("", before.split("\n")[-1]).strip()
    rest = _NOISE.sub("", after.split("\n")[0]).strip()
    return lead in ("", "json") or (lead.endswith((":", ".")) and rest in ("", "."))


def _labelled(plain: str) -> Iterator[Statement]:
    """Each "Score: 4" in prose or in broken JSON."""
    for label in _LABEL.finditer(plain):
        after = plain[label.end() : label.end() + 80]
        value = _VALUE_END.split(after)[0].strip("\"' ")
        heads_a_list = "\n" in label[0] and after.startswith("1. ")
        if value and not heads_a_list:
            # A key in quotes begins at its opening quote.
            start = max(0, label.start() - len(label["quote"] or ""))
            before = plain, max(0, start - 40), start
            is_own = bool(_CLAUSE_START.search(*before)) and not _REPORTED.search(
                *before
            )
            name = label["name"] or ""
            yield Statement(name.lower(), value.strip().lower(), is_own)


def _unlabelled(plain: str) -> Iterator[Statement]:
    """The opening word, and each line. A first or last line is the judge's own."""
    if opening := _OPENING.match(plain):
        yield Statement("", opening[1].lower(), is_own=True)
    lines = plain.split("\n")
    for line in lines:
        value = line.strip("\"'() ").removesuffix(".").strip().lower()
        yield Statement("", value, is_own=line in (lines[0], lines[-1]))
