"""Search a folder: words first, then a reranker over the best few."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from evigate.errors import UsageError
from evigate.inference.models import Models
from evigate.kernel.record.evidence import Findings, Passage
from evigate.sources.base import ConfigPath, Request, Seconds, Source, SourceConfig, SourceError
from evigate.sources.documents.manifest import Manifest
from evigate.sources.documents.walk import walk
from evigate.threads import in_thread

if TYPE_CHECKING:
    from evigate.sources.documents.index import Index

RERANKED = 8
MAX_UNREAD = 20


class DocumentsConfig(SourceConfig):
    locations = frozenset({"path", "manifest"})

    type: Literal["documents"] = "documents"
    path: ConfigPath
    manifest: ConfigPath | None = None
    timeout: Seconds = 120

    def open(self, models: Models | None) -> DocumentsSource:
        if not self.path.exists():
            raise UsageError(f"there is no folder {self.path}; give the path of your documents")
        if next(walk(self.path), None) is None:
            raise UsageError(
                f"{self.path} holds no documents; add Markdown, text, PDF, Word or the like"
            )
        Manifest.of(self.path, self.manifest)  # so that a mistake in it shows at once
        return DocumentsSource(self.path, self.manifest, models)


class DocumentsSource(Source):
    def __init__(self, root: Path, manifest: Path | None, models: Models | None) -> None:
        self.root, self.manifest, self.models = root, manifest, models
        self._indexed = False

    @cached_property
    def index(self) -> Index:
        from evigate.sources.documents.index import Index

        return Index(self.root, self.manifest)

    async def ready(self, query: str) -> None:
        if not self._indexed:
            await in_thread(self.index.refresh)
            self._indexed = True
        if models := self.models:
            from evigate.inference import relevance

            await in_thread(lambda: relevance.warm_up(models, query))

    async def search(self, request: Request) -> Findings:
        return await in_thread(lambda: self._search(request))

    async def around(self, passage: Passage, request: Request) -> Findings:
        corpus = await in_thread(self.index.refresh)
        whole = await in_thread(lambda: self.index.passages_in(passage.document))
        if passage not in whole:
            raise SourceError(f"{passage.document} has changed since; search it again")
        at = whole.index(passage)
        return Findings(
            passages=[*whole[max(0, at - 1) : at], *whole[at + 1 : at + 2]],
            snapshot=corpus.snapshot,
        )

    async def fetch(self, passage: Passage) -> list[Passage]:
        await in_thread(self.index.refresh)
        return await in_thread(lambda: self.index.passages_in(passage.document))

    def _search(self, request: Request) -> Findings:
        if not self.root.exists():
            raise SourceError(f"the folder {self.root.name} is gone")
        corpus = self.index.refresh()
        ranked = self._candidates(request)
        if self.models and len(ranked) > 1:
            from evigate.inference import relevance

            ranked = relevance.rerank(self.models, request.query, ranked)
        # Rejected hits are kept only where they would have been shown, for the trace to explain.
        kept = [p for rank, p in enumerate(ranked) if rank < request.top_k or request.admits(p)]
        return Findings(
            passages=kept,
            snapshot=corpus.snapshot,
            cause=None if corpus.passages else "empty_corpus",
            unread=corpus.unread[:MAX_UNREAD],
        )

    def _candidates(self, request: Request) -> list[Passage]:
        wanted = max(request.top_k, RERANKED if self.models else 0)
        found: list[Passage] = []
        admitted = 0
        for rank, passage in enumerate(self.index.hits(request.query)):
            admits = request.admits(passage)
            if admits or rank < wanted:
                found.append(passage)
            admitted += admits
            if admitted >= request.top_k and rank + 1 >= wanted:
                break
        return found
