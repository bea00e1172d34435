"""A value belongs to its object and its field: one flight's price is no support for another's."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evigate.kernel.record.judgement import Excerpt
from evigate.text.figures import plain
from evigate.text.holdings import Holdings, in_fields
from evigate.text.json_fields import Field, Place, fields_of, words_of
from evigate.text.script import mentions, normalise
from evigate.text.values import Value, values_in

LONGEST_NAME = 60
_STEM = 5  # letters that two forms of a word share


class Entry(NamedTuple):
    """One value of one record."""

    excerpt: int
    field: Field

    @property
    def owner(self) -> tuple[int, Place]:
        return self.excerpt, self.field.owner


class Records:
    """The values in the JSON among some excerpts, each with the names of the object that has it."""

    def __init__(self, excerpts: Sequence[Excerpt]) -> None:
        self.excerpts = excerpts
        self.entries = [
            Entry(at, field)
            for at, excerpt in enumerate(excerpts)
            if excerpt.is_data
            for field in fields_of(excerpt.text)
            if not field.is_length
        ]
        self.of_object: dict[tuple[int, Place], list[Entry]] = defaultdict(list)
        self._of_column: dict[object, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.of_object[entry.owner].append(entry)
            self._of_column[self._column(entry)].append(entry)
        self._names: dict[tuple[int, Place], frozenset[str]] = {}
        self._mentioned: dict[str, frozenset[str]] = {}

    def _column(self, entry: Entry) -> object:
        """What the same attribute of different objects has in common."""
        keys = tuple("*" if re.search(r"\d{3}", key) else key for key in entry.field.keys)
        return self.excerpts[entry.excerpt].call, keys

    def holding(self, value: Value) -> list[Entry]:
        return [entry for entry in self.entries if _holdings(entry.field).has(value)]

    def names_of(self, entry: Entry) -> frozenset[str]:
        """The short texts of its object, of the objects around that, and of the call that gave them."""
        at, owner = entry.owner
        if entry.owner not in self._names:
            around = (
                self.of_object.get((at, owner[:depth]), ()) for depth in range(len(owner) + 1)
            )
            fields = [held.field for entries in around for held in entries]
            texts = (field.value for field in (*fields, *fields_of(self.excerpts[at].arguments)))
            self._names[entry.owner] = frozenset(filter(None, map(_as_name, texts)))
        return self._names[entry.owner]

    def named_in(self, text: str) -> frozenset[str]:
        if text not in self._mentioned:
            said = normalise(text)
            known = frozenset().union(*map(self.names_of, self.entries))
            found = {name for name in known if name in said and mentions(said, name)}
            self._mentioned[text] = frozenset(found)
        return self._mentioned[text]

    def names_only_of(self, key: str) -> list[str]:
        """Give the names that the object with this id has, and no other of its kind."""
        found: set[str] = set()
        for entry in (entry for entry in self.entries if entry.field.value == key):
            others = (
                other for other in self._of_column[self._column(entry)] if other.field.value != key
            )
            own = (held.field for held in self.of_object[entry.owner])
            titles = {_as_name(field.value) for field in own if _is_a_title(field)}
            found |= titles - frozenset().union(*map(self.names_of, others))
        return sorted(found - {""})

    def is_of_another(self, entry: Entry, surroundings: Sequence[str]) -> bool:
        """Tell whether the nearest words that name an object name one with another value here."""
        ours = self.names_of(entry)
        alike = self._of_column[self._column(entry)]
        for rival in (other for other in alike if other.field.value != entry.field.value):
            theirs = self.names_of(rival)
            for named in map(self.named_in, surroundings):
                if named & (ours - theirs):
                    break
                if named & (theirs - ours):
                    return True
        return False

    def field_named_instead(self, entry: Entry, label: set[str]) -> tuple[Field, bool] | None:
        """Find a field beside this one that `label` names, as "arrival" for a time of departure.

        With it comes whether the two are of a kind, so that the one cannot be a word for the other.
        """
        ours = entry.field
        own = _stems("".join(ours.keys[-1:]))
        for other in (held.field for held in self.of_object[entry.owner]):
            if type(other.value) is not type(ours.value) or other.value == ours.value:
                continue
            theirs = _stems("".join(other.keys[-1:]))
            is_named = theirs - own and theirs - own <= label and label.isdisjoint(own - theirs)
            if is_named and not (own < theirs and own.isdisjoint(label)):
                is_a_variant = len(ours.place) > 1 and isinstance(ours.place[-2], str)
                return other, bool(own & theirs) or (
                    is_a_variant and len(self.of_object[entry.owner]) <= 4
                )
        return None


def label_of(sentence: str, start: int, end: int) -> set[str]:
    """The words since the figure or date before this place, and the few after it."""
    text, found = plain(sentence).lower(), values_in(sentence)
    since = max(
        (value.end for value in found if value.start < start and value.kind != "id"), default=0
    )
    until = min((value.start for value in found if value.start >= end), default=len(text))
    after = re.split("[,;.(、]", text[end:until])[0].split()[:3]
    before = re.split("[;、]|, ", text[since:start])[-1]
    return _stems(" ".join([before, *after]))


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words_of(text)}


def _is_a_title(field: Field) -> bool:
    """A state, such as `packed`, is no name: it is written in one case."""
    text = field.value
    return (
        isinstance(text, str)
        and not re.search(r"\d", text)
        and not (text.islower() or text.isupper())
    )


def _as_name(value: object) -> str:
    is_short_text = (
        isinstance(value, str) and len(value.encode()) >= 3 and len(value) <= LONGEST_NAME
    )
    return normalise(str(value)).lstrip("#") if is_short_text else ""


@functools.lru_cache(maxsize=20_000)
def _holdings(field: Field) -> Holdings:
    return in_fields([field])
