"""Build documents for tests, and read them as the index does."""

import io

import docx
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from evigate.sources.documents import readers
from evigate.sources.documents.passages import passages_of

W = nsdecls("w", "m")


def passages(name, content):
    content = content.encode() if isinstance(content, str) else content
    return list(passages_of(readers.read(name, content), name))


def seen(name, content):
    return [part for passage in passages(name, content) for part in passage["text"].split("\n\n")]


def saved(file):
    buffer = io.BytesIO()
    file.save(buffer)
    return buffer.getvalue()


def word(*body, parts=()):
    file = docx.Document()
    for xml in body:
        file.element.body.sectPr.addprevious(parse_xml(xml.replace(">", f" {W}>", 1)))
    for kind, xml in parts:
        relation = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
        for name in [name for name, old in file.part.rels.items() if old.reltype == relation]:
            del file.part.rels[name]
        blob = f"<w:{kind} {W}>{xml}</w:{kind}>".encode()
        file.part.relate_to(
            Part(PackURI(f"/word/{kind}9.xml"), "application/xml", blob, file.part.package),
            relation,
        )
    return saved(file)


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, look=""):
    return f"<w:p><w:pPr>{look}</w:pPr>{''.join(x if x.startswith('<') else run(x) for x in runs)}</w:p>"
