"""Turn what an action returned or raised into its receipt."""

from __future__ import annotations

import asyncio
import json
import logging
from typing import Any

from pydantic_core import to_jsonable_python

from evigate.actions import ActionConfig, ActionFailed, Paused
from evigate.errors import Fault
from evigate.judges.wording import confirmations
from evigate.kernel.answer.receipts import PAUSED
from evigate.kernel.grounding.proofs import proven_by
from evigate.kernel.record.events import ActionRequested, ReceiptRecorded
from evigate.kernel.record.evidence import MAX_RESULT_CHARACTERS
from evigate.kernel.record.judgement import Excerpt, Query, Write
from evigate.kernel.step import NeedJudge
from evigate.runtime import judging
from evigate.runtime.engine import Engine
from evigate.runtime.journal import Journal
from evigate.sources.tool_results import content_of
from evigate.support.redaction import redact, safe_description

NOT_PLAIN = "unclear_result"
WAS_CUT = " […] (The rest was too long, and was cut.)"


def receipt_for(
    journal: Journal, request: ActionRequested, config: ActionConfig, call: asyncio.Future[Any]
) -> ReceiptRecorded:
    """Give the receipt that the form of the call's outcome shows."""

    def receipt(
        status: Any, cause: str | None = None, detail: str | None = None
    ) -> ReceiptRecorded:
        by: Any = "runtime" if status == "unknown" else "target"
        return ReceiptRecorded(id=request.id, status=status, by=by, cause=cause, detail=detail)

    if not call.done() or call.cancelled():
        return receipt("unknown", "still_running")
    if isinstance(error := call.exception(), ActionFailed):
        return receipt(
            "failed", PAUSED if isinstance(error, Paused) else None, safe_description(error)
        )
    if error:
        return receipt("unknown", "exception", safe_description(error))
    result = data_in(call.result())
    if not result and result is not False:
        return receipt("unknown", "no_confirmation")
    if config.failed_when is not None:  # and it did not hold
        return receipt("verified_applied", detail=text_of(result))
    status = confirmations.status_in(result, _write(journal, request))
    cause = {"unknown": "exception", None: NOT_PLAIN}.get(status)
    return receipt(status or "unknown", cause, text_of(result))


async def as_read(
    engine: Engine, journal: Journal, request: ActionRequested, receipt: ReceiptRecorded
) -> ReceiptRecorded:
    """Have a language model read a result that is not plain, if the judge has one.

    A sign of waiting is not plain: a booking that awaits payment has been made. The proof has to be words
    of the result. If the model cannot tell, or fails, the receipt stays as it is.
    """
    judge = engine.config.judge.for_run(journal.state.run)
    is_plain = receipt.cause != NOT_PLAIN and receipt.status != "pending"
    if is_plain or journal.state.end or not judge.chats:
        return receipt
    result = receipt.detail or ""
    query = Query(op="confirms", statement=result, excerpts=[], write=_write(journal, request))
    try:
        await judging.obtain(
            journal, judge, NeedJudge([query], True), engine.config.agent.judge_timeout
        )
    except Fault as fault:
        logging.getLogger("evigate").warning(
            "run %s: the result of %s was not read: %s",
            journal.state.run,
            request.id,
            type(fault).__name__,
        )
        return receipt
    ruling = journal.state.judgements.get(query.key)
    if ruling and any(proven_by(proof.text, Excerpt(text=result)) for proof in ruling.quotations):
        return receipt.model_copy(update={"status": ruling.value, "by": "target", "cause": None})
    return receipt


def data_in(result: object) -> Any:
    """Give a result as plain data. What cannot be made that is given as text."""
    try:
        return to_jsonable_python(content_of(result), fallback=str, bytes_mode="hex")
    except ValueError:
        return str(result)


def text_of(data: object) -> str:
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    if len(text) > MAX_RESULT_CHARACTERS:
        text = text[:MAX_RESULT_CHARACTERS] + WAS_CUT
    return redact(text).encode(errors="replace").decode()


def _write(journal: Journal, request: ActionRequested) -> Write:
    description = journal.policy.actions[request.action].description
    return Write(action=request.action, description=description, args=request.args)
