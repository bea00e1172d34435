"""Range queries over Prometheus's HTTP API."""

from __future__ import annotations

import math
from typing import Any

import httpx2
import numpy as np

from evigate.errors import one_line
from evigate.sources.base import SourceError
from evigate.sources.metrics.series import Series
from evigate.sources.window import Window

POINTS = 480
LONGEST_STEP = 30  # seconds, unless that takes more points than Prometheus gives
MAX_POINTS = 10_000
MAX_REPLY_BYTES = 50_000_000


def step_for(window: Window) -> int:
    """Prometheus evaluates a query only at each step, and says nothing of the time between."""
    seconds = window.end - window.start
    return max(1, math.ceil(max(min(seconds / POINTS, LONGEST_STEP), seconds / MAX_POINTS)))


async def query_range(
    url: str, token: str | None, name: str | None, query: str, window: Window
) -> tuple[list[Series], list[str]]:
    """The series, and the server's warnings: with one, the data that came is valid but partial."""
    form = {"query": query, "start": window.start, "end": window.end, "step": step_for(window)}
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    body = bytearray()
    async with (
        httpx2.AsyncClient(timeout=None) as client,  # the runtime holds the timeout
        client.stream(
            "POST", f"{url.rstrip('/')}/api/v1/query_range", data=form, headers=headers
        ) as reply,
    ):
        async for piece in reply.aiter_bytes():
            body += piece
            if len(body) > MAX_REPLY_BYTES:
                raise SourceError("the reply is over 50 MB; narrow the query", cause="bad_query")
    return _parsed(reply.status_code, bytes(body), name)


def _parsed(status: int, body: bytes, name: str | None) -> tuple[list[Series], list[str]]:
    try:
        reply = httpx2.Response(status, content=body).json()
        if reply["status"] == "success" and status == 200:
            found = [_series(each, name) for each in reply["data"]["result"]]
            return found, [one_line(each, 200) for each in reply.get("warnings") or ()]
        kind, problem = reply["errorType"], one_line(reply["error"])
    except (ValueError, KeyError, TypeError, AttributeError):
        if status == 200:
            raise SourceError("this is no reply of Prometheus", cause="malformed_reply") from None
        kind, problem = "", one_line(body[:100].decode(errors="replace"))
    cause = {"bad_data": "bad_query", "execution": "bad_query", "timeout": "timeout"}
    raise SourceError(
        f"HTTP {status}: {problem}",
        cause=cause.get(kind, "http_error"),
        transient=status == 429 or status >= 500,
    )


def _series(result: dict[str, Any], name: str | None) -> Series:
    labels = dict(result["metric"])
    own = labels.pop("__name__", "")
    described = ", ".join(f'{key}="{value}"' for key, value in labels.items())
    # A native histogram has no single value, so its points are there, and no numbers.
    points = result.get("values") or [(time, "NaN") for time, _ in result["histograms"]]
    times, values = np.array([(float(time), float(value)) for time, value in points]).T
    title = (name or own or "result") + (f"{{{described}}}" if labels else "")
    return Series(title, name or own or "prometheus", times, values)
