"""Listing documents cheaply, and reading them on demand."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from earnest.core.errors import ToolError
from earnest.support.documents.content import Content, Unreadable
from earnest.support.documents.reading import is_document
from earnest.support.encoding import decode, is_binary
from earnest.support.errors import UsageError
from earnest.support.html import read_page
from earnest.tools._knowledge.mail import read_mail
from earnest.tools._knowledge.parsing import Parser

MAX_TEXT_BYTES = 20 * 2**20
MAX_DOCUMENT_BYTES = 100 * 2**20  # Most of a large PDF or Word file is pictures.
_SKIPPED = re.compile(r"\..*|~\$.*|node_modules|__pycache__")  # Word keeps a "~$" file beside an open one.
_CLOCK_TICK = 2  # Seconds: the coarsest step of a file system's timestamps.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_WEB_PAGE = re.compile(r"\s*+<(?:!doctype html|html)\b", re.IGNORECASE)


class Document(NamedTuple):
    """A document that has been listed, and can be read on demand."""

    name: str
    version: object
    """Differs whenever the text may."""
    read: Callable[[Parser], Content]


def documents_of(source: str | os.PathLike[str] | Mapping[str, str]) -> Callable[[], Iterator[Document]]:
    """A function that lists the documents as they are at that moment."""
    if isinstance(source, Mapping):
        return partial(_entries, source)
    if not isinstance(source, str | os.PathLike):
        raise UsageError("Give knowledge a folder, a file, or a mapping of names to texts.")
    root = Path(source).expanduser().resolve()
    if root.is_file():
        return partial(_one_file, root)
    if not root.is_dir():
        raise UsageError(f"{source} is not a folder or a file; check the path.")
    return partial(_files, root)


def _entries(source: Mapping[str, str]) -> Iterator[Document]:
    for name, text in list(source.items()):
        if isinstance(text, str):
            yield Document(str(name), text, partial(_given, text))
        else:
            yield Document(str(name), None, partial(_refuse, "not text"))


def _stamp(about: os.stat_result) -> object:
    """A value that differs whenever the file may have changed."""
    if time.time() - about.st_ctime <= _CLOCK_TICK:
        return object()  # A second change within one tick would leave the same times.
    return about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns


def _one_file(path: Path) -> Iterator[Document]:
    if not path.is_file():
        raise ToolError("The document is gone, so nothing was searched.")
    yield Document(path.name, _stamp(path.stat()), partial(_read, path))


def _files(root: Path) -> Iterator[Document]:
    if not root.is_dir():
        raise ToolError("The folder of documents is gone, so nothing was searched.")
    waiting = [root]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(root).as_posix()
        try:
            about = path.lstat()
            if stat.S_ISDIR(about.st_mode):
                inside = (child for child in path.iterdir() if not _SKIPPED.fullmatch(child.name))
                waiting += sorted(inside, reverse=True)
            elif stat.S_ISREG(about.st_mode):
                yield Document(name, _stamp(about), partial(_read, path))
            elif not Path(os.path.realpath(path)).is_relative_to(root):
                # What a link within the folder points at is listed under its own name.
                yield Document(name, None, partial(_refuse, "a link out of the folder"))
        except OSError as error:
            yield Document(name, None, partial(_refuse, str(error.strerror)))


def _read(path: Path, parser: Parser) -> Content:
    try:
        with path.open("rb") as file:
            limit = MAX_DOCUMENT_BYTES if is_document(file.peek()) else MAX_TEXT_BYTES
            data = file.read(limit + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from error
    if len(data) > limit:
        raise Unreadable(f"over {limit // 2**20} MB")
    if data.startswith(_OLD_OFFICE):
        raise Unreadable("an Office file that is old or encrypted; save it as a plain docx or PDF")
    if is_document(data) or path.suffix.lower() == ".pdf":
        return parser.parse(data, path.name)
    if path.suffix.lower() == ".docx":
        raise Unreadable("a damaged Word file")
    if path.suffix.lower() == ".eml":
        return read_mail(data)
    text, encoding = decode(data)
    if is_binary(text):
        raise Unreadable("not text")
    if path.suffix.lower() in (".html", ".htm", ".xhtml") or _WEB_PAGE.match(text):
        page = read_page(text)
        if not page.is_whole:
            raise Unreadable("nested too deeply")
        if not page.text and "<script" in text.lower():
            raise Unreadable("a web page with no text; it may need JavaScript")
        text = f"{page.title}\n\n{page.text}"
    return Content([text], assumed_encoding=encoding.label if encoding.is_assumed else None)


def _given(text: str, _: Parser) -> Content:
    return Content([text])


def _refuse(why: str, _: Parser) -> Content:
    raise Unreadable(why)
