"""What the routes take from a request: the service, the caller, and a run that they may see."""

from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from evigate.server import tokens
from evigate.server.boundary import Problem
from evigate.server.service import Service
from evigate.server.tokens import Caller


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
