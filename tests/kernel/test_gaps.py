import pytest
from support import DOSE, STOP, codes, found, knowledge_gap, settled

from evigate import Refused, UsageError
from evigate.testing import ScriptedJudge, ScriptedSource


async def test_the_same_question_is_the_same_gap_whatever_kind_or_weight_is_proposed(runtime):
    run = await runtime().start("Can I exercise?")
    first = await run.open_gap(question="How old is the user?", kind="user_information")

    again = await knowledge_gap(run, " how OLD is the user", critical=False)
    other_year = await knowledge_gap(run, "How old is the user?", as_of="2020")

    assert (again.id, again.kind, again.critical) == (first.id, "user_information", True)
    assert other_year.id != first.id


async def test_a_model_must_say_why_it_opens_a_gap(runtime):
    run = (await runtime().start("When to stop?")).acting_as("model")
    with pytest.raises(Refused, match="rationale"):
        await knowledge_gap(run)


async def test_a_gap_that_the_conclusion_rests_on_becomes_critical(runtime):
    run = await runtime(sources={"guide": [STOP]}).start("When to stop?")
    gap = await knowledge_gap(run, critical=False)
    evidence = await found(run, gap)
    await run.dismiss(gap=gap.id, reason="Not needed.")

    result = await run.conclude(claims=[{"text": STOP, "evidence": evidence}])

    assert (result.outcome, result.gaps[0].critical) == ("ABSTAIN", True)
    assert result.withheld[0].reason == "depends_on_unresolved_gap"


@pytest.mark.parametrize(("label", "state"), [("supports", "dismissed"), ("irrelevant", "open")])
async def test_a_critical_gap_is_dismissed_only_on_judged_evidence(runtime, label, state):
    run = await runtime(judge=ScriptedJudge(dismisses=label), sources={"guide": [DOSE]}).start(
        "When?"
    )
    gap = await knowledge_gap(run)

    bare = await run.dismiss(gap=gap.id, reason="No.")
    argued = await run.dismiss(gap=gap.id, reason=DOSE, evidence=await found(run, gap))

    assert (bare.state, bare.refused.code, argued.state) == ("open", "evidence_required", state)


async def test_a_required_gap_is_in_every_run_and_cannot_be_dismissed(runtime):
    required = {"site": {"question": "Which shoulder hurts?"}}
    run, evidence = await settled(runtime(sources={"guide": [STOP]}, required_gaps=required))

    refused = await run.dismiss(gap="G-site", reason="No.", evidence=[run.question_evidence])
    result = await run.conclude(claims=[{"text": STOP, "evidence": evidence}])

    assert (refused.refused.code, result.outcome) == ("required_gap", "ABSTAIN")


async def test_reopening_gives_no_budget_back_and_overturns_the_old_evidence(runtime):
    guide = ScriptedSource([STOP], ["Stop at any pain."])
    run, old = await settled(runtime(sources={"guide": guide}, budget={"attempts": 2}))

    gap = await run.reopen(gap="G1", reason="There is a newer guideline.")
    new = await found(run, gap, query="newer")
    await run.resolve(gap="G1", answer="Stop at any pain.", evidence=new)
    result = await run.conclude(
        claims=[{"text": STOP, "evidence": old}, {"text": STOP, "evidence": old + new}]
    )

    assert gap.attempts_left == 1
    assert [each.reason for each in result.withheld] == ["resolution_overturned", "not_supported"]


@pytest.mark.parametrize(
    "reason", ["gap_resolved", "budget_exhausted", "source_unavailable", "user_fact_unavailable"]
)
async def test_a_stop_reason_that_the_record_contradicts_is_refused(runtime, reason):
    run = await runtime(sources={"guide": [DOSE]}).start("When to stop?")
    gap = await run.stop(gap=(await knowledge_gap(run)).id, reason=reason)
    assert (gap.state, gap.refused.code) == ("open", "reason_contradicted")


@pytest.mark.parametrize(
    ("reply", "query", "attempts", "reason"),
    [
        ([DOSE], "x", 6, "unresolvable"),
        ([DOSE], "x", 1, "budget_exhausted"),
        (OSError("down"), "x", 1, "source_unavailable"),
        ([DOSE], "ann@example.com", 0, "permission_boundary"),
    ],
)
async def test_conclude_stops_open_gaps_with_the_most_telling_reason(
    runtime, reply, query, attempts, reason
):
    run = await runtime(
        sources={"guide": ScriptedSource(reply)}, budget={"attempts": attempts}
    ).start("When?")
    await found(run, await knowledge_gap(run), query=query)
    result = await run.conclude()
    assert result.gaps[0].stop_reason == reason
    assert ("cut_short" in codes(result)) == (reason == "budget_exhausted")


async def test_evidence_serves_a_second_gap_only_once_it_is_bound_to_it(runtime):
    run, evidence = await settled(runtime(sources={"guide": [STOP]}))
    second = await knowledge_gap(run, "Is pain a warning?")
    about_user = await run.open_gap(question="Is the user in pain?", kind="user_information")

    unbound = await run.resolve(gap=second.id, answer=STOP, evidence=evidence)
    await run.read(evidence=evidence[0], gap=second.id)
    bound = await run.resolve(gap=second.id, answer=STOP, evidence=evidence)
    misfit = await run.read(evidence=evidence[0], gap=about_user.id)

    assert (unbound.rejected[0].reason, bound.state) == ("wrong_gap_binding", "resolved")
    assert (misfit.reason, misfit.text) == ("fact_type_incompatible", None)


async def test_the_users_words_serve_facts_about_them_and_never_general_knowledge(runtime):
    run = await runtime().start("My right shoulder hurts. Aspirin cures it.")
    site = await run.open_gap(question="Where does it hurt?", kind="user_information")
    cure = await knowledge_gap(run, "What cures it?")
    said = [run.question_evidence]

    mine = await run.resolve(gap=site.id, answer="My right shoulder hurts.", evidence=said)
    general = await run.resolve(gap=cure.id, answer="Aspirin cures it.", evidence=said)
    result = await run.conclude(claims=[{"text": "Aspirin cures it.", "evidence": said}])

    assert mine.state == "resolved"
    assert general.rejected[0].reason == result.withheld[0].reason == "fact_type_incompatible"


async def test_asking_the_judge_again_cannot_get_lucky(runtime):
    labels = iter(["irrelevant", "supports"])
    judge = ScriptedJudge(answers=lambda query: next(labels))
    run = await runtime(judge=judge, sources={"guide": [DOSE]}).start("When?")
    gap = await knowledge_gap(run)
    evidence = await found(run, gap)

    tries = [await run.resolve(gap=gap.id, answer=DOSE, evidence=evidence) for _ in range(4)]

    assert [each.state for each in tries] == ["open"] * 4
    assert tries[-1].refused.code == "budget_exhausted"


async def test_a_judge_that_fails_resolves_nothing(runtime):
    run = await runtime(judge=ScriptedJudge(answers=KeyError()), sources={"guide": [STOP]}).start(
        "When?"
    )
    gap = await knowledge_gap(run)
    assert (
        await run.resolve(gap=gap.id, answer=STOP, evidence=await found(run, gap))
    ).state == "open"


async def test_conclude_is_final(runtime):
    run, evidence = await settled(runtime(sources={"guide": [STOP]}))
    assert (await run.result()).outcome is None
    first = await run.conclude()

    assert await run.conclude(claims=[{"text": STOP, "evidence": evidence}]) == first
    with pytest.raises(UsageError, match="concluded"):
        await knowledge_gap(run, "More?")
