"""What must hold of each database, and between them."""

import asyncio
import itertools
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta

import psycopg
import pytest
from support import (
    STOP,
    finds_every_write_asked_for,
    knowledge_gap,
    on_every_store,
    one_clear_line,
    settled,
    write,
)

from evigate import Agent, Config, Fault
from evigate.ledger import postgres as postgres_module
from evigate.ledger import sqlite as sqlite_module
from evigate.ledger.ledger import open_store
from evigate.testing import ScriptedModel, ScriptedSource


@on_every_store
async def test_a_budget_holds_across_connections(runtime, store):
    source = ScriptedSource([STOP])
    first = await runtime(sources={"guide": source}).start("When?")
    gap = await knowledge_gap(first)
    runs = [await runtime(sources={"guide": source}).open(first.id) for _ in range(8)]
    await asyncio.gather(
        *(run.acquire(gap=gap.id, source="guide", query=f"q{n}") for n, run in enumerate(runs))
    )
    assert len(source.queries) == 3


@on_every_store
def test_an_edit_is_found_and_an_erasure_is_no_damage(cli, store):
    write("docs/a.md", STOP)
    ask = ["ask", "When to stop?", "--docs", "docs", "--judge", "quote", "--store", store]
    cli(*ask)
    assert (
        cli("erase", "last", "--store", store).status == cli("verify", "--store", store).status == 0
    )
    cli(*ask)
    with closing(open_store(store, create=False)) as ledger:
        ledger.execute("UPDATE blobs SET content = replace(content, 'sharp', 'no')")
    assert "Damaged: 1 of 2" in cli("verify", "--store", store).out


async def test_a_copy_keeps_chains_and_locks_and_can_be_repeated(cli, runtime, store, postgres):
    actions = {"book": {"function": lambda key: None, "approval": False}}
    run, _ = await settled(runtime(sources={"guide": [STOP]}, actions=actions))
    await run.act(action="book")
    url = postgres.new_database()
    assert cli("copy", url, "--store", store, "--json").json() == {"copied": 1, "already_there": 0}
    head = (await run.conclude()).head
    assert [cli("copy", url, "--store", store, "--json").json()["copied"] for _ in range(2)] == [
        1,
        0,
    ]
    assert cli("verify", run.id, "--head", head, "--store", url).status == 0
    with closing(open_store(url, create=False)) as ledger:
        assert ledger.execute("SELECT run FROM locks") == [(run.id,)]


@on_every_store
def test_a_later_format_is_migrated_to_and_never_opened_by_an_earlier(cli, store, monkeypatch):
    cli("start", "When?", "--store", store)
    with monkeypatch.context() as later:
        for module in (sqlite_module, postgres_module):
            later.setattr(module, "MIGRATIONS", [*module.MIGRATIONS, "CREATE TABLE later (x TEXT)"])
            later.setattr(module, "FORMAT_VERSION", module.FORMAT_VERSION + 1)
        with closing(open_store(store, create=False)) as ledger:
            assert ledger.execute("SELECT * FROM later") == [] and ledger.runs(1)
    one_clear_line(cli("runs", "--store", store), "newer format")


async def test_an_attempt_costs_one_sync_and_concurrent_runs_share_them(runtime, monkeypatch):
    made, syncs = runtime(sources={"guide": [STOP]}), []
    runs = [await made.start("When?") for _ in range(20)]
    for run in runs:
        await knowledge_gap(run)
    real = sqlite_module.SqliteStore.transaction
    monkeypatch.setattr(
        sqlite_module.SqliteStore,
        "transaction",
        lambda self, sync: syncs.append(sync) or real(self, sync=sync),
    )
    await runs[0].acquire(gap="G1", source="guide", query="a")
    assert syncs == [True, False]
    with closing(
        sqlite3.connect("runs.db")
    ) as other:  # while another process writes, appends queue up
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(0.3, other.rollback)
        await asyncio.gather(*(run.acquire(gap="G1", source="guide", query="b") for run in runs))
    assert sum(syncs) <= 3


def an_error(ledger, real, sync):
    raise Fault("the ledger failed: disk I/O error; check it")
    yield


def a_full_disk(ledger, real, sync):
    ((pages,),) = ledger.execute("PRAGMA page_count")
    ledger.execute(f"PRAGMA max_page_count = {pages}")
    try:
        with real(ledger, sync=sync):
            yield
            ledger.execute("INSERT INTO registry VALUES ('', '', zeroblob(999999))")
    finally:
        ledger.execute("PRAGMA max_page_count = 1000000")


def a_connection_lost_after_the_commit(ledger, real, sync):
    with real(ledger, sync=sync):
        yield
    raise Fault("the ledger failed: the connection was lost; check it")


@pytest.mark.parametrize("fault", [an_error, a_full_disk, a_connection_lost_after_the_commit])
def test_each_write_fails_in_turn_and_the_run_goes_on_or_stops_cleanly(cli, monkeypatch, fault):
    monkeypatch.setattr("evigate.kernel.rules.acquisition.LEASE", short := timedelta(seconds=0.2))
    for module in ("budget", "writes"):
        monkeypatch.setattr(f"evigate.kernel.rules.{module}.LEASE", short)
    real = sqlite_module.SqliteStore.transaction
    model = ScriptedModel(
        [("open_gap", {"question": "When?", "kind": "external_knowledge", "critical": False, "rationale": "Asked."}),
         ("acquire", {"gap": "G1", "source": "guide", "query": "stop"}), ("act", {"action": "book"})],
        STOP,
    )  # fmt: skip
    judge = finds_every_write_asked_for()
    for failing in itertools.count():
        source, booked, writes = ScriptedSource([STOP]), [], itertools.count()
        action = {
            "function": lambda key, booked=booked: booked.append(key) or "ok",
            "approval": False,
        }
        config = Config.from_dict(
            {"sources": {"guide": source.config()}, "actions": {"book": action}}
        )

        def transaction(self, sync, failing=failing, writes=writes):
            return (
                contextmanager(fault)(self, real, sync)
                if next(writes) == failing
                else real(self, sync=sync)
            )

        with (
            Agent(config, model=model, judge=judge, store=f"{failing}.db") as agent,
            monkeypatch.context() as patch,
        ):
            patch.setattr(sqlite_module.SqliteStore, "transaction", transaction)
            try:
                result = agent.ask_sync("When do I stop? Book it.")
            except Fault:
                assert failing == 0 and not source.queries  # it never began
                continue
            if result.status == "failed":
                assert fault is not a_connection_lost_after_the_commit
                result = agent.resume_sync(result.run_id)
        assert result.status == "concluded" and len(source.queries) <= result.usage.attempts == 1
        assert len(booked) == 1 and result.actions[0].status in ("verified_applied", "unknown")
        assert cli("verify", "--store", f"{failing}.db").status == 0
        if next(writes) <= failing:
            break
    assert failing > 15


def test_a_role_may_use_a_schema_that_it_could_not_create(cli, database_url):
    write("docs/a.md", STOP)
    url = database_url.replace("test@", "clerk@")
    ask = ["ask", "When to stop?", "--docs", "docs", "--judge", "quote", "--store", url]
    with psycopg.connect(database_url, autocommit=True) as admin:
        admin.execute("CREATE ROLE clerk LOGIN")
        one_clear_line(cli(*ask), "CREATE SCHEMA evigate", status=1)
        admin.execute("CREATE SCHEMA evigate; GRANT USAGE, CREATE ON SCHEMA evigate TO clerk")
    assert cli(*ask).status == cli("verify", "--store", url).status == 0
