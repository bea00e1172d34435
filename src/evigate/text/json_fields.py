"""JSON as a flat list of values, each of which knows the object that it belongs to."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from evigate.text.units import UNITS, Unit

MAX_DEPTH = 20
Place = tuple[str | int, ...]
_SHORT_UNITS = {
    "c": "°c",
    "celsius": "°c",
    "f": "°f",
    "fahrenheit": "°f",
    "pct": "%",
    "s": "second",
}
_MINOR_UNITS = frozenset({"cents", "cent", "pence", "fen", "minor"})


class Field(NamedTuple):
    place: Place
    value: str | Decimal | bool
    unit: Unit | None = None  # as its key or its object names it
    is_length: bool = False  # of the list or the mapping at `place`

    @property
    def is_in_hundredths(self) -> bool:
        """Whether its key says that it counts a currency's minor unit, as `total_cents` does."""
        return any(_MINOR_UNITS.intersection(words_of(key)) for key in self.keys)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(step for step in self.place if isinstance(step, str))

    @property
    def owner(self) -> Place:
        return self.place[:-1]


def parsed(text: str) -> Any:
    """None for all but a JSON object, array or number."""
    try:
        value = json.loads(text, parse_float=Decimal, parse_int=Decimal, parse_constant=str)
    except (ValueError, RecursionError, ArithmeticError):
        return None
    return value if isinstance(value, dict | list | Decimal) else None


@functools.lru_cache(maxsize=1024)
def fields_of(text: str) -> tuple[Field, ...]:
    return tuple(_walk(parsed(text), (), None))


def words_of(key: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", key).lower())


def is_an_id_key(key: str) -> bool:
    return words_of(key)[-1:] in (
        ["id"],
        ["ids"],
        ["number"],
        ["no"],
        ["ref"],
        ["sku"],
    ) or key.endswith("号")


def _walk(value: Any, place: Place, unit: Unit | None) -> Iterator[Field]:
    if len(place) > MAX_DEPTH or value is None:
        return
    if isinstance(value, dict):
        named = (value.get(key) for key in ("currency", "unit"))
        shared = next((UNITS.get(x.lower()) for x in named if isinstance(x, str)), unit)
        for key, inner in value.items():
            if re.search(r"\d{3}", key) and isinstance(inner, dict):  # a mapping from ids
                yield Field((*place, key, "id"), key)
            yield from _walk(inner, (*place, key), _unit_in(key) or shared)
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from _walk(inner, (*place, at), unit)
    else:
        yield Field(place, value, unit)
        return
    yield Field((*place, 0), Decimal(len(value)), is_length=True)


def _unit_in(key: str) -> Unit | None:
    *before, last = words_of(key) or [""]
    unit = UNITS.get(_SHORT_UNITS.get(last, last)) if before or len(last) > 2 else None
    return None if unit and unit.dimension in ("times", "sets") else unit
