"""The verifier's last look at the claims that survived, and how it degrades."""

from __future__ import annotations

from evigate.errors import one_line
from evigate.kernel.answer import receipts, searches
from evigate.kernel.grounding.claims import Draft
from evigate.kernel.grounding.lines import line_objection
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Verdict
from evigate.kernel.record.judgement import Excerpt, Judgement, Query
from evigate.kernel.record.policy import Verification
from evigate.kernel.record.state import State
from evigate.kernel.rules.held import rivals_of
from evigate.kernel.rules.topic import history_for
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Step
from evigate.text.script import normalise, wording_key
from evigate.text.sentences import sentences
from evigate.text.terms import term_set

MAX_MISSING = 5
_ECHO = 24  # this many characters in a row, shared with the draft, count as its text


def verify(step: Step, drafts: list[Draft]) -> None:
    standing = [each for each in drafts if each.reason is None]
    if not any(each.answers for each in standing):
        return
    summary = searches.attempts_summary(step.state)
    judgement = _as_picked(step.state, standing) or _ask_verifier(step, standing, summary)
    verdict = verdict_of(judgement, step.policy.verifier)
    step.emit(
        e.Verified(
            verdict=verdict,
            cause=judgement.cause,
            missing=judgement.missing,
            contradicted=judgement.contradicted,
            attempts_summary=summary,
        )
    )
    if verdict == "REJECT":
        for each in standing:
            if not each.by_code:
                each.withhold("verifier_rejected")
    _open_missing(step, judgement.missing, [each for each in drafts if each.reason])


def _as_picked(state: State, standing: list[Draft]) -> Judgement | None:
    """The judge has already ruled that these sentences answer the user's own question."""
    asked = wording_key(state.started.question)
    said = [draft.text for draft in standing]
    for gap in (gap for gap in state.gaps.values() if wording_key(gap.question) == asked):
        pick = gap.judged[-1] if gap.state == "resolved" and gap.judged else None
        if pick and [side.text.strip() for side in pick.quoted] == said:
            return Judgement(label="supports", cause=pick.cause)
    return None


def _ask_verifier(step: Step, standing: list[Draft], summary: str) -> Judgement:
    state = step.state
    cited = {evidence.id: evidence for draft in standing for evidence in draft.evidence}
    query = Query(
        op="verifies",
        question=state.started.question,
        statement=summary,
        claims=[draft.text for draft in standing],
        excerpts=[Excerpt.of(evidence) for evidence in cited.values()],
        receipts=receipts.lines(state, step.policy),
        rivals=rivals_of(state, state.gaps.values(), cited.values()),
        history=history_for(state, state.started.question),
    )
    return step.judge([query], final=True)[0]


def verdict_of(judgement: Judgement, strictness: Verification) -> Verdict:
    if judgement.label == "unchecked":
        return strictness.on_failure
    if judgement.label in ("irrelevant", "contradicts") or judgement.contradicted:
        return "REJECT"
    if judgement.label == "partial" or judgement.missing:
        return strictness.on_partial
    return "PASS"


def _open_missing(step: Step, missing: list[str], withheld: list[Draft]) -> None:
    state = step.state
    unsettled = {wording_key(gap.question) for gap in state.gaps.values() if not gap.settled}
    items = {wording_key(item): one_line(item) for item in missing if item.strip()}
    fresh = [item for key, item in items.items() if key not in unsettled]
    for number, item in enumerate(fresh[:MAX_MISSING], 1):
        # The verifier is a model too, and may repeat the very words that were withheld.
        unsafe = not may_show(step, item, withheld)
        gap = e.GapOpened(
            id=f"G-missing-{number}",
            question=state.started.question if unsafe else item,
            kind="external_knowledge",
            critical=False,
            as_of=state.started.as_of,
            origin="verifier",
        )
        step.emit(gap)
        move(step, state.gaps[gap.id], "stop", "unresolvable")


def may_show(step: Step, line: str, withheld: list[Draft]) -> bool:
    """Whether a model's question or label may be put before the user."""
    question = step.state.started.question
    asks_in_users_words = line.endswith(("?", "？")) and term_set(line) <= term_set(question)
    if asks_in_users_words or wording_key(line) in wording_key(question):
        return True
    return not (_echoes(line, withheld, question) or line_objection(step, line))


def _echoes(line: str, withheld: list[Draft], question: str) -> bool:
    """Whether `line` repeats words of a withheld claim that the user did not write themselves."""
    text, asked = normalise(line), normalise(question)
    for sentence in (part.text for each in withheld for part in sentences(each.text)):
        said = wording_key(sentence)
        width = min(len(said), _ECHO if said.isascii() else _ECHO // 3)
        windows = (said[at : at + width] for at in range(len(said) - width + 1))
        if said and any(window in text and window not in asked for window in windows):
            return True
    return False
