"""An answer that cannot be read, to learn whether a scorer needs one.

A scorer that still says "does not apply" when given this has decided by the case alone.
"""

from typing import Any, NoReturn

from .trace import Trace


class Sealed:
    """Raises on any use that could depend on the answer, and remembers that."""

    was_read = False

    def _refuse(self, *arguments: Any) -> NoReturn:
        self.was_read = True  # since a scorer may catch the error
        raise LookupError("this answer is sealed")

    __bool__ = __len__ = __iter__ = __getitem__ = __contains__ = __hash__ = _refuse
    __eq__ = __str__ = __repr__ = __format__ = __int__ = __float__ = _refuse

    def __getattr__(self, name: str) -> Any:
        if not hasattr(str, name):
            self._refuse()
        return lambda *arguments, **named: self  # `output.lower()` decides nothing yet

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return Trace  # for `isinstance`, like every answer
