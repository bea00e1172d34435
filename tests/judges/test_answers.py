import pytest
from support import HANDBOOK, write

from evigate import Agent, Config
from evigate.testing import ScriptedSource

RUNBOOK = """# {name}

## Meaning

The {thing} is unwell.

## Diagnosis

- Read the logs of the {thing}.
- Look at recent changes.

## Mitigation

Roll back the {thing}.
"""
FEES = "Plan,Monthly price,Seats\nStarter,$9,3\nTeam,$49,20\nBusiness,$199,100\n"
STYLE = """# Style

## Lines

Limit all lines to a maximum of 79 characters. However, links may be longer.
"""


@pytest.fixture
def ask():
    write("docs/a.md", RUNBOOK.format(name="QueueWorkerStalled", thing="worker"))
    write("docs/b.md", RUNBOOK.format(name="QueueBrokerDown", thing="broker"))
    write("docs/plans.csv", FEES)
    write(
        "docs/faq.md",
        "# FAQ\n\n**Q: Can I use my own laptop?**\nA: No.\n\nQ: Who resets passwords?\nA: The helpdesk.",
    )
    write("docs/style.md", STYLE)

    def ask(question, max_risk=0.1):
        with Agent(
            Config.from_dict({"agent": {"max_risk": max_risk}}), docs=["docs", HANDBOOK]
        ) as agent:
            return [claim.text for claim in agent.ask_sync(question).claims]

    return ask


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How do I fix QueueWorkerStalled?", "Roll back the worker."),
        ("what does QueueBrokerDown mean", "The broker is unwell."),
        (
            "queue broker down, what should I check?",
            "- Read the logs of the broker.\n- Look at recent changes.",
        ),
        (
            "What is the monthly price of the Team plan?",
            "Plan: Team; Monthly price: $49; Seats: 20",
        ),
        (
            "What is the maximum line length?",
            "Limit all lines to a maximum of 79 characters. However, links may be longer.",
        ),
    ],
)
def test_the_answer_fits_the_question(ask, question, answer):
    assert ask(question, max_risk=0.2) == [answer]  # the default declines most paraphrases


def test_how_do_i_gets_the_whole_list(ask):
    (answer,) = ask("How do I request leave?")
    assert answer.startswith("To request leave:") and answer.endswith("before you book travel.")


@pytest.mark.parametrize(
    "question",
    ["How do I fix QueueDiskFull?", "How do I fix the queue?", "What is the monthly price of the Enterprise plan?",
     "How much storage does the Team plan have?", "远程办公的交通补贴是多少？"],
)  # fmt: skip
def test_a_near_miss_is_not_answered(ask, question):
    assert ask(question) == []


def test_each_part_of_a_question_gets_its_answer(ask):
    answers = " ".join(ask("How long is the notice period, and when do carried-over days expire?"))
    assert "30 days" in answers and "31 March" in answers


def test_max_risk_trades_answers_for_safety():
    def answers(max_risk):
        questions = ["When is a doctor's note required?", "Who gets my laptop when I leave?", "Can I claim for wine?",
                     "When are expenses paid?", "How early do I ask for holidays?"]  # fmt: skip
        with Agent(Config.from_dict({"agent": {"max_risk": max_risk}}), docs=HANDBOOK) as agent:
            return sum(agent.ask_sync(question).outcome == "AUTO" for question in questions)

    assert answers(0.02) < answers(0.3)


def test_a_question_from_an_faq_gets_its_own_answer(ask):
    assert ask("Can I use my own laptop?") == ["A: No."]


@pytest.mark.parametrize(
    ("question", "outcome"),
    [
        ("What is my first meeting tomorrow?", "ALLOW_DEGRADED"),
        ("What is my blood type?", "ABSTAIN"),
    ],
)
async def test_a_record_that_the_reader_cannot_read_is_delivered_with_its_doubt(
    runtime, question, outcome
):
    row = "Design review is on 2027-01-04 09:00."
    calendar = ScriptedSource([row]).config(channel="profile", description="The user's meetings.")
    run = (await runtime(judge="local", sources={"calendar": calendar}).start(question)).acting_as(
        "model"
    )
    await run.open_gap(question=question, kind="user_information", rationale="Asked.")
    cited = [(await run.acquire(gap="G1", source="calendar", query="all")).evidence[0].id]
    await run.resolve(gap="G1", answer=row, evidence=cited)
    assert (await run.conclude(claims=[{"text": row, "evidence": cited}])).outcome == outcome
