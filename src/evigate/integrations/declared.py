"""A framework's tools as sources and actions. The framework still runs them, when it is allowed to."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python

from evigate.actions import ActionFailed, Paused, Unconfirmed, refusal
from evigate.config import AGENTS_OWN, Config
from evigate.errors import UsageError
from evigate.kernel.record.evidence import MAX_PASSAGE_CHARACTERS, Passage
from evigate.kernel.record.policy import SourceRules
from evigate.kernel.record.result import Result
from evigate.sources.base import SourceError
from evigate.sources.metadata import standard_metadata
from evigate.sources.python import as_passages, beside_the_prose, is_a_document, unwrapped
from evigate.sources.status import standard_status
from evigate.sources.tool_results import decoded

Declared = Sequence[str] | Mapping[str, Mapping[str, Any]]
Holds = Literal["documents", "records", "either"]

# Room for an ordinary agent's turn. The owner's own settings come first.
BUDGET = {"attempts": 30, "actions": 10, "top_k": 100, "tokens": 2_000_000, "judge_calls": 3000}
TIMEOUT = 120


class Returned(NamedTuple):
    """What a tool gave, in the framework's form and in ours."""

    native: Any
    shown: Any  # what the model would read
    documents: Any = None  # the same with their metadata, where the tool keeps those apart
    is_error: bool = False
    is_prose_of_an_agent: bool = False


@dataclass
class Execution:
    """One call of a tool, which the runtime starts if it allows it."""

    run: Callable[[], Awaitable[Returned]]
    pauses: tuple[type[BaseException], ...] = ()  # how the framework stops to ask a person
    returned: Returned | None = None
    pause: BaseException | None = None
    passages: int = 0
    nested: list[Result] = field(default_factory=list)  # of guarded agents inside the tool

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


async def _read(has_statuses: bool, holds: Holds, query: str, top_k: int) -> object:
    execution = executing.get()
    try:
        returned = await execution.result()
    except Paused as pause:
        raise SourceError(str(pause), cause="paused") from None
    if returned.is_error:
        raise SourceError(str(returned.shown))
    if execution.nested or returned.is_prose_of_an_agent:  # what it cited counts, and not its words
        cited = (citation for result in execution.nested for citation in result.citations)
        return [Passage(text=x.excerpt, document=x.document) for x in cited if x.source != "user"]
    found = _passages(returned.documents or returned.shown, has_statuses, holds)
    execution.passages = len(found or ())
    return found


def _passages(reply: Any, has_statuses: bool, holds: Holds) -> list[Any] | None:
    """A record stays JSON, so that each value keeps its object. A document is its text."""
    if isinstance(reply, Passage) or hasattr(reply, "page_content"):
        reply = [reply]
    if (data := decoded(reply)) is None:
        return None
    items = list(data) if isinstance(data, list | tuple) else [] if data == {} else [data]
    return [part for item in items for part in _item(item, has_statuses, holds)]


def _item(item: Any, has_statuses: bool, holds: Holds) -> list[Any]:
    if isinstance(item, str | Passage) or hasattr(item, "page_content"):
        return as_passages([item]) or []
    data = to_jsonable_python(item, fallback=str)
    metadata = standard_metadata(data) if isinstance(data, dict) else {}
    has_documents = is_a_document(data) or unwrapped(data) != [data]
    if (holds != "records" and has_documents) or (isinstance(data, dict) and "text" in data):
        rest = beside_the_prose(data) if holds != "documents" else None
        return [*(as_passages([data]) or ()), *(_in_pieces(rest) if rest else ())]
    # What has no sentence in it is a record, whatever it says of its status and dates.
    is_general = holds == "documents" or (holds == "either" and _has_a_sentence(data))
    # An order's status is data: a cancelled order is no withdrawn document.
    status = standard_status(metadata.get("status", ""))
    is_unfit = (
        status in ("draft", "superseded", "retired") and "pending" not in metadata["status"].lower()
    )
    if not (has_statuses or (is_general and is_unfit)):
        metadata.pop("status", None)
    if not is_general:
        metadata = {
            key: value for key, value in metadata.items() if not key.startswith("effective")
        }
    return [metadata | {"text": text} for text in _in_pieces(data)]


def _has_a_sentence(data: Any) -> bool:
    texts = (
        (text for text in data.values() if isinstance(text, str)) if isinstance(data, dict) else ()
    )
    return any(text.rstrip().endswith((".", "。")) for text in texts)


def _in_pieces(data: Any) -> list[str]:
    """Each is whole JSON, and within the size of a passage."""
    text = json.dumps(data, ensure_ascii=False)
    if len(text) <= MAX_PASSAGE_CHARACTERS or not isinstance(data, dict | list):
        return [text]
    parts = list(data.items()) if isinstance(data, dict) else data
    if len(parts) == 1:
        return _in_pieces(parts[0][1] if isinstance(data, dict) else parts[0])
    halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    return [piece for half in halves for piece in _in_pieces(type(data)(half))]


async def _write(key: str, /, **args: Any) -> object:
    _key.set(key)
    execution = executing.get()
    returned = await execution.result()
    if returned.is_error:
        raise refusal(str(returned.shown))
    receipts = [receipt for result in execution.nested for receipt in result.actions]
    if execution.nested and {receipt.status for receipt in receipts} != {"verified_applied"}:
        # Another guarded agent's receipts count, and not its words.
        is_open = any(receipt.status not in ("failed", "denied") for receipt in receipts)
        raise (Unconfirmed if is_open else ActionFailed)(execution.nested[-1].text)
    return " ".join(receipt.text for receipt in receipts) if execution.nested else returned.shown


def names_in(declared: Declared) -> list[str]:
    return [declared] if isinstance(declared, str) else list(declared)


def _own_keys(declared: Declared, name: str) -> dict[str, Any]:
    return dict(declared[name]) if isinstance(declared, Mapping) else {}


def _source_table(own: dict[str, Any]) -> dict[str, Any]:
    """A tool that may hold records is live, and one that holds the user's may be sent their data."""
    facts = SourceRules.model_construct(**own).facts
    is_declared = not own.keys().isdisjoint({"channel", "fact_type"})
    holds: Holds = "either" if not is_declared else "documents" if facts == "general" else "records"
    function = functools.partial(_read, "statuses" in own, holds)
    usual = {"volatile": holds != "documents", "cleared_for_sensitive": facts == "user"}
    return {"type": "python", "function": function, "timeout": TIMEOUT} | usual | own


def configured(
    config: Config | Mapping[str, Any] | str | os.PathLike[str] | None,
    sources: Declared,
    actions: Declared,
    replies: Mapping[str, Any],
    *,
    borrows_judge: bool,
) -> Config:
    """Add an agent's tools to its owner's configuration, and a guard's defaults where that is silent."""
    if isinstance(config, Mapping | None):
        config = Config.from_dict(config or {})
    elif not isinstance(config, Config):
        config = Config.load(config)
    reads = {name: _source_table(_own_keys(sources, name)) for name in names_in(sources)}
    usual = {"function": _write, "timeout": TIMEOUT}
    writes = {name: usual | _own_keys(actions, name) for name in names_in(actions)}
    if both := reads.keys() & writes.keys():
        raise UsageError(f"the tool {min(both)!r} is both a source and an action; choose one")
    budget = config.budget.model_dump(exclude_unset=True)
    if reads or writes:  # its one gap may use all of the budget
        budget = BUDGET | budget
        budget = (
            dict.fromkeys(("attempts_per_gap", "attempts_per_minor_gap"), budget["attempts"])
            | budget
        )
    more: dict[str, Any] = {
        "sources": config.sources | reads,
        "actions": config.actions | writes,
        "budget": budget,
    }
    more["replies"] = dict(config.replies) | dict(replies)
    if borrows_judge and "judge" not in config.agent.model_fields_set:
        more["agent"] = config.agent.model_copy(update={"judge": AGENTS_OWN})
    return Config.from_dict({name: getattr(config, name) for name in Config.model_fields} | more)
