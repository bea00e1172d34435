"""Govern free text: check it, and conclude a run with its sentences as claims."""

from __future__ import annotations

import re

from evigate.errors import UsageError
from evigate.kernel.commands import MAX_CLAIMS, MAX_MESSAGE_CHARACTERS, MAX_TEXT_CHARACTERS, Claim
from evigate.kernel.replies import Checked, RefusalReply
from evigate.runtime.run import Run
from evigate.text.layout import Layout

_THINKING = re.compile(r"<think>.*?(?:</think>|$)", re.DOTALL)


async def check_text(run: Run, text: str) -> Checked:
    """Check prose against all the evidence that a run holds.

    Raises:
        UsageError: It is too long.
    """
    checked = await run.acting_as("host").call("check_text", {"text": text})
    if isinstance(checked, RefusalReply):
        raise UsageError(checked.refused.message)
    assert isinstance(checked, Checked)
    return checked


async def conclude_with_prose(run: Run, prose: str) -> None:
    """Resolve the gaps that the prose answers, and conclude. Prose that is too long makes no claim."""
    state, text = run.journal.state, _THINKING.sub("", prose)
    if len(text) > MAX_TEXT_CHARACTERS or len(Layout(text).pieces) > MAX_CLAIMS:
        text = ""
    checked = await check_text(run, text)
    held = [found.id for gap in state.gaps.values() for found in state.admitted_for(gap)]
    claims = [
        Claim(kind="action", rests_on=[receipt])
        if receipt
        else Claim(text=claim.text, evidence=claim.evidence)
        for claim in checked.claims
        if claim.kind != "aside"
        for receipt in claim.rests_on or [""]
        if receipt or claim.evidence
    ]
    failed = [claim.text[:MAX_MESSAGE_CHARACTERS] for claim in checked.withheld]
    claims += [Claim(text=text, evidence=held[:MAX_CLAIMS]) for text in failed]  # for the record
    for gap in (gap for gap in state.gaps.values() if not gap.settled and gap.origin != "fact"):
        own = [found.id for found in state.admitted_for(gap)]
        answering = [claim for claim in checked.claims if set(claim.evidence).intersection(own)]
        if answering:
            evidence = [name for name in own if any(name in claim.evidence for claim in answering)]
            answer = "\n\n".join(claim.text for claim in answering)[:MAX_MESSAGE_CHARACTERS]
            await run.call("resolve", {"gap": gap.id, "answer": answer, "evidence": evidence})
    if state.actions and all(claim.kind == "action" for claim in claims):
        for gap in (gap for gap in state.gaps.values() if gap.state == "open" and not gap.critical):
            await run.call("dismiss", {"gap": gap.id, "reason": "Only the action was asked for."})
    await run.conclude(claims=claims[:MAX_CLAIMS])
