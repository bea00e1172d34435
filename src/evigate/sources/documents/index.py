"""A persistent search index of one folder, brought up to date before every search."""

from __future__ import annotations

import hashlib
import json
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import tantivy
from filelock import FileLock

from evigate import progress
from evigate.cache import cache_folder
from evigate.kernel.record.evidence import Passage, Unread
from evigate.language.terms import query_terms, terms
from evigate.sources.documents import readers
from evigate.sources.documents.document import Unreadable
from evigate.sources.documents.passages import passages_of
from evigate.sources.documents.walk import Found, walk

LAYOUT = 1  # raised whenever the same files would be indexed differently
MAX_FILE_BYTES = 50_000_000
MAX_HITS = 20_000
# File times are coarse. A file this fresh may change again without its time changing.
_SETTLING_NS = 2_000_000_000


class Indexed(NamedTuple):
    """What the catalogue remembers of a file."""

    stamp: str
    digest: str
    passages: int = 0
    problem: str | None = None


class Corpus(NamedTuple):
    snapshot: str
    documents: int
    passages: int
    unread: list[Unread]


class Index:
    def __init__(self, root: Path) -> None:
        self.root = root
        key = hashlib.sha256(bytes(root.resolve())).hexdigest()[:16]
        self.folder = cache_folder("indexes") / f"{key}-{LAYOUT}"
        self._catalogue: dict[str, Indexed] = {}
        self._corpus: Corpus | None = None
        self._lock = threading.Lock()

    def refresh(self) -> Corpus:
        with self._lock:
            files = list(walk(self.root))
            if self._corpus is None or self._changes(files) != ([], []):
                with FileLock(f"{self.folder}.lock"):
                    self._open()  # another process may have done the work meanwhile
                    self._update(*self._changes(files))
                    self._index.reload()
                    self._searcher = self._index.searcher()
                self._corpus = self._describe()
            return self._corpus

    def _changes(self, files: list[Found]) -> tuple[list[Found], list[str]]:
        known = self._catalogue
        changed = [f for f in files if f.name not in known or known[f.name].stamp != _stamp(f)]
        return changed, sorted(known.keys() - {file.name for file in files})

    def _open(self) -> None:
        try:
            stored = json.loads((self.folder / "catalogue.json").read_text(encoding="utf-8"))
            self._catalogue = {name: Indexed(*entry) for name, entry in stored.items()}
            self._index = tantivy.Index.open(str(self.folder))
        except (OSError, ValueError, TypeError):  # none yet, or damaged: it is only a cache
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            self._catalogue, self._index = {}, tantivy.Index(_schema(), str(self.folder))
            self._save()
        self._index.config_reader(reload_policy="manual")

    def _update(self, changed: list[Found], removed: list[str]) -> None:
        stale = [file for file in changed if not self._only_touched(file)]
        if stale or removed:
            # Forgotten first, so that a crash below leaves them to be done again.
            names = [*removed, *(file.name for file in stale)]
            self._catalogue |= dict.fromkeys(names, Indexed("", ""))
            self._save()
            writer = self._index.writer(heap_size=64_000_000, num_threads=1)
            for name in names:
                writer.delete_documents_by_term("document", name)
            with progress.track(progress.Task(f"indexing {self.root.name}", len(stale))) as advance:
                done = {file.name: self._add(writer, file, advance) for file in stale}
            writer.commit()
            writer.wait_merging_threads()
            self._catalogue = {n: e for n, e in self._catalogue.items() if e.digest} | done
        if changed or removed:
            self._save()

    def _only_touched(self, file: Found) -> bool:
        known = self._catalogue.get(file.name)
        if known is None or not known.digest:
            return False
        if known.digest != _load(file)[1]:
            return False
        self._catalogue[file.name] = known._replace(stamp=_settled_stamp(file))
        return True

    def _add(self, writer: tantivy.IndexWriter, file: Found, advance: progress.Advance) -> Indexed:
        content, digest = _load(file)
        advance(1)
        try:
            if isinstance(content, Unreadable):
                raise content
            passages = list(passages_of(readers.read(file.name, content), file.name))
        except Unreadable as problem:
            return Indexed(_settled_stamp(file), digest, problem=str(problem))
        for fields in passages:
            about = [
                PurePath(file.name).stem,
                fields.get("title"),
                fields["locator"].get("heading"),
            ]
            entry = tantivy.Document()
            entry.add_text("document", file.name)
            entry.add_text("about", " ".join(dict.fromkeys(terms(" ".join(filter(None, about))))))
            entry.add_text("text", " ".join(terms(fields["text"])))
            entry.add_bytes(
                "passage", json.dumps(fields, ensure_ascii=False).encode(errors="replace")
            )
            writer.add_document(entry)
        return Indexed(_settled_stamp(file), digest, len(passages))

    def _save(self) -> None:
        draft = self.folder / "catalogue.partial"
        draft.write_text(json.dumps(self._catalogue), encoding="utf-8")
        draft.replace(self.folder / "catalogue.json")

    def _describe(self) -> Corpus:
        entries = sorted(self._catalogue.items())
        listing = json.dumps([(name, entry.digest) for name, entry in entries])
        return Corpus(
            snapshot=hashlib.sha256(listing.encode()).hexdigest()[:16],
            documents=sum(entry.problem is None for _, entry in entries),
            passages=sum(entry.passages for _, entry in entries),
            unread=[Unread(document=n, reason=e.problem) for n, e in entries if e.problem],
        )

    def hits(self, query: str) -> Iterator[Passage]:
        """Best first. The query is only ever words: no syntax in it reaches the engine."""
        searcher, schema = self._searcher, self._index.schema
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(schema, field, term, "freq"))
            for term in query_terms(query)
            for field in ("text", "about")
        ]
        wanted, seen, page = tantivy.Query.boolean_query(clauses), 0, 40
        while clauses and seen < MAX_HITS:
            hits = searcher.search(wanted, page, count=False, offset=seen).hits
            for _, address in hits:
                yield Passage.model_validate_json(searcher.doc(address)["passage"][0])
            if len(hits) < page:
                return
            seen, page = seen + page, page * 4


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("document", tokenizer_name="raw", index_option="basic")
    for field in ("about", "text"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    builder.add_bytes_field("passage", stored=True)
    return builder.build()


def _stamp(file: Found) -> str:
    stat = file.stat
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" if stat else file.problem or ""


def _settled_stamp(file: Found) -> str:
    fresh = file.stat and abs(time.time_ns() - file.stat.st_mtime_ns) < _SETTLING_NS
    return "fresh" if fresh else _stamp(file)


def _load(file: Found) -> tuple[bytes | Unreadable, str]:
    """A file's content, or why it has none, and a digest of either."""
    problem = file.problem
    if file.stat and file.stat.st_size > MAX_FILE_BYTES:
        problem = f"it is over {MAX_FILE_BYTES // 10**6} MB; split it"
    if problem is None:
        try:
            content = Path(file.path).read_bytes()
        except OSError as error:
            problem = f"it cannot be opened ({error.strerror})"
        else:
            return content, hashlib.sha256(content).hexdigest()[:32]
    return Unreadable(problem), problem
