"""Ledgers as auditors and accidents leave them, and erasures that meet a reader."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx2
import psycopg
import pytest
from servers import serving
from support import one_clear_line

from evigate.audit import stats
from evigate.ledger import postgres, sqlite
from evigate.server import tokens

SECRET = "Is my zebra insured?"


@contextmanager
def without_the_right_to_write():
    """Root may write anywhere."""
    user = os.getuid()
    os.setresuid(user or 65534, user or 65534, user)
    try:
        yield
    finally:
        os.setresuid(user, user, user)


@pytest.mark.parametrize("with_its_log", [False, True])
async def test_a_read_only_copy_can_be_audited(cli, runtime, store, with_its_log):
    made = runtime()
    await (await made.start(SECRET)).conclude()
    commands = [["runs"], ["trace", "last"], ["verify"], ["stats"], ["replay"]]
    expected = [cli(*each, "--store", store).out for each in commands]
    if not with_its_log:
        made.close()
    with tempfile.TemporaryDirectory() as folder:
        for file in Path().glob("runs.db*"):
            os.chmod(shutil.copy(file, folder), 0o444)
        assert os.path.exists(f"{folder}/runs.db-wal") == with_its_log
        os.chmod(folder, 0o555)
        with without_the_right_to_write():
            found = [cli(*each, "--store", f"{folder}/runs.db").out for each in commands]
            one_clear_line(cli("erase", "last", "--store", f"{folder}/runs.db"), status=1)
    assert found == expected


@pytest.mark.damages
async def test_of_a_truncated_ledger_the_whole_runs_are_saved(cli, runtime, store):
    made = runtime()
    for _ in range(60):
        await (await made.start(SECRET)).conclude()
    made.close()
    os.truncate(store, os.path.getsize(store) * 2 // 3)
    before = Path(store).read_bytes()
    for command in (["runs"], ["verify"], ["start", "Hello?"]):
        one_clear_line(cli(*command, "--store", store), "damaged", "evigate copy", status=1)
    saved = cli("copy", "new.db", "--store", store, "--json")
    assert saved.status == 1 and 25 < saved.json()["copied"] < 60
    assert cli("verify", "--store", "new.db", "--json").json()["runs"] == saved.json()["copied"]
    assert Path(store).read_bytes() == before
    with serving("--store", "new.db") as url:  # its tokens are lost, so it must not be open to all
        assert httpx2.get(f"{url}/v1/runs").status_code == 401
        token = cli("token", "ann", "--role", "admin", "--store", "new.db").out.strip()
        assert httpx2.get(f"{url}/v1/runs", headers={"Authorization": f"Bearer {token}"}).is_success


@pytest.mark.damages
async def test_wherever_a_ledger_is_cut_or_overwritten_no_old_token_works(cli, runtime, store):
    made = runtime()
    await (await made.start(SECRET)).conclude()
    cli("erase", "--older-than", "0s", "--drop", "--store", store)
    token = cli("token", "ann", "--role", "admin", "--store", store).out.strip()
    for _ in range(30):
        await (await made.start(SECRET * 40)).conclude()
    made.close()
    whole, saved_receipts = Path(store).read_bytes(), 0
    places = range(len(whole) // 4 // 4096 * 4096, len(whole) - 8192, 5 * 4096)
    cut = [whole[:at] for at in places]
    holed = [whole[:at] + bytes(8192) + whole[at + 8192 :] for at in places]
    for number, content in enumerate([*cut, *holed]):
        Path(f"old{number}.db").write_bytes(content)
        saved = cli("copy", f"new{number}.db", "--store", f"old{number}.db", "--json")
        assert saved.status == 1 and saved.json()["already_there"] == 0, saved.err
        report = cli("verify", "--store", f"new{number}.db", "--json").json()
        assert report["ok"] and report["runs"] == saved.json()["copied"]
        saved_receipts += report["dropped"]
        with closing(sqlite.SqliteStore(f"new{number}.db", create=False)) as copy:
            assert tokens.caller_with(copy, token) is None
    assert saved_receipts


def test_no_checkpoint_runs_while_a_writer_could_commit(store, monkeypatch):
    """That is the race of SQLite's WAL-reset bug. The log must stay short all the same."""
    connect, checkpoints = sqlite3.connect, []

    def could_write():
        with closing(connect(store, timeout=0)) as other, suppress(sqlite3.OperationalError):
            other.execute("BEGIN IMMEDIATE")
            return True
        return False

    def watched(*arguments, **options):
        made = connect(*arguments, **options)
        made.set_trace_callback(
            lambda sql: "wal_checkpoint" in sql and checkpoints.append(could_write())
        )
        return made

    monkeypatch.setattr(sqlite3, "connect", watched)
    with closing(sqlite.SqliteStore(store, create=True)) as ledger:
        for number in range(400):
            ledger.register("note", str(number), "x" * 4000)
        assert ledger.execute("PRAGMA wal_autocheckpoint") == [(0,)]
        assert os.path.getsize(f"{store}-wal") < os.path.getsize(store)
    assert len(checkpoints) >= 10 and not any(checkpoints)


@pytest.mark.damages
async def test_an_erasure_that_met_a_reader_is_finished_by_the_next(
    cli, runtime, store, monkeypatch
):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.1)
    run = await runtime().start(SECRET, subject="u3")
    with closing(sqlite3.connect(store, isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM blobs").fetchall()
        one_clear_line(cli("erase", "--subject", "u3", "--store", store), "again", status=1)
        reader.execute("COMMIT")
        assert run.id in cli("erase", "--subject", "u3", "--store", store).out
        assert not any(b"zebra" in file.read_bytes() for file in Path().glob("runs.db*"))
    one_clear_line(cli("erase", "--subject", "u3", "--store", store), "no run")


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
@pytest.mark.damages
async def test_likewise_on_postgresql(cli, runtime, store, monkeypatch):
    monkeypatch.setattr(postgres, "CONNECT_SECONDS", 2)
    run = await runtime().start(SECRET, subject="u3")
    with psycopg.connect(store) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ").execute("SELECT 1")
        one_clear_line(cli("erase", "--subject", "u3", "--store", store), "again", status=1)
    assert run.id in cli("erase", "--subject", "u3", "--store", store).out


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
async def test_stored_tallies_count_as_the_records_do(cli, runtime, store, monkeypatch):
    made = runtime()
    runs = [await made.start(f"{SECRET} {number}") for number in range(7)]
    for run in runs[1:]:
        await run.conclude()
    await runs[2].call("mark", {"verdict": "wrong"})
    read = cli("stats", "--store", store, "--json").json()
    monkeypatch.setattr(stats, "VERIFIED", 2)
    monkeypatch.setattr(stats, "_BATCH", 2)
    assert cli("stats", "--store", store, "--json").json() == read | {"verified": 3}
    assert (read["runs"], read["marks"]) == (7, {"wrong": 1, "unconfirmed": 1})
    for narrowed in (["--figure", "marks:wrong"], ["ZEBRA", "2"]):
        found = cli("runs", *narrowed, "--store", store, "--json").json()
        assert [row["run_id"] for row in found] == [runs[2].id]


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
async def test_a_stored_subtotal_is_used_until_one_of_its_runs_changes(runtime, store, monkeypatch):
    made, runs = runtime(), []
    read = made.engine.ledger.call_sync

    def counted():
        found = []
        for verified, remember in ((200, False), (2, True), (2, False)):
            monkeypatch.setattr(stats, "VERIFIED", verified)
            found.append(stats.stats(read, {}, remember=remember).model_dump(exclude={"verified"}))
        assert found[0] == found[1] == found[2]
        return found[0]

    monkeypatch.setattr(stats, "SUBTOTAL_EVERY", 3)
    for total in (6, 7, 12):
        runs += [await made.start("Why?") for _ in range(total - len(runs))]
        for run in runs:
            await run.conclude()
        assert counted()["runs"] == total
    assert read(lambda x: x.registered("subtotal", "{}"))["size"][0] == 10
    await runs[0].call("mark", {"verdict": "wrong"})
    assert counted()["marks"] == {"wrong": 1, "unconfirmed": 1}
