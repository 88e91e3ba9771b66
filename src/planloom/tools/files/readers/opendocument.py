"""What OpenDocument text and spreadsheets share."""

import io
from typing import Any

from odfdo import Document

from planloom.tools.files.readers.base import ENCRYPTED, DocumentError
from planloom.tools.files.readers.ooxml import Package


def opened(data: bytes) -> Any:
    if b"encryption-data" in Package(data).open("meta-inf/manifest.xml").read():
        raise DocumentError(ENCRYPTED)
    return Document(io.BytesIO(data))


def lines(element: Any, path: str = "descendant::text:p | descendant::text:h") -> list[str]:
    return [paragraph.inner_text for paragraph in element.get_elements(path)]


def take_comments(element: Any) -> list[tuple[str, str | None]]:
    """Removes them, and gives each one's text and author."""
    found = element.get_elements("descendant::office:annotation")
    comments = [(" ".join(lines(each)), each.creator) for each in found]
    for each in found:
        each.delete()
    return comments
