"""What a run is about, once the decisions on its message are made."""

from __future__ import annotations

from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.state import State
from evigate.text.script import wording_key


def history_for(state: State, question: str) -> list[Turn]:
    """The earlier turns, if `question` is the user's message and may lean on them."""
    is_the_message = wording_key(question) == wording_key(state.started.question)
    return state.started.history if is_the_message and state.chosen("follow_up") != "new" else []


def asks_nothing(state: State) -> bool:
    """In doubt it is a question."""
    return state.chosen("route") == "greeting"
