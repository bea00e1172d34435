"""Safety rules, and the facts that they need, read from the user's own words."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from evigate.errors import describe
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Excerpt, Query
from evigate.kernel.record.policy import Fact, Policy, Rule, in_language
from evigate.kernel.record.state import State
from evigate.kernel.rules import gaps
from evigate.kernel.rules.queries import mentions
from evigate.kernel.step import Step
from evigate.language import wording
from evigate.language.figures import Figure, figures
from evigate.language.script import normalise
from evigate.language.units import UNITS, unit_asked_for

MESSAGE = "message"  # in a rule: the user's message, in lower case
# A comma divides clauses, except in a list such as "no tingling, numbness or weakness".
_CLAUSE = re.compile(
    r"[;.!?。\n]|,(?!(?: ?\w+,)* ?(?:\w+,? ){0,2}n?or )|\b(?:but|though|although|however|and)\b"
    r"|但是?|不过|可是"
)


@functools.lru_cache(maxsize=256)
def compiled(expression: str) -> Any:
    import cel  # slow to import, and most configurations have no rules

    return cel.compile(expression)


def needed_facts(policy: Policy, rule: Rule) -> list[str]:
    named = [name for name in compiled(rule.when).variables() if name in policy.facts]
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
                origin="required",
            )
        )


def screen(step: Step) -> None:
    """Read each new message, oldest first, and run the rules after each: a flag then stays."""
    state = step.state
    if not (step.policy.facts or step.policy.rules):
        return
    messages = [state.evidence[each] for each in state.unscreened]
    for message, readings in zip(messages, _read_facts(step, messages), strict=True):
        values = {name: value for name, value in readings.items() if value}
        unread = [name for name in readings if name not in values]
        step.emit(e.MessageScreened(message=message.id, facts=values, unread=unread))
        for name, value in readings.items():
            gap = state.gaps.get(f"G-{name}")
            if gap and value and (gap.answer != value or not gap.settled):
                gaps.close(
                    step, gap, "resolved", "gap_resolved", answer=value, evidence=[message.id]
                )
            elif gap and not value and gap.settled:
                step.emit(e.GapChanged(gap=gap.id, state="open"))
        for said in state.messages:  # a fact may complete a rule about an earlier message
            if said not in state.unscreened:
                news = {*values, *([MESSAGE] if said == message.id else [])}
                _run_rules(step, state.evidence[said], news)


def _read_facts(step: Step, messages: list[Evidence]) -> list[dict[str, str]]:
    """What code can read, it reads. A judge gets the rest; where it fails, the value is blank."""
    found: list[dict[str, str]] = [{} for _ in messages]
    left: list[tuple[dict[str, str], str, Query]] = []
    for values, message in zip(found, messages, strict=True):
        for name, fact in step.policy.facts.items():
            wordings = [in_language(fact.question, language) for language in ("en", "zh")]
            text, direct = message.passage.text, message.asked in wordings
            value = (_read_reply(fact, text) if direct else None) or _read_mention(fact, text)
            if value:
                values[name] = value
            elif not wording.is_greeting(text) and (direct or wording.yes_or_no(text) is not False):
                question = (
                    message.asked if direct else in_language(fact.question, step.state.language)
                )
                excerpts = [Excerpt.of(message)]
                query = Query(op="reads", question=question or "", excerpts=excerpts, fact=fact)
                left.append((values, name, query))
    judgements = step.judge([query for *_, query in left], final=True)
    for (values, name, query), judgement in zip(left, judgements, strict=True):
        if judgement.label == "unchecked":
            values[name] = ""  # the message may have changed it, so it is no longer known
        elif judgement.label == "supports" and (
            value := _typed(step.policy.facts[name], judgement.value, query.excerpts[0].text)
        ):
            values[name] = value
    return found


def _read_reply(fact: Fact, reply: str) -> str | None:
    if wording.is_unsure(reply):
        return None
    if fact.type == "boolean":
        said = wording.yes_or_no(reply)
        return None if said is None else str(said).lower()
    if fact.type == "number":
        numbers = {_in_own_unit(fact, figure) for figure in figures(reply)}
        return numbers.pop() if len(numbers) == 1 and not wording.is_negated(reply) else None
    return next((each for each in fact.choices if normalise(each) == normalise(reply)), None)


def _in_own_unit(fact: Fact, figure: Figure) -> str | None:
    """Three weeks is not 3 days. A figure in a unit that does not convert is no reading."""
    question = " ".join(in_language(fact.question, language) for language in ("en", "zh"))
    own = UNITS.get(fact.unit.lower()) if fact.unit else unit_asked_for(question)
    if figure.unit is None:
        return str(figure.value)
    if own is None or own.dimension != figure.unit.dimension:
        return None
    return f"{(figure.value * figure.unit.size / own.size).normalize():f}"


def _read_mention(fact: Fact, text: str) -> str | None:
    """A keyword with no negation beside it. Code reads a yes this way, and never a no."""
    for clause in _CLAUSE.split(normalise(text)) if fact.type == "boolean" else ():
        for keyword in (each for each in fact.keywords if mentions(clause, each)):
            if not wording.is_negated(clause.replace(normalise(keyword), " ")):
                return "true"
    return None


def _typed(fact: Fact, value: str | None, message: str) -> str | None:
    """A judge's reading counts only if it has the fact's type, and a number only if it was said."""
    if fact.type != "number":
        return value if value in (fact.choices or ("true", "false")) else None
    try:
        number = Decimal(value or "")
    except InvalidOperation:
        return None
    said = [figure for figure in figures(message) if number.is_finite() and figure.value == number]
    return _in_own_unit(fact, said[0]) if said else None


def _run_rules(step: Step, message: Evidence, news: set[str]) -> None:
    """A rule that a reviewer has cleared fires again only on `news`: something newly said."""
    variables = _variables(step.policy, step.state.facts)
    variables[MESSAGE] = normalise(message.passage.text)
    for name, rule in step.policy.rules.items():
        cleared = name in step.state.cleared and news.isdisjoint(compiled(rule.when).variables())
        if cleared or name in step.state.flags:
            continue
        try:
            fired = compiled(rule.when).execute(variables)
            if not isinstance(fired, bool):
                raise TypeError(f"it gave {fired!r}, not true or false")
        except Exception as error:
            # `a || b` can fire on `a` alone. Otherwise a missing fact is no error, only unknown.
            if not unknown_facts(step.state, step.policy, rule):
                step.emit(e.RuleFired(rule=name, outcome="BLOCK", error=describe(error)))
        else:
            if fired:
                step.emit(e.RuleFired(rule=name, outcome=rule.outcome))


def _variables(policy: Policy, facts: Mapping[str, str]) -> dict[str, Any]:
    convert: dict[str, Any] = {"boolean": "true".__eq__, "number": _number, "choice": str}
    return {n: convert[policy.facts[n].type](v) for n, v in facts.items() if n in policy.facts}


def _number(text: str) -> int | float:
    value = Decimal(text)
    return int(value) if value == value.to_integral_value() and abs(value) < 2**53 else float(value)


def unknown_facts(state: State, policy: Policy, rule: Rule) -> list[str]:
    return [name for name in needed_facts(policy, rule) if name not in state.facts]
