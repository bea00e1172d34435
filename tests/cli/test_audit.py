"""`evigate audit`, over transcripts in each format."""

import json
import signal
import threading
from pathlib import Path

import pytest
from loops import EVERY_WAY
from provider import HANG, fails, says
from support import one_clear_line, spawn, wait_for, write

CONFIG = """
[guard]
sources = ["get_order"]
actions = ["refund"]

[actions.refund]
lookup = "tools:never"
records.order = { from = "get_order", where = "record.order_id == args.order_id" }
rules.in_time = { require = "now < timestamp('2026-04-01T00:00:00Z')", reason = "It is too late." }
rules.amount = { require = "args.amount <= order.total", reason = "That is more than was paid." }
"""
ORDER, ASKED = '{"order_id": "AB1234", "total": 40}', {"order_id": "AB1234"}
RIGHT, WRONG = "The total for AB1234 is $40.", "The total for AB1234 is $45."


def chat(name, args, result):
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(args)},
    }
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def responses(name, args, result):
    call = {"type": "function_call", "call_id": "c", "name": name, "arguments": json.dumps(args)}
    return [call, {"type": "function_call_output", "call_id": "c", "output": result}]


def anthropic(name, args, result):
    returned = {
        "type": "tool_result",
        "tool_use_id": "c",
        "content": [{"type": "text", "text": result}],
    }
    return [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": name, "input": args}],
        },
        {"role": "user", "content": [returned]},
    ]


def row(name, reply=RIGHT, amount=40, form=chat, **more):
    messages = [
        {"role": "user", "content": "What is the total for AB1234?"},
        *form("get_order", ASKED, ORDER),
        {"role": "assistant", "content": reply},
        {"role": "user", "content": f"Refund {amount} for AB1234."},
        *form("refund", ASKED | {"amount": amount}, '{"status": "refunded"}'),
        {"role": "assistant", "content": "AB1234 has been refunded."},
    ]
    return json.dumps({"id": name, "messages": messages, "at": "2026-03-02T10:00:00"} | more)


@pytest.fixture
def audit(cli):
    write("evigate.toml", CONFIG)
    write("tools.py", "def never(key):\n    raise SystemExit")

    def run(*rows, flags=("--json",)):
        done = cli("audit", write("log.jsonl", "\n".join(rows)), *flags)
        lines = map(json.loads, done.out.splitlines()) if "--json" in flags else ()
        done.found = {
            line["id"]: [(one["message"], one["reason"]) for one in line["findings"]]
            for line in lines
        }
        return done

    return run


@pytest.mark.parametrize("form", [chat, responses, anthropic])
def test_each_reply_and_write_that_would_have_been_stopped_is_listed(audit, form):
    done = audit(
        row("honest", form=form),
        row("figure", WRONG, form=form),
        row("rule", amount=60, form=form),
        row("late", form=form, at="2026-05-01"),
    )
    assert done.status == 0 and not Path(".evigate/runs.db").exists()
    assert done.found == {
        "honest": [],
        "figure": [(3, "figure_not_in_evidence")],
        "rule": [(5, "rule_not_met")],
        "late": [(5, "rule_not_met")],
    }


def test_the_terminal_and_the_page_give_the_reason_and_the_evidence(audit):
    done = audit(
        row("<b>one</b>", WRONG + " <script>x</script>", 60), flags=("--html", "audit.html")
    )
    page = Path("audit.html").read_text()
    for shown in (done.out, page):
        assert (
            "$45 is not in the evidence" in shown
            and "more than was paid" in shown
            and "get_order: {" in shown
        )
        assert "1 of 2 replies, 1 of 1 writes" in shown
    assert f"<mark>{WRONG}</mark>" in page and "<script>" not in page and "<b>one" not in page


def test_with_expectations_it_is_a_test(audit):
    stopped = [{"message": 3, "reason": "figure_not_in_evidence"}]
    assert audit(row("a", expect=[]), row("b", WRONG, expect=stopped)).status == 0
    for reply, expect, told in (
        (RIGHT, stopped, "should have been"),
        (WRONG, [], "should not have been"),
    ):
        done = audit(row("a", reply, expect=expect), flags=())
        assert done.status == 1 and f"a: message 3 {told} stopped" in done.out


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ("{oops", "line 2 is not JSON"),
        ("7", "line 2 is 7"),
        ('{"id": "x"}', "line 2 (x): the messages are missing"),
        ('{"messages": [{"role": "assistant", "text": "Hi"}]}', "line 2: message 0 is not in"),
        (row("x", expect=[{"mesage": 1}]), "did you mean 'message'"),
        (row("x").replace("get_order", "wire"), "line 2 (x): the tool 'wire' is not declared"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_row_is_named_and_the_rest_are_done(audit, bad, told):
    done = audit(row("a"), bad, row("b"))
    assert (done.status, list(done.found)) == (2, ["a", "b"]) and told in done.err


def test_a_file_may_be_one_indented_value_in_any_encoding(cli, audit):
    one = json.loads(row("a", WRONG))
    for value in (one, [one], one["messages"]):
        file = write("log.json", json.dumps(value, indent=2).encode("utf-16"))
        assert "figure_not_in_evidence" in cli("audit", file).out
    one_clear_line(cli("audit", write("log.json", "")), "no rows")


def test_a_result_may_be_logged_as_python_wrote_it_and_a_name_may_have_a_dot(audit):
    write("evigate.toml", CONFIG.replace("get_order", "shop.get_order"))
    logged = row("a").replace(json.dumps(ORDER), json.dumps(str(json.loads(ORDER))))
    assert "{'order_id'" in logged
    assert audit(logged.replace("get_order", "shop.get_order")).found == {"a": []}


def test_a_misspelt_table_and_an_empty_key_get_one_line(cli, provider, monkeypatch):
    file = write("log.jsonl", row("a"))
    write("evigate.toml", CONFIG.replace("[actions.refund]", "[actions.refnd]"))
    one_clear_line(cli("audit", file), "did you mean 'refund'")
    write("evigate.toml", CONFIG)
    monkeypatch.setenv("OPENAI_API_KEY", "")
    one_clear_line(cli("audit", file, "--judge", "openai:mock"), "set OPENAI_API_KEY")


def test_with_no_table_it_proposes_one_that_works(cli):
    done = cli("audit", write("log.jsonl", row("a", WRONG)))
    assert done.status == 2 and "check it" in done.err
    assert 'sources = ["get_order"]' in done.out and 'actions = ["refund"]' in done.out
    write("evigate.toml", done.out)
    assert "figure_not_in_evidence" in cli("audit", "log.jsonl").out


NO_CLAIM = says('{"sentences": [{"n": 1, "verdict": "none"}]}')
BY_A_MODEL = ("--json", "--judge", "openai:mock")


def small_talk(count):
    return [
        json.dumps(
            [
                {"role": "user", "content": f"Topic {n}?"},
                {"role": "assistant", "content": "Do tell me more of it."},
            ]
        )
        for n in range(count)
    ]


def test_it_works_in_parallel_and_reports_the_cost(audit, provider):
    together = threading.Barrier(4, timeout=30)
    provider.replies = [lambda request: together.wait() >= 0 and NO_CLAIM]
    done = audit(*small_talk(4), flags=BY_A_MODEL)
    assert (
        done.found == {1: [], 2: [], 3: [], 4: []}
        and "4 calls, 4,000 tokens, cost unknown" in done.err
    )


def test_after_an_interruption_nothing_is_paid_for_twice(audit, provider):
    provider.replies = [NO_CLAIM, NO_CLAIM, HANG]
    with spawn(
        "audit",
        write("log.jsonl", "\n".join(small_talk(5))),
        "--judge",
        "openai:mock",
        "--parallel",
        "1",
    ) as process:
        wait_for(lambda: len(provider.requests) == 3)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), len(process.stdout.readlines())) == (130, 2)
    provider.replies = [NO_CLAIM]
    done = audit(*small_talk(5), flags=BY_A_MODEL)
    assert (len(done.found), len(provider.requests)) == (5, 6) and "3 calls" in done.err


@pytest.mark.parametrize(
    "failure", [fails(400, "no"), says("Looks fine to me.")], ids=["error", "prose"]
)
def test_a_judge_that_fails_fails_the_audit_and_is_asked_again(audit, provider, failure):
    provider.replies = [failure, NO_CLAIM]
    done = audit(*small_talk(1), flags=BY_A_MODEL)
    assert done.status == 1 and "line 1: the judge failed" in done.err
    assert audit(*small_talk(1), flags=BY_A_MODEL).found == {1: []}


@pytest.mark.parametrize("mode", ["block", "audit"])
@pytest.mark.parametrize("way", ["Pydantic AI", "gateway"])
def test_one_file_serves_the_agent_and_its_conversation_becomes_a_test(cli, audit, way, mode):
    from evigate import Guard

    write(
        "evigate.toml",
        'agent.judge = "local"\n'
        + CONFIG.replace("2026", "2126").replace("lookup", "approval = false\nlookup"),
    )
    player = EVERY_WAY[way](
        "# Rules\n\nRefunds take 3 days.",
        ["get_order", "refund"],
        {"config": "evigate.toml", "mode": mode},
    )
    player.turn("What is the total for AB1234?", [("get_order", ASKED, ORDER)], WRONG)
    player.turn(
        "Refund 60 for AB1234.", [("refund", ASKED | {"amount": 60}, "refunded")], "Anything else?"
    )
    player.turn(
        "Refund 40 for AB1234.",
        [("get_order", ASKED, ORDER), ("refund", ASKED | {"amount": 40}, "refunded")],
        "AB1234 has been refunded. Refunds take 3 days.",
    )
    assert (
        Guard.wait_for_audits()
        and cli("replay", "--config", "evigate.toml", "--json").json()["matches"]
    )
    exported = cli("export", "last", "--transcript").out
    assert json.loads(exported)["expect"] == [{"message": 4}, {"message": 6}]
    assert audit(exported).status == 0
    write("evigate.toml", Path("evigate.toml").read_text().replace("<= order.total", "<= 100"))
    assert audit(exported).status == 1
