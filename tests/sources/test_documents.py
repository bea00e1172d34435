import pytest
from support import write


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.md", "---\nStatus: Draft\nversion: 1.10\n---\n"),
        ("a.md", "---\ntitle: Fees: new\nstatus: Draft\nversion: 1.10\n---\n"),
        ("a.md", '+++\ndraft = true\nversion = "1.10"\n+++\n'),
        ("a.md", "# Fees\n\n**Status:** Draft  \n**Version:** 1.10\n"),
        ("a.md", "# Fees\n\n- Status: Draft\n- Version: 1.10\n"),
        ("a.md", "# Fees\n\nVersion: 1.10 | Status: Draft\n"),
        ("a.md", "# Fees\n\n| Key | Value |\n|--|--|\n| Version | 1.10 |\n| Status | Draft |\n"),
        ("a.rst", "Author: Ann,\n        Bo\nStatus: Draft\nVersion: 1.10\n"),
        ("a.rst", "Fees\n====\n\n:Status: Draft\n:Version: 1.10\n"),
        ("a.txt", "费用说明\n狀態：草稿\n版本：1.10\n"),
        ("a.txt", "Fees\n\nSTATUS: DRAFT\r\nVERSION: 1.10\r\n"),
    ],
)
async def test_metadata_in_its_usual_forms(search, name, header):
    write(f"docs/{name}", header + "\nThe custody charge is waived.\n")
    (hit,) = await search("custody charge")
    assert (hit.version, hit.reason) == ("1.10", "source_status_not_allowed")


async def test_a_passage_knows_its_headings_and_lines_and_is_unwrapped(search):
    write(
        "docs/a.rst",
        "Guide\n=====\n\nIntro.\n\nLimits\n------\n\nNever lift\nheavy weights.\n\n.. a comment\n",
    )
    (hit,) = await search("lifting")
    assert (hit.text, hit.locator.heading, hit.locator.lines) == (
        "Never lift heavy weights.",
        "Guide › Limits",
        (9, 10),
    )


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("See KubePodCrashLooping.", "pod crash loop"),
        ("The pod is crash looping.", "KubePodCrashLooping"),
        ("本基金的管理费\n按日计提。", "管理费是多少"),
        ("遠端辦公須經主管批准。", "远端办公"),
    ],
)
async def test_what_a_query_finds(search, text, query):
    write("docs/a.md", text)
    write("docs/b.md", "Something else. 其他内容。")
    assert [hit.document for hit in await search(query)] == ["a.md"]


async def test_drafts_cannot_crowd_out_what_is_allowed_and_syntax_widens_nothing(search):
    for number in range(60):
        write(f"docs/{number}.md", "Status: draft\n\nFee fee fee.")
    write("docs/real.md", "After many other words there is a fee.")
    hits = await search("fee OR status:draft *")
    assert [hit.admissible for hit in hits] == [False] * 5 + [True]


async def test_an_edit_a_rename_and_a_deletion_are_seen_by_the_next_question(search):
    write("docs/other.md", "Nothing.")
    file = write("docs/a.md", "The fee is 10.")
    before = await search("fee")
    write(file, "The fee is 20.")
    assert [hit.text for hit in await search("fee")] == ["The fee is 20."]
    file = file.rename("docs/b.md")
    (after,) = await search("fee")
    assert after.document == "b.md" and after.snapshot != before[0].snapshot
    file.unlink()
    assert await search("fee") == []


async def test_an_empty_corpus_is_a_cause_of_its_own(search):
    write("docs/a.md", "")
    await search("fee")
    assert (search.attempt.outcome, search.attempt.cause) == ("no_result", "empty_corpus")
