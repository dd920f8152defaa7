"""Turning bytes into text."""

from typing import NamedTuple

_WINDOWS_1252 = "cp1252"
_UNMARKED = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
# What undeclared text may be in. Offered the other Latin encodings too, chardet misreads Western text.
_LABELS = {
    _WINDOWS_1252: "Windows-1252",
    "cp1251": "Windows-1251",
    "cp1253": "Windows-1253",
    "cp1255": "Windows-1255",
    "cp1256": "Windows-1256",
    "cp874": "Windows-874",
    "koi8-r": "KOI8-R",
    "gb18030": "GB18030",
    "big5hkscs": "Big5",
    "cp932": "Shift-JIS",
    "euc_jis_2004": "EUC-JP",
    "cp949": "EUC-KR",
}
_DECLARED_WITHIN = 4096
_LEAST_CONFIDENCE = 0.12  # A guess under this is as likely to be of a few Western words.


class Encoding(NamedTuple):
    """A text encoding, and whether it is only a guess."""

    name: str
    """Python's name for the codec."""
    is_assumed: bool = False
    """It is neither UTF-8 nor declared. It may be wrong, so whoever reads the text must be told."""

    @property
    def label(self) -> str:
        """The name that people know it by."""
        return _LABELS.get(self.name, self.name.upper())


def detect_encoding(data: bytes, declared: str | None = None) -> Encoding:
    """The encoding of a file, or of its start. `declared` is a label from outside it, such as a header's."""
    import chardet

    declared = _named(declared) or _declared_inside(data)
    if declared in ("ascii", "iso8859-1"):  # As in browsers. Windows-1252 adds € and curly quotes to these.
        declared = _WINDOWS_1252
    found = chardet.detect(
        _as_plain_text(data),
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, *_UNMARKED, *([declared] if declared else _LABELS)),
        no_match_encoding=declared or _WINDOWS_1252,
        prefer_superset=False,
        compat_names=False,
    )
    name = found["encoding"]
    if name is None or name == "ascii":
        return Encoding(declared or "utf-8")
    if name in (declared, *_UNICODE):
        return Encoding(name)
    if name not in _UNMARKED and found["confidence"] < _LEAST_CONFIDENCE:
        name = _WINDOWS_1252
    return Encoding(name, is_assumed=True)


def decode(data: bytes, declared: str | None = None) -> tuple[str, Encoding]:
    """The text in some bytes, with U+FFFD for any that do not fit, and its encoding."""
    encoding = detect_encoding(data, declared)
    return data.decode(encoding.name, "replace"), encoding


def is_binary(text: str) -> bool:
    """Whether what was decoded is not text at all."""
    return "\0" in text[:8192] or text.startswith("%PDF")


def _as_plain_text(data: bytes) -> bytes:
    """The data without what makes chardet call text binary: colour codes, or a start such as "BMW"."""
    if data[:2].isalpha():  # "BM" starts a bitmap, and "OTTO" a font.
        data = b"\n" + data
    return data.replace(b"\x1b", b" ")


def _named(label: str | None) -> str | None:
    """The encoding that a label names, if chardet knows it."""
    import chardet

    if not label:
        return None
    try:
        return chardet.detect(b"", empty_input_encoding=label, compat_names=False)["encoding"]
    except ValueError:
        return None


def _declared_inside(data: bytes) -> str | None:
    """The encoding in a meta tag, an XML prolog or a coding comment."""
    import chardet

    # With only ASCII to read, chardet has nothing to guess from, and a declaration sets the type.
    start = data[:_DECLARED_WITHIN].decode("ascii", "ignore").encode()
    found = chardet.detect(_as_plain_text(start), prefer_superset=False, compat_names=False)
    return None if found["mime_type"] == "text/plain" else found["encoding"]
