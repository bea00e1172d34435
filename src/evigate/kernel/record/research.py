"""What research adds to evidence: calculations, disagreements, and the work of experts."""

from __future__ import annotations

from decimal import Decimal
from typing import Literal

from evigate.kernel.record.base import Private, Record

Aspect = Literal["subject", "time", "basis"]


class Operand(Record):
    """An input as it was bound. It has several values if it is the unknown of scenarios."""

    name: str
    values: list[Decimal]
    unit: str | None = None
    evidence: str | None = None
    sentence: str | None = None  # of that evidence, where the number stands
    calculation: str | None = None
    assumption: str | None = None  # its label, if it is one


class Working(Record):
    expression: str
    label: str | None = None
    operands: list[Operand]
    values: list[Decimal]  # one for each scenario
    unit: str | None = None
    unknown: str | None = None
    against: str | None = None
    break_even: Decimal | None = None
    assumptions: list[Operand] = []  # its own, and those of the calculations that it uses
    quoted: list[Operand] = []  # likewise, all that it takes from evidence


class Side(Record):
    evidence: str
    text: Private[str]


class Difference(Record):
    """A judge's finding: this rival gives another value, for this reason if it can see one."""

    rival: int
    sentence: Private[str] = ""
    aspect: Aspect | None = None
    is_suspected: bool = False  # it cannot show that both are about the same thing


class Quotation(Record):
    """Whole sentences that a judge picked as the answer, and the excerpts that say otherwise."""

    excerpt: int
    text: Private[str]
    differences: list[Difference] = []


class Near(Record):
    """An excerpt that is on the topic, and where in it the likeliest sentence stands."""

    excerpt: int
    start: int = 0
    end: int = 0
