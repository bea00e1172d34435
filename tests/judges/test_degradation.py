"""Every attempt outcome, alone and mixed, against everything that a verifier can reply."""

import asyncio
import json

import pytest
from provider import calls, fails, says
from support import STOP, codes, found, knowledge_gap, settled

from evigate import Fault
from evigate.judges.llm.judge import LlmJudge
from evigate.llm.chat import Chat, Completion, Turn
from evigate.testing import ScriptedSource

DRAFTED = "Halting is required at the onset of a stabbing ache."


def report(answers, missing=(), contradicted=()):
    return json.dumps({"answers": answers, "missing": missing, "contradicted": contradicted})


def supporting(*numbers):
    found = [{"n": n, "verdict": "supported", "proof": [[2, STOP]]} for n in numbers]
    return json.dumps({"sentences": found})


VERIFIERS = {
    "pass": (report("full"), "PASS", None),
    "fenced": (f"```json\n{report('full')}\n```", "PASS", None),
    "partial": (report("partial", ["how long to rest"]), "LOW_CONFID", None),
    "full but missing": (report("full", ["how long to rest"]), "LOW_CONFID", None),
    "no": (report("no", [f"a source for {DRAFTED}", "how long to rest"]), "REJECT", None),
    "contradicted": (report("full", [], [DRAFTED]), "REJECT", None),
    "missing": ("", "LOW_CONFID", "judge_absent"),
    "late": (None, "LOW_CONFID", "judge_late"),
    "invalid JSON": ('{"answers": "full", "missing": [', "LOW_CONFID", "invalid_json"),
    "half a report": ('{"answers": "full"}', "LOW_CONFID", "invalid_json"),
    "prose": ("Not supported.", "LOW_CONFID", "prose_reply"),
    "prose around JSON": (
        f"It would be wrong to say {report('full')}",
        "LOW_CONFID",
        "prose_reply",
    ),
}
# Each outcome: the search that leads to it, and how it reads to the verifier.
ATTEMPTS = {
    "admitted": (("other", "a"), "other found passages: 1, admissible: 1"),
    "inadmissible": (("drafts", "a"), "none admissible"),
    "no_result": (("empty", "a"), "worked and matched nothing"),
    "tool_failure": (("broken", "a"), "failed (an error), so nothing is known"),
    "duplicate": (("guide", "exercise"), "repeated an earlier one"),
    "permission_denied": (("guide", " "), "was not permitted"),
    "budget_denied": (("costly", "a"), "the budget was used up"),
}


class ScriptedVerifier(Chat):
    """As a judge it supports everything. As the verifier it gives one raw reply."""

    def __init__(self, reply):
        self.reply, self.seen = reply, None

    def identity(self):
        return {"name": "scripted"}

    async def complete(self, prompt):
        if "# The reply to check" in prompt.turns[0].text:
            return Completion(Turn(role="assistant", text=supporting(1)), {})
        items = json.loads(prompt.turns[0].text)
        readings = ["yes" if DRAFTED in json.dumps(item) else "no" for item in items]
        found = [
            {"item": n, "label": "supports", "value": value} for n, value in enumerate(readings, 1)
        ]
        text = json.dumps({"items": found})
        if items[0]["task"] == "verifies":
            self.seen, text = items[0], self.reply
            await asyncio.sleep(60 if text is None else 0)
        return Completion(Turn(role="assistant", text=text), {})


@pytest.mark.parametrize("verifier", VERIFIERS)
@pytest.mark.parametrize("outcomes", [*([each] for each in ATTEMPTS), list(ATTEMPTS)], ids="+".join)
async def test_the_contract(agent, outcomes, verifier):
    reply, verdict, cause = VERIFIERS[verifier]
    chat = ScriptedVerifier(reply)
    sources = {
        "guide": [STOP], "other": ["More."], "drafts": [{"text": "No.", "status": "draft"}], "empty": [],
        "broken": ScriptedSource(KeyError()), "costly": ScriptedSource().config(attempts=0),
    }  # fmt: skip
    patience = {"judge_timeout": 0.3 if reply is None else 60}
    made = agent(
        "local",
        judge=LlmJudge(chat),
        sources=sources,
        agent=patience,
        budget={"attempts_per_gap": 9},
    )
    run, evidence = await settled(made.runtime)
    side = await knowledge_gap(run, "Anything else?", critical=False)
    for outcome in outcomes:
        source, query = ATTEMPTS[outcome][0]
        assert (await run.acquire(gap=side.id, source=source, query=query)).outcome == outcome
    await run.dismiss(gap=side.id, reason="It changes nothing.")

    result = await run.conclude(claims=[{"text": DRAFTED, "evidence": evidence}])

    expected = {"PASS": "AUTO", "LOW_CONFID": "ALLOW_DEGRADED", "REJECT": "ABSTAIN"}[verdict]
    assert (result.verdict, result.outcome, (await run.trace()).verifier.cause) == (
        verdict,
        expected,
        cause,
    )
    assert [
        name for name, (_, words) in ATTEMPTS.items() if words in chat.seen["attempts"]
    ] == outcomes
    assert ("Results were mixed" in chat.seen["attempts"]) == (outcomes != ["admitted"])
    assert ("stabbing" in result.text + str(result.gaps) + str(result.reasons)) == (
        verdict != "REJECT"
    )
    assert ("how long to rest" in result.text) == ("how long to rest" in (reply or ""))
    assert ("unverified" in result.text) == (cause is not None)


@pytest.mark.parametrize("outcome", ["inadmissible", "no_result", "tool_failure"])
async def test_without_a_supported_claim_no_verifier_can_help(agent, outcome):
    reply = {
        "inadmissible": [{"text": STOP, "status": "draft"}],
        "no_result": [],
        "tool_failure": KeyError(),
    }[outcome]
    chat = ScriptedVerifier(report("full"))
    run = await agent(
        "local", judge=LlmJudge(chat), sources={"guide": ScriptedSource(reply)}
    ).runtime.start("When?")
    evidence = await found(run, await knowledge_gap(run))
    result = await run.conclude(claims=[{"text": DRAFTED, "evidence": evidence}])
    assert (result.outcome, chat.seen) == ("ABSTAIN", None)
    assert ATTEMPTS[outcome][1] in result.text and "stabbing" not in result.text


async def test_configuration_may_be_stricter(runtime):
    strict = runtime(
        judge=LlmJudge(ScriptedVerifier("Fine.")),
        sources={"guide": [STOP]},
        verifier={"on_failure": "REJECT"},
    )
    run, evidence = await settled(strict)
    assert (await run.conclude(claims=[{"text": STOP, "evidence": evidence}])).outcome == "ABSTAIN"


async def test_claims_are_judged_in_one_call_and_a_skipped_one_is_withheld(runtime, provider):
    def items(*numbers):
        return calls(("report", {"items": [{"item": n, "label": "supports"} for n in numbers]}))

    provider.replies = [items(1), says(supporting(1, 3)), fails(503, "down")]
    run, evidence = await settled(runtime(judge="openai:mock", sources={"guide": [STOP]}))
    result = await run.conclude(
        claims=[{"text": f"Pain means stop, {word}.", "evidence": evidence} for word in "abc"]
    )

    assert [(each.text, each.reason) for each in result.withheld] == [
        ("Pain means stop, b.", "not_checked")
    ]
    assert (result.usage.model_calls, result.verdict) == (3, "LOW_CONFID")
    assert "low_confidence" in codes(result)


async def test_a_judge_whose_provider_is_down_is_a_fault(runtime, provider):
    provider.replies = [fails(401, "no"), says('{"items": [{"item": 1, "label": "supports"}]}')]
    run = await runtime(judge="openai:mock", sources={"guide": [STOP]}).start("When?")
    resolution = {
        "gap": "G1",
        "answer": STOP,
        "evidence": await found(run, await knowledge_gap(run)),
    }
    with pytest.raises(Fault, match="401"):
        await run.resolve(**resolution)
    assert (await run.result()).status == "failed"
    assert (await run.resolve(**resolution)).state == "resolved"
