"""Asking, in a real browser."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import ROOT, write

PEOPLE = [("ann", "user", "default"), ("bob", "user", "default"), ("rita", "reviewer", "default")]
GUIDE = """# Office

## Parking

Cars park behind the warehouse.

## Dogs

Dogs are welcome on Fridays [1] only.

## Bicycles

Bicycles go in the cellar.

## Fire

What to do in a fire:

1. Pull the alarm.
1. Close the windows.
1. Meet in the yard.
"""


@pytest.fixture(scope="module")
def handbook(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handbook")
    docs = [
        "--docs",
        ROOT / "examples/handbook",
        "--docs",
        write(folder / "office" / "guide.md", GUIDE).parent,
    ]
    with serve(folder / "runs.db", PEOPLE, *docs) as running:
        yield running


def test_ask_answer_and_see_why_with_markup_kept_as_text(cli, visitor, service):
    page = visitor.arrive(service, "admin")
    visitor.enter("Ask a question", f"How long is the notice period? </script>{service.markup}")
    expect(page.get_by_text("Are you ill?")).to_be_visible()
    visitor.enter("Your reply", "no")
    page.locator(".cite").first.click()
    expect(page.locator("dialog mark")).to_have_text(
        f"The notice period is 30 days {service.markup}."
    )
    expect(page.locator("dialog h2")).to_contain_text("<b>notice.md")
    page.keyboard.press("Escape")
    page.get_by_text("See why").click()
    expect(page.locator(".chain .node.bad")).to_contain_text("draft.md")
    expect(page.locator("dl")).to_contain_text("intact")
    expect(page.locator("section", has_text="The judge's rulings")).to_contain_text("supports")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("cell", name="source not approved").first).to_be_visible()
    assert page.locator("img, b").count() == 0
    visitor.check_access_for_all()
    cli("trace", page.url.rpartition("/")[2], "--html", "run.html", "--store", service.store)
    page.get_by_role("link", name="Back").click()
    expect(page.locator(".turn")).to_contain_text(["How long", "Are you ill?", "no"])
    page.goto(Path("run.html").absolute().as_uri())
    page.get_by_role("button", name="中文").click()
    expect(page.locator("h1")).to_contain_text(f"</script>{service.markup}")
    expect(page.get_by_text("决定过程")).to_be_visible()
    page.locator(".cite").first.click()
    expect(page.locator("dialog mark")).to_be_visible()


def test_a_waiting_run_is_answered_on_its_own_page_by_keyboard(visitor, service):
    run = service.send(
        "user", "runs?wait=30", {"question": "How long is the notice period?"}
    ).json()
    page = visitor.arrive(service, "user", f"runs/{run['run_id']}")
    visitor.check_access_for_all()
    for _ in range(3):  # Back, Yes, No
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="No", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".badge")).to_contain_text("Answered")
    assert "AUTO" not in page.content()


def test_conversations_are_listed_and_none_is_cut_short(visitor, handbook):
    for number in range(22):
        handbook.send(
            "bob", "runs?wait=30", {"question": "Thanks" + "!" * number, "conversation": "a.b"}
        )
    page = visitor.arrive(handbook, "bob")
    visitor.enter("Ask a question", "Where do bicycles go?")
    expect(page.locator(".answer")).to_contain_text("cellar")
    expect(page).to_have_title("Where do bicycles go? · evigate")
    expect(page.locator(".conversations li")).to_contain_text(["Where do bicycles go?", "Thanks"])
    page.locator(".conversations li a").last.click()
    expect(page.locator(".exchange")).to_have_count(20)
    expect(page.locator(".exchange h2").last).to_be_in_viewport()
    page.get_by_role("button", name="Show earlier turns").click()
    expect(page.locator(".exchange h2")).to_have_text(["Thanks" + "!" * n for n in range(22)])
    page.get_by_role("link", name="New conversation").click()
    expect(page.locator(".exchange")).to_have_count(0)
    assert handbook.send("rita", "conversations").json()["conversations"] == []


def test_a_citation_opens_in_its_surroundings_and_a_documents_own_mark_is_text(visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    visitor.enter("Ask a question", "When are dogs welcome?")
    answer = page.locator(".answer p").first
    expect(answer).to_have_text("Dogs are welcome on Fridays [1] only. [1]")
    answer.get_by_role("button").click()  # there is just one
    expect(page.locator("dialog")).to_contain_text(re.compile("warehouse.*Fridays.*cellar"))
    expect(page.locator("dialog mark")).to_contain_text("Dogs are welcome")
    expect(page.locator("dialog h3")).to_contain_text(["Parking", "Dogs", "Bicycles"])
    visitor.check_access_for_all()


def test_a_list_is_numbered_as_its_document_shows_it(visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    visitor.enter("Ask a question", "What to do in a fire?")
    expect(page.locator(".exchange")).to_contain_text(
        re.compile(r"1\. Pull.*2\. Close.*3\. Meet", re.S)
    )


def test_enter_that_picks_chinese_characters_sends_nothing(visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    browser = page.context.new_cdp_session(page)
    browser.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    page.keyboard.press("Enter")
    browser.send("Input.insertText", {"text": "你好"})
    as_in_safari = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    browser.send("Input.dispatchKeyEvent", as_in_safari)
    page.keyboard.type("!")
    page.keyboard.press("Enter")
    expect(page.locator(".exchange h2")).to_have_text("你好!")
    assert len(sent) == 1


def test_a_mark_becomes_a_case(cli, visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    visitor.enter("Ask a question", "How long is a sabbatical?")
    page.locator(".near", has_text="25 days").get_by_role("button", name="This answers it").click()
    visitor.enter("Ask a question", "How much can I spend on a hotel?")
    expect(page.locator(".answer").last).to_contain_text("180 euros")
    page.get_by_role("button", name="Right").last.click()
    expect(page.locator("[aria-pressed=true]")).to_have_count(3)
    visitor.check_access_for_all()
    assert handbook.send("rita", "cases").text == ""
    run = handbook.send("ann", "runs?limit=1").json()["runs"][0]["run_id"]
    assert (
        handbook.send("ann", f"runs/{run}/mark", {"verdict": "right", "confirm": True}).status_code
        == 409
    )

    visitor.arrive(handbook, "rita", "marks")
    page.get_by_label("Words that the right answer holds").first.fill("25 days")
    visitor.check_access_for_all()
    for left in 1, 0:
        page.get_by_role("button", name="Confirm", exact=True).first.click()
        expect(page.get_by_role("button", name="Confirm", exact=True)).to_have_count(left)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    download.value.save_as("cases.jsonl")
    cases = list(map(json.loads, Path("cases.jsonl").read_text().splitlines()))
    assert [case["expect"] for case in cases] == [
        {"answers": ["25 days"]},
        {"answers": ["Hotel stays are reimbursed up to 180 euros per night."]},
    ]
    assert (
        cli("export", "--marked", "--store", handbook.store).out == Path("cases.jsonl").read_text()
    )
    scored = cli("eval", "cases.jsonl", "--docs", ROOT / "examples/handbook").out
    assert re.findall(r"✗ (.*) \(", scored) == [f"{cases[0]['id']}: it declined"]
    assert handbook.send("ann", f"runs/{run}/mark", {"verdict": "wrong"}).status_code == 409
    assert cli("replay", run, "--store", handbook.store).status == 0
    cli("erase", run, "--store", handbook.store)
    assert "hotel" not in handbook.send("rita", "cases").text


def test_logs_are_lines_and_a_series_is_a_plot(visitor, serve):
    with serve("runs.db", PEOPLE, "--config", ROOT / "examples/incident/evigate.toml") as service:
        page = visitor.arrive(service, "ann")
        visitor.enter("Ask a question", "What went wrong with checkout around 14:10?")
        expect(page.locator("code.line", has_text="PoolTimeout")).to_be_visible()
        expect(page.locator(".plot")).to_have_count(3)
        expect(page.locator(".plot rect")).to_have_count(2)
        expect(page.locator(".exchange h2")).to_be_in_viewport()
        visitor.check_access_for_all()


def test_a_bad_token_and_a_fault_are_explained_in_the_readers_language(cli, visitor, handbook):
    page = visitor.page
    token = cli("token", "cara", "--store", handbook.store).out.strip()
    page.goto(handbook.url)
    visitor.enter("Token", "“secret”")
    expect(page.get_by_role("alert")).to_contain_text("That is not a token")
    visitor.enter("Token", f" “{token}” ")
    page.get_by_role("button", name="中文").click()
    visitor.enter("请输入问题", "长" * 20_001)
    expect(page.get_by_role("alert")).to_have_text("无法接受：内容可能为空、太长或已过时。")
    cli("token", "cara", "--revoke", "--store", handbook.store)
    visitor.enter("请输入问题", "你好")
    expect(page.get_by_role("alert")).to_contain_text("已被撤销")
    visitor.enter("令牌", cli("token", "cara", "--store", handbook.store).out.strip())
    expect(page.get_by_label("请输入问题")).to_have_value("你好")
    expect(page.locator("header")).to_contain_text("cara · 用户")
    cli("token", "cara", "--revoke", "--store", handbook.store)
    page.keyboard.press("Enter")
    visitor.enter("令牌", handbook.tokens["ann"])
    expect(page.get_by_label("请输入问题")).to_have_value("")


def test_what_is_typed_in_the_main_box_answers_the_question_that_waits(visitor, service):
    page = visitor.arrive(service, "other")
    visitor.enter("Ask a question", "How long is the notice period?")
    expect(page.get_by_text("Are you ill?")).to_be_visible()
    visitor.enter("Ask a question", "yes")
    expect(page.locator(".exchange")).to_contain_text(["See a nurse."])
    assert [run["outcome"] for run in service.send("other", "runs").json()["runs"]] == ["ESCALATE"]


def test_a_double_click_picks_once_and_a_draft_stays_in_its_conversation(visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    visitor.enter("Ask a question", "How long is a sabbatical?")
    pick = page.get_by_role("button", name="This answers it").first
    pick.dblclick(delay=300)
    expect(pick).to_have_attribute("aria-pressed", "true")
    run = handbook.send("ann", "runs?limit=1").json()["runs"][0]["run_id"]
    assert handbook.send("rita", f"runs/{run}/trace").json()["marks_made"] == 1
    page.get_by_label("Ask a question").fill("And unpaid")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_label("请输入问题")).to_have_value("And unpaid")
    page.get_by_label("请输入问题").focus()
    for key in "Tab", "Tab", "Enter":  # Ask, New conversation
        page.keyboard.press(key)
    expect(page.locator(".exchange")).to_have_count(0)
    expect(page.get_by_label("请输入问题")).to_have_value("")


def test_a_retry_after_a_lost_reply_asks_once(visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    page.route("**/v1/runs", lambda route: (route.fetch(), route.abort()), times=1)
    visitor.enter("Ask a question", "Where do cars park, please?")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator(".answer")).to_contain_text("warehouse")
    assert len(handbook.send("ann", "runs?words=park+please").json()["runs"]) == 1


def test_nothing_is_asked_in_a_conversation_that_is_being_left(visitor, handbook):
    page, held = visitor.arrive(handbook, "ann"), []
    visitor.enter("Ask a question", "Where do bicycles go?")
    expect(page.locator(".answer")).to_contain_text("cellar")
    page.route("**/v1/me", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/me"):
        page.evaluate("() => { location.hash = '#/ask/another' }")
    page.keyboard.type("Any quokkas?\n")
    held[0].continue_()
    expect(page.locator(".exchange")).to_have_count(0)
    assert handbook.send("ann", "runs?words=quokkas").json()["runs"] == []


def test_a_service_that_is_gone_is_said_to_be_and_the_answer_comes_after(visitor, handbook):
    page = visitor.arrive(handbook, "ann")
    run = handbook.send("ann", "runs?wait=30", {"question": "Where do bicycles go?"}).json()
    page.route("**/v1/runs", lambda route: route.fulfill(json=run | {"status": "running"}))
    page.route("**/events", lambda route: route.abort())
    visitor.enter("Ask a question", run["question"])
    expect(page.locator(".working")).to_contain_text("cannot be reached")
    page.unroute("**/events")
    expect(page.locator(".answer")).to_contain_text("cellar")
