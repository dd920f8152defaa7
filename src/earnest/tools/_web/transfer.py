"""What searching and fetching share: a time cap, a size cap, and telling an outage from a refusal."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpx2

from earnest.core.errors import ToolError
from earnest.support.documents.reading import is_document
from earnest.support.waiting import retry_after

USER_AGENT = "Mozilla/5.0 (compatible; Earnest)"
TOOL_GRACE = 10  # The tool's own time cap should fire before the runtime's, as it says more.


@cache
def tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@asynccontextmanager
async def reaching(who: str, seconds: float) -> AsyncIterator[None]:
    """Cap the whole exchange, however slowly bytes trickle in, and put its failures into words."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise ToolError(f"{who} did not answer within {seconds:g} seconds.", retry=True) from error
    except httpx2.DecodingError as error:
        raise ToolError(f"{who} sent data that cannot be decompressed.") from error
    except (httpx2.TransportError, OSError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise ToolError(f"The certificate of {who} is not valid, so nothing was read.") from error
        raise ToolError(f"{who} cannot be reached ({type(error).__name__}).", retry=True) from error


def check_status(response: httpx2.Response, who: str, advice: str, *, if_limited: str = "") -> None:
    status = response.status_code
    if status == 429:
        why = f"{who} is limiting requests (HTTP 429). {if_limited}".strip()
        raise ToolError(why, retry=True, retry_after=_wait(response))
    if status == 408 or status >= 500:
        raise ToolError(f"{who} is down (HTTP {status}).", retry=True, retry_after=_wait(response))
    if not response.is_success:
        raise ToolError(f"{who} answered HTTP {status}. {advice}")


async def read_start(
    response: httpx2.Response, max_bytes: int, max_document_bytes: int = 0
) -> tuple[bytes, bool]:
    """At most `max_bytes` of the body, counted after decompression, and whether there was more.

    A PDF or a Word file is of no use in part, so it may have a limit of its own.
    """
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        limit = max_bytes
        if max_document_bytes and is_document(bytes(body[:1024])):
            limit = max_document_bytes
        if len(body) > limit:
            return bytes(body[:limit]), True
    return bytes(body), False


def _wait(response: httpx2.Response) -> float | None:
    wait = retry_after(response.headers.get("retry-after"))
    if wait is None and response.status_code == 429:
        return 1.0  # Search plans count requests by the second.
    return wait
