"""Which cells of a table label which. Where that is in doubt, a row gets no labels."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evigate.sources.documents.document import Block, row_text
from evigate.sources.metadata import field_of
from evigate.sources.workbooks.grid import TableRow

MAX_HEADER_ROWS = 3
LONGEST_FORM = 30  # rows
_VALUE = re.compile(r"[^\w]{0,3}(?:[A-Z]{3} ?)?\d[\d,.:/ -]*(?:\W|[^\W\d]{1,12}(?: \w+){0,2})?\W?")
_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d年?|\d{1,2} ?(?:月|季度)")
_NAMES_A_COLUMN = re.compile(
    r"(?i)\b(?:price|cost|fee|rate|amount|value|total|limit|number|quantity|count|description|meaning|detail|purpose|role"
    r"|owner|name|date|time|day|hour|status|note|result|answer|definition|default|action|type|contact|location|charge)s?\b"
    r"|\(.{1,80}\)$|价|费|额|数量|说明|描述|内容|标准|天数|时间|日期|名称|负责人|备注|值$"
)


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def is_wordy(cells: Sequence[str]) -> bool:
    """As a header is. It may name years."""
    return not any(is_value(cell) and not _YEAR.fullmatch(cell) for cell in cells)


def table_blocks(rows: Sequence[TableRow], place: str) -> list[Block]:
    """A table inside a document. A merged cell is given once for each place that it covers."""
    rows = [row for row in rows if any(row.cells)]
    if describes_document(rows):
        pairs = (pair for row in rows for pair in zip(row.cells[::2], row.cells[1::2], strict=True))
        return [
            Block(
                "paragraph",
                "\n".join(f"{k.rstrip(':：')}: {v}" for k, v in pairs if k),
                place=place,
            )
        ]
    found = labelled(rows, has_header=False)
    return [
        replace(block, place=f"{place}, row {row.number}" if block.kind == "row" else place)
        for row, block in found
    ]


def describes_document(rows: Sequence[TableRow]) -> bool:
    """Such as `| Status | Draft |`, in one or two pairs of columns."""
    if not rows or len(rows) > 12 or any(len(row.cells) not in (2, 4) for row in rows):
        return False
    keys = [bool(field_of(cell)) for row in rows for cell in row.cells[::2]]
    has_header = any(
        field_of(cell) not in (None, "draft") or _NAMES_A_COLUMN.fullmatch(cell)
        for cell in rows[0].cells[1::2]
    )
    return not has_header and sum(keys) >= min(2, len(keys))


def labelled(rows: Sequence[TableRow], *, has_header: bool) -> Iterator[tuple[TableRow, Block]]:
    """`has_header` holds where that is the custom, as in a CSV file."""
    captions = list(itertools.takewhile(_spans_all, rows))
    yield from ((row, Block("paragraph", row.cells[0])) for row in captions)
    rows = rows[len(captions) :]
    if rows and any(field_of(cell) == "restricted_to" for cell in rows[0].cells[1:]):
        # Without its label, the cell would restrict nothing.
        yield from ((row, Block("row", row_text(rows[0].cells, row.cells))) for row in rows[1:])
        return
    if (
        len(rows) > 3
        and all(row.is_header != at % 2 for at, row in enumerate(rows))
        and is_wordy(rows[2].cells)
    ):
        for labels, row in itertools.zip_longest(rows[::2], rows[1::2]):  # each has its own labels
            text = row_text(labels.cells, row.cells) if row else row_text([], labels.cells)
            yield row or labels, Block("row", text)
        return
    if _lists_values_by_name(rows, has_header):
        yield from (
            (x, Block("row", row_text([x.cells[0].rstrip(":：")], x.cells[1:]) or x.cells[0]))
            for x in rows
        )
        return
    if not has_header and _lists_them_side_by_side(rows):
        for row in rows:
            names = [name.rstrip(":：") for name in row.cells[::2]]
            yield row, Block("row", row_text(names, row.cells[1::2]))
        return
    depth = 0 if _may_be_a_form(rows) else _header_rows(rows)
    header, group = _names(rows[:depth]), ""
    for row in rows[depth:]:
        if _spans_all(row):  # it heads the rows below it
            group = f"{row.cells[0]} › "
            if row is rows[-1]:
                yield row, Block("paragraph", row.cells[0])
        elif not any(row.cells == above.cells for above in rows[:depth]):  # repeated on a new page
            names = header if not any(row.cells[len(header) :]) else []
            yield row, Block("row", group + row_text(names, row.cells))


def _spans_all(row: TableRow) -> bool:
    return len(row.cells) > 1 and len(set(row.cells)) == 1 and not is_value(row.cells[0])


def _lists_values_by_name(rows: Sequence[TableRow], has_header: bool) -> bool:
    """Read as names and values, even a table with a header says nothing false."""
    if len(rows) < 2 or any(len(row.cells) != 2 for row in rows):
        return False
    (name, first), values = rows[0].cells, [row.cells[1] for row in rows[1:] if row.cells[1]]
    if name.endswith((":", "：")) or not is_wordy([first]):
        return not (rows[0].is_header and not rows[1].is_header)
    if (rows[0].is_header and not rows[1].is_header) or not name or _NAMES_A_COLUMN.search(first):
        return False
    shapes = set(map(_shape, values))
    if has_header:
        return len(shapes) > 2 or (len(shapes) > 1 and bool(re.search(r"\d", first)))
    return len(shapes) != 1 or None in shapes or bool(re.search(r"\d", first))


def _lists_them_side_by_side(rows: Sequence[TableRow]) -> bool:
    """As on a data sheet. Under a header, a column's values would be of one sort."""
    width = len(rows[0].cells) if rows else 0
    if width not in (4, 6) or rows[0].is_header or any(len(row.cells) != width for row in rows):
        return False
    names = [name for row in rows for name in row.cells[::2] if name]
    if not is_wordy(names) or any(map(_NAMES_A_COLUMN.search, rows[0].cells[1::2])):
        return False
    columns = ([row.cells[at] for row in rows[1:] if row.cells[at]] for at in range(1, width, 2))
    return all(name.endswith((":", "：")) for name in names) or all(
        len(set(map(_shape, values))) > 1 for values in columns
    )


def _may_be_a_form(rows: Sequence[TableRow]) -> bool:
    """Tell whether label, value, label, value is as likely as a first row of headers."""
    width = len(rows[0].cells) if rows else 0
    if width not in (4, 6, 8) or len(rows) > LONGEST_FORM or rows[0].is_header:
        return False
    if any(len(row.cells) != width for row in rows) or not rows[0].cells[0]:
        return False
    columns = [[row.cells[at] for row in rows[1:] if row.cells[at]] for at in range(width)]
    could_be_labels = all(
        is_wordy(labels) and len(set(labels)) == len(labels)
        for labels in (columns[0], *(_unspanned(rows, at) for at in range(2, width, 2)))
    )
    is_of_one_sort = any(
        len(values) > 1
        and len(set(map(_shape, values))) == 1
        and is_value(values[0])
        and is_wordy([first])
        for first, values in zip(rows[0].cells[1::2], columns[1::2], strict=True)
    )
    firsts = rows[0].cells[1::2]
    names_columns = all(map(_NAMES_A_COLUMN.search, firsts)) or any(
        map(_NAMES_A_COLUMN.fullmatch, firsts)
    )
    return could_be_labels and not (
        is_of_one_sort or names_columns or _is_divided(*[*rows, rows[0]][:2])
    )


def _unspanned(rows: Sequence[TableRow], column: int) -> list[str]:
    """List a column's cells, without those that only go on from the one to their left."""
    return [
        row.cells[column] for row in rows if row.cells[column] not in ("", row.cells[column - 1])
    ]


def _shape(cell: str) -> str | None:
    """A value without its digits, so that "2 kg" and "30 kg" are alike."""
    return re.sub(r"[\d,.]+|s$", "", cell) if is_value(cell) else None


def _header_rows(rows: Sequence[TableRow]) -> int:
    if len(rows) < 2:
        return 0
    marked = len(list(itertools.takewhile(lambda row: row.is_header, rows)))
    filled = [cell for cell in rows[0].cells if cell]
    if not marked and 2 * sum(not is_wordy([cell]) for cell in filled) >= len(filled):
        return 0
    depth = 1
    while depth < min(MAX_HEADER_ROWS, len(rows) - 1) and _is_divided(rows[depth - 1], rows[depth]):
        depth += 1
    return depth


def _is_divided(upper: TableRow, lower: TableRow) -> bool:
    """Whether a label of `upper` stands over several columns, which `lower` names."""
    columns = list(itertools.pairwise(zip(upper.cells, lower.cells, strict=False)))
    is_merged = any(a == b != "" and x != y for (a, x), (b, y) in columns)
    is_spread = any(a and not b and x and y for (a, x), (b, y) in columns)
    names = [cell for cell in lower.cells if cell]
    repeats = len(set(names)) < len(names) or lower.is_header or not lower.cells[0]
    return (lower.is_header or is_wordy(lower.cells)) and (is_merged or (is_spread and repeats))


def _names(header: Sequence[TableRow]) -> list[str]:
    levels = [_spread(upper.cells, lower.cells) for upper, lower in itertools.pairwise(header)]
    columns = itertools.zip_longest(*levels, *(row.cells for row in header[-1:]), fillvalue="")
    return [" / ".join(dict.fromkeys(filter(None, column))) for column in columns]


def _spread(upper: list[str], lower: list[str]) -> list[str]:
    """A label that is not merged covers the empty cells after it, if the names below it repeat."""
    labels = list(upper)
    for at in range(1, min(len(upper), len(lower))):
        if (
            not labels[at]
            and lower[at]
            and lower.count(lower[at]) > 1
            and lower[at - 1] != lower[at]
        ):
            labels[at] = labels[at - 1]
    return labels
