"""The one provider that a gateway calls, and chat completions as server-sent events."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2

from evigate.errors import UsageError, one_line
from evigate.guard.dialects import ChatCompletions, Json
from evigate.server.boundary import Problem
from evigate.support.redaction import safe_description

KEY_VARIABLE = "EVIGATE_UPSTREAM_KEY"
_PASSED_ON = ("authorization", "api-key", "openai-organization", "openai-project")
_PASSED_BACK = ("content-type", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry")


class Refusal(Exception):
    """The provider's own error, which the client is given as it came. Its text may quote a key."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"the upstream answered HTTP {response.status_code}")
        self.response = response


class Upstream:
    """It follows no redirect, so no request goes anywhere else."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            parts = urlsplit(url)
            is_an_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_an_address = False
        if not is_an_address:
            raise UsageError("the upstream is no URL; write it like https://api.openai.com/v1")
        base = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._parts = parts._replace(path=base)
        self.timeout, self.key = timeout, os.environ.get(KEY_VARIABLE)

    def client(self) -> httpx2.AsyncClient:
        """One for each event loop."""
        limits = httpx2.Limits(max_connections=None)
        return httpx2.AsyncClient(timeout=self.timeout, limits=limits, follow_redirects=False)

    def headers(self, given: Mapping[str, str], *, has_a_token: bool) -> dict[str, str]:
        """Give the caller's credentials, or the gateway's own. A token of the gateway's goes no further."""
        headers = {name: given[name] for name in _PASSED_ON if name in given}
        if has_a_token or self.key:
            headers = {"authorization": f"Bearer {self.key}"} if self.key else {}
        return headers

    async def open(
        self, client: httpx2.AsyncClient, route: str, headers: dict[str, str], body: bytes | None
    ) -> httpx2.Response:
        """Send a request, and give the response before its body has come.

        Raises:
            Problem: The provider cannot be reached.
        """
        headers = headers | {"content-type": "application/json"}
        method = "GET" if body is None else "POST"
        url = self._parts._replace(path=f"{self._parts.path}/{route}").geturl()
        try:
            request = client.build_request(method, url, headers=headers, content=body)
            return await client.send(request, stream=True)
        except httpx2.HTTPError as error:
            raise _unreachable(error) from None

    async def complete(
        self, client: httpx2.AsyncClient, headers: dict[str, str], request: Json
    ) -> Json:
        """Ask for one whole completion.

        Raises:
            Refusal: The provider answered with an error.
            Problem: It cannot be reached, or its answer is no completion.
        """
        whole = {key: value for key, value in request.items() if not key.startswith("stream")}
        response = await self.open(client, "chat/completions", headers, json.dumps(whole).encode())
        try:
            await response.aread()
        except httpx2.HTTPError as error:
            raise _unreachable(error) from None
        finally:
            await response.aclose()
        if response.status_code >= 400:
            raise Refusal(response)
        try:
            completion: Json = response.json()
            ChatCompletions().message_in(completion, {})
            sum(ChatCompletions().tokens(completion))
        except (ValueError, LookupError, TypeError, AttributeError, UsageError):
            status = response.status_code
            raise Problem(
                502,
                f"the upstream's answer (HTTP {status}) is no chat completion; check --upstream",
            ) from None
        return completion


def _unreachable(error: httpx2.HTTPError) -> Problem:
    status = 504 if isinstance(error, httpx2.TimeoutException) else 502
    return Problem(
        status, f"the upstream did not answer ({one_line(safe_description(error), 120)}); try again"
    )


def headers_of(response: httpx2.Response) -> dict[str, str]:
    is_of_use = (
        name for name in response.headers if name in _PASSED_BACK or name.startswith("x-ratelimit")
    )
    return {name: response.headers[name] for name in is_of_use}


def as_events(completion: Json, *, with_usage: bool) -> Iterator[str]:
    (choice,) = completion["choices"]
    about = {key: completion.get(key) for key in ("id", "created", "model")}
    about["object"] = "chat.completion.chunk"
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [
            {"type": "function"} | call | {"index": at} for at, call in enumerate(calls)
        ]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {
            "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}],
            "evigate": completion["evigate"],
        },
    ]
    if with_usage:
        chunks.append({"choices": [], "usage": completion.get("usage")})
    yield from (f"data: {json.dumps(about | chunk)}\n\n" for chunk in chunks)
    yield "data: [DONE]\n\n"


def from_events(stream: bytes) -> Json:
    """Put a streamed completion together, as far as an audit reads it."""
    message: dict[str, Any] = {"content": ""}
    lines = (
        line.removeprefix(b"data:").strip()
        for line in stream.splitlines()
        if line.startswith(b"data:")
    )
    for chunk in (json.loads(line) for line in lines if line != b"[DONE]"):
        for choice in (choice for choice in chunk.get("choices") or () if not choice.get("index")):
            delta = choice.get("delta") or {}
            message["content"] += delta.get("content") or delta.get("refusal") or ""
            if delta.get("tool_calls"):  # the turn goes on, and the next request has the whole call
                message["tool_calls"] = [{"id": "", "function": {"name": ""}}]
    return {"choices": [{"message": message}]}
