import gzip
import random

import pytest
from support import observe, texts, write

from evigate.sources.logs import stream
from evigate.sources.logs.bulk import Bulk

LOG = {"type": "logs", "path": "a.log", "year": 2026}


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-14 15:04:05,123 ERROR [main] disk full",
        "2026-03-14T23:04:05.000+08:00 [error] disk full",
        "2026/03/14 15:04:05 [error] 12#0: disk full",
        "[Sat Mar 14 15:04:05.123456 2026] [core:error] [pid 1] disk full",
        "<11>Mar 14 15:04:05 host app[3]: disk full",
        "E0314 15:04:05.123456   12 main.go:4] disk full",
        "03-14 15:04:05.811  1702  2395 E Storage: disk full",
        "26/03/14 15:04:05 ERROR Executor: disk full",
        "260314 150405 148 ERROR dfs: disk full",
        "Mar 14, 2026 3:04:05 PM SEVERE: disk full",
        "14.03.2026 15:04:05 | Error | disk full",
        "2026年3月14日 15:04:05 [错误] disk full",
        "ERROR 2026-03-14 15:04:05 disk full",
        "a.log.2026-04-01_00:00:00 2026-03-14 15:04:05.008 25746 ERROR disk full",
        '10.0.0.1 - - [14/Mar/2026:08:04:05 -0700] "GET /disk HTTP/1.1" 503 12',
        '{"due": "2030-01-01 00:00:00", "time": 1773500645000, "level": 50, "msg": "disk full"}',
        '{"@timestamp": "2026-03-14T15:04:05Z", "log": {"level": "ERROR"}, "message": "disk full"}',
        'ts=2026-03-14T15:04:05Z level=error msg="disk full"',
    ],
)
async def test_layouts(runtime, line):
    write("a.log", f"{line}\n{line}\n")
    found = texts(await observe(runtime, LOG, "DISK", level="error"))
    assert "2 × ERROR" in found and "When: 2026-03-14 15:04:05\n" in found


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda t: t.encode("utf-16"),
        lambda t: gzip.compress(t.replace("\n", "\r\n").encode()),
    ],
)
async def test_a_word_in_a_stack_trace_finds_its_record(runtime, saved):
    trace = (
        "2026-03-14 10:00:01 ERROR failed\njava.io.IOException: no\n\tat Disk.write(Disk.java:4)\n"
    )
    write("a.log", saved(f"2026-03-14 10:00:00 INFO up\n{trace}2026-03-14 10:00:02 INFO up\n"))
    attempt = await observe(runtime, LOG, "disk.write")
    assert attempt.evidence[1].locator.lines == (2, 4) and "IOException" in texts(attempt)


async def test_counts_are_exact_across_blocks_and_say_when_cut(runtime):
    kinds = ["alpha", "beta", "gamma", "delta", "omega", "sigma"]
    lines = (
        f"2026-03-14 {n // 3600:02}:{n // 60 % 60:02}:{n % 60:02} WARN {kinds[n % 6]} job {n}\n  at x\n"
        for n in range(60_000)
    )
    write("a.log", "".join(lines))
    found = texts(await observe(runtime, LOG, "job"))
    assert "60,000 records" in found and "10,000 × WARNING alpha job <*>" in found
    assert "Cut: only 4 patterns are shown, and 20,000 records are not" in found
    late = texts(await observe(runtime, LOG, "alpha", since="16:00", until="16:00:59"))
    assert "10 records" in late and "Line 115201:" in late


async def test_assumptions_are_shown_and_secrets_are_not(runtime):
    write("a.log", "Dec 10 06:55:46 host app: login password=hunter22\n")
    found = texts(await observe(runtime, LOG))
    assert "the year is 2026; times without a zone are in UTC" in found and "hunter22" not in found


async def test_a_time_that_the_log_does_not_cover_is_no_data(runtime):
    write("a.log", "2026-03-14 10:00:00 INFO up\n")
    attempt = await observe(runtime, LOG, since="2026-04-01")
    assert (attempt.outcome, attempt.cause) == ("no_result", "no_data")
    assert (await observe(runtime, LOG, since="teatime")).cause == "bad_query"


@pytest.mark.parametrize("query", ["*", "disk", "DISK full", "error 502", "Trace", "été"])
@pytest.mark.parametrize("window", [{}, {"since": "2026-03-14 10:20", "until": "2026-03-14 10:40"}])
async def test_counting_in_bulk_agrees_with_reading_each_record(
    runtime, monkeypatch, query, window
):
    chance = random.Random(0)
    stamps = ["2026-03-14 10:{}:{},{}", "2026-03-14T10:{}:{}.{}+00:00", "h{2} Mar 14 10:{0}:{1}"]
    messages = ["ERROR disk {} full", "INFO Disk ok", "ERROR status {}", "WARN ÉTÉ {}"]
    endings = ["\n"] * 9 + ["\n\n", "\nTraceback:\n  disk full\nOSError: no\n"]
    records = (
        chance.choice(stamps).format(*(chance.randrange(10, end) for end in (60, 60, 120)))
        + f" {chance.choice(messages).format(chance.randrange(500, 504))}{chance.choice(endings)}"
        for _ in range(1500)
    )
    write("a.log", "".join(records))
    monkeypatch.setattr(stream, "BLOCK", 4000)
    in_bulk = texts(await observe(runtime, LOG, query, **window))
    monkeypatch.setattr(Bulk, "count", lambda self, lines, hit, wanted: hit.nonzero()[0])
    assert "records" in in_bulk and in_bulk == texts(await observe(runtime, LOG, query, **window))
