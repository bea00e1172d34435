"""Real servers on loopback. Where one is not installed its tests are skipped, except in CI."""

import contextlib
import glob
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import pytest
from support import EVIGATE, wait_for


def program(name, *places):
    found = shutil.which(name) or next(
        (p for each in places for p in sorted(glob.glob(each))), None
    )
    if not found:
        stop = pytest.fail if os.environ.get("EVIGATE_REQUIRE_SERVERS") else pytest.skip
        stop(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def answers(url):
    try:
        with urllib.request.urlopen(url, timeout=2):
            return True
    except OSError as error:
        getattr(error, "close", lambda: None)()
        return False


@contextlib.contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(each) for each in command], **quiet | options) as process:
        try:
            yield process
        finally:
            process.kill()


class Postgres:
    def __init__(self):
        self.bin = os.path.dirname(
            os.path.realpath(program("initdb", "/usr/lib/postgresql/*/bin/initdb"))
        )
        self.folder, self.port, self.made = tempfile.mkdtemp(), free_port(), 0
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        setup = [
            f"{self.bin}/initdb",
            "-D",
            self.folder,
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(setup, user=self.user, cwd="/", check=True, capture_output=True)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [f"{self.bin}/postgres", "-D", self.folder, "-p", str(self.port), "-h", "127.0.0.1", "-k", ""],
            user=self.user, cwd="/", stderr=subprocess.DEVNULL,
        )  # fmt: skip
        wait_for(self._ready)

    def _ready(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def crash(self):
        self.process.send_signal(signal.SIGQUIT)  # no checkpoint: it recovers at its next start
        self.process.wait()

    def url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        self.made += 1
        with psycopg.connect(self.url("postgres"), autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE test{self.made}")
        return self.url(f"test{self.made}")

    @contextlib.contextmanager
    def pooled(self, url):
        """The same database behind PgBouncer, which forgets all that a session set after each transaction."""
        port = free_port()
        settings = os.path.join(self.folder, f"pooler{port}.ini")
        with open(settings, "w") as file:
            file.write(
                f"[databases]\n* = host=127.0.0.1 port={self.port} user=test\n[pgbouncer]\n"
                f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
                "pool_mode = transaction\ndefault_pool_size = 2\n"
                "server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
            )
        with running(program("pgbouncer", "/usr/sbin/pgbouncer"), settings, user=self.user):
            wait_for(lambda: listens(port))
            yield url.replace(f":{self.port}/", f":{port}/")

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


def replying(reply):
    """A stand-in HTTP server. `reply()` gives a status and a body."""
    return imitating(lambda *request: reply())


@contextlib.contextmanager
def imitating(service):
    """`service(path, body, headers)` gives a status, and a body as text or as data."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            is_json = "json" in (self.headers["Content-Type"] or "")
            status, body = service(self.path, json.loads(sent) if is_json else sent, self.headers)
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def serving(*flags, port=None):
    """`evigate serve` in a process of its own."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    with running(*EVIGATE, "serve", "--port", port, *flags, stderr=None):
        wait_for(lambda: answers(f"{url}/v1/health"))
        yield url
