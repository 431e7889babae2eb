"""How a list of keywords is written, and when one counts as found."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from .number_words import WORDED
from .numbers import cuts_a_number
from .structured import as_structure
from .text import as_text

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean set no space after a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
)
_LOOKALIKES = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2212",
    "''\"\"----",
    "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\xad\u2122\u2120",
)
# Punctuation that does not end a word: 8.5, 1,800, 0.8, -8, can't, 1/8 and C++.
_JOINED = re.compile(
    r"(?<=\d)(?:\.\d|,\d{3}\b)|(?<=\d,)\d{3}\b|(?<=\d\.)\d"
    r"|(?<=(?<![\w.-])[-.])\d|(?<=n)'t\b"
    r"|(?<=(?<![\d/])\d)/\d(?![\d/])|(?<=(?<![\d/])\d/)\d(?![\d/])"
    r"|(?<=\b[a-z])(?:\+\+|#)"
)

# What changes the look of a phrase, and not what it says.
_FORMATTING = re.compile(
    r"""
    (?=[*_`~<\[\]\\,.\ ])  # the first character of any of these, for speed
    (?: (?P<escape> \\[nrt] | \\u[0-9a-f]{4} )          # inside a JSON string
      | (?<![\d*])\*{2,3} | (?<![\w*\ ])\*(?=\w)        # **bold**, (*italic
      | (?<=\ )\*(?=[^\ ]) | (?<=[^\ ])\*{1,3}(?![\w*]) # but not 2*3 or 2 * 3
      | (?<!\w)_{1,3}(?!_) | (?<!_)_{1,3}(?!\w) | ` | ~~
      | </?(?:b|i|u|em|strong|mark|code)>
      | \[(?=[^][]{1,200}\]\() | \]\([^()\ ]{1,500}\)   # [a link](address)
      | (?<=\d),(?=\d{3}(?!\d))                         # 1,500
      | (?<=\d)(?<!\.\d)\.00?(?!\.?\d)                  # 500.00
      | (?<=\d),00(?![.,]?\d)                           # 500,00
      | (?<=\d)[.\ ](?=\d{3}(?:,\d\d)?\ ?€)             # 1.500 €
      | (?<=[$€£¥₹])\ (?=\d) | (?<=\d)\ (?=[$€£¥₹])     # $ 500, 500 €
    )
    """,
    re.VERBOSE,
)
_MAY_BE_FORMATTED = re.compile(r"[*_`~<\]\\$€£¥₹]|,\d|\.0")
_HAS_NUMBER = re.compile(rf"\d|{WORDED.pattern}")
_EMPHASIS = re.compile("[*_`]")
_PYTHON_LIST = re.compile(r"""\s*\[\s*['"\]]""")
_SEMICOLON = re.compile(r"[;\n]\s*")
_COMMA = re.compile(r"(?<!\d),|,(?!\d{3}\b)|[\uff0c\u3001]")
_SPACE_OR_HYPHEN = re.compile(r"(?<=\w)[ -](?=\w)")
_PLAIN_RUN_OR_LETTER = re.compile(r"(?:[!-~] ?(?=[!-~]))+|.", re.DOTALL)

Span = tuple[int, int]


def split_list(value: Any) -> list[str]:
    """A list, or text separated by semicolons or lines, or failing those by commas."""
    if isinstance(value, str) and _PYTHON_LIST.match(value):  # as pandas saves a list
        value = as_structure(value)
    if isinstance(value, list | tuple | set):
        items = [as_text(item).strip() for item in value]
        return sorted(items) if isinstance(value, set) else items
    text = as_text(value).replace("\uff1b", ";").strip()
    text = text.removesuffix(";").removesuffix(",")
    separator = _SEMICOLON if ";" in text or "\n" in text else _COMMA
    return [item.strip() for item in separator.split(text)] if text else []


def label_key(value: Any) -> str:
    """One spelling for 'How to.', 'how-to' and 'how_to', and for 2 and 2.0."""
    text = fold(as_text(value)).removesuffix(".")
    if isinstance(value, float):
        text = text.removesuffix(".0")
    return text if text.isalnum() else _SPACE_OR_HYPHEN.sub("_", text)


def is_empty(keyword: str) -> bool:
    """An empty keyword, or an empty alternative, would match every answer."""
    return not _alternatives(keyword)


@lru_cache(maxsize=4096)
def has_number(keyword: str) -> bool:
    """Whether it holds a number, in digits or in words."""
    return bool(_HAS_NUMBER.search(keyword))


def fold(text: str) -> str:
    """Remove the differences that a reader overlooks: case, spacing, curly quotes."""
    return " ".join(_fold_letters(text).split())


def find(keyword: str, folded_text: str, *, required: bool = False) -> bool:
    """Whether a keyword is in a text that has been through `fold`.

    Only whole words count. `a|b` is either, and `drill*` is any word that starts with
    drill. `full refund` is found in `**full** refund`, and `$500` in `$500.00`.
    A `required` keyword is not found in what may be another number, as 8 is in
    `8 million`, `8 000` or `8,5`. A forbidden one is, so that doubt never gives a pass.
    """
    if not (alternatives := _alternatives(keyword)):
        raise ValueError(f"{keyword!r} holds an empty keyword")
    for stem, plain_stem, any_ending in alternatives:
        if f" {stem} " in folded_text and not has_number(stem):  # the usual case
            return True
        if stem in folded_text and any(
            _matches(stem, any_ending, folded_text, required)
        ):
            return True
        plain = _unformatted(folded_text)
        if plain_stem in plain and any(
            _matches(plain_stem, any_ending, plain, required)
        ):
            return True
    return False


def spans(keywords: Iterable[str], text: str, *, required: bool = False) -> list[Span]:
    """Where `find` sees these keywords in the original text, for marking them.

    Args:
        keywords: As `split_list` gives them. An empty one is passed over.
        text: The text as it was written, not folded.
        required: As for `find`.

    Returns:
        Each (start, end), in order and with overlaps joined.

    Example:
        spans(["drill*"], "Try DRILLING.")  # [(4, 12)]
    """
    folded, origins = _fold_with_origins(text)
    plain, plain_origins = _unformat_with_origins(folded, origins)
    found = []
    for keyword in keywords:
        for stem, plain_stem, any_ending in _alternatives(keyword):
            for start, end in _matches(stem, any_ending, folded, required):
                found.append((origins[start][0], origins[end - 1][1]))
            for start, end in _matches(plain_stem, any_ending, plain, required):
                found.append((plain_origins[start][0], plain_origins[end - 1][1]))
    joined: list[Span] = []
    for start, end in sorted(found):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


@lru_cache(maxsize=4096)
def _alternatives(keyword: str) -> tuple[tuple[str, str, bool], ...]:
    """Each way to say it: as typed, unformatted, and whether it may have any ending."""
    alternatives = []
    for option in fold(keyword).split("|"):
        if not (stem := option.rstrip("* ").lstrip()):
            return ()
        # `__init__` means its underscores, so only a keyword's numbers are respelled.
        has_marks = not set(stem).isdisjoint("*_`~<[\\")
        plain = stem if has_marks else _FORMATTING.sub("", stem)
        alternatives.append((stem, plain, option.rstrip().endswith("*")))
    return tuple(alternatives)


def _matches(stem: str, any_ending: bool, text: str, required: bool) -> Iterator[Span]:
    start = text.find(stem)
    while start >= 0:
        end = start + len(stem)
        if not _inside_word(text, start):
            while any_ending and _inside_word(text, end):
                end += 1
            is_whole = not _inside_word(text, end)
            if is_whole and not (required and _inside_number(text, start, end)):
                yield start, end
        start = text.find(stem, start + 1)


def _inside_number(text: str, start: int, end: int) -> bool:
    if not has_number(piece := text[start:end]):
        return False
    sides = text[max(start - 16, 0) : start], text[end : end + 16]
    before, after = (_EMPHASIS.sub("", side) for side in sides)
    return cuts_a_number(before, piece, after)


def _inside_word(text: str, position: int) -> bool:
    """Whether the characters on the two sides of a position belong to one word."""
    if position in (0, len(text)) or " " in (pair := text[position - 1 : position + 1]):
        return False
    if _JOINED.match(text, position):
        return True
    is_letters = all(unicodedata.category(each)[0] in "LMN" for each in pair)
    return is_letters and not _UNSPACED.search(pair)


def _fold_letters(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return text.casefold()


@lru_cache(maxsize=4)  # one text is searched for several keywords in a row
def _unformatted(folded: str) -> str:
    if not _MAY_BE_FORMATTED.search(folded):
        return folded
    return _FORMATTING.sub(_meaning, folded)


def _meaning(formatting: re.Match[str]) -> str:
    if not (escape := formatting["escape"]):
        return ""
    return _fold_letters(chr(int(escape[2:], 16))) if escape[1] == "u" else " "


def _fold_with_origins(text: str) -> tuple[str, list[Span]]:
    """The folded text, and for each of its characters the span that it came from."""
    # A letter and its accents fold together.
    starts = [
        piece.start()
        for piece in _PLAIN_RUN_OR_LETTER.finditer(text)
        if not piece.start()
        or not unicodedata.combining(_fold_letters(piece[0])[:1] or " ")
    ]
    letters: list[str] = []
    origins: list[Span] = []
    for start, end in pairwise([*starts, len(text)]):
        if end - start > 1 and text[start:end].isascii():  # it folds letter for letter
            letters += text[start:end].casefold()
            origins += pairwise(range(start, end + 1))
            continue
        for letter in _fold_letters(text[start:end]):
            if letter.isspace() and letters[-1:] in ([], [" "]):
                continue
            letters.append(" " if letter.isspace() else letter)
            origins.append((start, end))
    return "".join(letters), origins


def _unformat_with_origins(folded: str, origins: list[Span]) -> tuple[str, list[Span]]:
    kept: list[Span] = []
    position = 0
    for formatting in _FORMATTING.finditer(folded):
        start, end = formatting.span()
        kept += origins[position:start]
        kept += [(origins[start][0], origins[end - 1][1])] * len(_meaning(formatting))
        position = end
    return _FORMATTING.sub(_meaning, folded), kept + origins[position:]
