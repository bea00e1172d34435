"""What ten times the size costs: commands in a run, turns of a conversation, runs, and metric rows.

python benchmarks/growth.py [commands] [turns] [stats] [metrics] [--runs 100000]
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import pydantic_ai as ai
from common import print_table
from pydantic_ai.models.function import FunctionModel

from evigate import Agent, Config, Runtime
from evigate.audit.stats import stats
from evigate.integrations.pydantic_ai import guard
from evigate.server.drivers import InProcess
from evigate.server.service import NewRun, Service
from evigate.server.tokens import LOCAL

Send = Callable[[str, dict[str, Any]], Awaitable[Any]]


async def source(query: str, top_k: int) -> str:
    return f"The fee for {query} is waived. " + "The quick brown fox jumps over the dog. " * 10


CONFIG = Config.from_dict({
    "agent": {"judge": "quote"},
    "budget": {"attempts": 2000, "commands": 5000, "judge_calls": 5000},
    "sources": {"kb": {"type": "python", "function": source}},
})  # fmt: skip


async def research(send: Send, commands: int) -> float:
    began = time.perf_counter()
    for number in range(commands // 3):
        topic = f"topic {chr(97 + number % 26)}{chr(97 + number // 26)}"
        gap = await send(
            "open_gap", {"question": f"Fee for {topic}?", "kind": "external_knowledge"}
        )
        found = await send("acquire", {"gap": gap.id, "source": "kb", "query": topic})
        answer = {"answer": f"The fee for {topic} is waived.", "evidence": [found.evidence[0].id]}
        assert (await send("resolve", {"gap": gap.id} | answer)).state == "resolved"
    return time.perf_counter() - began


async def commands() -> list[list[object]]:
    async def in_python(count: int) -> float:
        return await research((await agent.runtime.start("What are the fees?")).call, count)

    async def in_the_service(count: int) -> float:
        run = await service.start(LOCAL, NewRun(question="Fees?", driven_by="client"), None)
        return await research(
            lambda name, args: service.command(LOCAL, run, name, args, None), count
        )

    with Agent(CONFIG, store="commands.db") as agent:
        service, rows = Service(agent, InProcess(agent), {}, 100), []
        for door in (in_python, in_the_service):
            few = statistics.median([await door(90) for _ in range(5)])
            many = statistics.median([await door(900) for _ in range(3)])
            rows.append(
                row(f"900 commands against 90, {door.__name__.replace('_', ' ')}", few, many)
            )
        await service.driver.close()
    return rows


async def turns() -> list[list[object]]:
    def order(id: str) -> str:
        """Look up an order."""
        return json.dumps({"id": id, "status": "shipped", "note": "Handle with care. " * 50})

    async def model(messages: list[Any], info: Any) -> ai.ModelResponse:
        last = messages[-1].parts[-1]
        if isinstance(last, ai.UserPromptPart):
            return ai.ModelResponse([ai.ToolCallPart("order", {"id": last.content.split()[-1]})])
        return ai.ModelResponse([ai.TextPart("Is there anything else that I can help with?")])

    async def timed(turn: Callable[[str], Awaitable[object]], name: str) -> list[object]:
        times = []
        for number in range(305):
            began = time.perf_counter()
            await turn(f"What is the fee for order A{1000 + number}")
            times.append(time.perf_counter() - began)
        return row(name, *(statistics.median(times[at - 5 : at + 5]) for at in (30, 300)))

    governed = guard(
        config=Config.from_dict({"agent": {"judge": "quote"}}),
        store="guarded.db",
        sources=["order"],
    )
    guarded = ai.Agent(FunctionModel(model), tools=[order], capabilities=[governed])
    with Agent(CONFIG, store="turns.db") as agent:
        return [
            await timed(lambda text: agent.ask(text, conversation="c"), "turn 300 against 30"),
            await timed(lambda text: guarded.run(text, conversation_id="c"), "the same, guarded"),
        ]


async def statistics_over(most: int) -> list[list[object]]:
    async def one_run() -> None:
        await (await runtime.start("What are the fees?")).conclude()

    def counted(runs: int) -> float:
        began = time.perf_counter()
        assert stats(runtime.engine.ledger.call_sync, {}, remember=True).runs == runs
        return time.perf_counter() - began

    async with Runtime(CONFIG, store="stats.db") as runtime:
        first, later = [], []
        for stored, runs in ((0, 5000), (5000, most)):
            for _ in range((runs - stored) // 100):
                await asyncio.gather(*(one_run() for _ in range(100)))
            first.append(counted(runs))
            later.append(statistics.median(counted(runs) for _ in range(5)))
    name = f"statistics of {most:,} runs against 5,000"
    return [row(name, *later), row("the same, when none of them was counted before", *first)]


def metrics() -> None:
    with Path("metrics.csv").open("w") as file:
        print("time,cpu,latency_ms,requests", file=file)
        for at in range(500_000):
            when = datetime(2026, 1, 1) + timedelta(seconds=15 * at)
            print(f"{when},{at * 37 % 1000 / 10},{at * 7919 % 100_003 / 100},{at % 977}", file=file)
    ask = ["ask", "What do the metrics show?", "--metrics", "metrics.csv", "--judge", "quote"]
    peak = (
        "import sys, evigate.cli as c; c.run(sys.argv[1:]); print(open('/proc/self/status').read())"
    )
    began = time.perf_counter()
    told = subprocess.check_output([sys.executable, "-c", peak, *ask], text=True)
    assert "500,000 points" in told, told
    megabytes = int(told.partition("VmHWM:")[2].split()[0]) // 1024
    print(f"500,000 metric rows: {time.perf_counter() - began:.1f} s, {megabytes} MB")


def row(name: str, small: float, large: float) -> list[object]:
    return [name, f"{1000 * small:,.0f}", f"{1000 * large:,.0f}", f"{large / small:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["commands", "turns", "stats", "metrics"])
    parser.add_argument("--runs", type=int, default=100_000)
    options = parser.parse_args()
    parts = {"commands": commands, "turns": turns, "stats": lambda: statistics_over(options.runs)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rows = [x for name in parts if name in options.parts for x in asyncio.run(parts[name]())]
        print_table(["", "small, ms", "large, ms", "ratio"], rows)
        if "metrics" in options.parts:
            metrics()


if __name__ == "__main__":
    main()
