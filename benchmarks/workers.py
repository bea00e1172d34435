"""Runs a second with 1, 2 and 4 workers on PostgreSQL and Temporal, with a source that waits.

It starts both servers on loopback, as the tests do.

python benchmarks/workers.py [--wait 2] [--at-a-time 5] [--runs 40]
"""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
from common import print_table

from evigate.ledger.ledger import open_store

sys.path.append(str(Path(__file__).absolute().parent.parent / "tests"))
from servers import EVIGATE, Postgres, free_port, program, running, serving
from support import wait_for

SOURCE = """
import asyncio

async def search(query, top_k):
    await asyncio.sleep({wait})
    return "The notice period is 30 days."
"""
CONFIG = 'agent.judge = "quote"\nsources.kb = { type = "python", function = "slow:search" }'


def busy_share() -> tuple[int, int]:
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return sum(ticks) - ticks[3] - ticks[4], sum(ticks)


def rate(url: str, runs: int) -> tuple[float, float]:
    """Runs a second, and the share of the machine's CPU that was in use."""
    with contextlib.closing(open_store(None, create=False)) as ledger, httpx2.Client() as client:

        def concluded() -> int:
            return sum(n for status, _, n in ledger.counts(None) if status == "concluded")

        def start(_: int) -> None:
            asked = {"question": "How long is the notice period?"}
            client.post(f"{url}/v1/runs", json=asked, timeout=60).raise_for_status()

        goal, began, before = concluded() + runs, time.monotonic(), busy_share()
        with ThreadPoolExecutor(8) as clients:
            list(clients.map(start, range(runs)))
        while concluded() < goal:
            time.sleep(0.1)
        busy, whole = (b - a for a, b in zip(before, busy_share(), strict=True))
        return runs / (time.monotonic() - began), busy / whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=float, default=2)
    parser.add_argument("--at-a-time", type=int, default=5)
    parser.add_argument("--runs", type=int, default=40, help="for each worker")
    options, port, rows = parser.parse_args(), free_port(), []
    address, temporal = f"127.0.0.1:{port}", program("temporal")
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        Path("slow.py").write_text(SOURCE.format(wait=options.wait))
        Path("evigate.toml").write_text(CONFIG)
        local = ["--headless", "--ip", "127.0.0.1", "--port", port]
        stack.enter_context(running(temporal, "server", "start-dev", *local))
        os.environ["EVIGATE_STORE"] = stack.enter_context(
            contextlib.closing(Postgres())
        ).new_database()
        health = [
            temporal,
            "operator",
            "namespace",
            "describe",
            "-n",
            "default",
            "--address",
            address,
        ]
        wait_for(lambda: subprocess.run(health, capture_output=True).returncode == 0)
        url = stack.enter_context(
            serving("--temporal", address, "--max-runs", 10**4, "--rate", 10**6)
        )
        worker = [*EVIGATE, "worker", "--temporal", address, "--max-runs", options.at_a_time]
        for workers, new in ((1, 1), (2, 1), (4, 2)):
            for _ in range(new):
                stack.enter_context(running(*worker))
            rate(url, 3 * workers * options.at_a_time)  # until all have started
            measured, busy = rate(url, workers * options.runs)
            most = workers * options.at_a_time / options.wait
            rows.append([workers, f"{measured:.1f}", f"{most:.1f}", f"{busy:.0%}"])
    print_table(["workers", "runs a second", "most that waiting allows", "CPU in use"], rows)


if __name__ == "__main__":
    main()
