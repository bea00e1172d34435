"""What every request meets first: where it is from, how large it is, and how errors are told."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
MAX_BODY_BYTES = 300_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Problem(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status, self.detail = status, detail

    @property
    def headers(self) -> dict[str, str] | None:
        return {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}.get(self.status)

    def response(self) -> Response:
        detail = self.detail.encode(errors="replace").decode()
        body = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": detail,
        }
        return JSONResponse(body, self.status, self.headers, "application/problem+json")


class RateLimit:
    """Requests of each caller in the current minute."""

    def __init__(self, most: int) -> None:
        self.most, self.minute, self.counts = most, 0, Counter[object]()

    def count(self, who: object) -> None:
        if (minute := int(time.monotonic() // 60)) != self.minute:
            self.minute, self.counts = minute, Counter()
        self.counts[who] += 1
        if self.counts[who] > self.most:
            raise Problem(429, f"the limit is {self.most:,} requests a minute; slow down")


class Boundary:
    def __init__(
        self,
        app: ASGIApp,
        *,
        loopback: bool,
        statuses: Counter[int],
        max_body: int = MAX_BODY_BYTES,
        tell: Callable[[Problem], Response] = Problem.response,
    ) -> None:
        self.app, self.loopback, self.statuses = app, loopback, statuses
        self.max_body, self.tell = max_body, tell

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                self.statuses[message["status"]] += 1
            await send(message)

        try:
            self._check_origin(Headers(scope=scope))
            held = [{"type": "http.request", "body": await _body(receive, self.max_body)}]
        except Problem as problem:
            return await self.tell(problem)(scope, receive, with_headers)

        async def again() -> Message:
            return held.pop() if held else await receive()

        return await self.app(scope, again, with_headers)

    def _check_origin(self, headers: Headers) -> None:
        """Another site's page can reach loopback, by its own name or by ours. It may do neither."""
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            name, sender = urlsplit(f"//{host}").hostname, origin and urlsplit(origin).netloc
        except ValueError:
            raise Problem(400, "the Host or Origin header is malformed; correct it") from None
        if self.loopback and name not in LOOPBACK:
            raise Problem(403, "this service answers only as localhost; use that, or set --host")
        if origin is not None and sender != host:
            raise Problem(
                403, "requests from other sites' pages are refused; call it from a server"
            )


async def _body(receive: Receive, most: int) -> bytes:
    body, more = b"", True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":  # half a body must not pass for a whole one
            raise Problem(400, "the body is incomplete; send it again")
        body, more = body + message.get("body", b""), message.get("more_body", False)
        if len(body) > most:
            raise Problem(413, f"the body is over {most:,} bytes; send less")
    return body
