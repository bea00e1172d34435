"""Carry out the writes that the kernel has cleared, once, and find out what became of them."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterable, Sized
from contextlib import suppress

from evigate.actions import ActionConfig
from evigate.errors import Fault
from evigate.kernel.answer import receipts
from evigate.kernel.observations import ActionReturned, Dispatch, Inherited
from evigate.kernel.record.base import TAKEN
from evigate.kernel.record.events import ActionDispatched, ReceiptRecorded, WriteInherited
from evigate.kernel.record.state import Action
from evigate.kernel.replies import first
from evigate.kernel.rules import arguments
from evigate.kernel.rules.writes import seconds_until_absent
from evigate.runtime import confirming, unfinished
from evigate.runtime.engine import Engine
from evigate.runtime.journal import POLL_SECONDS, Journal, now
from evigate.support.threads import within

LONGEST_WAIT = 5.0  # seconds that a caller is kept waiting for "not found" to become certain


async def advance(engine: Engine, journal: Journal, names: Iterable[str]) -> None:
    """Send those that are cleared. It is safe in any process at any time."""
    for name in [n for n in names if journal.state.actions[n].requested.action in engine.actions]:
        if await dispatch(engine, journal, name):
            await write(engine, journal, journal.state.actions[name])
            await look_up(engine, journal, name)


async def dispatch(engine: Engine, journal: Journal, name: str) -> bool:
    """Record the intent to make a write that is cleared. Tell whether it is now the caller's to make."""
    while (action := journal.state.actions[name]).unsent and action.status == "in_flight":
        if (order := await _order_for(engine, journal, action)) is None:
            await journal.wait()
        elif first(ActionDispatched, (await journal.submit(order)).events):
            return True
    return False


async def _order_for(engine: Engine, journal: Journal, action: Action) -> Dispatch | None:
    """None while this run itself has a write to the same target in flight."""
    request = action.requested
    if journal.state.started.audited:
        return Dispatch(request.id)
    await _follow_inherited(engine, journal)
    started = journal.state.started
    locks = dict.fromkeys(
        arguments.lock_name(started.tenant, request.action, request.target, user)
        for user in arguments.users_of(started)
    )
    holder = await journal.ledger.call(
        lambda store: next(filter(None, map(store.holder, locks)), None)
    )
    if holder is None:
        return Dispatch(request.id)
    if holder[0] == journal.state.run:
        await journal.refresh()
        return Dispatch(request.id) if journal.state.actions[holder[1]].receipt else None
    other = await settle_elsewhere(engine, *holder)
    same = other.status in TAKEN and other.effect == request.effect
    # It may be another user's, so it is told in the words of this request.
    bare = request.model_copy(update={"args": request.target})
    told = {"description": receipts.described(bare, journal.policy, journal.state.language)}
    return Dispatch(
        request.id, other.model_copy(update=told) if other.status == "unknown" else None, same
    )


async def settle_elsewhere(engine: Engine, run: str, name: str) -> WriteInherited:
    """Try to settle another run's write, and say how it stands."""
    journal = await engine.stored(run)
    await journal.wait(lambda state: name not in state.leases)
    await look_up(engine, journal, name)
    action = journal.state.actions[name]
    return WriteInherited(
        run=run,
        id=name,
        description=receipts.described(action.requested, journal.policy, journal.state.language),
        status=action.receipt.status if action.receipt else "unknown",
        effect=action.requested.effect,
    )


async def _follow_inherited(engine: Engine, journal: Journal) -> None:
    for known in [x for x in journal.state.inherited.values() if x.status == "unknown"]:
        status = (await settle_elsewhere(engine, known.run, known.id)).status
        await journal.submit(Inherited(known.model_copy(update={"status": status})))


async def write(engine: Engine, journal: Journal, action: Action) -> None:
    """Make a write that has been dispatched, and record its receipt."""
    request, began = action.requested, time.monotonic()
    config, started = engine.actions[request.action], journal.state.started

    async def record() -> None:
        receipt = confirming.receipt_for(journal, request, config, call)
        receipt = receipt.model_copy(
            update={"latency_ms": round((time.monotonic() - began) * 1000)}
        )
        try:
            receipt = await confirming.as_read(engine, journal, request, receipt)
        finally:
            await journal.submit(ActionReturned(receipt))

    async def record_late() -> None:
        await asyncio.wait([call])
        with suppress(Fault, RuntimeError):  # with the ledger closed it stays unknown, and locked
            await record()

    with journal.holding(request.id):
        if started.guarded and not started.audited:
            await journal.ledger.call(
                lambda store: unfinished.note(store, journal.state.run, started)
            )
        call = asyncio.ensure_future(config.write(request.key, request.args, started.subject))
        try:
            await asyncio.wait([call], timeout=config.timeout)
        finally:  # also if the caller has gone away
            if not call.done():
                engine.in_background(record_late())
            await record()


def _is_empty(found: object) -> bool:
    return len(found) == 0 if isinstance(found, Sized) else not found


async def look_up(engine: Engine, journal: Journal, name: str) -> None:
    """Ask the target about an unknown write's key. A look-up that fails settles nothing."""
    while (action := journal.state.actions[name]).status == "unknown":
        config: ActionConfig | None = engine.actions.get(action.requested.action)
        recorded = journal.state.started.config["actions"][action.requested.action]
        if journal.state.started.audited:
            return  # an audit executes nothing
        if not (config and config.lookup) or config.identity() != recorded:
            return  # another configuration's look-up may ask another system
        wait = seconds_until_absent(journal.state, journal.policy, action, now())
        try:
            found = await within(config.timeout, config.find(action.requested.key))
        except Exception as error:
            logging.getLogger("evigate").warning(
                "run %s: the look-up for %s failed: %s",
                journal.state.run,
                name,
                type(error).__name__,
            )
            return
        if not _is_empty(found):
            receipt = ReceiptRecorded(
                id=name,
                status="verified_applied",
                by="lookup",
                detail=confirming.text_of(confirming.data_in(found)),
            )
            await journal.submit(ActionReturned(receipt))
        elif wait <= 0:
            absent = ReceiptRecorded(id=name, status="failed", by="lookup", cause="not_found")
            await journal.submit(ActionReturned(absent))
        elif wait > LONGEST_WAIT:
            return
        else:
            await asyncio.sleep(wait + POLL_SECONDS)


async def recover(engine: Engine, journal: Journal) -> None:
    """After a crash or a pause: wait out writes in flight, look up unknown ones, send the rest."""
    await journal.wait(lambda state: state.leases.keys().isdisjoint(state.actions))
    for name in list(journal.state.actions):
        await look_up(engine, journal, name)
    if not journal.state.end:
        await _follow_inherited(engine, journal)
    if journal.state.started.driver != "external":  # whose own tool calls carry out its writes
        await advance(engine, journal, journal.state.actions)
