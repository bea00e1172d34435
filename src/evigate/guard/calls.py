"""A guarded agent's tool calls: each becomes an attempt or an action, or is a utility."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Container
from typing import Any

from pydantic import BaseModel, ValidationError

from evigate.errors import UsageError
from evigate.guard.execution import Execution, executing
from evigate.guard.messages import Call, Returned
from evigate.guard.results import CUT
from evigate.guard.setup import ASK_USER, Setup
from evigate.kernel.answer.receipts import PAUSED, receipt_of
from evigate.kernel.commands import Act, parse_command
from evigate.kernel.observations import Supplied
from evigate.kernel.record import events as e
from evigate.kernel.record.base import TAKEN, Actor
from evigate.kernel.record.evidence import MAX_RESULT_CHARACTERS, Passage
from evigate.kernel.record.result import Pending, Receipt, Result
from evigate.kernel.record.state import Action
from evigate.kernel.replies import AttemptReply, Reply, first
from evigate.kernel.rules.arguments import digest
from evigate.kernel.rules.supplied import unminted
from evigate.llm import prompts
from evigate.runtime import acting, nesting, unfinished
from evigate.runtime.confirming import WAS_CUT
from evigate.runtime.run import Run
from evigate.sources.tool_results import as_data
from evigate.support.redaction import redact

_KINDS = {"general": "external_knowledge", "user": "user_information", "system": "system_state"}


class InvalidArguments(Exception):
    """A tool would refuse these arguments, so they are no write. The message is for the model."""


def error_for_the_model(problem: object) -> str:
    return prompts.compact({"error": str(problem)})


NO_OBJECT = error_for_the_model("the arguments must be a JSON object")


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
        raise InvalidArguments(error_for_the_model("; ".join(faults))) from None
    return {name: as_data(value) for name, value in received if shown is None or name in shown}


class Calls:
    """The calls of one run. One that is not of the agent's own tools is a command of the run.

    A call is made here, by `make`, or by somebody else, between `hand_out` and `take_back`.
    """

    def __init__(self, setup: Setup, run: Run, caller: Actor = "model") -> None:
        self.setup, self.run = setup, run.acting_as(caller)

    async def waits_for(self, call: Call) -> Pending | None:
        """Say what a person has to decide before this call can be made."""
        run, state = self.run, self.run.journal.state
        questions = (wait for wait in state.pending.values() if wait.kind == "question")
        asked = next((wait for wait in questions if call_behind(run, wait.id) == call.id), None)
        if asked or state.end or call.name not in (ASK_USER, "act", *self.setup.config.actions):
            return asked
        try:
            command = parse_command(*await self._command(call))
            events = (await run.conductor.submit(command)).events
        except UsageError:
            return None  # the call itself will say what is wrong
        kinds = e.ActionRequested | e.ActionRepeated
        names = [event.id for event in events if isinstance(event, kinds)]
        if not isinstance(command, Act):
            names += [event.pending.id for event in events if isinstance(event, e.UserAsked)]
        return next(filter(None, map(run.journal.state.pending.get, names)), None)

    async def make(
        self, call: Call, execution: Execution, *, approved: bool = False
    ) -> Returned | str:
        """Give the tool's own result, if the model may see all of it. Else a text in its place.

        Every call gets a result, and one that is made again is not executed again.
        """
        with nesting.inside(nesting.Outer(self.run.id, self.run.journal.state.started.subject)):
            if call.name in self.setup.utilities:
                return await self._use_utility(call, execution)
            return await self._make(call, execution, approved)

    async def _make(self, call: Call, execution: Execution, approved: bool) -> Returned | str:
        token = executing.set(execution)
        try:
            reply = await self.run.call(*await self._command(call))
            if approved and isinstance(reply, Receipt) and reply.status == "awaiting_approval":
                await self.run.acting_as("user").call("approve", _approval_of(reply.id))
                if not execution.pause:
                    reply = await self.run.call(*await self._command(call))
        except UsageError as error:
            return error_for_the_model(error)
        finally:
            executing.reset(token)
        if execution.pause:
            raise execution.pause
        returned = execution.returned
        if returned and returned.beside and isinstance(reply, Receipt):
            await self._add_to_receipt(call, reply, returned)
        attempt = isinstance(reply, AttemptReply) and self.run.journal.state.attempts[reply.id]
        is_restricted = attempt and attempt.finished and attempt.finished.kept_back
        return (
            returned
            if returned and _may_pass(reply) and not is_restricted
            else _told(reply, returned)
        )

    async def objection(self, call: Call) -> str | None:
        """Give what the model is to be told if this call may not be made. Nothing is carried out."""
        if call.name in self.setup.utilities:
            return None
        try:
            command = parse_command(*await self._command(call))
            if isinstance(command, Act):
                events = (await self.run.conductor.submit(command)).events
            else:
                events = (await self.run.conductor.foresee(command)).events
        except UsageError as error:
            return error_for_the_model(error)
        attempt, write = first(e.AttemptStarted, events), self._write_in(events)
        if (attempt and attempt.lease_until) or (write and write.unsent):
            return None
        return str(await self.make(call, Execution(_never)))

    async def hand_out(self, call: Call, *, approved: bool = False) -> str | None:
        """Record the intent to make a call elsewhere. Give the objection, if there is one."""
        if objection := await self.objection(call):
            return objection
        if not (write := await self.write_of(call)):
            return None
        conductor, name = self.run.conductor, write.requested.id
        if approved and write.status == "awaiting_approval":
            approval = parse_command("approve", _approval_of(name))
            await self.run.acting_as("user").conductor.submit(approval)
        if await acting.dispatch(conductor.engine, self.run.journal, name):
            started = self.run.journal.state.started
            await self.run.journal.ledger.call(
                lambda store: unfinished.note(store, self.run.id, started)
            )
            return None
        return _told(self._receipt(name), None)

    async def take_back(self, call: Call, returned: Returned) -> Returned | str:
        """Record the result of a call that was handed out, and give what the model may see of it."""
        execution, write = Execution.that_gave(returned), await self.write_of(call)
        if write is None and call.name in self.setup.actions:
            return error_for_the_model("no such call was allowed")
        if write is None:
            return await self.make(call, execution)
        if write.holds_lock and (not write.receipt or write.receipt.cause == "interrupted"):
            token = executing.set(execution)
            try:
                await acting.write(self.run.conductor.engine, self.run.journal, write)
            finally:
                executing.reset(token)
        receipt = self._receipt(write.requested.id)
        return returned if _may_pass(receipt) else _told(receipt, None)

    async def write_of(self, call: Call) -> Action | None:
        """Give the write that this call has asked for, if it has."""
        if call.name not in self.setup.actions:
            return None
        history, (_, command) = self.run.journal.history, await self._command(call)
        asked_at = history.requests.get(command["request_id"])
        return None if asked_at is None else self._write_in(history.step_at(asked_at))

    def _write_in(self, events: list[e.Event]) -> Action | None:
        asked = first(e.ActionRequested, events) or first(e.ActionRepeated, events)
        return self.run.journal.state.actions[asked.id] if asked else None

    def _receipt(self, name: str) -> Receipt:
        journal = self.run.journal
        return receipt_of(journal.state.actions[name], journal.policy, journal.state.language)

    async def _use_utility(self, call: Call, execution: Execution) -> Returned:
        returned = await execution.run()
        text = redact("\n".join([str(returned.shown), *returned.beside]))[:MAX_RESULT_CHARACTERS]
        has_figures = re.search(r"\d", text)  # only they can count
        if has_figures and not (returned.is_error or returned.is_prose_of_an_agent):
            arguments = redact(as_json(call.args))
            result = unminted(call.name, Passage(text=text), origin="utility", arguments=arguments)
            await self.run.journal.submit(Supplied([result]))
        return returned

    async def _add_to_receipt(self, call: Call, receipt: Receipt, returned: Returned) -> None:
        if receipt.status in TAKEN:
            passage = Passage(text=redact("\n".join(returned.beside)), document=call.name)
            about = {"arguments": as_json(call.args), "receipt": receipt.status}
            said = unminted(call.name, passage, origin="write", **about)
            await self.run.journal.submit(Supplied([said]))

    async def _command(self, call: Call) -> tuple[str, dict[str, Any]]:
        ids = (
            f"{call.id[:150]} {digest(call.name, call.args, *[tries] * bool(tries))}"
            for tries in itertools.count()
        )
        request = {"request_id": next(itertools.filterfalse(self._was_paused, ids))}
        if call.name in self.setup.actions:
            return "act", {"action": call.name, "args": call.args} | request
        if call.name not in self.setup.shapes:
            args = {name: value for name, value in call.args.items() if name != "expert"}
            return call.name, args | request
        gap = await self._gap(self.setup.config.sources[call.name].facts)
        return "acquire", {"gap": gap, "source": call.name, "query": as_json(call.args)} | request

    def _was_paused(self, request_id: str) -> bool:
        """Such a call is made anew when the framework resumes it."""
        history, state = self.run.journal.history, self.run.journal.state
        asked_at = history.requests.get(request_id)
        events = [] if asked_at is None else history.step_at(asked_at)
        if attempt := first(e.AttemptStarted, events):
            return state.attempts[attempt.id].cause == PAUSED
        write = first(e.ActionRequested, events)
        receipt = write and state.actions[write.id].receipt
        return bool(receipt and receipt.cause == PAUSED)

    async def _gap(self, facts: str) -> str:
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


def call_behind(run: Run, name: str) -> str:
    """Give the id of the tool call that led to a question or a write."""
    request = ""
    for entry in run.journal.history.entries:
        event = entry.event
        if isinstance(event, e.CommandGiven):
            request = event.request_id or ""
        elif isinstance(event, e.AttemptStarted | e.ActionRequested) and event.id == name:
            break
    by_tool = re.fullmatch(r"(.+) [\da-f]{32}", request)
    return by_tool[1] if by_tool else f"call_{run.id}_{name}"


def as_json(arguments: dict[str, Any]) -> str:
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False)


def _approval_of(write: str) -> dict[str, str]:
    return {"action": write, "request_id": f"approve {write}"}


async def _never() -> Returned:
    raise AssertionError("a call that was refused is not executed")


def _may_pass(reply: Reply) -> bool:
    if isinstance(reply, Receipt):
        return reply.status in (*TAKEN, "failed") and not (reply.detail or "").endswith(WAS_CUT)
    if not isinstance(reply, AttemptReply) or reply.outcome not in ("admitted", "no_result"):
        return False
    return all(found.admissible and found.document != CUT for found in reply.evidence)


def _told(reply: Reply, returned: Returned | None) -> str:
    if isinstance(reply, Result):
        return prompts.compact({"status": reply.status})
    if isinstance(reply, AttemptReply) and returned and returned.documents:
        shown = [  # the others were never meant for the model
            found
            for found in reply.evidence
            if not found.text or found.text in str(returned.shown) or found.document == CUT
        ]
        reply = reply.model_copy(update={"evidence": shown})
    return prompts.compact(reply.model_dump(mode="json"))
