"""llama.cpp's server inside this process, reachable only through a socket in a private folder."""

import atexit
import math
import os
import re
import shutil
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import httpx2

from earnest.models.local import prompts
from earnest.support.errors import UsageError, require

DEFAULT_WINDOW = 16_384
"""A window's memory is taken at once, so a model does not get all that it was trained for."""

_MAX_SOCKET_PATH = 100


class Engine:
    """One loaded model, which lives until the process ends."""

    def __init__(self, path: Path, window: int) -> None:
        self.path, self.window = path, window
        self.architecture = _architecture(path)
        self.socket = _private_socket()
        self._server = None
        atexit.register(self._close, os.getpid())
        prompt_folder = prompts.folder()
        self.prompts = prompts.PromptCache(prompt_folder, path, library().__version__)
        self._server = serve(path, window, self.socket, prompt_folder)
        transport = httpx2.HTTPTransport(verify=False, uds=self.socket)
        with httpx2.Client(transport=transport, base_url="http://localhost", timeout=None) as client:
            properties = client.get("/props").json()
        abilities = properties["chat_template_caps"]
        self.calls_tools = bool(abilities["supports_tools"] and abilities["supports_tool_calls"])
        self.can_think = bool(re.search(r"<think>|\[THINK\]|thinking|reasoning", properties["chat_template"]))

    def _close(self, owner: int) -> None:
        """End the server's threads, which would crash if they outlived the C++ runtime."""
        if os.getpid() != owner:  # A forked child must leave its parent's socket alone.
            return
        shutil.rmtree(os.path.dirname(self.socket), ignore_errors=True)
        _hang_up(self.socket)
        self._server = None


def _header(path: Path) -> bytes:
    """The start of a GGUF file. gguf's own reader takes seconds, as it parses the whole vocabulary."""
    try:
        with path.open("rb") as file:
            header = file.read(2**20)
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}): check its permissions.") from error
    if not header.startswith(b"GGUF"):
        raise UsageError(f"{path} is not a GGUF model: download it again, or name another file.")
    return header


def _architecture(path: Path) -> str:
    # The key is followed by its value's type in 4 bytes, the value's length in 8, and the value.
    _, _, rest = _header(path).partition(b"general.architecture")
    length = int.from_bytes(rest[4:12], "little")
    return rest[12 : 12 + length].decode(errors="replace")


def window_for(path: Path, context: int | None) -> int:
    """The window to load a file with: what was asked for, and no more than it was trained on."""
    trained = re.search(rb"\.context_length\x04\0\0\0(.{4})", _header(path), re.DOTALL)
    wanted = context or DEFAULT_WINDOW
    return min(wanted, int.from_bytes(trained[1], "little")) if trained else wanted


def serve(path: Path, window: int, host: str, prompt_folder: Path | None = None) -> Any:
    """Load a model and serve it on `host`, an address or a path ending in .sock, while the result lives."""
    llama = library()
    params = llama.CommonParams()
    params.model.path = str(path)
    params.hostnames = [host]
    params.n_ctx = window
    params.cache_ram_mib = 2048  # For prompts that are set aside while another has its turn.
    if prompt_folder:
        params.slot_save_path = f"{prompt_folder}{os.sep}"
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    params.ui = params.warmup = False
    params.verbosity = -1
    if all(device["name"] in ("CPU", "BLAS") for device in llama.get_device_info()):
        # A batch cannot be cancelled, and on a CPU a larger one is no faster.
        params.n_batch = params.n_ubatch = 64
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise UsageError(
            f"llama.cpp cannot load {path}: download it again if it is cut short, upgrade xllamacpp if "
            "the model is new, or pass a smaller context= if memory is short."
        ) from error


def library() -> ModuleType:
    """xllamacpp, with threads that soon sleep: long spinning collapses when other programs are busy."""
    if {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
        return require("xllamacpp", "local")
    os.environ["GOMP_SPINCOUNT"] = "3000"  # OpenMP reads this once, as it is loaded.
    try:
        return require("xllamacpp", "local")
    finally:
        os.environ.pop("GOMP_SPINCOUNT", None)


def threads() -> int:
    if chosen := os.environ.get("EARNEST_LOCAL_THREADS", "").strip():
        if not re.fullmatch(r"[1-9][0-9]{0,2}", chosen) or int(chosen) > 512:
            raise UsageError(f"$EARNEST_LOCAL_THREADS is {chosen!r}: set it to a number from 1 to 512.")
        return int(chosen)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cpus, max(4, cpus // 2))  # On a larger machine, half are hyperthreads or slow cores.
    with suppress(OSError, ValueError):  # A container sees every core, but may use only its quota.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, math.ceil(int(quota) / int(period)))
    return count


def _private_socket() -> str:
    name = "llama.sock"
    fits = len(os.fsencode(os.path.join(tempfile.gettempdir(), "earnest-XXXXXXXX", name))) <= _MAX_SOCKET_PATH
    return os.path.join(tempfile.mkdtemp(prefix="earnest-", dir=None if fits else "/tmp"), name)


def _hang_up(address: str) -> None:
    """Cut this process's connections to a socket. A stopping server waits for ever on an open request."""
    for descriptor in os.listdir("/dev/fd"):
        with suppress(OSError):  # Most are not connected sockets.
            connection = socket.socket(fileno=int(descriptor))
            try:
                if connection.getpeername() == address:
                    connection.shutdown(socket.SHUT_RDWR)
            finally:
                connection.detach()
