"""Is this id, date or figure in that text? A matter of form, in which no meaning plays a part."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from evigate.text.figures import Figure
from evigate.text.json_fields import Field, fields_of
from evigate.text.quantities import Quantity, as_often, is_frequency, same_measure
from evigate.text.script import normalise
from evigate.text.sentences import sentences, without_marker
from evigate.text.values import Value, stated_values, values_in

_QUOTATION = re.compile(r'"([^"\n]{2,})"|“([^”\n]{2,})”|「([^」\n]{2,})」')
_SHORT_DATE = re.compile(r"(?<![\w/.-])(\d\d(?=-\d\d)|\d\d?(?=/))[-/](\d\d?)(?![\w/-])", re.ASCII)
_DISCOUNT = re.compile(r"(?<![\d.])([1-9一二三四五六七八九])\.?([1-9一二三四五六七八九])?折")
_ROUGHLY = re.compile(
    "一两|两三|二三|三四|四五|五六|六七|七八|八九"
)  # 六七个小时 is six to seven hours
_DIGITS = re.compile(r"\d+(?:\.\d+)?")


@dataclass
class Holdings:
    """The values that some texts and fields hold, arranged for looking up."""

    spelled: str = ""  # all of it as text, where ids are sought
    moments: set[str] = field(default_factory=set)  # dates at each precision, and times of day
    quantities: list[Quantity] = field(default_factory=list)  # in prose
    numbers: list[Field] = field(default_factory=list)  # in records
    sizes: set[int] = field(default_factory=set)  # of the lists in records

    @classmethod
    def union(cls, parts: Iterable[Holdings]) -> Holdings:
        whole, spellings = cls(), []
        for part in parts:
            spellings.append(part.spelled)
            whole.moments |= part.moments
            whole.quantities += part.quantities
            whole.numbers += part.numbers
            whole.sizes |= part.sizes
        whole.spelled = "\n".join(spellings)
        return whole

    def has(self, value: Value) -> bool:
        """Tell whether `value` is here, in any usual spelling."""
        if value.kind == "id":
            return _id_pattern(value.keys[0]).search(self.spelled) is not None
        if value.quantity is None:
            return any(map(self._has_moment, value.keys))
        stated = value.quantity
        if stated.figure.doubtful and not any(map(is_frequency, self.quantities)):
            return True  # "once a day" is "daily", unless a source says how often
        return (
            any(_is_stated_by(stated, source) for source in self.quantities)
            or any(_is_the_value_of(stated.figure, number) for number in self.numbers)
            or self._is_part_of_a_moment(stated)
            or self._is_part_of_a_code(stated.figure)
        )

    def has_number(self, number: Decimal) -> bool:
        """Tell whether a figure of this size is here, whatever its unit. A working has no units."""
        held = [source.figure for source in self.quantities]
        shares = [
            figure.value * figure.unit.size for figure in held if figure.unit and figure.is_a_share
        ]
        return (
            any(abs(figure.value) == number for figure in held)
            or any(number in (share, 1 + share, 1 - share) for share in shares)
            or any(_is_the_value_of(Figure("", number, None, 0), held) for held in self.numbers)
            or self._is_part_of_a_code(Figure(f"{number:f}", number, None, 0))
        )

    def misquoted_in(self, text: str) -> list[str]:
        """Find what `text` puts in quotation marks, though it is not here."""
        phrases = ["".join(groups) for groups in _QUOTATION.findall(text)]
        letters = _letters(self.spelled) if phrases else ""
        return [phrase for phrase in phrases if _letters(normalise(phrase)) not in letters]

    def _has_moment(self, key: str) -> bool:
        """People leave out the year that they mean, so "May 26" holds that day of a year in view."""
        has_year = re.fullmatch(r"\d{4}-\d\d-\d\d", key)
        return key in self.moments or bool(has_year and {f"?-{key[5:]}", key[:4]} <= self.moments)

    def _is_part_of_a_moment(self, stated: Quantity) -> bool:
        """A year, "the 26th", "5/26", the 23 of "May 19 to 23", or the 9 of "9 to 11 am"."""
        figure = stated.figure
        if short := re.fullmatch(r"(\d\d?)/(\d\d?)", figure.text):
            first, second = (part.zfill(2) for part in short.groups())
            return not self.moments.isdisjoint({f"{first}-{second}", f"{second}-{first}"})
        if not (digits := re.fullmatch(r"(\d+)[年日]?", figure.text.strip())):
            return False
        number = int(digits[1])
        beside = {value.kind for value in values_in(stated.sentence)}
        suffix = stated.sentence[figure.start + len(digits[1]) :]
        may_be_a_day = "date" in beside or re.match("st|nd|rd|th|[日号]", suffix)
        endings = [f"-{number:02}"] if may_be_a_day else []
        keys = {str(number)} if number > 1000 else set()
        keys |= {f"{number:02}:00", f"{number + 12}:00"} if "time" in beside else set()
        is_a_month = suffix.startswith("月") and any(
            re.fullmatch(rf"{number:02}-\d\d", key) for key in self.moments
        )
        return is_a_month or any(
            key in keys or key.endswith(tuple(endings)) for key in self.moments
        )

    def _is_part_of_a_code(self, figure: Figure) -> bool:
        """The last digits of a card, a group of a telephone number, or the 50 of `DATA_50GB`."""
        digits = _DIGITS.match(figure.text)
        if not digits or figure.is_money:
            return False
        number = re.escape(digits[0])
        alone = rf"(?<=[a-z_])(?<!\dt){number}(?!\d)|(?<![\d.]){number}(?=_)"
        within = rf"(?=\d{{7}})\d{{0,20}}?{number}"
        is_a_group = len(digits[0]) >= 3 and figure.unit is None
        return re.search(f"{alone}|{within}" if is_a_group else alone, self.spelled) is not None


def unsupported_parts(claim: str, sources: Iterable[str]) -> list[str]:
    """Find the dates, figures and quotations of `claim` that stand in none of `sources`."""
    held = Holdings.union(map(in_text, sources))
    stated = (stated_values(without_marker(sentence.text)) for sentence in sentences(claim))
    lacking = [
        value.text
        for values in stated
        for value in values
        if value.kind != "id" and not held.has(value)
    ]
    return [*lacking, *held.misquoted_in(claim)]


@functools.lru_cache(maxsize=4096)
def in_text(text: str) -> Holdings:
    """What a text holds, be it prose or JSON. Do not change the result: it is shared."""
    is_a_record = text.lstrip().startswith(("{", "[")) and (fields := fields_of(text))
    return in_fields(fields) if is_a_record else _in_prose(text)


def in_fields(fields: Iterable[Field]) -> Holdings:
    own, texts = Holdings(), dict[str, None]()
    for held in fields:
        texts[" ".join(held.keys[-1:])] = None
        if held.is_length:
            own.sizes.add(int(held.value))
        elif isinstance(held.value, Decimal):
            own.numbers.append(held)
            own.spelled += f" {held.value}"
        elif isinstance(held.value, str):
            texts[held.value] = None
            if _DIGITS.fullmatch(held.value):
                own.numbers.append(held._replace(value=Decimal(held.value)))
    return Holdings.union([own, *map(_in_prose, texts)])


@functools.lru_cache(maxsize=20_000)
def _in_prose(text: str) -> Holdings:
    found = Holdings(spelled=normalise(text))
    for first, second in _SHORT_DATE.findall(text):  # "09-05" may be either day, or none
        found.moments |= {f"{first:0>2}-{second:0>2}", f"{second:0>2}-{first:0>2}"}
    for digits in _DISCOUNT.findall(text):  # 九五折 is 95% of the price
        paid = Decimal(
            "0." + "".join(str(int(unicodedata.numeric(digit))) for digit in digits if digit)
        )
        found.numbers += [Field((), paid), Field((), 1 - paid)]
    for sentence in sentences(_ROUGHLY.sub(lambda pair: "到".join(pair[0]), text)):
        said = " ".join(without_marker(sentence.text).split())
        for value in values_in(said):
            found.quantities += [value.quantity] if value.quantity else []
            if value.kind in ("date", "time"):
                found.moments.update(*map(_at_each_precision, value.keys))
            elif value.kind == "id" and value.text.isdigit():
                found.numbers.append(Field((), Decimal(value.text)))
    years = (source.figure for source in found.quantities if source.figure.unit is None)
    found.moments.update(str(year.value) for year in years if 1900 <= year.value <= 2100)
    return found


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text)


def _at_each_precision(key: str) -> set[str]:
    if re.fullmatch(r"\d\d-\d\d", key):
        return {key, f"?-{key}"}
    return {key} if ":" in key else {key, key[:4], key[:7], key[5:]}


@functools.lru_cache(maxsize=1024)
def _id_pattern(key: str) -> re.Pattern[str]:
    """`HAT-136` is `hat136`, and 415-555-0142 is in +14155550142. A link must be as written."""
    if re.search("[@/.]", key):
        return re.compile(rf"(?<![a-z\d]){re.escape(key)}(?![a-z\d])")
    runs = re.findall(r"[a-z]+|\d+", key)
    if all(map(str.isdigit, runs)):
        digits = r"[ ().-]{0,2}".join("".join(runs))
        return re.compile(rf"(?:(?<!\d)|(?<=\+\d)|(?<=\+\d\d)){digits}(?!\d)")
    return re.compile(rf"(?<![a-z\d]){'[ _#-]?'.join(runs)}(?![a-z\d])")


def _is_stated_by(stated: Quantity, source: Quantity) -> bool:
    """Number, unit, period and denominator all count: 15 mg is not 15 mg/kg, nor 2% a year 2% a month."""
    ours, theirs = stated.figure, source.figure
    if ours.is_money:  # a credit is written with and without its sign
        ours, theirs = (side._replace(value=abs(side.value)) for side in (ours, theirs))
    if not ours.matches(theirs):
        return as_often(stated, source) or as_often(source, stated)
    periods = {stated.period, source.period} - {None}
    return len(periods) < 2 and same_measure(stated, source)


def _is_the_value_of(stated: Figure, number: Field) -> bool:
    assert isinstance(number.value, Decimal)
    unit, held = stated.unit, Figure("", number.value, number.unit, 0)
    is_money = stated.is_money
    if unit is None or is_money:
        stated, held = (side._replace(value=abs(side.value)) for side in (stated, held))
    if number.is_in_hundredths:  # its key names no currency, though its object may
        is_whole = unit is None and stated.value == held.value
        in_major_units = stated.value * (unit.size if unit else 1)
        return is_whole or ((unit is None or is_money) and in_major_units * 100 == held.value)
    if unit and stated.is_a_share and not number.unit:
        return held.value in (stated.value, stated.value * unit.size)
    return stated.matches(held) or (unit is not None and _is_a_rate(stated, number))


def _is_a_rate(stated: Figure, number: Field) -> bool:
    """The unit at the end of `price_per_day` is not the unit of its value."""
    is_per_something = re.search(r"(?i)(?:^|_|(?-i:(?<=[a-z])(?=P)))per", "".join(number.keys[-1:]))
    return bool(is_per_something) and stated.value == number.value
