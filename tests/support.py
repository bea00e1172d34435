import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from evigate import Judgement
from evigate.judges.quote import meaning_without_a_model
from evigate.testing import ScriptedJudge

ROOT = Path(__file__).parent.parent
HANDBOOK = ROOT / "examples" / "handbook"
EVIGATE = [sys.executable, "-m", "evigate"]

STOP = "Stop the exercise if you feel sharp pain."
DOSE = "Do the pendulum exercise twice a day."


async def knowledge_gap(run, question="When must the exercise be stopped?", **more):
    return await run.open_gap(question=question, kind="external_knowledge", **more)


async def found(run, gap, source="guide", query="exercise"):
    """The ids of what one search brings."""
    attempt = await run.acquire(gap=gap.id, source=source, query=query)
    return [each.id for each in attempt.evidence]


async def settled(runtime, question="When must the exercise be stopped?", source="guide"):
    """A run with one gap, resolved by the first passage of `source`, and the ids of all."""
    run = await runtime.start(question)
    gap = await knowledge_gap(run)
    attempt = await run.acquire(gap=gap.id, source=source, query="exercise")
    first = attempt.evidence[0]
    assert (
        await run.resolve(gap=gap.id, answer=first.text, evidence=[first.id])
    ).state == "resolved"
    return run, [each.id for each in attempt.evidence]


def codes(result):
    return [reason.code for reason in result.reasons]


def evigate(*arguments):
    """The command line, in a process of its own."""
    done = subprocess.run(
        [*EVIGATE, *arguments, "--json"], capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)
    return SimpleNamespace(status=done.returncode, out=done.stdout, err=done.stderr)


def spawn(*arguments):
    """It can be interrupted even where the tests run as a background job, which ignores Ctrl-C."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([*EVIGATE, *arguments, "--json"], stdout=subprocess.PIPE, text=True)
    finally:
        signal.signal(signal.SIGINT, inherited)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def one_clear_line(done, *words, status=2):
    assert done.status == status, done.out + done.err
    assert done.out == ""
    assert done.err.count("\n") == 1 and "; " in done.err, done.err
    assert all(word in done.err for word in words), done.err


# The turns of a model that does as it should.
QUESTION = "When must I stop the exercise?"
OPEN = (
    "open_gap",
    {"question": QUESTION, "kind": "external_knowledge", "rationale": "It was asked."},
)
SEARCH = "acquire", {"gap": "G1", "source": "guide", "query": "stop exercise"}
RESOLVE = "resolve", {"gap": "G1", "answer": STOP, "evidence": ["{E1.1}"]}
FACT = {"id": "stop", "text": STOP, "evidence": ["{E1.1}"]}
CONCLUDE = "conclude", {"claims": [FACT]}


async def observe(runtime, source, query="*", kind="system_state", subject=None, **params):
    """One attempt on one source, in a run of its own."""
    run = await runtime(sources={"it": source}).start("What is wrong?", subject=subject)
    gap = await run.open_gap(question="What is wrong?", kind=kind)
    return await run.acquire(gap=gap.id, source="it", query=query, params=params)


def texts(attempt):
    return "\n".join(each.text for each in attempt.evidence)


on_every_store = pytest.mark.parametrize(
    "store", ["sqlite", "postgres", "pgbouncer"], indirect=True
)


def finds_every_write_asked_for():
    """A scripted judge, for tests of what comes after the user's request has been read."""
    yes = Judgement(label="supports", value="yes")
    return ScriptedJudge(
        means=lambda query: yes if query.meaning == "requested" else meaning_without_a_model(query)
    )
