"""The copies of large files' tables, kept on disk so that the next process need not parse them.

An entry is a folder. Its name has two parts: which file was read with which options, and the state of that
file and of the reader. So an entry that is out of date is never found.
"""

import dataclasses
import functools
import hashlib
import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from earnest.support.errors import require
from earnest.tools._tables.columns import Column
from earnest.tools._tables.options import Options
from earnest.tools._tables.reading import read
from earnest.tools._tables.storage import Copy

MIN_BYTES = 2_000_000
MAX_BYTES = 10_000_000_000
MAX_DAYS_UNUSED = 14
_INDEX = "tables.json"
_UNFINISHED = "unfinished-"
_DAY = 86_400

Stamp = tuple[int, ...]


def stamp_of(path: Path) -> Stamp:
    """What changes whenever the file does."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def copies_of(path: Path, options: Options, own_folder: Path) -> list[Copy]:
    """The file's tables, from the cache or else newly read. Those not kept there go in `own_folder`."""
    root = _root() if options.get("cache", True) and path.stat().st_size >= MIN_BYTES else None
    if root is None:
        return read(path, options, own_folder)
    state = _state(path)
    reading = _digest(str(path.resolve()), sorted(options.items()))
    entry = root / f"{reading}-{state}"
    if copies := _load(entry):
        _evict(root, entry)
        return copies
    for outdated in root.glob(f"{reading}-*"):
        shutil.rmtree(outdated, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=root) as unfinished:
        folder = Path(tempfile.mkdtemp(dir=unfinished))
        copies = read(path, options, folder)
        if _state(path) != state or _size(folder) > MAX_BYTES:
            return [_moved(copy, own_folder) for copy in copies]
        _save(copies, folder)
        with suppress(OSError):  # Another process may have been quicker.
            folder.rename(entry)
        _evict(root, entry)
        return _load(entry) or [_moved(copy, own_folder) for copy in copies]


def _root() -> Path | None:
    """The cache's folder, which only its owner can enter. None if there can be no such folder."""
    root = user_cache_path("earnest") / "tables"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if hasattr(os, "getuid") and root.stat().st_uid != os.getuid():
            return None
        root.chmod(0o700)
    except OSError:
        return None
    return root


def _state(path: Path) -> str:
    # A second change within one tick of the file system's clock would leave the stamp as it is.
    status = path.stat()
    tick = 0.02 if status.st_mtime_ns % 10**9 else 2
    age = time.time() - max(status.st_mtime, status.st_ctime)
    if 0 <= age < tick:
        time.sleep(tick - age)
    return _digest(stamp_of(path), _reader_version())


@functools.cache
def _reader_version() -> str:
    modules = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest(require("duckdb", "tables").__version__, *(module.read_bytes() for module in modules))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _save(copies: list[Copy], folder: Path) -> None:
    tables = [dataclasses.asdict(copy) | {"path": copy.path.name} for copy in copies]
    sizes = {copy.path.name: copy.path.stat().st_size for copy in copies}
    (folder / _INDEX).write_text(json.dumps({"tables": tables, "sizes": sizes}), encoding="utf-8")


def _load(entry: Path) -> list[Copy]:
    """An entry's tables. There are none if it is missing or damaged."""
    try:
        index = json.loads((entry / _INDEX).read_text(encoding="utf-8"))
        if any((entry / name).stat().st_size != size for name, size in index["sizes"].items()):
            return []
        os.utime(entry)
    except (OSError, ValueError):
        return []
    for table in index["tables"]:
        table["path"] = entry / table["path"]
        table["columns"] = [Column(**column) for column in table["columns"]]
    return [Copy(**table) for table in index["tables"]]


def _moved(copy: Copy, folder: Path) -> Copy:
    return dataclasses.replace(copy, path=Path(shutil.move(copy.path, folder)))


def _evict(root: Path, in_use: Path) -> None:
    """Remove what has long been unused, and the least recently used of what does not fit."""
    with suppress(FileNotFoundError):  # Another process is doing the same.
        total = 0
        for entry in sorted(root.iterdir(), key=lambda entry: entry.stat().st_mtime, reverse=True):
            days = (time.time() - entry.stat().st_mtime) / _DAY
            if entry.name.startswith(_UNFINISHED):
                is_spent = days > 1  # Its process was killed.
            else:
                total += _size(entry)
                is_spent = entry != in_use and (total > MAX_BYTES or days > MAX_DAYS_UNUSED)
            if is_spent:
                shutil.rmtree(entry, ignore_errors=True)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*"))
