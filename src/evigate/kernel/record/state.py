"""A run's state: the fold of its events."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from evigate.kernel.record import events as e
from evigate.kernel.record.base import (
    ActionStatus,
    Actor,
    AttemptOutcome,
    GapOrigin,
    GapPurpose,
    GapState,
    Status,
    StopReason,
)
from evigate.kernel.record.evidence import Evidence, Gate
from evigate.kernel.record.judgement import Judgement
from evigate.kernel.record.result import Pending
from evigate.text.script import Language, language_of, wording_key

NO_GAP = ""  # where the gates of supplied evidence are kept


@dataclass(frozen=True)
class Gap:
    id: str
    question: str
    kind: str
    critical: bool
    as_of: str
    origin: GapOrigin
    rationale: str | None
    name: str | None
    disputes: str | None
    purpose: GapPurpose | None
    symptoms: list[str]
    proposed_by: Actor
    state: GapState = "open"
    stop_reason: StopReason | None = None
    answer: str | None = None
    evidence: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    attempts: tuple[str, ...] = ()
    judged: tuple[e.ResolutionJudged, ...] = ()
    overturned: frozenset[str] = frozenset()  # evidence of resolutions that were reopened
    referred: bool = False

    @property
    def settled(self) -> bool:
        return self.state in ("resolved", "dismissed")

    @property
    def failed_resolutions(self) -> int:
        return sum(each.label not in (None, "supports") for each in self.judged)


@dataclass(frozen=True)
class Attempt:
    started: e.AttemptStarted
    finished: e.AttemptFinished | None = None

    @property
    def outcome(self) -> AttemptOutcome | None:
        return self.finished.outcome if self.finished else None

    @property
    def cause(self) -> str | None:
        return self.finished.cause if self.finished else None

    @property
    def gates(self) -> list[Gate]:
        return self.finished.gates if self.finished else []


@dataclass(frozen=True)
class Action:
    requested: e.ActionRequested
    approved: e.ActionApproved | None = None
    denied: e.ActionDenied | None = None
    objected: e.ActionObjected | None = None
    dispatched: datetime | None = None
    receipt: e.ReceiptRecorded | None = None
    recorded: datetime | None = None  # when the receipt was
    after: tuple[str, ...] = ()  # the attempts that were made before it was sent

    @property
    def status(self) -> ActionStatus:
        if self.receipt:
            return self.receipt.status
        if self.denied:
            return "denied"
        return "awaiting_approval" if self.requested.approver and not self.approved else "in_flight"

    @property
    def doubt(self) -> str | None:
        """Why it was put to somebody, unless every write of its action is."""
        return None if self.requested.waits_because == "policy" else self.requested.waits_because

    @property
    def unsent(self) -> bool:
        return not (self.dispatched or self.denied)

    @property
    def holds_lock(self) -> bool:
        return bool(self.dispatched) and self.status in ("in_flight", "unknown")


@dataclass(frozen=True)
class Words:
    """A text of a guarded agent's, and its check. A draft is one that went back to be mended."""

    text: str
    checked: e.ClaimsChecked | e.Remarked | e.Concluded

    @property
    def kind(self) -> Literal["draft", "remark", "reply"]:
        if isinstance(self.checked, e.ClaimsChecked):
            return "draft"
        return "remark" if isinstance(self.checked, e.Remarked) else "reply"


def search_key(source: str, query: str, params: dict[str, Any], top_k: int | None) -> str:
    return repr((source, wording_key(query), params and json.dumps(params, sort_keys=True), top_k))


@dataclass
class State:
    """Its values never change in place, so that `fork` is cheap and safe."""

    run: str
    started: e.RunStarted
    at: datetime
    gaps: dict[str, Gap] = field(default_factory=dict)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    searches: dict[str, str] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    gates: dict[tuple[str, str], Gate] = field(default_factory=dict)  # by gap and evidence
    admitted: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the evidence, by gap
    disagreements: tuple[e.Disagreed, ...] = ()
    calculations: dict[str, e.Calculated] = field(default_factory=dict)
    notes: dict[str, e.Noted] = field(default_factory=dict)
    experts: dict[str, e.Delegated] = field(default_factory=dict)
    actions: dict[str, Action] = field(default_factory=dict)
    choices: dict[tuple[str, str], e.ChoiceMade] = field(default_factory=dict)
    inherited: dict[str, e.WriteInherited] = field(default_factory=dict)
    reviews: tuple[e.Reviewed, ...] = ()
    mark: e.Marked | None = None
    marks: dict[str, e.Marked] = field(default_factory=dict)  # of single sentences and writes
    marks_made: int = 0
    cleared: frozenset[str] = frozenset()
    afterwards: tuple[e.ReceiptRecorded | e.Reviewed, ...] = ()  # what came after the end
    messages: tuple[str, ...] = ()
    carried_messages: int = 0  # the first of those are from earlier runs
    unscreened: tuple[str, ...] = ()
    facts: dict[str, str] = field(default_factory=dict)
    flags: dict[str, e.RuleFired] = field(default_factory=dict)
    pending: dict[str, Pending] = field(default_factory=dict)
    times_put: dict[str, int] = field(default_factory=dict)  # of each question and approval
    judgements: dict[str, Judgement] = field(default_factory=dict)
    unchecked: dict[str, Judgement] = field(default_factory=dict)  # only until the next command
    model_calls: dict[str, e.ModelCallStarted] = field(default_factory=dict)
    turns: dict[str, str] = field(default_factory=dict)  # the call that has taken each
    leases: dict[str, datetime] = field(default_factory=dict)
    spent: dict[str, Decimal] = field(default_factory=dict)
    active: timedelta = timedelta(0)
    limits_reached: frozenset[str] = frozenset()
    winding_up: bool = False  # the planner has only its last turn left
    model_driven: bool = False
    words: tuple[Words, ...] = ()
    offered: e.CommandGiven | None = None  # the `reply` that is being decided
    was_sent_to_audit: bool = False
    verified: e.Verified | None = None
    end: e.Concluded | e.RunCancelled | None = None
    fault: str | None = None
    erased: bool = False
    upgraded: e.RunUpgraded | None = None

    @property
    def kernel(self) -> str:
        """The version of the rules that decided its latest events."""
        return (self.upgraded or self.started).kernel

    @property
    def is_audited(self) -> bool:
        """The user got the agent's words in any case. Kernel 2 recorded that only with the reply."""
        return self.started.audited or self.was_sent_to_audit

    @property
    def language(self) -> Language:
        return language_of(self.started.question)

    @property
    def status(self) -> Status:
        if self.end:
            return "concluded" if isinstance(self.end, e.Concluded) else "cancelled"
        if self.fault is not None:
            return "failed"
        return "waiting" if self.pending else "running"

    @property
    def needs_review(self) -> bool:
        if any(each.status in ("unknown", "awaiting_approval") for each in self.actions.values()):
            return True
        if not isinstance(self.end, e.Concluded):
            return not self.end and any(g.referred and not g.settled for g in self.gaps.values())
        return self.is_escalated

    @property
    def is_escalated(self) -> bool:
        """It ended with a matter that no reviewer has answered, other than an unknown write."""
        if not isinstance(self.end, e.Concluded):
            return False
        referred = self.end.outcome == "ESCALATE" and bool(
            self.flags
            or self.end.envelope.get("referred")
            or self.end.envelope.get("rules_unknown")
        )
        return referred and not any(getattr(each, "message", None) for each in self.afterwards)

    def chosen(self, decision: str) -> str | None:
        """The value of a decision about the run as a whole."""
        choice = self.choices.get((decision, ""))
        return choice.value if choice else None

    def used(self, counter: str) -> Decimal:
        return self.spent.get(counter, Decimal(0))

    def attempts_of(self, gap: Gap) -> list[Attempt]:
        return [self.attempts[attempt] for attempt in gap.attempts]

    def admitted_for(self, gap: Gap) -> list[Evidence]:
        return [self.evidence[name] for name in self.admitted.get(gap.id, ())]

    def note_gates(self, gap: str, gates: Sequence[Gate]) -> None:
        self.gates.update(((gap, gate.evidence), gate) for gate in gates)
        verdicts = dict.fromkeys(self.admitted.get(gap, ())) | {x.evidence: x.reason for x in gates}
        self.admitted[gap] = tuple(name for name, reason in verdicts.items() if reason is None)

    def fork(self) -> State:
        twin = object.__new__(State)
        vars(twin).update({n: v.copy() if type(v) is dict else v for n, v in vars(self).items()})
        return twin

    def apply(self, event: e.Event, actor: Actor, at: datetime) -> None:
        if self.leases:  # time counts only while work is in flight, and no longer than its lease
            self.active += max(timedelta(0), min(at, max(self.leases.values())) - self.at)
        self.at = max(at, self.at)
        if _fold_attempts(self, event):  # the commonest, and no other fold reads them
            return
        _fold_gaps(self, event, actor)
        _fold_research(self, event)
        _fold_actions(self, event, at)
        _fold_model_calls(self, event)
        _fold_words(self, event)
        _fold_run(self, event, actor)

    def charge(self, charges: dict[str, Decimal], sign: int = 1) -> None:
        for counter, amount in charges.items():
            self.spent[counter] = self.used(counter) + sign * amount

    def change(self, gap: str, **changes: Any) -> None:
        changed = object.__new__(Gap)  # `replace` takes five times as long
        vars(changed).update(vars(self.gaps[gap]), **changes)
        self.gaps[gap] = changed


def _fold_gaps(state: State, event: e.Event, actor: Actor) -> None:
    if isinstance(event, e.GapOpened):
        state.gaps[event.id] = Gap(**vars(event), proposed_by=actor)
    elif isinstance(event, e.GapRaised):
        state.change(event.gap, critical=True)
    elif isinstance(event, e.GapReferred):
        state.change(event.gap, referred=True)
    elif isinstance(event, e.ResolutionJudged):
        gap = state.gaps[event.gap]
        missing = tuple(event.missing) if event.label else gap.missing
        state.change(gap.id, judged=(*gap.judged, event), missing=missing)
    elif isinstance(event, e.GapChanged):
        gap = state.gaps[event.gap]
        state.change(
            gap.id,
            state=event.state,
            stop_reason=event.stop_reason,
            answer=event.answer,
            evidence=tuple(event.evidence),
            overturned=gap.overturned.union(gap.evidence).difference(event.evidence),
        )


def _fold_attempts(state: State, event: e.Event) -> bool:
    if isinstance(event, e.AttemptStarted):
        state.attempts[event.id] = Attempt(event)
        state.charge(event.charges)
        if gap := state.gaps.get(event.gap):
            state.change(gap.id, attempts=(*gap.attempts, event.id))
        if event.charges:
            key = search_key(event.source, event.query, event.params, event.top_k)
            state.searches[key] = event.id
        if event.lease_until:
            state.leases[event.id] = event.lease_until
    elif isinstance(event, e.AttemptFinished):
        started = state.attempts[event.id].started
        state.attempts[event.id] = Attempt(started, event)
        state.leases.pop(event.id, None)
        state.evidence.update((each.id, each) for each in event.evidence)
        state.note_gates(started.gap, event.gates)
        state.charge({"characters": Decimal(sum(len(x.passage.text) for x in event.evidence))})
    elif isinstance(event, e.EvidenceBound):
        state.note_gates(event.gap, [event.gate])
    elif isinstance(event, e.EvidenceSupplied):
        state.evidence.update((each.id, each) for each in event.evidence)
        state.note_gates(NO_GAP, event.gates)
    elif isinstance(event, e.LeaseRenewed):
        state.leases[event.work] = event.until
    else:
        return False
    return True


def _fold_research(state: State, event: e.Event) -> None:
    if isinstance(event, e.Disagreed):
        state.disagreements += (event,)
    elif isinstance(event, e.Calculated):
        state.calculations[event.id] = event
    elif isinstance(event, e.Noted):
        state.notes[event.id] = event
    elif isinstance(event, e.Delegated):
        state.experts[event.id] = event


def _fold_actions(state: State, event: e.Event, at: datetime) -> None:
    def change(action: str, **changes: Any) -> None:
        state.actions[action] = replace(state.actions[action], **changes)

    if isinstance(event, e.ActionRequested):
        state.actions[event.id] = Action(event)
    elif isinstance(event, e.ActionApproved):
        change(event.id, approved=event)
    elif isinstance(event, e.ActionDenied):
        change(event.id, denied=event)
    elif isinstance(event, e.ActionObjected):
        change(event.id, objected=event)
    elif isinstance(event, e.ActionDispatched):
        change(event.id, dispatched=at, after=tuple(state.attempts))
        state.leases[event.id] = event.lease_until
    elif isinstance(event, e.ReceiptRecorded):
        change(event.id, receipt=event, recorded=at)
        state.leases.pop(event.id, None)
    elif isinstance(event, e.ChoiceMade):
        state.choices[event.decision, event.about] = event
    elif isinstance(event, e.WriteInherited):
        state.inherited[event.id] = event
    elif isinstance(event, e.RuleCleared):
        del state.flags[event.rule]
        state.cleared |= {event.rule}
    elif isinstance(event, e.Reviewed):
        state.reviews += (event,)
    elif isinstance(event, e.Marked):
        state.marks_made += 1
        if not event.about:
            state.mark = None if event.verdict == "none" else event
        elif event.verdict == "none":
            state.marks.pop(event.about, None)
        else:
            state.marks[event.about] = event
    if state.end and isinstance(event, e.ReceiptRecorded | e.Reviewed):
        state.afterwards += (event,)


def _fold_model_calls(state: State, event: e.Event) -> None:
    if isinstance(event, e.ModelCallStarted):
        state.model_calls[event.id] = event
        state.leases[event.id] = event.lease_until
        state.charge(event.charges)
        state.fault = None
        if event.turn:
            state.turns[event.turn] = event.id
    elif isinstance(event, e.ModelCallFinished):
        state.leases.pop(event.id, None)
        if not event.messages:
            state.turns.pop(state.model_calls[event.id].turn or "", None)
        if event.used is not None:
            reserved = state.model_calls[event.id].charges
            state.charge({name: reserved.get(name, Decimal(0)) for name in event.used}, -1)
            state.charge(event.used)
    elif isinstance(event, e.LimitReached):
        state.limits_reached |= {event.limit}
        state.winding_up |= event.purpose == "planner"
    if isinstance(event, e.ModelCallFinished | e.LimitReached | e.WordingRead):
        for judged in event.judged:
            failed = judged.judgement.label == "unchecked"
            (state.unchecked if failed else state.judgements).setdefault(
                judged.key, judged.judgement
            )


def _fold_words(state: State, event: e.Event) -> None:
    if isinstance(event, e.CommandGiven):
        state.offered = event if event.name == "reply" else None
        state.was_sent_to_audit |= bool(state.offered and event.args.get("audit"))
    elif isinstance(event, e.ClaimsChecked | e.Remarked | e.Concluded) and state.offered:
        state.words += (Words(state.offered.args.get("text", ""), event),)
    elif isinstance(event, e.MessagesCarried):
        state.carried_messages = len(event.evidence)


def _fold_run(state: State, event: e.Event, actor: Actor) -> None:
    if isinstance(event, e.CommandGiven):
        state.charge({"commands": Decimal(1)})
        state.unchecked, state.fault = {}, None
        state.model_driven |= actor == "model" or event.name == "reply"
        if (event.name, actor) == ("check", "model"):
            state.charge({"checks": Decimal(1)})
        elif event.name == "reply" and not event.args.get("beside"):
            state.charge({"replies": Decimal(1)})
    elif isinstance(event, e.MessageReceived | e.MessagesCarried):
        for message in event.evidence if isinstance(event.evidence, list) else [event.evidence]:
            state.evidence[message.id] = message
            state.messages += (message.id,)
            state.unscreened += (message.id,)
    elif isinstance(event, e.MessageScreened):
        state.unscreened = tuple(each for each in state.unscreened if each != event.message)
        state.facts = {n: v for n, v in state.facts.items() if n not in event.unread} | event.facts
    elif isinstance(event, e.RuleFired):
        state.flags[event.rule] = event
    elif isinstance(event, e.UserAsked):
        state.pending[event.pending.id] = event.pending
        state.times_put[event.pending.id] = state.times_put.get(event.pending.id, 0) + 1
    elif isinstance(event, e.PendingClosed):
        del state.pending[event.id]
    elif isinstance(event, e.Verified):
        state.verified = event
    elif isinstance(event, e.Concluded | e.RunCancelled):
        state.end = event
    elif isinstance(event, e.RunFailed):
        state.fault = event.message
    elif isinstance(event, e.RunUpgraded):
        state.upgraded = event
    elif isinstance(event, e.RunErased):
        state.erased, state.leases = True, {}
