"""Know a conversation by its messages, where they have no place for the id of a run.

A turn is kept under a hash of all that has been said, and the next turn takes it from there. Two users
may have said the very same. Then each takes one of the two, and it does not matter which.
"""

from __future__ import annotations

from collections.abc import Sequence

from evigate.guard.messages import Message
from evigate.guard.setup import Setup
from evigate.guard.turns import Party
from evigate.kernel.rules.arguments import digest
from evigate.ledger.store import ENDING, Store


def of(party: Party, messages: Sequence[Message]) -> str:
    """The instructions are left out, since they often hold the time."""
    said = [
        (message.role, message.text.strip(), [call[:3] for call in message.calls])
        for message in messages
        if message.role != "system"
    ]
    return digest(party.tenant, party.owner, party.subject, said)


async def keep(setup: Setup, party: Party, messages: Sequence[Message], run_id: str) -> None:
    name = f"{of(party, messages)} {run_id}"
    await setup.open().engine.ledger.call(lambda store: store.register(ENDING, name, run_id))


async def take(setup: Setup, party: Party, messages: Sequence[Message]) -> str | None:
    """Give a run that ended with `messages`, and that no other turn has gone on from."""
    ending = of(party, messages)

    def taken(store: Store) -> str | None:
        kept = "SELECT name FROM registry WHERE kind = ? AND name > ? AND name < ? LIMIT 20"
        for (name,) in store.execute(kept, (ENDING, ending, f"{ending}~")):
            with store.transaction(sync=False):
                if store.change("DELETE FROM registry WHERE kind = ? AND name = ?", (ENDING, name)):
                    return str(name).partition(" ")[2]
        return None

    has_a_reply = any(message.role == "assistant" for message in messages)
    return await setup.open().engine.ledger.call(taken) if has_a_reply else None
