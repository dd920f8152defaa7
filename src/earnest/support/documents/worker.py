"""The process that a `Reader` starts. It takes documents on stdin, and replies in lines of JSON."""

import json
import resource
import signal
import sys

from earnest.support.documents.content import Content, Unreadable
from earnest.support.documents.reading import MAX_MEMORY


def _reply(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _read(data: bytes) -> Content:
    if data.startswith(b"PK"):
        from earnest.support.documents.word import read_word

        return read_word(data)
    from earnest.support.documents.pdf import read_pdf

    return read_pdf(data, lambda done, total: _reply(done=done, total=total))


def _serve() -> None:
    if sys.platform == "linux":  # No other system enforces this limit.
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if ceiling == resource.RLIM_INFINITY or ceiling > MAX_MEMORY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    for request in sys.stdin.buffer:
        size, seconds = request.split()
        data = sys.stdin.buffer.read(int(size))
        signal.setitimer(signal.ITIMER_REAL, float(seconds))  # Its signal ends the process, even within C.
        try:
            _reply(content=_read(data)._asdict())
        except Unreadable as error:
            _reply(fault=str(error))
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    _serve()
