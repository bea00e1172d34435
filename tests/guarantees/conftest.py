"""One scripted turn, taken through each way in: the command line, Python, a guard, MCP and HTTP."""

import asyncio
import json
import shutil
import tomllib
import uuid
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from players import WithPydanticAI
from servers import free_port, listening, running, serving
from support import EVIGATE, wait_for

from evigate import Config, Refused, Runtime
from evigate.ledger.ledger import open_store
from evigate.server import tokens

HERE = Path(__file__).parent
WRITES = ("book", "cancel")


@pytest.fixture(scope="session")
def hotel(tmp_path_factory):
    """The configuration, and the two servers that share its ledger."""
    folder = Path(shutil.copytree(HERE / "hotel", tmp_path_factory.mktemp("doors") / "hotel"))
    config, store, port = folder / "evigate.toml", folder / "runs.db", free_port()
    with closing(open_store(store, create=True)) as ledger:
        token = tokens.issue(ledger, tokens.Caller(name="bot", role="agent", tenant="default"))
    flags = ["--config", config, "--store", store]
    with ExitStack() as stack:
        stack.enter_context(running(*EVIGATE, "mcp", "--port", port, *flags))
        url = stack.enter_context(serving(*flags))
        mcp = f"http://127.0.0.1:{port}/mcp"
        wait_for(lambda: listening(port))
        yield SimpleNamespace(
            folder=folder, config=config, store=store, flags=flags, url=url, token=token, mcp=mcp
        )


class Door:
    """`shown` is all that the model was given, and `run` is the id of the last run."""

    has_conversations = True
    guards_judge = None  # in place of the one that supports everything

    def __init__(self, hotel, cli):
        self.hotel, self.cli, self.shown, self.run = hotel, cli, "", None
        self.start_afresh()
        (hotel.folder / "calls.txt").write_text("")

    def start_afresh(self):
        self.conversation, self.player = uuid.uuid4().hex, None

    def go_on(self):
        """Give whatever comes of using the last run again."""
        return json.dumps(self.call("conclude", {"claims": []}))

    @property
    def calls(self):
        """What reached a source or an action."""
        return (self.hotel.folder / "calls.txt").read_text().splitlines()

    def turn(self, question, steps, *sentences):
        """Take the steps, say the sentences, and give what the user is told."""
        self.run, cited = self.start(question), []
        gap = {"kind": "external_knowledge", "critical": False, "rationale": "It was asked."}
        self.send("open_gap", question="What does the hotel say?", **gap)
        for tool, text in steps:
            if tool in WRITES:
                self.send("act", action=tool, args={"room": text})
            else:
                found = self.send("acquire", gap="G1", source=tool, query=text).get("evidence", ())
                cited += [each["id"] for each in found]
        claims = [{"text": text, "evidence": cited[:1]} for text in sentences]
        return self.send("conclude", claims=claims).get("text", "")

    def send(self, name, **arguments):
        reply = self.call(name, arguments)
        self.shown += json.dumps(reply)
        return reply


class ByCommandLine(Door):
    def start(self, question):
        flags = ["--conversation", self.conversation, *self.hotel.flags, "--json"]
        return self.cli("start", question, *flags).json()["run_id"]

    def call(self, name, arguments):
        flags = ["--as", "model", *self.hotel.flags, "--json"]
        done = self.cli("call", self.run, name, json.dumps(arguments), *flags)
        return done.json() if done.out else {"error": done.err}


class InPython(Door):
    def with_runtime(self, work):
        async def opened():
            async with Runtime(Config.load(self.hotel.config), store=self.hotel.store) as runtime:
                return await work(runtime)

        return asyncio.run(opened())

    def start(self, question):
        return self.with_runtime(lambda it: it.start(question, conversation=self.conversation)).id

    def call(self, name, arguments):
        async def send(runtime):
            run = await runtime.open(self.run)
            return await run.acting_as("model").call(name, arguments)

        with suppress(Refused):
            return self.with_runtime(send).model_dump(mode="json")
        return {}


class OverHttp(Door):
    def post(self, path, body):
        headers = {"Authorization": f"Bearer {self.hotel.token}"}
        return httpx2.post(
            f"{self.hotel.url}/v1/{path}", json=body, headers=headers, timeout=60
        ).json()

    def start(self, question):
        body = {"question": question, "driven_by": "client", "conversation": self.conversation}
        return self.post("runs", body)["run_id"]

    def call(self, name, arguments):
        return self.post(f"runs/{self.run}/{name}", arguments)


class OverMcp(Door):
    has_conversations = False

    def tool(self, name, arguments):
        async def send():
            async with Client(self.hotel.mcp) as client:
                return await client.call_tool(name, arguments)

        reply = asyncio.run(send())
        return reply.structured_content or {"error": reply.content[0].text}

    def start(self, question):
        return self.tool("start", {"question": question})["run_id"]

    def call(self, name, arguments):
        return self.tool(name, {"run": self.run, **arguments})


class UnderGuard(Door):
    def go_on(self):
        return self.turn("And again?", [], "The fee is 40 euros.")

    def turn(self, question, steps, *sentences):
        tools = Config.load(self.hotel.config)
        if not self.player:
            table = tomllib.loads(self.hotel.config.read_text())
            kinds = {kind: table.pop(kind) for kind in ("sources", "actions")}
            for keys in (*kinds["sources"].values(), *kinds["actions"].values()):
                del keys["function"]  # the agent has its own tools
                keys.pop("type", None)
            table["agent"]["judge"] = self.guards_judge or tools.agent.judge
            options = {**kinds, "config": table, "store": self.hotel.store}
            self.player = WithPydanticAI("Be brief.", [*tools.sources, *WRITES], options)

        def step(tool, text):
            if tool in WRITES:
                return (
                    tool,
                    {"room": text},
                    lambda: tools.actions[tool].function.load()("key", text),
                )
            return tool, {"query": text}, lambda: tools.sources[tool].function.load()(text, 5)

        told = self.player.turn(question, [step(*each) for each in steps], " ".join(sentences))
        results = (part for messages in self.player.prompts for x in messages for part in x.parts)
        self.shown += repr([x.content for x in results if x.part_kind == "tool-return"])
        self.run = self.player.metadata.get("run_id")
        return told or ""


@pytest.fixture(params=[ByCommandLine, InPython, UnderGuard, OverMcp, OverHttp])
def door(request, hotel, cli):
    return request.param(hotel, cli)
