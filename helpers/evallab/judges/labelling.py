"""Which answers there are to label, and which lines of a file are labels for them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from ..cases.ids import input_part, with_ids
from ..core.case import Case
from ..core.errors import CaseError, EvalError
from ..core.text import fingerprint, listed
from ..core.trace import Trace
from .labels import Entry, append_labels, find_labels, read_labels

Answers = str | Mapping[str, Any] | None
Latest = dict[tuple[str, str], Entry]  # by case id, and hash of what was shown


def items_to_label(
    cases: Iterable[Case], answers: Answers
) -> dict[str, tuple[Case, Any]]:
    """Each case that has an answer, with that answer, by case id."""
    cases = list(cases)
    if not all(case.id for case in cases):
        cases = with_ids(cases)
    times = Counter(str(case.id) for case in cases)
    if repeated := [case_id for case_id in times if times[case_id] > 1]:
        raise CaseError(f"Several cases have the same id: {listed(repeated, 5)}.")
    if answers is None:
        is_a_log = all("trace" in case for case in cases)
        has_answers = any("answer" in case for case in cases)
        answers = "trace" if is_a_log and not has_answers else "answer"
    if isinstance(answers, str):
        found = [case[answers] for case in cases]
    elif missing := [str(case.id) for case in cases if case.id not in answers]:
        raise KeyError(f"`answers` has nothing for the cases {listed(missing, 5)}")
    else:
        found = [answers[case.id] for case in cases]
    items = {
        case.id: (case, answer)
        for case, answer in zip(cases, found, strict=True)
        if answer is not None
    }
    if not items:
        raise ValueError("there are no answers to label")
    return items


def hashes_of(question: str, shown: Mapping[str, Any]) -> list[str]:
    """What a label is filed under: in version 1, and now that tool calls count too."""
    paths = [_path_to(part) for part in shown.values() if isinstance(part, Trace)]
    text_alone = [question, shown]
    whole = [*text_alone, paths] if any(map(any, paths)) else text_alone
    return [fingerprint(text_alone)[:16], fingerprint(whole)[:16]]


def _path_to(answer: Trace) -> list[Any]:
    # Times and call ids differ between runs that did the same.
    steps = [[s.name, s.arguments, s.result, s.error] for s in answer.steps or ()]
    turns = [[turn.get("role"), turn.get("content")] for turn in answer.messages]
    return [steps, turns, answer.documents]


class ReviewersFile:
    """One reviewer's lines in a file of labels. They never see another reviewer's."""

    def __init__(
        self, name: str | PathLike[str], by: str, model_labelled: bool
    ) -> None:
        self.path, self._by = find_labels(name), by
        self._signature: Entry = {"by": by} if by else {}
        if model_labelled:
            self._signature["model_labelled"] = True
        self._latest: Latest = {}
        self.by_input: Latest = {}  # the same, by the `input_part` of each id
        self._tags: Counter[str] = Counter()
        self._size = 0

    def latest(self) -> Latest:
        """The last line for each case id and hash, read again if another has written."""
        if (size := self._size_now()) != self._size:
            self._latest, self.by_input, self._tags = {}, {}, Counter()
            self._remember(read_labels(self.path))
            self._size = size
        return self._latest

    def tags(self) -> list[str]:
        """The tags in use, oldest first, so that each keeps its number key."""
        self.latest()
        return list(+self._tags)

    def append(self, entries: Iterable[Entry]) -> None:
        self.latest()
        signed = [entry | self._signature for entry in entries]
        try:
            self._remember(append_labels(self.path, signed))
        except OSError as error:
            raise EvalError(f"Nothing was saved to {self.path}: {error}") from error
        self._size = self._size_now()

    def _remember(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.get("by", "") == self._by:
                key = entry["case_id"], entry["of"]
                self._tags.subtract(self._latest.get(key, {}).get("tags", []))
                self._tags.update(entry.get("tags", []))
                self._latest[key] = self.by_input[input_part(key[0]), key[1]] = entry

    def _size_now(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0
