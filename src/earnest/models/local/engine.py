"""llama.cpp's server inside this process, reachable only through a socket in a private folder."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import httpx2

from earnest.core.errors import UsageError, require


class Engine:
    """One loaded model, which lives until the process ends."""

    def __init__(self, path: Path, context: int) -> None:
        folder = tempfile.mkdtemp(prefix="earnest-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self.socket = os.path.join(folder, "llama.sock")
        self._server = serve(path, context, self.socket)
        with httpx2.Client(transport=httpx2.HTTPTransport(uds=self.socket), trust_env=False) as client:
            self.properties = client.get("http://localhost/props", timeout=60).json()


def serve(path: Path, context: int, host: str) -> Any:
    """Load a model and serve it on `host`, an address or a path ending in .sock, while the result lives."""
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    llama = require("xllamacpp", "local")
    params = llama.CommonParams()
    params.model.path = str(path)
    params.hostnames = [host]
    params.n_ctx = context
    params.ui = False
    params.verbosity = -1
    params.warmup = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(os.environ.get("EARNEST_LOCAL_THREADS", 2))
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise UsageError(f"llama.cpp cannot load {path}.") from error
