"""The code of the first release writes a ledger, and today's code takes it over."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support import ROOT, write

FIRST_RELEASE, SECOND_RELEASE = "4b22ffd", "f9b8cdd"
CONFIG = """
agent.judge = "quote"
sources.guide = { type = "documents", path = "guide.md" }
actions.book = { function = "tools:book", target = ["room"] }
actions.pay = { function = "tools:pay", target = ["to"], approval = false }
facts.numb = { question = "Is your arm numb?", keywords = ["numb"] }
rules.flag = { when = "numb", on_unknown = "ALLOW_DEGRADED" }
"""
TOOLS = """
def book(key, room: str):
    with open("bookings.txt", "a") as file:
        print(room, file=file)
    return "booked"

def pay(key, to: str):
    raise TimeoutError
"""


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return source_of(FIRST_RELEASE, tmp_path_factory.mktemp("first-release"))


def source_of(release, folder):
    archive = ["git", "archive", "-o", folder / "src.tar", release, "src"]
    if subprocess.run(archive, cwd=ROOT, capture_output=True).returncode:
        pytest.skip("this copy has no git history")
    with tarfile.open(folder / "src.tar") as tar:
        tar.extractall(folder, filter="data")
    return folder / "src"


@pytest.fixture
def old(first_release):
    write("evigate.toml", CONFIG)
    write("tools.py", TOOLS)
    write("guide.md", "Stop the exercise if you feel sharp pain.")

    def invoke(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "evigate", *arguments, "--json"],
            env=os.environ | {"PYTHONPATH": str(first_release)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return invoke


def act(action, **args):
    return "call", "last", "act", json.dumps({"action": action, "args": args})


def test_a_run_that_waited_for_an_approval_goes_on_under_the_same_settings_alone(old, cli):
    run = old("start", "Book room A.")["run_id"]
    assert old(*act("book", room="A"))["status"] == "awaiting_approval"
    write("evigate.toml", CONFIG + "budget.actions = 1")
    refused = cli("approve", run)
    assert refused.status == 2 and "differs in budget.actions;" in refused.err
    write("evigate.toml", CONFIG)
    assert cli("approve", run, "--json").json()["actions"][0]["status"] == "verified_applied"
    assert Path("bookings.txt").read_text() == "A\n"
    cli("export", run, "--out", "run.json")
    assert Path("run.json").read_text().count("run_upgraded") == 1
    assert (cli("verify").status, cli("replay", run).status) == (0, 0)


def test_its_locks_and_red_flags_hold(old, cli):
    old("start", "Pay Ann.")
    assert old(*act("pay", to="Ann"))["status"] == "unknown"
    old("ask", "My arm is numb.", "--conversation", "c")
    cli("start", "Pay Ann.")
    assert cli(*act("pay", to="Ann")).json()["cause"] == "target_locked"
    assert cli("ask", "Hello", "--conversation", "c", "--json").json()["outcome"] == "ESCALATE"


def test_what_todays_rules_would_decide_otherwise_is_no_mismatch(old, cli):
    write("evigate.toml", 'agent.judge = "quote"\nbudget.attempts_per_gap = 1')
    was = old("ask", "Why is the sky blue?", "--docs", "guide.md")
    assert was["gaps"][0]["stop_reason"] == "budget_exhausted"
    done = cli("replay", "last", "--json")
    assert (done.status, done.json()["matches"], done.json()["differences"]) == (0, True, [])
    changed = {"recorded": "budget_exhausted", "replayed": "unresolvable"}
    assert {"kind": "gap", "subject": "G1"} | changed in done.json()["rules_changed"]
    assert cli("trace", "last", "--json").json()["text"] == was["text"]
    assert "RULES CHANGED" in cli("replay").out


GUARDED = """
import json, sys
from pathlib import Path
from pydantic_ai import Agent, ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from evigate.integrations.pydantic_ai import guard

FACT, saved = "The deposit is 40 euros.", Path("history.json")
history = ModelMessagesTypeAdapter.validate_json(saved.read_text()) if saved.exists() else []
model = FunctionModel(lambda seen, _: ModelResponse([TextPart(FACT) if seen[1:] else ToolCallPart("search")]))

def search() -> str:
    return FACT

agent = Agent(model, tools=[search], capabilities=[guard(sources=["search"], config={"agent": {"judge": "quote"}})])
for question in "What is the deposit?", "Is that so?":
    result = agent.run_sync(question, message_history=history)
    history = result.all_messages()
    assert result.output == FACT
saved.write_bytes(result.all_messages_json())
"""


def test_a_guarded_conversation_of_format_1_goes_on_and_can_be_read_without_migrating(
    cli, tmp_path, monkeypatch
):
    earlier = os.environ | {"PYTHONPATH": str(source_of(SECOND_RELEASE, tmp_path))}
    subprocess.run([sys.executable, write("agent.py", GUARDED)], env=earlier, check=True)
    before = Path(".evigate/runs.db").read_bytes()
    with monkeypatch.context() as read_only:
        read_only.setattr(os, "access", lambda *given: False)
        assert (
            cli("verify", "--json").json()["ok"] and Path(".evigate/runs.db").read_bytes() == before
        )
    subprocess.run([sys.executable, "agent.py"], check=True)
    assert cli("verify", "--json").json()["runs"] == 4 and cli("replay").status == 0
    assert len(json.loads(cli("export", "last", "--transcript").out)["messages"]) == 10
