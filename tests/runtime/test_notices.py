"""Whatever waits for a person is told to a callback, and to a webhook on loopback."""

import base64
import hmac
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from evigate import Config, Runtime, UsageError

KEY = b"a key of thirty-two bytes, about"


def send(key, to: str):
    if to == "nowhere":
        raise TimeoutError
    return "sent"


def config(**more):
    actions = {"send": {"function": send, "approval": "reviewer"}}
    return Config.from_dict({"agent": {"judge": "quote"}, "actions": actions, **more})


@pytest.fixture
def receiver(monkeypatch):
    """It answers with `statuses` in turn, and then with 204."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.end_headers()
            server.posts.put((self.headers, body))

        def log_message(self, *args):
            pass

    monkeypatch.setenv("HOOK_SECRET", f"whsec_{base64.b64encode(KEY).decode()}")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.posts = [], queue.Queue()
        url = f"http://127.0.0.1:{server.server_port}/hook"
        server.table = {"url": url, "secret_env": "HOOK_SECRET", "first_pause": 0.01}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_the_callback_hears_of_each_wait_once(store):
    heard = []
    async with Runtime(config(), store=store, on_waiting=heard.append) as runtime:
        run = await runtime.start("Send it.")
        asked = await run.act(action="send", args={"to": "nowhere"})
        await run.act(action="send", args={"to": "nowhere"})
        await run.approve(action=asked.id, by="ann")
        await run.conclude()
        await (await runtime.open(run.id)).result()
    assert [(wait.kind, wait.id, wait.waits_for) for wait in heard] == [
        ("approval", asked.id, "reviewer"),
        ("unknown_write", asked.id, "reviewer"),
    ]


async def test_it_hears_of_an_escalation(store):
    heard, facts = [], {"numb": {"question": "Is it numb?"}}
    flagged = config(facts=facts, rules={"nerve": {"when": "numb"}})
    async with Runtime(flagged, store=store, on_waiting=heard.append) as runtime:
        run = await runtime.start("May I go on?")
        (gap,) = (await run.result()).gaps
        await run.ask_user(gap=gap.id, question="Is it numb?")
        await run.answer(text="yes")
        assert (await run.conclude()).outcome == "ESCALATE"
    assert [(wait.kind, wait.id) for wait in heard] == [("escalation", run.id)]


async def test_a_callback_that_raises_is_logged_and_the_run_waits(store, caplog):
    async with Runtime(config(), store=store, on_waiting=lambda wait: 1 / 0) as runtime:
        run = await runtime.start("Send it.")
        assert (await run.act(action="send", args={"to": "Bo"})).status == "awaiting_approval"
    assert "on_waiting failed" in caplog.text


async def test_the_webhook_is_signed_is_retried_and_holds_no_words(store, receiver, cli):
    receiver.statuses = [503, 429]
    async with Runtime(config(webhook=receiver.table), store=store) as runtime:
        run = await runtime.start("Send my diagnosis to Gwendolyn.")
        await run.act(action="send", args={"to": "Gwendolyn"})
    posts = [receiver.posts.get(timeout=30) for _ in range(3)]
    assert len({headers["webhook-id"] for headers, _ in posts}) == 1
    for headers, body in posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        assert headers["webhook-signature"] == f"v1,{signature}"
        assert json.loads(body)["run_id"] == run.id and b"Gwendolyn" not in body
    assert "/hook" not in cli("export", run.id, "--store", store).out


def test_a_missing_secret_shows_at_the_start(store, receiver, monkeypatch):
    monkeypatch.delenv("HOOK_SECRET")
    with pytest.raises(UsageError, match="HOOK_SECRET"):
        Runtime(config(webhook=receiver.table), store=store)
