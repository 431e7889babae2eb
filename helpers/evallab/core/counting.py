"""The chances behind the exact tests. SciPy has them too, but is slow to import."""

import math

import numpy as np
from numpy.typing import NDArray

Chances = NDArray[np.float64]


def of_heads(tosses: int) -> Chances:
    """The chance of 0, 1, 2... heads with a fair coin: the binomial distribution."""
    return _as_shares(_log_ways(tosses))


def of_passes(passes: int, n: int, others: int) -> Chances:
    """The chance that n cases get 0, 1, 2... of the passes, when those are dealt at
    random among them and some others: the hypergeometric distribution."""
    ours = np.arange(max(0, passes - others), min(passes, n) + 1)
    logs = np.full(n + 1, -np.inf)
    logs[ours] = _log_ways(n)[ours] + _log_ways(others)[passes - ours]
    return _as_shares(logs)


def _log_ways(n: int) -> Chances:
    """The logarithm of the number of ways to pick 0, 1, 2... of n things."""
    log_factorials = np.fromiter(map(math.lgamma, range(1, n + 2)), float)
    return np.asarray(log_factorials[n] - (log_factorials + log_factorials[::-1]))


def _as_shares(logs: Chances) -> Chances:
    ways = np.exp(logs - logs.max())
    return np.asarray(ways / ways.sum())
