"""Does evidence support a statement?"""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.local import short
from evigate.judges.local.fitted import fitted, log_odds, probability
from evigate.judges.wording import bands, conditions
from evigate.judges.wording.questions import wanted
from evigate.judges.wording.short_replies import split_verdict
from evigate.kernel.record.judgement import DROPPED_CONDITION, Excerpt, Judgement, Query
from evigate.text.figures import figures, spelled_as
from evigate.text.labels import labels
from evigate.text.negation import has_negation
from evigate.text.quantities import said_as
from evigate.text.script import has_han, with_powers
from evigate.text.sentences import quotes_whole_sentences, sentences, without_marker
from evigate.text.terms import terms

SURE, CERTAIN = 0.9, 0.99
LONG_ANSWER = 2  # other claims beside it
MAX_PREMISES, MOSTLY_NEW = 4, 0.8
WHOLE = 500  # characters of evidence that a small model can still read as one premise

_PASSIVE = re.compile(r"\w(?:ed|en) by\b|[被由]")
# These refer to the answer's other sentences. A model takes them for a claim of their own.
_ALSO = re.compile(
    r"\balso |^(?:In addition|Also|Additionally), |^(?:另外|此外)[，,]?|(?<![归偿退交])[还也](?=[会可能要需])"
)

Signals = dict[str, float]


class Line(NamedTuple):
    excerpt: int
    position: int
    text: str
    terms: frozenset[str]


class Weighing(NamedTuple):
    """One sentence against the evidence. Without `signals`, the `ruling` needs no weights."""

    ruling: Judgement
    signals: Signals | None = None
    model: str = ""  # the fitted one that weighs them


def models_for(models: Models, query: Query) -> list[str]:
    texts = [query.statement, *(excerpt.text for excerpt in query.excerpts)]
    is_chinese = any(map(has_han, texts))
    reads = not is_chinese and short.is_bare(query.statement, query.question)
    embeddings, _ = models.for_search(multilingual=is_chinese)
    return [_model_for(models, query)[1], embeddings, *[models.reader] * reads]


def judge_support(models: Models, query: Query, *, strict: bool) -> Judgement:
    """Each sentence has to pass. `strict` only asks for a higher probability."""
    used: set[int] = set()
    lowest = 1.0
    for weighing in weighings(models, query):
        if weighing.signals:
            model = fitted()["support"][weighing.model]
            chance, least = (
                probability(model, weighing.signals),
                model["strict" if strict else "balanced"],
            )
            lowest = min(lowest, chance)
            if chance < least:
                return weighing.ruling.model_copy(
                    update={"score": f"{chance:.3f}", "threshold": f"{least:.3f}"}
                )
        elif weighing.ruling.label != "supports":
            return weighing.ruling
        used.update(weighing.ruling.excerpts)
    return Judgement(label="supports", excerpts=sorted(used), score=f"{lowest:.3f}")


def weighings(models: Models, query: Query) -> Iterator[Weighing]:
    verdict, rest = split_verdict(query.statement)
    if verdict is not None:
        yield Weighing(
            _verdict_holds(models, query, verdict, is_explained=bool(rest or query.claims))
        )
    elif short.is_bare(rest, query.question) and not (query.claims or query.checked):
        answer = spelled_as(rest, " ".join(excerpt.text for excerpt in query.excerpts))
        holds = short.is_in_the_right_place(models, answer, query.question, query.excerpts)
        yield Weighing(Judgement(label="supports" if holds else "irrelevant"))
        return
    for sentence in sentences(rest):
        yield weigh(models, without_marker(sentence.text), query)


def _verdict_holds(models: Models, query: Query, verdict: bool, *, is_explained: bool) -> Judgement:
    """A yes or no alone has to be borne out. With a reason beside it, it must not be refuted."""
    if wanted(short.asked_last(query.question)) != "yes_no":
        return Judgement(label="supports" if is_explained else "irrelevant")
    statement, lines = short.as_statement(query.question), _lines(query.excerpts)
    premises = _premises(_covering(frozenset(terms(statement)), lines), lines, query.excerpts)
    model = models.for_support(statement, *premises)
    results = [tasks.entailment(model, premise, statement) for premise in premises]
    yes, no = max(x.entails for x in results), max(x.contradicts for x in results)
    ours, theirs = (yes, no) if verdict else (no, yes)
    if is_explained:  # where the user's own figure decides, these models are no help
        refuted = theirs > 0.97 and ours < 0.1 and not figures(query.question)
    else:
        refuted = ours <= theirs or ours < 0.05
    return Judgement(label="contradicts" if refuted else "supports")


def weigh(models: Models, sentence: str, query: Query) -> Weighing:
    excerpts = [_readable(excerpt) for excerpt in query.excerpts]
    if quoted := quotes_whole_sentences(sentence, [excerpt.text for excerpt in excerpts]):
        return Weighing(Judgement(label="supports", excerpts=quoted))
    if not (lines := _lines(excerpts)):
        return Weighing(Judgement(label="irrelevant"))
    same_script = (line.text for line in lines if has_han(line.text) == has_han(sentence))
    sentence = said_as(_ALSO.sub("", sentence), " ".join(same_script))
    chosen = _covering(frozenset(terms(sentence)), lines)
    refusal, signals = _by_wording(sentence, chosen, query)
    if refusal and not signals:
        return Weighing(refusal)
    premises = _premises(chosen, lines, excerpts)
    kind, model = _model_for(models, query)
    best = _best_entailment(model, premises, sentence)
    signals["entailment"] = log_odds(best.entails)
    signals["contradiction"] = max(-4.0, log_odds(best.contradicts))
    signals |= _novelty(models, sentence, lines, premises[0], query)
    signals |= _structure(sentence, chosen[0].text) | _borrowing(sentence, chosen, query.question)
    used = sorted({line.excerpt for line in chosen})
    if signals["in_band"] > 0 and query.checked and signals["new_share"] <= 1 / 3:
        return Weighing(Judgement(label="supports", excerpts=used))
    # The weights were fitted on near misses, and know nothing of a sentence about something else.
    if kind != "long" and signals["new_share"] > MOSTLY_NEW and best.entails < 0.5:
        return Weighing(Judgement(label="irrelevant"))
    # These models also call unrelated texts contradictions.
    if best.contradicts > SURE and signals["new_share"] < 0.35:
        refusal = Judgement(label="contradicts")
        if kind == "long" and best.contradicts > CERTAIN and signals["new_share"] < 0.2:
            return Weighing(refusal)
    elif refusal is None or best.entails <= 0.5:
        refusal = Judgement(label="irrelevant")
    return Weighing(refusal.model_copy(update={"excerpts": used}), signals, kind)


def _model_for(models: Models, query: Query) -> tuple[str, str]:
    """The fitted weights and the entailment model.

    Each sentence of a long answer is a chance to refuse it wrongly, so it has weights of its own.
    """
    texts = [query.statement, *(excerpt.text for excerpt in query.excerpts)]
    if any(map(has_han, texts)):
        return "zh", models.for_support(*texts)
    is_long = len(query.claims) >= LONG_ANSWER and sum(map(len, texts[1:])) > WHOLE
    return "long" if is_long else "en", models.for_support(*texts)


def _by_wording(
    sentence: str, chosen: list[Line], query: Query
) -> tuple[Judgement | None, Signals]:
    """Conditions, bands and modality. A refusal that comes without signals is final."""
    own, around = set(terms(sentence)), " ".join([query.question, *query.claims])
    leaned_on = [line for line in chosen if line is chosen[0] or len(line.terms & own) >= 3]
    prose = (line.text for line in leaned_on if not query.excerpts[line.excerpt].report)
    lost = next(filter(None, (conditions.omission(text, sentence, around) for text in prose)), None)
    dropped = lost and Judgement(label="partial", cause=DROPPED_CONDITION, missing=[lost.condition])
    if lost and lost.is_plain:
        return dropped, {}
    compared = any(re.search("[<>=≈]", step) for step in query.checked)
    sources = [excerpt.text for excerpt in query.excerpts]
    band = None if compared else bands.band_of(sentence, query.question, sources)
    if band and band.is_anothers and query.checked:
        return Judgement(label="contradicts", missing=["the user's figure is in another band"]), {}
    if conditions.changes_modality(chosen[0].text, sentence):
        return Judgement(label="contradicts"), {}
    in_band = (1.0 if band.agrees else -1.0) if band else 0.0
    return dropped, {
        "omits": lost.weight if lost else 0.0,
        "compared": float(compared),
        "in_band": in_band,
    }


def _best_entailment(model: str, premises: list[str], sentence: str) -> tasks.Entailment:
    results = []
    for premise in premises:
        results.append(tasks.entailment(model, premise, sentence))
        if results[-1].entails > SURE:
            break
    return max(results, key=lambda result: result.entails)


def _readable(excerpt: Excerpt) -> Excerpt:
    """Each line of a report stands alone. A tokenizer would make 103 of 10³."""
    text = excerpt.text.replace("\n", "\n\n") if excerpt.report else excerpt.text
    text = re.sub(
        r"(?<![\d×x] )\b10\^([²³⁴-⁹\d])(?!\w)",
        lambda found: f"{10 ** unicodedata.digit(found[1]):,}",
        with_powers(text),
    )
    return excerpt.model_copy(update={"text": text})


def _premises(chosen: list[Line], lines: list[Line], excerpts: Sequence[Excerpt]) -> list[str]:
    """Small entailment models lose their way in long premises, so they get the lines that matter."""
    whole = [line for line in lines if line.excerpt in {x.excerpt for x in chosen}]
    is_short = sum(len(line.text) for line in whole) <= WHOLE
    return list(
        dict.fromkeys(_text(x, excerpts) for x in (chosen, whole if is_short else chosen[:1]))
    )


def _novelty(
    models: Models, sentence: str, lines: list[Line], premise: str, query: Query
) -> Signals:
    """How much of the sentence is in neither the evidence nor the question, even as a synonym."""
    held = frozenset(terms(query.question)).union(*(line.terms for line in lines))
    said = {
        term
        for term in terms(sentence)
        if not term.isdigit() and (term.isascii() or len(term) == 1)
    }
    new = said - held
    model, _ = models.for_search(multilingual=has_han(sentence + premise))
    similarity, tokens = tasks.align(model, sentence, premise)
    strange = [
        x for x in tokens if new.intersection(terms(x.text)) or x.text.lower() in "".join(new)
    ]
    weight = sum(token.weight for token in tokens) or 1.0
    return {
        "new_terms": math.log1p(len(new)),
        "new_share": len(new) / max(1, len(said)),
        "new_name": float(not held.issuperset(terms(" ".join(labels(sentence))))),
        "similarity": similarity,
        "unmatched": sum((1 - x.closeness) * x.weight for x in strange) / weight,
        "most_unmatched": max(((1 - x.closeness) * x.weight for x in strange), default=0)
        * len(tokens)
        / weight,
        "checked": float(bool(query.checked)),
    }


def _structure(sentence: str, source: str) -> Signals:
    """A twin keeps its source's words, and turns them round or denies them."""
    places = {term: at for at, term in reversed(list(enumerate(terms(source))))}
    order = [places[term] for term in dict.fromkeys(terms(sentence)) if term in places]
    turned = sum(one > other for one, other in itertools.combinations(order, 2))
    is_passive = [bool(_PASSIVE.search(text)) for text in (sentence, source)]
    return {
        "turned": turned / max(3, math.comb(len(order), 2)) * (is_passive[0] == is_passive[1]),
        "denies": float(has_negation(sentence) != has_negation(source)),
    }


def _borrowing(sentence: str, chosen: list[Line], question: str) -> Signals:
    """A twin often puts a word or a figure of the next sentence in place of the right one."""
    main, *others = chosen
    theirs = [figure for figure in figures(main.text) if not figure.doubtful]
    elsewhere = [x for x in figures(sentence) if not (x.doubtful or any(map(x.matches, theirs)))]
    rivalled = any(
        x.unit
        and y.unit
        and x.unit.dimension == y.unit.dimension
        and not any(map(y.matches, figures(sentence)))
        for x in elsewhere
        for y in theirs
        if not any(map(x.matches, figures(question)))
    )
    clauses = [
        frozenset(terms(clause)) for clause in re.split(r"[,，;；]| (?:and|while|but) ", sentence)
    ]
    held = frozenset().union(*(line.terms for line in chosen))
    mixed = (
        min(len(own & held - line.terms) for line in chosen) / len(own) for own in clauses if own
    )
    return {"figure_elsewhere": float(rivalled and bool(others)), "mixed": max(mixed, default=0.0)}


def _lines(excerpts: Sequence[Excerpt]) -> list[Line]:
    return [
        Line(
            at,
            position,
            each.text,
            frozenset(terms(f"{excerpt.asked or excerpt.context} {each.text}")),
        )
        for at, excerpt in enumerate(excerpts)
        for position, each in enumerate(sentences(excerpt.text))
    ]


def _covering(wanted: frozenset[str], lines: list[Line]) -> list[Line]:
    """Greedily, the lines that between them hold most of the statement's terms."""
    chosen: list[Line] = []
    left = set(wanted)
    while len(chosen) < min(MAX_PREMISES, len(lines)):
        best = max(lines, key=lambda x: (len(left & x.terms), len(wanted & x.terms), -len(x.text)))
        if chosen and not left & best.terms:
            break
        chosen.append(best)
        left -= best.terms
    return chosen


def _text(lines: list[Line], excerpts: Sequence[Excerpt]) -> str:
    source = excerpts[lines[0].excerpt]
    lead = source.asked or (source.context and f"{source.context.replace(' › ', ': ')}.")
    return " ".join([lead, *(line.text for line in sorted(lines))]).strip()
