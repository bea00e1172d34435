"""A restricted passage reaches only its groups, and anyone else learns nothing of it."""

import json
import sys
from pathlib import Path

import docx
import openpyxl
import pytest
from built_files import saved
from loops import EVERY_WAY
from provider import calls
from support import one_clear_line, write

from evigate import Agent, Config, Passage
from evigate.testing import ScriptedJudge, ScriptedModel

SECRET, OPEN = "The bonus is 9,000 euros.", "The bonus is paid in March."
ASKED = "What is the bonus?"


def in_word(header="", first=""):
    file = docx.Document()
    file.sections[0].header.paragraphs[0].text = header
    file.add_paragraph(first), file.add_paragraph(SECRET)
    return saved(file)


def with_a_hidden_column():
    book = openpyxl.Workbook()
    for row in ["topic", "text", "restricted_to"], ["date", OPEN], ["pay", SECRET, "hr"]:
        book.active.append(row)
    book.active.column_dimensions["C"].hidden = True
    return saved(book)


def served(*groups):
    config = Config.from_dict(
        {"sources": {"d": {"type": "documents", "path": "docs", "search": "words"}}}
    )
    with Agent(config, judge="quote") as agent:
        return "9,000" in str(agent.search_sync("bonus", groups=groups))


WAYS = {
    "front matter": {"a.md": f"---\nrestricted_to: [hr, Legal]\n---\n{SECRET}"},
    "a list": {"a.md": f"---\nrestricted_to:\n  - hr\n  - legal\n---\n{SECRET}"},
    "a slip": {"a.md": f"---\nrestriced_to: hr\n---\n{SECRET}"},
    "a line": {"a.txt": f"Restricted to: HR; legal\n\n{SECRET}"},
    "html": {"a.html": f'<meta name="restricted-to" content="hr"><p>{SECRET}'},
    "word": {"a.docx": lambda: in_word(first="Restricted to: hr")},
    "a page header": {"a.docx": lambda: in_word(header="Restricted to: hr")},
    "mail": {"a.eml": f"Subject: Pay\nRestricted-To: hr\n\n{SECRET}"},
    "a record": {"a.json": json.dumps([{"restricted_to": ["hr"], "pay": {"text": SECRET}}])},
    "a row": {"a.csv": f'topic,text,restricted_to\npay,"{SECRET}",hr\ndate,{OPEN},\n'},
    "a row that is too long": {
        "a.csv": f'text,restricted_to\n{OPEN},\n"{SECRET}",hr,\n"{SECRET}",hr,x\nEnd.,\n'
    },
    "a hidden column": {"a.xlsx": with_a_hidden_column},
    "a manifest": {"hr/a.md": SECRET, "manifest.csv": "file,restricted_to\nhr/*,hr\nb.md,\n"},
    "a manifest in TOML": {"a.md": SECRET, "manifest.toml": '["a.md"]\nrestricted_to = ["hr"]'},
}


@pytest.mark.parametrize("files", WAYS.values(), ids=WAYS)
def test_each_way_to_restrict(files):
    for name, content in (files | {"b.md": OPEN}).items():
        write(f"docs/{name}", content() if callable(content) else content)
    assert [served(), served("sales"), served("sales", "HR")] == [False, False, True]


@pytest.mark.parametrize("suffix", ["csv", "md", "html"])
@pytest.mark.parametrize(
    "rows",
    [
        [["Restricted to", "Fact"], ["hr", SECRET], ["", OPEN]],
        [["Pay", "Who", "More"], ["Fact", "Restricted to", "Year"], [SECRET, "hr", "x"], [OPEN, "", "y"]],
        [["Fact", "Restricted to (groups)", "Year"], [SECRET, "hr", "2026"], [OPEN, "", "2026"]],
        [["Fact", SECRET, OPEN], ["Restricted to", "hr", ""], ["Year", "2026", "2027"]],
    ],
    ids=["first column", "second header", "with a remark", "turned"],
)  # fmt: skip
def test_no_layout_of_a_table_loses_its_restriction(rows, suffix):
    cells = {"csv": '"{}",', "md": "| {} ", "html": "<td>{}</td>"}[suffix]
    lines = ["".join(map(cells.format, row)).rstrip(",") for row in rows]
    if suffix == "md":
        lines.insert(1, "|---" * len(rows[0]))
    table = "\n".join(lines)
    write("docs/b.md", OPEN)
    write(
        f"docs/a.{suffix}",
        f"<table><tr>{'<tr>'.join(lines)}</table>" if suffix == "html" else table,
    )
    assert not served()


def test_a_manifest_and_a_document_must_both_admit_the_asker():
    write("docs/a.md", f"---\nrestricted_to: hr\n---\n{SECRET}")
    write("docs/manifest.csv", "file,restricted_to\n*,staff\n")
    assert [served("staff"), served("hr"), served("hr", "staff")] == [False, False, True]


@pytest.mark.parametrize("value", ["", "[]", "{team: hr}", "[[hr]]", "[hr", "hr (and legal)", "*"])
def test_a_value_that_cannot_be_read_admits_nobody_and_the_operator_is_told(cli, value):
    write("docs/a.md", f"---\ntitle: Pay\nrestricted_to: {value}\n---\n{SECRET}")
    assert not served("hr") and not served()
    assert "a.md: its restricted_to cannot be read" in cli("index", "docs", "--words-only").out
    one_clear_line(cli("ask", ASKED, "--docs", "docs", "--group", "(nobody)"), "is no group")


def without_ids(result):
    shown = json.dumps({key: result[key] for key in result if key not in ("head", "usage")})
    return shown.replace(result["run_id"], "").replace(result["run_id"][-6:], "")


@pytest.mark.parametrize("question", [ASKED, "When is the bonus paid?", "Who gets a company car?"])
def test_the_asker_gets_the_same_as_if_they_were_not_there(cli, question):
    write("docs/open.md", OPEN)
    before = cli("ask", question, "--docs", "docs", "--json").json()
    for number in range(30):  # enough to crowd out the rest, and to disagree with it
        text = f"{SECRET} The bonus is paid in June. Grade {number} gets a company car."
        write(
            f"docs/pay{number}.md", f"Restricted to: hr\nStatus: {'draft' * (number % 2)}\n\n{text}"
        )
    (
        write("docs/broken.pdf", "no PDF"),
        write("docs/manifest.csv", "file,restricted_to\nbroken.pdf,hr"),
    )
    after = cli("ask", question, "--docs", "docs", "--json")
    assert without_ids(after.json()) == without_ids(before) and "broken" not in after.err
    traced = cli("trace", "last").out
    assert "restricted to hr" in traced and "pay" not in traced.replace("paid", "")
    assert cli("replay", "last").status == 0
    assert "pay" in cli("ask", question, "--docs", "docs", "--group", "hr").out


ROWS = f'topic,text,restricted_to\ndate,{OPEN},\npay,"{SECRET}",hr\nform,Ask for the form.,\n'


def test_it_is_not_among_the_neighbours_that_a_model_reads(provider, store):
    write("docs/a.csv", ROWS)
    provider.replies = [calls(("report", {"quotations": []}))]
    planner = ScriptedModel(
        ("open_gap", {"question": ASKED, "kind": "external_knowledge", "rationale": "Asked."}),
        [
            ("acquire", {"gap": "G1", "source": "docs", "query": "March"}),
            ("read", {"evidence": "{E1.1}"}),
        ],
        ("conclude", {}),
    )
    for options in {"judge": "openai:mock"}, {"model": planner, "judge": ScriptedJudge()}:
        with Agent(docs="docs", store=store, **options) as agent:
            agent.ask_sync(ASKED)
    for read in str(provider.requests), str(planner.prompts):
        assert "Ask for the form." in read and "9,000" not in read


def test_an_earlier_answer_is_not_carried_to_someone_outside_its_groups(agent):
    planner = ScriptedModel(("conclude", {}))
    source = {"guide": [{"text": SECRET, "restricted_to": "hr"}]}
    first = agent("local", judge="quote", sources=source).ask_sync(
        ASKED, conversation="c", groups=["hr"]
    )
    agent(planner, judge="quote", sources=source).ask_sync("And that again?", conversation="c")
    assert SECRET in first.text and "9,000" not in str(planner.prompts)


def test_a_python_source_is_asked_for_more_or_is_told_the_groups(agent):
    hits = [*(Passage(text=f"{SECRET} {n}", restricted_to=["hr"]) for n in range(40)), OPEN]
    told = []

    def knows_groups(query, top_k, groups):
        told.append(groups)
        return hits[:top_k]

    def found(function, *groups):
        source = {"guide": {"type": "python", "function": function}}
        return agent("local", judge="quote", sources=source).search_sync("bonus", groups=groups)

    assert [hit.excerpt for hit in found(lambda query, top_k: hits[:top_k])] == [OPEN]
    assert (found(knows_groups, "Sales"), told) == ([], [["sales"]])
    assert len(found(knows_groups, "hr")) == 5


def test_an_mcp_source_marks_its_hits_the_same_way(agent):
    hits = {"results": [{"text": SECRET, "metadata": {"restricted_to": ["hr"]}}, {"text": OPEN}]}
    server = f"""
from mcp.server.mcpserver import MCPServer
server = MCPServer("wiki")
server.tool(name="find")(lambda query: {json.dumps(hits)!r})
server.run()
"""
    command = [sys.executable, str(Path(write("wiki.py", server)).absolute())]
    made = agent(
        "local", judge="quote", sources={"w": {"type": "mcp", "tool": "find", "command": command}}
    )
    assert [hit.excerpt for hit in made.search_sync("bonus")] == [OPEN]
    assert [hit.excerpt for hit in made.search_sync("bonus", groups=["hr"])] == [SECRET, OPEN]


@pytest.mark.parametrize(
    ("way", "groups"),  # a gateway's caller has the groups of their token
    [
        (way, groups)
        for way in EVERY_WAY
        for groups in ([], ["hr"])
        if (way, groups) != ("gateway", ["hr"])
    ],
)
def test_a_guarded_agent_is_not_shown_it(way, groups, runtime, store):
    options = {"sources": ["look"], "store": store, "config": {"agent": {"judge": "quote"}}}
    player = EVERY_WAY[way]("", ["look"], options | ({"groups": lambda: groups} if groups else {}))
    hits = json.dumps([{"text": SECRET, "restricted_to": "hr"}, {"text": OPEN}])
    player.turn(ASKED, [("look", {}, hits)], OPEN)
    assert ("9,000" in str(player.prompts), player.ran) == (bool(groups), ["look"])
