"""Delete the free text of runs. Their chains, and what was decided, stay."""

from __future__ import annotations

from datetime import UTC, datetime

from evigate.errors import UsageError, one_line
from evigate.kernel.decide import decide
from evigate.kernel.observations import Erase
from evigate.kernel.replies import recorded_policy
from evigate.ledger.history import History, subject_key
from evigate.ledger.store import ENDING, Append, Store

EVERY = 2**31 - 1


def erase(
    store: Store, *, by: str, run: str | None = None, subject: str | None = None
) -> list[str]:
    """Later runs of a conversation hold copies of what was said, so they are erased with it."""
    # An erased run no longer names its subject, so this remembers who is not yet out of the files.
    unfinished = (subject_key(subject) or "")[:8]
    earlier = (store.registered("erasure", unfinished) or []) if subject else []
    if run:
        first = History.load(store, run)
        started = first.state.started
        later = store.runs(EVERY, since=first.started, conversation=started.conversation or "")
        runs = [
            run,
            *(x.id for x in later if (x.tenant, x.owner) == (started.tenant, started.owner)),
        ]
    else:
        runs = [each.id for each in store.runs(EVERY, subject=subject_key(subject) or "")]
        if not (runs or earlier):
            raise UsageError(f"no run has the subject {one_line(subject, 60)!r}; check the id")
        store.register("erasure", unfinished, list(dict.fromkeys([*earlier, *runs])))
    runs = list(dict.fromkeys(runs))
    waiting = runs
    while waiting:  # all are decided before any is erased, and one that has moved on is tried again
        placed = store.append([_erasure(store, each, by) for each in waiting])
        waiting = [each for each, done in zip(waiting, placed, strict=True) if not done]
    erased = set(runs)
    for name, ended in store.all_registered(ENDING).items():
        if ended in erased:  # a hash of what was said could be guessed
            store.unregister(ENDING, name)
    store.scrub()
    if subject:
        store.unregister("erasure", unfinished)
    return list(dict.fromkeys([*earlier, *runs]))


def _erasure(store: Store, run: str, by: str) -> Append:
    history = History.load(store, run)
    state = history.state
    return history.seal(decide(state, recorded_policy(state), Erase(by), "host", datetime.now(UTC)))
