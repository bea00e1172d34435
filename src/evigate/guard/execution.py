"""An agent's tools as sources and actions. The framework still runs them, when it is allowed to."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from evigate.actions import ActionFailed, Paused, Unconfirmed, refusal
from evigate.errors import UsageError
from evigate.guard.messages import Returned
from evigate.guard.results import Shape, passages_of
from evigate.kernel.record.evidence import Passage
from evigate.kernel.record.result import Receipt, Result
from evigate.sources.base import SourceError
from evigate.sources.tool_results import decoded


@dataclass
class Execution:
    """One call of a tool, which the runtime starts if it allows it."""

    run: Callable[[], Awaitable[Returned]]
    pauses: tuple[type[BaseException], ...] = ()  # how the framework stops to ask a person
    returned: Returned | None = None
    pause: BaseException | None = None
    nested: list[Result] = field(default_factory=list)  # of guarded agents inside the tool

    @classmethod
    def that_gave(cls, returned: Returned) -> Execution:
        """Stand for a call that somebody else has made."""

        async def give() -> Returned:
            return returned

        return cls(give, returned=returned)

    async def result(self) -> Returned:
        try:
            self.returned = await self.run()
        except self.pauses as pause:
            self.pause = pause
            raise Paused("it waits for a person") from None
        return self.returned


executing: ContextVar[Execution] = ContextVar("executing")
_key: ContextVar[str] = ContextVar("key")


def idempotency_key() -> str:
    """Inside a guarded action: the key that its `lookup` will be asked about.

    Raises:
        UsageError: No guarded action is running.
    """
    try:
        return _key.get()
    except LookupError:
        raise UsageError("no guarded action is running; call this inside one") from None


@contextmanager
def keyed(key: str) -> Iterator[None]:
    """Give `key` to the tool that runs inside."""
    token = _key.set(key)
    try:
        yield
    finally:
        _key.reset(token)


async def read(shape: Shape, query: str, top_k: int, groups: Sequence[str]) -> list[Passage]:
    """The function of every source that is a tool of the agent.

    It takes `groups` so that it is called only once. The gate does the rest.
    """
    execution = executing.get()
    try:
        returned = await execution.result()
    except Paused as pause:
        raise SourceError(str(pause), cause="paused") from None
    if returned.is_error:
        raise SourceError(str(returned.shown))
    if execution.nested or returned.is_prose_of_an_agent:  # what it cited counts, and not its words
        citations = (citation for result in execution.nested for citation in result.citations)
        return [
            Passage(text=cited.excerpt, document=cited.document)
            for cited in citations
            if cited.source != "user"
        ]
    return passages_of(returned, shape, top_k)


# The function of every action that is a tool of the agent. A docstring would pass for its description.
async def write(key: str, /, **args: Any) -> object:
    execution = executing.get()
    with keyed(key):
        returned = await execution.result()
    if returned.is_error:
        raise refusal(str(returned.shown))
    return _receipts_of(execution.nested) if execution.nested else returned.shown


def _receipts_of(nested: list[Result]) -> str:
    """Another guarded agent's receipts count, and not its words. One that it put right does not."""
    receipts = [receipt for result in nested for receipt in result.actions]
    applied = [receipt for receipt in receipts if receipt.status == "verified_applied"]
    is_open = any(
        receipt.status not in ("verified_applied", "failed", "denied") for receipt in receipts
    )
    if is_open or not applied:
        raise (Unconfirmed if is_open else ActionFailed)(nested[-1].text)
    status = "success" if applied == receipts else "partial success"
    return json.dumps({"status": status, "writes": list(map(_told, receipts))}, ensure_ascii=False)


def _told(receipt: Receipt) -> dict[str, Any]:
    done = "done" if receipt.status == "verified_applied" else "not done"
    result = decoded(receipt.detail)
    return {"action": receipt.action, "arguments": receipt.args, "outcome": done, "result": result}
