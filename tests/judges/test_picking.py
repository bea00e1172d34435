"""A language model as the judge of the local planner. The provider is a scripted mock."""

import pytest
from provider import calls, says
from support import codes

FEE = "The fee is not waived for students."
PASSAGES = [
    {"text": "Classes start in May.", "document": "dates.md"},
    {"text": f"Classes are weekly. {FEE}", "document": "fees.md"},
    {"text": "The fee is waived for students.", "document": "old.md"},
]


@pytest.fixture
def ask(agent, provider):
    def go(reply):
        provider.replies = [calls(("report", reply)) if isinstance(reply, dict) else says(reply)]
        made = agent("local", sources={"guide": PASSAGES}, judge="openai:mock")
        return made.ask_sync("Do students pay?")

    return go


@pytest.mark.parametrize("picked", [FEE, "waived for students"])
def test_one_call_picks_the_answer_and_a_fragment_gets_its_whole_sentence(ask, provider, picked):
    result = ask({"quotations": [{"excerpt": 2, "text": picked}]})
    assert (result.outcome, [claim.text for claim in result.claims]) == ("AUTO", [FEE])
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        {"quotations": [{"excerpt": 2, "text": "Students pay half."}]},
        {"quotations": [{"excerpt": 1, "text": FEE}]},
        {"quotations": [{"excerpt": 9, "text": FEE}]},
        "Yes, they pay half.",
    ],
)
def test_what_is_not_verbatim_is_not_said(ask, reply):
    result = ask(reply)
    assert (result.outcome, result.claims) == ("ABSTAIN", []) and "half" not in result.text


def test_only_the_passages_that_it_finds_related_are_shown(ask):
    result = ask({"quotations": [], "related": [2]})
    assert [each.document for each in result.nearest] == ["fees.md"]


def test_the_same_call_finds_a_conflict(ask, provider):
    rival = {"rival": 3, "sentence": PASSAGES[2]["text"]}
    result = ask({"quotations": [{"excerpt": 2, "text": FEE, "differences": [rival]}]})
    assert result.outcome == "ABSTAIN" and "conflict" in codes(result)
    assert len(provider.requests) == 1
