"""The code of the first release writes a ledger, and today's code takes it over."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support import ROOT, write

FIRST_RELEASE = "4b22ffd"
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
    folder = tmp_path_factory.mktemp("first-release")
    archive = ["git", "archive", "-o", folder / "src.tar", FIRST_RELEASE, "src"]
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
