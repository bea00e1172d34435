"""Weights that were fitted on public data. The scripts in benchmarks/ write them."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("fitted.json")


@functools.cache
def fitted() -> dict[str, Any]:
    values: dict[str, Any] = json.loads(FILE.read_text(encoding="utf-8"))
    return values


def probability(model: Mapping[str, Any], signals: Mapping[str, float]) -> float:
    logit = model["bias"] + sum(weight * signals[name] for name, weight in model["weights"].items())
    return 1 / (1 + math.exp(-max(-30, min(30, logit))))


def log_odds(chance: float) -> float:
    return math.log(max(chance, 1e-4) / max(1 - chance, 1e-4))
