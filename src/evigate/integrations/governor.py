"""What every framework's adapter does, in no framework's terms.

An adapter reports three moments: before a model request, a tool call, and the model's response.
It keeps nothing but a run's id, so any process can go on.
"""

from __future__ import annotations

import inspect
import logging
import os
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack

from evigate.agent.local import LocalPlanner
from evigate.agent.prose_answers import conclude_with_prose
from evigate.config import Config
from evigate.errors import EvigateError, UsageError, suggest
from evigate.integrations.calls import ASK_USER, Call, Calls, call_behind
from evigate.integrations.declared import (
    Declared,
    Execution,
    Returned,
    configured,
    executing,
    names_in,
)
from evigate.integrations.structured import as_list
from evigate.judges.borrowed import AgentsModel, BorrowedJudge
from evigate.judges.wording.short_replies import is_greeting
from evigate.kernel.commands import MAX_MESSAGE_CHARACTERS, parse_command
from evigate.kernel.observations import Reserve, Settle, Supplied
from evigate.kernel.record.base import Actor
from evigate.kernel.record.events import AUDIT_MODE, ModelCallStarted
from evigate.kernel.record.evidence import Locator, Passage, Turn
from evigate.kernel.record.policy import Replies
from evigate.kernel.record.result import Pending, Result
from evigate.kernel.record.state import State
from evigate.kernel.replies import Checked, RefusalReply
from evigate.kernel.rules.arguments import digest
from evigate.kernel.rules.supplied import unminted
from evigate.kernel.tools import Tool, tools_for
from evigate.ledger.history import History
from evigate.llm import prompts
from evigate.llm.chat import most_tokens, spending
from evigate.runtime import unfinished
from evigate.runtime.conversation import REMEMBERED
from evigate.runtime.metering import metered
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run
from evigate.runtime.runtime import Runtime
from evigate.runtime.starting import start
from evigate.support.redaction import redact, safe_description
from evigate.text.layout import Layout
from evigate.webhook import Waiting

Configuration = Config | Mapping[str, Any] | str | os.PathLike[str] | None
_T = TypeVar("_T")
# A guard sets these itself, so that a run paused under an earlier version differs in them.
_OWN_SETTINGS = re.compile(
    r"(?:sources|actions)\.[^.]+\.(?:function|timeout|volatile|cleared_for_sensitive)|budget\..*"
    r"|judge\.name"
)


class Options(TypedDict, total=False):
    """What `guard` and `governed_tools` take, in every framework.

    Attributes:
        config: A `Config`, its path, or its keys.
        store: The ledger, as for `Runtime`.
        subject: Gives the id of the user who is being served, or None for a guest. It may take the
            framework's context: a `RunContext`, LangChain's `Runtime`, or a `RunContextWrapper`.
        on_result: Is given each turn's `Result`.
        on_waiting: Is told of each thing that begins to wait for a person.
        utilities: The tools that neither read the world nor change it.
        instructions: The agent's own instructions count as "evidence", unless this is None.
        unverified: What becomes of a sentence that passes code's checks and that no judge is sure of.
        repairs: How often the agent may rewrite a reply that failed. Default: 1.
        fallback: What the user is told in place of a reply that cannot stand: a text, or one for
            each of "en" and "zh".
    """

    config: Configuration
    store: str | os.PathLike[str] | None
    subject: Callable[..., str | int | None]
    on_result: Callable[[Result], None]
    on_waiting: Callable[[Waiting], None]
    utilities: Sequence[str]
    instructions: Literal["evidence"] | None
    unverified: Literal["withhold", "deliver"]
    repairs: int
    fallback: str | Mapping[str, str]


class OutputWithheld(EvigateError):
    """A guarded agent's structured output did not pass. `result.text` is what the user may be told."""

    def __init__(self, result: Result) -> None:
        why = ", ".join(dict.fromkeys(x.reason for x in result.withheld)) or result.outcome
        super().__init__(
            f"the output of run {result.run_id} was withheld ({why}); see `evigate trace`"
        )
        self.result = result


@dataclass(frozen=True)
class Response(Generic[_T]):
    """One response of the agent's model. Without `text`, it calls tools."""

    native: _T
    text: str | None
    tokens: tuple[int, int]  # read and written
    is_structured: bool = False


Ask = Callable[
    [tuple[_T, str] | None], Awaitable[Response[_T]]
]  # again, with a draft and why it failed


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
        _check_options(mode, options)
        replies = {name: value for name, value in options.items() if name in Replies.model_fields}
        self.config = configured(
            options.get("config"), sources, actions, replies, borrows_judge=not managed
        )
        self.managed, self.mode, self.options = managed, mode, options
        self.declared = {*names_in(sources), *names_in(actions)}
        self.utilities = set(names_in(options.get("utilities", ())))
        for name in sorted(self.utilities & self.declared):
            raise UsageError(f"the tool {name!r} is a utility and a source or action; choose one")
        self.runtime = Runtime(
            self.config, store=options.get("store"), on_waiting=options.get("on_waiting")
        )
        self.runtime.engine.notices.is_auditing = mode == "audit"
        self.runtime.engine.set_by_door = _OWN_SETTINGS if self.declared else None
        offered = (x for x in tools_for("model", self.config.policy) if x.name != "delegate")
        self.tools: list[Tool] = [each for each in offered if managed or each.name == ASK_USER]

    def check_tools(self, names: Iterable[str], hosted: Iterable[object] = ()) -> None:
        for tool in hosted:
            raise UsageError(
                f"the provider runs {tool} itself, so it cannot be governed; remove it"
            )
        known = self.declared | self.utilities | {tool.name for tool in self.tools}
        for name in sorted(set(names) - known):
            raise UsageError(
                f"the tool {name!r} is not declared; list it under sources, actions or utilities"
            )

    async def start(
        self,
        question: str,
        history: Sequence[Turn] = (),
        *,
        conversation: object = None,
        after: str | None = None,
        context: Callable[[], object],
    ) -> str:
        """`after` is the last run that the framework's messages name. It gives the conversation."""
        engine = self.runtime.engine
        if after:
            earlier, _ = await engine.ledger.call(lambda store: store.read(after, 0, limit=1))
            conversation = (earlier and earlier.conversation) or conversation
        is_nested = executing.get(None) is not None  # an agent inside a tool has no user of its own
        if conversation is None or is_nested:
            conversation = secrets.token_hex(12)
        named = str(conversation)
        named = named if re.fullmatch(r"[\w.:@-]{1,128}", named) else digest(named)
        turns = [
            Turn(role=x.role, text=x.text[-MAX_MESSAGE_CHARACTERS:])
            for x in history[-2 * REMEMBERED :]
        ]
        subject = _subject(self.options.get("subject"), context)
        opening = Opening.of(question, named, None, subject, (), turns)
        opening = opening.model_copy(update={"guarded": not self.managed})
        return (await start(engine, opening, "external")).state.run

    def lend_model(self, run_id: str, model: AgentsModel | None) -> None:
        """Say which model the agent uses in this run. None stands for a test or function model."""
        if isinstance(judge := self.config.judge, BorrowedJudge):
            judge.lend(run_id, model)

    async def before_model(
        self, run_id: str, results: Mapping[str, str], instructions: str | None = None
    ) -> Result | Call | str:
        """A result to deliver, a question to put, or else what to add to the instructions.

        `results` holds the text of each tool result so far: that is how a pause comes back.
        """
        run = await self.runtime.open(run_id)
        journal = run.journal
        await _take_replies(run, results)
        if instructions and self.options.get("instructions", None if self.managed else "evidence"):
            parts = (
                unminted("instructions", x, origin="instructions", fact_type="general")
                for x in _passages(instructions)
            )
            await journal.submit(Supplied(list(parts)))
        await run.conductor.screen()
        greeted = is_greeting(journal.state.started.question)
        if not (journal.state.end or greeted):
            await LocalPlanner(run).settle_required(
                ("fact",) if self.managed else ("fact", "required")
            )
        state = journal.state
        has_fixed_reply = greeted and (self.managed or bool(state.gaps))
        if state.end or (self.mode == "block" and (state.flags or has_fixed_reply)):
            return await self._delivered(run, await (run.result() if state.end else run.conclude()))
        for pending in (each for each in state.pending.values() if each.kind == "question"):
            asked = {"gap": pending.gap, "question": pending.prompt}
            return Call(call_behind(run, pending), ASK_USER, asked)
        return (
            f"{prompts.INSTRUCTIONS}\n\n{prompts.opening(_as_first_seen(journal.history), journal.policy)}"
            if self.managed
            else ""
        )

    async def waits_for(self, run_id: str, call: Call, caller: Actor = "model") -> Pending | None:
        """What a person has to say before this call can be made."""
        if call.name in self.utilities or (
            call.name in self.declared and call.name in self.config.sources
        ):
            return None
        run = await self.runtime.open(run_id)
        pending = await Calls(run, self.config, self.declared, caller).waits_for(call)
        write = run.journal.state.actions.get(pending.id) if pending else None
        if pending and write and self.mode == "audit" and write.requested.waits_only_for_consent:
            noted = {
                "action": pending.id,
                "by": AUDIT_MODE,
                "reason": "The user would have been asked.",
            }
            await run.conductor.submit(parse_command("approve", noted))
            return None
        return pending

    async def call(
        self,
        run_id: str,
        call: Call,
        execution: Execution,
        *,
        approved: bool = False,
        caller: Actor = "model",
    ) -> Returned | str:
        """Every call gets a result, and one that is made again is not executed again."""
        calls = Calls(await self.runtime.open(run_id), self.config, self.declared, caller)
        if call.name in self.utilities:
            return await calls.use_utility(call, execution)
        return await calls.make(call, execution, approved=approved)

    async def respond(
        self, run_id: str, prompt: object, ask: Ask[_T]
    ) -> tuple[_T | None, Result | None]:
        """The model's response, if the budget allowed one; and the result, if that ends the turn."""
        run = await self.runtime.open(run_id)
        response = await self._metered(run, f"{prompt}", ask, None)
        while response:
            if response.text is None:
                return response.native, None
            outcome = await self._finish(
                run, as_list(response.text) if response.is_structured else response.text
            )
            if isinstance(outcome, str):
                response = await self._mended(run, prompt, ask, response, outcome)
                continue
            result = await self._delivered(run, outcome)
            is_whole = not result.withheld and result.outcome in ("AUTO", "ALLOW_DEGRADED")
            if response.is_structured and not is_whole and self.mode == "block":
                raise OutputWithheld(result)
            as_written = self.mode == "audit" or response.is_structured
            return response.native, result.model_copy(
                update={"text": response.text}
            ) if as_written else result
        return None, await self._delivered(run, await run.conclude())

    async def _mended(
        self, run: Run, prompt: object, ask: Ask[_T], draft: Response[_T], faults: str
    ) -> Response[_T]:
        """The draft again if no other is to be had, so that what passed in it is not lost."""
        again = draft.native, faults
        try:
            return await self._metered(run, f"{prompt}{again}", ask, again) or draft
        except Exception as error:  # the run's record has it too
            logging.getLogger("evigate").warning("no rewrite: %s", safe_description(error))
            return draft

    async def _metered(
        self, run: Run, prompt: str, ask: Ask[_T], again: tuple[_T, str] | None
    ) -> Response[_T] | None:
        agent, read = self.config.agent, most_tokens(prompt)

        def cost(read: int, written: int) -> Decimal | None:
            return agent.price.of(read, written) if agent.price else None

        most = Reserve(
            "planner",
            read + agent.max_output_tokens,
            cost(read, agent.max_output_tokens) or Decimal(0),
            final=True,
        )
        async with metered(run.journal, most) as call:
            if call is None:
                return None
            response = await ask(again)
            call.report = Settle(call.id, spending(*response.tokens, cost(*response.tokens)))
            return response

    async def _finish(self, run: Run, text: str) -> Result | str:
        """The result, or what the agent has to mend."""
        await run.journal.refresh()
        try:
            if self.managed:
                await self._conclude_managed(run, text)
            elif not run.journal.state.end:
                given = {"text": text, "audit": self.mode == "audit"}
                is_too_long = len(text) > 2 * MAX_MESSAGE_CHARACTERS
                reply = None if is_too_long else await run.call("reply", given)
                if isinstance(reply, Checked):
                    return prompts.repair(reply)
                if reply is None or isinstance(reply, RefusalReply):
                    await run.conclude()
        except UsageError:
            if not run.journal.state.end:  # else another process has concluded it
                raise
        return await run.result()

    async def _conclude_managed(self, run: Run, text: str) -> None:
        state, model = run.journal.state, run.acting_as("model")
        if not (
            state.end or state.actions or any(g.origin == "proposed" for g in state.gaps.values())
        ):
            await model.call("open_gap", LocalPlanner(run).main_gap())
        await conclude_with_prose(model, text)

    async def _delivered(self, run: Run, result: Result) -> Result:
        if result.actions:
            started = run.journal.state.started
            await run.journal.ledger.call(lambda store: unfinished.forget(store, run.id, started))
        if isinstance(judge := self.config.judge, BorrowedJudge):
            judge.release(result.run_id)
        if outer := executing.get(None):
            outer.nested.append(result)
        if on_result := self.options.get("on_result"):
            on_result(result)
        return result


def _subject(given: Callable[..., Any] | None, context: Callable[[], object]) -> Any:
    if given is None:
        return None
    parameters = (
        inspect.signature(given).parameters.values()
        if inspect.isfunction(given) or inspect.ismethod(given)
        else ()
    )
    takes_context = any(parameter.default is parameter.empty for parameter in parameters)
    return given(context()) if takes_context else given()


def _check_options(mode: str, options: Mapping[str, Any]) -> None:
    for name in sorted(options.keys() - Options.__annotations__.keys()):
        raise UsageError(
            f"guard has no argument {name!r}; {suggest(name, Options.__annotations__)}"
        )
    if mode not in ("block", "audit"):
        raise UsageError(f'mode is {mode!r}; use "block" or "audit"')
    if options.get("instructions") not in (None, "evidence"):
        raise UsageError(
            'instructions can only be "evidence" or None; give the text to the agent itself'
        )


async def _take_replies(run: Run, results: Mapping[str, str]) -> None:
    for pending in list(run.journal.state.pending.values()):
        if (call := call_behind(run, pending)) not in results:
            continue
        if '"awaiting_approval"' in results[call]:  # our own word that a reviewer has yet to decide
            continue
        args: dict[str, Any]
        name, args = "answer", {"text": results[call].strip() or None, "pending": pending.id}
        if pending.kind == "approval":
            name, args = "approve", {"action": pending.id, "approved": False}
        await run.acting_as("user").call(name, args | {"request_id": f"reply {pending.id}"})


def _as_first_seen(history: History) -> State:
    """The run before its first model call. Instructions that stay the same can be cached."""
    first = history.entries[0]
    state = State(history.run, history.state.started, first.at)
    for entry in history.entries:
        if isinstance(entry.event, ModelCallStarted) and entry.event.purpose == "planner":
            break
        state.apply(entry.event, entry.actor, entry.at)
    return state


def _passages(instructions: str) -> list[Passage]:
    """Each paragraph or item with what stands under it, and its headings."""
    layout, found = Layout(redact(instructions[: 5 * MAX_MESSAGE_CHARACTERS])), []
    for line in layout.lines:
        if line.kind in ("blank", "heading") or any(x.kind != "heading" for x in line.ancestors):
            continue
        own = layout.under(line)
        headings = (layout.under(x)[0].text for x in reversed(line.ancestors))
        text = layout.text[line.start : own[-1].end].strip() if own else ""
        locator = Locator(heading=" › ".join(headings) or None)
        found += [Passage(text=text, document="instructions", locator=locator)] if text else []
    return found


def summary(result: Result) -> dict[str, Any]:
    """What travels with the final message. It holds nothing that was withheld."""
    return {
        "run_id": result.run_id,
        "outcome": result.outcome,
        "head": result.head,
        "citations": [
            x.model_dump(mode="json", exclude={"excerpt"}, exclude_none=True)
            for x in result.citations
        ],
        "limits": [reason.message for reason in result.reasons],
        "receipts": [{"id": x.id, "action": x.action, "status": x.status} for x in result.actions],
        "unverified": [claim.text for claim in result.unverified],
    }
