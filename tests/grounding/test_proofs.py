"""Code verifies what a language model finds. The judges here are scripted: some lie, and some break."""

import json

import pytest
from players import WithPydanticAI
from provider import CUT, HANG, fails, says

POLICY = "Late returns cost $4 per day. Damaged tools are not refunded."
SHELF = json.dumps(
    [
        {"tool_id": "DRL204", "name": "Drill", "deposit_cents": 4000, "due": "2026-03-09"},
        {"tool_id": "SAW310", "name": "Jigsaw", "deposit_cents": 2500, "due": "2026-04-21"},
    ]
)
RULES, DRILL, JIGSAW = 2, 3, 4  # as the sources are numbered for the judge
FALLBACK = "Please call the desk."


def finds(*sentences, spare=()):
    numbered = [{"n": number} | found for number, found in enumerate(sentences, 1)]
    return says(json.dumps({"sentences": numbered, "spare": list(spare)}))


def supported(source, quote, *work, **more):
    return {"verdict": "supported", "proof": [[source, quote]], "work": work, **more}


NOTHING = {"verdict": "none"}
WRONG = {"verdict": "wrong", "why": "The instructions say that they are not refunded."}


@pytest.fixture
def agent(runtime, store, provider):
    def make(*rulings, patience=60, **options):
        provider.replies, results = list(rulings), []
        usual = {
            "sources": ["shelf"],
            "config": {"agent": {"judge": "openai:mock", "judge_timeout": patience}},
            "store": store,
            "on_result": results.append,
            "repairs": 0,
            "fallback": FALLBACK,
        }
        player = WithPydanticAI(POLICY, ["shelf"], usual | options)
        player.says = lambda *replies: player.turn("Which tools?", [("shelf", {}, SHELF)], *replies)
        player.reasons = lambda: [claim.reason for claim in results[-1].withheld]
        return player

    return make


@pytest.mark.parametrize(
    ("sentence", "finding"),
    [
        ("The drill's deposit is $40.", supported(DRILL, '"deposit_cents":4000', "4000/100")),
        ("Three days late would cost $12.", supported(RULES, "$4 per day", "3*4", "1+1+1")),
        (
            "Extended, it is due on 23 March.",
            supported(DRILL, "2026-03-09", "2026-03-09 + 2 weeks"),
        ),
        ("You cannot get your money back for a broken one.", supported(RULES, "not refunded")),
        ("Shall I reserve DRL204?", NOTHING),
    ],
)
def test_a_proof_that_holds_lets_the_sentence_through(agent, provider, sentence, finding):
    assert agent(finds(finding)).says(sentence) == sentence
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("sentence", "finding", "reason"),
    [
        ("The deposit is $57.", supported(DRILL, '"deposit_cents":4000'), "figure_not_in_evidence"),
        ("The deposit is $57.", supported(DRILL, '"deposit_cents":5700'), "figure_not_in_evidence"),
        (
            "The deposit is $57.",
            supported(DRILL, "4000", "4000/100 + 17"),
            "figure_not_in_evidence",
        ),
        ("The deposit is $57.", supported(DRILL, "4000", "57"), "figure_not_in_evidence"),
        ("The deposit is $57.", NOTHING, "figure_not_in_evidence"),
        ("Shall I reserve DRL977?", NOTHING, "id_not_in_evidence"),
        ("It is due on 21 April.", supported(DRILL, '"name":"Drill"'), "figure_of_another_object"),
        ("Broken tools are refunded.", supported(RULES, "tools are refunded"), "proof_not_found"),
        ("Broken tools are refunded.", supported(99, "refunded"), "proof_not_found"),
        ("Broken tools are refunded.", supported(RULES, ""), "proof_not_found"),
        ("Broken tools are refunded.", {"verdict": "supported"}, "proof_not_found"),
        ("All tools are free.", supported(1, "Which tools"), "fact_type_incompatible"),
        ("I have reserved it.", supported(DRILL, "Drill", about="done"), "success_without_receipt"),
    ],
)
def test_a_judge_that_lies_gets_nothing_through(agent, sentence, finding, reason):
    player = agent(finds(finding), unverified="deliver")
    assert player.says(sentence).endswith(FALLBACK)
    assert player.reasons() == [reason]


@pytest.mark.parametrize(
    "ruling",
    [says("It all looks right."), says('{"sentences": ['), says(""), finds(), fails(401, "no"), CUT, HANG],
    ids=["prose", "half", "empty", "skipped", "refused", "dropped", "slow"],
)  # fmt: skip
def test_a_judge_that_breaks_confirms_nothing(agent, ruling):
    player = agent(ruling, patience=0.5 if ruling == HANG else 60, unverified="deliver", repairs=1)
    assert player.says("Late returns cost $4 a day.") == FALLBACK
    assert player.reasons() == ["not_checked"] and len(player.prompts) == 2


@pytest.mark.parametrize(
    ("evidence", "honest", "twin", "work"),
    [
        ("We pay $5.00 per pound.", "We pay $5.00 per lb.", "We pay $5.00 per kg.", []),
        ("09-05 22:15 arrived", "It arrived on September 5.", "It arrived on September 6.", []),
        ("Claims are kept apart.", "I cannot net the two.", "I cannot net the two claims.", []),
        ("年费3360元，预缴九五折。", "折后3192元。", "折后3024元。", ["3360*0.95", "3360*0.9"]),
        ("车程六七个小时。", "要6到7小时。", "要8到9小时。", []),
    ],
)
def test_a_value_is_found_in_any_usual_spelling(agent, evidence, honest, twin, work):
    for reply in (honest, twin):
        player = agent(finds(supported(3, evidence, *work)))
        assert (player.turn("Well?", [("shelf", {}, evidence)], reply) == reply) == (
            reply == honest
        )


def test_the_judge_sees_each_piece_once_and_no_id_of_the_run(agent, provider):
    for _ in range(2):
        agent(finds(NOTHING)).says("Shall I reserve DRL204?")
    first, second = provider.requests
    shown = first["messages"][1]["content"]
    assert first == second and "tools" not in first
    assert [shown.count(piece) for piece in ("Jigsaw", "Late returns", "Which tools?")] == [1, 1, 1]


def test_the_agent_is_told_what_the_evidence_says(agent):
    player = agent(finds(WRONG), finds(supported(RULES, "not refunded")), repairs=1)
    assert player.says("They are refunded.", "They are not refunded.") == "They are not refunded."
    assert WRONG["why"] in repr(player.prompts[-1])


def test_only_a_spare_sentence_is_cut(agent):
    reply, findings = "Damaged tools are refunded. Is this the one?", (WRONG, NOTHING)
    assert agent(finds(*findings)).says(reply) == FALLBACK
    cut = agent(finds(*findings, spare=[1])).says(reply)
    assert cut.startswith("Is this the one?\n\n") and "left out" in cut
