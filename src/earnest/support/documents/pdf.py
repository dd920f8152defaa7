"""The words of a PDF and their places, from PDFium."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing

import pypdfium2
import pypdfium2.raw as pdfium

from earnest.support.documents.content import Content, Unreadable, page_list
from earnest.support.documents.layout import rows_of
from earnest.support.documents.tables import Typesetter
from earnest.support.documents.words import LINE_END_HYPHEN, Words
from earnest.support.text import counted

_SCAN = "a scan with no text; it needs OCR"
_UNMAPPED = "text in a font that does not say which letters it draws; it needs OCR"
_LONGEST_STAMP = 150  # A scanner or a registry may stamp a line of real text on a scan.
_MOST_SHAPES = 200  # A page with more, and no text, has its letters drawn as outlines.
_BROKEN_WORD = re.compile(rf"(?<=(.)){LINE_END_HYPHEN}\s?(?=(.?))")
_LIGATURE = re.compile("[\ufb00-\ufb06]")


def read_pdf(data: bytes, report: Callable[[int, int], None]) -> Content:
    """`report` is told how many pages are done, and of how many."""
    with closing(_open(data)) as document:
        typesetter, pages = Typesetter(), []
        faults: dict[str, list[int]] = defaultdict(list)
        for index in range(len(document)):
            report(index, len(document))
            text, fault = _read_page(document, index, typesetter)
            pages.append(text)
            if fault:
                faults[fault].append(index + 1)
        attachments = document.count_attachments()
    if not any(pages):
        raise Unreadable(next(iter(faults), "a PDF with no text"))
    left_out = [f"{page_list(numbers)} ({fault})" for fault, numbers in faults.items()]
    if attachments:
        left_out.append(counted(attachments, "attached file"))
    return Content(pages, is_numbered=True, left_out=left_out)


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise Unreadable("an encrypted PDF that needs a password") from error
        raise Unreadable("a damaged PDF") from error
    document.init_forms()
    return document


def _read_page(document: pypdfium2.PdfDocument, index: int, typesetter: Typesetter) -> tuple[str, str]:
    """A page's text, and what kept any of it from being read."""
    try:
        if document.formenv:  # What was typed into a form is no part of the page until it is flattened.
            with closing(document[index]) as page:
                page.flatten()
        with closing(document[index]) as page:
            letters = page.get_textpage()
            if _is_unmapped(letters):
                return "", _UNMAPPED
            text = _tidied(typesetter.page(rows_of(Words(page, letters))))
            is_scan = len(text) < _LONGEST_STAMP and _is_picture(page, has_text=bool(text))
            return text, _SCAN if is_scan else ""
    except pypdfium2.PdfiumError:
        return "", "damaged"


def _tidied(text: str) -> str:
    """With words whole. A hyphen at a line's end stays unless it is within a lower-case word."""
    text = _BROKEN_WORD.sub(lambda found: "" if found[1].isalpha() and found[2].islower() else "-", text)
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _is_unmapped(letters: pypdfium2.PdfTextPage) -> bool:
    sample = range(0, letters.count_chars(), 7)
    unmapped = sum(pdfium.FPDFText_HasUnicodeMapError(letters.raw, index) == 1 for index in sample)
    return bool(unmapped > len(sample) / 2)


def _is_picture(page: pypdfium2.PdfPage, *, has_text: bool) -> bool:
    bounds = [image.get_bounds() for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])]
    if not has_text:
        return bool(bounds) or len(list(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH]))) > _MOST_SHAPES
    if any(map(_is_invisible, page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]))):
        return False  # OCR has laid its text over the picture.
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _is_invisible(text: pypdfium2.PdfObject) -> bool:
    return bool(pdfium.FPDFTextObj_GetTextRenderMode(text.raw) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
