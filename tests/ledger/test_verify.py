import sqlite3
from contextlib import closing

import pytest
from support import HANDBOOK, one_clear_line, write

from evigate.kernel.record import events

pytestmark = pytest.mark.damages


LEDGER = ".evigate/runs.db"
LAST = "(SELECT max(seq) FROM events)"


@pytest.fixture
def result(cli):
    return cli(
        "ask", "What is the notice period?", "--docs", HANDBOOK, "--judge", "quote", "--json"
    ).json()


def sql(script, file=LEDGER):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script)


def swap(table):
    return (
        f"UPDATE {table} SET seq = -1 WHERE seq = 2; UPDATE {table} SET seq = 2 WHERE seq = 4;"
        f"UPDATE {table} SET seq = 4 WHERE seq = -1"
    )


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE events SET data = replace(data, 'ALLOW_DEGRADED', 'AUTO')",
        "UPDATE events SET actor = 'host' WHERE seq = 2",
        "UPDATE events SET data = 'not json' WHERE seq = 2",
        "DELETE FROM events WHERE seq = 0",
        "DELETE FROM events WHERE seq = 3",
        f"DELETE FROM events WHERE seq = {LAST}",
        "DELETE FROM events",
        swap("events"),
        "UPDATE blobs SET content = replace(content, '30 days', '90 days')",
        "UPDATE blobs SET content = x'ff00' WHERE seq = 1",
        "DELETE FROM blobs WHERE seq = 1",
        swap("blobs"),
        "UPDATE runs SET outcome = 'AUTO'",
        "DELETE FROM runs",
    ],
)
def test_tampering_is_found_and_blocks_the_run(cli, result, tampering):
    assert cli("verify").status == 0
    sql(tampering)

    checked = cli("verify", "--json")
    resumed = cli("resume", result["run_id"], "--json").json()

    assert (checked.status, checked.json()["problems"][0]["run_id"]) == (1, result["run_id"])
    assert (resumed["outcome"], resumed["claims"]) == ("BLOCK", [])


def test_a_kept_head_shows_a_tail_that_was_cut_with_care(cli, result):
    sql(
        f"DELETE FROM events WHERE seq = {LAST}; UPDATE runs SET events = events - 1, outcome = NULL,"
        f"status = 'running', head = (SELECT hash FROM events WHERE seq = {LAST})"
    )
    assert cli("verify", result["run_id"]).status == 0
    assert cli("verify", result["run_id"], "--head", result["head"]).status == 1


def test_an_event_of_an_unknown_type_fails_closed(cli, result, monkeypatch):
    monkeypatch.delitem(events.EVENT_TYPES, "verified")
    one_clear_line(cli("trace", "last"), "upgrade evigate", status=1)


def test_free_text_is_only_in_blobs(result):
    with closing(sqlite3.connect(LEDGER)) as db:
        chain = str(
            db.execute("SELECT * FROM events").fetchall()
            + db.execute("SELECT * FROM runs").fetchall()
        )
    assert "30 days" in result["text"]
    assert not any(words in chain.lower() for words in ("notice", "30 days", "leaving", "handbook"))


@pytest.mark.parametrize("content", [b"x", b"my notes, which matter" * 99, None])
def test_a_file_that_is_not_a_ledger_is_left_alone(cli, content):
    file = write("other.db", content or b"")
    if content is None:
        sql("CREATE TABLE mine (a)", file)
    before = file.read_bytes()
    one_clear_line(cli("start", "Why?", "--store", file), "not an evigate ledger")
    assert file.read_bytes() == before


def test_a_ledger_of_a_newer_format_is_refused(cli, result):
    sql("PRAGMA user_version = 99")
    one_clear_line(cli("runs"), "upgrade evigate")
