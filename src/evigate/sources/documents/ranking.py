"""Search an index by words and by meaning, fuse the two lists, and rerank the best of them."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evigate.inference import relevance
from evigate.inference.encoder import is_at_hand, load
from evigate.judges.wording.headings import heading_asks
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.evidence import Passage
from evigate.kernel.record.groups import may_read
from evigate.sources.base import Inference
from evigate.sources.documents.index import MAX_HITS, Hit, Index
from evigate.sources.documents.vectors import Vectors, foreground
from evigate.text.script import has_han
from evigate.text.terms import terms

RERANKED = 8
WAITED_FOR = 600  # passages without a vector, which take some ten seconds
# A passage's fit is the reranker's logit, plus its similarity and its votes by words, so weighted.
SIMILARITY, WORDS = 10.0, 5.0
# The fit below which 1 answer in 100 lies, for the English models and for the multilingual ones.
OFF_TOPIC = {False: -8.5, True: -4.5}
UNWORDED = 2.5  # how much more it takes for a passage that has no word of the query
ALIKE = 0.35  # unless it is this similar
TO_THE_POINT = 2.0
GOOD_FIT = 5.0  # an English question that finds this is not also searched for in Chinese


@dataclass
class Sought:
    query: str
    top_k: int = 1
    admits: Callable[[Passage], bool] = lambda passage: True
    groups: Sequence[str] = ()
    kept_back: set[str] = field(default_factory=set)  # the restrictions that hits were under

    def readable(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Pass over restricted hits before any rank is counted, so that they move no other."""
        for hit in hits:
            if may_read(hit.passage.restricted_to, self.groups):
                yield hit
            else:
                self.kept_back.add(hit.passage.restricted_to or "")


class Lane(NamedTuple):
    """Passages that one pair of models searches."""

    keys: list[int]
    multilingual: bool


class Ranking(NamedTuple):
    passages: list[Passage]
    remark: str | None  # why meaning played no part
    fits: dict[Passage, float]  # of those that were rated by the models


def is_to_the_point(passage: Passage, query: str, fit: float | None) -> bool:
    """Tell a passage that may well hold the answer from one that only fills up the list."""
    question = query.strip().rpartition("\n")[2]
    if fit is None:
        return _shares_words(question, passage, share=1 / 2)
    return fit >= TO_THE_POINT or _shares_words(question, passage, share=2 / 3)


class Ranker:
    """A query of several lines is a conversation, and its last line is what is asked now."""

    def __init__(self, index: Index, inference: Inference) -> None:
        self.index, self.models, self.may_download = index, inference.models, inference.may_download
        self.keeps_all = inference.reads_widely  # a language model knows better what is off topic
        self._vectors: dict[str, Vectors] = {}

    def lanes(self, *, chinese: bool) -> list[Lane]:
        """The English models are the better ones for English, and a smaller download."""
        keys = self.index.keys
        english = [Lane(keys.english, False), Lane(keys.chinese, True)]
        lanes = [Lane(keys.every, True)] if chinese else english
        return [lane for lane in lanes if lane.keys]

    def ready(self, query: str, *, patient: bool) -> str | None:
        """Do the downloads and the slow work that a search for this will need."""
        lanes = self.lanes(chinese=has_han(query))
        if len(lanes) > 1:  # only a search can tell whether the second is needed
            return self.rank(Sought(query), patient=patient).remark
        return self.prepare(lanes[0], patient=patient) if lanes else None

    def prepare(self, lane: Lane, *, patient: bool = False) -> str | None:
        """Load the models, and make the vectors if they are few. Says why they are not ready."""
        names = self.models.for_search(multilingual=lane.multilingual)
        if not self._may_use(lane):
            return "searched by words alone: no model is downloaded; `evigate index` gets them"
        for name in names:
            load(name)
        vectors = self._vectors_for(lane)
        missing = vectors.missing(lane.keys)
        if len(missing) > WAITED_FOR and not patient:
            vectors.add_in_background(missing)
            return "searched by words alone: many passages have no vector yet; `evigate index` makes them"
        if missing:
            vectors.add(missing, f"reading {self.index.root.name} for meaning")
        return None

    def rank(self, sought: Sought, *, patient: bool = False) -> Ranking:
        """Best first, without what is plainly off the topic."""
        fits: dict[Passage, float] = {}
        remark = None
        with foreground:
            for lane in self.lanes(chinese=has_han(sought.query)):
                if any(fit >= GOOD_FIT for fit in fits.values()):
                    break
                unready = self.prepare(lane, patient=patient)
                fits |= self._fits(lane, sought, by_meaning=unready is None)
                remark = remark or unready
        ranked = sorted(fits, key=fits.__getitem__, reverse=True)
        return Ranking(ranked, remark, {} if remark else fits)

    def _may_use(self, lane: Lane) -> bool:
        names = self.models.for_search(multilingual=lane.multilingual)
        return self.may_download or all(map(is_at_hand, names))

    def _vectors_for(self, lane: Lane) -> Vectors:
        def text_of(key: int) -> str | None:
            return next((_as_read(hit.passage) for hit in self.index.passages_with(key)), None)

        model, _ = self.models.for_search(multilingual=lane.multilingual)
        return self._vectors.setdefault(model, Vectors(self.index.folder, model, text_of))

    def _fits(self, lane: Lane, sought: Sought, *, by_meaning: bool) -> dict[Passage, float]:
        *before, question = sought.query.strip().split("\n")
        earlier = " ".join(before)
        readings = [question, f"{earlier} {question}"] if earlier else [question]
        by_words = _votes([self._by_words(lane, reading) for reading in readings], sought)
        lists = []
        closeness = np.zeros(len(lane.keys), np.float32)
        for reading in readings if by_meaning else ():
            similarities = self._vectors_for(lane).similarities(lane.keys, reading)
            lists.append(self._by_meaning(lane, np.argsort(-similarities)[:MAX_HITS]))
            closeness = np.maximum(closeness, similarities)
        alike = _votes(lists, sought)
        ranked = sorted({**by_words, **alike}, key=lambda hit: -by_words[hit] - alike[hit])
        hits = list(enough(ranked, sought, max(sought.top_k, RERANKED)))
        if not self._may_use(lane):
            return {hit.passage: -float(rank) for rank, hit in enumerate(hits)}
        texts = [_as_read(hit.passage) for hit in hits]
        fits, least = {}, OFF_TOPIC[lane.multilingual]
        for hit, score in zip(
            hits, relevance.scores(self.models, question, texts, earlier), strict=True
        ):
            similarity = float(closeness[bisect.bisect_left(lane.keys, hit.key)])
            fit = score + SIMILARITY * similarity + WORDS * by_words[hit]
            is_unworded = not by_words[hit] and similarity < ALIKE
            is_on_topic = fit > least + UNWORDED * is_unworded
            if heading_asks(question, hit.passage.context):
                fits[hit.passage] = fit + 2 * SIMILARITY
            elif self.keeps_all or is_on_topic or _shares_words(question, hit.passage):
                fits[hit.passage] = fit
        return fits

    def _by_words(self, lane: Lane, query: str) -> Iterator[Hit]:
        whole = len(lane.keys) == len(self.index.keys.every)
        return (hit for hit in self.index.hits(query) if whole or hit.key % 2 == lane.multilingual)

    def _by_meaning(self, lane: Lane, order: Iterable[int]) -> Iterator[Hit]:
        return (hit for at in order for hit in self.index.passages_with(lane.keys[at]))


def enough(hits: Iterable[Hit], sought: Sought, wanted: int) -> Iterator[Hit]:
    """The first `wanted`, and then admissible ones, so that drafts cannot crowd them out."""
    admitted = 0
    for rank, hit in enumerate(hits):
        admits = sought.admits(hit.passage)
        if admits or rank < wanted:
            yield hit
        admitted += admits
        if admitted >= sought.top_k and rank + 1 >= wanted:
            return


def _votes(lists: list[Iterator[Hit]], sought: Sought) -> dict[Hit, float]:
    """By reciprocal rank (Cormack et al., 2009)."""
    votes: dict[Hit, float] = defaultdict(float)
    for hits in lists:
        for rank, hit in enumerate(
            enough(sought.readable(hits), sought, 2 * max(sought.top_k, RERANKED))
        ):
            votes[hit] += 1 / (5 + rank) / len(lists)
    return votes


def _as_read(passage: Passage) -> str:
    return relevance.with_context(passage.context, passage.text)


def _shares_words(question: str, passage: Passage, share: float = 1 / 3) -> bool:
    """A list of keywords is no sentence, and models rate it low however well it matches."""
    asked = content_terms(question)
    return len(asked.intersection(terms(_as_read(passage)))) >= share * len(asked) > 0
