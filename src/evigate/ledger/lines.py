"""How a conversation's evidence is stored: as lines that are the same in whichever turn they stand.

A line is a passage, or says where the passages after it came from. Ids differ in each run, but only
count up, so the event's data has the first and the count. `carried` then keeps each line once.
"""

from __future__ import annotations

import itertools
import string
from collections.abc import Iterator
from typing import Any, TypeGuard

from evigate.kernel.record import events as e
from evigate.kernel.record.base import USER
from evigate.kernel.record.evidence import Evidence, run_tag
from evigate.kernel.rules.acquisition import content_hash
from evigate.ledger import carried

VERSION = 2  # of an event that is stored so
Lined = e.EvidenceSupplied | e.MessagesCarried | e.AttemptFinished
_OF_A_PASSAGE = {"id", "passage", "content_hash"}


def suit(event: e.Event, *, is_guarded: bool) -> TypeGuard[Lined]:
    """What a look-up found is carried on only by a guarded agent."""
    if isinstance(event, e.AttemptFinished):
        has_own_text = event.detail or event.unread or event.beside_the_point or event.kept_back
        return is_guarded and bool(event.evidence) and not has_own_text
    return isinstance(event, Lined)


def divided(event: Lined) -> tuple[dict[str, Any], str]:
    """Give an event's data, and the content of its blob."""
    data = event.model_dump(mode="json", exclude={"evidence", "gates"}, exclude_none=True)
    numbered = event.evidence[0].id.partition("-")[0]
    series = numbered.rstrip(string.digits)
    first = numbered.removeprefix(series)
    data |= {"series": series, "first": int(first), "count": len(event.evidence)}
    if rejected := [gate for gate in getattr(event, "gates", ()) if gate.reason]:
        data["rejected"] = [gate.model_dump(exclude_none=True) for gate in rejected]
    return data, carried.content_of(_lines(event.evidence))


def _lines(evidence: list[Evidence]) -> Iterator[str]:
    def origin_of(piece: Evidence) -> str:
        return piece.model_dump_json(exclude=_OF_A_PASSAGE, exclude_defaults=True)

    for origin, pieces in itertools.groupby(evidence, origin_of):
        yield origin
        for piece in pieces:
            is_implied = piece.content_hash == content_hash(piece.passage.text)
            own = {"passage"} if is_implied else {"passage", "content_hash"}
            yield piece.model_dump_json(include=own, exclude_defaults=True)


def joined(data: dict[str, Any], run: str) -> dict[str, Any]:
    """Give an event's fields from its data, which has the blob's lines unless they were erased."""
    series, first, count = (data.pop(key) for key in ("series", "first", "count"))
    ids = [f"{series}{number}-{run_tag(run)}" for number in range(first, first + count)]
    is_of_messages = series == "U"
    erased = {"source": USER * is_of_messages, "fact_type": "user" if is_of_messages else "system"}
    blank = {"passage": {"text": ""}, "content_hash": ""}
    pieces = _pieces(data.get("evidence", [erased, *[blank] * count]))
    data["evidence"] = [piece | {"id": name} for name, piece in zip(ids, pieces, strict=True)]
    rejected = {gate["evidence"]: gate for gate in data.pop("rejected", ())}
    gates = [rejected.get(name, {"evidence": name}) for name in ids]
    return data if is_of_messages else data | {"gates": gates}


def _pieces(lines: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    origin: dict[str, Any] = {}
    for line in lines:
        if "passage" in line:
            yield origin | {"content_hash": content_hash(line["passage"]["text"])} | line
        else:
            origin = line
