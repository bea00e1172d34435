"""What a planner's model is offered and told. The model and the judge are scripted."""

import json

import pytest
from support import DOSE

from evigate.testing import ScriptedJudge, ScriptedModel

GAP = {"question": "How often?", "kind": "external_knowledge", "rationale": "Asked."}
SEARCH = {"gap": "G1", "source": "guide", "query": "how often"}
CLAIMS = {"claims": [{"text": DOSE, "evidence": ["{E1.1}"]}]}


def play(agent, *turns, sources=None, **config):
    model = ScriptedModel(*turns)
    made = agent(model, sources=sources or {"guide": [DOSE]}, judge=ScriptedJudge(), **config)
    return made.ask_sync("How often?", as_of="2026-06-01"), model.prompts


def test_the_first_message_names_the_sources_so_that_two_turns_are_enough(agent):
    result, prompts = play(
        agent,
        [("open_gap", GAP), ("acquire", SEARCH)],
        [("resolve", {"gap": "G1", "answer": DOSE, "evidence": ["{E1.1}"]}), ("conclude", CLAIMS)],
    )
    told = json.loads(prompts[0].turns[0].text.rpartition("\n")[2])
    assert told["sources"] == {"guide": {"for_gaps_of_kind": ["external_knowledge"]}}
    assert (result.outcome, len(prompts)) == ("AUTO", 2)


@pytest.mark.parametrize(
    ("budget", "absent"),
    [
        ({"attempts": 12}, set()),
        ({}, {"delegate", "note"}),
        ({"attempts": 0, "user_questions": 0}, {"delegate", "note", "acquire", "read", "ask_user"}),
    ],
)
def test_tools_that_have_no_use_are_not_offered(agent, budget, absent):
    _, prompts = play(agent, ("conclude", {}), budget=budget)
    offered = {tool.name for tool in prompts[0].tools}
    assert {"delegate", "note", "acquire", "read", "ask_user"} - offered == absent


def test_a_passage_is_shown_once_and_a_plot_never(agent):
    text = f"{DOSE} " + "Keep the arm loose. " * 20 + "Then rest."
    passage = {"text": text, "plot": {"values": [31.5, 32.5]}}
    claims = {"claims": [{"text": DOSE, "evidence": ["{E1.1}"]}]}
    _, prompts = play(
        agent,
        [("open_gap", GAP), ("acquire", SEARCH)],
        [("acquire", SEARCH | {"query": "frequency"}), ("acquire", SEARCH)],
        [("resolve", {"gap": "G1", "answer": DOSE, "evidence": ["{E1.1}"]}), ("check", claims)],
        ("conclude", claims),
        sources={"guide": [passage]},
    )
    read = "".join(turn.text for turn in prompts[-1].turns)
    assert (read.count("Then rest."), read.count("As before"), read.count("31.5")) == (1, 2, 0)


def test_a_gap_with_the_wrong_date_can_be_put_right(agent):
    redated = GAP | {"as_of": "2026-06-01"}
    result, prompts = play(
        agent,
        [("open_gap", GAP | {"as_of": "2020"}), ("acquire", SEARCH), ("open_gap", redated)],
        ("open_gap", redated | {"replaces": "G1"}),
        ("acquire", SEARCH | {"gap": "G2"}),
        [("resolve", {"gap": "G2", "answer": DOSE, "evidence": ["{E1.1}"]}), ("conclude", CLAIMS)],
        sources={"guide": [{"text": DOSE, "effective_from": "2026-01-01"}]},
    )
    assert "replaces = G1" in prompts[1].turns[-1].text
    assert (result.outcome, [gap.state for gap in result.gaps]) == (
        "AUTO",
        ["dismissed", "resolved"],
    )


def test_the_judge_of_a_resolution_is_told_when_the_evidence_is_in_effect(agent):
    judge = ScriptedJudge()
    model = ScriptedModel(
        [("open_gap", GAP), ("acquire", SEARCH)],
        [("resolve", {"gap": "G1", "answer": DOSE, "evidence": ["{E1.1}"]}), ("conclude", CLAIMS)],
    )
    sources = {"guide": [{"text": DOSE, "effective_from": "2020-01-01"}]}
    agent(model, sources=sources, judge=judge).ask_sync("How often?")
    told = {query.op: query.excerpts[0].about for query in judge.queries if query.excerpts}
    assert told["answers"] == told["verifies"] == {"effective_from": "2020-01-01"}
