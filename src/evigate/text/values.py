"""All in a sentence that code can look up: ids, dates, times of day and figures."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from datetime import date
from typing import Literal, NamedTuple

from evigate.text.dates import find_ambiguous_dates, find_dates, find_days
from evigate.text.figures import Figure, figures, plain
from evigate.text.quantities import Quantity, is_frequency, quantity_in

_TOKEN = re.compile(
    r"(?:[a-z]+://|www\.)[\w.~:/?#@!$&*+,;=%-]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.,$€£¥])[A-Z\d]+(?:[_-][A-Z\d]+)*(?![\w]|[.,]\d)",
    re.ASCII | re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"(?i)\d+(?:-\d{1,4})?(?:-?[a-z]{1,9}|(?:-[a-z]+){1,3})?|\d{4}-\d\d-\d\d(?:T\d\d)?"
    r"|\d\d?[ap]m-\d\d?[ap]m|[a-z]+-\d\d?(?:-[a-z]+)?(?-i:(?<=[a-z]))"
)
MAX_COUNT = 20
_NUMBERED = re.compile(
    r"(?:^[a-z]+|\b(?:option|step|choice|leg|segment|item|passage)s?"
    r"(?: \d,?(?: and| or)?){0,5}|方案|选项|步骤|第) ?#?$|\d\+$"
)
_MARKER = re.compile(r"(?m)^ {0,20}\(?\d{1,3}[.)] ")
_VERSION = re.compile(r"(?<![\d.])\d+(?:\.\d+){2,}")
_SAYS_WHICH_HALF = re.compile(r"(?i)[ap]\.?m|[上下中]午|[早晚凌]|^ ?0")


class Value(NamedTuple):
    """One id, date, time of day or figure.

    Attributes:
        start: Where it begins, in `plain` of its sentence.
        keys: Each way to read it, in one spelling: an id in lower case, `2026-05-26`, `2026-05`,
            `05-26` or `14:30`. "11/08/2025" and "3:30" have two. A figure has a `quantity` instead.
    """

    kind: Literal["id", "date", "time", "figure"]
    text: str
    start: int
    keys: tuple[str, ...] = ()
    quantity: Quantity | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def figure(self) -> Figure | None:
        return self.quantity and self.quantity.figure


def _is_id(token: str) -> bool:
    if re.search("[@/]|^www", token) or re.fullmatch(r"\d{7,}|\d{3}(?:-\d{3,4}){2}", token):
        return True
    is_mixed = re.search(r"\d", token) and re.search("[A-Za-z]", token) and len(token) > 1
    is_code = token.isupper() and len(token) >= 5 and re.fullmatch(r"\d+[A-Z]{3,}", token)
    return bool(is_code or (is_mixed and not _AMOUNT.fullmatch(token)))


@functools.lru_cache(maxsize=8192)
def values_in(sentence: str) -> tuple[Value, ...]:
    """Find the values of a sentence, in order. No two overlap."""
    whole = plain(sentence)
    unclaimed, found = list(_MARKER.sub(lambda marker: " " * len(marker[0]), whole)), []

    def take(values: Iterable[Value]) -> str:
        for value in values:
            if "".join(unclaimed[value.start : value.end]) == value.text:
                found.append(value)
                unclaimed[value.start : value.end] = " " * len(value.text)
        return "".join(unclaimed)

    tokens = (token for token in _TOKEN.finditer(whole) if _is_id(token[0]))
    rest = take(Value("id", token[0], token.start(), (token[0].lower(),)) for token in tokens)
    rest = take(
        Value("date", match[0], match.start(), (_date_key(*period),))
        for match, period in find_dates(rest)
    )
    rest = take(
        Value("date", match[0], match.start(), tuple(map(str, days)))
        for match, days in find_ambiguous_dates(rest)
    )
    rest = take(
        Value("id", match[0], match.start(), (match[0],)) for match in _VERSION.finditer(rest)
    )
    rest = take(_day_or_time(match, key) for match, key in find_days(rest))
    lowered = whole.lower()
    found += (
        Value("figure", figure.text.rstrip(), figure.start, (), quantity_in(figure, lowered))
        for figure in figures(rest)
    )
    return tuple(sorted(found, key=lambda value: value.start))


def stated_values(sentence: str) -> list[Value]:
    """Find the values that need a source. The "one" of "one of them" needs none."""
    return [
        value
        for value in values_in(sentence)
        if not (value.quantity and value.quantity.figure.doubtful) or is_frequency(value.quantity)
    ]


def is_a_count(value: Value) -> bool:
    """Tell whether it is a small whole number of things, or of times."""
    figure = value.figure
    if figure is None or (figure.unit and figure.unit.dimension != "times"):
        return False
    return 0 <= figure.value <= MAX_COUNT and "." not in figure.text


def is_an_ordinal(value: Value) -> bool:
    """Tell whether it only numbers a part of the text or of its sources, as in "Option 2"."""
    before = (
        value.quantity.sentence[max(0, value.start - 30) : value.start] if value.quantity else ""
    )
    return is_a_count(value) and _NUMBERED.search(before) is not None


def _date_key(first: date, last: date) -> str:
    return str(first) if first == last else f"{first:%Y-%m}"


def _day_or_time(match: re.Match[str], key: str) -> Value:
    if ":" not in key:
        return Value("date", match[0], match.start(), (key,))
    hour = int(key[:2])
    may_be_later = 0 < hour < 12 and not _SAYS_WHICH_HALF.search(match[0])
    later = [f"{hour + 12}{key[2:]}"] if may_be_later else []
    return Value("time", match[0], match.start(), (key, *later))
