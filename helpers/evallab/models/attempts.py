"""What the runner and the model calls made for one answer tell each other."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..core.call import ANOTHER_CLIENT, Call
from ..core.loops import after_fork
from .cache import ReplyCache, Trial


@dataclass(slots=True, eq=False)
class Batch:
    """What all the jobs of one run share."""

    fresh: str = ""  # in a fresh run, the name that its replies are kept under
    caches: set[ReplyCache] = field(default_factory=set)  # those that it has used
    waiting: set[asyncio.Task[Any]] = field(default_factory=set)  # its live calls
    outer: "Attempt | None" = None  # the system or scorer that started this run
    stopped: bool = False
    delay: str = ""  # why a call is waiting to try again, for the progress bar

    def inner(self) -> "Batch":
        """For work that one of its jobs starts, and that can stop without it."""
        return Batch(self.fresh, self.caches)

    def stop(self) -> None:
        """Cancel its live calls, even those that a user's thread is waiting for."""
        self.stopped = True
        for task in self.waiting:
            task.cancel()


class Timed(NamedTuple):
    """A call, with when it was asked for and when its reply came back."""

    call: Call
    started: float
    ended: float


@dataclass(slots=True, eq=False)
class Attempt:
    """One system's, or one scorer's, work on one case."""

    batch: Batch = field(default_factory=Batch)
    outer: "Attempt | None" = None  # which pays for its calls too
    trial: int = 1
    position: int = 0  # earlier jobs go first when calls have to queue
    concurrency: int | None = None  # how many calls to begin with, if that is known
    skip_recordings: bool = False
    made: list[Timed] = field(default_factory=list)
    samples: set[tuple[str, int]] | None = None  # those taken; None outside a run
    # By the model's name, an error that stops the run, or a call's cancellation.
    stops: dict[str, BaseException] = field(default_factory=dict)
    contacts: set[str] = field(default_factory=set)  # hosts posted to, and programs run
    unseen: set[str] = field(default_factory=set)  # of those, the known models' hosts
    is_over: bool = False

    @property
    def saved_trial(self) -> Trial:
        """What its replies are saved under. Each outer trial has replies of its own."""
        outer = self.outer.saved_trial if self.outer else 1
        return self.trial if outer == 1 else f"{outer}/{self.trial}"

    def take_sample(self, key: str) -> int:
        """1 when a request is first made here, 2 when it is made again, and so on."""
        if self.samples is None:
            return 1
        number = 1
        while (key, number) in self.samples:
            number += 1
        self.samples.add((key, number))
        return number

    def return_sample(self, key: str, number: int) -> None:
        """After a failed call, so that asking again replays like a first try."""
        if self.samples is not None:
            self.samples.discard((key, number))

    def add(self, timed: Timed) -> None:
        self.made.append(timed)
        if self.outer:
            self.outer.add(timed)

    def end(self) -> list[Call]:
        """The calls that were made. Any later one belongs to no case."""
        self.is_over = True
        calls = [timed.call for timed in self.made]
        if calls:  # so that a part of the cost is not taken for all
            calls += [Call(ANOTHER_CLIENT, host) for host in sorted(self.unseen)]
        if self.outer:
            self.outer.contacts |= self.contacts
            self.outer.unseen |= self.unseen
            self.outer.stops |= self.stops
        return calls


# A context variable reaches `Model` calls even inside a user's own function.
attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)
after_fork(lambda: attempt.set(None))  # the parent would never hear of a copy's calls


def open_attempt() -> Attempt | None:
    """The attempt that this code is part of, unless its thread has outlived it."""
    current = attempt.get()
    return None if current is None or current.is_over else current
