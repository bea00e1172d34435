"""An answer's text as Markdown. Words from documents stay words: they make no link or tag."""

from __future__ import annotations

import re

HEADING = re.compile(r"(?m)^[^\s\-\[|].{0,200}[:：]$(?=\n(?:- |\[1\] ))")


def as_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_<>#&~]|(?<=\])[(:]|!(?=\[)", r"\\\g<0>", text)
    listed = re.sub(r"(?m)^(?=\[\d+\] )", "- ", HEADING.sub(r"**\g<0>**\n", escaped))
    return re.sub(r"(?m)(?<=[^\n|])\n(?=[^\n\-|])", "  \n", listed) + "\n"
