"""A guarded agent's tool calls: each becomes an attempt or an action, or is a utility."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Container
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from evigate.config import Config
from evigate.errors import UsageError
from evigate.integrations.declared import Execution, Returned, executing
from evigate.kernel.answer.receipts import PAUSED
from evigate.kernel.commands import Act, parse_command
from evigate.kernel.observations import Supplied
from evigate.kernel.record import events as e
from evigate.kernel.record.base import TAKEN, Actor
from evigate.kernel.record.evidence import MAX_PASSAGE_CHARACTERS, Passage
from evigate.kernel.record.result import Pending, Receipt, Result
from evigate.kernel.replies import AttemptReply, Reply, first
from evigate.kernel.rules.arguments import digest
from evigate.kernel.rules.supplied import unminted
from evigate.llm import prompts
from evigate.runtime.run import Run
from evigate.sources.tool_results import as_data
from evigate.support.redaction import redact

ASK_USER = "ask_user"
_KINDS = {"general": "external_knowledge", "user": "user_information", "system": "system_state"}


class Call(NamedTuple):
    id: str
    name: str
    args: dict[str, Any]


class InvalidArguments(Exception):
    """A tool would refuse these arguments, so they are no write. The message is for the model."""


def as_received(
    args: dict[str, Any], form: object, shown: Container[str] | None = None
) -> dict[str, Any]:
    """Give a tool's arguments as its function will get them: converted, and with its defaults.

    If a framework injects some of its own, `shown` names the others.

    Raises:
        InvalidArguments: They do not fit `form`, the tool's Pydantic model.
    """
    if not (isinstance(form, type) and issubclass(form, BaseModel)):
        return args
    try:
        received = form.model_validate(args)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InvalidArguments(prompts.compact({"error": "; ".join(faults)})) from None
    return {name: as_data(value) for name, value in received if shown is None or name in shown}


class Calls:
    """`declared` names the agent's own sources and actions. Any other call is a run's command."""

    def __init__(self, run: Run, config: Config, declared: set[str], caller: Actor) -> None:
        self.run, self.config, self.declared = run.acting_as(caller), config, declared

    async def waits_for(self, call: Call) -> Pending | None:
        """What a person has to say before this call can be made."""
        run, state = self.run, self.run.journal.state
        own = (
            p
            for p in state.pending.values()
            if p.kind == "question" and call_behind(run, p) == call.id
        )
        if (pending := next(own, None)) or state.end:
            return pending
        if call.name not in (ASK_USER, "act", *self.config.actions):
            return None
        try:
            command = parse_command(*await self._command(call))
            events = (await run.conductor.submit(command)).events
        except UsageError:
            return None  # the call itself will say what is wrong
        names = [x.id for x in events if isinstance(x, e.ActionRequested | e.ActionRepeated)]
        names += [
            x.pending.id
            for x in events
            if isinstance(x, e.UserAsked) and not isinstance(command, Act)
        ]
        return next(filter(None, map(run.journal.state.pending.get, names)), None)

    async def make(self, call: Call, execution: Execution, *, approved: bool) -> Returned | str:
        """The tool's own result, if the model may see all of it. Else a text in its place."""
        token = executing.set(execution)
        try:
            reply = await self.run.call(*await self._command(call))
            if approved and isinstance(reply, Receipt) and reply.status == "awaiting_approval":
                approval = {"action": reply.id, "request_id": f"approve {reply.id}"}
                await self.run.acting_as("user").call("approve", approval)
                if not execution.pause:
                    reply = await self.run.call(*await self._command(call))
        except UsageError as error:
            return prompts.compact({"error": str(error)})
        finally:
            executing.reset(token)
        if execution.pause:
            raise execution.pause
        returned = execution.returned
        return returned if returned and _may_pass(reply, execution) else _told(reply, returned)

    async def use_utility(self, call: Call, execution: Execution) -> Returned:
        returned = await execution.run()
        if not (returned.is_error or returned.is_prose_of_an_agent):
            text = redact(str(returned.shown)[:MAX_PASSAGE_CHARACTERS])
            result = unminted(
                call.name,
                Passage(text=text),
                origin="utility",
                arguments=redact(_as_json(call.args)),
            )
            if re.search(r"\d", text):  # only figures can count
                await self.run.journal.submit(Supplied([result]))
        return returned

    async def _command(self, call: Call) -> tuple[str, dict[str, Any]]:
        ids = (
            f"{call.id[:150]} {digest(call.name, call.args, *[n] * bool(n))}"
            for n in itertools.count()
        )
        request = {"request_id": next(each for each in ids if not self._was_paused(each))}
        if call.name not in self.declared:
            return call.name, {k: v for k, v in call.args.items() if k != "expert"} | request
        if call.name in self.config.actions:
            return "act", {"action": call.name, "args": call.args} | request
        gap = await self.gap(self.config.sources[call.name].facts)
        return "acquire", {"gap": gap, "source": call.name, "query": _as_json(call.args)} | request

    def _was_paused(self, request_id: str) -> bool:
        """Such a call is made anew when the framework resumes it."""
        history, state = self.run.journal.history, self.run.journal.state
        events = (
            history.step_at(history.requests[request_id]) if request_id in history.requests else []
        )
        if attempt := first(e.AttemptStarted, events):
            return state.attempts[attempt.id].cause == PAUSED
        write = first(e.ActionRequested, events)
        receipt = write and state.actions[write.id].receipt
        return bool(receipt and receipt.cause == PAUSED)

    async def gap(self, facts: str) -> str:
        """It is minor, so that it holds back neither a write nor a reply that needs none of it."""
        question = self.run.journal.state.started.question[:10_000]
        gap = await self.run.open_gap(
            question=question if facts == "general" else f"{question} ({facts})",
            kind=_KINDS[facts],
            critical=False,
            rationale="This is the user's question.",
            request_id=f"open minor {facts}",
        )
        return gap.id


def call_behind(run: Run, pending: Pending) -> str:
    request = ""
    for entry in run.journal.history.entries:
        if isinstance(entry.event, e.CommandGiven):
            request = entry.event.request_id or ""
        elif isinstance(entry.event, e.UserAsked) and entry.event.pending.id == pending.id:
            break
    by_tool = re.fullmatch(r"(.+) [\da-f]{32}", request)
    return by_tool[1] if by_tool else f"call_{run.id}_{pending.id}"


def _as_json(arguments: dict[str, Any]) -> str:
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False)


def _may_pass(reply: Reply, execution: Execution) -> bool:
    if isinstance(reply, Receipt):
        return reply.status in (*TAKEN, "failed")
    if not isinstance(reply, AttemptReply) or reply.outcome not in ("admitted", "no_result"):
        return False
    return sum(each.admissible for each in reply.evidence) >= max(
        execution.passages, len(reply.evidence)
    )


def _told(reply: Reply, returned: Returned | None) -> str:
    if isinstance(reply, Result):
        return prompts.compact({"status": reply.status})
    if (
        isinstance(reply, AttemptReply) and returned and returned.documents
    ):  # those are not for the model
        shown = [x for x in reply.evidence if not x.text or x.text in str(returned.shown)]
        reply = reply.model_copy(update={"evidence": shown})
    return prompts.compact(reply.model_dump(mode="json"))
