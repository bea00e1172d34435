"""Whether a word of negation occurs. What it denies is a matter for a judge."""

from __future__ import annotations

import re

from evigate.text.script import normalise

_NEGATION = re.compile(
    r"\b(?:no|not|never|none|neither|nor|without|cannot|denies)\b|n't\b|[不没沒无無未否]"
)


def has_negation(text: str) -> bool:
    return _NEGATION.search(normalise(text)) is not None
