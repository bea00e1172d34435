import re

import pytest
from support import HANDBOOK, python, write

from evigate import Agent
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

    def ask(question, max_risk=None):
        with Agent(docs=["docs", HANDBOOK], max_risk=max_risk) as agent:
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
    assert ask(question, max_risk=0.15) == [answer] and ask(question) in ([answer], [])


ORDINARY = {
    "How many vacation days do I get?": "25 days",
    "When are expenses paid?": "next monthly salary",
    "When do I need a doctor's note?": "fourth day",
    "Who gets my laptop when I leave?": "office manager",
    "How much can I spend on a hotel?": "180 euros",
    "Can I carry over unused leave?": "5 unused days",
    "What is the deadline for receipts?": "within 30 days",
    "在家上班有网费补贴吗？": "100元",
}


@pytest.mark.parametrize(("max_risk", "answered"), [(None, 4), (0.15, 6)])
def test_ordinary_questions_about_the_handbook_are_answered_or_shown(max_risk, answered):
    with Agent(docs=HANDBOOK, max_risk=max_risk) as agent:
        results = {words: agent.ask_sync(question) for question, words in ORDINARY.items()}
    for words, result in results.items():
        assert words in (result.claims[0].text if result.claims else result.nearest[0].excerpt)
    assert sum(result.outcome == "AUTO" for result in results.values()) >= answered


NOTES = """The overtime rate is 25 euros an hour.

The sixth week of every quarter, just before planning, is a hack week.

We subsidize a desk in a co-working space, up to 200 euros a month.
"""


@pytest.mark.parametrize(
    ("question", "words"),
    [("What is the overtime rate?", "25 euros"), ("When is hack week?", "sixth week")],
)
def test_a_plain_question_about_a_small_file(question, words):
    with Agent(docs=write("notes.txt", NOTES)) as agent:
        assert words in agent.ask_sync(question).claims[0].text


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How tall is the K9 ladder?", "The K9 ladder is 3 metres tall."),
        ("How much does the K9 ladder weigh?", None),
        ("How much does the K9 Max ladder weigh?", "The K9 Max ladder weighs 12 kg."),
        ("How many parking spaces does band 2 get?", "Band: 2; Parking spaces: 4"),
        ("How many parking spaces does band 7 get?", None),
        ("三类会员的年费是多少？", "会员: 三类; 年费: 300元"),
        (
            "What is the deposit for class B boats?",
            "2. The deposit for class B boats is 80 pounds.",
        ),
        ("游泳池有多深？", "The swimming pool is 2 metres deep."),
        ("How many books does the reading room have?", "阅览室共有九千本书。"),
    ],
)
def test_near_twins_are_told_apart_and_do_not_disagree(question, answer):
    write("docs/k9.md", "# K9 ladder\n\nThe K9 ladder is 3 metres tall.")
    write("docs/max.md", "The K9 Max ladder is 5 metres tall.\n\nThe K9 Max ladder weighs 12 kg.")
    write("docs/bands.csv", "Band,Parking spaces\n1,2\n2,4\n3,6\n")
    write("docs/会员.csv", "会员,年费\n一类,100元\n二类,200元\n三类,300元\n")
    write(
        "docs/boats.md",
        "# Small\n\n1. The deposit for class A boats is 50 pounds.\n\n"
        "# Large\n\n2. The deposit for class B boats is 80 pounds.",
    )
    write("docs/pool.md", "The swimming pool is 2 metres deep.")
    write("docs/阅览室.md", "阅览室共有九千本书。")
    with Agent(docs="docs") as agent:
        result = agent.ask_sync(question)
    assert [claim.text for claim in result.claims][:1] == ([answer] if answer else [])
    assert result.outcome == ("AUTO" if answer else "ABSTAIN")


def test_an_answer_has_its_command_its_address_and_no_markup():
    write(
        "docs/backup.md",
        "---\nurl: https://example.com/backup\n---\n# Backups\n\nTo **restore** a backup, run "
        "[the script](../bin/restore) as `root`:\n\n```sh\nrestore --latest\n```\n",
    )
    with Agent(docs="docs") as agent:
        result = agent.ask_sync("How do I restore a backup?")
    assert (
        result.claims[0].text
        == "To restore a backup, run the script as root:\n\n    restore --latest"
    )
    assert result.citations[0].url == "https://example.com/backup" in result.text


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


@pytest.mark.parametrize(
    ("fact", "question", "held", "other"),
    [
        ("Python 3.7.0 final was released on 2018-06-27.", "When was Python {} final released?", "3.7.0", "3.12.0"),
        ("The XR-200 pump has a maximum pressure of 12 bar.", "What is the maximum pressure of the {} pump?", "XR-200", "XR-300"),
        ("The XR-200 pump has a maximum pressure of 12 bar.", "What is the {} pressure of the XR-200 pump?", "maximum", "minimum"),
        ("Revenue in 2023 was 4 million euros.", "What was revenue in {}?", "2023", "2024"),
        ("Error E1042 means that the disk is full.", "What does error {} mean?", "E1042", "E1043"),
        ("The hotel cap in Berlin is 150 euros a night.", "What is the hotel cap in {}?", "Berlin", "Munich"),
    ],
)  # fmt: skip
def test_one_word_tells_an_answer_from_a_near_miss(ask, fact, question, held, other):
    write("docs/fact.md", fact)
    assert (ask(question.format(held)), ask(question.format(other))) == ([fact], [])


def test_a_passage_that_agrees_does_not_weaken_the_answer(ask):
    write("docs/vpn.md", "# VPN\n\nThe VPN client is maintained by the Osprey team.")
    write(
        "docs/teams.md",
        "# Teams\n\nOsprey looks after the office network and maintains the VPN client.",
    )
    assert "Osprey" in " ".join(ask("Who maintains the VPN client?"))


def test_each_part_of_a_question_gets_its_answer(ask):
    answers = " ".join(ask("How long is the notice period, and when do carried-over days expire?"))
    assert "30 days" in answers and "31 March" in answers


def test_max_risk_trades_answers_for_safety():
    def answers(max_risk):
        questions = ["When is a doctor's note required?", "Who gets my laptop when I leave?", "Can I claim for wine?",
                     "When are expenses paid?", "How early do I ask for holidays?"]  # fmt: skip
        with Agent(docs=HANDBOOK, max_risk=max_risk) as agent:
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


@pytest.mark.parametrize(
    ("follow_up", "answer"),
    [
        ("How long is a sabbatical?", None),
        ("What about part-time employees?", None),
        ("And for contractors?", None),
        ("And can I carry them over?", "5 unused days"),
        ("How long is the notice period?", "30 days"),
    ],
)
def test_an_earlier_turn_makes_no_wrong_answer(follow_up, answer):
    with Agent(docs=HANDBOOK) as agent:
        first = agent.ask_sync("How many days of annual leave do I get?", conversation="c")
        result = agent.ask_sync(follow_up, conversation="c")
    assert "25 days" in first.claims[0].text
    assert answer in result.claims[0].text if answer else (result.nearest and not result.claims)


def test_a_refusal_begins_with_the_draft_that_matches_and_omits_one_that_does_not(cli):
    with Agent(docs=HANDBOOK) as agent:
        held = agent.ask_sync("How long is a sabbatical?").text
        beside = agent.ask_sync("How many weeks of parental leave are paid in Spain?")
    assert held.index("sabbatical-draft.md: its status is draft") < held.index("Closest passages")
    assert "sabbatical" not in beside.text and "sabbatical" in cli("trace", beside.run_id).out


def test_english_questions_on_english_documents_load_no_multilingual_model():
    script = """
from evigate import Agent
from evigate.inference import encoder

loaded, load = set(), encoder.Encoder.__init__
encoder.Encoder.__init__ = lambda self, name, *more: loaded.add(str(name)) or load(self, name, *more)
with Agent(docs="docs") as agent:
    for question in "What is the overtime rate?", "What are the overtime rate and the bonus?", "Why?":
        agent.ask_sync(question, conversation="c")
print(*loaded)
"""
    write("docs/notes.txt", NOTES + "\nAsk Wang Wei (王伟) at reception for a desk.")
    loaded = python("-c", script).out.lower()
    assert "squad2" in loaded and not re.search("multilingual|mmarco", loaded)


def test_a_name_is_told_from_a_longer_one_also_in_a_follow_up():
    for name, months, space in ("Aero 8", 6, 30), ("Aero 8 Plus", 12, 50):
        care = f"Clean the water filter every {months} months. Keep {space} cm of space behind it."
        write(f"docs/{name}.md", f"# {name} heat pump\n\n## Care\n\n{care}")
    with Agent(docs="docs") as agent:
        first = agent.ask_sync(
            "How often should I clean the water filter on the Aero 8?", conversation="c"
        )
        second = agent.ask_sync("And the Plus?", conversation="c")
    assert (first.outcome, first.claims[0].text) == (
        "AUTO",
        "Clean the water filter every 6 months.",
    )
    assert "12 months" in (second.claims[0].text if second.claims else second.nearest[0].excerpt)
