"""Documents are read as a person sees them. Each file is built here."""

import io
import json
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from built_files import p, passages, run, saved, seen, word
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from support import observe, one_clear_line, texts, write

from evigate.sources.documents import readers
from evigate.sources.documents.document import Unreadable
from evigate.sources.python import as_passages, passages_from
from evigate.sources.workbooks.formats import shown

NOT_STRUCK = '<w:strike w:val="0"/>'


def control(inner):
    return f"<w:sdt><w:sdtContent>{inner}</w:sdtContent></w:sdt>"


def cell(text, look=""):
    return f"<w:tc><w:tcPr>{look}</w:tcPr>{p(text)}</w:tc>"


def table(*rows):
    cells = ("".join(x if x.startswith("<") else cell(x) for x in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    return saved(book)


def pdf(*pages):
    """A page is a list of (x, y, text), or of functions that draw."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for page in pages:
        for item in page:
            item(canvas) if callable(item) else canvas.drawString(*item)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def grid(rows, top=760):
    return [
        (60 + 130 * x, top - 20 * y, text)
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
        if text
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<p>Up to 10<sup>3</sup> for <s>9 </s>14 days.</p>"),
        ("a.html", "<style>.was {text-decoration: line-through}</style><p>Up to 10<sup>3</sup> for <b class=was>9</b> 14 days."),
        ("a.html", "<style>.c5{vertical-align:super}</style><p>Up to 10<span class=c5>3</span> for 14 days."),
        ("a.md", "Up to 10<sup>3</sup> for ~~9~~ 14 days."),
        ("a.rst", "Up to 10\\ :sup:`3` for 14 days."),
        ("a.docx", word(p("Up to 10", run("3", '<w:vertAlign w:val="superscript"/>'), " for ", run("9 ", "<w:dstrike/>"),
                          f"<w:del>{run('7 ')}</w:del>", f"<w:ins>{run('14', NOT_STRUCK)}</w:ins>", " days."))),
        ("a.xlsx", workbook([["Limit"], [CellRichText("Up to 10", TextBlock(InlineFont(vertAlign="superscript"), "3"), " for ",
                                                       TextBlock(InlineFont(strike=True), "9 "), "14 days.")]])),
    ],
    ids=lambda value: value if value[:2] == "a." else "",
)  # fmt: skip
def test_raised_figures_stay_apart_and_struck_ones_go(name, content):
    assert seen(name, content)[-1].endswith("Up to 10³ for 14 days.")


def test_a_pdf_keeps_raised_figures_apart_and_drops_struck_ones():
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate

    buffer, text = io.BytesIO(), "Up to 10<super>3</super> for <strike>9</strike> <u>14</u> days."
    SimpleDocTemplate(buffer).build([Paragraph(text, getSampleStyleSheet()["Normal"])])
    assert seen("a.pdf", buffer.getvalue()) == ["Up to 10³ for 14 days."]


def test_word_has_its_notes_numbers_boxes_and_controls():
    def clause(level, text):
        return p(text, look=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr>')

    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (form, text) in enumerate(
            [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
        )
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    content = word(
        clause(0, "Fees"), clause(0, "Terms"), clause(1, "Pay monthly."), clause(2, "By card."),
        p("It lasts 14", '<w:r><w:footnoteReference w:id="2"/></w:r>', " days.", f"<w:r><w:pict><w:txbxContent>{p('In a box.')}</w:txbxContent></w:pict></w:r>"),
        control(control(table(["Item", "Copies", "Paper"], ["Poster", control(cell("250")), "gloss"]))),
        parts=[("numbering", numbering), ("footnotes", f'<w:footnote w:id="2">{p("Or 7 in May.")}</w:footnote>')],
    )  # fmt: skip
    assert seen("a.docx", content) == [
        "1. Fees\n2. Terms", "2.1 Pay monthly.", "(a) By card.", "It lasts 14 [1] days.", "[1] Or 7 in May.", "In a box.",
        "Item: Poster; Copies: 250; Paper: gloss",
    ]  # fmt: skip


SPAN, DOWN, ON = '<w:gridSpan w:val="2"/>', '<w:vMerge w:val="restart"/>', "<w:vMerge/>"
TWO_ROWS = [
    ["Van", "Town", None, "Road", None],
    [None, "Empty", "Full", "Empty", "Full"],
    ["Luton", 11, 13, 9, 10],
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", workbook(TWO_ROWS, lambda sheet: [sheet.merge_cells(x) for x in ("A1:A2", "B1:C1", "D1:E1")])),
        ("a.csv", "Van,Town,,Road,\n,Empty,Full,Empty,Full\nLuton,11,13,9,10\n"),
        ("a.docx", word(table([cell("Van", DOWN), cell("Town", SPAN), cell("Road", SPAN)], [cell("", ON), *TWO_ROWS[1][1:]], list(map(str, TWO_ROWS[2]))))),
        ("a.md", "<table>\n<tr><th rowspan=2>Van<th colspan=2>Town<th colspan=2>Road\n\n<tr><th>Empty<th>Full<th>Empty<th>Full\n<tr><td>Luton<td>11<td>13<td>9<td>10\n</table>"),
    ],
    ids=lambda value: value if value[:2] == "a." else "",
)  # fmt: skip
def test_a_figure_carries_both_of_its_headers(name, content):
    assert seen(name, content) == [
        "Van: Luton; Town / Empty: 11; Town / Full: 13; Road / Empty: 9; Road / Full: 10"
    ]


def test_names_and_values_are_told_from_a_header():
    assert (
        seen(
            "a.docx", word(table(["Tenant", "Acme"], ["Rent", "950 pounds"], ["Term", "3 years"]))
        )[1]
        == "Rent: 950 pounds"
    )
    assert (
        seen("a.docx", word(table(["Room", "Seats"], ["Alder", "12"], ["Beech", "8"])))[0]
        == "Room: Alder; Seats: 12"
    )


def test_a_data_sheet_has_its_names_and_values_side_by_side():
    rows = ["Model", "FX-25", "Maker", "Linde"], ["Capacity", "2,500 kg", "Lift", "4.7 m"], ["Battery", "48 V", "Service", "500 hours"]  # fmt: skip
    assert seen("a.docx", word(table(*rows)))[1] == "Capacity: 2,500 kg; Lift: 4.7 m"


def test_hours_and_months_are_read_as_their_cells_show_them():
    def formats(sheet):
        sheet["A2"].number_format, sheet["B2"].number_format = "[h]:mm", "mmm-yy"

    rows = [["Hours", "Review"], [36.5 / 24, 46082], [1, 2]]
    assert seen("a.xlsx", workbook(rows, formats))[0] == "Hours: 36:30; Review: 2026-03"


def test_a_pdf_table_with_tight_rules_and_wrapped_cells_keeps_its_rows():
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

    wrapped = Paragraph("Frankfurt and the Rhine-Main area", getSampleStyleSheet()["Normal"])
    rows = [["City", "Bin", "Minimum"], ["London", "B10", "12"], [wrapped, "B11", "13"], ["Madrid", "", "14"]]  # fmt: skip
    look = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer).build([Table(rows, colWidths=[95, None, None], style=look)])
    assert seen("a.pdf", buffer.getvalue())[1:] == [
        "City: Frankfurt and the Rhine-Main area; Bin: B11; Minimum: 13",
        "City: Madrid; Minimum: 14",
    ]


def test_mail_is_read_in_the_form_that_a_mail_program_shows():
    message = EmailMessage()
    message["Subject"] = "Canteen"
    message.set_content("It closes at 14:00 15:30.")
    message.add_alternative("<p>It closes at <strike>14:00</strike> 15:30.</p>", subtype="html")
    assert seen("a.eml", bytes(message)) == ["It closes at 15:30."]


def test_mail_that_names_no_charset():
    assert seen("a.eml", "Subject: Hall\n\nIt costs £15.\n".encode()) == ["It costs £15."]


def test_a_list_table_keeps_its_rows():
    text = ".. list-table:: Fees\n   :header-rows: 1\n\n   * - Plan\n     - Price\n   * - Team\n     - 49 a\n       month\n\nAfter."
    assert seen("a.rst", text) == ["Fees", "Plan: Team; Price: 49 a month", "After."]


def test_a_sheet_shows_its_tables_apart_and_nothing_hidden():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["C"].hidden = True
        sheet["Z1048576"] = "stray"

    rows = [["Van", "Seats", "Cost", None, "Depot", "Bays"], ["Luton", 3, 70, None, "North", 4], ["Old", 2, 10], [],
            ["Trailer", "Axles"], ["Flatbed", 2]]  # fmt: skip
    assert seen("a.xlsx", workbook(rows, hide)) == [
        "Van: Luton; Seats: 3",
        "Depot: North; Bays: 4",
        "Trailer: Flatbed; Axles: 2",
        "stray",
    ]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (417, "00000", "00417"), (1250, '"$"#,##0.00', "$1,250.00"), (86.5, "[$¥-804]0.00", "¥86.50"), (0.006, "0.0%", "0.6%"),
        (-5, "#,##0.00_);[Red](#,##0.00)", "(5.00)"), (-5, "0;[Red]0", "-5"), (1250000, '0.0,,"M"', "1.3M"), (12, '0" kg"', "12 kg"),
        (5551234, "000-0000", "555-1234"), (0.5, "# ?/?", "1/2"), (1.5, "# ?/?", "1 1/2"), (1234.5, "General", "1234.5"), (1200, "0.00E+00", "1200"),
        (9.5, '_-* #,##0.00\\ "€"_-;\\-* #,##0.00\\ "€"_-', "9.50 €"), (0.25, "#.##", "0.25"),
    ],
)  # fmt: skip
def test_a_number_is_read_as_its_cell_shows_it(value, code, text):
    assert shown(value, code) == text


def test_a_pdf_table_keeps_its_columns_over_empty_cells_and_pages():
    def page(number, rows):
        return [(60, 800, "Hall guide"), *grid(rows), (60, 30, f"Page {number}")]

    content = pdf(
        page(1, [["Room", "Theatre", "Banquet"], ["Alder", "120", "80"], ["Beech", "", "32"]]),
        page(2, [["Cedar", "90", ""]]),
    )
    assert seen("a.pdf", content) == [
        "Room: Alder; Theatre: 120; Banquet: 80",
        "Room: Beech; Banquet: 32",
        "Room: Cedar; Theatre: 90",
    ]


def test_a_pdf_has_its_columns_hyphens_and_chinese_read_as_printed():
    left = [
        "Each ladder has a mat that is non-",
        "slip, and is checked by a super-",
        "visor about every 10-",
        "14 days or so.",
    ]
    right = ["A reader may have up to", "six maps on the table with", "the weights provided there."]
    lines = [
        (x, 700 - 14 * n, text)
        for n in range(4)
        for x, column in ((50, left), (320, right))
        for text in column[n : n + 1]
    ]
    assert seen("a.pdf", pdf(lines)) == [
        "Each ladder has a mat that is non-slip, and is checked by a supervisor about every 10-14 days or so.", " ".join(right),
    ]  # fmt: skip
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    spaced = [
        lambda canvas: canvas.setFont("STSong-Light", 12),
        (50, 700, "期 限 为 二 十 八 天 。"),
    ]
    assert seen("a.pdf", pdf(spaced)) == ["期限为二十八天。"]


def watermark(canvas):
    canvas.rotate(45)
    canvas.drawString(400, 100, "DRAFT")


def with_page_header(text):
    file = docx.Document()
    file.sections[0].header.paragraphs[0].text = text
    file.add_paragraph("The grant is 400 pounds.")
    return saved(file)


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.md", "# Bicycles\n\n> **DRAFT – not approved**\n\nIt is 400.", "a banner"),
        (
            "a.md",
            "# Bicycles\n\nThis policy has been superseded by the 2026 one.\n\nIt is 400.",
            "a banner",
        ),
        ("a.md", "# Bicycles [Draft]\n\nIt is 400.", "the title"),
        ("a.md", "# 加班管理办法（征求意见稿）\n\n每次30元。", "the title"),
        (
            "a.md",
            "# Bicycles\n\n| Status | Draft |\n|---|---|\n| Owner | Ann |\n\nIt is 400.",
            "a field at the top",
        ),
        (
            "a.md",
            "# Bicycles\n\n| Version | Status |\n|---|---|\n| 2 | Draft |\n\nIt is 400.",
            "a field at the top",
        ),
        ("a.txt", "Estado: Borrador\n\nSon 400.", "a field at the top"),
        ("Bicycles (draft).txt", "It is 400.", "the file's name"),
        ("a.docx", with_page_header("Acme Ltd\tStatus: Draft"), "the page header"),
        ("a.pdf", pdf([(50, 700, "The grant is 400 pounds."), watermark]), "a watermark"),
        ("a.md", "# Draft beer\n\nThe lines are cleaned weekly.", None),
        ("a.md", "# DRAFT BEER\n\nDraft lines are cleaned weekly.", None),
        ("a.md", "# Forms\n\n## Withdrawn\n\nForm 7 is gone.", None),
        ("a.md", "# 采购管理办法\n\n## （第二次征求意见稿）\n\n应当公开招标。", "a banner"),
        (
            "a.md",
            "# Survey\n\n| Draft | 12.4 m |\n|---|---|\n| Beam | 32.2 m |\n\nRead the marks.",
            None,
        ),
        (
            "a.md",
            "# Articles\n\n| Status | Meaning |\n|---|---|\n| Draft | Only the author sees it |\n| Published | All see it |",
            None,
        ),
        ("a.csv", "Title,Status\nOne,Draft\nTwo,Final\n", None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 24 else "",
)
def test_a_status_is_found_wherever_people_put_it(cli, name, content, place):
    write(f"docs/{name}", content)
    statuses = next(iter(cli("index", "docs", "--words-only", "--json").json().values()))[
        "statuses"
    ]
    assert statuses.get(name, {}).get("from") == place
    assert (f"(from {place})" in cli("index", "docs", "--words-only").out) == bool(place)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [("manifest.csv", "file,staus\na.md,draft\n", "'staus'"), ("manifest.csv", "file,status\n", "no rows"),
     ("manifest.toml", '["a.md"]\nstaus = "draft"\n', "'staus'")],
)  # fmt: skip
def test_a_manifest_that_would_admit_drafts_is_an_error(cli, name, text, said):
    write("docs/a.md", "It is 400.")
    write(f"docs/{name}", text)
    one_clear_line(cli("index", "docs", "--words-only"), said)


def test_slides_have_their_titles_tables_and_notes():
    deck = pptx.Presentation()
    shown_slide, hidden = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    shown_slide.shapes.title.text, shown_slide.placeholders[1].text = (
        "Second shop",
        "It opens in April.",
    )
    shown_slide.notes_slide.notes_text_frame.text = "The fit-out takes 7 weeks."
    hidden.placeholders[1].text = "It opens in June."
    hidden.element.set("show", "0")
    assert [(x["text"], *x["locator"].values()) for x in passages("a.pptx", saved(deck))] == [
        ("It opens in April.", "Second shop", "slide 1"), ("The fit-out takes 7 weeks.", "Second shop", "slide 1, notes"),
    ]  # fmt: skip


def test_mail_is_read_without_what_it_quotes():
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.com", "Re: 电梯"
    message.set_content("It is serviced on 12 February.\n\n> Is it on 3 March?\n")
    message.add_attachment(b"x", "application", "pdf", filename="plan.pdf")
    box = (b"From ann Mon Jan  5 09:00:00 2026\n" + bytes(message) + b"\n") * 2
    assert (
        seen("a.eml", bytes(message)) * 2
        == seen("a.mbox", box)
        == ["It is serviced on 12 February."] * 2
    )
    assert "plan.pdf" in readers.read("a.eml", bytes(message)).unread


def test_a_scan_is_read_by_ocr_and_says_so(monkeypatch):
    import pypdfium2

    with pypdfium2.PdfDocument(pdf([(50, 700, "The deposit is 350 pounds.")])) as file:
        picture, buffer = file[0].render(scale=2).to_pil().copy(), io.BytesIO()
    picture.convert("RGB").save(buffer, "PDF")
    (found,) = passages("a.pdf", buffer.getvalue())
    assert (found["text"], found["locator"]) == (
        "The deposit is 350 pounds.",
        {"page": 1, "place": "by OCR"},
    )
    monkeypatch.setattr("evigate.sources.documents.readers.scans.is_available", lambda: False)
    with pytest.raises(Unreadable, match=r"\[ocr\]"):
        readers.read("a.pdf", buffer.getvalue())


def test_every_document_that_is_not_read_is_named(cli):
    for name in ("a.msg", "b.djvu", "c.numbers", "run.py", "notes.md"):
        write(f"docs/{name}", "text")
    unread = next(iter(cli("index", "docs", "--words-only", "--json").json().values()))["unread"]
    assert [each["document"] for each in unread] == ["a.msg", "b.djvu", "c.numbers"]


def test_deep_nesting_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr("evigate.sources.documents.readers.web.LexborHTMLParser", None)
    with pytest.raises(Unreadable, match="nested more than"):
        readers.read("a.html", b"<div>" * 50_000)


@pytest.mark.parametrize(
    "line",
    [
        lambda level, number: f"2026-02-09 14:01:30 \x1b[31m{level}\x1b[0m mail was refused",
        lambda level, number: f"[2026-02-09 14:01:30] production.{level}: mail was refused",
        lambda level, number: json.dumps({"timestamp": "2026-02-09T14:01:30Z", "severityText": level, "body": "mail was refused"}),
        lambda level, number: json.dumps({"timeUnixNano": "1770645690000000000", "severityNumber": number, "body": {"stringValue": "mail was refused"}}),
    ],
)  # fmt: skip
async def test_log_levels(runtime, line):
    write(
        "app.log",
        "\n".join(line(*x) for x in [("WARN", 13), ("ERROR", 17), ("ERROR", 18), ("INFO", 10)]),
    )
    found = texts(await observe(runtime, {"type": "logs", "path": "app.log"}, level="error"))
    assert "2 × ERROR mail was refused" in found and "\x1b" not in found and "14:01:30" in found


@pytest.mark.parametrize(
    "wrap", [lambda x: {"results": x, "status": "ok"}, lambda x: {"data": {"找到": x}}]
)
def test_hits_inside_an_object_are_passages_of_their_own(wrap):
    hits = [
        {"text": "Old.", "status": "draft"},
        {"content": "New.", "metadata": {"status": "published"}},
    ]
    assert [(x.text, x.status) for x in passages_from(as_passages(wrap(hits)))] == [
        ("Old.", "draft"),
        ("New.", "published"),
    ]
