"""Begin the run of a turn, with what it may take from the messages before it."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from evigate.errors import UsageError
from evigate.guard.calls import as_json
from evigate.guard.execution import executing
from evigate.guard.messages import (
    Call,
    Message,
    Returned,
    instructions_in,
    results_of,
    said_in,
    start_of_turn,
)
from evigate.guard.results import passages_of
from evigate.guard.setup import Setup
from evigate.judges.wording import confirmations
from evigate.kernel.observations import Supplied
from evigate.kernel.record.evidence import MAX_RESULT_CHARACTERS, Evidence, Locator, Passage, Turn
from evigate.kernel.record.groups import may_read
from evigate.kernel.record.judgement import Write
from evigate.kernel.rules import supplied
from evigate.kernel.rules.arguments import digest
from evigate.ledger.store import RunSummary
from evigate.runtime import confirming
from evigate.runtime.conversation import REMEMBERED
from evigate.runtime.opening import Opening, checked_question
from evigate.runtime.run import Run
from evigate.runtime.starting import start
from evigate.sources.base import SourceError
from evigate.sources.status import with_standing
from evigate.support.redaction import redact
from evigate.text.layout import Layout


@dataclass(frozen=True)
class Party:
    """Who is being served, and in which conversation.

    `after` is the latest run that is known to be of it, and comes before its name.
    """

    subject: Any = None
    conversation: object = None
    after: str | None = None
    tenant: str | None = None
    owner: str | None = None
    groups: Sequence[str] = ()


def party_of(
    setup: Setup,
    context: Callable[[], object],
    conversation: object = None,
    after: str | None = None,
) -> Party:
    """Ask the operator's functions who is being served. `context` gives them the framework's."""
    return Party(setup.subject(context), conversation, after, groups=setup.groups(context))


async def summary_of(setup: Setup, run_id: str | None) -> RunSummary | None:
    ledger = setup.open().engine.ledger
    return await ledger.call(lambda store: store.read(run_id, 0, limit=0)[0]) if run_id else None


async def latest_run(setup: Setup, conversation: object, party: Party) -> RunSummary | None:
    whose: dict[str, Any] = {"tenant": party.tenant, "owner": party.owner}
    found = await setup.open().engine.ledger.call(
        lambda store: store.runs(REMEMBERED, conversation=_as_id(conversation), **whose)
    )
    return next((run for run in found if (run.tenant, run.owner) == (*whose.values(),)), None)


async def anew(setup: Setup, party: Party) -> Party:
    """Give a conversation another name if the ledger has one of that name, so that it inherits nothing."""
    if party.conversation and await latest_run(setup, party.conversation, party):
        return replace(party, conversation=f"{party.conversation}.{secrets.token_hex(6)}")
    return party


async def begin(
    setup: Setup,
    messages: Sequence[Message],
    party: Party,
    run_id: str | None = None,
    *,
    trusts_history: bool = False,
    audited: bool = False,
    happened: datetime | None = None,
    allowance: int | None = None,
) -> Run:
    """Begin a run for the last turn of `messages`.

    Earlier results count only if the ledger holds them, since a history may have come from a browser.
    With `trusts_history` they also count where the ledger knows nothing of the conversation.

    Raises:
        UsageError: The user's message is too long, or the conversation is another subject's.
    """
    earlier, at = await summary_of(setup, party.after), start_of_turn(messages)
    conversation = (earlier and earlier.conversation) or party.conversation
    is_nested = executing.get(None) is not None  # an agent inside a tool has no user of its own
    named = secrets.token_hex(12) if conversation is None or is_nested else _as_id(conversation)
    is_known = trusts_history and await latest_run(setup, named, party)
    question = said_in(messages[at:])
    if len(question) > MAX_RESULT_CHARACTERS:
        raise UsageError(f"the message is over {MAX_RESULT_CHARACTERS:,} characters; shorten it")
    as_of = happened.date() if happened else date.today()
    opening = Opening.of("…", named, as_of, party.subject, (), (), party.groups).model_copy(
        update={
            "question": checked_question(question) if setup.managed else question,
            "history": list(_spoken(messages[:at]))[-2 * REMEMBERED :],
            "tenant": party.tenant,
            "owner": party.owner,
            "guarded": not setup.managed,
            "audited": audited,
            "happened": happened,
            "allowance": allowance,
        }
    )
    engine = setup.open().engine
    run = Run(engine, await start(engine, opening, "external", run_id))
    if trusts_history and not is_known:
        results = [
            evidence
            for evidence in _results_in(setup, messages)
            if may_read(evidence.passage.restricted_to, opening.groups)
        ]
        await run.journal.submit(Supplied(supplied.newest(results)))
    return run


async def supply_instructions(setup: Setup, run: Run, messages: Sequence[Message]) -> None:
    if setup.trusts_instructions and (instructions := instructions_in(messages)):
        paragraphs = [
            supplied.unminted("instructions", passage, origin="instructions", fact_type="general")
            for passage in _paragraphs(instructions)
        ]
        await run.journal.submit(Supplied(paragraphs))


def _as_id(conversation: object) -> str:
    named = str(conversation)
    return named if re.fullmatch(r"[\w.:@-]{1,128}", named) else digest(named)


def _spoken(messages: Sequence[Message]) -> Iterator[Turn]:
    for message in (message for message in messages if message.text.strip()):
        if message.role == "user" or message.role == "assistant":
            yield Turn(role=message.role, text=message.text)


def _results_in(setup: Setup, messages: Sequence[Message]) -> Iterator[Evidence]:
    """Give the evidence that a history holds. A look-up that was made again counts where it last was."""
    found: dict[object, list[Evidence]] = {}
    for at in range(len(messages)):
        for call, result in results_of(messages, at):
            returned = result and result.returned
            if returned and call.name in setup.shapes and not returned.is_error:
                found.pop(key := (call.name, as_json(call.args)), None)
                found[key] = _read_by(setup, call, returned)
            elif returned and call.name in setup.actions:
                found[at, call.id] = _written_by(call, returned)
    return (evidence for of_a_call in found.values() for evidence in of_a_call)


def _read_by(setup: Setup, call: Call, returned: Returned) -> list[Evidence]:
    try:
        passages = passages_of(returned, setup.shapes[call.name], setup.config.budget.top_k)
    except SourceError:  # it would have been a failed look-up, which shows nothing
        return []
    about = {"arguments": as_json(call.args), "fact_type": setup.config.sources[call.name].facts}
    return [
        supplied.unminted(call.name, with_standing(passage), origin="read", **about)
        for passage in passages
    ]


def _written_by(call: Call, returned: Returned) -> list[Evidence]:
    result = confirming.data_in(returned.shown)
    status = confirmations.status_in(
        result, Write(action=call.name, description="", args=call.args)
    )
    if returned.is_error or status == "failed":
        return []
    passage = Passage(text=confirming.text_of(result), document=call.name)
    about = {"arguments": as_json(call.args), "receipt": status or "unknown"}
    return [supplied.unminted(call.name, passage, origin="write", **about)]


def _paragraphs(instructions: str) -> Iterator[Passage]:
    """Give each paragraph or item with what stands under it, and its headings."""
    layout = Layout(redact(instructions))
    for line in layout.lines:
        is_inside_another = any(above.kind != "heading" for above in line.ancestors)
        if line.kind in ("blank", "heading") or is_inside_another:
            continue
        own = layout.under(line)
        headings = (layout.under(above)[0].text for above in reversed(line.ancestors))
        if text := layout.text[line.start : own[-1].end].strip() if own else "":
            locator = Locator(heading=" › ".join(headings) or None)
            yield Passage(text=text, document="instructions", locator=locator)
