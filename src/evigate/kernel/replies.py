"""What each command hands back. A model may read all of it, so it holds no rejected text."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeVar

from evigate.kernel import commands as c
from evigate.kernel.answer import receipts, workings
from evigate.kernel.answer.advice import advice_on
from evigate.kernel.answer.authority import authority
from evigate.kernel.answer.envelope import Envelope
from evigate.kernel.answer.nearest import likeliest
from evigate.kernel.answer.phrases import say, section
from evigate.kernel.record import events as e
from evigate.kernel.record.base import ASK_USER, AttemptOutcome, Record
from evigate.kernel.record.evidence import Evidence, Gate, Locator, Unread
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.research import Working
from evigate.kernel.record.result import (
    Citation,
    DeliveredClaim,
    GapSummary,
    Reason,
    Receipt,
    Result,
    Usage,
    WithheldClaim,
)
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import admissibility, budget, conflicts, gaps, notes
from evigate.text.script import wording_key

ABOUT_A_SOURCE = {"description", "params", "named_queries"}
_ADVICE = {
    "no_admissible_evidence": "cite admissible evidence by its whole id; `read` binds another gap's",
    "figure_not_in_evidence": "the figures in `missing` are not in the evidence; correct the answer",
    "answer_not_supported": "the evidence does not say that; answer in its own whole sentences",
    "condition_dropped": "the source says this only under the condition in `missing`; add it",
    "not_verbatim": "the judge picked words that are not in the evidence; resolve it yourself",
    "not_read": "a part of that sentence could not be read; answer without it, or stop the gap",
    "partial": "search for what is missing, or stop the gap",
    "irrelevant": "this does not answer the question; search with other words, or stop the gap",
    "contradicts": "the evidence says otherwise; correct the answer",
    "unchecked": "the judge could not check this; try once more, or stop the gap",
}


class Refusal(Record):
    code: str
    message: str


class RefusalReply(Record):
    """For a refused command that has no gap or attempt to show."""

    refused: Refusal


class Rejected(Record):
    id: str
    reason: str


class Conflict(Record):
    gap: str
    sides: list[list[str]]  # evidence ids; copies stand together
    prevails: str | None


class GapReply(GapSummary):
    sources: list[str]
    about_sources: dict[str, dict[str, Any]]  # descriptions and parameters
    can_ask_user: bool
    attempts_left: int
    rejected: list[Rejected] = []
    conflicts: list[Conflict] = []
    next: str | None = None
    refused: Refusal | None = None


class EvidenceReply(Record):
    id: str
    admissible: bool
    reason: str | None
    detail: str | None
    text: str | None
    document: str
    title: str | None = None
    locator: Locator | None = None
    version: str | None = None
    subject: str | None = None
    basis: str | None = None
    effective_from: str | None = None
    effective_to: str | None = None


class AttemptReply(Record):
    id: str
    outcome: AttemptOutcome | None  # null while the user has not replied
    cause: str | None
    detail: str | None
    evidence: list[EvidenceReply]
    unread: list[Unread]
    budget_left: int


class Checked(Record):
    claims: list[DeliveredClaim]
    withheld: list[WithheldClaim]
    citations: list[Citation]
    advice: list[str] = []  # for each withheld claim, what would mend it


class Scenario(Record):
    input: Decimal
    value: Decimal


class CalculationReply(Record):
    id: str
    value: Decimal | None  # null if there are scenarios
    unit: str | None
    scenarios: list[Scenario]
    break_even: Decimal | None
    assumptions: list[str]


class NoteReply(Record):
    id: str


class ExpertReply(Record):
    """What an expert has brought so far. Its opinion is no part of that."""

    id: str
    gap: str
    task: str
    evidence: list[EvidenceReply]
    repeated: list[str]  # copies of what was held already
    calculations: list[CalculationReply]


class Advice(Record):
    sufficient: bool | None  # null if the reviewer could not say
    missing: list[str]
    contradicted: list[str]


Reply = (
    GapReply
    | AttemptReply
    | EvidenceReply
    | CalculationReply
    | NoteReply
    | ExpertReply
    | Advice
    | Receipt
    | Checked
    | RefusalReply
    | Result
)
_E = TypeVar("_E", bound=e.Event)


def first(kind: type[_E], events: Sequence[e.Event]) -> _E | None:
    return next((event for event in events if isinstance(event, kind)), None)


def reply(
    state: State, policy: Policy, command: c.Command, events: Sequence[e.Event], head: str
) -> Reply:
    """`events` are those that the command led to."""
    refused = first(e.CommandRefused, events)
    refusal = Refusal(code=refused.code, message=refused.message) if refused else None
    if (
        isinstance(command, c.Resolve | c.Quote | c.Stop | c.Dismiss | c.Reopen)
        and command.gap in state.gaps
    ):
        shown = gap_reply(state, policy, state.gaps[command.gap])
        return shown.model_copy(update={"refused": refusal, **_resolution(events)})
    if refusal:
        return RefusalReply(refused=refusal)
    if isinstance(command, c.OpenGap) and (
        gap := gaps.find_gap(state, command.question, command.as_of)
    ):
        advice = _advice_on_opening(state, gap, command)
        return gap_reply(state, policy, gap).model_copy(update={"next": advice})
    if isinstance(command, c.Read) and (bound := first(e.EvidenceBound, events)):
        return evidence_reply(state.evidence[bound.gate.evidence], bound.gate)
    for event in (
        events if not (isinstance(command, c.Conclude) or first(e.Concluded, events)) else ()
    ):
        match event:
            case e.AttemptStarted():
                return attempt_reply(state, event.id)
            case e.ActionRequested() | e.ActionRepeated():
                return receipts.receipt_of(state.actions[event.id], policy, state.language)
            case e.Calculated():
                return calculation_reply(state, event)
            case e.Noted():
                return NoteReply(id=event.id)
            case e.Delegated():
                return expert_reply(state, event.id)
            case e.Advised():
                return Advice(**vars(event))
            case e.ClaimsChecked():
                return Checked(
                    **vars(event),
                    citations=_citations(state, event.claims),
                    advice=list(map(advice_on, event.withheld)),
                )
    return result(state, head)


def _advice_on_opening(state: State, gap: Gap, command: c.OpenGap) -> str | None:
    if gap.kind != command.kind:
        return f"this question is {gap.id} already, and its kind stays; reword it for another"
    for other in state.gaps.values():
        is_twin = other.id != gap.id and wording_key(other.question) == wording_key(gap.question)
        if is_twin and other.origin == "proposed" and not other.settled:
            return (
                f"{other.id} asks the same as of {other.as_of}; if that date was a mistake, "
                f"send this again with replaces = {other.id}"
            )
    return None


def calculation_reply(state: State, calculated: e.Calculated) -> CalculationReply:
    working = calculated.working or Working(expression="", operands=[], values=[])  # if erased
    tried = [v for each in working.operands if each.name == working.unknown for v in each.values]
    return CalculationReply(
        id=calculated.id,
        value=working.values[0] if len(working.values) == 1 else None,
        unit=working.unit,
        scenarios=[Scenario(input=x, value=y) for x, y in zip(tried, working.values, strict=False)],
        break_even=working.break_even,
        assumptions=[workings.assumption(each, state.language) for each in working.assumptions],
    )


def expert_reply(state: State, expert: str) -> ExpertReply:
    new, repeated = notes.brought_by(state, expert)
    own = (each for each in state.calculations.values() if each.expert == expert)
    return ExpertReply(
        **vars(state.experts[expert]),
        evidence=[evidence_reply(each, Gate(evidence=each.id)) for each in new],
        repeated=[each.id for each in repeated],
        calculations=[calculation_reply(state, each) for each in own],
    )


def _resolution(events: Sequence[e.Event]) -> dict[str, Any]:
    if not (judged := first(e.ResolutionJudged, events)):
        return {}
    rejected = [Rejected(id=gate.evidence, reason=gate.reason or "") for gate in judged.rejected]
    advice = _ADVICE.get(judged.cause or "") or _ADVICE.get(judged.label or "")
    return {"rejected": rejected, "next": advice}


def gap_summary(gap: Gap) -> GapSummary:
    return GapSummary(**{name: getattr(gap, name) for name in GapSummary.model_fields})


def gap_reply(state: State, policy: Policy, gap: Gap) -> GapReply:
    sources = admissibility.sources_for(state, policy, gap)
    return GapReply(
        **vars(gap_summary(gap)),
        sources=sources,
        about_sources={
            name: policy.sources[name].model_dump(include=ABOUT_A_SOURCE, exclude_defaults=True)
            for name in sources
        },
        can_ask_user=ASK_USER in admissibility.channels_of(state, policy, gap)
        and budget.questions_left(state, policy.budget) > 0,
        attempts_left=budget.attempts_left(state, policy.budget, gap),
        conflicts=[
            Conflict(
                gap=each.id,
                sides=[[side.evidence for side in p] for p in conflicts.sides_of(state, each.id)],
                prevails=each.evidence[0] if each.settled else None,
            )
            for each in state.gaps.values()
            if each.disputes == gap.id
        ],
    )


def evidence_reply(evidence: Evidence, gate: Gate) -> EvidenceReply:
    passage = vars(evidence.passage)
    shown = {"document": passage["document"], "text": None}
    if gate.reason is None:
        shown = {name: passage[name] for name in EvidenceReply.model_fields if name in passage}
    return EvidenceReply(
        id=evidence.id, admissible=not gate.reason, reason=gate.reason, detail=gate.detail, **shown
    )


def attempt_reply(state: State, attempt_id: str) -> AttemptReply:
    attempt = state.attempts[attempt_id]
    return AttemptReply(
        id=attempt_id,
        outcome=attempt.outcome,
        cause=attempt.cause,
        detail=attempt.finished.detail if attempt.finished else "the run waits for the user",
        evidence=[evidence_reply(state.evidence[gate.evidence], gate) for gate in attempt.gates],
        unread=attempt.finished.unread if attempt.finished else [],
        budget_left=attempt.started.budget_after,
    )


def result(state: State, head: str) -> Result:
    policy = recorded_policy(state)
    fields: dict[str, Any] = {
        "run_id": state.run,
        "status": state.status,
        "gaps": [gap_summary(gap) for gap in state.gaps.values()],
        "pending": list(state.pending.values()),
        "actions": [receipts.receipt_of(x, policy, state.language) for x in state.actions.values()],
        "usage": _usage(state),
        "config_id": state.started.config_id,
        "head": head,
    }
    if isinstance(end := state.end, e.Concluded):
        fields |= {name: getattr(end, name) for name in Result.model_fields if hasattr(end, name)}
        fields["verdict"] = state.verified.verdict if state.verified else None
        fields["citations"] = [citation_of(state.evidence[each]) for each in end.cited]
        fields["nearest"] = [
            citation_of(state.evidence[name], likeliest(state, name)) for name in end.nearest
        ]
        blocks = [
            text_shown(state),
            section("since", receipts.updates(state, policy), state.language),
        ]
    else:  # every receipt is shown, however the run stands
        sent = [each.text for each in fields["actions"] if each.status != "awaiting_approval"]
        asked = "\n".join(each.prompt for each in state.pending.values())
        lead = say("cancelled", state.language) if end else state.fault or asked
        blocks = [section("actions", sent + receipts.inherited(state), state.language), lead]
        if state.fault is not None and not end:
            fields["reasons"] = [Reason(code="fault", message=state.fault)]
    blocks = [say("erased", "en")] if state.erased else blocks
    return Result(**fields | {"text": "\n\n".join(filter(None, blocks))})


def text_shown(state: State) -> str:
    """Give what the user got at the end of a run. In an audit that is not what the kernel decided."""
    replies = (words.text for words in state.words if words.kind == "reply" and state.is_audited)
    return next(replies, getattr(state.end, "text", ""))


def recorded_policy(state: State) -> Policy:
    return _policy_of(json.dumps(state.started.config["policy"]))


@functools.lru_cache(maxsize=32)
def _policy_of(recorded: str) -> Policy:
    return Policy.model_validate_json(recorded)


def damaged_result(run: str, problem: str) -> Result:
    """Nothing that a damaged record says is repeated: not its answer, not even its language."""
    outcome, (ground, *_) = authority(Envelope(damaged=True), Policy())
    message = say(f"reason.{ground.code}", "en")
    return Result(
        run_id=run,
        status="concluded",
        outcome=outcome,
        reasons=[Reason(code=ground.code, subject=problem, message=message)],
        text=message,
        config_id="",
        head="",
    )


def _citations(state: State, claims: Sequence[DeliveredClaim]) -> list[Citation]:
    cited = dict.fromkeys(each for claim in claims for each in claim.evidence)
    return [citation_of(state.evidence[each]) for each in cited]


def citation_of(evidence: Evidence, highlight: tuple[int, int] | None = None) -> Citation:
    passage = evidence.passage
    return Citation(
        id=evidence.id,
        source=evidence.source,
        document=passage.document,
        version=passage.version,
        locator=passage.locator,
        excerpt=passage.text,
        url=passage.url,
        highlight=highlight,
        plot=passage.plot,
    )


def _usage(state: State) -> Usage:
    counts = (
        "attempts",
        "user_questions",
        "model_calls",
        "judge_calls",
        "tokens",
        "unpriced_tokens",
    )
    return Usage(
        **{name: int(state.used(name)) for name in counts},
        money=state.used("money"),
        active_ms=round(state.active.total_seconds() * 1000),
    )
