"""Quantities compared whole: number, unit, currency, denominator, period and bound."""

from __future__ import annotations

import functools
import itertools
import re
from decimal import Decimal
from typing import Literal, NamedTuple

from evigate.text.dates import find_days
from evigate.text.figures import Figure, figures, plain, spelled_as
from evigate.text.negation import has_negation
from evigate.text.sentences import sentences, without_marker
from evigate.text.terms import STOP_WORDS, terms
from evigate.text.units import UNITS

Bound = Literal["most", "least", "about"]

_NEAR = 28  # characters before a figure in which its bound or its period can stand
_BOUNDS: dict[Bound, str] = {
    "most": r"up to|at most|(?:a )?max(?:imum)?(?: of)?|(?:no|not) more than|as much as"
    "|最多|至多|不得?超过|上限[为是]?|最高(?:可达)?|高达",
    "least": r"at least|(?:a )?min(?:imum)?(?: of)?|(?:no|not) (?:less|fewer) than"
    "|至少|最少|不得?[少低]于|最低|起码",
    "about": r"about|around|roughly|approximately|approx\.?|nearly|almost|some|close to|just (?:over|under)"
    "|~|≈|大?约为?|大概[是有]?|将近|接近|近|差不多",
}
_BOUND = {name: re.compile(rf"(?<![a-z])(?:{x})[^\W\da-z]? ?$") for name, x in _BOUNDS.items()}
# Any of these shows that a sentence keeps the bound, in whatever words.
_KEEPS = {
    "most": re.compile(
        rf"{_BOUNDS['most']}|limit|cap|within|under|below|less|over|more|exceed|beyond|most|allow"
        r"|\b(?:can|may|to)\b|[可能限超内顶]|以下"
    ),
    "least": re.compile(
        rf"{_BOUNDS['least']}|more|over|under|less|from|start|need|must|requir|should|\+|ahead|before|or "
        "|[需须要起满应得]|以上|提前"
    ),
}
_PERIODS = {
    "second": "second|sec|s|秒", "minute": "minute|min|分钟", "hour": "hour|hr|h|小时",
    "day": "day|night|d|天|日|晚|夜", "week": "week|wk|周|星期", "month": "month|mo|月",
    "quarter": "quarter|季度?", "year": "year|annum|yr|年",
}  # fmt: skip
_ADVERBS = {
    "hour": "hourly|时薪", "day": "daily|nightly|日[均薪息利]", "week": "weekly",
    "month": "monthly|月[均薪费租息利度]", "quarter": "quarterly",
    "year": r"(?<!-)annual(?:ly)?|yearly|p\.a\b|apr|apy|年[化均薪费利度]",
}  # fmt: skip
_PERIOD = re.compile(
    "|".join(
        rf"(?P<{name}>(?:/ ?|\b(?:per|an?|each|every) (?:calendar "
        r"|single )?|每一?个?|(?<![\d十第])[一1]个?(?=\D))"
        rf"(?:{spellings})(?![a-z])"
        + (rf"|(?<![a-z])(?:{_ADVERBS[name]}))" if name in _ADVERBS else ")")
        for name, spellings in _PERIODS.items()
    )
)
_DENOMINATOR = re.compile(r" ?(?:/ ?|per |每)([a-zμ]+|[^\W\da-z]{1,2})")
_DENOMINATOR_BEFORE = re.compile(r"每([^\W\da-z]{1,2})[^\d、;。]{0,4}$")
_EACH = re.compile(
    r"\b(?:each|every|per|apiece|a (?:head|person))\b|/|[每各]|单[个次笔人]|一[个人位次笔张件]"
)
_NAMES_A_RULE = re.compile(
    r"\b(?:allowance|limit|cap|threshold|maximum|minimum|rate)\b|上限|限额|标准"
)
_CLAUSE = re.compile(r"(?:[^,、;]|(?<=\d),)+")
_ONE_PERSON = re.compile("person|head|guest|employee|人|位")
_IN_ALL = re.compile(r"\b(?:in total|altogether|in all|overall|combined)\b|总共|一共|合计")
_NO_UNIT = STOP_WORDS | frozenset(
    "per each every more less over under out off up down through until after before not also only all "  # noqa: SIM905
    "people persons other different main key total both am pm st nd rd th "
    "percent plus minus times while since".split()
)


class Quantity(NamedTuple):
    figure: Figure
    sentence: str  # in lower case
    bound: Bound | None
    period: str | None
    denominator: str | None  # other than a period
    word: str | None  # after a number that has no known unit

    @property
    def text(self) -> str:
        return self.figure.text.strip()


@functools.lru_cache(maxsize=256)
def quantities(text: str) -> tuple[Quantity, ...]:
    found = []
    for sentence in (part.text for line in text.split("\n\n") for part in sentences(line)):
        said = " ".join(plain(without_marker(sentence)).split())
        lowered = said.lower()
        found += [quantity_in(figure, lowered) for figure in figures(said)]
    return tuple(found)


def quantity_in(figure: Figure, said: str) -> Quantity:
    end = figure.start + len(figure.text)
    before, after = said[max(0, figure.start - _NEAR) : figure.start], said[end : end + 2 * _NEAR]
    bound = next((name for name, pattern in _BOUND.items() if pattern.search(before)), None)
    # Only as far as the next figure or the end of the clause.
    after = re.split(r"[\d,;、。(]|\. | (?:and|or|but|for) ", after)[0]
    before = re.split(r"[\d,;、。]| (?:and|or|but) ", before)[-1]
    period = _PERIOD.search(after[:24]) or (None if before.isascii() else _PERIOD.search(before))
    per = _DENOMINATOR.match(after) or _DENOMINATOR_BEFORE.search(before)
    is_period = per and _PERIOD.match(per[0].lstrip())
    word = re.match(r"[ -]?([a-zà-ÿμ]{2,})(?![\w'])", after) if figure.unit is None else None
    return Quantity(
        figure,
        said,
        "about" if after.startswith(("左右", " or so")) else bound,
        period.lastgroup if period else None,
        per[1] if per and not is_period else None,
        word[1] if word and word[1] not in _NO_UNIT else None,
    )


def agrees(stated: Quantity, source: Quantity, around: str = "") -> bool:
    """Whether `stated` says what `source` does. `around` is what else its reader has been told."""
    return (
        stated.figure.matches(source.figure)
        and _same_word(stated, source, around)
        and _same_period(stated, source)
        and _same_denominator(stated, source, around)
        and _same_bound(stated, source, around)
    )


def is_frequency(quantity: Quantity) -> bool:
    """Tell whether it says how often, as "once a day" and "every 12 hours" do."""
    unit = quantity.figure.unit
    return bool(unit and unit.dimension == "times" and quantity.period) or _is_interval(quantity)


def _is_interval(quantity: Quantity) -> bool:
    return quantity.sentence[: quantity.figure.start].rstrip().endswith(("every", "每", "每隔"))


def as_often(times: Quantity, interval: Quantity) -> bool:
    """Twice a day is every 12 hours."""
    count, gap = times.figure, interval.figure
    period = UNITS.get(times.period or "")
    if not (period and gap.unit and count.unit and count.unit.dimension == "times"):
        return False
    is_whole = _is_interval(interval) and gap.unit.dimension == period.dimension
    return is_whole and count.value * gap.value * gap.unit.size == period.size


def _same_word(stated: Quantity, source: Quantity, around: str) -> bool:
    """A unit that is not known has to match as written."""
    if not stated.word or not (source.word or source.figure.unit):
        return (
            not (stated.figure.unit and source.word)
            or _holds(stated.sentence, source.word)
            or _is_loose(stated, source)
        )
    if _holds(f"{source.sentence} {around}", stated.word) or _is_loose(stated, source):
        return True
    theirs = source.word or (source.figure.unit and source.figure.unit.name)
    return _holds(stated.sentence, theirs or "")


def _is_loose(stated: Quantity, source: Quantity) -> bool:
    """Pounds and dollars name several units; and the unit may follow a word or two later."""
    words, unit = {stated.word, source.word}, stated.figure.unit or source.figure.unit
    if stated.figure.value.is_zero() or (
        1000 <= stated.figure.value <= 2100 and "," not in stated.text
    ):
        return unit is None  # a year
    if unit and words & {"pound", "pounds"}:
        return unit.name in ("GBP", "lb")
    if unit and words & {"degree", "degrees"}:
        return unit.name.startswith("°")
    other = source if stated.figure.unit else stated
    later = other.sentence[other.figure.start :].split()[1:5]
    return bool(unit) and any(UNITS.get(word.strip(".,;")) == unit for word in later)


def _holds(text: str, word: str | None) -> bool:
    return not set(terms(word or "")).isdisjoint(terms(text))


def _same_period(stated: Quantity, source: Quantity) -> bool:
    if stated.period is None or stated.period == source.period:
        return not (
            source.period
            and _IN_ALL.search(stated.sentence)
            and not _PERIOD.search(stated.sentence)
        )
    named = {found.lastgroup for found in _PERIOD.finditer(source.sentence)}
    return source.period is None and (not named or stated.period in named)


def same_measure(stated: Quantity, source: Quantity) -> bool:
    """Tell whether both are per the same unit, if either is: "15 mg" is not "15 mg/kg"."""
    ours, theirs = (side.denominator and _measure(side.denominator) for side in (stated, source))
    if ours == theirs:
        return True
    if theirs:
        spellings = (spelling for spelling, unit in UNITS.items() if unit.name == theirs)
        return any(
            re.search(rf"(?<![a-z]){re.escape(spelling)}(?![a-z])", stated.sentence)
            for spelling in spellings
        )
    return not ours or any(
        unit.name == ours and spelling in source.sentence for spelling, unit in UNITS.items()
    )


def _same_denominator(stated: Quantity, source: Quantity, around: str) -> bool:
    if any(side.denominator and _measure(side.denominator) for side in (stated, source)):
        return same_measure(stated, source)
    if not source.denominator or _holds(f"{stated.sentence} {around}", source.denominator):
        return True
    clause = next(x for x in _CLAUSE.finditer(stated.sentence) if x.end() > stated.figure.start)[0]
    is_implied = _NAMES_A_RULE.search(clause) or _ONE_PERSON.match(source.denominator)
    if is_implied and not (_IN_ALL.search(clause) or stated.denominator):
        return True
    return bool(_EACH.search(f"{_PERIOD.sub('', stated.sentence)} {around}"))


def _measure(word: str) -> str | None:
    word = "lb" if word in ("pound", "pounds") else word  # after "per", it is no currency
    unit = UNITS.get(word) or (None if word.isascii() else UNITS.get(word[0]))
    return unit.name if unit and unit.dimension not in ("times", "sets", "doses") else None


def _same_bound(stated: Quantity, source: Quantity, around: str) -> bool:
    if source.bound not in _KEEPS or stated.bound == source.bound:
        return True
    if stated.bound in _KEEPS:
        return False
    return has_negation(stated.sentence) or bool(
        _KEEPS[source.bound].search(f"{stated.sentence} {around.lower()}")
    )


def in_unit_of(stated: Figure, source: Figure) -> Decimal | None:
    """The value of `source` as `stated` would give it, if the two convert."""
    if stated.unit is None or source.unit is None:
        return source.value
    converts = stated.unit.dimension == source.unit.dimension
    return source.value * source.unit.size / stated.unit.size if converts else None


def said_as(text: str, source: str) -> str:
    """`text`, with its figures, times and frequencies as `source` writes them."""
    spellings = {moment: match[0] for match, moment in find_days(source) if ":" in moment}
    for match, moment in sorted(find_days(text), key=lambda found: -found[0].start()):
        text = text[: match.start()] + spellings.get(moment, match[0]) + text[match.end() :]
    written = ({each.text: each for each in quantities(side)}.values() for side in (text, source))
    for ours, theirs in itertools.product(*written):
        if as_often(ours, theirs) and text.isascii():
            often = rf"(?i){re.escape(ours.text)} (?:{_PERIOD.pattern})"
            text = re.sub(often, f"every {theirs.text}", text)
    return spelled_as(text, source)
