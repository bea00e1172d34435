"""Check someone else's answer against the evidence that came with it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from evigate.agent.prose_answers import check_text
from evigate.config import Config
from evigate.errors import UsageError
from evigate.kernel.commands import MAX_TEXT_CHARACTERS
from evigate.kernel.record.base import Record
from evigate.kernel.record.evidence import MAX_PASSAGE_CHARACTERS, Passage
from evigate.kernel.record.result import Citation, DeliveredClaim, WithheldClaim
from evigate.runtime.runtime import Runtime
from evigate.sources.base import SourceError
from evigate.sources.python import passages_from
from evigate.support.threads import run_sync
from evigate.text.sentences import sentences

MAX_PASSAGES, MAX_TOKENS = 100, 2_000_000

Given = Sequence[str | Mapping[str, Any] | Passage]


class Check(Record):
    """What `check` found.

    Attributes:
        grounded: The answer states something, and all of it is supported.
        claims: The supported statements.
        withheld: The others, each with its reason.
        citations: The passages that give the support.
    """

    grounded: bool
    claims: list[DeliveredClaim]
    withheld: list[WithheldClaim]
    citations: list[Citation]


async def check(
    answer: str,
    evidence: Given,
    *,
    question: str = "",
    config: Config | None = None,
    store: str | os.PathLike[str] = ":memory:",
) -> Check:
    """Say, claim by claim, what the evidence supports of someone else's answer.

    Args:
        answer: Prose of at most 50,000 characters and 300 sentences.
        evidence: Up to 100 passages: texts, `Passage`s, or dicts with their fields.
        question: What was asked. A bare "Yes." is judged as its answer.
        config: Only its judge and models count.
        store: A ledger to record the check in. By default nothing is kept.

    Raises:
        UsageError: The answer or the evidence is empty, malformed or too long.
        Fault: A model cannot be loaded.
    """
    passages = checked_input(answer, evidence)

    async def given(query: str, top_k: int) -> list[Passage]:
        # The caller has them already, and gets the result.
        return [passage.model_copy(update={"restricted_to": None}) for passage in passages]

    config = config or Config.from_dict({})
    own = Config.from_dict(
        {
            "agent": dict(config.agent) | {"support": config.agent.support or "balanced"},
            "models": config.models,
            "sources": {"evidence": {"type": "python", "function": given}},
            "budget": {"top_k": MAX_PASSAGES, "tokens": MAX_TOKENS},
        }
    )
    async with Runtime(own, store=store) as runtime:
        run = await runtime.start(question.strip() or "Is this answer supported?")
        gap = await run.open_gap(question="What does the evidence say?", kind="external_knowledge")
        await run.acquire(gap=gap.id, source="evidence", query="all of it")
        checked = await check_text(run, answer)
        await run.cancel(reason="It was only a check.")
    supported = [claim for claim in checked.claims if claim.kind != "aside"]
    return Check(
        grounded=bool(supported) and not checked.withheld,
        claims=supported,
        withheld=checked.withheld,
        citations=checked.citations,
    )


def check_sync(
    answer: str,
    evidence: Given,
    *,
    question: str = "",
    config: Config | None = None,
    store: str | os.PathLike[str] = ":memory:",
) -> Check:
    """`check`, for code that has no event loop."""
    return run_sync(check(answer, evidence, question=question, config=config, store=store))


def checked_input(answer: object, evidence: object) -> list[Passage]:
    if not isinstance(answer, str) or not answer.strip():
        raise UsageError("the answer is missing or empty; give its text")
    if len(answer) > MAX_TEXT_CHARACTERS:
        raise UsageError(f"the answer is over {MAX_TEXT_CHARACTERS:,} characters; split it")
    if evidence is None:
        raise UsageError("the evidence is missing; give a list of texts or of {text, document}")
    try:
        passages = passages_from(evidence)
    except SourceError as error:
        raise UsageError(
            f"bad evidence ({error}); give a list of texts or of {{text, document}}"
        ) from None
    pieces = [
        passage.model_copy(
            update={"text": text, "document": passage.document or f"passage {number}"}
        )
        for number, passage in enumerate(passages, 1)
        for text in _in_pieces(passage.text)
    ]
    if len(pieces) > MAX_PASSAGES:
        raise UsageError(f"the evidence is over {MAX_PASSAGES} passages; give fewer")
    return pieces


def _in_pieces(text: str) -> list[str]:
    """So that none of a long document is cut off."""
    pieces, start = [], 0
    for sentence in sentences(text):
        if sentence.end - start > MAX_PASSAGE_CHARACTERS and sentence.start > start:
            pieces.append(text[start : sentence.start])
            start = sentence.start
    return [*pieces, text[start:]]
