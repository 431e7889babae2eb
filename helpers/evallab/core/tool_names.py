"""Tell when two names of a tool, or of an argument, may be meant as the same."""

import re
from collections.abc import Iterable
from functools import lru_cache
from os.path import commonprefix


@lru_cache(maxsize=4096, typed=True)
def spelling(name: object) -> str:
    """One spelling for delete_user, deleteUser and mcp__crm__delete_user."""
    return re.sub(r"^mcp__.+__|^functions\.|[-_ ]", "", str(name).casefold())


def misspelt(named: Iterable[str], found: Iterable[str]) -> str:
    """Say which name is not among those found but nearly is, or else say nothing.

    A check for a tool that does not exist would pass every answer.
    """
    named, found = list(named), dict.fromkeys(found)
    for name in named:
        for other in () if name in found else found:
            if other not in named and may_mean(name, other):
                return f"{name!r} may be meant for {other!r}"
    return ""


@lru_cache(maxsize=4096)
def may_mean(name: str, tool: str) -> bool:
    """Whether a name is a slip for a tool's, or short for cancel_order or shop.cancel."""
    is_short = re.search(
        rf"^{re.escape(name)}[-_A-Z]|(__|[./:]){re.escape(name)}$", tool
    )
    return bool(is_short) or _is_slip(spelling(name), spelling(tool))


def _is_slip(one: str, other: str) -> bool:
    """Whether they differ by at most one letter, or by two that changed places."""
    if one == other:
        return True
    is_get_and_set = one.replace("get", "set") == other.replace("get", "set")
    if is_get_and_set or min(len(one), len(other)) < 3:
        return False
    start = len(commonprefix([one, other]))
    end = len(commonprefix([one[start:][::-1], other[start:][::-1]]))
    this, that = one[start : len(one) - end], other[start : len(other) - end]
    if re.search(r"\d", this + that):  # step1 and step2
        return False
    return max(len(this), len(that)) < 2 or (len(this) == 2 and this == that[::-1])
