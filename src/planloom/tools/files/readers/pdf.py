"""PDF files through PDFium: each page's text, form fields and comments.

pdfplumber's layout takes some fifty times as long, so positions come from PDFium too, a word at a time.
"""

import ctypes
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from planloom.tools.files.readers.base import (
    DRAWN,
    ENCRYPTED,
    SCANNED,
    DocumentError,
    Parts,
    Scan,
    box,
    check_length,
    comment,
    not_read,
)
from planloom.tools.files.readers.pdf_layout import Cell, Line, arrange, render
from planloom.tools.files.readers.pdf_text import PageText

GARBLED = "[Some letters on this page cannot be told from its fonts. OCR would read them.]"
DYNAMIC_FORM = "[This is a dynamic (XFA) form, and its fields were not read. Print it to PDF first.]"
STAMP_CHARS = 200  # scanning programs add a line of their own, or a date
NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\ufffd]")
MARKS = {
    raw.FPDF_ANNOT_STAMP: "Stamp",
    raw.FPDF_ANNOT_INK: "Handwriting",
    raw.FPDF_ANNOT_FILEATTACHMENT: "Attachment",
}
MARKED_TEXT = {raw.FPDF_ANNOT_STRIKEOUT: "Struck out", raw.FPDF_ANNOT_HIGHLIGHT: "Highlighted"}
# A page may have an object for each letter. Plain addresses are much quicker than pypdfium2's typed pointers.
PAGE_OBJECT = ctypes.cast(
    raw.FPDFPage_GetObject, ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)
)
OBJECT_KIND = ctypes.cast(raw.FPDFPageObj_GetType, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p))


def read(data: bytes) -> Parts:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise DocumentError(ENCRYPTED) from None
        raise
    document.init_forms()
    pages, scans, characters = [], set(), 0
    for page in document:
        text = PageText(page.get_textpage())
        fields, notes = _annotations(document, page, text)
        blocks = {
            turns: arrange(lines, fields if turns == text.turns else [])
            for turns, lines in text.lines().items()
        }
        notes += _missing(page, text.text)
        pages.append((blocks, notes))
        if {SCANNED, DRAWN, GARBLED} & set(notes) or (len(text.text) < STAMP_CHARS and _is_covered(page)):
            scans.add(len(pages))
        check_length(characters := characters + len(text.text))
        page.close()
    if not any(any(blocks.values()) or notes for blocks, notes in pages):
        raise DocumentError("is blank: its pages hold neither text nor scanned pictures.")
    pages[0][1].extend(_about(document))
    # One margin for all pages keeps a table's columns in place from page to page.
    margins = [
        min((row[0].left for blocks, _ in pages for row in blocks.get(turns, ()) if row[1:]), default=0)
        for turns in range(4)
    ]
    for number, (blocks, notes) in enumerate(pages, 1):
        lines = (line for turns, rows in blocks.items() for line in render(rows, margins[turns]))
        shown = "\n".join([*lines, *notes])
        yield f"page {number}", Scan(shown) if number in scans else shown


def _is_covered(page: Any) -> bool:
    """Whether pictures take up over half of it."""
    boxes = [each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > page.get_width() * page.get_height() / 2)


def _about(document: Any) -> Iterator[str]:
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        yield DYNAMIC_FORM
    for index in range(document.count_attachments()):
        yield not_read("Attachment", document.get_attachment(index).get_name())


def _missing(page: Any, text: str) -> Iterator[str]:
    kinds = _object_kinds(page)
    pictures = kinds[raw.FPDF_PAGEOBJ_IMAGE]
    if not text.strip():
        yield from [SCANNED] if pictures else [DRAWN] if kinds else []
    elif pictures:
        yield not_read("Picture" if pictures == 1 else f"{pictures} pictures")
    if len(NO_LETTER.findall(text)) > len(text) / 20:
        yield GARBLED


def _object_kinds(page: Any) -> Counter[int]:
    """With the objects inside its forms."""
    address = ctypes.cast(page.raw, ctypes.c_void_p)
    objects = [PAGE_OBJECT(address, index) for index in range(raw.FPDFPage_CountObjects(page.raw))]
    kinds = Counter(map(OBJECT_KIND, objects))
    if raw.FPDF_PAGEOBJ_FORM in kinds:
        kinds = Counter(each.type for each in page.get_objects())
        del kinds[raw.FPDF_PAGEOBJ_FORM]
    return kinds


def _annotations(document: Any, page: Any, text: PageText) -> tuple[list[Line], list[str]]:
    """What stands among the page's text, and the notes that follow it."""
    placed, notes = [], []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        each = raw.FPDFPage_GetAnnot(page, index)
        kind, area = raw.FPDFAnnot_GetSubtype(each), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(each, area)
        content, author = (_string(raw.FPDFAnnot_GetStringValue, each, key) for key in (b"Contents", b"T"))
        is_hidden = raw.FPDFAnnot_GetFlags(each) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if is_hidden or kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            pass
        elif kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
            if shown := _field(document.formenv, each) if kind == raw.FPDF_ANNOT_WIDGET else content:
                left, bottom, right, top = text.upright(area)
                height = min(top - bottom, 18)  # a tall box belongs with its first line
                placed.append(Line([Cell(left, right, shown)], top - height / 2, height))
        elif kind in MARKS:
            notes.append(
                not_read(MARKS[kind], content or _string(raw.FPDFAnnot_GetStringValue, each, b"Name"))
            )
        else:
            if kind in MARKED_TEXT:
                marked = text.page.get_text_bounded(area.left, area.bottom, area.right, area.top)
                notes.append(f"[{MARKED_TEXT[kind]}: {' '.join(marked.split())}]")
            notes += [comment(content, author)] if content else []
        raw.FPDFPage_CloseAnnot(each)
    return placed, notes


def _field(form: Any, widget: Any) -> str:
    if not form:  # a tool that joined files has dropped the list of fields, but each still shows its value
        name, value, state = (_string(raw.FPDFAnnot_GetStringValue, widget, k) for k in (b"T", b"V", b"AS"))
        return f"[{box(state != 'Off')} {name}]" if state else f"[{name}: {value}]"
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget).rpartition(".")[2]
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    match kind:
        case raw.FPDF_FORMFIELD_PUSHBUTTON:
            return ""
        case raw.FPDF_FORMFIELD_SIGNATURE:
            return f"[{name}: {'signed' if raw.FPDFAnnot_HasKey(widget, b'V') else 'not signed'}]"
        case raw.FPDF_FORMFIELD_CHECKBOX:
            return f"[{box(raw.FPDFAnnot_IsChecked(form, widget))} {name}]"
        case raw.FPDF_FORMFIELD_RADIOBUTTON:
            choice = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)
            return f"[{box(raw.FPDFAnnot_IsChecked(form, widget))} {name}: {choice}]"
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
            chosen = (index for index in options if raw.FPDFAnnot_IsOptionSelected(form, widget, index))
            value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, i) for i in chosen) or value
    return f"[{name}: {value or '(empty)'}]"


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
