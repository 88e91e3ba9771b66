"""EPUB books: each file of the reading order is a web page."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from planloom.tools.files.readers.base import DocumentError, Parts
from planloom.tools.files.readers.html import markdown
from planloom.tools.files.readers.ooxml import Package

LOCKS = "meta-inf/encryption.xml"  # it may list only fonts
CLASS_RULE = re.compile(r"\.([\w-]{1,99})\s{0,9}\{([^{}]*)\}")
SHIFTS = {
    "sup": re.compile(r"vertical-align:\s*super|(?<![\w-])top:\s*-0?\.[2-9]"),
    "sub": re.compile(r"vertical-align:\s*sub|(?<![\w-])top:\s*0?\.[2-9]"),
}


def read(data: bytes) -> Parts:
    package = Package(data)
    index = package.xml("meta-inf/container.xml").find(".//{*}rootfile").get("full-path").lower()
    book, folder = package.xml(index), posixpath.dirname(index)
    files = {item.get("id"): item.get("href") for item in book.iterfind("{*}manifest/{*}item")}
    locks = package.xml(LOCKS).iter("{*}CipherReference") if LOCKS in package.names else ()
    locked = {unquote(each.get("URI")).lower() for each in locks}
    tags = dict(_shifted_classes(package))
    for number, entry in enumerate(book.iterfind("{*}spine/{*}itemref"), 1):
        file = posixpath.normpath(posixpath.join(folder, unquote(files[entry.get("idref")]))).lower()
        if file in locked:
            raise DocumentError("is copy-protected (DRM). Use a copy without that.")
        yield f"section {number}", markdown(package.open(file).read(), tags)


def _shifted_classes(package: Package) -> Iterator[tuple[str, str]]:
    """Books often raise an exponent by a style sheet, and `10` and `5` must not become `105`."""
    for file in (file for file in package.names if file.endswith(".css")):
        for name, rule in CLASS_RULE.findall(package.open(file).read().decode(errors="replace")):
            yield from ((name, tag) for tag, shift in SHIFTS.items() if shift.search(rule))
