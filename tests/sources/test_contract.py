"""Every type of source reports a hit, nothing, a repeat and each failure in the same shape."""

import gzip
import json
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from servers import replying
from support import write

SOON = {"timeout": 1e-6}


def documents(_):
    write("docs/a.md", "The disk is full.")
    table = {"type": "documents", "path": "docs", "channel": "observation"}
    return table, {"timeout": lambda: SOON, "error": lambda: shutil.rmtree("docs")}


def logs(_):
    write("a.log", "2026-01-01 10:00:00 ERROR disk full\n" * 20_000)
    cut = gzip.compress(b"".join(b"2026-01-01 10:00:00 ERROR disk %d\n" % n for n in range(10**5)))
    breaks = {"timeout": lambda: SOON, "error": Path("a.log").unlink}
    return {"type": "logs", "path": "a.log"}, breaks | {
        "malformed": lambda: write("a.log", cut[:-999])
    }


def metrics(_):
    write("a.csv", "time,disk\n" + "".join(f"{1767225600 + n},{n}\n" for n in range(5000)))
    breaks = {"timeout": lambda: SOON, "error": Path("a.csv").unlink}
    return {"type": "metrics", "path": "a.csv"}, breaks | {
        "malformed": lambda: write("a.csv", "a\nb\n")
    }


def prometheus(stack):
    result = [{"metric": {}, "values": [[time.time() - 9, "1"]]}]
    server = SimpleNamespace(
        reply=(200, json.dumps({"status": "success", "data": {"result": result}}))
    )
    url = stack.enter_context(replying(lambda: server.reply))
    table = {"type": "metrics", "url": url, "queries": {"disk": "disk"}, "volatile": False}
    return table, {
        "timeout": lambda: SOON,
        "error": lambda: setattr(server, "reply", (403, "Forbidden")),
        "malformed": lambda: setattr(server, "reply", (200, "<html>Sign in</html>")),
    }


def sql(_):
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript("CREATE TABLE t (disk); INSERT INTO t VALUES ('full')")
    queries = {"disk": {"sql": "SELECT * FROM t"}, "zebra": {"sql": "SELECT * FROM t WHERE 0"}}
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    return {"type": "sql", "path": "a.db", "channel": "observation", "queries": queries}, {
        "timeout": lambda: {"timeout": 0.05, "queries": {"disk": {"sql": endless}}},
        "error": Path("a.db").unlink,
        "malformed": lambda: write("a.db", "this is no database" * 100),
    }


def python(_):
    mode = SimpleNamespace(now=lambda query: ["The disk is full."] * (query == "disk"))
    table = {
        "type": "python",
        "function": lambda query, top_k: mode.now(query),
        "channel": "observation",
    }
    return table, {
        "timeout": lambda: setattr(mode, "now", lambda _: time.sleep(1)) or {"timeout": 0.05},
        "error": lambda: setattr(mode, "now", lambda _: 1 / 0),
        "malformed": lambda: setattr(mode, "now", lambda _: None),
    }


@pytest.fixture(params=[documents, logs, metrics, prometheus, sql, python])
def source(request):
    with ExitStack() as stack:
        yield request.param(stack)


async def searcher(runtime, table):
    run = await runtime(sources={"it": table}).start("What is wrong?")
    gap = await run.open_gap(question="What is wrong?", kind="system_state")
    return lambda query: run.acquire(gap=gap.id, source="it", query=query)


async def test_hit_empty_and_duplicate(runtime, source):
    search = await searcher(runtime, source[0])
    hit, empty, again = await search("disk"), await search("zebra"), await search("disk")
    assert [(a.outcome, a.budget_left) for a in (hit, empty, again)] == [
        ("admitted", 2), ("no_result", 1), ("duplicate", 1),
    ]  # fmt: skip
    assert "disk" in hit.evidence[0].text and again.evidence == hit.evidence and not empty.evidence


@pytest.mark.parametrize("fault", ["timeout", "error", "malformed"])
async def test_a_failure_is_never_an_empty_result(runtime, source, fault):
    table, breaks = source
    if fault not in breaks:  # a folder has no reply: a file that is malformed is listed as unread
        write("docs/b.pdf", "not a PDF")
        assert (await (await searcher(runtime, table))("zebra")).unread[0].document == "b.pdf"
        return
    search = await searcher(runtime, table | (breaks[fault]() if fault == "timeout" else {}))
    breaks[fault]()
    attempt = await search("disk")
    causes = {
        "timeout": ["timeout"],
        "error": ["exception", "http_error"],
        "malformed": ["malformed_reply"],
    }
    assert (attempt.outcome, attempt.budget_left) == ("tool_failure", 2)
    assert attempt.cause in causes[fault]
