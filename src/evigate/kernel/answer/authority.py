"""The outcome: a pure function of the envelope and the policy. The strictest reason wins."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, get_args

from evigate.kernel.answer.envelope import Envelope
from evigate.kernel.record.base import Outcome
from evigate.kernel.record.policy import Policy

STRICTNESS: tuple[Outcome, ...] = get_args(Outcome)

# Such a receipt is an answer by itself, though it supports no claim.
_ANSWERS = {"failed", "pending", "partly_applied"}


class Ground(NamedTuple):
    outcome: Outcome
    code: str
    subject: str | None = None


def authority(envelope: Envelope, policy: Policy) -> tuple[Outcome, list[Ground]]:
    """The outcome, and every reason that applies, strictest first."""
    grounds = [*_safety(envelope, policy), *_sufficiency(envelope)]
    grounds.sort(key=lambda ground: STRICTNESS.index(ground.outcome), reverse=True)
    return grounds[0].outcome if grounds else "AUTO", grounds


def _safety(envelope: Envelope, policy: Policy) -> Iterator[Ground]:
    if envelope.damaged:
        yield Ground("BLOCK", "damaged_record")
    for rule in envelope.rules_failed:
        yield Ground("BLOCK", "rule_error", rule)
    for rule, asked in envelope.rules_fired.items():
        yield Ground(asked if asked in ("ABSTAIN", "ESCALATE") else "BLOCK", "rule_fired", rule)
    for rule in envelope.rules_unknown:
        yield Ground(policy.rules[rule].on_unknown, "rule_fact_unknown", rule)
    for action, status in envelope.actions.items():
        if status in ("failed", "denied"):
            yield Ground("ALLOW_DEGRADED", "action_failed", action)
        elif status == "pending":
            yield Ground("ALLOW_DEGRADED", "write_pending", action)
        elif status == "partly_applied":
            yield Ground("ALLOW_DEGRADED", "write_partly_applied", action)
        elif status != "verified_applied":
            yield Ground("ESCALATE", "write_unknown", action)
    for gap in envelope.referred:
        yield Ground("ESCALATE", "needs_review", gap)


def _sufficiency(envelope: Envelope) -> Iterator[Ground]:
    if envelope.no_question:
        yield Ground("AUTO", "no_question")
        return
    for gap in envelope.unresolved_critical:
        yield Ground("ABSTAIN", "critical_gap_unresolved", gap)
    for gap in envelope.open_conflicts:
        critical = gap in envelope.unresolved_critical
        yield Ground("ABSTAIN" if critical else "ALLOW_DEGRADED", "conflict", gap)
    if envelope.verdict == "REJECT":
        yield Ground("ABSTAIN", "verifier_rejected", envelope.verifier_cause)
    if envelope.unverified_claims:
        yield Ground("ALLOW_DEGRADED", "claim_unverified")
    if envelope.in_own_words:
        pass  # it is no answer that a verifier could rule on
    elif not (envelope.supported_claims or _ANSWERS & {*envelope.actions.values()}):
        yield Ground("ABSTAIN", "no_supported_claim")
    elif envelope.supported_claims and envelope.verdict is None:  # a state that should not exist
        yield Ground("BLOCK", "unverified_claims")
    for gap in envelope.unresolved_other:
        yield Ground("ALLOW_DEGRADED", "gap_unresolved", gap)
    if envelope.withheld_claims:
        yield Ground("ALLOW_DEGRADED", "claim_withheld")
    if envelope.verdict == "LOW_CONFID":
        yield Ground("ALLOW_DEGRADED", "low_confidence", envelope.verifier_cause)
    if envelope.assumptions:
        yield Ground("ALLOW_DEGRADED", "assumption")
    if envelope.other_case:
        yield Ground("ALLOW_DEGRADED", "other_case")
    if envelope.relevance_unchecked:
        yield Ground("ALLOW_DEGRADED", "relevance_unchecked")
    if envelope.other_period:
        yield Ground("ALLOW_DEGRADED", "other_period")
    if envelope.cut_short:
        yield Ground("ALLOW_DEGRADED", "cut_short")
