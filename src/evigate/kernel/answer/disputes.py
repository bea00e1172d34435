"""What the user is told of sources that disagree. The side that lost stays in sight."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from evigate.errors import one_line
from evigate.kernel.answer.phrases import say
from evigate.kernel.grounding.claims import Draft
from evigate.kernel.record.events import Disagreed
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.research import Side
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules.conflicts import sides_of
from evigate.text.labels import names
from evigate.text.likeness import is_copy

MAX_SUSPECTED = 3  # the trace has the rest
Mark = Callable[[Evidence], str]


def explained(state: State, drafts: Sequence[Draft]) -> Iterator[tuple[Disagreed, Side, Side]]:
    """Each difference that is no conflict, between what the answer cites and what it does not."""
    cited = [x for each in drafts if each.reason is None for x in each.evidence]
    told: list[str] = [each.passage.text for each in cited]
    for disagreement in state.disagreements:
        if disagreement.conflict:
            continue
        for ours, theirs in (disagreement.sides, disagreement.sides[::-1]):
            text = state.evidence[theirs.evidence].passage.text
            if state.evidence[ours.evidence] in cited and not any(is_copy(text, t) for t in told):
                told.append(text)
                yield disagreement, ours, theirs


def left_open(state: State, drafts: Sequence[Draft]) -> bool:
    """Whether the answer took one of two cases, though the user did not say which was meant."""
    for each, ours, _ in explained(state, drafts):
        own = getattr(state.evidence[ours.evidence].passage, each.aspect or "", None)
        if each.by_judge or not each.aspect or (own and not names(state.started.question, own)):
            return True
    return False


def differences(state: State, drafts: Sequence[Draft], mark: Mark) -> Iterator[str]:
    language = state.language
    suspicions = 0
    for each, _, theirs in explained(state, drafts):
        suspicions += not each.aspect
        if not each.aspect and suspicions > MAX_SUSPECTED:
            continue
        evidence = state.evidence[theirs.evidence]
        passage = evidence.passage
        if each.superseded:
            yield say(
                "differs.superseded",
                language,
                since=passage.effective_from,
                document=one_line(passage.document or evidence.source),
            )
            continue
        dates = (
            passage.effective_from and f"{passage.effective_from} – {passage.effective_to or '…'}"
        )
        which = dates if each.aspect == "time" else getattr(passage, each.aspect or "", None)
        lead = say(f"differs.{each.aspect or 'suspected'}", language)
        lead += f" ({one_line(which)})" if which else ""
        yield f"{lead}: “{theirs.text}” {mark(evidence)}"
    for gap in (gap for gap in state.gaps.values() if gap.origin == "conflict" and gap.settled):
        why = say(f"prevails.{gap.answer}", language)
        for position in sides_of(state, gap.id):
            if all(side.evidence != gap.evidence[0] for side in position):
                yield say(
                    "differs.outranked", language, why=why, side=_position(state, position, mark)
                )


def positions(state: State, conflict: Gap, mark: Mark) -> Iterator[str]:
    return (_position(state, each, mark) for each in sides_of(state, conflict.id))


def _position(state: State, position: list[Side], mark: Mark) -> str:
    held = {
        state.evidence[side.evidence].passage: state.evidence[side.evidence] for side in position
    }
    marks = "".join(map(mark, held.values()))
    copies = say("conflict.copies", state.language, count=len(held)) if len(held) > 1 else ""
    return f"“{position[0].text}” {marks}{copies}"
