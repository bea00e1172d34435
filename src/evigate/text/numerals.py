"""The values of numbers that are spelled out."""

from __future__ import annotations

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 20 + 10 * step for step, word in enumerate(_TENS.split())}
SCALES = {
    "hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "mn": 10**6,
    "billion": 10**9, "bn": 10**9, "trillion": 10**12,
    "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "百万": 10**6, "千万": 10**7,
    "亿": 10**8, "億": 10**8, "万亿": 10**12,
}  # fmt: skip
_DIGITS = dict(zip("零一二三四五六七八九", range(10), strict=True))
_DIGITS |= {"〇": 0, "○": 0, "两": 2, "兩": 2}
_PLACES = {"十": 10, "百": 100, "千": 1000}

_ONES = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{_ONES}))?|{_SMALL.replace(' ', '|')})\b"
_BIG = r"(?:hundred|thousand|million|billion)\b"
ENGLISH = rf"\b(?:{_BELOW_100}|a(?= {_BIG}))(?: {_BIG}(?:(?: and)? {_BELOW_100})?)*"
CHINESE = (
    "[零〇一二两兩三四五六七八九十][零〇一二两兩三四五六七八九十百千万萬亿億]*"
    "(?:[点點][零一二三四五六七八九]+[万萬亿億]?)?"
)


def english_number(text: str) -> Decimal:
    total = current = 0
    for word in re.split(r"[- ]", text.lower()):
        if word == "hundred":
            current *= 100
        elif word in SCALES:
            total, current = total + current * SCALES[word], 0
        else:
            current += 1 if word == "a" else _WORDS.get(word, 0)
    return Decimal(total + current)


def chinese_number(text: str) -> Decimal:
    whole, _, fraction = text.replace("點", "点").partition("点")
    if fraction:
        digits = "".join(str(_DIGITS[each]) for each in fraction if each in _DIGITS)
        return (chinese_number(whole) + Decimal(f"0.{digits}")) * SCALES.get(fraction[-1], 1)
    if all(each in _DIGITS for each in whole):
        return Decimal("".join(str(_DIGITS[each]) for each in whole) or 0)
    total = section = digit = 0
    for each in whole:
        if each in _DIGITS:
            digit = _DIGITS[each]
        elif each in _PLACES:
            section, digit = section + (digit or 1) * _PLACES[each], 0
        elif each in SCALES:
            scale = SCALES[each]
            above, below = total - total % scale, total % scale
            total, section, digit = above + (below + section + digit) * scale, 0, 0
    if digit and whole[-2:-1] in SCALES:  # 一万五 is 15,000
        digit *= SCALES[whole[-2]] // 10
    return Decimal(total + section + digit)
