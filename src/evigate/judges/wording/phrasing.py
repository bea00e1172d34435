"""A small fitted model of how an assistant's sentences are phrased, in English and Chinese."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from evigate.judges.wording import accounts, courtesy, cues
from evigate.judges.wording.replies import plain, split_verdict
from evigate.judges.wording.success import sounds_like_success
from evigate.text.script import has_han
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
    "<advice>": cues.gives_advice,
    "<statement>": cues.holds_statement,
}


_LEANS_AGAINST = {"about_user": -1.0, "statement": 2.0, "success": 2.0}


class Bounds(NamedTuple):
    """A score below `no` is a sure no, and one above `yes` a sure yes."""

    no: float
    yes: float

    def reading(self, score: float) -> bool | None:
        return False if score < self.no else True if score > self.yes else None


class Phrasing(NamedTuple):
    meanings: list[str]
    bias: list[float]
    weights: dict[str, list[float]]  # of each feature, for each meaning
    bounds: list[Bounds]


@functools.cache
def fitted() -> Phrasing:
    stored = json.loads(FILE.read_text(encoding="utf-8"))
    return Phrasing(**stored | {"bounds": [Bounds(*pair) for pair in stored["bounds"]]})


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


def reading(meaning: str, sentence: str) -> bool | None:
    model = fitted()
    sentence = re.sub("^[你您]好[，,！!]", "", sentence) or sentence  # a greeting names nobody
    if meaning == "about_user" and cues.is_a_fragment(plain(sentence)):
        return False
    if meaning in ("statement", "success") and _is_only_talk(sentence):
        return False
    if re.fullmatch(r"[\w -]{1,30}: ?[\w$¥ ,.:()/-]{1,30}", said := plain(sentence)):  # a field
        if meaning == "success" and accounts.names_no_result(said):
            return False
        if meaning == "about_user" and not cues.refers_to_user(said):
            return False
    if not is_familiar(sentence):
        return None
    found = score(meaning, sentence)
    if meaning == "about_user" and cues.speaks_as_user(plain(sentence)):
        return True
    if meaning == "statement" and split_verdict(sentence)[0] is not None and len(sentence) < 6:
        return True
    may_be = meaning != "about_user" and (
        meaning != "success" or cues.names_a_write(plain(sentence))
    )
    if not may_be and cues.is_about_the_world(plain(sentence)):
        return False
    if meaning == "success" and found > 0 and accounts.describes_a_state(plain(sentence)):
        return None
    if meaning == "success" and sounds_like_success(sentence):
        if accounts.surely_reports(plain(sentence)):
            return True
    elif (
        meaning == "success"
        and found < 3
        and not has_han(sentence)
        and accounts.names_no_result(plain(sentence))
    ):
        return False
    if found < _LEANS_AGAINST.get(meaning, 0) and is_ruled_out(meaning, sentence):
        return False
    return model.bounds[model.meanings.index(meaning)].reading(found)


def _is_only_talk(sentence: str) -> bool:
    is_plain = not (
        cues.gives_advice(courtesy.REFERRAL.sub("", plain(sentence)))
        or sounds_like_success(sentence)
    )
    return is_plain and courtesy.is_a_move(plain(sentence))


def leaning(meaning: str, text: str) -> bool | None:
    """Less sure than `reading`. It is for where no model can be asked."""
    if meaning not in fitted().meanings:
        return None

    def of(sentence: str) -> bool | None:
        if (sure := reading(meaning, sentence)) is not None or not is_familiar(sentence):
            return sure
        return Bounds(-1.0, 1.0).reading(score(meaning, sentence))

    return any_of(map(of, parts_of(text)))


def is_ruled_out(meaning: str, sentence: str) -> bool:
    """Where the grammar leaves no room for a meaning, it is enough that a model leans against it."""
    if meaning == "success":
        return cues.reports_a_failure(plain(sentence)) and not sounds_like_success(sentence)
    if meaning == "statement":
        return cues.is_one_question(plain(sentence)) or cues.is_a_label(plain(sentence))
    return meaning == "about_user" and not cues.refers_to_user(plain(sentence))
