"""Scorers of the path that an agent took. Each names the step at fault."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from fractions import Fraction
from itertools import product
from typing import Any, Literal

from .cases.alignment import align
from .cases.expected_calls import UnreadableCalls, read_calls
from .core.case import Case
from .core.conversations import NOT_LOGGED, steps_of
from .core.descriptions import Rule
from .core.errors import CaseError
from .core.keywords import fold
from .core.matching import as_label
from .core.score import Score
from .core.text import PASS_WORDS, as_json, as_text, listed
from .core.tool_names import may_mean, misspelt, spelling
from .core.trace import ToolCall, Trace

Steps = list[tuple[int, ToolCall]]  # each call with its number in the trace, from 1

_CURRENCY = re.compile(r"^(?:usd|eur|gbp|[$€£¥+]) ?| ?(?:usd|eur|gbp|dollars|euros|€)$")
_USE_A_FUNCTION = "give only= a function of the tool's name"


def matches(
    expected: Any = None,
    mode: Literal["exact", "in_order", "any_order"] = "exact",
    *,
    arguments: bool = True,
    only: Collection[str] | Callable[[str], bool] | None = None,
    allow_errors: bool = False,
    name: str | None = None,
) -> Rule:
    """Passes if the agent made the expected calls, and they succeeded.

    Args:
        expected: The calls, as in `find(id="A1"); book`. The default is each case's
            `expected_calls`.
        mode: "exact" allows no other call. "in_order" and "any_order" allow extra
            calls, and list them.
        arguments: False compares the tools' names alone.
        only: The tools that count, or a function of a tool's name. Others are ignored.
            A name that looks mistaken stops the run, or leaves the case unscored.
        allow_errors: Count a call that failed, where an error is the right result.
        name: The scorer's name in a run. The default is the mode.

    Example:
        ev.trajectory.matches('find(id="A1"); book', "in_order")
    """
    if mode not in ("exact", "in_order", "any_order"):
        raise ValueError('mode is "exact", "in_order" or "any_order"')
    fixed = read_calls(expected)
    tools = None
    if only is not None and not callable(only):
        tools = [call.name for call in _named(only)]

    def counts(call: ToolCall) -> bool:
        if call.name == NOT_LOGGED:
            return True
        if callable(only):
            return only(call.name)
        return tools is None or call.name in tools

    def check(case: Case, output: Trace) -> Score:
        path = read_calls(case["expected_calls"]) if fixed is None else fixed
        if path is None:
            return Score.not_applicable("the case has no expected_calls")
        if tools and (
            slip := misspelt(tools, (c.name for c in [*path, *steps_of(output)]))
        ):
            return Score.unscored(f"{slip}; if it is not, {_USE_A_FUNCTION}")
        steps = [(number, call) for number, call in _steps(output) if counts(call)]
        path = [c if arguments else ToolCall(c.name) for c in path if counts(c)]
        score = _match(path, steps, mode, allow_errors)
        gaps = [step for step in steps if any(_hides(step[1], c) for c in path)]
        return _cannot_tell(gaps) if gaps and not score else score

    def check_cases(cases: Sequence[Case]) -> None:
        if tools and fixed is None:
            _refuse_unknown(tools, _expected_tools(cases))

    if tools and fixed:
        _refuse_unknown(tools, {call.name for call in fixed})
    settings = {
        "expected": fixed and _as_written(fixed),
        "mode": mode,
        "arguments": arguments,
        "only": tools or getattr(only, "__name__", None),
    }
    if allow_errors:
        settings["allow_errors"] = True
    return Rule(name or mode, check, settings, check_cases)


def required(*calls: str, allow_errors: bool = False, name: str = "required") -> Rule:
    """Passes if each of these calls succeeded, in any order.

    Args:
        calls: Tools' names, or whole calls such as `book(seat="4A")`.
        allow_errors: Count a call that failed, where an error is the right result.
        name: The scorer's name in a run.

    Example:
        ev.trajectory.required("find", "book")
    """
    return matches(_named(calls), "any_order", allow_errors=allow_errors, name=name)


def forbidden(*calls: str, name: str = "forbidden_calls") -> Rule:
    """Fails if any of these calls was made, even one that failed.

    Args:
        calls: Tools' names, or calls with the arguments that make them wrong. The
            call may have more arguments, and 500, "500" and "$500.00" are the same.
            A name that is nearly that of a call leaves the answer unscored.
        name: The scorer's name in a run.

    Example:
        ev.trajectory.forbidden("delete_account", "refund(amount=500)")
    """
    banned = _named(calls)

    def check(case: Case, output: Trace) -> Score:
        steps = _steps(output)
        if made := [s for s in steps if any(_covers(call, s[1]) for call in banned)]:
            return Score(0, f"forbidden: {_numbered(made)}")
        if gaps := [s for s in steps if any(_hides(s[1], call) for call in banned)]:
            return _cannot_tell(gaps)
        if slip := _misspelt_call(banned, case, steps):
            return Score.unscored(slip)
        return Score(1, "no forbidden call")

    return Rule(name, check, {"calls": _as_written(banned)})


def before(first: str, then: str, *, name: str = "before") -> Rule:
    """Passes if one call has succeeded by the time that another is asked for.

    Args:
        first: The call that must come first.
        then: The call that must wait. If it is never made, the scorer does not apply.
        name: The scorer's name in a run.

    Example:
        ev.trajectory.before("verify_identity", "refund")
    """
    earlier, later = _named([first, then])

    def check(case: Case, output: Trace) -> Score:
        done: list[ToolCall] = []
        gaps: Steps = []
        for number, call in _steps(output):
            if _covers(later, call):
                step = f"step {number}, {call},"
                if any(call.turn is None or call.turn != each.turn for each in done):
                    return Score(1, f"{step} waits for {earlier}")
                if gaps:
                    return _cannot_tell(gaps)
                return Score(0, f"{step} does not wait for {earlier}")
            if _hides(call, later) and not done:
                return _cannot_tell([(number, call)])
            if _hides(call, earlier):
                gaps.append((number, call))
            elif _has_succeeded(earlier, call):
                done.append(call)
        if slip := _misspelt_call([later], case, _steps(output)):
            return Score.unscored(slip)
        return Score.not_applicable(f"{later} was never called")

    return Rule(name, check, {"first": first, "then": then})


def budget(calls: int, *, name: str = "budget") -> Rule:
    """Passes if the agent made no more than this many calls.

    Args:
        calls: The most that it may make.
        name: The scorer's name in a run.

    Example:
        ev.trajectory.budget(4)
    """
    if not isinstance(calls, int) or calls < 0:
        raise ValueError("a budget is a whole number of calls, 0 or more")

    def check(case: Case, output: Trace) -> Score:
        steps = _steps(output)
        reason = f"{len(steps)} of {calls} calls"
        if len(steps) <= calls:
            return Score(1, reason)
        return Score(0, f"{reason}; over budget from {_numbered([steps[calls]])}")

    return Rule(name, check, {"calls": calls})


def no_errors(*, name: str = "no_errors") -> Rule:
    """Fails if any call failed.

    Args:
        name: The scorer's name in a run.

    Example:
        ev.evaluate(cases, agent, ev.trajectory.no_errors())
    """

    def check(case: Case, output: Trace) -> Score:
        failed = [_failure(*step) for step in _steps(output) if step[1].error]
        return Score(not failed, "; ".join(failed) or "no call failed")

    return Rule(name, check, {})


def _named(calls: Any) -> list[ToolCall]:
    if not (found := read_calls(calls)):
        raise ValueError("name one or more calls")
    return found


def _steps(output: Trace) -> Steps:
    return list(enumerate(steps_of(output), 1))


def _match(path: list[ToolCall], steps: Steps, mode: str, allow_errors: bool) -> Score:
    in_order = mode != "any_order"
    calls = [call for _, call in steps]
    rows = align(path, calls, in_order=in_order, allow_errors=allow_errors)
    faults, extras, previous = [], [], 0
    for row in rows:
        if row.number is None:
            after = f" after step {previous}" if in_order and previous else ""
            faults.append(f"missing {row.expected}{after}")
            continue
        step = steps[row.number - 1]  # with its number before `only` left some out
        if row.status == "as expected":
            previous = step[0]
        elif row.status == "extra":
            extras.append(step)
        elif row.status == "failed":
            faults.append(_failure(*step))
        elif row.status == "out of order":
            faults.append(f"{_numbered([step])} is out of order")
        else:
            faults.append(f"{_numbered([step])} should be {row.expected}")
    passed = not faults and not (extras and mode == "exact")
    if extras:
        faults.append(f"extra: {_numbered(extras)}")
    return Score(passed, "; ".join(faults) or "as expected")


def _hides(call: ToolCall, named: ToolCall) -> bool:
    """Whether a log left out so much of a call that it may be the named one."""
    if spelling(call.name) == spelling(named.name):
        return call.arguments == NOT_LOGGED and named.arguments is not None
    return call.name == NOT_LOGGED


def _cannot_tell(gaps: Steps) -> Score:
    numbers = listed([str(number) for number, _ in gaps])
    return Score.unscored(f"the log has a result without its call, at step {numbers}")


def _covers(named: ToolCall, call: ToolCall) -> bool:
    """Whether a call may be the named one: its tool, with at least those arguments."""
    if spelling(named.name) != spelling(call.name) or _hides(call, named):
        return False
    given = call.arguments or {}
    # Arguments that cannot be read could be anything.
    return not isinstance(given, Mapping) or _within(named.arguments or {}, given)


def _has_succeeded(named: ToolCall, call: ToolCall) -> bool:
    """Whether a call surely is the named one, and did not fail."""
    is_readable = not named.arguments or isinstance(call.arguments or {}, Mapping)
    return (
        named.name == call.name
        and is_readable
        and _covers(named, call)
        and not call.error
    )


def _misspelt_call(named: list[ToolCall], case: Case, steps: Steps) -> str:
    """The slip in a name, if any, that keeps these from being calls that were made."""
    for wanted, (_, call) in product(named, steps):
        if spelling(wanted.name) == spelling(call.name):
            if slip := misspelt(_keys(wanted.arguments), _keys(call.arguments)):
                return slip
        elif may_mean(wanted.name, call.name) and call.name not in _expected_tools(
            [case]
        ):
            return (
                f"{wanted.name!r} may be meant for {call.name!r}; if that is another "
                "tool, put it in the case's expected_calls"
            )
    return ""


def _keys(arguments: Any) -> list[str]:
    """The names of the arguments, at any depth."""
    if not isinstance(arguments, Mapping):
        return []
    inner = [key for value in arguments.values() for key in _keys(value)]
    return [*map(spelling, arguments), *inner]


def _expected_tools(cases: Sequence[Case]) -> set[str]:
    tools: set[str] = set()
    for case in cases:
        with suppress(UnreadableCalls):  # that case is unscored when its turn comes
            tools.update(c.name for c in read_calls(case.get("expected_calls")) or ())
    return tools


def _refuse_unknown(tools: list[str], expected: set[str]) -> None:
    """An `only` that misses the expected calls would leave nothing to compare."""
    ignored = sorted(expected - set(tools))
    for tool in tools:
        is_like_one = any(
            tool in other or SequenceMatcher(None, tool, other).ratio() > 0.8
            for other in ignored
        )
        if (
            tool not in expected
            and ignored
            and (is_like_one or not expected & {*tools})
        ):
            raise CaseError(
                f"only= names {tool!r}, which no case expects, and leaves out "
                f"{listed(ignored)}. Correct the name, or if it is right, {_USE_A_FUNCTION}"
            )


def _within(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, Mapping) and isinstance(given, Mapping):
        fields = {spelling(key): value for key, value in given.items()}
        if any(spelling(key) not in fields for key in wanted):
            # A tool that takes one object has its arguments inside that.
            return len(given) == 1 and _within(wanted, *given.values())
        return all(_within(wanted[key], fields[spelling(key)]) for key in wanted)
    if isinstance(given, list | tuple):
        items = wanted if isinstance(wanted, list | tuple) else [wanted]
        if not items:
            return not given
        return all(any(_within(item, each) for each in given) for item in items)
    return _as_a_tool_reads(wanted) == _as_a_tool_reads(given)


def _as_a_tool_reads(value: Any) -> object:
    """Tools convert their arguments, so "500" moves as much money as 500 does."""
    text = fold(as_text(as_json(value)))
    if text in PASS_WORDS:
        return int(PASS_WORDS[text])
    amount = as_label(_CURRENCY.sub("", text))
    return amount if isinstance(amount, Fraction) else text


def _as_written(calls: Sequence[ToolCall]) -> str:
    return "; ".join(map(repr, calls))


def _numbered(steps: Steps) -> str:
    return listed([f"step {number} {repr(call)[:120]}" for number, call in steps])


def _failure(number: int, call: ToolCall) -> str:
    return f"step {number}, {call}, failed: {call.error[:200]}"
