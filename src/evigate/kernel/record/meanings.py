"""The questions of meaning that the kernel asks, and what it assumes where no judge can tell."""

from __future__ import annotations

from typing import Literal, NamedTuple

Meaning = Literal[
    "greeting", "requested", "approves", "success", "about_user", "advice", "statement",
    "all_is_well", "names_time", "covers", "admits_failure",
]  # fmt: skip

_READINGS = {"yes": True, "true": True, "no": False, "false": False}


def reading_in(value: str | None) -> bool | None:
    """Take a judge's answer to a question of meaning. None if it could not tell."""
    return _READINGS.get(value or "")


class Question(NamedTuple):
    safe_side: bool
    text: str  # as a judge is asked it


# fmt: off
MEANINGS: dict[Meaning, Question] = {
    # In doubt it is a question.
    "greeting": Question(False, "Is this message only a greeting or thanks?"),
    # In doubt the write is put to the user.
    "requested": Question(False, "Does the user ask for this very write, with these arguments, now?"),
    # In doubt the user is asked once more.
    "approves": Question(False, "Does this reply approve the write exactly as it was proposed?"),
    # In doubt it needs a receipt.
    "success": Question(True, "Does this tell the user that a write has been carried out for them?"),
    # In doubt it needs evidence about the user.
    "about_user": Question(True, "Does this assert a fact about this very user, and not a rule that "
                                 "addresses any reader?"),
    # In doubt it waits for the critical gaps.
    "advice": Question(True, "Does this advise or instruct the user on what to do?"),
    # In doubt it needs evidence.
    "statement": Question(True, "Does this state anything, beyond a question, an offer, a courtesy "
                                "or a label?"),
    # In doubt it cannot rest on a search that showed nothing.
    "all_is_well": Question(True, "Does this say that something is normal, or has no problem?"),
    # In doubt code tells the user.
    "admits_failure": Question(False, "Does this tell the user that something could not be done?"),
    # In doubt the gap stays.
    "covers": Question(False, "Would an answer to this question also answer the `earlier` one?"),
    # In doubt the user is told that the evidence is of another time.
    "names_time": Question(False, "Does this question ask about another time than now?"),
}
# fmt: on
