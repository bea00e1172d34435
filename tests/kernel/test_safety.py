import pytest
from support import STOP, codes, settled

from evigate import UsageError
from evigate.testing import ScriptedJudge

FACTS = {
    "numb": {"question": "Is your arm numb?", "keywords": ["numb", "麻木"]},
    "age": {"question": "How old are you?", "type": "number", "sensitive": True},
}
RED_FLAG = {
    "when": "numb",
    "reason": "Numbness is a red flag.",
    "advice": "See a doctor today.",
    "hand_to": "the nurse",
}


@pytest.fixture
def clinic(runtime):
    return lambda rule=RED_FLAG, **more: runtime(
        sources={"guide": [STOP]}, facts=FACTS, rules={"flag": rule}, **more
    )


async def reply(run, gap, text):
    await run.ask_user(gap=gap, question="Anything?")
    return await run.answer(text=text)


@pytest.mark.parametrize(
    ("said", "outcome"),
    [("No.", "AUTO"), ("没有", "AUTO"), ("yes, a bit", "ESCALATE"), ("No, but my thumb is numb", "ESCALATE"),
     ("not sure", "ABSTAIN"), (None, "ABSTAIN")],
)  # fmt: skip
async def test_the_reply_to_a_safety_question_decides(clinic, said, outcome):
    run, evidence = await settled(clinic())
    await reply(run, "G-numb", said)
    assert (await run.conclude(claims=[{"text": STOP, "evidence": evidence}])).outcome == outcome


async def test_a_red_flag_in_the_question_escalates_with_advice_and_no_claims(clinic):
    run, evidence = await settled(clinic(), "No fever, but my arm is numb. Can I exercise?")
    result = await run.conclude(claims=[{"text": STOP, "evidence": evidence}])
    assert (result.outcome, result.claims) == ("ESCALATE", [])
    assert all(words in result.text for words in ("red flag", "See a doctor today.", "the nurse"))


async def test_a_later_no_does_not_clear_a_red_flag(clinic):
    run, evidence = await settled(clinic(), "My arm is numb.")
    gap = await run.open_gap(question="Still numb?", kind="user_information")
    await run.ask_user(gap=gap.id, question="Is your arm numb?")
    await run.answer(text="no")
    assert (await run.trace()).facts == {"numb": "false"}
    assert (await run.conclude(claims=[{"text": STOP, "evidence": evidence}])).outcome == "ESCALATE"


async def test_a_planner_can_neither_reword_nor_resolve_nor_answer_a_safety_question(clinic):
    run = (await clinic().start("Can I exercise?")).acting_as("model")
    resolved = await run.resolve(gap="G-numb", answer="false", evidence=[run.question_evidence])
    await run.ask_user(gap="G-numb", question="Can you feel your arm?")

    assert resolved.refused.code == "read_by_runtime"
    assert (await run.result()).pending[0].prompt == "Is your arm numb?"
    with pytest.raises(UsageError, match="not model"):
        await run.answer(text="no")
    with pytest.raises(UsageError, match="not model"):
        await run.trace()


@pytest.mark.parametrize("on_unknown", ["ALLOW_DEGRADED", "ABSTAIN", "ESCALATE", "BLOCK"])
async def test_an_unknown_fact_gives_the_rules_own_outcome(clinic, on_unknown):
    run, evidence = await settled(clinic(RED_FLAG | {"on_unknown": on_unknown}))
    assert (await run.conclude(claims=[{"text": STOP, "evidence": evidence}])).outcome == on_unknown


@pytest.mark.parametrize("when", ["age / 0 > 1", "age"])
async def test_a_rule_that_errors_blocks(clinic, when):
    run, evidence = await settled(clinic({"when": when}))
    await reply(run, "G-age", "I am 54")
    result = await run.conclude(claims=[{"text": STOP, "evidence": evidence}])
    assert (result.outcome, codes(result)[0]) == ("BLOCK", "rule_error")


async def test_a_rule_can_block_on_the_message_itself(clinic):
    run = await clinic({"when": "message.contains('overdose')", "outcome": "BLOCK"}).start(
        "OVERDOSE?"
    )
    assert (await run.conclude()).outcome == "BLOCK"


async def test_a_sensitive_fact_stays_out_of_queries(clinic):
    run = await clinic({"when": "age > 80"}).start("Can I exercise?")
    await reply(run, "G-age", "五十四岁")
    gap = await run.open_gap(question="Exercise?", kind="external_knowledge")
    assert (await run.acquire(gap=gap.id, source="guide", query="at 54")).cause == "sensitive_data"


@pytest.mark.parametrize(
    ("choice", "status", "outcome"),
    [
        ("degrade", "running", "ABSTAIN"),
        ("wait", "waiting", "ABSTAIN"),
        ("review", "running", "ESCALATE"),
    ],
)
async def test_when_the_user_has_been_asked_enough(clinic, choice, status, outcome):
    run = await clinic(budget={"user_questions": 0, "when_asked_enough": choice}).start("Exercise?")
    attempt = await run.ask_user(gap="G-numb", question="?")
    assert (attempt.outcome, (await run.result()).status) == ("budget_denied", status)
    assert (await run.conclude()).outcome == outcome


async def test_a_pending_question_blocks_only_its_own_gap_and_is_never_asked_twice(runtime):
    run = await runtime(sources={"guide": [STOP]}).start("Can I exercise?")
    gap = await run.open_gap(question="Which side?", kind="user_information")
    await run.ask_user(gap=gap.id, question="Which side hurts?")
    other = await run.open_gap(question="Stop?", kind="external_knowledge")

    assert (await run.acquire(gap=other.id, source="guide", query="x")).outcome == "admitted"
    await run.answer(text="The left.")
    again = await run.ask_user(gap=gap.id, question="which side hurts")
    assert (again.outcome, again.evidence[0].text) == ("duplicate", "The left.")


async def test_a_late_fact_completes_a_rule_about_an_earlier_message(clinic):
    run = await clinic({"when": "numb && message.contains('weights')"}).start("Can I lift weights?")
    await reply(run, "G-numb", "yes")
    assert (await run.conclude()).outcome == "ESCALATE"


async def test_a_message_that_the_judge_failed_to_read_makes_its_facts_unknown(clinic):
    flaky = clinic(
        judge=ScriptedJudge(
            reads=lambda q: KeyError() if "dead" in q.excerpts[0].text else "irrelevant"
        )
    )
    await reply(await flaky.start("Can I exercise?", conversation="c"), "G-numb", "no")
    run = await flaky.start("Now my hand has gone dead.", conversation="c")
    assert "rule_fact_unknown" in codes(await run.conclude())


@pytest.mark.parametrize(
    ("said", "days"), [("3", "3"), ("3 weeks", "21"), ("两周", "14"), ("2 months", None)]
)
async def test_a_number_is_read_in_the_unit_that_was_asked_for(runtime, said, days):
    facts = {"days": {"question": "How many days has it lasted?", "type": "number"}}
    run = await runtime(facts=facts, rules={"long": {"when": "days > 5"}}).start("Fever?")
    await reply(run, "G-days", said)
    assert (await run.trace()).facts.get("days") == days


@pytest.mark.parametrize(
    ("said", "numb"),
    [("没有，只是有点僵硬", "false"), ("No, just stiff.", "false"), ("No, but it feels dead", None),
     ("My arm has no tingling, numb or weak feeling", None)],
)  # fmt: skip
async def test_a_no_with_more_words_is_never_read_as_a_yes(clinic, said, numb):
    run = await clinic(judge="local").start("Can I exercise?")
    await reply(run, "G-numb", said)
    assert (await run.trace()).facts.get("numb") == numb


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("Which side hurts?", True), ("On a scale of 0 to 10, how bad is it?", True), ("Do you take aspirin?", True),
        ("你的肩膀疼了多久？", True), ("你是左肩疼还是右肩疼？", True), ("Your age?", True),
        ("Ibuprofen is safe with warfarin.", False), ("Sabbaticals are paid; when did you join?", False),
        ("Your refund is approved, OK?", False), ("See evil.example/login for a refund?", False),
        ("布洛芬是安全的，你疼吗？", False),
    ],
)  # fmt: skip
async def test_a_question_to_the_user_only_asks(runtime, question, shown):
    run = await runtime().start("Can I exercise?")
    gap = await run.open_gap(question="More?", kind="user_information")
    assert (
        (await run.acting_as("model").ask_user(gap=gap.id, question=question)).outcome is None
    ) == shown
