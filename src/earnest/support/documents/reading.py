"""Reading PDF and Word files in a process of their own.

A small file can unpack to gigabytes, loop, or crash a parser, and PDFium is not safe in threads.
"""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any, Self

from earnest.support.documents.content import Abandoned, Content, Unreadable
from earnest.support.progress import Progress

MAX_SECONDS = 600
MAX_MEMORY = 2 * 2**30


def is_document(start: bytes) -> bool:
    """Whether a file's first bytes are those of a PDF, or of a zip archive such as a Word file."""
    return start[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"%PDF-", b"PK\x03\x04"))


class Reader:
    """Starts the process for the first document, and keeps it for the next until it is closed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, data: bytes, name: str, seconds: float = MAX_SECONDS) -> Content:
        """The text of a PDF or a docx file. Raises Unreadable."""
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # It has died, which is reported below.
            process.stdin.write(f"{len(data)} {seconds}\n".encode() + data)
            process.stdin.flush()
        progress = Progress(f"Reading pages of {name}")
        for line in process.stdout:
            if not line.endswith(b"\n"):
                break
            reply: dict[str, Any] = json.loads(line)
            if "content" in reply:
                return Content(**reply["content"])
            if "fault" in reply:
                raise Unreadable(reply["fault"])
            progress.report(reply["done"], reply["total"])
        ran_out_of_time = process.wait() == -signal.SIGALRM
        self.close()
        if ran_out_of_time:
            raise Abandoned(f"not read within {seconds:g} seconds")
        raise Abandoned(f"damaged, or needs over {MAX_MEMORY // 2**30} GB of memory to read")

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
            self._process = None


def _start() -> subprocess.Popen[bytes]:
    # With -P, a Python file in the current folder cannot stand in for a library.
    command = [sys.executable, "-P", "-m", "earnest.support.documents.worker"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
