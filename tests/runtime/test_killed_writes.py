"""A real SIGKILL at each step of a write, then two processes resume at once."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import write

PROGRAM = """
import os, signal, sys
from pathlib import Path
from evigate import Agent, Config
from evigate.ledger.sqlite import SqliteStore
from evigate.testing import ScriptedModel

point, with_lookup = sys.argv[1], sys.argv[2] == "True"

def reach(here):
    if here == point:
        os.kill(os.getpid(), signal.SIGKILL)

def book(key, room):
    reach("after the intent")
    with open("effects", "a") as effects:
        effects.write(key + "\\n")
    reach("after the effect")
    return "ok"

def find(key):
    return "ok" if key in Path("effects").read_text() else None

def append(self, batch, append=SqliteStore.append):
    for row in (row for each in batch for row in each.rows):
        Path("run").write_text(row.run) if row.seq == 0 else None
        reach({"action_dispatched": "before the intent", "receipt_recorded": "before the receipt"}.get(row.type))
    return append(self, batch)

SqliteStore.append = append
action = {"function": book, "lookup": find if with_lookup else None, "approval": False, "settle_after": 0, "timeout": 5}
model = ScriptedModel(("act", {"action": "book", "args": {"room": "A"}}), "I have booked it.")
agent = Agent(Config.from_dict({"actions": {"book": action}}), model=model, judge="quote")
result = agent.resume_sync(Path("run").read_text()) if point == "resume" else agent.ask_sync("Book A.")
print(result.model_dump_json())
"""


@pytest.mark.parametrize(
    ("point", "lookup", "effects", "status"),
    [
        ("before the intent", True, 1, "verified_applied"),
        ("after the intent", True, 0, "failed"),
        ("after the effect", True, 1, "verified_applied"),
        ("before the receipt", True, 1, "verified_applied"),
        ("after the effect", False, 1, "unknown"),
    ],
)
def test_a_write_happens_at_most_once_and_the_user_is_told_the_truth(
    point, lookup, effects, status
):
    write("effects", "")
    command = [sys.executable, write("program.py", PROGRAM)]
    assert subprocess.run([*command, point, str(lookup)]).returncode == -signal.SIGKILL
    both = [
        subprocess.Popen([*command, "resume", str(lookup)], stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    for result in [json.loads(each.communicate(timeout=90)[0]) for each in both]:
        assert result["status"] == "concluded"
        assert [each["status"] for each in result["actions"]] == [status]
        assert ("Done:" in result["text"]) == (status == "verified_applied")
    assert len(Path("effects").read_text().split()) == effects
