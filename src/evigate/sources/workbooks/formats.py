"""A value as a spreadsheet shows it. No maintained library reads Excel's format codes."""

from __future__ import annotations

import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<sign>[^\[\]-]*+)[^\[\]]*\]|\[[^\[\]]*\]|[_*].|(?P<bare>.)'
)
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])*')
_MONTH_ALONE = re.compile(r"(?i)(?=.*m)(?=.*y)[^dh]*")


def text_of(value: object, code: str, *, as_shown: bool) -> str:
    """Without `as_shown`, a number keeps all its digits. A date is always year, month and day."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if as_shown:
            return shown(value, code)
        if "%" in code:
            return f"{value * 100:.12g}%"
    if isinstance(value, timedelta) and as_shown:
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in code)
    if isinstance(value, datetime) and as_shown and _MONTH_ALONE.fullmatch(code):
        return f"{value:%Y-%m}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def shown(value: float, code: str) -> str:
    """A code that is not understood gives the bare number, and never another one."""
    bare = f"{value:.15g}"
    if (words := _words_in_place_of(value, code)) is not None:
        return words
    sections = [found[0] for found in _SECTION.finditer(code) if found[0]] or ["General"]
    is_own_section = value < 0 and len(sections) > 1
    tokens = list(_TOKEN.finditer(sections[is_own_section]))
    pattern = "".join(token["bare"] or "\0" for token in tokens)
    digits = re.search(r"[#0?](?:.*[#0?])?,*|General", pattern)
    if fraction := re.fullmatch(r"#\\? \?+/(\?+|[1-9]\d*)", code):
        return _as_fraction(value, fraction[1])
    if (
        not digits
        or re.search(r"\[[<>=]", code)
        or re.search("[Ee][+-]|/", digits[0])
        or abs(value) >= 1e15
    ):
        return bare
    number = abs(Decimal(bare)) * 100 ** pattern.count("%")
    literals = [x["quoted"] or x["escaped"] or x["sign"] or x["bare"] or "" for x in tokens]
    before, after = "".join(literals[: digits.start()]), "".join(literals[digits.end() :])
    if digits[0] == "General":
        middle = f"{number.normalize():f}"
    elif re.fullmatch(r"[#0?,.]+", digits[0]):
        middle = _rounded(number, digits[0])
    else:
        middle = _masked(number, literals[digits.start() : digits.end()]) or bare
    says_sign = is_own_section and re.search(r"[-(]", before + after)
    return f"{'-' * (value < 0 and not says_sign)}{before}{middle}{after}".strip()


def _words_in_place_of(value: float, code: str) -> str | None:
    """A section may show words and no number, as `"Yes";;"No"` does."""
    sections = code.split(";")
    own = 2 if value == 0 else int(value < 0)
    section = sections[own] if own < len(sections) else "".join(sections[:1])
    words = re.fullmatch(r'(?:\[[A-Za-z\d ]+\])?"([^"]+)"', section)
    return words[1] if words and words[1].strip(" -") and not re.search(r"\[[<>=]", code) else None


def _as_fraction(value: float, below: str) -> str:
    most = int(below) if below.isdecimal() else 10 ** len(below) - 1
    whole, part = divmod(Fraction(abs(value)).limit_denominator(most), 1)
    return "-" * (value < 0) + (" ".join(str(x) for x in (whole, part) if x) or "0")


def _rounded(number: Decimal, digits: str) -> str:
    number /= 1000 ** (len(digits) - len(digits.rstrip(",")))  # a comma at the end means thousands
    whole, _, decimals = digits.rstrip(",").partition(".")
    text = (
        f"{number.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP):{',' * (',' in whole)}f}"
    )
    units, _, fraction = text.partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    return f"{units.zfill(whole.count('0'))}.{fraction}".rstrip(".")


def _masked(number: Decimal, mask: list[str]) -> str | None:
    """Such as 000-0000."""
    places = sum(part in ("0", "#") for part in mask)
    if number != int(number) or len(text := str(int(number)).zfill(places)) > places:
        return None
    figures = iter(text)
    return "".join(next(figures) if part in ("0", "#") else part for part in mask)
