"""The tools that a model uses on a workspace."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from earnest.core.context import Context
from earnest.core.errors import ToolError
from earnest.core.tool import Tool, tool
from earnest.support.expect import refuses_unknown_options
from earnest.support.text import clip, counted, excerpt, head_and_tail
from earnest.tools.coding import tree
from earnest.tools.coding.history import History
from earnest.tools.coding.sandbox import Sandbox, stoppable
from earnest.tools.coding.text import Text

PAGE_CHARS = 6000
MAX_LISTED = 200
MAX_MATCHES = 40


@refuses_unknown_options
def workspace(
    root: str | os.PathLike[str],
    *,
    read_only: bool = False,
    allow_unsandboxed: bool = False,
    timeout: float = 120,
    env: Mapping[str, str] | None = None,
    readable: Iterable[str | os.PathLike[str]] = (),
) -> list[Tool]:
    """Tools that read, search and change the files in `root`, and run commands there.

    Where bubblewrap does not work, each command needs approval unless `allow_unsandboxed` is set.
    `timeout` is each command's seconds, `env` its extra variables and `readable` more paths it may read.
    """
    files = _Files(tree.open_root(root, to_change=not read_only))
    reads = [
        tool(files.read_file, effect="read"),
        tool(files.list_files, effect="read"),
        tool(files.search_code, effect="read", secrets=True),
    ]
    if read_only:
        return reads
    sandbox = Sandbox(files.root, timeout, env or {}, readable)

    async def run_command(command: str, ctx: Context[Any] | None = None) -> str:
        """Run a shell command in the project's root."""

        def run(stop: threading.Event) -> str:
            if ctx:
                with History.of(files.root, ctx.run_id, ctx.scope).watching():
                    outcome = sandbox.run(command, stop)
            else:
                outcome = sandbox.run(command, stop)
            return f"[{outcome.ending}]\n{head_and_tail(outcome.output, PAGE_CHARS)}".strip()

        return await stoppable(run)

    # The effect is undeclared because a repeated write is held back, and running the tests again is normal.
    needs_approval = bool(sandbox.problem) and not allow_unsandboxed
    return [
        *reads,
        tool(files.edit_file, effect="write", secrets=True, undo=files.undo),
        tool(files.write_file, effect="idempotent", secrets=True, undo=files.undo),
        tool(run_command, approval=needs_approval, timeout=timeout + 120),
    ]


class _Files:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read_file(self, path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """Read a text file."""
        with self._at(path) as file:
            text = _text(tree.read_bytes(file, path), path)
        lines = text.lines
        if not lines:
            return f"{path} is empty."
        start = max(start_line, 1)
        if not end_line or end_line < 0:
            end_line = len(lines)
        wanted = lines[start - 1 : end_line]
        if not wanted:
            raise ToolError(f"{path} has lines 1 to {len(lines)}; ask for a range within those.")
        page = _first_page(wanted)
        end = start + len(page) - 1
        heading = f"{path}{_assumption(text)}, lines {start} to {end} of {len(lines)}"
        if len(page) < len(wanted):
            heading += f"; read on with start_line={end + 1}"
        return "\n".join([f"{heading}:", *page])

    def list_files(self, path: str = ".", pattern: str = "*") -> str:
        """List the files under a folder whose names match a glob."""
        glob = os.path.normpath(pattern).removeprefix(f"{self.root}/").removeprefix("**/")
        names = [name for name in map(self._name, self._under(path)) if glob == "." or _fits(name, glob)]
        return _summary(counted(len(names), "file"), names[:MAX_LISTED], len(names), "path or pattern")

    def search_code(self, text: str, path: str = ".") -> str:
        """Find the lines that hold a text (not a regex)."""
        if not text.strip() or "\n" in text:
            raise ToolError("Give one line of text to search for.")
        wanted = text.lower()
        matches: list[str] = []
        count = skipped = guessed = 0
        for file in self._under(path):
            name = self._name(file)
            try:
                content = _text(tree.read_bytes(tree.locate(self.root, name), name), name)
            except (ToolError, OSError):
                skipped += 1
                continue
            guessed += content.encoding.is_assumed
            for number, line in enumerate(content.lines, 1):
                column = line.lower().find(wanted)
                if column < 0:
                    continue
                count += 1
                if count <= MAX_MATCHES:
                    matches.append(f"{name}:{number}: {excerpt(line, column, 200)}")
        heading = counted(count, "matching line")
        if skipped:
            heading += f" (not searched: {counted(skipped, 'binary or unreadable file')})"
        if guessed and not text.isascii():
            heading += f" (the encoding of {counted(guessed, 'file')} was assumed)"
        return _summary(heading, matches, count, "text or path")

    def undo(self, ctx: Context[Any], arguments: dict[str, Any], result: Any) -> None:
        """Put back all that the run changed here. A file is only known by its first and last states."""
        kept = History.of(self.root, ctx.run_id, ctx.scope).undo().kept
        for name, why in kept.items():
            if (self.root / arguments["path"]).resolve() == self.root / name:
                raise ToolError(f"{name} was kept, as {why}.")

    def edit_file(self, path: str, old_text: str, new_text: str, ctx: Context[Any] | None = None) -> str:
        """Replace old_text, which must occur once in the file, with new_text."""
        with self._at(path) as file:
            old = tree.read_bytes(file, path)
            text = _text(old, path)
            new, line = text.edited(old_text, new_text)
            self._write(file, old, new, ctx)
        return f"Edited {path}{_assumption(text)} at line {line}."

    def write_file(self, path: str, content: str, ctx: Context[Any] | None = None) -> str:
        """Create a file, or replace all of it."""
        with self._at(path) as file:
            old = None
            if os.path.lexists(file):
                old = tree.read_bytes(file, path)
            text = Text.of(old or b"")
            new = (text or Text("")).rewritten(content)
            if new != old:
                self._write(file, old, new, ctx)
        remark = (
            _assumption(text) if text else " as UTF-8, since the old file was not text in a known encoding"
        )
        return f"Wrote {counted(len(Text(content).lines), 'line')} to {path}{remark}."

    def _write(self, file: Path, old: bytes | None, new: bytes, ctx: Context[Any] | None) -> None:
        mode = None
        if old is not None:
            mode = file.stat().st_mode & 0o7777
            if not mode & 0o222:
                raise ToolError(f"{self._name(file)} is marked read-only; change another file.")
        if len(new) > tree.MAX_FILE_BYTES:
            raise ToolError(f"That is over the limit of {tree.MAX_FILE_BYTES:,} bytes; write smaller files.")
        if ctx:
            History.of(self.root, ctx.run_id, ctx.scope).write(file, old, new)
        else:
            tree.replace(file, new, mode)

    @contextmanager
    def _at(self, path: str) -> Iterator[Path]:
        """The file at a path. Writes are atomic, so any fault of the system means that nothing changed."""
        try:
            yield tree.locate(self.root, path)
        except FileNotFoundError as error:
            raise ToolError(f"{path} does not exist; {self._suggestion(path)}") from error
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "not valid text"
            raise ToolError(f"{clip(path, 200)} cannot be used ({cause}); try another path.") from error

    def _suggestion(self, path: str) -> str:
        names = [self._name(file) for file, kind in islice(tree.walk(self.root), 5000) if kind == "file"]
        namesakes = [name for name in names if Path(name).name == Path(path).name]
        near = namesakes or get_close_matches(path, names)
        if near:
            return f"did you mean {near[0]}?"
        return "use list_files to see what does."

    def _under(self, path: str) -> list[Path]:
        with self._at(path) as start:
            start.stat()  # It raises if there is nothing there.
            if not start.is_dir():
                return [start]
            return [file for file, kind in tree.walk(start) if kind == "file"]

    def _name(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()


def _first_page(lines: list[str]) -> list[str]:
    """As many lines as fit a page, and at least one."""
    page: list[str] = []
    room = PAGE_CHARS
    for line in lines:
        room -= len(line) + 1
        if room < 0 and page:
            break
        page.append(clip(line, PAGE_CHARS))
    return page


def _fits(name: str, glob: str) -> bool:
    """Whether the end of a path matches a glob. `Path.match` alone takes `**` for one folder."""
    if "**" not in glob:
        return Path(name).match(glob)
    return Path(name).match(Path(glob).name) and tree.matches(name, [f"**/{glob}"])


def _assumption(text: Text) -> str:
    """What to say after a file's name if its encoding is a guess."""
    if text.encoding.is_assumed:
        return f" (assumed to be {text.encoding.label})"
    return ""


def _text(content: bytes, name: str) -> Text:
    text = Text.of(content)
    if not text:
        raise ToolError(f"{name} is a binary file; only text can be read or edited.")
    return text


def _summary(heading: str, shown: list[str], total: int, narrow: str) -> str:
    if not shown:
        return f"{heading}."
    if total > len(shown):
        heading += f", of which the first {len(shown)} follow; narrow the {narrow}"
    return "\n".join([f"{heading}:", *shown])
