"""Get back the text of evidence that was stored as a reference and a hash."""

from __future__ import annotations

from collections.abc import Mapping

from evigate.errors import Fault, describe
from evigate.kernel.record.state import State
from evigate.kernel.rules.acquisition import content_hash
from evigate.sources.base import Source
from evigate.support.threads import within

TIMEOUT = 120


async def fetch(state: State, sources: Mapping[str, Source]) -> dict[str, str]:
    """The same text wherever it is still to be found; else what stands in its place today."""
    found = {}
    for each in (x for x in state.evidence.values() if not x.passage.text and x.source in sources):
        try:
            current = await within(TIMEOUT, sources[each.source].fetch(each.passage))
        except Exception as error:
            raise Fault(
                f"{each.source} did not give {each.passage.document} ({describe(error)}); try again"
            ) from error
        same = [p for p in current if content_hash(p.text) == each.content_hash]
        in_place = [p for p in current if p.locator.heading == each.passage.locator.heading]
        if best := same or in_place or current:
            found[each.id] = best[0].text
    return found


async def restore(state: State, sources: Mapping[str, Source]) -> None:
    """A run can go on only with the very text that it saw."""
    absent = [each for each in state.evidence.values() if not (each.passage.text or state.erased)]
    texts = await fetch(state, sources) if absent else {}
    for each in absent:
        if content_hash(text := texts.get(each.id, "")) == each.content_hash:
            state.evidence[each.id] = each.with_text(text)
        elif not state.end:
            raise Fault(
                f"{each.passage.document} has changed since this run read it; start a new run"
            )
