"""What a run hands back."""

from __future__ import annotations

from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from evigate.kernel.record.base import (
    ActionStatus,
    ClaimKind,
    GapState,
    Outcome,
    Private,
    Record,
    Status,
    StopReason,
    Verdict,
)
from evigate.kernel.record.evidence import Locator, Plot
from evigate.text.escaping import as_markdown


class Reason(Record):
    code: str
    subject: str | None = None
    message: Private[str] = ""


class DeliveredClaim(Record):
    id: Private[str]
    text: Private[str]
    kind: ClaimKind
    evidence: list[str] = []
    rests_on: Private[list[str]] = []
    conditional_on: list[str] = []
    steps: Private[list[str]] = []  # by which code checked a figure that no source states
    quotes: Private[list[str]] = []  # for a guarded agent's sentence: the words that prove it


class WithheldClaim(Record):
    text: Private[str]
    reason: str
    detail: Private[str | None] = None


class Citation(Record):
    """A passage: its `document`, where in it (`locator`), and its text (`excerpt`)."""

    id: str
    source: str
    document: str
    version: str | None
    locator: Locator
    excerpt: str
    url: str | None = None
    highlight: tuple[int, int] | None = None  # in `nearest`: where the likeliest sentence stands
    plot: Plot | None = None


class GapSummary(Record):
    id: str
    question: str
    kind: str
    critical: bool
    state: GapState
    stop_reason: StopReason | None
    missing: list[str]


class Pending(Record):
    """Something that the run waits for. A `continuation` is not put to the user unprompted."""

    id: str
    kind: Literal["question", "continuation", "approval"]
    prompt: Private[str]
    gap: str | None = None
    # After a reply that was not understood: the bare question, and replies that are sure to be.
    question: Private[str | None] = None
    choices: list[str] = []


class Receipt(Record):
    """What became of one action. `text` is written by code, for the user."""

    id: str
    status: ActionStatus
    action: str
    args: dict[str, Any]
    text: str
    cause: str | None = None
    detail: str | None = None


class Usage(Record):
    attempts: int = 0
    user_questions: int = 0
    model_calls: int = 0
    judge_calls: int = 0
    tokens: int = 0
    money: Decimal = Decimal(0)
    unpriced_tokens: int = 0  # of models whose price is not known. `money` leaves them out
    active_ms: int = 0


def cost_in_words(money: Decimal, unpriced_tokens: int) -> str:
    if unpriced_tokens:
        return f"${money:.4f} and an unknown cost" if money else "cost unknown"
    return f"${money:.4f}" if money else ""


class Result(Record):
    """Where a run stands.

    Attributes:
        run_id: For `resume`, `trace` and `replay`.
        status: running, waiting, concluded, cancelled or failed.
        outcome: AUTO, ALLOW_DEGRADED, ABSTAIN, ESCALATE or BLOCK. None until it has concluded.
        reasons: Every reason for that outcome.
        verdict: The verifier's, on whether the claims answer the question.
        text: All that a user should see.
        claims: The statements that were delivered, each with its `text`, `kind` and `evidence`.
        withheld: Those that were not, each with its `text` and `reason`. For operators.
        unverified: A guarded agent's sentences that were delivered though no judge was sure.
        citations: The passages that they cite, each with its `document`, `locator` and `excerpt`.
        nearest: With no confirmed answer, the closest passages, best first.
        gaps: The unknowns, and what became of each.
        pending: The questions and approvals that it waits for, each with an `id` and a `prompt`.
        actions: A receipt for each write, with its `action`, `args` and `status`.
        usage: Its `attempts`, `model_calls`, `tokens`, `money` and `active_ms`.
        config_id: The id of its configuration.
        head: The hash of its last event. Keep it elsewhere to detect a rewritten record.
    """

    run_id: str
    status: Status
    outcome: Outcome | None = None
    reasons: list[Reason] = []
    verdict: Verdict | None = None
    text: str = ""
    claims: list[DeliveredClaim] = []
    withheld: list[WithheldClaim] = []
    unverified: list[DeliveredClaim] = []
    citations: list[Citation] = []
    nearest: list[Citation] = []
    gaps: list[GapSummary] = []
    pending: list[Pending] = []
    actions: list[Receipt] = []
    usage: Usage = Field(default_factory=Usage)
    config_id: str
    head: str

    def markdown(self) -> str:
        """`text`, for a page or a chat that renders Markdown."""
        return as_markdown(self.text)

    def for_user(self) -> Result:
        """Without what is for operators: withheld text, and what a model wrote about gaps and actions."""
        names = {each.id: f"claim{number}" for number, each in enumerate(self.claims, 1)}
        claims = [
            each.model_copy(
                update={
                    "id": names[each.id],
                    "rests_on": [names[x] for x in each.rests_on if x in names],
                }
            )
            for each in self.claims
        ]
        actions = [each.model_copy(update={"args": {}, "detail": None}) for each in self.actions]
        gaps = [each.model_copy(update={"question": "", "missing": []}) for each in self.gaps]
        return self.model_copy(
            update={"claims": claims, "withheld": [], "gaps": gaps, "actions": actions}
        )
