"""Did a scorer leave a case out because of the case, or because of its answer?

The gate asks (release/gaps.py). So after a run, the scorer is given each such case
again with a sealed answer. If it still does not apply, the case alone was the cause.
"""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ..core.case import Case
from ..core.descriptions import Rule
from ..core.loops import USER
from ..core.score import SKIPPED, Score
from ..core.sealed import Sealed, Spent, WasRead
from ..results.results import Result
from .stopping import FAILURES


def gaps_by_answer(
    name: str, scorer: Any, results: Collection[Result], once_only: set[str]
) -> set[str]:
    """The ids of the cases that a scorer is not shown to leave out by the case alone.

    Args:
        name: What the results call the scorer.
        scorer: The scorer itself.
        results: All of the run's.
        once_only: Cases that it may have paid for with a client of its own.
    """
    gaps: dict[str, list[Case]] = defaultdict(list)  # one call decides each list
    scored = None
    for result in results:
        case, score = result.case, result.scores[name]
        if score.value is not None and case.id not in once_only:
            scored = case
        elif not score.applies and score is not SKIPPED:
            gaps[score.reason if type(scorer) is Rule else case.id].append(case)
    # Compiled code, such as pydantic's, rejects the sealed answer unnoticed. If that
    # takes out even a case that was scored, a second call shows nothing.
    is_blind = gaps and scored and not _needs_answer(scorer, scored)
    return {
        case.id
        for cases in gaps.values()
        if is_blind or cases[0].id in once_only or _needs_answer(scorer, cases[0])
        for case in cases
    }


def _needs_answer(scorer: Any, case: Case) -> bool:
    sealed: Any = Sealed()
    try:
        returned = scorer(case, sealed)
        if inspect.isawaitable(returned):
            returned = USER.run(asyncio.wait_for(returned, None))
        return bool(sealed.was_read) or Score.of(returned).applies
    except (WasRead, *FAILURES):
        return True
    finally:
        sealed.__class__ = Spent
