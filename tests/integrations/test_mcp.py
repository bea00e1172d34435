import sys
from contextlib import ExitStack

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from servers import free_port, listening, running
from support import EVIGATE, observe, texts, wait_for, write

FACT = "The notice period is 30 days."
CONFIG = """
agent.judge = "quote"
budget.attempts_per_client = 8
sources.docs = { type = "documents", path = "docs" }
facts.ill.question = "Are you ill?"
rules.care.when = "ill"
"""
OTHER_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("other")

@server.tool()
def find(query: str) -> list[str]:
    if query == "broken":
        raise RuntimeError("down")
    return {"disk": ["The disk is full."], "tidy": ["Done."]}.get(query, [])

server.run()
"""


@pytest.fixture(params=["stdio", "http"])
def server(request, tmp_path):
    write("evigate.toml", CONFIG)
    write("docs/notice.md", FACT)
    write("docs/draft.md", "Status: draft\n\nThe notice period is a fortnight.")
    with ExitStack() as stack:
        if request.param == "http":
            stack.enter_context(running(*EVIGATE, "mcp", "--port", port := free_port()))
            wait_for(lambda: listening(port))
            yield f"http://127.0.0.1:{port}/mcp"
        else:
            yield StdioServerParameters(
                command=sys.executable, args=[*EVIGATE[1:], "mcp"], cwd=tmp_path
            )


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_completes_runs(server, mode):
    asked, seen = [], []

    async def user(context, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={"answer": "no"})

    async with Client(server, elicitation_callback=user, mode=mode) as client:

        async def call(tool, **args):
            seen.append(await client.call_tool(tool, args))
            return seen[-1].structured_content

        offered = {each.name for each in (await client.list_tools()).tools}
        assert offered.isdisjoint({"answer", "approve", "review", "trace", "erase"})
        assert FACT in (await call("ask", question="How long is the notice period?"))["text"]
        run = (await call("start", question="How long is notice?"))["run_id"]
        await call("ask_user", run=run, gap="G-ill", question="Ill?")
        await call(
            "open_gap", run=run, question="How long?", kind="external_knowledge", rationale="Asked."
        )
        hits = (await call("acquire", run=run, gap="G1", source="docs", query="notice"))["evidence"]
        cited = [each["id"] for each in hits if each["admissible"]]
        await call("resolve", run=run, gap="G1", answer=FACT, evidence=cited)
        await call("answer", run=run, text="no")
        assert seen[-1].is_error
        result = await call(
            "conclude",
            run=run,
            claims=[{"text": t, "evidence": cited} for t in (FACT, "Pigs fly.")],
        )
        assert FACT in result["text"] and asked == ["Are you ill?"] * 2
        assert len(hits) == 2 and "fortnight" not in repr(seen) and "Pigs" not in repr(seen)
        await call("start", question="One more?")  # it takes all that the client has left
        await call("start", question="And another?")
        assert seen[-1].is_error and "budget" in seen[-1].content[0].text
    other = types.Implementation(name="another host", version="1")
    async with Client(server, mode=mode, client_info=other) as client:
        assert not (await client.call_tool("start", {"question": "And mine?"})).is_error
        assert (await client.call_tool("result", {"run": run})).is_error


async def test_a_request_state_that_was_altered_is_refused(server):
    async with Client(server, elicitation_callback=lambda context, params: None) as client:

        def ask(question="How long is the notice period?", **more):
            return client.session.call_tool(
                "ask", {"question": question}, allow_input_required=True, **more
            )

        waiting = await ask()
        state, (name,) = waiting.request_state, waiting.input_requests
        said = {name: types.ElicitResult(action="accept", content={"answer": "no"})}
        for wrong in (
            {"request_state": "x"},
            {"request_state": state[:-6] + "AAAAAA"},
            {"request_state": state, "question": "Another?"},
        ):
            with pytest.raises(MCPError) as refused:
                await ask(input_responses=said, **wrong)
            assert refused.value.code == types.INVALID_PARAMS
        assert (
            FACT
            in (await ask(input_responses=said, request_state=state)).structured_content["text"]
        )


async def test_a_tool_of_another_server_is_a_source_or_an_action(runtime):
    tool = {"command": [sys.executable, str(write("other.py", OTHER_SERVER))], "tool": "find"}
    source = tool | {"type": "mcp", "channel": "observation"}
    hit, empty, broken = [
        await observe(runtime, source, query) for query in ("disk", "zebra", "broken")
    ]
    assert (texts(hit), empty.outcome, broken.outcome) == (
        "The disk is full.",
        "no_result",
        "tool_failure",
    )
    made, statuses = runtime(actions={"do": {"mcp": tool, "approval": False}}), []
    run = await made.start("Do it.")
    for query in ("tidy", "broken", "disk"):
        statuses.append((await run.act(action="do", args={"query": query})).status)
    assert statuses == ["verified_applied", "failed", "unknown"]
