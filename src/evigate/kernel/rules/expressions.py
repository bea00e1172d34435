"""The CEL in which an operator writes rules, gates and permissions."""

from __future__ import annotations

import functools
from typing import Any


@functools.lru_cache(maxsize=256)
def compiled(expression: str) -> Any:
    import cel  # slow to import, and most configurations have no rules

    return cel.compile(expression)
