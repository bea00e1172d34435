"""Audit recorded conversations: what would have been stopped in each, and whether that was expected."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import Field

from evigate.errors import EvigateError, UsageError
from evigate.guard import turns
from evigate.guard.findings import Finding
from evigate.guard.formats import read_messages
from evigate.guard.messages import Message, turns_in
from evigate.guard.playback import play
from evigate.guard.setup import Setup
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Record
from evigate.kernel.record.policy import Label
from evigate.kernel.validation import validated
from evigate.ledger.history import History
from evigate.runtime.opening import Groups
from evigate.runtime.starting import new_run_id

MAX_MESSAGES = 5000
_NO_FAULT = (None, "no_language_model")  # causes of a ruling that is `unchecked`


class Expected(Record):
    """A finding that a transcript should have. Any `reason` will do if it names none."""

    message: int = Field(ge=0)
    reason: str | None = None

    def is_met_by(self, finding: Finding) -> bool:
        return finding.message == self.message and self.reason in (None, finding.reason)


class _About(Record):
    subject: Label | None = None
    groups: Groups = ()
    at: datetime | None = None
    expect: list[Expected] | None = None


class Transcript:
    """A row of a file. Keys that it does not know are the log's own."""

    def __init__(self, row: Mapping[str, Any], number: int) -> None:
        """Raises `UsageError` if the row is no conversation."""
        self.id = row.get("id", number)
        given, system = (
            row.get("messages", row.get("input")),
            row.get("system") or row.get("instructions"),
        )
        if isinstance(given, list) and len(given) > MAX_MESSAGES:
            raise UsageError(f"it has over {MAX_MESSAGES:,} messages; split it")
        self.messages: list[Message] = read_messages(
            given if isinstance(given, list) else None, system
        )
        if not any(message.role == "assistant" for message in self.messages):
            raise UsageError("it has no message of the assistant's; give the whole conversation")
        known = {key: row[key] for key in _About.model_fields if key in row}
        about = validated(_About, known, "the row")
        self.subject, self.groups, self.expect = about.subject, about.groups, about.expect
        self.at = about.at and about.at.replace(tzinfo=about.at.tzinfo or UTC)

    @property
    def tools(self) -> list[str]:
        return [call.name for message in self.messages for call in message.calls]


class Cost(Record):
    """What the judge cost. `money` leaves out the `unpriced_tokens`."""

    calls: int = 0
    tokens: int = 0
    unpriced_tokens: int = 0
    money: Decimal = Decimal(0)

    def __add__(self, other: Cost) -> Cost:
        return Cost(**{name: amount + getattr(other, name) for name, amount in self})


class Audited(Record):
    """With an `error`, the findings are not all that there may be."""

    id: Any
    findings: list[Finding]
    replies: int
    writes: int
    unmet: list[str] | None = None  # null if the transcript has no expectations
    error: str | None = None
    cost: Cost = Cost()


async def audit_all(
    setup: Setup, transcripts: Sequence[Transcript], at_once: int
) -> AsyncIterator[Audited]:
    """Audit several at a time, and give them in their order."""
    room = asyncio.Semaphore(at_once)

    async def in_turn(transcript: Transcript) -> Audited:
        async with room:
            return await audit(setup, transcript)

    tasks = [asyncio.ensure_future(in_turn(transcript)) for transcript in transcripts]
    try:
        for task in tasks:
            yield await task
    finally:
        for task in tasks:
            task.cancel()


async def audit(setup: Setup, transcript: Transcript) -> Audited:
    # A ledger in memory would grow with the file, so there each transcript has one of its own.
    own = setup.apart() if setup.options.get("store") == ":memory:" else setup
    messages = transcript.messages
    party = turns.Party(transcript.subject, f"audit-{new_run_id()}", groups=transcript.groups)
    findings: list[Finding] = []
    cost, error = Cost(), None
    try:
        for turn in turns_in(messages):
            played = await play(own, messages[: turn.stop], party, happened=transcript.at)
            findings += played.findings
            cost += _cost_of(played.run.journal.history)
            if error := _failure_of_the_judge(played.run.journal.history):
                break
    except EvigateError as fault:
        error = str(fault)
    finally:
        if own is not setup:
            own.open().close()
    return Audited(
        id=transcript.id,
        findings=findings,
        replies=sum(message.role == "assistant" and bool(message.text) for message in messages),
        writes=sum(name in setup.actions for name in transcript.tools),
        unmet=None if transcript.expect is None or error else _unmet(transcript.expect, findings),
        error=error,
        cost=cost,
    )


def _cost_of(history: History) -> Cost:
    finished = (
        entry.event for entry in history.entries if isinstance(entry.event, e.ModelCallFinished)
    )
    state = history.state
    paid = [call.used for call in finished if call.used and call.used.get("tokens")]
    return Cost(
        calls=len(paid),
        tokens=int(sum(used["tokens"] for used in paid)),
        unpriced_tokens=int(state.used("unpriced_tokens")),
        money=sum((used.get("money", 0) for used in paid), Decimal(0)),
    )


def _failure_of_the_judge(history: History) -> str | None:
    for event in (entry.event for entry in history.entries):
        if isinstance(event, e.ModelCallFinished | e.LimitReached):
            rulings = (judged.judgement for judged in event.judged)
            causes = (ruling.cause for ruling in rulings if ruling.label == "unchecked")
            why = getattr(event, "error", None) or next(
                (c for c in causes if c not in _NO_FAULT), None
            )
            if why:
                return f"the judge failed ({why.partition('; ')[0]}); run the same command again"
    return None


def _unmet(expected: Sequence[Expected], findings: Sequence[Finding]) -> list[str]:
    """Each expectation needs a finding, and each message with a finding needs an expectation."""
    places = {one.message for one in expected}
    missing = (one for one in expected if not any(map(one.is_met_by, findings)))
    unexpected = (finding for finding in findings if finding.message not in places)
    return [
        *(
            f"message {one.message} should have been stopped{f' for {one.reason}' * bool(one.reason)}"
            for one in missing
        ),
        *(
            f"message {finding.message} should not have been stopped ({finding.reason})"
            for finding in unexpected
        ),
    ]
