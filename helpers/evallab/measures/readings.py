"""Verdicts and labels as people hold them: in lists, dicts or Series, with gaps."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

from ..core.score import Score
from ..core.text import PASS_WORDS

T = TypeVar("T")
Verdicts = Iterable[Any] | Mapping[str, Any]
_GAPS = ("", "none", "nan", "<na>", "n/a")


def plain(value: Any) -> str:
    """One spelling for 1, 1.0 and " 1"."""
    return str(value).strip().lower().removesuffix(".0")


def spelling(value: Any) -> str:
    """The plain spelling, or "" for every way to write a gap."""
    return "" if (word := plain(value)) in _GAPS else word


def read_word(value: Any, words: Mapping[str, T], complaint: str) -> T | None:
    """What a word stands for, or None for a gap."""
    if (word := spelling(value)) and word not in words:
        raise ValueError(f"{value!r} {complaint}")
    return words.get(word)


def by_id(given: Any) -> Verdicts:
    """A Series as a dict, and anything else as it is."""
    if _is_series(given) and given.index.has_duplicates:
        twice = given.index[given.index.duplicated()][0]
        raise ValueError(f"the id {twice} is used twice; give each answer its own")
    verdicts: Verdicts = given.to_dict() if _is_series(given) else given
    return verdicts


def values_of(given: Verdicts) -> list[Any]:
    return list(given.values() if isinstance(given, Mapping) else given)


def read_passes(given: Verdicts) -> list[bool | None]:
    complaint = "is neither a pass nor a failure; for marks, use agreement(scale=)"
    values = (v.value if isinstance(v, Score) else v for v in values_of(given))
    return [read_word(value, PASS_WORDS, complaint) for value in values]


def of_labelled(verdicts: Verdicts, labels: Verdicts) -> list[Any]:
    """The verdict on each labelled case, in the labels' order."""
    if _is_series(verdicts) and _is_series(labels):
        _refuse_different_ids(verdicts, labels)
    if isinstance(verdicts, Mapping) != isinstance(labels, Mapping):
        raise ValueError(
            "give verdicts and labels both as lists, or both as dicts by case id"
        )
    if not isinstance(verdicts, Mapping):
        return list(verdicts)
    if unknown := [case_id for case_id in labels if case_id not in verdicts]:
        raise ValueError(
            f"{len(unknown)} labelled cases have no verdict, such as {unknown[0]!r}"
        )
    return [verdicts[case_id] for case_id in labels]


def clusters_of(clusters: Verdicts | None, values: Verdicts, n: int) -> list[Hashable]:
    """The cluster of each of the `n` values. With none given, each stands alone."""
    if clusters is None:
        return list(range(n))
    if isinstance(clusters, Mapping) != isinstance(values, Mapping):
        raise ValueError(
            "give clusters in the same form as the verdicts: "
            "a list, or a dict by case id"
        )
    if isinstance(clusters, Mapping):
        clusters = [clusters[key] for key in values if key in clusters]
    if len(groups := list(clusters)) != n:
        raise ValueError(f"there are {n} verdicts but clusters for {len(groups)}")
    return groups


def _is_series(given: Any) -> bool:
    return hasattr(given, "iloc")


def _refuse_different_ids(first: Any, second: Any) -> None:
    """Two Series are matched by position, which must not contradict their ids."""
    ours, theirs = list(first.index), list(second.index)
    has_no_ids = list(range(len(ours))) in (ours, theirs)
    if ours != theirs and (set(ours) == set(theirs) or not has_no_ids):
        raise ValueError(
            "these two Series hold different ids, or the same in different orders; "
            "give each as .to_dict() to match them by id"
        )
