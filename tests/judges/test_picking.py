"""A language model as the judge of the local planner. The provider is a scripted mock."""

import json
import os
import re
import subprocess

import pytest
from provider import calls, says
from support import EVIGATE, codes, write

from evigate import Agent, Config
from evigate.testing import ScriptedSource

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


HOLIDAYS = [f"Holiday: Feast {number}; Date: {number} May" for number in range(1, 21)]
TABLE = "# Days off\n\n| Holiday | Date |\n|---|---|\n" + "".join(
    f"| Feast {number} | {number} May |\n" for number in range(1, 21)
)


def read_by(provider, number=-1):
    return json.loads(provider.requests[number]["messages"][-1]["content"])[0]


def ask_folder(store, question, **source):
    config = Config.from_dict(
        {"sources": {"docs": {"type": "documents", "path": "docs", **source}}}
    )
    with Agent(config, judge="openai:mock", store=store) as made:
        return made.ask_sync(question)


@pytest.mark.parametrize("excerpts", ["stored", "references"])
def test_a_table_is_read_whole_and_quoted_once(provider, store, excerpts):
    write("docs/holidays.md", TABLE + "\n# Parking\n\nParking is free.")
    whole = {"excerpt": 1, "text": "Holiday: Feast 1;", "through": "Date: 20 May"}
    provider.replies = [
        calls(("report", {"quotations": [{"excerpt": 1, "text": HOLIDAYS[3]}, whole]}))
    ]
    result = ask_folder(store, "What holidays do we get off?", search="words", excerpts=excerpts)
    assert read_by(provider)["excerpts"][0]["text"].split("\n\n") == HOLIDAYS
    assert [claim.text.split("\n\n") for claim in result.claims] == [HOLIDAYS]
    assert [citation.locator.heading for citation in result.citations] == ["Days off"]


def test_a_part_of_a_long_table_says_that_it_is_one(provider, store):
    write("docs/parts.csv", "Part,Price\n" + "".join(f"Bolt {n},{n} euros\n" for n in range(400)))
    provider.replies = [calls(("report", {"quotations": []}))]
    ask_folder(store, "Which bolts are there?", search="words")
    assert re.search(r"part \d of 4$", read_by(provider)["excerpts"][0]["about"]["place"])


def test_the_end_of_a_stretch_must_be_in_the_excerpt_too(ask):
    result = ask({"quotations": [{"excerpt": 2, "text": "Classes are", "through": "pay half."}]})
    assert (result.outcome, result.claims) == ("ABSTAIN", [])


def test_it_needs_no_local_model_but_those_of_search(provider):
    write("docs/fees.md", FEE)
    write("broken/config.json", "{}")
    unusable = dict.fromkeys(["reader", "answerability", "entailment"], "./broken")
    provider.replies = [calls(("report", {"quotations": [{"excerpt": 1, "text": FEE}]}))]
    with Agent(Config.from_dict({"models": unusable}), docs="docs", judge="openai:mock") as made:
        assert made.ask_sync("Do students pay?").outcome == "AUTO"


def search(query, top_k):
    return [PASSAGES[1], PASSAGES[0]] if "waived" in query else [PASSAGES[0], "Ask about fees."]


GUIDE = {"type": "python", "function": search}
AGAIN = calls(("report", {"quotations": [], "search": "fee waived", "related": [2]}))


def test_it_searches_again_with_the_judges_words(agent, provider):
    provider.replies = [AGAIN, calls(("report", {"quotations": [{"excerpt": 1, "text": FEE}]}))]
    result = agent("local", sources={"guide": GUIDE}, judge="openai:mock").ask_sync("Do I pay?")
    assert (result.outcome, result.usage.attempts, len(provider.requests)) == ("AUTO", 2, 2)
    again = read_by(provider)
    assert [excerpt["text"] for excerpt in again["excerpts"]] == [
        PASSAGES[1]["text"],
        "Ask about fees.",
    ]
    assert read_by(provider, 0)["can_search"] and "can_search" not in again


@pytest.mark.parametrize(
    ("source", "budget", "attempts", "judged"),
    [(GUIDE, {}, 2, 2), (GUIDE, {"attempts_per_gap": 1}, 1, 1), (PASSAGES, {}, 2, 1)],
    ids=["only once", "within the budget", "and reads nothing twice"],
)
def test_a_judge_that_always_wants_more_is_stopped(
    agent, provider, source, budget, attempts, judged
):
    provider.replies = [AGAIN]
    made = agent("local", sources={"guide": source}, judge="openai:mock", budget=budget)
    result = made.ask_sync("Do I pay?")
    assert result.outcome == "ABSTAIN" and result.nearest
    assert (result.usage.attempts, len(provider.requests)) == (attempts, judged)


def test_the_judges_query_is_kept_from_personal_data(agent, provider):
    source = ScriptedSource(PASSAGES)
    provider.replies = [calls(("report", {"quotations": [], "search": "fee of ann@example.com"}))]
    agent("local", sources={"guide": source}, judge="openai:mock").ask_sync("Do I pay?")
    assert source.queries == ["Do I pay?", "fee of"]


def test_a_top_k_that_is_set_holds_for_this_judge_too():
    def top_k(**config):
        return Config.from_dict(config).policy.budget.top_k

    by_model = {"judge": "openai:mock"}
    assert [top_k(), top_k(agent=by_model), top_k(agent=by_model, budget={"top_k": 5})] == [
        5,
        12,
        5,
    ]


def test_with_a_search_by_words_it_needs_no_local_model(provider, tmp_path):
    provider.replies = [calls(("report", {"quotations": [{"excerpt": 1, "text": FEE}]}))]
    write("docs/fees.md", FEE)
    source = 'sources.docs = { type = "documents", path = "docs", search = "words" }'
    write("evigate.toml", f'agent.judge = "openai:mock"\n{source}')
    empty = {"EVIGATE_CACHE": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [*EVIGATE, "ask", "Do students pay a fee?"],
        capture_output=True,
        text=True,
        env=os.environ | empty,
    )
    assert "AUTO" in done.stdout and FEE in done.stdout, done.stderr
    assert done.stderr == "" and not list(tmp_path.glob("models/*"))
