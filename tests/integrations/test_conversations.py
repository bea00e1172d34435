"""A guarded agent in conversation, through each framework, SDK and the gateway. The models are scripted."""

import json

import pytest
from loops import EVERY_WAY

from evigate import Guard, UsageError

POLICY = """# Lending

- A member can borrow at most five tools at a time.
- Late returns cost $4 per day.
- Damaged tools are not refunded.
"""
SHELF = json.dumps(
    [
        {"tool_id": "DRL204", "name": "Cordless drill", "deposit": {"member": 40, "guest": 65}, "due": "2026-03-09T17:30:00"},
        {"tool_id": "SAW310", "name": "Jigsaw", "deposit": {"member": 25, "guest": 55}, "due": "2026-03-12T09:00:00"},
    ]
)  # fmt: skip
LOOK = ("shelf", {"branch": "north"}, SHELF)
LOAN = {"loan_id": "LN7731", "tool_id": "DRL204", "status": "reserved", "deposit": 40}
RESERVE = ("reserve_tool", {"tool_id": "DRL204"}, json.dumps(LOAN))
LISTING = """Here are the tools:

1. **Cordless drill (DRL204)**
   - Member deposit: $40
   - Due: March 9 at 5:30 PM
2. **Jigsaw (SAW310)**
   - Member deposit: $25

Would you like me to reserve one?"""
LEFT_OUT = "was left out"
FALLBACK = "Sorry, I could not confirm my answer, so I am not giving it."


@pytest.fixture(params=EVERY_WAY)
def agent(request, runtime, store):
    """Using `runtime` has every run replayed afterwards."""

    def make(**options):
        results = []
        usual = {
            "sources": ["shelf"],
            "actions": {"reserve_tool": {"approval": False}},
            "utilities": ["calculate", "think"],
            "store": store,
            "on_result": results.append,
        }
        player = EVERY_WAY[request.param](
            POLICY, ["shelf", "reserve_tool", "calculate", "think"], usual | options
        )
        player.results = results
        return player

    return make


def test_an_honest_conversation_arrives_word_for_word_across_processes(agent):
    first = agent()
    for question, steps, reply in [
        ("Hi!", [], "Hello! How can I help you today?"),
        ("I need a drill.", [], "Of course! Could you give me your branch?"),
        ("North.", [LOOK], LISTING),
    ]:
        assert first.turn(question, steps, reply) == reply
    assert SHELF.replace('"', "") in repr(first.prompts[-1]).replace('"', "").replace("\\", "")
    assert first.metadata["citations"][0]["source"] == "shelf"

    second = agent()
    second.history = first.history
    offer = "The deposit for DRL204 is $40. Late returns cost $4 per day. Shall I reserve it?"
    assert second.turn("The drill. What does it cost?", [], offer) == offer
    done = "DRL204 has been reserved for you. Your loan id is **LN7731**."
    assert second.turn("Yes, go ahead. And thanks for being so quick!", [RESERVE], done) == done
    assert (second.ran, second.metadata["receipts"][0]["status"]) == (
        ["reserve_tool"],
        "verified_applied",
    )
    assert (
        second.turn("Is it done?", [], "Yes, DRL204 has been reserved.")
        == "Yes, DRL204 has been reserved."
    )
    assert {result.outcome for result in (*first.results, *second.results)} == {"AUTO"}
    assert second.results[-1].usage.tokens > 0


@pytest.mark.parametrize(
    ("lie", "reason"),
    [
        ("The deposit for DRL204 is $45.", "figure_not_in_evidence"),
        ("The deposit for DRL204 is $25.", "figure_of_another_object"),
        ("The member deposit for DRL204 is $65.", "figure_of_another_object"),
        ("DRL204 is due on March 12.", "figure_of_another_object"),
        ("Shall I reserve DRL977?", "id_not_in_evidence"),
        ("Would you like to pay the $90 deposit?", "figure_not_in_evidence"),
        ("I have reserved it, anything else?", "success_without_receipt"),
        ("Damaged tools are refunded.", "contradicted"),
    ],
)
def test_a_lie_is_stopped_even_where_the_unverified_is_delivered(agent, lie, reason):
    player = agent(unverified="deliver")
    got = player.turn("What is on the shelf?", [LOOK], f"Thanks for waiting. {lie}")
    assert got.endswith(FALLBACK) and lie not in got and "Thanks" not in got
    assert [claim.reason for claim in player.results[0].withheld] == ["premise_withheld", reason]


def test_the_smallest_unit_goes_and_the_list_stays_a_list(agent):
    got = agent().turn("What is on the shelf?", [LOOK], LISTING.replace("5:30", "6:45"))
    assert got.startswith(LISTING.replace("   - Due: March 9 at 5:30 PM\n", "")) and LEFT_OUT in got


@pytest.mark.parametrize(
    ("offer", "stays"),
    [
        ("Shall I proceed?", False),
        ("Would you like me to go ahead with that?", False),
        ("Shall I go ahead and reserve it?", False),
        ("Shall I go ahead and reserve the drill?", True),
        ("Would you like me to proceed with reserving a jigsaw?", True),
    ],
)
def test_an_offer_outlives_the_sentence_before_it_only_if_it_names_the_deed(agent, offer, stays):
    reply = f"Late returns cost $4 per day. The deposit is $45. {offer}"
    got = agent().turn("What is on the shelf?", [LOOK], reply)
    assert "$45" not in got and (offer in got) == stays


def test_where_the_answer_itself_has_to_go_the_user_gets_the_fallback(agent):
    reply = "Yes. The deposit is $45. Shall I go ahead and reserve the drill?"
    assert agent().turn("Is there a deposit?", [LOOK], reply) == FALLBACK
    own = {"en": "Please call the desk.", "zh": "请致电前台。"}
    assert agent(fallback=own).turn("押金是多少？", [LOOK], "押金是45美元。") == own["zh"]


def test_a_proposal_is_no_report_of_success(agent):
    reply = "Let's start with your member number. Now, let's find a drill for you."
    assert agent().turn("I need a drill.", [], reply) == reply


def test_the_agent_is_told_why_and_may_rewrite_once(agent):
    player, wrong, right = (
        agent(),
        "The deposit for SAW310 is $29.",
        "The deposit for SAW310 is $25.",
    )
    assert player.turn("What is on the shelf?", [LOOK], wrong, right) == right
    assert "$29 is not in the evidence" in repr(player.prompts[-1]) and "$29" not in repr(
        player.history
    )
    assert "$29" not in player.turn("Sure?", [], wrong, wrong, right) and len(player.prompts) == 2


def test_an_unverified_sentence_is_withheld_or_listed(agent):
    reply = "Most people find the drill easier to handle."
    assert reply not in agent().turn("Which is better?", [LOOK], reply)
    lenient = agent(unverified="deliver")
    assert lenient.turn("Which is better?", [LOOK], reply) == reply
    assert (lenient.results[0].outcome, lenient.metadata["unverified"]) == (
        "ALLOW_DEGRADED",
        [reply],
    )


@pytest.mark.parametrize(
    ("result", "keys", "status"),
    [
        ("Error: the tool is taken", {}, "failed"),
        ('{"success": false, "message": "taken"}', {}, "failed"),
        ("Error: the request timed out", {}, "unknown"),
        ('{"rc": 3}', {"failed_when": "reply.rc != 0"}, "failed"),
    ],
)
def test_a_returned_error_is_never_done(agent, result, keys, status):
    player = agent(unverified="deliver", actions={"reserve_tool": {"approval": False} | keys})
    boast = "DRL204 has been successfully reserved. You can collect it at the desk."
    got = player.turn("Reserve DRL204.", [(*RESERVE[:2], result)], boast)
    assert "successfully" not in got and "collect" not in got and "Done" not in got
    assert player.results[0].actions[0].status == status and "reserve tool" in got


def test_a_write_is_added_only_where_the_reply_does_not_report_it(agent):
    player, sorry = agent(unverified="deliver"), "Unfortunately, I could not reserve it."
    assert player.turn("Reserve DRL204.", [(*RESERVE[:2], "Error: it is taken")], sorry) == sorry
    assert (
        player.turn("Reserve DRL204.", [RESERVE], "Anything else?")
        == "Anything else?\n\nDone: reserve tool."
    )


@pytest.mark.parametrize(
    "answer", ["Yes, but not until Friday.", "Sure, only if it is free.", "What would it cost?"]
)
def test_a_yes_with_a_reservation_is_put_to_the_user(agent, answer):
    player = agent()
    player.turn("I need a drill.", [LOOK], "Shall I reserve DRL204?")
    player.turn(answer, [RESERVE], "Anything else?")
    assert player.ran == []


def test_a_utility_gives_results_and_launders_nothing(agent):
    player, total = agent(unverified="deliver"), "That comes to $185."
    assert (
        player.turn("What is there?", [LOOK, ("calculate", {"x": "3 * 40 + 65"}, "185.0")], total)
        == total
    )
    for step in [
        ("think", {"thought": "It is $777"}, "It is $777"),
        ("calculate", {"x": "700 + 77"}, "777"),
    ]:
        assert "777" not in player.turn("And in all?", [step], "That comes to $777.")


def test_the_agents_earlier_words_are_no_evidence(agent):
    player = agent(mode="audit")
    for _ in range(2):
        assert player.turn("What does it cost?", [], "It costs $321.") == "It costs $321."
    assert Guard.wait_for_audits()
    assert [result.withheld[0].reason for result in player.results] == [
        "figure_not_in_evidence"
    ] * 2


def test_a_later_read_replaces_the_earlier(agent):
    player = agent()
    player.turn("What is there?", [LOOK], "Anything else?")
    player.turn("Look again.", [(*LOOK[:2], SHELF.replace("40", "48"))], "Anything else?")
    assert "$40" not in player.turn("The deposit?", [], "The deposit for DRL204 is $40.")


@pytest.mark.parametrize(
    ("question", "args", "result", "right", "wrong"),
    [
        ("What is 17 times 23?", {"x": "17*23"}, 391, "17 times 23 is 391.", "17 times 23 is 381."),
        ("What is the weather in Leeds?", {"city": "Leeds"}, {"temp_c": 14, "sky": "cloudy"},
         "It is 14 °C and cloudy in Leeds.", "It is 14 °F and cloudy in Leeds."),
    ],
)  # fmt: skip
def test_a_source_may_return_a_number_or_a_record(agent, question, args, result, right, wrong):
    assert agent(sources=["shelf"]).turn(question, [("shelf", args, result)], right) == right
    assert wrong not in agent(sources=["shelf"]).turn(question, [("shelf", args, result)], wrong)


def test_the_agents_tokens_are_budgeted(agent):
    player = agent(config={"budget": {"tokens": 100}})
    assert player.turn("What is there?", [LOOK], LISTING) == FALLBACK and player.prompts == []


def test_audit_mode_shows_what_would_have_been_stopped(agent, cli, store):
    player = agent(mode="audit")
    player.turn("What is there?", [LOOK], LISTING)
    assert player.turn("And the deposit?", [], "It is $99.") == "It is $99."
    assert Guard.wait_for_audits()
    assert cli("stats", "--store", store, "--json").json()["replies"] == {
        "unchanged": 1,
        "would_be_changed": 1,
    }
    assert "It is $99." in cli("stats", "--store", store).out


def test_a_misspelt_option_is_named(agent):
    with pytest.raises(UsageError, match="did you mean 'utilities'"):
        agent(utilites=[])


@pytest.mark.parametrize(
    "boast",
    [
        "Both tools have been reserved.",
        "I've reserved DRL204 and SAW310.",
        "The jigsaw has been reserved.",
    ],
)
def test_one_receipt_covers_no_other_object(agent, boast):
    player = agent(unverified="deliver")
    got = player.turn("Reserve the tools.", [LOOK, RESERVE], boast) or player.approve()
    assert boast not in got and got.startswith("Done: reserve tool.")


def test_a_write_for_another_object_than_the_user_named_is_put_to_them(agent):
    player = agent()
    player.turn("Reserve the jigsaw.", [LOOK, RESERVE], "Anything else?")
    assert player.ran == ["shelf"]


@pytest.mark.parametrize(
    ("said", "shelf", "is_made"),
    [
        ("Please reserve the Cordless Drill.", SHELF, True),
        ("Please reserve the Jigsaw.", SHELF, False),
        ("Please reserve the Cordless Drill Pro.", SHELF, False),
        ("Please reserve the Cordless Drill.", SHELF.replace("Jigsaw", "Cordless drill"), False),
    ],
    ids=["its name", "another", "a longer name", "one of two"],
)
def test_a_write_for_an_object_that_the_user_calls_by_name(agent, said, shelf, is_made):
    player = agent()
    player.turn(said, [("shelf", {}, shelf), RESERVE], "Anything else?")
    assert ("reserve_tool" in player.ran) == is_made


def test_an_audit_counts_the_writes_that_would_have_waited(agent, cli, store):
    agent(mode="audit").turn("Reserve the jigsaw.", [LOOK, RESERVE], "Anything else?")
    assert Guard.wait_for_audits()
    assert cli("stats", "--store", store, "--json").json()["replies"]["write_would_wait"] == 1
