"""The engine's reading of a first prompt, kept on disk so that the next process need not read it again."""

import asyncio
import hashlib
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx2
from platformdirs import user_cache_path

from earnest.support.errors import UsageError

MAX_BYTES = 2**30


def is_on() -> bool:
    setting = os.environ.get("EARNEST_PROMPT_CACHE", "").strip().lower()
    if setting not in ("", "on", "off"):
        raise UsageError(f"$EARNEST_PROMPT_CACHE is {setting!r}: set it to on or off.")
    return setting != "off"


def folder() -> Path | None:
    """Where prompts are kept. None if that is turned off, or if the folder cannot be made."""
    if not is_on():
        return None
    path = user_cache_path("earnest") / "prompts"
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return path


class PromptCache:
    """One file for each model and system prompt. The engine reuses as much of its start as still matches."""

    def __init__(self, folder: Path | None, model: Path, engine_version: str) -> None:
        self._folder = folder
        status = model.stat()
        self._model = f"{model} {status.st_size} {status.st_mtime_ns} {engine_version}"
        self._is_first = True

    @asynccontextmanager
    async def around(self, system: str, engine: httpx2.AsyncClient) -> AsyncIterator[None]:
        """Load before the process's first request, and save after it. Later ones have the cache in memory."""
        is_first, self._is_first = self._is_first, False
        if not (is_first and self._folder):
            yield
            return
        name = hashlib.sha256(f"{self._model} {system}".encode(errors="replace")).hexdigest()[:32]
        kept = list(self._folder.glob(f"{name}.*"))
        with suppress(OSError):
            # llama.cpp aborts the process on a file that is cut short, so each is named for its digest.
            if kept and kept[0].suffix == await asyncio.to_thread(_suffix_for, kept[0]):
                await _ask(engine, "restore", kept[0].name)
        yield
        partial = self._folder / f"partial-{secrets.token_hex(4)}"
        with suppress(OSError):
            if await _ask(engine, "save", partial.name):
                suffix = await asyncio.to_thread(_suffix_for, partial)
                for outdated in kept:
                    outdated.unlink(missing_ok=True)
                partial.replace(self._folder / f"{name}{suffix}")
            partial.unlink(missing_ok=True)
            _trim(self._folder)


def _suffix_for(path: Path) -> str:
    with path.open("rb") as file:
        return f".{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


async def _ask(engine: httpx2.AsyncClient, action: str, name: str) -> bool:
    """A failure, such as a full disk, only costs the time that would have been saved."""
    try:
        reply = await engine.post(f"http://localhost/slots/0?action={action}", json={"filename": name})
    except httpx2.HTTPError:
        return False
    return reply.is_success


def _trim(folder: Path) -> None:
    """Keep the newest files that fit."""
    room = MAX_BYTES
    for path in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True):
        room -= path.stat().st_size
        if room < 0:
            path.unlink()
