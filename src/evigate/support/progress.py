"""Slow set-up work (a download, an index) reports here, and a door may choose to show it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Task:
    label: str
    total: int | None = None
    unit: Literal["bytes", "files", "passages", "rows"] = "files"


Advance = Callable[[int], None]
Display = Callable[[Task], AbstractContextManager[Advance]]


@contextmanager
def _announce_downloads(task: Task) -> Iterator[Advance]:
    """A library stays quiet, except about using the network."""
    if task.unit == "bytes":
        size = f" ({task.total / 1e6:,.0f} MB)" if task.total else ""
        print(f"evigate: {task.label}{size}", file=sys.stderr)
    yield lambda amount: None


display: ContextVar[Display] = ContextVar("display", default=_announce_downloads)


def track(task: Task) -> AbstractContextManager[Advance]:
    return display.get()(task)
