import asyncio

from support import CONCLUDE, OPEN, QUESTION, RESOLVE, STOP, found, knowledge_gap, settled, write

from evigate.kernel.record.policy import Policy
from evigate.kernel.tools import tools_for
from evigate.testing import ScriptedJudge, ScriptedModel


async def test_a_note_cannot_be_cited_as_an_original(runtime):
    run, (source,) = await settled(runtime(sources={"guide": [STOP]}))
    note = await run.note(text=STOP, evidence=[source])
    result = await run.conclude(claims=[{"text": STOP, "evidence": [note.id]}])
    assert result.withheld[0].reason == "note_not_citable"


async def test_a_reviewer_who_says_sufficient_supplies_no_missing_source(runtime):
    run = await runtime(judge=ScriptedJudge(), sources={"guide": []}).start(QUESTION)
    await found(run, await knowledge_gap(run))
    assert (await run.consult(statements=[STOP])).sufficient
    assert (await run.conclude(claims=[{"text": STOP}])).outcome == "ABSTAIN"


async def test_read_brings_the_neighbours_and_costs_no_attempt(runtime):
    write(
        "docs/a.md", "# A\n\nWarm up.\n\n# B\n\nSwing the arm.\n\n# C\n\nRest.\n\n# D\n\nGo home."
    )
    run = await runtime(sources={"guide": {"type": "documents", "path": "docs"}}).start(QUESTION)
    swing, *_ = await found(run, await knowledge_gap(run), query="swing")
    assert [each.text for each in (await run.read(evidence=swing)).evidence] == [
        "Warm up.",
        "Rest.",
    ]
    assert (await run.read(evidence=swing)).outcome == "duplicate"
    assert (await run.result()).usage.attempts == 1


class Team(ScriptedModel):
    """Each expert searches three times for its task's word."""

    async def complete(self, prompt):
        if not prompt.turns[0].text.startswith("Your task"):
            return await super().complete(prompt)
        word = prompt.turns[0].text.split("\n")[1]
        searches = [
            ("acquire", {"gap": "G1", "source": "guide", "query": f"{word} {n}"}) for n in range(3)
        ]
        return await ScriptedModel(*searches, ("conclude", {}), "It is certainly safe.").complete(
            prompt
        )


async def test_experts_work_side_by_side_in_one_budget_and_a_passage_counts_once(agent):
    both = asyncio.Barrier(2)

    async def search(query, top_k):
        await both.wait()
        return [STOP]

    experts = [("delegate", {"gap": "G1", "task": word}) for word in ("pain", "ache")]
    model = Team(OPEN, experts, [RESOLVE, CONCLUDE])
    source = {"type": "python", "function": search, "timeout": 5}
    made = agent(model, judge=ScriptedJudge(), sources={"guide": source}, budget={"attempts": 2})
    result = await made.ask(QUESTION)
    trace = await (await made.runtime.open(result.run_id)).trace()
    assert (result.outcome, result.usage.attempts) == ("AUTO", 2)
    assert sorted((len(x.evidence), len(x.repeated)) for x in trace.experts) == [(0, 1), (1, 0)]
    assert "certainly" not in str(model.prompts[-1].turns)


def test_no_tool_refers_to_a_schema_that_it_does_not_hold():
    described = repr(tools_for("model", Policy()))
    assert "$ref" not in described and "assumption" in described
