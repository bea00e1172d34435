"""One message (.eml) or a mailbox (.mbox). Each stands under its subject, sender and date."""

from __future__ import annotations

import email
import email.policy
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from email.message import EmailMessage

from evigate.sources.documents.document import Block, Document, Unreadable, read_or_marked
from evigate.sources.documents.readers import plain, web
from evigate.sources.encoding import decode
from evigate.sources.metadata import standard_metadata

_NEXT_MESSAGE = re.compile(rb"(?m)(?:\A|(?<=\n\n)|(?<=\n\r\n))From \S*.*\n(?=[\w-]+:)")
# What a reply quotes is someone else's, and often what it corrects.
_QUOTED = re.compile(r"(?m)^(?:>.*|On .{5,120} wrote:|在.{5,80}写道[:：])$")
_ORIGINAL = re.compile(r"(?m)^(?:-{2,} ?(?:Original Message|原始邮件) ?-{2,}|From: .*\nSent: )")


def read(content: bytes) -> Document:
    parts = [
        part for part in _NEXT_MESSAGE.split(content.removeprefix(b"\xef\xbb\xbf")) if part.strip()
    ]
    messages = [email.message_from_bytes(part, policy=email.policy.default) for part in parts]
    if not any(message["from"] or message["subject"] for message in messages):
        raise Unreadable("it holds no mail; save the message as .eml")
    document = Document(
        [
            replace(
                block,
                metadata=standard_metadata(
                    {"restricted_to": message["Restricted-To"] and str(message["Restricted-To"])}
                ),
            )
            for number, message in enumerate(messages, 1)
            for block in read_or_marked(_blocks(message, f"message {number}"), f"message {number}")
        ]
    )
    attached = [
        x.get_filename() or x.get_content_type()
        for message in messages
        for x in message.iter_attachments()
    ]
    if attached:
        document.unread = (
            f"its attachments are left out ({', '.join(attached[:5])}); save them beside it"
        )
    if len(messages) > 1:  # or else the first subject would be the title of them all
        document.metadata["title"] = "Mail"
    elif messages[0].get("X-Unsent") == "1":
        document.metadata["status"], document.status_from = "Draft", "its headers"
    return document


def _blocks(message: EmailMessage, place: str) -> Iterator[Block]:
    sent = getattr(message["date"], "datetime", None)
    who = ", ".join(
        filter(
            None,
            [place, message["from"] and f"from {message['from']}", sent and f"{sent:%Y-%m-%d}"],
        )
    )
    yield Block("heading", str(message["subject"] or place), 1)
    if (body := message.get_body(("html", "plain"))) is None:
        return
    if body.get_content_charset() in (
        "gb2312",
        "gbk",
    ):  # mail programs name these, and write GB18030
        body.set_param("charset", "gb18030")
    raw = None if body.get_content_charset() else body.get_payload(decode=True)
    text = (decode(raw) if isinstance(raw, bytes) else body.get_content()).replace("\r\n", "\n")
    is_reply = re.match("(?i)re:|回复|答复", message["subject"] or "")
    if body.get_content_subtype() == "html":
        shown = web.blocks_of(text, unseen="blockquote")
        own = itertools.takewhile(lambda x: not (is_reply and _ORIGINAL.match(x.text)), shown)
        found = [block for block in own if not _QUOTED.fullmatch(block.text)]
    else:
        text = re.sub("(?m)^>(?=From )", "", text)
        found = plain.blocks_of(_QUOTED.sub("", _ORIGINAL.split(text)[0] if is_reply else text))
    yield from (replace(x, line=None, place=who, level=x.level + 2) for x in found)
