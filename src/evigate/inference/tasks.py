"""The things that local models are asked. Each takes the model's name or folder."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from tokenizers import Encoding

from evigate.errors import Fault
from evigate.inference.encoder import Floats, load

_Given = TypeVar("_Given")
_Found = TypeVar("_Found")

MAX_ANSWER_TOKENS = 40
# A source and the judge ask about the same few passages, one right after the other.
_recent = functools.lru_cache(maxsize=512)


@dataclass(frozen=True)
class Span:
    """A reader's best answer. `margin` is its logit above that of "no answer"."""

    start: int
    end: int
    margin: float
    probability: float


@dataclass(frozen=True)
class Entailment:
    entails: float
    contradicts: float


class AlignedToken(NamedTuple):
    text: str
    closeness: float
    weight: float


class Alignment(NamedTuple):
    similarity: float  # of the two texts as wholes
    tokens: list[AlignedToken]


@_recent
def relevance(model: str, question: str, passage: str) -> float:
    _, (logits, *_) = load(model).run(question, passage)
    return float(logits[-1])


@_recent
def read(model: str, question: str, passage: str) -> Span:
    return best_span(*load(model).run(question, passage))


def best_span(encoding: Encoding, outputs: list[Floats]) -> Span:
    starts, ends = outputs[0].T if len(outputs) == 1 else outputs[:2]
    inside = np.array([sequence == 1 for sequence in encoding.sequence_ids])
    if not inside.any():
        return Span(0, 0, -30.0, 0.0)
    scores = np.where(inside, starts, -1e9)[:, None] + np.where(inside, ends, -1e9)[None, :]
    allowed = np.triu(np.tril(np.ones(scores.shape, dtype=bool), MAX_ANSWER_TOKENS))
    first, last = divmod(int(np.where(allowed, scores, -1e9).argmax()), len(starts))
    inside[0] = True  # the first token stands for "no answer"
    chance = _softmax(np.where(inside, starts, -1e9))[first]
    chance *= _softmax(np.where(inside, ends, -1e9))[last]
    margin = float(scores[first, last] - starts[0] - ends[0])
    return Span(encoding.offsets[first][0], encoding.offsets[last][1], margin, float(chance))


@_recent
def entailment(model: str, premise: str, hypothesis: str) -> Entailment:
    encoder = load(model)
    _, (logits, *_) = encoder.run(premise, hypothesis)
    labels = {name.lower(): int(index) for index, name in encoder.config["id2label"].items()}
    if "entailment" not in labels:
        raise Fault(f"model {model} has no 'entailment' label; choose an NLI model under [models]")
    chances = _softmax(logits)
    against = chances[labels["contradiction"]] if "contradiction" in labels else 0.0
    return Entailment(float(chances[labels["entailment"]]), float(against))


def embed(model: str, text: str) -> Floats:
    """A vector of length one for the whole text."""
    _, (states, *_) = load(model).run(text)
    return _unit(states.mean(axis=0))


def align(model: str, question: str, passage: str) -> Alignment:
    """Find each token of the question its closest one in the passage, by meaning."""
    (encoding, asked), (_, held) = _states(model, question), _states(model, passage)
    closeness = (_unit(asked) @ _unit(held[1:-1] if len(held) > 2 else held).T).max(axis=1)
    # An embedding model gives the longest vectors to the words that matter most.
    weights = np.linalg.norm(asked, axis=1) ** 2
    tokens = [
        AlignedToken(question[start:end].strip(), float(closeness[at]), float(weights[at]))
        for at, (start, end) in enumerate(encoding.offsets)
        if start < end
    ]
    return Alignment(float(_unit(asked.mean(axis=0)) @ _unit(held.mean(axis=0))), tokens)


@functools.lru_cache(maxsize=16)
def _states(model: str, text: str) -> tuple[Encoding, Floats]:
    encoding, (states, *_) = load(model).run(text)
    return encoding, states


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def two_at_a_time(task: Callable[[_Given], _Found], inputs: Iterable[_Given]) -> Iterator[_Found]:
    """One short input cannot keep the cores busy. This takes a third less time."""
    with ThreadPoolExecutor(2, "evigate") as pool:
        yield from pool.map(task, inputs)


def _softmax(logits: Floats) -> Floats:
    powers: Floats = np.exp(logits - logits.max())
    powers /= powers.sum()
    return powers
