"""The cells of a workbook that a person sees. Time and memory follow the cells that are filled."""

from __future__ import annotations

from evigate.sources.packages import OLE, check_package
from evigate.sources.workbooks import ods, xls, xlsx
from evigate.sources.workbooks.grid import Sheet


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
