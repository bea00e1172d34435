"""The model and the check see the same of a result, and a long conversation stores it once."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from loops import EVERY_WAY, ChatLoop
from support import on_every_store

from evigate.ledger.ledger import open_store

ORDERS = [{"order_id": f"OR{7000 + n}", "status": "open"} for n in range(130)]
LAST = "Gift cards are valid for 36 months."
PAGE = " ".join(
    f"Shelf {name} holds spare parts for the workshop." for name in map(chr, [*range(65, 91)] * 28)
)
QUOTE = {"agent": {"judge": "quote"}}


@pytest.fixture(params=EVERY_WAY)
def agent(request, runtime, store):
    def make(**options):
        return EVERY_WAY[request.param](
            "", ["look"], {"sources": ["look"], "store": store} | options
        )

    return make


@pytest.mark.parametrize(
    "result",
    [ORDERS, {"orders": [order | {"note": "x" * 200} for order in ORDERS]}],
    ids=["list", "object"],
)
def test_a_long_list_is_seen_whole_and_counted(agent, result):
    player, look = agent(unverified="deliver"), [("look", {}, json.dumps(result))]
    assert (
        player.turn("How many orders do I have?", look, "You have 130 orders.")
        == "You have 130 orders."
    )
    assert "OR7129" in repr(player.prompts[-1])
    assert "100" not in agent().turn("How many orders do I have?", look, "You have 100 orders.")


@pytest.mark.parametrize(
    "wrap",
    [str, lambda text: json.dumps({"url": "shop/terms", "page": text})],
    ids=["text", "json"],
)
def test_a_sentence_from_the_end_of_a_long_page_is_supported(agent, wrap):
    assert len(PAGE) > 30_000
    look = [("look", {}, wrap(f"{PAGE} {LAST}"))]
    assert agent().turn("How long is a gift card valid?", look, LAST) == LAST


def test_a_cut_is_told_to_the_model_and_the_check(agent, cli, store):
    player = agent(config={"budget": {"top_k": 101}})
    got = player.turn(
        "How many orders do I have?", [("look", {}, json.dumps(ORDERS))], "You have 100 orders."
    )
    shown, recorded = (
        repr(player.prompts[0 if len(player.prompts) == 1 else 1]),
        cli("trace", "last", "--json", "--store", store).out,
    )
    for seen in (shown, recorded):
        assert "was cut" in seen and "130" in seen and "OR7099" in seen and "OR7100" not in seen
    assert "100" not in got


def test_what_no_longer_fits_a_conversation_is_said_to_be_gone(runtime, store):
    player = ChatLoop("", ["look"], {"sources": ["look"], "store": store, "config": QUOTE})
    for number in range(3):
        player.turn(
            "More?", [("look", {"page": number}, f"Part {number}. " + f"{PAGE} " * 5)], "Thanks!"
        )
        assert "no longer held" not in repr(player.prompts)
    player.turn("And now?", [], "Thanks!")
    assert "no longer held" in repr(player.prompts)


@pytest.mark.parametrize("said", ["", "Is it in stock? " * 2000], ids=["no text", "long"])
def test_any_message_begins_a_turn(agent, said):
    assert agent(config=QUOTE).turn(said or " ", [("look", {}, LAST)], LAST) == LAST


def test_text_beside_a_call_is_checked_and_delivered(agent):
    for beside, is_kept in ("One moment, please.", True), ("It costs $77.", False):
        player = agent()
        player.beside = beside
        assert player.turn("How long is a gift card valid?", [("look", {}, LAST)], LAST) == LAST
        assert (beside in repr(player.history)) == is_kept


def converse(store, turns, subject="ann"):
    """Give the size of the ledger's file after each turn, if it has one."""
    options = {"sources": ["look"], "store": store, "config": QUOTE, "subject": lambda: subject}
    player = ChatLoop("You serve a shop.\n\nReturns are free.", ["look"], options)
    for number in range(turns):
        orders = [
            {"order_id": f"OR{number}x{n}", "owner": subject, "item": "Touring saddle " * 10}
            for n in range(10)
        ]
        look = [("look", {"page": number}, json.dumps(orders))]
        assert (
            player.turn(f"What is on page {number} of my orders?", look, "Returns are free.")
            == "Returns are free."
        )


def test_a_hundred_turns_store_their_evidence_once(store):
    converse(store, 100)
    with closing(open_store(store, create=False)) as ledger:
        ledger.scrub()
        sizes = ledger.execute(
            "SELECT sum(length(data) + length(coalesce(content, ''))) FROM events "
            "LEFT JOIN blobs USING (run, seq) GROUP BY run ORDER BY min(at)"
        )
    assert Path(store).stat().st_size <= 2_500_000 and sizes[-1][0] <= 3 * sizes[0][0]


@on_every_store
def test_shared_evidence_is_exported_whole_and_erased_with_the_last_run_that_has_it(cli, store):
    converse(store, 1, "bob")
    converse(store, 4)
    runs = [run["run_id"] for run in cli("runs", "--json", "--store", store).json()]
    cli("export", runs[0], "--out", "run.json", "--store", store)
    assert "OR0x3" in Path("run.json").read_text() and cli("replay", "run.json").status == 0

    def held():
        with closing(open_store(store, create=False)) as ledger:
            return str(ledger.execute("SELECT content FROM carried"))

    cli("erase", runs[1], "--store", store)
    assert (
        "OR1x3" in held() and "OR2x3" not in held() and cli("verify", "--store", store).status == 0
    )
    cli("erase", "--subject", "ann", "--store", store)
    assert "ann" not in held() and "bob" in held() and cli("verify", "--store", store).status == 0
    assert cli("trace", runs[0], "--store", store).status == 0


@pytest.mark.parametrize(
    "damage",
    ["UPDATE carried SET content = replace(content, 'saddle', 'bell')", "DELETE FROM carried"],
)
def test_an_edit_of_shared_evidence_is_found(cli, store, damage):
    converse(store, 2)
    with closing(open_store(store, create=False)) as ledger:
        ledger.execute(damage)
    assert "was edited" in cli("verify", "--store", store).out
