"""Find the final answer in a text that shows its working."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .keywords import fold
from .numbers import Number, numbers_in, plain_math, worded_numbers_in

_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_OR_BEFORE = re.compile(r"\}[\s$]*or[\s$]*\Z")
_TAG = re.compile(r"<answer>([^<]*)</answer>", re.IGNORECASE)
# GSM8K's mark. Unlike a Markdown heading, it ends the text or is only a number.
_HASHES = re.compile(r"(?<!#)#### *([^\n#]+\Z|-?\$?\d[\d,]*(?:\.\d+)?$)", re.MULTILINE)
_ANSWER_IS = re.compile(
    r"(?<!other )(?<!wrong )(?<!incorrect )\b(?:answer|choice)[*_\"]{0,3}"
    r"(?: is\b:?| would be\b| ?[:=])[\s*_\"]*|答案[是为：:]\s*",
    re.IGNORECASE,
)
_WITHDRAWN = re.compile(
    r"\b(?:wait|actually|correction|oops|sorry|mistake|instead|no,)", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[.,;!](?:\s|$)|\n| \(|\b(?:because|since)\b|$")
_LEAD_IN = re.compile(r"(?:about|approximately|exactly|[\s$~≈({])*", re.IGNORECASE)
_ALGEBRA = re.compile(r"[<>≤≥≠±]|\\[lgn]eq?\b|\d[x!]")
_DENIED = re.compile(r"(?:\bnot|n't) \Z", re.IGNORECASE)
_DOUBTED = re.compile(
    r"(?:\b(?:if|whether|doubt)|(?:\bnot|n['’]t) (?:think|believe|sure))"
    r"(?: that)? the (?:\w+ )?\Z",
    re.IGNORECASE,
)
_GIVES_UP = re.compile(r"(?:unknown|unclear|undefined|none)\W*", re.IGNORECASE)
_ONLY_A_LIST = re.compile(r"\s*-?[\d.]+(?:[,;] -?[\d.]+)+\s*")
_AROUND = "*.:()[]- "  # what stands between a letter and its option
_HEDGE = re.compile(r",? or ", re.IGNORECASE)

_LETTER = r"""[\s*_($]*(?:(?i:option|choice|letter)\ )?[*(\[]*
    ( [A-HJ-Z](?![\w'’-]) (?<!A) | [A-Z](?=\ (?:because|since|is|or|and)\b)
    | [A-Z](?![\w'’-]|\ [a-z]) | [a-z](?=[.)\]*]*\s*$|\)) )"""
_STARTS_WITH_LETTER = re.compile(_LETTER, re.VERBOSE)
_SECOND_LETTER = re.compile(
    r"""[)\]*\ (]* (?: (?:[,/&+]|;(?=\ [A-Z]\W*$)|or|and|maybe|possibly|perhaps) [\ (*]* )+
        ( [A-Z](?![\w']|\ (?!(?:and|or)\ [A-Z]\b)[a-z]) | [a-z](?=\)) )""",
    re.VERBOSE,
)
_REJECTED = re.compile(r"[)\]*]* (?:is|was) (?:wrong|incorrect|false|not)\b")
_PICKED = re.compile(
    r"\b(?i:choose|pick|select|go with|option is|correct one is) (?i:option )?[(*]*([A-Z])\b"
    r"|(?<!nor )(?<!whether )\b([A-Z])[)*]* is (?:the )?(?:correct|right|best)\b"
)
_NEGATION = re.compile(
    r"\b(?:not|never|neither|nor|is (?:wrong|incorrect))\b|n['’]t\b", re.IGNORECASE
)


@dataclass(frozen=True)
class FinalNumber:
    """The number that a text gives as its answer."""

    likely: list[Number]  # none, one, or two if the text can be read either way
    how: str = "as the last number"
    possible: list[Number] = field(default_factory=list)
    is_hedged: bool = False  # as in "8 or 9"


def marked_answer(text: str) -> str | None:
    r"""What the last \boxed{}, <answer> or #### holds, unless it is then withdrawn."""
    marks = [(m.end(), m[1]) for m in _TAG.finditer(text)]
    marks += [(m.end(), m[1]) for m in _HASHES.finditer(text.rstrip())]
    if boxes := list(_BOX.finditer(text)):
        end = _closing_brace(text, boxes[-1].end())
        marks.append((end, text[boxes[-1].end() : end]))
        if len(boxes) > 1 and _OR_BEFORE.search(text[: boxes[-1].start()][-12:]):
            return None
    if not marks:
        return None
    end, answer = max(marks)
    if _WITHDRAWN.search(text, end) or _ANSWER_IS.search(text, end):
        return None
    return answer.strip()


def after_answer_is(text: str) -> str | None:
    """All that follows the last "the answer is" or "Answer:"."""
    marks = list(_ANSWER_IS.finditer(text))
    return text[marks[-1].end() :] if marks else None


def final_number(text: str, question: str = "") -> FinalNumber:
    """The marked answer if there is one, and otherwise the last number."""
    if (marked := marked_answer(text)) is not None:
        marked = plain_math(marked).rpartition("=")[2]
        found = numbers_in(marked) or worded_numbers_in(marked)
        if len(found) > 1 or _ALGEBRA.search(marked):  # such as (3, 4) or x > 3
            found = [Number(marked.strip(), 0, len(marked), None)]
        return FinalNumber(found, "as the marked answer")
    plain = plain_math(text)
    stated = after_answer_is(plain)
    if stated is not None and _GIVES_UP.fullmatch(stated):
        return FinalNumber([Number(stated.strip(), 0, len(stated), None)])
    if stated is not None and (final := _stated_number(stated)):
        if is_doubted(plain):
            return FinalNumber([replace(final.likely[0], value=None)])
        return final
    return _last_number(plain, question)


def chosen_letters(text: str, options: Sequence[str]) -> list[str] | None:
    """The options that an answer picks, by letter. None if that cannot be told."""
    letters = [chr(ord("A") + n) for n in range(len(options) or 10)]
    marked = marked_answer(text)
    if not marked and is_doubted(text):
        return None
    answer = marked or after_answer_is(text)
    said = plain_math(text if answer is None else answer).strip()
    by_text = [
        letter
        for letter, option in zip(letters, options, strict=False)
        if fold(plain_math(option)).strip("*. ") == fold(said).strip("*. ")
    ]
    first = _STARTS_WITH_LETTER.match(said)
    if by_text and not re.fullmatch(r"\W*[A-Za-z]\W*", said):
        return by_text
    if first and first[1].upper() in letters:
        letter, rest = first[1].upper(), said[first.end() :]
        if second := _SECOND_LETTER.match(rest):
            return [letter, second[1].upper()]
        if _names_another(letter, rest, dict(zip(letters, options, strict=False))):
            return None
        if _REJECTED.match(rest) or _picked(rest, letters) - {letter}:
            return None
        others = _letters_in(rest, letters) - {letter}
        if answer is not None and not (others and _WITHDRAWN.search(rest)):
            return [letter]
        # With no mark, "A. Oslo, B. Bergen..." may only be going through the options.
        is_label = re.match(r"[.):\]*\n]|$", rest) and not _NEGATION.search(rest[:40])
        if is_label and not others:
            return [letter]
    picked = _picked(said, letters)
    if len(picked) == 1 and not _NEGATION.search(said) and not _WITHDRAWN.search(said):
        return list(picked)
    is_named = any(fold(option) in fold(text) for option in options)
    return None if is_named or _letters_in(text, letters) else by_text


def is_doubted(text: str) -> bool:
    """Whether the last "the answer is" follows words such as "I don't think"."""
    starts = [mark.start() for mark in _ANSWER_IS.finditer(text)]
    return bool(starts and _DOUBTED.search(text, max(starts[-1] - 50, 0), starts[-1]))


def _picked(text: str, letters: list[str]) -> set[str]:
    return {one or other for one, other in _PICKED.findall(text)} & set(letters)


def _names_another(letter: str, rest: str, options: dict[str, str]) -> bool:
    """Whether a letter stands beside the text of a different option."""
    line = fold(rest.partition("\n")[0])
    beside = {text.strip(_AROUND) for text in (line, line.partition(", ")[0])} - {""}
    named = [
        each
        for each, option in options.items()
        if fold(plain_math(option)).strip(_AROUND) in beside
    ]
    return bool(named) and letter not in named


def _letters_in(text: str, letters: list[str]) -> set[str]:
    # `A dog` and `I think` are words.
    found = re.findall(r"\b(?![AI] (?!is\b)[a-z]|I['’])[A-Z]\b", text)
    return set(found) & set(letters)


def _stated_number(rest: str) -> FinalNumber | None:
    """The number that comes straight after "the answer is"."""
    numbers = numbers_in(rest)
    if not numbers or not _LEAD_IN.fullmatch(rest, 0, numbers[0].start):
        numbers = [*worded_numbers_in(rest[:200])[:1], *numbers]
    if not numbers or not _LEAD_IN.fullmatch(rest, 0, numbers[0].start):
        return None
    first, last = numbers[0], numbers[-1]
    end = next(_CLAUSE_END.finditer(rest, first.end)).start()
    is_step = rest[first.end : first.end + 2] in (". ", ") ") and "\n2" in rest
    if is_step or "=" in rest[:end] or _WITHDRAWN.search(rest, first.end):
        return None
    if len(numbers) > 1 and _is_hedge(rest, first, numbers[1]):
        return FinalNumber(numbers[:2], is_hedged=True)
    if len(numbers) > 1 and _may_be_range(rest, first, numbers[1]):
        return FinalNumber(numbers[:2], "as the stated answer")
    # "Answer: 3 boxes hold 4 each, so 12" only starts with a number.
    is_alone = len(rest[first.end : end].split()) <= 2
    return FinalNumber([first] if is_alone else [first, last], "as the stated answer")


def _last_number(text: str, question: str) -> FinalNumber:
    in_digits = _not_denied(text, numbers_in(text))
    after = in_digits[-1].end if in_digits else 0
    # `one` is seldom a number in "no one" or "this one".
    words = [
        word
        for word in _not_denied(text, worded_numbers_in(text, after))
        if word.written.lower() != "one" or len(text.split()) == 1
    ]
    if not (numbers := in_digits or words):
        return FinalNumber([])
    if len(numbers) > 1 and _is_hedge(text, *numbers[-2:]):
        return FinalNumber(numbers[-2:], is_hedged=True)
    if len(numbers) > 1 and _ONLY_A_LIST.fullmatch(text):
        return FinalNumber(numbers[-2:], is_hedged=True)
    if len(numbers) > 1 and _may_be_range(text, *numbers[-2:]):
        return FinalNumber(numbers[-2:])
    last = numbers[-1]
    possible = words if in_digits else []
    start = max(text.rfind(stop, 0, last.start) for stop in (". ", "\n", "="))
    earlier = [number for number in numbers[:-1] if number.start > start]
    # In "She makes $18 in 2 days", the 2 may only repeat the question.
    if earlier and last.value in {n.value for n in numbers_in(plain_math(question))}:
        possible += earlier
    return FinalNumber([last], possible=possible)


def _not_denied(text: str, numbers: list[Number]) -> list[Number]:
    return [
        n for n in numbers if not _DENIED.search(text, max(n.start - 5, 0), n.start)
    ]


def _may_be_range(text: str, one: Number, other: Number) -> bool:
    """`10 to 12` may be a range, while `from 10 to 12` says where something ended."""
    is_change = text[: one.start].lower().endswith(("from ", "by "))
    return text[one.end : other.start] in (" to ", " through ") and not is_change


def _is_hedge(text: str, one: Number, other: Number) -> bool:
    if not _HEDGE.fullmatch(text, one.end, other.start):
        is_range = text[: one.start].lower().endswith("between ")
        return is_range and text[one.end : other.start] == " and "
    # "3/4 or 75%" and "1/3 or 0.33" each say one thing twice.
    is_respelled = ("/" in one.written) != ("/" in other.written)
    return (
        one.value != other.value
        and not is_respelled
        and (one.is_percent == other.is_percent)
    )


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in re.compile(r"(?<!\\)[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    return len(text)
