"""The whole record of a run, arranged to answer "why". For operators: it holds rejected text."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from evigate.audit.guarded_turn import GuardedTurn, guarded_turn
from evigate.audit.narration import dialogue_of
from evigate.kernel import replies
from evigate.kernel.record import events as e
from evigate.kernel.record.base import (
    ASK_USER,
    Actor,
    AttemptOutcome,
    Driver,
    FactType,
    GapOrigin,
    ReceiptStatus,
    Record,
    StopReason,
)
from evigate.kernel.record.evidence import Evidence, Origin, Passage, Turn, Unread
from evigate.kernel.record.judgement import Label
from evigate.kernel.record.policy import Budget, in_language
from evigate.kernel.record.result import GapSummary, Result
from evigate.kernel.record.state import Attempt, Gap, State
from evigate.ledger.history import History


class TracedGap(GapSummary):
    origin: GapOrigin
    proposed_by: Actor
    referred: bool
    rationale: str | None
    as_of: str
    answer: str | None
    evidence: list[str]
    judged: list[e.ResolutionJudged]


class Admissibility(Record):
    id: str
    admissible: bool
    reason: str | None
    detail: str | None


class TracedAttempt(Record):
    id: str
    gap: str
    channel: str | None
    source: str
    query: str
    params: dict[str, Any]
    requested_top_k: int | None
    top_k: int | None
    expert: str | None
    evidence: list[Admissibility]
    outcome: AttemptOutcome | None = None
    cause: str | None = None
    detail: str | None = None
    kept_back: list[str] = []  # the restrictions of hits that the asker may not read
    sufficiency: Literal["sufficient", "insufficient"] | None
    started_ms: int = 0
    retries: int = 0
    latency_ms: int = 0
    queued_ms: int = 0
    tokens: int = 0
    cost: Decimal
    user_burden: int
    budget_before: int
    budget_after: int
    stop_reason: StopReason | None
    snapshot: str | None = None
    unread: list[Unread] = []


class TracedEvidence(Passage):
    id: str
    attempt: str | None
    gap: str | None
    source: str
    fact_type: FactType
    snapshot: str | None
    content_hash: str
    asked: str | None
    origin: Origin | None = None
    arguments: str | None = None
    receipt: ReceiptStatus | None = None
    is_outdated: bool = False
    admissible: bool
    reason: str | None
    label: Label | None  # the judge's, which is a separate matter


class TracedCommand(Record):
    seq: int
    at: datetime
    actor: Actor
    name: str
    args: dict[str, Any]
    refused: e.CommandRefused | None


class ModelStep(Record):
    id: str
    purpose: str
    started_ms: int
    charges: dict[str, Decimal]
    finished: e.ModelCallFinished | None


class TracedWrite(Record):
    id: str
    label: str
    arguments: dict[str, str]  # whole, and as text: a browser would round a long number
    requested: datetime
    approver: Literal["user", "reviewer"] | None
    expires: datetime | None


class Signed(Record):
    """What a person decided, and when."""

    at: datetime
    by: str
    decision: str
    subject: str | None = None
    reason: str = ""


class Trace(Result):
    """A `Result` with the whole record. It holds rejected and withheld text, so it is for operators.

    Attributes:
        attempts: Each search or question, refused ones too, with its outcome and its cost.
        evidence: Each passage, whether it was admissible, and the judge's label.
        commands: What was sent, by whom, and any refusal.
        model_steps: Each call to a language model or a judge.
        writes: Each write, with its whole arguments.
        signed: What people decided, and when.
        turn: For a guarded agent, each step in order, with its drafts and what became of each sentence.
    """

    question: str
    started: datetime
    driver: Driver  # no language model takes part unless this is "llm"
    conversation: str | None
    subject: str | None = None
    groups: list[str] = []
    owner: str | None = None
    events: int = 0
    erased: bool = False
    history: list[Turn] = []  # the turns before it
    dialogue: list[Turn] = []
    writes: list[TracedWrite] = []
    signed: list[Signed] = []
    mark: e.Marked | None = None
    marks_made: int = 0
    turn: GuardedTurn | None = None
    budget: Budget
    gaps: list[TracedGap]  # type: ignore[assignment]
    attempts: list[TracedAttempt]
    evidence: list[TracedEvidence]
    disagreements: list[e.Disagreed]
    calculations: list[e.Calculated]
    notes: list[e.Noted]
    experts: list[replies.ExpertReply]
    advice: list[e.Advised]
    decisions: list[e.ChoiceMade]
    reviews: list[e.Reviewed]
    approvals: list[e.ActionApproved]
    objections: list[e.ActionObjected] = []  # in an audit: the writes that would have been denied
    success_wording: list[str]  # seen in audit mode
    facts: dict[str, str]
    flags: list[e.RuleFired]
    commands: list[TracedCommand]
    model_steps: list[ModelStep]
    verifier: e.Verified | None
    envelope: dict[str, Any] | None


def trace_of(history: History) -> Trace:
    state = history.state
    finished = {
        x.event.id: x.event for x in history.entries if isinstance(x.event, e.ModelCallFinished)
    }
    first, began = history.entries[0].at, e.AttemptStarted | e.ModelCallStarted
    offsets = {
        x.event.id: round((x.at - first).total_seconds() * 1000)
        for x in history.entries
        if isinstance(x.event, began)
    }
    return Trace(
        budget=replies.recorded_policy(state).budget,
        **vars(replies.result(state, history.head))
        | {"gaps": list(map(_gap, state.gaps.values()))},
        question=state.started.question,
        started=history.entries[0].at,
        driver=state.started.driver,
        conversation=state.started.conversation,
        subject=state.started.subject,
        groups=state.started.groups,
        owner=state.started.owner,
        events=len(history.entries),
        erased=state.erased,
        history=state.started.history,
        dialogue=dialogue_of(history),
        writes=list(_writes(history)),
        signed=list(_signed(history)),
        mark=state.mark,
        attempts=[_attempt(state, each, offsets[name]) for name, each in state.attempts.items()],
        evidence=[_evidence(state, each) for each in state.evidence.values()],
        disagreements=list(state.disagreements),
        calculations=list(state.calculations.values()),
        notes=list(state.notes.values()),
        experts=[replies.expert_reply(state, each) for each in state.experts],
        advice=[x.event for x in history.entries if isinstance(x.event, e.Advised)],
        decisions=list(state.choices.values()),
        reviews=list(state.reviews),
        approvals=[each.approved for each in state.actions.values() if each.approved],
        objections=[write.objected for write in state.actions.values() if write.objected],
        turn=guarded_turn(history) if state.started.guarded else None,
        marks_made=state.marks_made,
        success_wording=[
            x.event.text for x in history.entries if isinstance(x.event, e.SuccessWordingSeen)
        ],
        facts=state.facts,
        flags=list(state.flags.values()),
        commands=_commands(history),
        model_steps=[
            ModelStep(
                id=c.id,
                purpose=c.purpose,
                started_ms=offsets[c.id],
                charges=c.charges,
                finished=finished.get(c.id),
            )
            for c in state.model_calls.values()
        ],
        verifier=state.verified,
        envelope=state.end.envelope if isinstance(state.end, e.Concluded) else None,
    )


def _gap(gap: Gap) -> TracedGap:
    return TracedGap(**{name: getattr(gap, name) for name in TracedGap.model_fields})


def _attempt(state: State, attempt: Attempt, started_ms: int) -> TracedAttempt:
    started, gap = attempt.started, state.gaps.get(attempt.started.gap)
    recorded = vars(started) | (vars(attempt.finished) if attempt.finished else {})
    recorded["evidence"] = [
        Admissibility(id=g.evidence, admissible=not g.reason, reason=g.reason, detail=g.detail)
        for g in attempt.gates
    ]
    return TracedAttempt(
        **{name: value for name, value in recorded.items() if name in TracedAttempt.model_fields},
        started_ms=started_ms,
        sufficiency=_sufficiency(attempt, gap) if gap else None,
        cost=started.charges.get("money", Decimal(0)),
        user_burden=int(started.channel == ASK_USER and bool(started.charges)),
        stop_reason=gap.stop_reason if gap and gap.attempts[-1:] == (started.id,) else None,
    )


def _sufficiency(attempt: Attempt, gap: Gap) -> Literal["sufficient", "insufficient"] | None:
    brought = {gate.evidence for gate in attempt.gates}
    if gap.state == "resolved" and brought.intersection(gap.evidence):
        return "sufficient"
    weighed = gap.state != "open" or any(each.label for each in gap.judged)
    return "insufficient" if attempt.outcome == "admitted" and weighed else None


def _evidence(state: State, evidence: Evidence) -> TracedEvidence:
    gate = state.gates.get((evidence.gap or "", evidence.id))
    judged = [j for gap in state.gaps.values() for j in gap.judged if evidence.id in j.evidence]
    own = {name: value for name, value in vars(evidence).items() if name != "passage"}
    return TracedEvidence(
        **vars(evidence.passage) | own,
        admissible=not (gate and gate.reason),
        reason=gate.reason if gate else None,
        label=judged[-1].label if judged else None,
    )


def _commands(history: History) -> list[TracedCommand]:
    return [
        TracedCommand(
            seq=entry.seq,
            at=entry.at,
            actor=entry.actor,
            name=entry.event.name,
            args=entry.event.args,
            refused=replies.first(e.CommandRefused, history.step_at(entry.seq)),
        )
        for entry in history.entries
        if isinstance(entry.event, e.CommandGiven)
    ]


def _writes(history: History) -> Iterator[TracedWrite]:
    known = replies.recorded_policy(history.state).actions
    for entry in history.entries:
        if isinstance(request := entry.event, e.ActionRequested):
            rules = known.get(request.action)
            label = rules and in_language(rules.label, history.state.language)
            yield TracedWrite(
                id=request.id,
                label=label or request.action.replace("_", " "),
                arguments={name: _visible(value) for name, value in request.args.items()},
                requested=entry.at,
                approver=request.approver,
                expires=request.expires,
            )


def _visible(value: object) -> str:
    """Characters that draw nothing, or turn text around, are spelt out."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _signed(history: History) -> Iterator[Signed]:
    command = None
    for at, actor, event in ((x.at, x.actor, x.event) for x in history.entries):
        command = event if isinstance(event, e.CommandGiven) else command
        match event:
            case e.ActionApproved(id=write, by=by, reason=reason):
                yield Signed(at=at, by=by, decision="approved", subject=write, reason=reason)
            case e.ActionDenied(id=write) if command and command.name in ("approve", "answer"):
                if actor != "runtime" and event.code == "not_approved":
                    by, reason = command.args.get("by", actor), command.args.get("reason", "")
                    yield Signed(at=at, by=by, decision="refused", subject=write, reason=reason)
            case e.Reviewed():
                yield Signed(at=at, **event.model_dump(exclude={"message"}))
            case e.RunCancelled(by=str(by), reason=reason):
                yield Signed(at=at, by=by, decision="cancelled", reason=reason)
            case e.Marked(by=by, verdict=verdict, about=None):
                decision = f"{'confirmed' if event.confirmed else 'marked'}_{verdict}"
                yield Signed(at=at, by=by, decision=decision, reason=event.answer or "")
