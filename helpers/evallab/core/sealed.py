"""An answer that cannot be read, to learn whether a scorer needs one."""

from typing import Any, NoReturn

from .trace import Trace


class WasRead(BaseException):
    """Not an `Exception`, so that a scorer's own `except` does not carry on."""


class Sealed:
    """Raises on any use that could depend on the answer, and remembers that."""

    was_read = False

    def _refuse(self, *arguments: Any) -> NoReturn:
        self.was_read = True
        raise WasRead

    __bool__ = __len__ = __iter__ = __getitem__ = __contains__ = __hash__ = _refuse
    __eq__ = __str__ = __repr__ = __format__ = __int__ = __float__ = _refuse

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return Trace  # for `isinstance`, like every answer
        return object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        if not hasattr(str, name):
            self._refuse()
        return lambda *arguments, **named: self  # `output.lower()` decides nothing yet


class Spent:
    """What a sealed answer turns into, since a scorer may have kept it in a log."""

    def __repr__(self) -> str:
        return "<no answer: evallab was asking whether the scorer needs one>"
