"""Try each thing that a configuration needs, once, and change nothing that a user keeps."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from evigate.actions import ActionConfig
from evigate.config import Config
from evigate.errors import EvigateError, Fault, UsageError
from evigate.inference import encoder
from evigate.kernel.record.base import Record
from evigate.kernel.record.judgement import Excerpt, Query
from evigate.kernel.tools import Tool, planners_tools
from evigate.ledger.ledger import location_of, open_store
from evigate.llm import prompts
from evigate.llm.chat import Chat, NoToolCalling, Prompt, Turn
from evigate.sources.base import Inference, Request, SourceConfig
from evigate.support.redaction import redact, safe_description
from evigate.support.threads import in_thread, within

Trial = Callable[[], Coroutine[Any, Any, str]]

# As long as the results of a search, so that a context too small for a run shows here.
_TRIAL_TURN = Turn(role="user", text="This is a test. Call open_gap for: when is lunch? " * 150)
_TRIAL_PICK = Query(
    op="picks",
    question="When is lunch?",
    excerpts=[Excerpt(text="Breakfast is at 8:00."), Excerpt(text="Lunch is at 12:30.")],
)
TRIAL_SECONDS = 120


class Finding(Record):
    part: str
    ok: bool
    message: str


async def examine(config: Config, store: str | None) -> AsyncIterator[Finding]:
    """One finding for each model, source and action, and for the store."""
    yield await finding("store", partial(in_thread, partial(_store, store)))
    if config.planner:
        tools = planners_tools(config.policy)
        yield await finding(
            f"model {config.planner.label}", partial(_chat, config, config.planner, tools)
        )
    for chat in config.judge.chats:
        yield await finding(f"judge {chat.label}", partial(_chat, config, chat, []))
    if config.agent.judge != "quote":
        yield await finding("local models", partial(in_thread, partial(_local_models, config)))
    for name, source in config.sources.items():
        yield await finding(f"source {name}", partial(_source, config, source))
    for name, action in config.actions.items():
        yield await finding(f"action {name}", partial(_action, action))


async def try_judge(name: str) -> Finding:
    """Have the language model of this name pick an answer, as it would in a run."""

    async def trial() -> str:
        judge = Config.from_dict({"agent": {"judge": name}}).judge
        if not judge.chats:
            return "it needs no language model"
        await judge.ready([_TRIAL_PICK])
        (ruling,) = (await within(TRIAL_SECONDS, judge.judge([_TRIAL_PICK]))).judgements
        if [quotation.excerpt for quotation in ruling.quotations] != [1]:
            raise Fault("it answers, but failed a simple test of judging; choose a stronger model")
        return "it works"

    return await finding(f"judge {name}", trial)


async def finding(part: str, trial: Trial, step: str = "check its settings") -> Finding:
    try:
        return Finding(part=part, ok=True, message=await trial())
    except Exception as error:
        said = safe_description(error).removesuffix(", then resume")
        has_step = isinstance(error, EvigateError) and "; " in said
        return Finding(part=part, ok=False, message=said if has_step else f"{said}; {step}")


def _store(given: str | None) -> str:
    location = location_of(given)
    if "://" not in location and not Path(location).exists():
        folder = next(parent for parent in Path(location).absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"{location} cannot be made in {folder}; choose another --store")
        return f"{location} will be made by the first run"
    try:
        with closing(open_store(location, create=False)) as store:
            runs = sum(count for *_, count in store.counts(None))
    except UsageError as error:
        if "holds no ledger" not in str(error):
            raise
        return f"{redact(location)} answers, and the first run will make its tables"
    return f"{redact(location)} holds {runs:,} runs"


async def _chat(config: Config, chat: Chat, tools: list[Tool]) -> str:
    await chat.ready()
    turn = _TRIAL_TURN if tools else Turn(role="user", text="Reply: ok.")
    prompt = Prompt(prompts.INSTRUCTIONS if tools else "This is a test.", [turn], tools)
    try:
        completion = await within(config.agent.model_timeout, chat.complete(prompt))
    except NoToolCalling:
        return "it cannot call tools, so code will search and it will word the answer"
    if completion.truncated:
        raise Fault(f"it was cut off at {chat.max_output_tokens:,} tokens; raise max_output_tokens")
    if tools and not completion.turn.calls:
        raise Fault(
            "it answers, but called no tool when told to; turn on tool calling in its server, "
            "or use it as the judge alone, with --judge"
        )
    if chat.price(1, 1) is not None:
        return "it answers"
    if config.budget.money is not None:
        raise UsageError("its price is not known, so budget.money cannot be kept; set agent.price")
    return "it answers. Its price is not known; set agent.price to see costs"


def _local_models(config: Config) -> str:
    every = list(config.models.by_job().values())
    at_hand = list(filter(encoder.is_at_hand, every))
    for reference in at_hand:
        encoder.load(reference).run("a test")
    if len(at_hand) == len(every):
        return f"all {len(every)} run"
    return (
        f"{len(at_hand)} of {len(every)} are here, and run. The others are fetched when first "
        "needed; `evigate download` does that now"
    )


async def _source(config: Config, settings: SourceConfig) -> str:
    source, now = settings.open(Inference(config.models, may_download=False)), datetime.now(UTC)
    request = Request("*", 1, {}, str(now.date()), None, "en", UTC, now, lambda passage: True)
    return await within(settings.timeout, source.probe(request))


async def _action(action: ActionConfig) -> str:
    action.identity()
    return "it is defined. It writes, so it was not tried"
