"""A chat-completions endpoint that guards whatever agent calls it."""

from __future__ import annotations

import asyncio
import functools
import hashlib
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from evigate.errors import EvigateError, UsageError
from evigate.guard import background, marks
from evigate.guard.background import never_raising
from evigate.guard.dialects import ChatCompletions, Json
from evigate.guard.exchange import Exchange, as_judge
from evigate.guard.governor import Governor, OutputWithheld
from evigate.guard.observer import Observer
from evigate.guard.setup import Setup
from evigate.guard.turns import Party
from evigate.server import tokens
from evigate.server.boundary import Boundary, Problem, RateLimit
from evigate.server.tokens import Caller
from evigate.server.upkeep import retaining
from evigate.server.upstream import Refusal, Upstream, as_events, from_events, headers_of
from evigate.support.redaction import safe_description
from evigate.support.threads import in_thread

CONVERSATION = "x-conversation-id"
MAX_DEPTH = 100
PATIENCE = 0.1  # seconds
_CHAT = ChatCompletions()


class Gateway:
    def __init__(self, setup: Setup, upstream: Upstream, *, rate: int, max_runs: int) -> None:
        self.setup, self.upstream, self.max_runs = setup, upstream, max_runs
        self.way = Observer(setup) if setup.mode == "audit" else Governor(setup)
        self.rate, self.in_flight = RateLimit(rate), Counter[str | None]()
        self.client = upstream.client()
        self.needs_tokens = False
        self._looking: asyncio.Future[None] | None = None

    def app(self, *, loopback: bool, max_body: int) -> Starlette:
        @asynccontextmanager
        async def lifespan(app: Starlette) -> AsyncIterator[None]:
            await self._as_anyone()
            async with (
                self.client,
                retaining(self.setup.config.retention, lambda: self.setup.open().engine),
            ):
                yield
            await in_thread(lambda: background.finish(background.SECONDS_AT_EXIT))

        async def health(request: Request) -> Response:
            return JSONResponse({"status": "ok"})

        self.needs_tokens |= not loopback
        routes = [
            Route("/v1/chat/completions", self.complete, methods=["POST"]),
            Route("/v1/models", self.models),
            Route("/health", health),
        ]
        limits = Middleware(
            Boundary, loopback=loopback, statuses=Counter(), max_body=max_body, tell=_as_error
        )
        handlers: Any = dict.fromkeys((Problem, Refusal, EvigateError, HTTPException), _handle)
        return Starlette(
            routes=routes, middleware=[limits], exception_handlers=handlers, lifespan=lifespan
        )

    async def models(self, request: Request) -> Response:
        return await self._passed_on(
            "models", self._headers(request, await self._caller(request)), None
        )

    async def complete(self, request: Request) -> Response:
        caller, raw = await self._caller(request), await request.body()
        headers = self._headers(request, caller)
        if isinstance(self.way, Observer):
            observe = functools.partial(self._observe, self.way, request, raw, caller, headers)
            return await self._passed_on("chat/completions", headers, _with_own_ids(raw), observe)
        body = _parsed(raw)
        send = functools.partial(self.upstream.complete, self.client, headers)
        with self._counted(caller):
            exchange = Exchange(self.way, _CHAT, body, send, hands_out=True)
            completion = await _while_connected(
                request, exchange.respond(_party(request, body, caller))
            )
        named = {"x-evigate-run": completion["evigate"]["run_id"]}
        if not body.get("stream"):
            return Response(json.dumps(completion), headers=named, media_type="application/json")
        options = body.get("stream_options")
        events = as_events(
            completion, with_usage=isinstance(options, dict) and bool(options.get("include_usage"))
        )
        return Response("".join(events), headers=named, media_type="text/event-stream")

    async def _caller(self, request: Request) -> Caller:
        token = request.headers.get("authorization", "").partition(" ")[2].strip()
        is_open = not (self.needs_tokens or token.startswith(tokens.PREFIX))
        if is_open and isinstance(self.way, Observer):
            caller: Caller | None = await self._as_anyone()
        else:
            caller = await self._holder_of(token)
        self.rate.count(
            _owner(request, caller) if caller else request.client and request.client.host
        )
        if caller is None or (caller is tokens.LOCAL and self.needs_tokens):
            raise Problem(401, "the token is missing or not valid; `evigate token` makes one")
        return caller

    async def _holder_of(self, token: str) -> Caller | None:
        ledger = (await in_thread(self.setup.open)).engine.ledger
        caller = await ledger.call(lambda store: tokens.caller_with(store, token))
        self.needs_tokens |= caller is not tokens.LOCAL
        return caller

    async def _as_anyone(self) -> Caller:
        """Look whether tokens have come into use, but let no ledger that is slow or down hold up an audit."""

        async def look() -> None:
            with suppress(EvigateError):  # the audit of the turn meets the same fault, and logs it
                await self._holder_of("")

        if self._looking is None or self._looking.done():
            self._looking = asyncio.ensure_future(look())
        await asyncio.wait([self._looking], timeout=PATIENCE)
        return tokens.LOCAL

    def _headers(self, request: Request, caller: Caller) -> dict[str, str]:
        return self.upstream.headers(request.headers, has_a_token=caller is not tokens.LOCAL)

    @contextmanager
    def _counted(self, caller: Caller) -> Iterator[None]:
        if self.in_flight[caller.tenant] >= self.max_runs:
            raise Problem(
                429, f"{self.max_runs} requests are in flight, which is the limit; try again soon"
            )
        self.in_flight[caller.tenant] += 1
        try:
            yield
        finally:
            self.in_flight[caller.tenant] -= 1

    async def _passed_on(
        self,
        route: str,
        headers: dict[str, str],
        body: bytes | None,
        then: Callable[[bytes], None] = lambda answer: None,
    ) -> Response:
        """Give the provider's answer as it comes. `then` gets all of one that went well."""
        response = await self.upstream.open(self.client, route, headers, body)

        async def chunks() -> AsyncIterator[bytes]:
            seen = []
            try:
                async for chunk in response.aiter_bytes():
                    seen.append(chunk)
                    yield chunk
            finally:  # a client may hang up as soon as it has the last event
                if response.status_code == 200:
                    with never_raising("a turn"):
                        then(b"".join(seen))
                await asyncio.shield(response.aclose())

        return StreamingResponse(chunks(), response.status_code, headers_of(response))

    def _observe(
        self,
        observer: Observer,
        request: Request,
        raw: bytes,
        caller: Caller,
        headers: dict[str, str],
        answer: bytes,
    ) -> None:
        async def send(asked: Json) -> Json:
            async with self.upstream.client() as client:
                return await self.upstream.complete(client, headers, asked)

        body = _parsed(raw)
        reply = _CHAT.message_in(
            from_events(answer) if body.get("stream") else json.loads(answer), body
        )
        if reply.is_a_reply:
            messages, party = [*_CHAT.messages(body), reply], _party(request, body, caller)
            observer.observe(messages, party, as_judge(_CHAT, body, send), by_ending=True)


def _parsed(raw: bytes) -> Json:
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or _is_deeper(body, MAX_DEPTH):
        raise Problem(400, f"the body is no JSON object of at most {MAX_DEPTH} levels; send one")
    if not body.get("messages"):
        raise Problem(400, "there are no messages; send at least one")
    return body


def _is_deeper(value: object, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(part, levels - 1) for part in inner)


def _with_own_ids(raw: bytes) -> bytes:
    """A conversation may have begun while the gateway was blocking."""
    with suppress(Problem):
        body = _parsed(raw)
        if (messages := marks.unmarked(body["messages"])) != body["messages"]:
            return json.dumps(body | {"messages": messages}).encode()
    return raw


def _owner(request: Request, caller: Caller) -> str:
    """Without tokens, callers are told apart by a hash of their keys."""
    key = request.headers.get("authorization") or request.headers.get("api-key", "")
    by_key = f"key-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    return by_key if caller is tokens.LOCAL else caller.owner


def _party(request: Request, body: Json, caller: Caller) -> Party:
    named = body.get("safety_identifier") or body.get("user")
    subject = tokens.subject_for(caller, str(named) if named else None)
    conversation = request.headers.get(CONVERSATION)
    return Party(
        subject,
        conversation,
        tenant=caller.tenant,
        owner=_owner(request, caller),
        groups=caller.groups,
    )


async def _while_connected(request: Request, work: Coroutine[Any, Any, Json]) -> Json:
    """A write must not be handed out to a client that has gone."""
    task, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    await asyncio.wait([task, leaving], return_when=asyncio.FIRST_COMPLETED)
    leaving.cancel()
    if not task.done():
        task.cancel()
        await asyncio.wait([task])
        raise Problem(400, "the client hung up")
    return task.result()


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return Response(
            error.response.content, error.response.status_code, headers_of(error.response)
        )
    if isinstance(error, HTTPException):
        error = Problem(error.status_code, f"{error.detail}; use POST /v1/chat/completions")
    elif not isinstance(error, Problem):
        status = (
            422
            if isinstance(error, OutputWithheld)
            else 400
            if isinstance(error, UsageError)
            else 503
        )
        error = Problem(status, safe_description(error))
    return _as_error(error)


def _as_error(problem: Problem) -> Response:
    """In OpenAI's form, which the stock clients show."""
    kind = "invalid_request_error" if problem.status < 500 else "server_error"
    more = "; or raise --max-body" * (problem.status == 413)
    error = {
        "message": f"evigate: {problem.detail}{more}",
        "type": kind,
        "param": None,
        "code": None,
    }
    return Response(
        json.dumps({"error": error}), problem.status, problem.headers, "application/json"
    )
