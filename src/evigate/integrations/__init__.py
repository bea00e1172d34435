"""Guards for agents that were built with other frameworks. Each package needs its extra.

An adapter only translates: the framework's messages into those of `evigate.guard`, and back.
"""

from evigate.guard.execution import idempotency_key
from evigate.guard.governor import OutputWithheld

__all__ = ["OutputWithheld", "idempotency_key"]
