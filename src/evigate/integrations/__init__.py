"""Guards for agents that were built with other frameworks. Each module needs its extra."""

from evigate.integrations.declared import idempotency_key
from evigate.integrations.governor import OutputWithheld

__all__ = ["OutputWithheld", "idempotency_key"]
