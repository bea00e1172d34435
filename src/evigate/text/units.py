"""The units that are recognised beside a number, in English and Chinese."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import NamedTuple

COUNT_OF = "count of "


class Unit(NamedTuple):
    """`size` is in the base unit of `dimension`. Units of one dimension convert exactly."""

    name: str
    dimension: str
    size: Decimal

    @property
    def is_count(self) -> bool:
        """Whether it counts things or times, and measures nothing."""
        return self.dimension == "times" or self.dimension.startswith(COUNT_OF)


# A month is no fixed number of days, and no currency is a fixed amount of another. A units library
# would take "in", "a" and "at" for units, and knows neither Chinese names nor currencies.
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
mass    carat 0.2     ct|克拉
mass    斤 500        市斤
mass    kg 1000       kilogram|kilo|千克|公斤
mass    tonne 1000000 吨|噸
mass    oz 28.349523125 ounce|盎司
mass    lb 453.59237  磅
volume  ml 0.001      millilitre|milliliter|毫升
volume  litre 1       liter|l|升
length  mm 0.001      millimetre|millimeter|毫米
length  cm 0.01       centimetre|centimeter|厘米|公分
length  metre 1       meter|米|公尺
length  km 1000       kilometre|kilometer|公里|千米
length  inch 0.0254   inches|英寸
length  foot 0.3048   feet|ft|英尺
length  mile 1609.344 英里
area    m^2 1         square metre|square meter|sqm|平方米|平米
area    hectare 10000 ha|公顷
area    acre 4046.8564224 英亩
flux    lumen 1       lm|流明
mu      亩 1          畝
data    byte 1        字节
data    kB 1000       kilobyte
data    MB 1000000    megabyte
data    GB 1000000000 gigabyte
data    TB 1000000000000 terabyte
power   watt 1        w|瓦
power   kW 1000       kilowatt|千瓦
energy  kWh 1         kilowatt hour|kilowatt-hour|千瓦时
voltage volt 1        v|伏
voltage kV 1000       kilovolt|千伏
pressure Pa 1         pascal|帕
pressure kPa 1000     kilopascal|千帕
pressure MPa 1000000  megapascal|兆帕
pressure bar 100000   巴
light   lux 1         lx|勒克斯
celsius °C 1          ° c|degrees celsius|degrees c|摄氏度
fahrenheit °F 1       ° f|degrees fahrenheit|degrees f|华氏度
discount 折 1         折扣
sets    set 1         组|組
times   time 1        repetition|rep|次|遍
doses   tablet 1      pill|capsule|片|粒
USD     USD 1         $|us$|dollar|us dollar|美元|美金
USD     cent 0.01     ¢|美分
CNY     CNY 1         ¥|rmb|yuan|元|人民币|块钱
EUR     EUR 1         €|euro|欧元
GBP     GBP 1         £|英镑|pounds sterling|british pound
GBP     pence 0.01    penny|便士
JPY     JPY 1         yen|japanese yen|日元
HKD     HKD 1         hk$|hong kong dollar|港元|港币
CAD     CAD 1         c$|ca$|canadian dollar|加元
AUD     AUD 1         a$|au$|australian dollar|澳元
NZD     NZD 1         nz$|new zealand dollar|新西兰元
SGD     SGD 1         s$|singapore dollar|新加坡元|新元
TWD     TWD 1         nt$|taiwan dollar|新台币|台币
CHF     CHF 1         swiss franc|franc|瑞士法郎
SEK     SEK 1         swedish krona|swedish kronor|瑞典克朗
NOK     NOK 1         norwegian krone|norwegian kroner|norwegian kronor|挪威克朗
DKK     DKK 1         danish krone|danish kroner|丹麦克朗
INR     INR 1         ₹|indian rupee|rupee|卢比
KRW     KRW 1         ₩|korean won|韩元
MXN     MXN 1         mexican peso|墨西哥比索
BRL     BRL 1         r$|brazilian real|reais|雷亚尔
PLN     PLN 1         zloty|兹罗提
THB     THB 1         baht|泰铢
"""

UNITS: dict[str, Unit] = {}
for _row in _TABLE.strip().splitlines():
    _dimension, _name, _size, _aliases = _row.split(maxsplit=3)
    for _spelling in (_name.lower(), *_aliases.split("|")):
        UNITS[_spelling] = Unit(_name, _dimension, Decimal(_size))
        if len(_spelling) > 1 and _spelling.isascii() and _spelling[-1].isalpha():
            UNITS.setdefault(f"{_spelling}s", UNITS[_spelling])

# Signs and codes of currencies.
BEFORE_NUMBER = [
    spelling
    for spelling, unit in UNITS.items()
    if unit.name.isupper()
    and unit.dimension.isupper()
    and (spelling in (unit.name.lower(), "rmb") or not spelling[-1].isalpha())
]


def unit_asked_for(question: str) -> Unit | None:
    """The unit in "How many days …?", "… in kg?", "几天" or "How old …?"."""
    text = question.lower()
    if re.search(r"\bhow old\b|\bage\b|年龄|年纪|多大", text):
        return UNITS["year"]
    named = re.findall(r"(?:how many |\bin |\()([a-z°%]+)", text)
    named += [text[m.end() :][:n] for m in re.finditer("几|多少", text) for n in (3, 2, 1)]
    return next((UNITS[name] for name in named if name in UNITS), None)
