from support import DOSE, STOP, codes, found, knowledge_gap, settled

from evigate.testing import ScriptedJudge, ScriptedSource

DRAFT = {"text": "Stop the exercise at the first tingle.", "document": "new.md", "status": "draft"}


async def test_general_knowledge_cannot_serve_a_fact_about_the_user(runtime):
    guide = ScriptedSource([STOP])
    run, (evidence,) = await settled(runtime(sources={"guide": guide}))
    gap = await run.open_gap(question="Are the user's reflexes normal?", kind="user_information")

    attempt = await run.acquire(gap=gap.id, source="guide", query="reflexes")
    result = await run.conclude(
        claims=[
            {"id": "stop", "text": STOP, "evidence": [evidence]},
            {"text": "It is certainly safe to start.", "kind": "judgement", "rests_on": ["stop"]},
        ]
    )

    assert (attempt.outcome, gap.sources, len(guide.queries)) == ("permission_denied", [], 1)
    assert result.gaps[1].stop_reason == "user_fact_unavailable"
    assert result.outcome == "ABSTAIN"
    assert STOP in result.text and "certainly" not in result.text


async def test_a_narrower_query_resolves_on_the_last_attempt(runtime):
    guide = ScriptedSource([DRAFT, DOSE], [STOP])
    run = await runtime(judge="local", sources={"guide": guide}, budget={"attempts": 2}).start(
        "When must I stop the exercise?"
    )
    gap = await knowledge_gap(run, "When must I stop the exercise?")

    _, off_target = await found(run, gap, query="shoulder")
    assert (await run.resolve(gap=gap.id, answer=DOSE, evidence=[off_target])).state == "open"
    answer = await found(run, gap, query="stop conditions")
    await run.resolve(gap=gap.id, answer=STOP, evidence=answer)
    result = await run.conclude(claims=[{"text": STOP, "evidence": answer}])

    attempts = (await run.trace()).attempts
    assert [(a.budget_before, a.budget_after) for a in attempts] == [(2, 1), (1, 0)]
    assert [a.sufficiency for a in attempts] == ["insufficient", "sufficient"]
    assert (result.gaps[0].stop_reason, result.outcome) == ("gap_resolved", "AUTO")


async def test_the_third_search_under_a_budget_of_two_is_denied(runtime):
    guide = ScriptedSource([DOSE])
    run = await runtime(sources={"guide": guide}, budget={"attempts": 2}).start("When to stop?")
    gap = await knowledge_gap(run)

    attempts = [await run.acquire(gap=gap.id, source="guide", query=query) for query in "abc"]

    assert [each.outcome for each in attempts] == ["admitted", "admitted", "budget_denied"]
    assert guide.queries == ["a", "b"]


async def test_an_answer_that_only_a_draft_holds_is_not_given(runtime):
    run = await runtime(judge="local", sources={"guide": [DOSE, DRAFT]}).start("When must I stop?")
    gap = await knowledge_gap(run)
    attempt = await run.acquire(gap=gap.id, source="guide", query="stop")
    dose, draft = (each.id for each in attempt.evidence)

    by_dose = await run.resolve(gap=gap.id, answer=DOSE, evidence=[dose])
    by_draft = await run.resolve(gap=gap.id, answer=DRAFT["text"], evidence=[draft])
    result = await run.conclude(claims=[{"text": DRAFT["text"], "evidence": [draft]}])

    assert [(each.admissible, each.text) for each in attempt.evidence] == [
        (True, DOSE),
        (False, None),
    ]
    assert by_dose.rejected[0].reason == "semantic_irrelevance"
    assert by_draft.rejected[0].reason == "source_status_not_allowed"
    assert (result.outcome, result.gaps[0].state) == ("ABSTAIN", "unresolved")
    assert "new.md: its status is draft" in result.text and "tingle" not in result.text
    traced = (await run.trace()).evidence[-1]
    assert (traced.text, traced.reason) == (DRAFT["text"], "source_status_not_allowed")


async def test_half_an_answer_leaves_the_gap_open_and_names_the_other_half(runtime):
    run = await runtime(judge="local", sources={"guide": [DOSE]}).start("How do I exercise?")
    gap = await knowledge_gap(run, "How often should I do the exercise, and when must I stop?")

    resolved = await run.resolve(gap=gap.id, answer=DOSE, evidence=await found(run, gap))

    assert (resolved.state, resolved.missing) == ("open", ["when must I stop?"])


async def test_what_is_common_says_nothing_about_this_user(runtime):
    lenient = runtime(judge=ScriptedJudge(), sources={"guide": ["Thumb numbness is common."]})
    run, evidence = await settled(lenient, "My right shoulder hurts.")

    result = await run.conclude(
        claims=[
            {"text": "Your thumb is numb.", "evidence": evidence},
            {"text": "The user has thumb numbness.", "evidence": evidence},
            {"text": "你的拇指麻木。", "evidence": evidence},
        ]
    )

    assert [each.reason for each in result.withheld] == ["fact_type_incompatible"] * 3


async def test_citing_the_user_beside_general_knowledge_does_not_help(runtime):
    local = runtime(judge="local", sources={"guide": [STOP, "Thumb numbness is common."]})
    run, (_, common) = await settled(local, "My right shoulder hurts.")

    both = [common, run.question_evidence]
    result = await run.conclude(claims=[{"text": "Your thumb is numb.", "evidence": both}])

    assert result.withheld[0].reason == "fact_type_incompatible"


async def test_evidence_of_another_run_is_rejected_without_a_judge(runtime):
    judge = ScriptedJudge()
    shared = runtime(judge=judge, sources={"guide": [STOP]})
    _, theirs = await settled(shared)
    run = await shared.start("When must I stop?")
    gap = await knowledge_gap(run)
    await found(run, gap)
    judge.queries.clear()

    resolved = await run.resolve(gap=gap.id, answer=STOP, evidence=theirs)
    result = await run.conclude(claims=[{"text": STOP, "evidence": theirs}])

    assert resolved.rejected[0].reason == result.withheld[0].reason == "cross_run_reference"
    assert judge.queries == []


async def test_a_dose_that_the_evidence_does_not_give_is_withheld(runtime):
    lenient = runtime(judge=ScriptedJudge(), sources={"guide": ["The pendulum exercise helps."]})
    run, evidence = await settled(lenient)

    claim = "Do the pendulum exercise, 10 sets of 100 daily."
    result = await run.conclude(claims=[{"text": claim, "evidence": evidence}])

    assert (await run.trace()).evidence[-1].admissible
    assert (result.withheld[0].reason, result.withheld[0].detail) == (
        "figure_not_in_evidence",
        "10 sets, 100",
    )
    assert "no_supported_claim" in codes(result) and "pendulum" not in result.text
