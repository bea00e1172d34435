"""Whether arguments that a model wrote come from anything that was said or found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from evigate.kernel.record.base import TAKEN
from evigate.kernel.record.state import State
from evigate.kernel.rules.held import all_it_says, usable_evidence
from evigate.text.holdings import unsupported_parts
from evigate.text.identifiers import addresses
from evigate.text.script import mentions
from evigate.text.terms import query_terms, terms


def ungrounded(arguments: Mapping[str, Any], conversation: Sequence[str]) -> list[str]:
    """The names of the `arguments` that hold a word or a figure which is not in `conversation`."""
    said = "\n".join(conversation)
    known, places = set(terms(said)), set(addresses(said))

    def has_basis(value: object) -> bool:
        if isinstance(value, list | tuple):
            return all(map(has_basis, value))
        if not places.issuperset(addresses(text := str(value))):
            return False
        if isinstance(value, bool) or mentions(said, text):
            return True
        words = [term for term in query_terms(text) if not term.isdigit()]
        exact = "@" in text or not (words or any(map(str.isdigit, text)))
        return not exact and known.issuperset(words) and not unsupported_parts(text, [said])

    return [name for name, value in arguments.items() if not has_basis(value)]


def invented(state: State, names: Sequence[str], args: Mapping[str, Any]) -> list[str]:
    """Those of `names` whose value is in no message, admissible evidence or receipt."""
    if not (given := {name: args[name] for name in names if name in args}):
        return []
    receipts = (each.receipt for each in state.actions.values())
    said = [text for each in usable_evidence(state) for text in all_it_says(each)]
    said += [each.detail or "" for each in receipts if each and each.status in TAKEN]
    return ungrounded(given, said)
