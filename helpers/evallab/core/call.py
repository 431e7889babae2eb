"""What one model call took."""

from dataclasses import dataclass
from typing import Literal

ANOTHER_CLIENT = "another client"  # the model of a call that did not go through ours


@dataclass(frozen=True, slots=True)
class Call:
    """Where one model reply came from, and what it took. Unknown usage is None."""

    model: str
    engine: str
    origin: Literal["recorded", "cached", "live"] = "live"
    date: str = ""
    latency: float | None = None  # with any retries, and without our own pacing
    prompt_tokens: int | None = None
    completion_tokens: int | None = None  # with any reasoning tokens
    cached_tokens: int | None = None
    dropped: tuple[str, ...] = ()  # settings that the server refused
    fresh_run: str = ""  # when the fresh run began that this replayed reply is from

    @property
    def answered_by(self) -> str:
        return f"{self.model} on {self.engine}"
