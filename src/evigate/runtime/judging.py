"""Get the judgements that the kernel is waiting for into the record."""

from __future__ import annotations

from evigate.errors import Fault
from evigate.judges.base import Judge, Rulings
from evigate.kernel.observations import Reserve, Settle
from evigate.kernel.record.judgement import Query, unchecked
from evigate.kernel.rules import budget
from evigate.kernel.step import NeedJudge
from evigate.redaction import safe_description
from evigate.runtime.journal import Journal
from evigate.runtime.metering import metered
from evigate.threads import within


async def obtain(journal: Journal, judge: Judge, need: NeedJudge, timeout: float) -> None:
    await judge.ready(need.queries)
    tokens, money = judge.most_cost(need.queries)
    reservation = Reserve("judge", tokens, money, need.queries, need.final)
    async with metered(journal, reservation) as call:
        if call:
            seconds = budget.seconds_left(journal.state, journal.policy.budget, final=need.final)
            rulings, error = await _ask(judge, need.queries, min(timeout, seconds))
            judged = list(map(budget.judged, need.queries, rulings.judgements))
            call.report = Settle(call.id, rulings.used, error, judged, queued_ms=rulings.queued_ms)


async def _ask(judge: Judge, queries: list[Query], seconds: float) -> tuple[Rulings, str | None]:
    try:
        rulings = await within(seconds, judge.judge(queries))
        if len(rulings.judgements) != len(queries):
            raise ValueError(f"{len(rulings.judgements)} judgements for {len(queries)} queries")
        return rulings, None
    except Exception as error:
        # Without a judge the run cannot go on. Without a verifier it can, and says so.
        if isinstance(error, Fault) and any(query.op != "verifies" for query in queries):
            raise
        cause = "judge_late" if isinstance(error, TimeoutError) else "judge_error"
        return Rulings([unchecked(cause)] * len(queries), None), safe_description(error)
