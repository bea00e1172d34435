"""A log file as blocks of whole records, in bounded memory."""

from __future__ import annotations

import codecs
import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from evigate.sources.encoding import decode, encoding_of

BLOCK = 1 << 20
# A record begins where a line has a time or a level. Any other line belongs to the one above it.
_HEAD = (
    rb"(?!\s|Caused by|at )(?:\{ ?\"|\W?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL|CRIT)|[^\n]{0,160}?"
    rb"(?:\d:\d\d?:\d|[ T]\d\d:\d\d|\d{6}[ T]?\d{6}|\d\d\.\d\d\.\d\d|\b1\d{9}|level=))"
)
_BY_HEAD = re.compile(rb"\n(?=" + _HEAD + rb")")
_COLOUR = re.compile(rb"\x1b\[[\d;?]{0,40}[A-Za-z]")
_BY_MARGIN = re.compile(rb"\n(?=\S)")


class Stream:
    """Raises ValueError if the file is not text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.packed = file.read(2) == b"\x1f\x8b"
        head = next(self._raw(), b"")
        head = _COLOUR.sub(
            b"", head[: head.rfind(b"\n", 0, 65_536) + 1] if len(head) > 65_536 else head
        )
        head += b"\0" * (
            len(head) % 2 and head[1:2] + head[3:4] in (b"\0\0", b"\xfe\0")
        )  # whole UTF-16
        self.encoding, self.sample = encoding_of(head), decode(head)
        self.is_utf8 = self.encoding in ("ascii", "utf-8", "utf-8-sig")
        self.boundary = _BY_HEAD if _BY_HEAD.search(b"\n" + self.sample.encode()) else _BY_MARGIN

    def _raw(self) -> Iterator[bytes]:
        with gzip.open(self.path) if self.packed else self.path.open("rb") as file:
            while piece := file.read(BLOCK):
                yield piece

    def _as_utf8(self) -> Iterator[bytes]:
        if self.is_utf8:
            return self._raw()
        texts = codecs.iterdecode(self._raw(), self.encoding, errors="replace")
        return (text.encode() for text in texts)

    def blocks(self) -> Iterator[bytes]:
        """Each ends with its last line's break. A record over a megabyte is split."""
        held = b""
        for piece in self._as_utf8():
            held += piece
            held = _COLOUR.sub(b"", held) if b"\x1b" in held else held
            cut = held.rfind(b"\n")
            while cut > 0 and not self.boundary.match(held, cut):
                cut = held.rfind(b"\n", 0, cut)
            if cut <= 0 and len(held) > 2 * BLOCK:
                cut = max(held.rfind(b"\n"), BLOCK)
            if cut > 0:
                yield held[: cut + 1]
                held = held[cut + 1 :]
        if held.strip():
            yield held

    def tail(self) -> str:
        if self.packed or not self.is_utf8:
            last = b""
            for block in self.blocks():
                last = block
        else:
            with self.path.open("rb") as file:
                file.seek(max(0, self.path.stat().st_size - 65_536))
                last = file.read()
        return _COLOUR.sub(b"", last[-65_536:]).decode(errors="replace")
