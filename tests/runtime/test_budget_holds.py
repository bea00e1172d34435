"""With a budget of 2, the source is called at most twice, whatever happens."""

import asyncio
import json
import signal
from pathlib import Path

import pytest
from support import DOSE, evigate, knowledge_gap, spawn, wait_for, write

from evigate.testing import ScriptedSource

TOOLS = """
import pathlib, time

def search(query, top_k):
    with open("calls", "a") as calls:
        calls.write(query + "\\n")
    print("searching")
    while pathlib.Path("hang").exists():
        time.sleep(0.05)
    return ["Do the exercise twice a day."]
"""
CONFIG = """
agent.judge = "quote"
budget = { attempts = 2, attempts_per_gap = 9 }
sources.guide = { type = "python", function = "tools:search", timeout = %s }
"""


def calls():
    return len(Path("calls").read_text().splitlines()) if Path("calls").exists() else 0


def configure(timeout=60):
    write("tools.py", TOOLS)
    write("evigate.toml", CONFIG % timeout)


@pytest.fixture
def run_id(cli):
    configure()
    run = cli("start", "How often?", "--json").json()["run_id"]
    cli("call", run, "open_gap", '{"question": "How often?", "kind": "external_knowledge"}')
    return run


def acquire(run, query):
    return "call", run, "acquire", json.dumps({"gap": "G1", "source": "guide", "query": query})


async def test_eight_parallel_calls(runtime):
    guide = ScriptedSource([DOSE])
    shared = runtime(sources={"guide": guide}, budget={"attempts": 2})
    run = await shared.start("How often?")
    gap = await knowledge_gap(run)
    handles = [run] * 4 + [await shared.open(run.id) for _ in range(4)]

    attempts = await asyncio.gather(
        *(each.acquire(gap=gap.id, source="guide", query=f"q{n}") for n, each in enumerate(handles))
    )

    assert sorted(each.outcome for each in attempts) == ["admitted"] * 2 + ["budget_denied"] * 6
    assert len(guide.queries) == 2


def test_eight_processes(run_id):
    processes = [spawn(*acquire(run_id, f"q{n}")) for n in range(8)]
    outcomes = sorted(json.loads(each.communicate()[0])["outcome"] for each in processes)
    assert (outcomes, calls()) == (["admitted"] * 2 + ["budget_denied"] * 6, 2)
    assert evigate("verify")["ok"]


async def test_a_source_that_always_fails(runtime):
    guide = ScriptedSource(ConnectionError("down"))
    run = await runtime(sources={"guide": guide}, budget={"attempts": 2}).start("How often?")
    gap = await knowledge_gap(run)
    outcomes = [
        (await run.acquire(gap=gap.id, source="guide", query="x")).outcome for _ in range(4)
    ]
    assert (outcomes, len(guide.queries)) == (["tool_failure"] * 2 + ["budget_denied"] * 2, 2)


def test_a_pause_for_the_user_and_a_resume_in_a_new_process(run_id, cli):
    cli(*acquire(run_id, "a"))
    cli("call", run_id, "open_gap", '{"question": "Age?", "kind": "user_information"}')
    cli("call", run_id, "ask_user", '{"gap": "G2", "question": "How old are you?"}')
    assert cli("resume", run_id, "--json").json()["status"] == "waiting"

    assert evigate("resume", run_id, "--answer", "54")["status"] == "running"
    outcomes = [evigate(*acquire(run_id, query))["outcome"] for query in "bc"]
    assert (outcomes, calls()) == (["admitted", "budget_denied"], 2)


def test_a_kill_in_mid_call_and_a_resume():
    configure()
    write("hang", "")
    for count, command in enumerate([("ask", "How often?"), ("resume", "last")], 1):
        with spawn(*command) as process:
            wait_for(lambda count=count: calls() == count)
            process.kill()
    Path("hang").unlink()

    result = evigate("resume", "last")

    attempts = [(each["outcome"], each["cause"]) for each in evigate("trace", "last")["attempts"]]
    assert attempts == [("tool_failure", "interrupted")] * 2
    assert (result["outcome"], calls()) == ("ABSTAIN", 2)


def test_a_result_that_comes_after_its_lease_is_recorded_and_not_used(run_id):
    write("hang", "")
    with spawn(*acquire(run_id, "a")) as slow:
        wait_for(calls)
        slow.send_signal(signal.SIGSTOP)
        evigate("resume", run_id)
        Path("hang").unlink()
        slow.send_signal(signal.SIGCONT)
        attempt = json.loads(slow.communicate()[0])
    assert (attempt["outcome"], attempt["evidence"]) == ("tool_failure", [])


def test_a_slow_call_in_another_process_is_waited_for(run_id):
    write("hang", "")
    with spawn(*acquire(run_id, "a")) as slow:
        wait_for(calls)
        with spawn("resume", run_id) as other:
            wait_for(lambda: evigate("trace", run_id)["usage"]["active_ms"] > 6000)
            Path("hang").unlink()
            other.communicate()
        assert json.loads(slow.communicate()[0])["outcome"] == "admitted"


def test_a_hung_source_does_not_keep_the_process_alive():
    configure(timeout=0.2)
    write("hang", "")
    result = evigate("ask", "How often?")
    assert (
        result["gaps"][0]["stop_reason"] == "source_unavailable" and "timed out" in result["text"]
    )
