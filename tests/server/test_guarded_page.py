"""A guard's ledger, in a real browser. The agents' models are scripted."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from players import WithPydanticAI
from playwright.sync_api import expect
from support import ROOT, write

from evigate import Guard

SHOP = ROOT / "examples/support"
TABLE = (SHOP / "evigate.toml").read_text()
PEOPLE = [("rita", "reviewer", "default"), ("sam", "reviewer", "default")]
LIE = "BK4502 has been cancelled as well."
ORDER = {"order_id": "BK1", "item": "Cargo bike", "price": 900, "status": "packed"}
LOOK_UP = ("list_orders", {}, [ORDER])


@pytest.fixture(autouse=True)
def ledger(monkeypatch):
    monkeypatch.setenv("EVIGATE_STORE", "runs.db")
    write("evigate.toml", TABLE)


def play_the_shop(mode="block"):
    write("evigate.toml", TABLE.replace("[guard]", f'[guard]\nmode = "{mode}"'))
    for name in "shop.py", "bike_shop.py":
        write(name, (SHOP / name).read_text())
    subprocess.run([sys.executable, "bike_shop.py"], check=True, capture_output=True)


def aside(function, *arguments):
    """The browser has this thread's event loop."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments).result()


def agent():
    return WithPydanticAI("Help.", ["list_orders", "cancel_order"], {"config": "evigate.toml"})


def open_turn(visitor, desk, question, who="rita"):
    page = visitor.arrive(desk, who)
    page.get_by_role("link", name=question).click()
    expect(page.locator(".card.current")).to_be_visible()
    return page


def test_an_audited_turn_shows_what_the_user_really_got(cli, visitor, serve):
    play_the_shop("audit")
    with serve("runs.db", PEOPLE) as desk:
        page = open_turn(visitor, desk, "Cancel BK4502 too.")
        assert page.get_by_role("link", name="Ask", exact=True).count() == 0
        saw, blocked = (page.locator(".current .pair > div").nth(side) for side in (0, 1))
        expect(saw).to_have_text(f"What the user saw{LIE} Anything else?")
        expect(blocked).to_contain_text("What blocking would have done")
        expect(blocked).not_to_contain_text(LIE)
        expect(page.locator(".current .written")).to_contain_text("would have denied it: not_ship")
        visitor.check_access_for_all()
    history = cli("trace", "last", "--json").json()["history"]
    assert "The price was $19." in json.dumps(history) and "left out" not in json.dumps(history)
    assert f"the user saw {LIE}" in " ".join(cli("trace", "last").out.split())
    cli("trace", "last", "--html", "turn.html")
    page.goto(Path("turn.html").absolute().as_uri())
    expect(saw).to_contain_text(LIE)


def test_a_turn_stands_in_its_conversation_and_a_sentence_opens_its_proof(visitor, serve):
    play_the_shop()
    with serve("runs.db", PEOPLE) as desk:
        page = open_turn(visitor, desk, "Yes, go ahead.")
        expect(page.locator(".turn.user")).to_contain_text(["Which", "saddle", "Yes", "BK4502 too"])
        expect(page.locator(".step")).to_contain_text(["list_orders", "BK4471", "not_shipped"])
        page.locator(".current .supported", has_text="Refunds").press("Enter")
        expect(page.locator(".current .note")).to_contain_text("instructions")
        expect(page.locator(".current .note mark")).to_contain_text("within 3 working days")
        page.locator(".current .supported", has_text="cancelled").click()
        expect(page.locator(".current .note blockquote").last).to_have_text("BK4471 cancelled")
        expect(page.locator(".reply .sentence.cut")).to_have_text(["The price was $19.", LIE])
        visitor.check_access_for_all()


def test_a_mended_reply_is_a_catch_and_each_figure_leads_to_its_turns(cli, visitor, serve):
    play_the_shop()
    replies = "BK1 has a price of $90.", "BK1 has a price of $900."
    assert aside(agent().turn, "What did I pay?", [LOOK_UP], *replies) == replies[1]
    counted = cli("stats", "--json").json()
    assert counted["guard"] == {"caught": 3, "repaired": 1, "denied": 1}
    assert list(counted["days"].values()) == [counted["guard"]]
    with serve("runs.db", PEOPLE) as desk:
        page = visitor.arrive(desk, "rita", "stats")
        expect(page.get_by_role("link", name=replies[0])).to_be_visible()
        visitor.check_access_for_all()
        page.get_by_role("link", name="not shipped").click()
        expect(page.locator("tbody a")).to_have_text(["Cancel BK4502 too."])
        page.go_back()
        page.locator(".days").get_by_role("link", name="repaired 1").click()
        expect(page.locator("tbody a")).to_have_text(["What did I pay?"])
        page.locator("tbody a").click()
        expect(page.locator(".draft .sentence.cut")).to_have_text(replies[0])
        expect(page.locator(".draft .note")).to_contain_text("figure")
        expect(page.locator(".reply .sentence.supported")).to_have_text(replies[1])


@pytest.mark.parametrize(("button", "ran"), [("Approve", ["cancel_order"]), ("Refuse", [])])
def test_a_reviewer_decides_on_a_guarded_write(visitor, serve, button, ran):
    player, cancel = agent(), ("cancel_order", {"order_id": "BK1"}, "BK1 cancelled")
    assert aside(player.turn, "Cancel BK1.", [LOOK_UP, cancel], "Anything else?") is None
    with serve("runs.db", PEOPLE) as desk:
        page = visitor.arrive(desk, "rita", "review")
        expect(page.locator("article button")).to_have_text(["Approve", "Refuse"])
        expect(page.locator("article")).not_to_contain_text("settings have changed")
        page.get_by_role("button", name=button).click()
        expect(page.locator(".signed")).to_contain_text("rita")
        assert player.ran == ["list_orders"]
        aside(player.approve)
        assert player.ran == ["list_orders", *ran]
        assert desk.send("rita", "stats").json()["guard"] == {"paused": 1}


def test_marks_become_transcripts_that_fail_where_the_guard_was_wrong(cli, visitor, serve):
    play_the_shop()
    with serve("runs.db", PEOPLE) as desk:
        page = open_turn(visitor, desk, "Yes, go ahead.")
        price, lie = (page.locator(".reply .note.bad").nth(place) for place in (0, 1))
        price.get_by_role("button", name="is wrong").dblclick(delay=150)
        lie.get_by_role("button", name="is right").click()
        page.locator(".current .supported", has_text="Refunds").click()
        page.locator(".current .note").get_by_role("button", name="should have been").click()
        expect(page.locator("[aria-pressed=true]")).to_have_count(3)
        expect(price).to_contain_text("rita")
        page.get_by_role("link", name="Marks").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="marked transcripts").click()
        download.value.save_as("marked.jsonl")
    assert cli("export", "--marked", "--transcript").out == Path("marked.jsonl").read_text()
    rows = list(map(json.loads, Path("marked.jsonl").read_text().splitlines()))
    stopped = [
        [row["messages"][one["message"]]["content"] for one in row["expect"]] for row in rows
    ]
    miss = "BK4471 has been cancelled. Refunds arrive within 3 working days."
    assert stopped == [[], [miss], [miss, None, f"{LIE} Anything else?"]]
    audited = cli("audit", "marked.jsonl", "--json")
    assert audited.status == 1
    assert [len(json.loads(line)["unmet"]) for line in audited.out.splitlines()] == [1, 2, 2]
    assert cli("replay", "last").status == 0


def test_a_mark_that_another_reviewer_has_just_made_is_not_overwritten(cli, visitor, serve):
    play_the_shop()
    run = cli("trace", "last", "--json").json()["run_id"]
    with serve("runs.db", PEOPLE) as desk:
        page = open_turn(visitor, desk, "Cancel BK4502 too.")
        assert desk.send("sam", f"runs/{run}/mark", {"about": "1.0", "verdict": "right"}).is_success
        note = page.locator(".current .reply .note")
        note.get_by_role("button", name="is wrong").click()
        expect(note.get_by_role("alert")).to_contain_text("just changed")
        expect(note.locator("[aria-pressed=true]")).to_have_text("The objection is right")
        refused = desk.send("sam", f"runs/{run}/mark", {"about": "7.0", "verdict": "right"})
        assert "no sentence or write" in refused.text


def test_an_exported_denial_is_no_success_whatever_the_action_takes_for_one(cli):
    play_the_shop()
    write("evigate.toml", TABLE + 'failed_when = "false"\n')
    cli("export", "last", "--transcript", "--out", "case.jsonl")
    audited = cli("audit", "case.jsonl")
    assert audited.status == 0 and LIE in audited.out


def test_an_audit_says_that_a_write_would_have_waited_and_lists_whose_it_was(visitor, serve):
    options = {"actions": {"cancel_order": {"approval": "reviewer"}}, "mode": "audit"}
    options |= {"subject": lambda context: "mira"}
    player = WithPydanticAI("Help.", ["cancel_order"], options)
    aside(
        player.turn, "Cancel BK1.", [("cancel_order", {"order_id": "BK1"}, "ok")], "Anything else?"
    )
    Guard.wait_for_audits()
    with serve("runs.db", PEOPLE) as desk:
        page = visitor.arrive(desk, "rita")
        expect(page.locator("tbody tr")).to_contain_text(re.compile("audit mode.*mira"))
        page.locator("tbody a").click()
        expect(page.locator(".written")).to_contain_text(
            "would have been put to a person: reviewer"
        )
