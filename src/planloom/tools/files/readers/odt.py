"""OpenDocument text as Markdown, through odfdo."""

import re
from typing import Any

from planloom.tools.files.readers.base import Parts, comment, not_read
from planloom.tools.files.readers.opendocument import lines, opened

RENUMBERED = "[Numbered lists count 1, 2, 3 at each level here. The document may label them otherwise.]"
ACCEPTED = "[This document has tracked changes. They are shown as accepted.]"


def read(data: bytes) -> Parts:
    document = opened(data)
    body, notes = document.body, []
    for changes in body.get_elements("text:tracked-changes[*]"):
        changes.delete()
        notes.append(ACCEPTED)
    _spell_out(document)
    paragraphs = lines(body, "descendant::*[self::text:p or self::text:h][not(descendant::text:p)]")
    text = re.sub(r"\\([<>\[\]])", r"\1", document.to_markdown()).strip()
    if re.search(r"(?m)^ *\d+\. ", text) and body.get_elements("descendant::text:list"):
        notes.append(RENUMBERED)
    # The library passes over some containers, such as shapes and indexes.
    words = set(re.findall(r"[^\W_]+", text))
    if rest := [each for each in paragraphs if not words.issuperset(re.findall(r"[^\W_]+", each))]:
        notes += ["[Also in the document:]", *rest]
    yield None, "\n\n".join([text, *notes])
    if margins := list(filter(None, lines(document.styles.root, "office:master-styles//text:p"))):
        yield "headers and footers", "\n".join(dict.fromkeys(margins))


def _spell_out(document: Any) -> None:
    """Puts into the text what the library would drop or run together."""
    body = document.body
    for each in body.get_elements("descendant::office:annotation"):
        _replace(each, " " + comment(" ".join(lines(each)), each.creator))
    for each in body.get_elements("descendant::draw:frame[draw:image or draw:object][not(draw:text-box)]"):
        _replace(each, not_read("Picture or object", each.svg_description or each.svg_title))
    for span in body.get_elements("descendant::text:span[@text:style-name]"):
        style = document.get_style("text", span.style)
        position = ((style and style.get_properties("text")) or {}).get("style:text-position", "0")
        if not re.match(r"0\b", position) and span.inner_text.strip():
            tag = "sub" if position.startswith(("sub", "-")) else "sup"
            _replace(span, f"<{tag}>{span.inner_text}</{tag}>")


def _replace(element: Any, text: str) -> None:
    element.tail = text + (element.tail or "")
    element.delete()
