"""A guarded agent inside a workflow, on a real Temporal server."""

import json
from pathlib import Path

import pytest
from servers import free_port, listens, program, running
from support import python, wait_for, write

WORKER = """
import asyncio, json, sys
sys.path.insert(0, sys.argv[2])
from pydantic_ai.durable_exec.temporal import PydanticAIPlugin
from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions
from durable_agent import Booking, made

async def main():
    client = await Client.connect(sys.argv[1], plugins=[PydanticAIPlugin()])
    runner = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("durable_agent", "evigate"))
    async with Worker(client, task_queue="q", workflows=[Booking], workflow_runner=runner):
        text = await asyncio.wait_for(client.execute_workflow(Booking.run, "Book room A.", id="w", task_queue="q"), 60)
    print(json.dumps([text, made]))

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def address():
    port = free_port()
    with running(
        program("temporal"),
        "server",
        "start-dev",
        "--headless",
        "--ip",
        "127.0.0.1",
        "--port",
        port,
    ):
        wait_for(lambda: listens(port))
        yield f"127.0.0.1:{port}"


@pytest.mark.parametrize("mode", ["block", "audit"])
def test_a_turn_with_an_approval_is_one_run(cli, address, monkeypatch, mode):
    monkeypatch.setenv("MODE", mode)
    done = python(write("worker.py", WORKER), address, Path(__file__).parent)
    assert done.status == 0, done.err[-3000:]
    text, made = json.loads(done.out)
    assert made == ["A"] and "40 euros" in text and ("95 euros" in text) == (mode == "audit")
    (run,) = cli("runs", "--json").json()
    trace = cli("trace", run["run_id"], "--json").json()
    assert [write["status"] for write in trace["actions"]] == ["verified_applied"]
    assert "95 euros" in cli("stats").out and cli("replay").status == 0
