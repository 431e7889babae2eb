"""Read a list of tool calls as people write one in a spreadsheet or a file."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import CallFailed
from ..core.text import as_json, as_text, parsed
from ..core.trace import ToolCall, Trace

_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|“[^”]*”|‘[^’]*’)""")
_BULLET = re.compile(r"\n\s*(?:[-*•]\s|\d+[.)])?\s*")
_WORDS = {"true": True, "false": False, "null": None, "none": None}

# What the main frameworks call the parts of a call, in lower case and without "_".
_WRAPPERS = ("function", "functioncall", "tooluse", "toolcall")
_NAMES = ("name", "tool", "toolname", "function", "functionname")
_ARGUMENTS = (
    "arguments",
    "args",
    "input",
    "parameters",
    "params",
    "kwargs",
    "toolinput",
    "toolargs",
    "inputparameters",
)
_NOT_COMPARED = re.compile(
    r"(call|toolcall|tooluse)?id|type|index|status|(part|tool)kind|provider\w+"
    r"|description|reasoning|output|result"
)


class UnreadableCalls(CallFailed, ValueError):
    pass


def read_calls(value: Any) -> list[ToolCall] | None:
    """Calls written as `find(id="A1"); book`, or as JSON.

    `[]` means no calls. A blank says nothing, and gives None.
    """
    if isinstance(value, Trace) and value.steps is not None:
        return [ToolCall(step.name, step.arguments) for step in value.steps]
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    try:
        return _calls(parsed(value))
    except (AttributeError, LookupError, SyntaxError, TypeError, ValueError):
        how = 'write them as in find(id="A1"); book, or [] for none'
        raise UnreadableCalls(
            f"cannot read the expected calls {as_text(value)[:80]!r}; {how}"
        ) from None


def _calls(value: Any) -> list[ToolCall]:
    if isinstance(value, ToolCall):
        return [value]
    if hasattr(value, "model_dump") or hasattr(value, "__dataclass_fields__"):
        value = as_json(value)
    if isinstance(value, Mapping):
        return [_from_fields(value)]
    if not isinstance(value, str):
        return [call for item in value for call in _calls(item)]
    if value.strip().casefold() == "none":
        return []
    lines: Any = ast.parse(_as_python(value)).body
    nodes = [
        node for line in lines for node in getattr(line.value, "elts", [line.value])
    ]
    return [call for node in nodes for call in _typed(node)]


def _from_fields(given: Mapping[str, Any]) -> ToolCall:
    fields = {
        key.casefold().replace("_", ""): value
        for key, value in given.items()
        if value is not None
    }
    for key in _WRAPPERS:
        if isinstance(fields.get(key), Mapping):
            return _from_fields(fields[key])
    (name,) = [fields.pop(key) for key in _NAMES if key in fields]
    arguments = [fields.pop(key) for key in _ARGUMENTS if key in fields]
    # Arguments under a name that we do not know must not go unchecked.
    is_understood = len(arguments) < 2 and all(map(_NOT_COMPARED.fullmatch, fields))
    if not is_understood or not isinstance(name, str):
        raise ValueError
    return ToolCall(name, *arguments)


def _as_python(text: str) -> str:
    parts = _QUOTED.split("\n" + text)
    for position, part in enumerate(parts):
        if position % 2:
            parts[position] = repr(part[1:-1]) if part[0] in "“‘" else part
            continue
        part = _BULLET.sub("\n", re.sub("[-=]>|→", "\n", part.replace("\xa0", " ")))
        if " - " in part or "#" in part:  # Python would join these, or drop the rest
            raise ValueError
        # With a mark in front, even `from` can name an argument.
        parts[position] = re.sub(r"\b(\w+)\s*=", r"_\1=", part)
    return "".join(parts)


def _typed(node: ast.expr) -> list[ToolCall]:
    if isinstance(node, ast.Constant | ast.Dict):  # a list, as pandas saves one
        return _calls(ast.literal_eval(node))
    name, bracket, _ = ast.unparse(node).partition("(")
    if not re.fullmatch(r"\w[\w.-]*", name := name.replace(" - ", "-")):
        raise ValueError
    # A hyphen in the name parses as a minus.
    call: Any = node.right if isinstance(node, ast.BinOp) else node
    if not bracket:
        return [ToolCall(name)]
    if call.args:
        raise ValueError
    given = {
        word.arg[1:]: ast.literal_eval(_BareWords().visit(word.value))
        for word in call.keywords
    }
    return [ToolCall(name, given)]


class _BareWords(ast.NodeTransformer):
    """A word without quotes is JSON's true, false or null, or else text."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.casefold(), node.id))
