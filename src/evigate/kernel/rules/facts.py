"""The typed facts that safety rules need. A judge reads them, and code checks their type."""

from __future__ import annotations

from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from evigate.kernel.answer.phrases import say
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import DOES_NOT_KNOW, Excerpt, Judgement, Query
from evigate.kernel.record.policy import Fact, in_language
from evigate.kernel.record.result import Pending
from evigate.kernel.record.state import Gap
from evigate.kernel.rules import user
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Step
from evigate.text.figures import Figure, figures
from evigate.text.script import Language
from evigate.text.units import UNITS, unit_asked_for


class Reading(NamedTuple):
    """Without a value, the message may have changed the fact, which is then no longer known."""

    value: str | None
    worth_asking_again: bool = True


def read(step: Step, messages: list[Evidence]) -> list[dict[str, Reading]]:
    """For each message, the facts that it bears on."""
    asked = [
        (at, name, _query(step, name, fact, message))
        for at, message in enumerate(messages)
        for name, fact in step.policy.typed_facts.items()
    ]
    found: list[dict[str, Reading]] = [{} for _ in messages]
    judgements = step.judge([query for *_, query in asked], final=True)
    for (at, name, query), judgement in zip(asked, judgements, strict=True):
        is_reply = messages[at].asked == query.question
        if is_reply or judgement.label != "irrelevant":
            found[at][name] = Reading(_value(query, judgement), judgement.cause != DOES_NOT_KNOW)
    return found


def _query(step: Step, name: str, fact: Fact, message: Evidence) -> Query:
    """An open question cannot be answered with a yes, until it is put again as its statement."""
    wordings = [in_language(fact.question, language) for language in ("en", "zh")]
    question = in_language(fact.question, step.state.language)
    if name in step.policy.required_gaps:
        wordings += [_as_yes_or_no(fact, language) for language in ("en", "zh")]
    question = message.asked if message.asked and message.asked in wordings else question
    is_open = name in step.policy.required_gaps and question not in wordings[2:]
    return Query(
        op="reads",
        question=question,
        statement=in_language(fact.statement or "", step.state.language) if is_open else "",
        excerpts=[Excerpt.of(message)],
        fact=fact,
    )


def _as_yes_or_no(fact: Fact, language: Language) -> str:
    return say("ask.statement", language, statement=in_language(fact.statement or "", language))


def _value(query: Query, judgement: Judgement) -> str | None:
    """A judge's reading counts only if it has the fact's type, and a number only if it was said."""
    fact, value = query.fact, judgement.value
    if not fact or judgement.label != "supports":
        return None
    if fact.type != "number":
        return value if value in (fact.choices or ("true", "false")) else None
    try:
        number = Decimal(value or "")
    except InvalidOperation:
        return None
    said = [x for x in figures(query.excerpts[0].text) if number.is_finite() and x.value == number]
    return _in_own_unit(fact, said[0]) if said else None


def _in_own_unit(fact: Fact, figure: Figure) -> str | None:
    """Three weeks is not 3 days. A figure in a unit that does not convert is no reading."""
    question = " ".join(in_language(fact.question, language) for language in ("en", "zh"))
    own = UNITS.get(fact.unit.lower()) if fact.unit else unit_asked_for(question)
    if figure.unit is None:
        return str(figure.value)
    if own is None or own.dimension != figure.unit.dimension:
        return None
    return f"{(figure.value * figure.unit.size / own.size).normalize():f}"


def update_gap(step: Step, name: str, reading: Reading, message: Evidence) -> None:
    if not (gap := step.state.gaps.get(f"G-{name}")):
        return
    if reading.value and not gap.settled:
        move(step, gap, "resolve", answer=reading.value, evidence=[message.id])
    elif reading.value and reading.value != gap.answer:
        move(step, gap, "restate", answer=reading.value, evidence=[message.id])
    elif not reading.value and gap.settled:
        move(step, gap, "reopen")
    elif not reading.value and message.gap == gap.id and message.attempt and gap.state == "open":
        again = _simpler(step, gap, message.attempt)
        if not (reading.worth_asking_again and user.ask_again(step, again)):
            move(step, gap, "stop", "user_fact_unavailable")


def _simpler(step: Step, gap: Gap, attempt: str) -> Pending:
    fact, language = step.policy.typed_facts[gap.name or ""], step.state.language
    is_open = gap.name in step.policy.required_gaps
    choices = user.yes_and_no(language) if fact.type == "boolean" else fact.choices
    question = _as_yes_or_no(fact, language) if is_open else gap.question
    return Pending(id=attempt, kind="question", prompt=question, gap=gap.id, choices=choices)
