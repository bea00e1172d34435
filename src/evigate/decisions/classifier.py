"""A classifier fitted on examples: kernel ridge regression on embeddings and on words."""

from __future__ import annotations

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evigate.decisions.backends import Backend, Candidates, Scores
from evigate.errors import UsageError
from evigate.inference.models import Models
from evigate.support import progress
from evigate.support.threads import in_thread
from evigate.text.script import HAN, has_han, normalise

Array = NDArray[np.float32]
MAX_ROWS = 50_000
MAX_LABELS = 2000
LANDMARKS = 4000
GRAMS = 5000
WORDS_WEIGHT = 0.5
RIDGE = 0.1
_TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+")


class Classifier(Backend):
    """A back end that learns from examples. Make one with `Classifier.fit`."""

    def __init__(
        self, model: str, labels: list[str | None], grams: list[str], arrays: dict[str, Array]
    ):
        self.model, self.labels, self.grams, self.arrays = model, labels, grams, arrays
        self._places = {gram: at for at, gram in enumerate(grams)}

    @classmethod
    def fit(
        cls, examples: Iterable[tuple[str, str | None]], *, model: str | None = None
    ) -> Classifier:
        """Fit one, on the CPU.

        Args:
            examples: Pairs of a text and its label. None labels one that is out of scope.
            model: An embedding model. By default it follows the language of the texts.

        Raises:
            UsageError: There are over 50,000 examples, or not 2 to 2,000 labels.
        """
        rows = list(examples)
        texts, labels = [text for text, _ in rows], list(dict.fromkeys(label for _, label in rows))
        if not 2 <= len(labels) <= MAX_LABELS or len(rows) > MAX_ROWS:
            raise UsageError(
                f"there are {len(rows):,} examples of {len(labels):,} labels; give up to "
                f"{MAX_ROWS:,} examples of 2 to {MAX_LABELS:,} labels"
            )
        model = model or embeddings_for(texts, Models())
        classes = np.array([labels.index(label) for _, label in rows])
        counts = Counter(gram for text in texts for gram in _grams(text))
        common = sorted(counts, key=lambda gram: (-counts[gram], gram))[:GRAMS]
        rarity = [math.log((len(rows) + 1) / counts[gram]) for gram in common] + [
            math.log(len(rows))
        ]
        embedded = _embed(model, texts)
        arrays = _whitening(embedded, classes) | {"rarity": np.array(rarity, np.float32)}
        fitted = cls(model, labels, common, arrays)
        chosen = np.random.default_rng(0).permutation(len(rows))[:LANDMARKS]
        arrays["landmarks"] = fitted._whitened(embedded[chosen])
        arrays["weights"] = fitted._solve(texts, embedded, classes)
        return fitted

    def _solve(self, texts: list[str], embedded: Array, classes: NDArray[Any]) -> Array:
        width = len(self.arrays["landmarks"]) + len(self.grams)
        gram = RIDGE * np.eye(width, dtype=np.float32)
        sums = np.zeros((width, len(self.labels)), np.float32)
        for start in range(0, len(texts), 4000):  # in parts, so that memory does not grow with rows
            part = slice(start, start + 4000)
            features = self._features(texts[part], embedded[part])
            gram += features.T @ features
            sums += features.T @ np.eye(len(self.labels), dtype=np.float32)[classes[part]]
        return np.linalg.solve(gram, sums).astype(np.float32)

    def _whitened(self, embedded: Array) -> Array:
        turned = (embedded - self.arrays["centre"]) @ self.arrays["turn"]
        unit: Array = turned / np.linalg.norm(turned, axis=1, keepdims=True).clip(1e-9)
        return unit

    def _features(self, texts: Sequence[str], embedded: Array) -> Array:
        words = np.zeros((len(texts), len(self.grams) + 1), np.float32)
        for row, text in zip(words, texts, strict=True):
            grams = list(_grams(text))
            places = [self._places.get(gram, -1) for gram in grams]  # the last stands for unseen
            values = self.arrays["rarity"][places] * [0.5 if g[0] == "#" else 1 for g in grams]
            row[places] = WORDS_WEIGHT * values / max(float(np.linalg.norm(values)), 1e-9)
        nearness = np.exp(2 * (self._whitened(embedded) @ self.arrays["landmarks"].T - 1))
        return np.hstack([nearness, words[:, :-1]], dtype=np.float32)

    def scores_of(self, texts: Sequence[str]) -> list[Scores]:
        table = self._features(texts, _embed(self.model, texts)) @ self.arrays["weights"]
        return [dict(zip(self.labels, row, strict=True)) for row in table.tolist()]

    async def scores(self, text: str, candidates: Candidates) -> Scores:
        (every,) = await in_thread(lambda: self.scores_of([text]))
        others = [score for label, score in every.items() if label not in candidates]
        own = {label: score for label, score in every.items() if label in candidates}
        return own | ({None: max(others)} if others else {})

    async def ready(self) -> None:
        from evigate.inference.encoder import load

        await in_thread(lambda: load(self.model))

    def identity(self) -> dict[str, Any]:
        digest = hashlib.sha256(repr((self.model, self.labels, self.grams)).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return {"classifier": digest.hexdigest()}


def embeddings_for(texts: Sequence[str], models: Models) -> str:
    english = sum(text.isascii() for text in texts) > 0.9 * len(texts) and not any(
        map(has_han, texts)
    )
    return models.embeddings if english else models.multilingual_embeddings


def _grams(text: str) -> set[str]:
    words = _TOKEN.findall(normalise(text[:2000]))
    pieces = (f"#{f' {word} '[at : at + 4]}" for word in words for at in range(len(word) - 1))
    return {*words, *map(" ".join, zip(words, words[1:], strict=False)), *pieces}  # noqa: RUF007


def _embed(model: str, texts: Sequence[str]) -> Array:
    from evigate.inference.tasks import embed

    if len(texts) == 1:
        return embed(model, texts[0])[None]
    found = []
    with (
        ThreadPoolExecutor(2) as pool,
        progress.track(progress.Task("reading", len(texts), "rows")) as advance,
    ):
        for vector in pool.map(lambda text: embed(model, text), texts):
            found.append(vector)
            advance(1)
    return np.array(found)


def _whitening(embedded: Array, classes: NDArray[Any]) -> dict[str, Array]:
    """Play down the directions in which examples of one label differ among themselves."""
    means = np.array([embedded[classes == each].mean(axis=0) for each in range(classes.max() + 1)])
    within = embedded - means[classes]
    spread, axes = np.linalg.eigh(within.T @ within / len(embedded))
    caution = spread.mean() * max(1.0, 10 * embedded.shape[1] / len(embedded)) + 1e-6
    return {
        "centre": embedded.mean(axis=0),
        "turn": (axes / np.sqrt(spread + caution)).astype(np.float32),
    }
