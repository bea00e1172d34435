"""Whatever a file shows is either read as it looks or marked. Each file is built here."""

import io
import json
import random
import re
import zipfile
from datetime import date

import docx
import openpyxl
import pptx
import pytest
from built_files import p, passages, run, saved, seen, word
from openpyxl.styles import Font
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from support import codes, found, knowledge_gap, write

from evigate import Agent, Refused, check_sync
from evigate.testing import ScriptedJudge

PICTURE, SIGN = "[not read: picture]", "[not read: sign]"


def picture():
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(buffer, "PNG")
    buffer.seek(0)
    return buffer


def edited(content, *changes):
    """A package with some bytes replaced in each of its parts."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as given, zipfile.ZipFile(copy, "w") as written:
        parts = {name: given.read(name) for name in given.namelist()}
        for old, new in changes:
            assert any(re.search(old, part) for part in parts.values()), old
            parts = {name: re.sub(old, new, part) for name, part in parts.items()}
        for name, part in parts.items():
            written.writestr(name, part)
    return copy.getvalue()


def sym(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def math(name, **parts):
    inner = "".join(f"<m:{k}><m:r><m:t>{v}</m:t></m:r></m:{k}>" for k, v in parts.items())
    return f"<m:oMath><m:{name}>{inner}</m:{name}></m:oMath>"


def field(data):
    return f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'


IN_WORD = {
    sym("Symbol", "F02D") + run("18 ") + sym("Symbol", "F0B0") + run("C"): "−18 °C",
    run("50 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"): "50 µg",
    sym("Symbol", "F0A3") + run(" 5"): "≤ 5",
    sym("Wingdings", "F0FE") + sym("Wingdings 2", "00A3"): "☑☐",
    run("1") + sym("Wingdings", "F021") + run("2"): f"1{SIGN}2",
    run("1") + sym("House Icons", "E012") + run("2"): f"1{SIGN}2",
    run("10") + run("3", '<w:position w:val="8"/>'): "10³",
    math("f", num=1, den=4): "1/4",
    run("2") + math("f", num=1, den=4): "2 1/4",
    math("f", num="a+b", den=2): "(a+b)/2",
    math("rad", e=50): "√50",
    math("rad", deg=3, e=27): "³√27",
    math("sSup", e=10, sup=3): "10³",
    math("nary", sub=1, sup=9, e="n"): "[not read: equation]",
    field("<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>"): "☑",
    field("<w:checkBox><w:default w:val='0'/></w:checkBox>"): "☐",
    field("<w:ddList><w:result w:val='1'/><w:listEntry w:val='A'/><w:listEntry w:val='B'/></w:ddList>"): "B",
    r"<w:r><w:instrText>EQ \f(1,4)</w:instrText></w:r>": "[not read: field]",
    f"<w:r><w:ruby><w:rt>{run('hàn')}</w:rt><w:rubyBase>{run('汉')}</w:rubyBase></w:ruby></w:r>": "汉",
    "<w:r><w:object/></w:r>": "[not read: drawing]",
    "<w:r><w:future>7</w:future></w:r>": "[not read: future]",
    "<w:future>7</w:future>": "[not read: future]",
    f"<w:future>{run('7')}</w:future>": "7",
}  # fmt: skip
IN_HTML = {
    '<img alt="(tick)" src="a.svg">': "✓",
    '<img alt="(error)" src="a.svg">': "✗",
    '<img alt="Not included" src="tick.svg">': "[Not included]",
    '<i class="fa fa-times" aria-hidden="true"></i>': "✗",
    '<i class="fa fa-check-slash" aria-hidden="true"></i>': "[not read: icon]",
    '<img src="rate.png">': PICTURE,
    "<svg><path/></svg>": PICTURE,
    '<input type="checkbox" checked>': "☑",
    '<input value="64">': "64",
    "<select><option>1</option><option selected>2</option></select>": "2",
    '<font face="Symbol">m</font>g': "µg",
    "<math><mn>2</mn><mfrac><mn>1</mn><mn>4</mn></mfrac></math>": "2 1/4",
    "<math><mtable><mn>1</mn><mn>2</mn></mtable></math>": "[not read: equation]",
    "<x-price>12</x-price>": "12",
    '<x-price value="12"></x-price>': "[not read: x-price]",
    "\ue012": SIGN,
}
IN_MARKDOWN = {
    "![](rate.png)": PICTURE,
    "![yes](a.png)": "[yes]",
    '<img src="icons/tick.png">': "✓",
    '<input type="checkbox">': "☐",
    "1<li>2": "1 2",
    "20*30*10": "20*30*10",
    "\ue012": SIGN,
}
BUILDERS = {
    "a.docx": (IN_WORD, lambda parts: word(p(*parts))),
    "a.html": (IN_HTML, lambda parts: f"<p>{''.join(parts)}</p>"),
    "a.md": (IN_MARKDOWN, "".join),
}


@pytest.mark.parametrize("name", BUILDERS)
def test_in_any_order_each_piece_is_read_or_marked_and_nothing_closes_up(name):
    pieces, build = BUILDERS[name]
    draw = random.Random(0)
    for chosen in [*([piece] for piece in pieces), *(draw.sample([*pieces], 4) for _ in range(8))]:
        parts = [part for piece in chosen for part in (piece, " and ")]
        wanted = "Take " + "".join(f"{pieces[piece]} and " for piece in chosen) + "stop."
        assert seen(name, build(["Take ", *parts, "stop."])) == [wanted]


def test_a_picture_in_word_is_marked_even_if_its_file_is_lost():
    file = docx.Document()
    paragraph = file.add_paragraph("The fee is ")
    paragraph.add_run().add_picture(picture())
    paragraph.add_run(" a week.")
    lost = edited(saved(file), (rb"media/image1\.png", b"../NULL"))
    assert seen("a.docx", saved(file)) == seen("a.docx", lost) == [f"The fee is {PICTURE} a week."]


def test_one_odd_part_costs_only_itself():
    odd = '<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="wide"/></w:tcPr></w:tc></w:tr></w:tbl>'
    assert seen("a.docx", word(p("Before."), odd, p("After."))) == [
        "Before.", "[not read: damaged part, ValueError]", "After.",
    ]  # fmt: skip
    assert seen("a.jsonl", '{"a": "x"}\n{"a": \n{"a": "z"}') == [
        "a: x", "[not read: line 2, which is not JSON]", "a: z",
    ]  # fmt: skip


def sheet(*rows, style=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    style(book.active)
    return saved(book)


def deck(chart=XL_CHART_TYPE.COLUMN_CLUSTERED):
    made = pptx.Presentation()
    slide = made.slides.add_slide(made.slide_layouts[5])
    slide.shapes.title.text = "Visitors"
    data = CategoryChartData(number_format="0%")
    data.categories = ["North", "South"]
    data.add_series("Share", [0.25, 0.75])
    slide.shapes.add_chart(chart, 0, 100, 100, 100, data)
    slide.shapes.add_picture(picture(), 0, 200)
    return saved(made)


ROOMS = [["Room", "Seats"], ["Alder", 14], ["Birch", 30]]
SHARES = ["North; Share: 25%", "South; Share: 75%", PICTURE]


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.docx", lambda: word(p("Park for 3 hours.")), ["Park for 3 hours."]),
        ("a.xlsx", lambda: sheet(*ROOMS), ["Room: Alder; Seats: 14", "Room: Birch; Seats: 30"]),
        ("a.pptx", deck, SHARES),
    ],
)
def test_strict_open_xml(name, content, wanted):
    usual = rb"http://schemas\.openxmlformats\.org/(\w+ml|officeDocument)/2006/"
    assert seen(name, edited(content(), (usual, rb"http://purl.oclc.org/ooxml/\1/"))) == wanted


def test_a_chart_of_any_kind_is_read_as_it_is_shown():
    assert seen("a.pptx", edited(deck(), (b"c:barChart", b"c:bar3DChart"))) == SHARES


@pytest.mark.parametrize(
    "change",
    [(b"<fill><patternFill ?/></fill>", b"<fill/>"), (b"<left ?/>", b'<left style="wavy"/>')],
)
def test_a_style_that_says_nothing_does_not_cost_the_workbook(change):
    assert seen("a.xlsx", edited(sheet(*ROOMS), change))[1] == "Room: Birch; Seats: 30"


@pytest.mark.parametrize("number", [27, 31, 36, 50, 58])
def test_a_built_in_east_asian_date(number):
    content = sheet(["合同", "到期日"], ["电梯", date(2027, 8, 15)])
    local = edited(content, (b'<xf numFmtId="164"', b'<xf numFmtId="%d"' % number))
    assert seen("a.xlsx", local) == ["合同: 电梯; 到期日: 2027-08-15"]


def test_what_a_sheet_shows_other_than_plain_values():
    def style(active):
        active["C2"].font = Font(name="Wingdings")
        active.add_image(openpyxl.drawing.image.Image(picture()), "F1")

    assert seen(
        "a.xlsx", sheet(["Item", "Total", "Paid"], ["Desk", "=2*40", "ü"], style=style)
    ) == [
        "Item: Desk; Total: [not read: formula with no stored result, =2*40]; Paid: ✓",
        "[not read: picture, chart or note]",
    ]


def pdf(*pages):
    """A page is a list of (x, y, text, size), or of functions that draw."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for page in pages:
        for part in page:
            if callable(part):
                part(canvas)
            else:
                canvas.setFontSize(part[3] if part[3:] else 11)
                canvas.drawString(*part[:3])
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def grid(rows, top=700):
    return [
        (72 + 130 * left, top - 18 * down, text)
        for down, row in enumerate(rows)
        for left, text in enumerate(row)
    ]


FORM = [["Customer", "Nora Vale", "Make", "Skoda"], ["Claim", "CL-4410", "Model", "Octavia"]]
FORM += [["Excess", "250 pounds", "Colour", "Green"]]


def html_table(rows):
    return "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows) + "</table>"


def word_table(rows):
    cells = ("".join(f"<w:tc>{p(text)}</w:tc>" for text in row) for row in rows)
    return word("<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>")


@pytest.mark.parametrize(
    ("name", "build"),
    [("a.docx", word_table), ("a.html", html_table), ("a.xlsx", lambda rows: sheet(*rows)), ("a.pdf", lambda rows: pdf(grid(rows)))],
)  # fmt: skip
def test_a_form_gets_no_false_labels_and_a_table_keeps_its_own(name, build):
    assert seen(name, build(FORM)) == ["; ".join(row) for row in FORM]
    table = [
        ["Car", "Seats", "Fuel", "Doors"],
        ["Kite", "4", "Petrol", "3"],
        ["Lark", "7", "Diesel", "5"],
    ]
    assert seen(name, build(table))[1] == "Car: Lark; Seats: 7; Fuel: Diesel; Doors: 5"


def test_rows_of_labels_may_take_turns_with_rows_of_values():
    page = "<table><tr><th>Driver<th>Truck<tr><td>Ida<td>T4<tr><th>Customer<th>Dock<tr><td>Aldo<td>B</table>"
    assert seen("a.html", page) == ["Driver: Ida; Truck: T4", "Customer: Aldo; Dock: B"]
    assert seen("a.html", "<ol type=a start=4><li>Rinse</ol>") == ["d. Rinse"]


def test_a_number_that_is_shown_as_a_word():
    def style(active):
        active["B2"].number_format = active["C2"].number_format = '"Yes";;"No"'

    assert seen("a.xlsx", sheet(["Item", "Raw", "Aged"], ["Brie", 0, 1], style=style)) == [
        "Item: Brie; Raw: No; Aged: Yes"
    ]


def test_a_chart_keeps_the_titles_of_its_axes_and_a_pie_its_shares():
    made = pptx.Presentation(io.BytesIO(deck()))
    chart = next(shape.chart for shape in made.slides[0].shapes if shape.has_chart)
    chart.category_axis.axis_title.text_frame.text = "Region"
    chart.value_axis.axis_title.text_frame.text = "of visits"
    assert seen("a.pptx", saved(made))[0] == "Region: North; Share (of visits): 25%"
    made = pptx.Presentation(io.BytesIO(edited(deck(XL_CHART_TYPE.PIE), (b">0%<", b">General<"))))
    (plot,) = next(shape.chart for shape in made.slides[0].shapes if shape.has_chart).plots
    plot.has_data_labels = True
    plot.data_labels.show_percentage = True
    assert seen("a.pptx", saved(made))[0] == "North; Share: 0.25 (25% of all)"


def test_a_filled_pdf_form():
    def fill(canvas):
        canvas.acroForm.textfield(name="fee", value="64 pounds", x=200, y=695, width=90, height=18)
        canvas.acroForm.checkbox(name="a", checked=True, x=72, y=657, size=12)
        canvas.acroForm.checkbox(name="b", checked=False, x=72, y=617, size=12)
        canvas.drawImage(ImageReader(picture()), 140, 578, 10, 10)

    labels = [
        (72, 700, "Weekly fee:"),
        (88, 660, "Water"),
        (88, 620, "Power"),
        (72, 580, "Roof rent is"),
    ]
    assert seen("a.pdf", pdf([*labels, fill])) == [
        "Weekly fee: 64 pounds", "☑ Water", "☐ Power", f"Roof rent is {PICTURE}",
    ]  # fmt: skip


def test_a_large_line_can_be_quoted():
    body = "We replaced the kitchen tap and cleared the outside drain."
    lines = [(72, 760, "Fernlea", 22), (72, 730, "Phone 0113 555 0177", 15), (72, 690, body)]
    lines += [(72, 650, "TOTAL 312.40 pounds", 16), (72, 610, body), (72, 560, "No refunds", 16)]
    assert seen("a.pdf", pdf(lines)) == [
        "Phone 0113 555 0177", body, "TOTAL 312.40 pounds", body, "No refunds",
    ]  # fmt: skip


@pytest.mark.parametrize("size", [11, 16])
def test_a_table_keeps_its_header_after_a_line_that_says_continued(size):
    rows = [["Room", "Seats", "Floor"], *([f"Room {name}", "12", "2"] for name in "ABCD")]
    second = [(72, 740, "Table 1: Rooms (continued)", size), *grid(rows[3:])]
    assert (
        seen("a.pdf", pdf(grid(rows[:3], 120), second))[-1] == "Room: Room D; Seats: 12; Floor: 2"
    )


def test_an_accordion_is_opened_and_other_hidden_text_is_not():
    page = """<h2><button aria-expanded="false" aria-controls="a">How long?</button></h2>
    <div id="a" hidden>Three days.</div><div id="b" hidden>Secret.</div><button>Buy</button>
    <ul class="inline-task-list"><li class="checked">Inspected</li><li>Insured</li></ul>"""
    (passage,) = passages("a.html", page)
    assert passage["locator"]["heading"] == "How long?"
    assert passage["text"] == "Three days.\n\n- ☑ Inspected\n- ☐ Insured"


def test_a_nested_record_says_whose_it_is():
    plans = [{"plan": "Team", "limits": {"storage": "500 GB"}}, {"year": 2025, "fee": {"adult": 9}}]
    assert seen("a.json", json.dumps(plans))[1::2] == [
        "Team › limits › storage: 500 GB", "year 2025 › fee › adult: 9",
    ]  # fmt: skip


def test_markdown_in_a_json_field():
    body = "## Fee\n\nIt is ~~90~~ **40** euros for a 2*3*4 box, by [post](http://a.example)."
    _, passage = passages("a.json", json.dumps([{"title": "Lockers", "body": body}]))
    assert passage["text"] == "It is 40 euros for a 2*3*4 box, by post."
    assert passage["locator"]["heading"] == "Lockers › body › Fee"


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
async def test_each_article_has_its_own_status_and_an_orders_is_data(search, name):
    records = [
        {"title": "Bike", "status": "draft", "text": "The grant is 400 euros. " * 12},
        {"title": "Meals", "status": "published", "text": "The grant is 9 euros."},
        {"order": "grant", "status": "pending"},
    ]
    write(
        f"docs/{name}",
        json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records)),
    )
    admitted = {hit.text[:6]: hit.admissible for hit in await search("grant")}
    assert admitted == {"Bike ›": False, "title:": True, "order:": True}


def test_each_question_of_a_chinese_faq_gets_its_row():
    rows = {
        "发票多久能开好？": "付款后5个工作日内。",
        "可以退货吗？": "签收后7天内可以。",
        "支持货到付款吗？": "不支持。",
    }
    write("docs/faq.xlsx", sheet(["问题", "答案"], *rows.items()))
    with Agent(docs="docs") as agent:
        for question, answer in rows.items():
            assert [claim.text for claim in agent.ask_sync(question).claims] == [f"答案: {answer}"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Check the label twice.\n\n" * 400 + "Give 80 µg daily, and keep it below 8°C.", "cp1252"),
        ("下書き\n\n休暇は年に十日です。", "shift_jis"),
    ],
    ids=["Windows-1252", "Shift-JIS"],
)
def test_an_encoding_is_told_from_the_whole_file(text, encoding):
    assert seen("a.txt", text.encode(encoding))[-1] == text.rpartition("\n")[2]


MARKED = f"The weekly fee is 64 {SIGN} for a stall. The deposit is 90 pounds."


def test_a_marked_sentence_is_shown_and_listed_but_never_confirmed(cli):
    write("docs/fees.md", MARKED.replace(SIGN, "\ue012"))
    fee = cli("ask", "What is the weekly fee for a stall?", "--docs", "docs", "--json").json()
    assert fee["outcome"] == "ABSTAIN" and fee["nearest"][0]["excerpt"] == MARKED
    assert "could not be read" in fee["text"]
    assert (
        cli("ask", "What is the deposit?", "--docs", "docs", "--json").json()["outcome"] == "AUTO"
    )
    assert "fees.md: marked as not read: sign" in cli("index", "docs").out
    assert check_sync("The deposit is 90 pounds.", [MARKED]).grounded
    assert not check_sync("The weekly fee is 64 for a stall.", [MARKED]).grounded


@pytest.mark.parametrize("said", [MARKED, "The weekly fee is 64.", "A stall has a weekly fee."])
async def test_no_judge_can_confirm_it(runtime, said):
    run = await runtime(sources={"guide": [MARKED]}, judge=ScriptedJudge()).start(
        "What is the fee?"
    )
    gap = await knowledge_gap(run, "What is the fee?")
    (held,) = await found(run, gap)
    assert (await run.resolve(gap=gap.id, answer=said, evidence=[held])).state == "open"
    with pytest.raises(Refused, match="does not hold"):
        await run.calculate(expression="fee", inputs={"fee": {"value": 64, "evidence": held}})
    await run.resolve(gap=gap.id, answer="The deposit is 90 pounds.", evidence=[held])
    result = await run.conclude(claims=[{"text": said, "evidence": [held]}])
    assert (result.claims, "no_supported_claim" in codes(result)) == ([], True)
