"""What the runtime tells the kernel. No door exposes these."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from evigate.kernel.record.events import (
    ChoiceMade,
    Judged,
    ReceiptRecorded,
    RuleFired,
    WriteInherited,
)
from evigate.kernel.record.evidence import Evidence, Findings
from evigate.kernel.record.judgement import Query


@dataclass(frozen=True)
class Screen:
    """Read the facts in the user's new messages, and run the safety rules."""


@dataclass(frozen=True)
class Heard:
    """The user of a guarded agent has said more, and the turn goes on."""

    text: str


@dataclass(frozen=True)
class Recognised:
    """Judgements that wording alone settled. They cost nothing."""

    judged: list[Judged]


@dataclass(frozen=True)
class Flagged:
    """The red flags that stand in the run's conversation."""

    flags: list[RuleFired]


@dataclass(frozen=True)
class SourceReturned:
    """A source's findings, or with none the `cause` and `detail` of its failure."""

    attempt: str
    findings: Findings | None
    cause: str | None = None
    detail: str | None = None
    retries: int = 0
    latency_ms: int = 0
    queued_ms: int = 0


@dataclass(frozen=True)
class Supplied:
    """Evidence that needs no attempt. The kernel gives it its ids, and runs the gates."""

    evidence: list[Evidence]


@dataclass(frozen=True)
class Reserve:
    """Charge the most that a model call can cost. `final` may use what is kept for the answer."""

    purpose: Literal["planner", "judge", "decision"]
    tokens: int = 0
    money: Decimal = Decimal(0)
    queries: list[Query] = field(default_factory=list)
    final: bool = False
    turn: str | None = None  # a planner's place in its transcript, which only one process may take
    model: str | None = None  # a language model's name


@dataclass(frozen=True)
class Settle:
    call: str
    used: dict[str, Decimal] | None = None
    error: str | None = None
    judged: list[Judged] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    expert: str | None = None
    latency_ms: int = 0
    queued_ms: int = 0


@dataclass(frozen=True)
class Dispatch:
    """Send an action, unless another run's write holds its lock or has just proved to be this one."""

    action: str
    blocked_by: WriteInherited | None = None
    already_applied: bool = False


@dataclass(frozen=True)
class ActionReturned:
    receipt: ReceiptRecorded


@dataclass(frozen=True)
class Inherited:
    write: WriteInherited


@dataclass(frozen=True)
class Chosen:
    choice: ChoiceMade


@dataclass(frozen=True)
class Renew:
    work: str
    seconds: float


@dataclass(frozen=True)
class Expire:
    """Give up on work whose lease has run out: its process is taken to be dead."""

    work: str


@dataclass(frozen=True)
class Upgrade:
    """An open run of an earlier version goes on, under this record of the same configuration."""

    config: dict[str, Any]
    config_id: str


@dataclass(frozen=True)
class Erase:
    by: str


@dataclass(frozen=True)
class Fail:
    message: str


Observation = (
    Screen
    | Heard
    | Recognised
    | Flagged
    | SourceReturned
    | Supplied
    | Reserve
    | Settle
    | Inherited
    | Chosen
    | Dispatch
    | ActionReturned
    | Renew
    | Expire
    | Upgrade
    | Erase
    | Fail
)
