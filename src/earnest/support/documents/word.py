"""A docx file as Markdown, by way of Mammoth's HTML."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

import mammoth

from earnest.support.documents.content import Content, Unreadable
from earnest.support.html import read_page
from earnest.support.text import counted

MAX_UNPACKED = 200 * 2**20
MAX_XML = 40 * 2**20  # Parsed, it takes some forty times the memory.
# Word notes where each page began when it last saved. Mammoth drops the note, so it is made a character.
_RECORDED_BREAK = re.compile(rb"<w:lastRenderedPageBreak ?/>")
_NEW_PAGE = "\U0010fffd"
_PAGE_COUNT = re.compile(rb"<Pages>(\d{1,6})</Pages>")
_BODY = re.compile(r"word/document\d*\.xml")
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_KEEP_COMMENTS = "comment-reference => span"
# What Mammoth does not read, by the markup that shows it.
_UNREAD = {
    "picture": re.compile(rb"<pic:pic[ >]"),
    "chart": re.compile(rb"<c:chart[ >]"),
    "diagram": re.compile(rb"<dgm:relIds[ >]"),
    "equation": re.compile(rb"<m:oMath[ >]"),
    "embedded file": re.compile(rb"<(?:o:OLEObject|w:altChunk)[ >]"),
}

Parts = dict[str, bytes]


def read_word(data: bytes) -> Content:
    parts = _xml_parts(data)
    try:
        margins = _headers_and_footers(parts)
        html = mammoth.convert_to_html(
            _with_page_marks(parts),
            convert_image=lambda image: [],
            style_map=_KEEP_COMMENTS,
            include_embedded_style_map=False,
        )
    except MemoryError:
        raise
    except Exception as error:  # Mammoth has no error of its own for a part that is missing or malformed.
        raise Unreadable("a damaged Word file") from error
    page = read_page(html.value)
    if not page.is_whole:
        raise Unreadable("nested too deeply")
    left_out = _left_out(parts)
    if not page.text.replace(_NEW_PAGE, "").strip() and left_out:
        raise Unreadable("a Word file with no text; a scan in it needs OCR")
    text = f"{margins}\n\n{page.text}".strip()
    # Other programs record no breaks, or stale ones. No page number is better than a wrong one.
    pages = _pages(text)
    if len(pages) == _page_count(parts) > 1:
        return Content(pages, is_numbered=True, left_out=left_out)
    return Content([text.replace(_NEW_PAGE, "")], left_out=left_out)


def _xml_parts(data: bytes) -> Parts:
    """Sizes are checked before anything is unpacked, and no part is read past the size that it states."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(map(_BODY.fullmatch, archive.namelist())):
                raise Unreadable("an archive or an Office file other than docx; unpack it, or save it as PDF")
            members = archive.infolist()
            xml = [member for member in members if member.filename.endswith((".xml", ".rels"))]
            if sum(member.file_size for member in members) > MAX_UNPACKED:
                raise Unreadable(f"a Word file that unpacks to over {MAX_UNPACKED // 2**20} MB")
            if sum(member.file_size for member in xml) > MAX_XML:
                raise Unreadable(f"a Word file whose text unpacks to over {MAX_XML // 2**20} MB")
            return {member.filename: archive.open(member).read(member.file_size) for member in xml}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Unreadable("a damaged Word file or archive") from error


def _with_page_marks(parts: Parts) -> io.BytesIO:
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as marked:
        for name, part in parts.items():
            marked.writestr(name, _RECORDED_BREAK.sub(f"<w:t>{_NEW_PAGE}</w:t>".encode(), part))
    return copy


def _headers_and_footers(parts: Parts) -> str:
    """Each of their lines once. Mammoth reads only the body."""
    margins = [ElementTree.fromstring(part) for name, part in parts.items() if _MARGIN.fullmatch(name)]
    lines = [_text_of(paragraph) for margin in margins for paragraph in margin.iterfind(".//{*}p")]
    return "\n\n".join(dict.fromkeys(line for line in lines if line and not line.isdigit()))


def _text_of(paragraph: ElementTree.Element) -> str:
    text = ""
    for element in paragraph.iter():
        if element.tag.endswith("}t"):
            text += element.text or ""
        elif element.tag.endswith(("}tab", "}br")):
            text += " "
    return text.strip()


def _left_out(parts: Parts) -> list[str]:
    body = next(part for name, part in parts.items() if _BODY.fullmatch(name))
    counts = {thing: len(markup.findall(body)) for thing, markup in _UNREAD.items()}
    return [counted(count, thing) for thing, count in counts.items() if count]


def _page_count(parts: Parts) -> int:
    found = _PAGE_COUNT.search(parts.get("docProps/app.xml", b""))
    return int(found[1]) if found else 0


def _pages(text: str) -> list[str]:
    pages: list[list[str]] = [[]]
    table_header: list[str] = []
    for line in text.split("\n"):
        if line.startswith("|"):
            # A row stays whole, though each of its cells may record the break.
            if _NEW_PAGE in line:
                pages.append(list(table_header))
            row = line.replace(_NEW_PAGE, "")
            table_header = [*table_header, row][:2]
            pages[-1].append(row)
            continue
        table_header = []
        before, *after = line.split(_NEW_PAGE)
        if after and not re.search(r"[^\W\d]", before):  # The mark of a heading or list goes with its text.
            before, after[0] = "", before + after[0]
        pages[-1].append(before)
        pages += [[start] for start in after]
    return ["\n".join(lines).strip() for lines in pages]
