"""Notice which columns a run reads.

A change to any other column changes no case, and an empty cell excuses only a scorer
that reads it.
"""

from collections.abc import Iterator
from typing import Any

from ..core.case import Case


class _Metadata(dict[str, Any]):
    """Notes each column that is looked up. Walking over them reads them all."""

    __slots__ = ("read",)
    read: set[str]

    def __getitem__(self, column: str) -> Any:
        self.read.add(column)
        return super().__getitem__(column)

    def get(self, column: str, default: Any = None) -> Any:
        self.read.add(column)
        return super().get(column, default)

    def __iter__(self) -> Iterator[str]:
        self.read.update(super().keys())
        return super().__iter__()

    def items(self) -> Any:
        self.read.update(super().keys())
        return super().items()

    def values(self) -> Any:
        self.read.update(super().keys())
        return super().values()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


def _watched_field(name: str) -> Any:
    def read(case: Case) -> Any:
        if isinstance(case.metadata, _Metadata):
            case.metadata.read.add(name)
        return case.__dict__[name]

    def write(case: Case, value: Any) -> None:  # for `dataclasses.replace`
        case.__dict__[name] = value

    return property(read, write)


class _Case(Case):
    expected = _watched_field("expected")
    category = _watched_field("category")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and vars(self) == vars(other)


def watched(case: Case, read: set[str]) -> Case:
    """A copy of a case that adds to `read` the name of each column that is read."""
    metadata = _Metadata(case.metadata)
    metadata.read = read
    copy = object.__new__(_Case)
    vars(copy).update(vars(case), metadata=metadata)
    return copy


def note_reads_in(case: Any, read: set[str]) -> None:
    """From now on, a watched case adds to this set instead."""
    case.metadata.read = read
