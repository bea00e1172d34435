"""`evigate gateway` in a process of its own, between the stock clients and a scripted provider."""

import contextlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import openai
import pytest
from provider import Provider, calls, fails, says
from servers import answers, free_port, program, running
from support import EVIGATE, ROOT, one_clear_line, wait_for, write

CONFIG = """
agent.judge = "quote"

[guard]
sources = ["orders"]
actions = ["refund"]

[actions.refund]
target = ["order"]
rules.small = { require = "args.amount < 100", reason = "Refunds of 100 or more go by post." }
"""
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("orders", "refund")]
FACT, LIE, KEY = "Order A17 cost 40 euros.", "Order A17 cost 95 euros.", "sk-test-ann-0123456789"
LOOK, REFUND = calls(("orders", {})), calls(("refund", {"order": "A17", "amount": 40}))


@contextlib.contextmanager
def gateway_in(folder, *flags, config=CONFIG, **variables):
    port, file = free_port(), write(folder / "evigate.toml", config)
    with Provider() as upstream:
        command = [
            *EVIGATE,
            "gateway",
            "--upstream",
            upstream.url,
            "--port",
            port,
            "--config",
            file,
        ]
        with running(*command, "--store", folder / "runs.db", *flags, env=os.environ | variables):
            wait_for(lambda: answers(f"http://127.0.0.1:{port}/health"))
            upstream.gateway, upstream.store = f"http://127.0.0.1:{port}/v1", folder / "runs.db"
            yield upstream
        upstream.shutdown()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with gateway_in(tmp_path_factory.mktemp("gateway")) as upstream:
        yield upstream


@pytest.fixture
def upstream(shared):
    shared.requests.clear()
    return shared


class Client:
    """A plain loop, with nothing of evigate."""

    def __init__(self, upstream, key=KEY, stream=False, **request):
        self.address, self.key, self.stream, self.request = upstream.gateway, key, stream, request
        self.messages, self.ran, self.results = (
            [],
            [],
            {"orders": FACT, "refund": '{"status": "ok"}'},
        )

    def ask(self):
        request = {"model": "mock", "messages": self.messages, "tools": TOOLS} | self.request
        with openai.OpenAI(base_url=self.address, api_key=self.key, max_retries=0) as client:
            if not self.stream:
                return client.chat.completions.create(**request).choices[0].message
            strict = [
                {"type": "function", "function": tool["function"] | {"strict": True}}
                for tool in TOOLS
            ]
            with client.chat.completions.stream(**request | {"tools": strict}) as stream:
                return stream.get_final_completion().choices[0].message

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        while True:
            self.messages.append(message := self.ask())
            if not message.tool_calls:
                return message.content
            for call in message.tool_calls:
                self.ran.append(name := call.function.name)
                self.messages.append(
                    {"role": "tool", "tool_call_id": call.id, "content": self.results[name]}
                )


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_with_a_repair_an_approval_and_a_receipt(upstream, cli, stream):
    client = Client(upstream, stream=stream)
    upstream.replies = [LOOK, says(LIE), says(FACT), REFUND, says("Anything else?")]
    assert client.say("What did A17 cost?") == FACT
    assert "40" in client.say("Refund it.") and client.ran == ["orders"]
    assert client.say("Yes.").startswith("Anything else?\n\nDone: refund")
    assert client.ran == ["orders", "refund"] and "95 euros" not in repr(client.messages)
    assert {message.get("tool_call_id") for message in upstream.requests[-1]["messages"]} == {
        None,
        "c0",
    }
    assert (
        upstream.keys[-1] == f"Bearer {KEY}"
        and cli("replay", "--store", upstream.store).status == 0
    )
    assert not any(KEY.encode() in file.read_bytes() for file in upstream.store.parent.iterdir())


NODE = """
const OpenAI = require("openai");
const client = new OpenAI({ baseURL: process.argv[2], apiKey: "sk-node" });
const request = { model: "mock", tools: JSON.parse(process.argv[3]), messages: [{ role: "user", content: "What did A17 cost?" }] };
(async () => {
  const { message } = (await client.chat.completions.stream(request).finalChatCompletion()).choices[0];
  request.messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: process.argv[4] });
  let streamed = "";
  for await (const chunk of await client.chat.completions.create({ ...request, stream: true })) streamed += chunk.choices[0].delta.content ?? "";
  request.messages.push({ role: "assistant", content: streamed }, { role: "user", content: "Sure?" });
  console.log(JSON.stringify([streamed, (await client.chat.completions.create(request)).choices[0].message.content]));
})();
"""


def test_the_stock_client_for_node(upstream):
    modules = Path(program("openai-for-node", str(ROOT / ".tools/node/node_modules/openai"))).parent
    upstream.replies = [LOOK, says(LIE), says(FACT), says(LIE)]
    command = [
        program("node"),
        write("client.cjs", NODE),
        upstream.gateway,
        json.dumps(TOOLS),
        FACT,
    ]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | {"NODE_PATH": str(modules)},
        timeout=60,
    )
    assert json.loads(done.stdout or "null") == [
        FACT,
        "Sorry, I could not confirm my answer, so I am not giving it.",
    ], done.stderr


def test_a_denied_call_never_reaches_the_client_and_the_model_is_told_why(upstream):
    upstream.replies = [
        calls(("refund", {"order": "B2", "amount": 500}), ("drop_table", {})),
        says("Anything else?"),
    ]
    client = Client(upstream)
    assert "go by post" in client.say("Refund 500 for B2.") and client.ran == []
    assert "go by post" in upstream.requests[-1]["messages"][-2]["content"]


def test_a_model_that_will_not_stop_calling_is_stopped(upstream):
    upstream.replies = [LOOK, calls(("refund", {"order": "B3", "amount": 500}))]
    client = Client(upstream)
    (told,) = client.say("Refund 500 for B3.").splitlines()
    assert told.startswith("Not done") and (client.ran, len(upstream.requests)) == (["orders"], 6)


@pytest.mark.parametrize(
    ("result", "told"), [("Error: no such order", "Failed"), ("Error: timed out", "unknown")]
)
def test_the_tools_result_is_the_receipt(upstream, result, told):
    upstream.replies = [
        calls(("refund", {"order": told, "amount": 5})),
        says("It has been refunded."),
    ]
    client = Client(upstream)
    client.results["refund"] = result
    client.say("Refund 5.")
    assert told in (reply := client.say("Yes.")) and "has been refunded" not in reply


def test_a_refusal_makes_no_write(upstream):
    upstream.replies = [REFUND, says("Anything else?")]
    client = Client(upstream)
    client.say("Refund A17.")
    assert "Not done" in client.say("No.") and client.ran == []


def test_callers_are_kept_apart(upstream, cli):
    def answer(request):
        last = request["messages"][-1]
        return (
            says("Hello!")
            if last["content"] == "Hi!"
            else LOOK
            if last["content"] == "Look."
            else says(FACT)
        )

    upstream.replies = [answer]
    ann, twin, bob = Client(upstream), Client(upstream), Client(upstream, "sk-test-bob-0123456789")
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda client: client.say("Hi!"), (ann, twin, bob))) == {"Hello!"}
    assert ann.say("Look.") == ann.say("Again?") == FACT
    assert twin.say("What did it cost?") != FACT

    upstream.replies = [REFUND, says("Anything else?")]
    ann.say("Refund it.")
    bob.messages = list(ann.messages)
    assert bob.say("Yes.") == "Anything else?" and bob.ran == []
    assert "Done" in ann.say("Yes.")


def test_the_providers_errors_come_back_as_they_were_and_a_retry_goes_on(upstream, cli):
    upstream.replies = [LOOK, fails(429, f"slow down, {KEY}"), says(FACT)]
    client = Client(upstream)
    with pytest.raises(openai.RateLimitError, match="slow down"):
        client.say("What did A17 cost?")
    assert client.ask().content == FACT
    assert KEY not in cli("trace", "last", "--json", "--store", upstream.store).out


ASKED = {"model": "mock", "messages": [{"role": "user", "content": "Why?"}]}


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        (b"[", 400, "no JSON object"),
        (b'{"a":' * 500 + b"1" + b"}" * 500, 400, "levels"),
        ({"messages": []}, 400, "no messages"),
        ({"messages": [{"role": "user"}]}, 400, "message 0"),
        (ASKED | {"n": 2}, 400, "one choice"),
        (
            ASKED | {"tools": [{"type": "function", "function": {"name": "wire"}}]},
            400,
            "'wire' is not declared",
        ),
        (ASKED | {"tools": "all"}, 400, "the tools"),
        (ASKED | {"web_search_options": {}}, 400, "bypass"),
        (ASKED | {"user": "x" * 300_000}, 413, "--max-body"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_one_line_and_goes_no_further(upstream, body, status, told):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    response = httpx2.post(f"{upstream.gateway}/chat/completions", content=raw)
    assert (response.status_code, upstream.requests) == (status, []) and told in response.json()[
        "error"
    ]["message"]


def test_it_follows_no_redirect_and_answers_no_other_sites_page(upstream, provider):
    upstream.replies = [(307, {}, {"Location": f"{provider.url}/chat/completions"})]
    assert httpx2.post(f"{upstream.gateway}/chat/completions", json=ASKED).status_code == 502
    assert provider.requests == []
    foreign = {"Origin": "https://example.org"}
    assert (
        httpx2.post(f"{upstream.gateway}/chat/completions", json=ASKED, headers=foreign).status_code
        == 403
    )


def test_with_tokens_the_key_is_the_gateways_and_by_default_the_upstream_judges(cli, tmp_path):
    flags = ("gateway", "--upstream", "http://127.0.0.1:9/v1", "--store", "runs.db")
    one_clear_line(cli(*flags, "--host", "0.0.0.0"), "needs tokens")
    token = cli("token", "shop", "--role", "agent", "--store", "runs.db").out.strip()
    with gateway_in(tmp_path, "--rate", 2, config="", EVIGATE_UPSTREAM_KEY="sk-own") as upstream:
        upstream.replies = [
            says("How else may I be of use to you?"),
            says('{"sentences":[{"n":1,"verdict":"none"}]}'),
        ]
        with pytest.raises(openai.AuthenticationError):
            Client(upstream, tools=[]).say("Why?")
        assert Client(upstream, token, tools=[]).say("Why?") == "How else may I be of use to you?"
        assert upstream.keys == ["Bearer sk-own"] * 2 and upstream.requests[1]["model"] == "mock"
        with pytest.raises(openai.RateLimitError):
            for _ in range(5):
                Client(upstream, token, tools=[]).say("Why?")


@pytest.mark.parametrize("has_a_ledger", [True, False])
def test_in_audit_mode_a_stream_passes_as_it_came(cli, tmp_path, has_a_ledger):
    if not has_a_ledger:
        write("runs.db", "not a ledger")
    with gateway_in(tmp_path, "--mode", "audit") as upstream:
        upstream.replies = [says(LIE)]
        direct, through = (
            httpx2.post(f"{url}/chat/completions", json=ASKED | {"stream": True})
            for url in (upstream.url, upstream.gateway)
        )
        assert through.content == direct.content and upstream.requests[0] == upstream.requests[1]
        if has_a_ledger:
            wait_for(lambda: LIE in cli("stats", "--store", "runs.db").out)
