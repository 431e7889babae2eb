"""Model calls that are made during a run, but that no case can claim.

They come from child processes and long-lived worker threads. They must still be fresh
in a fresh run, get samples of their own, and be counted. So a run keeps a temporary
folder, and an environment variable tells child processes where to look for it.
"""

import json
import os
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..core.call import Call
from ..core.loops import after_fork
from .attempts import Attempt, Batch, Timed, attempt, open_attempt

FAMILY = "_EVALLAB_PROCESSES"  # a random name for this process and for each ancestor
_lock = threading.Lock()


def _join_family() -> None:
    os.environ[FAMILY] = f"{os.environ.get(FAMILY, '')} {uuid.uuid4().hex}".strip()


_join_family()  # at import, since a pool of processes may start before any run does
after_fork(_join_family)


@dataclass(slots=True, eq=False)
class Stray(Attempt):
    """An attempt that keeps its samples and calls in a run's folder."""

    folder: Path = field(default_factory=Path)

    def take_sample(self, key: str) -> int:
        number = 1
        with suppress(FileNotFoundError):  # the run has ended
            while not self._claims(key, number):
                number += 1
        return number

    def return_sample(self, key: str, number: int) -> None:
        (self.folder / f"{key}.{number}").unlink(missing_ok=True)

    def add(self, timed: Timed) -> None:
        path = self.folder / f"{os.getpid()}.calls"
        homes = [str(cache.path.parent) for cache in self.batch.caches]
        with suppress(FileNotFoundError), path.open("a") as file:
            file.write(json.dumps([asdict(timed.call), homes]) + "\n")

    def _claims(self, key: str, number: int) -> bool:
        """Take this sample if it is free. Only one process can create its file."""
        if self.samples and (key, number) in self.samples:
            return False
        try:
            (self.folder / f"{key}.{number}").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


@dataclass
class Strays:
    """What a run finds in its folder at the end."""

    calls: list[Call] = field(default_factory=list)
    homes: set[Path] = field(default_factory=set)  # a child may have its own cache
    replayed_in_children: int = 0

    def read(self, file: Path) -> None:
        """Add the calls that one process made."""
        for line in file.read_text().split("\n")[:-1]:  # the last may be unfinished
            fields, homes = json.loads(line)
            self.calls.append(Call(**fields | {"dropped": tuple(fields["dropped"])}))
            self.homes.update(map(Path, homes))
            if file.stem != str(os.getpid()) and fields["origin"] != "live":
                self.replayed_in_children += 1


def current_attempt() -> Attempt:
    """What a model call made from here belongs to."""
    return open_attempt() or _stray_in(_family()) or Attempt()


def enclosing_attempt() -> Attempt | None:
    """What pays for a run that starts here: a system, a scorer or a parent process."""
    return open_attempt() or _stray_in(_family()[:-1])


def _family() -> list[str]:
    return os.environ.get(FAMILY, "").split()


def _stray_in(processes: list[str]) -> Stray | None:
    """An attempt in the newest run of the last of these processes that has one."""
    # A worker that one of this run's answers started must not reuse its samples.
    ended = attempt.get()
    taken = ended.samples if ended and not ended.batch.stopped else None
    for process in reversed(processes):
        with suppress(OSError, ValueError):  # that process has no run under way
            folder = max(_folder_of(process).iterdir())
            _, _, fresh = folder.name.partition("-")
            return Stray(Batch(fresh), samples=taken, folder=folder)
    return None


@contextmanager
def collecting(found: Strays, batch: Batch) -> Iterator[None]:
    """Keep a folder for one run, and fill in `found` when the run ends."""
    if FAMILY not in os.environ:
        _join_family()
    folder = _folder_of(_family()[-1]) / f"{time.time_ns()}-{batch.fresh}"
    with _lock:
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir()
    try:
        yield
    finally:
        with _lock:
            for file in folder.glob("*.calls"):
                found.read(file)
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # another run of this process is using it
                folder.parent.rmdir()
            if batch.outer and found.calls and (outer := _stray_in(_family())):
                for call in found.calls:
                    outer.add(Timed(call, 0, 0))


def _folder_of(process: str) -> Path:
    return Path(tempfile.gettempdir(), f"evallab-{process}")
