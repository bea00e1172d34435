"""Searching a source: permission, then duplicates, then budget; then the gates on what came back."""

from __future__ import annotations

import hashlib
from typing import Any

from evigate.errors import one_line, suggest
from evigate.kernel import commands as c
from evigate.kernel.observations import SourceReturned
from evigate.kernel.record import events as e
from evigate.kernel.record.base import AttemptOutcome
from evigate.kernel.record.evidence import Evidence, Gate, Passage, run_tag
from evigate.kernel.record.state import Attempt, Gap, search_key
from evigate.kernel.rules import admissibility, budget
from evigate.kernel.rules.queries import query_objection
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import LEASE, NeedWait, Refuse, Step

Denial = tuple[str, str]  # a cause, and what is still allowed


def acquire(step: Step, command: c.Acquire) -> None:
    state, policy = step.state, step.policy
    gap, source = state.gaps.get(command.gap), policy.sources.get(command.source)
    most = policy.budget.top_k
    left = budget.attempts_left(state, policy.budget, gap)
    attempt = e.AttemptStarted(
        id=next_attempt_id(step),
        gap=command.gap,
        source=command.source,
        channel=source.channel if source else None,
        query=command.query,
        params=command.params or {},
        requested_top_k=command.top_k,
        expert=command.expert,
        top_k=most if command.top_k is None else max(1, min(command.top_k, most)),
        budget_before=left,
        budget_after=left,
    )
    if denial := gap_denial(step, command.gap) or _source_denial(step, attempt):
        return refuse(step, attempt, "permission_denied", denial)
    gap = state.gaps[command.gap]
    if earlier := _same_search(step, attempt):
        held = [state.evidence[gate.evidence] for gate in earlier.gates]
        gates = [admissibility.run_gates(state, policy, each, gap) for each in held]
        detail = f"same as {earlier.started.id}; use its evidence or search with other words"
        return refuse(step, attempt, "duplicate", ("same_search", detail), gates=gates)
    if limit := budget.limit_on_gap(state, policy.budget, gap):
        advice = "no search is left; resolve with the evidence you hold, or conclude"
        refuse(step, attempt, "budget_denied", (limit, advice))
        if gap.state == "open" and not any(p.gap == gap.id for p in state.pending.values()):
            move(step, gap, "stop", "budget_exhausted")
        return None
    if limit := budget.limit_on_source(state, policy, attempt.source):
        advice = "this source is used up; try another, resolve with what you hold, or conclude"
        return refuse(step, attempt, "budget_denied", (limit, advice))
    charges = budget.search_charges(policy, gap, attempt.source)
    granted = {"charges": charges, "budget_after": left - 1, "lease_until": step.now + LEASE}
    return step.emit(attempt.model_copy(update=granted))


def next_attempt_id(step: Step) -> str:
    return f"A{len(step.state.attempts) + 1}"


def refuse(
    step: Step, attempt: e.AttemptStarted, outcome: AttemptOutcome, denial: Denial, **more: Any
) -> None:
    step.emit(attempt)
    cause, detail = denial
    step.emit(e.AttemptFinished(id=attempt.id, outcome=outcome, cause=cause, detail=detail, **more))


def gap_denial(step: Step, gap_id: str) -> Denial | None:
    try:
        gap = step.gap(gap_id)
    except Refuse as refusal:
        return refusal.code, refusal.message
    if gap.state != "open" and gap.stop_reason != "budget_exhausted":
        return "gap_not_open", f"{gap.id} is {gap.state}; go on, or reopen it first"
    return None


def _source_denial(step: Step, attempt: e.AttemptStarted) -> Denial | None:
    state, policy = step.state, step.policy
    gap = state.gaps[attempt.gap]
    if attempt.source not in policy.sources:
        hint = suggest(attempt.source, admissibility.sources_for(state, policy, gap))
        return "unknown_source", f"there is no source {one_line(attempt.source, 40)!r}; {hint}"
    if not admissibility.serves(state, policy, attempt.source, gap):
        return "channel_not_allowed", f"{attempt.source} cannot serve {gap.id}; {ways(step, gap)}"
    if any(each.gap == gap.id for each in state.pending.values()):
        return "question_pending", f"{gap.id} waits for the user; work on another gap"
    if gap.state != "open" and not budget.limit_on_gap(state, policy.budget, gap):
        return "gap_not_open", f"{gap.id} is {gap.state}; go on, or reopen it first"
    return query_objection(state, policy, attempt)


def ways(step: Step, gap: Gap) -> str:
    allowed = admissibility.sources_for(step.state, step.policy, gap)
    if "ask_user" in admissibility.channels_of(step.state, step.policy, gap):
        allowed.append("the ask_user command")
    return f"use {' or '.join(allowed)}" if allowed else "nothing can, so stop it or conclude"


def _same_search(step: Step, attempt: e.AttemptStarted) -> Attempt | None:
    key = search_key(attempt.source, attempt.query, attempt.params, attempt.top_k)
    if step.policy.sources[attempt.source].volatile or key not in step.state.searches:
        return None
    earlier = step.state.attempts[step.state.searches[key]]
    if earlier.finished is None:
        raise NeedWait
    return None if earlier.outcome == "tool_failure" else earlier


def record_return(step: Step, report: SourceReturned) -> None:
    state, findings = step.state, report.findings
    if report.attempt not in state.leases:
        return step.emit(e.ResultLate(work=report.attempt, findings=findings))
    started = state.attempts[report.attempt].started
    finished = e.AttemptFinished(
        id=started.id,
        outcome="tool_failure",
        cause=report.cause,
        detail=report.detail,
        retries=report.retries,
        latency_ms=report.latency_ms,
        queued_ms=report.queued_ms,
    )
    if findings is None:
        return step.emit(finished)
    evidence: list[Evidence] = []
    gates: list[Gate] = []
    room = started.top_k or 0
    findings = admissibility.readable(findings, state.started.groups)
    for passage in findings.passages[: 2 * room]:  # rejected hits, then as many admissible ones
        evidence.append(_mint(step, started, len(evidence) + 1, passage, findings.snapshot))
        gates.append(
            admissibility.run_gates(state, step.policy, evidence[-1], state.gaps[started.gap])
        )
        if sum(gate.reason is None for gate in gates) == room:
            break
    outcome = "no_result"
    if gates:
        outcome = "admitted" if any(gate.reason is None for gate in gates) else "inadmissible"
    found: dict[str, Any] = {
        "outcome": outcome,
        "cause": findings.cause,
        "detail": findings.detail,
        "evidence": evidence,
        "gates": gates,
    }
    found |= {
        name: getattr(findings, name)
        for name in ("unread", "snapshot", "beside_the_point", "kept_back")
    }
    return step.emit(finished.model_copy(update=found))


def _mint(
    step: Step, attempt: e.AttemptStarted, number: int, passage: Passage, snapshot: str | None
) -> Evidence:
    return Evidence(
        id=f"E{attempt.id[1:]}.{number}-{run_tag(step.state.run)}",
        source=attempt.source,
        fact_type=step.policy.sources[attempt.source].facts,
        passage=passage,
        content_hash=content_hash(passage.text),
        attempt=attempt.id,
        gap=attempt.gap,
        snapshot=snapshot,
    )


def content_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def read(step: Step, command: c.Read) -> None:
    state = step.state
    if reason := admissibility.not_held(state, command.evidence):
        raise Refuse(reason, f"{one_line(command.evidence, 40)!r} is no evidence of this run")
    evidence = state.evidence[command.evidence]
    if command.gap is None:
        return _read_around(step, evidence, command.expert)
    if denial := gap_denial(step, command.gap):
        raise Refuse(*denial)
    gate = admissibility.run_gates(state, step.policy, evidence, state.gaps[command.gap])
    return step.emit(e.EvidenceBound(gap=command.gap, gate=gate))


def _read_around(step: Step, evidence: Evidence, expert: str | None) -> None:
    """An attempt like any other, but paid for in characters alone."""
    state, limits = step.state, step.policy.budget
    served = admissibility.gaps_served(state, evidence.id)
    if evidence.is_message or not served:
        raise Refuse("not_readable", "only admissible evidence from a source can be read further")
    left = budget.attempts_left(state, limits, served[-1])
    attempt = e.AttemptStarted(
        id=next_attempt_id(step),
        gap=served[-1].id,
        source=evidence.source,
        channel=step.policy.sources[evidence.source].channel,
        query=f"around {evidence.id}",
        top_k=2,
        around=evidence.id,
        expert=expert,
        budget_before=left,
        budget_after=left,
    )
    earlier = [a for a in state.attempts.values() if a.started.around == evidence.id]
    if earlier and earlier[0].outcome != "tool_failure":
        denial = "same_search", f"same as {earlier[0].started.id}; read around its evidence"
        return refuse(step, attempt, "duplicate", denial, gates=earlier[0].gates)
    if state.used("characters") >= budget.character_limit(limits):
        return refuse(step, attempt, "budget_denied", ("characters", "enough was read; conclude"))
    return step.emit(attempt.model_copy(update={"lease_until": step.now + LEASE}))
