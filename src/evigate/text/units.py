"""The units that are recognised beside a number, in English and Chinese."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import NamedTuple


class Unit(NamedTuple):
    """`size` is in the base unit of `dimension`. Units of one dimension convert exactly."""

    name: str
    dimension: str
    size: Decimal


# A month is no fixed number of days, and no currency is a fixed amount of another.
_TABLE = """
ratio   % 0.01        percent|per cent|pct|percentage point|个百分点
ratio   ‰ 0.001       per mille
ratio   bp 0.0001     bps|basis point|个基点|基点
time    ms 0.001      millisecond|毫秒
time    second 1      sec|秒钟|秒
time    minute 60     min|分钟|分鐘
time    hour 3600     hr|h|个小时|小时|小時
time    day 86400     calendar day|天|日|个自然日
time    week 604800   wk|个星期|星期|周|週
work    workday 1     business day|working day|个工作日|工作日|个交易日
months  month 1       mo|个月|個月
months  quarter 3     个季度|季度
months  year 12       yr|年|岁|歲|周岁
mass    mcg 0.000001  μg|ug|microgram|微克
mass    mg 0.001      milligram|毫克
mass    g 1           gram|克
mass    kg 1000       kilogram|kilo|千克|公斤
mass    tonne 1000000 吨|噸
weight  oz 1          ounce|盎司
weight  lb 16         磅
volume  ml 0.001      millilitre|milliliter|毫升
volume  litre 1       liter|l|升
length  mm 0.001      millimetre|millimeter|毫米
length  cm 0.01       centimetre|centimeter|厘米|公分
length  metre 1       meter|米|公尺
length  km 1000       kilometre|kilometer|公里|千米
span    inch 1        inches|英寸
span    foot 12       feet|ft|英尺
span    mile 63360    英里
data    byte 1        字节
data    kB 1000       kilobyte
data    MB 1000000    megabyte
data    GB 1000000000 gigabyte
data    TB 1000000000000 terabyte
celsius °C 1          ° c|degrees celsius|degrees c|摄氏度
fahrenheit °F 1       ° f|degrees fahrenheit|degrees f|华氏度
sets    set 1         组|組
times   time 1        repetition|rep|次|遍
doses   tablet 1      pill|capsule|片|粒
USD     USD 1         $|us$|dollar|us dollar|美元|美金
CNY     CNY 1         ¥|rmb|yuan|元|人民币|块钱
EUR     EUR 1         €|euro|欧元
GBP     GBP 1         £|英镑
JPY     JPY 1         yen|日元
HKD     HKD 1         hk$|港元|港币
"""

UNITS: dict[str, Unit] = {}
for _row in _TABLE.strip().splitlines():
    _dimension, _name, _size, _aliases = _row.split(maxsplit=3)
    for _spelling in (_name.lower(), *_aliases.split("|")):
        UNITS[_spelling] = Unit(_name, _dimension, Decimal(_size))
        if len(_spelling) > 1 and _spelling.isascii() and _spelling[-1].isalpha():
            UNITS.setdefault(f"{_spelling}s", UNITS[_spelling])

BEFORE_NUMBER = ("us$", "hk$", "$", "¥", "€", "£", "usd", "cny", "rmb", "eur", "gbp", "jpy", "hkd")


def unit_asked_for(question: str) -> Unit | None:
    """The unit in "How many days …?", "… in kg?", "几天" or "How old …?"."""
    text = question.lower()
    if re.search(r"\bhow old\b|\bage\b|年龄|年纪|多大", text):
        return UNITS["year"]
    named = re.findall(r"(?:how many |\bin |\()([a-z°%]+)", text)
    named += [text[m.end() :][:n] for m in re.finditer("几|多少", text) for n in (3, 2, 1)]
    return next((UNITS[name] for name in named if name in UNITS), None)
