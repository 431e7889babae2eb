"""Scorers for a search: did it find the relevant documents, and how near the top?"""

from collections.abc import Callable, Iterable
from math import fsum, log2

from .core.case import Case
from .core.descriptions import Rule
from .core.rankings import (
    Grades,
    Unreadable,
    read_grades,
    read_ranking,
    refuse_near_misses,
    refuse_two_readings,
)
from .core.score import Score
from .core.text import listed
from .core.trace import Trace


def recall(
    k: int,
    *,
    column: str = "relevant",
    id_key: str | None = None,
    name: str | None = None,
) -> Rule:
    """The share of the relevant documents that are among the first `k` results.

    Args:
        k: How many results count.
        column: Where each case lists its relevant ids, as "a; b" or "a: 2; b: 1".
        id_key: The field of a document, or of its metadata, that holds its id.
        name: What the scorer is called. By default, "recall@5" and so on.

    Example:
        case = ev.Case("Can I get a refund?", metadata={"relevant": "a; b"})
        ev.retrieval.recall(2)(case, ["c", "a", "b"])  # 0.5
    """

    def measure(ranking: list[str], grades: Grades) -> Score:
        found = set(ranking)
        missing = [document for document in grades if document not in found]
        hits = len(grades) - len(missing)
        reason = f"found {hits} of {len(grades)} in the first {k}"
        if missing:
            reason += f"; missing: {listed(missing, 5)}"
        return Score(hits / len(grades), reason)

    return _scorer("recall", measure, _checked(k), column, id_key, name)


def precision(
    k: int,
    *,
    column: str = "relevant",
    id_key: str | None = None,
    name: str | None = None,
) -> Rule:
    """The share of the first `k` places that hold a relevant document.

    Args:
        k: How many places count. One that is left empty is a miss.
        column: Where each case lists its relevant ids, as "a; b" or "a: 2; b: 1".
        id_key: The field of a document, or of its metadata, that holds its id.
        name: What the scorer is called. By default, "precision@5" and so on.

    Example:
        case = ev.Case("Can I get a refund?", metadata={"relevant": "a; b"})
        ev.retrieval.precision(4)(case, ["c", "a", "d", "e"])  # 0.25
    """

    def measure(ranking: list[str], grades: Grades) -> Score:
        hits = len(grades.keys() & ranking)
        return Score(hits / k, f"{hits} relevant in the first {k}")

    return _scorer("precision", measure, _checked(k), column, id_key, name)


def reciprocal_rank(
    k: int | None = None,
    *,
    column: str = "relevant",
    id_key: str | None = None,
    name: str | None = None,
) -> Rule:
    """1 divided by the rank of the first relevant result, or 0. Its mean is MRR.

    Args:
        k: How many results count. By default, all of them.
        column: Where each case lists its relevant ids, as "a; b" or "a: 2; b: 1".
        id_key: The field of a document, or of its metadata, that holds its id.
        name: What the scorer is called.

    Example:
        case = ev.Case("Can I get a refund?", metadata={"relevant": "a; b"})
        ev.retrieval.reciprocal_rank()(case, ["c", "a", "b"])  # 0.5
    """

    def measure(ranking: list[str], grades: Grades) -> Score:
        for rank, document in enumerate(ranking, 1):
            if document in grades:
                return Score(1 / rank, f"{document} is at rank {rank}")
        return Score(0, f"nothing relevant in {listed(ranking, 5)}")

    k = None if k is None else _checked(k)
    return _scorer("reciprocal_rank", measure, k, column, id_key, name)


def ndcg(
    k: int,
    *,
    column: str = "relevant",
    id_key: str | None = None,
    name: str | None = None,
) -> Rule:
    """The gain of the first `k` results, as a share of the best order's gain.

    A result gains its grade, divided by log2(rank + 1).

    Args:
        k: How many results count.
        column: Where each case lists its relevant ids, as "a; b" or "a: 2; b: 1".
        id_key: The field of a document, or of its metadata, that holds its id.
        name: What the scorer is called. By default, "ndcg@5" and so on.

    Example:
        case = ev.Case("Can I get a refund?", metadata={"relevant": "a: 2; b: 1"})
        ev.retrieval.ndcg(2)(case, ["b", "a"])  # 0.86
    """

    def measure(ranking: list[str], grades: Grades) -> Score:
        unseen = dict(grades)  # a repeat takes up a place, and gains nothing
        gain = _gain(unseen.pop(document, 0) for document in ranking)
        best = _gain(sorted(grades.values(), reverse=True)[:k])
        return Score(gain / best, f"gain {gain:.2f} of a possible {best:.2f}")

    return _scorer("ndcg", measure, _checked(k), column, id_key, name)


def _gain(grades: Iterable[float]) -> float:
    return fsum(grade / log2(rank + 1) for rank, grade in enumerate(grades, 1))


def _checked(k: int) -> int:
    if isinstance(k, bool) or not hasattr(k, "__index__") or k < 1:
        raise ValueError(f"k is a whole number of results, 1 or more, not {k!r}")
    return int(k)


def _scorer(
    kind: str,
    measure: Callable[[list[str], Grades], Score],
    k: int | None,
    column: str,
    id_key: str | None,
    name: str | None,
) -> Rule:
    def check(case: Case, output: Trace) -> Score:
        try:
            if not (grades := read_grades(case[column])):
                return Score.not_applicable("no document is relevant to the case")
            ranking = read_ranking(output, id_key)
            refuse_two_readings(case[column], ranking)
            ranking = ranking[:k]
            refuse_near_misses(ranking, grades)
        except Unreadable as error:
            return Score.unscored(str(error))
        if not ranking:
            return Score(0, "nothing was retrieved")
        return measure(ranking, grades)

    settings = {"measure": kind, "k": k, "column": column, "id_key": id_key}
    return Rule(name or (f"{kind}@{k}" if k else kind), check, settings)
