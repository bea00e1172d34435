"""Make a closed decision about a run, and put it in the record."""

from __future__ import annotations

import time
from contextlib import AsyncExitStack

from evigate.decisions.decision import Choice, Decision
from evigate.kernel.observations import Chosen, Reserve, Settle
from evigate.kernel.record.events import ChoiceMade
from evigate.runtime.journal import Journal
from evigate.runtime.metering import metered


async def choose(
    journal: Journal, name: str, decision: Decision, text: str, about: str = ""
) -> None:
    if (name, about) in journal.state.choices or journal.state.end:
        return
    began, (tokens, money) = time.monotonic(), decision.most_cost(text)
    choice = Choice(status="unavailable", move="hold", detail="no budget is left")
    async with AsyncExitStack() as stack:
        request = Reserve("decision", tokens, money)
        call = await stack.enter_async_context(metered(journal, request)) if tokens else None
        if call or not tokens:
            choice = await decision.decide(text)
        if call:
            call.report = Settle(call.id)
    made = ChoiceMade(
        decision=name,
        about=about,
        **choice.model_dump(include={"status", "move", "value", "detail"}),
        probability=None if choice.probability is None else f"{choice.probability:.4f}",
        latency_ms=round((time.monotonic() - began) * 1000),
    )
    await journal.submit(Chosen(made))
