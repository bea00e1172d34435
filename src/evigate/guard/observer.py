"""A guard that audits: it is shown each turn once that is over, and judges it in the background."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from evigate.guard import background, endings, turns
from evigate.guard.execution import keyed
from evigate.guard.messages import Message, run_in, turns_in
from evigate.guard.playback import play
from evigate.guard.setup import Setup
from evigate.judges.borrowed import AgentsModel
from evigate.runtime import nesting
from evigate.runtime.starting import new_run_id

_log = logging.getLogger("evigate")


class Observer:
    """Nothing that it does is on the user's path but `observe`, which returns at once."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._named = setup, set[str]()
        for name in sorted(setup.actions):
            action = setup.config.actions[name]
            if action.approval and "approval" in action.model_fields_set:
                _log.warning("in audit mode nobody is asked to approve %s", name)

    @contextmanager
    def around_a_tool(self, key: str, context: Callable[[], object]) -> Iterator[None]:
        """Give the tool its key, and any guarded agent inside it this user as its subject."""
        around = nesting.outer.get()
        with background.never_raising("a tool's user"):
            if (subject := self.setup.subject(context)) is not None:
                around = nesting.Outer(around.run if around else None, str(subject))
        with keyed(key), nesting.inside(around):
            yield

    def observe(
        self,
        messages: Sequence[Message],
        party: turns.Party,
        judge: AgentsModel | None,
        *,
        by_ending: bool = False,
        may_be_reused: bool = False,
    ) -> str:
        """Have what has happened since the last reply audited, and give the id that its run will have.

        Where messages cannot name their run, a conversation is known `by_ending`. If its name
        `may_be_reused`, it begins anew whenever no message names a run.
        """
        replies = [at for at, message in enumerate(messages[:-1]) if message.is_a_reply]
        unseen = [turn for turn in turns_in(messages) if turn.stop > max(replies, default=-1) + 1]
        before, run_id = messages[: unseen[0].start], new_run_id()
        party = replace(party, after=run_in(before) or party.after)
        self._name_undeclared(messages)
        around = nesting.outer.get()

        async def audit() -> None:
            going_on = party
            if may_be_reused and not party.after:
                going_on = await turns.anew(self.setup, party)
            if by_ending and not party.conversation:
                going_on = replace(party, after=await endings.take(self.setup, party, before))
            for turn in unseen:
                own_id = run_id if turn is unseen[-1] else None
                with nesting.inside(around):
                    played = await play(self.setup, messages[: turn.stop], going_on, own_id, judge)
                going_on = replace(going_on, after=played.run.id)
            if by_ending and not party.conversation:
                await endings.keep(self.setup, party, messages, run_id)

        if by_ending:
            background.submit(audit, endings.of(party, messages), endings.of(party, before))
        else:
            background.submit(audit, run_id, party.after)
        return run_id

    def _name_undeclared(self, messages: Sequence[Message]) -> None:
        called = {call.name for message in messages for call in message.calls}
        for name in sorted(called - self.setup.declared - self.setup.utilities - self._named):
            self._named.add(name)
            _log.warning("the tool %r is not declared, so its results are no evidence", name)
