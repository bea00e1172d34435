"""Each mock enforces a rule of the real service, so that a wrong request fails."""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest
from provider import calls, fails, says
from pydantic_ai.models import known_model_names
from servers import imitating
from support import CONCLUDE, OPEN, QUESTION, RESOLVE, ROOT, SEARCH, STOP, python, settled, write

from evigate import Config, UsageError
from evigate.testing import ScriptedJudge

TURNS = [[OPEN], [SEARCH], [RESOLVE, CONCLUDE]]
GOOD = [calls(*turn) for turn in TURNS]


@pytest.fixture
def ask(agent):
    async def run(model, judge=None, passages=(STOP,), budget=None, **settings):
        made = agent(
            model,
            sources={"guide": list(passages)},
            judge=judge or ScriptedJudge(),
            agent=settings,
            budget=budget or {},
        )
        return await made.ask(QUESTION)

    return run


def tagged(reply, request):
    tag = re.search(r"U1-(\w{6})", json.dumps(request))
    return json.loads(json.dumps(reply).replace("{E1.1}", f"E1.1-{tag and tag[1]}"))


def test_the_models_that_we_name_are_current():
    files = [*ROOT.glob("README*"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
    text = " ".join(file.read_text("utf-8") for file in (*files, *ROOT.glob("src/**/*.py")))
    named = set(re.findall(r"\b(?:openai|anthropic|google):[a-z]+-[\w.-]*\w", text))
    assert len(named) >= 3 and named <= set(known_model_names())


async def test_anthropic_gets_one_prefix_with_cache_control_and_its_thinking_back(ask, monkeypatch):
    seen = []

    def bare(value):
        if isinstance(value, dict):
            return {key: bare(x) for key, x in value.items() if key != "cache_control"}
        return list(map(bare, value)) if isinstance(value, list) else value

    def anthropic(path, body, headers):
        now = bare([body["system"], body["tools"], *body["messages"]])
        if seen and now[: len(seen[-1])] != seen[-1]:
            return 400, {"error": {"message": "thinking is bound to another prefix"}}
        if "cache_control" not in json.dumps(body) or json.dumps(now).count("signed") != len(seen):
            return 400, {"error": {"message": "no cache control, or thinking was dropped"}}
        seen.append(now)
        used = [
            {"type": "tool_use", "id": f"t{len(seen)}{name}", "name": name, "input": args}
            for name, args in TURNS[len(seen) - 1]
        ]
        thought = {"type": "thinking", "thinking": "So.", "signature": "signed"}
        usage = {"input_tokens": 900, "output_tokens": 100}
        reply = {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "usage": usage,
        }
        return 200, tagged(reply | {"content": [thought, *used], "stop_reason": "tool_use"}, body)

    with imitating(anthropic) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
        result = await ask("anthropic:claude-sonnet-5-5")
    assert result.outcome == "AUTO", result.text
    assert result.usage.money > 0 == result.usage.unpriced_tokens


async def test_google_is_retried(ask, monkeypatch):
    script = [None, *TURNS]

    def google(path, body, headers):
        if (turn := script.pop(0)) is None:
            return 503, {"error": {"code": 503, "message": "overloaded", "status": "UNAVAILABLE"}}
        parts = [{"functionCall": {"name": name, "args": args}} for name, args in turn]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        return 200, tagged({"candidates": [candidate], "modelVersion": "gemini-3.8-flash"}, body)

    with imitating(google) as url:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", url)
        monkeypatch.setenv("GOOGLE_API_KEY", "test")
        result = await ask("google:gemini-3.8-flash")
    assert result.outcome == "AUTO", result.text


async def test_a_reasoning_model_behind_a_gateway_can_use_the_responses_api(ask, monkeypatch):
    script = list(TURNS)

    def gateway(path, body, headers):
        if path != "/v1/responses":
            said = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead."
            return 400, {"error": {"message": said}}
        output = [
            {"type": "function_call", "call_id": name, "name": name, "arguments": json.dumps(args)}
            for name, args in script.pop(0)
        ]
        reply = {"id": "r", "object": "response", "created_at": 1, "model": body["model"]}
        return 200, tagged(reply | {"status": "completed", "output": output}, body)

    with imitating(gateway) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        refused = await ask("openai:gpt-6.1-terra")
        result = await ask("openai-responses:gpt-6.1-terra")
    assert refused.status == "failed" and "openai-responses:gpt-6.1-terra" in refused.text
    assert result.outcome == "AUTO", result.text


@pytest.mark.parametrize(
    ("context", "lists_it"),
    [(2048, True), (4096, True), (4096, False), (16384, True), (16384, False)],
)
async def test_a_prompt_that_ollama_cuts_stops_the_run(ask, monkeypatch, context, lists_it):
    script, cut = list(GOOD), []

    def ollama(path, body, headers):
        if path == "/api/ps":
            loaded = {"models": [{"name": "qwen3:latest", "context_length": context}]}
            return (200, loaded) if lists_it else (404, {})
        system, *messages = body["messages"]
        cut.append(len(json.dumps([system, body["tools"], messages])) // 4 > context)
        while (tokens := len(json.dumps([system, body["tools"], messages])) // 4) > context:
            if len(messages) == 1:
                tokens = context - 20
                break
            del messages[0]
        usage = {"prompt_tokens": tokens, "completion_tokens": 40, "total_tokens": tokens + 40}
        return 200, tagged((script.pop(0) if script else GOOD[-1])[1] | {"usage": usage}, body)

    with imitating(ollama) as url:
        monkeypatch.setenv("OLLAMA_BASE_URL", f"{url}/v1")
        result = await ask("ollama:qwen3", passages=[STOP, *(f"Rest {n}. " * 300 for n in "abcd")])
    # A reply to a cut prompt is never used. Shorter results may fit; otherwise the run stops.
    assert (result.outcome == "AUTO") == (not cut[-1]), result.text
    assert ("OLLAMA_CONTEXT_LENGTH=16384" in result.text) == cut[-1]
    assert (cut[0], any(cut)) == (context == 2048, context <= 4096)


async def test_planner_and_judge_have_settings_of_their_own(ask, monkeypatch):
    script, judged = list(GOOD), []

    def server(path, body, headers):
        if body["tools"][0]["function"]["name"] != "report":
            sent = body["reasoning_effort"], body["top_k"], body["max_tokens"], headers["X-Key"]
            assert sent == ("high", 5, 4096, "open-sesame")
            return 200, tagged(script.pop(0)[1], body)
        judged.append((body["reasoning_effort"], body["max_tokens"], headers["X-Key"]))
        return says("", finish="length")[:2]

    planner = {
        "openai_reasoning_effort": "high",
        "extra_body": {"top_k": 5},
        "extra_headers": {"X-Key": "${GATE}"},
    }
    with imitating(server) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        monkeypatch.setenv("GATE", "open-sesame")
        result = await ask(
            "openai:mock",
            judge="openai:mock",
            model_settings=planner,
            judge_settings={"openai_reasoning_effort": "low", "max_tokens": 300},
        )
    assert judged == [("low", 300, None)]
    assert result.status == "failed" and "cut off at 300 tokens" in result.text
    assert "agent.judge_settings" in result.text and result.usage.tokens % 1000 == 0
    assert b"open-sesame" not in b"".join(file.read_bytes() for file in Path().glob("runs.db*"))


async def test_settings_are_checked_and_are_in_the_id_without_their_headers(ask, provider):
    def named(**settings):
        return Config.from_dict({"agent": {"model": "openai:x", "model_settings": settings}}).id

    assert named() == named(extra_headers={"a": "b"}) != named(thinking="low")
    with pytest.raises(UsageError, match=r"agent\.model_settings\.thinkng.*'thinking'"):
        await ask("openai:mock", model_settings={"thinkng": "low"})


async def test_a_verifier_that_is_cut_off_says_so(runtime, provider):
    supports = calls(("report", {"items": [{"item": 1, "label": "supports"}]}))
    provider.replies = [supports, says("{", finish="length")]
    run, evidence = await settled(runtime(judge="openai:mock", sources={"guide": [STOP]}))
    result = await run.conclude(claims=[{"text": STOP, "evidence": evidence[:1]}])
    assert result.verdict == "LOW_CONFID" and "cut off" in result.text


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (says(None, finish="content_filter"), "content filter"),
        (says(None, refusal="I cannot help with that."), "I cannot help with that."),
        (fails(400, "Unsupported parameter: top_k"), "would fail again"),
    ],
)
async def test_what_would_fail_again_is_sent_once_and_named(ask, provider, reply, words):
    provider.replies = [reply]
    result = await ask("openai:mock")
    assert (result.status, len(provider.requests)) == ("failed", 1)
    assert words in result.text and "wait" not in result.text


async def test_a_reservation_covers_reasoning_that_comes_back_as_input(ask, monkeypatch):
    """The costliest tokenizer: a token for each byte of a result, and all of each thought again."""
    spent = []

    def server(path, body, headers):
        roles = [message["role"] for message in body["messages"]]
        results = sum(len(x["content"]) for x in body["messages"] if x["role"] == "tool")
        read, written = (
            2600 + results + body["max_tokens"] * roles.count("assistant"),
            body["max_tokens"],
        )
        spent.append(read + written)
        reply = calls(("open_gap", OPEN[1] | {"question": f"Why {len(spent)}?"}))[1]
        return 200, reply | {
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": spent[-1],
            }
        }

    with imitating(server) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        result = await ask("openai:mock", budget={"tokens": 48_000})
    assert 30_000 < sum(spent) == result.usage.tokens <= 48_000


def test_an_unknown_price_is_not_shown_as_nothing(cli, provider):
    write("docs/guide.md", STOP)
    provider.replies = [calls(("conclude", {}))]
    done = cli("ask", QUESTION, "--docs", "docs", "--model", "openai:mock", "--judge", "quote")
    assert "cost unknown" in done.out and "cost unknown" in cli("stats").out
    usage = cli("trace", "last", "--json").json()["usage"]
    assert usage["unpriced_tokens"] == usage["tokens"] > Decimal(usage["money"])


def test_first_questions_at_once_do_not_race_on_an_import(provider):
    provider.replies = [says("ok")]
    script = """
import asyncio
from concurrent.futures import ThreadPoolExecutor
from evigate.llm.chat import Prompt, Turn
from evigate.llm.provider import ProviderChat

def first(_):
    chat = ProviderChat("openai:mock", 10, None)
    return asyncio.run(chat.complete(Prompt("a", [Turn(role="user", text="b")]))).turn.text

print(*ThreadPoolExecutor(8).map(first, range(8)))
"""
    done = python("-c", script)
    assert done.out.split() == ["ok"] * 8, done.err
