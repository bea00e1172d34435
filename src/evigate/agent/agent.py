"""Ask a question and get a result: a runtime, with a planner to drive its runs."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from datetime import date
from types import TracebackType
from typing import Any, Self

from evigate.agent.incident import IncidentPlanner, is_incident
from evigate.agent.llm import LlmPlanner
from evigate.agent.local import LocalPlanner
from evigate.agent.search import search
from evigate.config import Config, Paths
from evigate.decisions.config import Name
from evigate.errors import DamagedRecord, Fault, UsageError
from evigate.kernel.observations import Fail
from evigate.kernel.record.result import Citation, Pending, Result
from evigate.kernel.record.state import State
from evigate.kernel.replies import damaged_result
from evigate.language.wording import is_plain_yes
from evigate.redaction import safe_description
from evigate.runtime import acting
from evigate.runtime.choosing import choose
from evigate.runtime.journal import Journal
from evigate.runtime.opening import EarlierTurns, Opening
from evigate.runtime.run import Run
from evigate.runtime.runtime import Runtime
from evigate.threads import call_user_code, run_sync, side_by_side

NOTHING_TO_SEARCH = "there is nothing to search; give a folder with --docs, or run `evigate init`"

AskUser = Callable[[str], str | Awaitable[str | None] | None]


class Agent:
    """`config` is a `Config` or its path. The sources and models given here add to it.

    `ask_user` is given each question for the user, and returns the reply or None to decline.
    Without it, a run that needs the user comes back `waiting`, for `resume`.
    `max_risk` is the share of wrong answers that the local judge aims to stay under.
    """

    def __init__(
        self,
        config: Config | str | os.PathLike[str] | None = None,
        *,
        docs: Paths = (),
        logs: Paths = (),
        metrics: Paths = (),
        model: Any = None,
        judge: Any = None,
        max_risk: float | None = None,
        store: str | os.PathLike[str] | None = None,
        ask_user: AskUser | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        if not isinstance(config, Config):
            config = Config.from_dict({}) if config is None else Config.load(config)
        self.config = config.extended(
            docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
        )
        self.runtime = Runtime(self.config, store=store, on_progress=on_progress)
        self._ask_user = ask_user

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        tb: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        self.runtime.close()

    async def ask(
        self,
        question: str,
        *,
        conversation: str | None = None,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
        history: EarlierTurns = (),
    ) -> Result:
        """The arguments are those of `Runtime.start`. A fault gives a `failed` result."""
        opening = Opening.of(question, conversation, as_of, subject, sensitive, history)
        return await self._drive(await self._start(opening))

    async def _start(self, opening: Opening, name: str | None = None) -> Run:
        if not (self.config.sources or self.config.actions):
            raise UsageError(NOTHING_TO_SEARCH)
        await self._check_models()
        return await self.runtime._start(opening, "llm" if self.config.planner else "local", name)

    async def resume(
        self, run_id: str, *, answer: str | None = None, decline: bool = False
    ) -> Result:
        """Go on after a question to the user, a fault or a crash."""
        if answer is not None and decline:
            raise UsageError("an answer and a refusal to answer were both given; choose one")
        try:
            run = await self.runtime.open(run_id)
        except DamagedRecord as damage:
            return damaged_result(run_id, str(damage))
        await self._check_models()
        return await self._drive(run, replies=[answer] if answer is not None or decline else [])

    async def search(
        self,
        query: str,
        *,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
    ) -> list[Citation]:
        """The admissible passages for `query`, best first, with no verdict on them.

        It is recorded and budgeted as a run. Raises `Refused` if a safety rule or the policy
        forbids the search, and `Fault` if a source fails and no other finds anything.
        """
        if not self.config.sources:
            raise UsageError(NOTHING_TO_SEARCH)
        run = await self.runtime.start(query, as_of=as_of, subject=subject, sensitive=sensitive)
        return await search(run)

    def search_sync(
        self,
        query: str,
        *,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
    ) -> list[Citation]:
        """`search`, for code that has no event loop."""
        return run_sync(self.search(query, as_of=as_of, subject=subject, sensitive=sensitive))

    def ask_sync(
        self,
        question: str,
        *,
        conversation: str | None = None,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
        history: EarlierTurns = (),
    ) -> Result:
        return run_sync(
            self.ask(
                question,
                conversation=conversation,
                as_of=as_of,
                subject=subject,
                sensitive=sensitive,
                history=history,
            )
        )

    def resume_sync(
        self, run_id: str, *, answer: str | None = None, decline: bool = False
    ) -> Result:
        return run_sync(self.resume(run_id, answer=answer, decline=decline))

    async def _check_models(self) -> None:
        for chat in (self.config.planner, getattr(self.config.judge, "chat", None)):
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
        planner = IncidentPlanner if is_incident(run._journal) else LocalPlanner
        return planner(run)

    async def _drive(self, run: Run, replies: Sequence[str | None] = ()) -> Result:
        journal, user = run._journal, run.acting_as("user")
        unsent = list(replies)
        try:
            while unsent:
                await reply_to(user, next(iter(journal.state.pending.values()), None), unsent[0])
                del unsent[0]
            await journal.wait(lambda state: not state.leases)  # for a slow or a dead process
            await side_by_side([run._screen(), *self._first_decisions(journal)])
            await acting.recover(self.runtime, journal)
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
        if not (self._ask_user and (pending := for_user(run._journal.state))):
            return False
        reply = await call_user_code(self._ask_user, pending.prompt)
        await reply_to(run, pending, (reply or "").strip() or None)
        return True


def for_user(state: State) -> Pending | None:
    """The oldest thing that the run waits for which the user can settle."""
    own = {name for name, each in state.actions.items() if each.requested.approver == "user"}
    return next((x for x in state.pending.values() if x.kind == "question" or x.id in own), None)


async def reply_to(run: Run, pending: Pending | None, text: str | None) -> None:
    """Only a plain yes approves: "yes, but at four" asks for something else."""
    if pending and pending.kind == "approval":
        await run.approve(
            action=pending.id, approved=is_plain_yes(text or ""), reason=(text or "")[:2000]
        )
    else:
        await run.answer(text=text, pending=pending.id if pending else None)
