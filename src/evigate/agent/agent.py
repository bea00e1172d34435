"""Ask a question and get a result: a runtime, with a planner to drive its runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from datetime import date
from types import TracebackType
from typing import Any, Self

from evigate.agent.pilot import NOTHING_TO_SEARCH, AskUser, Pilot
from evigate.agent.search import search
from evigate.config import Config, Paths
from evigate.errors import DamagedRecord, UsageError
from evigate.kernel.record.result import Citation, Result
from evigate.kernel.replies import damaged_result
from evigate.runtime.opening import EarlierTurns, Opening
from evigate.runtime.runtime import Runtime
from evigate.support.threads import run_sync
from evigate.webhook import Waiting


class Agent:
    """Answers questions from your sources. Use it with `with`, or call `close`.

    Args:
        config: A `Config`, or the path of its file. The arguments below add to it.
        docs: Files or folders of documents.
        logs: Log files, or folders of them.
        metrics: Tables of metrics, or the URL of a Prometheus server.
        model: The planner: "local", a name such as "ollama:qwen3", or a Pydantic AI model.
        judge: What checks meaning: "local", "cascade", "quote", a language model, or a function.
        max_risk: The share of wrong answers that the local judge aims to stay under.
        store: The ledger, as for `Runtime`.
        ask_user: Is given each question for the user, and returns the reply or None to decline.
            Without it, a run that needs the user comes back `waiting`, for `resume`.
        on_progress: Is given a line for each step.
        on_waiting: Is told of each thing that begins to wait for a person.

    Raises:
        UsageError: The configuration is not valid.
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
        on_waiting: Callable[[Waiting], None] | None = None,
    ) -> None:
        if not isinstance(config, Config):
            config = Config.from_dict({}) if config is None else Config.load(config)
        self.config = config.extended(
            docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
        )
        self.runtime = Runtime(
            self.config, store=store, on_progress=on_progress, on_waiting=on_waiting
        )
        self.pilot = Pilot(self.runtime.engine, ask_user)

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
        """Close the ledger. Open runs stay in it, and can be resumed."""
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
        groups: Sequence[str] = (),
    ) -> Result:
        """Answer `question`, or say why not. An abstention or a fault in the run is a result.

        `conversation`, `as_of`, `subject`, `sensitive`, `history` and `groups` are as
        for `Runtime.start`.

        Raises:
            UsageError: An argument is not valid, or there is nothing to search.
            Fault: The ledger cannot be written, or a model cannot be loaded.
        """
        opening = Opening.of(question, conversation, as_of, subject, sensitive, history, groups)
        return await self.pilot.drive(await self.pilot.start(opening))

    async def resume(
        self, run_id: str, *, answer: str | None = None, decline: bool = False
    ) -> Result:
        """Go on after a question to the user, a fault or a crash.

        Args:
            run_id: From the earlier result.
            answer: The user's reply to what is pending.
            decline: The user will not reply.

        Raises:
            UsageError: There is no such run, it began under other settings, or both `answer` and
                `decline` are given. A damaged run gives `BLOCK` instead.
        """
        if answer is not None and decline:
            raise UsageError("an answer and a refusal to answer were both given; choose one")
        try:
            run = await self.runtime.open(run_id)
        except DamagedRecord as damage:
            return damaged_result(run_id, str(damage))
        await self.pilot.check_models()
        return await self.pilot.drive(
            run, replies=[answer] if answer is not None or decline else []
        )

    async def search(
        self,
        query: str,
        *,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
        groups: Sequence[str] = (),
    ) -> list[Citation]:
        """The admissible passages for `query`, best first, with no verdict on them.

        It is recorded and budgeted as a run. `as_of`, `subject`, `sensitive` and `groups` are as for
        `Runtime.start`.

        Raises:
            Refused: A safety rule or the policy forbids the search.
            Fault: A source fails, and no other finds anything.
        """
        if not self.config.sources:
            raise UsageError(NOTHING_TO_SEARCH)
        run = await self.runtime.start(
            query, as_of=as_of, subject=subject, sensitive=sensitive, groups=groups
        )
        return await search(run)

    def search_sync(
        self,
        query: str,
        *,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
        groups: Sequence[str] = (),
    ) -> list[Citation]:
        """`search`, for code that has no event loop."""
        return run_sync(
            self.search(query, as_of=as_of, subject=subject, sensitive=sensitive, groups=groups)
        )

    def ask_sync(
        self,
        question: str,
        *,
        conversation: str | None = None,
        as_of: str | date | None = None,
        subject: str | None = None,
        sensitive: Sequence[str] = (),
        history: EarlierTurns = (),
        groups: Sequence[str] = (),
    ) -> Result:
        """`ask`, for code that has no event loop."""
        return run_sync(
            self.ask(
                question,
                conversation=conversation,
                as_of=as_of,
                subject=subject,
                sensitive=sensitive,
                history=history,
                groups=groups,
            )
        )

    def resume_sync(
        self, run_id: str, *, answer: str | None = None, decline: bool = False
    ) -> Result:
        """`resume`, for code that has no event loop."""
        return run_sync(self.resume(run_id, answer=answer, decline=decline))
