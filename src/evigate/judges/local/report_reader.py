"""Reports on logs, metrics and actions, which a reader model trained on prose cannot judge."""

from __future__ import annotations

from evigate.judges.wording import incidents
from evigate.judges.wording.incidents import matches_symptom
from evigate.judges.wording.requests import writes_asked_for
from evigate.kernel.record.judgement import RELEVANCE_UNCHECKED, Judgement, Query
from evigate.text.script import has_han
from evigate.text.terms import terms


def judge_reports(query: Query) -> Judgement | None:
    """None if the query is about no report and no runbook."""
    if query.op not in ("answers", "verifies"):
        return None
    if query.receipts:  # code reports each action; all that can be missing is one never tried
        tried = len(query.receipts) >= writes_asked_for(query.question)
        return Judgement(label="supports" if tried else "partial")
    if query.purpose == "runbook":
        pairs = ((s, x) for s in query.symptoms for x in query.excerpts)
        fits = any(matches_symptom(s, x.context, x.text) for s, x in pairs)
        return Judgement(label="supports" if fits else "irrelevant")
    if not any(each.report for each in query.excerpts):
        return None
    if query.purpose == "observation":
        return Judgement(label="supports")
    if query.chosen and _sought(query)[1]:
        return _by_words(query) or Judgement(label="supports", cause=RELEVANCE_UNCHECKED)
    if incidents.asks_for_cause(query.question):  # a report shows what happened, never why
        cause = "根本原因是什么？" if has_han(query.question) else "What is the root cause?"
        return Judgement(label="partial", missing=[cause])
    if found := _by_words(query):
        return found
    if _sought(query)[1] or incidents.asks_about_system(query.question):
        return Judgement(label="partial", missing=[query.question])
    return Judgement(label="irrelevant")


def _sought(query: Query) -> tuple[set[str], set[str]]:
    """What the question names, and those of them that the reports hold."""
    asked = set(terms(" ".join(incidents.words_sought(query.question))))
    return asked, asked.intersection(term for each in query.excerpts for term in terms(each.text))


def _by_words(query: Query) -> Judgement | None:
    asked, held = _sought(query)
    fits = incidents.asks_what_is_seen(query.question) or len(held) >= 0.6 * len(asked)
    is_seen = fits and not incidents.asks_for_cause(query.question)
    return Judgement(label="supports") if is_seen else None
