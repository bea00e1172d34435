"""Text files as they were saved."""

from __future__ import annotations

from charset_normalizer import from_bytes

# A very short file can be read in several of these, and then the first is taken.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "gb18030", "cp950", "cp1252", "utf_16_le"]


def encoding_of(content: bytes) -> str:
    """Raises ValueError if `content` is text in none of `ENCODINGS`."""
    found = from_bytes(content, cp_isolation=ENCODINGS, threshold=0.5, preemptive_behaviour=False)
    if not found:
        raise ValueError("it holds binary data, or text in an unknown encoding; save it as UTF-8")
    best = min(
        found,
        key=lambda x: (x.encoding != "utf_8", x.chaos, -x.coherence, ENCODINGS.index(x.encoding)),
    )
    return best.encoding


def decode(content: bytes) -> str:
    """With line ends made uniform. Raises ValueError if `content` is not text."""
    text = content.decode(encoding_of(content), errors="replace")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\ufeff", "").replace("\x00", "").rstrip("\x1a")
