"""One decision in the making, and the three ways in which it can end early."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta

from evigate.errors import one_line
from evigate.kernel.record.base import Actor
from evigate.kernel.record.events import Event
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.record.meanings import MEANINGS, Meaning, reading_in
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import Gap, State

LEASE = timedelta(seconds=5)


class Refuse(Exception):
    """The command may not do that. `message` says what is still allowed."""

    def __init__(self, code: str, message: str) -> None:
        self.code, self.message = code, message


class NeedJudge(Exception):
    """Record judgements of `queries`, then decide again."""

    def __init__(self, queries: list[Query], final: bool) -> None:
        self.queries, self.final = queries, final


class NeedWait(Exception):
    """Work in flight bears on this command. Decide again when it has finished or expired."""


def meaning_of(meaning: Meaning, text: str) -> Query:
    return Query(op="means", meaning=meaning, statement=text, excerpts=[])


class Step:
    """Events are folded into a private copy of the state as they are emitted."""

    def __init__(self, state: State, policy: Policy, actor: Actor, now: datetime) -> None:
        self.before, self.state = state, state.fork()
        self.policy, self.actor, self.now = policy, actor, now
        self.events: list[Event] = []
        self.concluding = False  # so that it may use what is kept for the answer
        self._unread: dict[str, Query] = {}

    def emit(self, event: Event) -> None:
        self.state.apply(event, self.actor, self.now)
        self.events.append(event)

    def judge(self, queries: Sequence[Query], *, final: bool = False) -> list[Judgement]:
        """The recorded judgement of each query. The same input always gets the same one."""
        self.require_meanings()
        keys = [query.key for query in queries]
        known = self.before.unchecked | self.before.judgements
        if new := {key: q for key, q in zip(keys, queries, strict=True) if key not in known}:
            raise NeedJudge(list(new.values()), final)
        return [known[key] for key in keys]

    def means(self, meaning: Meaning, text: str) -> bool:
        """What a judge found, or the safe side if none could tell."""
        found = self.reading(meaning_of(meaning, text))
        return MEANINGS[meaning].safe_side if found is None else found

    def reading(self, query: Query) -> bool | None:
        """None if no judge could tell.

        One that is not in the record yet is noted, and taken the lenient way, so that the rest of
        the command notes its own too. `require_meanings` then discards the whole step.
        """
        assert query.meaning
        found = self.before.judgements.get(query.key) or self.before.unchecked.get(query.key)
        if found is None:
            self._unread[query.key] = query
            return not MEANINGS[query.meaning].safe_side
        return reading_in(found.value) if found.label == "supports" else None

    def require_meanings(self) -> None:
        if self._unread:
            raise NeedJudge(list(self._unread.values()), self.concluding)

    def gap(self, gap_id: str) -> Gap:
        if gap_id not in self.state.gaps:
            known = ", ".join(self.state.gaps) or "none"
            raise Refuse(
                "unknown_gap",
                f"there is no gap {one_line(gap_id, 40)!r} (gaps: {known}); open_gap makes one",
            )
        return self.state.gaps[gap_id]
