"""All that a guarded turn knows, arranged so that a value can be looked up."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.state import State
from evigate.kernel.rules import supplied
from evigate.kernel.rules.grounding import all_it_says
from evigate.text.figures import Figure
from evigate.text.quantities import calendar_of, quantities
from evigate.text.records import Field, Place, fields_of
from evigate.text.script import normalise
from evigate.text.values import values_in

# A utility's input may hold these without a source: counts, and what converts units of time.
_CONSTANTS = frozenset(map(Decimal, (*range(13), 24, 30, 52, 60, 100, 365, 1000)))
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class Entry(NamedTuple):
    """One value of one record."""

    evidence: str
    field: Field


class Thing(NamedTuple):
    """An object in a record, such as one order of several."""

    evidence: str
    place: Place

    def holds(self, entry: Entry) -> bool:
        return (
            entry.evidence == self.evidence and entry.field.place[: len(self.place)] == self.place
        )

    def shares(self, entry: Entry) -> bool:
        """What is said of the whole order is said of each of its items."""
        owner = entry.field.owner
        return entry.evidence == self.evidence and self.place[: len(owner)] == owner


class Known:
    def __init__(self, state: State) -> None:
        held = supplied.held(state)
        self.evidence = {each.id: each for each in held if each.origin != "utility"}
        self.said = [state.evidence[name].passage.text for name in state.messages]
        self.entries = [
            Entry(name, field)
            for name, each in self.evidence.items()
            for field in fields_of(each.passage.text)
        ]
        self.records = {entry.evidence for entry in self.entries}
        self.prose = [each for name, each in self.evidence.items() if name not in self.records]
        self.texts = [text for each in self.prose for text in all_it_says(each)]
        # What a target says of a refused write can be repeated, though it supports no statement.
        refused = (x.receipt for x in state.actions.values() if x.status == "failed")
        self.texts += [receipt.detail for receipt in refused if receipt and receipt.detail]
        self.numbers: dict[Decimal, list[Entry]] = defaultdict(list)
        self.spellings: dict[str, list[Entry]] = defaultdict(
            list
        )  # ids, moments, and whole strings
        for entry in self.entries:
            self._index(entry)
        self.asked_with = [each.arguments or "" for each in self.evidence.values()]
        self._told = " ".join(
            turn.text for turn in state.started.history if turn.role == "assistant"
        )
        self.worked_out: set[Decimal] = set()
        for each in (each for each in held if each.origin == "utility"):
            self._take_result(each)

    def _index(self, entry: Entry) -> None:
        value = entry.field.value
        if isinstance(value, Decimal):
            self.numbers[abs(value)].append(entry)
            self.spellings[str(value)].append(entry)
        elif isinstance(value, str):
            keys, numbers, is_prose = _contents(value)
            for key in keys:
                self.spellings[key].append(entry)
            for number in numbers:
                self.numbers[number].append(entry)
            if is_prose:
                self.texts.append(value)

    def _take_result(self, utility: Evidence) -> None:
        """Only figures count, none that it was given, and none made from a figure without a source."""
        given = set(map(Decimal, _NUMBER.findall(utility.arguments or "")))
        sourced = _CONSTANTS | self.numbers.keys() | self.worked_out | self._figures_in_prose
        if given <= sourced:
            self.worked_out |= (
                set(map(Decimal, _NUMBER.findall(_ungrouped(utility.passage.text)))) - given
            )

    @functools.cached_property
    def _figures_in_prose(self) -> set[Decimal]:
        found = [x.figure for text in (*self.texts, *self.said) for x in quantities(text)]
        shares = [x.value * x.unit.size for x in found if x.unit and x.unit.dimension == "ratio"]
        factors = (factor for share in shares for factor in (share, 1 + share, 1 - share))
        return {*(abs(figure.value) for figure in found), *factors}

    @functools.cached_property
    def words(self) -> str:
        """Where an id that is in no record may still stand."""
        return normalise("\n".join([*self.texts, *self.said]))

    @functools.cached_property
    def moments(self) -> frozenset[str]:
        """Days and times outside the records. A search's results are for the day that it asked about."""
        texts = (*self.texts, *self.said, *self.asked_with)
        return frozenset(key for text in texts for key in _calendar_keys(text))

    @functools.cached_property
    def last_stated(self) -> list[Figure]:
        """The last amounts that the user was told, as far as the evidence still has them."""
        told = (x.figure for x in reversed(quantities(self._told)) if x.figure.unit)
        held = {x.value: x for x in told if x.value in self.numbers or x.value in self.worked_out}
        return list(held.values())[:4]

    def things(self, key: str) -> list[Thing]:
        """The objects that have this id or name as their own."""
        own = (
            x
            for x in self.spellings.get(key, ())
            if x.field.place and isinstance(x.field.place[-1], str)
        )
        return [Thing(entry.evidence, entry.field.owner) for entry in own]

    @functools.cached_property
    def names(self) -> list[str]:
        named = (
            x.field
            for x in self.entries
            if re.search("(?i)name$|title$|^(?:type|kind)$|名称?$", "".join(x.field.keys[-1:]))
        )
        return list(
            {
                normalise(x.value): None
                for x in named
                if isinstance(x.value, str) and len(x.value.encode()) > 3
            }
        )

    def is_worked_out(self, figure: Figure) -> bool:
        """Also as rounded to the digits that it gives."""
        half = Decimal(10) ** int(figure.value.as_tuple().exponent) / 2
        return any(abs(abs(figure.value) - result) <= half for result in self.worked_out)


def _ungrouped(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", text)


def _calendar_keys(text: str) -> set[str]:
    calendar = calendar_of(text)
    days = (period.start for period in calendar.periods)
    return {
        *calendar.moments,
        *(key for day in days for key in (f"{day}", f"{day:%Y-%m}", f"{day:%Y}")),
    }


@functools.lru_cache(maxsize=20_000)
def _contents(value: str) -> tuple[frozenset[str], frozenset[Decimal], bool]:
    """A string's spellings, the numbers in it, and whether it is prose."""
    found = values_in(value) if re.search(r"\d|@|//", value) else ()
    keys = {normalise(value).lstrip("#"), *(x.key for x in found if x.kind == "id")}
    keys |= _calendar_keys(value) if found else set()
    is_prose = len(value.split()) > 4 or (len(value) > 12 and not value.isascii())
    numbers = (abs(x.quantity.figure.value) for x in found if x.quantity and not is_prose)
    return frozenset(keys), frozenset(numbers), is_prose
