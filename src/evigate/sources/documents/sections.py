"""Join passages into the sections that they were cut from, for a reader that can take them whole.

Small passages suit search and small models. But two rows of a table look like all of it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from evigate.kernel.record.evidence import Locator, Passage

LARGEST_SECTION = 4000  # UTF-8 bytes. A longer one comes in parts, which say so
WIDENED = 6  # the best hits come with their sections, and the rest as they are


class Section(NamedTuple):
    parts: list[Passage]
    joined: Passage


def widened(
    ranked: Iterable[Passage], passages_in: Callable[[str], list[Passage]]
) -> list[Passage]:
    """Put each of the best hits' sections in its place, and drop the hits that those hold."""
    sections_in = functools.cache(lambda document: sections_of(passages_in(document)))
    found: list[Passage] = []
    held: set[Passage] = set()
    for hit in (hit for hit in ranked if hit not in held):
        sections = sections_in(hit.document) if len(found) < WIDENED else ()
        own = next((section for section in sections if hit in section.parts), Section([hit], hit))
        found.append(own.joined)
        held.update(own.parts)
    return found


def sections_of(passages: Sequence[Passage]) -> list[Section]:
    """Divide all the passages of one document, which are in reading order."""
    sections = []
    for _, under_heading in itertools.groupby(passages, _all_but_its_place):
        runs = list(_within_size(under_heading))
        for number, parts in enumerate(runs, 1):
            share = f"part {number} of {len(runs)}" if len(runs) > 1 else None
            text = "\n\n".join(part.text for part in parts)
            locator = _spanning(parts[0].locator, parts[-1].locator, share)
            sections.append(
                Section(parts, parts[0].model_copy(update={"text": text, "locator": locator}))
            )
    return sections


def _all_but_its_place(passage: Passage) -> Passage:
    """Records of one file may differ in their status, or in who may read them."""
    return passage.model_copy(
        update={"text": "", "locator": Locator(heading=passage.locator.heading)}
    )


def _within_size(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    """A run also ends with its page, so that a citation names the right one."""
    run: list[Passage] = []
    size = 0
    for passage in passages:
        added = len(passage.text.encode())
        if run and (size + added > LARGEST_SECTION or passage.locator.page != run[0].locator.page):
            yield run
            run, size = [], 0
        run.append(passage)
        size += added
    yield run


def _spanning(first: Locator, last: Locator, share: str | None) -> Locator:
    places = " – ".join(dict.fromkeys(filter(None, (first.place, last.place))))
    return first.model_copy(
        update={
            "lines": first.lines and last.lines and (first.lines[0], last.lines[1]),
            "place": ", ".join(filter(None, (places, share))) or None,
        }
    )
