"""Everything that can happen in a run. These classes are the stored format: only ever add to them.

An event records what was decided. Folding never decides again.
"""

from __future__ import annotations

import re
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, Literal

from evigate.kernel.record.base import (
    AttemptOutcome,
    Driver,
    GapOrigin,
    GapPurpose,
    GapState,
    MarkVerdict,
    Outcome,
    Private,
    ReceiptStatus,
    Record,
    StopReason,
    Verdict,
)
from evigate.kernel.record.evidence import Evidence, Findings, Gate, Turn, Unread
from evigate.kernel.record.judgement import Judgement, Label
from evigate.kernel.record.research import Aspect, Near, Side, Working
from evigate.kernel.record.result import DeliveredClaim, Pending, Reason, WithheldClaim

AUDIT_MODE = "audit mode"  # who approves a write that a blocking guard would put to a person
EVENT_TYPES: dict[str, type[Event]] = {}


class Event(Record):
    type: ClassVar[str]
    v: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        cls.type = re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()
        EVENT_TYPES[cls.type] = cls

    @property
    def must_sync(self) -> bool:
        """Whether this has to be on disk before the next step: a charge, or what a person gets."""
        return False


class RunStarted(Event):
    kernel: str
    config: dict[str, Any]
    config_id: str
    question: Private[str]
    as_of: str
    driver: Driver
    conversation: str | None = None
    tenant: str | None = None
    owner: str | None = None  # the client that started it
    simulated: bool = False  # a case of an evaluation, whose writes are never real
    guarded: bool = False  # a turn of someone else's agent, which replies in its own words
    audited: bool = False  # that turn is over, so nothing in it can be stopped
    happened: datetime | None = None  # when it took place, if that was long before this run
    allowance: int | None = None  # attempts that its owner's budget had left for it
    subject: Private[str | None] = None
    groups: Private[list[str]] = []  # of whoever asks
    sensitive: Private[list[str]] = []
    history: Private[list[Turn]] = []  # the last few turns before this one
    # What a turn with the same words wrote before its client hung up. It may have been another user's.
    perhaps_made: Private[list[str]] = []
    origin: Private[dict[str, Any]] = {}  # how a door can rebuild the configuration to resume

    @property
    def must_sync(self) -> bool:
        return self.owner is not None  # a client elsewhere is about to be given its id


class RunUpgraded(Event):
    """From here on a later version of the rules decides. The owner's settings are the same."""

    kernel: str
    config: dict[str, Any]
    config_id: str


class CommandGiven(Event):
    name: str
    args: Private[dict[str, Any]]
    request_id: Private[str | None] = None

    @property
    def must_sync(self) -> bool:
        """What a person has decided must not be put to them again after a crash."""
        return self.name in ("answer", "approve", "review", "mark", "cancel")


class CommandRefused(Event):
    code: str
    message: Private[str]


class MessageReceived(Event):
    evidence: Evidence
    earlier: bool = False  # how kernels 1 and 2 recorded what is now `MessagesCarried`


class MessagesCarried(Event):
    """What the user said in earlier runs of the conversation."""

    evidence: list[Evidence]


class MessageScreened(Event):
    message: str
    facts: Private[dict[str, str]]
    unread: list[str] = []  # facts that the message may bear on, and no judge could read


class RuleFired(Event):
    rule: str
    outcome: Outcome
    error: Private[str | None] = None
    raised: datetime | None = None  # it stays the same as the flag passes from run to run


class GapOpened(Event):
    id: str
    question: Private[str]
    kind: str
    critical: bool
    as_of: str
    origin: GapOrigin
    rationale: Private[str | None] = None
    name: str | None = None  # of the fact or required gap in the configuration
    disputes: str | None = None
    purpose: GapPurpose | None = None
    symptoms: Private[list[str]] = []  # any of which a runbook has to match


class GapRaised(Event):
    gap: str
    why: Literal["proposed_again", "conclusion_rests_on_it"]


class GapChanged(Event):
    gap: str
    state: GapState
    stop_reason: StopReason | None = None
    answer: Private[str | None] = None
    evidence: list[str] = []
    note: Private[str | None] = None


class GapReferred(Event):
    """A person other than the user has to settle this gap."""

    gap: str


class ResolutionJudged(Event):
    gap: str
    aim: Literal["resolve", "dismiss"]
    answer: Private[str]
    evidence: list[str]
    rejected: Private[list[Gate]]
    label: Label | None = None  # null if no judge was asked
    cause: str | None = None
    missing: Private[list[str]] = []
    score: str | None = None
    threshold: str | None = None
    # Where the judge picked the answer: all that it saw, what it quoted, and what came near.
    weighed: list[str] = []
    quoted: list[Side] = []
    near: list[Near] | None = None  # by place in `weighed`
    search: Private[str | None] = None  # the words that it would search with next


class AttemptStarted(Event):
    id: str
    gap: Private[str]  # a refused attempt holds whatever names it was given
    source: Private[str]
    channel: str | None = None
    query: Private[str]
    params: Private[dict[str, Any]] = {}
    requested_top_k: int | None = None
    top_k: int | None = None
    charges: dict[str, Decimal] = {}
    around: str | None = None  # the evidence whose document is read further
    expert: str | None = None
    budget_before: int
    budget_after: int
    lease_until: datetime | None = None

    @property
    def must_sync(self) -> bool:
        return bool(self.charges)


class AttemptFinished(Event):
    id: str
    outcome: AttemptOutcome
    cause: str | None = None
    detail: Private[str | None] = None
    evidence: list[Evidence] = []
    gates: list[Gate] = []
    unread: list[Unread] = []
    beside_the_point: Private[list[str]] = []
    kept_back: Private[list[str]] = []  # the restrictions that hits were under, and no more of them
    snapshot: str | None = None
    retries: int = 0
    latency_ms: int = 0
    queued_ms: int = 0


class EvidenceBound(Event):
    gap: str
    gate: Gate


class EvidenceSupplied(Event):
    """From an earlier turn, the operator's instructions or a utility. It serves no gap."""

    evidence: list[Evidence]
    gates: list[Gate]


class Disagreed(Event):
    """Two admissible items differ. An `aspect` explains that, or it opened a `conflict` gap.

    With neither, the judge only suspects it.
    """

    gap: str
    sides: list[Side]
    aspect: Aspect | None = None
    by_judge: bool = False
    superseded: str | None = None  # the earlier of two versions
    conflict: str | None = None


class Calculated(Event):
    id: str
    expert: str | None = None
    working: Private[Working | None] = None


class Noted(Event):
    id: str
    text: Private[str]
    evidence: list[str]


class Delegated(Event):
    id: str
    gap: str
    task: Private[str]


class Advised(Event):
    """A reviewer's opinion. No rule reads it."""

    sufficient: bool | None = None
    missing: Private[list[str]] = []
    contradicted: Private[list[str]] = []


class UserAsked(Event):
    pending: Pending

    @property
    def must_sync(self) -> bool:
        return True


class PendingClosed(Event):
    id: str


class ChoiceMade(Event):
    """A closed decision. It can hold something back, and never authorizes anything."""

    decision: str
    about: Private[str] = ""
    status: str
    move: str
    value: str | None = None
    probability: str | None = None
    detail: Private[str | None] = None
    latency_ms: int = 0


class ActionRequested(Event):
    id: str
    action: Private[str]
    args: Private[dict[str, Any]]  # with times normalised
    target: Private[dict[str, Any]] = {}
    lock: Private[str] = ""  # the same for this action and target in every run
    effect: Private[str] = ""  # the same for these arguments and this subject in every run
    key: Private[str] = ""
    approver: Literal["user", "reviewer"] | None = None
    waits_because: Literal["policy", "condition", "not_asked", "no_basis", "sent_again"] | None = (
        None
    )
    expires: datetime | None = None  # when an approval stops being valid


class ActionRepeated(Event):
    """The same write was asked for again, and was not made again."""

    id: str


class ActionDenied(Event):
    id: str
    code: str
    message: Private[str] = ""
    rule: str | None = None  # the business rule that does not hold


class ActionObjected(Event):
    """In an audit: a blocking guard would have denied this write, which was made."""

    id: str
    code: str
    message: Private[str] = ""
    rule: str | None = None


class ActionApproved(Event):
    id: str
    by: Private[str]
    reason: Private[str] = ""


class ActionDispatched(Event):
    """The intent to write. It takes the action's lock, and is on disk before the write."""

    id: str
    lease_until: datetime

    @property
    def must_sync(self) -> bool:
        return True


class ReceiptRecorded(Event):
    id: str
    status: ReceiptStatus
    by: Literal["target", "lookup", "reviewer", "runtime"]
    cause: str | None = None
    detail: Private[str | None] = None  # the target's confirmation, or what went wrong
    latency_ms: int = 0

    @property
    def must_sync(self) -> bool:
        return True


class WriteInherited(Event):
    """Another run's write that was unknown and bears on this one. It comes again once it is settled."""

    run: str
    id: str
    description: Private[str]
    status: ReceiptStatus = "unknown"
    effect: Private[str] = ""


class SuccessWordingSeen(Event):
    """In audit mode: free text said that something was done, and was not withheld for it."""

    text: Private[str]


class RuleCleared(Event):
    rule: str
    raised: datetime | None = None  # of the flag that the reviewer had before them


class Reviewed(Event):
    subject: str | None = None
    decision: Private[str]
    by: Private[str]
    reason: Private[str]
    message: Private[str | None] = None  # for the user

    @property
    def must_sync(self) -> bool:
        return True


class Marked(Event):
    """What a person thinks of the conclusion, or of what a guard made of one sentence or write."""

    verdict: MarkVerdict
    passage: str | None = None
    answer: Private[str | None] = None
    confirmed: bool = False
    by: Private[str]
    about: str | None = None

    @property
    def must_sync(self) -> bool:
        return True


class ModelCallStarted(Event):
    id: str
    purpose: Literal["planner", "judge", "decision"]
    charges: dict[str, Decimal]
    lease_until: datetime
    turn: str | None = None
    model: str | None = None

    @property
    def must_sync(self) -> bool:
        return "tokens" in self.charges


class Judged(Record):
    key: Private[str]
    op: str
    about: Private[str]
    judgement: Judgement


class WordingRead(Event):
    """Judgements that needed no model call."""

    judged: list[Judged]


class ModelCallFinished(Event):
    """`used` replaces the reservation. Without it the whole reservation stays charged."""

    id: str
    used: dict[str, Decimal] | None = None
    error: Private[str | None] = None
    judged: list[Judged] = []
    messages: Private[list[Any]] = []
    expert: str | None = None  # whose messages they are
    latency_ms: int = 0
    queued_ms: int = 0


class LimitReached(Event):
    limit: str
    purpose: str
    judged: list[Judged] = []  # what went unchecked because of it


class LeaseRenewed(Event):
    work: str
    until: datetime


class ResultLate(Event):
    """A result that came after its lease was given up. It is kept, and never used."""

    work: str
    findings: Findings | None = None


class ClaimsChecked(Event):
    claims: list[DeliveredClaim]
    withheld: list[WithheldClaim]


class Remarked(Event):
    """A guarded agent spoke beside a call of a tool. `text` is what may be said of that."""

    text: Private[str]
    claims: list[DeliveredClaim]
    withheld: list[WithheldClaim]


class Verified(Event):
    verdict: Verdict
    cause: str | None = None
    missing: Private[list[str]] = []
    contradicted: Private[list[str]] = []
    attempts_summary: Private[str] = ""


class Concluded(Event):
    outcome: Outcome
    reasons: list[Reason]
    envelope: dict[str, Any]
    claims: list[DeliveredClaim]
    withheld: list[WithheldClaim]
    text: Private[str]
    cited: list[str]  # in the order of the marks in `text`
    nearest: list[str] = []
    unverified: list[DeliveredClaim] = []

    @property
    def must_sync(self) -> bool:
        return True


class RunCancelled(Event):
    reason: Private[str]
    by: Private[str | None] = None

    @property
    def must_sync(self) -> bool:
        return True


class RunFailed(Event):
    """A fault stopped the run. The next command resumes it."""

    message: Private[str]


class RunErased(Event):
    """The free text of every event before this one was deleted on purpose."""

    by: str

    @property
    def must_sync(self) -> bool:
        return True
