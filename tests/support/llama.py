"""llama.cpp's real HTTP server with a local model, for heavy tests and benchmarks."""

import subprocess
import sys
from contextlib import contextmanager

PLAIN_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""It cannot think and its template has no tools, so short replies test the server and not the model."""
TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def llama_server(context=8192, model=""):
    """Yield the base URL, ending in /v1, of a server on a free loopback port."""
    command = [sys.executable, __file__, str(context), model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://"), "llama.cpp's server did not start"
            yield f"{address}/v1"
        finally:
            server.kill()


if __name__ == "__main__":
    from earnest.models.local import engine, weights

    server = engine.serve(weights.find(sys.argv[2]), int(sys.argv[1]), "127.0.0.1")
    print(server.listening_address, flush=True)
    sys.stdin.read()  # Ends with the parent, even one that is killed.
