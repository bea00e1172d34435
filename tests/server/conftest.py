from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from servers import program, serving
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


@contextmanager
def served(store, people, *flags):
    with closing(open_store(store, create=True)) as ledger:
        issued = {
            key: tokens.issue(ledger, tokens.Caller(name=key.split()[0], role=role, tenant=tenant))
            for key, role, tenant in people
        }
    with (
        serving(*flags, "--store", store, "--rate", 10**6, "--max-runs", 1000) as url,
        httpx2.Client(base_url=f"{url}/v1/", timeout=60) as client,
    ):

        def send(who, path, body=None, **headers):
            headers |= {"Authorization": f"Bearer {issued.get(who, who)}"}
            return client.request(
                "GET" if body is None else "POST", path, json=body, headers=headers
            )

        yield SimpleNamespace(url=url, send=send, tokens=issued, store=store, markup=MARKUP)


@pytest.fixture(scope="session")
def serve():
    return served


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    write(folder / "docs" / "<b>notice.md", f"The notice period is 30 days {MARKUP}. Ask first.")
    write(folder / "docs" / "draft.md", "Status: draft\n\nThe notice period is a fortnight.")
    strict = write(folder / "strict.toml", CONFIG.replace('"docs" }', '"docs", approved = false }'))
    people = [(role, role, "ours") for role in ("user", "agent", "reviewer", "admin")]
    people += [("other", "user", "ours"), ("stranger", "admin", "theirs")]
    config = write(folder / "evigate.toml", CONFIG)
    with served(folder / "runs.db", people, "--config", config, "--what-if", strict) as running:
        yield running


class Visitor:
    """Someone at a browser."""

    def __init__(self, page):
        self.page = page

    def arrive(self, service, who, address=""):
        self.page.goto("about:blank")
        self.page.goto(f"{service.url}/#/{address}")
        self.page.evaluate("() => sessionStorage.clear()")
        self.page.reload()
        self.enter("Token", service.tokens[who])
        expect(self.page.get_by_role("link", name="Runs", exact=True)).to_be_visible()
        return self.page

    def enter(self, label, text):
        self.page.get_by_label(label, exact=True).first.fill(text)
        self.page.keyboard.press("Enter")

    def check_access_for_all(self):
        """By axe, in both themes, and at a phone's width."""
        for scheme, width in ("light", 1280), ("dark", 360):
            self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            self.page.set_viewport_size({"width": width, "height": 720})
            expect(self.page.locator("button:disabled")).to_have_count(0)
            found = Axe().run(self.page)
            assert not found.violations_count, found.generate_report()
            assert self.page.evaluate("() => document.documentElement.scrollWidth") <= width
        assert not self.page.evaluate(SMALL_TARGETS)
        self.page.set_viewport_size({"width": 1280, "height": 720})


SMALL_TARGETS = """() => [...document.querySelectorAll("button, nav a, td a, input, select, summary")]
    .filter((x) => x.offsetHeight && x.offsetHeight < 43).map((x) => x.outerHTML)"""


@pytest.fixture
def visitor():
    chromium, problems = program("chromium"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(timezone_id="Pacific/Kiritimati")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        expect.set_options(timeout=30_000)
        yield Visitor(page)
    assert not problems
