"""The format of Excel 97 to 2003."""

from __future__ import annotations

import io
import itertools
from typing import Any

from evigate.sources.workbooks.formats import text_of
from evigate.sources.workbooks.grid import Grid, Sheet
from evigate.text.script import raised
from evigate.text.signs import in_font

_SUPERSCRIPT = 1


def sheets(content: bytes, as_shown: bool) -> list[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    return [_sheet(sheet, as_shown) for sheet in book.sheets() if not sheet.visibility]


def _sheet(sheet: Any, as_shown: bool) -> Sheet:
    grid = Grid(
        hidden_rows={row + 1 for row, about in sheet.rowinfo_map.items() if about.hidden},
        hidden_columns=[(at + 1, at + 1) for at, x in sheet.colinfo_map.items() if x.hidden],
        merged=[(left + 1, top + 1, right, end) for top, end, left, right in sheet.merged_cells],
    )
    for row in range(sheet.nrows):
        filled = [at for at, value in enumerate(sheet.row_values(row)) if value != ""]
        texts = {at + 1: _text(sheet, row, at, as_shown) for at in filled}
        grid.add_row(row + 1, texts, is_bold=all(_font(sheet, row, at).bold for at in filled))
    return Sheet(sheet.name, grid.rows(as_shown=as_shown))


def _font(sheet: Any, row: int, column: int) -> Any:
    return sheet.book.font_list[sheet.book.xf_list[sheet.cell_xf_index(row, column)].font_index]


def _text(sheet: Any, row: int, column: int, as_shown: bool) -> str:
    book, cell, own_font = sheet.book, sheet.cell(row, column), _font(sheet, row, column)
    if changes := sheet.rich_text_runlist_map.get((row, column)):
        cuts = itertools.pairwise([0, *(at for at, _ in changes), len(cell.value)])
        fonts = [own_font, *(book.font_list[font] for _, font in changes)]
        return "".join(
            (raised if font.escapement == _SUPERSCRIPT else str)(
                in_font(cell.value[at:end], font.name)
            )
            for (at, end), font in zip(cuts, fonts, strict=True)
            if not font.struck_out
        )
    if own_font.struck_out and as_shown:
        return ""
    code = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "General"
    text = text_of(_value(cell, code, book.datemode), code, as_shown=as_shown)
    return in_font(text, own_font.name) if as_shown else text


def _value(cell: Any, code: str, date_mode: int) -> object:
    import xlrd
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    if cell.ctype == xlrd.XL_CELL_DATE:
        epoch = MAC_EPOCH if date_mode else WINDOWS_EPOCH
        return from_excel(cell.value, epoch, is_timedelta_format(code))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
