"""A mock of an OpenAI-compatible server on loopback. It has chat completions and nothing else."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(text, finish="stop", **more):
    return _completion({"content": text, **more}, finish)


def calls(*pairs, finish="tool_calls", text=None):
    """`{E1.1}` in an argument gets the run's tag."""
    made = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": args if isinstance(args, str) else json.dumps(args),
            },
        }
        for n, (name, args) in enumerate(pairs)
    ]
    return _completion({"content": text, "tool_calls": made}, finish)


def fails(status, message, **headers):
    return status, {"error": {"message": message}}, headers


def _completion(message, finish):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
    usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
    return (
        200,
        {
            "id": "x",
            "object": "chat.completion",
            "created": 1,
            "model": "mock",
            "choices": [choice],
            "usage": usage,
        },
        {},
    )


def _as_events(completion):
    """A word at a time."""
    (choice,) = completion["choices"]
    words = re.findall(r"\S+\s*", choice["message"]["content"] or "")
    made = enumerate(choice["message"].get("tool_calls", ()))
    deltas = [{"role": "assistant"}, *({"content": word} for word in words)]
    deltas += [{"tool_calls": [call | {"index": at}]} for at, call in made]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    about = completion | {"object": "chat.completion.chunk", "usage": None}
    events = (json.dumps(about | {"choices": [one]}) for one in choices)
    return "".join(f"data: {event}\n\n" for event in (*events, "[DONE]")).encode()


CUT, HANG = "cut", "hang"


class Provider(ThreadingHTTPServer):
    """Gives `replies` in turn, and then repeats the last. A function is given the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.released = [], [], threading.Event()
        self.keys = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
        server = self.server
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        server.requests.append(json.loads(raw))
        server.keys.append(self.headers["Authorization"])
        if callable(reply):
            reply = reply(json.loads(raw))
        if reply == HANG:
            server.released.wait(60)
        if reply in (CUT, HANG):
            return
        status, body, headers = (
            reply if self.path == "/v1/chat/completions" else fails(404, "no such route")
        )
        tag = re.search(r"U1-(\w{6})", raw)
        data = re.sub(r"\{([EU][\d.]+)\}", rf"\1-{tag and tag[1]}", json.dumps(body)).encode()
        if status == 200 and json.loads(raw).get("stream"):
            data, headers = _as_events(body), {"Content-Type": "text/event-stream"}
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            "retry-after-ms": 1,
            **headers,
        }.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
