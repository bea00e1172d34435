"""The cells of a workbook that a person sees. Time and memory follow the cells that are filled."""

from __future__ import annotations

import io
import zipfile

from evigate.sources.workbooks import ods, xls, xlsx
from evigate.sources.workbooks.grid import Sheet

MAX_UNPACKED_BYTES = 400_000_000
OLE, ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"


def check_package(content: bytes) -> None:
    """Office files are zip archives. A small one can unpack to any size."""
    if content.startswith(OLE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise ValueError("it is encrypted; save a copy without a password")
        return
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile:
        raise ValueError("it is corrupt, or not the kind of file that its name says") from None
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; split it")


def sheets_of(content: bytes, *, as_shown: bool) -> list[Sheet]:
    """Without `as_shown`, numbers keep all their digits, and a merged cell is not repeated across."""
    check_package(content)
    reader = xls if content.startswith(OLE) else xlsx if b"xl/workbook.xml" in content else ods
    try:
        return list(reader.sheets(content, as_shown))
    except ValueError:
        raise
    except Exception as error:
        raise ValueError(f"it is not a readable workbook ({error})") from None
