"""What to do about a probability: the move of least expected loss."""

from __future__ import annotations

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from evigate.kernel.record.base import Record
from evigate.kernel.record.policy import Amount

Move = Literal["act", "clarify", "hold", "escalate"]
Share = Annotated[Decimal, Field(ge=0, le=1)]


class Losses(Record):
    """What each move costs for one candidate. A move without a cost is not available.

    Attributes:
        wrong: Of acting when the candidate is wrong.
        clarify: Of asking the user.
        hold: Of not acting when it would have been right.
        escalate: Of asking a stronger decision.
        clarify_fails: The rate at which asking the user brings nothing.
        escalate_fails: The same, for escalating.
    """

    wrong: Amount
    clarify: Amount | None = None
    hold: Amount | None = None
    escalate: Amount | None = None
    clarify_fails: Share = Decimal(0)
    escalate_fails: Share = Decimal(0)

    def expected(self, probability: float, *, can_escalate: bool = True) -> dict[Move, Decimal]:
        """Each move's loss at this `probability` of being right, the most cautious move first.

        Without `can_escalate`, that move is left out. Losses are decimals, so that a tie is a tie.
        """
        right = Decimal(repr(float(probability)))
        act = (1 - right) * self.wrong
        hold = None if self.hold is None else right * self.hold
        alone = act if hold is None else min(act, hold)
        losses: dict[Move, Decimal] = {}
        if self.clarify is not None:
            losses["clarify"] = self.clarify + self.clarify_fails * alone
        if self.escalate is not None and can_escalate:
            losses["escalate"] = self.escalate + self.escalate_fails * alone
        if hold is not None:
            losses["hold"] = hold
        losses["act"] = act
        return losses

    def best(self, probability: float, *, can_escalate: bool = True) -> Move:
        """The move of least `expected` loss for `probability` and `can_escalate`."""
        losses = self.expected(probability, can_escalate=can_escalate)
        return min(losses, key=losses.__getitem__)
