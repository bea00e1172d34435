import pytest
from support import DOSE, STOP, codes, found, knowledge_gap, settled

from evigate.testing import ScriptedJudge, ScriptedSource


async def test_a_claim_with_one_bad_citation_is_withheld_whole(runtime):
    run, (good, draft) = await settled(
        runtime(sources={"guide": [STOP, {"text": DOSE, "status": "draft"}]})
    )
    result = await run.conclude(
        claims=[
            {"text": STOP, "evidence": [good]},
            {"text": STOP, "evidence": [good, draft]},
            {"text": STOP, "evidence": [good, "E1"]},
            {"text": STOP, "evidence": [good.replace("E1.", "E7.")]},
            {"text": STOP},
        ]
    )
    assert [each.reason for each in result.withheld] == [
        "source_status_not_allowed", "unknown_evidence_id", "not_observed_in_this_run", "no_evidence",
    ]  # fmt: skip
    assert (result.outcome, codes(result)) == ("ALLOW_DEGRADED", ["claim_withheld"])


async def test_the_quote_judge_refuses_a_fragment_even_at_a_line_break(runtime):
    run, evidence = await settled(runtime(sources={"guide": ["You must not\nlift weights."]}))
    result = await run.conclude(claims=[{"text": "lift weights.", "evidence": evidence}])
    assert result.withheld[0].reason == "not_supported"


@pytest.mark.parametrize(("actor", "outcome"), [("host", "AUTO"), ("model", "ALLOW_DEGRADED")])
async def test_the_quote_judge_trusts_host_code_and_not_a_model(runtime, actor, outcome):
    run, evidence = await settled(runtime(sources={"guide": [STOP]}))
    result = await run.acting_as(actor).conclude(claims=[{"text": STOP, "evidence": evidence}])
    assert result.outcome == outcome


async def test_a_judgement_falls_with_its_premises_and_cannot_rest_on_itself(runtime):
    run, evidence = await settled(runtime(judge=ScriptedJudge(), sources={"guide": [STOP]}))
    judgement = {"text": "Pain is a warning.", "kind": "judgement"}
    result = await run.conclude(
        claims=[
            {"id": "good", "text": STOP, "evidence": evidence},
            {"id": "bad", "text": "Rest for 3 days.", "evidence": evidence},
            judgement | {"id": "a", "rests_on": ["good"]},
            judgement | {"id": "b", "rests_on": ["good", "bad"]},
            judgement | {"id": "c", "rests_on": ["d"]},
            judgement | {"id": "d", "rests_on": ["c"]},
            judgement | {"id": "e", "rests_on": ["good"], "text": "So rest for 2 weeks."},
        ]
    )
    assert [each.id for each in result.claims] == ["good", "a"]
    assert "Pain is a warning. (inferred)" in result.text


async def test_only_an_explicitly_conditional_judgement_outlives_a_critical_gap(runtime):
    run, evidence = await settled(runtime(judge=ScriptedJudge(), sources={"guide": [STOP]}))
    gap = await run.open_gap(question="Is the pain sharp?", kind="user_information")
    judgement = {"kind": "judgement", "rests_on": ["stop"]}
    result = await run.conclude(
        claims=[
            {"id": "stop", "text": STOP, "evidence": evidence},
            judgement | {"text": "Carry on."},
            {"text": "You should carry on.", "evidence": evidence},
            judgement | {"text": "If it is dull, carry on.", "conditional_on": [gap.id]},
        ]
    )
    assert (result.outcome, len(result.withheld)) == ("ABSTAIN", 2)
    assert "Depends on “Is the pain sharp?”, which is not established" in result.text


async def test_code_writes_a_search_report_from_the_outcome(runtime):
    run = await runtime(sources={"guide": ScriptedSource(OSError("boom"))}).start("Any errors?")
    await found(run, await knowledge_gap(run))
    result = await run.conclude(
        claims=[{"text": "All normal.", "kind": "search_report", "rests_on": ["A1"]}]
    )
    assert "failed" in result.claims[0].text and "normal" not in result.text
    assert result.outcome == "ABSTAIN"


async def test_a_gap_label_that_smuggles_advice_is_not_shown(runtime):
    run = (await runtime().start("Can I exercise?")).acting_as("model")
    await knowledge_gap(run, "Take 800 mg of ibuprofen. What else?", rationale="r")
    text = (await run.conclude()).text
    assert "ibuprofen" not in text and "An open question" in text


async def test_fixed_text_is_in_the_language_of_the_question(runtime):
    run = await runtime(sources={"guide": []}).start("什么时候必须停止 pendulum 练习？")
    await found(run, await knowledge_gap(run, "何时停止？"))
    text = (await run.conclude()).text
    assert text.startswith("根据现有证据") and "并不表示相关内容不存在" in text


async def test_evidence_of_another_time_is_never_passed_off_as_current(runtime):
    run = await runtime(sources={"guide": [{"text": DOSE, "effective_to": "2020-12-31"}]}).start(
        "How often?"
    )
    gap = await knowledge_gap(run, as_of="2020")
    evidence = await found(run, gap)
    await run.resolve(gap=gap.id, answer=DOSE, evidence=evidence)
    result = await run.conclude(claims=[{"text": DOSE, "evidence": evidence}])
    assert codes(result) == ["other_period"] and result.text.startswith(
        "In effect … – 2020-12-31: Do"
    )


async def test_repeating_the_user_is_marked_as_such_and_answers_nothing(runtime):
    run = await runtime(judge=ScriptedJudge()).start("I get 90 days of leave. How many do I get?")
    result = await run.conclude(
        claims=[{"text": "You have 90 days of leave.", "evidence": [run.question_evidence]}]
    )
    assert result.outcome == "ABSTAIN" and "Going by what you said: You have" in result.text


async def test_a_judgement_shows_no_citation_of_its_own(runtime):
    run, (stop, cats) = await settled(
        runtime(judge=ScriptedJudge(), sources={"guide": [STOP, "Cats purr."]})
    )
    judgement = {"text": "Pain warns.", "kind": "judgement", "rests_on": ["a"], "evidence": [cats]}
    result = await run.conclude(claims=[{"id": "a", "text": STOP, "evidence": [stop]}, judgement])
    assert [each.id for each in result.citations] == [stop]
