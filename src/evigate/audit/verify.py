"""Check stored runs against their hash chains."""

from __future__ import annotations

from evigate.errors import DamagedRecord, UsageError
from evigate.kernel.record.base import Record
from evigate.ledger import dropped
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
    dropped: int = 0  # runs of which only a receipt is left
    receipt: dict[str, str] | None = None  # if the run that was named is one: `at`, `by` and `head`


def verify(store: Store, run: str | None = None, head: str | None = None) -> Verification:
    """`head` comes from a result that was kept elsewhere. It shows even a rewritten chain."""
    if head and not run:
        raise UsageError("--head belongs to one run; give that run's id too")
    if run and not store.read(run, 0, limit=0)[0] and (receipt := dropped.receipt_for(store, run)):
        is_another = head and not head.startswith(receipt["head"])
        damage = Damage(run_id=run, problem=f"run {run} was dropped with another head than that")
        return Verification(
            ok=not is_another,
            runs=0,
            events=0,
            problems=[damage] if is_another else [],
            dropped=1,
            receipt=receipt,
        )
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
        except (DamagedRecord, UsageError) as error:
            if run and isinstance(error, UsageError):
                raise
            if store.read(each, 0, limit=1) != (None, []) or not dropped.receipt_for(store, each):
                problems.append(Damage(run_id=each, problem=str(error)))  # else it went just now
    receipts = [] if run else list(dropped.checked(store))
    problems += [Damage(run_id="", problem=problem) for _, problem in receipts if problem]
    gone = sum(count for count, _ in receipts)
    return Verification(
        ok=not problems, runs=len(runs), events=events, problems=problems, dropped=gone
    )
