import asyncio
import threading
from datetime import datetime, timedelta

import pytest
from support import codes, knowledge_gap, on_every_store, settled

from evigate import ActionFailed, Refused, UsageError
from evigate.testing import ScriptedJudge, ScriptedModel


class Rooms:
    def __init__(self, fault=None):
        self.fault, self.calls, self.booked = fault, [], {}

    def book(self, key, room: str, start: datetime | None = None):
        self.calls.append((key, room, start))
        if self.fault:
            raise self.fault
        self.booked[key] = f"booking {len(self.calls)}"
        return self.booked[key]

    def config(self, **more):
        usual = {"function": self.book, "target": ["room"], "approval": False, "settle_after": 0}
        return {"book": usual | more}


def book(run, room="A", **more):
    return run.act(action="book", args={"room": room, **more})


@on_every_store
async def test_only_a_receipt_of_its_own_supports_a_success_claim(runtime):
    run, (evidence,) = await settled(
        runtime(sources={"guide": ["Stop now."]}, actions=Rooms().config())
    )
    done = await book(run)
    claims = [
        {"kind": "action", "text": "I booked room B.", "rests_on": [done.id]},
        {"kind": "action", "text": "I booked room A.", "rests_on": [done.id]},
        {"kind": "action", "text": "I booked it.", "rests_on": [done.id]},
        {"kind": "action", "rests_on": ["A1"]},
        {"kind": "action"},
        {"text": "I have sent the invitation.", "evidence": [evidence]},
    ]
    result = await run.conclude(claims=claims)
    assert [each.reason for each in result.withheld] == [
        "receipt_for_another_object", "receipt_already_claimed", "read_is_not_a_write", "no_receipt",
        "success_without_receipt",
    ]  # fmt: skip
    assert result.text.count('Done: book (room: "A")') == 1 and "room B" not in result.text


@pytest.mark.parametrize(
    ("fault", "status", "outcome", "said"),
    [
        (None, "verified_applied", "AUTO", "Done"),
        (ActionFailed("it is taken"), "failed", "ALLOW_DEGRADED", "it is taken"),
        (TimeoutError(), "unknown", "ESCALATE", "Result unknown"),
    ],
)
@on_every_store
async def test_every_receipt_is_shown_unasked(runtime, fault, status, outcome, said):
    for end in ("conclude", "cancel"):
        run = await runtime(actions=Rooms(fault).config()).start("Book a room.")
        assert (await book(run, end)).status == status
        result = await getattr(run, end)()
        assert said in result.text and result.outcome == (outcome if end == "conclude" else None)


@on_every_store
async def test_an_unknown_write_locks_its_target_across_runs_until_reviewed(runtime):
    rooms = Rooms(TimeoutError())
    first = await runtime(actions=rooms.config()).start("Book A.", conversation="c")
    unknown = await book(first)
    assert (await book(first)).id == unknown.id
    assert (await book(first, " a", start="2027-01-01 10:00")).cause == "target_locked"
    await first.conclude()
    rooms.fault = None
    second = await runtime(actions=rooms.config()).start("Book A again.")
    assert (await book(second)).cause == "target_locked"
    assert (await book(second, "B")).status == "verified_applied"
    later = await runtime(actions=rooms.config()).start("And now?", conversation="c")
    assert "write_unknown" in codes(await later.conclude())
    with pytest.raises(UsageError, match="not model"):
        await first.acting_as("model").review(decision="failed", by="me", reason="I say so.")
    reviewed = await first.review(decision="failed", by="Ann", reason="It is not in the book.")
    assert reviewed.outcome == "ESCALATE" and "A reviewer found this" in reviewed.text
    assert [(x.by, x.reason) for x in (await first.trace()).reviews] == [
        ("Ann", "It is not in the book.")
    ]
    assert (await book(second)).status == "verified_applied"
    assert [room for _, room, _ in rooms.calls] == ["A", "B", "A"]


@on_every_store
async def test_not_found_settles_nothing_while_the_call_still_runs(runtime):
    release, booked = threading.Event(), {}

    def slow(key, room):
        release.wait(20)
        booked[key] = "ok"
        return "ok"

    actions = {
        "book": {
            "function": slow,
            "lookup": booked.get,
            "timeout": 0.05,
            "approval": False,
            "settle_after": 0,
        }
    }
    run = await runtime(actions=actions).start("Book A.")
    assert (await book(run)).status == "unknown"
    release.set()
    while (await run.result()).actions[0].status == "unknown":
        await asyncio.sleep(0.01)
    assert (await run.conclude()).outcome == "AUTO"


@on_every_store
async def test_a_new_plan_does_not_repeat_a_write_that_a_look_up_now_finds(runtime):
    rooms, found = Rooms(TimeoutError()), [ConnectionError()]

    def find(key):
        if isinstance(found[0], Exception):
            raise found[0]
        return found[0]

    made = runtime(actions=rooms.config(lookup=find))
    assert (await book(await made.start("Book A."))).status == "unknown"
    found[0] = "booking 1"
    assert (await book(await made.start("Book A."))).cause == "already_applied"
    assert len(rooms.calls) == 1


@on_every_store
async def test_an_approval_is_bound_to_its_arguments(runtime):
    rooms = Rooms()
    run = await runtime(actions=rooms.config(approval=True)).start("Book A.")
    old = await book(run, start="2027-01-04 10:00")
    new = await book(run, start="2027-01-04 11:00")
    for unclear in ({}, {"action": new.id, "args": old.args}):
        with pytest.raises(Refused):
            await run.approve(**unclear)
    assert not rooms.calls
    await run.approve(action=new.id, by="Ann")
    assert (await book(run, start="2027-01-04 12:00")).status == "awaiting_approval"
    assert "it was not approved" in (await run.conclude()).text
    assert [start.hour for *_, start in rooms.calls] == [11]


@on_every_store
async def test_an_approval_expires_and_may_need_a_reviewer(runtime):
    rooms = Rooms()
    run = await runtime(actions=rooms.config(approval="reviewer", approval_seconds=1)).start(
        "Book A."
    )
    await book(run)
    with pytest.raises(Refused, match="only a reviewer"):
        await run.acting_as("user").approve()
    await asyncio.sleep(1.05)
    assert (await run.approve()).actions[0].cause == "approval_expired" and not rooms.calls


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-28 02:30", "does not exist"),
        ("2027-10-31 02:30", "occurs twice"),
        ("2027-10-31", "both a date and a time"),
        ("2027-10-31T02:30+01:00", "2027-10-31T02:30:00+01:00"),
        ("2027-07-01T10:00Z", "2027-07-01T12:00:00+02:00"),
        ("2027年7月1日 下午3点", "2027-07-01T15:00:00+02:00"),
    ],
)
@on_every_store
async def test_times_are_normalised_and_never_guessed(runtime, start, expected):
    rooms = Rooms()
    run = await runtime(actions=rooms.config(), timezone="Europe/Berlin").start("Book A.")
    receipt = await book(run, start=start)
    assert expected in (rooms.calls[0][2].isoformat() if rooms.calls else receipt.detail)


@on_every_store
async def test_what_is_checked_before_a_write(runtime):
    rooms = Rooms()
    rules = {"fraud": {"when": "message.contains('stolen')"}}
    made = runtime(
        actions=rooms.config(allow="args.room != 'Board' && subject == 'ann'"), rules=rules
    )
    run = await made.start("Book a room.", subject="ann")
    causes = [
        (await book(run, "Board")).cause,
        (await book(run, 7)).cause,
        (await run.act(action="fly")).cause,
    ]
    await knowledge_gap(run)
    causes.append((await book(run)).cause)
    causes.append((await book(await made.start("Book it.", subject="bob"))).cause)
    causes.append((await book(await made.start("Use the stolen card.", subject="ann"))).cause)
    assert causes == [
        "not_authorized", "invalid_args", "unknown_action", "critical_gap_unresolved", "not_authorized", "safety_rule",
    ]  # fmt: skip
    assert not rooms.calls


@on_every_store
async def test_only_a_review_clears_a_flag(runtime):
    made = runtime(rules={"fraud": {"when": "message.contains('stolen')"}})
    run = await made.start("My card was stolen.", conversation="c")
    await run.conclude()
    assert (await (await made.start("Hello", conversation="c")).conclude()).outcome == "ESCALATE"
    await run.review(decision="clear", by="Ann", reason="The card was found.")
    assert (await (await made.start("Hello", conversation="c")).conclude()).outcome == "AUTO"


@on_every_store
async def test_clearing_an_older_flag_leaves_a_newer_one_standing(runtime):
    async def outcome(message):
        run = await made.start(message, conversation="c")
        return run, (await run.conclude()).outcome

    made = runtime(rules={"fraud": {"when": "message.contains('stolen')"}})
    older, _ = await outcome("My card was stolen.")
    newer, _ = await outcome("Now my passport is stolen too.")
    await older.review(decision="clear", by="Ann", reason="The card was found.")
    assert (await outcome("Hello"))[1] == "ESCALATE"
    await newer.review(decision="clear", by="Ann", reason="The passport was found.")
    assert (await outcome("Hello"))[1] == "AUTO"


@pytest.mark.parametrize(
    ("reply", "writes"), [("Yes, please.", 1), ("yes but at four", 0), (None, 0)]
)
@on_every_store
def test_a_planner_pauses_for_approval(agent, reply, writes):
    rooms = Rooms()
    model = ScriptedModel(("act", {"action": "book", "args": {"room": "A"}}), "I have booked it.")
    made = agent(model, sources={}, judge=ScriptedJudge(), actions=rooms.config(approval=True))
    waiting = made.ask_sync("Book room A.")
    assert waiting.text == 'Shall I go ahead: book (room: "A")? This action always needs approval.'
    result = made.resume_sync(waiting.run_id, answer=reply, decline=reply is None)
    assert (
        len(rooms.calls) == writes == result.text.count("Done")
        and "I have booked" not in result.text
    )


@on_every_store
async def test_audit_mode_records_success_wording_and_lets_the_judge_decide(runtime):
    made = runtime(
        judge=ScriptedJudge(), sources={"guide": ["Order shipped."]}, success_wording="audit"
    )
    run, evidence = await settled(made)
    result = await run.conclude(claims=[{"text": "It has been shipped.", "evidence": evidence}])
    assert result.claims and (await run.trace()).success_wording == ["It has been shipped."]


@pytest.mark.parametrize("settled_when", ["before the next run", "while it waits"])
async def test_a_conversation_hears_how_an_unknown_write_ended_and_does_not_repeat_it(
    runtime, settled_when
):
    rooms = Rooms(TimeoutError())
    made = runtime(actions=rooms.config(approval=True))
    first = await made.start("Book A.", conversation="c")
    await book(first)
    await first.approve()
    await first.conclude()
    if settled_when == "before the next run":
        await first.review(decision="Applied", by="Ann", reason="Seen.")
    second = await made.start("Try again.", conversation="c")
    if (await book(second)).status == "awaiting_approval":
        await first.review(decision="applied", by="Ann", reason="Seen.")
        await second.approve()
    text = (await second.conclude()).text
    assert (
        len(rooms.calls) == 1 and "turned out to have been done" in text and "unknown" not in text
    )
    assert "earlier" not in (await (await made.start("More?", conversation="c")).conclude()).text


async def test_equal_writes_are_made_once_and_different_ones_are_all_told(runtime):
    sent = []
    actions = {
        "set": {
            "function": lambda key, **args: sent.append(args) or "ok",
            "target": ["lamp"],
            "approval": False,
        }
    }
    run = await runtime(actions=actions).start("Set the lamp.")
    tries = [
        ("Desk", 1),
        ("desk", 1.0),
        ("Desk", "x" * 200 + "a"),
        ("Desk", "x" * 200 + "b"),
        ("Desk", 1),
        ("Hall", None),
    ]
    causes = [
        (await run.act(action="set", args={"lamp": lamp, "to": to})).cause for lamp, to in tries
    ]
    assert causes == [None] * 4 + ["repeated", None] and sent[-1] == {"lamp": "Hall", "to": None}
    assert (await run.conclude()).text.count("Done:") == len(sent) == 4


async def test_a_slip_is_hidden_only_if_that_target_was_then_written(runtime):
    run = await runtime(actions=Rooms().config()).start("Book two rooms.")
    for room, start in (("Birch", "soon"), ("Oak", "soon"), ("Oak", "2027-01-04 10:00")):
        await book(run, room, start=start)
    result = await run.conclude()
    assert (result.outcome, result.text.count("Not done")) == ("ALLOW_DEGRADED", 1)


async def test_an_empty_reply_confirms_nothing(runtime):
    actions = {
        "book": {
            "function": lambda key, room: "",
            "lookup": lambda key: [],
            "approval": False,
            "settle_after": 0,
        }
    }
    assert (await book(await runtime(actions=actions).start("Book A."))).status == "failed"


async def test_what_comes_with_an_approval_is_screened_and_each_flag_needs_review(
    cli, runtime, store
):
    rooms, rules = (
        Rooms(),
        {name: {"when": f"message.contains('{name}')"} for name in ("pain", "dizzy")},
    )
    run = await runtime(actions=rooms.config(approval=True), rules=rules).start("Book A.")
    await book(run)
    await run.acting_as("user").approve(reason="Yes. I am dizzy and in pain.")
    assert (await run.conclude()).outcome == "ESCALATE" and not rooms.calls
    waiting = []
    for name in rules:
        await run.review(subject=name, decision="clear", by="Ann", reason="Seen.")
        waiting.append(len(cli("runs", "--review", "--store", store, "--json").json()))
    assert waiting == [1, 0]


async def test_arguments_may_not_nest_without_end(runtime):
    run, nested = await runtime(actions=Rooms().config()).start("Book A."), []
    for _ in range(300):
        nested = [nested]
    with pytest.raises(UsageError, match="nested"):
        await book(run, nested)


async def test_a_run_has_so_many_writes_and_a_rule_that_errors_denies(runtime):
    made = runtime(
        actions=Rooms().config(allow="args.room.startsWith('A') || args.absent"),
        budget={"actions": 2},
    )
    run = await made.start("Book rooms.")
    causes = [(await book(run, room)).cause for room in ("B", "A1", "A2", "A3")]
    assert causes == ["not_authorized", None, None, "budget_exhausted"]


async def test_a_conflict_holds_a_write_back_until_a_reviewer_picks_a_side(runtime):
    fees = [{"text": f"The room fee is {n} euros.", "document": f"{n}.md"} for n in (10, 20)]
    run = await runtime(
        sources={"guide": fees}, actions=Rooms().config(), conflicts={"policy": "review"}
    ).start("Book A.")
    gap = await knowledge_gap(run, "What is the room fee?", critical=False)
    first, _ = (await run.acquire(gap=gap.id, source="guide", query="fee")).evidence
    (conflict,) = (await run.resolve(gap=gap.id, answer=first.text, evidence=[first.id])).conflicts
    assert (await book(run)).cause == "open_conflict"
    await run.review(subject=conflict.gap, decision="1", by="Ann", reason="The other is old.")
    assert (await book(run)).status == "verified_applied"


async def test_a_process_that_lost_its_lease_may_still_write_until_its_timeout(
    runtime, monkeypatch
):
    monkeypatch.setattr("evigate.kernel.rules.writes.LEASE", timedelta(0))
    release = asyncio.Event()

    async def stalled(key, room):
        await release.wait()
        return "ok"

    actions = {
        "book": {
            "function": stalled,
            "lookup": lambda key: None,
            "approval": False,
            "settle_after": 0,
        }
    }
    writing = asyncio.ensure_future(book(await runtime(actions=actions).start("Book A.")))
    await asyncio.sleep(0.3)
    second = await asyncio.wait_for(book(await runtime(actions=actions).start("Book A.")), 20)
    release.set()
    assert (second.cause, (await writing).status) == ("target_locked", "verified_applied")
