"""Where a reply comes from: the recordings, else the cache, else the model."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..core.errors import CallFailed, ModelUnavailable
from ..core.loops import after_fork
from ..settings import home
from . import cache, local
from .attempts import Attempt, Batch
from .replies import Reply, Request

Ask = Callable[[], Awaitable[Reply]]  # makes the live call

_on_their_way: dict[str, asyncio.Event] = {}  # by cache key, whichever Model asked
after_fork(_on_their_way.clear)


@dataclass
class Lookup:
    """One model's saved replies."""

    model: str
    address: str
    has_recordings: bool

    async def reply(self, request: Request, current: Attempt, ask: Ask) -> Reply:
        """A saved reply to this request, or else a new one, which is then saved."""
        trial = current.saved_trial
        key = self.key(request, trial)
        if not _is_sampled(request):
            return await self._find(request, trial, key, current, ask)
        # Five votes are five replies, though they are asked for in the same words.
        number = current.take_sample(key)
        trial = trial if number == 1 else f"{trial}.{number}"
        own_key = key if number == 1 else self.key(request, trial)
        try:
            return await self._find(request, trial, own_key, current, ask)
        except BaseException:
            current.return_sample(key, number)
            raise

    def key(self, request: Request, trial: cache.Trial) -> str:
        return cache.cache_key(self.model, self.address, request, trial)

    @property
    def saved(self) -> cache.ReplyCache:
        return cache.cache_in(self._folder)

    @cached_property
    def _folder(self) -> Path:
        return home().resolve()

    async def _find(
        self, request: Request, trial: cache.Trial, key: str, current: Attempt, ask: Ask
    ) -> Reply:
        batch = current.batch
        runs_here = current.skip_recordings and self.model in local.MODELS
        replays = self.has_recordings and not batch.fresh and not runs_here
        if replays and (reply := cache.recorded(self.model, request, trial)):
            return reply
        while key in _on_their_way:  # share that reply, as a later run would
            await _on_their_way[key].wait()
        saved = self.saved
        batch.caches.add(saved)
        if request.get("extra_body"):
            saved.retire_if_from_release_0_2(key)
        if reply := saved.get(key, batch.fresh):
            return reply
        return await _ask_and_save(key, ask, saved, batch)


async def _ask_and_save(
    key: str, ask: Ask, saved: cache.ReplyCache, batch: Batch
) -> Reply:
    task = asyncio.current_task()
    if task is None or batch.stopped:
        raise asyncio.CancelledError
    saved.check_is_writable()
    _on_their_way[key] = asyncio.Event()
    batch.waiting.add(task)
    try:
        reply = await ask()
        saved.put(key, reply, batch.fresh)
        return reply
    except (CallFailed, ModelUnavailable):
        if batch.fresh:
            saved.put_failure(key, batch.fresh)
        raise
    finally:
        batch.waiting.discard(task)
        _on_their_way.pop(key).set()


def _is_sampled(request: Request) -> bool:
    """Whether asking again should give another reply. Servers sample by default."""
    sent = request | request.get("extra_body", {})
    return sent.get("temperature") != 0 and "seed" not in sent
