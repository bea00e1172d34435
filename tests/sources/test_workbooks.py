"""Old Excel files and OpenDocument spreadsheets are read as an .xlsx is."""

import io
import zipfile
from datetime import date

import pytest
import xlwt

from evigate.sources.documents import readers
from evigate.sources.documents.document import Unreadable
from evigate.sources.documents.passages import passages_of
from evigate.sources.tables import read_tables


def xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Vans")
    for at, name in enumerate(["Depot", "Van", "Margin", "Price", "Load", "Service"]):
        sheet.write(0, at, name)
    sheet.write_merge(1, 2, 0, 0, "North")
    for row, (van, price) in enumerate([("Luton", 1250.256), ("Tipper", 900), ("Old", 10)], 1):
        sheet.write(row, 1, van)
        sheet.write(row, 2, 0.3, xlwt.easyxf(num_format_str="0%"))
        sheet.write(row, 3, price, xlwt.easyxf(num_format_str='"$"#,##0.00'))
    sheet.write_rich_text(1, 4, ["10", ("3", xlwt.easyfont("escapement superscript")), " kg"])
    sheet.write_rich_text(2, 4, [("400 ", xlwt.easyfont("struck_out on")), ("550 kg", xlwt.Font())])
    sheet.write(1, 5, date(2026, 3, 4), xlwt.easyxf(num_format_str="DD/MM/YY"))
    sheet.write(2, 5, "soon", xlwt.easyxf("font: struck_out on"))
    sheet.row(3).hidden = sheet.col(2).hidden = True
    secret = book.add_sheet("Costs")
    secret.write(0, 0, "Bought for 300")
    secret.visibility = 1
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def cell(text, about=""):
    return f"<table:table-cell {about}><text:p>{text}</text:p></table:table-cell>"


def row(*cells, about=""):
    rest = '<table:table-cell table:number-columns-repeated="16000"/>'
    return f"<table:table-row {about}>{''.join(cells)}{rest}</table:table-row>"


def packed(tables):
    names = ("office", "table", "text", "style")
    spaces = " ".join(f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in names)
    styles = """
    <style:style style:name="up"><style:text-properties style:text-position="super 58%"/></style:style>
    <style:style style:name="out"><style:text-properties style:text-line-through-type="single"/></style:style>
    <style:style style:name="off"><style:table-properties table:display="false"/></style:style>"""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        xml = f"<office:document-content {spaces}>{styles}{tables}</office:document-content>"
        archive.writestr("content.xml", xml)
    return buffer.getvalue()


def ods():
    margin = cell("30%", 'office:value-type="percentage" office:value="0.3"')
    note = "<office:annotation><text:p>Ask Sam</text:p></office:annotation>"
    rows = [
        row(*map(cell, ["Depot", "Van", "Margin", "Price", "Load", "Service"])),
        row(
            cell("North", 'table:number-rows-spanned="2"'),
            f"<table:table-cell>{note}<text:p>Luton</text:p></table:table-cell>",
            margin,
            cell("$1,250.26", 'office:value="1250.256"'),
            cell('10<text:span text:style-name="up">3</text:span><text:s/>kg'),
            cell("04/03/26", 'office:date-value="2026-03-04"'),
        ),
        row(
            "<table:covered-table-cell/>",
            cell("Tipper"),
            margin,
            cell("$900.00", 'office:value="900"'),
            cell('<text:span text:style-name="out">400 </text:span>550 kg'),
            cell("soon", 'table:style-name="out"'),
        ),
        row(cell(""), cell("Old"), margin, cell("$10.00"), about='table:visibility="filter"'),
        row(about='table:number-rows-repeated="1048000"'),
    ]
    return packed(f"""
    <table:table table:name="Vans"><table:table-column table:number-columns-repeated="2"/>
    <table:table-column table:visibility="collapse"/>{"".join(rows)}</table:table>
    <table:table table:name="Costs" table:style-name="off">{row(cell("Bought for 300"))}</table:table>""")


@pytest.mark.parametrize("make", [xls, ods])
def test_a_document_has_what_is_seen(make):
    name = f"vans.{make.__name__}"
    assert [each["text"] for each in passages_of(readers.read(name, make()), name)] == [
        "Depot: North; Van: Luton; Price: $1,250.26; Load: 10³ kg; Service: 2026-03-04",
        "Depot: North; Van: Tipper; Price: $900.00; Load: 550 kg",
        *["[not read: picture, chart or note]"] * (make is ods),  # only that one has a note
    ]


@pytest.mark.parametrize("make", [xls, ods])
def test_data_keeps_its_digits_and_its_filtered_rows(make):
    (table,) = read_tables(make())
    assert table.rows[0].cells[1:4] == ["Luton", "30%", "1250.256"] and len(table.rows) == 3


def test_a_small_file_that_repeats_a_cell_without_end_is_refused():
    endless = row(
        cell("x", 'table:number-columns-repeated="1000"'),
        about='table:number-rows-repeated="1000000"',
    )
    with pytest.raises(Unreadable, match="over 5,000,000 cells"):
        readers.read("a.ods", packed(f"<table:table>{endless}</table:table>"))


def test_a_month_does_not_gain_a_day():
    month = cell("March 2026", 'office:date-value="2026-03-19"')
    content = packed(f"<table:table>{row(month)}</table:table>")
    assert readers.read("a.ods", content).blocks[-1].text == "March 2026"
