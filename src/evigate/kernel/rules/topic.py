"""What a run is about, once the decisions on its message are made."""

from __future__ import annotations

from evigate.kernel.record.state import State
from evigate.language.requests import follow_up, in_context
from evigate.language.wording import is_greeting


def earlier_topic(state: State) -> str | None:
    """The conversation's last message that stood on its own."""
    said = [state.evidence[each] for each in state.messages]
    texts = [each.passage.text for each in said if each.asked is None][:-1]
    own = [text for text in texts if not is_greeting(text)]
    return next(
        (text for text in reversed(own) if follow_up(text, {}) == "new"), own[0] if own else None
    )


def full_question(state: State) -> str:
    """A follow-up inherits its topic."""
    topic = earlier_topic(state) if state.chosen("follow_up") == "follow_up" else None
    return in_context(state.started.question, topic) if topic else state.started.question


def asks_nothing(state: State) -> bool:
    """In doubt it is a question."""
    if ("route", "") in state.choices:
        return state.chosen("route") == "greeting"
    return is_greeting(state.started.question)
