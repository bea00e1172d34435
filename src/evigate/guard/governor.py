"""A guard that blocks: it stands between the agent's model and the user, one response at a time."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Generic, TypeVar

from evigate.agent.local import LocalPlanner
from evigate.agent.prose_answers import conclude_with_prose
from evigate.errors import EvigateError, UsageError
from evigate.guard import turns
from evigate.guard.calls import Calls, call_behind
from evigate.guard.messages import Call, Message, latest_results
from evigate.guard.replies import end_without_a_reply, remark, send_reply, would_pass_whole
from evigate.guard.setup import ASK_USER, Setup
from evigate.judges.borrowed import AgentsModel
from evigate.judges.wording.short_replies import is_greeting
from evigate.kernel.observations import Fail, Heard, Reserve, Settle
from evigate.kernel.record.base import Actor
from evigate.kernel.record.events import ModelCallStarted
from evigate.kernel.record.result import Result
from evigate.kernel.record.state import State
from evigate.kernel.rules import budget
from evigate.ledger.history import History
from evigate.llm import prompts
from evigate.llm.chat import most_tokens, spending
from evigate.runtime import unfinished
from evigate.runtime.metering import metered
from evigate.runtime.run import Run
from evigate.runtime.starting import run_id_for
from evigate.support.redaction import safe_description
from evigate.support.threads import in_thread, run_sync

_T = TypeVar("_T")
# An image or a file, in base64 or as bytes. A provider counts few tokens for it, whatever its length.
_ENCODED = re.compile(r"[\w+/=]{1000,}|\bb'(?:[^'\\]|\\.){1000,}+'", re.ASCII)


class OutputWithheld(EvigateError):
    """A guarded agent's structured output did not pass. `result.text` is what the user may be told."""

    def __init__(self, result: Result) -> None:
        why = ", ".join(dict.fromkeys(held.reason for held in result.withheld)) or result.outcome
        super().__init__(
            f"the output of run {result.run_id} was withheld ({why}); see `evigate trace`"
        )
        self.result = result


@dataclass(frozen=True)
class Response(Generic[_T]):
    """One response of the agent's model, in the framework's form and in ours."""

    native: _T
    message: Message
    tokens: tuple[int, int]  # read and written


@dataclass(frozen=True)
class Model(Generic[_T]):
    """The agent's model, about to be asked.

    `ask` is given what to add to the instructions, and perhaps a draft with why it failed.
    """

    ask: Callable[[str, tuple[_T, str] | None], Awaitable[Response[_T]]]
    prompt: object  # all that it will be shown, for the budget
    as_judge: AgentsModel | None
    must_be_structured: bool = False  # so no text of code's own can take its place


@dataclass(frozen=True)
class Outcome(Generic[_T]):
    """What the agent is to go on with: the model's `response`, if there is one, saying only `text`."""

    run: str
    response: Response[_T] | None = None
    text: str = ""
    question: Call | None = None  # to be put to the user first
    result: Result | None = None  # if this ends the turn
    is_held: bool = False  # it ends only with `Governor.release`

    @property
    def note(self) -> dict[str, Any]:
        """What travels with the message."""
        return summary(self.result) if self.result else {"run_id": self.run}


class Governor:
    """It keeps nothing of a turn but the run's id, so any process can go on."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.runtime = setup, setup.open()

    async def calls(self, run_id: str, caller: Actor = "model") -> Calls:
        return Calls(self.setup, await self._latest(run_id), caller)

    async def hear(self, run_id: str, text: str) -> None:
        """Take what the user says in the middle of a turn. The safety rules read it at once."""
        run = await self.runtime.open(run_id)
        await run.journal.submit(Heard(text))
        await run.conductor.screen()

    async def step(
        self, run_id: str, messages: Sequence[Message], model: Model[_T], *, may_hold: bool = False
    ) -> Outcome[_T]:
        """Ask the model for its next response, and check it.

        With `may_hold`, a reply that passes whole leaves the run open, for a framework that may yet
        send it back.

        Raises:
            OutputWithheld: Structured output did not pass, or the turn ends without any.
        """
        run = await self._going_on(run_id, messages)
        self.setup.lend(run.id, model.as_judge)
        async with self.attended(lambda: run.id):
            outcome = await self._before_model(run, messages) or await self._respond(
                run, model, may_hold
            )
        if (result := outcome.result) and not outcome.is_held:
            await self._delivered(run, result)
        if result and outcome.response and outcome.response.message.is_structured:
            if result.withheld or result.outcome not in ("AUTO", "ALLOW_DEGRADED"):
                raise OutputWithheld(result)
            return replace(outcome, text=outcome.response.message.text)
        if result and not outcome.response and model.must_be_structured:
            raise OutputWithheld(result)
        return outcome

    async def release(self, run_id: str, reply: Message) -> Result:
        """End a turn with the reply that was held."""
        run = await self.runtime.open(run_id)
        await send_reply(run, reply)
        await self._delivered(run, result := await run.result())
        return result

    @asynccontextmanager
    async def attended(self, which: Callable[[], str | None]) -> AsyncIterator[None]:
        """If the caller goes away meanwhile, cancel the run that `which` gives."""
        try:
            yield
        except asyncio.CancelledError:
            # On a thread, since a scope that is cancelled may refuse to wait for anything more.
            with suppress(asyncio.CancelledError):
                if run_id := which():
                    await asyncio.shield(in_thread(lambda: run_sync(self.cancel(run_id))))
            raise

    async def cancel(self, run_id: str) -> None:
        try:
            run = await self.runtime.open(run_id)
            if not run.journal.state.end:
                await run.cancel(reason="the turn was broken off")
        except EvigateError as error:
            logging.getLogger("evigate").warning("%s stays open: %s", run_id, error)

    async def fail(self, run_id: str, error: BaseException) -> None:
        """Record what stopped the turn. If the framework tries again, the run goes on."""
        with suppress(EvigateError):  # `error` is on its way to the caller, and says more
            run = await self.runtime.open(run_id)
            if run.journal.state.status == "running":
                await run.journal.submit(Fail(safe_description(error)))

    async def _going_on(self, run_id: str, messages: Sequence[Message]) -> Run:
        """A framework may resume a turn that was cancelled. Its next run has the searches that were left."""
        run = await self._latest(run_id)
        state, started = run.journal.state, run.journal.state.started
        if state.status != "cancelled" or state.erased:
            return run
        party = turns.Party(
            started.subject, None, run.id, started.tenant, started.owner, started.groups
        )
        left = budget.attempts_left(state, run.journal.policy.budget)
        return await turns.begin(self.setup, messages, party, _successor(run.id), allowance=left)

    async def _latest(self, run_id: str) -> Run:
        run = await self.runtime.open(run_id)
        was_cancelled = run.journal.state.status == "cancelled"
        if was_cancelled and await turns.summary_of(self.setup, _successor(run_id)):
            return await self._latest(_successor(run_id))
        return run

    async def _before_model(self, run: Run, messages: Sequence[Message]) -> Outcome[Any] | None:
        """Give the result or the question that comes before any word of the model's."""
        journal, managed = run.journal, self.setup.managed
        await _take_replies(run, latest_results(messages))
        await turns.supply_instructions(self.setup, run, messages)
        await run.conductor.screen()
        greeted = is_greeting(journal.state.started.question)
        if not (journal.state.end or greeted):
            await LocalPlanner(run).settle_required(("fact",) if managed else ("fact", "required"))
        state = journal.state
        if state.end or state.flags or (greeted and (managed or state.gaps)):
            return _ended(await (run.result() if state.end else run.conclude()))
        for pending in (wait for wait in state.pending.values() if wait.kind == "question"):
            asked = {"gap": pending.gap, "question": pending.prompt}
            return Outcome(run.id, question=Call(call_behind(run, pending.id), ASK_USER, asked))
        return None

    async def _respond(self, run: Run, model: Model[_T], may_hold: bool) -> Outcome[_T]:
        try:
            response = await self._metered(run, model, None)
        except Exception as error:
            await self.fail(run.id, error)
            raise
        while response:
            message = response.message
            if message.calls:
                return Outcome(run.id, response, await remark(run, message))
            if self.setup.managed:
                return _ended(await _conclude_managed(run, message.text), response)
            if may_hold and (result := await would_pass_whole(run, message)):
                return Outcome(run.id, response, result.text, result=result, is_held=True)
            if not (faults := await send_reply(run, message)):
                return _ended(await run.result(), response)
            response = await self._mended(run, model, response, faults)
        return _ended(await end_without_a_reply(run))

    async def _mended(
        self, run: Run, model: Model[_T], draft: Response[_T], faults: str
    ) -> Response[_T]:
        """Give the draft again if no other is to be had, so that what passed in it is not lost."""
        try:
            return await self._metered(run, model, (draft.native, faults)) or draft
        except Exception as error:  # the run's record has it too
            logging.getLogger("evigate").warning("no rewrite: %s", type(error).__name__)
            return draft

    async def _metered(
        self, run: Run, model: Model[_T], again: tuple[_T, str] | None
    ) -> Response[_T] | None:
        """Ask the model, unless the budget allows no such call."""
        agent, more = self.setup.config.agent, self._more_instructions(run)
        words = _ENCODED.sub("", f"{model.prompt}{more}{again or ''}")
        read, written = most_tokens(words), agent.max_output_tokens

        def cost(read: int, written: int) -> Decimal | None:
            return agent.price.of(read, written) if agent.price else None

        most = Reserve("planner", read + written, cost(read, written) or Decimal(0), final=True)
        async with metered(run.journal, most) as call:
            if call is None:
                return None
            response = await model.ask(more, again)
            call.report = Settle(call.id, spending(*response.tokens, cost(*response.tokens)))
            return response

    def _more_instructions(self, run: Run) -> str:
        journal = run.journal
        if self.setup.managed:
            opening = prompts.opening(_as_first_seen(journal.history), journal.policy)
            return f"{prompts.INSTRUCTIONS}\n\n{opening}"
        held = journal.state.evidence.values()
        return next((notice.passage.text for notice in held if notice.origin == "cut"), "")

    async def _delivered(self, run: Run, result: Result) -> None:
        if result.actions:
            started = run.journal.state.started
            await run.journal.ledger.call(lambda store: unfinished.forget(store, run.id, started))
        self.setup.report(result)


def _successor(cancelled: str) -> str:
    return run_id_for(f"after {cancelled}")


def _ended(result: Result, response: Response[_T] | None = None) -> Outcome[_T]:
    return Outcome(result.run_id, response, result.text, result=result)


async def _conclude_managed(run: Run, text: str) -> Result:
    await run.journal.refresh()
    state, model = run.journal.state, run.acting_as("model")
    has_begun = state.actions or any(gap.origin == "proposed" for gap in state.gaps.values())
    try:
        if not (state.end or has_begun):
            await model.call("open_gap", LocalPlanner(run).main_gap())
        await conclude_with_prose(model, text)
    except UsageError:
        if not run.journal.state.end:  # else another process has concluded it
            raise
    return await run.result()


async def _take_replies(run: Run, results: Mapping[str, str]) -> None:
    """A framework brings a person's reply back as the result of the call that paused."""
    for pending in list(run.journal.state.pending.values()):
        if (call := call_behind(run, pending.id)) not in results:
            continue
        if '"awaiting_approval"' in results[call]:  # our own word that a reviewer has yet to decide
            continue
        args: dict[str, Any]
        name, args = "answer", {"text": results[call].strip() or None, "pending": pending.id}
        if pending.kind == "approval":
            name, args = "approve", {"action": pending.id, "approved": False}
        await run.acting_as("user").call(name, args | {"request_id": f"reply {pending.id}"})


def _as_first_seen(history: History) -> State:
    """Give the run before its first model call. Instructions that stay the same can be cached."""
    first = history.entries[0]
    state = State(history.run, history.state.started, first.at)
    for entry in history.entries:
        if isinstance(entry.event, ModelCallStarted) and entry.event.purpose == "planner":
            break
        state.apply(entry.event, entry.actor, entry.at)
    return state


def summary(result: Result) -> dict[str, Any]:
    """Give what travels with the final message. It holds nothing that was withheld."""
    return {
        "run_id": result.run_id,
        "outcome": result.outcome,
        "head": result.head,
        "citations": [
            cited.model_dump(mode="json", exclude={"excerpt"}, exclude_none=True)
            for cited in result.citations
        ],
        "limits": [reason.message for reason in result.reasons],
        "receipts": [
            receipt.model_dump(include={"id", "action", "status"}) for receipt in result.actions
        ],
        "unverified": [claim.text for claim in result.unverified],
    }
