"""A connection that does not send its request in time is closed. Uvicorn would wait for ever."""

from __future__ import annotations

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

REQUEST_SECONDS = 10


class Impatient(H11Protocol):
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._keep_time(waiting=True)

    def handle_events(self) -> None:
        """Called for new data, and for a request that was sent behind the one just answered."""
        super().handle_events()
        self._keep_time(waiting=self.conn.their_state in (h11.IDLE, h11.SEND_BODY))

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._keep_time(waiting=False)

    def _keep_time(self, *, waiting: bool) -> None:
        if waiting and not self._deadline:
            self._deadline = self.loop.call_later(REQUEST_SECONDS, self.transport.close)
        elif self._deadline and not waiting:
            self._deadline.cancel()
            self._deadline = None
