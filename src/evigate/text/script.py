"""Which language a text is in, and a form of it that is fit for comparing."""

from __future__ import annotations

import functools
import re
import unicodedata
from typing import Literal

Language = Literal["en", "zh"]

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(r"[A-Za-z]+")
_SPACE_BY_HAN = re.compile(f"(?<=[{HAN}]) | (?=[{HAN}])")
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_RAISED = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def has_han(text: str) -> bool:
    return _HAN.search(text) is not None


def language_of(text: str) -> Language:
    """Chinese questions often hold English identifiers, so a character weighs as much as a word."""
    characters = len(_HAN.findall(text))
    return "zh" if characters and characters >= len(_WORD.findall(text)) else "en"


def is_chinese(text: str) -> bool:
    """Whether an English model would miss much of it. A Chinese manual is full of identifiers.

    Three characters among English words are only a name.
    """
    if not (characters := len(_HAN.findall(text))):
        return False
    return (4 if characters > 3 else 1) * characters >= len(_WORD.findall(text))


def normalise(text: str) -> str:
    """Ignore width, case, the style of quotation marks and white space."""
    folded = unicodedata.normalize("NFKC", text).casefold().translate(_QUOTES)
    return _SPACE_BY_HAN.sub("", " ".join(folded.split()))


def raised(text: str) -> str:
    """A superscript in plain text: 10³, or 10^(n+1). It never runs into the number before it."""
    if re.fullmatch(r"\s*|st|nd|rd|th|e|er|[®™©°*†‡]+", text):
        return text
    is_number = re.fullmatch(r"[-−+]?[0-9]+\s*", text)
    return text.translate(_RAISED) if is_number else f"^({text.strip()})"


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def with_powers(text: str) -> str:
    """10³ as 10^3, which no folding of widths turns into 103."""
    return re.sub("⁻?[⁰¹²³⁴-⁹]+", r"^\g<0>", text)


@functools.lru_cache(maxsize=4096)
def wording_key(text: str) -> str:
    """Equal for two questions or queries that differ only in form."""
    return normalise(text).strip(" ?!.。")


def printable(text: str) -> str:
    """Without the characters that would steer a terminal or reverse the text around them."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def mentions(text: str, phrase: str) -> bool:
    """As a whole word, where the script has words."""
    pattern = rf"(?<![a-z\d]){re.escape(normalise(phrase))}(?![a-z\d])"
    if not phrase.isascii():
        pattern = re.escape(normalise(phrase))
    return bool(phrase.strip() and re.search(pattern, normalise(text)))


def addresses_reader(text: str) -> bool:
    return re.search(r"(?i)\byour?\b|[你您]", text) is not None
