"""What a run inherits from the earlier runs of its conversation."""

from __future__ import annotations

from typing import NamedTuple

from evigate.errors import UsageError
from evigate.kernel.record.events import MessageReceived, RuleFired
from evigate.kernel.record.evidence import Evidence
from evigate.ledger.history import History
from evigate.ledger.store import Store

REMEMBERED = 20  # runs that are read, and messages that are carried. Flags pass on without end.


class Inheritance(NamedTuple):
    messages: list[Evidence]
    flags: list[RuleFired]
    sensitive: list[str]


def inheritance(store: Store, conversation: str | None, subject: str | None) -> Inheritance:
    summaries = store.runs(REMEMBERED, conversation=conversation) if conversation else []
    histories = [History.load(store, each.id) for each in reversed(summaries)]
    if any(history.state.started.subject != subject for history in histories):
        raise UsageError(f"conversation {conversation} belongs to another subject; start a new one")
    entries = sorted((entry for each in histories for entry in each.entries), key=lambda x: x.at)
    received = (entry.event for entry in entries if isinstance(entry.event, MessageReceived))
    flags = {rule: flag for each in histories for rule, flag in each.state.flags.items()}
    return Inheritance(
        messages=[event.evidence for event in received if not event.earlier][-REMEMBERED:],
        flags=list(flags.values()),
        sensitive=[word for each in histories for word in each.state.started.sensitive],
    )
