"""The deterministic gates between what a source returned and what may count as evidence."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from evigate.errors import one_line
from evigate.kernel.record.base import ASK_USER, FactType
from evigate.kernel.record.evidence import OUT_OF_FORCE, Evidence, Findings, Gate, Passage, run_tag
from evigate.kernel.record.groups import may_read
from evigate.kernel.record.policy import Policy, SourcePolicy
from evigate.kernel.record.state import NO_GAP, Gap, State
from evigate.kernel.rules.expressions import evaluate
from evigate.text.dates import parse_period
from evigate.text.script import normalise

_MINTED = re.compile(r"[A-Z]\d+(?:\.\d+)?-(?P<tag>[a-z\d]{6})")
ABSENT = "(none)"


class Candidate(NamedTuple):
    passage: Passage
    source: SourcePolicy
    snapshot: str | None
    as_of: str
    grades: list[str]


# Each gate returns None to pass, or the value that it objects to.


def _approved(c: Candidate) -> str | None:
    return None if c.source.approved else ""


def _version(c: Candidate) -> str | None:
    return _outside(c.passage.version, c.source.versions, lambda v: normalise(v).removeprefix("v"))


def _status(c: Candidate) -> str | None:
    status, standing, allowed = c.passage.status, c.passage.standing, c.source.statuses
    if allowed is None:
        return status if status and standing in (None, *OUT_OF_FORCE) else None
    return _outside(standing, allowed, normalise) and _outside(status, allowed, normalise)


def _snapshot(c: Candidate) -> str | None:
    return _outside(c.snapshot, [c.source.snapshot] if c.source.snapshot else None, str)


def _in_effect(c: Candidate) -> str | None:
    return out_of_effect(c.passage, c.as_of)


def out_of_effect(passage: Passage, as_of: str) -> str | None:
    start, end = passage.effective_from, passage.effective_to
    if not (start or end):
        return None
    asked = parse_period(as_of)
    too_early = start and asked.end < parse_period(start).start
    too_late = end and asked.start > parse_period(end).end
    return f"{start or '…'} – {end or '…'}" if too_early or too_late else None


def _jurisdiction(c: Candidate) -> str | None:
    return _outside(c.passage.jurisdiction, c.source.jurisdictions, normalise)


def _grade(c: Candidate) -> str | None:
    if c.source.min_grade is None:
        return None
    return _outside(c.passage.grade, c.grades[: c.grades.index(c.source.min_grade) + 1], normalise)


def _outside(value: str | None, allowed: list[str] | None, key: Callable[[str], str]) -> str | None:
    if allowed is None or (value and key(value) in map(key, allowed)):
        return None
    return value or ABSENT


GATES: dict[str, Callable[[Candidate], str | None]] = {
    "source_not_approved": _approved,
    "source_version_not_approved": _version,
    "source_status_not_allowed": _status,
    "snapshot_mismatch": _snapshot,
    "not_in_effect": _in_effect,
    "jurisdiction_mismatch": _jurisdiction,
    "grade_too_low": _grade,
}


def _own_gate(expression: str) -> Callable[[Candidate], str | None]:
    def gate(c: Candidate) -> str | None:
        fields = {name: value or "" for name, value in vars(c.passage).items() if name != "locator"}
        variables = fields | {"heading": c.passage.locator.heading or "", "as_of": c.as_of}
        return None if evaluate(expression, variables) is True else ""

    return gate


def objection(
    policy: Policy, source: str, passage: Passage, as_of: str, snapshot: str | None = None
) -> tuple[str, str] | None:
    """The first gate that `passage` fails, with the value that failed it."""
    if source not in policy.sources:
        return "source_not_approved", ""
    candidate = Candidate(passage, policy.sources[source], snapshot, as_of, policy.grades)
    own = {code: _own_gate(rule) for code, rule in (candidate.source.gates or {}).items()}
    for code, gate in (*GATES.items(), *own.items()):
        try:
            detail = gate(candidate)
        except Exception as error:  # a gate that errors rejects
            detail = type(error).__name__ if code in own else str(error)  # it may quote the text
        if detail is not None:
            return code, one_line(detail, 120)
    return None


def readable(findings: Findings, groups: Collection[str]) -> Findings:
    """The gate before all others. What fails it never becomes evidence, so nothing can show it."""
    passages, kept_back = [], set(findings.kept_back)
    for passage in findings.passages:
        if may_read(passage.restricted_to, groups):
            passages.append(passage)
        else:
            kept_back.add(passage.restricted_to or "")
    return findings.model_copy(update={"passages": passages, "kept_back": sorted(kept_back)})


def run_gates(state: State, policy: Policy, evidence: Evidence, gap: Gap) -> Gate:
    if evidence.is_message:
        fits = ASK_USER in channels_of(state, policy, gap) or about(state, policy, gap) == "user"
        chosen = gap.kind == "conflict" and evidence.asked is not None
        fits &= chosen or about(state, policy, gap) != "general"
    elif failed := objection(
        policy, evidence.source, evidence.passage, gap.as_of, evidence.snapshot
    ):
        return Gate(evidence=evidence.id, reason=failed[0], detail=failed[1] or None)
    else:
        fits = serves(state, policy, evidence.source, gap)
    return Gate(evidence=evidence.id, reason=None if fits else "fact_type_incompatible")


def about(state: State, policy: Policy, gap: Gap) -> FactType:
    if gap.disputes:
        return about(state, policy, state.gaps[gap.disputes])
    kind = policy.kinds.get(gap.kind)
    return kind.about if kind and kind.about else "general"


def channels_of(state: State, policy: Policy, gap: Gap) -> list[str]:
    own = policy.kinds[gap.kind].channels if gap.kind in policy.kinds else []
    return own + (channels_of(state, policy, state.gaps[gap.disputes]) if gap.disputes else [])


def serves(state: State, policy: Policy, name: str, gap: Gap) -> bool:
    """Whatever channels are configured, a source only serves gaps about its own type of fact."""
    source = policy.sources[name]
    if source.channel not in channels_of(state, policy, gap) or gap.origin == "fact":
        return False
    topic = about(state, policy, gap)
    arbitrates = gap.kind == "conflict" and source.channel in policy.kinds[gap.kind].channels
    return source.facts == topic or (arbitrates and (topic, source.facts) != ("user", "general"))


def sources_for(state: State, policy: Policy, gap: Gap) -> list[str]:
    return [name for name in policy.sources if serves(state, policy, name, gap)]


def gaps_served(state: State, evidence: str) -> list[Gap]:
    gates = ((gap, state.gates.get((gap.id, evidence))) for gap in state.gaps.values())
    return [gap for gap, gate in gates if gate and gate.reason is None]


def unusable(state: State, evidence_id: str) -> str | None:
    """Why no claim or calculation may cite this."""
    if reason := not_held(state, evidence_id):
        return reason
    evidence = state.evidence[evidence_id]
    if evidence.is_message or gaps_served(state, evidence_id):
        return None
    reason = state.gates[evidence.gap or NO_GAP, evidence_id].reason
    return reason or (None if evidence.origin else "wrong_gap_binding")


def not_held(state: State, evidence_id: str) -> str | None:
    """Why an id names no evidence of this run."""
    if evidence_id in state.evidence:
        return None
    if evidence_id in state.notes:
        return "note_not_citable"
    if not (minted := _MINTED.fullmatch(evidence_id)):
        return "unknown_evidence_id"
    ours = minted["tag"] == run_tag(state.run)
    return "not_observed_in_this_run" if ours else "cross_run_reference"


def citation_gate(state: State, policy: Policy, evidence_id: str, gap: Gap) -> Gate:
    """Whether `evidence_id` may be cited for `gap`, as things stand."""
    if reason := not_held(state, evidence_id):
        return Gate(evidence=evidence_id, reason=reason)
    if recorded := state.gates.get((gap.id, evidence_id)):
        return recorded
    evidence = state.evidence[evidence_id]
    gate = run_gates(state, policy, evidence, gap)
    if gate.reason or evidence.is_message:  # what the user said is bound to no single gap
        return gate
    return Gate(evidence=evidence_id, reason="wrong_gap_binding")
