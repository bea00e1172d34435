"""A replay, with the two things that it may reach out for: a judge, and referenced excerpts."""

from __future__ import annotations

from evigate.agent.local import by_shared_words
from evigate.audit.replay import Rejudge, Replay, replay
from evigate.config import Config
from evigate.judges.wording import rung
from evigate.kernel.commands import Command, Quote, Resolve
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.record.state import Gap, State
from evigate.ledger.history import History
from evigate.runtime.references import fetch
from evigate.support.threads import run_sync, within


def holds_references(history: History) -> bool:
    state = history.state
    return not state.erased and any(not each.passage.text for each in state.evidence.values())


def replay_run(
    history: History,
    other: Config | None = None,
    *,
    own: Config | None = None,
    rejudge: bool = False,
) -> Replay:
    """Under `other`, if given. `own` is needed only to rejudge or to fetch without it."""
    config, fetched = other or own, {}
    if config and holds_references(history):
        used = {each.source for each in history.state.evidence.values() if not each.passage.text}
        sources = {
            name: each.open(config.inference)
            for name, each in config.sources.items()
            if name in used
        }
        fetched = run_sync(fetch(history.state, sources))
    helper = _rejudge(config) if config and rejudge else None
    return replay(history, other, rejudge=helper, fetched=fetched)


def _rejudge(config: Config) -> Rejudge:
    async def judge(queries: list[Query]) -> list[Judgement]:
        plain = [rung.recognise(query) for query in queries]
        left = [query for query, ruling in zip(queries, plain, strict=True) if not ruling]
        await config.judge.ready(left)
        rulings = await within(config.agent.judge_timeout, config.judge.judge(left))
        judged = iter(rulings.judgements)
        return [ruling or next(judged) for ruling in plain]

    def resolution(state: State, gap: Gap) -> Command:
        if config.judge.picks:
            return Quote(gap=gap.id)
        closest = by_shared_words(gap.question, state.admitted_for(gap))
        return Resolve(gap=gap.id, answer=closest.text, evidence=[closest.evidence])

    return Rejudge(lambda queries: run_sync(judge(queries)), resolution)
