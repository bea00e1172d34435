"""Guards for agents that were built with other frameworks. Each module needs its extra."""

from evigate.integrations.governor import OutputWithheld
from evigate.integrations.tools import idempotency_key

__all__ = ["OutputWithheld", "idempotency_key"]
