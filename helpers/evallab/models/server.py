"""Calls to a chat-completions server. This is the only layer that retries."""

import asyncio
import os
import random
from collections import Counter
from functools import cache
from typing import Any, NoReturn

import aiohttp

from ..core.errors import CallFailed
from .attempts import Attempt
from .connection import Connection
from .endpoints import Endpoint
from .failures import Failure, HTTPStatus, read_failure
from .pacing import Pace
from .refusals import Changes
from .replies import CAPS, Reply, Request, read_completion

# A hang costs a whole timeout and a closed port rarely opens, but a rate limit passes.
ATTEMPTS = {"passing": 5, "timeout": 2, "unreachable": 2, "too fast": 100}
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120
PATIENCE = 300  # the seconds for which a rate limit may refuse every call
FAILURES_IN_A_ROW = 12


class Server:
    """One model at one address, with all that has been learnt of its ways."""

    def __init__(self, endpoint: Endpoint, timeout: float | None = None) -> None:
        self.endpoint = endpoint.reached_with(timeout=timeout)
        self._connection = Connection(self.endpoint)
        self._pace = _pace_at(endpoint.url, os.getpid())
        self._changes = Changes(CAPS[0] if endpoint.is_hosted_openai else CAPS[1])
        self._failures = 0  # calls in a row that used up their attempts
        self._has_answered = False

    async def complete(
        self,
        request: Request,
        current: Attempt | None = None,
        access: Endpoint | None = None,
    ) -> Reply:
        """The reply to a request, after any retries.

        Args:
            request: The messages and settings.
            current: The job that asks, which has a place in the queue.
            access: This endpoint with the headers for this request.
        """
        current = current or Attempt()
        clock = asyncio.get_running_loop().time
        changes = self._changes.copy()
        failed: Counter[str] = Counter()
        latency = 0.0  # what a user would wait: every attempt and pause, but no queue
        while True:
            turn = await self._pace.turn(current.position, current.concurrency)
            try:
                changes.learn_from(self._changes)
                body, dropped = changes.applied(request)
                outcome, seconds = await self._try(body, access or self.endpoint)
                if not isinstance(outcome, Failure):
                    self._pace.answered(turn, seconds, self.endpoint.timeout)
                    latency += seconds
                    break
                if self._can_change(body, outcome, changes):
                    continue
                failed[outcome.kind] += 1
                pause = self._pause_after(outcome, failed[outcome.kind], turn)
            finally:
                self._pace.release()
            current.batch.delay, paused = outcome.cause, clock()
            await asyncio.sleep(pause)
            latency += seconds + clock() - paused
        current.batch.delay = ""
        self._changes.learn_from(changes)
        self._failures, self._has_answered = 0, True
        return read_completion(
            outcome,
            body,
            model=self.endpoint.model,
            engine=self.endpoint.engine,
            latency=round(latency, 3),
            dropped=dropped,
        )

    async def _try(self, body: Request, access: Endpoint) -> tuple[Any, float]:
        """One attempt: the completion or a `Failure`, and the seconds that it took."""
        clock = asyncio.get_running_loop().time
        started = clock()
        try:
            if not self._connection.model_ids:
                await self._connection.open()
                started = clock()
            body["model"] = self._connection.model_ids[0]
            return await self._connection.post(body, access), clock() - started
        except (HTTPStatus, aiohttp.ClientError, TimeoutError) as error:
            # It may quote the key, so nothing of ours is raised with it as context.
            return read_failure(error, self.endpoint.timeout), clock() - started

    def _can_change(self, body: Request, failure: Failure, changes: Changes) -> bool:
        """Whether the server may accept the request in another form."""
        if "model" not in body:
            return False
        if failure.kind == "no such model":
            return self._connection.try_next_variant(body["model"])
        return bool(failure.complaint) and changes.adapt(body, failure.complaint)

    def _pause_after(self, failure: Failure, attempts: int, turn: int) -> float:
        """The seconds until the next attempt. Raises if there is to be none."""
        if failure.wait > LONGEST_PAUSE:
            wait = f"It asks for a wait of {failure.wait:.0f} s; run again then"
            self._stop(f"{failure.cause}. {wait}")
        if failure.kind == "timeout":
            self._pace.timed_out(turn, self.endpoint.timeout)
        if attempts >= ATTEMPTS.get(failure.kind, 1):
            self._give_up(failure, attempts)
        if failure.kind != "too fast":
            backoff = FIRST_PAUSE * 2 ** (attempts - 1) * random.uniform(0.75, 1.25)
            return max(backoff, failure.wait)
        pause = self._pace.refused(turn, failure.wait, FIRST_PAUSE)
        if self._pace.seconds_refused > PATIENCE:
            self._stop(f"every call for {PATIENCE} s was refused ({failure.cause})")
        return pause

    def _give_up(self, failure: Failure, attempts: int) -> NoReturn:
        if failure.kind in ("refused", "flagged"):
            raise CallFailed(failure.cause)
        if failure.kind in ("lasting", "no such model", "unreachable"):
            self._stop(failure.cause)
        if failure.kind == "forbidden" and not self._has_answered:
            self._stop(f"the key was refused ({failure.cause}). Check it in .env")
        self._failures += 1
        if self._failures >= FAILURES_IN_A_ROW:
            count = self._failures
            self._stop(f"{count} calls in a row failed, the last with {failure.cause}")
        tried = f", after {attempts} attempts" if attempts > 1 else ""
        raise CallFailed(failure.cause + tried)

    def _stop(self, cause: str) -> NoReturn:
        self._failures = 0
        self._pace.forget_refusals()
        raise self._connection.unavailable(cause)


def server_for(endpoint: Endpoint) -> Server:
    """One pool of connections for each endpoint, however many `Model`s name it."""
    return _server_for(endpoint, os.getpid())  # a fork cannot use its parent's


@cache
def _server_for(endpoint: Endpoint, process: int) -> Server:
    return Server(endpoint)


@cache
def _pace_at(url: str, process: int) -> Pace:
    """Models at one address share a pace, since they may share a queue or a limit."""
    return Pace()
