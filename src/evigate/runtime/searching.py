"""Call a source for an attempt that has been charged, and report whatever comes of it."""

from __future__ import annotations

import asyncio
import functools
import logging
import random
import time
from collections.abc import Callable, Coroutine
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from evigate.kernel.observations import SourceReturned
from evigate.kernel.record.events import AttemptStarted
from evigate.kernel.record.evidence import MAX_PASSAGE_CHARACTERS, Findings, Passage
from evigate.kernel.record.groups import NOBODY
from evigate.kernel.rules import admissibility, budget
from evigate.runtime.journal import Journal, now
from evigate.sources.base import Request, Source, SourceConfig, SourceError
from evigate.sources.metadata import UNREADABLE_RESTRICTION
from evigate.sources.status import with_standing
from evigate.support.redaction import redact, safe_description
from evigate.support.threads import within
from evigate.text.sentences import sentences

FIRST_BACKOFF = 0.2
LONGEST_BACKOFF = 5.0
MAX_RECORD_CHARACTERS = 200_000


async def search(
    journal: Journal, source: Source, config: SourceConfig, attempt: AttemptStarted, asked: datetime
) -> None:
    state = journal.state
    as_of = state.gaps[attempt.gap].as_of

    def admits(passage: Passage) -> bool:
        policy, pinned = journal.policy, config.snapshot
        standard = with_standing(passage)
        return admissibility.objection(policy, attempt.source, standard, as_of, pinned) is None

    top_k = attempt.top_k or 1
    around = state.evidence[attempt.around].passage if attempt.around else None
    request = Request(
        attempt.query,
        top_k,
        attempt.params,
        as_of,
        state.started.subject,
        state.language,
        ZoneInfo(journal.policy.timezone),
        now(),
        admits,
        state.started.groups,
    )
    began, queued = time.monotonic(), now() - asked
    deadline = began + budget.seconds_left(state, journal.policy.budget)
    report = SourceReturned(attempt.id, None, "interrupted")
    with journal.holding(attempt.id):
        try:
            ask = functools.partial(source.around, around) if around else source.search
            report = await _with_retries(ask, config, request, attempt.id, deadline)
            report = _with_needed_records(
                report, attempt.source in journal.policy.tools_with_records
            )
        finally:
            latency_ms = round((time.monotonic() - began) * 1000)
            queued_ms = round(queued.total_seconds() * 1000)
            await journal.submit(replace(report, latency_ms=latency_ms, queued_ms=queued_ms))


def _with_needed_records(report: SourceReturned, are_needed: bool) -> SourceReturned:
    """What a source returns beside its text stays out of the ledger, unless a rule reads it."""
    if not (report.findings and any(passage.record for passage in report.findings.passages)):
        return report

    def kept(record: str | None) -> str | None:
        is_kept = are_needed and record and len(record) <= MAX_RECORD_CHARACTERS
        return redact(record) if record and is_kept else None

    passages = [
        passage.model_copy(update={"record": kept(passage.record)})
        for passage in report.findings.passages
    ]
    return replace(report, findings=report.findings.model_copy(update={"passages": passages}))


async def _with_retries(
    ask: Callable[[Request], Coroutine[Any, Any, Findings]],
    config: SourceConfig,
    request: Request,
    attempt: str,
    deadline: float,
) -> SourceReturned:
    retries = 0
    while True:
        try:
            seconds = min(config.timeout, deadline - time.monotonic())
            findings = await within(seconds, ask(request))
            return SourceReturned(attempt, _bounded(findings, request), retries=retries)
        except Exception as error:
            cause, transient = classify(error)
            pause = min(FIRST_BACKOFF * 2**retries, LONGEST_BACKOFF) * random.uniform(0.5, 1)
            if not transient or retries == config.retries or time.monotonic() + pause > deadline:
                return SourceReturned(attempt, None, cause, safe_description(error), retries)
        await asyncio.sleep(pause)
        retries += 1


def classify(error: Exception) -> tuple[str, bool]:
    """A cause, and whether it may pass. HTTP clients are known by shape, and none is imported."""
    if isinstance(error, SourceError):
        return error.cause, error.transient
    for holder in (error, getattr(error, "response", None)):
        status = getattr(holder, "status_code", None) or getattr(holder, "status", None)
        if isinstance(status, int) and status >= 400:
            return "http_error", status in (408, 429) or status >= 500
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    if "Timeout" in names:
        return "timeout", True
    if any(word in names for word in ("Connect", "Network", "URLError")):
        return "connection", True
    return "exception", False


def _bounded(findings: Findings, request: Request) -> Findings:
    """At most `top_k` rejected passages, so that they cannot crowd out admissible ones."""
    findings = admissibility.readable(findings, request.groups)
    if any(NOBODY in restricted_to for restricted_to in findings.kept_back):
        logging.getLogger("evigate").warning("a passage was found: %s", UNREADABLE_RESTRICTION)
    passages = [
        with_standing(_shortened(passage))
        for rank, passage in enumerate(findings.passages[:10_000])
        if rank < request.top_k or request.admits(passage)
    ]
    kept = findings.model_copy(update={"passages": passages[: 2 * request.top_k]})
    try:
        kept.model_dump_json()
    except ValueError:
        raise SourceError("its text is not valid Unicode", cause="malformed_reply") from None
    return kept


def _shortened(passage: Passage) -> Passage:
    """Cut at the end of a sentence: half of one could say the opposite."""
    if len(passage.text) <= MAX_PASSAGE_CHARACTERS:
        return passage
    whole = sentences(passage.text[:MAX_PASSAGE_CHARACTERS])[:-1]
    text = passage.text[: whole[-1].end if whole else MAX_PASSAGE_CHARACTERS]
    return passage.model_copy(update={"text": f"{text} […]"})
