"""Delete the free text of runs. Their chains, and what was decided, stay."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from evigate.errors import UsageError, one_line
from evigate.kernel.decide import decide
from evigate.kernel.observations import Erase
from evigate.kernel.replies import recorded_policy
from evigate.ledger.history import History, subject_key
from evigate.ledger.store import ENDING, INNER, UNFINISHED, Append, Store

EVERY = 2**31 - 1


def erase(
    store: Store, *, by: str, run: str | None = None, subject: str | None = None
) -> list[str]:
    """Later runs of a conversation hold copies of what was said, so they are erased with it.

    So are the runs of any agent that worked inside one of their tools.
    """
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
    runs = _with_inner_runs(store, runs)
    if subject:
        store.register("erasure", unfinished, list(dict.fromkeys([*earlier, *runs])))
    waiting = runs
    while waiting:  # all are decided before any is erased, and one that has moved on is tried again
        placed = store.append([erasure_of(History.load(store, run_id), by) for run_id in waiting])
        waiting = [each for each, done in zip(waiting, placed, strict=True) if not done]
    forget_hashes(store, runs)
    store.scrub()
    if subject:
        store.unregister("erasure", unfinished)
    return list(dict.fromkeys([*earlier, *runs]))


def _with_inner_runs(store: Store, runs: list[str]) -> list[str]:
    inner_runs = defaultdict(list)
    for inner, outer in store.all_registered(INNER).items():
        inner_runs[outer].append(inner)
    found = list(dict.fromkeys(runs))
    for run in found:  # it grows as it is read
        found += [inner for inner in inner_runs.pop(run, ()) if store.read(inner, 0, limit=0)[0]]
    return list(dict.fromkeys(found))


def forget_hashes(store: Store, runs: Iterable[str]) -> None:
    """Delete where these runs are noted under a hash of what was said, which could be guessed."""
    erased = set(runs)
    noted = [
        (kind, name)
        for kind in (ENDING, UNFINISHED)
        for name, run in store.all_registered(kind).items()
        if run in erased
    ]
    with store.transaction(sync=True):
        for entry in noted:
            store.execute("DELETE FROM registry WHERE kind = ? AND name = ?", entry)


def erasure_of(history: History, by: str) -> Append:
    state = history.state
    return history.seal(decide(state, recorded_policy(state), Erase(by), "host", datetime.now(UTC)))
