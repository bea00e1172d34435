"""Memory, cold start and stored bytes of the service and of a guard, with each kind of judge.

python benchmarks/sizes.py      (Linux only, for its memory figure)

The language model is a scripted stand-in on loopback, so its own time is not in the figures.
"""

from __future__ import annotations

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
JUDGES = {"`quote`": "quote", "a language model": "openai:stand-in", "local": "local"}
RUNS = 10  # in each language
QUESTIONS = ["How long is the notice period?", "每周可以远程办公几天？"]
RESULTS = [
    " ".join(f"Order {n} is refunded within {n + 5} days of its return." for n in range(20)),
    "".join(f"订单{n}在退货后{n + 5}天内退款。" for n in range(25)),
]
REPLIES = [
    "Once you send order 3 back, the money takes up to 8 days.",
    "订单3寄回以后，最多8天钱就会到账。",
]
RULING = {"sentences": [{"n": 1, "verdict": "none"}], "quotations": []}

Ask = Callable[[int], object]  # given a language's place in the lists above


def be_a_guard(judge: str, store: str) -> None:
    """Hold one guarded turn for each line that comes in."""
    from players import WithPydanticAI

    options = {"sources": ["look_up"], "store": store, "config": {"agent": {"judge": judge}}}
    player = WithPydanticAI("Help the customer.", ["look_up"], options)
    for language in map(int, sys.stdin):
        player.history = []
        player.turn(QUESTIONS[language], [("look_up", {}, RESULTS[language])], REPLIES[language])
        print(flush=True)


@contextmanager
def guard(judge: str, store: Path) -> Iterator[tuple[int, Ask]]:
    command = [sys.executable, __file__, judge, str(store)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(language: int) -> None:
            os.write(process.stdin.fileno(), f"{language}\n".encode())
            assert process.stdout.readline(), "the guard has ended"

        yield process.pid, ask


@contextmanager
def service(judge: str, store: Path) -> Iterator[tuple[int, Ask]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--docs", ROOT / "examples/handbook", "--store", store, "--port", str(port)]
    command = [sys.executable, "-m", "evigate", "serve", "--judge", judge, *flags]

    def ask(language: int) -> None:
        body = json.dumps({"question": QUESTIONS[language]}).encode()
        url, headers = (
            f"http://127.0.0.1:{port}/v1/runs?wait=60",
            {"Content-Type": "application/json"},
        )
        with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as reply:
            assert json.load(reply)["status"] == "concluded"

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield process.pid, ask
        finally:
            process.terminate()


def peak_gigabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1e6


def kilobytes(store: Path) -> float:
    with closing(sqlite3.connect(store)) as database:
        pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return database.execute(pages).fetchone()[0] / 1000


def measure(door: Callable, judge: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        store, began = Path(scratch, "runs.db"), time.perf_counter()
        with door(judge, store) as (pid, ask):
            ask(0)
            cold, first, peaks = time.perf_counter() - began, kilobytes(store), []
            for language in (0, 1):
                for _ in range(RUNS):
                    ask(language)
                peaks.append(f"{peak_gigabytes(pid):.2f}")
            return [f"{cold:.1f}", *peaks, f"{(kilobytes(store) - first) / (2 * RUNS):.0f}"]


def with_every_model() -> float:
    from evigate.inference.encoder import MAX_TOKENS, load
    from evigate.inference.models import Models

    for model in Models().by_job().values():
        load(model).run("word " * MAX_TOKENS)
    return peak_gigabytes(os.getpid())


def main() -> None:
    sys.path.append(str(ROOT / "tests"))
    from common import print_table
    from provider import Provider, says

    with Provider() as provider:
        provider.replies = [says(json.dumps(RULING))]
        os.environ |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none"}
        rows = [
            [door.__name__, name, *measure(door, judge)]
            for door in (service, guard)
            for name, judge in JUDGES.items()
        ]
    header = [
        "",
        "judge",
        "seconds to the first answer",
        "GB, English",
        "GB, with Chinese",
        "kB a run",
    ]
    print_table(header, rows)
    print(f"with every local model loaded and run: {with_every_model():.1f} GB")


if __name__ == "__main__":
    be_a_guard(*sys.argv[1:]) if sys.argv[1:] else main()
