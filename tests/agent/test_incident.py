import pytest
from support import ROOT, codes, write

from evigate import Agent
from evigate.testing import ScriptedJudge, ScriptedSource
from evigate.text.times import span_in

EXAMPLE = ROOT / "examples" / "incident" / "evigate.toml"


async def test_failed_empty_and_repeated_searches_are_told_apart(runtime):
    sources = {
        "runbook": ["Restart the pool."],
        "logs": ScriptedSource([]).config(channel="observation"),
        "metrics": ScriptedSource(ConnectionError("down")).config(channel="observation"),
    }
    run = await runtime(judge=ScriptedJudge(), sources=sources).start("What is wrong?")
    how = await run.open_gap(question="What to do?", kind="external_knowledge")
    what = await run.open_gap(question="What is seen?", kind="system_state", critical=False)
    order = [(how, "runbook"), (what, "logs"), (what, "metrics"), (how, "runbook")]
    tried = [await run.acquire(gap=gap.id, source=name, query="pool") for gap, name in order]
    assert [each.outcome for each in tried] == [
        "admitted",
        "no_result",
        "tool_failure",
        "duplicate",
    ]
    cited = [tried[0].evidence[0].id]
    await run.resolve(gap=how.id, answer="Restart the pool.", evidence=cited)
    result = await run.conclude(
        claims=[
            {"id": "a", "text": "Restart the pool.", "evidence": cited},
            {"text": "The metrics were normal.", "evidence": cited},
            {"text": "All looks fine.", "kind": "judgement", "rests_on": ["a", tried[2].id]},
        ]
    )
    assert [each.reason for each in result.withheld] == ["absence_is_not_evidence"] * 2
    assert "metrics failed" in result.text and "logs worked and matched nothing" in result.text
    assert result.outcome == "ALLOW_DEGRADED" and "normal" not in result.text


def test_the_local_planner_names_no_cause():
    with Agent(EXAMPLE) as agent:
        why = agent.ask_sync("Why was checkout slow between 14:00 and 14:30?")
        quiet = agent.ask_sync("13:10到13:30发生了什么？")
    assert why.outcome == "ALLOW_DEGRADED" and "low_confidence" in codes(why)
    assert (
        "root cause" in why.text and "database-pool.md" in why.text and "disk-full" not in why.text
    )
    assert (
        "条记录" in quiet.text and "ERROR" not in quiet.text and "database-pool" not in quiet.text
    )


@pytest.mark.parametrize(
    ("question", "span"),
    [
        ("errors in the last 15 minutes?", ("900s", "now")),
        ("过去两小时有异常吗", ("7200s", "now")),
        (
            "what happened on 9 March 2026 from 2pm to 14:30",
            ("2026-03-09 14:00:00", "2026-03-09 14:30:00"),
        ),
        ("昨天下午3点左右怎么了", ("昨天 14:30:00", "昨天 15:30:00")),
        ("anything since 09:00?", ("09:00:00", None)),
        ("what is wrong with port 8080?", (None, None)),
    ],
)
def test_the_time_asked_about(question, span):
    assert span_in(question) == span


def test_what_a_question_names_is_what_is_counted():
    line = '10.0.0.1 - - [14/Mar/2026:14:20:05 +0100] "GET /pay HTTP/1.1" {} 15021\n'
    write("logs/web.log", line.format(502) * 3 + line.format(500) * 17)
    failed = "2026-03-14 10:00:00 ERROR query failed\nTraceback (most recent call last):\n{}: no\n"
    write("logs/app.log", failed.format("KeyError") * 2 + failed.format("db.OperationalError") * 4)
    with Agent(logs="logs") as agent:
        some, none = (agent.ask_sync(f"How many {code} errors were there?") for code in (502, 503))
        everything = agent.ask_sync("What went wrong?").text
    assert "3 records with “502”" in some.text and "UTC+0100" in some.text
    assert none.outcome == "ABSTAIN" and "matched nothing" in none.text
    assert "2 × ERROR query failed (KeyError)" in everything and "17 × ERROR HTTP500" in everything
