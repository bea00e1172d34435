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
from evigate.webhook import Waiting


class Runtime:
    """Starts and opens runs that your code drives. Use it with `async with`, or call `close`.

    Args:
        config: The policy, sources and actions of every run.
        store: The ledger: a SQLite file, a PostgreSQL URL or ":memory:". By default it is
            `EVIGATE_STORE`, else `.evigate/runs.db`.
        on_progress: Is given a line for each step. No line holds a claim or rejected text.
        on_waiting: Is told of each thing that begins to wait for a person.
    """

    def __init__(
        self,
        config: Config,
        *,
        store: str | os.PathLike[str] | None = None,
        on_progress: Callable[[str], None] | None = None,
        on_waiting: Callable[[Waiting], None] | None = None,
    ) -> None:
        self.config = config
        self.engine = Engine(config, store, on_progress, on_waiting)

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
        """Close the ledger. Open runs stay in it, and can be opened again."""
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
        groups: Sequence[str] = (),
    ) -> Run:
        """Begin a run that the caller will drive.

        Args:
            question: The user's message, of at most 20,000 characters.
            conversation: An id that the runs of one conversation share.
            as_of: The date or period asked about, such as "2026-03-01" or "2025". Default: today.
            subject: The user's id in your systems.
            sensitive: Words that must not reach a source that is not cleared for them.
            history: Earlier turns, as `{role, text}` or as the user's plain text. An assistant's
                turn is context, and never evidence.
            groups: Those of whoever asks. A passage with `restricted_to` is served only to its groups.

        Raises:
            UsageError: An argument is not valid, or a source's files are missing.
            Fault: The ledger cannot be written.
        """
        opening = Opening.of(question, conversation, as_of, subject, sensitive, history, groups)
        run = Run(self.engine, await start(self.engine, opening, "host"))
        await run.conductor.screen()
        return run

    async def open(self, run_id: str) -> Run:
        """The stored run `run_id`, checked against its hash chain.

        Raises:
            UsageError: There is no such run, or it is open and began under other settings.
            DamagedRecord: It does not verify.
        """
        return Run(self.engine, await self.engine.open(run_id))
