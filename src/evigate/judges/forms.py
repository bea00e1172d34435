"""Disagreement that shows in the form of two sentences. It needs no model, in either language.

A difference is a conflict only where the words show one quantity of one subject. Any other is
marked as suspected, and the user sees it beside the answer.
"""

from __future__ import annotations

import functools
import re

from evigate.kernel.record.judgement import Excerpt, Judgement, Query
from evigate.kernel.record.research import Aspect, Difference
from evigate.text.dates import find_dates
from evigate.text.figures import Figure, figures, plain
from evigate.text.labels import labels, letters
from evigate.text.likeness import ALIKE, frame, likeness
from evigate.text.names import names_another
from evigate.text.negation import has_negation
from evigate.text.rows import columns
from evigate.text.script import normalise
from evigate.text.sentences import LIST_MARKER, sentences
from evigate.text.terms import query_terms, term_set, terms

SAME_WORDS = 0.75
_BASIS = re.compile(
    r"\b(?:includ|exclud)\w+ \w+|\b(?:gross|net|(?:before|after) (?:tax|fees))\b|不?含\w{1,2}|税[前后]"
)


def compare_forms(query: Query) -> list[Difference]:
    found = (_difference(query, at, rival) for at, rival in enumerate(query.rivals))
    return [each for each in found if each]


def as_judgement(differences: list[Difference]) -> Judgement:
    return Judgement(label="contradicts" if differences else "supports", differences=differences)


def _difference(query: Query, at: int, rival: Excerpt) -> Difference | None:
    own = query.excerpts[0]
    theirs, whole = _read(rival.text)
    for ours in _read(query.statement)[0][:12]:
        if _read(ours)[1] in whole or ours.startswith("```"):
            continue
        alike = [x for x in theirs if _same_thing(query.question, own, ours, rival, x)]
        closest = max(alike, key=lambda other: likeness(ours, other), default=None)
        if closest and _clash(query.question, ours, closest, same_document(own, rival)):
            if is_another_case(query.question, own, rival):
                return None
            sides = (query.question, own, ours, rival, closest)
            return Difference(
                rival=at,
                sentence=closest,
                aspect=aspect_of(own, ours, rival, closest),
                is_suspected=not (is_one_subject(*sides) and _is_one_quantity(*sides)),
            )
    return None


@functools.lru_cache(maxsize=512)  # each statement of a run meets much the same rivals
def _read(text: str) -> tuple[tuple[str, ...], str]:
    """Its first sentences, each once, and the whole of it normalised."""
    return tuple(dict.fromkeys(each.text for each in sentences(text)[:60])), normalise(text)


def is_another_case(question: str, own: Excerpt, rival: Excerpt) -> bool:
    """Two rows of one table, or a passage about another model or grade than the one asked about."""
    if same_document(own, rival) and columns(own.text) and columns(own.text) == columns(rival.text):
        return not _repeats_key(own.text, rival.text)
    return names_another(question, f"{rival.context} {rival.text}")


def _repeats_key(row: str, other: str) -> bool:
    """One table can give the same thing two values, but only where no other cell differs."""
    cells = list(zip(row.split("; "), other.split("; "), strict=False))
    return cells[0][0] == cells[0][1] and sum(ours != theirs for ours, theirs in cells) == 1


def same_document(one: Excerpt, other: Excerpt) -> bool:
    return bool(one.document) and one.document == other.document


def _same_thing(question: str, own: Excerpt, ours: str, rival: Excerpt, theirs: str) -> bool:
    """Whatever of the question our sentence speaks to, theirs speaks to as well."""
    here, there = f"{own.context} {ours}", f"{rival.context} {theirs}"
    asked = set(query_terms(question)).intersection(term_set(here))
    lacking = asked.difference(term_set(there))
    if len(lacking) > len(asked) / 4:
        return False
    if len(letters(question)) == 1 and letters(there) and not letters(question) <= letters(there):
        return False
    named = lacking & {*term_set(own.context), *terms(" ".join(labels(ours)))} - term_set(
        rival.text
    )
    return not named and (bool(asked) or likeness(ours, theirs) >= SAME_WORDS)


def is_one_subject(question: str, own: Excerpt, ours: str, rival: Excerpt, theirs: str) -> bool:
    """Under titles that differ, only a sentence of running text can say what it is about.

    It must then hold all that the question asks of it. A row or an item leaves that to its title.
    """
    titles = [term_set(excerpt.context.partition(" › ")[0]) for excerpt in (own, rival)]
    if titles[0] == titles[1] or not all(titles):
        return True
    asked = set(query_terms(question)) & term_set(f"{own.context} {ours}")
    return all(
        asked <= term_set(sentence) and not (LIST_MARKER.match(sentence) or columns(sentence))
        for sentence in (ours, theirs)
    )


def _is_one_quantity(question: str, own: Excerpt, ours: str, rival: Excerpt, theirs: str) -> bool:
    """Two amounts are of one quantity unless each sentence has words that the other lacks."""
    if not (_amounts(ours) or _amounts(theirs)):
        return True  # the words that differ are the two answers
    only_ours = frame(ours) - term_set(f"{rival.context} {theirs}")
    only_theirs = frame(theirs) - term_set(f"{own.context} {ours}")
    is_asked_for = not (only_ours | only_theirs).isdisjoint(query_terms(question))
    return not (is_asked_for or (only_ours and only_theirs))


def _clash(question: str, ours: str, theirs: str, together: bool) -> bool:
    alike = likeness(ours, theirs)
    if together and (alike < 0.9 or names_another(ours, theirs)):  # other words, another case
        return False
    mine, yours = _amounts(ours), _amounts(theirs)
    for kind in {_kind(each) for each in mine} & {_kind(each) for each in yours}:
        a, b = ([f for f in side if _kind(f) == kind] for side in (mine, yours))
        each_has_its_own = all(
            any(not any(map(f.matches, y)) for f in x) for x, y in ((a, b), (b, a))
        )
        if each_has_its_own and (alike >= ALIKE or (kind and len(a) == len(b) == 1)):
            return True
    if alike >= ALIKE and not (mine or yours) and all(map(_dates, (ours, theirs))):
        return _dates(ours) != _dates(theirs)
    added, dropped = frame(theirs) - frame(ours), frame(ours) - frame(theirs)
    if alike < SAME_WORDS or mine or yours or together:
        return False
    if has_negation(ours) != has_negation(theirs):
        return True
    news = frame(ours).difference(query_terms(question))  # what our sentence gives as the answer
    return bool(added and dropped) and len(dropped & news) >= len(news) / 2


def _amounts(sentence: str) -> list[Figure]:
    text = plain(sentence)
    dated = [range(*match.span()) for match, _ in find_dates(text)]
    return [
        f for f in figures(text) if not f.doubtful and not any(f.start in each for each in dated)
    ]


def _kind(figure: Figure) -> str:
    """Days and months do not convert, nor do currencies, but they can still disagree."""
    dimension = figure.unit.dimension if figure.unit else ""
    return (
        "money"
        if dimension.isupper()
        else {"work": "time", "months": "time"}.get(dimension, dimension)
    )


def _dates(sentence: str) -> set[str]:
    text = plain(sentence)
    return {str(period) for _, period in find_dates(text)} or set(
        re.findall(r"\b(?:19|20)\d\d(?!\d)", text, re.A)
    )


def aspect_of(own: Excerpt, ours: str, rival: Excerpt, theirs: str) -> Aspect | None:
    """What in the words themselves could explain a difference in amount."""
    if not (_amounts(ours) and _amounts(theirs)):
        return None
    here, there = letters(f"{own.context} {ours}"), letters(f"{rival.context} {theirs}")
    named = labels(ours) - labels(theirs) and labels(theirs) - labels(ours)
    if names_another(f"{own.context} {ours}", f"{rival.context} {theirs}"):
        return "subject"
    if (here and there and here != there) or (named and likeness(ours, theirs) >= ALIKE):
        return "subject"
    if same_document(own, rival) and own.context != rival.context:
        return "subject"
    if (
        _dates(ours) != _dates(theirs)
        and max(len(_amounts(ours)), len(_amounts(theirs))) + any(find_dates(plain(ours + theirs)))
        > 1
    ):
        return "time"
    bases = [set(_BASIS.findall(normalise(each))) for each in (ours, theirs)]
    return "basis" if all(bases) and bases[0] != bases[1] else None
