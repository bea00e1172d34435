from contextlib import closing
from types import SimpleNamespace

import httpx2
import pytest
from servers import serving
from support import write

from evigate.ledger.ledger import open_store
from evigate.server import tokens

CONFIG = """
agent.judge = "quote"
sources.docs = { type = "documents", path = "docs" }
facts.ill = { question = "Are you ill?", keywords = ["ill"] }
rules.care = { when = "ill", advice = "See a nurse." }
"""
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    write(folder / "docs" / "<b>notice.md", f"The notice period is 30 days {MARKUP}. Ask first.")
    write(folder / "docs" / "draft.md", "Status: draft\n\nThe notice period is a fortnight.")
    strict = write(folder / "strict.toml", CONFIG.replace('"docs" }', '"docs", approved = false }'))
    people = [(role, role, "ours") for role in ("user", "agent", "reviewer", "admin")]
    people += [("other", "user", "ours"), ("stranger", "admin", "theirs")]
    with closing(open_store(folder / "runs.db", create=True)) as ledger:
        issued = {
            n: tokens.issue(ledger, tokens.Caller(name=n, role=r, tenant=t)) for n, r, t in people
        }
    flags = [
        "--config",
        write(folder / "evigate.toml", CONFIG),
        "--store",
        folder / "runs.db",
        "--what-if",
        strict,
    ]
    with (
        serving(*flags, "--rate", 10**6, "--max-runs", 1000) as url,
        httpx2.Client(base_url=f"{url}/v1/", timeout=60) as client,
    ):

        def send(who, path, body=None, **headers):
            headers |= {"Authorization": f"Bearer {issued.get(who, who)}"}
            return client.request(
                "GET" if body is None else "POST", path, json=body, headers=headers
            )

        yield SimpleNamespace(
            url=url, send=send, tokens=issued, store=folder / "runs.db", markup=MARKUP
        )
