"""Fit the two models that read an assistant's sentences, and write their weights.

The sentences are model-written and model-labelled. A test refits both, and compares.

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
from evigate.judges.local import embedded_meanings, phrasing

SENTENCES = Path(__file__).with_name("sentences") / "fitting.tsv"
FLAGS = {"success": "S", "about_user": "U", "statement": "T", "advice": "A", "all_is_well": "W"}
# The share of the sentences with each meaning that its threshold may miss. Most were written to be
# hard. Only a missed statement goes unchecked: any other sentence still needs evidence.
MISSED = {"success": 0.2, "about_user": 0.2, "statement": 0.015, "advice": 0.2, "all_is_well": 0.2}


def held_out(model: LogisticRegression, table: Any, labels: np.ndarray) -> np.ndarray:
    """Neighbouring rows are often twins, so they stay in one fold."""
    groups = np.arange(len(labels)) // 20
    return cross_val_predict(
        model, table, labels, groups=groups, cv=GroupKFold(5), method="decision_function"
    )


def bias(model: LogisticRegression, scores: np.ndarray, meaning: str, labels: np.ndarray) -> float:
    """The intercept, moved so that a score above zero is a yes."""
    return round(float(model.intercept_[0] - np.quantile(scores[labels], MISSED[meaning])), 3)


def with_embedding(table: np.ndarray, meaning: str, labels: np.ndarray) -> dict[str, Any]:
    model = LogisticRegression(C=5, max_iter=1000, tol=1e-6).fit(table, labels)
    *embedding, weight = np.round(model.coef_[0], 3).tolist()
    moved = bias(model, held_out(model, table, labels), meaning, labels)
    return {"embedding": embedding, "phrasing": weight, "bias": moved}


def fit() -> dict[Path, dict[str, Any]]:
    """Give what each of the two files should hold."""
    rows = [line.split("\t") for line in SENTENCES.read_text(encoding="utf-8").splitlines()]
    vectors = np.array([tasks.embed(embedded_meanings.MODEL, text) for _, text in rows])
    counter = DictVectorizer()
    table = counter.fit_transform([phrasing.features(text) for _, text in rows])
    common = np.asarray((table > 0).sum(axis=0)).ravel() >= 3
    table, names = table[:, common], counter.get_feature_names_out()[common]
    table.indices, table.indptr = table.indices.astype("int32"), table.indptr.astype("int32")
    weights, biases, upper = [], [], {}
    for meaning, flag in FLAGS.items():
        labels = np.array([flag in flags for flags, _ in rows])
        model = LogisticRegression(
            C=3, solver="liblinear", dual=True, random_state=0, max_iter=5000
        )
        scores = held_out(model, table, labels)
        weights.append(np.round(model.fit(table, labels).coef_[0], 2).tolist())
        biases.append(bias(model, scores, meaning, labels))
        shifted = scores + biases[-1] - model.intercept_[0]
        upper[meaning] = with_embedding(np.column_stack([vectors, shifted]), meaning, labels)
    by_feature = {
        name: list(row) for name, row in zip(names, zip(*weights, strict=True), strict=True)
    }
    lower = {"meanings": list(FLAGS), "bias": biases, "weights": by_feature}
    return {phrasing.FILE: lower, embedded_meanings.FILE: upper}


if __name__ == "__main__":
    for file, values in fit().items():
        text = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
        file.write_text(text + "\n", encoding="utf-8")
        print(f"wrote {file}")
