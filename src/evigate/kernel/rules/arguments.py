"""An action's arguments: their types, their times, and the object that they name."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from evigate.errors import one_line
from evigate.kernel.record.events import RunStarted
from evigate.kernel.record.policy import ActionRules
from evigate.kernel.rules.queries import parameter_objection
from evigate.kernel.step import Refuse
from evigate.text.script import normalise
from evigate.text.times import has_clock, wall_time


def checked(
    rules: ActionRules, args: Mapping[str, Any], zone: str, now: datetime
) -> dict[str, Any]:
    # Where the parameters are known, a null means the default. Otherwise it is passed on, and shown.
    given = {
        name: value for name, value in args.items() if value is not None or rules.params is None
    }
    if rules.params is not None and (problem := parameter_objection(rules.params, given)):
        raise Refuse("invalid_args", problem)
    if absent := [
        name for name in rules.target if given.get(name) is None or not str(given[name]).strip()
    ]:
        raise Refuse("invalid_args", f"{', '.join(absent)} names the target, and must be given")
    times = {name for name, each in (rules.params or {}).items() if each.type == "datetime"}
    return {n: in_zone(v, ZoneInfo(zone), now) if n in times else v for n, v in given.items()}


def in_zone(text: str, zone: ZoneInfo, now: datetime) -> str:
    """When clocks change, a local time may not exist or may occur twice. Neither is guessed."""
    try:
        written = wall_time(text, date.min, now.astimezone(zone).date())
        if written.date() == date.min or not (has_clock(text) or written.tzinfo):
            raise ValueError(f"{text!r} needs both a date and a time, like 2026-03-01 14:30")
        if written.tzinfo:
            return written.astimezone(zone).isoformat()
        first, second = (written.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        exists = first.astimezone(UTC).astimezone(zone).replace(tzinfo=None) == written
    except (ValueError, OverflowError) as error:
        raise Refuse("invalid_args", one_line(error)) from None
    if not exists:
        raise Refuse(
            "invalid_time", f"{written} does not exist in {zone}; ask the user for another"
        )
    if first.utcoffset() != second.utcoffset():
        options = f"{first.isoformat()} or {second.isoformat()}"
        raise Refuse("invalid_time", f"{written} occurs twice in {zone}; ask the user: {options}")
    return first.isoformat()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def lock_name(tenant: str | None, action: str, target: Mapping[str, Any], user: str | None) -> str:
    """A target is locked for everyone, in any spelling. Without one, the action is, for this user."""
    spelled = {name: normalise(str(_plain(value))) for name, value in target.items()}
    return digest(tenant, action, spelled, *[user] * bool(user and not target))


def users_of(started: RunStarted) -> list[str | None]:
    """Say whom a run serves: its subject, else its conversation, else nobody in particular.

    All that are known are given, so that a guest who signs in is still held by their earlier lock.
    """
    conversation = started.conversation and f"{started.owner or ''} in {started.conversation}"
    return [*filter(None, (started.subject, conversation)), None]


def object_written(action: str, args: Mapping[str, Any]) -> str:
    """Name a write by its arguments alone, whoever makes it."""
    return digest(action, _plain(args))


def effect_of(lock: str, user: str | None, others: Mapping[str, Any]) -> str:
    return digest(lock, user, _plain(others))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return int(value) if type(value) is float and value.is_integer() else value
