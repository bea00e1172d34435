"""Files that were written in format 1. Every later version must open, verify and replay them.

They are never rewritten. A new format adds a folder beside them.
"""

import shutil
from pathlib import Path

import pytest

from evigate.decisions import Decision

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def test_a_ledger(cli, folder):
    shutil.copy(folder / "ledger.sqlite", "runs.db")
    store = ["--store", "runs.db", "--json"]
    assert cli("verify", *store).json()["runs"] == 7
    replayed = cli("replay", *store).json()
    assert (replayed["matches"], replayed["runs"], replayed["differences"]) == (True, 6, [])
    traces = [cli("trace", each["run_id"], *store).json() for each in cli("runs", *store).json()]
    assert {each["outcome"] for each in traces} == {
        "AUTO",
        "ALLOW_DEGRADED",
        "ABSTAIN",
        "ESCALATE",
        None,
    }
    assert any("A reviewer found this." in each["text"] for each in traces)
    assert [each["name"] for each in cli("token", *store).json()] == ["ann"]


def test_an_exported_run(cli, folder):
    assert cli("verify", folder / "run.json", "--key", folder / "signer.pub").status == 0
    found = cli("replay", folder / "run.json", "--json").json()
    assert found["matches"] and found["outcome"] in ("AUTO", "undetermined")  # by a later kernel
    assert cli("trace", folder / "run.json", "--json").json()["outcome"] == "AUTO"


def test_a_fitted_decision(folder):
    decision = Decision.load(folder / "decision.safetensors")
    assert decision.decide_sync("please cancel my order").value == "action"
