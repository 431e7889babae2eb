"""Notice which columns a run reads, so that a change to any other changes no case."""

from collections.abc import Iterator
from typing import Any

from ..core.case import Case, column_name
from ..results.results import Results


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


class _Case(Case):
    @property
    def category(self) -> str:
        if isinstance(self.metadata, _Metadata):
            self.metadata.read.add("category")
        return str(vars(self)["category"])

    @category.setter
    def category(self, value: str) -> None:  # for `dataclasses.replace`
        vars(self)["category"] = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and vars(self) == vars(other)


def watched(case: Case, read: set[str]) -> Case:
    """A copy of a case that adds to `read` the name of each column that is read."""
    metadata = _Metadata(case.metadata)
    metadata.read = read
    copy = object.__new__(_Case)
    vars(copy).update(vars(case), metadata=metadata)
    return copy


def defining_columns(run: Results) -> set[str]:
    """Those that were read, less any that hold stored answers or marks."""
    described = [*run.systems.values(), *(info.about for info in run.scorers.values())]
    stored = [
        about.get("column") for about in described if about.get("kind") == "stored"
    ]
    return {*run.settings.get("columns_read", ())} - _names_in(stored)


def _names_in(columns: Any) -> set[str]:
    """`ev.stored` takes a name, a list by trial, or a dict of those by system."""
    if isinstance(columns, dict):
        columns = list(columns.values())
    if isinstance(columns, list):
        return {name for each in columns for name in _names_in(each)}
    return {columns, column_name(columns)}
