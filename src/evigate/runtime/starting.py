"""Begin a run, with what it inherits from its conversation."""

from __future__ import annotations

import hashlib
import secrets

from evigate.errors import Fault, UsageError
from evigate.kernel.decide import KERNEL_VERSION, Said, begin
from evigate.kernel.observations import Supplied
from evigate.kernel.record.base import Driver
from evigate.kernel.record.events import RunStarted
from evigate.ledger.history import History
from evigate.runtime import acting
from evigate.runtime.conversation import REMEMBERED, TURNS_KEPT, Inheritance
from evigate.runtime.engine import Engine
from evigate.runtime.journal import Journal, now
from evigate.runtime.opening import Opening

_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # nothing that is misread when it is copied


async def start(
    engine: Engine, opening: Opening, driver: Driver, name: str | None = None
) -> Journal:
    """Starts that share a `name` get the same id, so only the first can succeed."""
    if missing := engine.missing_files():
        raise missing
    await _check_qualified(engine)
    config, earlier = engine.config, Inheritance()
    if opening.conversation:
        earlier = await engine.ledger.call(
            lambda store: engine.conversations.inheritance(store, opening)
        )
    if opening.guarded and earlier.turns:  # a framework's history only repeats the record
        opening = opening.model_copy(update={"history": []})
    writes = [await acting.settle_elsewhere(engine, *write) for write in earlier.writes]
    started = RunStarted(
        **opening.model_dump(exclude={"sensitive", "history"}),
        sensitive=sorted({*earlier.sensitive, *opening.sensitive}),
        history=[*earlier.turns, *opening.history][-TURNS_KEPT:],
        kernel=KERNEL_VERSION,
        config=config.record,
        config_id=config.id,
        driver=driver,
        origin=engine.origin,
    )
    given = [Said(turn.text) for turn in opening.history if turn.role == "user"]
    messages = [*earlier.messages, *given][-REMEMBERED:]
    run_id = run_id_for(name or secrets.token_hex(16))
    journal = engine.journal(History(run_id), config.policy)
    step = begin(run_id, started, config.policy, now(), messages, [*earlier.flags, *writes])
    if not await journal.commit(step):
        raise Fault(f"the ledger already holds run {run_id}; try again")
    if earlier.evidence:
        await journal.submit(Supplied(earlier.evidence))
    return journal


async def _check_qualified(engine: Engine) -> None:
    if not engine.must_qualify:
        return
    name = engine.config.id
    result = await engine.ledger.call(lambda store: store.registered("qualification", name))
    if not result or result["verdict"] != "passed":
        raise UsageError(f"configuration {name} is not qualified; run `evigate qualify`")


def run_id_for(name: str) -> str:
    digest = hashlib.sha256(name.encode()).digest()
    return "r-" + "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:12])
