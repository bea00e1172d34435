"""Each objection, denial, pause and fault is logged, with its run and none of the user's words."""

import logging
import os
import subprocess

from support import EVIGATE, STOP, found, knowledge_gap, settled, write

from evigate.testing import ScriptedSource

WORDS = "zebrafish"


def fails(key, note: str):
    raise TimeoutError(note)


async def test_each_kind_is_logged_without_text(runtime, caplog):
    caplog.set_level(logging.DEBUG, "evigate")
    sources = {"guide": [STOP], "down": ScriptedSource(KeyError(WORDS)).config()}
    made = runtime(sources=sources, actions={"pay": {"function": fails}})
    run, ids = await settled(made, f"When must {WORDS} stop? Pay it.")
    await found(run, await knowledge_gap(run, WORDS, critical=False), "down", WORDS)
    model = run.acting_as("model")
    await model.act(action=WORDS)
    await model.act(action="pay", args={"note": WORDS})
    await run.approve()
    await run.conclude(claims=[{"text": f"Stop after 7 {WORDS}.", "evidence": ids}])
    records = [record for record in caplog.records if record.name == "evigate.runs"]
    assert [(record.kind, record.code, record.levelname) for record in records] == [
        ("fault", "exception", "WARNING"),
        ("denial", "unknown_action", "INFO"),
        ("pause", "policy", "INFO"),
        ("fault", "write_unknown", "WARNING"),
        ("objection", "figure_not_in_evidence", "INFO"),
    ]
    assert all(record.run_id == run.id and run.id in record.getMessage() for record in records)
    assert WORDS not in str([vars(record) for record in caplog.records])


def test_the_command_line_prints_them_when_asked():
    write("evigate.toml", 'facts.ill.question = "Are you ill?"\nrules.care.when = "ill"\n')
    command = [*EVIGATE, "ask", "Why?", "--docs", write("a.md", STOP), "--judge", "quote", "--json"]
    for level, is_told in ("info", True), ("", False):
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"EVIGATE_LOG": level}
        )
        assert ("pause question" in done.stderr) is is_told
