import pytest
from support import knowledge_gap


@pytest.fixture
def search(runtime):
    """Search the folder `docs` by words alone, through one long-lived runtime."""
    made = []

    async def go(query):
        if not made:
            made.append(
                runtime(sources={"docs": {"type": "documents", "path": "docs", "search": "words"}})
            )
        run = await made[0].start(query)
        await run.acquire(gap=(await knowledge_gap(run)).id, source="docs", query=query)
        trace = await run.trace()
        go.attempt, go.result = trace.attempts[0], await run.conclude()
        return trace.evidence[1:]

    return go
