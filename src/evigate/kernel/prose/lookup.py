"""Find each id, date and figure of a reply in what is known, or in a step that code can check."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from decimal import Decimal

from evigate.kernel.prose import binding
from evigate.kernel.prose.known import Entry, Known, Thing
from evigate.kernel.rules.figures import is_in_place_of_another
from evigate.text import derivations
from evigate.text.figures import Figure, plain
from evigate.text.layout import Layout, Piece
from evigate.text.quantities import Quantity, agrees, in_unit_of, quantities
from evigate.text.script import mentions
from evigate.text.values import Value, values_in

SMALL = 20  # up to here, a bare whole number is a count
MAX_OPERANDS = 6
_NUMBERS_A_CHOICE = re.compile(
    r"(?:(?:^|: |\()[a-z]+|\b(?:option|step|choice|leg|segment"
    r"|item)s?(?: \d,?(?: and| or)?)*|方案|选项|步骤|第) ?#?$|\+$"
)
_LAST_DIGITS = re.compile(
    r"(?:ending(?: in| with)?|ends (?:in|with)|last (?:\w+ )?digits?(?: are"
    r"| of)?|尾号[为是]?|[*x•]{2}):? ?[(\"']?$"
)
_NO_MONEY = re.compile(
    "(?i)seat|count(?!s?_?(?:price|amount))|quantity|qty|stock|number|size|days|nights|(?:^|_)(?:id|age)\\b|数量"
)
# A result is only looked for where the sentence says that it is one.
_WORKED_OUT = re.compile(
    r"[=+×]|\b(?:total\w*|sum|altogether|combined|difference|differ|remain\w*|left|leav\w+|balance|refund\w*|additional"
    r"|extra|more|less|sav\w+|net|both|all|each|per|comes? to"
    r"|owe|short|charged?)\b|[共总计差剩余退补省合每多少]"
)


@dataclass
class Found:
    """What became of the values of one sentence."""

    missing: list[Value] = field(default_factory=list)
    misplaced: list[Value] = field(default_factory=list)  # known, but of another object or field
    entries: list[Entry] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)  # that stand


def look_up(known: Known, layout: Layout) -> dict[Piece, Found]:
    found = {piece: _by_source(known, layout, piece) for piece in layout.pieces}
    for _ in range(2):  # a total may rest on a subtotal
        for piece in layout.pieces:
            for failed in (found[piece].missing, found[piece].misplaced):
                failed[:] = [x for x in failed if not _follows(known, layout, piece, x, found)]
    return found


def _by_source(known: Known, layout: Layout, piece: Piece) -> Found:
    found = Found(missing=_unknown_codes(known, piece))
    for value in values_in(piece.text):
        candidates = _in_records(known, piece, value)
        meant = candidates
        if candidates and value.kind != "id" and not _is_count(value):
            meant = binding.bound(known, layout, piece, value, candidates)
        elif candidates and value.kind != "id":
            meant = _bound_count(known, layout, piece, value, candidates)
        if meant or _in_words(known, layout, piece, value, is_contested=bool(candidates)):
            found.entries += meant[:3]
            found.figures += (
                [value.quantity.figure] if value.quantity and not _is_label(piece, value) else []
            )
        else:
            (found.misplaced if candidates else found.missing).append(value)
    return found


def _bound_count(
    known: Known, layout: Layout, piece: Piece, value: Value, candidates: list[Entry]
) -> list[Entry]:
    """Small numbers are everywhere, so only one that is given as a field's value is bound."""
    is_a_field = plain(piece.text)[: value.start].rstrip().endswith(":")
    return binding.bound(known, layout, piece, value, candidates) if is_a_field else candidates


def _unknown_codes(known: Known, piece: Piece) -> list[Value]:
    """An id may happen to have no digit. It is told by its likeness to those in the records."""
    found = list(re.finditer(r"(?<![\w-])[A-Z]{5,12}(?![\w-])", piece.text))
    if not found or (piece.text.isupper() and " " in piece.text):
        return []
    texts = (x.field.value for x in known.entries if isinstance(x.field.value, str))
    sizes = {len(text) for text in texts if re.fullmatch(r"(?=.*\d)(?=.*[A-Z])[A-Z\d]+", text)}
    unknown = (x for x in found if len(x[0]) in sizes and x[0].lower() not in known.spellings)
    return [Value("id", x[0], x.start()) for x in unknown if not mentions(known.words, x[0])]


def _in_records(known: Known, piece: Piece, value: Value) -> list[Entry]:
    if value.kind == "date":
        return known.spellings.get(_date_key(value), [])
    if value.quantity is None:
        return known.spellings.get(value.key, [])
    figure = value.quantity.figure
    if _LAST_DIGITS.search(plain(piece.text).lower()[: value.start]):
        endings = (key for key in known.spellings if key.endswith(value.text) and "." not in key)
        return [entry for key in endings for entry in known.spellings[key]]
    size = abs(figure.value)
    amounts = {size, size * figure.unit.size, size * 100} if figure.unit else {size}
    found = [
        x for amount in amounts for x in known.numbers.get(amount, ()) if _fits(figure, amount, x)
    ]
    is_money = figure.unit and figure.unit.dimension.isupper()
    return [x for x in found if not (is_money and _NO_MONEY.search(" ".join(x.field.keys)))]


def _fits(stated: Figure, amount: Decimal, entry: Entry) -> bool:
    held = entry.field
    if isinstance(held.value, str):  # such as "500ml"
        own = (x.quantity.figure for x in values_in(held.value) if x.quantity)
        return any(map(stated.matches, own))
    if held.is_length:
        return stated.unit is None or stated.unit.dimension == "times"
    if stated.unit and held.unit:
        return in_unit_of(stated, Figure("", amount, held.unit, 0)) == abs(stated.value)
    is_share = stated.unit and stated.unit.dimension == "ratio" and amount < abs(stated.value)
    return amount == abs(stated.value) or bool(is_share)


def _date_key(value: Value) -> str:
    assert value.period
    return (
        str(value.period)
        if value.period.start == value.period.end
        else f"{value.period.start:%Y-%m}"
    )


def _is_count(value: Value) -> bool:
    figure = value.quantity and value.quantity.figure
    return bool(
        figure and not figure.unit and 0 <= figure.value <= SMALL and "." not in figure.text
    )


def _is_label(piece: Piece, value: Value) -> bool:
    """The 2 of "Option 2", and the 1 of "00:30+1"."""
    return _is_count(value) and bool(
        _NUMBERS_A_CHOICE.search(plain(piece.text).lower()[: value.start])
    )


def _in_words(
    known: Known, layout: Layout, piece: Piece, value: Value, *, is_contested: bool
) -> bool:
    """Outside the records: in prose, in the user's words, or as a utility's result."""
    if value.kind == "id":
        return mentions(known.words, value.key)
    if value.kind == "date":  # people leave out the year that they mean
        year = value.period and f"{value.period.start:%Y}"
        is_known_year = year in known.moments or year in known.spellings
        return _date_key(value) in known.moments or (value.key in known.moments and is_known_year)
    if value.quantity is None:
        return value.key in known.moments
    stated = value.quantity
    if (
        _is_label(piece, value)
        or known.is_worked_out(stated.figure)
        or _is_a_day(known, piece, stated)
    ):
        return True
    if _is_count(value) and stated.figure.value in _list_sizes(layout):
        return True
    if _stands_in(known.texts, stated, piece.text) and not (is_contested and _is_a_field(piece)):
        return True
    users_own = _stands_in(known.said, stated, piece.text)
    return users_own and not is_in_place_of_another(stated, known.texts)


def _is_a_field(piece: Piece) -> bool:
    return bool(re.fullmatch(r"[^:]{1,30}: ?\S+", piece.text))


def _stands_in(texts: list[str], stated: Quantity, around: str) -> bool:
    # What is counted is named in too many ways to be compared as written.
    loose = stated._replace(word=None) if stated.figure.value <= SMALL else stated
    found = (source for text in texts for source in quantities(text))
    # A small bare number in prose is a count or a day, and no amount of anything.
    alike = (
        x for x in found if x.figure.unit or x.word or not stated.figure.unit or x.figure.value > 60
    )
    return any(agrees(loose, source, f"{around} each") for source in alike)


def _is_a_day(known: Known, piece: Piece, stated: Quantity) -> bool:
    """A year, "the 26th", or the end of "May 19 to 23"."""
    figure, keys = stated.figure, [*known.moments, *known.spellings]
    if (figure.unit and figure.text[-1:] != "日") or figure.value != int(figure.value):
        return False
    if 1900 <= figure.value <= 2100 and "," not in figure.text:
        return f"{figure.value}" in keys
    after = stated.sentence[figure.start + len(figure.text) :]
    is_dated = (
        figure.text.endswith("日")
        or re.match("st|nd|rd|th|号", after)
        or any(x.key[2:3] == "-" for x in values_in(piece.text))
    )
    return bool(is_dated) and any(
        re.fullmatch(rf"\d\d-{int(figure.value):02}", key) for key in keys
    )


def _list_sizes(layout: Layout) -> set[int]:
    parents = [line.parent for line in layout.lines if line.kind == "item"]
    return {parents.count(parent) for parent in parents}


def _own_amounts(known: Known, piece: Piece) -> list[Figure]:
    """Of the one or two objects that the sentence names, such as an account's balance."""
    things = set(binding.named_in(known, [piece]))
    own = (
        x.field
        for x in known.entries
        if Thing(x.evidence, x.field.owner) in things and not x.field.is_length
    )
    amounts = {
        x.value
        for x in own
        if isinstance(x.value, Decimal) and not _NO_MONEY.search(" ".join(x.keys))
    }
    unit = next((x.quantity.figure.unit for x in values_in(piece.text) if x.quantity), None)
    return [Figure(str(x), x, unit, 0) for x in sorted(amounts)] if len(amounts) <= 4 else []


def _nearest(layout: Layout, at: int, found: dict[Piece, Found]) -> list[Figure]:
    return [x for piece in layout.pieces[at::-1] for x in found[piece].figures if x.unit][:1]


def _follows(
    known: Known, layout: Layout, piece: Piece, value: Value, found: dict[Piece, Found]
) -> bool:
    if value.quantity is None:
        return False
    stated, step = value.quantity, None
    if _WORKED_OUT.search(stated.sentence) or _is_count(value):
        at = layout.pieces.index(piece)
        for nearest in (layout.pieces[at::-1], layout.pieces[at:]):
            operands = [figure for other in nearest for figure in reversed(found[other].figures)]
            alike = [x for x in operands if x.unit or not stated.figure.unit][:MAX_OPERANDS]
            counts = {x.value: x for x in operands if not x.unit and 1 < x.value <= SMALL}
            step = step or derivations.plain_arithmetic(stated, alike[::-1], [*counts.values()][:2])
        for own, earlier in itertools.product(
            _nearest(layout, at, found), [*known.last_stated, *_own_amounts(known, piece)]
        ):
            step = step or derivations.arithmetic(stated, [earlier, own])
    step = step or derivations.rounding(stated, known.texts)
    step = step or (
        derivations.count(stated, known.texts, piece.text) if _is_count(value) else None
    )
    if step:
        found[piece].steps.append(step)
        found[piece].figures.append(stated.figure)
    return step is not None
