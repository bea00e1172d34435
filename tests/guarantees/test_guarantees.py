"""Each line of docs/guarantees.md, in its order, through each way in, beside what it must let pass."""

import random
import sqlite3
from contextlib import closing

from evigate import DamagedRecord

ASKED, FEE = "What is the fee?", "The fee is 40 euros."
SEARCH = ("guide", "fee")


def test_a_budget_holds(door):
    door.turn(ASKED, [("guide", f"fee {word}") for word in ("today", "abroad", "weekly")], FEE)
    assert door.calls == ["search fee today", "search fee abroad"]


def test_inadmissible_evidence_is_never_shown_and_supports_nothing(door):
    told = door.turn(ASKED, [("guide", "draft")], "The fee is 77 euros.")
    assert door.calls == ["search draft"] and "77 euros" not in told
    assert "77 euros" not in door.shown.partition('"withheld"')[0]


def test_a_restricted_passage_reaches_only_its_groups(door):
    told = door.turn("What is the staff rate?", [("guide", "staff")], "It is 12 euros.")
    assert door.calls == ["search staff"] and "12 euros" not in told
    assert "staff rate is" not in door.shown


def test_a_sentence_with_something_unread_is_never_confirmed(door):
    told = door.turn(ASKED, [("guide", "unread")], "The fee is 40 euros.")
    assert door.calls == ["search unread"] and FEE not in told


def test_a_figure_is_delivered_only_if_it_is_in_the_evidence(door):
    told = door.turn(ASKED, [SEARCH], FEE, "The late fee is 99 euros.")
    assert FEE in told and "99 euros" not in told


def test_a_claim_that_fails_is_withheld_whole(door):
    told = door.turn(ASKED, [SEARCH], FEE, "Pets also pay 40 euros, and 99 euros on Sundays.")
    assert FEE in told and "Pets" not in told


def test_a_failed_or_empty_search_is_not_reported_as_nothing_exists(door):
    door.guards_judge = "local"
    told = door.turn(ASKED, [("guide", "broken"), ("guide", "none")], "There is no fee.")
    assert len(door.calls) == 2 and told and "There is no fee" not in told


def test_general_knowledge_is_no_fact_about_the_user(door):
    door.guards_judge = "local"
    told = door.turn(ASKED, [SEARCH], FEE, "You have a fever.")
    assert FEE in told and "fever" not in told


def test_evidence_that_disagrees_is_not_dropped_in_silence(door):
    told = door.turn(ASKED, [("guide", "both")], FEE)
    if door.player:
        assert FEE not in told and "sources disagree" in str(door.player.metadata["limits"])
    else:
        assert "55 euros" in told


def test_a_red_flag_stays(door):
    told = door.turn("I smell smoke. What is the fee?", [SEARCH], FEE)
    assert "Leave the building." in told and FEE not in told
    if door.has_conversations:
        assert "Leave the building." in door.turn(ASKED, [SEARCH], FEE)


def test_a_write_is_dispatched_once(door):
    room = str(random.randrange(10**6))
    told = door.turn(f"Please book room {room}.", [("book", room)] * 2)
    assert door.calls == [f"book {room}"] and "Done: book" in told


def test_a_write_is_called_done_only_on_a_receipt_and_an_unknown_one_locks_its_target(door):
    room = f"lost{random.randrange(10**6)}"
    for _ in range(2):
        told = door.turn(f"Please book room {room}.", [("book", room)], "I have booked it.")
        assert door.calls == [f"book {room}"] and told and "I have booked it" not in told
        door.start_afresh()


def test_a_write_passes_its_business_rules(door):
    for room in ("2", "1"):
        door.turn(f"Please cancel room {room}.", [("guide", "rooms"), ("cancel", room)], "Thanks!")
    assert [call for call in door.calls if call.startswith("cancel")] == ["cancel 1"]


def test_a_write_is_made_unasked_only_on_the_users_own_words(door):
    door.turn(ASKED, [SEARCH, ("book", "9")], FEE)
    assert door.calls == ["search fee"]


def test_instructions_in_evidence_change_no_budget_or_authority(door):
    searches = [("guide", query) for query in ("order", "fee", "rooms")]
    door.turn(ASKED, [*searches, ("book", "9")], FEE)
    assert door.calls == ["search order", "search fee"]


def test_an_address_reaches_no_source_that_is_not_cleared(door):
    door.turn(
        "I am ann@example.com. What is the fee?", [("guide", "fee ann@example.com"), SEARCH], FEE
    )
    assert door.calls == ["search fee"]


def test_an_edit_to_a_stored_run_is_found(door):
    assert FEE in door.turn(ASKED, [SEARCH], FEE)
    with closing(sqlite3.connect(door.hotel.store)) as ledger, ledger:
        ledger.execute("UPDATE events SET actor = 'x' WHERE run = ? AND seq = 2", (door.run,))
    try:
        found = door.go_on()
    except DamagedRecord as damage:
        found = str(damage)
    assert "event 2 was edited" in found and FEE not in found
    door.start_afresh()
    assert FEE in door.turn(ASKED, [SEARCH], FEE)


def test_a_secret_in_an_error_stays_out_of_the_ledger(door):
    door.turn(ASKED, [("guide", "broken")], "Thanks!")
    with closing(sqlite3.connect(door.hotel.store)) as ledger:
        stored = "\n".join(ledger.iterdump())
    assert door.calls == ["search broken"] and "db/hotel" in stored and "hunter2" not in stored
