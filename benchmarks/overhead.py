"""What governance costs for each tool call, beside other durable runtimes and a bare commit.

Every contender syncs to disk before it goes on. They take turns, so that noise hits all alike.
It needs DBOS too: pip install dbos.

python benchmarks/overhead.py [--stored 100000]
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import functools
import itertools
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from common import print_table
from frameworks import scripted_chat_model

from evigate import Agent, Config, Runtime
from evigate.audit.finding import Search, find, row_of
from evigate.audit.trace import trace_of
from evigate.ledger.history import History
from evigate.testing import ScriptedModel

CALLS, ROUNDS = 100, 5
RESULT = "The quick brown fox jumps over the lazy dog again. " * 20
_names = itertools.count()


def search(query: str) -> str:
    """Search."""
    return RESULT


async def source(query: str, top_k: int) -> str:
    return RESULT


CONFIG = Config.from_dict({
    "agent": {"judge": "quote"},
    "budget": {"attempts": 2000, "attempts_per_gap": 2000, "tokens": 10**9},
    "sources": {"search": {"type": "python", "function": source}},
})  # fmt: skip


def bare_commit(file: str) -> None:
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS t (x)"
        )
        for _ in range(CALLS):
            database.execute("INSERT INTO t VALUES (?)", (RESULT,))


async def attempts(runtime: Runtime, count: int) -> list[float]:
    run, times = await runtime.start("What is known?"), []
    gap = await run.open_gap(question="What is known?", kind="external_knowledge")
    for number in range(count):
        began = time.perf_counter()
        assert (await run.acquire(gap=gap.id, source="search", query=f"q{number}")).evidence
        times.append(time.perf_counter() - began)
    return times


def governed_attempt(file: str) -> None:
    with contextlib.closing(Runtime(CONFIG, store=file)) as runtime:
        asyncio.run(attempts(runtime, CALLS))


def twenty_runs_at_once(file: str) -> None:
    async def together(runtime: Runtime) -> None:
        await asyncio.gather(*(attempts(runtime, CALLS // 20) for _ in range(20)))

    with contextlib.closing(Runtime(CONFIG, store=file)) as runtime:
        asyncio.run(together(runtime))


def evigate_with_a_model(file: str) -> None:
    opening = (
        "open_gap",
        {"question": "What?", "kind": "external_knowledge", "rationale": "Asked."},
    )
    calls = [("acquire", {"gap": "G1", "source": "search", "query": f"q{n}"}) for n in range(CALLS)]
    with Agent(CONFIG, model=ScriptedModel(opening, *calls, ("conclude", {})), store=file) as agent:
        assert agent.ask_sync("What is known?").usage.attempts == CALLS


def langchain_with_sqlite_saver(file: str) -> None:
    from langchain.agents import create_agent
    from langgraph.checkpoint.sqlite import SqliteSaver

    script = [*([("search", {"query": f"q{n}"})] for n in range(CALLS)), "No more."]
    with contextlib.closing(sqlite3.connect(file, check_same_thread=False)) as database:
        agent = create_agent(
            scripted_chat_model(script), [search], checkpointer=SqliteSaver(database)
        )
        agent.invoke(
            {"messages": ["What?"]},
            {"configurable": {"thread_id": next(_names)}},
            durability="sync",
        )


def pydantic_ai_with_a_commit_for_each_step(file: str) -> None:
    """It has no store of its own, so each new pair of messages is committed here."""
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel

    async def model(messages: list[Any], info: Any) -> ai.ModelResponse:
        database.execute(
            "INSERT INTO t VALUES (?)", (ai.ModelMessagesTypeAdapter.dump_json(messages[-2:]),)
        )
        more = len(messages) < 2 * CALLS
        return ai.ModelResponse(
            [ai.ToolCallPart("search", {"query": "q"}) if more else ai.TextPart("No more.")]
        )

    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS t (x)"
        )
        agent = ai.Agent(FunctionModel(model), tools=[search])
        asyncio.run(agent.run("What?", usage_limits=ai.UsageLimits(request_limit=None)))


def dbos_steps() -> Callable[[str], None]:
    from dbos import DBOS

    with contextlib.closing(sqlite3.connect("dbos_step.db")) as database:
        database.execute("PRAGMA journal_mode=WAL")
    DBOS(
        config={
            "name": "overhead",
            "system_database_url": "sqlite:///dbos_step.db",
            "log_level": "ERROR",
        }
    )
    step = DBOS.step()(search)

    @DBOS.workflow()
    def dbos_step(file: str) -> None:
        for number in range(CALLS):
            step(f"q{number}")

    DBOS.launch()
    return dbos_step


def per_call() -> None:
    contenders = [
        bare_commit, governed_attempt, twenty_runs_at_once, dbos_steps(), evigate_with_a_model,
        pydantic_ai_with_a_commit_for_each_step, langchain_with_sqlite_saver,
    ]  # fmt: skip
    times: dict[str, list[tuple[float, float]]] = {each.__name__: [] for each in contenders}
    for _, each in itertools.product(range(ROUNDS + 1), contenders):
        wall, cpu = time.perf_counter(), time.process_time()
        each(f"{each.__name__}.db")
        times[each.__name__].append((time.perf_counter() - wall, time.process_time() - cpu))
    rows = []
    for name, rounds in times.items():
        wall, cpu = (
            1000 * statistics.median(column) / CALLS for column in zip(*rounds[1:], strict=True)
        )
        stored = Path(f"{name}.db").stat().st_size / (CALLS * len(rounds) * 1000)
        rows.append([name.replace("_", " "), f"{wall:.2f}", f"{cpu:.2f}", f"{stored:.1f}"])
    print_table(["for each call", "ms", "ms of CPU", "kB stored"], rows)
    sys.modules["dbos"].DBOS.destroy()


def long_run() -> None:
    with contextlib.closing(Runtime(CONFIG, store="long.db")) as runtime:
        times = asyncio.run(attempts(runtime, 1020))
    early, late = (1000 * statistics.median(times[at : at + 40]) for at in (5, 980))
    print(f"attempt 10: {early:.2f} ms; attempt 1,000: {late:.2f} ms")


def start_up() -> None:
    commands = {
        "import evigate": ["-c", "import evigate"],
        "evigate --help": ["-m", "evigate", "--help"],
        "import create_agent": ["-c", "from langchain.agents import create_agent"],
    }
    for name, arguments in commands.items():
        seconds = timed(functools.partial(subprocess.check_output, [sys.executable, *arguments]), 5)
        print(f"{name}: {seconds:.0f} ms")


def timed(work: Callable[[], object], times: int = 50) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(1000 * (time.perf_counter() - began))
    return statistics.median(taken)


def at_size(count: int) -> list[object]:
    async def fill(runtime: Runtime) -> None:
        for _ in range(count // 100):
            await asyncio.gather(*(runtime.start("What is known?") for _ in range(100)))

    with (
        contextlib.closing(Runtime(CONFIG, store=f"{count}.db")) as runtime,
        asyncio.Runner() as runner,
    ):
        runner.run(fill(runtime))
        read = runtime.engine.ledger.call_sync
        oldest = read(lambda store: store.runs(count))[-1].id
        figures = [
            timed(lambda: list(map(row_of, islice(find(read, Search()), 20)))),
            timed(lambda: read(lambda store: trace_of(History.load(store, oldest)))),
            timed(lambda: runner.run(runtime.start("What is known?"))),
        ]
    return [f"{count:,}", *(f"{each:.2f}" for each in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    stored = parser.parse_args().stored
    with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.chdir(folder):
        per_call()
        long_run()
        start_up()
        print_table(
            ["stored runs", "list, ms", "trace, ms", "start, ms"], [at_size(100), at_size(stored)]
        )


if __name__ == "__main__":
    main()
