"""Find the sources that an answer cites."""

import re
from collections.abc import Collection

from .keywords import find, fold

_WORD = r"[A-ZÀ-ÖØ-ÞΑ-ΩА-Я][\w’'&-]*(?:\.\w+)*"
_NAME = rf"{_WORD}(?: (?:(?:of|the|for|de|&) )?{_WORD}){{0,8}}"
_ADDRESS = re.compile(
    r"""(?:https?://|\bwww\.|(?<![\w@./-])[a-z][a-z\d.-]+\.(?:com|org|gov|edu)\b)"""
    r"""[^\s<>()\[\]"'`*]*"""
)
_ATTRIBUTED = re.compile(
    r"\b(?i:according to|reported (?:by|in)|published (?:by|in))"
    rf" (?:the )?[*_]*({_NAME})"
)
# These may name a source, or only someone in the story.
_SPEAKER = re.compile(
    rf"\b(?!(?:He|She|It|They|This|That|One)\b)({_NAME})[*_]* (?:says|reports|writes)\b"
    r"(?! (?:say|show|suggest|indicate|agree|are|have|of)\b)"  # "Recent reports say"
    rf"|\b[Pp]er ({_NAME}),"
)
_LABELLED = re.compile(
    r"""\b(?i:sources?|(?<!\w )references?)["*_]*: *([^\n()\[\]{}]{1,200})"""
)
_MARKER = r" *(?:[-*•]|\d+\.|\[\d+\]:?) "
_SOURCE_LIST = re.compile(
    rf"^[#*_ ]*(?:sources?|references)[*_: ]*\n+((?:{_MARKER}.*\n?)+|.*)"
    r"|^(\[\d+\]:? .*)",  # a footnote
    re.IGNORECASE | re.MULTILINE,
)
_IN_BRACKETS = re.compile(
    r"""(?:[(（【]|\[(?!"))([^()\[\]（）【】\n]{1,200})[)\]）】]"""
)
# All that stands around the names in a citation.
_SEPARATOR = re.compile(
    rf"^{_MARKER}|[,;]| and | et al\b|^(?:see|via|per) | (?:19|20)\d\d$"
)
_TITLE = re.compile(r"(?::| [-–—]) .*")  # after the name in a list of sources
_TIME = re.compile(r"(?::\d\d|\d ?[ap]m) \Z")  # before a zone, as in 14:00 (UTC)
# Brackets hold places and remarks too. These show that they hold a source.
_LIKE_A_SOURCE = re.compile(
    r"""\b(?: News | Post | Times | Daily | Weekly | Journal | Herald | Gazette | Tribune
          | Press | Magazine | Reuters | Bloomberg | AP | AFP | BBC | CNN | Wikipedia )\b
    """,
    re.VERBOSE,
)
_REFERENCE = re.compile(r" et al\b|[a-z], (?:19|20)\d\d$")
_BEFORE_A_NUMBER = r"(?:[\[(【#^]|\b(?:source|doc|document)s?:? )(?:\d+(?:, ?| and ))*"
_DATE = re.compile(
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june"
    r"|july|august|september|october|november|december|none|unknown"
)


def uncited(sources: Collection[str], answer: str) -> list[str]:
    """The sources that the answer does not name."""
    text, missing = fold(answer.replace("|", " ")), []
    # The longest goes first and is blanked out, so "Daily Post" does not cite "Post".
    for source in sorted(sources, key=len, reverse=True):
        words = fold(source.replace("|", " ")).rstrip("/")
        if len(words) < 3 and words.isdecimal():  # the 1 of "[1]", but not of "1 day"
            if not re.search(_BEFORE_A_NUMBER + rf"{words}\b", text):
                missing.append(source)
            continue
        if not _is_in(words, text):
            missing.append(source)
        text = text.replace(words, "…")
    return missing


def invented(sources: Collection[str], answer: str, seen: str) -> dict[str, bool]:
    """What the answer may give as a source, though it is nowhere in the `seen` text.

    Each name is True if it is plainly cited, and False if it may be something else.
    """
    cited = [address.rstrip(".,;:!?") for address in _ADDRESS.findall(answer)]
    cited += _ATTRIBUTED.findall(answer)
    for listed in _LABELLED.findall(answer):
        cited += _names_in(listed.split(". ")[0], sources)
    known = fold(seen.replace("|", " "))
    speakers = dict.fromkeys(map("".join, _SPEAKER.findall(answer)))
    possible = [name for name in speakers if not _is_in_the_story(name, known)]
    for items, footnote in _SOURCE_LIST.findall(answer):
        for item in (items or footnote).splitlines():
            cited += _names_in(item, sources)
            if not _names_any(item, sources):
                possible += _names_in(_TITLE.sub("", item.lstrip()), sources)
    shapes = {_shape(source) for source in sources}
    for bracket in _IN_BRACKETS.finditer(answer):
        is_reference = _REFERENCE.search(bracket[1])
        before = answer[max(bracket.start() - 100, 0) : bracket.start()]
        for name in _names_in(bracket[1], sources):
            if _shape(name) in shapes or _LIKE_A_SOURCE.search(name) or is_reference:
                cited.append(name)
            elif not _TIME.search(before) and not _abbreviates(name, before):
                possible.append(name)
    found = {name: False for name in possible if not _names_any(name, sources)}
    found |= dict.fromkeys(cited, True)
    return {name: found[name] for name in found if not _is_in(_bare(name), known)}


def _is_in_the_story(name: str, known: str) -> bool:
    """As "Mayor Reed" is, if a tool spoke of "Mayor Ann Reed"."""
    words = _bare(name).split()
    return all(_is_in(word, known) for word in words) and not _LIKE_A_SOURCE.search(
        name
    )


def _abbreviates(name: str, before: str) -> bool:
    """As in "oriented strand board (OSB)", or the other way round."""
    words = re.findall(r"\w+", before.upper())
    is_short_form = len(name) > 1 and _initials(words).endswith(name)
    return is_short_form or (
        " " in name and _initials(name.upper().split()) in words[-1:]
    )


def _initials(words: list[str]) -> str:
    return "".join(word[0] for word in words if word not in ("OF", "FOR", "AND", "THE"))


def _names_any(text: str, sources: Collection[str]) -> bool:
    return len(uncited(sources, text)) < len(sources)


def _names_in(text: str, sources: Collection[str]) -> list[str]:
    """The items that are proper names, or that are numbered as the real sources are."""
    shapes = {_shape(source) for source in sources}
    items = [item.strip(" .*_\"'“”") for item in _SEPARATOR.split(text)]
    return [
        item
        for item in items
        if (re.fullmatch(_NAME, item) and not _DATE.fullmatch(item.lower()))
        or (item and _shape(item) in shapes)
    ]


def _shape(name: str) -> str:
    """One spelling for doc-7 and doc-12, and another for every PDF file."""
    name = re.sub(r"^\S+(?=\.[a-z]{2,4}$)", "*", name.casefold())
    return re.sub(r"\d+", "#", name)


def _bare(name: str) -> str:
    name = fold(name.replace("|", " ")).removesuffix("'s")
    return re.sub(r"^(the |(https?://)?(www\.)?)", "", name).rstrip("/")


def _is_in(words: str, text: str) -> bool:
    if not words.strip("* "):
        return True
    if "/" in words and not re.search(re.escape(words) + r"/?(?![\w/-]|\.\w)", text):
        return False  # only a longer address is there
    return find(words, text)
