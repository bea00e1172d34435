"""When admissible items disagree: explain it, or open a conflict. Never a vote or an average."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from evigate.errors import one_line
from evigate.kernel import commands as c
from evigate.kernel.answer.phrases import say
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence, Passage
from evigate.kernel.record.judgement import Excerpt, Judgement, Query
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.research import Aspect, Difference, Side
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import admissibility, gaps, user
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Refuse, Step
from evigate.text.dates import parse_period
from evigate.text.likeness import is_copy, restatement
from evigate.text.script import normalise
from evigate.text.sentences import quotes_whole_sentences, sentences
from evigate.text.terms import term_set, terms

MAX_COMPARED = 30


class Comparison(NamedTuple):
    """A statement, drawn from `own` for `gap`, beside all else that is held."""

    gap: Gap
    own: Evidence
    rivals: list[Evidence]
    query: Query
    ruling: Judgement | None  # if the judge compared them when it picked the statement


def located(evidence: Evidence) -> Excerpt:
    """For a judge that has to tell one document from another."""
    document = evidence.passage.document and f"{evidence.source}/{evidence.passage.document}"
    return Excerpt.of(evidence, document)


def comparison(
    state: State, gap: Gap, statement: str, cited: Sequence[Evidence]
) -> Comparison | None:
    sources = [each for each in cited if not each.is_message]
    if not sources or gap.kind == "conflict":
        return None
    words = set(terms(statement))
    own = max(
        sources,
        key=lambda each: (
            bool(quotes_whole_sentences(statement, [each.passage.text])),
            len(words & term_set(each.passage.text)),
        ),
    )
    held = (state.evidence[name] for one in state.gaps for name in state.admitted.get(one, ()))
    others = [
        each
        for each in held
        if each.fact_type == own.fact_type
        and not each.is_message
        # The rows of one query, and reports on different series, are about different things.
        and not (each.fact_type != "general" and (each.source == own.source or each.is_report))
    ]
    others.sort(key=lambda each: -len(words & term_set(each.passage.text)))
    closest: dict[Passage, Evidence] = {}
    for each in others:
        if each.passage in closest or (len(closest) < MAX_COMPARED and each.passage != own.passage):
            closest[each.passage] = each
        elif len(closest) == MAX_COMPARED:
            break
    rivals = list(closest.values())
    ours, *theirs = map(located, (own, *rivals))
    query = Query(
        op="compares", question=gap.question, statement=statement, excerpts=[ours], rivals=theirs
    )
    ruling = _ruled_when_picked(state, gap, Side(evidence=own.id, text=statement), rivals)
    return Comparison(gap, own, rivals, query, ruling) if rivals else None


def _ruled_when_picked(
    state: State, gap: Gap, quoted: Side, rivals: list[Evidence]
) -> Judgement | None:
    picks = state.gaps[gap.id].judged
    weighed = {state.evidence[name].passage for pick in picks for name in pick.weighed}
    has_read_all = weighed.issuperset(rival.passage for rival in rivals)
    picked = [(side.evidence, side.text.strip()) for pick in picks[-1:] for side in pick.quoted]
    if not (has_read_all and (quoted.evidence, quoted.text.strip()) in picked):
        return None
    pairs = [{side.evidence for side in x.sides} for x in state.disagreements if x.gap == gap.id]
    differing = (at for at, rival in enumerate(rivals) if {quoted.evidence, rival.id} in pairs)
    return Judgement(label="supports", differences=[Difference(rival=at) for at in differing])


def set_aside(state: State) -> set[str]:
    """Evidence that a later version, or the settling of a conflict, has displaced."""
    lost = {found.superseded for found in state.disagreements if found.superseded}
    for gap in (gap for gap in state.gaps.values() if gap.origin == "conflict" and gap.settled):
        sides = (side for position in sides_of(state, gap.id) for side in position)
        lost |= {side.evidence for side in sides} - {gap.evidence[0]}
    return lost


def refuse_if_displaced(problem: tuple[str, str] | None) -> None:
    if problem and problem[0] in ("superseded", "outranked"):
        raise Refuse(problem[0], f"{problem[1]} says otherwise and prevails; resolve with that")


def weigh(step: Step, compared: Comparison, judgement: Judgement) -> tuple[str, str] | None:
    """Record each disagreement. Returns why the statement cannot stand, if it cannot."""
    if judgement.label == "unchecked":
        return "not_checked", judgement.cause or ""
    found = [each for each in judgement.differences if 0 <= each.rival < len(compared.rivals)]
    if judgement.label == "contradicts" and not found:  # it did not say which
        found = [Difference(rival=at) for at in range(len(compared.rivals))]
    recorded = [(compared.rivals[each.rival], _record(step, compared, each)) for each in found]
    for conflict in dict.fromkeys(each.conflict for _, each in recorded if each.conflict):
        _apply_policy(step, step.state.gaps[conflict])
    for rival, each in recorded:
        open_gap = step.state.gaps.get(each.conflict or "")
        if each.superseded == compared.own.id:
            return "superseded", rival.id
        if open_gap and not open_gap.settled:
            return "conflict", open_gap.id
        if open_gap and is_copy(
            step.state.evidence[open_gap.evidence[0]].passage.text, rival.passage.text
        ):
            return "outranked", open_gap.evidence[0]
    return None


def _record(step: Step, compared: Comparison, difference: Difference) -> e.Disagreed:
    state, gap, own, rival = (
        step.state,
        compared.gap,
        compared.own,
        compared.rivals[difference.rival],
    )
    for earlier in state.disagreements:
        if earlier.gap == gap.id and {side.evidence for side in earlier.sides} == {
            own.id,
            rival.id,
        }:
            return earlier
    sides = [_side(own, compared.query.statement), _side(rival, difference.sentence)]
    aspect = _by_metadata(own.passage, rival.passage, gap.as_of)
    superseded = None if aspect else _earlier_version(own, rival)
    by_judge = not (aspect or superseded) and _left_to_judge(
        own.passage, rival.passage, difference.aspect
    )
    aspect = "time" if superseded else difference.aspect if by_judge else aspect
    event = e.Disagreed(
        gap=gap.id,
        sides=sides,
        aspect=aspect,
        by_judge=by_judge,
        superseded=superseded,
        conflict=None if aspect or difference.is_suspected else _conflict_gap(step, gap, sides),
    )
    step.emit(event)
    return event


def _side(evidence: Evidence, words: str) -> Side:
    """In the source's own sentences, never in a model's."""
    text = evidence.passage.text
    if not quotes_whole_sentences(words, [text]):
        wanted = set(terms(words))
        words = max(sentences(text), key=lambda x: len(wanted.intersection(terms(x.text)))).text
    return Side(evidence=evidence.id, text=one_line(words, 400))


def _by_metadata(own: Passage, rival: Passage, as_of: str) -> Aspect | None:
    for aspect in ("subject", "basis"):
        values = [normalise(getattr(each, aspect) or "") for each in (own, rival)]
        if all(values) and values[0] != values[1]:
            return aspect
    begins = max(_start(own), _start(rival))
    changes_meanwhile = _start(own) != _start(rival) and begins > parse_period(as_of).start
    return "time" if changes_meanwhile or admissibility.out_of_effect(rival, as_of) else None


def _earlier_version(own: Evidence, rival: Evidence) -> str | None:
    """Within one source, a rule that took effect later replaces the one before it."""
    earlier, later = sorted((own, rival), key=lambda each: _start(each.passage))
    dated = date.min < _start(earlier.passage) < _start(later.passage)
    return earlier.id if dated and own.source == rival.source else None


def _left_to_judge(own: Passage, rival: Passage, aspect: Aspect | None) -> bool:
    field = "effective_from" if aspect == "time" else aspect
    return field is not None and not (getattr(own, field) and getattr(rival, field))


def _start(passage: Passage) -> date:
    return parse_period(passage.effective_from).start if passage.effective_from else date.min


def sides_of(state: State, conflict: str) -> list[list[Side]]:
    """Each position, with all who take it. Copies stand together and count once."""
    positions: list[list[Side]] = []
    found = (
        side for each in state.disagreements if each.conflict == conflict for side in each.sides
    )
    for side in {side.evidence: side for side in found}.values():
        if same := [each for each in positions if is_copy(each[0].text, side.text)]:
            same[0].append(side)
        else:
            positions.append([side])
    return positions


def _conflict_gap(step: Step, disputed: Gap, sides: list[Side]) -> str:
    state = step.state
    for gap in (gap for gap in state.gaps.values() if gap.disputes == disputed.id):
        known = [position[0].text for position in sides_of(state, gap.id)]
        seen = [any(is_copy(side.text, text) for text in known) for side in sides]
        if any(seen):
            if not all(seen) and gap.state != "open":  # a position that nobody has weighed
                move(step, gap, "reopen")
            return gap.id
    name = f"G-conflict-{1 + sum(gap.origin == 'conflict' for gap in state.gaps.values())}"
    step.emit(
        e.GapOpened(
            id=name,
            question=say(
                "conflict.question", state.language, one=sides[0].text, other=sides[1].text
            ),
            kind="conflict",
            critical=disputed.critical,
            as_of=disputed.as_of,
            origin="conflict",
            disputes=disputed.id,
        )
    )
    return name


def _apply_policy(step: Step, conflict: Gap) -> None:
    state = step.state
    for rule in step.policy.conflicts.policy if conflict.state == "open" else ():
        if rule == "ask_user" and not conflict.attempts:
            user.ask_user(step, c.AskUser(gap=conflict.id, question=conflict.question))
        if rule == "unresolved" or any(each.gap == conflict.id for each in state.pending.values()):
            return
        if rule == "review" and not conflict.referred:
            step.emit(e.GapReferred(gap=conflict.id))
        if rule in ("hierarchy", "later_effective", "grade") and (
            winner := _winner(state, step.policy, rule, conflict.id)
        ):
            choose(step, conflict, winner, rule)
            return


def _winner(state: State, policy: Policy, rule: str, conflict: str) -> Side | None:
    """The one position that ranks highest. A tie, or a missing date or grade, decides nothing."""
    ranked = []
    for position in sides_of(state, conflict):
        ranks = [(_rank(policy, rule, state.evidence[side.evidence]), side) for side in position]
        if not (known := [(rank, side) for rank, side in ranks if rank is not None]):
            return None
        ranked.append(min(known, key=lambda pair: pair[0]))
    ranked.sort(key=lambda pair: pair[0])
    return ranked[0][1] if len(ranked) > 1 and ranked[0][0] < ranked[1][0] else None


def _rank(policy: Policy, rule: str, evidence: Evidence) -> int | None:
    passage = evidence.passage
    if rule == "later_effective":
        return -_start(passage).toordinal() if passage.effective_from else None
    if rule == "grade":
        grades = (
            at
            for at, g in enumerate(policy.grades)
            if normalise(g) == normalise(passage.grade or "")
        )
        return next(grades, None)
    levels = enumerate(policy.conflicts.hierarchy)
    named = (
        at
        for at, name in levels
        if name == evidence.source or fnmatch.fnmatchcase(passage.document, name)
    )
    return next(named, len(policy.conflicts.hierarchy))


def choose(step: Step, conflict: Gap, winner: Side, how: str, *grounds: str) -> None:
    evidence = [winner.evidence, *grounds]
    move(step, conflict, "resolve", answer=how, evidence=evidence)


def resolve(step: Step, command: c.Resolve) -> None:
    """A resolution meets the rest of the evidence at once, while there is time to act on it."""
    state, gap = step.state, gaps.closable(step, command.gap)
    if gap.origin == "conflict":
        return _resolve_conflict(step, gap, command)
    cited = gaps.judge_closing(step, gap, "resolve", command.answer, command.evidence)
    if not cited:
        return None
    compared = comparison(state, gap, command.answer, [state.evidence[each] for each in cited])
    if compared:
        refuse_if_displaced(weigh(step, compared, step.judge([compared.query])[0]))
    return move(step, gap, "resolve", answer=command.answer, evidence=cited)


def _resolve_conflict(step: Step, conflict: Gap, command: c.Resolve) -> None:
    state, positions = step.state, sides_of(step.state, conflict.id)
    chosen = [p[0] for p in positions if any(side.evidence in command.evidence for side in p)]
    texts = {
        each: state.evidence[each].passage.text
        for each in command.evidence
        if each in state.evidence
    }
    grounds = [
        each
        for each, text in texts.items()
        if any(
            not restatement(x.text, " ".join(p[0].text for p in positions)) for x in sentences(text)
        )
        and not any(side.evidence == each for p in positions for side in p)
    ]
    if len(chosen) != 1 or not grounds:
        raise Refuse(
            "conflict_not_settled",
            "cite the one side that holds, and evidence of why it does; one more source that "
            "repeats it is only a vote. Or conclude, and both sides are shown",
        )
    if cited := gaps.judge_closing(step, conflict, "resolve", command.answer, grounds):
        choose(step, conflict, chosen[0], "evidence", *cited)


def answer(step: Step, command: c.Answer) -> None:
    """The user's reply. To a conflict's question it names a side, by number or by document."""
    state, known = step.state, len(step.state.messages)
    user.answer(step, command)
    for reply in (state.evidence[each] for each in state.messages[known:]):
        gap = state.gaps[reply.gap or ""]
        if gap.origin == "conflict" and (side := side_named(state, gap.id, reply.passage.text)):
            choose(step, gap, side, "ask_user", reply.id)


def side_named(state: State, conflict: str, words: str) -> Side | None:
    said = normalise(words).strip(" .。")
    named = [
        side
        for number, position in enumerate(sides_of(state, conflict), 1)
        for side in position
        if (re.fullmatch(rf"\(?{number}\)?", said) and side is position[0])
        or said
        in (normalise(side.evidence), normalise(state.evidence[side.evidence].passage.document))
    ]
    return named[0] if len(named) == 1 else None
