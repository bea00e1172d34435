"""The CEL in which an operator writes rules, gates and permissions.

The library departs from the specification in two ways, and both could let a write through. Its `size`
counts a text's bytes, and its `getHours` and the like read a timestamp in whatever offset it was
written in, and take no zone. Calls of those are therefore sent to functions of our own.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from evigate.errors import one_line, suggest

_OF_A_TIMESTAMP: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
}
_SECONDS_IN = {"getHours": 3600, "getMinutes": 60, "getSeconds": 1}
# A text that is never closed runs to the end, where the library refuses it.
_TEXT = (
    r"""[rR](?:"[^"]*"?|'[^']*'?)|"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)"""
    r"""|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//[^\n]*"""
)
_CORRECTED = re.compile(
    rf"{_TEXT}|\b(?P<name>size|{'|'.join(_OF_A_TIMESTAMP)})(?=\s*\()", re.DOTALL
)
_BOUND = re.compile(r"\.(?:exists|all|exists_one|filter|map)\(\s*(\w+)")
_TYPES = ("int", "uint", "double", "string", "bytes", "bool", "list", "map", "type", "null_type")
_FUNCTIONS = (
    *_TYPES, *_OF_A_TIMESTAMP, "size", "contains", "startsWith", "endsWith", "matches", "timestamp",
    "duration", "getMilliseconds", "dyn", "min", "max", "hasValue", "value", "orValue", "or",
)  # fmt: skip


def _zone(name: str) -> tzinfo:
    offset = datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else None
    return offset or ZoneInfo(name)


def _part_of(name: str) -> Callable[..., int]:
    def part(time: datetime | timedelta, zone: str | None = None) -> int:
        if isinstance(time, timedelta):
            return int(time.total_seconds() / _SECONDS_IN[name])
        return _OF_A_TIMESTAMP[name](time.astimezone(_zone(zone) if zone else UTC))

    return part


_OWN: dict[str, Callable[..., Any]] = {f"{name}_": _part_of(name) for name in _OF_A_TIMESTAMP}
_OWN["size_"] = len


@functools.lru_cache(maxsize=256)
def _compiled(expression: str) -> Any:
    import cel  # slow to import, and most configurations have no rules

    return cel.compile(
        _CORRECTED.sub(lambda found: found[0] + "_" * bool(found["name"]), expression)
    )


def evaluate(expression: str, variables: Mapping[str, Any]) -> Any:
    """Give the value of an expression. Whatever the library raises is passed on."""
    import cel

    named = {
        name: variables[name] for name in _compiled(expression).variables() if name in variables
    }
    return _compiled(expression).execute(cel.Context(variables=named, functions=_OWN))


def holds(expression: str, variables: Mapping[str, Any]) -> bool:
    """Evaluate a condition.

    Raises:
        TypeError: It gave something other than true or false.
    """
    value = evaluate(expression, variables)
    if not isinstance(value, bool):
        raise TypeError(f"it gave {one_line(repr(value), 40)}, not true or false")
    return value


def names_in(expression: str) -> list[str]:
    """List the variables that an expression needs.

    Raises:
        ValueError: It is not CEL.
    """
    bound = {*_BOUND.findall(expression), *_TYPES}
    return [name for name in _compiled(expression).variables() if name not in bound]


def problem_in(expression: str, known: Collection[str]) -> str | None:
    """Say why an expression could never be evaluated over the `known` variables, and what to do."""
    try:
        named = names_in(expression)
    except ValueError as error:
        seen = one_line(str(error).partition("\n")[0], 160)
        return f"is not valid CEL ({seen}); write it like 'args.amount < 100'"
    for name in (name for name in named if name not in known):
        return f"names {name!r}, which is not known there; {suggest(name, known)}"
    called = (name.rstrip("_") for name in _compiled(expression).functions() if name[0].isalpha())
    for name in (name for name in called if name not in _FUNCTIONS):
        return f"calls {name!r}, which is no function; {suggest(name, _FUNCTIONS)}"
    return None
