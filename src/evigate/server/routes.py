"""The routes under /v1. Those for commands are made from the commands' own definitions."""

import inspect
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Path, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from evigate.audit.replay import Replay
from evigate.audit.stats import Stats, stats
from evigate.audit.trace import Trace, trace_of
from evigate.errors import suggest
from evigate.evaluation.counterfactual import replay_run
from evigate.kernel.commands import COMMANDS
from evigate.kernel.record.base import Outcome, Status
from evigate.kernel.tools import plain_schema
from evigate.ledger.history import History, listed
from evigate.ledger.store import between
from evigate.server import tokens
from evigate.server.boundary import Problem
from evigate.server.service import NewRun, RunView, Service
from evigate.server.tokens import Caller
from evigate.support.threads import in_thread, within

MAX_COUNTED = 5000
router = APIRouter(prefix="/v1")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _caller(request: Request, service: Served, bearer: Bearer) -> Caller:
    caller = await service.read(
        lambda s: tokens.caller_with(s, bearer.credentials if bearer else None)
    )
    request.app.state.rate.count(caller or (request.client and request.client.host))
    if caller is None:
        raise Problem(401, "the token is missing or not valid; `evigate token` makes one")
    return caller


Calling = Annotated[Caller, Depends(_caller)]


async def _operator(caller: Calling) -> Caller:
    if not caller.operator:
        raise Problem(403, f"a {caller.role} may not see this; use a reviewer's token")
    return caller


async def _own_run(
    service: Served, caller: Calling, run_id: Annotated[str, Path(pattern=r"^[a-z0-9-]{1,40}$")]
) -> str:
    await service.check_access(caller, run_id)
    return run_id


Operator = Annotated[Caller, Depends(_operator)]
OwnRun = Annotated[str, Depends(_own_run)]
Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=100)]
Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait while it is running.")]
Word = Annotated[str | None, Query(pattern=r"^[\w .:@+-]{1,128}$")]


class WhatIf(BaseModel, extra="forbid"):
    config: str | None = None
    rejudge: bool = False


@router.get("/health")
async def health(service: Served) -> dict[str, str]:
    try:
        await within(2, service.read(lambda store: store.execute("SELECT 1")))
    except TimeoutError:
        raise Problem(503, "the ledger does not answer; check it") from None
    return {"status": "ok"}


@router.get("/me")
async def me(service: Served, caller: Calling) -> dict[str, Any]:
    """The caller, and the names of the configurations that a replay may use."""
    return caller.model_dump() | {"configs": list(service.others) if caller.operator else []}


@router.post("/runs", status_code=201)
async def start_run(
    new: NewRun,
    service: Served,
    caller: Calling,
    response: Response,
    key: Key = None,
    wait: Wait = 0,
) -> RunView:
    run_id = await service.start(caller, new, key)
    response.headers["Location"] = f"/v1/runs/{run_id}"
    return await service.view(caller, run_id, wait)


@router.get("/runs")
async def list_runs(
    service: Served,
    caller: Calling,
    status: Status | None = None,
    outcome: Outcome | None = None,
    review: bool = False,
    conversation: Word = None,
    config_id: Word = None,
    since: Word = None,
    until: Word = None,
    cursor: Word = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> dict[str, Any]:
    """Newest first. Pass `next` as `cursor` for the next page."""
    wanted = between(since, until) | ({"before": cursor} if cursor else {})
    wanted |= {
        "status": status,
        "outcome": outcome,
        "review": int(review) or None,
        "tenant": caller.tenant,
    }
    wanted |= {
        "conversation": conversation,
        "config_id": config_id,
        "owner": None if caller.operator else caller.owner,
    }
    rows = await service.read(
        lambda store: [listed(store, x) for x in store.runs(limit + 1, **wanted)]
    )
    return {"runs": rows[:limit], "next": rows[limit - 1]["started"] if rows[limit:] else None}


@router.get("/runs/{run_id}")
async def get_run(run: OwnRun, service: Served, caller: Calling, wait: Wait = 0) -> RunView:
    return await service.view(caller, run, wait)


@router.get("/runs/{run_id}/events", responses={200: {"content": {"text/event-stream": {}}}})
async def follow_run(
    run: OwnRun, service: Served, caller: Calling, last_event_id: Annotated[int, Header(ge=-1)] = -1
) -> StreamingResponse:
    """`progress` lines, and a `result` once it stops running."""
    await service.history(run)  # a damaged record is a problem now, not halfway through the stream
    return StreamingResponse(
        service.events(caller, run, last_event_id), media_type="text/event-stream"
    )


@router.post("/runs/{run_id}/resume", status_code=202)
async def resume_run(run: OwnRun, service: Served, caller: Calling) -> RunView:
    """Go on after a fault."""
    await service.runtime.open(run)
    await service.driver.advance(run)
    return await service.view(caller, run)


@router.get("/runs/{run_id}/trace")
async def get_trace(run: OwnRun, service: Served, caller: Operator) -> Trace:
    return trace_of(await service.history(run))


@router.post("/runs/{run_id}/replay")
async def replay(what_if: WhatIf, run: OwnRun, service: Served, caller: Operator) -> Replay:
    if what_if.config is not None and what_if.config not in service.others:
        raise Problem(
            422, f"the server has no such configuration; {suggest(what_if.config, service.others)}"
        )
    history, other = await service.history(run), service.others.get(what_if.config or "")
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
    """Over the newest 5,000 runs that match."""
    wanted = between(since, until) | {"tenant": caller.tenant, "config_id": config_id}
    runs = await service.read(lambda store: store.runs(MAX_COUNTED, **wanted))

    def load(run: str) -> History:  # one at a time, so that appends are not kept waiting
        return History.of(
            run, *service.runtime.engine.ledger.call_sync(lambda store: store.read(run, 0))
        )

    return await in_thread(lambda: stats(load, (each.id for each in runs)))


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


def _add_command(name: str) -> None:
    async def command(
        run: OwnRun,
        service: Served,
        caller: Calling,
        key: Key = None,
        args: Annotated[dict[str, Any] | None, Body()] = None,
    ) -> JSONResponse:
        reply = await service.command(caller, run, name, args or {}, key)
        return JSONResponse(reply.model_dump(mode="json"))

    schema = plain_schema(COMMANDS[name])
    schema["properties"].pop("by", None)
    schema["required"] = [each for each in schema.get("required", ()) if each != "by"]
    router.add_api_route(
        f"/runs/{{run_id}}/{name}", command, methods=["POST"], name=name, tags=["commands"],
        description=inspect.getdoc(COMMANDS[name]),
        openapi_extra={"requestBody": {"content": {"application/json": {"schema": schema}}}},
    )  # fmt: skip


for each in COMMANDS:
    _add_command(each)
