import io
import json
import signal
from decimal import Decimal
from pathlib import Path

import pytest
from provider import CUT, HANG, calls, fails, says
from support import (
    CONCLUDE,
    DOSE,
    HANDBOOK,
    OPEN,
    QUESTION,
    RESOLVE,
    ROOT,
    SEARCH,
    STOP,
    codes,
    evigate,
    one_clear_line,
    spawn,
    wait_for,
    write,
)

from evigate import Agent, UsageError
from evigate.testing import ScriptedJudge, ScriptedModel, ScriptedSource

GOOD = [calls(OPEN), calls(SEARCH), calls(RESOLVE, CONCLUDE)]
ASK = [
    (
        "open_gap",
        {"question": "Which shoulder hurts?", "kind": "user_information", "rationale": "r"},
    ),
    ("ask_user", {"gap": "G2", "question": "Which shoulder hurts?"}),
]


@pytest.fixture
def mocked(agent, provider):
    return lambda **config: agent(
        "openai:mock", sources={"guide": [STOP]}, judge=ScriptedJudge(), **config
    )


async def test_a_simple_question_takes_three_calls_and_shows_their_cost(mocked, provider):
    provider.replies = list(GOOD)
    result = await mocked(agent={"price": {"input": 1, "output": 10}}).ask(QUESTION)
    assert (result.outcome, result.usage.model_calls, result.usage.tokens) == ("AUTO", 3, 3000)
    assert result.usage.money == Decimal("0.0057")
    assert all(
        QUESTION in request["messages"][1]["content"] and request["max_tokens"]
        for request in provider.requests
    )
    assert b"sk-test" not in b"".join(file.read_bytes() for file in Path().glob("runs.db*"))


async def test_a_model_is_told_which_sources_serve_which_gaps(agent):
    model = ScriptedModel(OPEN, SEARCH, [RESOLVE, CONCLUDE])
    sources = {"guide": [STOP], "records": ScriptedSource().config(channel="profile")}
    await agent(model, sources=sources).ask(QUESTION)
    assert '"records":{"for_gaps_of_kind":["user_information"]}' in model.prompts[0].turns[0].text
    assert '"sources":["guide"]' in model.prompts[1].turns[-1].text


@pytest.mark.parametrize(
    "trouble",
    [
        fails(429, "slow down", **{"Retry-After": 1, "retry-after-ms": None}),
        fails(500, "oops"),
        CUT,
        calls(("acquire", '{"gap": "G1", "sour'), finish="length"),
        calls(("acquire", "{not json")),
        calls(("acquire", '{"top_k": %s}' % ("9" * 5000))),
        says(""),
    ],
)
async def test_passing_trouble_ends_in_a_retry(mocked, provider, trouble):
    provider.replies = [GOOD[0], trouble, *GOOD[1:]]
    assert (await mocked().ask(QUESTION)).outcome == "AUTO"


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (fails(401, "Incorrect API key: sk-test-0123456789"), "check the API key"),
        (fails(429, "slow down"), "HTTP 429"),
        (fails(500, "oops"), "HTTP 500"),
        (CUT, "no usable reply"),
        (says("Stop the exer", finish="length"), "cut off twice"),
        (
            fails(400, "This model's maximum context length is 4096 tokens"),
            "does not fit the context",
        ),
    ],
)
async def test_lasting_trouble_is_a_clear_fault_and_the_run_resumes(
    mocked, provider, trouble, words
):
    provider.replies = [*GOOD[:2], trouble]
    failed = await mocked().ask(QUESTION)
    provider.replies = GOOD[2:]
    resumed = await mocked().resume(failed.run_id)

    assert (failed.status, failed.outcome) == ("failed", None)
    assert words in failed.text and "\n" not in failed.text and "sk-test" not in failed.text
    assert (resumed.outcome, resumed.usage.attempts) == ("AUTO", 1)


async def test_an_overflow_is_retried_with_earlier_results_shortened(agent, provider):
    provider.replies = [
        *GOOD[:2],
        calls(RESOLVE),
        fails(400, "context length exceeded"),
        calls(CONCLUDE),
    ]
    long = agent("openai:mock", sources={"guide": [STOP, "Words. " * 500]}, judge=ScriptedJudge())
    assert (await long.ask(QUESTION)).outcome == "AUTO"
    assert len(str(provider.requests[-1])) < len(str(provider.requests[-2])) - 2000


async def test_an_overflow_by_the_newest_result_is_retried_too(agent, provider):
    provider.replies = [*GOOD[:2], fails(400, "context length exceeded"), GOOD[2]]
    long = agent("openai:mock", sources={"guide": [STOP, "Words. " * 500]}, judge=ScriptedJudge())
    assert (await long.ask(QUESTION)).outcome == "AUTO"


@pytest.mark.parametrize(
    "first", [says("Just stop whenever."), fails(400, "mock does not support tools")]
)
async def test_a_model_without_tools_is_governed_like_any_other(agent, provider, first):
    provider.replies = [
        first,
        says("Sure! You must stop the exercise if you feel sharp pain [1].\nThen rest for 3 days."),
    ]
    result = await agent("openai:mock", sources={"guide": [DOSE, STOP]}).ask(QUESTION)
    assert STOP in provider.requests[1]["messages"][1]["content"]
    assert (result.outcome, [each.excerpt for each in result.citations]) == (
        "ALLOW_DEGRADED",
        [STOP],
    )
    assert [each.text for each in result.withheld] == ["Then rest for 3 days."]


@pytest.mark.parametrize("budget", [{"tokens": 100}, {"tokens": 11_000}, {"money": "0.011"}])
async def test_tokens_and_money_are_never_overspent(mocked, provider, budget):
    provider.replies = [calls(("open_gap", OPEN[1] | {"question": f"Why {n}?"})) for n in range(40)]
    result = await mocked(budget=budget, agent={"price": {"input": 1, "output": 1}}).ask(QUESTION)
    ((name, limit),) = budget.items()
    assert getattr(result.usage, name) <= Decimal(limit)
    assert result.outcome == "ABSTAIN" and "cut_short" in codes(result)


async def test_a_money_budget_needs_a_price(mocked):
    with pytest.raises(UsageError, match=r"agent\.price"):
        await mocked(budget={"money": 1}).ask(QUESTION)


@pytest.fixture
def project():
    write("docs/guide.md", STOP)
    write(
        "evigate.toml",
        'agent = { model = "openai:mock", judge = "quote" }\nsources.guide = { type = "documents", path = "docs" }',
    )


def test_it_resumes_in_another_process_after_a_question(project, provider, cli):
    reply = "resolve", {"gap": "G2", "answer": "The left.", "evidence": ["{U2}"]}
    provider.replies = [calls(OPEN, SEARCH, *ASK, CONCLUDE), calls(RESOLVE, reply, CONCLUDE)]
    assert cli("ask", QUESTION, "--json").json()["status"] == "waiting"

    result = evigate("resume", "last", "--answer", "The left.")

    assert [gap["state"] for gap in result["gaps"]] == ["resolved"] * 2
    assert (result["usage"]["attempts"], len(provider.requests)) == (1, 2)
    assert "The left." in json.dumps(provider.requests[1])


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes_after_an_interruption_without_repeating_work(project, provider, cli, sign):
    provider.replies = [*GOOD[:2], HANG, GOOD[2]]
    with spawn("ask", QUESTION) as process:
        wait_for(lambda: len(provider.requests) == 3)
        process.send_signal(sign)

    result = cli("resume", "last", "--json").json()

    assert (result["claims"][0]["text"], result["usage"]["attempts"]) == (STOP, 1)
    assert len(provider.requests) == 4 and result["usage"]["tokens"] > 3000


@pytest.mark.parametrize(
    ("model", "words"),
    [("gpt-5", "like openai:gpt-"), ("nobody:x", "not usable"), ("anthropic:claude-x", "ANTHROPIC_API_KEY"),
     ("google:gemini-x", "GOOGLE_API_KEY"), ("openai:gpt-5", "OPENAI_API_KEY")],
)  # fmt: skip
def test_a_model_that_cannot_be_used_gets_one_clear_line(cli, monkeypatch, model, words):
    for name in (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "GOOGLE_API_KEY",
        "GEMINI_API_KEY",
        "OPENAI_API_KEY",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    one_clear_line(cli("ask", "Why?", "--docs", HANDBOOK, "--model", model), words)


def test_a_chat_remembers_what_was_said_and_a_red_flag(cli, monkeypatch):
    often = "How often should I do the pendulum exercise?"
    lines = [
        "hello",
        often,
        "no",
        "Go gently.",
        "yes",  # a small model cannot tell that this was a clearance, so it is asked outright
        often,
        "Now my hand is numb.",
        "No numbness now. " + often,
        "thanks",
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))

    done = cli("chat", "--config", ROOT / "examples/clinic/evigate.toml", "--json")

    results = [json.loads(line) for line in done.out.splitlines()]
    assert [each["outcome"] for each in results] == ["AUTO"] * 3 + ["ESCALATE"] * 3
    assert results[0]["reasons"][0]["code"] == "no_question"
    assert done.err.count("numbness in your arm") == done.err.count("What has your clinician") == 1


async def test_the_clinic_runs_under_a_model_too(tmp_path):

    dose = "Do the pendulum exercise twice a day for six weeks."
    question = "I have no numbness. How often should I do the pendulum exercise?"
    model = ScriptedModel(
        [
            (
                "ask_user",
                {
                    "gap": "G-clearance",
                    "question": "What has your clinician told you about exercising?",
                },
            )
        ],
        [
            ("resolve", {"gap": "G-clearance", "answer": "Go gently.", "evidence": ["{U2}"]}),
            ("open_gap", OPEN[1] | {"question": "How often do I do the pendulum exercise?"}),
            (
                "acquire",
                {
                    "gap": "G1",
                    "source": "guidelines",
                    "query": "pendulum twice a day for six weeks",
                },
            ),
        ],
        dose,
    )
    replies = iter(["Go gently.", "yes"])
    with Agent(
        ROOT / "examples/clinic/evigate.toml", model=model, ask_user=lambda _: next(replies)
    ) as clinic:
        result = await clinic.ask(question)
    assert (result.outcome, result.citations[0].version, result.usage.user_questions) == (
        "AUTO",
        "v3",
        1,
    )
