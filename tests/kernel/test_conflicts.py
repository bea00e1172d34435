import pytest
from support import codes, found, knowledge_gap, write

from evigate import Agent, Config
from evigate.testing import ScriptedJudge

LOW, HIGH = "The management fee is 0.30% a year.", "The management fee is 0.60% a year."
ASKED = "What is the management fee?"
REPOSTS = [{"text": f"{LOW} Read more on site {n}.", "document": f"site-{n}"} for n in "abc"]


def pair(low=None, high=None):
    return [
        {"text": LOW, "document": "factsheet", **(low or {})},
        {"text": HIGH, "document": "prospectus", **(high or {})},
    ]


async def claim(runtime, passages, question=ASKED, **config):
    """Cite the first passage only."""
    run = await runtime(sources={"guide": passages}, **config).start(question, as_of="2026-06-15")
    gap = await knowledge_gap(run, question)
    ids = await found(run, gap)
    await run.resolve(gap=gap.id, answer=LOW, evidence=ids[:1])
    return run, ids, [{"text": LOW, "evidence": ids[:1]}]


async def test_a_real_conflict_shows_both_sides_and_counts_no_votes(runtime):
    run, _, claims = await claim(runtime, pair() + REPOSTS)
    result = await run.conclude(claims=claims)
    assert result.outcome == "ABSTAIN" and "conflict" in codes(result) and not result.claims
    assert LOW in result.text and HIGH in result.text
    (conflict,) = (gap for gap in result.gaps if gap.kind == "conflict")
    assert conflict.critical and conflict.state == "unresolved"


async def test_copies_count_as_one_source_and_cannot_settle_a_conflict(runtime):
    low, high = pair()
    copies = [each | {"text": HIGH} for each in REPOSTS]
    run, ids, claims = await claim(runtime, [low, high, *copies])
    vote = await run.resolve(gap="G-conflict-1", answer=HIGH, evidence=ids[1:])
    assert vote.refused.code == "conflict_not_settled"
    assert "4 copies of one text" in (await run.conclude(claims=claims)).text


async def test_evidence_found_after_the_resolution_is_still_weighed(runtime):
    sources = {"guide": pair()[:1], "other": pair()[1:]}
    run = await runtime(sources=sources).start(ASKED)
    gap = await knowledge_gap(run, ASKED)
    ids = await found(run, gap)
    await run.resolve(gap=gap.id, answer=LOW, evidence=ids)
    await found(run, await knowledge_gap(run, "Anything else?", critical=False), "other")
    result = await run.conclude(claims=[{"text": LOW, "evidence": ids}])
    assert (result.outcome, result.withheld[0].reason) == ("ABSTAIN", "conflict")


async def test_a_future_rate_is_reported_apart_and_is_no_conflict(runtime):
    passages = pair({"effective_from": "2026-01-01"}, {"effective_from": "2026-07-01"})
    run, (table, notice), claims = await claim(runtime, passages)
    await run.reopen(gap="G1", reason="A notice changes the rate.", evidence=[notice])
    later = await knowledge_gap(run, ASKED, as_of="2026-07-01")
    await found(run, later)
    await run.resolve(gap=later.id, answer=HIGH, evidence=[notice])
    await run.resolve(gap="G1", answer=LOW, evidence=[table])
    result = await run.conclude(claims=[*claims, {"text": HIGH, "evidence": [notice]}])
    assert result.outcome == "AUTO" and all(gap.kind != "conflict" for gap in result.gaps)
    assert result.text.startswith(LOW) and f"In effect from 2026-07-01: {HIGH}" in result.text


@pytest.mark.parametrize(
    ("field", "question", "outcome"),
    [("subject", ASKED, "ALLOW_DEGRADED"), ("basis", ASKED, "ALLOW_DEGRADED")],
)
async def test_another_subject_or_basis_explains_it_and_the_answer_says_so(
    runtime, field, question, outcome
):
    run, _, claims = await claim(runtime, pair({field: "retail"}, {field: "wholesale"}), question)
    result = await run.conclude(claims=claims)
    assert (result.outcome, codes(result)) == (outcome, ["other_case"])
    assert f"another {field} (wholesale): “{HIGH}”" in result.text


@pytest.mark.parametrize(
    ("conflicts", "low", "high", "outcome"),
    [
        ({"policy": "hierarchy", "hierarchy": ["fact*"]}, {}, {}, "AUTO"),
        ({"policy": "hierarchy", "hierarchy": ["prospectus"]}, {}, {}, "ABSTAIN"),
        ({"policy": "grade"}, {"grade": "A"}, {"grade": "C"}, "AUTO"),
        ({"policy": "grade"}, {"grade": "A"}, {}, "ABSTAIN"),
        ({"policy": ["grade", "review"]}, {"grade": "B"}, {"grade": "B"}, "ESCALATE"),
        ({"policy": "later_effective"}, {"published": "2026"}, {"published": "2020"}, "ABSTAIN"),
    ],
)
async def test_policies(runtime, conflicts, low, high, outcome):
    run, _, claims = await claim(runtime, pair(low, high), conflicts=conflicts)
    result = await run.conclude(claims=claims)
    assert result.outcome == outcome
    assert outcome != "AUTO" or f"“{HIGH}”" in result.text  # the loser stays in sight


@pytest.mark.parametrize(("policy", "said"), [("later_effective", [HIGH]), ("unresolved", [])])
async def test_across_sources_a_later_date_wins_only_by_policy(agent, policy, said):
    low, high = pair({"effective_from": "2025-01-01"}, {"effective_from": "2026-01-01"})
    made = agent(
        "local", judge="quote", sources={"a": [low], "b": [high]}, conflicts={"policy": policy}
    )
    assert [each.text for each in (await made.ask(ASKED)).claims] == said


async def test_the_user_can_be_asked_which_holds(agent):
    made = agent("local", judge="quote", sources={"a": pair()}, conflicts={"policy": "ask_user"})
    waiting = await made.ask(ASKED)
    assert LOW in waiting.pending[0].prompt and HIGH in waiting.pending[0].prompt
    result = await made.resume(waiting.run_id, answer="2")
    assert [each.text for each in result.claims] == [HIGH] and "you chose another" in result.text


async def test_a_judge_that_cannot_compare_lets_nothing_through(runtime):
    run, _, claims = await claim(
        runtime, pair(), judge=ScriptedJudge(compares=RuntimeError("down"))
    )
    assert (await run.conclude(claims=claims)).withheld[0].reason == "not_checked"


def ask(question, first, second, max_risk=None, **more):
    write("docs/a.md", first), write("docs/b.md", second)
    with Agent(Config.from_dict({}), docs="docs", max_risk=max_risk) as agent:
        return agent.ask_sync(question, **more)


@pytest.mark.parametrize(
    ("question", "first", "second"),
    [
        (
            "How long is the notice period?",
            "The notice period is 30 days.",
            "The notice period is two months.",
        ),
        (
            "How long is the notice period?",
            "The notice period is 30 days.",
            "Staff must serve a notice period of 60 days before they leave.",
        ),
        (
            "Who approves refunds?",
            "Refunds are approved by the finance team.",
            "Refunds are approved by the support manager.",
        ),
        ("年假有多少天？", "员工每年有10天年假。", "员工每年有15天年假。"),
    ],
)
def test_the_local_planner_never_picks_one_of_two_values(question, first, second):
    result = ask(question, first, second)
    assert result.outcome == "ABSTAIN" and first in result.text and second in result.text


@pytest.mark.parametrize(("as_of", "days"), [("2025-06-01", "30 days"), ("2026-06-01", "60 days")])
def test_dated_versions_give_the_one_in_effect(as_of, days):
    versions = (
        f"Effective date: {year}-01-01\n\nThe notice period is {n} days."
        for year, n in ((2025, 30), (2026, 60))
    )
    result = ask("How long is the notice period?", *versions, as_of=as_of)
    assert result.outcome == "AUTO" and [each.text for each in result.claims] == [
        f"The notice period is {days}."
    ]


def test_a_question_that_names_its_class_meets_no_conflict():
    result = ask(
        "What is the management fee of Class A?",
        "The management fee of Class A is 0.60%.",
        "The management fee of Class C is 0.30%.",
    )
    assert result.outcome == "AUTO" and "0.60%" in result.text


@pytest.mark.parametrize(
    ("question", "first", "second"),
    [
        (
            "What is the daily limit?",
            "The daily ATM limit is $500.",
            "The daily deposit limit is $5,000.",
        ),
        (
            "What is the annual fee?",
            "# Gold Card\n\n- The annual fee is $200.",
            "# Bronze Card\n\n- The annual fee is $50.",
        ),
        ("每日限额是多少？", "每日取款限额是2万元。", "每日转账限额是5万元。"),
    ],
)
def test_another_quantity_or_product_is_shown_beside_the_answer_and_is_no_conflict(
    question, first, second
):
    result = ask(question, first, second, max_risk=0.2)
    assert (result.outcome, codes(result)) == ("ALLOW_DEGRADED", ["other_case"])
    assert all(text.rpartition("- ")[2] in result.text for text in (first, second))


def test_one_sentence_with_two_values_is_a_conflict_whatever_the_titles():
    result = ask(
        "How long is the notice period?",
        "# Staff handbook\n\nThe notice period is 30 days.",
        "# Questions for HR\n\nThe notice period is 60 days.",
    )
    assert result.outcome == "ABSTAIN" and "conflict" in codes(result)
