"""Text files as they were saved."""

from __future__ import annotations

import chardet

# Each further one costs accuracy: with Korean, a short "80 µg at 8°C" is read as that.
ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "gb18030", "big5hkscs", "cp932",
]  # fmt: skip


def encoding_of(content: bytes) -> str:
    """Raises ValueError if `content` is text in none of `ENCODINGS`."""
    found = chardet.detect(
        content.replace(b"\x1b", b" "),  # a terminal's colours do not make it binary
        max_bytes=len(content) + 1,
        include_encodings=ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise ValueError("it holds binary data, or text in an unknown encoding; save it as UTF-8")
    return found["encoding"]


def decode(content: bytes) -> str:
    """With line ends made uniform. Raises ValueError if `content` is not text."""
    text = content.decode(encoding_of(content), errors="replace")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\ufeff", "").replace("\x00", "").rstrip("\x1a")
