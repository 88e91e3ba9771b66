"""EPUB books: each file of the reading order is a web page."""

import posixpath
from urllib.parse import unquote

from planloom.tools.files.readers.base import DocumentError, Parts
from planloom.tools.files.readers.html import markdown
from planloom.tools.files.readers.ooxml import Package

LOCKS = "meta-inf/encryption.xml"  # it may list only fonts


def read(data: bytes) -> Parts:
    package = Package(data)
    index = package.xml("meta-inf/container.xml").find(".//{*}rootfile").get("full-path").lower()
    book, folder = package.xml(index), posixpath.dirname(index)
    files = {item.get("id"): item.get("href") for item in book.iterfind("{*}manifest/{*}item")}
    locks = package.xml(LOCKS).iter("{*}CipherReference") if LOCKS in package.names else ()
    locked = {unquote(each.get("URI")).lower() for each in locks}
    for number, entry in enumerate(book.iterfind("{*}spine/{*}itemref"), 1):
        file = posixpath.normpath(posixpath.join(folder, unquote(files[entry.get("idref")]))).lower()
        if file in locked:
            raise DocumentError("is copy-protected (DRM). Use a copy without that.")
        yield f"section {number}", markdown(package.open(file).read())
