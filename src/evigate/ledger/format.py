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
from evigate.kernel.record.base import Actor, FreeText, Record
from evigate.kernel.record.events import (
    EVENT_TYPES,
    Event,
    RunStarted,
    RunUpgraded,
)
from evigate.ledger import lines

GENESIS = "0" * 64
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


def seal(
    run: str,
    seq: int,
    prev: str,
    event: Event,
    actor: Actor,
    at: datetime,
    *,
    is_guarded: bool = False,
) -> Row:
    if lines.suit(event, is_guarded=is_guarded):
        version, (data, content) = lines.VERSION, lines.divided(event)
    else:
        version, (data, content) = event.v, _divided(event)
    blob = Blob(secrets.token_hex(16), content) if content else None
    # A configuration keeps the order of its keys, which is the order of its questions.
    holds_config = isinstance(event, RunStarted | RunUpgraded)
    stored = _ENCODERS[not holds_config].encode(data)
    refs = f'["{blob.hash}"]' if blob else "[]"
    when = at.isoformat(timespec="microseconds")
    hashed = run, seq, event.type, version, when, actor, stored, refs, prev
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
    is_in_lines = kind is not None and issubclass(kind, lines.Lined) and row.v == lines.VERSION
    if kind is None or (row.v > kind.v and not is_in_lines):
        raise DamagedRecord(f"{where} is a {row.type} v{row.v}, which is unknown; upgrade evigate")
    for path, value in json.loads(row.blob.content).items() if row.blob else ():
        _put(data, path.split("."), value)
    try:
        event = kind.model_validate(lines.joined(data, row.run) if is_in_lines else data)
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
