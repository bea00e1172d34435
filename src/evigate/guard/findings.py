"""What a run's record says that a blocking guard would have stopped, with the evidence that bears on it."""

from __future__ import annotations

from collections.abc import Iterator

from evigate.errors import one_line
from evigate.guard.calls import as_json
from evigate.guard.messages import Message
from evigate.kernel.answer.advice import fault_in
from evigate.kernel.answer.reply import CUT_WITH_ANOTHER
from evigate.kernel.grounding.view import View
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Record
from evigate.kernel.record.judgement import Excerpt
from evigate.kernel.record.state import State
from evigate.kernel.replies import recorded_policy
from evigate.ledger.history import History
from evigate.text.sentences import sentences
from evigate.text.terms import term_set

SHOWN, LONGEST = 2, 400  # pieces of evidence for a finding, and the characters of each
_OVERRULED = ("safety_rule", "depends_on_unresolved_gap")
_WAITS = {
    "not_asked": "it is not plain that the user asked for this, so they would have been asked",
    "no_basis": "an argument has no basis in the conversation, so the user would have been asked",
    "condition": "a condition of the action puts this write to a person",
}


class Shown(Record):
    source: str
    text: str


class Finding(Record):
    """`message` is the index of the assistant's message, and `text` the sentence or the call."""

    message: int
    kind: str  # reply, write or look-up
    reason: str
    text: str
    detail: str
    evidence: list[Shown]


def since(history: History, seen: int, message: Message) -> Iterator[Finding]:
    """Give the findings among the events from `seen` on, which all come of `message`."""
    state = history.state
    for entry in history.entries[seen:]:
        for kind, reason, text, detail in _stopped_by(state, entry.event, message):
            evidence = _bearing_on(state, f"{text} {detail}", kind, reason)
            yield Finding(
                message=message.place,
                kind=kind,
                reason=reason,
                text=text,
                detail=detail,
                evidence=evidence,
            )


def _stopped_by(
    state: State, event: e.Event, message: Message
) -> Iterator[tuple[str, str, str, str]]:
    """Give the kind, reason, text and detail of all that an event objects to."""
    if isinstance(event, e.Remarked | e.Concluded):
        own = [held for held in event.withheld if held.reason != CUT_WITH_ANOTHER]
        for held in (held for held in own if held.reason not in _OVERRULED):
            yield "reply", held.reason, held.text, fault_in(held)
        if isinstance(event, e.Concluded) and was_replaced(event):
            yield "reply", event.reasons[0].code, message.text, event.reasons[0].message
    elif isinstance(event, e.ActionObjected | e.ActionDenied):
        request = state.actions[event.id].requested
        detail = event.message.removesuffix("; conclude")
        yield "write", event.code, f"{request.action} {as_json(request.args)}", detail
    elif isinstance(event, e.ActionRequested) and (why := _WAITS.get(event.waits_because or "")):
        reason = "approval_needed" if event.waits_because == "condition" else event.waits_because
        yield "write", str(reason), f"{event.action} {as_json(event.args)}", why
    elif isinstance(event, e.AttemptFinished) and event.outcome.endswith("_denied"):
        started = state.attempts[event.id].started
        call = f"{started.source} {started.query}"
        yield "look-up", event.cause or event.outcome, call, event.detail or ""


def was_replaced(end: e.Concluded) -> bool:
    """Tell whether the user would have been given other words for a reason beyond the sentences'."""
    is_overruled = any(held.reason in _OVERRULED for held in end.withheld)
    is_by_a_rule = any(reason.code.startswith("rule_") for reason in end.reasons)
    return is_overruled or (is_by_a_rule and end.outcome in ("ESCALATE", "BLOCK"))


def _bearing_on(state: State, text: str, kind: str, reason: str) -> list[Shown]:
    """Give the excerpts that share most with `text`. What decides its kind of fault comes first."""
    view, wanted = View.of_everything(state, recorded_policy(state)), term_set(text)
    latest = view.excerpts[view.messages[-1]]
    shared = [
        (len(wanted & term_set(f"{excerpt.arguments} {excerpt.text}")), at, excerpt)
        for at, excerpt in enumerate(view.excerpts)
        if excerpt.kind != "message" and (kind == "reply" or excerpt.kind != "receipt")
    ]
    is_about_a_receipt = "receipt" in reason
    shared.sort(key=lambda row: (is_about_a_receipt and row[2].kind == "receipt", *row[:2]))
    nearest = [excerpt for count, _, excerpt in reversed(shared) if count]
    chosen = nearest if kind == "reply" else [latest, *nearest]
    return [_shown(excerpt, wanted) for excerpt in chosen[:SHOWN]]


def _shown(excerpt: Excerpt, wanted: frozenset[str]) -> Shown:
    source = {"message": "the user", "instructions": "the instructions"}.get(excerpt.kind)
    status = f" ({excerpt.status})" if excerpt.kind == "receipt" else ""
    text = excerpt.text
    if len(text) > LONGEST:
        pieces = text.split("}, {") if excerpt.is_data else [part.text for part in sentences(text)]
        text = "… " * (len(pieces) > 1) + max(
            pieces, key=lambda piece: len(wanted & term_set(piece))
        )
    return Shown(source=source or f"{excerpt.call}{status}", text=one_line(text, LONGEST))
