"""A download as text: a page's main text, a document's, or plain text as it is."""

import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

import trafilatura
from trafilatura.utils import decode_file

from planloom.common.concurrency import in_thread
from planloom.errors import ToolError
from planloom.tools.files.documents import Part, load_document
from planloom.tools.web.download import Download

OFFICE = "application/vnd.openxmlformats-officedocument."
DOCUMENT_TYPES = {
    "application/pdf": ".pdf",
    OFFICE + "wordprocessingml.document": ".docx",
    OFFICE + "spreadsheetml.sheet": ".xlsx",
    OFFICE + "presentationml.presentation": ".pptx",
}
UNLABELLED = "application/octet-stream"
MAX_HTML_BYTES = 5_000_000  # finding the main text cannot be interrupted, so its input is bounded


class Readable(NamedTuple):
    title: str | None
    parts: list[Part]


async def extract(download: Download) -> Readable:
    kind, body = download.media_type, download.body
    if suffix := _document_suffix(download):
        return Readable(None, await _document(download, suffix))
    if "html" in kind or (kind == UNLABELLED and body.lstrip().startswith(b"<")):
        return await in_thread(_page, download)
    if kind.startswith("text/") or kind.endswith(("json", "xml", "yaml", "javascript")):
        return Readable(None, [Part(None, await in_thread(_decode, download))])
    raise ToolError(f"{download.url} is {kind}. web_fetch reads pages, text, PDF and Office documents.")


def _document_suffix(download: Download) -> str | None:
    """Servers often send documents under a wrong type, or none."""
    if download.body.startswith(b"%PDF-"):
        return ".pdf"
    named = PurePosixPath(urlsplit(download.url).path).suffix.lower()
    if download.body.startswith(b"PK\x03\x04") and named in DOCUMENT_TYPES.values():
        return named
    return DOCUMENT_TYPES.get(download.media_type)


async def _document(download: Download, suffix: str) -> list[Part]:
    with tempfile.TemporaryDirectory(prefix="planloom-") as folder:
        file = Path(folder, f"download{suffix}")
        file.write_bytes(download.body)
        try:
            return await load_document(file)
        except ToolError as error:
            raise ToolError(f"{download.url}: {error}") from None


def _page(download: Download) -> Readable:
    if len(download.body) > MAX_HTML_BYTES:
        raise ToolError(f"{download.url} is larger than the limit of {MAX_HTML_BYTES / 1e6:g} MB for a page.")
    html = _decode(download)
    # The parser takes a bare fragment for something other than HTML.
    tree = trafilatura.load_html(html if "<html" in html.lower() else f"<html><body>{html}</body></html>")
    if tree is not None:
        title = " ".join((tree.findtext(".//title") or "").split())[:200]
        tree.make_links_absolute(download.url, handle_failures="discard")
        text = trafilatura.extract(
            tree, download.url, output_format="markdown", include_links=True, favor_recall=True
        )
        if text := text or trafilatura.html2txt(tree):
            return Readable(title or None, [Part(None, text)])
    raise ToolError(f"{download.url} has no text. It may need JavaScript, which web_fetch does not run.")


def _decode(download: Download) -> str:
    with suppress(LookupError, UnicodeError):
        if download.charset:
            return download.body.decode(download.charset)
    return decode_file(download.body)
