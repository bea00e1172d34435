"""A guarded turn that made a write, and whose client went away before the reply.

If the client sends its message again, its framework may hold nothing that names the first turn. So
from its first write until its reply, a turn is noted under its user and their words.
"""

from __future__ import annotations

from datetime import timedelta

from evigate.kernel.record.events import RunStarted
from evigate.kernel.record.state import Action
from evigate.kernel.rules.arguments import digest
from evigate.ledger.history import History
from evigate.ledger.store import UNFINISHED, Store
from evigate.runtime.journal import now
from evigate.runtime.opening import Opening

REMEMBERED_FOR = timedelta(hours=1)


def _name(turn: Opening | RunStarted) -> str:
    return digest(turn.tenant, turn.owner, turn.subject, turn.question.strip())


def note(store: Store, run: str, started: RunStarted) -> None:
    store.register(UNFINISHED, _name(started), run)


def forget(store: Store, run: str, started: RunStarted) -> None:
    if store.registered(UNFINISHED, _name(started)) == run:
        store.unregister(UNFINISHED, _name(started))


def writes_of(store: Store, opening: Opening) -> list[tuple[str, Action]]:
    """Give what a recent turn with the same message wrote without ever replying, with its run."""
    if not (run := store.registered(UNFINISHED, _name(opening))):
        return []
    state = History.load(store, run).state
    if state.status == "concluded" or now() - state.at > REMEMBERED_FOR:
        return []
    sent = (action for action in state.actions.values() if action.dispatched)
    return [(run, action) for action in sent if action.status != "failed"]
