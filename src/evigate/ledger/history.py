"""One run as read from the ledger: its checked events, and the state that they fold into."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

from evigate.errors import DamagedRecord, UsageError, one_line
from evigate.kernel.record.events import (
    ActionDispatched,
    AttemptFinished,
    CommandGiven,
    Concluded,
    Event,
    ReceiptRecorded,
    RunErased,
    RunStarted,
)
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State
from evigate.kernel.step import Step
from evigate.ledger.format import GENESIS, Entry, Row, seal, unseal
from evigate.ledger.store import Append, RunSummary, Store


class History:
    state: State

    def __init__(self, run: str) -> None:
        self.run = run
        self.started = ""
        self._listed: tuple[object, ...] = ()  # its row in the index, without count and head
        self.entries: list[Entry] = []
        self.requests: dict[str, int] = {}  # where each request id's command stands

    @classmethod
    def load(cls, store: Store, run: str) -> History:
        return cls.of(run, *store.read(run, 0))

    @classmethod
    def of(cls, run: str, summary: RunSummary | None, rows: Sequence[Row]) -> History:
        if summary is None and not rows:
            raise UsageError(f"there is no run {one_line(run, 60)!r}; `evigate runs` lists them")
        history = cls(run)
        history.catch_up(summary, rows)
        return history

    @property
    def head(self) -> str:
        return self.entries[-1].hash if self.entries else GENESIS

    def catch_up(self, summary: RunSummary | None, rows: Sequence[Row]) -> None:
        """Check and fold rows that were read from the end of this history on."""
        erased = max((row.seq for row in rows if row.type == RunErased.type), default=0)
        for row in rows:
            entry = unseal(row, len(self.entries), self.head, erased=len(self.entries) < erased)
            if isinstance(entry.event, RunStarted) != (entry.seq == 0):
                raise DamagedRecord(f"run {self.run}, event {entry.seq} is out of place")
            if isinstance(entry.event, RunStarted):
                self.state, self.started = State(self.run, entry.event, entry.at), row.at
            self.state.apply(entry.event, entry.actor, entry.at)
            self._add(entry)
        # A chain cannot show that its tail was cut, but the index of runs remembers the head.
        if summary is None or not isinstance(summary.events, int) or summary.events < 1:
            raise DamagedRecord(f"run {self.run} is missing from the index of runs")
        if summary.events > len(self.entries):
            raise DamagedRecord(f"run {self.run}, event {len(self.entries)} is missing")
        self._listed = ()
        current = summary.events == len(self.entries)
        if summary.head != self.entries[summary.events - 1].hash or (
            current and summary != self._summary(self.state, len(self.entries), self.head)
        ):
            raise DamagedRecord(f"run {self.run} does not match its row in the index of runs")

    def seal(self, step: Step) -> Append:
        rows: list[Row] = []
        for seq, event in enumerate(step.events, len(self.entries)):
            prev = rows[-1].hash if rows else self.head
            stored, is_guarded = _as_stored(event, step.policy), step.state.started.guarded
            rows.append(
                seal(self.run, seq, prev, stored, step.actor, step.now, is_guarded=is_guarded)
            )
        self.started = self.started or rows[0].at
        summary = self._summary(step.state, rows[-1].seq + 1, rows[-1].hash)
        relisted = self._listed != summary[:-2]
        sent = [each.id for each in step.events if isinstance(each, ActionDispatched)]
        settled = [
            x.id for x in step.events if isinstance(x, ReceiptRecorded) and x.status != "unknown"
        ]
        locks = locks_of(step.state, sent)
        return Append(
            rows, summary, any(event.must_sync for event in step.events), locks, settled, relisted
        )

    def adopt(self, step: Step, append: Append) -> None:
        """Take on a step whose events the ledger has accepted."""
        self.state, self._listed = step.state, append.summary[:-2]
        for row, event in zip(append.rows, step.events, strict=True):
            self._add(Entry(row.seq, step.now, step.actor, event, row.hash))

    def step_at(self, seq: int) -> list[Event]:
        """The events that were decided together with the command at `seq`."""
        command, events = self.entries[seq], [self.entries[seq].event]
        for entry in map(self.entries.__getitem__, range(seq + 1, len(self.entries))):
            if entry.actor != command.actor or isinstance(entry.event, CommandGiven):
                break
            events.append(entry.event)
        return events

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if isinstance(entry.event, CommandGiven) and entry.event.request_id:
            self.requests[entry.event.request_id] = entry.seq

    def _summary(self, state: State, events: int, head: str) -> RunSummary:
        return RunSummary(
            id=self.run,
            started=self.started,
            status=state.status,
            outcome=state.end.outcome if isinstance(state.end, Concluded) else None,
            config_id=state.started.config_id,
            conversation=state.started.conversation,
            tenant=state.started.tenant,
            owner=state.started.owner,
            subject=None if state.erased else subject_key(state.started.subject),
            review=int(state.needs_review),
            events=events,
            head=head,
        )


def locks_of(state: State, writes: Iterable[str]) -> list[tuple[str, str]]:
    """Give each write with its lock. An audit takes none, since it must hold up nobody."""
    taking = () if state.started.audited else writes
    return [(state.actions[write].requested.lock, write) for write in taking]


def _as_stored(event: Event, policy: Policy) -> Event:
    """For a source whose text must not be kept: where it stands, and its hash."""
    if not (isinstance(event, AttemptFinished) and event.evidence):
        return event
    if policy.sources[event.evidence[0].source].excerpts == "stored":
        return event
    return event.model_copy(update={"evidence": [each.with_text("") for each in event.evidence]})


def subject_key(subject: str | None) -> str | None:
    return subject and hashlib.sha256(subject.encode()).hexdigest()[:32]
