"""Reading one web page."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import httpx2

from earnest.core.errors import ToolError
from earnest.core.tool import Tool
from earnest.support.documents.content import Unreadable
from earnest.support.documents.reading import Reader, is_document
from earnest.support.encoding import decode, is_binary
from earnest.support.expect import (
    expect_count,
    expect_seconds,
    refuses_unknown_options,
)
from earnest.support.html import read_page
from earnest.support.text import without_last_word
from earnest.tools._web.guard import Guard
from earnest.tools._web.transfer import TOOL_GRACE, USER_AGENT, check_status, reaching, read_start, tls

MAX_REDIRECTS = 8
_CONNECT_SECONDS = 5  # For each address but the last, so that a dead one leaves time for the next.


@refuses_unknown_options
def fetch_url(
    allow: Iterable[str] | None = None,
    *,
    allow_private: bool | Iterable[str] = False,
    max_bytes: int = 2_000_000,
    timeout: float = 30,
    guard: bool | Sequence[str] = False,
    max_document_bytes: int = 20_000_000,
) -> list[Tool]:
    """The `fetch_url` tool. `allow` limits it to some hosts, and `allow_private` opens private networks.

    With `guard`, a URL that has no trusted origin waits for approval.
    """
    expect_count("max_bytes", max_bytes, 1)
    expect_count("max_document_bytes", max_document_bytes, 1)
    expect_seconds("timeout", timeout)
    addresses = Guard(allow, allow_private)
    if isinstance(guard, bool):
        guard = ["url"] if guard else []

    async def fetch(url: str, links: bool = False) -> dict[str, Any]:
        """Read the text of a web page, a PDF or a Word file.

        Args:
            links: Also show where its links go.
        """
        address = _parse(url.strip())
        async with reaching(address.host, timeout):
            for _ in range(MAX_REDIRECTS + 1):
                async with _get(address, addresses) as response:
                    if not response.has_redirect_location:
                        check_status(response, address.host, "Check the URL, or use another page.")
                        body, cut = await read_start(response, max_bytes, max_document_bytes)
                        if is_document(body):
                            return await asyncio.to_thread(_describe_document, address, body, cut, timeout)
                        return await asyncio.to_thread(_describe, address, response, body, cut, links)
                    address = _parse(response.headers["location"], address)
        raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times. Use another page.")

    return [
        Tool(
            fetch,
            "fetch_url",
            effect="read",
            timeout=timeout + TOOL_GRACE,
            untrusted=True,
            guard=guard,
            has_notes=True,
        )
    ]


def _parse(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        if base:
            return base.join(text)
        if "://" not in text:
            text = f"https://{text}"
        return httpx2.URL(text)
    except (httpx2.InvalidURL, ValueError) as error:
        fault = "The page redirects to a URL that" if base else "That URL"
        raise ToolError(f"{fault} is not valid. Give a full http:// or https:// URL.") from error


@asynccontextmanager
async def _get(url: httpx2.URL, guard: Guard) -> AsyncIterator[httpx2.Response]:
    """One request, sent to an address that was checked: a second lookup could give another answer."""
    guard.check_url(url)
    host = url.raw_host.decode()
    *earlier, last = addresses = await _look_up(host)
    guard.check_addresses(host, addresses)
    # A bare transport keeps no cookies, follows no redirects, and uses no proxy.
    async with httpx2.AsyncHTTPTransport(verify=tls()) as transport:

        async def send(address: str, patience: float | None) -> httpx2.Response:
            request = httpx2.Request(
                "GET",
                url.copy_with(host=address),
                headers={"Host": url.netloc.decode(), "User-Agent": USER_AGENT, "Accept-Encoding": "gzip"},
                extensions={"sni_hostname": host, "timeout": {"connect": patience}},
            )
            return await transport.handle_async_request(request)

        for address in earlier:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                response = await send(address, _CONNECT_SECONDS)
                break
        else:
            response = await send(last, None)
        async with aclosing(response):
            yield response


async def _look_up(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        passing = error.errno == socket.EAI_AGAIN
        raise ToolError(f"The host {host} was not found. Check the URL.", retry=passing) from error
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _describe_document(url: httpx2.URL, body: bytes, cut: bool, seconds: float) -> dict[str, Any]:
    if cut:
        raise ToolError(f"The file is over {len(body):,} bytes, so it was not read. Use another page.")
    try:
        with Reader() as reader:
            content = reader.read(body, str(url), seconds)
    except Unreadable as error:
        raise ToolError(f"The file cannot be read ({error}). Use another page.") from error
    result: dict[str, Any] = {"url": str(url)}
    if content.left_out:
        result["notes"] = [f"Not read in {url}: {'; '.join(content.left_out)}."]
    pages = content.pages
    if content.is_numbered:
        pages = [f"[Page {number}]\n\n{text}" for number, text in enumerate(pages, 1) if text]
    return result | {"text": "\n\n".join(pages)}


def _describe(
    url: httpx2.URL, response: httpx2.Response, body: bytes, cut: bool, links: bool
) -> dict[str, Any]:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    text, encoding = decode(body, response.charset_encoding)
    if is_binary(text):
        raise ToolError(f"The page is not text ({kind[:60] or 'no type given'}). Use another page.")
    result: dict[str, Any] = {"url": str(url)}
    notes = []
    if "html" in kind or (not kind and text.lstrip().startswith("<")):
        page = read_page(text, str(url) if links else None)
        result["title"], text = page.title, page.text
        if not page.is_whole:
            notes.append("Part of the page is nested too deeply to be read.")
    if cut:
        notes.append(f"Only the first {len(body):,} bytes were read.")
        text = without_last_word(text)  # Half of a figure must not pass for a whole one.
    elif not text.strip():
        notes.append("The page has no text; it may need JavaScript.")
    if encoding.is_assumed:
        notes.append(f"The page names no encoding, so {encoding.label} was assumed.")
    if notes:
        result["note"] = " ".join(notes)
        result["notes"] = [f"{url}: {note}" for note in notes]  # A person needs to be told of which page.
    return result | {"text": text}
