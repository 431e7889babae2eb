"""The workshop's questions and self-checking exercises. The modules in `labs` hold the answers."""

from .lab import Lab, predict

__all__ = ["Lab", "predict"]
