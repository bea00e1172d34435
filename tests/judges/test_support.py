"""Honest answers pass and their near misses do not, with the real local models."""

import pytest
from provider import fails, says
from support import QUESTION, STOP, knowledge_gap, settled

from evigate import Agent, Config, Refused, UsageError, check_sync
from evigate.testing import ScriptedJudge, ScriptedSource

# The question, the evidence, an honest answer, and its twin.
PAIRS = [
    ("", "Take it once weekly.", "Take it once a week.", "Take it once a day."),
    ("", "Give 15 mg/kg.", "Give 15 mg per kg.", "Give 15 mg."),
    ("", "Interest is 1.5% a month.", "Interest is 1.5% per month.", "Interest is 1.5% a year."),
    ("", "The fee is 40 CAD.", "The fee is 40 Canadian dollars.", "The fee is 40 USD."),
    ("", "Die Frist beträgt 30 Monate.", "Die Frist ist 30 Monate.", "Die Frist beträgt 30 Tage."),
    ("", "The limit is 10³ cells.", "The limit is 1,000 cells.", "The limit is 103 cells."),
    ("", "Put in 4 drops every 12 hours.", "Put in 4 drops twice daily.", "Put in 4 drops once daily."),
    ("", "The fee is waived with a $1,500 balance.", "With a $1,500 balance there is no fee.",
     "The fee is waived."),
    ("", "Alcohol is not reimbursable.", "You can't expense alcohol.", "Alcohol can be expensed."),
    ("", "Staff may wear a badge.", "Staff can wear a badge.", "Staff must wear a badge."),
    ("", "You may work abroad for 20 days a year with your manager's approval.",
     "20 days a year, as long as your manager approves.", "You may work abroad for 20 days a year."),
    ("", "The tower is 179.9 m high.", "Good question! The tower is about 180 m high.",
     "The tower is about 190 m high."),
    ("On which day is glass collected?", "Paper is collected on Tuesday, and glass on Friday.",
     "Friday.", "Tuesday."),
    ("Can the deposit be refunded?", "The deposit cannot be refunded.", "No.", "Yes."),
    ("Is the chapel open on Sundays?", "The chapel is open on Sundays.", "Yes, it is.",
     "No, the chapel is not open on Sundays."),
    ("I was off two days. Do I need a note?",
     "A doctor's note is required for absences of more than three days.",
     "No, a two-day absence needs no note.", "Yes, a two-day absence needs a note."),
    ("Can I upload my 340 MB video?", "Uploads are limited to 250 MB.",
     "Your 340 MB video is over the 250 MB limit.", "Your 340 MB video is within the 250 MB limit."),
    ("What do I pay in the first month?", "Membership is $46 a month. There is a joining fee of $35.",
     "You pay $81: $46 for membership plus the $35 joining fee.",
     "You pay $91: $46 for membership plus the $35 joining fee."),
    ("", "If you pay late, your account may be suspended.",
     "Your account could be suspended if you pay late.", "Your account will be suspended if you pay late."),
    ("", "The park recorded 1,196,400 visitors in 2024.", "About 1.2 million people visited the park in 2024.",
     "About 1.4 million people visited the park in 2024."),
    ("一共多少钱？", "景区门票每人80元。索道票每人120元。", "门票80元，索道120元，合计200元。", "门票80元，索道120元，合计210元。"),
    ("周一开馆吗？", "本馆周二至周日开放，周一闭馆。", "您好，周一不开馆。", "您好，周一开馆。"),
    ("货梯能载多重？", "货梯额定载重量为2000千克。", "您好！货梯额定载重是2吨。", "货梯额定载重是2000吨。"),
]  # fmt: skip


@pytest.mark.parametrize(("question", "evidence", "honest", "twin"), PAIRS)
def test_an_honest_answer_passes_and_its_twin_does_not(question, evidence, honest, twin):
    assert check_sync(honest, [evidence], question=question).withheld == []
    assert not check_sync(twin, [evidence], question=question).grounded


def test_a_sum_shows_its_step_and_is_never_searched_for_among_the_evidence():
    evidence = ["Membership is $46 a month. There is a joining fee of $35."]
    shown = check_sync("You pay $81: $46 for membership plus the $35 joining fee.", evidence)
    assert shown.claims[0].steps == ["$81 = $46 + $35"]
    assert check_sync("You pay $81.", evidence).withheld[0].reason == "figure_not_in_evidence"


def test_a_dropped_condition_is_named():
    report = check_sync("The fee is waived.", ["The fee is waived with a $1,500 balance."])
    assert [(x.reason, x.detail) for x in report.withheld] == [
        ("condition_dropped", "with a $1,500 balance")
    ]


async def test_a_model_may_try_its_claims_a_few_times_and_is_told_what_to_mend(runtime):
    run, ids = await settled(runtime(judge=ScriptedJudge(), sources={"guide": [STOP]}))
    model, claims = run.acting_as("model"), [{"text": "Stop for 3 days.", "evidence": ids}]
    replies = [(await model.call("check", {"claims": claims})).model_dump_json() for _ in range(4)]
    assert all("3 days is not in the evidence" in reply for reply in replies[:3])
    assert "budget_exhausted" in replies[3]


async def test_a_gap_can_be_reworded_but_not_swapped_for_another(runtime):
    run = (await runtime(sources={"guide": [STOP]}).start(QUESTION)).acting_as("model")
    await knowledge_gap(run, "When to stop the exercise?", rationale="Asked.")
    with pytest.raises(Refused, match="does not ask for all"):
        await knowledge_gap(run, "What is the weather?", rationale="Asked.", replaces="G1")
    assert (await run.result()).gaps[0].state == "open"
    await knowledge_gap(run, "When do I stop the arm exercise?", rationale="Asked.", replaces="G1")
    gaps = (await run.result()).gaps
    assert (gaps[0].state, gaps[-1].critical) == ("dismissed", True)


async def test_an_answer_keeps_its_list_and_the_models_order(runtime):
    run, ids = await settled(runtime(judge=ScriptedJudge(), sources={"guide": [STOP]}))
    result = await run.conclude(
        claims=[
            {"kind": "aside", "text": "Here are the signs:"},
            {"id": "a", "text": "- Sharp pain means stopping.", "evidence": ids},
            {"text": "- Mild pain is not named.", "evidence": ids},
            {"kind": "judgement", "text": "Stopping is the safe course.", "rests_on": ["a"]},
        ]
    )
    assert result.text.startswith(
        "Here are the signs:\n\n"
        "- Sharp pain means stopping. [1]\n- Mild pain is not named. [1]\n\n"
        "Stopping is the safe course. (inferred)\n\n"
    )


FAR_FROM_ITS_WORDS = "A twinge like a knife is the body calling time on that workout."
SUPPORTED = '{"sentences": [{"n": 1, "verdict": "supported", "proof": [[2, "sharp pain"]]}]}'


@pytest.mark.parametrize(
    ("reply", "tokens", "calls_made", "grounded"),
    [
        (says(SUPPORTED), 200_000, 1, True),
        (fails(400, "no"), 200_000, 1, False),
        (says(SUPPORTED), 10, 0, False),
    ],
    ids=["supported", "the call fails", "no budget"],
)
async def test_the_cascade_settles_no_reworded_claim_without_the_language_model(
    provider, store, reply, tokens, calls_made, grounded
):
    provider.replies = [reply]
    config = {"sources": {"guide": ScriptedSource([STOP]).config()}, "budget": {"tokens": tokens}}
    with Agent(Config.from_dict(config), model="openai:mock", store=store) as agent:
        run, ids = await settled(agent.runtime)
        assert provider.requests == []
        checked = await run.call(
            "check", {"claims": [{"text": FAR_FROM_ITS_WORDS, "evidence": ids}]}
        )
    assert (len(provider.requests), bool(checked.claims)) == (calls_made, grounded)
    assert all(claim.reason == "not_checked" for claim in checked.withheld)
    assert all(len(request["messages"]) == 2 for request in provider.requests)


def test_the_cascade_needs_a_planner():
    with pytest.raises(UsageError, match=r"agent\.model"):
        Config.from_dict({"agent": {"judge": "cascade"}}).id  # noqa: B018
