"""Text files as they were saved."""

from __future__ import annotations

import codecs
import re

from evigate.text.terms import simplified

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
SAMPLE = 200_000
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")


def decode(content: bytes) -> str:
    """With line ends made uniform. Raises ValueError if `content` is not text."""
    text = content.decode(encoding_of(content), errors="replace")
    if len(_BINARY.findall(text[:SAMPLE])) > 2 + min(len(text), SAMPLE) / 50:
        raise ValueError("it holds binary data")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\ufeff", "").replace("\x00", "").rstrip("\x1a")


def encoding_of(content: bytes) -> str:
    if marked := next((name for mark, name in _MARKS if content.startswith(mark)), None):
        return marked
    head = content[:SAMPLE]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 50 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    first = re.search(rb"[\x80-\xff]", content)
    if first is None:
        return "utf-8"
    sample = content[max(0, first.start() - 100) :][:SAMPLE]
    as_utf8 = _beyond_ascii(sample, "utf-8")
    if as_utf8.count("\ufffd") <= len(as_utf8) // 20:  # a stray byte does not change the encoding
        return "utf-8"
    # Detectors guess badly on short files. Only the right decoding is nearly all common characters.
    share, chinese = max((_common_share(sample, name), name) for name in ("gb18030", "cp950"))
    runs = re.findall(rb"[\x80-\xff]+", sample)
    scattered = sum(len(run) == 1 for run in runs) > 0.6 * len(runs)
    if share > 0.75 and not (scattered and len(as_utf8) < len(sample) / 5):
        return chinese
    return "cp1252" if scattered or len(runs) < 5 else _detected(sample)


def _beyond_ascii(sample: bytes, encoding: str) -> str:
    return re.sub(r"[\x00-\x7f]+", "", sample.decode(encoding, errors="replace"))


def _common_share(sample: bytes, encoding: str) -> float:
    """Punctuation, and the 3,755 characters of GB 2312's first level, count as common."""
    characters = simplified(_beyond_ascii(sample, encoding)[:2000])
    leads = [each.encode("gb2312", errors="replace")[0] for each in characters]
    return sum(lead in (0xA1, 0xA3) or 0xB0 <= lead <= 0xD7 for lead in leads) / max(1, len(leads))


def _detected(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    if best := from_bytes(sample).best():
        return best.encoding
    raise ValueError("its encoding is not known")
