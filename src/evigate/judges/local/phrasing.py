"""A small fitted model of how an assistant's sentences are phrased, in English and Chinese."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from evigate.judges.wording import cues
from evigate.judges.wording.short_replies import plain
from evigate.judges.wording.success import sounds_like_success
from evigate.text.sentences import sentences, without_marker

FILE = Path(__file__).with_name("phrasing.json")
LONGEST = 600  # characters of a sentence. The model was fitted on none that was longer.

_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+(?:[.,:]\d+)*|\S")
_ENGLISH_GRAMMAR = (
    "a an the i we you your my our it its this that these those they he she is are was were be been "
    "being am has have had do does did will would can could may might must shall should not no never "
    "if when once unless until after before to of for in on at by with from and or but so as now just "
    "already please what which how who why where whether there here"
)
_GRAMMAR = frozenset([*_ENGLISH_GRAMMAR.split(), *"我你您已了的可要会如若请吗未没不将?后在是有需"])
_CUES: dict[str, Callable[[str], bool]] = {
    "<success>": sounds_like_success,
    "<about the user>": cues.asserts_about_user,
    "<a person>": cues.names_a_person,
    "<advice>": cues.gives_advice,
    "<statement>": cues.holds_statement,
}


class Phrasing(NamedTuple):
    meanings: list[str]
    bias: list[float]
    weights: dict[str, list[float]]  # of each feature, for each meaning


@functools.cache
def fitted() -> Phrasing:
    return Phrasing(**json.loads(FILE.read_text(encoding="utf-8")))


def parts_of(text: str) -> list[str]:
    """A text has a meaning if any of its sentences has."""
    lines = re.sub(r"\*\*|(?m:^#{1,6} )", "", text).splitlines()
    found = (without_marker(part.text) for line in lines for part in sentences(line))
    return [part for part in found if re.search(r"\w", part)]


def any_of(readings: Iterable[bool | None]) -> bool | None:
    found = set(readings)
    return True if True in found else None if None in found else False


@functools.lru_cache(maxsize=512)
def features(sentence: str) -> dict[str, float]:
    """Runs of up to three words, the same with only their grammar left, and the cues."""
    tokens = ["^", *("0" if x[0].isdigit() else x for x in _TOKEN.findall(plain(sentence))), "$"]
    found = {
        " ".join(row[at : at + size])
        for row in (tokens, list(map(_shape, tokens)))
        for size in (1, 2, 3)
        for at in range(len(row) - size + 1)
    }
    grammar = [token for token in dict.fromkeys(tokens) if token in _GRAMMAR or "'" in token]
    found |= {f"{one}~{other}" for at, one in enumerate(grammar) for other in grammar[at + 1 :]}
    cued = {name: 1.0 for name, cue in _CUES.items() if cue(sentence)}
    return dict.fromkeys(sorted(found), len(found) ** -0.25) | cued


def _shape(token: str) -> str:
    if token in _GRAMMAR or not (token.isascii() and token.isalpha()):
        return token
    return next((f"-{end}" for end in ("ed", "ing", "ly", "s") if token.endswith(end)), "-")


def is_familiar(sentence: str) -> bool:
    """Whether it is in a language that the model was fitted on."""
    words = [token for token in _TOKEN.findall(plain(sentence)) if token.isalpha()]
    known = sum(word in fitted().weights for word in words)
    has_grammar = not _GRAMMAR.isdisjoint(
        set(words) - {"in", "a", "so", "no", "was", "am", "an", "will"}
    )
    return len(sentence) <= LONGEST and (has_grammar or 2 * known >= len(words))


def score(meaning: str, sentence: str) -> float:
    model = fitted()
    at, held = model.meanings.index(meaning), features(sentence[:LONGEST]).items()
    return model.bias[at] + sum(
        v * model.weights[name][at] for name, v in held if name in model.weights
    )


def reading(meaning: str, text: str) -> bool | None:
    """Tell whether a text has a meaning. None for a language, or a length, that was not fitted on."""
    if meaning not in fitted().meanings:
        return None
    return any_of(
        score(meaning, part) > 0 if is_familiar(part) else None for part in parts_of(text)
    )
