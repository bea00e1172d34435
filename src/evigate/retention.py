"""The `[retention]` table, and lengths of time as people write them."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator

from evigate.errors import one_line
from evigate.kernel.record.base import Record

_UNITS = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}


def age_of(written: object) -> timedelta:
    """Read "90d". Raises ValueError for anything else, since a slip here could not be undone."""
    if isinstance(written, timedelta):
        return written
    if not (found := re.fullmatch(r"([0-9]{1,5})([dhms])", str(written))):
        raise ValueError(f"{one_line(written, 40)!r} is no age; write it like 90d, 12h, 30m or 45s")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


Age = Annotated[timedelta, BeforeValidator(age_of)]


class Retention(Record):
    erase_after: Age | None = None
    drop_after: Age | None = None
