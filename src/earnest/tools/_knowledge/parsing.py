"""Parsing PDF and Word files once. Their text is kept on disk under a hash of their bytes."""

import hashlib
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from earnest.support.documents.content import Abandoned, Content, Unreadable
from earnest.support.documents.reading import Reader

_VERSION = 3  # Raise it when the same file would be read differently.
_KEPT_SECONDS = 30 * 24 * 3600


class Parser:
    """A reader with a cache. A cache that fails only costs time."""

    def __init__(self, cache: Path) -> None:
        self._cache, self._reader = cache, Reader()
        self._forget_unused()

    def close(self) -> None:
        """End the process that parses. The next document starts another."""
        self._reader.close()

    def parse(self, data: bytes, name: str) -> Content:
        entry = self._cache / f"{hashlib.sha256(data).hexdigest()}-{_VERSION}.parsed"
        with suppress(OSError, ValueError, TypeError):
            kept = json.loads(entry.read_bytes())
            entry.touch()
            if isinstance(kept, str):
                raise Unreadable(kept)
            return Content(**kept)
        try:
            content = self._reader.read(data, name)
        except Abandoned:
            raise
        except Unreadable as error:  # It takes as long to find that a file is a scan.
            self._keep(entry, str(error))
            raise
        self._keep(entry, content._asdict())
        return content

    def _keep(self, entry: Path, outcome: str | dict[str, Any]) -> None:
        with suppress(OSError):
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self._cache, suffix=".parsed", delete=False) as draft:
                json.dump(outcome, draft)
            os.replace(draft.name, entry)

    def _forget_unused(self) -> None:
        """A document's text should not outlive the document for long."""
        with suppress(OSError):
            for entry in self._cache.glob("*.parsed"):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    entry.unlink()
