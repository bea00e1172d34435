"""A guarded turn in the order in which it went, with what became of each of the agent's sentences."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from evigate.kernel import replies
from evigate.kernel.answer.advice import fault_in
from evigate.kernel.answer.reply import CUT_WITH_ANOTHER
from evigate.kernel.record import events as e
from evigate.kernel.record.base import USER, Outcome, Record, Status
from evigate.kernel.record.evidence import Locator
from evigate.kernel.record.result import DeliveredClaim, WithheldClaim
from evigate.kernel.record.state import State, Words
from evigate.ledger.history import History
from evigate.text.layout import Layout

Fate = Literal["supported", "states_nothing", "unverified", "cut", "cut_with_another"]


class Proof(Record):
    """A piece of evidence or a receipt that a sentence rests on."""

    id: str
    source: str
    document: str = ""
    locator: Locator = Locator()
    text: str


class Stretch(Record):
    """A sentence, which has a `key` to mark it by; or what stands between two."""

    text: str
    key: str | None = None
    fate: Fate | None = None
    reason: str | None = None
    why: str | None = None
    proofs: list[Proof] = []
    quotes: list[str] = []
    steps: list[str] = []


class Step(Record):
    """`asked` is a prompt of the guard's own. A `draft` went back to the agent, and nobody saw it."""

    kind: Literal["user", "asked", "look_up", "write", "draft", "remark", "reply"]
    text: str = ""  # for the agent's words: what the user got of them
    stretches: list[Stretch] = []
    blocked: str | None = None  # in an audit: what blocking would have given, if it differs
    id: str | None = None
    tool: str | None = None
    arguments: str | None = None
    status: str | None = None
    objection: str | None = None  # a code
    would_ask: str | None = None  # in an audit: whose approval the write needed
    rule: str | None = None
    why: str | None = None
    results: list[str] = []


class GuardedTurn(Record):
    run_id: str
    started: datetime
    status: Status
    outcome: Outcome | None
    audited: bool
    erased: bool
    steps: list[Step]
    marks: dict[str, e.Marked]  # by the key of a sentence, or the id of a write
    marks_made: int


def guarded_turn(history: History) -> GuardedTurn:
    state = history.state
    return GuardedTurn(
        run_id=state.run,
        started=history.entries[0].at,
        status=state.status,
        outcome=getattr(state.end, "outcome", None),
        audited=state.is_audited,
        erased=state.erased,
        steps=[] if state.erased else list(_steps(history)),
        marks={} if state.erased else state.marks,
        marks_made=state.marks_made,
    )


def _steps(history: History) -> Iterator[Step]:
    state = history.state
    said = {id(words.checked): number for number, words in enumerate(state.words)}
    for event in (entry.event for entry in history.entries):
        if isinstance(event, e.MessageReceived) and not event.earlier:
            yield Step(kind="user", text=event.evidence.passage.text)
        elif isinstance(event, e.UserAsked):
            yield Step(kind="asked", text=event.pending.prompt)
        elif isinstance(event, e.AttemptStarted) and event.source != USER:
            yield _look_up(state, event.id)
        elif (isinstance(event, e.ActionRequested) and not event.approver) or (
            isinstance(event, e.ActionApproved | e.ActionDenied) and _is_decisive(state, event)
        ):
            yield _write(state, event.id)
        elif id(event) in said:
            yield _words(state, said[id(event)])
        elif isinstance(event, e.Concluded):
            yield Step(kind="reply", text=event.text)
    waiting = (name for name, write in state.actions.items() if write.status == "awaiting_approval")
    yield from (_write(state, name) for name in waiting)


def _is_decisive(state: State, event: e.ActionApproved | e.ActionDenied) -> bool:
    """A write that was put to somebody stands where they decided on it."""
    write = state.actions[event.id]
    return bool(write.requested.approver) and event is (write.approved or write.denied)


def _look_up(state: State, name: str) -> Step:
    attempt = state.attempts[name]
    admitted = (state.evidence[gate.evidence] for gate in attempt.gates if not gate.reason)
    rejected = dict.fromkeys(gate.reason for gate in attempt.gates if gate.reason)
    return Step(
        kind="look_up",
        id=name,
        tool=attempt.started.source,
        arguments=attempt.started.query,
        status=attempt.outcome or "in_flight",
        why=(attempt.finished and attempt.finished.detail) or ", ".join(rejected) or None,
        results=[evidence.passage.text for evidence in admitted],
    )


def _write(state: State, name: str) -> Step:
    write = state.actions[name]
    request, refusal = write.requested, write.denied or write.objected
    is_waved_through = write.approved and write.approved.by == e.AUDIT_MODE
    decided = write.approved and not is_waved_through and write.approved.by
    return Step(
        kind="write",
        id=name,
        text=decided or "",
        tool=request.action,
        arguments=json.dumps(request.args, ensure_ascii=False),
        status="approved" if write.approved and write.unsent else write.status,
        objection=refusal.code if refusal else write.doubt,
        would_ask=request.approver if is_waved_through else None,
        rule=refusal and refusal.rule,
        why=refusal and refusal.message.removesuffix("; conclude"),
        results=[write.receipt.detail] if write.receipt and write.receipt.detail else [],
    )


def _words(state: State, number: int) -> Step:
    words = state.words[number]
    kept = getattr(words.checked, "text", "")
    is_audited = state.is_audited and words.kind != "draft"
    shown = replies.text_shown(state) if words.kind == "reply" else kept
    return Step(
        kind=words.kind,
        text=words.text if is_audited else shown,
        blocked=kept if is_audited and kept != words.text else None,
        stretches=list(stretches_of(state, number)),
    )


def stretches_of(state: State, number: int) -> Iterator[Stretch]:
    """Divide one of the agent's texts, so that the stretches together are that text."""
    words, end = state.words[number], 0
    fates = list(_fates(state, words))
    for place, piece in enumerate(Layout(words.text).pieces):
        if own := next((found for found in fates if found.text == piece.text), None):
            fates.remove(own)
            yield from [Stretch(text=words.text[end : piece.start])] * (piece.start > end)
            written = {"text": words.text[piece.start : piece.end], "key": f"{number}.{place}"}
            yield own.model_copy(update=written)
            end = piece.end
    yield from [Stretch(text=words.text[end:])] * (end < len(words.text))


def _fates(state: State, words: Words) -> Iterator[Stretch]:
    checked = words.checked
    yield from map(_cut, checked.withheld)
    for claim in getattr(checked, "unverified", ()):
        yield Stretch(text=claim.text, fate="unverified", steps=claim.steps)
    for claim in checked.claims:
        yield Stretch(
            text=claim.text,
            fate="states_nothing" if claim.kind == "aside" else "supported",
            proofs=list(_proofs(state, claim)),
            quotes=claim.quotes,
            steps=claim.steps,
        )


def _cut(held: WithheldClaim) -> Stretch:
    if held.reason == CUT_WITH_ANOTHER:
        return Stretch(text=held.text, fate="cut_with_another")
    return Stretch(text=held.text, fate="cut", reason=held.reason, why=fault_in(held))


def _proofs(state: State, claim: DeliveredClaim) -> Iterator[Proof]:
    for name in (*claim.evidence, *claim.rests_on):
        if evidence := state.evidence.get(name):
            passage = evidence.passage
            place = {"document": passage.document, "locator": passage.locator}
            yield Proof(id=name, source=evidence.source, text=passage.text, **place)
        elif (write := state.actions.get(name)) and write.receipt:
            yield Proof(id=name, source=write.requested.action, text=write.receipt.detail or "")
