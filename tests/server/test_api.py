import asyncio
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx2
from servers import free_port, serving
from support import one_clear_line, wait_for, write

from evigate.kernel.commands import COMMANDS

QUESTION = {"question": "How long is the notice period?"}
OPERATORS = {"reviewer", "admin"}
FOR_OPERATORS = ("trace", "conversation", "replay", "stats", "metrics", "cases", "transcripts")
ACTORS = {"user": "user", "agent": "model", "reviewer": "reviewer", "admin": "host"}


def test_every_route_for_each_role_and_another_tenant(service):
    routes = [
        (path, method)
        for path, each in service.send("admin", "openapi.json").json()["paths"].items()
        for method in each
    ]
    assert len(routes) == 16 + len(COMMANDS)
    runs = {}
    for path, method in routes:
        name = path.rpartition("/")[2]
        allowed = {
            role
            for role, actor in ACTORS.items()
            if name not in COMMANDS or actor in COMMANDS[name].callers
        }
        allowed |= {"reviewer"} if name == "answer" else set()  # in a run of their own
        allowed = OPERATORS if name in FOR_OPERATORS else allowed
        for who in (*ACTORS, "other", "stranger", "nobody"):
            owner = who if who in ACTORS else "user"
            if owner not in runs:
                runs[owner] = service.send(owner, "runs?wait=9", QUESTION).json()["run_id"]
            run = runs[owner]
            reply = service.send(
                who,
                path.removeprefix("/v1/").format(run_id=run, evidence_id="none"),
                {} if method == "post" else None,
            )
            role = {"other": "user", "stranger": "admin"}.get(who, who)
            expected = (
                401
                if who == "nobody"
                else 404
                if who not in ACTORS and "run_id" in path
                else 403
                if role not in allowed
                else 404
                if "evidence_id" in path
                else None
            )
            if expected and name != "health":
                assert (reply.status_code, reply.headers["content-type"]) == (
                    expected,
                    "application/problem+json",
                ), (path, who)
            else:
                assert reply.status_code in (200, 201, 202, 409, 422), (path, who, reply.text)


def test_a_user_sees_only_their_own_runs_and_no_operators_text(service):
    opening = QUESTION | {"conversation": "shared"}
    flagged = service.send(
        "other", "runs?wait=9", {"question": "I am ill.", "conversation": "shared"}
    ).json()
    run = service.send("user", "runs?wait=9", opening).json()
    assert (flagged["outcome"], run["text"]) == ("ESCALATE", "Are you ill?")
    service.send("user", f"runs/{run['run_id']}/answer", {"text": "no"})
    seen = service.send("user", f"runs/{run['run_id']}?wait=9")
    assert "30 days" in seen.text and "fortnight" not in seen.text
    assert "fortnight" in service.send("reviewer", f"runs/{run['run_id']}/trace").text
    counts = [
        len(service.send(who, "runs?conversation=shared").json()["runs"])
        for who in ("user", "admin", "stranger")
    ]
    assert counts == [1, 2, 0]
    first = service.send("admin", "runs?conversation=shared&limit=1").json()
    second = service.send(
        "admin", "runs?" + str(httpx2.QueryParams(conversation="shared", cursor=first["next"]))
    ).json()
    assert [each["run_id"] for each in first["runs"] + second["runs"]] == [
        run["run_id"],
        flagged["run_id"],
    ]
    assert service.send("user", "runs", QUESTION | {"subject": "other"}).status_code == 403
    assert not any(
        token.encode() in file.read_bytes()
        for token in service.tokens.values()
        for file in service.store.parent.glob("runs.db*")
    )


def test_an_agent_drives_a_run_and_retries_are_safe(service):
    key, new = {"Idempotency-Key": "k"}, QUESTION | {"driven_by": "client"}
    run, again = (service.send("agent", "runs", new, **key).json()["run_id"] for _ in range(2))
    assert (
        run == again
        and service.send("agent", "runs", {"question": "Other?"}, **key).status_code == 422
    )
    service.send(
        "agent",
        f"runs/{run}/open_gap",
        QUESTION | {"kind": "external_knowledge", "rationale": "Asked."},
    )
    search = {"gap": "G1", "source": "docs", "query": "notice"}
    assert (
        len({service.send("agent", f"runs/{run}/acquire", search, **key).text for _ in range(2)})
        == 1
    )
    result = service.send("agent", f"runs/{run}/conclude", {"claims": [{"text": "Pigs fly."}]})
    assert result.json()["usage"]["attempts"] == 1 and "Pigs" not in result.text
    stream = service.send("agent", f"runs/{run}/events").text
    ids = re.findall(r"id: (\d+)", stream)
    rest = service.send("agent", f"runs/{run}/events", **{"Last-Event-ID": ids[0]}).text
    assert "Searching docs" in stream and re.findall(r"id: (\d+)", rest) == ids[1:]


def test_it_is_safe_by_default(cli, service):
    assert service.send("admin", "runs", Host="other.example").status_code == 403
    assert service.send("admin", "runs", QUESTION, Origin="http://other.example").status_code == 403
    assert service.send("admin", "runs", {"question": "x" * 400_000}).status_code == 413
    assert service.send("admin", "runs", QUESTION | {"docs": "docs"}).status_code == 422
    write("docs/a.md", "Text.")
    one_clear_line(cli("serve", "--docs", "docs", "--host", "0.0.0.0"), "needs tokens")
    token = cli("token", "ann").out.strip()
    with serving("--docs", "docs", "--rate", 2) as url:

        def status():
            return httpx2.get(
                f"{url}/v1/me", headers={"Authorization": f"Bearer {token}"}
            ).status_code

        assert status() == 200 and 429 in [status() for _ in range(5)]
        cli("token", "ann", "--revoke")
        assert status() == 401


def test_schemathesis_finds_no_server_error(service):
    run = service.send("admin", "runs", QUESTION | {"driven_by": "client"}).json()["run_id"]
    write("schemathesis.toml", f'[parameters]\nrun_id = "{run}"\nwait = 0')
    done = subprocess.run(
        [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/v1/openapi.json", "--checks", "not_a_server_error",
         "-H", f"Authorization: Bearer {service.tokens['admin']}", "--max-examples", "15", "--seed", "1", "--phases", "fuzzing",
         "--exclude-path-regex", "events"],
        capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout[-3000:]


SLOW = """
import pathlib, time

def search(query, top_k):
    with open("calls", "a") as calls:
        calls.write(query + "\\n")
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    return "The notice period is 30 days."
"""


def slow_source():
    write("tools.py", SLOW)
    write(
        "evigate.toml",
        'agent.judge = "quote"\nbudget.attempts = 2\nsources.slow = { type = "python", function = "tools:search", timeout = 99 }',
    )
    calls = write("calls", "")
    return lambda: len(calls.read_text().splitlines())


async def test_fifty_clients_on_a_source_that_blocks(cli):
    calls = slow_source()
    with serving("--max-runs", 50) as url:
        async with httpx2.AsyncClient(base_url=f"{url}/v1/", timeout=90) as client:
            asking = asyncio.gather(
                *(client.post("runs?wait=60", json=QUESTION) for _ in range(50))
            )
            deadline = time.monotonic() + 60
            while calls() < 50 and time.monotonic() < deadline:
                assert (await client.get("health")).status_code == 200  # while the searches hang
            assert (await client.post("runs", json=QUESTION)).status_code == 429
            Path("go").touch()
            results = [each.json() for each in await asking]
    assert [(r["usage"]["attempts"], len(r["claims"])) for r in results] == [(1, 1)] * 50
    assert calls() == 50 and cli("verify").status == 0


def test_a_run_in_flight_survives_a_kill():
    calls, port = slow_source(), free_port()
    with serving(port=port) as url:
        run = httpx2.post(f"{url}/v1/runs", json=QUESTION).json()["run_id"]
        wait_for(calls)
    Path("go").touch()
    with serving(port=port):
        result = httpx2.get(f"{url}/v1/runs/{run}?wait=60", timeout=70).json()
    assert "30 days" in result["text"] and result["usage"]["attempts"] == calls() == 2
