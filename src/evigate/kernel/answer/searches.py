"""What became of each search, in words that come from its outcome and from nothing else."""

from __future__ import annotations

from collections import Counter

from evigate.errors import one_line
from evigate.kernel.answer.phrases import say
from evigate.kernel.record.base import ASK_USER
from evigate.kernel.record.evidence import Gate
from evigate.kernel.record.state import Attempt, State
from evigate.text.script import Language


def attempt_report(attempt: Attempt, language: Language) -> str:
    """Never the query or a failure's own text: neither has been checked for the user's eyes."""
    started = attempt.started
    source = started.source if started.channel else say("source.unknown", language)
    if started.channel == ASK_USER:
        answered = attempt.outcome in ("admitted", "duplicate") and attempt.gates
        never_put = not started.charges and not answered
        key = "answered" if answered else "not_asked" if never_put else "unanswered"
        return say(f"user.{key}", language)
    admitted = sum(gate.reason is None for gate in attempt.gates)
    cause = say(f"cause.{attempt.cause}", language, otherwise=attempt.cause or "")
    key = attempt.outcome or "in_flight"
    if key == "no_result" and attempt.cause in ("empty_corpus", "no_data"):
        key = attempt.cause
    found = len(attempt.gates)
    return say(
        f"attempt.{key}",
        language,
        source=source,
        cause=cause,
        found=found,
        admitted=admitted,
        detail=attempt.finished and attempt.finished.detail,
    )


def attempts_summary(state: State) -> str:
    """For the verifier."""
    attempts = list(state.attempts.values())
    outcomes = Counter(attempt.outcome for attempt in attempts)
    if not attempts:
        return say("summary.none", "en")
    overall = f"summary.{next(iter(outcomes))}" if len(outcomes) == 1 else "summary.mixed"
    lines = (f"{each.started.id}: {attempt_report(each, 'en')}" for each in attempts[-30:])
    return "\n".join([say(overall, "en"), *lines])


def rejection(gate: Gate, language: Language) -> str:
    detail = one_line(gate.detail or "", 120)
    return say(f"gate.{gate.reason}", language, otherwise=gate.reason or "", detail=detail)
