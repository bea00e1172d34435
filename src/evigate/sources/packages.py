"""Office files are zip archives of XML parts. Their libraries refuse some that Office opens."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from urllib.parse import unquote
from xml.etree import ElementTree

MAX_UNPACKED_BYTES = 400_000_000
OLE, ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/([\w/]+)")
_RENAMED = {
    b"extendedProperties": b"extended-properties",
    b"customProperties": b"custom-properties",
}


def check_package(content: bytes) -> None:
    """Refuse what is encrypted, is no archive, or is too large: a small one can unpack to any size."""
    if content.startswith(OLE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise ValueError("it is encrypted; save a copy without a password")
        return
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile:
        raise ValueError("it is corrupt, or not the kind of file that its name says") from None
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; split it")


def in_usual_form(content: bytes) -> io.BytesIO:
    """Give a package with Strict Open XML's names made the usual ones, and no link to a lost part."""
    check_package(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = dict.fromkeys(archive.namelist())
        links = {name: archive.read(name) for name in names if name.endswith(".rels")}
        is_strict = any(map(_STRICT.search, links.values()))
        mended = {name: _without_lost(name, xml, names) for name, xml in links.items()}
        if mended == links and not is_strict:
            return io.BytesIO(content)
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as written:
            for name in names:
                part = mended.get(name) or archive.read(name)
                is_renamed = is_strict and name.endswith((".xml", ".rels"))
                written.writestr(name, _STRICT.sub(_usual_name, part) if is_renamed else part)
    return copy


def _usual_name(strict: re.Match[bytes]) -> bytes:
    rest = b"/".join(_RENAMED.get(word, word) for word in strict[2].split(b"/"))
    return b"http://schemas.openxmlformats.org/%s/2006/%s" % (strict[1], rest)


def _without_lost(name: str, xml: bytes, names: dict[str, None]) -> bytes:
    root, folder = ElementTree.fromstring(xml), posixpath.dirname(posixpath.dirname(name))

    def is_lost(link: ElementTree.Element) -> bool:
        target = posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
        return link.get("TargetMode") != "External" and names.keys().isdisjoint(
            [target, unquote(target)]
        )

    if not (lost := list(filter(is_lost, root))):
        return xml
    for link in lost:
        root.remove(link)
    return bytes(ElementTree.tostring(root))


def custom_properties(content: bytes) -> dict[str, str]:
    """Give the properties that someone has added to an Office file. Any other file has none."""
    if not (content.startswith(ZIP) and b"docProps/custom.xml" in content):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        root = ElementTree.fromstring(archive.read("docProps/custom.xml"))
    return {entry.get("name", ""): "".join(entry.itertext()) for entry in root}
