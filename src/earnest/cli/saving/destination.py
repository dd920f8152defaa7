"""The file that `--out` names. It is checked before a run, and written whole or not at all."""

import os
import secrets
import shlex
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import click

from earnest.cli.conduct import where_flags
from earnest.cli.launch import Launch, together
from earnest.cli.terminal import say
from earnest.core.result import Result, Status
from earnest.journal import Journal
from earnest.support.errors import UsageError, require

SUFFIXES = (".md", ".html", ".csv", ".xlsx", ".svg")
_HOLD_A_STATUS = (".md", ".html")
_HOLD_A_TABLE = (".csv", ".xlsx")

out_flags = together(
    click.option(
        "--out", metavar="FILE", help="Save the answer as .md or .html, or its table as .csv, .xlsx or .svg."
    ),
    click.option("--overwrite", is_flag=True, help="Let --out replace a file."),
)


@dataclass(frozen=True)
class Destination:
    """Where an answer is to be saved."""

    path: Path
    may_overwrite: bool

    @classmethod
    def checked(cls, out: str | None, overwrite: bool) -> "Destination | None":
        """The destination that the flags name, if any. One that cannot be written is a `UsageError`."""
        if out is None:
            if overwrite:
                raise UsageError("--overwrite does nothing by itself; add --out.")
            return None
        # It is made absolute now, as a run is resumed in its own folder.
        destination = cls(Path(os.path.realpath(os.path.expanduser(out))), overwrite)
        if destination.suffix not in SUFFIXES:
            raise UsageError(f"--out cannot tell the format of {out!r}; end it in {', '.join(SUFFIXES)}.")
        if destination.suffix == ".xlsx":
            require("openpyxl", "tables")
        try:
            destination._refuse_to_replace()
            tempfile.TemporaryFile(dir=destination.path.parent).close()
        except OSError as error:
            raise UsageError(f"Cannot write {out} ({error.strerror}); check its folder.") from error
        return destination

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def refuse_to_replace_data(self, launch: Launch | None) -> None:
        """Not even `--overwrite` lets an answer take the place of a file that it is about."""
        if not launch or not self.path.exists():
            return
        read = [(given, self.suffix in _HOLD_A_TABLE) for given in launch.flags.get("data") or ()]
        if launch.flags.get("knowledge"):
            read.append((launch.flags["knowledge"], True))
        for given, is_read_in_folders in read:
            source = Path(launch.directory, os.path.expanduser(given)).resolve()
            if source == self.path or (is_read_in_folders and source in self.path.parents):
                raise UsageError(f"{self.path} is what the run reads; give --out another name.")

    def saver(self, journal: Journal, store: str | None, scope: str | None) -> Callable[[Result], None]:
        """What writes a result of this journal's to the file, and says what it saved."""
        return lambda result: self._save(journal, result, scope, where_flags(store, scope))

    def _save(self, journal: Journal, result: Result, scope: str | None, hint: str) -> None:
        if result.status is Status.PAUSED:
            return say(f"not saved yet: add --out {shlex.quote(str(self.path))} when you resume", "yellow")
        if not result.ok and self.suffix not in _HOLD_A_STATUS:
            return say(f"not saved: {self.path.name} could not show that the answer is not ok", "red")
        from earnest.cli.saving.formats import NotSaved, files_for  # Slow to import.
        from earnest.cli.saving.report import report_of

        try:
            self._refuse_to_replace()
            report = report_of(journal, result, scope, wants_chart=self.suffix == ".svg")
            self.refuse_to_replace_data(Launch.stored(report.labels))
            for path, content in files_for(report, self.path, self._chart_paths()).items():
                _write(path, content)
                is_marked = path == self.path and not result.ok
                say(f"saved {path}, marked as not ok" if is_marked else f"saved {path}")
        except (NotSaved, OSError, UsageError) as error:
            cause = str(error.strerror if isinstance(error, OSError) else error).rstrip(".")
            raise UsageError(
                f"{self.path.name} was not saved: {cause}. The run is kept, for: "
                f"earnest show {result.run_id}{hint} --out FILE"
            ) from error
        if report.why_no_chart and self.suffix in _HOLD_A_STATUS:
            say(f"no chart: {report.why_no_chart}", "yellow")
        return None

    def _refuse_to_replace(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_file():
            raise UsageError(f"{self.path} is not a file; give --out another name.")
        if not self.may_overwrite:
            raise UsageError(f"{self.path} exists; give --out another name, or pass --overwrite.")

    def _chart_paths(self) -> Iterable[Path]:
        """Names beside the file that may be written."""
        paths = (self.path.with_name(f"{self.path.stem}-chart-{number}.svg") for number in count(1))
        return (path for path in paths if self.may_overwrite or not path.exists())


def _write(path: Path, content: bytes) -> None:
    partial = path.with_name(f".earnest-{secrets.token_hex(4)}")
    try:
        with partial.open("xb") as file:
            if path.exists():  # A private file stays private.
                partial.chmod(path.stat().st_mode)
            file.write(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
