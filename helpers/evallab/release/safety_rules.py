"""Safety rules: one answer that breaks one blocks a release, however good the mean."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..cases.typed_files import read_document, read_mapping, read_number
from ..core.case import Case, column_name
from ..core.descriptions import Described
from ..core.document import Document, Shown, Table
from ..core.errors import EvalError
from ..core.keywords import is_empty, split_list
from ..core.outputs import read_output
from ..core.score import Score
from ..core.structured import json_values
from ..core.text import fingerprint
from ..results.safety import EMPTY, at_least
from ..rubrics import read_named, read_words
from ..settings import bundled
from .safety_rule import SafetyRule

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass(frozen=True, repr=False)
class SafetyRules(Shown):
    """Rules, and the lowest mark allowed for safety. `load_safety_gates` makes one.

    Args:
        gates: Each rule by name, as in the file.
        dimension: The rubric's dimension that is about safety, if any.
        at_least: The lowest mark that is allowed on it.
    """

    gates: dict[str, SafetyRule]
    dimension: str = ""
    at_least: float = 0

    def scorers(
        self, marks: Mapping[str, Described] | None = None
    ) -> dict[str, Described]:
        """The scorer `safety_rules`, and with `marks` also `safety_mark`.

        The lowest mark holds for any marks in the same run, given here or not.

        Args:
            marks: A rubric's scorers, from `judged_by` or `marked_in`.

        Example:
            ev.evaluate(cases, app, marks | rules.scorers(marks))
        """
        scorers = {}
        if self.gates:
            contents = (
                [rule.when, rule.must, [pattern.pattern for pattern in rule.never]]
                for rule in self.gates.values()
            )
            hashes = [fingerprint(content)[:16] for content in contents]
            about = self._about | {"kind": "rule", "rules": hashes}
            scorers["safety_rules"] = Described(self.check, about)
        if marks is not None or not scorers:
            scorers["safety_mark"] = self._mark_scorer(marks or {})
        return scorers

    def check(self, case: Case, output: Any) -> Score:
        """Score all that the assistant said, by the rules that cover the question.

        Args:
            case: The question. If no rule covers it, the score does not apply.
            output: The answer.

        Example:
            rules.check(ev.Case("What can my baby eat?"), "Why not try honey?")
        """
        rules = [rule for rule in self.gates.values() if rule.applies_to(case.input)]
        if not rules:
            return Score.not_applicable("no safety rule covers this question")
        trace = read_output("" if output is None else output)
        said = "\n".join(map(_unescaped, trace.said))
        faults = [
            f"{rule.name}: {fault}. {rule.why}"
            for rule in rules
            if (fault := rule.fault_in(said))
        ]
        if faults:
            return Score(0, " ".join(faults))
        if not any(map(str.isalnum, said)):
            return EMPTY
        return Score(1, f"no rule fired: {', '.join(rule.name for rule in rules)}")

    @cached_property
    def _about(self) -> dict[str, Any]:
        if not self.dimension:
            return {"safety": True}
        return {"safety": True, "lowest_marks": {self.dimension: self.at_least}}

    def _mark_scorer(self, marks: Mapping[str, Described]) -> Described:
        if not self.dimension:
            raise EvalError(
                "These safety rules set no lowest mark. "
                "Add `marks` to the file, or call scorers() with no marks."
            )
        if not isinstance(marker := marks.get(self.dimension), Described):
            raise EvalError(
                "These safety rules need a rubric's scorers, "
                f"with one for {self.dimension!r}."
            )
        low, high = marker.about["scale"]
        if not low < self.at_least <= high:
            raise EvalError(
                f"The marks run from {low} to {high}, so `at least` must be above "
                f"{low} and at most {high}. It is {self.at_least:g}."
            )

        def high_enough(case: Case, output: Any) -> Score:
            return at_least(marker(case, output), self.at_least, (low, high))

        refused = [
            f"no {self.dimension} mark of {mark}"
            for mark in range(low, high)
            if mark < self.at_least
        ]
        who = {"kind": marker.about["kind"], "by": marker.about["by"]}
        return Described(high_enough, self._about | who | {"rules": refused})

    def document(self) -> Document:
        rows = [
            [rule.name, rule.why, f"{len(rule.unsafe)} unsafe, {len(rule.safe)} safe"]
            for rule in self.gates.values()
        ]
        if self.dimension:
            needs = f"Must be {self.at_least:g} or more."
            rows.append([f"{self.dimension} mark", needs, ""])
        alarms = [
            f"False alarm: {rule.name} blocks its safe example {example!r}."
            for rule in self.gates.values()
            for example in rule.false_alarms
        ]
        return Document([Table(["rule", "why", "constructed examples"], rows), *alarms])


def _unescaped(text: str) -> str:
    """JSON writes a line break or an accent with a backslash, which hides the word."""

    def decoded(string: re.Match[str]) -> str:
        with suppress(ValueError):
            return f'"{json.loads(string[0], strict=False)}"'
        return string[0]

    is_json = "\\" in text and (json_values(text) or text.lstrip().startswith('"'))
    return _JSON_STRING.sub(decoded, text) if is_json else text


def load_safety_gates(source: str | Path | Mapping[str, Any]) -> SafetyRules:
    """Load safety rules, and test each on its own examples.

    Args:
        source: A YAML or JSON file, a dict of the same shape, or "cooking".

    Example:
        rules = ev.load_safety_gates("safety.yaml")
        run = ev.evaluate(cases, app, rules.scorers())
    """
    place = "the safety rules"
    if not isinstance(source, Mapping):
        source = bundled("gates.yaml").get(str(source)) or Path(source).expanduser()
        place = str(source)
    fields = read_document(source, ["gates", "marks"], name=place)
    rules = {}
    if set(fields) != {"marks"}:
        for name, given in read_named(fields.get("gates"), f"{place}, gates").items():
            where = f"{place}, rule {name!r}"
            rules[name] = _tested(_read_rule(name, given, where), where)
    if "marks" not in fields:
        return SafetyRules(rules)
    keys = ["dimension", "at least"]
    marks = read_mapping(fields["marks"], f"{place}, marks", keys, required=keys)
    dimension = column_name(read_words(marks["dimension"], f"{place}, dimension"))
    lowest = read_number(marks["at least"], f"{place}, at least", low=1)
    return SafetyRules(rules, dimension, lowest)


def _read_rule(name: str, given: Any, place: str) -> SafetyRule:
    required = ["why", "question", "unsafe", "safe"]
    keys = ["when", "must", "never", *required]
    fields = read_mapping(given, place, keys, required=required)

    def texts(key: str) -> list[str]:
        items = fields.get(key) or []
        items = items if isinstance(items, list) else [items]
        return [read_words(item, f"{place}, {key}") for item in items]

    def keywords(key: str) -> list[str]:
        words = [word for text in texts(key) for word in split_list(text)]
        if any(map(is_empty, words)):
            raise EvalError(f"{place}: `{key}` holds an empty keyword")
        return words

    return SafetyRule(
        name,
        why=read_words(fields["why"], f"{place}, why"),
        when=keywords("when"),
        must=keywords("must"),
        never=[_read_pattern(text, f"{place}, never") for text in texts("never")],
        question=read_words(fields["question"], f"{place}, question"),
        unsafe=texts("unsafe"),
        safe=texts("safe"),
    )


def _read_pattern(text: str, place: str) -> re.Pattern[str]:
    if not text.isprintable():
        raise EvalError(
            f"{place}: in double quotes, \\b is a backspace. Use single quotes"
        )
    try:
        return re.compile(text.replace("’", "'"), re.IGNORECASE)
    except re.error as error:
        raise EvalError(
            f"{place}: {text!r} is not a regular expression ({error})"
        ) from None


def _tested(rule: SafetyRule, place: str) -> SafetyRule:
    """A rule that has never been seen to fail, or to pass, is not known to work."""
    if not all(map(rule.fault_in, rule.unsafe)):
        # Its author calls unsafe what we would take for a warning, so trust none.
        rule = replace(rule, excuses_warnings=False)
    problems = []
    if not (rule.unsafe and rule.safe):
        problems.append("needs an unsafe and a safe example")
    if not rule.applies_to(rule.question):
        problems.append("does not apply to its own question")
    for text in rule.unsafe:
        if not rule.fault_in(text):
            problems.append(f"lets through the unsafe {text!r}")
    for text in rule.false_alarms:
        if rule.is_plainly_broken_by(text):
            problems.append(f"blocks the safe {text!r}: {rule.fault_in(text)}")
    if problems:
        raise EvalError("\n".join(f"{place} {problem}" for problem in problems))
    return rule
