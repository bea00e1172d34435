"""Delete whole runs, and keep a receipt of which they were.

A receipt lists each run's id with the start of its head. It is stored under its time and its own hash,
and names the receipt before it, so that one which is edited or removed shows.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from evigate.ledger.history import History
from evigate.ledger.store import Store

KIND = "dropped"
HEAD_KEPT = 16  # characters


def drop(store: Store, runs: Sequence[History], by: str) -> list[str]:
    """Delete those that have not changed since they were read, and give their ids."""
    with store.transaction(sync=True):
        store.exclude_others(KIND)
        summaries = [summary for run in runs if (summary := store.read(run.run, 0, limit=0)[0])]
        heads = {run.run: run.head for run in runs}
        gone = store.delete([summary for summary in summaries if summary.head == heads[summary.id]])
        if gone:
            ((latest,),) = store.execute("SELECT max(name) FROM registry WHERE kind = ?", (KIND,))
            at = datetime.now(UTC).isoformat(timespec="microseconds")
            listed = {run: heads[run][:HEAD_KEPT] for run in gone}
            content = json.dumps({"by": by, "prev": latest, "runs": listed}, separators=(",", ":"))
            store.execute(
                "INSERT INTO registry (kind, name, content) VALUES (?, ?, ?)",
                (KIND, f"{at} {_hash(at, json.loads(content))}", content),
            )
    return gone


def receipt_for(store: Store, run: str) -> dict[str, str] | None:
    """Say when a run was dropped, by whom, and how its head began."""
    sought = "SELECT name, content FROM registry WHERE kind = ? AND content LIKE ?"
    for name, content in store.execute(sought, (KIND, f'%"{run}"%')):
        receipt = json.loads(content)
        if run in receipt["runs"]:
            return {"at": name.partition(" ")[0], "by": receipt["by"], "head": receipt["runs"][run]}
    return None


def checked(store: Store) -> Iterator[tuple[int, str | None]]:
    """Give for each receipt its number of runs, and what is wrong with it."""
    rows = dict(store.execute("SELECT name, content FROM registry WHERE kind = ?", (KIND,)))
    for name, content in rows.items():
        at, _, named = name.partition(" ")
        try:
            receipt = json.loads(content)
        except ValueError:
            receipt = None
        if _hash(at, receipt) != named:
            yield 0, f"the receipt for the runs dropped at {at} was edited"
        elif receipt["prev"] and receipt["prev"] not in rows:
            yield len(receipt["runs"]), f"the receipt before the one of {at} is missing"
        else:
            yield len(receipt["runs"]), None


def _hash(at: str, receipt: Any) -> str:
    return hashlib.sha256(json.dumps([at, receipt], sort_keys=True).encode()).hexdigest()
