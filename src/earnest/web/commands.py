"""Running one of Earnest's commands on a person's behalf."""

import os
import subprocess
import sys
import tempfile
from typing import IO, NamedTuple

_BYTES_READ = 4000


class Finished(NamedTuple):
    """How a command ended."""

    code: int
    printed: str
    """The end of its standard output."""
    complaint: str
    """Why it failed, if it did."""


def run_command(arguments: list[str], store: str | None) -> Finished:
    """The process has its own session and no pipe to us, so closing the viewer does not cut it off."""
    environment = dict(os.environ)
    if store:  # Its URL may hold a password, which other users could read on a command line.
        environment["EARNEST_STORE"] = store
    try:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            code = subprocess.call(
                [sys.executable, "-m", "earnest", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
            printed, last_line = _end_of(output), _end_of(log).rpartition("\n")[2]
    except OSError as error:
        return Finished(1, "", str(error))
    if code < 0:
        return Finished(code, printed, f"Its process was ended by signal {-code}.")
    return Finished(code, printed, last_line.removeprefix("earnest: "))


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _BYTES_READ))
    return file.read().decode(errors="replace").strip()
