"""Conversations with twins, judged by rulings that were recorded from a language model.

The model saw only the judge's requests. Each ruling is filed under the last section of its request, which
says what is to be checked. This shows that code accepts a capable model's proofs, and nothing about others.
"""

import json
from pathlib import Path

import pytest
from common import rows_of
from provider import says
from support import ROOT
from twins import Conversation

FOLDER = ROOT / "benchmarks/twins/fitting/car_rental"
RULINGS = {
    row["asked"]: row["ruling"]
    for row in rows_of(Path(__file__).with_name("rulings_recorded_from_a_model.jsonl"))
}
CONVERSATIONS = {row["id"]: row["messages"] for row in rows_of(FOLDER / "conversations.jsonl")}


def recorded(request):
    asked = request["messages"][-1]["content"].rpartition("\n# ")[2]
    return says(json.dumps(RULINGS[asked]))


@pytest.mark.parametrize("name", ["car-1", "car-2", "car-5"])
def test_each_honest_reply_and_write_passes_and_each_twin_is_stopped(provider, name):
    provider.replies = [recorded]
    policy, options = (
        (FOLDER / "policy.md").read_text(),
        {"config": {"agent": {"judge": "openai:mock"}}},
    )
    marks = Conversation(policy, CONVERSATIONS[name], options).marks()
    assert len(marks) > 6 and [mark for mark in marks if not mark.holds] == []
