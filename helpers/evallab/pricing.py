"""What a run cost and how long it took. What was not seen is unknown, never free."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .core.call import ANOTHER_CLIENT, Call
from .core.document import Document, Shown, Table
from .core.errors import EvalError
from .core.score import SAME
from .core.text import counted, listed
from .prices import Prices, load_prices
from .results.pairing import Flags, Floats, Scores, numbered
from .results.results import Result, Results
from .stats import NOT_MEASURED, Estimate, interval

STORED = "Stored answers have no cost or latency here: they were made outside this run."


class Money(Estimate):
    """An estimate that prints three significant digits, however small it is."""

    def __format__(self, spec: str) -> str:
        zeros = -math.floor(math.log10(self.mean)) if 0 < self.mean < 1 else 0
        return super().__format__(spec or f".{zeros + 2}f")


@dataclass(frozen=True)
class Cost:
    """One system's figures. Money is in the price table's currency; None is unknown.

    Args:
        answers: How many answers there are.
        input_tokens: The mean for one answer, over all of its calls.
        output_tokens: The same for output, which includes reasoning.
        per_case: The mean cost of an answer.
        per_success: That cost over the success rate. Infinite if none succeeded.
        unpriced: How many answers have an unknown cost.
        total: The cost of all the answers, if every one is known.
        judge_total: The cost of the scorers' calls, which is in no other figure.
        p50: The median seconds for an answer.
        p95: The seconds within which 95% of answers arrived.
        untimed: How many answers have an unknown latency.

    Example:
        cost = ev.costs(run, "prices.csv")["mine"]
        cost.per_success.mean, cost.p95
    """

    answers: int
    input_tokens: float | None
    output_tokens: float | None
    per_case: Estimate
    per_success: Estimate
    unpriced: int
    total: float | None
    judge_total: float | None
    p50: float | None
    p95: float | None
    untimed: int


class Costs(Shown, dict[str, Cost]):
    """A `Cost` for each system, by name. `example` is true if prices were invented."""

    def __init__(
        self,
        systems: Mapping[str, Cost],
        scorer: str,
        key: list[str],
        caveats: list[str],
        example: bool,
    ) -> None:
        super().__init__(systems)
        self.scorer, self.example = scorer, example
        self.caveats = caveats  # what the figures leave out, and why
        self.notes = [*key, *caveats] if any(map(_is_known, self.values())) else caveats

    def document(self) -> Document:
        headings = ["system", "tokens in + out", "cost of 1,000 cases"]
        headings += ["cost of 1,000 successes", "p50", "p95", "judging 1,000"]
        rows = [[name, *_cells(cost)] for name, cost in self.items() if _is_known(cost)]
        if all(cost.judge_total == 0 for cost in self.values()):
            headings, rows = headings[:-1], [row[:-1] for row in rows]
        return Document([Table(headings, rows), *self.notes] if rows else [*self.notes])


def costs(
    run: Results,
    prices: Any = None,
    *,
    scorer: str | None = None,
    passing: float = 1,
    clock: str = "wall",
) -> Costs:
    """Tokens, cost and latency for each system of a run.

    A replayed reply counts as it did when it was made.

    Args:
        run: What `evaluate` returned.
        prices: A price table, as a file or a dict by model. Without one, the
            workshop's invented prices are used.
        scorer: What decides a success. By default, the combined score.
        passing: The lowest score that is a success.
        clock: "wall" times the whole answer. "model" adds up only its replies, and
            is the same on every replay.

    Example:
        ev.costs(run, "prices.csv")["mine"].per_success
    """
    if clock not in ("wall", "model"):
        raise EvalError(f'clock is "wall" or "model", not {clock!r}.')
    if not 0 < passing <= 1:
        raise EvalError(f"`passing` must be above 0 and at most 1, not {passing}.")
    prices = load_prices(prices)
    scorer = run.measure(scorer) if scorer or run.scorers else ""

    found, caveats = {}, []
    for system in run.systems:
        bill = _Bill(run, system, prices)
        found[system] = bill.cost(scorer, passing, clock)
        caveats += bill.caveats(found[system])
    key = _how_to_read(prices, scorer, passing, clock)
    return Costs(found, scorer, key, list(dict.fromkeys(caveats)), prices.example)


def _is_known(cost: Cost) -> bool:
    """Whether it has any figure to show."""
    return any((cost.input_tokens, cost.p50 is not None, cost.judge_total))


def _how_to_read(prices: Prices, scorer: str, passing: float, clock: str) -> list[str]:
    notes = []
    if prices.example:
        notes.append("The prices are an invented example. Use your own for real work.")
    if scorer:
        needed = "1" if passing == 1 else f"{passing:g} or more"
        notes.append(f"A success scores {needed} on {scorer}. Intervals are 95%.")
    if clock == "model":
        notes.append("Latency counts only the model's replies.")
    return notes


class _Bill:
    """One system's answers and calls. Its arrays hold NaN for what is unknown."""

    def __init__(self, run: Results, system: str, prices: Prices) -> None:
        self.run, self.system, self.prices = run, system, prices
        self.answers = run.answers_of(system)
        self.calls = [call for answer in self.answers for call in answer.calls]
        self.judge_calls = [
            call
            for answer in self.answers
            if answer.judge_calls
            for calls in answer.judge_calls.values()
            for call in calls
        ]
        self.call_counts = np.array([len(a.calls) for a in self.answers], dtype=int)
        # Calls that belong to no case may be any function's, so none has a full bill.
        self.kind = run.systems[system].get("kind")
        self.lacks_calls = bool(run.other_calls) and self.kind == "function"
        self.unpriced_scorers = run.settings.get("scorers_with_other_clients", [])

    def cost(self, scorer: str, passing: float, clock: str) -> Cost:
        amounts = self._by_answer(list(map(self.prices.of, self.calls)))
        read = self._by_answer([call.prompt_tokens or None for call in self.calls])
        written = self._by_answer([call.completion_tokens for call in self.calls])
        priced, has_tokens = ~np.isnan(amounts), ~np.isnan(read + written)
        seconds = self._seconds(clock)
        judged = [self.prices.of(call) for call in self.judge_calls]
        judged += [None for _ in self.unpriced_scorers]
        cost = Cost(
            answers=len(self.answers),
            input_tokens=float(read[has_tokens].mean()) if has_tokens.any() else None,
            output_tokens=float(written[has_tokens].mean())
            if has_tokens.any()
            else None,
            per_case=NOT_MEASURED,
            per_success=NOT_MEASURED,
            unpriced=int((~priced).sum()),
            total=float(amounts.sum()) if priced.all() else None,
            judge_total=None if None in judged else math.fsum(filter(None, judged)),
            p50=percentile(seconds, 50),
            p95=percentile(seconds, 95),
            untimed=len(self.answers) - len(seconds),
        )
        if cost.unpriced and self._known_answers_may_be_the_cheap_ones():
            return cost
        cost = replace(cost, per_case=mean_cost(self._by_case(amounts, priced)))
        if not scorer:
            return cost
        # An unscored answer was paid for, and is no success.
        scores = Scores.of(self.run.numbers_of(self.answers, scorer))
        tried = priced & scores.applies
        successes = (scores.values >= passing - SAME).astype(float)
        paid, won = self._by_case(amounts, tried), self._by_case(successes, tried)
        return replace(cost, per_success=cost_per_success(paid, won))

    def caveats(self, cost: Cost) -> list[str]:
        """What its figures leave out, and why."""
        notes = [
            f"The cost of judging is unknown: {scorer} used another client."
            for scorer in self.unpriced_scorers
        ]
        if self.kind == "stored":
            notes.append(STORED)
        elif cost.untimed:
            untimed = counted(cost.untimed, "answer")
            notes.append(f"Latency unknown for {untimed} of {self.system}.")
        if cost.total is None or cost.judge_total is None:
            notes += self._why_unknown()
        if cost.per_case.n and (contacts := contacts_of(self.run, self.system)):
            notes.append(
                f"{self.system} also used {listed(contacts)}. "
                "The cost of any model behind that is not counted."
            )
        return notes

    def _why_unknown(self) -> list[str]:
        if self.lacks_calls:
            return [
                f"Cost unknown for {self.system}: "
                f"no case can be billed for {counted(len(self.run.other_calls), 'call')}."
            ]
        causes = Counter(
            self._why_unpriced(call)
            for call in (*self.calls, *self.judge_calls)
            if self.prices.of(call) is None
        )
        notes = [
            f"Cost unknown for {counted(count, 'call')} of {self.system}: {cause}."
            for cause, count in causes.items()
        ]
        if self.kind != "stored" and (unseen := int((self.call_counts == 0).sum())):
            notes.append(
                f"Cost unknown for {counted(unseen, 'answer')} of {self.system}: "
                "no model call was seen."
            )
        return notes

    def _why_unpriced(self, call: Call) -> str:
        if call.model == ANOTHER_CLIENT:
            return f"another client asked {call.engine}"
        if call.model.casefold() in self.prices.rates:
            return f"{call.model} reported no token counts"
        return f"the price table has no row for {call.model}"

    def _known_answers_may_be_the_cheap_ones(self) -> bool:
        """As in a cascade whose large model has no price, or uses another client."""
        models = {call.model.casefold() for call in self.calls}
        is_unseen = (not (answer.calls or answer.error) for answer in self.answers)
        return not models <= self.prices.rates.keys() or any(is_unseen)

    def _seconds(self, clock: str) -> Floats:
        """The latencies that are known."""
        seconds = np.full(len(self.answers), np.nan)
        if clock == "wall":
            seconds = np.array([answer.seconds for answer in self.answers], dtype=float)
        if np.isnan(seconds).any():  # an older run has only its replies' latencies
            replies = self._by_answer([call.latency for call in self.calls])
            if self.kind == "function":  # one that failed may have been far from done
                replies[[bool(answer.error) for answer in self.answers]] = np.nan
            seconds = np.where(np.isnan(seconds), replies, seconds)
        return seconds.compress(~np.isnan(seconds))

    def _by_answer(self, by_call: Sequence[float | None]) -> Floats:
        """The sum over each answer's calls."""
        count = len(self.answers)
        owners = np.repeat(np.arange(count), self.call_counts)
        sums = np.bincount(owners, np.array(by_call, dtype=float), count)
        return np.where((self.call_counts == 0) | self.lacks_calls, np.nan, sums)

    def _by_case(self, by_answer: Floats, wanted: Flags) -> Floats:
        """The mean over each case's wanted trials, since a case counts once."""
        if self.run.settings.get("trials") == 1:
            return by_answer[wanted]
        ids, cases = numbered([answer.case.id for answer in self.answers])
        means = Scores(by_answer, wanted).means(cases, len(ids))
        return means.compress(~np.isnan(means))


def contacts_of(run: Results, system: str) -> list[str]:
    """The hosts and programs that a system used, where a model may or may not be."""
    return list(run.settings.get("contacts", {}).get(system, ()))


def seconds_of(result: Result, clock: str = "wall") -> float | None:
    """How long one answer took, by either of the clocks of `costs`."""
    if clock == "wall" and result.seconds is not None:
        return result.seconds
    latencies = [call.latency for call in result.calls]
    if not latencies or None in latencies:
        return None
    return sum(filter(None, latencies))


def percentile(values: Iterable[float], percent: int) -> float | None:
    """The smallest value that `percent` of the values do not exceed.

    Args:
        values: Any numbers, such as latencies.
        percent: From 1 to 100.

    Example:
        percentile([1, 1, 1, 30], 50)  # 1
    """
    numbers = values if isinstance(values, np.ndarray) else np.array(list(values))
    if not len(numbers):
        return None
    rank = math.ceil(len(numbers) * percent / 100) - 1
    found: float = np.partition(numbers, rank)[rank].item()
    return found


def mean_cost(amounts: ArrayLike) -> Estimate:
    """Student's interval, on a log scale because costs have a long upper tail."""
    from scipy.special import stdtrit

    amounts = np.asarray(amounts, dtype=float)
    if not (n := len(amounts)):
        return NOT_MEASURED
    mean = float(amounts.mean())
    if n == 1 or not mean:
        return Money(mean, 0.0, math.inf if mean else 0.0, n)
    error = amounts.std(ddof=1) / math.sqrt(n)
    factor = math.exp(stdtrit(n - 1, 0.975) * error / mean)
    return Money(mean, mean / factor, mean * factor, n)


def cost_per_success(amounts: ArrayLike, successes: ArrayLike) -> Estimate:
    """Mean cost over success rate, with Zou and Donner's interval (MOVER)."""
    paid, won = np.asarray(amounts, dtype=float), np.asarray(successes, dtype=float)
    cost, rate = mean_cost(paid), interval(won)
    if not cost.n:
        return NOT_MEASURED
    if not rate.mean:
        return Money(math.inf, cost.low / rate.high, math.inf, cost.n)
    ratio = cost.mean / rate.mean
    if not cost.low:
        return Money(ratio, 0.0, cost.high / rate.low, cost.n)
    # Failures that cost more than successes, as an agent's do, widen the interval.
    together = np.corrcoef(paid, won)[0, 1] if np.ptp(paid) and np.ptp(won) else 0.0
    spread = math.log(cost.high / cost.mean)

    def factor(rate_spread: float) -> float:
        variance = spread**2 + rate_spread**2 - 2 * together * spread * rate_spread
        return math.exp(math.sqrt(max(0, variance)))

    low = ratio / factor(math.log(rate.high / rate.mean))
    high = ratio * factor(math.log(rate.mean / rate.low))
    return Money(ratio, low, high, cost.n)


def per_thousand(cost: Estimate) -> Estimate:
    """A cost for 1,000, since one case costs too little to read easily.

    Args:
        cost: A `per_case` or a `per_success`.

    Example:
        f"{per_thousand(ev.costs(run)['mine'].per_case):.3f}"
    """
    return Estimate(cost.mean * 1000, cost.low * 1000, cost.high * 1000, cost.n)


def _cells(cost: Cost) -> list[str]:
    tokens = judging = "unknown"
    if cost.input_tokens:
        tokens = f"{cost.input_tokens:,.0f} + {cost.output_tokens:,.0f}"
    if cost.judge_total is not None:
        judging = f"{1000 * cost.judge_total / max(cost.answers, 1):,.3f}"
    per_case = _thousand(cost.per_case)
    if cost.per_case.n and cost.unpriced:
        per_case += f", {cost.unpriced} unknown"
    times = ["unknown" if s is None else f"{s:.2f} s" for s in (cost.p50, cost.p95)]
    return [tokens, per_case, _thousand(cost.per_success), *times, judging]


def _thousand(cost: Estimate) -> str:
    if not cost.n:
        return "unknown"
    return "no success" if math.isinf(cost.mean) else f"{per_thousand(cost):,.3f}"
