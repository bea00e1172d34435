"""How an event is stored. docs/ledger.md is the contract that this module keeps."""

from __future__ import annotations

import functools
import hashlib
import json
import secrets
from datetime import datetime
from typing import Any, NamedTuple, cast

import rfc8785
from pydantic_core import to_json

from evigate.errors import DamagedRecord
from evigate.kernel.record.base import USER, Actor, FreeText, Record
from evigate.kernel.record.events import (
    EVENT_TYPES,
    Event,
    EvidenceSupplied,
    MessagesCarried,
    RunStarted,
    RunUpgraded,
)
from evigate.kernel.record.evidence import run_tag
from evigate.ledger import carried

GENESIS = "0" * 64
_Carrying = EvidenceSupplied | MessagesCarried
_ENCODERS = [
    json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=s) for s in (False, True)
]
_quoted = json.encoder.encode_basestring


class Blob(NamedTuple):
    """The free text of one event. The salt goes with it, so an erased text cannot be guessed."""

    salt: str
    content: str

    @property
    def hash(self) -> str:
        return hashlib.sha256((self.salt + self.content).encode()).hexdigest()


class Row(NamedTuple):
    run: str
    seq: int
    type: str
    v: int
    at: str
    actor: str
    data: str
    content_refs: str
    prev: str
    hash: str
    blob: Blob | None


class Entry(NamedTuple):
    """An event as it stands in its run."""

    seq: int
    at: datetime
    actor: Actor
    event: Event
    hash: str


def seal(run: str, seq: int, prev: str, event: Event, actor: Actor, at: datetime) -> Row:
    data, content = _with_lines(event) if isinstance(event, _Carrying) else _divided(event)
    blob = Blob(secrets.token_hex(16), content) if content else None
    # A configuration keeps the order of its keys, which is the order of its questions.
    holds_config = isinstance(event, RunStarted | RunUpgraded)
    stored = _ENCODERS[not holds_config].encode(data)
    refs = f'["{blob.hash}"]' if blob else "[]"
    when = at.isoformat(timespec="microseconds")
    hashed = run, seq, event.type, event.v, when, actor, stored, refs, prev
    canonical = stored if stored.isascii() and not holds_config else _canonical(stored)
    return Row(*hashed, _digest(Row(*hashed, "", None), canonical), blob)


def unseal(row: Row, seq: int, prev: str, *, erased: bool = False) -> Entry:
    """Check that `row` is event `seq` of its chain and follows `prev`, then read it."""
    where = f"run {row.run}, event {seq}"
    if row.seq != seq:
        raise DamagedRecord(f"{where} is missing")
    try:
        intact = row.hash == _digest(row, row.data) or row.hash == _digest(
            row, _canonical(row.data)
        )
        data, refs = json.loads(row.data), json.loads(row.content_refs)
    except (ValueError, TypeError, RecursionError):
        intact = False
    if not intact:
        raise DamagedRecord(f"{where} was edited or moved: its hash does not match")
    if row.prev != prev:
        raise DamagedRecord(f"{where} does not follow the event before it")
    if refs and row.blob is None and not erased:
        raise DamagedRecord(f"{where} has lost its text: the blob is missing")
    if row.blob and refs != [row.blob.hash]:
        raise DamagedRecord(f"{where} has text that was edited: the blob's hash does not match")
    kind = EVENT_TYPES.get(row.type)
    if kind is None or row.v > kind.v:
        raise DamagedRecord(f"{where} is a {row.type} v{row.v}, which is unknown; upgrade evigate")
    for path, value in json.loads(row.blob.content).items() if row.blob else ():
        _put(data, path.split("."), value)
    try:
        is_in_lines = issubclass(kind, _Carrying) and row.v > 1
        event = kind.model_validate(_from_lines(data, row.run) if is_in_lines else data)
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedRecord(f"{where} is not a valid {row.type}; upgrade evigate") from error
    return Entry(seq, datetime.fromisoformat(row.at), cast(Actor, row.actor), event, row.hash)


def _digest(row: Row, data: str) -> str:
    """Of the RFC 8785 form. Written out, it is twenty times quicker than by a general encoder."""
    actor, at, prev, run, kind = map(_quoted, (row.actor, row.at, row.prev, row.run, row.type))
    text = (
        f'{{"actor":{actor},"at":{at},"content_refs":{row.content_refs},"data":{data},'
        f'"prev":{prev},"run":{run},"seq":{row.seq:d},"type":{kind},"v":{row.v:d}}}'
    )
    return hashlib.sha256(text.encode()).hexdigest()


@functools.lru_cache(maxsize=64)
def _canonical(data: str) -> str:
    """Sorted keys are canonical already, unless there are floats or keys beyond ASCII."""
    return rfc8785.dumps(json.loads(data)).decode()


def _divided(event: Event) -> tuple[dict[str, Any], str]:
    """Give an event's data, and its free text."""
    data = event.model_dump(mode="json", exclude_none=True)
    content: dict[str, Any] = {}
    _move_free_text(event, data, "", content)
    return data, to_json(content).decode() if content else ""


def _with_lines(event: EvidenceSupplied | MessagesCarried) -> tuple[dict[str, Any], str]:
    """Ids only count up, and differ in each run. Without them a piece is the same in every turn."""
    first, gates = event.evidence[0].id.partition("-")[0], getattr(event, "gates", [])
    data = {"series": first[0], "first": int(first[1:]), "count": len(event.evidence)}
    if rejected := [gate.model_dump(exclude_none=True) for gate in gates if gate.reason]:
        data["rejected"] = rejected
    lines = (
        piece.model_dump_json(exclude={"id"}, exclude_defaults=True) for piece in event.evidence
    )
    return data, carried.content_of(lines)


def _from_lines(data: dict[str, Any], run: str) -> dict[str, Any]:
    is_of_messages, numbers = (
        data["series"] == "U",
        range(data["first"], data["first"] + data["count"]),
    )
    ids = [f"{data['series']}{number}-{run_tag(run)}" for number in numbers]
    source, fact_type = (USER, "user") if is_of_messages else ("", "system")
    erased = {"source": source, "fact_type": fact_type, "passage": {"text": ""}, "content_hash": ""}
    pieces = data.get("evidence", [erased] * len(ids))
    evidence = [piece | {"id": name} for name, piece in zip(ids, pieces, strict=True)]
    rejected = {gate["evidence"]: gate for gate in data.get("rejected", ())}
    gates = [rejected.get(name, {"evidence": name}) for name in ids]
    return {"evidence": evidence} | ({} if is_of_messages else {"gates": gates})


def _move_free_text(record: Record, data: dict[str, Any], at: str, content: dict[str, Any]) -> None:
    """Leave a blank of the same type behind, so that the event still reads once it is erased."""
    private = _private_fields(type(record))
    for name, dumped in data.items():
        if name in private:
            if dumped:
                content[at + name] = dumped
                data[name] = None if private[name] else type(dumped)()
        elif type(dumped) not in (dict, list):
            continue
        elif isinstance(value := getattr(record, name), Record):
            _move_free_text(value, dumped, f"{at}{name}.", content)
        elif isinstance(value, list) and value and isinstance(value[0], Record):
            for index, item in enumerate(value):
                _move_free_text(item, dumped[index], f"{at}{name}.{index}.", content)


@functools.cache
def _private_fields(kind: type[Record]) -> dict[str, bool]:
    """And whether each is optional."""
    return {
        name: f.default is None for name, f in kind.model_fields.items() if FreeText in f.metadata
    }


def _put(data: Any, path: list[str], value: object) -> None:
    for part in path[:-1]:
        data = data[int(part)] if isinstance(data, list) else data[part]
    data[path[-1]] = value
