"""Safety rules, and the facts that they need, read from the user's own words."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from evigate.errors import describe
from evigate.kernel.observations import Flagged
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.policy import Policy, Rule, in_language
from evigate.kernel.record.state import State
from evigate.kernel.rules import facts
from evigate.kernel.rules.expressions import holds, names_in
from evigate.kernel.step import Step
from evigate.text.script import normalise

MESSAGE = "message"  # in a rule: the user's message, in lower case


def needed_facts(policy: Policy, rule: Rule) -> list[str]:
    named = [name for name in names_in(rule.when) if name in policy.typed_facts]
    return list(dict.fromkeys([*rule.facts, *named]))


def open_required_gaps(step: Step) -> None:
    policy, language = step.policy, step.state.language
    opened = functools.partial(e.GapOpened, as_of=step.state.started.as_of)
    for name, fact in policy.facts.items():
        if rules := [rule for rule in policy.rules.values() if name in needed_facts(policy, rule)]:
            step.emit(
                opened(
                    id=f"G-{name}",
                    name=name,
                    question=in_language(fact.question, language),
                    kind="user_information",
                    critical=any(rule.on_unknown != "ALLOW_DEGRADED" for rule in rules),
                    origin="fact",
                )
            )
    for name, gap in policy.required_gaps.items():
        step.emit(
            opened(
                id=f"G-{name}",
                name=name,
                question=in_language(gap.question, language),
                kind=gap.kind,
                critical=True,
                origin="fact" if gap.statement else "required",
            )
        )


def screen(step: Step) -> None:
    """Read each new message, oldest first, and run the rules after each: a flag then stays."""
    state = step.state
    if not (step.policy.typed_facts or step.policy.rules):
        return
    messages = [state.evidence[name] for name in state.unscreened]
    for message, readings in zip(messages, facts.read(step, messages), strict=True):
        values = {name: reading.value for name, reading in readings.items() if reading.value}
        unread = [name for name in readings if name not in values]
        step.emit(e.MessageScreened(message=message.id, facts=values, unread=unread))
        is_carried = message.id in state.messages[: state.carried_messages]
        for said in state.messages:  # a fact may complete a rule about an earlier message
            if said not in state.unscreened:
                news = {*values, *([MESSAGE] if said == message.id else [])}
                _run_rules(step, state.evidence[said], news, is_carried=is_carried)
        for name, reading in readings.items():
            facts.update_gap(step, name, reading, message)


def take_on(step: Step, news: Flagged) -> None:
    for flag in news.flags:
        held = step.state.flags.get(flag.rule)
        if (held is None or _is_later(flag, held)) and not step.state.end:
            step.emit(flag)


def standing_flags(events: Iterable[e.Event]) -> list[e.RuleFired]:
    """Give the flags that stand after a conversation's events, which come in the order of their times.

    A reviewer clears the flag that they have read. One that a later message raised anew still stands.
    """
    flags: dict[str, e.RuleFired] = {}
    for event in (event for event in events if isinstance(event, e.RuleFired | e.RuleCleared)):
        if (held := flags.get(event.rule)) and _is_later(held, event):
            continue
        if isinstance(event, e.RuleFired):
            flags[event.rule] = event
        else:
            flags.pop(event.rule, None)
    return list(flags.values())


def _is_later(flag: e.RuleFired, other: e.RuleFired | e.RuleCleared) -> bool:
    """Kernels 1 and 2 recorded no time, so theirs are the oldest."""
    return flag.raised is not None and (other.raised is None or flag.raised > other.raised)


def _run_rules(step: Step, message: Evidence, news: set[str], *, is_carried: bool) -> None:
    """A rule that has fired, or was cleared, fires again only on `news`: something newly said."""
    variables = _variables(step.policy, step.state.facts)
    variables[MESSAGE] = normalise(message.passage.text)
    for name, rule in step.policy.rules.items():
        flag, is_news = step.state.flags.get(name), not news.isdisjoint(names_in(rule.when))
        if flag and (is_carried or flag.raised == step.now or not is_news):
            continue
        if name in step.state.cleared and not is_news:
            continue
        try:
            fired = holds(rule.when, variables)
        except Exception as error:
            # `a || b` can fire on `a` alone. Otherwise a missing fact is no error, only unknown.
            if not (flag or unknown_facts(step.state, step.policy, rule)):
                failed = e.RuleFired(
                    rule=name, outcome="BLOCK", error=describe(error), raised=step.now
                )
                step.emit(failed)
        else:
            if fired:
                step.emit(e.RuleFired(rule=name, outcome=rule.outcome, raised=step.now))


def _variables(policy: Policy, values: Mapping[str, str]) -> dict[str, Any]:
    known = policy.typed_facts
    convert: dict[str, Any] = {"boolean": "true".__eq__, "number": _number, "choice": str}
    return {n: convert[known[n].type](v) for n, v in values.items() if n in known}


def _number(text: str) -> int | float:
    value = Decimal(text)
    return int(value) if value == value.to_integral_value() and abs(value) < 2**53 else float(value)


def unknown_facts(state: State, policy: Policy, rule: Rule) -> list[str]:
    return [name for name in needed_facts(policy, rule) if name not in state.facts]
