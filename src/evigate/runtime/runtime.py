"""A configuration and a ledger, in which runs are started and opened."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from datetime import date
from types import TracebackType
from typing import Self

from evigate.config import Config
from evigate.runtime.engine import Engine
from evigate.runtime.opening import EarlierTurns, Opening
from evigate.runtime.run import Run
from evigate.runtime.starting import start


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
        self.engine = Engine(config, store, on_progress)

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
        self.engine.ledger.close()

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
        run = Run(self.engine, await start(self.engine, opening, "host"))
        await run.conductor.screen()
        return run

    async def open(self, run_id: str) -> Run:
        """A stored run, checked against its hash chain. It goes on under its own configuration."""
        return Run(self.engine, await self.engine.open(run_id))
