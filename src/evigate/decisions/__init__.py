"""Closed decisions: pick one of some known candidates, or say "cannot tell"."""

from evigate.decisions.backends import Llm, ZeroShot
from evigate.decisions.bundle import Bundle, Contract, inherit
from evigate.decisions.classifier import Classifier
from evigate.decisions.decision import Choice, Decision
from evigate.decisions.losses import Losses
from evigate.kernel.rules.basis import ungrounded

__all__ = [
    "Bundle",
    "Choice",
    "Classifier",
    "Contract",
    "Decision",
    "Llm",
    "Losses",
    "ZeroShot",
    "inherit",
    "ungrounded",
]
