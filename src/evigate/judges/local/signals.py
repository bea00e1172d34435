"""The passages that may answer a question, each with the signals that say whether it does.

No signal depends on the size or the subject of a folder, so that weights carry over to others.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evigate.inference import relevance, tasks
from evigate.inference.models import Models
from evigate.inference.relevance import with_context
from evigate.judges.local import row_matching
from evigate.judges.local.fitted import Pairing
from evigate.judges.wording.headings import heading_asks
from evigate.judges.wording.questions import has_type, measures_another, wanted
from evigate.judges.wording.turns import Background, content_terms
from evigate.kernel.record.judgement import Excerpt
from evigate.text.extent import Span
from evigate.text.labels import labels
from evigate.text.likeness import restatement
from evigate.text.names import dates_another, names_another
from evigate.text.rows import cells
from evigate.text.script import HAN, has_han, is_chinese, normalise
from evigate.text.sentences import Sentence, sentences
from evigate.text.terms import CHINESE_QUESTION_WORDS, STOP_WORDS, simplified, terms

RUNNER_UP = 1.5  # the search's first passage is read too, if it is this close to the most relevant
LEAST_RELEVANCE = -11.0  # about the lowest that a reranker gives
MOST_LEAD = 8.0
MAX_SENTENCES = 8
MOST_LACKED_BY_A_FOLLOW_UP = 2 / 3  # of the words of the new message
MAX_QUESTION = 600  # characters, so that a model has room for the passage

_PERSONAL = re.compile(r"(?i)\b(?:i|my|me|we|our|you|your)\b|[我你]")
_ADDRESSES_READER = re.compile(
    r"(?i)\b(?:you|your|we|our|please|must|should|shall)\b|[你您请须]|应当|不得"
)

Signals = dict[str, float]


class Asked(NamedTuple):
    """The user's words, and the turns that they may lean on."""

    message: str
    background: Background = Background()
    is_a_later_part: bool = False  # of one message, so that its background is no earlier turn


class Candidate(NamedTuple):
    excerpt: int
    spans: list[tuple[Span, float]]  # its sentences, likeliest first, each with its share of belief
    gist: str  # the few words that carry the answer, where those are known
    pairing: Pairing
    signals: Signals


def pairing_of(question: str, passage: str) -> Pairing:
    if has_han(question):
        return "zh" if has_han(passage) else "across"
    return "across" if is_chinese(passage) else "en"


def models_for(models: Models, question: str, excerpts: Sequence[Excerpt]) -> set[str]:
    """Those that judging these excerpts will load."""
    pairings = {pairing_of(question, with_context(x.context, x.text)) for x in excerpts}
    needed = {name for kind in pairings for name in models.for_search(multilingual=kind != "en")}
    return needed | {models.reader, models.answerability} if "en" in pairings else needed


def relevances(models: Models, asked: Asked, excerpts: Sequence[Excerpt]) -> list[float]:
    texts = [with_context(excerpt.context, excerpt.text) for excerpt in excerpts]
    return relevance.scores(models, asked.message, texts, asked.background.asked)


def candidates(
    models: Models, asked: Asked, excerpts: Sequence[Excerpt], rivals: Sequence[Excerpt] = ()
) -> Iterator[Candidate]:
    """One or two of `excerpts`. `rivals` cannot be chosen, and only show how far they lead."""
    held = [*excerpts, *rivals]
    scores = relevances(models, asked, held)
    eligible = _eligible(asked.message, held)
    if not (own := [at for at in eligible if at < len(excerpts)]):
        return
    is_reference = _is_reference(asked.message, held)
    named = [at for at in own if heading_asks(asked.message, held[at].context)]
    best = max(named or own, key=scores.__getitem__)
    close = not named and scores[own[0]] > scores[best] - RUNNER_UP
    for at in dict.fromkeys([best, own[0] if close else best]):
        others = [(held[other], scores[other]) for other in eligible if other != at]
        if found := _candidate(models, asked, held[at], scores[at], others):
            apart = is_reference and not found.signals["leans"]
            pairing = _for_reference(found.pairing, asked.message) if apart else found.pairing
            yield found._replace(excerpt=at, pairing=pairing)


def _for_reference(pairing: Pairing, question: str) -> Pairing:
    """The reader has only ever seen whole questions, and says little of a search query."""
    if pairing == "en":
        return "en-reference" if question.rstrip().endswith("?") else "en-lookup"
    return "zh-reference" if pairing == "zh" else pairing


def _is_reference(question: str, held: Sequence[Excerpt]) -> bool:
    """An impersonal question, and a fair amount of prose that addresses nobody."""
    prose = " ".join(excerpt.text for excerpt in held[:3] if not cells(excerpt.text))
    size = len(prose.encode())
    addresses_nobody = size >= 1000 and len(_ADDRESSES_READER.findall(prose)) <= size / 1500
    return addresses_nobody and not _PERSONAL.search(question)


def _eligible(question: str, held: Sequence[Excerpt]) -> list[int]:
    """Names are compared by code: to a model, the R7 and the R7 Plus are much the same."""
    texts = [with_context(excerpt.context, excerpt.text) for excerpt in held]
    ruled_out = row_matching.other_rows(question, held)
    return [
        at
        for at, text in enumerate(texts)
        if at not in ruled_out
        and not names_another(question, text)
        and not (len(sentences(text)) <= 3 and dates_another(question, text))
        and not measures_another(question, text)
    ]


def _candidate(
    models: Models,
    asked: Asked,
    excerpt: Excerpt,
    score: float,
    others: list[tuple[Excerpt, float]],
) -> Candidate | None:
    passage, message = with_context(excerpt.context, excerpt.text), asked.message[-MAX_QUESTION:]
    # The score is the better of two readings. If it is not that of the message alone, it leans.
    leans = score > relevance.score(models, asked.message, excerpt.context, excerpt.text)
    question = f"{asked.background.topic}: {message}" if leans else message
    parts = _likely_sentences(asked, excerpt)
    if not parts:
        return None
    lines = [with_context(excerpt.context, part.text) for part in parts]
    line_scores = relevance.scores(models, question, lines)
    best = max(range(len(parts)), key=line_scores.__getitem__)
    pairing, gist, beliefs = pairing_of(question, passage), parts[best].text, list(line_scores)
    signals = {"relevance": score, "leans": float(leans), "leaning_relevance": leans * score}
    signals |= _ranks(line_scores)
    if pairing == "en":
        read = tasks.read(models.reader, question, passage)
        first, last = (at - len(passage) + len(excerpt.text) for at in (read.start, read.end))
        for at, part in enumerate(parts):
            if part.end > first and part.start < last:
                beliefs[at] += _readers_vote(read.margin)
        best = max(range(len(parts)), key=beliefs.__getitem__)
        gist = passage[read.start : read.end] if read.margin > 0 else parts[best].text
        answerability = tasks.relevance(models.answerability, question, lines[best])
        signals |= _readings(message, read.margin, answerability)
    elif pairing == "zh":
        signals |= _character_runs(message, parts[best].text)
        signals["focus_lacked"] = float(_lacks_focus(message, passage))
    rivals = [s for other, s in others if _competes(other.text, message, parts[best].text, gist)]
    signals |= _leads(score, rivals) | _wording(message, excerpt, parts[best].text)
    if (
        leans
        and not asked.is_a_later_part
        and signals["sentence_lacks"] > MOST_LACKED_BY_A_FOLLOW_UP
    ):
        return None  # it is the earlier question that this passage answers
    signals |= _alignment(models, pairing, message, passage, lines[best])
    return Candidate(0, _shares(parts, beliefs), gist, pairing, signals)


def _likely_sentences(asked: Asked, excerpt: Excerpt) -> list[Sentence]:
    """An earlier turn's answer is never the new one."""
    parts = [
        part
        for part in sentences(excerpt.text)
        if not _answers_what_came_before(asked, part.text, excerpt.context)
    ]
    sought = content_terms(asked.message)
    by_words = sorted(parts, key=lambda part: -len(sought.intersection(terms(part.text))))
    return sorted(by_words[:MAX_SENTENCES])


def _answers_what_came_before(asked: Asked, sentence: str, context: str) -> bool:
    """The parts of one message share their subject, so there one new word is enough to count."""
    if not (asked.background.asked and asked.background.is_echoed_by(sentence)):
        return False
    news = asked.background.news_in(asked.message)
    if asked.is_a_later_part:
        return bool(news) and news.isdisjoint(terms(sentence))
    return not news.issubset([*terms(sentence), *terms(context)])


def _readers_vote(margin: float) -> float:
    """On the reranker's scale. A reader that is sure outweighs it, and one in doubt breaks ties."""
    return min(8.0, max(1.0, 3.0 + margin / 2))


def _readings(question: str, margin: float, answerability: float) -> Signals:
    """On everyday questions a yes from these two models means much, and a no little."""
    is_typed = wanted(question) in ("amount", "time", "person", "place")
    return {
        "reader": margin,
        "reader_sure": max(0.0, min(6.0, margin)),
        "reader_typed": is_typed * max(0.0, min(4.0, margin)),
        "answerability": answerability,
        "answerable": max(-2.0, answerability),
    }


def _shares(parts: list[Sentence], beliefs: list[float]) -> list[tuple[Span, float]]:
    weights = [math.exp((belief - max(beliefs)) / 1.5) for belief in beliefs]
    shares = [(Span(p.start, p.end), w / sum(weights)) for p, w in zip(parts, weights, strict=True)]
    return sorted(shares, key=lambda pair: -pair[1])


def _ranks(line_scores: list[float]) -> Signals:
    best, *rest = sorted(line_scores, reverse=True)
    return {
        "sentence_relevance": best,
        "sentence_lead": min(MOST_LEAD, best - rest[0]) if rest else 3.0,
    }


def _leads(score: float, rivals: list[float]) -> Signals:
    rivals = rivals or [LEAST_RELEVANCE]
    return {
        "lead": min(MOST_LEAD, score - max(rivals)),
        "mean_lead": min(1.5 * MOST_LEAD, score - sum(rivals) / len(rivals)),
    }


def _competes(other: str, question: str, said: str, gist: str) -> bool:
    """Not if it holds the same answer. A restatement is for the check of conflicts to weigh."""
    news = set(terms(gist)).difference(terms(question))
    agrees = normalise(said) in normalise(other) or (news and news.issubset(terms(other)))
    return not (agrees or restatement(said, other))


def _wording(question: str, excerpt: Excerpt, sentence: str) -> Signals:
    asked, kind = content_terms(question), wanted(question)
    held = set(terms(f"{excerpt.context} {excerpt.text}"))
    lacked = asked - held
    in_sentence = asked.difference(terms(f"{excerpt.context} {sentence}"))
    names = [*labels(question), *re.findall(r"[A-Za-z][\w.-]*\w", question) * has_han(question)]
    return {
        "share_lacked": len(lacked) / max(1, len(asked)),
        "count_lacked": math.log1p(len(lacked)),
        "sentence_lacks": len(in_sentence) / max(1, len(asked)),
        "holds_all": float(bool(asked) and not in_sentence),
        "name_lacked": float(not held.issuperset(terms(" ".join(names)))),
        "has_type": float(has_type(sentence, kind)),
        "yes_or_no": float(kind == "yes_no"),
        "length": math.log(len(excerpt.text.encode())),
        "long": math.log(max(400, len(excerpt.text.encode()))),
        "heading_asks": float(heading_asks(question, excerpt.context)),
        "is_row": float(bool(cells(excerpt.text))),
        "cell_named": float(row_matching.names_a_cell(question, excerpt)),
    }


def _alignment(models: Models, pairing: Pairing, question: str, passage: str, line: str) -> Signals:
    """A near miss matches all of the question but one word, which the weakest match shows."""
    model, _ = models.for_search(multilingual=pairing != "en")
    signals = {}
    for scope, text in (("passage", passage), ("sentence", line)):
        similarity, tokens = tasks.align(model, question, text)
        content = [x for x in tokens if x.text.isalnum() and x.text.lower() not in STOP_WORDS]
        weight = sum(token.weight for token in tokens) or 1.0
        signals[f"{scope}_similarity"] = similarity
        signals[f"{scope}_match"] = sum(x.closeness * x.weight for x in tokens) / weight
        signals[f"{scope}_weakest"] = min((x.closeness for x in content or tokens), default=0.0)
    signals["far_miss"] = min(signals["passage_weakest"], 0.6)  # a synonym is as good as the word
    return signals


def _character_runs(question: str, sentence: str) -> Signals:
    """With no Chinese reader at hand, the words around the question word stand in."""
    text = simplified(sentence)
    before, *after = CHINESE_QUESTION_WORDS.split(simplified(question).rstrip("?？ "), maxsplit=1)
    return {
        "runs_up_to": math.log1p(_longest_edge(before.rstrip("是有为在了的")[::-1], text[::-1])),
        "runs_on_from": math.log1p(_longest_edge("".join(after), text)),
    }


def _lacks_focus(question: str, passage: str) -> bool:
    """Whether the 交通 of 交通补贴是多少 is nowhere, though the 补贴 is."""
    named = re.search(
        f"([{HAN}]{{2}})([{HAN}]{{2}})[是有为]?(?:多少|多久|几|什么)", simplified(question)
    )
    held = simplified(passage)
    return bool(named and named[2] in held and set(held + "的").isdisjoint(named[1]))


def _longest_edge(words: str, text: str) -> int:
    """How many of the first characters of `words` stand together in `text`."""
    return next((size for size in range(min(len(words), 8), 0, -1) if words[:size] in text), 0)
