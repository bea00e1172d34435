"""Get the judgements that the kernel is waiting for into the record."""

from __future__ import annotations

from evigate.errors import Fault
from evigate.judges.base import Judge, Rulings
from evigate.judges.cascade import Cascade, is_settled
from evigate.judges.wording import rung
from evigate.kernel.observations import Recognised, Reserve, Settle
from evigate.kernel.record.events import Judged
from evigate.kernel.record.judgement import Judgement, Query, unchecked
from evigate.kernel.rules import budget
from evigate.kernel.step import NeedJudge
from evigate.llm.chat import CutOff, Declined, Unusable
from evigate.runtime.journal import Journal
from evigate.runtime.metering import metered
from evigate.support.redaction import safe_description
from evigate.support.threads import in_thread, within


async def obtain(journal: Journal, judge: Judge, need: NeedJudge, timeout: float) -> None:
    """What wording settles is free, and is recorded first: it may make other queries needless."""
    if recognised := await _by_wording(need.queries):
        await journal.submit(Recognised(recognised))
        return
    await judge.ready(need.queries)
    final = need.final or journal.state.winding_up  # so it may use what is kept for the answer
    tokens, money = judge.most_cost(need.queries)
    doubts: list[tuple[Query, Judgement]] = []
    reservation = Reserve(
        "judge", tokens, money, need.queries, final, model=_label(judge) if tokens else None
    )
    async with metered(journal, reservation) as call:
        if call:
            seconds = budget.seconds_left(journal.state, journal.policy.budget, final=final)
            rulings, error = await _ask(journal, judge, need.queries, min(timeout, seconds))
            found = list(zip(need.queries, rulings.judgements, strict=True))
            if isinstance(judge, Cascade):
                doubts = [pair for pair in found if not is_settled(*pair)]
            judged = [budget.judged(*pair) for pair in found if pair not in doubts]
            call.report = Settle(call.id, rulings.used, error, judged, queued_ms=rulings.queued_ms)
    if doubts and isinstance(judge, Cascade):
        await _appeal(journal, judge.higher, doubts, timeout, final=final)


async def _appeal(
    journal: Journal,
    judge: Judge,
    doubts: list[tuple[Query, Judgement]],
    timeout: float,
    *,
    final: bool,
) -> None:
    """Where the budget allows no call, or the call fails, the local ruling stands."""
    queries, local = [query for query, _ in doubts], [ruling for _, ruling in doubts]
    most = Reserve("judge", *judge.most_cost(queries), final=final, model=_label(judge))
    async with metered(journal, most) as call:
        if not call:
            await journal.submit(Recognised(list(map(budget.judged, queries, local))))
            return
        seconds = budget.seconds_left(journal.state, journal.policy.budget, final=final)
        try:
            await judge.ready(queries)
            rulings, error = await _ask(journal, judge, queries, min(timeout, seconds))
        except (CutOff, Declined):  # these would come again, and pass for missing evidence
            raise
        except Fault as fault:
            used = fault.used if isinstance(fault, Unusable) else None
            rulings, error = Rulings(local, used), safe_description(fault)
        standing = (
            own if higher.label == "unchecked" else higher
            for own, higher in zip(local, rulings.judgements, strict=True)
        )
        call.report = Settle(
            call.id, rulings.used, error, list(map(budget.judged, queries, standing))
        )


def _label(judge: Judge) -> str | None:
    return next((chat.label for chat in judge.chats), None)


async def _by_wording(queries: list[Query]) -> list[Judged]:
    if not (asked := [query for query in queries if query.op in rung.OPS]):
        return []
    found = await in_thread(lambda: list(map(rung.recognise, asked)))
    return [budget.judged(q, ruling) for q, ruling in zip(asked, found, strict=True) if ruling]


async def _ask(
    journal: Journal, judge: Judge, queries: list[Query], seconds: float
) -> tuple[Rulings, str | None]:
    try:
        rulings = await within(seconds, judge.judge(queries))
        if len(rulings.judgements) != len(queries):
            raise ValueError(f"{len(rulings.judgements)} judgements for {len(queries)} queries")
        return rulings, None
    except Exception as error:
        # Without its judge a run cannot go on. It can without a verifier, and a guarded turn can
        # end with nothing confirmed.
        can_go_on = journal.state.started.guarded or all(
            query.op == "verifies" for query in queries
        )
        if isinstance(error, Fault) and not can_go_on:
            raise
        cause, used = "judge_late" if isinstance(error, TimeoutError) else "judge_error", None
        if isinstance(error, Unusable):
            cause, used = error.cause, error.used
        return Rulings([unchecked(cause)] * len(queries), used), safe_description(error)
