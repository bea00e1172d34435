"""Drive a run to its end or its next pause: with a planner, and with the user's replies."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from evigate.agent.incident import IncidentPlanner, is_incident
from evigate.agent.llm import LlmPlanner
from evigate.agent.local import LocalPlanner
from evigate.decisions.settings import Name
from evigate.errors import Fault, UsageError
from evigate.kernel.observations import Fail
from evigate.kernel.record.base import Driver
from evigate.kernel.record.result import Pending, Result
from evigate.kernel.record.state import State
from evigate.runtime import acting
from evigate.runtime.choosing import choose
from evigate.runtime.engine import Engine
from evigate.runtime.journal import Journal
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run
from evigate.runtime.starting import run_id_for, start
from evigate.support.redaction import safe_description
from evigate.support.threads import call_user_code, side_by_side

NOTHING_TO_SEARCH = "there is nothing to search; give a folder with --docs, or run `evigate init`"

AskUser = Callable[[str], str | Awaitable[str | None] | None]


class Pilot:
    """The inside of an `Agent`, as the other packages of evigate use it."""

    def __init__(self, engine: Engine, ask_user: AskUser | None) -> None:
        self.engine, self.config, self.ask_user = engine, engine.config, ask_user

    async def start(
        self, opening: Opening, name: str | None = None, driver: Driver | None = None
    ) -> Run:
        """For this pilot to drive, unless another `driver` is named."""
        if driver is None:
            if not (self.config.sources or self.config.actions):
                raise UsageError(NOTHING_TO_SEARCH)
            await self.check_models()
            driver = "llm" if self.config.planner else "local"
        return Run(
            self.engine, await start(self.engine, opening, driver, name and run_id_for(name))
        )

    async def check_models(self) -> None:
        for chat in (self.config.planner, *self.config.judge.chats):
            if chat:
                await chat.ready()
                if self.config.budget.money is not None and chat.price(1, 1) is None:
                    raise UsageError(
                        f"budget.money cannot be kept: the price of {chat.identity()['name']} is "
                        "not known; set agent.price = { input = …, output = … }, per million tokens"
                    )

    def _first_decisions(self, journal: Journal) -> list[Coroutine[Any, Any, None]]:
        """They do not depend on each other, nor on the safety screen."""
        state = journal.state
        names: list[Name] = ["route", "follow_up"] if state.started.history else ["route"]
        if state.started.driver not in ("local", "llm"):
            return []
        return [choose(journal, n, self.config.deciders[n], state.started.question) for n in names]

    def _planner(self, run: Run) -> LlmPlanner | LocalPlanner:
        if chat := self.config.planner:
            return LlmPlanner(run, chat, self.config.agent.model_timeout)
        planner = IncidentPlanner if is_incident(run.journal) else LocalPlanner
        return planner(run)

    async def drive(self, run: Run, replies: Sequence[str | None] = ()) -> Result:
        journal, user = run.journal, run.acting_as("user")
        unsent = list(replies)
        try:
            while unsent:
                await reply_to(user, next(iter(journal.state.pending.values()), None), unsent[0])
                del unsent[0]
            await journal.wait(lambda state: not state.leases)  # for a slow or a dead process
            await side_by_side([run.conductor.screen(), *self._first_decisions(journal)])
            await run.conductor.take_on_flags()
            await acting.recover(self.engine, journal)
            while not journal.state.end:
                if not journal.state.pending:
                    if journal.state.started.driver in ("host", "external"):
                        break
                    await self._planner(run).advance()
                elif not await self._put_to_user(user):
                    break
        except UsageError:
            if unsent or not journal.state.end:  # else another process has ended the run
                raise
        except Fault as fault:
            if journal.state.fault is None:
                await journal.submit(Fail(safe_description(fault)))
        return await run.result()

    async def _put_to_user(self, run: Run) -> bool:
        if not (self.ask_user and (pending := for_user(run.journal.state))):
            return False
        reply = await call_user_code(self.ask_user, pending.prompt)
        await reply_to(run, pending, (reply or "").strip() or None)
        return True


def for_user(state: State) -> Pending | None:
    """The oldest thing that the run waits for which the user can settle."""
    own = {name for name, each in state.actions.items() if each.requested.approver == "user"}
    return next((x for x in state.pending.values() if x.kind == "question" or x.id in own), None)


async def reply_to(run: Run, pending: Pending | None, text: str | None) -> None:
    """The user's words, to a question or an approval. None declines."""
    await run.answer(text=text or None, pending=pending.id if pending else None)
