"""Old runs are erased and then dropped, and what somebody still has to act on is kept."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from pathlib import Path

import httpx2
import psycopg
import pytest
from loops import EVERY_WAY
from players import PLAYERS
from servers import serving
from support import on_every_store, one_clear_line, wait_for, write

from evigate import Agent, Config, Guard
from evigate.audit import retention
from evigate.ledger.history import History
from evigate.ledger.ledger import open_store

WORDS = "zebrafish"
FLAG = {
    "facts": {"fainted": {"question": "Did you faint?", "keywords": ["fainted"]}},
    "rules": {"stop": {"when": "fainted", "outcome": "BLOCK"}},
}


@pytest.fixture(autouse=True)
def the_commands_store(store, monkeypatch):
    monkeypatch.setenv("EVIGATE_STORE", store)


def times_out(key):
    raise TimeoutError


async def ended(runtime, **more):
    run = await runtime.start(f"Is {WORDS} allowed?", **more)
    return await run.conclude()


def everything_in(store):
    with closing(open_store(store, create=False)) as ledger:
        tables = "runs", "events", "blobs", "carried", "registry"
        return {table: ledger.execute(f"SELECT * FROM {table}") for table in tables}


@on_every_store
async def test_text_goes_first_and_then_the_run_and_what_is_needed_stays(
    cli, runtime, store, monkeypatch
):
    monkeypatch.setattr(retention, "BATCH", 2)
    made = runtime(actions={"pay": {"function": times_out, "approval": False}})
    old = [await ended(made) for _ in range(5)]
    still_open, unsettled = await made.start("Open?"), await made.start("Pay it.")
    await unsettled.act(action="pay")
    await unsettled.conclude()
    revived = await made.start("Begun long ago?")
    await asyncio.sleep(3)
    await revived.conclude()
    young = await ended(made)

    swept = cli("erase", "--older-than", "3s", "--json").json()
    assert swept == {
        "erased": [run.run_id for run in old],
        "kept": [still_open.id, unsettled.id],
        "damaged": [],
    }
    assert {run for run, *_, text in everything_in(store)["blobs"] if WORDS in text} == {
        young.run_id
    }
    assert cli("erase", "--older-than", "1h").out == "Erased: 0.\n" and cli("verify").status == 0

    assert len(cli("erase", "--older-than", "0s", "--drop", "--json").json()["dropped"]) == 7
    left = everything_in(store)
    assert {row[0] for table in ("runs", "events", "blobs") for row in left[table]} == {
        still_open.id,
        unsettled.id,
    }
    assert cli("verify", "--json").json() | {"events": 0} == {
        "ok": True, "runs": 2, "events": 0, "problems": [], "dropped": 7, "receipt": None,
    }  # fmt: skip
    receipt = cli("verify", young.run_id, "--head", young.head).out
    assert receipt.startswith("Dropped at 20") and f"head began {young.head[:16]}." in receipt
    assert cli("verify", young.run_id, "--head", "0" * 64).status == 1
    assert cli("stats").status == 0


@pytest.mark.parametrize(
    "change",
    ["UPDATE registry SET content = replace(content, 'r-', 'x-')", "DELETE FROM registry WHERE content LIKE '%null%'"],
)  # fmt: skip
async def test_a_receipt_that_was_edited_or_removed_shows(cli, runtime, store, change):
    for _ in range(2):
        await ended(runtime())
        cli("erase", "--older-than", "0s", "--drop")
    with closing(open_store(store, create=False)) as ledger:
        ledger.execute(change)
    checked = cli("verify")
    assert checked.status == 1 and "receipt" in checked.out


@pytest.mark.damages
async def test_a_red_flag_outlives_both_steps(cli, runtime):
    made = runtime(**FLAG)
    assert (await (await made.start("I fainted.", conversation="c")).conclude()).outcome == "BLOCK"
    for _ in range(2):
        cli("erase", "--older-than", "0s"), cli("erase", "--older-than", "0s", "--drop")
        assert (await ended(made, conversation="c")).outcome == "BLOCK"


@pytest.mark.damages
async def test_no_file_keeps_the_text_while_another_process_has_the_ledger_open(cli, runtime):
    await ended(runtime())
    assert any(WORDS.encode() in file.read_bytes() for file in Path().glob("runs.db*"))
    assert cli("erase", "--older-than", "0s").out == "Erased: 1.\n"
    assert not any(WORDS.encode() in file.read_bytes() for file in Path().glob("runs.db*"))


async def test_storage_stops_growing(cli, runtime, store):
    made, sizes = runtime(), []
    for _ in range(6):
        for _ in range(30):
            await ended(made)
        cli("erase", "--older-than", "0s", "--drop")
        sizes.append(Path(store).stat().st_size)
    assert sizes[-1] < 1.15 * sizes[1]


@on_every_store
def test_a_conversation_goes_on_while_its_start_is_dropped(cli, runtime, store):
    player = EVERY_WAY["Pydantic AI"]("", ["look"], {"sources": ["look"], "store": store, "config": {"agent": {"judge": "quote"}}})  # fmt: skip
    fact = "Gift cards are valid for 36 months."
    player.turn("Gift cards?", [("look", {}, fact)], fact)
    time.sleep(3)
    player.turn("Again?", [], fact)
    assert len(cli("erase", "--older-than", "3s", "--drop", "--json").json()["dropped"]) == 1
    assert player.turn("Once more?", [], fact) == fact and cli("verify").status == 0
    cli("erase", "--older-than", "0s", "--drop")
    assert everything_in(store)["carried"] == []


@pytest.mark.parametrize("age", ["90", "3 months", "-1d", "2026-01-01", "1.5h"])
def test_an_age_that_is_not_plain_is_refused(cli, age):
    one_clear_line(cli("erase", f"--older-than={age}"), "is no age")


def test_the_service_does_it_by_itself_beside_live_traffic(cli):
    write("docs/a.md", "The fee is 5 euros.")
    write("evigate.toml", '[retention]\nerase_after = "1s"\ndrop_after = "4s"\n')
    with (
        serving("--docs", "docs", "--judge", "quote") as url,
        httpx2.Client(base_url=f"{url}/v1/") as client,
    ):

        def ask():
            result = client.post(
                "runs?wait=60", json={"question": "What is the fee?"}, timeout=90
            ).json()
            assert result["outcome"] == "ALLOW_DEGRADED" or "5 euros" in result["text"], result
            return f"runs/{result['run_id']}"

        first = ask()
        wait_for(lambda: ask() and "erased" in client.get(first).json()["text"])
        wait_for(lambda: ask() and client.get(first).status_code == 404)
    assert cli("verify").status == 0


async def test_no_sql_returns_what_was_erased_from_postgres(cli, database_url):
    with Agent(Config.from_dict({}), store=database_url) as agent:
        for _ in range(3):
            await ended(agent.runtime, subject="ann")
    with psycopg.connect(database_url, autocommit=True) as database:

        def sampled():
            database.execute("ANALYZE")
            return str(
                database.execute(
                    "SELECT s::text FROM pg_stats s WHERE schemaname = 'evigate'"
                ).fetchall()
            )

        assert WORDS not in sampled()
        # As the last release left it.
        database.execute("ALTER TABLE evigate.blobs ALTER content SET STATISTICS -1")
        database.execute("DROP TABLE evigate.carried; UPDATE evigate.format SET version = 1")
        assert WORDS in sampled()
        assert cli("erase", "--subject", "ann", "--store", database_url).status == 0
        assert WORDS not in sampled()


@pytest.mark.parametrize("erased", [["--subject", "ann"], ["RUN"]])
@pytest.mark.parametrize("listed_as", ["sources", "utilities"])
@pytest.mark.damages
def test_an_agent_inside_a_tool_is_erased_with_the_outer_run(
    cli, store, runtime, erased, listed_as
):
    shared = {"store": store, "config": {"agent": {"judge": "quote"}}}
    inner = EVERY_WAY["Pydantic AI"]("", ["none"], shared | {"utilities": ["none"]})
    outer = EVERY_WAY["Pydantic AI"](
        "", ["ask"], shared | {listed_as: ["ask"], "subject": lambda: "ann"}
    )
    outer.turn(WORDS, [("ask", {}, lambda: inner.turn(WORDS, [], "Thanks!"))], "Thanks!")
    with closing(open_store(store, create=False)) as ledger:
        runs = [run.id for run in ledger.runs(9, oldest_first=True)]
        assert [History.load(ledger, run).state.started.subject for run in runs] == ["ann", "ann"]
    cli("erase", *(runs[0] if word == "RUN" else word for word in erased))
    assert WORDS not in json.dumps(everything_in(store))


@pytest.mark.parametrize("way", PLAYERS)
@pytest.mark.parametrize(("outer_audits", "inner_audits"), [(1, 1), (1, 0), (0, 1)])
@pytest.mark.damages
def test_it_has_the_subject_in_audit_mode_too(cli, store, runtime, way, outer_audits, inner_audits):
    def options(audits):
        mode = {"mode": "audit"} if audits else {}
        return {
            "store": store,
            "config": {"agent": {"judge": "quote"}},
            "utilities": ["ask"],
            **mode,
        }

    inner = PLAYERS["Pydantic AI"]("", ["ask"], options(inner_audits))
    outer = PLAYERS[way]("", ["ask"], options(outer_audits) | {"subject": lambda: "ann"})

    def ask():  # on a thread, since the inner agent needs an event loop of its own
        with ThreadPoolExecutor() as pool:
            return pool.submit(copy_context().run, inner.turn, WORDS, [], "Thanks!").result()

    outer.turn(WORDS, [("ask", {}, ask)], "Thanks!")
    Guard.wait_for_audits()
    assert len(everything_in(store)["runs"]) == 2 and WORDS in json.dumps(everything_in(store))
    cli("erase", "--subject", "ann")
    assert WORDS not in json.dumps(everything_in(store))
