"""The operator's rules for a write, over its arguments and the records that were read.

A rule is only as good as its record. So the record is the latest that the conversation holds, and it
does not count if its object has been written to since. A rule that cannot be evaluated denies.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from evigate.errors import describe, suggest
from evigate.kernel.record.events import ActionRequested
from evigate.kernel.record.policy import ActionRules, Policy, in_language
from evigate.kernel.rules import expressions, timeline
from evigate.kernel.rules.timeline import Call
from evigate.kernel.step import Refuse, Step
from evigate.text.json_fields import is_an_id_key
from evigate.text.script import normalise

_GIVEN = ("args", "subject", "now")
_OF_A_CANDIDATE = ("record", "call")


class RuleNotMet(Refuse):
    def __init__(self, rule: str, reason: str) -> None:
        super().__init__("rule_not_met", reason)
        self.rule = rule


def check(step: Step, request: ActionRequested) -> Literal["user", "reviewer"] | None:
    """Apply an action's rules, and say whom its conditions ask to approve it, if anyone.

    Raises:
        Refuse: A record was not read, or a rule does not hold.
    """
    action = step.policy.actions[request.action]
    started = step.state.started
    now = started.happened or step.now
    given = {"args": request.args, "subject": started.subject or "", "now": now}
    if action.allow and not _holds(action.allow, given, "not_authorized", "its rule"):
        raise Refuse("not_authorized", "policy does not allow this; conclude")
    calls = timeline.calls(step.state) if action.records else []
    for name in action.records:
        _find(name, request.action, calls, given, step.policy)
    for name, rule in action.rules.items():
        if not _holds(rule.require, given, "rule_not_met", f"the rule {name}"):
            raise RuleNotMet(name, in_language(rule.reason, step.state.language))
    if _holds(action.reviewer_when or "false", given, "rule_not_met", "reviewer_when"):
        return "reviewer"
    waits = _holds(action.approval_when or "false", given, "rule_not_met", "approval_when")
    return "user" if waits else None


def _holds(expression: str, given: Mapping[str, Any], code: str, what: str) -> bool:
    try:
        return expression != "false" and expressions.holds(expression, given)
    except Exception as error:
        raise Refuse(code, f"{what} failed ({describe(error)}); conclude") from None


def _find(
    name: str, action_name: str, calls: list[Call], given: dict[str, Any], policy: Policy
) -> None:
    """Add a record to `given`, after those that its `where` names. A stored policy keeps no order."""
    if name in given:
        return
    action = policy.actions[action_name]
    needed = action.records[name]
    for other in (other for other in expressions.names_in(needed.where) if other in action.records):
        _find(other, action_name, calls, given, policy)
    look_ups = " or ".join(tool for tool in needed.tools if tool in policy.sources)
    advice = f"call {look_ups or needed.tools[0]} for it, and then try again"
    # That `book` gives a reservation says that its object is the reservation, and not the member.
    of_other_records = {tool for other in action.records.values() for tool in other.tools}
    of_other_records -= {*needed.tools, action_name}
    writes = [
        (at, call)
        for at, call in enumerate(calls)
        if call.is_a_write
        and (policy.actions[call.name].target or call.name not in of_other_records)
    ]
    for at, call in reversed(list(enumerate(calls))):
        candidates = call.records() if call.name in needed.tools else ()
        for record in (found for found in candidates if _matches(needed.where, found, call, given)):
            later = (write for made_at, write in writes if made_at > at)
            if any(_is_written_to(record, call, write, policy) for write in later):
                raise Refuse(
                    "record_not_read", f"the {name} has changed since it was read; {advice}"
                )
            given[name] = record
            return
    raise Refuse("record_not_read", f"the {name} for these arguments has not been read; {advice}")


def _matches(where: str, record: dict[str, Any], call: Call, given: Mapping[str, Any]) -> bool:
    try:
        return expressions.holds(where, {**given, "record": record, "call": call.args})
    except Exception:  # it is an object of another kind, without the fields that `where` names
        return False


def _is_written_to(record: dict[str, Any], read: Call, write: Call, policy: Policy) -> bool:
    """A write's object is its `target`. Without one, any id among its arguments may be."""
    own = [*read.args.items(), *record.items()]
    if target := policy.actions[write.name].target:
        values = {_as_key(value) for _, value in own}
        return all(_as_key(write.args.get(name)) in values for name in target)
    ids = {_as_key(value) for key, value in own if is_an_id_key(key)}
    is_named = any(_as_key(value) in ids for value in write.args.values())
    texts = ((key, value) for key, value in write.args.items() if isinstance(value, str))
    shares_a_key = any(read.args.get(key) == value for key, value in texts)
    # As with `get_balance()` and `withdraw(amount)`, where neither names whose it is.
    is_the_users_own = not (read.args or any(map(is_an_id_key, write.args)))
    return is_named or shares_a_key or is_the_users_own


def _as_key(value: object) -> str:
    return normalise(str(value))


def problems(policy: Policy) -> Iterator[str]:
    """Say what is wrong with each action's rules, so that none fails only when it is needed."""
    tools = [*policy.sources, *policy.actions]
    for name, action in policy.actions.items():
        known, written = list(_GIVEN), {"allow": (action.allow, list(_GIVEN))}
        for record, needed in action.records.items():
            if record in (*_GIVEN, *_OF_A_CANDIDATE) or not re.fullmatch(r"[A-Za-z_]\w*", record):
                yield f"actions.{name}.records.{record} is no name that CEL can use; choose another"
            for tool in (tool for tool in needed.tools if tool not in tools):
                yield f"actions.{name}.records.{record}.from names {tool!r}; {suggest(tool, tools)}"
            written[f"records.{record}.where"] = needed.where, [*known, *_OF_A_CANDIDATE]
            known.append(record)
        written |= {
            f"rules.{key}.require": (rule.require, known) for key, rule in action.rules.items()
        }
        written |= {
            key: (getattr(action, key), known) for key in ("approval_when", "reviewer_when")
        }
        for key, (expression, variables) in written.items():
            if expression and (problem := expressions.problem_in(expression, variables)):
                yield f"actions.{name}.{key} {problem}"


def unknown_arguments(action: ActionRules, params: list[str]) -> Iterator[tuple[str, str]]:
    """Give each key of an action that names an argument which it does not take, with that name."""
    conditions = {key: getattr(action, key) for key in ("allow", "approval_when", "reviewer_when")}
    conditions |= {f"records.{name}.where": needed.where for name, needed in action.records.items()}
    conditions |= {f"rules.{name}.require": rule.require for name, rule in action.rules.items()}
    named = {
        key: re.findall(r"(?<![\w.])args\.(\w+)\b(?!\s*\()", text or "")
        for key, text in conditions.items()
        if key != "allow"  # it denies when it is evaluated, and configurations rely on that
    }
    named |= {"target": action.target, "needs_basis": action.needs_basis}
    named["approval_prompt"] = re.findall(r"\{(\w+)\}", str(action.approval_prompt))
    return ((key, name) for key, names in named.items() for name in names if name not in params)
