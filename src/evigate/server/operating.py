"""The routes under /v1 that are for reviewers and admins alone."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from evigate.audit.finding import Exported
from evigate.audit.replay import Replay
from evigate.audit.stats import Stats, stats
from evigate.errors import suggest
from evigate.evaluation.cases import as_lines, marked_cases
from evigate.evaluation.counterfactual import replay_run
from evigate.guard.exporting import marked_transcripts
from evigate.guard.setup import config_for
from evigate.ledger.store import between
from evigate.server.access import Operator, OwnRun, Served, Word
from evigate.server.boundary import Problem
from evigate.server.views import Conversation, ServedTrace, conversation_around
from evigate.support.threads import in_thread

router = APIRouter(prefix="/v1")


class WhatIf(BaseModel, extra="forbid"):
    config: str | None = None
    rejudge: bool = False


@router.get("/runs/{run_id}/trace")
async def get_trace(run: OwnRun, service: Served, caller: Operator) -> ServedTrace:
    """Its record has just been checked. A damaged one gives 409."""
    return await service.trace(caller, run)


@router.get("/runs/{run_id}/conversation")
async def get_conversation(run: OwnRun, service: Served, caller: Operator) -> Conversation:
    """A guarded turn with up to 25 turns on either side."""
    return await in_thread(lambda: conversation_around(service.reader, run))


@router.post("/runs/{run_id}/replay")
async def replay(what_if: WhatIf, run: OwnRun, service: Served, caller: Operator) -> Replay:
    if what_if.config is not None and what_if.config not in service.others:
        raise Problem(
            422, f"the server has no such configuration; {suggest(what_if.config, service.others)}"
        )
    history, other = await service.history(run), service.others.get(what_if.config or "")
    other = other and config_for(history.state, other)
    return await in_thread(
        lambda: replay_run(history, other, own=service.agent.config, rejudge=what_if.rejudge)
    )


@router.get("/stats")
async def get_stats(
    service: Served,
    caller: Operator,
    since: Word = None,
    until: Word = None,
    config_id: Word = None,
) -> Stats:
    """Over all runs that match."""
    wanted = between(since, until) | {"within": caller.tenant, "config_id": config_id}
    return await in_thread(lambda: stats(service.reader, wanted, remember=True))


@router.get("/cases", responses={200: {"content": {"application/jsonl": {}}}})
async def get_cases(service: Served, caller: Operator) -> Response:
    """The confirmed marks, as cases for `evigate eval` and `evigate tune`."""
    return _as_file(
        await in_thread(lambda: marked_cases(service.reader, {"within": caller.tenant}))
    )


@router.get("/transcripts", responses={200: {"content": {"application/jsonl": {}}}})
async def get_transcripts(service: Served, caller: Operator) -> Response:
    """The guarded turns that have marks, as transcripts for `evigate audit`."""
    return _as_file(
        await in_thread(lambda: marked_transcripts(service.reader, {"within": caller.tenant}))
    )


def _as_file(exported: Exported) -> Response:
    damaged = {"X-Evigate-Damaged": str(len(exported.damaged))}
    return Response(as_lines(exported.rows), headers=damaged, media_type="application/jsonl")


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request, service: Served, caller: Operator) -> str:
    """In Prometheus's text format."""
    lines = ["# TYPE evigate_runs gauge"]
    for status, outcome, count in await service.read(lambda store: store.counts(caller.tenant)):
        lines.append(f'evigate_runs{{status="{status}",outcome="{outcome or ""}"}} {count}')
    lines.append("# TYPE evigate_http_responses_total counter")
    lines += [
        f'evigate_http_responses_total{{code="{c}"}} {n}'
        for c, n in request.app.state.statuses.items()
    ]
    return "\n".join(lines) + "\n"
