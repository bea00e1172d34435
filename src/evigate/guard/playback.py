"""Play a turn that has happened through the kernel, and list what a blocking guard would have stopped.

Nothing is executed: each call gets the result that the messages hold.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from evigate.guard import findings, turns
from evigate.guard.calls import Calls
from evigate.guard.execution import Execution
from evigate.guard.findings import Finding
from evigate.guard.messages import Call, Message, Returned, results_of, start_of_turn
from evigate.guard.replies import remark, send_reply
from evigate.guard.setup import Setup
from evigate.judges.borrowed import AgentsModel
from evigate.runtime.run import Run

_GOES_ON = Call("", "next_message", {})


class Played(NamedTuple):
    run: Run
    findings: list[Finding]


async def play(
    setup: Setup,
    messages: Sequence[Message],
    party: turns.Party,
    run_id: str | None = None,
    judge: AgentsModel | None = None,
    happened: datetime | None = None,
) -> Played:
    """Play the last turn of `messages`, as one run. Without a reply it ends as cancelled."""
    places = range(start_of_turn(messages), len(messages))
    spoken = [at for at in places if messages[at].role == "assistant"]
    opening = messages[: spoken[0] if spoken else None]
    run = await turns.begin(
        setup, opening, party, run_id, trusts_history=True, audited=True, happened=happened
    )
    setup.lend(run.id, judge)
    await run.conductor.screen()
    found: list[Finding] = []
    for at in spoken:
        message, seen = messages[at], len(run.journal.history.entries)
        await turns.supply_instructions(setup, run, messages[:at])
        if at == spoken[-1] and message.is_a_reply:
            await send_reply(run, message)
        else:
            await remark(run, _with_a_call(message))
            for call, returned in _made_by(setup, messages, at):
                await Calls(setup, run).make(call, Execution.that_gave(returned))
        found += findings.since(run.journal.history, seen, message)
    if not run.journal.state.end:
        await run.cancel(reason="the turn has no reply")
    setup.report(await run.result())
    return Played(run, found)


def _with_a_call(message: Message) -> Message:
    """An agent may send several messages in a row. All but the last are checked as remarks."""
    return message if message.calls else Message("assistant", message.text, [_GOES_ON])


def _made_by(setup: Setup, messages: Sequence[Message], at: int) -> Iterator[tuple[Call, Returned]]:
    """A write without a result may have been made. A look-up without one has shown nothing."""
    for number, (call, result) in enumerate(results_of(messages, at)):
        returned = result and result.returned
        is_known = call.name in setup.declared | setup.utilities and not call.is_malformed
        if is_known and (returned or call.name in setup.actions):
            yield call._replace(id=f"{at}.{number}"), returned or Returned(None, None)
