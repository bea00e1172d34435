"""Three workers on Temporal and PostgreSQL, while workers are killed and the database crashes.

SOAK_RUNS=500 gives the long version.
"""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2
from servers import Postgres, free_port, program, running, serving
from support import python, wait_for, write
from temporalio.client import Client

from evigate.ledger.history import History
from evigate.ledger.ledger import open_store

RUNS = int(os.environ.get("SOAK_RUNS", 24))
PROGRAM = """
import sys, time
from evigate import Config, cli
from evigate.cli import options
from evigate.testing import ScriptedModel

def note(file, line):
    with open(file, "a") as out:
        out.write(line + "\\n")
    time.sleep(0.2)
    return "ok"

def search(query, top_k, subject):
    return note("searches", subject)

class Model(ScriptedModel):
    async def complete(self, prompt):
        room = prompt.turns[0].text.split()[4]
        self.turns = (
            [("open_gap", {"question": "Free?", "kind": "system_state", "critical": False, "rationale": "Asked."}),
             *(("acquire", {"gap": "G1", "source": "rooms", "query": q}) for q in "abc")],
            ("act", {"action": "book", "args": {"room": room}}),
            ("conclude", {}),
        )
        return await super().complete(prompt)

options.config_from = lambda origin: Config.from_dict({
    "agent": {"model": Model(), "judge": "quote"},
    "budget": {"attempts": 2},
    "sources": {"rooms": {"type": "python", "function": search, "channel": "observation"}},
    "actions": {"book": {"function": lambda key, room: note("bookings", room), "target": ["room"]}},
})
cli.main()
"""


def test_no_run_is_lost_overspent_or_repeated(cli, monkeypatch):
    port, evigate = free_port(), [sys.executable, write("program.py", PROGRAM)]
    address = f"127.0.0.1:{port}"
    monkeypatch.setattr("servers.EVIGATE", evigate)
    with ExitStack() as stack:
        stack.enter_context(
            running(
                program("temporal"),
                "server",
                "start-dev",
                "--headless",
                "--namespace",
                "ours",
                "--ip",
                "127.0.0.1",
                "--port",
                port,
            )
        )
        database = stack.enter_context(closing(Postgres()))
        monkeypatch.setenv("EVIGATE_STORE", database.new_database())
        health = [
            program("temporal"),
            "operator",
            "namespace",
            "describe",
            "-n",
            "ours",
            "--address",
            address,
        ]
        wait_for(lambda: subprocess.run(health, capture_output=True).returncode == 0)
        monkeypatch.setenv("TEMPORAL_NAMESPACE", "theirs")
        assert "FAIL  temporal" in doctor(address)
        monkeypatch.setenv("TEMPORAL_NAMESPACE", "ours")
        assert "namespace ours answers" in doctor(address)
        url = stack.enter_context(
            serving("--temporal", address, "--max-runs", RUNS, "--rate", 10**6)
        )
        client = stack.enter_context(httpx2.Client(base_url=f"{url}/v1/", timeout=60))
        ledger = stack.enter_context(closing(open_store(None, create=False)))

        def worker():
            return stack.enter_context(
                running(*evigate, "worker", "--temporal", address, "--max-runs", 4)
            )

        workers = [worker() for _ in range(3)]
        runs = [
            client.post(
                "runs", json={"question": f"Book zebra{n} please.", "subject": str(n)}
            ).json()["run_id"]
            for n in range(RUNS)
        ]
        faults, deadline = 0, time.monotonic() + 180 + RUNS
        while len(ledger.runs(RUNS, status="concluded")) < RUNS:
            assert time.monotonic() < deadline, Counter(each.status for each in ledger.runs(RUNS))
            for each in ledger.runs(8, status="waiting"):
                client.post(f"runs/{each.id}/approve", json={})
            effects = sum(
                len(Path(name).read_text().split())
                for name in ("searches", "bookings")
                if Path(name).exists()
            )
            if faults < 4 and effects > (faults + 1) * RUNS / 2:
                workers.pop(0).kill()
                workers.append(worker())
                if (faults := faults + 1) == 2:
                    database.crash()
                    database.start()
            time.sleep(0.2)
        bookings = Counter(Path("bookings").read_text().split())
        assert (
            faults >= 3
            and max(bookings.values()) == 1
            and max(Counter(Path("searches").read_text().split()).values()) <= 2
        )
        for number, run in enumerate(runs):
            (action,) = History.load(ledger, run).state.actions.values()
            assert (
                action.status == "unknown"
                or (action.status == "verified_applied") == bookings[f"zebra{number}"]
            )
        assert cli("verify", "--json").json()["ok"]
        payloads = asyncio.run(payloads_of(address, runs[0]))
        assert runs[0] in payloads and "zebra" not in payloads


async def payloads_of(address, run):
    history = (
        await (await Client.connect(address, namespace="ours"))
        .get_workflow_handle(run)
        .fetch_history()
    )
    return "".join(each.SerializeToString().decode(errors="replace") for each in history.events)


def doctor(address):
    return python("-m", "evigate", "doctor", "--judge", "quote", "--temporal", address).out


def test_an_api_key_goes_to_temporal_only_over_tls(monkeypatch):
    def first_bytes(listener):
        with listener, listener.accept()[0] as connection:
            return connection.recv(2)

    monkeypatch.setenv("TEMPORAL_API_KEY", "open-sesame")
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(60)
    with ThreadPoolExecutor() as threads:
        heard = threads.submit(first_bytes, listener)
        said = doctor(f"127.0.0.1:{listener.getsockname()[1]}")
    assert heard.result() == b"\x16\x03" and "TEMPORAL_TLS" in said and "open-sesame" not in said
