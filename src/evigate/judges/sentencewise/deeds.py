"""A sentence that says something was done, against the receipts. Each clause needs its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from evigate.judges.sentencewise.binding import Records
from evigate.judges.wording.short_replies import plain
from evigate.kernel.record.judgement import Excerpt
from evigate.text.holdings import in_text
from evigate.text.json_fields import fields_of, words_of
from evigate.text.labels import labels
from evigate.text.negation import has_negation
from evigate.text.script import mentions
from evigate.text.terms import terms
from evigate.text.values import Value, stated_values

# With these, anyone says that a thing was done, and not which.
_SAYS_DONE = frozenset(
    terms(
        "done all set now just successfully already yes ve ll m re gone went ahead also well too "
        "complete confirmed 已经为帮给您你我了的好成功完办理啦"
    )
)
_CLAUSE = re.compile(
    r"[;；，]|,? (?:and|but|so|while)(?= (?:i|we|your|the|it|an?|\w+ed|\w+ ha[sv])\b)| — "
)
_SEVERAL = re.compile(r"\b(?:both|all (?:of )?(?:your|the|them))\b|[两三][张个笔].{0,8}都|全部?都")


class Bearing(NamedTuple):
    """The receipts that a sentence tells of. Unless it `is_plain`, a judge has to confirm that."""

    receipts: list[int]
    is_plain: bool = False
    objection: str | None = None


class Receipts:
    def __init__(self, excerpts: Sequence[Excerpt], records: Records) -> None:
        self.excerpts, self.records = excerpts, records
        found = [at for at, excerpt in enumerate(excerpts) if excerpt.kind == "receipt"]
        self.applied = [at for at in found if excerpts[at].status == "verified_applied"]
        self.of_this_turn = [at for at in found if not excerpts[at].is_earlier]
        self.unmade = [at for at in found if at not in self.applied]

    def bearing_on(self, sentence: str, reports: Callable[[str], bool]) -> Bearing:
        """Match each clause that `reports` a write with a receipt."""
        clauses = [clause for clause in _CLAUSE.split(sentence) if re.search(r"\w", clause)]
        usable = [at for at in self.applied if self._is_current(at, sentence)]
        if not usable:
            return Bearing([at for at in self.unmade if not self._names_another(at, sentence)][-1:])
        used: list[int] = []
        unmatched = 0
        for clause in clauses:
            fitting = [at for at in usable if not self._names_another(at, clause)]
            related = [at for at in fitting if _words(clause) & self._words_of(at)]
            is_a_report = len(clauses) == 1 or reports(clause)
            failed = [at for at in self.unmade if self._is_meant(at, clause, usable)]
            if is_a_report and failed:
                return Bearing(failed[:1])
            if is_a_report and not fitting:
                return Bearing([], objection="receipt_for_another_object")
            used += related
            unmatched += is_a_report and not related
        spare = [at for at in usable if at not in used and not self.excerpts[at].is_earlier]
        if unmatched > len(spare) and (_words(sentence) or not spare):
            return Bearing([])
        used = list(dict.fromkeys([*used, *(spare if unmatched else ())]))
        if not used or not self._covers_all_named(used, sentence):
            return Bearing([], objection="receipt_for_another_object" if used else None)
        known = set().union(*map(self._words_of, used))
        return Bearing(used, is_plain=_words(sentence) <= known and not has_negation(sentence))

    def in_place_of(self, told: Sequence[int], values: Sequence[Value]) -> list[str]:
        """Find the figures that a report gives, if its writes had one and it gives none of theirs."""
        receipts = [self.excerpts[at] for at in told]
        written = in_text(" ".join(map(_whole, receipts)))
        sent = (field for receipt in receipts for field in fields_of(receipt.arguments))
        had_a_figure = any(
            isinstance(field.value, Decimal) and not field.is_length for field in sent
        )
        figures = [value for value in values if value.figure]
        is_replaced = had_a_figure and not any(map(written.has, figures))
        return [value.text for value in figures] if is_replaced else []

    def told_by(self, sentence: str, values: Sequence[Value]) -> list[int]:
        """Find this turn's applied writes of which a sentence gives a value, or names the deed."""
        return [
            at
            for at in self.of_this_turn
            if at in self.applied
            and not has_negation(sentence)
            and (
                any(map(in_text(_whole(self.excerpts[at])).has, values))
                or _words(sentence) & _words(" ".join(words_of(self.excerpts[at].call)))
            )
        ]

    def _is_current(self, at: int, sentence: str) -> bool:
        """An earlier turn's receipt counts only by name, or it would stand for what is asked now."""
        receipt = self.excerpts[at]
        ids = (value for value in stated_values(sentence) if value.kind == "id")
        return (
            not receipt.is_earlier
            or any(map(in_text(_whole(receipt)).has, ids))
            or any(mentions(sentence, name) for name in self._names_of(at))
        )

    def _is_meant(self, unmade: int, clause: str, applied: list[int]) -> bool:
        """Tell whether a clause may be of a write that was not made, and that no second try made."""
        if self._names_another(unmade, clause):
            return False
        own = self._words_of(unmade) - set().union(*map(self._words_of, applied))
        receipt = self.excerpts[unmade]
        is_redone = any(at > unmade and self.excerpts[at].call == receipt.call for at in applied)
        ids = [value for value in stated_values(clause) if value.kind == "id"]
        names_it_alone = any(
            in_text(receipt.arguments).has(value)
            and not any(in_text(_whole(self.excerpts[at])).has(value) for at in applied)
            for value in ids
        )
        is_vague = not (ids or any(_words(clause) & self._words_of(at) for at in applied))
        return names_it_alone or (not is_redone and (bool(_words(clause) & own) or is_vague))

    def _names_of(self, at: int) -> list[str]:
        given = (field.value for field in fields_of(self.excerpts[at].arguments))
        return [
            name
            for key in given
            if isinstance(key, str)
            for name in self.records.names_only_of(key)
        ]

    def _words_of(self, at: int) -> set[str]:
        receipt = self.excerpts[at]
        given = {
            field.value for field in fields_of(receipt.arguments) if isinstance(field.value, str)
        }
        objects = {entry.owner for entry in self.records.entries if entry.field.value in given}
        linked = (held.field for owner in objects for held in self.records.of_object[owner])
        names = [str(field.value) for field in linked if isinstance(field.value, str)]
        return _words(" ".join([*words_of(receipt.call), receipt.context, _whole(receipt), *names]))

    def _rivals_of(self, at: int, text: str) -> list[str]:
        """Find what `text` names that is of the kind of an argument, and is another one."""
        receipt = self.excerpts[at]
        whole, found = _whole(receipt), []
        shapes = {
            _shape(value.text) for value in stated_values(receipt.arguments) if value.kind == "id"
        }
        ids = (value for value in stated_values(text) if value.kind == "id")
        found += [
            value.text
            for value in ids
            if _shape(value.text) in shapes and not in_text(whole).has(value)
        ]
        for field in fields_of(receipt.arguments):
            kind = " ".join(words_of("".join(field.keys[-1:]).removesuffix("_id")))
            others = [
                entry.field.value
                for entry in self.records.entries
                if entry.field.keys[-1:] == field.keys[-1:] and entry.field.value != field.value
            ]
            names = (
                name
                for other in others[:50]
                if isinstance(other, str)
                for name in self.records.names_only_of(other)
            )
            found += [name for name in names if mentions(text, name) and not mentions(whole, name)]
            found += [
                label
                for label in labels(text)
                if kind and mentions(text, f"{kind} {label}") and not mentions(whole, label)
            ]
        return found

    def _names_another(self, at: int, clause: str) -> bool:
        ours = [
            str(field.value)
            for field in fields_of(self.excerpts[at].arguments)
            if not field.is_length
        ]
        names_ours = any(mentions(clause, name) for name in (*ours[:1], *self._names_of(at)))
        return not names_ours and bool(self._rivals_of(at, clause))

    def _covers_all_named(self, used: list[int], sentence: str) -> bool:
        sent = " ".join(self.excerpts[at].arguments for at in used)
        if _SEVERAL.search(plain(sentence)) and len(self.applied) < 2 and "[" not in sent:
            return False
        done = re.split(r";|,? (?:but|while|whereas)\b|但|而", sentence)[0]
        strangers = [set(self._rivals_of(at, done)) for at in used]
        return not set.intersection(*strangers)


def _whole(receipt: Excerpt) -> str:
    return f"{receipt.arguments} {receipt.text}"


def _shape(token: str) -> str:
    return str(len(token)) if token.isalnum() else re.sub(r"\d", "0", token.lower())


def _words(text: str) -> set[str]:
    """Its terms, but for bare numbers, pairs of characters, and the words for any deed at all."""
    found = terms(text.replace("_", " "))
    return {
        term for term in found if not term.isdigit() and (term.isascii() or len(term) == 1)
    } - _SAYS_DONE
