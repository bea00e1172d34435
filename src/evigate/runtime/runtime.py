"""A configuration and a ledger, in which runs are started and opened."""

from __future__ import annotations

import asyncio
import hashlib
import os
import secrets
from collections.abc import Callable, Coroutine, Sequence
from datetime import date
from types import TracebackType
from typing import Any, Self

from evigate.audit.narration import narrate
from evigate.audit.versions import changed_by_owner, changed_settings, is_later
from evigate.config import Config
from evigate.errors import Fault, UsageError, require_extra
from evigate.kernel.decide import KERNEL_VERSION, Said, begin
from evigate.kernel.observations import Upgrade
from evigate.kernel.record.base import Driver
from evigate.kernel.record.events import Concluded, Event, RunCancelled, RunStarted
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State
from evigate.kernel.replies import recorded_policy
from evigate.ledger.history import History
from evigate.ledger.ledger import Ledger, open_store
from evigate.runtime import acting
from evigate.runtime.conversation import REMEMBERED, TURNS_KEPT, Inheritance, inheritance
from evigate.runtime.journal import Journal, now
from evigate.runtime.opening import EarlierTurns, Opening
from evigate.runtime.references import restore
from evigate.runtime.run import Run

_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # nothing that is misread when it is copied


class Runtime:
    """Use it with `async with`, or call `close`.

    `store` is a SQLite file, a PostgreSQL URL or ":memory:".
    By default it is `EVIGATE_STORE`, else `.evigate/runs.db`.
    `on_progress` gets a line for each step. No line holds a claim or rejected text.
    """

    def __init__(
        self,
        config: Config,
        *,
        store: str | os.PathLike[str] | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        self.config = config
        config.id  # noqa: B018 (what is wrong with a configuration shows before a ledger is made)
        self._sources = {name: s.open(config.inference) for name, s in config.sources.items()}
        self._on_progress = on_progress
        if config.spans != "off":
            require_extra("opentelemetry", "otel")
        self._ledger = Ledger(open_store(store, create=True))
        self._origin: dict[str, Any] = {}
        self._actions = dict(config.actions)  # an evaluation puts stand-ins here
        self._must_qualify = config.require_qualified
        self._patient = False  # with many questions to come, all set-up is worth waiting for
        self._background: set[asyncio.Future[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        tb: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        self._ledger.close()

    async def start(
        self,
        question: str,
        *,
        conversation: str | None = None,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
        history: EarlierTurns = (),
    ) -> Run:
        """Begin a run that the caller will drive.

        `subject` is the user's id in your systems. `sensitive` marks words that must not reach
        a source that is not cleared for them. `history` holds earlier turns, as `{role, text}` or
        as the user's plain text; an assistant's turn is context, and never evidence.
        """
        opening = Opening.of(question, conversation, as_of, subject, sensitive, history)
        run = await self._start(opening, "host")
        await run._screen()
        return run

    async def _start(self, opening: Opening, driver: Driver, name: str | None = None) -> Run:
        """Starts that share a `name` get the same id, so only the first can succeed."""
        await self._check_qualified()
        earlier = Inheritance()
        if opening.conversation:
            earlier = await self._ledger.call(lambda store: inheritance(store, opening))
        writes = [await acting.settle_elsewhere(self, *each) for each in earlier.writes]
        started = RunStarted(
            **opening.model_dump(exclude={"sensitive", "history"}),
            sensitive=sorted({*earlier.sensitive, *opening.sensitive}),
            history=[*earlier.turns, *opening.history][-TURNS_KEPT:],
            kernel=KERNEL_VERSION,
            config=self.config.record,
            config_id=self.config.id,
            driver=driver,
            origin=self._origin,
        )
        given = [Said(turn.text) for turn in opening.history if turn.role == "user"]
        run_id = run_id_for(name or secrets.token_hex(16))
        journal = self._journal(History(run_id), self.config.policy)
        step = begin(
            run_id,
            started,
            journal.policy,
            now(),
            [*earlier.messages, *given][-REMEMBERED:],
            [*earlier.flags, *writes],
        )
        if not await journal.commit(step):
            raise Fault(f"the ledger already holds run {run_id}; try again")
        return Run(self, journal)

    async def _check_qualified(self) -> None:
        if self._must_qualify:
            result = await self._ledger.call(
                lambda s: s.registered("qualification", self.config.id)
            )
            if not result or result["verdict"] != "passed":
                raise UsageError(
                    f"configuration {self.config.id} is not qualified; run `evigate qualify`"
                )

    async def open(self, run_id: str) -> Run:
        """A stored run, checked against its hash chain. It goes on under its own configuration."""
        journal = await self._stored(run_id)
        recorded = journal.state.started
        if not journal.state.end:
            await self._take_over(journal)
        if recorded.simulated and not journal.state.end:
            raise UsageError(f"run {run_id} is a case of an evaluation; run `evigate eval` again")
        await restore(journal.state, self._sources)
        return Run(self, journal)

    def _objections(self, state: State) -> list[str]:
        """The settings that keep this runtime from going on with an open run."""
        recorded = state.upgraded or state.started
        if recorded.config_id == self.config.id:
            return []
        compare = changed_settings if state.kernel == KERNEL_VERSION else changed_by_owner
        return compare(recorded.config, self.config.record)

    async def _take_over(self, journal: Journal) -> None:
        state = journal.state
        if is_later(state):
            raise UsageError(f"run {state.run} is from a later version of evigate; upgrade it")
        if changed := self._objections(state):
            raise UsageError(
                f"run {state.run} began under configuration {state.started.config_id}, and this one "
                f"differs in {', '.join(changed[:3])}; use the original, or start a new run"
            )
        if state.kernel != KERNEL_VERSION:
            await journal.submit(Upgrade(self.config.record, self.config.id))

    async def _stored(self, run_id: str) -> Journal:
        history = await self._ledger.call(lambda store: History.load(store, run_id))
        return self._journal(history, recorded_policy(history.state))

    def _journal(self, history: History, policy: Policy) -> Journal:
        return Journal(
            self._ledger,
            history,
            policy,
            self._report,
            self._sources,
        )

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.ensure_future(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def _report(self, history: History, event: Event) -> None:
        if self._on_progress and (line := narrate(history.state, event)):
            self._on_progress(line)
        if self.config.spans != "off" and isinstance(event, Concluded | RunCancelled):
            from evigate.audit.spans import emit

            emit(history, content=self.config.spans == "with_content")

    async def _ready(self, source: str, query: str) -> None:
        try:
            if source in self._sources:
                await self._sources[source].ready(query, patient=self._patient)
        except OSError:
            return  # the search will meet the same error, and record it as its own failure


def run_id_for(name: str) -> str:
    digest = hashlib.sha256(name.encode()).digest()
    return "r-" + "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:12])
