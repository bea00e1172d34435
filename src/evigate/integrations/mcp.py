"""A run's commands as MCP tools, with a model's rights and no more."""

from __future__ import annotations

import asyncio
import json
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

import evigate
from evigate.agent.agent import Agent
from evigate.agent.pilot import for_user, reply_to
from evigate.errors import DamagedRecord, EvigateError, UsageError, one_line
from evigate.kernel.record.result import Pending, Result
from evigate.kernel.replies import Reply
from evigate.kernel.tools import Tool, tools_for
from evigate.ledger.history import History
from evigate.ledger.store import Store
from evigate.llm import prompts
from evigate.runtime.journal import now
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run

INSTRUCTIONS = """Use `ask` for an answer from the configured sources. To research yourself, use \
`start`, then open_gap, acquire, resolve and conclude. Give the user a result's `text` as it is."""

_RUN = {"run": {"type": "string", "description": "The run_id from `start` or `ask`."}}
_QUESTION = {"question": {"type": "string", "description": "The user's own words, verbatim."}}
_OWN = [
    Tool(
        name, description, {"type": "object", "properties": arguments, "required": list(arguments)}
    )
    for name, description, arguments in (
        ("ask", "Answer the user's question from evidence, or say why not.", _QUESTION),
        ("start", "Begin a run that you research yourself, with the other tools.", _QUESTION),
        ("result", "Where a run stands. One that was waiting for the user goes on.", _RUN),
    )
]
REPLY_SECONDS = 24 * 3600  # that a user may take over a question
_FORM = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}


class McpDoor:
    def __init__(self, agent: Agent, groups: Sequence[str] = ()) -> None:
        self.agent, self.groups, self._starting = agent, groups, asyncio.Lock()
        commands = [
            each for each in tools_for("model", agent.config.policy) if each.name != "delegate"
        ]
        for each in commands:
            each.parameters["properties"] |= _RUN
            each.parameters["required"] = ["run", *each.parameters.get("required", ())]
        self.tools = {each.name: each for each in (*_OWN, *commands)}
        self.server: Server[Any] = Server(
            "evigate", version=evigate.__version__, instructions=INSTRUCTIONS,
            on_list_tools=self._list, on_call_tool=self._call,
        )  # fmt: skip
        # A client can alter what it is handed. The key dies with the process, and `result` then goes on.
        sealed = RequestStateSecurity.ephemeral(ttl=REPLY_SECONDS)
        self.server.middleware.append(RequestStateBoundary(sealed, default_audience="evigate"))

    async def over_stdio(self) -> None:
        async with stdio_server() as (incoming, outgoing):
            await self.server.run(incoming, outgoing, self.server.create_initialization_options())

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        def described(tool: Tool) -> types.Tool:
            writes = tool.name in ("act", "ask", "result") and bool(self.agent.config.actions)
            hints = types.ToolAnnotations(
                read_only_hint=not writes,
                destructive_hint=writes,
                open_world_hint=tool.name in ("ask", "acquire", "act"),
            )
            return types.Tool(
                name=tool.name, description=tool.description, input_schema=tool.parameters,
                output_schema={"type": "object"}, annotations=hints,
            )  # fmt: skip

        return types.ListToolsResult(tools=list(map(described, self.tools.values())))

    async def _call(self, context: Any, params: types.CallToolRequestParams) -> Any:
        try:
            return await self._serve(context, params)
        except EvigateError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    async def _serve(self, context: Any, params: types.CallToolRequestParams) -> Any:
        if params.name not in self.tools:
            raise UsageError(f"there is no such tool; use one of: {', '.join(self.tools)}")
        args = {name: value for name, value in (params.arguments or {}).items() if name != "expert"}
        # A question to the user ends this request, and the client sends it again with the reply.
        run_id, request, asked = (params.request_state or f" {secrets.token_hex(8)} ").split(" ")
        run = await self._run(_client(context), params.name, run_id or args.pop("run", None), args)
        if asked in run.journal.state.pending and (
            given := (params.input_responses or {}).get(asked)
        ):
            await self._take(run, run.journal.state.pending[asked], given)
        while True:
            reply = await self._reply(run, params.name, args | {"request_id": request})
            able = (
                context.session.client_capabilities
                and context.session.client_capabilities.elicitation
            )
            if not (able and (pending := for_user(run.journal.state))):
                return _structured(reply)
            if (
                not context.session.can_send_request
                or context.protocol_version in MODERN_PROTOCOL_VERSIONS
            ):
                form = types.ElicitRequestFormParams(message=pending.prompt, requested_schema=_FORM)
                return types.InputRequiredResult(
                    input_requests={pending.id: types.ElicitRequest(params=form)},
                    request_state=f"{run.id} {request} {pending.id}",
                )
            await self._take(
                run,
                pending,
                await context.session.elicit_form(pending.prompt, _FORM, context.request_id),
            )

    async def _take(self, run: Run, pending: Pending, given: Any) -> None:
        said = (given.content or {}).get("answer") if given.action == "accept" else None
        await reply_to(run.acting_as("user"), pending, str(said or "").strip() or None)

    async def _run(self, client: str, tool: str, run_id: object, args: dict[str, Any]) -> Run:
        runtime = self.agent.runtime
        if tool in ("ask", "start") and not run_id:
            opening = Opening.of(args.get("question", ""), None, None, None, (), (), self.groups)
            async with self._starting:
                allowance = await runtime.engine.ledger.call(
                    lambda store: self._allowance(store, client)
                )
                opening = opening.model_copy(update={"owner": client, "allowance": allowance})
                return await self.agent.pilot.start(
                    opening, driver=None if tool == "ask" else "external"
                )
        run = await runtime.open(str(run_id))
        if run.journal.state.started.owner != client:
            raise UsageError("that run was not started here; use `start`")
        return run

    def _allowance(self, store: Store, client: str) -> int:
        """A run that is still open holds all that it was given, so starting more creates nothing."""
        budget, since = self.agent.config.budget, (now() - timedelta(hours=1)).isoformat()

        def held_by(run_id: str) -> int:
            try:
                state = History.load(store, run_id).state
            except DamagedRecord:
                return budget.attempts  # the most that it can have had
            return int(state.used("attempts")) if state.end else state.started.allowance or 0

        held = sum(held_by(run.id) for run in store.runs(10_000, since=since, owner=client))
        if held >= budget.attempts_per_client:
            raise UsageError(
                "this client's budget for the hour is used up; conclude open runs, or wait"
            )
        return min(budget.attempts, budget.attempts_per_client - held)

    async def _reply(self, run: Run, tool: str, args: dict[str, Any]) -> Reply | dict[str, Any]:
        if tool in ("ask", "result"):
            return await self.agent.pilot.drive(run)
        if tool == "start":
            await run.conductor.screen()
            situation = prompts.opening(run.journal.state, run.journal.policy).rpartition("\n\n")[2]
            return {"run_id": run.id, **json.loads(situation)}
        return await run.acting_as("model").call(
            tool, {k: v for k, v in args.items() if k != "run"}
        )


def _client(context: Any) -> str:
    """The host program gives its name, and its model has no say in it. Nameless ones share."""
    params = context.session.client_params
    return f"mcp:{one_line(params.client_info.name, 60)}" if params else "mcp"


def _structured(reply: Reply | dict[str, Any]) -> types.CallToolResult:
    shown = reply.for_user() if isinstance(reply, Result) else reply
    data = shown if isinstance(shown, dict) else shown.model_dump(mode="json")
    failed = isinstance(reply, Result) and reply.status == "failed"
    return types.CallToolResult(
        content=[types.TextContent(text=prompts.compact(data))],
        structured_content=data,
        is_error=failed,
    )
