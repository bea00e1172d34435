"""Govern free text: split it into claims, find the evidence for each, and conclude with them."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.judges.wording import phrasing
from evigate.judges.wording.prose import statements
from evigate.kernel.answer.receipts import names_another_object
from evigate.kernel.commands import MAX_CLAIMS, MAX_MESSAGE_CHARACTERS, Claim
from evigate.kernel.record.base import ClaimKind
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.state import State
from evigate.kernel.replies import Checked
from evigate.runtime.run import Run
from evigate.text.terms import terms

MAX_CANDIDATES = 5


def claims_in(prose: str, state: State) -> list[Claim]:
    """Each cites the held evidence that shares most of its words. The judge narrows that down."""
    held = {each.id: each for gap in state.gaps.values() for each in state.admitted_for(gap)}
    words = {name: set(terms(f"{e.passage.context} {e.passage.text}")) for name, e in held.items()}
    claims = []
    applied = {n: each for n, each in state.actions.items() if each.status == "verified_applied"}
    # The runtime takes an aside for a fact, unless a judge finds that it states nothing.
    said_at_all = statements(prose)
    kind: ClaimKind = "aside" if len(said_at_all) > 1 else "fact"
    for text in said_at_all:
        fitting = (n for n, each in applied.items() if not names_another_object(text, each))
        if phrasing.leaning("success", text) and (receipt := next(fitting, None)):
            claims.append(
                Claim(kind="action", text=text[:MAX_MESSAGE_CHARACTERS], rests_on=[receipt])
            )
            del applied[receipt]
            continue
        wanted = set(terms(text))
        closest = sorted(held, key=lambda name: -len(wanted & words[name]))[:MAX_CANDIDATES]
        said = (
            ()
            if phrasing.reading("about_user", text) is False
            else state.messages[-MAX_CANDIDATES:]
        )
        evidence = list(dict.fromkeys([*(name for name in held if name in closest), *said]))
        claims.append(Claim(kind=kind, text=text[:MAX_MESSAGE_CHARACTERS], evidence=evidence))
    return claims


async def check_claims(run: Run, claims: Sequence[Claim]) -> Checked:
    checked = await run.acting_as("host").call("check", {"claims": claims})
    assert isinstance(checked, Checked)
    return checked


async def conclude_with_prose(run: Run, prose: str) -> None:
    state = run.journal.state
    claims = claims_in(prose[: 2 * MAX_MESSAGE_CHARACTERS], state)[:MAX_CLAIMS]
    checked = await check_claims(run, claims)
    supported = {each.text: each.evidence for each in checked.claims}
    for gap in (gap for gap in state.gaps.values() if not gap.settled and gap.origin != "fact"):
        own: list[Evidence] = state.admitted_for(gap)
        cited = {t: [e.id for e in own if e.id in ids] for t, ids in supported.items()}
        if cited := {text: ids for text, ids in cited.items() if ids}:
            evidence = list(dict.fromkeys(each for ids in cited.values() for each in ids))
            answer = "\n\n".join(cited)[:MAX_MESSAGE_CHARACTERS]
            await run.call("resolve", {"gap": gap.id, "answer": answer, "evidence": evidence})
    if state.actions and all(claim.kind == "action" for claim in claims):
        for gap in (g for g in state.gaps.values() if g.state == "open" and not g.critical):
            await run.call("dismiss", {"gap": gap.id, "reason": "Only the action was asked for."})
    await run.conclude(
        claims=[
            c.model_copy(update={"evidence": supported.get(c.text, c.evidence)}) for c in claims
        ]
    )
