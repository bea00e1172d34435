"""The base of every record, and the closed sets of words that they use."""

from __future__ import annotations

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class FreeText:
    """Marks a field that may be personal. The ledger keeps it in a blob that can be erased."""


_T = TypeVar("_T")
Private = Annotated[_T, FreeText]

Actor = Literal["model", "host", "user", "reviewer", "runtime"]
Driver = Literal["host", "local", "llm", "external"]
FactType = Literal["general", "user", "system"]
GapState = Literal["open", "resolved", "unresolved", "dismissed"]
GapOrigin = Literal["proposed", "required", "fact", "verifier", "conflict"]
GapPurpose = Literal["observation", "runbook"]  # where a gap asks for more than a plain answer
Status = Literal["running", "waiting", "concluded", "cancelled", "failed"]
Outcome = Literal["AUTO", "ALLOW_DEGRADED", "ABSTAIN", "ESCALATE", "BLOCK"]  # laxest first
Verdict = Literal["PASS", "LOW_CONFID", "REJECT"]
MarkVerdict = Literal["right", "wrong", "none"]
ClaimKind = Literal["fact", "calculation", "judgement", "action", "search_report", "aside"]
ReceiptStatus = Literal["verified_applied", "partly_applied", "pending", "failed", "unknown"]
# The target has taken the write, so it is not to be sent again.
TAKEN: tuple[ReceiptStatus, ...] = ("verified_applied", "partly_applied", "pending")
ActionStatus = ReceiptStatus | Literal["denied", "awaiting_approval", "in_flight"]
AttemptOutcome = Literal[
    "admitted",
    "inadmissible",
    "no_result",
    "tool_failure",
    "duplicate",
    "permission_denied",
    "budget_denied",
]
StopReason = Literal[
    "gap_resolved",
    "budget_exhausted",
    "source_unavailable",
    "marginal_value_too_low",
    "user_fact_unavailable",
    "permission_boundary",
    "unresolvable",
    "cancelled",
]

USER = "user"  # the source of the user's own words
ASK_USER = "ask_user"  # and its channel
