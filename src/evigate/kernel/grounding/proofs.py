"""Find a judge's quotation in its excerpt, and say how far it reaches.

A quotation only points. The values that it proves are read from the excerpt itself, so its spacing,
case and punctuation do not matter, and a figure that the judge has misquoted proves nothing.
"""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from evigate.kernel.record.judgement import Excerpt
from evigate.text.holdings import Holdings, in_fields, in_text
from evigate.text.json_fields import MAX_DEPTH, Place, fields_of
from evigate.text.script import normalise
from evigate.text.sentences import sentences
from evigate.text.terms import term_set
from evigate.text.unread import marks_in, without_marked_sentences

_OMISSION = re.compile(r'…|\.\.\.|,\s*(?=\\?"[^"]{1,80}"\s*:)')


def holdings_of(excerpt: Excerpt) -> Holdings:
    """All that an excerpt holds: its text, its labels, and what the call that gave it asked for."""
    text = excerpt.text if excerpt.is_data else without_marked_sentences(excerpt.text)
    return Holdings.union([in_text(text), around(excerpt)])


def around(excerpt: Excerpt) -> Holdings:
    """What an excerpt holds beside its text. A call's figures count only if it was a write."""
    labels = [excerpt.context, excerpt.asked or "", *excerpt.about.values()]
    asked = in_text(excerpt.arguments if excerpt.kind != "utility" else "")
    if excerpt.kind != "receipt":  # results are for the time and the object that were asked about
        names = asked.spelled if excerpt.is_data or excerpt.kind == "search" else ""
        spans = [
            number for number in asked.numbers if number.unit and number.unit.dimension == "time"
        ]
        asked = Holdings(spelled=names, moments=asked.moments, numbers=spans)
    return Holdings.union([*map(in_text, filter(None, labels)), asked])


def proven_by(quote: str, excerpt: Excerpt) -> Holdings | None:
    """Give the values that a quotation proves, or None if the excerpt has no such words.

    In prose it proves those of the passage. In a record it proves those of the object that it is
    taken from and of the objects around that, so one account's balance is no proof of another's.
    """
    if not quote:
        return holdings_of(excerpt)
    parts = [part for part in map(_squeezed, _OMISSION.split(quote)) if part]
    labels = (excerpt.call, excerpt.arguments, excerpt.context, *excerpt.about.values())
    whole = _squeezed(" ".join([*labels, excerpt.asked or "", excerpt.text]))
    if not all(part in whole for part in parts):
        return None
    if excerpt.kind == "receipt" or not parts:  # there may be no word to quote, as in "👍"
        is_enough = excerpt.kind == "receipt" or quote in excerpt.text
        return holdings_of(excerpt) if is_enough else None
    if not excerpt.is_data:
        return holdings_of(excerpt)
    record = json.loads(excerpt.text)
    objects = {place for part in parts for place in _objects_with(part, record, ())}
    reached = [
        field
        for field in fields_of(excerpt.text)
        if any(
            _is_within(field.place, place) or _is_around(field.place, place) for place in objects
        )
    ]
    return Holdings.union([in_fields(reached) if objects else in_text(""), around(excerpt)])


def takes_from_a_marked_sentence(words: str, excerpt: Excerpt) -> bool:
    """Tell whether the closest sentence to any of these is one that was not read in full."""
    if excerpt.is_data or not marks_in(excerpt.text):
        return False
    held = [sentence.text for sentence in sentences(excerpt.text)]
    for wanted in (term_set(sentence.text) for sentence in sentences(words)):
        shared, is_marked = max(
            (len(wanted & term_set(text)), bool(marks_in(text))) for text in held
        )
        if shared and is_marked:
            return True
    return False


@functools.lru_cache(maxsize=2048)
def _squeezed(text: str) -> str:
    return re.sub(r"\\[nt]|[\W_]+", "", normalise(text))


def _objects_with(part: str, node: Any, place: Place) -> Iterator[Place]:
    """The innermost objects whose text has `part`. A list counts as one only if no item has it."""
    if not isinstance(node, dict | list) or len(place) > MAX_DEPTH:
        return
    if part not in _squeezed(json.dumps(node, ensure_ascii=False)):
        return
    children = node.items() if isinstance(node, dict) else enumerate(node)
    inner = [
        found for key, child in children for found in _objects_with(part, child, (*place, key))
    ]
    items = node.items() if isinstance(node, dict) else ()
    flat = {key: child for key, child in items if not isinstance(child, dict | list)}
    is_its_own = part in _squeezed(json.dumps(flat, ensure_ascii=False))
    yield from [place] if is_its_own or not inner else inner


def _is_within(field: Place, place: Place) -> bool:
    return field[: len(place)] == place


def _is_around(field: Place, place: Place) -> bool:
    """What is said of an order is said of each of its items, but not what is said of another item."""
    shared = next(
        (at for at, (ours, theirs) in enumerate(zip(field, place, strict=False)) if ours != theirs),
        len(field),
    )
    is_in_another_item = any(isinstance(step, int) for step in field[shared:-1])
    return not is_in_another_item
