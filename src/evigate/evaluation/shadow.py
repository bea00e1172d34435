"""A shadow replays concluded runs under another configuration, in a process of its own.

It has no runtime, so it can neither search, act nor append to a run.
"""

from __future__ import annotations

import functools
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from evigate.audit.erase import EVERY
from evigate.audit.replay import Replay
from evigate.config import Config, Shadow
from evigate.evaluation.cases import ANSWERED
from evigate.evaluation.counterfactual import replay_run
from evigate.kernel.record.base import Record
from evigate.ledger.history import History
from evigate.ledger.store import Store
from evigate.support.redaction import safe_description
from evigate.support.threads import start_thread

MAX_ERRORS_IN_A_ROW = 3
LONGEST_RUN = timedelta(days=7)  # one that waits for longer is not looked at again


class Progress(Record):
    name: str
    metric: str
    status: Literal["running", "stopped", "ended", "failing"] = "running"
    runs: int = 0
    hits: int = 0
    undetermined: int = 0
    errors: int = 0
    last_error: str | None = None
    examples: list[str] = []
    since: str | None = None  # no run that started earlier is still to be seen
    seen: list[str] = []  # those that started since

    @property
    def value(self) -> float | None:
        return self.hits / self.runs if self.runs else None


def advance(store: Store, name: str, shadow: Shadow, production: str) -> Progress:
    other = start_thread(lambda: _loaded(shadow)).result(shadow.timeout)
    key = f"{name} {production} {other.id} {shadow.metric}"
    progress = Progress(
        **store.registered("shadow", key) or {"name": name, "metric": shadow.metric}
    )
    if progress.status == "stopped" or date.today() > shadow.until:
        return (
            progress
            if progress.status == "stopped"
            else progress.model_copy(update={"status": "ended"})
        )
    found = store.runs(EVERY, since=progress.since, config_id=production)[::-1]
    seen, failures = set(progress.seen), 0
    for summary in (each for each in found if each.outcome and each.id not in seen):
        seen.add(summary.id)
        try:
            history = History.load(store, summary.id)
            work = start_thread(functools.partial(replay_run, history, other, rejudge=True))
            progress, failures = _counted(progress, shadow, work.result(shadow.timeout)), 0
        except Exception as error:
            failures += 1
            status = "failing" if failures >= MAX_ERRORS_IN_A_ROW else "running"
            update = {
                "errors": progress.errors + 1,
                "last_error": safe_description(error),
                "status": status,
            }
            progress = progress.model_copy(update=update)
        if progress.status != "running":
            break
    recent = (datetime.now(UTC) - LONGEST_RUN).isoformat()
    unseen = [
        x
        for x in found
        if x.id not in seen and (x.outcome or (x.status != "cancelled" and x.started > recent))
    ]
    since = next((each.started for each in (*unseen, *found[-1:])), progress.since)
    kept = [each.id for each in found if each.id in seen and each.started >= (since or "")]
    progress = progress.model_copy(update={"since": since, "seen": kept})
    store.register("shadow", key, progress.model_dump())
    return progress


def _loaded(shadow: Shadow) -> Config:
    config = Config.load(shadow.config)
    config.id  # noqa: B018 (this imports its code, which may hang)
    return config


def _counted(progress: Progress, shadow: Shadow, found: Replay) -> Progress:
    if found.undetermined:
        return progress.model_copy(
            update={"undetermined": progress.undetermined + 1, "status": "running"}
        )
    was, now = found.recorded_outcome in ANSWERED, found.outcome in ANSWERED
    hit = {
        "outcome_changed": found.outcome != found.recorded_outcome,
        "newly_answered": now and not was,
        "newly_declined": was and not now,
    }[shadow.metric]
    runs, hits = progress.runs + 1, progress.hits + hit
    status = "stopped" if runs >= shadow.min_runs and hits / runs > shadow.stop_above else "running"
    examples = (progress.examples + [found.run_id] * hit)[:20]
    return progress.model_copy(
        update={"runs": runs, "hits": hits, "status": status, "examples": examples}
    )
