"""Put the agent's words before the kernel: its reply, or what it says beside a call of a tool."""

from __future__ import annotations

from evigate.errors import UsageError
from evigate.guard.messages import Message
from evigate.guard.structured import as_list
from evigate.kernel import replies
from evigate.kernel.commands import MAX_REPLY_CHARACTERS, Reply
from evigate.kernel.record.events import Concluded, Remarked
from evigate.kernel.record.result import Result
from evigate.llm import prompts
from evigate.runtime.run import Run


def _command(run: Run, message: Message) -> Reply | None:
    """None if the text is too long to be checked."""
    text = as_list(message.text) if message.is_structured else message.text
    beside, audit = [call.name for call in message.calls], run.journal.state.started.audited
    return (
        Reply(text=text, beside=beside, audit=audit) if len(text) <= MAX_REPLY_CHARACTERS else None
    )


async def send_reply(run: Run, message: Message) -> str | None:
    """End the turn with a reply, or give what the agent has to mend in it."""
    await run.journal.refresh()
    try:
        command = _command(run, message)
        reply = command and await run.conductor.carry_out(command)
        if isinstance(reply, replies.Checked):
            return prompts.repair(reply)
        if not isinstance(reply, Result):
            await end_without_a_reply(run)
    except UsageError:
        if not run.journal.state.end:  # else another process has ended it
            raise
    return None


async def end_without_a_reply(run: Run) -> Result:
    """End a turn in which the agent gets no word in. The user is told of its writes, or gets the fallback."""
    if run.journal.state.started.guarded:
        await run.acting_as("host").conductor.carry_out(Reply(text=""))
    return await run.conclude()


async def would_pass_whole(run: Run, message: Message) -> Result | None:
    """Give the result that a reply would end the turn with, if none of it fails. The run stays open."""
    await run.journal.refresh()
    if run.journal.state.end or not (command := _command(run, message)):
        return None
    state = (await run.conductor.foresee(command)).state
    is_whole = isinstance(state.end, Concluded) and not (state.end.withheld or state.flags)
    return replies.result(state, run.journal.history.head) if is_whole else None


async def remark(run: Run, message: Message) -> str:
    """Give what may be said of the text beside a call. The agent is not asked to mend it."""
    is_checked = message.text.strip() and run.journal.state.started.guarded
    if not (is_checked and (command := _command(run, message))):
        return ""
    said = replies.first(Remarked, (await run.conductor.submit(command)).events)
    return said.text if said else ""
