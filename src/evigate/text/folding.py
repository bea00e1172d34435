"""Letters as a search takes them: without accents, and with one kind of apostrophe."""

from __future__ import annotations

import unicodedata

_LATIN = map(chr, (*range(0xC0, 0x250), *range(0x1E00, 0x1F00)))
_BASES = {letter: unicodedata.normalize("NFD", letter)[0].lower() for letter in _LATIN}
_PLAIN = {letter: base for letter, base in _BASES.items() if base.isascii()}
_PLAIN |= dict(zip("øØłŁđĐ’‘ʼ", "oolldd'''", strict=True))
# As SQL's `translate` takes them: each of the first becomes its like in the second, and the rest go.
VARIED = "".join([*_PLAIN, *map(chr, range(0x300, 0x370))])
PLAIN = "".join(_PLAIN.values())
_TABLE = str.maketrans(VARIED[: len(PLAIN)], PLAIN, VARIED[len(PLAIN) :])


def without_accents(text: str) -> str:
    return text if text.isascii() else text.translate(_TABLE)
