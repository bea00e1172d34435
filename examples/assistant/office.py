"""An invented calendar and outbox, in office.db in the working folder.

OFFICE_FAULT=before or after makes a write time out before or after it commits. With `silent` it
times out after committing, and the look-up is down too.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta

from evigate import ActionFailed

SCHEMA = """
CREATE TABLE IF NOT EXISTS meetings (title TEXT PRIMARY KEY, start TEXT);
CREATE TABLE IF NOT EXISTS outbox (recipient TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS writes (key TEXT PRIMARY KEY, confirmation TEXT);
"""


@contextmanager
def office() -> Iterator[sqlite3.Connection]:
    tomorrow = date.today() + timedelta(days=1)
    usual = [("Design review", f"{tomorrow} 09:00"), ("Budget check", f"{tomorrow} 11:00")]
    with closing(sqlite3.connect("office.db")) as database, database:
        database.executescript(SCHEMA)
        database.executemany("INSERT OR IGNORE INTO meetings VALUES (?, ?)", usual)
        yield database


def meetings(query: str, top_k: int) -> list[dict[str, str]]:
    with office() as database:
        rows = database.execute(
            "SELECT title, start FROM meetings WHERE instr(start, ?) ORDER BY start", (query,)
        )
        return [{"text": f"{title} is on {start}.", "title": title} for title, start in rows]


def move_meeting(key: str, meeting: str, start: datetime) -> str:
    """Move a meeting, named by its title, to a new start."""
    sql = "UPDATE meetings SET start = ? WHERE title = ?"
    when = f"{start:%Y-%m-%d %H:%M}"
    return write(key, sql, (when, meeting), f"{meeting} now starts {when}")


def send_message(key: str, to: str, text: str) -> str:
    """Send a message to an e-mail address."""
    return write(key, "INSERT INTO outbox VALUES (?, ?)", (to, text), f"queued as {key[:6]}")


def write(key: str, sql: str, values: tuple[str, ...], confirmation: str) -> str:
    """The key is stored in the same transaction as the change, so that `find` can be trusted."""
    fault = os.environ.get("OFFICE_FAULT")
    if fault == "before":
        raise TimeoutError("no reply")
    with office() as database:
        if not database.execute(sql, values).rowcount:
            raise ActionFailed("there is no such meeting")
        database.execute("INSERT INTO writes VALUES (?, ?)", (key, confirmation))
    if fault:
        raise TimeoutError("no reply")
    return confirmation


def find(key: str) -> str | None:
    if os.environ.get("OFFICE_FAULT") == "silent":
        raise ConnectionError("the calendar is down")
    with office() as database:
        row = database.execute("SELECT confirmation FROM writes WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None
