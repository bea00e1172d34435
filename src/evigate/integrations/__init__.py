"""Doors for other people's agents. Each module needs its extra."""

from evigate.integrations.governor import OutputWithheld
from evigate.integrations.tools import idempotency_key

__all__ = ["OutputWithheld", "idempotency_key"]
