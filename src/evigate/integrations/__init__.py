"""Doors for other people's agents. Each module needs its extra."""

from evigate.integrations.tools import idempotency_key

__all__ = ["idempotency_key"]
