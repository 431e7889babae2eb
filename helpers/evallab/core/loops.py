"""Event loops on threads of their own, so that scripts and Jupyter work alike."""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def after_fork(reset: Callable[[], object]) -> None:
    """Call `reset` in each process that is forked from this one."""
    if hasattr(os, "register_at_fork"):  # Windows cannot fork
        os.register_at_fork(after_in_child=reset)


class Loop:
    """Starts on first use and lives as long as the process."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)  # threads do not survive a fork

    def _reset(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def is_current(self) -> bool:
        """Whether the caller is on this loop's thread."""
        return threading.current_thread() is self._thread

    def submit(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(
                    target=_serve, args=[self._loop], name="evallab", daemon=True
                )
                self._thread.start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(
        self, work: Coroutine[Any, Any, T], tick: Callable[[], None] = lambda: None
    ) -> T:
        """Wait for the result, calling `tick` meanwhile. Ctrl-C cancels the work."""
        if self.is_current():
            work.close()
            raise RuntimeError(
                "a model call from here would wait for ever; "
                "make it in a system or a scorer"
            )
        future = self.submit(work)
        try:
            # Short waits: Windows does not deliver Ctrl-C during an endless one.
            while not concurrent.futures.wait([future], timeout=0.2).done:
                tick()
            return future.result()
        finally:
            future.cancel()

    async def run_async(self, work: Coroutine[Any, Any, T]) -> T:
        """Await the result from any loop."""
        if asyncio.get_running_loop() is self._loop:
            return await work
        return await asyncio.wrap_future(self.submit(work))


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # These two end the loop, though whoever awaits the task is told as well.
        with suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


def finish(work: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never has to wait, with no event loop."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("this coroutine needs an event loop")


CALLS = Loop()  # the runner and every model call
# Users' async functions are kept apart, so one that blocks cannot stall its own call.
USER = Loop()
