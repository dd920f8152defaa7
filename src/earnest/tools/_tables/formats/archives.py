"""Unpacking zip, gzip, bzip2 and xz files, within a limit."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from earnest.tools._tables.options import Unreadable

MAX_BYTES = 4_000_000_000
MAX_RATIO = 100
ALWAYS_ALLOWED = 50_000_000
MAX_FILES = 10_000

_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# zipfile raises a RuntimeError for a password or an unknown method.
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


def is_compressed(start: bytes) -> bool:
    return any(re.match(signature, start) for signature in _OPENERS)


def decompress(path: Path, scratch: Path) -> Path:
    with path.open("rb") as file:
        start = file.read(10)
    opener = next(opener for signature, opener in _OPENERS.items() if re.match(signature, start))
    target, packed_size = _new_file(scratch, path.stem), path.stat().st_size
    try:
        with opener(path) as packed, target.open("wb") as unpacked:
            while block := packed.read(1 << 20):  # These formats state no size that can be trusted.
                _check_size(unpacked.tell() + len(block), packed_size)
                unpacked.write(block)
    except (*_DAMAGE, OSError) as error:
        raise Unreadable(f"it cannot be unpacked ({error}); get a new copy") from error
    return target


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip file, if it keeps to the limits. zipfile gives no more of a file than its stated size."""
    try:
        with zipfile.ZipFile(path) as archive:
            if len(archive.infolist()) > MAX_FILES:
                raise Unreadable(f"it holds over {MAX_FILES:,} files; unpack those that are needed")
            _check_size(sum(entry.file_size for entry in archive.infolist()), path.stat().st_size)
            yield archive
    except _DAMAGE as error:
        raise Unreadable(
            f"it is not a sound xlsx, ods or zip file ({error}); save it again, with no password"
        ) from error


def files_in(archive: zipfile.ZipFile) -> list[str]:
    """The names of its files, less the hidden ones that macOS adds."""
    names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    return [name for name in names if not PurePosixPath(name).name.startswith(".")]


def extract(archive: zipfile.ZipFile, name: str, scratch: Path) -> Path:
    target = _new_file(scratch, name)
    with archive.open(name) as packed, target.open("wb") as unpacked:
        while block := packed.read(1 << 20):
            unpacked.write(block)
    return target


def _new_file(scratch: Path, name: str) -> Path:
    """A place for an unpacked file. Only a plain extension is kept of its name, which may be hostile."""
    suffix = re.search(r"\.[A-Za-z]{1,8}\Z|\Z", name)
    return Path(tempfile.mkdtemp(dir=scratch), f"unpacked{suffix[0] if suffix else ''}")


def _check_size(unpacked: int, packed: int) -> None:
    limit = min(max(packed * MAX_RATIO, ALWAYS_ALLOWED), MAX_BYTES)
    if unpacked > limit:
        raise Unreadable(
            f"it unpacks to over {limit // 1_000_000:,} MB, the limit for an archive of its size; "
            "if you trust it, unpack it or save it as CSV"
        )
