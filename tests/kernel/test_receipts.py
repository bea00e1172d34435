"""What an action returns decides its receipt. Only a plain confirmation is success."""

import json

import pytest
from agents import ToolOutputText
from mcp.types import CallToolResult, TextContent
from provider import fails, says


def over_mcp(text, **more):
    return CallToolResult(content=[TextContent(type="text", text=text)], **more)


RESULTS = {
    "verified_applied": [
        "ok", True, "Order A17 cancelled", "订单已取消，操作成功", {"status": "succeeded", "id": "R5"},
        {"order_id": "A17", "status": "cancelled"}, ToolOutputText(text="Done."), over_mcp("ok"),
    ],
    "failed": [
        False, "Error: it has shipped", {"success": False}, {"status": "declined"}, "取消失败",
        {"data": {"error": "no such order"}}, {"status": 409}, ToolOutputText(text="Error: too late"),
        over_mcp("It has shipped.", isError=True),
    ],
    "pending": [{"status": "pending_review"}, "Queued", {"状态": "待审核"}],
    "unknown": [
        None, {}, "Error: the gateway timed out", "It has left the warehouse.",
        "This order was already cancelled", "Orders that have shipped cannot be cancelled.",
        {"order_id": "A17", "status": "shipped"}, {"message": "Please call us."},
    ],
}  # fmt: skip


async def cancelled(runtime, result, **config):
    def cancel_order(key, order_id: str):
        return result

    keys = {"function": cancel_order, "approval": False} | config.pop("keys", {})
    run = await runtime(actions={"cancel_order": keys}, **config).start("Cancel order A17.")
    receipt = await run.act(action="cancel_order", args={"order_id": "A17"})
    return receipt.status, await run.conclude()


@pytest.mark.parametrize(
    ("status", "returned"), [(status, one) for status, every in RESULTS.items() for one in every]
)
async def test_with_no_language_model(runtime, status, returned):
    found, result = await cancelled(runtime, returned)
    assert found == status
    assert ("Done" in result.text) == (result.outcome == "AUTO") == (status == "verified_applied")


async def test_a_receipt_keeps_all_of_an_error_and_the_user_is_told_its_message(runtime):
    error = {"error": {"code": "CLOSED", "message": "The desk is closed."}, "opens": "20:00"}
    _, result = await cancelled(runtime, error)
    assert json.loads(result.actions[0].detail) == error
    assert "The desk is closed." in result.text and "CLOSED" not in result.text


async def test_an_owner_can_say_how_its_function_fails(runtime):
    keys = {"failed_when": "reply.rc != 7"}
    assert (await cancelled(runtime, {"rc": 7}, keys=keys))[0] == "verified_applied"
    assert (await cancelled(runtime, {"rc": 1}, keys=keys))[0] == "failed"


@pytest.mark.parametrize(
    ("ruling", "status"),
    [
        (says(json.dumps({"verdict": "refused", "proof": "left the warehouse"})), "failed"),
        (says(json.dumps({"verdict": "done", "proof": "It is cancelled"})), "unknown"),
        (says("Yes!"), "unknown"),
        (fails(400, "no"), "unknown"),
    ],
)
async def test_a_scripted_model_reads_the_rest_and_has_to_quote_it(
    runtime, provider, ruling, status
):
    provider.replies = [ruling]
    found, _ = await cancelled(runtime, "It has left the warehouse.", judge="openai:mock")
    assert found == status and provider.requests


@pytest.mark.parametrize(
    ("returned", "ruling", "status", "told"),
    [
        ({"status": "pending_refund"}, {"verdict": "done", "proof": "pending_refund"}, "verified_applied", "Done:"),
        ({"status": "pending_refund"}, {"verdict": "unclear"}, "pending", "not done yet"),
        ("One of two parcels was stopped.", {"verdict": "partly", "proof": "One of two"}, "partly_applied", "only in part"),
        ("Error: too late", {"verdict": "done", "proof": "too late"}, "failed", "Failed"),
    ],
)  # fmt: skip
async def test_it_reads_a_wait_or_a_part_and_cannot_overrule_an_error(
    runtime, provider, returned, ruling, status, told
):
    provider.replies = [says(json.dumps(ruling))]
    found, result = await cancelled(runtime, returned, judge="openai:mock")
    assert found == status and told in result.text
    assert status == "verified_applied" or result.outcome == "ALLOW_DEGRADED"
