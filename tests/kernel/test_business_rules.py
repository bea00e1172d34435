"""Rules over records, for a program that drives a run itself."""

import sqlite3
from contextlib import closing

import pytest
from support import write

from evigate import Config, Runtime, UsageError

RULES = {
    "records": {"order": {"from": ["orders"], "where": "record.id == args.order_id"}},
    "rules": {
        "within_total": {
            "require": "args.amount <= order.total - order.refunded",
            "reason": {"en": "No more than was paid is refunded.", "zh": "退款不能超过实付金额。"},
        }
    },
}


class Shop:
    def __init__(self):
        self.order, self.refunds = {"id": "A17", "total": 80, "refunded": 0}, []

    def find(self, query, top_k):
        return [dict(self.order)]

    def refund(self, key, order_id: str, amount: int):
        self.refunds.append(amount)
        self.order["refunded"] += amount
        return "ok"

    def config(self, **keys):
        source = {"type": "python", "function": self.find, "channel": "observation"}
        action = {"function": self.refund, "target": ["order_id"], "approval": False} | RULES | keys
        return {"sources": {"orders": source | {"volatile": True}}, "actions": {"refund": action}}


async def read(run, **request):
    gap = await run.open_gap(
        question="What is the order?",
        kind="system_state",
        critical=False,
        rationale="For a refund.",
    )
    await run.acquire(gap=gap.id, source="orders", **(request or {"query": "A17"}))


def refund(run, amount, order_id="A17"):
    return run.act(action="refund", args={"order_id": order_id, "amount": amount})


async def test_a_write_needs_its_own_record_and_a_current_one(runtime):
    shop = Shop()
    run = await runtime(**shop.config(), budget={"actions": 5}).start("Refund order A17.")
    assert (await refund(run, 50)).cause == "record_not_read"
    await read(run)
    assert (await refund(run, 50, "B2")).cause == "record_not_read"
    assert (await refund(run, 50)).status == "verified_applied"
    stale = await refund(run, 40)
    assert stale.cause == "record_not_read" and "call orders" in stale.detail
    await read(run)
    assert (await refund(run, 40)).cause == "rule_not_met"
    assert (await refund(run, 30)).status == "verified_applied"
    assert shop.refunds == [50, 30]


@pytest.mark.parametrize(
    ("question", "reason"), [("Refund A17.", "than was paid"), ("给 A17 退款。", "实付金额")]
)
async def test_a_forbidden_write_is_put_to_nobody_and_its_reason_is_told(runtime, question, reason):
    run = await runtime(**Shop().config(approval=True)).start(question)
    await read(run)
    assert (await refund(run, 81)).status == "denied"
    result = await run.conclude()
    assert reason in result.text and not result.pending


async def test_rules_are_checked_again_after_the_approval(runtime):
    shop = Shop()
    run = await runtime(**shop.config(approval=True)).start("Refund order A17.")
    await read(run)
    first, second = await refund(run, 50), await refund(run, 60)
    await run.approve(action=first.id, by="ann")
    await run.approve(action=second.id, by="ann")
    assert shop.refunds == [50]


@pytest.mark.parametrize(
    ("amount", "status", "asked"),
    [(10, "verified_applied", ""), (50, "awaiting_approval", "Shall I"), (80, "awaiting_approval", "A reviewer")],
)  # fmt: skip
async def test_conditions_say_who_approves(runtime, amount, status, asked):
    keys = {"approval_when": "args.amount > 20", "reviewer_when": "args.amount == order.total"}
    run = await runtime(**Shop().config(**keys)).start("Refund order A17.")
    await read(run)
    assert (await refund(run, amount)).status == status
    assert "".join(waiting.prompt for waiting in (await run.result()).pending).startswith(asked)


@pytest.mark.parametrize(
    ("require", "is_made"),
    [
        ("order.missing > 0", False),
        ("order.total", False),
        ("1 / order.refunded > 0", False),
        ("size('退款') == 2 && 'é'.size() == 1", True),
        ("'size(a)'.endsWith('e(a)')", True),
        ("timestamp('2026-03-01T23:30:00+08:00').getHours() == 15", True),
        ("timestamp('2026-07-01T22:30:00Z').getDate('Europe/Berlin') == 2", True),
        ("timestamp('2026-07-01T22:30:00Z').getHours('-05:00') == 17", True),
        ("now.getHours('Mars/Olympus') >= 0", False),
        ("now - timestamp('2020-01-01T00:00:00Z') > duration('24h')", True),
    ],
)
async def test_cel_follows_its_specification_and_an_error_denies(runtime, require, is_made):
    shop = Shop()
    rules = {"own": {"require": require, "reason": "No."}}
    run = await runtime(**shop.config(rules=rules)).start("Refund order A17.")
    await read(run)
    await refund(run, 5)
    assert shop.refunds == [5] * is_made


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"rules": {"a": {"require": "ordr.total > 1", "reason": "x"}}}, "'ordr'.*order"),
        ({"rules": {"a": {"require": "args.amout > 1", "reason": "x"}}}, "amout"),
        ({"rules": {"a": {"require": "lenght(order.id) > 1", "reason": "x"}}}, "lenght"),
        ({"rules": {"a": {"require": "order.total >", "reason": "x"}}}, "not valid CEL"),
        ({"records": {"order": {"from": ["order"]}}}, "'order'.*orders"),
        ({"records": {"order": {"from": ["orders"], "where": "user.id == 1"}}}, "'user'"),
        ({"approval_when": "amount > 1"}, "approval_when.*'amount'"),
        ({"approval_prompt": "Refund {sum}?"}, "approval_prompt.*'sum'"),
    ],
)
def test_what_is_unknown_fails_when_it_is_loaded(keys, said):
    with pytest.raises(UsageError, match=said):
        assert Config.from_dict(Shop().config(**keys)).policy


SQL_SHOP = """
[agent]
judge = "quote"
[sources.orders]
type = "sql"
path = "shop.db"
channel = "observation"
queries.by_id.sql = "SELECT id, total FROM orders WHERE id = :id"
queries.by_id.params.id = {type = "string"}
[actions.refund]
function = "shop:refund"
approval = false
records.order = {from = ["orders"], where = "record.id == args.order_id"}
rules.small = {require = "order.total <= LIMIT", reason = "It is too large."}
"""


async def test_a_row_is_a_record_and_a_stricter_rule_shows_in_a_replay(cli, store):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            "CREATE TABLE orders(id, total); INSERT INTO orders VALUES('A17', 80)"
        )
    write("shop.py", "def refund(key, order_id, amount): return 'ok'\n")
    for name, limit in (("loose.toml", "100"), ("strict.toml", "50")):
        write(name, SQL_SHOP.replace("LIMIT", limit))
    async with Runtime(Config.load("loose.toml"), store=store) as runtime:
        run = await runtime.start("Refund order A17.")
        await read(run, query="by_id", params={"id": "A17"})
        assert (await refund(run, 80)).status == "verified_applied"
        await run.conclude()
    assert cli("replay", "--store", store, "--json").json()["matches"]
    assert (
        "rule_not_met" in cli("replay", "--store", store, "--config", "strict.toml", "--json").out
    )
