"""A run that begins inside another run's tool. It is that run's user whose words it will hold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from evigate.kernel.record.state import State


class Outer(NamedTuple):
    run: str
    subject: str | None


outer: ContextVar[Outer | None] = ContextVar("outer", default=None)


@contextmanager
def inside(state: State) -> Iterator[None]:
    token = outer.set(Outer(state.run, state.started.subject))
    try:
        yield
    finally:
        outer.reset(token)
