"""Each sentence of a guarded reply: its values by code, and then its meaning by a judge."""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass, field

from evigate.kernel.answer import support
from evigate.kernel.answer.claims import Draft
from evigate.kernel.commands import MAX_MESSAGE_CHARACTERS, Claim
from evigate.kernel.prose import binding, writes
from evigate.kernel.prose.known import Known, Thing
from evigate.kernel.prose.lookup import Found, look_up
from evigate.kernel.record.events import SuccessWordingSeen
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import DROPPED_CONDITION, Excerpt, Judgement, Query
from evigate.kernel.step import Step, meaning_of
from evigate.text.layout import Layout, Piece
from evigate.text.records import fields_of
from evigate.text.sentences import leans_back, quotes_whole_sentences
from evigate.text.terms import terms

MAX_RECORDS, MAX_PASSAGES = 4, 3
UNVERIFIED = "not_supported"
_FALSE_SUCCESS = ("success_without_receipt", "receipt_not_applied", "receipt_for_another_object")


@dataclass(eq=False)
class Sentence:
    piece: Piece
    found: Found
    draft: Draft
    receipts: list[str] = field(default_factory=list)
    is_unverified: bool = False


def examined(step: Step, layout: Layout) -> list[Sentence]:
    known = Known(step.state)
    sentences = [
        Sentence(piece, found, _draft(number, piece, found))
        for number, (piece, found) in enumerate(look_up(known, layout).items(), 1)
    ]
    for sentence in sentences:
        _read(step, known, sentence)
    step.require_meanings()
    open_ = [x for x in sentences if not (x.draft.reason or x.draft.is_aside or x.receipts)]
    for sentence in open_:
        _prepare(step, known, layout, sentence)
    asked = [sentence for sentence in open_ if sentence.draft.query]
    queries = [sentence.draft.query for sentence in asked if sentence.draft.query]
    for sentence, judgement in zip(asked, step.judge(queries, final=True), strict=True):
        _take(step, sentence, judgement)
    support.check_conflicts(step, [sentence.draft for sentence in sentences])
    _remove_what_depends(layout, sentences)
    return sentences


def _draft(number: int, piece: Piece, found: Found) -> Draft:
    text = piece.text[:MAX_MESSAGE_CHARACTERS]
    draft = Draft(f"claim{number}", Claim(text=text, kind="aside"), text, steps=found.steps)
    if ids := [value.text for value in found.missing if value.kind == "id"]:
        draft.withhold("id_not_in_evidence", ", ".join(ids))
    if found.missing:
        draft.withhold("figure_not_in_evidence", ", ".join(x.text for x in found.missing))
    if found.misplaced:
        draft.withhold("figure_of_another_object", ", ".join(x.text for x in found.misplaced))
    return draft


def _read(step: Step, known: Known, sentence: Sentence) -> None:
    draft = sentence.draft
    if quotes_whole_sentences(
        draft.text, [x.passage.text for x in known.prose if x.origin != "write"]
    ):
        return
    reading = step.reading(meaning_of("success", draft.text))
    # In doubt it needs a receipt, wherever a write is in question.
    if reading or (reading is None and writes.may_report(step, draft.text)):
        verdict = writes.bear_out(step, known, draft.text)
        is_a_read = verdict.reason == "success_without_receipt" and writes.is_on_record(
            step, known, draft.text
        )
        if verdict.reason and step.policy.success_wording == "audit":
            step.emit(SuccessWordingSeen(text=draft.text))
        elif verdict.reason and not is_a_read:
            draft.reason, draft.detail = verdict.reason, verdict.detail
        sentence.receipts = verdict.receipts
    if sentence.receipts:
        draft.claim = Claim(text=draft.text, kind="action", rests_on=sentence.receipts)
    elif not draft.reason:
        draft.is_aside = not step.means("statement", draft.text)
        if not draft.is_aside and (blind := support.reassures_blindly(step, draft)):
            draft.withhold("absence_is_not_evidence", blind)


def _prepare(step: Step, known: Known, layout: Layout, sentence: Sentence) -> None:
    """The records that it takes values from or names, and the prose that is closest in its words."""
    state, draft, wanted = step.state, sentence.draft, set(terms(sentence.draft.text))

    def closeness(evidence: Evidence) -> int:
        return len(wanted & _terms_of(f"{evidence.passage.context} {evidence.passage.text}"))

    around = (
        binding.named_in(known, pieces) for pieces in binding.surroundings(layout, sentence.piece)
    )
    things: list[Thing] = next(filter(None, around), [])
    named = {thing.evidence for thing in things} or {x.evidence for x in sentence.found.entries}
    # The latest comes first among equals.
    records = [each for name, each in reversed(known.evidence.items()) if name in known.records]
    records.sort(key=lambda each: (each.id not in named, -closeness(each)))
    prose = sorted(filter(closeness, reversed(known.prose)), key=lambda each: -closeness(each))
    cited = [*records[:MAX_RECORDS], *prose[:MAX_PASSAGES]]
    if step.reading(meaning_of("about_user", draft.text)):
        said = [state.evidence[name] for name in state.messages]
        cited += sorted(filter(closeness, said), key=lambda each: -closeness(each))[:1]
    draft.usable = cited
    draft.query = Query(
        op="supports",
        statement=draft.text,
        question=state.started.question,
        excerpts=[_excerpt(each, known) for each in cited],
        claims=[
            x.text
            for x in layout.pieces
            if x.line in (sentence.piece.line, sentence.piece.line.parent)
            and x is not sentence.piece
        ][:1],
        checked=sentence.found.steps,
        history=[turn for turn in state.started.history if turn.role == "user"],
        guarded=True,
    )


@functools.lru_cache(maxsize=1024)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _excerpt(evidence: Evidence, known: Known) -> Excerpt:
    if evidence.id not in known.records:
        return Excerpt.of(evidence)
    call = f"{evidence.source} {json.loads(evidence.arguments or '{}')}"
    return Excerpt.of(evidence).model_copy(update={"is_data": True, "context": call})


def _take(step: Step, sentence: Sentence, judgement: Judgement) -> None:
    draft = sentence.draft
    cited = [
        each for at, each in enumerate(draft.usable) if at in judgement.excerpts
    ] or draft.usable
    is_supported = judgement.label == "supports" and bool(cited)
    records = [each for each in cited if fields_of(each.passage.text)]
    if is_supported and not records and not support.is_of_the_right_type(step, cited, draft):
        draft.withhold("fact_type_incompatible")
    elif is_supported and not _needs_the_users_record(step, draft, records):
        draft.evidence = [each for each in cited if each.id in step.state.evidence]
        documents = [
            x for x in draft.evidence if x.fact_type == "general" and x.attempt and x not in records
        ]
        support.compare(step.state, draft, draft.text, documents)
    elif judgement.label == "unchecked":
        draft.withhold("not_checked", judgement.cause)
    elif judgement.cause == DROPPED_CONDITION:
        draft.withhold(DROPPED_CONDITION, "; ".join(judgement.missing))
    elif judgement.label == "contradicts":
        draft.withhold("contradicted", "; ".join(judgement.missing) or None)
    elif step.policy.replies.unverified == "deliver":
        sentence.is_unverified = True
    else:
        draft.withhold(UNVERIFIED)


def _needs_the_users_record(step: Step, draft: Draft, records: list[Evidence]) -> bool:
    """A source that was not declared to hold the user's records confirms nothing about them."""
    is_general = bool(records) and all(each.fact_type == "general" for each in records)
    return is_general and bool(step.reading(meaning_of("about_user", draft.text)))


def _remove_what_depends(layout: Layout, sentences: list[Sentence]) -> None:
    """So that what is left is true, and can be read."""
    gone = {sentence.piece for sentence in sentences if sentence.draft.reason}
    has_receipt, after_false_success = any(x.receipts for x in sentences), False
    for at, sentence in enumerate(sentences):
        piece, draft = sentence.piece, sentence.draft
        if at and sentences[at - 1].piece in gone and leans_back(draft.text):
            gone.add(piece)
        if draft.reason in _FALSE_SUCCESS:  # what follows tells what came of it
            after_false_success = not has_receipt
            gone.update(
                x
                for x in layout.under(piece.line)
                if x.start > piece.start and x.line is not piece.line
            )
        elif after_false_success and not draft.is_aside:
            gone.add(piece)
        if (
            sentence.found.misplaced
        ):  # either may be the wrong one: the value, or what it is said of
            items = [line for line in (piece.line, *piece.line.ancestors) if line.kind == "item"]
            gone.update(layout.under(items[-1]) if items else ())
    gone.update(layout.emptied(gone))
    for sentence in (sentence for sentence in sentences if sentence.piece in gone):
        sentence.draft.withhold("premise_withheld")
