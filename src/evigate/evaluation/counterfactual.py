"""A replay, with the two things that it may reach out for: a judge, and referenced excerpts."""

from __future__ import annotations

from evigate.agent.local import quote
from evigate.audit.replay import Rejudge, Replay, replay
from evigate.config import Config
from evigate.kernel.commands import Claim, Command, Conclude, Resolve
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.record.state import Gap, State
from evigate.ledger.history import History
from evigate.runtime.references import fetch
from evigate.threads import run_sync, within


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
        sources = {name: each.open(None) for name, each in config.sources.items() if name in used}
        fetched = run_sync(fetch(history.state, sources))
    helper = _rejudge(config) if config and rejudge else None
    return replay(history, other, rejudge=helper, fetched=fetched)


def _rejudge(config: Config) -> Rejudge:
    async def judge(queries: list[Query]) -> list[Judgement]:
        await config.judge.ready(queries)
        return (await within(config.agent.judge_timeout, config.judge.judge(queries))).judgements

    def plan(state: State, gap: Gap) -> tuple[Command, Command]:
        found = quote(config.local_models, gap.question, state.admitted_for(gap))
        answer, cited = "\n\n".join(each.text for each in found), [each.evidence for each in found]
        claims = [Claim(text=each.text, evidence=[each.evidence]) for each in found]
        return Resolve(gap=gap.id, answer=answer, evidence=cited), Conclude(claims=claims)

    return Rejudge(lambda queries: run_sync(judge(queries)), plan)
