"""What the benchmark scripts share."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from evigate.judges.local import fitted

# Settings for a model that may take minutes over a reply.
PATIENT = {"agent": {"judge_timeout": 3600, "model_timeout": 3600}, "budget": {"seconds": 14400}}


def rows_of(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def logistic(
    signals: Sequence[dict[str, float]],
    labels: Sequence[bool],
    strength: float = 1.0,
    shares: Sequence[float] | None = None,
) -> dict[str, Any]:
    """Weights in the form that `fitted.json` holds."""
    names = list(signals[0])
    table = [[each[name] for name in names] for each in signals]
    scaler = StandardScaler().fit(table)
    model = LogisticRegression(C=strength, max_iter=2000)
    model.fit(scaler.transform(table), labels, sample_weight=shares)
    weights = model.coef_[0] / scaler.scale_
    return {
        "weights": {name: round(float(w), 4) for name, w in zip(names, weights, strict=True)},
        "bias": round(float(model.intercept_[0] - weights @ scaler.mean_), 4),
    }


def ship(**models: dict[str, Any]) -> None:
    values = json.loads(fitted.FILE.read_text(encoding="utf-8")) | models
    fitted.FILE.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")
    print(f"wrote {fitted.FILE}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
