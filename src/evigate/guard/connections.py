"""Reach an agent's provider from the auditing thread.

An asynchronous client's connections belong to the event loop that made them. If another loop used or
added one, the agent's own next request could hang.
"""

from __future__ import annotations

import asyncio
import copy
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from evigate.errors import Fault
from evigate.judges.borrowed import AgentsModel, Written

_T = TypeVar("_T")


def detached(judge: AgentsModel, client: Any, using: Callable[[Any], AgentsModel]) -> AgentsModel:
    """Give a judge that any thread can call. `using` makes the same judge with another client.

    Call this on the agent's own loop: a client that is not built like OpenAI's is left to that.
    """
    if client is None:
        return judge
    can_be_copied = hasattr(client, "copy") and hasattr(vars(client).get("_client"), "_mounts")
    loop = asyncio.get_running_loop()

    async def send(instructions: str, message: str) -> Written:
        if not can_be_copied:
            return await _on_loop(loop, lambda: judge.send(instructions, message))
        async with _own_copy(client) as own:
            return await using(own).send(instructions, message)

    return AgentsModel(judge.name, send)


def with_attributes(original: _T, **attributes: Any) -> _T:
    twin = copy.copy(original)
    vars(twin).update(attributes)
    return twin


@asynccontextmanager
async def _own_copy(client: Any) -> AsyncIterator[Any]:
    """Give a client with the same address, credentials, proxies and certificates, and no connection."""
    async with AsyncExitStack() as closing:

        def unconnected(transport: Any) -> Any:
            if not (pool := getattr(transport, "_pool", None)):
                return transport
            pool = with_attributes(pool, _connections=[], _requests=[])
            closing.push_async_callback(pool.aclose)
            return with_attributes(transport, _pool=pool)

        http = vars(client)["_client"]
        parts = vars(http)
        yield client.copy(
            http_client=with_attributes(
                http,
                _transport=unconnected(parts["_transport"]),
                _mounts={pattern: unconnected(own) for pattern, own in parts["_mounts"].items()},
                _state=type(parts["_state"]).UNOPENED,
            )
        )


async def _on_loop(loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[_T]]) -> _T:
    async def do() -> _T:
        return await work()

    if not loop.is_running():
        raise Fault("the agent's event loop has stopped, so its model cannot judge; name a judge")
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(do(), loop))
