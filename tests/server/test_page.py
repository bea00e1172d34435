from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import program


@pytest.fixture
def page():
    chromium, problems = program("chromium"), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        expect.set_options(timeout=30_000)
        yield page
    assert not problems


def enter(page, label, text):
    page.get_by_label(label, exact=True).first.fill(text)
    page.keyboard.press("Enter")


def test_ask_answer_and_see_why_with_markup_kept_as_text(cli, page, service):
    page.goto(service.url)
    enter(page, "Token", service.tokens["admin"])
    enter(page, "Ask a question", f"How long is the notice period? </script>{service.markup}")
    expect(page.get_by_text("Are you ill?")).to_be_visible()
    enter(page, "Your reply", "no")
    page.locator(".cite").first.click()
    expect(page.locator("dialog mark")).to_have_text(
        f"The notice period is 30 days {service.markup}."
    )
    expect(page.locator("dialog h2")).to_contain_text("<b>notice.md")
    page.keyboard.press("Escape")
    page.get_by_text("See why").click()
    expect(page.locator(".chain .node.bad")).to_contain_text("draft.md")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("cell", name="source not approved").first).to_be_visible()
    assert page.locator("img, b").count() == 0
    cli("trace", page.url.rpartition("/")[2], "--html", "run.html", "--store", service.store)
    page.goto(Path("run.html").absolute().as_uri())
    page.get_by_role("button", name="中文").click()
    expect(page.locator("h1")).to_contain_text(f"</script>{service.markup}")
    expect(page.get_by_text("决定过程")).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360


def test_an_escalation_is_reviewed_and_the_user_is_told(page, service):
    run = service.send("user", "runs?wait=30", {"question": "I am ill. What now?"}).json()["run_id"]
    page.goto(f"{service.url}/#/review")
    enter(page, "Token", service.tokens["reviewer"])
    expect(page.get_by_text("See a nurse.")).to_be_visible()
    page.get_by_label("Your answer").fill("Come in at ten.")
    enter(page, "Reason", "I phoned them.")
    expect(page.get_by_text("Nothing needs a reviewer.")).to_be_visible()
    assert "A reviewer says: Come in at ten." in service.send("user", f"runs/{run}").text
    page.get_by_role("link", name="Statistics").click()
    expect(page.locator(".bar", has_text="ESCALATE").first).to_be_visible()
