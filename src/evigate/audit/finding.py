"""Find stored runs: by their row in the index, by their words, or by a figure of the statistics."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

from evigate.audit.tally import figures_of, objections
from evigate.errors import DamagedRecord, UsageError
from evigate.kernel import replies
from evigate.ledger.history import History
from evigate.ledger.store import RunSummary, Store
from evigate.text import folding
from evigate.text.script import HAN

_T = TypeVar("_T")
MAX_WORDS = 10
_BATCH = 200
_WORD = f'[{HAN}]+|[^\\s"“”{HAN}]+'  # Chinese is written with or without a space before a code
_LEAST_OF_AN_ID = 6
_HAS_WORD = (
    "EXISTS (SELECT 1 FROM events e JOIN blobs b ON b.run = e.run AND b.seq = e.seq "
    "WHERE e.run = runs.id AND e.type IN "
    "('run_started', 'message_received', 'concluded', 'user_asked', 'action_requested', "
    "'receipt_recorded', 'reviewed', 'claims_checked', 'remarked') "
    "AND translate(lower(runs.id || ' ' || coalesce(runs.owner, '') || ' ' || b.content), "
    f"'{folding.VARIED}', '{folding.PLAIN.replace(chr(39), chr(39) * 2)}') LIKE ?)"
)
_MAY_HAVE_FIGURE = (
    "NOT EXISTS (SELECT 1 FROM registry "
    "WHERE kind = 'tally' AND name = runs.head AND content NOT LIKE ?)"
)


class Reader(Protocol):
    """Lends the store for one short piece of work, so that appends are not kept waiting."""

    def __call__(self, work: Callable[[Store], _T], /) -> _T: ...


def reader_of(store: Store) -> Reader:
    return lambda work: work(store)


def load(read: Reader, run: str) -> History:
    return History.of(run, *read(lambda store: store.read(run, 0)))


def turns_beside(read: Reader, history: History) -> list[RunSummary]:
    """Give the runs of the conversation that a run belongs to, oldest first."""
    started = history.state.started
    whose = {"conversation": started.conversation} if started.conversation else {"id": history.run}
    listed = read(lambda store: store.runs(2**31 - 1, oldest_first=True, **whose))
    return [run for run in listed if (run.tenant, run.owner) == (started.tenant, started.owner)]


@dataclass(frozen=True)
class Search:
    listed: dict[str, Any] = field(default_factory=dict)  # the arguments of `Store.runs`
    words: str | None = None  # all of them, in any case
    figure: str | None = None  # as table:code
    operator: bool = True  # who may find a run by what its user never saw
    oldest_first: bool = False
    with_damaged: bool = False  # also for a `figure`, in which they do not count


Found = tuple[RunSummary, History | DamagedRecord]


def find(read: Reader, search: Search, cursor: str | None = None) -> Iterator[Found]:
    """The database narrows the runs down, and each is then checked against its own record."""
    typed = re.findall(_WORD, _folded(search.words or ""))
    words = [re.sub(r"^\W+|\W+$", "", word) or word for word in typed]
    if len(words) > MAX_WORDS:
        raise UsageError(f"a search takes at most {MAX_WORDS} words; leave some out")
    tests = [(_HAS_WORD, _like(word)) for word in words]
    tests += [(_MAY_HAVE_FIGURE, _like(search.figure))] if search.figure else []
    if "marks:" in (search.figure or ""):  # so that no run is read for want of a tally
        tests.append(("EXISTS (SELECT 1 FROM events WHERE run = runs.id AND type = ?)", "marked"))
    for summary in _candidates(read, search, tests, cursor):
        try:
            history = load(read, summary.id)
        except DamagedRecord as damage:
            is_counted = not search.figure or search.with_damaged
            could_give_away = words and not search.operator  # a match, in what was withheld
            if is_counted and not could_give_away:
                yield summary, damage
            continue
        text = _folded(_text(history, search.operator)) if words else ""
        if all(word in text or _names(word, history) for word in words) and (
            not search.figure or search.figure in figures_of(history.state)
        ):
            yield summary, history


class Exported(NamedTuple):
    rows: list[dict[str, Any]]
    damaged: list[str]  # the runs that were left out


def exported(
    read: Reader,
    wanted: dict[str, Any],
    figure: str,
    rows_of: Callable[[History], list[dict[str, Any]]],
) -> Exported:
    """Give the rows of each run that counts in `figure`, oldest first. A damaged one holds up no other."""
    found = Exported([], [])
    for summary, record in find(
        read, Search(wanted, figure=figure, oldest_first=True, with_damaged=True)
    ):
        try:
            if isinstance(record, DamagedRecord):
                raise record
            found.rows.extend(rows_of(record))
        except DamagedRecord:
            found.damaged.append(summary.id)
    return found


def _candidates(
    read: Reader, search: Search, tests: list[tuple[str, str]], cursor: str | None
) -> Iterator[RunSummary]:
    def after(cursor: str | None) -> list[RunSummary]:
        beyond = [(f"started {'>' if search.oldest_first else '<'} ?", cursor)] if cursor else []
        wanted = search.listed | {"tests": [*tests, *beyond]}
        return read(lambda store: store.runs(_BATCH, oldest_first=search.oldest_first, **wanted))

    while True:
        yield from (batch := after(cursor))
        if len(batch) < _BATCH:
            return
        cursor = batch[-1].started


def _names(word: str, history: History) -> bool:
    """Tell whether a word begins a run's id. Any short word could be found inside one by chance."""
    starts = (history.run, history.run.partition("-")[2])
    is_the_start = any(start.lower().startswith(word) for start in starts)
    return is_the_start and len(word) >= _LEAST_OF_AN_ID and not history.state.erased


def _folded(text: str) -> str:
    return folding.without_accents(text).lower()


def _like(word: str) -> str:
    """What JSON escapes, and letters whose case only Python knows, are left for the second look."""
    sure = "".join(c if c.isascii() or c.upper() == c else "%" for c in word)
    return re.sub(r'[%"\\\x00-\x1f]+', "%", f"%{sure}%")


def _text(history: History, operator: bool) -> str:
    state = history.state
    result = replies.result(state, history.head)
    replied = (x.passage.text for x in state.evidence.values() if x.is_message and x.attempt)
    started = state.started
    asker = (started.owner or "").rpartition(":")[2]
    parts = [asker, started.subject or "", result.text, started.question, *replied]
    parts += [held.text for held in (*result.withheld, *objections(state))] if operator else []
    return "" if state.erased else "\n".join(parts)


def row_of(found: Found, figure: str | None = None) -> dict[str, Any]:
    """For a listing, with how often the run counts in `figure`. Nothing of a damaged record is repeated."""
    summary, record = found
    fields = {k: v for k, v in summary._asdict().items() if k not in ("id", "subject")}
    intact = isinstance(record, History)
    return {
        "run_id": summary.id,
        "question": record.state.started.question
        if isinstance(record, History)
        else "(damaged; see `evigate verify`)",
        **fields,
        "review": bool(summary.review),
        "subject": record.state.started.subject if isinstance(record, History) else None,
        "audited": isinstance(record, History) and record.state.is_audited,
        "damaged": None if intact else str(record),
    } | (
        {"times": figures_of(record.state).count(figure)}
        if figure and isinstance(record, History)
        else {}
    )
