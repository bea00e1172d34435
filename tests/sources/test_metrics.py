import json
import time

import pytest
from servers import answers, free_port, program, replying, running
from support import observe, texts, wait_for, write

FILE = {"type": "metrics", "path": "a.csv"}


@pytest.mark.parametrize(
    "table",
    [
        "time,cpu\n2026-03-14 10:00,1.5\n2026-03-14 10:01,\n2026-03-14 10:02,2.5\n",
        "Export\n\nDate;Time;cpu\n14.03.2026;10:00;1,5\n14.03.2026;10:01;n/a\n14.03.2026;10:02;2,5\n",
        "ts\tname\tvalue\n1773482520\tcpu\t2.5\n1773482400\tcpu\t1.5\n1773482460\tcpu\tNaN\n1773482400\tmem\t9\n",
    ],
)
async def test_a_missing_value_is_not_zero(runtime, table):
    write("a.csv", table)
    found = texts(await observe(runtime, FILE, "cpu"))
    assert "cpu, 2026-03-14 10:00:00 – 10:02:00 (UTC): 2 points from 1.5 to 2.5, mean 2," in found
    assert "no number: 1" in found


async def test_a_decimal_comma_in_one_column_tells_how_to_read_the_others(runtime):
    write("a.csv", "time;cpu;requests\n2026-03-14 10:00;1,5;1.200\n")
    assert "from 1,200 to 1,200" in texts(await observe(runtime, FILE, "requests"))


async def test_a_window_without_points_is_no_data(runtime):
    write("a.csv", "time,cpu\n2026-03-14 10:00,1\n")
    attempt = await observe(runtime, FILE, since="11:00")
    assert (attempt.outcome, attempt.cause) == ("no_result", "no_data")


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    remote = f"remote_read: [{{url: 'http://127.0.0.1:{free_port()}', read_recent: true, required_matchers: {{far: away}}}}]"
    flags = [
        f"--config.file={write(folder / 'p.yml', remote)}",
        f"--storage.tsdb.path={folder}/data",
    ]
    with running(program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"):
        wait_for(lambda: answers(f"http://127.0.0.1:{port}/-/ready"))
        yield {"type": "metrics", "url": f"http://127.0.0.1:{port}"}


@pytest.mark.parametrize(
    ("query", "outcome", "cause", "said"),
    [
        ("vector(42)", "admitted", None, "from 42 to 42"),
        ("no_such_metric", "no_result", "no_data", ""),
        ("vector(0) / 0", "no_result", "no_data", ""),
        ("sum(((", "tool_failure", "bad_query", ""),
        ('vector(1) or x{far="away"}', "admitted", "partial_reply", "may be partial"),
        ('x{far="away"}', "tool_failure", "partial_reply", ""),
    ],
)
async def test_a_real_prometheus(runtime, prometheus, query, outcome, cause, said):
    attempt = await observe(runtime, prometheus, query)
    assert (attempt.outcome, attempt.cause) == (outcome, cause) and said in texts(attempt)


async def test_with_named_queries_no_other_can_be_run(runtime, prometheus):
    attempt = await observe(
        runtime, prometheus | {"queries": {"load": "vector(7)"}}, "vector(42) load"
    )
    assert "from 7 to 7" in texts(attempt) and "42 to" not in texts(attempt)


async def test_a_server_error_is_retried_inside_one_attempt(runtime):
    result = [{"metric": {}, "values": [[time.time() - 5, "1"]]}]
    replies = [(503, "busy"), (200, json.dumps({"status": "success", "data": {"result": result}}))]
    with replying(lambda: replies.pop(0)) as url:
        attempt = await observe(runtime, {"type": "metrics", "url": url, "retries": 1}, "up")
    assert (attempt.outcome, attempt.budget_left) == ("admitted", 2)


def test_a_password_in_an_address_stays_out_of_the_ledger(cli):
    with replying(lambda: (403, "Forbidden")) as url:
        done = cli(
            "ask",
            "What is wrong?",
            "--judge",
            "quote",
            "--metrics",
            url.replace("//", "//ann:hunter22@"),
        )
    assert "an HTTP error" in done.out and "hunter22" not in done.err + cli("export", "last").out


@pytest.mark.parametrize("offset", range(0, 360, 90))
async def test_a_short_outage_in_a_long_window_is_seen(runtime, prometheus, offset):
    began = round(time.time()) - 7200 + offset
    outage = f"(vector(time()) < bool {began}) + (vector(time()) >= bool {began + 180})"
    found = texts(await observe(runtime, prometheus, outage, since="24h"))
    assert "from 0 to 1" in found and "sampled every 30 s" in found


@pytest.mark.parametrize("minutes", [1, 3, 20])
async def test_an_outage_ends_when_it_is_over(runtime, minutes):
    rows = (f"{1773482400 + 60 * at},{int(not 180 <= at < 180 + minutes)}" for at in range(240))
    write("a.csv", "\n".join(["time,up", *rows]))
    end = f" – 13:{minutes - 1:02}:00" if minutes > 1 else ""
    assert f"2026-03-14 13:00:00{end}, reaching 0" in texts(await observe(runtime, FILE, "up"))


@pytest.mark.parametrize(
    ("cells", "said"),
    [(["1", "about 2", "3"], "2 points from 1 to 3"), (["1", "ca 2", "ca 3"], "'cpu' has words")],
)
async def test_no_column_is_dropped_in_silence(runtime, cells, said):
    rows = (f"2026-03-14 10:0{at},{cell},7" for at, cell in enumerate(cells))
    write("a.csv", "\n".join(["time,cpu,load", *rows]))
    assert said in texts(await observe(runtime, FILE, "*"))
