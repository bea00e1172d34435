"""Begin a run, with what it inherits from its conversation."""

from __future__ import annotations

import hashlib
import secrets

from evigate.errors import Fault, UsageError
from evigate.kernel.decide import KERNEL_VERSION, Said, begin
from evigate.kernel.observations import Supplied
from evigate.kernel.record.base import Driver
from evigate.kernel.record.events import ActionRequested, RunStarted
from evigate.kernel.rules.arguments import object_written
from evigate.ledger.history import History
from evigate.ledger.store import INNER
from evigate.runtime import acting, nesting, unfinished
from evigate.runtime.conversation import REMEMBERED, TURNS_KEPT, Inheritance
from evigate.runtime.engine import Engine
from evigate.runtime.journal import Journal, now
from evigate.runtime.opening import Opening
from evigate.text.json_fields import is_an_id_key
from evigate.text.values import stated_values

_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # nothing that is misread when it is copied


async def start(
    engine: Engine, opening: Opening, driver: Driver, run_id: str | None = None
) -> Journal:
    """Of several starts with the same `run_id`, only the first can succeed."""
    if missing := engine.missing_files():
        raise missing
    await _check_qualified(engine)
    config, earlier, outer = engine.config, Inheritance(), nesting.outer.get()
    if outer and opening.subject is None:
        opening = opening.model_copy(update={"subject": outer.subject})
    if opening.conversation:
        earlier = await engine.ledger.call(
            lambda store: engine.conversations.inheritance(store, opening)
        )
    if opening.guarded and earlier.turns:  # a framework's history only repeats the record
        opening = opening.model_copy(update={"history": []})
    unheard, perhaps_made = await _left_unfinished(engine, opening)
    writes = [
        await acting.settle_elsewhere(engine, *write)
        for write in sorted({*earlier.writes, *unheard})
    ]
    started = RunStarted(
        **opening.model_dump(exclude={"sensitive", "history"}),
        sensitive=sorted({*earlier.sensitive, *opening.sensitive}),
        history=[*earlier.turns, *opening.history][-TURNS_KEPT:],
        kernel=KERNEL_VERSION,
        config=config.record,
        config_id=config.id,
        driver=driver,
        origin=engine.origin,
        perhaps_made=perhaps_made,
    )
    given = [Said(turn.text) for turn in opening.history if turn.role == "user"]
    messages = [*earlier.messages, *given][-REMEMBERED:]
    run_id = run_id or new_run_id()
    journal = engine.journal(History(run_id), config.policy)
    step = begin(run_id, started, config.policy, now(), messages, [*earlier.flags, *writes])
    if outer and outer.run:  # before it holds anything, so that erasing the outer run finds it
        await engine.ledger.call(
            lambda store: store.register(INNER, journal.history.run, outer.run)
        )
    if not await journal.commit(step):
        raise Fault(f"the ledger already holds run {run_id}; try again")
    if earlier.evidence:
        await journal.submit(Supplied(earlier.evidence))
    return journal


async def _left_unfinished(
    engine: Engine, opening: Opening
) -> tuple[list[tuple[str, str]], list[str]]:
    """Find what was written for the same message, by a turn whose reply never came.

    A known user is told of it. Without a subject it may have been somebody else's, so nothing is told,
    and only a write to the very same object is put to the user.
    """
    if opening.audited or not opening.guarded:
        return [], []
    sent = await engine.ledger.call(lambda store: unfinished.writes_of(store, opening))
    if opening.subject:
        return [(run, action.requested.id) for run, action in sent], []
    requests = (action.requested for _, action in sent)
    return [], [
        object_written(request.action, request.args)
        for request in requests
        if _names_its_object(request)
    ]


def _names_its_object(request: ActionRequested) -> bool:
    values = stated_values(" ; ".join(map(str, request.args.values())))
    has_an_id = any(map(is_an_id_key, request.args)) or any(value.kind == "id" for value in values)
    return bool(request.target) or has_an_id


async def _check_qualified(engine: Engine) -> None:
    if not engine.must_qualify:
        return
    name = engine.config.id
    result = await engine.ledger.call(lambda store: store.registered("qualification", name))
    if not result or result["verdict"] != "passed":
        raise UsageError(f"configuration {name} is not qualified; run `evigate qualify`")


def new_run_id() -> str:
    return run_id_for(secrets.token_hex(16))


def run_id_for(name: str) -> str:
    digest = hashlib.sha256(name.encode()).digest()
    return "r-" + "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:12])
