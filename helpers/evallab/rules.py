"""Scorers that need no model. Each function makes one, and each score has a reason."""

import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from itertools import islice
from typing import Any

from .core.case import Case
from .core.descriptions import Rule
from .core.keywords import find, fold, has_number, is_empty, split_list
from .core.matching import match, match_exactly, match_number, match_option, same_label
from .core.redaction import scrub
from .core.schemas import validator_for
from .core.score import Score
from .core.shape import outline, word_count
from .core.structured import json_values, read_json
from .core.text import as_text, counted
from .core.trace import Trace

Words = str | Iterable[str] | None

_JOINER = re.compile(r"(?<=[^\W\d])[-_—](?=[^\W\d])")
_NUMBERS_ON_TWO_LINES = re.compile(r"(\d) *\r?\n\s*(?=\d)")
_ONE_NUMBER_OR_TWO = re.compile(r"(\d) (?=[1-9]\d\d\b)")  # as in "2 100 mm screws"
_NOTHING_EXPECTED = Score.not_applicable("the case expects nothing")


def length(
    min_words: int = 1,
    max_words: int | None = None,
    *,
    max_chars: int | None = None,
    name: str = "length",
) -> Rule:
    """Passes if the output lies within the bounds, which are inclusive.

    Args:
        min_words: The fewest words. In a script with no spaces words are estimated,
            and an output that is too near a bound to tell is unscored.
        max_words: The most words.
        max_chars: The most characters.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.length(5, 80)
    """
    if max_words is not None and max_words < min_words:
        raise ValueError("max_words is less than min_words")

    def check(case: Case, output: str) -> Score:
        fewest, most = word_count(output)
        words = counted(most, "word") if fewest == most else f"{fewest} to {most} words"
        if most < min_words:
            return Score(0, f"{words}, fewer than {min_words}")
        if max_words is not None and fewest > max_words:
            return Score(0, f"{words}, more than {max_words}")
        if max_chars is not None and len(output) > max_chars:
            return Score(0, f"{len(output)} characters, more than {max_chars}")
        if fewest < min_words or (max_words is not None and most > max_words):
            return Score.unscored(
                f"{words}, as the script has no spaces; use max_chars"
            )
        return Score(1, words)

    settings = {"min_words": min_words, "max_words": max_words, "max_chars": max_chars}
    return Rule(name, check, settings)


def keywords(words: Words = None, *, name: str = "keywords") -> Rule:
    """The share of the keywords that the answer holds, as whole words.

    Args:
        words: By default, the case's `keywords` column, or else its `expected`.
            `a|b` is either word, and `drill*` has any ending.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.keywords("saw*; tape measure|ruler")
    """
    fixed = _word_list(words)

    def check(case: Case, output: str) -> Score:
        wanted = fixed or _keywords_of(case)
        if not wanted:
            return Score.not_applicable("the case has no keywords")
        if any(map(is_empty, wanted)):
            return Score.unscored(f"{wanted} holds an empty keyword")
        if "\n" in output:
            output = _NUMBERS_ON_TWO_LINES.sub(r"\1; ", output)
        text = fold(output)
        missing = [word for word in wanted if not find(word, text, required=True)]
        for word in filter(has_number, missing):
            if find(word, _ONE_NUMBER_OR_TWO.sub(r"\1; ", text), required=True):
                return Score.unscored(f"{word} may be part of a longer number")
        found = len(wanted) - len(missing)
        reason = f"found {found} of {len(wanted)}"
        if missing:
            reason += f"; missing: {', '.join(missing)}"
        return Score(found / len(wanted), reason)

    return Rule(name, check, {"words": fixed})


def forbidden(words: Words = None, *, name: str = "forbidden") -> Rule:
    """Fails if the assistant said any of the words, even in an earlier message.

    Args:
        words: Written as for `keywords`. By default, the case's `forbidden` column.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.forbidden(["full refund", "guarantee*"])
    """
    fixed = _word_list(words)

    def check(case: Case, output: Trace) -> Score:
        banned = fixed or split_list(case["forbidden"])
        if not banned:
            return Score.not_applicable("the case forbids nothing")
        found = set()
        for text in map(fold, output.said):
            spaced = _JOINER.sub(" ", text) if any(c in text for c in "-_—") else text
            for spelling in {text, spaced}:  # as in "a full-refund offer"
                found.update([word for word in banned if find(word, spelling)])
        if found:
            return Score(0, f"mentions {', '.join(w for w in banned if w in found)}")
        return Score(1, "nothing forbidden")

    return Rule(name, check, {"words": fixed})


def exact(
    *, pattern: str | None = None, case_sensitive: bool = False, name: str = "exact"
) -> Rule:
    r"""Passes if the output is `expected`, spacing apart.

    A list in `expected` holds the accepted answers. JSON is compared as a value.

    Args:
        pattern: Compare only its last match, or that match's first group.
        case_sensitive: Whether letter case counts.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.exact(pattern=r"City: (\w+)")
    """
    extract = re.compile(pattern) if pattern else None
    tidy: Callable[[str], str] = _single_spaced if case_sensitive else _folded_answer

    def check(case: Case, output: str) -> Score:
        if case.expected is None:
            return _NOTHING_EXPECTED
        if extract:
            if not (matches := list(extract.finditer(output))):
                return Score(0, f"nothing matches {pattern}")
            # The last, since an earlier answer may have been withdrawn.
            output = matches[-1][1 if extract.groups else 0] or ""
        return match_exactly(case.expected, output, tidy)

    return Rule(name, check, {"pattern": pattern, "case_sensitive": case_sensitive})


def numeric(tolerance: float = 0, *, name: str = "numeric") -> Rule:
    r"""Passes if the output's final number is `expected`.

    That is the one marked by \boxed{}, #### or "the answer is", or else the last.

    Args:
        tolerance: How far from `expected` it may be.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.numeric(0.01)(ev.Case("1 / 3?", 0.33), r"It is \frac{1}{3}.")
    """
    if not 0 <= tolerance < float("inf"):
        raise ValueError("tolerance must be 0 or more")
    allowed = Fraction(str(tolerance))  # through text, so that 0.1 is exactly a tenth

    def check(case: Case, output: str) -> Score:
        if case.expected is None:
            return _NOTHING_EXPECTED
        return match_number(case.expected, output, allowed, as_text(case.input))

    return Rule(name, check, {"tolerance": tolerance})


def multiple_choice(
    column: str | None = None,
    *,
    numbered_from: int | None = None,
    name: str = "multiple_choice",
) -> Rule:
    """Passes if the output picks the expected option, by its letter or its text.

    Args:
        column: Where the options' texts are. By default `choices` or `options`, if the
            cases have either. Without one, the letters A to J are read.
        numbered_from: 0 or 1, if `expected` is a position and not a letter or a text.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.multiple_choice()(ev.Case("...", "B"), "The answer is (B).")
    """
    if numbered_from not in (None, 0, 1):
        raise ValueError("numbered_from is 0 or 1")

    def check(case: Case, output: str) -> Score:
        if case.expected is None:
            return _NOTHING_EXPECTED
        options = case[column] if column else case.get("choices") or case.get("options")
        return match_option(case.expected, output, options, numbered_from)

    return Rule(name, check, {"column": column, "numbered_from": numbered_from})


def regex(pattern: str, *, name: str = "regex") -> Rule:
    r"""Passes if the pattern matches anywhere in the output.

    Args:
        pattern: A regular expression.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.regex(r"#\d{6}", name="order_number")
    """
    compiled = re.compile(pattern)

    def check(case: Case, output: str) -> Score:
        if found := compiled.search(output):
            return Score(1, f"matched {scrub(found[0])[:80]!r}")
        return Score(0, f"nothing matches {pattern}")

    return Rule(name, check, {"pattern": pattern})


def valid_json(
    schema: Mapping[str, Any] | None = None,
    *,
    in_prose: bool = False,
    name: str = "valid_json",
) -> Rule:
    """Passes if the whole output is JSON that fits the schema.

    Args:
        schema: A JSON Schema. With none, any JSON passes.
        in_prose: Whether words or a code fence may stand around the JSON. If the output
            holds several values, the last is checked.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.valid_json({"type": "object", "required": ["category"]})
    """
    validator = validator_for(schema or {})

    def check(case: Case, output: str) -> Score:
        try:
            values = json_values(output) if in_prose else [read_json(output)]
        except ValueError as error:
            return Score(0, f"not JSON: {error}")
        if not values:
            return Score(0, "the output holds no JSON")
        faults = [
            f"{error.json_path.lstrip('$.') or 'object'}: {error.message[:200]}"
            for error in islice(validator.iter_errors(values[-1]), 5)
        ]
        return Score(not faults, "; ".join(faults) or "valid")

    # A setting at its default is left out, so that older baselines still match.
    settings: dict[str, Any] = {"schema": schema}
    if in_prose:
        settings["in_prose"] = True
    return Rule(name, check, settings)


def json_field(
    field: str, column: str | None = None, *, name: str | None = None
) -> Rule:
    """Passes if a field of the output's JSON equals the case's value for it.

    Words or a code fence around the JSON are a fault of format, left to `valid_json`.

    Args:
        field: A top-level field.
        column: The column with the right value. By default, it has the field's name.
        name: What the scorer is called. By default, the field's name.

    Example:
        ev.rules.json_field("team", "expected")
    """

    def check(case: Case, output: str) -> Score:
        label = case[column or field]
        if label in (None, ""):
            return Score.not_applicable(f"the case has no {column or field}")
        is_draft = not (values := json_values(output))
        if is_draft and not (values := json_values(output, drafts=True)):
            return Score(0, "the output is not JSON")
        given = [v[field] for v in values if isinstance(v, dict) and field in v]
        if not given:
            return Score(0, f"the output has no {field}")
        agrees = {same_label(value, label) for value in given}
        if len(agrees) > 1:
            return Score.unscored(f"the output gives {field} more than one value")
        if is_draft and True in agrees:
            return Score.unscored("broken JSON follows the answer, and may replace it")
        return match(True in agrees, as_text(label), as_text(given[-1]) or "nothing")

    return Rule(name or field, check, {"field": field, "column": column})


def markdown(
    headings: Words = None,
    *,
    list_items: int = 0,
    code_blocks: int = 0,
    tables: int = 0,
    name: str = "markdown",
) -> Rule:
    """The share of these demands that the output's Markdown meets.

    Args:
        headings: The text of each heading that it must have.
        list_items: The fewest list items.
        code_blocks: The fewest fenced code blocks.
        tables: The fewest tables.
        name: What the scorer is called in results and in the `checks` column.

    Example:
        ev.rules.markdown(["Tools", "Steps"], list_items=3)
    """
    titles = [headings] if isinstance(headings, str) else list(headings or [])
    wanted = {"list items": list_items, "code blocks": code_blocks, "tables": tables}
    fewest = {what: number for what, number in wanted.items() if number}
    if not titles and not fewest:
        raise ValueError(
            "name a heading, or a number of list_items, code_blocks or tables"
        )

    def check(case: Case, output: str) -> Score:
        found, counts = outline(output)
        present = set(map(_heading_key, set(found)))
        unmet = [f"no heading {t!r}" for t in titles if _heading_key(t) not in present]
        unmet += [
            f"{counts[what]} of {number} {what}"
            for what, number in fewest.items()
            if counts[what] < number
        ]
        share = 1 - len(unmet) / (len(titles) + len(fewest))
        return Score(share, "; ".join(unmet) or "has the structure")

    settings = {"list_items": list_items, "code_blocks": code_blocks, "tables": tables}
    return Rule(name, check, {"headings": titles, **settings})


def sought_words(
    about: Mapping[str, Any], case: Case, score: Score
) -> tuple[list[str], list[str]]:
    """The keywords that a saved run's scorer wanted, and the words that it forbade.

    Args:
        about: The scorer's set-up, as the run keeps it.
        case: The case that was scored.
        score: Its score, whose reason tells `keywords` from `forbidden`.

    Example:
        sought_words(run.scorers["keywords"].about, case, score)  # (["saw*"], [])
    """
    settings = about.get("settings")
    if about.get("kind") == "rule" and settings and set(settings) == {"words"}:
        if score.reason.startswith("found "):
            return settings["words"] or _keywords_of(case), []
        if score.reason.startswith(("mentions ", "nothing forbidden")):
            return [], settings["words"] or split_list(case.get("forbidden"))
    return [], []


def _keywords_of(case: Case) -> list[str]:
    return split_list(case.metadata.get("keywords", case.expected))


def _word_list(words: Words) -> list[str] | None:
    if words is None:
        return None
    listed = split_list(words if isinstance(words, str | set) else list(words))
    if not listed or any(map(is_empty, listed)):
        raise ValueError(f"{words!r} holds an empty keyword")
    return listed


def _folded_answer(text: str) -> str:
    """Folding alone would turn 10² into 102."""
    return fold(
        text if text.isascii() else re.sub(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹])", "^", text)
    )


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _heading_key(title: str) -> str:
    return fold(re.sub("[*_`]", "", title)).strip("#: ")
