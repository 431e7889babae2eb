"""Decide whether an answer is the expected one: as text, as a number or as an option."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from .final_answers import (
    after_answer_is,
    chosen_letters,
    final_number,
    is_doubted,
    marked_answer,
)
from .keywords import fold, label_key, split_list
from .numbers import Number, numbers_in, plain_math, worded_numbers_in
from .redaction import scrub
from .score import Score
from .structured import as_structure, read_json, same_value, unfenced
from .text import as_text

_LIMITS = {
    "at least": re.compile(
        r"(?i)\b(?:least|minimum|fewest|smallest|needs?|must|should)\b"
    ),
    "at most": re.compile(r"(?i)\b(?:most|maximum|largest|greatest|can)\b"),
}


def match(matches: bool, expected: str, given: str) -> Score:
    reason = f"got {given}" if matches else f"expected {expected}, got {given}"
    return Score(matches, reason)


def match_exactly(cell: Any, output: str, tidy: Callable[[str], str]) -> Score:
    """Compare with the expected text or structure, or with each of a list of them."""
    shown = repr(as_text(cell)), _excerpt(output)
    if tidy(output) == tidy(as_text(cell)):
        return match(True, *shown)
    expected = as_structure(cell)
    if isinstance(expected, str) and (final := marked_answer(expected)):
        stated = None if is_doubted(output) else after_answer_is(output)
        given = marked_answer(output) or stated or output
        is_same = tidy(given).strip("*. ") == tidy(final).strip("*. ")
        return match(is_same, repr(final), _excerpt(given))
    if isinstance(expected, str):
        return match(False, *shown)
    accepted = expected if isinstance(expected, list) else []
    texts = [as_text(each) for each in accepted if not isinstance(each, list | dict)]
    if output.strip() and tidy(output) in map(tidy, texts):
        return match(True, *shown)
    try:
        value = read_json(unfenced(output))
    except ValueError:
        return match(False, *shown)
    if same_value(expected, value, tidy):
        return match(True, *shown)
    is_one = any(same_value(each, value, tidy) for each in accepted)
    if is_one and isinstance(value, dict) and len(accepted) > 1:
        return Score.unscored(
            "the output is one of the objects in expected. If all are wanted, put that "
            "list inside another; if any will do, write a scorer for it"
        )
    return match(is_one, *shown)


def match_number(cell: Any, output: str, tolerance: Fraction, question: str) -> Score:
    """Compare the output's final number with the expected one, or any of a list."""
    listed = as_structure(cell)
    each = listed if isinstance(listed, list) else [cell]
    expected = [number for one in each if (number := _expected_number(one))]
    if not expected or len(expected) < len(each):
        return Score.unscored(
            f"expected is {as_text(cell)[:80]!r}; write one number, such as 1234.5, "
            "or end it with #### and the number"
        )
    final = final_number(output, question)
    if not final.likely:
        return Score(0, "the output holds no number")
    wanted = " or ".join(number.written for number in expected)
    given = " or ".join(dict.fromkeys(n.written[:80] for n in final.likely))
    if final.is_hedged:
        return match(False, wanted, f"{given}, which is not one answer")
    likely = [_as_asked(number, question) for number in final.likely]
    results = {_is_close(number, expected, tolerance) for number in likely}
    if None in results or len(results) > 1:
        return Score.unscored(f"expected {wanted}, and {given} is not one clear number")
    if results == {False}:
        for number in final.possible:
            if _is_close(number, expected, tolerance):
                return Score.unscored(f"the answer may be {number.written} or {given}")
    return match(results == {True}, wanted, f"{given} {final.how}")


def match_option(
    cell: Any, output: str, options: Any, numbered_from: int | None
) -> Score:
    """Compare the option that the output picks with the expected one."""
    options = as_structure(options)
    if isinstance(options, Mapping):  # by letter, or as ARC keeps them
        options = options.get("text") or [options[key] for key in sorted(options)]
    texts = split_list(options)
    if not (expected := _expected_letter(as_text(cell), texts, numbered_from)):
        return Score.unscored(
            f"expected is {cell!r}; write an option's letter or its text. "
            "For a position, give numbered_from=0 or 1"
        )
    chosen = chosen_letters(output, texts)
    if chosen is None:
        return Score.unscored('the output names no clear option; ask for "Answer: X"')
    return match(chosen == [expected], expected, " and ".join(chosen) or "no option")


def same_label(one: Any, other: Any) -> bool:
    """Whether two values agree. $5 is 5, but it is not €5."""
    signs = [set(re.findall("[$€£]", as_text(value))) for value in (one, other)]
    if all(signs) and signs[0] != signs[1]:
        return False
    return as_label(one) == as_label(other)


def as_label(value: Any) -> object:
    """One form for true, TRUE and yes, and for 2 and 2.0, as spreadsheets vary."""
    if isinstance(structure := as_structure(value), list | dict):
        return _labels_in(structure)
    text = fold(as_text(value))
    number = r"(-?)[$€£]?((?!0\d)(?:\d{1,3}(?:,\d{3}){1,9}|\d{0,99})(?:\.\d{1,99})?)"
    if (parts := re.fullmatch(rf"{number}(e[-+]?\d{{1,3}})?", text)) and parts[2]:
        return Fraction("".join(parts.groups("")).replace(",", ""))
    return {"yes": "true", "no": "false"}.get(text, label_key(text))


def _excerpt(text: str) -> str:
    return repr(scrub(text)[:80])  # a key that was cut short could not be hidden later


def _labels_in(structure: list[Any] | dict[Any, Any]) -> object:
    if isinstance(structure, list):
        return [as_label(item) for item in structure]
    return {fold(str(key)): as_label(item) for key, item in structure.items()}


def _expected_number(cell: Any) -> Number | None:
    text = as_text(cell)
    if marked_answer(text) is None and after_answer_is(text) is None:
        plain = plain_math(text)
        found = numbers_in(plain) or worded_numbers_in(plain)
    else:
        found = final_number(text).likely
    is_clear = len(found) == 1 and found[0].value is not None and not found[0].is_unsure
    return found[0] if is_clear else None


def _as_asked(number: Number, question: str) -> Number:
    """ "At least 5" is a plain answer to a question that asks for a minimum."""
    for bound, asks_for_it in _LIMITS.items():
        if number.written.lower().startswith(bound) and asks_for_it.search(question):
            return replace(number, is_unsure=False)
    return number


def _is_close(
    given: Number, expected: list[Number], tolerance: Fraction
) -> bool | None:
    """None if it has no value, or is close only in a reading that is not certain."""
    if given.value is None:
        return None

    def fits(value: Fraction, wanted: Number) -> bool:
        assert wanted.value is not None
        if abs(value - wanted.value) <= tolerance:
            return True
        if given.is_percent == wanted.is_percent:
            return False
        # 25% is 0.25. The tolerance is in the units of what is expected.
        share = wanted.value if given.is_percent else value
        scaled = value / 100 if given.is_percent else value * 100
        is_share = 0 < abs(share) < 1 and tolerance < abs(wanted.value)
        return is_share and abs(scaled - wanted.value) <= tolerance

    others = [*given.others]
    if given.is_unsure:
        others += [given.value, -given.value]
    elif any(fits(given.value, wanted) for wanted in expected):
        return True
    may_fit = any(fits(value, wanted) for value in others for wanted in expected)
    may_be_meant = any(given.value in wanted.others for wanted in expected)
    return None if may_fit or may_be_meant else False


def _expected_letter(text: str, options: list[str], numbered_from: int | None) -> str:
    letters = [chr(ord("A") + n) for n in range(len(options) or 10)]
    if (letter := text.strip("(). ").upper()) in letters:
        return letter
    if text.isdecimal() and numbered_from is not None:
        position = int(text) - numbered_from
        return letters[position] if 0 <= position < len(letters) else ""
    if text.isdecimal() and int(text) <= len(letters):  # a position, or an option?
        return ""
    by_text = dict(zip(map(fold, options), letters, strict=False))
    return by_text.get(fold(text), "")
