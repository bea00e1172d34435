"""The SQL that reads and appends runs. A database's module supplies the connection."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from evigate.errors import UsageError, one_line
from evigate.kernel.record.events import RunErased
from evigate.ledger import carried
from evigate.ledger.format import Blob, Row
from evigate.text.times import moment

_TABLES = """
CREATE TABLE runs (
    id TEXT PRIMARY KEY, started TEXT NOT NULL, status TEXT NOT NULL, outcome TEXT,
    config_id TEXT NOT NULL, conversation TEXT, tenant TEXT, owner TEXT, subject TEXT,
    review INTEGER NOT NULL, events INTEGER NOT NULL, head TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (started);
CREATE INDEX runs_by_status ON runs (status, started);
CREATE INDEX runs_by_outcome ON runs (outcome, started) WHERE outcome IS NOT NULL;
CREATE INDEX runs_by_review ON runs (review, started);
CREATE INDEX runs_by_conversation ON runs (conversation, started) WHERE conversation IS NOT NULL;
CREATE INDEX runs_by_tenant ON runs (tenant, started) WHERE tenant IS NOT NULL;
CREATE INDEX runs_by_owner ON runs (owner, started) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_subject ON runs (subject, started) WHERE subject IS NOT NULL;
CREATE TABLE events (
    run TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, v INTEGER NOT NULL,
    at TEXT NOT NULL, actor TEXT NOT NULL, data TEXT NOT NULL, content_refs TEXT NOT NULL,
    prev TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run, seq)
);
CREATE TABLE blobs (
    run TEXT NOT NULL, seq INTEGER NOT NULL, salt TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);
CREATE TABLE locks (name TEXT PRIMARY KEY, run TEXT NOT NULL, action TEXT NOT NULL);
CREATE TABLE registry (
    kind TEXT NOT NULL, name TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (kind, name)
);
"""
_CARRIED = """
CREATE TABLE carried (
    conversation TEXT NOT NULL, n INTEGER NOT NULL, hash TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (conversation, n)
);
DELETE FROM registry WHERE kind IN ('tally', 'subtotal');
"""
# Each takes the format one version on, in either database. A released one is never edited.
# The second drops the statistics' sums, which are made again with what guards did in them.
MIGRATIONS = [_TABLES, _CARRIED]
ENDING = "ending"  # in the registry: a run, under a hash of its conversation's messages
UNFINISHED = (
    "unfinished"  # likewise: a turn that wrote and never replied, under a hash of its message
)
INNER = "inner"  # likewise: a run, under the id of one that began inside its tool
DEFAULT_TENANT = "default"  # also has the runs that were made without a token
FORMAT_VERSION = len(MIGRATIONS)
TABLES = re.findall(r"CREATE TABLE (\w+)", "".join(MIGRATIONS))


class RunSummary(NamedTuple):
    """A row of the index of runs. Events are the truth; this is for listing them."""

    id: str
    started: str
    status: str
    outcome: str | None
    config_id: str
    conversation: str | None
    tenant: str | None
    owner: str | None
    subject: str | None  # its hash, until the run is erased
    review: int  # 1 while it needs a reviewer
    events: int
    head: str

    @property
    def whole_conversation(self) -> str:
        """Two clients who choose one id have two conversations."""
        return f"{self.tenant or ''}/{self.owner or ''}/{self.conversation or self.id}"


class Append(NamedTuple):
    rows: Sequence[Row]
    summary: RunSummary
    sync: bool
    locks: Sequence[tuple[str, str]] = ()  # taken: each with the action that takes it
    released: Sequence[str] = ()  # the actions whose locks are given back
    relisted: bool = True  # false if only the count and the head change, so no index has to
    tally: str | None = None  # what the run adds to the statistics, once it has ended

    @property
    def erases(self) -> bool:
        return any(row.type == RunErased.type for row in self.rows)

    @property
    def carries(self) -> bool:
        return any(row.blob and carried.has_lines(row.blob.content) for row in self.rows)


_EVENT_COLUMNS = Row._fields[:-1]
_INSERT_EVENT = f"INSERT INTO events ({', '.join(_EVENT_COLUMNS)}) VALUES (?{', ?' * 9})"
_CHANGING = ("status", "outcome", "subject", "review", "events", "head")
# A tally is kept under its run's head, so one that is out of date is never found.
_KEEP_TALLY = (
    "INSERT INTO registry (kind, name, content) VALUES ('tally', ?, ?) ON CONFLICT DO NOTHING"
)
_SUMMARY_COLUMNS = ", ".join(RunSummary._fields)
_INSERT_RUN = f"INSERT INTO runs ({_SUMMARY_COLUMNS}) VALUES (?{', ?' * 11}) ON CONFLICT DO NOTHING"


class Store(ABC):
    """Used from one thread at a time, and by `readers` more threads beside it."""

    readers = 0

    @abstractmethod
    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def change(self, sql: str, values: Sequence[Any]) -> int:
        """How many rows it changed. In a transaction only."""

    @abstractmethod
    def transaction(self, *, sync: bool) -> AbstractContextManager[None]: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def scrub(self) -> None:
        """Leave no copy of deleted rows in the database's files."""

    @abstractmethod
    def reclaim(self) -> None:
        """Do as much of `scrub` as holds up nobody for long."""

    def exclude_others(self, name: str) -> None:  # noqa: B027
        """Until this transaction ends, make any other wait that asks for the same name."""

    def append(self, batch: Sequence[Append]) -> list[bool]:
        """Commit together. An append is false, and left out, if another got to its place first."""
        with self.transaction(sync=any(each.sync for each in batch)):
            # In the same order everywhere, so that two batches do not wait for each other.
            order = sorted(range(len(batch)), key=lambda at: batch[at].summary.id)
            sharing = (append.summary for append in batch if append.carries or append.erases)
            for conversation in sorted({summary.whole_conversation for summary in sharing}):
                self.exclude_others(conversation)
            placed = {at: self._append(batch[at]) for at in order}
            erased = (append.summary for append in batch if append.erases)
            for summary in {summary.whole_conversation: summary for summary in erased}.values():
                self._drop_unused(summary)
        return [placed[at] for at in range(len(batch))]

    def delete(self, runs: Sequence[RunSummary]) -> list[str]:
        """Delete all of each run that still has this head, and give their ids. In a transaction only."""
        for conversation in sorted({run.whole_conversation for run in runs}):
            self.exclude_others(conversation)
        unchanged = "DELETE FROM runs WHERE id = ? AND head = ?"
        gone = [run for run in sorted(runs) if self.change(unchanged, (run.id, run.head))]
        for run in gone:
            tallies = (
                "SELECT hash FROM events WHERE run = ?"  # one is kept under each head since its end
            )
            self.execute(
                f"DELETE FROM registry WHERE kind = 'tally' AND name IN ({tallies})", (run.id,)
            )
            self.execute("DELETE FROM registry WHERE kind = ? AND name = ?", (INNER, run.id))
            for table in ("events", "blobs"):
                self.execute(f"DELETE FROM {table} WHERE run = ?", (run.id,))
        for run in {run.whole_conversation: run for run in gone}.values():
            self._drop_unused(run)
        return [run.id for run in gone]

    def _drop_unused(self, erased: RunSummary) -> None:
        packed = self.execute(
            "SELECT content, tenant, owner FROM runs JOIN blobs ON run = id "
            "WHERE (conversation = ? OR id = ?) AND substr(content, 1, 2) = '[['",
            (erased.conversation or "", erased.id),
        )
        own = (content for content, *whose in packed if whose == [erased.tenant, erased.owner])
        carried.drop_unused(self.execute, erased.whole_conversation, own)

    def _append(self, append: Append) -> bool:
        summary, first = append.summary, append.rows[0]
        if not all(self._take(name, first.run, action) for name, action in append.locks):
            return False
        if first.seq == 0:
            placed = self.change(_INSERT_RUN, summary)
        else:
            changed = _CHANGING if append.relisted else _CHANGING[-2:]
            values = [getattr(summary, name) for name in changed]
            sql = f"UPDATE runs SET {' = ?, '.join(changed)} = ? WHERE id = ? AND head = ?"
            placed = self.change(sql, (*values, first.run, first.prev))
        for action in append.released if placed else [action for _, action in append.locks]:
            self.execute("DELETE FROM locks WHERE run = ? AND action = ?", (first.run, action))
        for row in append.rows if placed else ():
            self.execute(_INSERT_EVENT, row[:-1])
            if row.blob:
                salt, content = row.blob
                if carried.has_lines(content):
                    content = carried.pack(self.execute, summary.whole_conversation, content)
                self.execute(
                    "INSERT INTO blobs (run, seq, salt, content) VALUES (?, ?, ?, ?)",
                    (row.run, row.seq, salt, content),
                )
            if row.type == RunErased.type:
                self.execute("DELETE FROM blobs WHERE run = ? AND seq < ?", (row.run, row.seq))
        if placed and append.tally:
            self.execute(_KEEP_TALLY, (summary.head, append.tally))
        return bool(placed)

    def _take(self, name: str, run: str, action: str) -> bool:
        sql = "INSERT INTO locks (name, run, action) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        return bool(self.change(sql, (name, run, action)))

    def holder(self, lock: str) -> tuple[str, str] | None:
        """The run and the action whose write is in flight or unknown."""
        rows = self.execute("SELECT run, action FROM locks WHERE name = ?", (lock,))
        return (rows[0][0], rows[0][1]) if rows else None

    def locks_in(self, conversation: str, *client: str | None) -> list[tuple[str, str]]:
        rows = self.execute(
            "SELECT run, action, tenant, owner FROM locks CROSS JOIN runs "  # the few locks first
            "WHERE runs.id = run AND conversation = ?",
            (conversation,),
        )
        return [(run, action) for run, action, *whose in rows if tuple(whose) == client]

    def read(
        self, run: str, start: int, limit: int = 2**31 - 1
    ) -> tuple[RunSummary | None, list[Row]]:
        """The summary is read first, so a writer can only have added rows beyond it."""
        summaries = self.execute(f"SELECT {_SUMMARY_COLUMNS} FROM runs WHERE id = ?", (run,))
        rows = self.execute(
            f"SELECT {', '.join('e.' + name for name in _EVENT_COLUMNS)}, b.salt, b.content "
            "FROM events e LEFT JOIN blobs b ON b.run = e.run AND b.seq = e.seq "
            "WHERE e.run = ? AND e.seq >= ? ORDER BY e.seq LIMIT ?",
            (run, start, limit),
        )
        summary = RunSummary._make(summaries[0]) if summaries else None
        return summary, [Row._make((*row[:-2], self._blob(summary, *row[-2:]))) for row in rows]

    def _blob(self, summary: RunSummary | None, salt: object, stored: object) -> Blob | None:
        content = str(stored)
        if summary and carried.is_packed(content):
            content = carried.unpack(self.execute, summary.whole_conversation, content)
        return None if stored is None else Blob(str(salt), content)

    def runs(self, limit: int, *, oldest_first: bool = False, **wanted: Any) -> list[RunSummary]:
        """Newest first, by default. `wanted` is as for `_where`."""
        where, values = _where(**wanted)
        order = "ASC" if oldest_first else "DESC"
        sql = f"SELECT {_SUMMARY_COLUMNS} FROM runs WHERE {where} ORDER BY started {order} LIMIT ?"
        return list(map(RunSummary._make, self.execute(sql, (*values, limit))))

    def tallies(self, limit: int, **wanted: Any) -> list[tuple[str, str, str | None]]:
        """Newest first: each run's id, its start, and its tally if it has one."""
        where, values = _where(**wanted)
        return self.execute(
            "SELECT id, started, content FROM runs LEFT JOIN registry ON kind = 'tally' AND name = head "
            f"WHERE {where} ORDER BY started DESC LIMIT ?",
            (*values, limit),
        )

    def size(self, **wanted: Any) -> tuple[int, int]:
        """How many runs there are, and how many events they have."""
        where, values = _where(**wanted)
        sql = f"SELECT count(*), coalesce(sum(events), 0) FROM runs WHERE {where}"
        ((runs, events),) = self.execute(sql, values)
        return runs, int(events)

    def keep_tally(self, head: str, tally: str) -> None:
        with self.transaction(sync=False):
            self.execute(_KEEP_TALLY, (head, tally))

    def conversations(self, limit: int, **wanted: Any) -> list[tuple[str, str, int]]:
        """The latest first: each one's id, when its last run began, and its count of runs."""
        where, values = _where(**wanted)
        return self.execute(
            f"SELECT conversation, max(started), count(*) FROM runs WHERE {where} "
            "AND conversation IS NOT NULL GROUP BY 1 ORDER BY 2 DESC LIMIT ?",
            (*values, limit),
        )

    def counts(self, tenant: str | None) -> list[tuple[str, str | None, int]]:
        where, values = _where(within=tenant)
        return self.execute(
            f"SELECT status, outcome, count(*) FROM runs WHERE {where} GROUP BY 1, 2", values
        )

    def registered(self, kind: str, name: str) -> Any:
        """Qualifications, shadows and tokens: the little that is not part of any run."""
        rows = self.execute(
            "SELECT content FROM registry WHERE kind = ? AND name = ?", (kind, name)
        )
        return json.loads(rows[0][0]) if rows else None

    def register(self, kind: str, name: str, content: object) -> None:
        with self.transaction(sync=True):
            self.execute(
                "INSERT INTO registry (kind, name, content) VALUES (?, ?, ?) "
                "ON CONFLICT (kind, name) DO UPDATE SET content = excluded.content",
                (kind, name, json.dumps(content)),
            )

    def unregister(self, kind: str, name: str) -> None:
        with self.transaction(sync=True):
            self.execute("DELETE FROM registry WHERE kind = ? AND name = ?", (kind, name))

    def all_registered(self, kind: str) -> dict[str, Any]:
        rows = self.execute("SELECT name, content FROM registry WHERE kind = ?", (kind,))
        return {name: json.loads(content) for name, content in rows}

    def every_run(self) -> list[str]:
        """From all tables, so that a run is not hidden by deleting a part of it."""
        sql = "SELECT id FROM runs UNION SELECT run FROM events UNION SELECT run FROM blobs"
        return [run for (run,) in self.execute(sql)]


def _where(
    *,
    since: str | None = None,
    before: str | None = None,
    within: str | None = None,
    tests: Sequence[tuple[str, object]] = (),
    **equal: object,
) -> tuple[str, list[object]]:
    """`equal` names columns of the summary, and `within` a tenant. Times are ISO 8601 in UTC."""
    tenant = "(tenant = ? OR tenant IS NULL)" if within == DEFAULT_TENANT else "tenant = ?"
    wanted = [(f"{name} = ?", equal.get(name)) for name in RunSummary._fields]
    wanted += [("started >= ?", since), ("started < ?", before), (tenant, within), *tests]
    given = [(test, value) for test, value in wanted if value is not None]
    return " AND ".join(["TRUE", *(test for test, _ in given)]), [value for _, value in given]


def between(since: str | None, until: str | None) -> dict[str, Any]:
    """Times as a person writes them, in this machine's zone, as the arguments of `Store.runs`."""
    now, bounds = datetime.now().astimezone(), {}
    for name, text in (("since", since), ("before", until)):
        try:
            at = text and moment(text, now.tzinfo or UTC, now.date(), now, end=name == "before")
            bounds[name] = at.astimezone(UTC).isoformat(timespec="microseconds") if at else None
        except (ValueError, OverflowError):
            raise UsageError(
                f"{one_line(text, 40)!r} is not a time; write it like 2026-03-01 or 7d"
            ) from None
    return bounds
