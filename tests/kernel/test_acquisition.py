import pytest
from support import DOSE, STOP, found, knowledge_gap, on_every_store

from evigate.testing import ScriptedSource


@pytest.mark.parametrize(
    ("policy", "passage", "reason"),
    [
        ({}, {}, None),
        ({"approved": False}, {}, "source_not_approved"),
        ({"versions": ["v2"]}, {"version": "V2"}, None),
        ({"versions": ["v2"]}, {"version": "v1"}, "source_version_not_approved"),
        ({"versions": ["v2"]}, {}, "source_version_not_approved"),
        ({}, {"status": "DRAFT (do not share)"}, "source_status_not_allowed"),
        ({}, {"status": "已废止"}, "source_status_not_allowed"),
        ({}, {"status": "Final", "Superseded-By": 9}, "source_status_not_allowed"),
        ({"statuses": ["published"]}, {"status": "已发布"}, None),
        ({"statuses": ["published"]}, {}, "source_status_not_allowed"),
        ({"snapshot": "abc"}, {}, "snapshot_mismatch"),
        ({}, {"effective_from": "2026-03-01", "effective_to": "2026-03"}, None),
        ({}, {"effective_from": "2026年4月1日"}, "not_in_effect"),
        ({}, {"effective_to": "2026/3/14"}, "not_in_effect"),
        ({}, {"effective_from": "01/02/2020"}, "not_in_effect"),
        ({"jurisdictions": ["CN"]}, {"jurisdiction": "US"}, "jurisdiction_mismatch"),
        ({"min_grade": "B"}, {"grade": "a"}, None),
        ({"min_grade": "B"}, {"grade": "C"}, "grade_too_low"),
    ],
)
@on_every_store
async def test_gates(runtime, policy, passage, reason):
    guide = ScriptedSource([{"text": STOP, **passage}]).config(**policy)
    run = await runtime(sources={"guide": guide}).start("When?", as_of="2026-03-15")
    attempt = await run.acquire(gap=(await knowledge_gap(run)).id, source="guide", query="stop")
    assert (attempt.evidence[0].reason, attempt.evidence[0].text) == (
        reason,
        None if reason else STOP,
    )
    assert attempt.outcome == ("inadmissible" if reason else "admitted")


@on_every_store
async def test_a_duplicate_is_free_and_goes_through_the_gates_of_its_own_gap(runtime):
    guide = ScriptedSource([{"text": STOP, "effective_from": "2999-01-01"}])
    run = await runtime(sources={"guide": guide}, budget={"attempts": 1}).start("When?")
    today, later = await knowledge_gap(run), await knowledge_gap(run, as_of="2999")

    first = await run.acquire(gap=today.id, source="guide", query="Stop  conditions?")
    again = await run.acquire(gap=later.id, source="guide", query="stop conditions")

    assert "2999-01-01" in first.evidence[0].detail
    assert (again.outcome, again.evidence[0].text, len(guide.queries)) == ("duplicate", STOP, 1)


@pytest.mark.parametrize(("reply", "options"), [(OSError(), {}), ([DOSE], {"volatile": True})])
@on_every_store
async def test_failures_and_live_sources_are_never_duplicates(runtime, reply, options):
    guide = ScriptedSource(reply)
    run = await runtime(sources={"guide": guide.config(**options)}).start("When?")
    gap = await knowledge_gap(run)
    await found(run, gap), await found(run, gap)
    assert len(guide.queries) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"query": " "}, "empty_query"),
        ({"query": "x" * 1001}, "query_too_long"),
        ({"query": "mail ann@example.com"}, "sensitive_data"),
        ({"query": "电话13812345678"}, "sensitive_data"),
        ({"query": "card 4111 1111 1111 1111"}, "sensitive_data"),
        ({"query": "id 11010519491231002X"}, "sensitive_data"),
        ({"query": "about ann LEE"}, "sensitive_data"),
        ({"params": {"topic": "+1 415 555 0100"}}, "sensitive_data"),
        ({"params": {"status": "draft"}}, "invalid_params"),
        ({"params": {"topic": 3}}, "invalid_params"),
        ({"source": "web"}, "unknown_source"),
        ({"gap": "G9"}, "unknown_gap"),
    ],
)
@on_every_store
async def test_the_envelope_of_a_query(runtime, change, cause):
    guide = ScriptedSource([DOSE])
    run = await runtime(sources={"guide": guide.config(params={"topic": {}})}).start(
        "When?", sensitive=["Ann Lee"]
    )
    await knowledge_gap(run)
    attempt = await run.acquire(**{"gap": "G1", "source": "guide", "query": "stop"} | change)
    assert (attempt.outcome, attempt.cause, guide.queries) == ("permission_denied", cause, [])
    assert (await run.result()).usage.attempts == 0


@on_every_store
async def test_a_cleared_source_may_see_personal_data(runtime):
    run = await runtime(
        sources={"guide": ScriptedSource([DOSE]).config(cleared_for_sensitive=True)}
    ).start("When?")
    assert await found(run, await knowledge_gap(run), query="ann@example.com")


@on_every_store
async def test_top_k_is_clamped_and_drafts_do_not_crowd_out_the_rest(runtime):
    passages = [{"text": "No.", "status": "draft"}] * 9 + [DOSE] * 9
    run = await runtime(sources={"guide": passages}, budget={"top_k": 2}).start("When?")
    attempt = await run.acquire(
        gap=(await knowledge_gap(run)).id, source="guide", query="x", top_k=50
    )
    traced = (await run.trace()).attempts[0]
    assert [each.admissible for each in attempt.evidence] == [False, False, True, True]
    assert (traced.requested_top_k, traced.top_k) == (50, 2)


@pytest.mark.parametrize(
    ("budget", "options", "critical", "cause"),
    [
        ({"attempts_per_gap": 1}, {}, True, "attempts_per_gap"),
        ({"attempts_per_gap": 2}, {}, False, "attempts_per_gap"),
        ({"attempts": 3, "reserved_for_critical": 2}, {}, False, "reserved_for_critical"),
        ({}, {"attempts": 1}, True, "attempts_per_source"),
        ({"attempts_per_channel": {"knowledge": 1}}, {}, True, "attempts_per_channel"),
        ({"risk_points": 5}, {"risk_points": 3}, True, "risk_points"),
        ({"money": "0.20"}, {"cost": "0.10"}, True, "money"),
        ({"characters": 10}, {}, True, "characters"),
    ],
)
@on_every_store
async def test_each_limit_allows_one_search_and_no_more(runtime, budget, options, critical, cause):
    run = await runtime(
        sources={"guide": ScriptedSource([DOSE]).config(**options)}, budget=budget
    ).start("When?")
    gap = await knowledge_gap(run, critical=critical)
    first, second = [await run.acquire(gap=gap.id, source="guide", query=query) for query in "ab"]
    assert (first.outcome, second.outcome, second.cause) == ("admitted", "budget_denied", cause)


@on_every_store
async def test_evidence_of_the_last_attempt_still_resolves_a_gap_stopped_for_budget(runtime):
    run = await runtime(sources={"guide": [STOP]}, budget={"attempts": 1}).start("When?")
    gap = await knowledge_gap(run)
    evidence = await found(run, gap)
    await found(run, gap, query="more")
    assert (await run.result()).gaps[0].stop_reason == "budget_exhausted"

    await run.resolve(gap=gap.id, answer=STOP, evidence=evidence)
    assert (await run.conclude(claims=[{"text": STOP, "evidence": evidence}])).outcome == "AUTO"


@on_every_store
async def test_free_commands_run_out_too_but_conclude_does_not(runtime):
    run = await runtime(budget={"commands": 2}).start("When?")
    replies = [await run.call("open_gap", {"question": q, "kind": "system_state"}) for q in "abc"]
    assert [each.refused and each.refused.code for each in replies] == [
        None,
        None,
        "budget_exhausted",
    ]
    assert (await run.conclude()).outcome == "ABSTAIN"


async def test_a_shared_channel_does_not_let_the_systems_facts_serve_as_the_users(runtime):
    sources = {
        name: ScriptedSource([]).config(channel="observation", fact_type=name.rstrip("s"))
        for name in ("users", "system")
    }
    run = await runtime(sources=sources).start("How am I?")
    assert (await run.open_gap(question="My pulse?", kind="user_information")).sources == ["users"]
