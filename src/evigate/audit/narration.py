"""Progress, one line for each step. Any user may see it, so it holds no words of a model."""

from __future__ import annotations

from evigate.kernel.answer.phrases import say
from evigate.kernel.answer.reports import attempt_report
from evigate.kernel.record import events as e
from evigate.kernel.record.state import State


def narrate(state: State, event: e.Event) -> str | None:
    language = state.language
    if isinstance(event, e.AttemptStarted) and event.lease_until:
        return say("progress.searching", language, source=event.source)
    if isinstance(event, e.AttemptFinished):
        return attempt_report(state.attempts[event.id], language)
    if isinstance(event, e.ActionDispatched):
        return say("progress.acting", language)
    if isinstance(event, e.ModelCallStarted):
        return say(f"progress.{event.purpose}", language)
    return None
