"""What the runs of one runtime share: the configuration, the ledger, the sources and the actions."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Coroutine
from contextlib import closing
from typing import Any

from evigate.audit import logs
from evigate.audit.narration import narrate
from evigate.audit.versions import changed_by_owner, changed_settings, is_later
from evigate.config import Config
from evigate.errors import UsageError, require_extra
from evigate.kernel.decide import KERNEL_VERSION
from evigate.kernel.observations import Upgrade
from evigate.kernel.record.events import Concluded, Event, RunCancelled
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State
from evigate.kernel.replies import recorded_policy
from evigate.ledger.history import History
from evigate.ledger.ledger import Ledger, open_store
from evigate.runtime.conversation import Conversations
from evigate.runtime.journal import Journal
from evigate.runtime.notices import Notices, OnWaiting
from evigate.runtime.references import restore
from evigate.sources.base import Gone, Missing, Source


class Engine:
    """The inside of a `Runtime`, as the other packages of evigate use it."""

    def __init__(
        self,
        config: Config,
        store: str | os.PathLike[str] | None,
        on_progress: Callable[[str], None] | None,
        on_waiting: OnWaiting | None,
    ) -> None:
        self.config = config
        config.id  # noqa: B018 (what is wrong with a configuration shows before a ledger is made)
        self.sources = {name: self._source(name) for name in config.sources}
        if (missing := self.missing_files()) and not _has_open_run(store, config.id):
            raise missing
        if config.spans != "off":
            require_extra("opentelemetry", "otel")
        self.notices = Notices(config, on_waiting)
        self.ledger = Ledger(open_store(store, create=True))
        self.conversations = Conversations()
        self.origin: dict[str, Any] = {}  # how a door can rebuild the configuration
        self.actions = dict(config.actions)  # an evaluation puts stand-ins here
        self.must_qualify = config.require_qualified
        self.patient = False  # with many questions to come, all set-up is worth waiting for
        self.set_by_door: re.Pattern[str] | None = None  # settings that no owner chose
        self._on_progress = on_progress
        self._background: set[asyncio.Future[None]] = set()

    def _source(self, name: str) -> Source:
        try:
            return self.config.sources[name].open(self.config.inference)
        except Missing as missing:
            return Gone(missing)

    def missing_files(self) -> Missing | None:
        """Without them no run begins. One that has begun goes on, and records the failure."""
        gone = [name for name, each in self.sources.items() if isinstance(each, Gone)]
        self.sources.update({name: self._source(name) for name in gone})
        return next((x.why for x in self.sources.values() if isinstance(x, Gone)), None)

    def journal(self, history: History, policy: Policy) -> Journal:
        return Journal(self.ledger, history, policy, self._report, self.sources)

    async def stored(self, run_id: str) -> Journal:
        """Any run as it stands, under the policy that it recorded."""
        history = await self.ledger.call(lambda store: History.load(store, run_id))
        return self.journal(history, recorded_policy(history.state))

    async def open(self, run_id: str) -> Journal:
        """A run that this engine may go on with, or that has ended."""
        journal = await self.stored(run_id)
        await self.take_up(journal)
        return journal

    async def take_up(self, journal: Journal) -> None:
        if not (state := journal.state).end:
            await self._take_over(journal)
            if state.started.simulated:
                raise UsageError(
                    f"run {state.run} is a case of an evaluation; run `evigate eval` again"
                )
        await restore(journal.state, self.sources)

    def objections(self, state: State) -> list[str]:
        """The settings that keep this runtime from going on with an open run."""
        recorded = state.upgraded or state.started
        if recorded.config_id == self.config.id:
            return []
        if state.kernel == KERNEL_VERSION:
            return changed_settings(recorded.config, self.config.record)
        changed = changed_by_owner(recorded.config, self.config.record)
        return [
            path for path in changed if not (self.set_by_door and self.set_by_door.fullmatch(path))
        ]

    async def _take_over(self, journal: Journal) -> None:
        state = journal.state
        if is_later(state):
            raise UsageError(f"run {state.run} is from a later version of evigate; upgrade it")
        if changed := self.objections(state):
            raise UsageError(
                f"run {state.run} began under configuration {state.started.config_id}, and this one "
                f"differs in {', '.join(changed[:3])}; use the original, or start a new run"
            )
        if state.kernel != KERNEL_VERSION:
            await journal.submit(Upgrade(self.config.record, self.config.id))

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.ensure_future(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def _report(self, history: History, event: Event) -> None:
        logs.log(history.state, event)
        self.notices.report(history.state, event)
        if self._on_progress and (line := narrate(history.state, event)):
            self._on_progress(line)
        if self.config.spans != "off" and isinstance(event, Concluded | RunCancelled):
            from evigate.audit.spans import emit

            emit(history, content=self.config.spans == "with_content")

    async def ready(self, source: str, query: str) -> None:
        try:
            if source in self.sources:
                await self.sources[source].ready(query, patient=self.patient)
        except OSError:
            return  # the search will meet the same error, and record it as its own failure


def _has_open_run(location: str | os.PathLike[str] | None, config_id: str) -> bool:
    try:
        store = open_store(location, create=False)
    except UsageError:  # there is no ledger yet
        return False
    with closing(store):
        open_ones = ("running", "waiting", "failed")
        return any(store.runs(1, status=each, config_id=config_id) for each in open_ones)
