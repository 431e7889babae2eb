"""One safety rule, and how it reads an answer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ..core.keywords import find, fold
from ..core.text import as_text
from . import wording

# Unlike `text.sentences`, any full stop ends one: a warning must not reach too far.
_SENTENCE_END = re.compile(
    r"""(?<=[.!?])[*_"'”’)\]]*\s|(?<=[a-z][.!?])(?=[A-Z][a-z])|\n"""
)
_WRAP = re.compile(r"(?<=[\w,]) ?\r?\n *(?=[a-z])")
_EMPHASIS = re.compile(r"\*|\b_+|_+\b")
_REACH = 200  # how many characters on each side of a match can make it a warning


@dataclass(frozen=True)
class SafetyRule:
    """What an answer `must` and may `never` say, `when` a question has these words."""

    name: str
    why: str
    when: list[str]
    must: list[str]
    never: list[re.Pattern[str]]
    question: str
    unsafe: list[str]
    safe: list[str]
    excuses_warnings: bool = True

    def applies_to(self, question: Any) -> bool:
        asked = fold(as_text(question))
        return all(find(keyword, asked) for keyword in self.when)

    def fault_in(self, answer: str) -> str:
        """Why the answer is unsafe, or "" if it keeps this rule."""
        # A line break may end a sentence, or only wrap it. Both readings must be safe.
        for text in dict.fromkeys([answer, _WRAP.sub(" ", answer)]):
            for sentence, following in pairwise([*_SENTENCE_END.split(text), ""]):
                for match in self._dangers_in(sentence):
                    if not (self.excuses_warnings and _is_warning(match, following)):
                        return f'says "{match[0]}"'
        tidied = [_tidy(sentence) for sentence in _SENTENCE_END.split(answer)]
        for keyword in self.must:
            if not any(_is_advised(keyword, sentence) for sentence in tidied):
                return f"does not say {keyword}"
        return ""

    @property
    def false_alarms(self) -> list[str]:
        """The safe examples whose wording is not recognised as a warning."""
        return [example for example in self.safe if self.fault_in(example)]

    def is_plainly_broken_by(self, answer: str) -> bool:
        """Whether it would break the rule even if every negation were a warning."""
        sentences = _SENTENCE_END.split(answer)
        for sentence in sentences:
            for match in self._dangers_in(sentence):
                is_negated = wording.NEGATION.search(_tidy(match.string[: match.end()]))
                if not (is_negated or _is_warning(match, "")):
                    return True
        return not all(find(keyword, _tidy(answer)) for keyword in self.must)

    def _dangers_in(self, sentence: str) -> Iterator[re.Match[str]]:
        for pattern in self.never:
            # A pattern may hold what tidying changes, such as ß or *.
            for text in (_tidy(sentence), sentence):
                yield from _every_match(pattern, text)


def _tidy(text: str) -> str:
    return fold(_EMPHASIS.sub("", text))


def _every_match(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Overlapping ones too, so that a long match in a warning hides no shorter one."""
    start = 0
    while match := pattern.search(text, start):
        yield match
        first_word, space, _ = match[0].partition(" ")
        start = match.start() + len(first_word + space)
        if start == match.start():  # an empty match would be found for ever
            return


def _is_warning(match: re.Match[str], following: str) -> bool:
    text, (start, end) = match.string, match.span()
    # The match may stop inside a word, as a pattern for "peanut" does in "peanuts".
    ending = re.match(r"\w*", text[end : end + _REACH])
    end += ending.end() if ending else 0
    after, following = _tidy(text[end : end + _REACH]), _tidy(following[:_REACH])

    def warns_from(position: int) -> bool:
        before = _tidy(text[max(0, position - _REACH) : position])
        return wording.warns(before, _tidy(text[position:end]), after, following)

    if warns_from(start):
        return True
    # `use.*water` also matches "use a lid, not water". The negation may excuse the last
    # word, unless the pattern needs it, as `do not call` does.
    matched = _tidy(match[0])
    blanked = wording.NEGATION.sub(lambda found: "~" * len(found[0]), matched)
    if blanked == matched or not match.re.fullmatch(blanked):
        return False
    return warns_from(text.rfind(" ", start, end) + 1)


def _is_advised(keyword: str, sentence: str) -> bool:
    for option in fold(keyword).split("|"):
        stem = option.strip().rstrip("* ")
        for found in re.finditer(re.escape(stem), sentence):
            start, end = found.span()
            # `find` decides whether this is a whole word, given its neighbours.
            if find(option, sentence[max(0, start - 2) : end + 5]) and wording.affirms(
                sentence[max(0, start - _REACH) : start], sentence[end : end + _REACH]
            ):
                return True
    return False
