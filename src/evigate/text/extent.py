"""How much of a passage to quote around the sentence that answers."""

from __future__ import annotations

import re
from typing import NamedTuple

from evigate.text.sentences import LIST_MARKER, sentences

SHORT_PARAGRAPH = 400
LONGEST_LIST = 1200
_BLOCK = re.compile(r"(?s)(?:```.*?```|(?!\n\n).)+")
_LEANS_BACK = re.compile(
    r"(?:it|its|they|their|this|that|these|those|he|she|his|her|such|otherwise|instead|however|but)\b"
    r"|[其该它他她这此但]|前款|上述",
    re.IGNORECASE,
)
_QUALIFIES = re.compile(
    r"(?:however|but|except|unless|only|otherwise|if|during|after that|beyond|note|this|that|these"
    r"|it|they|any (?:other|further)|for (?!example|more))\b|[^.]{0,80}\b(?:excepted|exempt|exceptions?"
    r"|(?:does|do) not apply)\b|但|不过|除|仅|注意|否则|如[果遇需有]|若|逾期|超[过出]|[其该这此]",
    re.IGNORECASE,
)


class Span(NamedTuple):
    start: int
    end: int


def extent(text: str, answer: Span, *, broad: bool = False) -> Span:
    """Whole sentences, with what they lean on and what limits them. A list or command comes whole.

    `broad` is for a question about how or why, which a short paragraph answers as a whole.
    """
    blocks = _blocks(text)
    at = next((at for at, block in enumerate(blocks) if block.end > answer.start), len(blocks) - 1)
    block = blocks[at]
    if _is_set_off(text, block):
        start, end = _set_off(text, blocks, at, answer)
    elif broad and block.end - block.start <= SHORT_PARAGRAPH:
        start, end = block
    else:
        start, end = _with_neighbours(text, block, answer)
    for following in blocks[at + 1 :]:
        adjoins = not text[end : following.start].strip()
        introduced = text[:end].endswith((":", "：")) or _is_set_off(text, following)
        if not (adjoins and introduced):
            break
        end = following.end
    return Span(start, max(end, answer.end))


def _blocks(text: str) -> list[Span]:
    """Paragraphs, lists and code. Items that stand apart are one list."""
    found: list[Span] = []
    for match in _BLOCK.finditer(text):
        start = match.start() + len(match[0]) - len(match[0].lstrip("\n"))
        block = Span(start, match.start() + len(match[0].rstrip()))
        if found and _is_set_off(text, block) and _is_set_off(text, found[-1]):
            found[-1] = Span(found[-1].start, block.end)
        elif block.start < block.end:
            found.append(block)
    return found


def _is_set_off(text: str, block: Span) -> bool:
    return bool(LIST_MARKER.match(text, block.start)) or text.startswith(("```", " "), block.start)


def _set_off(text: str, blocks: list[Span], at: int, answer: Span) -> Span:
    """A list or a command, with the sentence that introduces it. Of a long list, one item."""
    start, end = blocks[at]
    if end - start > LONGEST_LIST and LIST_MARKER.match(text, start):
        lines = (start + line.start() for line in re.finditer(r"(?m)^", text[start:end]))
        items = [line for line in lines if LIST_MARKER.match(text, line)]
        first = max(item for item in items if item <= max(answer.start, start))
        last = min((item for item in items if item >= answer.end), default=end)
        return Span(first, len(text[:last].rstrip()))
    before = text[: blocks[at - 1].end] if at else ""
    if before.endswith((":", "：")) or (before and not LIST_MARKER.match(text, start)):
        start = sentences(before)[-1].start
    return Span(start, end)


def _with_neighbours(text: str, block: Span, answer: Span) -> Span:
    start, end = answer
    parts = [part for part in sentences(text) if block.start <= part.start < block.end]
    earlier = [part for part in parts if part.end <= start]
    if LIST_MARKER.match(text, start):  # a list that follows its lead-in with no blank line
        lead_in = next(
            (part for part in reversed(earlier) if part.text.endswith((":", "："))), None
        )
        return Span(lead_in.start if lead_in else start, block.end)
    if earlier and _LEANS_BACK.match(text, start) and start - earlier[-1].start < 200:
        start = earlier[-1].start
    for later in (part for part in parts if part.start >= end):
        if text[:end].endswith((":", "：")) or LIST_MARKER.match(later.text):
            return Span(start, block.end)
        if not _QUALIFIES.match(later.text):
            break
        end = later.end
    return Span(start, end)
