"""The lowest rung of the ladder of judges: what closed tables settle, before any model is asked."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

from evigate.judges.wording import short_replies, stated_facts
from evigate.judges.wording.questions import names_a_time
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Judgement, Query

OPS = ("means", "reads")


@functools.cache
def identity() -> str:
    """Hash the tables and rules that need no model: this folder's, and the reader's beside it."""
    folders = Path(__file__).parent, Path(__file__).parent.with_name("sentencewise")
    files = sorted(file for folder in folders for file in folder.iterdir() if file.is_file())
    held = b"".join(file.read_bytes().replace(b"\r", b"") for file in files)
    return hashlib.sha256(held).hexdigest()[:16]


def recognise(query: Query) -> Judgement | None:
    """Give a ruling, or None to pass the query up."""
    if query.op == "reads":
        return stated_facts.read(query)
    found = _reading(query) if query.op == "means" else None
    return None if found is None else as_judgement(found)


def as_judgement(reading: bool | None) -> Judgement:
    if reading is None:
        return Judgement(label="irrelevant")
    return Judgement(label="supports", value="yes" if reading else "no")


def _reading(query: Query) -> bool | None:
    text = query.statement
    match query.meaning:
        case "greeting":
            return short_replies.is_greeting(text)  # a wrong no costs only a search
        case "names_time":
            return names_a_time(text) or None
        case "covers":
            return content_terms(query.question) <= content_terms(text) or None
        case "approves":
            return short_replies.approves(text, query.write)
    return None
