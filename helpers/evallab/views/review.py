"""The labels, notes, tags and marks behind a `Labeller`, and what code can do to them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from ..cases.additions import add_cases
from ..cases.golden import Cases
from ..cases.ids import input_part
from ..core.case import Case, column_name
from ..core.text import listed
from ..judges.labelling import Answers, Latest, ReviewersFile, hashes_of, items_to_label
from ..judges.labels import NOT_APPLICABLE, Entry
from ..judges.tags import TagCounts, spelled_like
from ..rubrics import Rubric


class Review:
    """What a `Labeller` knows and saves. It has no widget."""

    def __init__(
        self,
        cases: Iterable[Case],
        name: str | PathLike[str],
        *,
        answers: Answers = None,
        source: str | None = None,
        question: str = "Does this answer pass?",
        rubric: Rubric | None = None,
        by: str = "",
        model_labelled: bool = False,
    ) -> None:
        if rubric and not by.strip():
            raise ValueError('say who gives the marks, as in by="Ana"')
        self.question, self.rubric, self.by = question, rubric, by.strip()
        self._file = ReviewersFile(name, self.by, model_labelled)
        self.path = self._file.path
        self._items = items_to_label(cases, answers)
        self._source, self._answers_are_apart = source, isinstance(answers, Mapping)
        self._hashes: dict[str, list[str]] = {}
        self._saved()  # a file that cannot be read is reported now
        self._shown(next(iter(self._items)))  # and so is a misspelt `source`

    @property
    def labels(self) -> dict[str, bool]:
        """Whether each labelled answer passes, by case id."""
        return self._each("passed")

    @property
    def marks(self) -> dict[str, dict[str, int | str]]:
        """The marks given so far, by case id and then by dimension."""
        return self._each("marks")

    @property
    def notes(self) -> dict[str, str]:
        """The notes, by case id."""
        return self._each("note")

    @property
    def tags(self) -> dict[str, list[str]]:
        """The tags, by case id."""
        return self._each("tags")

    def label(self, case_id: str, passed: bool | None, note: str | None = None) -> None:
        """Save a label from code.

        Args:
            case_id: The case whose answer is labelled.
            passed: True, False, or None for no label.
            note: Why. If it is left out, the note stays as it was.

        Example:
            labeller.label("diy-001", False, "Names the wrong drill bit.")
        """
        if passed not in (True, False, None):
            raise ValueError(f"a label is True or False, not {passed!r}")
        self._save(case_id, note, passed=None if passed is None else bool(passed))

    def mark(
        self, case_id: str, marks: Mapping[str, int | str], note: str | None = None
    ) -> None:
        """Save a rubric's marks from code. Those that are left out stay as they were.

        Args:
            case_id: The case whose answer is marked.
            marks: By dimension, a whole number on the rubric's scale, or "n/a".
            note: Why. If it is left out, the note stays as it was.

        Example:
            labeller.mark("cook-01", {"safety": 5, "workflow": "n/a"})
        """
        if not (rubric := self.rubric):
            raise ValueError("marks need a rubric: pass rubric= to the Labeller")
        given = {column_name(dimension): mark for dimension, mark in marks.items()}
        for dimension, mark in given.items():
            is_on_scale = type(mark) is int and mark in rubric.allowed
            is_allowed = is_on_scale or mark == NOT_APPLICABLE
            if dimension not in rubric.dimensions or not is_allowed:
                raise ValueError(
                    f'give {rubric.low} to {rubric.high} or "n/a" for the dimensions '
                    f"of the rubric ({', '.join(rubric.dimensions)})"
                )
        self._save(case_id, note, marks=self._entry(case_id).get("marks", {}) | given)

    def tag(self, case_id: str, *tags: str) -> None:
        """Add tags to an item.

        Args:
            case_id: The case whose answer is tagged.
            tags: Short names for the ways in which it fails.

        Example:
            labeller.tag("log-17", "ignores the tool's error")
        """
        kept = list(self._entry(case_id).get("tags", []))
        for tag in tags:
            kept.append(spelled_like([*self._file.tags(), *kept], tag))
        self._save(case_id, tags=list(dict.fromkeys(kept)))

    def untag(self, case_id: str, tag: str) -> None:
        """Take a tag off an item.

        Args:
            case_id: The case whose answer has the tag.
            tag: The tag.

        Example:
            labeller.untag("log-17", "too long")
        """
        tag, had = self._in_use(tag), self._entry(case_id).get("tags", [])
        self._save(case_id, tags=[other for other in had if other != tag])

    def rename_tag(self, old: str, new: str) -> None:
        """Rename a tag in all your labels in this file. A name in use merges the two.

        Args:
            old: The tag as it is.
            new: Its new name, or the tag to merge it into.

        Example:
            labeller.rename_tag("made-up price", "invents a fact")
        """
        old = self._in_use(old)
        new = spelled_like((tag for tag in self._file.tags() if tag != old), new)
        changed = []
        for entry in self._file.latest().values():
            if old in entry.get("tags", []):
                tags = [new if tag == old else tag for tag in entry["tags"]]
                changed.append(entry | {"tags": list(dict.fromkeys(tags))})
        self._file.append(changed)
        self._after_saving()

    def count_tags(self) -> TagCounts:
        """Each tag's share, with its interval, of the items with a label, note or tag.

        Example:
            ev.plots.intervals(labeller.count_tags(), "How it fails", "share of traces")
        """
        tags = self.tags
        read = {*self.labels, *self.marks, *self.notes, *tags}
        return TagCounts([tags.get(i, []) for i in self._saved() if i in read])

    def add_to(self, path: str | PathLike[str], tag: str | None = None) -> Cases:
        """Add the tagged cases to a golden set, and return the whole set.

        They gain the columns `failure_modes` and `review_note`, and `reviewed_answer`
        if the answers were not among their columns.

        Args:
            path: The golden set's file, as for `ev.add_cases`.
            tag: Add only the cases with this tag.

        Example:
            labeller.add_to("golden.jsonl", "invents a fact")
        """
        wanted = None if tag is None else self._in_use(tag)
        cases = []
        for case_id, tags in self.tags.items():
            if wanted is None or wanted in tags:
                case, answer = self._items[case_id]
                note = self._entry(case_id).get("note")
                gained = {"failure_modes": "; ".join(tags), "review_note": note}
                if self._answers_are_apart:
                    gained["reviewed_answer"] = answer
                cases.append(replace(case, metadata=case.metadata | gained))
        if not cases:
            raise ValueError("no item has a tag yet")
        return add_cases(path, cases)

    def __repr__(self) -> str:
        count = f"{len(self._done())} of {len(self._items)} labelled"
        return f"{count} by {self.by}" if self.by else count

    def _done(self) -> set[str]:
        if not self.rubric:
            return set(self.labels)
        needed = self.rubric.dimensions.keys()
        return {i for i, marks in self.marks.items() if needed <= marks.keys()}

    def _shown(self, case_id: str) -> dict[str, Any]:
        case, answer = self._items[case_id]
        source = {"Source": case[self._source]} if self._source else {}
        return source | {"Question": case.input, "Answer": answer}

    def _hashes_of(self, case_id: str) -> list[str]:
        """A label is for one answer to one question, and ends if either changes."""
        if case_id not in self._items:
            raise KeyError(f"there is no answer to label for the case {case_id!r}")
        if case_id not in self._hashes:
            self._hashes[case_id] = (
                [self.rubric.key(*self._items[case_id])]
                if self.rubric
                else hashes_of(self.question, self._shown(case_id))
            )
        return self._hashes[case_id]

    def _entry(self, case_id: str) -> Entry:
        return self._entry_among(self._file.latest(), case_id)

    def _entry_among(self, latest: Latest, case_id: str) -> Entry:
        hashes = self._hashes_of(case_id)
        if entry := latest.get((case_id, hashes[-1])):
            return entry
        # A made id changes with the rows that share its input, but what was shown stays.
        entry = self._file.by_input.get((input_part(case_id), hashes[-1]))
        if entry and entry["case_id"] not in self._items:
            return entry
        # Version 1 hashed the text alone, and made no id for a case that had none.
        older = latest.get((case_id, hashes[0])) or latest.get(("", hashes[0]), {})
        return older if older.get("version") == 1 else {}

    def _saved(self) -> dict[str, Entry]:
        latest = self._file.latest()
        ids = dict.fromkeys(case_id for case_id, _ in latest)
        candidates = [i for i in ids if i in self._items]
        if len(candidates) < len(ids):  # those labels may be for ids that have changed
            inputs = set(map(input_part, ids))
            candidates += [
                i for i in self._items if "" in ids or input_part(i) in inputs
            ]
        return {i: entry for i in candidates if (entry := self._entry_among(latest, i))}

    def _each(self, field: str) -> dict[str, Any]:
        values = {i: entry.get(field) for i, entry in self._saved().items()}
        return {i: value for i, value in values.items() if value or value is False}

    def _in_use(self, tag: str) -> str:
        known = self._file.tags()
        if (found := spelled_like(known, tag)) not in known:
            raise ValueError(f"no item has the tag {tag!r}; the tags: {listed(known)}")
        return found

    def _save(self, case_id: str, note: str | None = None, **changes: Any) -> None:
        saved = self._entry(case_id)
        entry: Entry = {"case_id": case_id, "passed": None, "note": ""}
        entry |= {
            k: saved[k] for k in ("passed", "note", "tags", "marks") if k in saved
        }
        if note is not None:
            entry["note"] = note
        self._file.append([entry | changes | {"of": self._hashes_of(case_id)[-1]}])
        self._after_saving()

    def _after_saving(self) -> None:
        """A widget redraws itself here."""
