"""Turn a query about a whole text into queries about its sentences, and their rulings into findings."""

from __future__ import annotations

import re
from collections.abc import Callable

from evigate.judges.sentencewise.accounting import Account, Accountant
from evigate.judges.sentencewise.deeds import Receipts
from evigate.judges.sentencewise.spare import is_spare
from evigate.judges.wording.courtesies import is_a_courtesy, is_an_assent, without_references
from evigate.judges.wording.short_replies import plain, split_verdict, words
from evigate.kernel.record.base import TAKEN
from evigate.kernel.record.judgement import (
    DROPPED_CONDITION,
    Excerpt,
    Finding,
    Judgement,
    Proof,
    Query,
    Statement,
)
from evigate.kernel.record.meanings import MEANINGS, Meaning, reading_in
from evigate.text.json_fields import fields_of
from evigate.text.script import addresses_reader, mentions
from evigate.text.sentences import quotes_whole_sentences, sentences
from evigate.text.terms import term_set, terms
from evigate.text.values import is_a_count

MAX_RECORDS, MAX_PASSAGES = 4, 5
PROSE = 40  # characters. A longer text in a record is read as a passage of its own
_PROMISES = words(r"(?:i|we)(?:'ll| will| can confirm| guarantee| promise)", "我们?(?:会|将|保证)")
_PROSE_KINDS = ("source", "instructions", "claim")

Ask = Callable[[Query], Judgement]
Cited = list[tuple[int, Excerpt]]  # each with its place among the query's excerpts


def rule_on(query: Query, ask: Ask) -> Judgement:
    """Rule on any query, with a judge that takes all but `grounds`."""
    if query.op != "grounds":
        return ask(query)
    reader = _Reader(query, ask)
    findings = [reader.finding(number) for number in range(len(query.statements))]
    marked = [
        finding.model_copy(update={"is_spare": is_spare(number, query.statements, findings)})
        for number, finding in enumerate(findings)
    ]
    return Judgement.of(marked)


class _Reader:
    def __init__(self, query: Query, ask: Ask) -> None:
        self.query, self.ask = query, ask
        self.accountant = Accountant(query)
        self.receipts = Receipts(query.excerpts, self.accountant.records)

    def finding(self, number: int) -> Finding:
        statement, account = self.query.statements[number], self.accountant.accounts[number]
        if statement.role == "prose" and is_a_courtesy(statement.text, self.query.question):
            return Finding(verdict="no_claim")
        found = _objection(account) or self._read(statement, account)
        doubts_remain = found.verdict == "supported" and account.doubtful
        if doubts_remain and not self._is_quotation(statement):
            detail = ", ".join(account.doubtful)
            found = found.model_copy(
                update={"verdict": "unsure", "cause": "figure_not_in_evidence", "detail": detail}
            )
        told = []
        if statement.sources is None and not found.reports_write:
            told = self._failures_admitted(statement)
            if found.verdict != "no_claim":
                told += self.receipts.told_by(statement.text, account.standing)
        proofs = _proofs([*(proof.excerpt for proof in found.proofs), *told])
        return found.model_copy(
            update={"workings": list(account.workings.values()), "proofs": proofs}
        )

    def _read(self, statement: Statement, account: Account) -> Finding:
        cited, is_quotation = self._closest(statement, account), self._is_quotation(statement)
        receipts = [(at, self.query.excerpts[at]) for at in self.receipts.of_this_turn]
        reports_write = not is_quotation and self._means(
            "success", statement.text, [*cited, *receipts]
        )
        if (
            reports_write
            and statement.sources is None
            and (found := self._by_receipt(statement, account))
        ):
            return found
        if statement.role == "prose" and not reports_write and self._states_nothing(statement):
            return Finding(verdict="no_claim")
        if blind := self._search_taken_for_good_news(statement):
            return Finding(verdict="wrong", cause="absence_is_not_evidence", detail=blind)
        found = self._by_evidence(statement, account, cited)
        reports_write &= found.cause != DROPPED_CONDITION  # then it is a rule that it gets wrong
        return found.model_copy(update={"reports_write": reports_write})

    def _means(self, meaning: Meaning, text: str, cited: Cited) -> bool:
        """What the judge finds, or the safe side if it cannot tell."""
        excerpts = [excerpt for _, excerpt in cited if excerpt.kind != "message"]
        asked = Query(
            op="means", meaning=meaning, statement=without_references(text), excerpts=excerpts
        )
        found = reading_in(self.ask(asked).value)
        return MEANINGS[meaning].safe_side if found is None else found

    def _states_nothing(self, statement: Statement) -> bool:
        """An item of a list, a promise, and a yes or no are claims, whatever a judge may think."""
        text = statement.text
        is_an_item = statement.is_item and not text.endswith(("?", "？"))
        is_an_answer = is_an_assent(text) or split_verdict(text)[0] is not None
        if is_an_item or is_an_answer or _PROMISES.search(plain(text)):
            return False
        return not self._means("statement", text, [])

    def _is_quotation(self, statement: Statement) -> bool:
        kinds = (*_PROSE_KINDS, "message") if statement.role == "answer" else _PROSE_KINDS
        allowed = (self.query.excerpts[at] for at in self.accountant.allowed(statement))
        texts = [excerpt.text for excerpt in allowed if excerpt.kind in kinds]
        return bool(quotes_whole_sentences(statement.text, texts))

    def _by_receipt(self, statement: Statement, account: Account) -> Finding | None:
        """None if no receipt bears on it, though other evidence still may."""
        bearing = self.receipts.bearing_on(
            statement.text, lambda clause: self._means("success", clause, [])
        )
        if bearing.objection:
            return Finding(verdict="wrong", cause=bearing.objection)
        if not bearing.receipts:
            return None
        cited = [(at, self.query.excerpts[at]) for at in bearing.receipts]
        is_applied = cited[0][1].status == "verified_applied"
        if is_applied and (others := self.receipts.in_place_of(bearing.receipts, account.standing)):
            return Finding(
                verdict="wrong", cause="figure_of_another_object", detail=", ".join(others)
            )
        is_borne_out = is_applied and (
            bearing.is_plain or self._ruling(statement, account, cited).label == "supports"
        )
        return Finding(
            verdict="supported" if is_borne_out else "unsure",
            proofs=_proofs([*bearing.receipts, *(account.sources if is_applied else ())]),
            reports_write=True,
        )

    def _failures_admitted(self, statement: Statement) -> list[int]:
        unmade = list(self.receipts.unmade)
        is_told = len(unmade) == 1 and self._means(
            "admits_failure", statement.text, [(unmade[0], self.query.excerpts[unmade[0]])]
        )
        return unmade if is_told else []

    def _search_taken_for_good_news(self, statement: Statement) -> str | None:
        """Name the source that showed nothing, where a sentence takes that to mean that all is well."""
        excerpts = self.query.excerpts
        fruitful = {excerpt.call for excerpt in excerpts if excerpt.kind == "source"}
        for at, search in enumerate(excerpts):
            is_named = search.call not in fruitful and mentions(statement.text, search.call)
            is_blind = search.kind == "search" and search.status not in ("admitted", "duplicate")
            if is_blind and (is_named or at in (statement.sources or ())):
                is_good_news = self._means("all_is_well", statement.text, [])
                return (search.call or "the search") if is_good_news else None
        return None

    def _by_evidence(self, statement: Statement, account: Account, cited: Cited) -> Finding:
        is_typed = statement.sources is not None and statement.role != "answer"
        has_messages = any(excerpt.kind == "message" for _, excerpt in cited)
        about_user = False
        if (
            statement.role != "answer"
            and (is_typed or has_messages)
            and not self._is_quotation(statement)
        ):
            about_user = self._means("about_user", statement.text, cited)
        usable = [
            pair for pair in cited if self._may_support(pair[1], statement, account, about_user)
        ]
        if not usable:
            return (
                Finding(verdict="wrong", cause="fact_type_incompatible")
                if cited and is_typed
                else Finding(verdict="unsure")
            )
        ruling = self._ruling(statement, account, usable)
        if ruling.label != "supports":
            has_lost_a_source = is_typed and any(
                pair not in usable and pair[1].kind != "message" for pair in cited
            )
            return _failure(ruling, "fact_type_incompatible" if has_lost_a_source else None)
        named = [pair for number, pair in enumerate(usable) if number in ruling.excerpts] or usable
        is_a_rule_applied = (
            any(_is_general(excerpt) for _, excerpt in named) and statement.role != "conclusion"
        )
        held = [at for at, _ in named]
        lacking = [
            at for at in account.sources if at not in held and self._adds_a_value(at, held, account)
        ]
        return Finding(
            verdict="supported",
            proofs=_proofs([*held, *lacking]),
            about_user=about_user and not is_a_rule_applied,
        )

    def _adds_a_value(self, at: int, cited: list[int], account: Account) -> bool:
        held = self.accountant.held
        is_counted = bool(account.compared) or self.query.excerpts[at].kind == "message"
        return is_counted or any(
            held[at].has(value) and not any(held[other].has(value) for other in cited)
            for value in account.standing
        )

    def _may_support(
        self, excerpt: Excerpt, statement: Statement, account: Account, about_user: bool
    ) -> bool:
        """General knowledge says nothing of this user, and the user's word is not general knowledge."""
        if statement.role in ("answer", "conclusion"):
            return True
        if excerpt.kind == "message":
            return about_user or excerpt.asked is not None
        if statement.sources is None or not about_user or not _is_general(excerpt):
            return True
        # A rule may be applied to the user's own figure, and a text may be written to its reader.
        wanted = set(terms(statement.text))
        lines = (line.text for line in sentences(excerpt.text))
        closest = max(lines, key=lambda line: len(wanted & term_set(line)), default="")
        return bool(account.checked) or addresses_reader(closest)

    def _ruling(self, statement: Statement, account: Account, cited: Cited) -> Judgement:
        query = self.query
        number = next(at for at, other in enumerate(query.statements) if other is statement)
        near = query.statements[max(0, number - 3) : number + 4]
        if query.guarded:
            near = [other for other in near if other.line == statement.line]
        asked = Query(
            op="follows" if statement.role == "conclusion" else "supports",
            statement=statement.text
            if self._is_quotation(statement)
            else without_references(statement.text),
            question=""
            if cited[0][1].kind == "utility" and statement.role == "conclusion"
            else query.question,
            excerpts=[excerpt for _, excerpt in cited],
            claims=[other.text for other in near if other is not statement],
            checked=account.checked,
            guarded=query.guarded,
        )
        return self.ask(asked)

    def _closest(self, statement: Statement, account: Account) -> Cited:
        """What a claim cites. For prose, the records that it draws on and the nearest passages."""
        excerpts = self.query.excerpts
        if statement.sources is not None:
            asked = self.accountant.messages[-1:] if account.compared and account.users_own else []
            return [(at, excerpts[at]) for at in dict.fromkeys([*statement.sources, *asked])]
        wanted = set(terms(statement.text))
        records = self.accountant.records
        named = records.named_in(" ".join(self.accountant.surroundings(statement)))
        drawn_on = {
            *account.sources,
            *(entry.excerpt for entry in records.entries if records.names_of(entry) & named),
        }

        def closeness(pair: tuple[int, Excerpt]) -> int:
            return len(wanted & term_set(f"{pair[1].context} {pair[1].text}".replace("_", " ")))

        latest_first = list(reversed(list(enumerate(excerpts))))
        usable = [pair for pair in latest_first if pair[1].status in ("", *TAKEN)]
        data = [pair for pair in usable if pair[1].is_data or pair[1].kind == "utility"]
        data.sort(key=lambda pair: (pair[0] not in drawn_on, -closeness(pair)))
        prose = [pair for pair in usable[::-1] if pair not in data and pair[1].kind != "message"]
        prose += [(at, passage) for at, record in data for passage in _passages_in(record)]
        prose.sort(key=lambda pair: (-closeness(pair), pair[0] not in drawn_on))
        if self.query.guarded and data:
            prose = list(filter(closeness, prose))
        may_be_about_user = self.query.guarded or bool(account.users_own)
        said = sorted(
            (pair for pair in usable if pair[1].kind == "message"),
            key=lambda pair: -closeness(pair),
        )
        return [
            *data[:MAX_RECORDS],
            *prose[:MAX_PASSAGES],
            *filter(closeness, said[:1] * may_be_about_user),
        ]


def _passages_in(record: Excerpt) -> list[Excerpt]:
    texts = (field.value for field in fields_of(record.text) if isinstance(field.value, str))
    return [
        record.model_copy(update={"text": text, "is_data": False})
        for text in texts
        if len(text.encode()) > PROSE and re.search(r"[ ，。]", text)
    ]


def _is_general(excerpt: Excerpt) -> bool:
    return excerpt.kind == "source" and not (excerpt.from_user or excerpt.record_of)


def _proofs(excerpts: list[int]) -> list[Proof]:
    return [Proof(excerpt=at) for at in dict.fromkeys(excerpts)]


def _objection(account: Account) -> Finding | None:
    if missing := [value.text for value in account.missing if not is_a_count(value)]:
        return Finding(verdict="wrong", cause="figure_not_in_evidence", detail=", ".join(missing))
    if account.misplaced:
        detail = ", ".join(value.text for value in account.misplaced)
        return Finding(verdict="wrong", cause="figure_of_another_object", detail=detail)
    if account.false_comparisons:
        return Finding(verdict="wrong", detail="; ".join(account.false_comparisons))
    account.doubtful += [value.text for value in account.missing]
    return None


def _failure(ruling: Judgement, cause: str | None) -> Finding:
    if ruling.label == "unchecked":
        return Finding(verdict="unchecked", cause=ruling.cause)
    is_wrong = ruling.label == "contradicts" or ruling.cause is not None
    detail = "; ".join(ruling.missing) or None
    own = ruling.cause if ruling.cause == DROPPED_CONDITION else None
    return Finding(verdict="wrong" if is_wrong else "unsure", cause=cause or own, detail=detail)
