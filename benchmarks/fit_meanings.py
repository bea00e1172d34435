"""Fit the two rungs that read an assistant's sentences, and write their weights.

python benchmarks/fit_meanings.py
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from evigate.inference import tasks
from evigate.judges.local import meanings
from evigate.judges.wording import phrasing

SENTENCES = Path(__file__).with_name("sentences") / "fitting.tsv"
FLAGS = {"success": "S", "about_user": "U", "statement": "T", "advice": "A", "all_is_well": "W"}
# The shares of these sentences that a rung may get wrong. Most were written to be hard.
MISSED = {"wording": 0.01, "local": 0.03}
FALSE_ALARMS = 0.02


def held_out(model: LogisticRegression, table: Any, labels: np.ndarray) -> np.ndarray:
    """Neighbouring rows are often twins, so they stay in one fold."""
    groups = np.arange(len(labels)) // 20
    return cross_val_predict(
        model, table, labels, groups=groups, cv=GroupKFold(5), method="decision_function"
    )


def bounds(scores: np.ndarray, labels: np.ndarray, missed: float) -> list[float]:
    no = float(np.quantile(scores[labels], missed))
    yes = float(np.quantile(scores[~labels], 1 - FALSE_ALARMS))
    return [round(no, 3), round(max(no, yes), 3)]


def with_embedding(vectors: np.ndarray, phrased: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    model, table = LogisticRegression(C=5, max_iter=1000), np.column_stack([vectors, phrased])
    *embedding, weight = np.round(model.fit(table, labels).coef_[0], 3).tolist()
    return {
        "embedding": embedding,
        "phrasing": weight,
        "bias": round(float(model.intercept_[0]), 3),
        "bounds": bounds(held_out(model, table, labels), labels, MISSED["local"]),
    }


def main() -> None:
    rows = [line.split("\t") for line in SENTENCES.read_text(encoding="utf-8").splitlines()]
    vectors = np.array([tasks.embed(meanings.MODEL, text) for _, text in rows])
    counter = DictVectorizer()
    table = counter.fit_transform([phrasing.features(text) for _, text in rows])
    common = np.asarray((table > 0).sum(axis=0)).ravel() >= 3
    table, names = table[:, common], counter.get_feature_names_out()[common]
    table.indices, table.indptr = table.indices.astype("int32"), table.indptr.astype("int32")
    weights, biases, limits, upper = [], [], [], {}
    for meaning, flag in FLAGS.items():
        labels = np.array([flag in flags for flags, _ in rows])
        model = LogisticRegression(C=3, solver="liblinear", dual=True, random_state=0)
        scores = held_out(model, table, labels)
        weights.append(np.round(model.fit(table, labels).coef_[0], 2).tolist())
        biases.append(round(float(model.intercept_[0]), 3))
        limits.append(bounds(scores, labels, MISSED["wording"]))
        upper[meaning] = {
            "with_phrasing": with_embedding(vectors, scores, labels),
            "alone": with_embedding(vectors, 0 * scores, labels),
        }
    by_feature = dict(zip(names, zip(*weights, strict=True), strict=True))
    lower = {"meanings": list(FLAGS), "bias": biases, "bounds": limits, "weights": by_feature}
    for file, values in ((phrasing.FILE, lower), (meanings.FILE, upper)):
        text = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
        file.write_text(text + "\n", encoding="utf-8")
        print(f"wrote {file}")


if __name__ == "__main__":
    main()
