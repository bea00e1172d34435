"""A persistent search index of one folder, brought up to date before every search."""

from __future__ import annotations

import hashlib
import importlib.util
import json
import logging
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import tantivy
from filelock import FileLock

from evigate.errors import one_line
from evigate.judges.wording.headings import heading_terms
from evigate.kernel.record.evidence import Passage, Unread
from evigate.kernel.record.groups import NOBODY
from evigate.sources.documents import checksums, readers, vectors
from evigate.sources.documents.document import Unreadable
from evigate.sources.documents.manifest import Manifest
from evigate.sources.documents.passages import passages_of
from evigate.sources.documents.walk import Found, walk
from evigate.sources.functions import Function
from evigate.sources.metadata import overridden, problem_with
from evigate.support import progress
from evigate.support.cache import cache_folder, unwritable
from evigate.text.script import is_chinese, printable
from evigate.text.terms import query_terms, terms
from evigate.text.unread import marks_in

LAYOUT = 9  # raised whenever the same files would be indexed differently
MAX_FILE_BYTES = 50_000_000
MAX_HITS = 20_000
MAX_COPIES = 50
MAX_WARNINGS = 5
# File times are coarse. A file this fresh may change again without its time changing.
_SETTLING_NS = 2_000_000_000


class Indexed(NamedTuple):
    """What the catalogue remembers of a file."""

    stamp: str
    digest: str
    keys: Sequence[int] = ()  # of its passages
    problem: str | None = None
    warning: str | None = None
    status: Sequence[str] = ()  # and where it was read
    restricted_to: str | None = None
    marks: Mapping[str, int] = {}  # what was not read in it, and how often


class Corpus(NamedTuple):
    snapshot: str
    documents: int
    passages: int
    unread: list[Unread]
    warnings: list[str]
    statuses: dict[str, dict[str, str]]  # of the documents that have one
    restricted: dict[str, str]  # likewise
    marks: dict[str, Mapping[str, int]]


class Hit(NamedTuple):
    key: int
    passage: Passage


class Keys(NamedTuple):
    """The passages of an index, by the models that can read them."""

    english: list[int]
    chinese: list[int]
    every: list[int]


class Index:
    def __init__(
        self, root: Path, manifest: Path | None = None, own_readers: Mapping[str, Function] = {}
    ) -> None:
        self.root, self._manifest_file, self._own_readers = root, manifest, own_readers
        code = "".join(suffix + reader.identity() for suffix, reader in sorted(own_readers.items()))
        code += "ocr" * (importlib.util.find_spec("rapidocr") is not None)
        whose = bytes(root.resolve()) + bytes(manifest or Path()) + code.encode()
        key = hashlib.sha256(whose).hexdigest()[:16]
        self.folder = cache_folder("indexes") / f"{key}-{LAYOUT}"
        self._catalogue: dict[str, Indexed] = {}
        self._corpus: Corpus | None = None
        self._on_disk: object = None
        self.keys = Keys([], [], [])
        self._lock = threading.Lock()

    def refresh(self) -> Corpus:
        with self._lock:
            manifest = Manifest.of(self.root, self._manifest_file)
            files = [
                file._replace(metadata=manifest.about(file.name)) if manifest.entries else file
                for file in walk(self.root, self._own_readers)
                if not (manifest.file and file.path == str(manifest.file))
            ]
            untouched = self._corpus and self._on_disk == checksums.stamp(self.folder)
            if not untouched or self._changes(files) != ([], []):
                self._bring_up_to_date(files)
                every = sorted(self._held_keys())
                self.keys = Keys(
                    [k for k in every if not k % 2], [k for k in every if k % 2], every
                )
                self._corpus = self._describe(manifest)
                _warn(self.root, self._corpus)
            assert self._corpus
            return self._corpus

    def _bring_up_to_date(self, files: list[Found]) -> None:
        self._corpus = None
        try:
            with FileLock(f"{self.folder}.lock"):
                is_new = self._open()  # another process may have done the work meanwhile
                self._update(*self._changes(files))
                if is_new:
                    vectors.keep_only(self.folder, self._held_keys())
                self._index.reload()
                self._searcher, self._on_disk = self._index.searcher(), checksums.stamp(self.folder)
        except (OSError, ValueError) as error:  # tantivy has no error of its own
            raise unwritable(self.folder, error) from error

    def _held_keys(self) -> set[int]:
        return {key for entry in self._catalogue.values() for key in entry.keys}

    def _changes(self, files: list[Found]) -> tuple[list[Found], list[str]]:
        known = self._catalogue
        changed = [f for f in files if f.name not in known or known[f.name].stamp != _stamp(f)]
        return changed, sorted(known.keys() - {file.name for file in files})

    def _open(self) -> bool:
        """True if there was none, or it was damaged. It is only a cache, and is made again."""
        if is_new := not checksums.hold(self.folder):
            self.folder.mkdir(exist_ok=True)
            for file in checksums.files_of_index(self.folder):
                file.unlink()
            self._catalogue, self._index = {}, tantivy.Index(_schema(), str(self.folder))
            self._save()
        else:
            stored = json.loads((self.folder / "catalogue.json").read_text(encoding="utf-8"))
            self._catalogue = {name: Indexed(*entry) for name, entry in stored.items()}
            self._index = tantivy.Index.open(str(self.folder))
        self._index.config_reader(reload_policy="manual")
        return is_new

    def _update(self, changed: list[Found], removed: list[str]) -> None:
        stale = [file for file in changed if not self._only_touched(file)]
        if stale or removed:
            # Forgotten first, so that a crash below leaves them to be done again.
            names, held = [*removed, *(file.name for file in stale)], self._held_keys()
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
            if held - self._held_keys():
                vectors.keep_only(self.folder, self._held_keys())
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
            document = readers.read(file.name, content, self._own_readers)
        except Unreadable as problem:
            # Its own restriction may be in what could not be read.
            may_have_one = isinstance(content, bytes) and re.search(
                rb"(?i)restricted[ _-]?to", content
            )
            restricted_to = NOBODY if may_have_one else file.metadata.get("restricted_to")
            return Indexed(
                _settled_stamp(file), digest, problem=str(problem), restricted_to=restricted_to
            )
        own, document.metadata = document.metadata, overridden(document.metadata, file.metadata)
        status = document.metadata.get("status")
        place = (
            document.status_from or "its metadata"
            if status == own.get("status")
            else "the manifest"
        )
        keys, warning = [], problem_with(document.metadata)
        for position, fields in enumerate(passages_of(document, file.name)):
            warning = warning or problem_with(fields)
            about = [
                PurePath(file.name).stem,
                fields.get("title"),
                fields.get("subject"),
                fields["locator"].get("heading"),
            ]
            keys.append(_key_of(" ".join([*filter(None, about[1:]), fields["text"]])))
            entry = tantivy.Document()
            entry.add_text("key", str(keys[-1]))
            entry.add_text("document", file.name)
            entry.add_unsigned("position", position)
            entry.add_text("about", " ".join(dict.fromkeys(terms(" ".join(filter(None, about))))))
            entry.add_text("text", " ".join(terms(fields["text"])))
            entry.add_bytes(
                "passage", json.dumps(fields, ensure_ascii=False).encode(errors="replace")
            )
            writer.add_document(entry)
        return Indexed(
            _settled_stamp(file),
            digest,
            keys,
            document.unread,
            warning,
            [status, place] if status else [],
            document.metadata.get("restricted_to"),
            Counter(what for block in document.blocks for what in marks_in(block.text)),
        )

    def _save(self) -> None:
        draft = self.folder / "catalogue.partial"
        draft.write_text(json.dumps(self._catalogue), encoding="utf-8")
        draft.replace(self.folder / "catalogue.json")
        checksums.record(self.folder)

    def _describe(self, manifest: Manifest) -> Corpus:
        entries = sorted(self._catalogue.items())
        listing = json.dumps([(name, entry.digest) for name, entry in entries])
        return Corpus(
            snapshot=hashlib.sha256(listing.encode()).hexdigest()[:16],
            documents=sum(bool(entry.keys) for _, entry in entries),
            passages=sum(len(entry.keys) for _, entry in entries),
            unread=[Unread(document=n, reason=e.problem) for n, e in entries if e.problem],
            statuses={
                n: {"status": e.status[0], "from": e.status[1]} for n, e in entries if e.status
            },
            restricted={n: e.restricted_to for n, e in entries if e.restricted_to},
            marks={n: e.marks for n, e in entries if e.marks},
            warnings=[
                *(f"{name}: {entry.warning}" for name, entry in entries if entry.warning),
                *(
                    f"{name}: the manifest names it, but there is no such file; correct the name"
                    for name in manifest.unmatched(list(self._catalogue))
                ),
            ],
        )

    def passages_in(self, document: str) -> list[Passage]:
        """In reading order."""
        named = tantivy.Query.term_query(self._index.schema, "document", document, "basic")
        stored = [self._searcher.doc(at) for _, at in self._searcher.search(named, MAX_HITS).hits]
        stored.sort(key=lambda each: each["position"][0])
        return [Passage.model_validate_json(each["passage"][0]) for each in stored]

    def passages_with(self, key: int) -> list[Hit]:
        """Copies of one text have one key."""
        keyed = tantivy.Query.term_query(self._index.schema, "key", str(key), "basic")
        return [self._hit(at) for _, at in self._searcher.search(keyed, MAX_COPIES).hits]

    def _hit(self, address: tantivy.DocAddress) -> Hit:
        stored = self._searcher.doc(address)
        return Hit(int(stored["key"][0]), Passage.model_validate_json(stored["passage"][0]))

    def hits(self, query: str) -> Iterator[Hit]:
        """Best first. The query is only ever words: no syntax in it reaches the engine."""
        searcher, schema = self._searcher, self._index.schema
        sought = [(field, term) for term in query_terms(query) for field in ("text", "about")]
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(schema, field, term, "freq"))
            for field, term in sought
        ]
        if sought and (usual := heading_terms(query)):  # these only reorder what the words found
            preferred = tantivy.Query.term_set_query(schema, "about", usual)
            clauses = [
                (tantivy.Occur.Must, tantivy.Query.boolean_query(clauses)),
                (tantivy.Occur.Should, tantivy.Query.const_score_query(preferred, 3.0)),
            ]
        wanted, seen, page = tantivy.Query.boolean_query(clauses), 0, 40
        while clauses and seen < MAX_HITS:
            hits = searcher.search(wanted, page, count=False, offset=seen).hits
            yield from (self._hit(address) for _, address in hits)
            if len(hits) < page:
                return
            seen, page = seen + page, page * 4


def _key_of(text: str) -> int:
    """A hash of 62 bits, and a last bit that is set for Chinese."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 2 << 1 | is_chinese(text)


def _warn(root: Path, corpus: Corpus) -> None:
    lines = [
        *(
            f"{unread.document} was not read: {unread.reason}"
            for unread in corpus.unread
            if corpus.restricted.get(unread.document, NOBODY) == NOBODY
        ),
        *corpus.warnings,
    ]
    if len(lines) > MAX_WARNINGS:
        lines[MAX_WARNINGS:] = [
            f"… and {len(lines) - MAX_WARNINGS} more; `evigate index` lists them"
        ]
    for line in lines:
        logging.getLogger("evigate").warning("%s: %s", root.name, printable(one_line(line)))


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("document", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("key", stored=True, tokenizer_name="raw", index_option="basic")
    for field in ("about", "text"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("position", stored=True)
    builder.add_bytes_field("passage", stored=True)
    return builder.build()


def _stamp(file: Found) -> str:
    stat = file.stat
    state = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" if stat else file.problem
    return f"{state} {file.metadata}"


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
            return content, hashlib.sha256(content + str(file.metadata).encode()).hexdigest()[:32]
    return Unreadable(problem), problem
