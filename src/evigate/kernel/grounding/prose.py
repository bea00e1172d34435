"""Check free text against all that a run holds, and give it back as drafts of claims."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.kernel.commands import MAX_MESSAGE_CHARACTERS, Claim
from evigate.kernel.grounding.claims import Draft
from evigate.kernel.grounding.examination import Sentence, examine, split
from evigate.kernel.grounding.view import View
from evigate.kernel.step import Step
from evigate.text.layout import Layout


def check_prose(
    step: Step, layout: Layout, calling: Sequence[str] = ()
) -> tuple[View, list[Sentence], list[Draft]]:
    """Examine each piece of a text. Sentences and drafts are in the order of `layout.pieces`.

    `calling` names the tools that are being called as it is said.
    """
    view, sentences = View.of_everything(step.state, step.policy), split(layout)
    for tool in calling:
        view.add_call_under_way(tool)
    examine(step, view, sentences, step.state.started.question)
    drafts = [_draft(view, sentence, number) for number, sentence in enumerate(sentences, 1)]
    return view, sentences, drafts


def _draft(view: View, sentence: Sentence, number: int) -> Draft:
    state, text = view.state, sentence.statement.text
    applied = [
        view.names[at] for at in sentence.sources if view.excerpts[at].status == "verified_applied"
    ]
    is_a_report = bool(applied) and sentence.finding.reports_write
    claim = Claim(
        text=text[:MAX_MESSAGE_CHARACTERS],
        kind="action" if is_a_report else "aside",
        rests_on=applied if is_a_report else [],
    )
    names = (view.names[at] for at in sentence.sources if view.excerpts[at].kind != "receipt")
    return Draft(
        f"claim{number}",
        claim,
        text,
        evidence=[state.evidence[name] for name in names if name in state.evidence],
        steps=sentence.steps,
        quotes=[
            proof.quote
            for proof in sentence.finding.proofs
            if proof.quote and state.started.guarded
        ],
        is_aside=sentence.states_nothing,
        reason=sentence.reason,
        detail=sentence.detail,
    )
