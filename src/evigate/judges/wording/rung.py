"""The lowest rung of the ladder of judges. It answers only what it is sure of, and costs nothing."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

from evigate.judges.wording import accounts, facts, phrasing, proposals, replies, requests
from evigate.judges.wording.questions import names_a_time
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Judgement, Query

OPS = ("means", "reads")


@functools.cache
def identity() -> str:
    """All that it knows is in the files of this folder."""
    files = sorted(file for file in Path(__file__).parent.iterdir() if file.is_file())
    held = b"".join(file.read_bytes().replace(b"\r", b"") for file in files)
    return hashlib.sha256(held).hexdigest()[:16]


def recognise(query: Query) -> Judgement | None:
    """None passes the query up."""
    if query.op == "reads":
        return facts.read(query)
    found = _reading(query) if query.op == "means" else None
    return None if found is None else as_judgement(found)


def last_resort(query: Query) -> Judgement:
    """For a judge that has no model to ask what a sentence means."""
    return as_judgement(phrasing.leaning(str(query.meaning), query.statement))


def as_judgement(reading: bool | None) -> Judgement:
    if reading is None:
        return Judgement(label="irrelevant")
    return Judgement(label="supports", value="yes" if reading else "no")


def _reading(query: Query) -> bool | None:
    text = query.statement
    match query.meaning:
        case "greeting":
            return replies.is_greeting(text)  # a wrong no costs only a search
        case "names_time":
            return names_a_time(text) or None
        case "covers":
            return content_terms(query.question) <= content_terms(text) or None
        case "approves":
            return replies.approves(text, query.write)
        case "requested":
            assert query.write
            told = (turn.text for turn in query.history[-1:] if turn.role == "assistant")
            found = requests.requested(text, query.write, "".join(told))
            is_taken_up = proposals.hands_over(query.write) or proposals.takes_up(
                text, query.write, query.history
            )
            return True if found is None and is_taken_up else found
        case "reports" if query.write:
            return accounts.reports(text, query.write)
        case "accounted_for":
            return accounts.accounted_for(text, query.writes)
        case "admits_failure" if query.write:
            return accounts.admits_failure(text, query.write)
    meaning = str(query.meaning)
    return phrasing.any_of(phrasing.reading(meaning, part) for part in phrasing.parts_of(text))
