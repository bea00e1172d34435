"""All in a sentence that code can look up: ids, dates, times of day and figures."""

from __future__ import annotations

import functools
import re
from typing import Literal, NamedTuple

from evigate.text.dates import Period, find_dates, find_days
from evigate.text.figures import figures, plain
from evigate.text.quantities import Quantity, quantity_in

_TOKEN = re.compile(
    r"(?:[a-z]+://|www\.)[\w.~:/?#@!$&*+,;=%-]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.,$€£¥])[A-Z\d]+(?:[_-][A-Z\d]+)*(?![\w]|[.,]\d)",
    re.ASCII | re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"(?i)\d+(?:-\d{1,4})?(?:-?[a-z]{1,9}|(?:-[a-z]+){1,3})?|\d{4}-\d\d-\d\d(?:T\d\d)?"
)


class Value(NamedTuple):
    kind: Literal["id", "date", "moment", "figure"]
    text: str
    start: int  # in `plain` of the sentence
    key: str = ""  # an id in lower case, or a moment in its one spelling
    period: Period | None = None
    quantity: Quantity | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def _is_id(token: str) -> bool:
    if re.search("[@/]|^www", token) or re.fullmatch(r"\d{7,}|\d{3}(?:-\d{3,4}){2}", token):
        return True
    is_mixed = re.search(r"\d", token) and re.search("[A-Za-z]", token) and len(token) > 1
    is_code = token.isupper() and len(token) >= 5 and re.fullmatch(r"\d+[A-Z]{3,}", token)
    return bool(is_code or (is_mixed and not _AMOUNT.fullmatch(token)))


@functools.lru_cache(maxsize=4096)
def values_in(sentence: str) -> tuple[Value, ...]:
    text = whole = plain(sentence)
    found: list[Value] = []

    def take(value: Value) -> None:
        nonlocal text
        if text[value.start : value.end] == value.text:
            found.append(value)
            text = text[: value.start] + " " * len(value.text) + text[value.end :]

    for token in (token for token in _TOKEN.finditer(whole) if _is_id(token[0])):
        take(Value("id", token[0], token.start(), token[0].lower()))
    for match, period in list(find_dates(text)):
        take(Value("date", match[0], match.start(), f"{period.start:%m-%d}", period))
    for match, moment in list(find_days(text)):
        take(Value("moment", match[0], match.start(), moment))
    for figure in (figure for figure in figures(text) if not figure.doubtful):
        quantity = quantity_in(figure, whole.lower())
        found.append(Value("figure", figure.text.rstrip(), figure.start, quantity=quantity))
    return tuple(sorted(found, key=lambda value: value.start))
