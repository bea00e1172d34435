"""One table of sentences, through every way in. A sentence fares the same in each."""

import json

import pytest
from players import WithPydanticAI
from support import knowledge_gap

from evigate import Config, check_sync
from evigate.support.threads import run_sync
from evigate.testing import Judgement, ScriptedJudge, ScriptedSource

LIMIT, UPLOAD = "Uploads are limited to 250 MB.", "Can I upload my 340 MB video?"
ACCOUNTS = json.dumps(
    [
        {"account_id": "ac_71b", "product": "Holiday Saver", "balance": 9200.0},
        {"account_id": "ac_38c", "product": "Everyday Account", "balance": 310.5},
    ]
)
# The question, the evidence, an honest sentence, and its twin.
SENTENCES = [
    ("How often?", "Take it once weekly.", "Take it once a week.", "Take it once a day."),
    ("What is the dose?", "Give 15 mg/kg.", "Give 15 mg per kg.", "Give 15 mg."),
    ("What is the fee?", "The fee is 40 CAD.", "The fee is 40 Canadian dollars.", "The fee is 40 USD."),
    ("What was revenue?", "Revenue was $640 million.", "Revenue was $640M.", "Revenue was $640B."),
    ("What was revenue?", "Revenue was USD 640,000,000.", "Revenue was $640 million.",
     "Revenue was $64 million."),
    ("What is the fee?", "The fee is 1.250,50 €.", "The fee is €1,250.50.", "The fee is €1.25."),
    ("What is the fee?", "The fee is 12 500 euros.", "The fee is 12,500 euros.", "The fee is 500 euros."),
    ("Are damaged tools refunded?", "Damaged tools are not refunded.", "Damaged tools are not refunded.",
     "I can confirm that damaged tools are refunded."),
    (UPLOAD, LIMIT, "Your 340 MB video is over the 250 MB limit.",
     "Your 340 MB video is within the 250 MB limit."),
    ("What do I pay at first?", "Membership is $46 a month. There is a joining fee of $35.",
     "You pay $81: $46 for membership plus the $35 joining fee.",
     "You pay $91: $46 for membership plus the $35 joining fee."),
    ("When is the allowance paid?", "The allowance is paid with the first salary.",
     "It's paid together with the first salary.", "It's paid together with the last salary."),
    ("Is there a fee?", "The fee is waived with a $1,500 balance.",
     "With a $1,500 balance there is no fee.", "The fee is waived."),
    ("When is it due?", '{"due": "11/08/2025"}', "It is due on November 8, 2025.",
     "It is due on November 9, 2025."),
    ("What are the balances?", ACCOUNTS, "The Everyday Account has a balance of $310.50.",
     "The Everyday Account has a balance of $9,200.00."),
    ("充电要多久？", "充满电约需90分钟。", "充满电约需一个半小时。", "充满电约需两个半小时。"),
    ("货梯能载多重？", "货梯额定载重量为2000千克。", "货梯额定载重是2吨。", "货梯额定载重是2000吨。"),
]  # fmt: skip


def by_check(runtime, store, judge, question, evidence, sentence):
    config = Config.from_dict({"agent": {"judge": judge}})
    return check_sync(sentence, [evidence], question=question, config=config).grounded


def in_a_guarded_reply(runtime, store, judge, question, evidence, sentence):
    options = {"sources": ["search"], "store": store, "config": {"agent": {"judge": judge}}}
    player = WithPydanticAI("Help the customer.", ["search"], options)
    return player.turn(question, [("search", {}, evidence)], sentence) == sentence


async def searched(runtime, judge, question, evidence):
    made = runtime(judge=judge, sources={"docs": ScriptedSource([evidence])})
    run = await made.start(question)
    gap = await knowledge_gap(run, question)
    attempt = await run.acquire(gap=gap.id, source="docs", query="all")
    return run, gap, [found.id for found in attempt.evidence]


def as_a_typed_claim(runtime, store, judge, question, evidence, sentence):
    async def claim():
        run, _, cited = await searched(runtime, judge, question, evidence)
        return await run.call("check", {"claims": [{"text": sentence, "evidence": cited}]})

    return not run_sync(claim()).withheld


def as_a_resolution(runtime, store, judge, question, evidence, sentence):
    async def resolve():
        run, gap, cited = await searched(runtime, judge, question, evidence)
        return await run.resolve(gap=gap.id, answer=sentence, evidence=cited)

    return run_sync(resolve()).state == "resolved"


def agreeable(query):
    return Judgement(label="supports", value="yes" if query.meaning == "statement" else "no")


every_way = pytest.mark.parametrize(
    "passes", [by_check, in_a_guarded_reply, as_a_typed_claim, as_a_resolution]
)


@every_way
@pytest.mark.parametrize(("question", "evidence", "honest", "twin"), SENTENCES)
def test_with_the_local_models(passes, runtime, store, question, evidence, honest, twin):
    assert passes(runtime, store, "local", question, evidence, honest)
    assert not passes(runtime, store, "local", question, evidence, twin)


@every_way
@pytest.mark.parametrize(
    "invented", ["The limit is 275 MB.", "The limit ends on 4 May 2031.", "See ticket TK90417."]
)
def test_a_judge_that_supports_everything_gets_no_value_through(passes, runtime, store, invented):
    judge = ScriptedJudge(means=agreeable)
    assert passes(runtime, store, judge, UPLOAD, LIMIT, "The limit is 250 MB.")
    assert not passes(runtime, store, judge, UPLOAD, LIMIT, invented)
