"""Erase the text of old runs, and later drop them whole. Both go in batches, beside live traffic."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from evigate.audit.erase import erasure_of, forget_hashes
from evigate.errors import DamagedRecord, UsageError
from evigate.ledger import dropped
from evigate.ledger.history import History
from evigate.ledger.store import RunSummary, Store

BATCH = 100
_HAS_TEXT = "EXISTS (SELECT 1 FROM blobs WHERE run = id AND seq = ?)"

Access = Callable[[Callable[[Store], Any]], Any]  # lends the store for one piece of work


@dataclass
class Swept:
    done: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # old, but somebody still has to act on them
    damaged: list[str] = field(default_factory=list)


def erase_older(access: Access, age: timedelta, *, by: str) -> Swept:
    """Erase each run in which nothing has happened for `age`, unless it is still needed."""

    def erase(store: Store, runs: list[History]) -> list[str]:
        placed = store.append([erasure_of(history, by) for history in runs])
        return [history.run for history, is_done in zip(runs, placed, strict=True) if is_done]

    return _sweep(access, age, erase, only=[(_HAS_TEXT, 0)])


def drop_older(access: Access, age: timedelta, *, by: str) -> Swept:
    """Delete such runs, erased or not, and leave a receipt for each batch."""

    def drop(store: Store, runs: list[History]) -> list[str]:
        return dropped.drop(store, [run for run in runs if not _keeps_a_flag(store, run)], by)

    return _sweep(access, age, drop)


def _sweep(
    access: Access,
    age: timedelta,
    act: Callable[[Store, list[History]], list[str]],
    only: list[tuple[str, Any]] | None = None,
) -> Swept:
    limit, swept = datetime.now(UTC) - age, Swept()

    def act_on(batch: list[RunSummary], store: Store) -> None:
        old = [run for run in _loaded(store, batch, swept) if _last_active(run) < limit]
        free = [run for run in old if not _is_needed(run)]
        done = act(store, free) if free else []
        swept.done += done
        swept.kept += [run.run for run in old if run.run not in done]

    for batch in _batches(access, limit, only or []):
        access(functools.partial(act_on, batch))
    if swept.done:
        access(lambda store: forget_hashes(store, swept.done))
    access(lambda store: store.reclaim())  # also what an earlier sweep could not
    return swept


def _batches(
    access: Access, limit: datetime, only: list[tuple[str, Any]]
) -> Iterator[list[RunSummary]]:
    """Oldest first. A batch begins after the last run of the one before, whether that stayed or not."""
    before, after = limit.isoformat(timespec="microseconds"), ("", "")

    def next_batch(store: Store) -> list[RunSummary]:
        later = [("started || id > ?", "".join(after)), *only]
        return store.runs(BATCH, oldest_first=True, since=after[0], before=before, tests=later)

    while batch := access(next_batch):
        yield batch
        after = max((run.started, run.id) for run in batch)


def _loaded(store: Store, batch: list[RunSummary], swept: Swept) -> Iterator[History]:
    for run in batch:
        try:
            yield History.load(store, run.id)
        except (DamagedRecord, UsageError):
            if store.read(run.id, 0, limit=0)[0]:  # or else another process has just dropped it
                swept.damaged.append(run.id)


def _last_active(history: History) -> datetime:
    return max(entry.at for entry in history.entries if entry.event.type != "run_erased")


def _is_needed(history: History) -> bool:
    state = history.state
    is_unsettled = any(write.holds_lock for write in state.actions.values())
    return not state.end or is_unsettled or state.needs_review


def _keeps_a_flag(store: Store, history: History) -> bool:
    """A red flag passes from run to run, so the last run of a conversation is all that holds it."""
    started = history.state.started
    if not (history.state.flags and started.conversation):
        return False
    later = store.runs(
        BATCH, since=history.started, conversation=started.conversation, owner=started.owner
    )
    own = (run for run in later if (run.tenant, run.owner) == (started.tenant, started.owner))
    return all(run.id == history.run for run in own)
