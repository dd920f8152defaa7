"""Editing text so that its encoding, its line endings and all other bytes survive."""

import codecs
import re
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from itertools import islice

from earnest.core.errors import ToolError
from earnest.support.encoding import Encoding, detect_encoding
from earnest.support.text import clip

NEWLINE = re.compile(r"\r\n|(?<!\r)\n|\r(?!\n)")
_MOST_COUNTED = 1000
_GB18030_ONLY = re.compile(rb"(?:[\x81-\xfe][0-9]){2}")
_UTF_8 = Encoding("utf-8")
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
}


@dataclass(frozen=True)
class Text:
    """A file's text, with what it takes to turn it back into the same bytes."""

    text: str
    encoding: Encoding = _UTF_8
    mark: bytes = b""

    @classmethod
    def of(cls, content: bytes) -> "Text | None":
        """The text in a file's bytes. None if they are binary, or would not be written back as they are."""
        encoding = detect_encoding(content)
        # A codec that writes a byte order mark writes this machine's, so the file's own is kept aside.
        mark = content[: len("".encode(encoding.name))]
        if mark in _BYTE_ORDER_MARKS:
            encoding = Encoding(_BYTE_ORDER_MARKS[mark])
        if encoding == Encoding("gb18030", is_assumed=True) and not _GB18030_ONLY.search(content):
            encoding = Encoding("gbk", is_assumed=True)  # A program that reads GBK cannot read its superset.
        try:
            text = content[len(mark) :].decode(encoding.name, "surrogateescape")
            is_lossless = mark + text.encode(encoding.name, "surrogateescape") == content
        except UnicodeError:
            return None
        if "\0" in text or not is_lossless:
            return None
        return cls(text, encoding, mark)

    @property
    def lines(self) -> list[str]:
        lines = NEWLINE.split(self.text)
        if not lines[-1]:
            lines.pop()
        return lines

    def rewritten(self, text: str) -> bytes:
        """Other text in this one's encoding, and with CRLF endings if it has no others."""
        if set(NEWLINE.findall(self.text)) == {"\r\n"}:
            text = NEWLINE.sub("\r\n", text)
        return self._encode(text)

    def edited(self, old: str, new: str) -> tuple[bytes, int]:
        """The content with the one occurrence of `old` replaced, and the line where that is."""
        old_lines, new_lines = NEWLINE.split(old), NEWLINE.split(new)
        if not old:
            raise ToolError("old_text is empty; give the text to replace, or use write_file.")
        if old_lines == new_lines:
            raise ToolError("new_text is the same as old_text; give the corrected text.")
        start, end = self._only_place(old_lines)
        nearby = NEWLINE.search(self.text, start) or NEWLINE.search(self.text)
        usual_ending = nearby[0] if nearby else "\n"
        endings = [usual_ending] * (len(new_lines) - 1) + [""]
        old_endings = NEWLINE.findall(self.text[start:end])
        for was, now, size in SequenceMatcher(None, old_lines[:-1], new_lines[:-1]).get_matching_blocks():
            endings[now : now + size] = old_endings[was : was + size]
        middle = "".join(line + ending for line, ending in zip(new_lines, endings, strict=True))
        return self._encode(self.text[:start] + middle + self.text[end:]), self._line_at(start)

    def _only_place(self, lines: list[str]) -> tuple[int, int]:
        pattern = f"(?:{NEWLINE.pattern})".join(re.escape(line) for line in lines)
        overlapping = re.finditer(f"(?=({pattern}))", self.text)
        places = [found.span(1) for found in islice(overlapping, _MOST_COUNTED)]
        if not places:
            if self.encoding.is_assumed:
                self._encode("".join(lines))  # If it cannot hold the text, the encoding is the cause.
            raise ToolError(f"old_text is not in the file; copy it exactly.{self._nearest(lines)}")
        if len(places) > 1:
            count = str(len(places))
            if len(places) == _MOST_COUNTED:
                count += " or more"
            numbers = ", ".join(str(self._line_at(start)) for start, _ in places[:10])
            raise ToolError(f"old_text occurs {count} times (lines {numbers}); include more text around it.")
        return places[0]

    def _nearest(self, wanted: list[str]) -> str:
        known = [line for line in self.lines[:5000] if len(line) < 300]
        missing = next((line for line in wanted if line not in self.text), wanted[0])
        near = get_close_matches(missing[:300], known, n=1, cutoff=0.5)
        if not near:
            return ""
        return f" The nearest line is: {clip(near[0], 200)}"

    def _line_at(self, offset: int) -> int:
        return len(NEWLINE.findall(self.text, 0, offset)) + 1

    def _encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.encoding.name, "surrogateescape")
        except UnicodeEncodeError as error:
            wrong = ascii(error.object[error.start])
            label = self.encoding.label
            if self.encoding.is_assumed:
                raise ToolError(
                    f"The file's encoding is not UTF-8, and was assumed to be {label}, which lacks {wrong}. "
                    "Nothing was changed. Convert the file to UTF-8, or declare its encoding in it "
                    "(as in `# coding: gbk`), or use an escape."
                ) from error
            raise ToolError(f"The file's encoding is {label}, which lacks {wrong}; use an escape.") from error
