"""Why a claim was withheld, in words that a model can act on."""

from __future__ import annotations

from evigate.kernel.record.result import WithheldClaim

_ADVICE = {
    "figure_not_in_evidence": "{detail} is not in the evidence with that unit, period and bound; "
    "copy the figure as it stands, or state the figures that it is worked out from",
    "id_not_in_evidence": "no tool and no message gave {detail}; copy the id from its source",
    "figure_of_another_object": "{detail} is not what the evidence gives for this record and field",
    "receipt_for_another_object": "no receipt shows that for all that it names; say only what was done",
    "receipt_not_applied": "that write was not applied (it is {detail}); tell the user so",
    "condition_dropped": "the source says this only under a condition: “{detail}”; add it",
    "not_supported": "the evidence does not say this; keep closer to its words, or leave it out",
    "contradicted": "the evidence says otherwise; correct it",
    "proof_not_found": "no words of the evidence were found to say this; keep closer to them",
    "not_read": "a part of the sentence that it rests on could not be read; leave it out",
    "no_evidence": "it cites nothing; cite the evidence that states it, or leave it out",
    "fact_type_incompatible": "it reads as a fact about this user; state the rule impersonally, or "
    "cite what the user or their record says",
    "success_without_receipt": "it reads as if something had been done, and no receipt shows that; "
    "say only what was done",
    "depends_on_unresolved_gap": "{detail} is not resolved; resolve it, or name it in conditional_on",
    "premise_withheld": "a claim that it rests on was withheld; mend that one",
    "no_premises": "a judgement needs the ids of other claims in rests_on",
    "unknown_premise": "{detail} is the id of no claim; give the claim that `id`",
    "absence_is_not_evidence": "{detail} showed nothing, which does not mean that all is well",
    "not_checked": "the judge could not check it; try once more",
}


def fault_in(claim: WithheldClaim) -> str:
    """Say what is wrong with a claim, for a person. That is the advice without what to do about it."""
    fault = _ADVICE.get(claim.reason, claim.reason.replace("_", " ")).partition(";")[0]
    if claim.detail and "{detail}" not in fault:
        fault += ": {detail}"
    return fault.format(detail=claim.detail)


def advice_on(claim: WithheldClaim) -> str:
    """Say what would mend a claim, with the judge's account of the evidence if it gave one."""
    advice = _ADVICE.get(claim.reason, claim.reason.replace("_", " "))
    if claim.detail and "{detail}" not in advice:
        advice += " ({detail})"
    return advice.format(detail=claim.detail)
