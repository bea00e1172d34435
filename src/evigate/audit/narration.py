"""A run as its user met it. It holds no unchecked words of a model."""

from __future__ import annotations

from evigate.kernel.answer.phrases import say
from evigate.kernel.answer.searches import attempt_report
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.state import State
from evigate.ledger.history import History


def narrate(state: State, event: e.Event) -> str | None:
    """Progress, one line for each step."""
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


def dialogue_of(history: History) -> list[Turn]:
    """The runtime's questions, and the replies. One that still waits is left out."""
    language, turns = history.state.language, []
    waiting: dict[str, str] = {}
    asker, by_asker = (history.state.started.owner or "").partition(":")[2], False
    for entry in () if history.state.erased else history.entries:
        event, reply = entry.event, None
        if isinstance(event, e.CommandGiven):
            by_asker = event.name in ("answer", "approve") and event.args.get("by", asker) == asker
        elif isinstance(event, e.UserAsked):
            waiting[event.pending.id] = event.pending.prompt
        elif isinstance(event, e.MessageReceived) and event.evidence.asked and not event.earlier:
            approval = next((n for n, x in waiting.items() if x == event.evidence.asked), "")
            reply = event.evidence.attempt or approval, event.evidence.passage.text
        elif isinstance(event, e.AttemptFinished) and event.cause == "declined":
            reply = event.id, ""
        elif isinstance(event, e.ActionApproved | e.ActionDenied) and entry.actor != "runtime":
            word = "ask.yes" if isinstance(event, e.ActionApproved) else "ask.no"
            asked = history.state.actions[event.id].requested.approver == "user"
            reply = (event.id, say(word, language)) if asked and by_asker else None
        if reply and reply[0] in waiting:
            turns += [
                Turn(role="assistant", text=waiting.pop(reply[0])),
                Turn(role="user", text=reply[1]),
            ]
    return turns
