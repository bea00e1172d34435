"""Find the run that a request to a provider's API goes on with, or begin one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from evigate.guard import endings, marks, turns
from evigate.guard.calls import Calls
from evigate.guard.governor import Governor
from evigate.guard.messages import Message, results_of, said_in, start_of_turn
from evigate.judges.borrowed import AgentsModel
from evigate.judges.wording.short_replies import approves
from evigate.kernel.commands import parse_command
from evigate.kernel.record.result import Pending
from evigate.ledger.history import subject_key
from evigate.ledger.store import RunSummary
from evigate.runtime.journal import now
from evigate.runtime.run import Run


class Resumption:
    """With `hands_out`, the client runs the tools, so its messages are the only word on their results."""

    def __init__(
        self,
        governor: Governor,
        messages: Sequence[Message],
        party: turns.Party,
        judge: AgentsModel,
        *,
        hands_out: bool,
    ) -> None:
        self.governor, self.setup, self.hands_out = governor, governor.setup, hands_out
        self.messages, self.party, self.start = messages, party, start_of_turn(messages)
        self.judge = judge
        self.replaced: dict[
            str, str
        ] = {}  # by call: what the model is shown in place of its result
        self.is_known_by_ending = False
        self._taken: str | None = None

    async def run_id(self) -> str:
        place, marked = await self._last_marked()
        is_of_this_turn = place >= self.start
        if marked and self.hands_out and (is_of_this_turn or marked.status == "running"):
            await self._take_results(marked.id)
        if marked and is_of_this_turn:
            return marked.id
        earlier = await self._earlier(self.party.conversation or (marked and marked.conversation))
        if earlier and earlier.status not in ("concluded", "cancelled"):
            if await self._takes_as_reply(await self.governor.runtime.open(earlier.id)):
                return earlier.id
            if earlier.status == "waiting" or earlier == marked:  # the user has moved on
                await self.governor.cancel(earlier.id)
        party = replace(self.party, after=earlier and earlier.id)
        return (
            await turns.begin(self.setup, self.messages, party, trusts_history=self.hands_out)
        ).id

    async def undo(self) -> None:
        """The request has failed, so the client may send it again."""
        if self._taken:
            await endings.keep(self.setup, self.party, self.messages[: self.start], self._taken)

    async def _last_marked(self) -> tuple[int, RunSummary | None]:
        """Give the place of the last call that names a run, and that run if it is this caller's."""
        party = self.party
        for at in reversed(range(len(self.messages))):
            if run_id := next(
                filter(None, (marks.run_of(c.id) for c in self.messages[at].calls)), None
            ):
                run = await turns.summary_of(self.setup, run_id)
                subjects = None, subject_key(party.subject and str(party.subject))
                is_own = run and (run.tenant, run.owner) == (party.tenant, party.owner)
                return at, run if run and is_own and run.subject in subjects else None
        return 0, None

    async def _earlier(self, conversation: object) -> RunSummary | None:
        if conversation:
            return await turns.latest_run(self.setup, conversation, self.party)
        self.is_known_by_ending = True
        self._taken = await endings.take(self.setup, self.party, self.messages[: self.start])
        return await turns.summary_of(self.setup, self._taken)

    async def _take_results(self, run_id: str) -> None:
        calls = Calls(self.setup, await self.governor.runtime.open(run_id))
        self.setup.lend(run_id, self.judge)
        made = [pair for at in range(len(self.messages)) for pair in results_of(self.messages, at)]
        # Receipts first: any other command would give up on a write whose lease has run out.
        for call, result in sorted(made, key=lambda pair: pair[0].name not in self.setup.actions):
            if result and result.returned and marks.run_of(call.id) == run_id:
                told = await calls.take_back(call, result.returned)
                self.replaced |= {call.id: told} if isinstance(told, str) else {}

    async def _takes_as_reply(self, run: Run) -> bool:
        """Give the user's message to a run that has put something to them, and tell whether it had."""
        state, text = run.journal.state, said_in(self.messages[self.start :])
        shown = self.messages[self.start - 1] if self.start else None
        if not (shown and shown.is_a_reply):
            return False
        self.setup.lend(run.id, self.judge)
        pending = next(
            (wait for wait in state.pending.values() if wait.prompt.strip() in shown.text), None
        )
        if pending and not _is_for_a_reviewer(run, pending):
            answer = parse_command("answer", {"text": text, "pending": pending.id})
            await run.acting_as("user").conductor.submit(answer)
            return True
        # A write goes on waiting for its reviewer, or is now made, unless the user calls it off.
        unsent = (write.requested for write in state.actions.values() if write.unsent)
        if not any(one.approver and one.expires and one.expires > now() for one in unsent):
            return False
        if approves(text) is False or not (pending or state.status == "running"):
            await self.governor.cancel(run.id)
            return False
        await self.governor.hear(run.id, text)
        return True


def _is_for_a_reviewer(run: Run, pending: Pending) -> bool:
    write = run.journal.state.actions.get(pending.id)
    return bool(write and write.requested.approver == "reviewer")
