"""Fonts that draw signs in the place of letters: in Symbol, "m" is µ, and in Wingdings "þ" is ☑."""

from __future__ import annotations

import re
import string

from evigate.text.unread import mark

_PRIVATE = 0xF000  # Windows also gives these fonts' codes from here up
_UNKNOWN = re.compile("[\ue000-\uf8ff\ufffc\ufffd\U000f0000-\U0010ffff]+")


def _from(first: int, signs: str) -> dict[int, str]:
    return dict(enumerate(signs, first))


# fmt: off
_FONTS = {
    "symbol": {ord(same): same for same in f"{string.digits}!#%&()+,./:;<=>?[]_{{|}}"}
    | _from(0x41, "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ")
    | _from(0x61, "αβχδεφγηιϕκλµνοπθρστυϖωξψζ")
    | _from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…")
    | _from(0xC4, "⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑")
    | {0x22: "∀", 0x24: "∃", 0x2A: "∗", 0x2D: "−", 0x40: "≅", 0x5C: "∴", 0x5E: "⊥", 0x7E: "∼", 0xF2: "∫"},
    "wingdings": _from(0xFB, "✗✓☒☑") | _from(0x6E, "■☐☐☐☐") | _from(0x4A, "☺😐☹")
    | _from(0x81, "①②③④⑤⑥⑦⑧⑨⑩") | _from(0x8C, "❶❷❸❹❺❻❼❽❾❿")
    | _from(0xDF, "←→↑↓") | _from(0xE7, "←→↑↓") | _from(0xEF, "⇦⇨⇧⇩")
    | {0x28: "☎", 0x2A: "✉", 0x43: "👍", 0x44: "👎", 0x6C: "●", 0x75: "◆", 0x76: "❖", 0x78: "☒"}
    | {0x9F: "•", 0xA1: "○", 0xA4: "◉", 0xA7: "▪", 0xA8: "☐", 0xAB: "★", 0xD8: "➢"},
    "wingdings2": _from(0x4F, "✗✓☒☑☒☒") | _from(0x6A, "①②③④⑤⑥⑦⑧⑨⑩")
    | {0x97: "•", 0x98: "●", 0x99: "○", 0xA3: "☐"},
    "wingdings3": {},
    "webdings": {0x61: "✓", 0x63: "☐", 0x72: "✗"},
    "marlett": {0x61: "✓", 0x62: "✓", 0x72: "✗"},
    "mtextra": {},
    "monotypesorts": {},
}
# fmt: on


def in_font(text: str, font: str | None) -> str:
    """Give text as it looks in a font. A sign that is not known becomes a mark."""
    if (table := _table_of(font)) is None:
        return text
    return "".join(_sign(character, table) for character in text)


def bullet(character: str, font: str | None) -> str:
    """Give the marker of a list's item. A tick, a cross or a box says something, and is kept."""
    sign = in_font(character, font)
    return f"- {sign}" if len(sign) == 1 and sign in "✓✔✗✘☐☑☒" else "-"


def with_unknown_signs_marked(text: str) -> str:
    """Mark each character that only one font can draw, or that did not survive its encoding."""
    return text if text.isascii() else _UNKNOWN.sub(mark("sign"), text)


def _table_of(font: str | None) -> dict[int, str] | None:
    if not font:
        return None
    return _FONTS.get(re.sub(r"\W|regular$|(?<=symbol)mt$", "", font.lower().rpartition("+")[2]))


def _sign(character: str, table: dict[int, str]) -> str:
    code = ord(character) - _PRIVATE * (_PRIVATE <= ord(character) <= _PRIVATE + 0xFF)
    if code > 0xFF or code <= 0x20:  # the font has no such code, and another one draws it
        return character if code > 0xFF else " "
    return table.get(code) or mark("sign")
