import io
import json
import os
import stat
from pathlib import Path

import docx
import openpyxl
import pytest
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Image as Picture
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table
from support import evigate, one_clear_line, spawn, write

ROWS = [["Class", "Fee", "Minimum"], ["Alpha", "0.6%", "1000"], ["Gamma", "0.3%", "5000"]]
GAMMA = "Class: Gamma; Fee: 0.3%; Minimum: 5000"
STYLES = getSampleStyleSheet()


def pdf(*parts, **options):
    out = io.BytesIO()
    SimpleDocTemplate(out, **options).build(
        [Paragraph(p) if isinstance(p, str) else p for p in parts]
    )
    return out.getvalue()


def scan():
    out = io.BytesIO()
    Image.new("RGB", (20, 20)).save(out, "PNG")
    return Picture(out)


def saved(file):
    out = io.BytesIO()
    file.save(out)
    return out.getvalue()


def word():
    file = docx.Document()
    file.add_heading("Fees", 1)
    file.add_paragraph("Status: Final")
    table = file.add_table(3, 3)
    for row, cells in zip(table.rows, ROWS, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text
    file.add_paragraph().add_run("Gamma is free.").font.hidden = True
    return saved(file)


def workbook():
    file = openpyxl.Workbook()
    file.active.title = "Fees"
    for row in (["Fee table"], ["Status", "Final"], [], *ROWS[:2], ["Gamma", 0.003, 5000]):
        file.active.append(row)
    file.active["B6"].number_format = "0.0%"
    return saved(file)


HTML = "<meta name=status content=Final><nav>Gamma</nav><h2 id=f>Fees</h2><p hidden>Gamma is free</p><table>%s</table>"
FILES = {
    "a.pdf": (lambda: pdf("Status: Final", PageBreak(), Paragraph("Fees", STYLES["h1"]), Table(ROWS, 90)), {"page": 2, "heading": "Fees"}),
    "费用 表.DOCX": (word, {"heading": "Fees", "place": "table 1, row 3"}),
    "a.xlsx": (workbook, {"heading": "Fee table", "place": "sheet Fees, row 6"}),
    "a.html": (lambda: HTML % "".join(f"<tr><td>{'<td>'.join(r)}" for r in ROWS), {"heading": "Fees", "place": "#f, row 3"}),
    "a.csv": (lambda: "Fees;;\r\nStatus: Final;;\r\n\r\n" + "\r\n".join(map(";".join, ROWS)), {"heading": "Fees", "lines": (6, 6)}),
    "a.tsv": (lambda: ("Status: Final\n" + "\n".join(map("\t".join, ROWS))).encode("utf-16"), {"lines": (4, 4)}),
    "a.md": (lambda: "Status: Final\n\n|Class|Fee|Minimum|\n|-|-|-|\n|Gamma|0.3%|5000|", {"lines": (5, 5)}),
    "a.rst": (lambda: "Status: Final\n\n===== ==== =======\nClass Fee  Minimum\n===== ==== =======\nGamma 0.3% 5000\n===== ==== =======", {"lines": (6, 6)}),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
async def test_a_row_keeps_its_header_its_place_and_its_documents_status(search, name):
    make, locator = FILES[name]
    write(f"docs/{name}", make())
    (hit,) = await search("gamma")
    assert (hit.text, hit.document, hit.locator.model_dump(), hit.status) == (
        GAMMA,
        name,
        locator,
        "Final",
    )


async def test_json_and_json_lines(search):
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    write("docs/a.json", json.dumps({"funds": records}, indent=2))
    write("docs/b.jsonl", "\n".join(map(json.dumps, records)))
    hits = {hit.locator.within(hit.document): hit.text for hit in await search("gamma")}
    assert hits == {"a.json › $.funds[1]": f"funds › {GAMMA}", "b.jsonl:2": GAMMA}


async def test_a_sentence_stays_whole_across_lines_and_pages_of_a_pdf(search):
    write(
        "docs/a.pdf",
        pdf(
            "Some filler comes first. " * 9 + "Patients must not",
            PageBreak(),
            "lift weights. Rest.",
        ),
    )
    (hit,) = await search("weights")
    assert hit.text.endswith("first. Patients must not lift weights.") and "\n" not in hit.text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Fee 管理费为每年百分之一。", "gbk"), ("Fee 费用", "gb18030"), ("Fee 管理費為每年百分之一。", "big5"),
        ("Fee 遠端辦公須經主管批准。", "gbk"), ("Fee: the café’s résumé costs €5 – naïve.", "cp1252"),
        ("Fee für Größe.", "cp1252"), ("Fee 管理费。", "utf-16"), ("Fee is due.", "utf-16-le"), ("Fee 管理费。", "utf-8-sig"),
    ],
)  # fmt: skip
async def test_encodings(search, text, encoding):
    write("docs/a.TXT", text.encode(encoding))
    assert [hit.text for hit in await search("fee")] == [text]


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("scan.pdf", lambda: pdf(scan()), "OCR"),
        ("half.pdf", lambda: pdf("Cover.", PageBreak(), scan()), "without text: 2"),
        ("locked.pdf", lambda: pdf("Fee.", encrypt="secret"), "encrypted"),
        ("cut.pdf", lambda: b"%PDF-1.4 fee", "corrupt"),
        ("cut.docx", lambda: word()[:500], "corrupt"),
        ("old.doc", lambda: b"fee", "not supported"),
        ("deep.json", lambda: "[" * 99_999, "nested"),
        ("binary.txt", lambda: bytes(range(256)) * 9, ""),
        ("huge.txt", lambda: bytes(50_000_001), "over 50 MB"),
    ],
)
def test_a_file_that_cannot_be_read_is_warned_of_and_named_in_an_abstention(
    cli, monkeypatch, name, make, words
):
    monkeypatch.setattr("evigate.sources.documents.readers.scans.is_available", lambda: False)
    write("docs/fine.md", "Nothing.")
    write(f"docs/{name}", make())
    done = cli("ask", "What is the fee?", "--docs", "docs", "--judge", "quote", "--json")
    assert f"{name} was not read" in done.err and words in done.err
    assert f"may hold the answer:\n- {name}" in done.json()["text"]
    assert words in cli("index", "docs").out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("manifest.csv", "文件;状态;生效日期\nSub\\A.pdf;草稿;2026/3/1\n".encode("gbk")),
        ("manifest.toml", '["sub/*.pdf"]\nstatus = "草稿"\neffective = 2026-03-01'),
        (
            "manifest.toml",
            '[[files]]\nfile = "a.pdf"\nStatus = "草稿"\n"Valid from" = "1 March 2026"',
        ),
    ],
)
async def test_a_manifest_gives_metadata_and_its_edits_are_seen(search, name, text):
    write("docs/sub/a.pdf", pdf("The fee is low."))
    assert (await search("fee"))[0].admissible
    write(f"docs/{name}", text)
    (hit,) = await search("fee pdf")
    assert (hit.reason, bool(hit.effective_from)) == ("source_status_not_allowed", True)


def test_an_ambiguous_date_and_a_mistyped_name_get_a_message(cli):
    write("docs/a.md", "Effective: 01/02/2026\n\nThe fee is low.")
    write("docs/manifest.csv", "file,status\nb.md,draft")
    done = cli("ask", "fee?", "--docs", "docs", "--judge", "quote")
    assert "ABSTAIN" in done.out and "2026-01-02 or 2026-02-01" in done.out
    assert "b.md: the manifest names it" in done.err
    write("docs/manifest.csv", "file,effective\na.md,03/04/2026")
    one_clear_line(cli("index", "docs"), "line 2", "write the year first")


async def test_hidden_files_ignored_files_and_link_loops(search):
    for name in ("a.md", ".secret/b.md", "build/c.md", "sub/d.tmp.md", "sub/keep.tmp.md", "~$e.md"):
        write(f"docs/{name}", "The fee.")
    write("docs/.gitignore", "build/\n*.tmp.md\n")
    write("docs/sub/.gitignore", "!keep.tmp.md\n")
    os.symlink("..", "docs/sub/up")
    os.symlink("self", "docs/self")
    assert sorted(hit.document for hit in await search("fee")) == ["a.md", "sub/keep.tmp.md"]


def test_two_processes_index_a_read_only_folder_at_once():
    for number in range(200):
        write(f"docs/{number}.md", f"Fact number {number}.")
    before = sorted(Path("docs").iterdir())
    os.chmod("docs", stat.S_IRUSR | stat.S_IXUSR)
    reports = [
        json.loads(each.communicate()[0]) for each in [spawn("index", "docs") for _ in range(2)]
    ]
    os.chmod("docs", stat.S_IRWXU)

    assert reports[0] == reports[1] and reports[0]["docs"]["passages"] == 200
    assert sorted(Path("docs").iterdir()) == before
    assert len(evigate("ask", "177", "--docs", "docs", "--judge", "quote")["citations"]) == 1
    documents = [passage["document"] for passage in evigate("trace", "last")["evidence"]]
    assert documents.count("177.md") == 1
