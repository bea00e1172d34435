"""A folder of documents as a source."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from evigate.kernel.record.evidence import Findings, Passage
from evigate.kernel.record.groups import may_read
from evigate.sources.base import (
    ConfigPath,
    Inference,
    Missing,
    Request,
    Seconds,
    Source,
    SourceConfig,
    SourceError,
)
from evigate.sources.documents.manifest import Manifest
from evigate.sources.documents.sections import sections_of, widened
from evigate.sources.documents.walk import walk
from evigate.sources.functions import FunctionRef
from evigate.sources.status import with_standing
from evigate.support.threads import in_thread

if TYPE_CHECKING:
    from evigate.sources.documents.index import Index
    from evigate.sources.documents.ranking import Ranker

MAX_UNREAD = 20


class DocumentsConfig(SourceConfig):
    locations = frozenset({"path", "manifest", "readers"})
    type: Literal["documents"] = "documents"
    path: ConfigPath
    manifest: ConfigPath | None = None
    search: Literal["hybrid", "words"] = "hybrid"
    readers: dict[Annotated[str, Field(pattern=r"^\.[a-z\d]+$")], FunctionRef] = {}  # by suffix
    timeout: Seconds = 120

    def open(self, inference: Inference) -> DocumentsSource:
        if not self.path.exists():
            raise Missing(f"there is no folder {self.path}; give the path of your documents")
        if next(walk(self.path, self.readers), None) is None:
            raise Missing(
                f"{self.path} holds no documents; add Markdown, text, PDF, Word or the like"
            )
        Manifest.of(self.path, self.manifest)  # so that a mistake in it shows at once
        for reader in self.readers.values():
            reader.load()
        return DocumentsSource(self, inference)

    def identity(self) -> dict[str, Any]:
        # Defaults are left out, so that a record from before these keys compares equal.
        readers = {suffix: reader.identity() for suffix, reader in self.readers.items()}
        own = super().identity() | {"readers": readers}
        return {key: value for key, value in own.items() if value not in ("hybrid", {})}


class DocumentsSource(Source):
    def __init__(self, config: DocumentsConfig, inference: Inference) -> None:
        self.config, self.root, self.inference = config, config.path, inference
        self._indexed = False
        self._warned = False

    @cached_property
    def index(self) -> Index:
        from evigate.sources.documents.index import Index

        return Index(self.root, self.config.manifest, self.config.readers)

    @cached_property
    def ranker(self) -> Ranker | None:
        from evigate.sources.documents.ranking import Ranker

        return Ranker(self.index, self.inference) if self.config.search == "hybrid" else None

    async def ready(self, query: str, *, patient: bool = False) -> None:
        await in_thread(lambda: self._ready(query, patient))

    def _ready(self, query: str, patient: bool) -> None:
        if not self._indexed:
            self.index.refresh()
            self._indexed = True
        remark = self.ranker and self.ranker.ready(query, patient=patient)
        if remark and self.inference.may_download and not self._warned:
            logging.getLogger("evigate").warning("%s was %s", self.root.name, remark)
            self._warned = True

    def make_vectors(self, languages: Sequence[str] = ()) -> None:
        """For questions in the documents' own languages, and in these."""
        if self.ranker:
            chinese = "zh" in languages or bool(self.index.keys.chinese)
            english = "en" in languages or len(self.index.keys.english) > len(
                self.index.keys.chinese
            )
            for lane in [
                *self.ranker.lanes(chinese=True) * chinese,
                *self.ranker.lanes(chinese=False) * english,
            ]:
                self.ranker.prepare(lane, patient=True)

    async def search(self, request: Request) -> Findings:
        return await in_thread(lambda: self._search(request))

    async def probe(self, request: Request) -> str:
        corpus = await in_thread(self.index.refresh)
        if not corpus.passages:
            raise SourceError("none of its files can be read; `evigate index` says why")
        unread = f". Not read: {len(corpus.unread):,}; `evigate index` says why" * bool(
            corpus.unread
        )
        return f"{corpus.documents:,} documents, {corpus.passages:,} passages{unread}"

    async def around(self, passage: Passage, request: Request) -> Findings:
        corpus = await in_thread(self.index.refresh)
        if not (whole := await self.document_around(passage, request.groups)):
            raise SourceError(f"{passage.document} has changed since; search it again")
        at = whole.index(with_standing(passage))
        return Findings(
            passages=[*whole[max(0, at - 1) : at], *whole[at + 1 : at + 2]],
            snapshot=corpus.snapshot,
        )

    async def document_around(self, passage: Passage, groups: Sequence[str]) -> list[Passage]:
        """Give what these groups may read of a passage's document, in pieces of which it is one.

        There are none if the document has changed, or the passage is no longer theirs to read.
        """
        await in_thread(self.index.refresh)
        parts = await in_thread(lambda: self.index.passages_in(passage.document))
        for pieces in (parts, [section.joined for section in sections_of(parts)]):
            whole = [
                with_standing(piece) for piece in pieces if may_read(piece.restricted_to, groups)
            ]
            if with_standing(passage) in whole:
                return whole
        return []

    async def fetch(self, passage: Passage) -> list[Passage]:
        await in_thread(self.index.refresh)
        parts = await in_thread(lambda: self.index.passages_in(passage.document))
        return [*parts, *(section.joined for section in sections_of(parts))]

    def _search(self, request: Request) -> Findings:
        from evigate.sources.documents.ranking import Ranking, Sought, enough, is_to_the_point

        if not self.root.exists():
            raise SourceError(f"the folder {self.root.name} is gone")
        corpus = self.index.refresh()
        # Hits that lie in one section become one passage, so more are needed.
        wanted = 2 * request.top_k if self.inference.reads_widely else request.top_k
        sought = Sought(request.query, wanted, request.admits, request.groups)
        if self.ranker:
            ranking = self.ranker.rank(sought)
        else:
            hits = enough(sought.readable(self.index.hits(request.query)), sought, wanted)
            ranking = Ranking([hit.passage for hit in hits], None, {})
        ranked = ranking.passages
        to_the_point = {
            hit.document
            for hit in ranked
            if is_to_the_point(hit, request.query, ranking.fits.get(hit))
        }
        if self.inference.reads_widely:
            ranked = widened(ranked, self.index.passages_in)
        # Rejected hits are kept only where they would have been shown, for the trace to explain.
        kept = [p for rank, p in enumerate(ranked) if rank < request.top_k or request.admits(p)]
        return Findings(
            passages=kept,
            snapshot=corpus.snapshot,
            cause=None if corpus.passages else "empty_corpus",
            detail=ranking.remark,
            beside_the_point=sorted(
                {hit.document for hit in kept if not request.admits(hit)} - to_the_point
            ),
            unread=[
                file
                for file in corpus.unread
                if may_read(corpus.restricted.get(file.document), request.groups)
            ][:MAX_UNREAD],
            kept_back=sorted(sought.kept_back),
        )
