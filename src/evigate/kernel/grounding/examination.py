"""Ask the judge about a whole text, and verify what it finds of each sentence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from evigate.kernel.grounding import recompute
from evigate.kernel.grounding.proofs import holdings_of, proven_by, takes_from_a_marked_sentence
from evigate.kernel.grounding.view import View
from evigate.kernel.record.events import SuccessWordingSeen
from evigate.kernel.record.judgement import NOT_READ, Finding, Judgement, Proof, Query, Statement
from evigate.kernel.step import Refuse, Step
from evigate.text.derivations import list_sizes, rounding
from evigate.text.holdings import Holdings, in_text
from evigate.text.layout import Layout
from evigate.text.values import Value, is_a_count, is_an_ordinal, stated_values

MAX_SENTENCES = 300
TELLING = 20  # bytes of a quotation
UNSURE = "not_supported"


@dataclass(eq=False)
class Sentence:
    """A statement, and what became of it. It may be said unless it has a `reason`."""

    statement: Statement
    has_checked_figures: bool = False  # they are the runtime's own results
    finding: Finding = field(default_factory=lambda: Finding(verdict="unchecked"))
    sources: list[int] = field(default_factory=list)  # the excerpts that prove it
    steps: list[str] = field(default_factory=list)  # such as "$81 = $46 + $35"
    reason: str | None = None
    detail: str | None = None

    @property
    def states_nothing(self) -> bool:
        return self.finding.verdict == "no_claim" and self.reason is None

    @property
    def is_only_unsure(self) -> bool:
        """It has passed every check by code, and the judge could neither support nor refute it."""
        return self.finding.verdict == "unsure" and self.reason == (self.finding.cause or UNSURE)

    def fail(self, reason: str, detail: str | None = None) -> None:
        if self.reason is None:
            self.reason, self.detail = reason, detail


def split(layout: Layout) -> list[Sentence]:
    """Make a sentence of each piece of a text.

    Raises:
        Refuse: There are more than `MAX_SENTENCES`.
    """
    if len(layout.pieces) > MAX_SENTENCES:
        raise Refuse("too_long", f"a text has at most {MAX_SENTENCES} sentences; shorten it")
    last_of = {piece.line: at for at, piece in enumerate(layout.pieces)}
    return [
        Sentence(
            Statement(
                text=piece.text,
                line=last_of[piece.line],
                under=last_of.get(piece.line.parent) if piece.line.parent else None,
                is_item=piece.line.kind in ("item", "row") and not piece.line.leads,
            )
        )
        for piece in layout.pieces
    ]


def query_for(view: View, sentences: Sequence[Sentence], question: str) -> Query:
    started = view.state.started
    return Query(
        op="grounds",
        question=question,
        history=started.history if started.guarded else [],
        guarded=started.guarded,
        excerpts=view.excerpts,
        statements=[sentence.statement for sentence in sentences],
    )


def examine(
    step: Step,
    view: View,
    sentences: Sequence[Sentence],
    question: str,
    beside: Sequence[Query] = (),
) -> list[Judgement]:
    """Give a reason to each sentence that may not be said.

    The queries `beside` it go to the judge in the same batch, and their judgements are returned.
    """
    if not sentences:
        return step.judge(beside, final=step.concluding)
    ruling, *others = step.judge(
        [query_for(view, sentences, question), *beside], final=step.concluding
    )
    findings = ruling.findings
    if len(findings) != len(sentences):
        findings = [Finding(verdict="unchecked", cause=ruling.cause or "judge_absent")] * len(
            sentences
        )
    verifier = _Verifier(step, view, sentences, findings)
    for sentence, finding in zip(sentences, findings, strict=True):
        sentence.finding = finding
        verifier.verify(sentence)
    return others


class _Verifier:
    def __init__(
        self, step: Step, view: View, sentences: Sequence[Sentence], findings: Sequence[Finding]
    ) -> None:
        self.step, self.view = step, view
        self.held = [holdings_of(excerpt) for excerpt in view.excerpts]
        self.said = Holdings.union(
            [in_text(step.state.started.as_of), *(self.held[at] for at in view.messages)]
        )
        self.in_view = Holdings.union([self.said, *self.held])
        self.workings = list(dict.fromkeys(text for found in findings for text in found.workings))
        self.operands = recompute.with_results(self.in_view, self.workings)
        heads = [sentence.statement.under for sentence in sentences if sentence.statement.is_item]
        self.own_lists = {heads.count(head) for head in heads}

    def verify(self, sentence: Sentence) -> None:
        """Code's own objections come first, since the agent can act on those most surely."""
        finding = sentence.finding
        proven = self._take_proofs(sentence)
        self._require_receipt(sentence)
        if not sentence.has_checked_figures:
            self._require_values(sentence, proven)
        if finding.verdict == "unchecked":
            sentence.fail("not_checked", finding.cause)
        elif finding.verdict == "supported":
            self._require_proof(sentence, proven)
        elif finding.verdict == "no_claim" and sentence.statement.role != "prose":
            sentence.fail(UNSURE, "it states nothing")
        elif finding.verdict != "no_claim":
            usual = "contradicted" if finding.verdict == "wrong" else UNSURE
            sentence.fail(finding.cause or usual, finding.detail)

    def _allowed(self, sentence: Sentence) -> Sequence[int]:
        cited = sentence.statement.sources
        return range(len(self.held)) if cited is None else cited

    def _take_proofs(self, sentence: Sentence) -> Holdings | None:
        """Give what the proofs hold between them, or None if one of them is not to be found."""
        reached = []
        for proof in sentence.finding.proofs:
            if proof.excerpt in self.view.messages and proof.excerpt not in self._allowed(sentence):
                continue  # the user's figures count in any case
            if not (located := self._locate(proof, self._allowed(sentence))):
                return None
            at, values = located
            words = f"{proof.quote}\n\n{sentence.statement.text}"
            if takes_from_a_marked_sentence(words, self.view.excerpts[at]):
                sentence.fail(NOT_READ)
            reached.append(values)
            sentence.sources += [at] * (at not in sentence.sources)
        return Holdings.union(reached)

    def _locate(self, proof: Proof, allowed: Sequence[int]) -> tuple[int, Holdings] | None:
        """A judge may slip in a source's number. A long quotation is then sought in the other sources."""
        excerpts = self.view.excerpts
        others = [at for at in allowed if excerpts[at].kind in ("source", "instructions")]
        places = [proof.excerpt] * (proof.excerpt in allowed)
        for at in [*places, *(others if len(proof.quote.encode()) >= TELLING else ())]:
            if (values := proven_by(proof.quote, excerpts[at])) is not None:
                return at, values
        return None

    def _require_receipt(self, sentence: Sentence) -> None:
        finding = sentence.finding
        cited = (self.view.excerpts[at] for at in sentence.sources)
        statuses = [excerpt.status for excerpt in cited if excerpt.kind == "receipt"]
        if not finding.reports_write or {"verified_applied", "partly_applied"} & {*statuses}:
            return
        if self.step.policy.success_wording == "audit":
            self.step.emit(SuccessWordingSeen(text=sentence.statement.text))
        elif statuses:
            sentence.fail("receipt_not_applied", statuses[0])
        else:
            sentence.fail("success_without_receipt", finding.detail)

    def _require_values(self, sentence: Sentence, proven: Holdings | None) -> None:
        finding, text = sentence.finding, sentence.statement.text
        allowed = Holdings.union([self.said, *(self.held[at] for at in self._allowed(sentence))])
        is_proven = finding.verdict == "supported" and proven is not None
        within = Holdings.union([self.said, proven]) if proven and is_proven else allowed
        lacking = [
            value
            for value in stated_values(text)
            if not (within.has(value) or self._follows(sentence, value, within))
        ]
        nowhere = [value for value in lacking if not allowed.has(value)]
        ids = [value.text for value in nowhere if value.kind == "id"]
        figures = [value.text for value in nowhere]
        if not self.step.state.started.guarded:  # in chat, quotation marks also set off a name
            figures += allowed.misquoted_in(text)
        if ids:
            sentence.fail("id_not_in_evidence", ", ".join(ids))
        elif figures:
            sentence.fail("figure_not_in_evidence", ", ".join(figures))
        elif lacking:
            sentence.fail("figure_of_another_object", ", ".join(value.text for value in lacking))

    def _follows(self, sentence: Sentence, value: Value, within: Holdings) -> bool:
        """Tell whether a value that no source states comes out of a working, or counts what is there."""
        for working in (*sentence.finding.workings, *self.workings):
            if recompute.gives(working, value, self.operands):
                written = working.partition("=")[0].strip()
                sign = "=" if re.search(r"\S ?[-+*/×÷−]", written) else "≈"
                sentence.steps.append(f"{value.text} {sign} {written}")
                return True
        if value.quantity and (exact := rounding(value.quantity, within.quantities)):
            sentence.steps.append(f"{value.text} ≈ {exact}")
            return True
        if not (value.figure and is_a_count(value)):
            return False
        if sentence.finding.verdict == "no_claim" or is_an_ordinal(value):
            return True
        proofs = [self.view.excerpts[at].text for at in sentence.sources]
        listed = {size for text in proofs for size in list_sizes(text)}
        counted = {len(sentence.finding.proofs), *within.sizes, *self.own_lists, *listed}
        return value.figure.value in counted

    def _require_proof(self, sentence: Sentence, proven: Holdings | None) -> None:
        cited = [self.view.excerpts[at] for at in sentence.sources]
        if proven is None or not (cited or sentence.steps):
            sentence.fail("proof_not_found")
        only_the_users_word = all(
            excerpt.kind == "message" and not excerpt.asked for excerpt in cited
        )
        is_theirs_to_say = sentence.finding.about_user or sentence.statement.role == "answer"
        if cited and only_the_users_word and not (is_theirs_to_say or sentence.steps):
            sentence.fail("fact_type_incompatible", "only the user says so")
