import hashlib
import json
import sqlite3
from contextlib import closing
from typing import get_args

import rfc8785
from support import STOP, settled

from evigate.kernel.record.base import Record
from evigate.kernel.record.events import EVENT_TYPES


def fields_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Record):
        for name, field in annotation.model_fields.items():
            yield f"{annotation.__name__}.{name}", field
            yield from fields_in(field.annotation)
    for inner in get_args(annotation):
        yield from fields_in(inner)


def test_a_null_is_not_stored_so_it_must_be_the_default():
    fields = dict(each for event in EVENT_TYPES.values() for each in fields_in(event))
    nullable = {
        name: each for name, each in fields.items() if type(None) in get_args(each.annotation)
    }
    assert len(nullable) > 40
    assert [name for name, each in nullable.items() if each.default is not None] == []


async def test_each_hash_is_what_the_manual_says(runtime, store):
    run, _ = await settled(runtime(sources={"指南": [STOP], "guide": [STOP]}))
    await run.acquire(gap="G1", source="指南", query="停止")
    with closing(sqlite3.connect(store)) as database:
        database.row_factory = sqlite3.Row
        for row in map(dict, database.execute("SELECT * FROM events")):
            stated = row.pop("hash")
            row |= {name: json.loads(row[name]) for name in ("data", "content_refs")}
            assert hashlib.sha256(rfc8785.dumps(row)).hexdigest() == stated
