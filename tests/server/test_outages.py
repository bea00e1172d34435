"""What a person has decided outlives a crash of PostgreSQL, and an outage of Temporal."""

import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2
import pytest
from servers import Postgres, free_port, program, running, serving
from support import wait_for, write

from evigate import Config, Runtime

PROGRAM = """
from evigate import Config, cli
from evigate.cli import options
from evigate.testing import ScriptedModel

def book(key):
    with open("bookings", "a") as out:
        out.write("booked ")
    return "ok"

options.config_from = lambda origin: Config.from_dict({
    "agent": {"model": ScriptedModel(("act", {"action": "book"}), ("conclude", {})), "judge": "quote"},
    "actions": {"book": {"function": book}},
})
cli.main()
"""


async def test_a_refusal_is_on_disk_before_its_reply():
    config = Config.from_dict(
        {"actions": {"book": {"function": lambda key: "ok"}}, "agent": {"judge": "quote"}}
    )
    with closing(Postgres()) as database:
        url = database.new_database()
        for _ in range(3):
            async with Runtime(config, store=url) as runtime:
                run = await runtime.start("Book it.")
                await run.acting_as("model").act(action="book")
                await run.approve(approved=False)
                database.crash()
            database.start()
            async with Runtime(config, store=url) as runtime:
                (receipt,) = (await (await runtime.open(run.id)).result()).actions
            assert receipt.status == "denied"


@pytest.fixture
def temporal():
    """Gives its address, and a way to start it anew, with nothing of what it had."""
    port = free_port()
    with ExitStack() as stack:

        def start():
            command = program("temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1"
            process = stack.enter_context(running(*command, "--port", port))
            health = [program("temporal"), "operator", "namespace", "describe", "-n", "default"]
            health += ["--address", f"127.0.0.1:{port}"]
            wait_for(lambda: subprocess.run(health, capture_output=True).returncode == 0)
            return process

        yield f"127.0.0.1:{port}", start


def test_an_approval_while_temporal_is_down_goes_on_by_itself(temporal, monkeypatch):
    (address, start), evigate = temporal, [sys.executable, write("program.py", PROGRAM)]
    monkeypatch.setattr("servers.EVIGATE", evigate)
    process = start()
    with (
        serving("--temporal", address) as url,
        running(*evigate, "worker", "--temporal", address),
        httpx2.Client(base_url=f"{url}/v1/", timeout=90) as client,
    ):
        run = client.post("runs?wait=60", json={"question": "Book it."}).json()
        assert run["status"] == "waiting" and client.get("health").status_code == 200
        process.kill()
        process.wait()
        assert client.post(f"runs/{run['run_id']}/approve", json={}).status_code == 200
        health = client.get("health")
        assert health.status_code == 503 and "Temporal" in health.text
        start()
        assert client.get(f"runs/{run['run_id']}?wait=60").json()["outcome"] == "AUTO"
        assert client.get("health").status_code == 200 and Path("bookings").read_text() == "booked "
