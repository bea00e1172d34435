"""The routes under /v1. Those for commands are made from the commands' own definitions."""

import inspect
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse

from evigate.audit.finding import Search, find, row_of
from evigate.kernel.commands import COMMANDS
from evigate.kernel.record.base import Outcome, Status
from evigate.kernel.tools import plain_schema
from evigate.ledger.store import between
from evigate.server.access import Calling, Key, OwnRun, Served, Wait, Word
from evigate.server.boundary import Problem
from evigate.server.service import NewRun
from evigate.server.views import RunView, Surroundings, surroundings
from evigate.support.threads import in_thread, within

router = APIRouter(prefix="/v1")


@router.get("/health")
async def health(service: Served) -> dict[str, str]:
    try:
        await within(2, service.read(lambda store: store.execute("SELECT 1")))
    except TimeoutError:
        raise Problem(503, "the ledger does not answer; check it") from None
    if problem := await service.driver.problem():
        raise Problem(503, problem)
    return {"status": "ok"}


@router.get("/me")
async def me(service: Served, caller: Calling) -> dict[str, Any]:
    """The caller, the configurations that a replay may use, and whether there is anything to ask."""
    config, others = service.agent.config, list(service.others) if caller.operator else []
    return caller.model_dump() | {
        "configs": others,
        "can_ask": bool(config.sources or config.actions),
    }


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
    words: Annotated[str | None, Query(max_length=200, description="All must be in it.")] = None,
    figure: Word = None,
    own: Annotated[bool, Query(description="Only the caller's.")] = False,
    oldest_first: bool = False,
) -> dict[str, Any]:
    """Newest first. Pass `next` as `cursor` for the next page.

    `figure` finds the runs behind a count of /stats, and is written table:code.
    """
    if figure and not caller.operator:
        raise Problem(403, f"a {caller.role} may not see the statistics; leave out figure")
    wanted = between(since, until) | {"status": status, "outcome": outcome}
    wanted |= {"review": int(review) or None, "conversation": conversation, "config_id": config_id}
    wanted |= {
        "within": caller.tenant,
        "owner": caller.owner if own or not caller.operator else None,
    }
    found = find(
        service.reader, Search(wanted, words, figure, caller.operator, oldest_first), cursor
    )
    rows = await in_thread(lambda: [row_of(run, figure) for run in islice(found, limit + 1)])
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


@router.get("/runs/{run_id}/evidence/{evidence_id}")
async def get_surroundings(
    evidence_id: str, run: OwnRun, service: Served, caller: Calling
) -> Surroundings:
    """The text before and after a cited or nearest passage."""
    engine = service.runtime.engine
    return await surroundings(caller, await engine.stored(run), engine.sources, evidence_id)


@router.get("/conversations")
async def list_conversations(
    service: Served, caller: Calling, limit: Annotated[int, Query(ge=1, le=1000)] = 30
) -> dict[str, Any]:
    """The caller's own, the latest first, each with its first question."""
    own = {"within": caller.tenant, "owner": caller.owner}

    def row(name: str, last: str, runs: int) -> dict[str, Any]:
        first = next(find(service.reader, Search(own | {"conversation": name}, oldest_first=True)))
        return {"id": name, "question": row_of(first)["question"], "last": last, "runs": runs}

    found = await service.read(lambda store: store.conversations(limit + 1, **own))
    rows = await in_thread(lambda: [row(*each) for each in found[:limit]])
    return {"conversations": rows, "more": len(found) > limit}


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
