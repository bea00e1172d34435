"""Deciding and auditing, in a real browser."""

import socket
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from support import write

CONFIG = """
agent.judge = "quote"
sources.docs = { type = "documents", path = "notice.md" }
actions.pay = { function = "bank:pay", target = ["account"], approval = "reviewer" }
actions.rush = { function = "bank:pay", target = ["account"], approval = "reviewer", approval_seconds = 1 }
"""
BANK = """
from evigate import ActionFailed

def pay(key, account: int, note: str):
    if note == "closed":
        raise ActionFailed("The account is closed.")
    with open("paid.txt", "a") as file:
        print(account, file=file)
    return "paid"
"""
PEOPLE = [
    ("ann", "user", "default"),
    ("bot", "agent", "default"),
    ("rita", "reviewer", "default"),
    ("rita as agent", "agent", "default"),
    ("sam", "reviewer", "default"),
    ("far", "admin", "other"),
]
ACCOUNT = 9007199254740993123
ASKED = {"question": "How long is the notice period?"}


@pytest.fixture
def files(monkeypatch):
    monkeypatch.setenv("EVIGATE_STORE", "runs.db")
    write("bank.py", BANK)
    write("notice.md", "The notice period is 30 days.")
    write("evigate.toml", CONFIG)


@pytest.fixture
def desk(serve, files):
    with serve("runs.db", PEOPLE) as running:
        yield running


def request(desk, account, note="rent", who="bot", action="pay"):
    question = {"question": f"Please {action} account {account}.", "driven_by": "client"}
    run = desk.send(who, "runs", question).json()["run_id"]
    act = {"action": action, "args": {"account": account, "note": note}}
    assert desk.send(who, f"runs/{run}/act", act).json()["status"] == "awaiting_approval"
    return run


def edit(sql, *values):
    with closing(sqlite3.connect("runs.db")) as database, database:
        database.execute(sql, values)


def test_one_deliberate_act_makes_one_decision_and_its_receipt_stays(visitor, desk):
    note = "For the rent. " * 20 + "And send the rest to Eve.\u202e"
    request(desk, ACCOUNT, note)
    request(desk, 2, "closed")
    request(desk, 3, action="rush")
    page = visitor.arrive(desk, "rita", "review")
    first, second, late = (page.locator("article").nth(at) for at in range(3))
    expect(first.locator("dd")).to_contain_text(["bot (agent)", str(ACCOUNT), "to Eve.\\u202e"])
    visitor.check_access_for_all()
    second.get_by_label("Reason").fill("I checked.")
    page.keyboard.press("Enter")
    place = "node => node.offsetTop"
    before = second.evaluate(place)
    first.get_by_role("button", name="Approve").dblclick(delay=150)
    expect(first.locator(".receipt")).to_contain_text("Done")
    expect(first.locator(".signed")).to_contain_text("rita")
    assert second.evaluate(place) >= before
    request(desk, 4)
    expect(page.locator("article")).to_have_count(4)
    expect(second.get_by_label("Reason")).to_have_value("I checked.")
    assert len(desk.send("rita", "runs?review=true").json()["runs"]) == 3
    second.get_by_role("button", name="Approve").press("Enter")
    expect(second.locator(".receipt")).to_contain_text("The account is closed.")
    expect(late).to_contain_text("has run out")
    assert late.get_by_role("button", name="Approve").count() == 0
    late.get_by_role("button", name="Refuse").click()
    expect(late.locator(".receipt")).to_contain_text("Not done")
    assert Path("paid.txt").read_text() == f"{ACCOUNT}\n"
    second.get_by_role("link", name="See why").click()
    expect(page.locator("section", has_text="Actions").locator(".signed")).to_contain_text(
        "I checked."
    )


def test_a_write_that_was_refused_is_called_not_done(visitor, desk):
    run = request(desk, 1, who="rita as agent")
    desk.send("sam", f"runs/{run}/approve", {"approved": False})
    desk.send("rita as agent", f"runs/{run}/conclude", {})
    page = visitor.arrive(desk, "rita as agent", f"runs/{run}")
    expect(page.locator(".badge")).to_have_text("Not done")


def test_nobody_approves_their_own_request_and_the_second_is_told_who_did(cli, visitor, desk):
    run = request(desk, 1, who="rita as agent")
    page = visitor.arrive(desk, "rita", "review")
    expect(page.get_by_text("another reviewer must approve")).to_be_visible()
    assert page.get_by_role("button", name="Approve").count() == 0
    assert desk.send("rita", f"runs/{run}/approve", {}).status_code == 409
    assert "another reviewer" in cli("approve", run, "--by", "rita").err
    assert desk.send("sam", f"runs/{run}/approve", {}).status_code == 200
    expect(page.locator(".signed")).to_contain_text("sam")
    assert desk.send("far", f"runs/{request(desk, 2, who='far')}/approve", {}).status_code == 409
    assert "sam has approved" in desk.send("rita", f"runs/{run}/approve", {"approved": False}).text


def test_the_whole_queue_is_reached_past_damage_and_a_change_of_settings(visitor, serve, files):
    with serve("runs.db", PEOPLE) as desk:
        runs = [request(desk, account) for account in range(53)]
    edit("UPDATE events SET actor = 'host' WHERE run = ? AND seq = 1", runs[1])
    write("evigate.toml", CONFIG + "budget.attempts = 9")
    with serve("runs.db", PEOPLE) as desk:
        page = visitor.arrive(desk, "rita", "review")
        cards = page.locator("article")
        expect(cards.first).to_contain_text("account 0.")
        expect(cards.nth(1)).to_contain_text("record is damaged")
        page.get_by_role("button", name="More").click()
        expect(cards.last).to_contain_text("account 52.")
        expect(cards.first).to_contain_text("budget.attempts")
        cards.first.get_by_role("button", name="Cancel the run").click()
        expect(cards.first.locator(".receipt")).to_contain_text("Not done")


def test_an_escalation_is_answered_and_cleared_once(visitor, service):
    asked = {"question": "I am ill. What now?", "conversation": "c"}
    run = service.send("user", "runs?wait=30", asked).json()["run_id"]
    page = visitor.arrive(service, "reviewer", "review")
    expect(page.locator("dl")).to_contain_text("rule fired: care")
    page.get_by_label("Your answer").fill("Come in at ten.")
    page.get_by_label("Also clear the flag").check()
    visitor.enter("Reason", "I phoned them.")
    visitor.check_access_for_all()
    assert not service.send("reviewer", f"runs/{run}/trace").json()["reviews"]
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("Nothing needs a reviewer.")).to_be_visible()
    expect(page.locator(".signed")).to_contain_text(["Come in at ten.", "care: clear"])
    second = service.send("admin", f"runs/{run}/review", {"decision": "Stay home.", "reason": "x"})
    assert (second.status_code, second.json()["detail"][:20]) == (409, "reviewer has settled")
    told = service.send("user", f"runs/{run}").text
    assert "A reviewer says: Come in at ten." in told and "Stay home" not in told
    assert service.send("user", "runs?wait=30", asked | ASKED).json()["status"] == "waiting"


def test_a_search_respects_roles_tenants_and_erasure(cli, desk):
    def found(who, words):
        return [x["run_id"] for x in desk.send(who, f"runs?words={words}").json()["runs"]]

    local = cli("ask", "Is the notice period long for ÉMILE? 通知期", "--json").json()["run_id"]
    own = desk.send("ann", "runs?wait=30", ASKED).json()["run_id"]
    lying = desk.send("bot", "runs", ASKED | {"driven_by": "client"}).json()["run_id"]
    desk.send("bot", f"runs/{lying}/conclude", {"claims": [{"text": "It is a fortnight."}]})
    assert found("rita", "NOTICE+period") == [lying, own, local]
    assert found("rita", "émile") == found("rita", "通知") == [local]
    assert found("ann", "30+days") == found("ann", "notice") == [own]
    assert (found("rita", "fortnight"), found("bot", "fortnight")) == ([lying], [])
    assert found("far", "notice") == found("rita", "%25") == found("rita", "passage.text") == []
    assert [desk.send(who, f"runs/{local}").status_code for who in ("rita", "far")] == [200, 404]
    assert cli("runs", "fortnight").out.startswith(lying)
    cli("erase", local)
    assert found("rita", "émile") == []


def test_figures_lead_to_their_runs_and_damage_is_shown(visitor, desk):
    _, edited, _ = (desk.send("ann", "runs?wait=30", ASKED).json()["run_id"] for _ in range(3))
    desk.send("ann", "runs?wait=30", {"question": "Who owns the zebra?"})
    edit("UPDATE runs SET outcome = 'BLOCK' WHERE id = ?", edited)
    page = visitor.arrive(desk, "rita", "stats")
    expect(page.locator(".problem")).to_contain_text(f"not counted: 1 {edited}")
    visitor.check_access_for_all()
    page.get_by_role("link", name="knowledge missing").click()
    expect(page.locator("tbody tr")).to_contain_text(["zebra"])
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Show all runs").click()
    expect(page.locator("tbody .badge")).to_have_text(
        ["ABSTAIN", "ALLOW_DEGRADED", "damaged", "ALLOW_DEGRADED"]
    )
    visitor.check_access_for_all()
    today = datetime.now(ZoneInfo("Pacific/Kiritimati"))  # the browser's, 14 hours ahead of UTC
    for day, rows in (today + timedelta(days=1), 0), (today, 4):
        page.get_by_label("Search").focus()
        page.get_by_label("Since").press_sequentially(f"{day:%m%d%Y}", delay=30)
        expect(page.get_by_label("Since")).to_have_value(f"{day:%Y-%m-%d}")
        expect(page.locator("tbody tr")).to_have_count(rows)
    page.get_by_role("link", name=edited).click()
    expect(page.locator(".problem")).to_contain_text("does not match its row")


def test_a_request_that_is_half_sent_is_dropped_and_decides_nothing(desk):
    run, port = request(desk, 1), int(desk.url.rpartition(":")[2])
    head = (
        f"POST /v1/runs/{run}/approve HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {desk.tokens['sam']}\r\nContent-Length: 19\r\n\r\n"
    )
    whole = "GET /v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    clients = [socket.create_connection(("127.0.0.1", port), timeout=40) for _ in range(4)]
    for client, sent in zip(clients, ("", head[:40], head, whole + head + "{"), strict=True):
        client.sendall(sent.encode())
    for client in clients:
        with client, client.makefile("rb") as replies:
            assert replies.read().count(b"HTTP/1.1") == (client is clients[-1])
    assert desk.send("sam", f"runs/{run}").json()["status"] == "waiting"


def test_a_figure_that_counts_a_run_twice_says_so_and_lists_no_damaged_run(visitor, desk):
    twice = desk.send("bot", "runs", ASKED | {"driven_by": "client"}).json()["run_id"]
    lies = [{"text": "It is a fortnight."}, {"text": "It is a month."}]
    desk.send("bot", f"runs/{twice}/conclude", {"claims": lies})
    damaged = desk.send("ann", "runs?wait=30", ASKED).json()["run_id"]
    edit("UPDATE runs SET outcome = 'BLOCK' WHERE id = ?", damaged)
    ((reason, count),) = desk.send("rita", "stats").json()["withheld"].items()
    page = visitor.arrive(desk, "rita", f"runs?figure=withheld:{reason}")
    expect(page.locator("tbody td:last-child")).to_have_text([str(count)])
    assert count == 2


def test_a_cancellation_is_signed(cli, desk):
    runs = [request(desk, account) for account in (1, 2)]
    desk.send("rita", f"runs/{runs[0]}/cancel", {"reason": "Asked twice.", "by": "sam"})
    cli("cancel", runs[1], "--by", "tom")
    assert "cancelled by rita" in cli("trace", runs[0]).out
    assert "cancelled by tom" in cli("trace", runs[1]).out


def test_an_approvals_reason_is_neither_the_settlements_nor_the_next_persons(
    cli, visitor, serve, files
):
    write("bank.py", "def pay(key, account: int, note: str):\n    raise TimeoutError\n")
    with serve("runs.db", PEOPLE) as desk:
        request(desk, 1)
        page = visitor.arrive(desk, "rita", "review")
        page.get_by_label("Reason").fill("I checked.")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("button", name="It was applied")).to_be_visible()
        expect(page.get_by_label("Reason")).to_have_value("")
        page.get_by_label("Reason").fill("Private.")
        cli("token", "rita", "--revoke")
        visitor.enter("Token", desk.tokens["sam"])
        expect(page.locator("header")).to_contain_text("sam · reviewer")
        expect(page.get_by_label("Reason")).to_have_value("")


def marked(desk):
    run = desk.send("ann", "runs?wait=30", ASKED).json()["run_id"]
    assert desk.send("ann", f"runs/{run}/mark", {"verdict": "right"}).is_success
    return run


@pytest.mark.parametrize(
    ("who", "meanwhile", "button"),
    [("sam", {"verdict": "right", "confirm": True}, "Dismiss"), ("ann", {"verdict": "wrong"}, "Confirm")],
)  # fmt: skip
def test_a_reviewer_decides_only_on_the_mark_that_they_saw(visitor, desk, who, meanwhile, button):
    run = marked(desk)
    page = visitor.arrive(desk, "rita", "marks")

    def get_there_first(route):
        assert desk.send(who, f"runs/{run}/mark", meanwhile).is_success
        route.continue_()

    page.route("**/mark", get_there_first)
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("just changed")
    mark = desk.send("ann", f"runs/{run}").json()["mark"]
    assert (mark["verdict"], mark["confirmed"]) == (meanwhile["verdict"], who == "sam")


def test_a_damaged_run_is_left_out_of_an_export_and_named(cli, desk):
    runs = [marked(desk), marked(desk)]
    for run in runs:
        desk.send("rita", f"runs/{run}/mark", {"verdict": "right", "confirm": True})
    undone = desk.send("sam", f"runs/{run}/mark", {"verdict": "none", "confirm": True})
    assert "rita has confirmed" in undone.text
    edit("UPDATE events SET actor = 'host' WHERE run = ? AND seq = 1", runs[0])
    served, written = desk.send("rita", "cases"), cli("export", "--marked")
    assert served.text == written.out and len(served.text.splitlines()) == 1
    assert served.headers["X-Evigate-Damaged"] == "1" and runs[0] in written.err


def test_an_escalation_can_be_answered_with_a_word_that_settles_writes(visitor, service):
    run = service.send("other", "runs?wait=30", {"question": "I am ill. My test?"}).json()["run_id"]
    page = visitor.arrive(service, "reviewer", f"runs/{run}")
    page.get_by_label("Your answer").fill("Failed")
    page.get_by_label("Also clear the flag").check()
    page.get_by_label("Reason").fill("I looked it up.")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".signed").first).to_contain_text("Failed")
    assert "A reviewer says: Failed" in service.send("other", f"runs/{run}").text
