"""How much of a passage to quote around the sentence that answers."""

from __future__ import annotations

import re

from evigate.language.questions import wanted
from evigate.language.sentences import LIST_MARKER, sentences

SHORT_PARAGRAPH = 400
_LEANS_BACK = re.compile(
    r"(?:it|its|they|their|this|these|those|he|she|his|her|such|otherwise)\b|[其该它他她这此]", re.I
)
_QUALIFIES = re.compile(
    r"(?:however|but|except|unless|only|this does not|does not apply|note that)\b|但|不过|除非|仅限|注意",
    re.IGNORECASE,
)


def extent(question: str, text: str, start: int, end: int) -> tuple[int, int]:
    """Whole sentences, with what they lean on and what limits them. A list or example comes whole."""
    blocks = [match.span() for match in re.finditer(r"(?s)(?:```.*?```|(?!\n\n).)+(?<!\n)", text)]
    blocks = [(a + (text[a] == "\n"), b) for a, b in blocks]
    at = next((at for at, (_, stop) in enumerate(blocks) if stop > start), len(blocks) - 1)
    first, last = blocks[at][0], max(end, blocks[at][1])
    broad = wanted(question) in ("method", "reason", "list")
    if broad and (LIST_MARKER.match(text, first) or text.startswith(("```", " "), first)):
        introduced = at and text[: blocks[at - 1][1]].endswith((":", "："))
        return sentences(text[: blocks[at - 1][1]])[-1].start if introduced else first, last
    if broad and last - first <= SHORT_PARAGRAPH:
        start, end = first, last
    parts = [each for each in sentences(text) if first <= each.start < last]
    earlier = [each for each in parts if each.end <= start]
    if earlier and _LEANS_BACK.match(text, start) and start - earlier[-1].start < 200:
        start = earlier[-1].start
    for later in (each for each in parts if each.start >= end):
        listed = text[:end].endswith((":", "：")) or (
            LIST_MARKER.match(later.text) and (broad or not LIST_MARKER.match(text, start))
        )
        if not (listed or _QUALIFIES.match(later.text)):
            break
        end = later.end
    if text[:end].endswith((":", "：")) and at + 1 < len(blocks):
        end = max(end, blocks[at + 1][1])
    return start, end
