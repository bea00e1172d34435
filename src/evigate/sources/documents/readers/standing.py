"""A document's status where no field gives it: in a banner, a title, a page header or a watermark."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePath

from evigate.sources.documents.document import Document
from evigate.sources.documents.readers.header import fields_in
from evigate.sources.metadata import standard_metadata
from evigate.sources.status import out_of_force

LONGEST_BANNER = 160
# Fewer words than a status field may hold: "pending" or "expired" can be what a page is about.
_MARK = (
    r"(?:(?:working|final|first|second|third|revised|rough|discussion|consultation|confidential"
    r"|internal) )?draft|superseded|withdrawn|obsolete"
    r"|do not use|not (?:yet )?approved|unapproved|no longer (?:valid"
    r"|in force|in effect)|work in progress|deprecated|archived"
    r"|entwurf|ungültig|brouillon|borrador|bozza|rascunho|черновик|utkast|초안|下書き|ドラフト"
    r"|(?:第.[次轮版]|修[订改]|公开)?(?:草案|草稿|初稿|征求意见稿|徵求意見稿|讨论稿|送审稿)"
    r"|已?作废|已?废止|已失效"
)
_QUALIFIER = (
    r"for (?:\w+ )?(?:review|discussion|comments?|approval|consultation)"
    r"|only|copy|version|v?\d[\d./-]*|confidential|internal"
    r"|by\b.*|on\b.*|not for\b.*|do not\b.*|subject to\b.*|pending\b.*"
    r"|awaiting\b.*|(?:nicht|non|no|not)\b.*|[仅未请勿待内].*"
)
_BANNER = re.compile(
    rf"(?i)\W*(?:(?:note|warning|notice|important|confidential|注意)\W+)?"
    rf"(?:this (?:\w+ )?(?:is|has been|was) (?:still |now )?(?:an? )?|本(?:文件|文档|办法|制度|规定)[为是]?)?"
    rf"(?P<mark>{_MARK})(?:\W*(?:{_MARK}|{_QUALIFIER}))*(?:\W*|(?: ?[–—:：,，.。]| - | and ).*)"
)
_IN_TITLE = re.compile(
    rf"[(\[（【](?P<bracketed>(?i:{_MARK}))(?: ?(?i:{_QUALIFIER}))?[)\]）】]"
    rf"|(?:^|[–—|:：_]|- ) ?(?P<apart>(?i:{_MARK}))(?: v?\d[\d.]*)? ?(?:$|[–—|:：_]| -)"
    r"|(?<![^\W_])(?P<capitals>DRAFT|SUPERSEDED|WITHDRAWN|OBSOLETE)(?![^\W_])"
    r"|^(?P<leading>Draft) (?i:(?:\w+ ){0,3}(?:policy|agreement|contract"
    r"|procedure|guidelines?|proposal|regulations?|minutes))\b"
    r"|(?P<closing>征求意见稿|讨论稿|送审稿|草案)$"
)


def note_status(document: Document, name: str) -> None:
    """A mark on every page outweighs a field, which a template may have left. A title does not."""
    given = document.metadata.get("status")
    if given and out_of_force(given):
        return
    for place, text in document.margins.items():
        for line in re.split(r"\n|\t| \| |; |  +", text):
            found = (
                standard_metadata(fields_in(line) or {}).get("status")
                or _banner(line)
                or _in_title(line)
            )
            if found and (out_of_force(found) or not document.metadata.get("status")):
                document.metadata["status"], document.status_from = found, place
                if out_of_force(found):
                    return
    if not document.metadata.get("status"):
        for place, found in _at_the_top(document, name):
            if found:
                document.metadata["status"], document.status_from = found, place
                return


def _at_the_top(document: Document, name: str) -> Iterator[tuple[str, str | None]]:
    blocks = [block for block in document.blocks[:6] if block.text.strip()]
    for at, block in enumerate(blocks[:4]):
        if block.kind in ("row", "code", "list") or (
            at and len(blocks[at - 1].text) > 2 * LONGEST_BANNER
        ):
            break
        lines = block.text.split("\n")
        is_title = at == 0 and len(lines[0]) < 100 and not lines[0].endswith((".", "。"))
        # Under a title, a heading such as "Withdrawn" names a section.
        if at == 0 or block.kind != "heading" or block.text.isupper() or lines[0][0] in "(（[【":
            yield from (("a banner", _banner(line)) for line in lines[:3])
        yield "the title", _in_title(lines[0]) if is_title else None
    yield "the title", _in_title(document.metadata.get("title", ""))
    stem = PurePath(name).stem
    yield (
        "the file's name",
        _in_title(stem) if re.search(r"[(\[（【]|[A-Z]{5}|稿|草案", stem) else None,
    )


def _banner(line: str) -> str | None:
    closed = re.sub(r"(?<=\b\w) (?=\w\b)", "", line.strip())  # D R A F T
    found = _BANNER.fullmatch(closed) if len(closed) <= LONGEST_BANNER else None
    return found["mark"] if found else None


def _in_title(title: str) -> str | None:
    found = _IN_TITLE.search(title[:200].strip())
    # In a title that is all in capitals, capitals mark nothing: DRAFT BEER.
    is_shouted = found and found["capitals"] and title.isupper()
    return next(filter(None, found.groups())) if found and not is_shouted else None
