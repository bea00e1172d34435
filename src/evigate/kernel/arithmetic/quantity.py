"""A decimal with a unit. What cannot be converted exactly is an error, never a number."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from evigate.text.figures import plain
from evigate.text.numerals import SCALES
from evigate.text.units import COUNT_OF, UNITS, Unit

PERIODS = ("time", "work", "months")
LARGEST_POWER = 1200  # a century of months

Powers = tuple[tuple[Unit, int], ...]


class Incalculable(ValueError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Quantity:
    """0.6% has the value 0.006. `ratio` only says how it is best shown."""

    value: Decimal
    powers: Powers = ()
    ratio: Unit | None = None

    @classmethod
    def of(cls, value: Decimal, unit: str | None) -> Quantity:
        """`unit` is written like `CNY`, `%/year`, `元每月` or `million USD`."""
        total = cls(value)
        parts = re.split(r"/|\bper\b(?! cent| mille)|\ban?\b|每", plain(unit or "").lower())
        for index, part in enumerate(parts):
            for factor in filter(None, map(str.strip, re.split(r"[*·]", part))):
                named = _named(factor)
                total = total / named if index else replace(total * named, ratio=named.ratio)
        return total

    @property
    def unit(self) -> str | None:
        def joined(sign: int) -> list[str]:
            own = ((unit.name, sign * power) for unit, power in self.powers if sign * power > 0)
            return [name if power == 1 else f"{name}^{power}" for name, power in own]

        above = "·".join([self.ratio.name] if self.ratio else joined(1))
        return "/".join([above or ("1" if joined(-1) else ""), *joined(-1)]) or None

    @property
    def number(self) -> Decimal:
        """The value, in `unit`."""
        return self.value / self.ratio.size if self.ratio else self.value

    def in_units_of(self, other: Quantity) -> Quantity:
        own, wanted = ({u.dimension: p for u, p in each.powers} for each in (self, other))
        if own != wanted:
            raise Incalculable(
                "unit_mismatch",
                f"{self.unit or 'a plain number'} and {other.unit or 'a plain number'} do not "
                "convert; give both in one unit, with a rate from evidence if one is needed",
            )
        return replace(other, value=self.value * _size(self.powers) / _size(other.powers))

    def __add__(self, other: Quantity) -> Quantity:
        if not (other.value or other.powers):
            return self
        if not (self.value or self.powers):
            return other
        alike = other.in_units_of(self)
        if _per_period(self) != _per_period(other):
            raise Incalculable(
                "unit_mismatch",
                f"{self.unit} and {other.unit} are for different periods; "
                "multiply each by a length of time first",
            )
        return Quantity(self.value + alike.value, self.powers, other.ratio and self.ratio)

    def __neg__(self) -> Quantity:
        return replace(self, value=-self.value)

    def __sub__(self, other: Quantity) -> Quantity:
        return self + -other

    def __mul__(self, other: Quantity) -> Quantity:
        return self._times(other, 1)

    def __truediv__(self, other: Quantity) -> Quantity:
        return self._times(other, -1)

    def _times(self, other: Quantity, sign: int) -> Quantity:
        value = self.value * other.value if sign > 0 else self.value / other.value
        powers = dict(self.powers)
        for unit, power in other.powers:
            same = next((each for each in powers if each.dimension == unit.dimension), unit)
            up, down = (unit.size, same.size) if sign * power > 0 else (same.size, unit.size)
            value = value * up ** abs(power) / down ** abs(power)
            powers[same] = powers.get(same, 0) + sign * power
        kept = tuple((unit, power) for unit, power in powers.items() if power)
        shared_out = sign < 0 and not other.ratio and all(power < 0 for _, power in kept)
        return Quantity(value, kept, self.ratio if shared_out else None)

    def __pow__(self, other: Quantity) -> Quantity:
        power = other.in_units_of(Quantity(Decimal(1))).value
        if abs(power) > LARGEST_POWER:
            raise Incalculable("too_large", f"an exponent is at most {LARGEST_POWER}; use less")
        if self.powers and (power != power.to_integral_value() or abs(power) > 4):
            raise Incalculable("unit_mismatch", f"{self.unit} cannot be raised to {power}")
        powers = tuple((unit, own * int(power)) for unit, own in self.powers if power)
        return Quantity(self.value**power, powers)

    def checked(self) -> Quantity:
        """A result in two currencies, or in both days and months, means nothing."""
        currencies = [unit.name for unit, _ in self.powers if unit.dimension.isupper()]
        periods = [unit.name for unit, _ in self.powers if unit.dimension in PERIODS]
        for mixed in (each for each in (currencies, periods) if len(each) > 1):
            raise Incalculable(
                "unit_mismatch",
                f"the result mixes {' and '.join(mixed)}; convert one, with a rate from evidence",
            )
        return self


def _named(spelling: str) -> Quantity:
    if spelling in SCALES or spelling == "1":
        return Quantity(Decimal(SCALES.get(spelling, 1)))
    scaled = re.fullmatch(r"(thousand |million |billion |[万亿])(.+)", spelling)
    if scaled:
        return _named(scaled[1].strip()) * _named(scaled[2])
    if not re.fullmatch(r"[^\W\d]{1,16}", spelling) and spelling not in UNITS:
        raise Incalculable("unknown_unit", f"{spelling[:30]!r} is no unit; write it like %/year")
    spelling = {"月": "month", "annum": "year"}.get(spelling, spelling)
    word = spelling.removesuffix("s")  # any other word counts its own kind of thing
    unit = UNITS.get(spelling) or Unit(spelling, f"{COUNT_OF}{word}", Decimal(1))
    if unit.dimension == "ratio":
        return Quantity(unit.size, ratio=unit)
    return Quantity(Decimal(1), ((unit, 1),))


def _size(powers: Iterable[tuple[Unit, int]]) -> Decimal:
    size = Decimal(1)
    for unit, power in powers:
        size *= unit.size**power
    return size


def _per_period(quantity: Quantity) -> set[str]:
    return {u.name for u, power in quantity.powers if power < 0 and u.dimension in PERIODS}
