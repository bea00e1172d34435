"""A model call is charged before it is made, and settled however it ends."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from evigate.kernel.observations import Reserve, Settle
from evigate.kernel.record.events import ModelCallStarted
from evigate.kernel.replies import first
from evigate.llm.chat import Unusable
from evigate.runtime.journal import Journal
from evigate.support.redaction import safe_description


@dataclass
class Call:
    id: str
    report: Settle  # until the caller replaces it, the whole reservation stays charged


@asynccontextmanager
async def metered(journal: Journal, request: Reserve) -> AsyncIterator[Call | None]:
    """None if the budget allows no such call."""
    started = first(ModelCallStarted, (await journal.submit(request)).events)
    if started is None:
        yield None
        return
    call, began = Call(started.id, Settle(started.id, error="interrupted")), time.monotonic()
    with journal.holding(call.id):
        try:
            yield call
        except Exception as error:
            used = error.used if isinstance(error, Unusable) else None
            call.report = replace(call.report, used=used, error=safe_description(error))
            raise
        finally:
            latency_ms = round((time.monotonic() - began) * 1000)
            await journal.submit(replace(call.report, latency_ms=latency_ms))
