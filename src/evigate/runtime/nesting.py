"""A run that begins inside another run's tool. It is that run's user whose words it will hold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Outer(NamedTuple):
    run: str | None  # an audited turn has no run until it is over
    subject: str | None


outer: ContextVar[Outer | None] = ContextVar("outer", default=None)


@contextmanager
def inside(around: Outer | None) -> Iterator[None]:
    token = outer.set(around)
    try:
        yield
    finally:
        outer.reset(token)
