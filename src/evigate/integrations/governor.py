"""What every framework's adapter does, in no framework's terms.

An adapter reports three moments: before a model request, a tool call, and the final message.
It keeps nothing but a run's id, so any process can go on.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from evigate.agent.local import LocalPlanner
from evigate.agent.prose import conclude_with_prose
from evigate.config import Config
from evigate.errors import UsageError
from evigate.integrations.tools import Declared, Execute, configured, executing
from evigate.judges.wording.replies import is_greeting
from evigate.kernel.commands import Act, parse_command
from evigate.kernel.record.events import ActionRepeated, ActionRequested, CommandGiven, UserAsked
from evigate.kernel.record.result import Pending, Receipt, Result
from evigate.kernel.replies import Reply
from evigate.kernel.rules.arguments import digest
from evigate.kernel.tools import Tool, tools_for
from evigate.llm import prompts
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run
from evigate.runtime.runtime import Runtime
from evigate.runtime.starting import start

ASK_USER = "ask_user"
_KINDS = {"general": "external_knowledge", "user": "user_information", "system": "system_state"}

Configuration = Config | Mapping[str, Any] | str | os.PathLike[str] | None


class Options(TypedDict, total=False):
    config: Configuration
    store: str | os.PathLike[str] | None
    subject: Callable[[], str | None]  # the id of the user who is being served
    on_result: Callable[[Result], None]


class Call(NamedTuple):
    id: str
    name: str
    args: dict[str, Any]


class Governor:
    """With `managed`, the agent gets the run's commands. Otherwise its own tools are governed."""

    def __init__(
        self,
        sources: Declared = (),
        actions: Declared = (),
        *,
        managed: bool = False,
        mode: Literal["block", "audit"] = "block",
        **options: Unpack[Options],
    ) -> None:
        self.config = configured(options.get("config"), sources, actions)
        self.runtime = Runtime(self.config, store=options.get("store"))
        self.managed, self.mode, self.options = managed, mode, options
        self.declared = {
            name
            for names in (sources, actions)
            for name in ([names] if isinstance(names, str) else names)
        }
        offered = (
            each for each in tools_for("model", self.config.policy) if each.name != "delegate"
        )
        self.tools: list[Tool] = [each for each in offered if managed or each.name == ASK_USER]

    def check_tools(self, names: Iterable[str], hosted: Iterable[object] = ()) -> None:
        for tool in hosted:
            raise UsageError(
                f"the provider runs {tool} itself, so it cannot be governed; remove it"
            )
        for name in sorted(set(names) - self.declared - {tool.name for tool in self.tools}):
            raise UsageError(f"the tool {name!r} is not declared; list it under sources or actions")

    async def start(self, question: str, conversation: object = None) -> str:
        subject = self.options.get("subject", lambda: None)()
        named = None if conversation is None else str(conversation)
        named = named if not named or re.fullmatch(r"[\w.:@-]{1,128}", named) else digest(named)
        opening = Opening.of(question, named, None, subject, ())
        return (await start(self.runtime.engine, opening, "external")).state.run

    async def before_model(self, run_id: str, results: Mapping[str, str]) -> Result | Call | str:
        """A result to deliver, a question to put, or else what to add to the instructions.

        `results` holds the text of each tool result so far: that is how a pause comes back.
        """
        run = await self.runtime.open(run_id)
        journal, user = run.journal, run.acting_as("user")
        for pending in list(journal.state.pending.values()):
            if (call := _call_behind(run, pending)) in results:
                reply = {"text": results[call].strip() or None, "pending": pending.id}
                refusal = {"action": pending.id, "approved": False}
                args: dict[str, Any] = refusal if pending.kind == "approval" else reply
                await user.call(
                    "approve" if pending.kind == "approval" else "answer",
                    args | {"request_id": f"reply {pending.id}"},
                )
        await run.conductor.screen()
        greeted = is_greeting(journal.state.started.question)
        if not (journal.state.end or greeted):
            await LocalPlanner(run).settle_required(
                ("fact",) if self.managed else ("fact", "required")
            )
        state = journal.state
        if state.end or (self.mode == "block" and (state.flags or greeted)):
            return self._delivered(await (run.result() if state.end else run.conclude()))
        for pending in (each for each in state.pending.values() if each.kind == "question"):
            return Call(
                _call_behind(run, pending),
                ASK_USER,
                {"gap": pending.gap, "question": pending.prompt},
            )
        return (
            f"{prompts.INSTRUCTIONS}\n\n{prompts.opening(state, journal.policy)}"
            if self.managed
            else ""
        )

    async def waits_for(self, run_id: str, call: Call) -> Pending | None:
        """What a person has to say before this call can be made."""
        run = (await self.runtime.open(run_id)).acting_as("model")
        state = run.journal.state
        own = (
            p
            for p in state.pending.values()
            if _call_behind(run, p) == call.id and p.kind == "question"
        )
        if (pending := next(own, None)) or state.end:
            return pending
        if call.name not in (ASK_USER, "act", *self.config.actions):
            return None
        try:
            command = parse_command(*await self._command(run, call))
            events = (await run.conductor.submit(command)).events
        except UsageError:
            return None  # the call itself will say what is wrong
        names = [x.id for x in events if isinstance(x, ActionRequested | ActionRepeated)]
        names += [
            x.pending.id
            for x in events
            if isinstance(x, UserAsked) and not isinstance(command, Act)
        ]
        return next(filter(None, map(run.journal.state.pending.get, names)), None)

    async def call(
        self, run_id: str, call: Call, execute: Execute, *, approved: bool = False
    ) -> str:
        """The text for the model. Every call gets one, and a repeat gets the same one."""
        run = (await self.runtime.open(run_id)).acting_as("model")
        token = executing.set(execute)
        try:
            reply = await run.call(*await self._command(run, call))
            if approved and isinstance(reply, Receipt) and reply.status == "awaiting_approval":
                await run.acting_as("user").call(
                    "approve", {"action": reply.id, "request_id": f"approve {reply.id}"}
                )
                reply = await run.call(*await self._command(run, call))
        except UsageError as error:
            return prompts.compact({"error": str(error)})
        finally:
            executing.reset(token)
        return _told(reply)

    async def _command(self, run: Run, call: Call) -> tuple[str, dict[str, Any]]:
        request = {"request_id": f"{call.id[:150]} {digest(call.name, call.args)}"}
        if call.name not in self.declared:
            return call.name, {k: v for k, v in call.args.items() if k != "expert"} | request
        if call.name in self.config.actions:
            return "act", {"action": call.name, "args": call.args} | request
        gap = await self._gap(run, self.config.sources[call.name].facts)
        query = json.dumps(call.args, sort_keys=True, ensure_ascii=False)
        return "acquire", {"gap": gap, "source": call.name, "query": query} | request

    async def _gap(self, run: Run, facts: str) -> str:
        """Where there are actions it must not hold them back. A claim on it makes it critical."""
        question = run.journal.state.started.question
        mixed = len({each.facts for each in self.config.sources.values()}) > 1
        gap = await run.open_gap(
            question=f"{question} ({facts})" if mixed and facts != "general" else question,
            kind=_KINDS[facts],
            critical=not self.config.actions,
            rationale="This is the user's question.",
            request_id=f"open {facts}",
        )
        return gap.id

    async def finish(self, run_id: str, text: str) -> Result:
        run = (await self.runtime.open(run_id)).acting_as("model")
        try:
            state = run.journal.state
            if not (
                state.end
                or state.actions
                or any(g.origin == "proposed" for g in state.gaps.values())
            ):
                await self._gap(run, "general")
            await conclude_with_prose(run, text)
        except UsageError:
            if not run.journal.state.end:  # else another process has concluded it
                raise
        result = self._delivered(await run.result())
        return result.model_copy(update={"text": text}) if self.mode == "audit" else result

    def _delivered(self, result: Result) -> Result:
        if on_result := self.options.get("on_result"):
            on_result(result)
        return result


def _call_behind(run: Run, pending: Pending) -> str:
    request = ""
    for entry in run.journal.history.entries:
        if isinstance(entry.event, CommandGiven):
            request = entry.event.request_id or ""
        elif isinstance(entry.event, UserAsked) and entry.event.pending.id == pending.id:
            break
    by_tool = re.fullmatch(r"(.+) [\da-f]{32}", request)
    return by_tool[1] if by_tool else f"call_{run.id}_{pending.id}"


def _told(reply: Reply) -> str:
    if isinstance(reply, Result):
        return prompts.compact({"status": reply.status})
    return prompts.compact(reply.model_dump(mode="json"))


def summary(result: Result) -> dict[str, Any]:
    """What travels with the final message."""
    return {"run_id": result.run_id, "outcome": result.outcome, "head": result.head}
