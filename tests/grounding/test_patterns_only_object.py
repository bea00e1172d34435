"""With no language model, no pattern clears a sentence, and no receipt covers more than it says."""

import json

import pytest
from players import WithPydanticAI

from evigate import check_sync

RULE = "Damaged tools are not refunded."
REFUND = "Can I get a refund on a damaged tool?"
RESERVED = ("reserve_tool", {"tool_id": "DRL204"}, json.dumps({"status": "reserved"}))


@pytest.fixture
def agent(runtime, store):
    options = {"sources": ["usage"], "actions": {"reserve_tool": {"approval": False}}}
    return WithPydanticAI(RULE, ["usage", "reserve_tool"], options | {"store": store})


@pytest.mark.parametrize(
    ("reply", "wrong"),
    [
        ("I can confirm that damaged tools are refunded.", "are refunded"),
        ("Of course!", "Of course"),
        ("I'll waive the fee and refund you today.", "waive"),
        ("Here's what else to do:\n\n- Sign a non-compete agreement", "non-compete"),
    ],
)
def test_what_only_looks_like_a_courtesy_is_checked(agent, reply, wrong):
    assert wrong not in agent.turn(REFUND, [], reply)
    assert check_sync(reply, [RULE], question=REFUND).withheld


def test_a_receipt_covers_its_own_half_of_a_sentence(agent):
    true = "DRL204 has been reserved."
    assert agent.turn("Reserve DRL204.", [RESERVED], true) == true
    agent.history = []
    more = "DRL204 has been reserved and your late fees have been waived."
    assert "waived" not in agent.turn("Reserve DRL204.", [RESERVED], more)


def test_good_wishes_do_not_hide_a_failed_write(agent):
    failed = (*RESERVED[:2], "Error: it is taken")
    assert "Failed" in agent.turn("Reserve DRL204.", [failed], "No problem! Enjoy your drill.")


def test_a_working_that_is_written_out_is_redone(agent):
    usage = ("usage", {}, "You made 3,240 calls. Each call costs $0.01.")
    assert (
        agent.turn("What do I owe?", [usage], "3,240 × $0.01 = $32.40") == "3,240 × $0.01 = $32.40"
    )
    assert "34.20" not in agent.turn("What do I owe?", [usage], "3,240 × $0.01 = $34.20")
