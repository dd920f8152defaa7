"""The words of a PDF's page, with their places and what the page shows of the cells that they are in."""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise

import pypdfium2
import pypdfium2.raw as pdfium

from earnest.support.documents.layout import Gap, Piece, Word, joined

LINE_END_HYPHEN = "\x02"  # PDFium's mark for a hyphen that breaks a word.
_WORD = re.compile(rf"[^\s\x00{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?")
_MOST_RULES = 5000  # A map or a chart may have millions of lines.
_MOST_SEGMENTS = 2000
_THICKEST_RULE = 3
_NARROWEST_SPACE = 0.08  # Of a line's height.
_TYPEWRITER_SPACE = 0.45  # Of the font's size.


class Words:
    """They come in the order in which the file draws them, which is nearly always the order of reading."""

    def __init__(self, page: pypdfium2.PdfPage, letters: pypdfium2.PdfTextPage) -> None:
        self._letters = letters
        # Taken one by one, so that a character's place in the text is its index in the page.
        codes = (pdfium.FPDFText_GetUnicode(letters.raw, index) for index in range(letters.count_chars()))
        self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        paths = islice(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1), _MOST_RULES)
        self._rules = sorted(islice((rule for path in paths for rule in _upright_lines(path)), _MOST_RULES))

    def __iter__(self) -> Iterator[Word]:
        last: Piece | None = None
        for found in _WORD.finditer(self._text):
            for start, piece in self._pieces(*found.span()):
                yield self._gap(last, piece, start) if last else Gap.UNKNOWN, piece
                last = piece

    def _gap(self, last: Piece, piece: Piece, index: int) -> Gap:
        """`index` is that of the second piece's first character."""
        if self._is_ruled_between(last, piece):
            return Gap.RULE
        width = (piece.left - last.right) / max(last.height, piece.height, 0.01)
        if self._is_written_space(index - 1):
            is_stretched = width > 0.5 and self._is_in_one_run(index) and not self._is_typewritten(index)
            return Gap.SPACE if is_stretched else Gap.UNKNOWN
        # PDFium has put a space here, which it also does between letters that are set loosely.
        if -0.2 < width < _NARROWEST_SPACE and abs(piece.height - last.height) < last.height / 20:
            return Gap.NONE
        # Chinese and Japanese have no spaces, and leave small gaps around other scripts.
        is_spaced = self._writes_spaces and not any(map(_is_wide, last.text[-1] + piece.text[0]))
        if width > _NARROWEST_SPACE and is_spaced and not self._is_in_one_run(index):
            return Gap.JUMP
        return Gap.UNKNOWN

    def _pieces(self, start: int, end: int) -> Iterator[tuple[int, Piece]]:
        """PDFium may run together close cells, the digits of a column, or a figure and a footnote's mark."""
        text = self._text[start:end]
        if self._run(start) == self._run(end - 1):
            whole = joined([self._letter(start), self._letter(end - 1)])
            yield start, whole._replace(text=_paired(text))
            return
        letters = [self._letter(index) for index in range(start, end)]
        runs = [self._run(index) for index in range(start, end)]
        changes = [place for place in range(1, len(runs)) if runs[place] != runs[place - 1]]
        cuts = [place for place in changes if _is_apart(letters[place - 1], letters[place])]
        for first, after in pairwise([0, *cuts, len(letters)]):
            part = letters[first:after]
            marked = "".join(
                "^" * _is_raised(letter, before) + letter.text for before, letter in pairwise(part)
            )
            yield start + first, joined(part)._replace(text=_paired(part[0].text + marked))

    def _letter(self, index: int) -> Piece:
        """A character, on a page turned so that it stands upright, with y growing downwards."""
        left, bottom, right, top = self._letters.get_charbox(index, loose=True)
        angle = pdfium.FPDFText_GetCharAngle(self._letters.raw, index)
        turn = round(angle / (math.pi / 2)) * math.pi / 2  # Slanted letters have a small angle too.
        cos, sin = math.cos(turn), math.sin(turn)
        xs = sorted((left * cos - top * sin, right * cos - bottom * sin))
        ys = sorted((-left * sin - top * cos, -right * sin - bottom * cos))
        return Piece(self._text[index], xs[0], xs[1], ys[0], ys[1])

    def _is_ruled_between(self, first: Piece, second: Piece) -> bool:
        low = bisect_left(self._rules, (first.right - 1,))
        high = bisect_left(self._rules, (second.left + 1,))
        return any(top < second.middle < bottom for _, top, bottom in self._rules[low:high])

    def _is_written_space(self, index: int) -> bool:
        return self._text[index].isspace() and not pdfium.FPDFText_IsGenerated(self._letters.raw, index)

    @cached_property
    def _writes_spaces(self) -> bool:
        """TeX, for one, only leaves gaps."""
        spaces = [found.start() for found in re.finditer(" ", self._text)]
        return sum(map(self._is_written_space, spaces)) > len(spaces) / 5

    def _run(self, index: int) -> int | None:
        """It is the same for the characters that one command drew."""
        return ctypes.cast(pdfium.FPDFText_GetTextObject(self._letters.raw, index), ctypes.c_void_p).value

    def _is_in_one_run(self, index: int) -> bool:
        """Whether a character was drawn with the word before it."""
        before = index - 2 if self._text[index - 1].isspace() else index - 1
        return self._run(before) == self._run(index)

    def _is_typewritten(self, index: int) -> bool:
        """There a wide gap is many spaces, of which PDFium keeps one."""
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self._letters.raw, index))
        width = ctypes.c_float()
        pdfium.FPDFFont_GetGlyphWidth(font, ord(" "), 1, width)
        return width.value > _TYPEWRITER_SPACE


def _is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) in ("W", "F")


def _is_apart(first: Piece, second: Piece) -> bool:
    return second.top > first.middle + first.height / 4 or first.gap_to(second) > first.height / 8


def _is_raised(letter: Piece, before: Piece) -> bool:
    is_above = before.bottom - letter.bottom > before.height / 5 and letter.height < 0.9 * before.height
    return is_above and letter.text.isdigit()


def _paired(text: str) -> str:
    """A character beyond U+FFFF comes as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _upright_lines(path: pypdfium2.PdfObject) -> Iterator[tuple[float, float, float]]:
    """The x, top and bottom of each. A rule is a stroke, or a thin shape that is filled."""
    left, bottom, right, top = path.get_bounds()
    if right - left <= _THICKEST_RULE:
        yield (left + right) / 2, -top, -bottom
        return
    fill, is_stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path.raw, fill, is_stroked)
    if not is_stroked.value or top - bottom <= _THICKEST_RULE:
        return
    matrix, x, y = path.get_matrix(), ctypes.c_float(), ctypes.c_float()
    last_x = last_y = math.inf
    for index in range(min(pdfium.FPDFPath_CountSegments(path.raw), _MOST_SEGMENTS)):
        segment = pdfium.FPDFPath_GetPathSegment(path.raw, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        to_x, to_y = matrix.on_point(x.value, y.value)
        is_line = pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_LINETO
        if is_line and abs(to_x - last_x) < 1:
            yield to_x, -max(to_y, last_y), -min(to_y, last_y)
        last_x, last_y = to_x, to_y
