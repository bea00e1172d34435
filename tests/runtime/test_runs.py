import asyncio
import time
from pathlib import Path

import pytest
from support import DOSE, STOP, found, knowledge_gap, on_every_store, settled

from evigate import SourceError, UsageError
from evigate.testing import ScriptedSource


async def attempt_on(runtime, function, **options):
    run = await runtime(
        sources={"guide": {"type": "python", "function": function, **options}}
    ).start("When?")
    await found(run, await knowledge_gap(run))
    return (await run.trace()).attempts[0]


async def hangs(query, top_k):
    await asyncio.sleep(60)


@pytest.mark.parametrize(
    ("function", "outcome", "cause"),
    [
        (lambda query, top_k: [], "no_result", None),
        (lambda query, top_k: (text for text in [DOSE]), "admitted", None),
        (lambda query, top_k: None, "tool_failure", "malformed_reply"),
        (lambda query, top_k: [{"document": "a"}], "tool_failure", "malformed_reply"),
        (lambda query, top_k: ["\ud800"], "tool_failure", "malformed_reply"),
        (lambda query, top_k: 1 / 0, "tool_failure", "exception"),
        (lambda query, top_k: exit(3), "tool_failure", "exception"),
        (lambda query, top_k: time.sleep(60), "tool_failure", "timeout"),
        (hangs, "tool_failure", "timeout"),
    ],
)
@on_every_store
async def test_empty_and_failed_are_never_confused(runtime, function, outcome, cause):
    attempt = await attempt_on(runtime, function, timeout=0.5)
    assert (attempt.outcome, attempt.cause) == (outcome, cause)


@pytest.mark.parametrize(
    ("error", "outcome", "retries"),
    [(ConnectionError(), "admitted", 1), (SourceError("busy", transient=True), "admitted", 1),
     (ValueError(), "tool_failure", 0)],
)  # fmt: skip
@on_every_store
async def test_only_a_transient_fault_is_retried_and_inside_one_attempt(
    runtime, error, outcome, retries
):
    attempt = await attempt_on(runtime, ScriptedSource(error, [DOSE]), retries=2)
    assert (attempt.outcome, attempt.retries, attempt.budget_after) == (outcome, retries, 2)


@on_every_store
async def test_a_secret_in_an_error_never_enters_the_ledger(runtime, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "hunter2hunter2")
    error = OSError("hunter2hunter2 at https://ann:s3cret@wiki/?api_key=abcd1234")
    assert "wiki" in (await attempt_on(runtime, ScriptedSource(error))).detail
    stored = b"".join(file.read_bytes() for file in Path().glob("runs.db*"))
    assert not any(secret in stored for secret in (b"hunter2", b"s3cret", b"abcd1234"))


@on_every_store
async def test_a_blocking_source_does_not_stall_the_loop(runtime):
    loop, freed = asyncio.get_running_loop(), asyncio.Event()

    def needs_the_loop(query, top_k):
        loop.call_soon_threadsafe(freed.set)
        asyncio.run_coroutine_threadsafe(freed.wait(), loop).result(5)
        return [DOSE]

    assert (await attempt_on(runtime, needs_the_loop)).outcome == "admitted"


@on_every_store
async def test_a_request_id_makes_a_retry_safe(runtime):
    guide = ScriptedSource([STOP])
    shared = runtime(sources={"guide": guide.config(volatile=True)})
    run = await shared.start("When?")
    asked = {"gap": (await knowledge_gap(run)).id, "source": "guide", "request_id": "one"}
    other = await shared.open(run.id)

    first, second = await asyncio.gather(
        *(each.acquire(query="a", **asked) for each in (run, other))
    )

    assert (first, len(guide.queries)) == (second, 1)
    with pytest.raises(UsageError, match="another command"):
        await run.acquire(query="b", **asked)


@on_every_store
async def test_a_run_goes_on_only_under_its_own_configuration(runtime):
    run, _ = await settled(runtime(sources={"guide": [STOP]}))
    with pytest.raises(UsageError, match=r"differs in budget\.attempts;"):
        await runtime(sources={"guide": [STOP]}, budget={"attempts": 60}).open(run.id)
    assert (
        await (await runtime(sources={"guide": [STOP]}).open(run.id)).trace() == await run.trace()
    )


@on_every_store
async def test_a_cancelled_run_has_no_outcome(runtime):
    run = await runtime().start("When?")
    await knowledge_gap(run)
    result = await run.cancel()
    assert (result.status, result.outcome, result.gaps[0].stop_reason) == (
        "cancelled",
        None,
        "cancelled",
    )


@pytest.mark.parametrize(
    "given", [{"subject": "\udcff"}, {"conversation": "a b"}, {"sensitive": [None]}]
)
@on_every_store
async def test_a_bad_opening_is_a_usage_error(runtime, given):
    with pytest.raises(UsageError, match=next(iter(given))):
        await runtime().start("When?", **given)
