"""The application: the routes, the page, and every error as problem+json."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

import evigate
from evigate.errors import DamagedRecord, EvigateError, UsageError, one_line
from evigate.server import operating, page, routes
from evigate.server.boundary import Boundary, Problem, RateLimit
from evigate.server.service import Service
from evigate.server.upkeep import every, retaining
from evigate.support.redaction import safe_description


def create_app(service: Service, *, loopback: bool, rate: int) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as upkeep:
            if seconds := service.driver.sweep_seconds:
                sweep = every(seconds, service.take_up_stalled_runs, "the sweep for stalled runs")
                await upkeep.enter_async_context(sweep)
            else:
                await service.take_up_runs()
            await upkeep.enter_async_context(
                retaining(service.agent.config.retention, lambda: service.runtime.engine)
            )
            yield
        await service.driver.close()

    # The stock pages of documentation load their scripts from a CDN.
    app = FastAPI(
        title="evigate", version=evigate.__version__, lifespan=lifespan,
        openapi_url="/v1/openapi.json", docs_url=None, redoc_url=None,
    )  # fmt: skip
    app.state.service, app.state.rate, app.state.statuses = service, RateLimit(rate), Counter()
    errors = {
        "description": "A problem, as in RFC 9457.",
        "content": {"application/problem+json": {}},
    }
    for router in (routes.router, operating.router):
        app.include_router(router, responses={"4XX": errors, "503": errors})
    app.add_middleware(Boundary, loopback=loopback, statuses=app.state.statuses)
    for kind in (Problem, EvigateError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _as_problem)
    for path, (text, media_type) in page.files().items():
        app.add_route(path, _serving(text, media_type), ["GET"], include_in_schema=False)
    return app


def _serving(text: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def serve(request: Request) -> Response:
        return Response(text, media_type=media_type)

    return serve


async def _as_problem(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if first["type"] == "json_invalid" or tuple(first["loc"]) == ("body",):
            return Problem(
                422, "the body is no JSON object; send one, as application/json"
            ).response()
        error = Problem(
            422, one_line(f"{'.'.join(map(str, first['loc']))}: {first['msg']}; correct it")
        )
    elif isinstance(error, HTTPException):
        error = Problem(error.status_code, f"{error.detail}; see /v1/openapi.json")
    elif not isinstance(error, Problem):
        status = (
            422
            if isinstance(error, UsageError)
            else 409
            if isinstance(error, DamagedRecord)
            else 503
        )
        error = Problem(status, safe_description(error))
    return error.response()
