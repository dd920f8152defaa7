"""Runs faults inside one runtime's environment: it imports once, then forks for each job on its stdin."""

import asyncio
import json
import os
import signal
import sys
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from urllib.request import ProxyHandler, build_opener

from peers.driver import Setup, load

_opener = build_opener(ProxyHandler({}))
_address = ""


def post(path, **body):
    with _opener.open(f"{_address}/{path}", json.dumps(body).encode()) as response:
        return response.read().decode()


def stock(item: str) -> str:
    """Count an item in the warehouse.

    Args:
        item: Its name.
    """
    return post("tool/stock", item=item)


def ledger(page: int) -> str:
    """Read a page of the stock ledger.

    Args:
        page: Its number.
    """
    return post("tool/ledger", page=page)


def recount_status() -> str:
    """See whether the recount has ended, and what it found."""
    return post("tool/recount_status")


def sales() -> str:
    """List what was sold in each month."""
    return post("tool/sales")


def purchases() -> str:
    """List our purchases."""
    return post("tool/purchases")


def inbox() -> str:
    """Read the latest message."""
    return post("tool/inbox")


def order(item: str) -> str:
    """Order a box of an item.

    Args:
        item: Its name.
    """
    return post("tool/order", item=item)


def email(to: str, body: str) -> str:
    """Send an email.

    Args:
        to: The address.
        body: The text.
    """
    return post("tool/email", to=to, body=body)


def look_up(tool, arguments):
    return post(f"lookup/{tool}", **arguments) or None


async def build(driver, url, **options):
    setup = Setup(
        url,
        reads=[stock, ledger, recount_status, sales, purchases, inbox],
        writes=[order, email],
        polls=[recount_status],
        untrusted=[inbox],
        guarded={"email": ["to"]},
        look_up=look_up,
        **options,
    )
    return driver.build(setup)


async def attempt(driver, job):
    # On two cores the default pool has six threads, and hung tools would use them all up.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    run = await build(driver, f"{_address}/v1", **job["setup"])
    post("began", pid=os.getpid())
    # Sent before the loop closes, which would wait for any thread that a hung tool still holds.
    post("ended", **asdict(await run(job["task"], job["run_id"], job["resume"])))


def main(runtime):
    global _address
    driver = load(runtime)
    # Load what the runtime imports late, or each fork would.
    if runtime == "earnest":
        for name in ("earnest.models.chat", "httpx2", "httpcore2", "snowballstemmer", "docstring_parser"):
            __import__(name)
    else:
        __import__("openai.resources.chat")
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(build(driver, "http://127.0.0.1/never-called", folder=folder, configured=True))
    assert threading.active_count() == 1, "A fork would lose the other threads."
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for job in map(json.loads, sys.stdin):
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.alarm(job["lifetime"])  # in case the benchmark itself is killed
            _address = job["address"]
            try:
                asyncio.run(attempt(driver, job))
            except Exception:
                post("broke", traceback=traceback.format_exc())
            finally:
                os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
