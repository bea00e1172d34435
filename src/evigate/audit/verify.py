"""Check stored runs against their hash chains."""

from __future__ import annotations

from evigate.errors import DamagedRecord, UsageError
from evigate.kernel.record.base import Record
from evigate.ledger.history import History
from evigate.ledger.store import Store


class Damage(Record):
    run_id: str
    problem: str


class Verification(Record):
    ok: bool
    runs: int
    events: int
    problems: list[Damage]


def verify(store: Store, run: str | None = None, head: str | None = None) -> Verification:
    """`head` comes from a result that was kept elsewhere. It shows even a rewritten chain."""
    if head and not run:
        raise UsageError("--head belongs to one run; give that run's id too")
    runs = [run] if run else store.every_run()
    events, problems = 0, []
    for each in runs:
        try:
            entries = History.load(store, each).entries
            events += len(entries)
            if head and all(entry.hash != head for entry in entries):
                raise DamagedRecord(
                    f"run {each} has no event with that head: it was cut or rewritten"
                )
        except DamagedRecord as damage:
            problems.append(Damage(run_id=each, problem=str(damage)))
    return Verification(ok=not problems, runs=len(runs), events=events, problems=problems)
