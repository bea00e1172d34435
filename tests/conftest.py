import json
import os
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from provider import Provider
from servers import Postgres

from evigate import Agent, Config, Runtime
from evigate.audit.replay import replay
from evigate.cli import run
from evigate.ledger.history import History
from evigate.ledger.ledger import open_store
from evigate.testing import ScriptedSource

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVIGATE_STORE", raising=False)


@pytest.fixture
def store(request, tmp_path):
    """SQLite, unless a test is marked with `on_every_store`."""
    if getattr(request, "param", "") == "postgres":
        return request.getfixturevalue("database_url")
    if getattr(request, "param", "") == "pgbouncer":
        return request.getfixturevalue("pooled_database")
    return str(tmp_path / "runs.db")


@pytest.fixture
def runtime(store, request):
    """Make runtimes on one real ledger. A source is a table, or a ScriptedSource, or its reply."""
    opened = []

    def make(*, judge="quote", sources=None, **config):
        tables = {name: _table(source) for name, source in (sources or {}).items()}
        loaded = Config.from_dict({"agent": {"judge": judge}, "sources": tables, **config})
        opened.append(Runtime(loaded, store=store))
        return opened[-1]

    yield make
    for each in opened:
        each.close()
    _every_run_replays(store, request)


def _table(source):
    if isinstance(source, list):
        source = ScriptedSource(source)
    return source.config() if isinstance(source, ScriptedSource) else source


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def invoke(*arguments):
        status = run([str(each) for each in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return invoke


@pytest.fixture
def provider(monkeypatch):
    with Provider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def agent(store, request):
    made = []

    def make(model, *, sources, judge="local", ask_user=None, agent=None, **config):
        tables = {name: _table(source) for name, source in sources.items()}
        loaded = Config.from_dict({"sources": tables, "agent": agent or {}, **config})
        made.append(Agent(loaded, model=model, judge=judge, store=store, ask_user=ask_user))
        return made[-1]

    yield make
    for each in made:
        each.close()
    _every_run_replays(store, request)


def _every_run_replays(file, request):
    """So each test of the kernel is a test of replay too."""
    if ("://" in file or os.path.exists(file)) and not request.node.get_closest_marker("damages"):
        with closing(open_store(file, create=False)) as store:
            for name in store.every_run():
                found = replay(History.load(store, name))
                assert found.matches, found


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


@pytest.fixture
def pooled_database(postgres, database_url):
    with postgres.pooled(database_url) as url:
        yield url
