"""The four things that local models are asked. Each takes the model's name or folder."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from tokenizers import Encoding

from evigate.errors import Fault
from evigate.inference.encoder import Floats, load

MAX_ANSWER_TOKENS = 40
# The planner and the judge ask about the same few passages, one right after the other.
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
    _, (states, *_) = load(model).run(text)
    mean = states.mean(axis=0)
    unit: Floats = mean / np.linalg.norm(mean)
    return unit


def _softmax(logits: Floats) -> Floats:
    powers: Floats = np.exp(logits - logits.max())
    powers /= powers.sum()
    return powers
