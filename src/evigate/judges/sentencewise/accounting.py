"""Find where each id, date and figure of a text comes from, or a working that gives it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from evigate.judges.sentencewise.binding import Entry, Records, label_of
from evigate.judges.sentencewise.guesses import Operands, working_for
from evigate.kernel.grounding.proofs import holdings_of
from evigate.kernel.grounding.recompute import with_results
from evigate.kernel.record.judgement import Query, Statement
from evigate.text.comparisons import comparisons
from evigate.text.derivations import is_the_count, rounding
from evigate.text.figures import Figure, figures, plain
from evigate.text.holdings import Holdings, in_text
from evigate.text.quantities import Quantity, agrees, as_often
from evigate.text.terms import term_set
from evigate.text.values import Value, is_a_count, is_an_ordinal, stated_values

MAX_VALUES = 100  # of one sentence. With more, only a quotation is confirmed
MAX_UNSOURCED = 50  # values of one text for which a working is sought


@dataclass
class Account:
    """What became of the values of one statement."""

    sources: list[int] = field(default_factory=list)  # the excerpts that hold them
    entries: list[Entry] = field(default_factory=list)
    standing: list[Value] = field(default_factory=list)
    users_own: list[str] = field(default_factory=list)
    workings: dict[str, str] = field(default_factory=dict)  # by the value that each gives
    compared: list[str] = field(default_factory=list)  # comparisons that hold
    missing: list[Value] = field(default_factory=list)
    misplaced: list[Value] = field(default_factory=list)  # held, but by another object or field
    doubtful: list[str] = field(default_factory=list)  # held, perhaps of something else
    false_comparisons: list[str] = field(default_factory=list)

    @property
    def checked(self) -> list[str]:
        steps = [f"{value} = {working}" for value, working in self.workings.items()]
        return [*steps, *self.compared, *self.users_own]


class Accountant:
    def __init__(self, query: Query) -> None:
        self.query, self.records = query, Records(query.excerpts)
        self.held = [holdings_of(excerpt) for excerpt in query.excerpts]
        self.messages = [at for at, found in enumerate(query.excerpts) if found.kind == "message"]
        self.accounts = [self._by_source(statement) for statement in query.statements]
        self._searches_left = MAX_UNSOURCED
        for _ in range(2):  # a total may rest on a subtotal
            for number, account in enumerate(self.accounts):
                for failed in (account.missing, account.misplaced):
                    failed[:] = [value for value in failed if not self._follows(number, value)]

    def allowed(self, statement: Statement) -> Sequence[int]:
        """A small judge cannot tell what still holds of a record that has been written to."""
        current = [
            at for at, excerpt in enumerate(self.query.excerpts) if excerpt.status != "outdated"
        ]
        return current if statement.sources is None else statement.sources

    def surroundings(self, statement: Statement) -> list[str]:
        """Where its subject may be named, the nearest place first."""
        statements, found = self.query.statements, [statement.text]
        number = next(at for at, other in enumerate(statements) if other is statement)
        if statement.sources is None:
            earlier = (other.text for other in statements[:number] if other.line == statement.line)
            found += reversed(list(earlier))
        while statement.under is not None:
            statement = statements[statement.under]
            found.append(statement.text)
        return found

    def _by_source(self, statement: Statement) -> Account:
        account, values = Account(), stated_values(statement.text)
        if len(values) > MAX_VALUES:
            return Account(doubtful=[f"more than {MAX_VALUES} values in one sentence"])
        for value in values:
            if not is_an_ordinal(value):
                self._place(statement, value, account)
        for comparison, holds in comparisons(statement.text) if account.users_own else ():
            (account.compared if holds else account.false_comparisons).append(comparison)
        return account

    def _place(self, statement: Statement, value: Value, account: Account) -> None:
        excerpts, allowed = self.query.excerpts, self.allowed(statement)
        holders = [at for at in allowed if at not in self.messages and self.held[at].has(value)]
        entries = (
            [entry for entry in self.records.holding(value) if entry.excerpt in holders]
            if holders
            else []
        )
        bound = [entry for entry in entries if self._is_bound(statement, value, entry, account)]
        beside = [at for at in holders if not any(entry.excerpt == at for entry in entries)]
        agreeing = [at for at in beside if self._agrees(statement, value, at)]
        said = [at for at in self.messages if self.held[at].has(value)]
        prose = [
            quantity for at in allowed if at not in said for quantity in self.held[at].quantities
        ]
        if bound or agreeing:
            account.sources += [*(entry.excerpt for entry in bound), *agreeing]
            account.entries += bound
        elif said and not (value.quantity and _is_in_place_of_another(value.quantity, prose)):
            account.sources += said[-1:] * (not excerpts[said[-1]].asked or said[-1] in allowed)
            account.users_own.append(value.text)
        elif beside or (said and statement.sources is None):
            account.doubtful.append(value.text)
        else:
            return (account.misplaced if entries else account.missing).append(value)
        return account.standing.append(value)

    def _is_bound(self, statement: Statement, value: Value, entry: Entry, account: Account) -> bool:
        """Small numbers are everywhere, so only one that is given as a field's value is bound."""
        text = plain(statement.text)
        is_a_code = value.text.isdigit() and isinstance(entry.field.value, str)
        if (
            value.kind == "id"
            or is_a_code
            or (is_a_count(value) and not text[: value.start].rstrip().endswith(":"))
        ):
            return True
        clause = re.split(r"[;、]|,? (?:and|while|whereas|but) ", text[: value.end])[-1]
        if self.records.is_of_another(entry, [clause, *self.surroundings(statement)]):
            return False
        named = self.records.field_named_instead(
            entry, label_of(statement.text, value.start, value.end)
        )
        if named and not named[1]:
            account.doubtful.append(value.text)
        return not (named and named[1])

    def _agrees(self, statement: Statement, value: Value, at: int) -> bool:
        """In prose, what is counted and any bound such as "up to" have to be kept too."""
        stated, held = value.quantity, self.held[at]
        if stated is None or self.query.excerpts[at].kind == "utility":
            return True
        alike = [source for source in held.quantities if stated.figure.matches(source.figure)]
        around = f"{statement.text} {self.query.question}"
        return not alike or any(
            agrees(stated, source, around) or as_often(stated, source) for source in alike
        )

    def _follows(self, number: int, value: Value) -> bool:
        statement, account = self.query.statements[number], self.accounts[number]
        allowed = [at for at in self.allowed(statement) if at not in self.messages]
        self._searches_left -= 1
        if self._searches_left < 0:
            return False
        if sources := self._counted_or_rounded(statement, value, allowed):
            account.sources += sources
            account.compared.append(
                f"{value.text} = the items listed" if is_a_count(value) else f"{value.text} ≈"
            )
        elif worked := next(
            (other for other in self.accounts if value.text in other.workings), None
        ):
            account.workings[value.text] = worked.workings[value.text]
            account.doubtful += [value.text] * (value.text in worked.doubtful)
        elif guess := working_for(value, statement.text, self._operands(number, allowed)):
            account.workings[value.text] = guess.working
            account.doubtful += [] if guess.is_shown else [value.text]
        else:
            return False
        account.standing.append(value)
        return True

    def _counted_or_rounded(
        self, statement: Statement, value: Value, allowed: list[int]
    ) -> list[int]:
        if (stated := value.quantity) is None:
            return []
        if rounded := [at for at in allowed if rounding(stated, self.held[at].quantities)]:
            return rounded
        if not is_a_count(value):
            return []
        excerpts, size = self.query.excerpts, stated.figure.value
        prose = [at for at in allowed if not excerpts[at].is_data]
        topic = f"{self.query.question} {statement.text}"
        if is_the_count(stated, [excerpts[at].text for at in prose], topic):
            return [at for at in prose if is_the_count(stated, [excerpts[at].text], topic)][:1]
        calls = {
            at: (excerpts[at].call, excerpts[at].arguments) for at in allowed if at not in prose
        }
        for call in dict.fromkeys(calls.values()):
            if len(results := [at for at in calls if calls[at] == call]) == size:
                return results
        return [at for at in allowed if size in self.held[at].sizes][-1:]

    def _operands(self, number: int, allowed: list[int]) -> Operands:
        """The values that the text states and that stand, the nearest first."""
        statement = self.query.statements[number]
        nearest = sorted(range(len(self.accounts)), key=lambda at: abs(at - number + 0.25))
        stated = [value for at in nearest for value in self.accounts[at].standing]
        premises = [at for at in allowed if self.query.excerpts[at].kind == "claim"]
        told = " ".join(turn.text for turn in self.query.history[-1:] if turn.role == "assistant")
        in_view = Holdings.union(self.held)
        earlier = [self.query.question, *(self.query.excerpts[at].text for at in premises), told]
        named = self.records.named_in(" ".join(self.surroundings(statement)))
        objects = {entry.owner for at in nearest[:3] for entry in self.accounts[at].entries}
        objects |= {
            entry.owner for entry in self.records.entries if self.records.names_of(entry) & named
        }
        wanted = term_set(" ".join(self.surroundings(statement)))
        passages = [
            self.query.excerpts[at] for at in allowed if not self.query.excerpts[at].is_data
        ]
        closest = sorted(passages, key=lambda passage: -len(wanted & term_set(passage.text)))[:2]
        instructions = (
            self.held[at] for at in allowed if self.query.excerpts[at].kind == "instructions"
        )
        workings = [working for account in self.accounts for working in account.workings.values()]
        return Operands(
            rules=[value for passage in closest for value in stated_values(passage.text)],
            days=sorted(
                key
                for held in instructions
                for key in held.moments
                if key.count("-") == 2 and "?" not in key
            )[:2],
            known=with_results(in_view, workings),
            own=self.accounts[number].standing,
            stated=stated,
            in_order=[value for account in self.accounts for value in account.standing],
            earlier=[
                value for text in earlier for value in stated_values(text) if in_view.has(value)
            ],
            asked=[
                source.figure
                for source in in_text(self.query.question).quantities
                if not source.figure.doubtful
            ],
            sources=Holdings.union(self.held[at] for at in allowed),
            objects=[
                [
                    entry.field
                    for entry in self.records.of_object[owner]
                    if isinstance(entry.field.value, Decimal)
                ]
                for owner in sorted(objects, key=str)
                if owner[0] in allowed
            ],
        )


def _is_in_place_of_another(own: Quantity, sources: Sequence[Quantity]) -> bool:
    """Tell whether a source has the same words around another figure than the user's."""

    def frame(quantity: Quantity) -> tuple[str, str]:
        start, end = quantity.figure.start, quantity.figure.start + len(quantity.figure.text)
        width = 10 if quantity.sentence.isascii() else 3
        return quantity.sentence[:start].strip()[-width:], quantity.sentence[end:].strip()[:width]

    before, after = frame(own)
    stated: list[Figure] = figures(own.sentence)
    theirs = (
        frame(source)
        for source in sources
        if source.figure.unit == own.figure.unit and not any(map(source.figure.matches, stated))
    )
    return any(
        (len(before) > 2 and before == their_before) or (len(after) > 2 and after == their_after)
        for their_before, their_after in theirs
    )
