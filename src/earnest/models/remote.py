"""What every model behind an HTTP endpoint shares: settings, one attempt, and learning from a refusal."""

import asyncio
import os
import re
from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

import httpx2

from earnest.core.errors import UsageError
from earnest.core.files import File
from earnest.core.model import (
    Message,
    Model,
    ModelError,
    ModelFault,
    OnText,
    Reply,
    Request,
    Tokens,
    ToolMode,
)
from earnest.core.values import clip
from earnest.models.faults import Fault, Refused, classify
from earnest.models.media import most_tokens
from earnest.models.prices import checked_price, given_cost, listed_cost
from earnest.models.transport import Transport
from earnest.models.wire import Json, decode, encode, table

MAX_REPLY_BYTES = 32 * 2**20
CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_RUNTIME_OWNS = (
    *("model", "messages", "input", "system", "instructions", "tools", "stream", "n"),
    *("previous_response_id", "conversation", "background"),
)
# A request means the same without these. The cap, reasoning and storage are never among them.
_DISPENSABLE = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "frequency_penalty", "presence_penalty"),
    *("stream_options", "parallel_tool_calls", "tool_choice", "cache_control", "include"),
)


def environment(*names: str) -> str | None:
    """The first of these variables that is set."""
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


class RemoteModel(Model):
    prefix: str
    url_variable: str
    key_variable: str
    default_url: str | None = None
    needs_key = True
    price_list: str | None = None
    """The provider's name in genai-prices. Without one, the URL decides."""
    cache_write_factor = 1.0
    _most_output: int | None = None

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        context: int | None = None,
        price: tuple[float, ...] | None = None,
        tool_mode: ToolMode | None = None,
        max_output: int | None = None,
        socket: str | None = None,
        timeout: float | None = 300,
        headers: dict[str, str] | None = None,
        **settings: Any,
    ) -> None:
        self.name, self.model = f"{self.prefix}:{name}", name
        self.context, self.tool_mode = context, tool_mode or self.tool_mode
        self.url = self._checked_url(base_url or environment(self.url_variable) or self.default_url)
        self._key = str(api_key or self._environment_key() or "").strip()
        if self.needs_key and not self._key:
            raise UsageError(f"{self.name} needs a key; set ${self.key_variable} or pass api_key=.")
        self._headers = dict(headers or {}) | settings.pop("extra_headers", {})
        for value in (self._key, *self._headers, *self._headers.values()):
            if not (isinstance(value, str) and value.isascii() and value.isprintable()):
                raise UsageError(
                    f"The key or a header of {self.name} is not plain ASCII text; copy it again."
                )
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise UsageError(f"timeout is {timeout!r}; give seconds above zero, or None for no limit.")
        self._timeout, self._price = timeout, checked_price(price)
        self._settings = _checked_settings(settings.pop("extra_body", {}) | settings)
        caps = [cap for cap in (max_output, *(self._settings.pop(cap, None) for cap in CAPS)) if cap]
        self.max_output = min(caps, default=self.max_output)
        self._refused: set[str | int] = set()
        """Names of parameters, and hashes of schemas and of reasoning, that the server would not take."""
        self._http = httpx2.AsyncClient(transport=Transport(socket), timeout=httpx2.Timeout(None, connect=10))

    @abstractmethod
    def _body(self, request: Request, stream: bool) -> Json: ...

    @abstractmethod
    async def _post(self, body: Json) -> httpx2.Response:
        """Send the request, and return whatever comes back with its body unread."""

    @abstractmethod
    async def _assemble(self, events: AsyncIterator[Json], on_text: OnText) -> Json | None:
        """Fold a stream into the body of a plain reply, or None if it ends early."""

    @abstractmethod
    def _reply(self, body: Json) -> Reply | None:
        """Translate a body, or return None if it is not one of this protocol's replies."""

    async def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        body = self._settings | self._body(request, on_text is not None)
        body = {key: value for key, value in body.items() if key not in self._refused}
        try:
            async with (
                asyncio.timeout(self._timeout) as silence,
                aclosing(await self._post(body)) as response,
            ):
                try:
                    return await self._read(response, on_text or (lambda text: None), silence)
                except Refused as refused:
                    fault = classify(response.status_code, refused.body, response.headers)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            fix = f"start the server, or correct base_url= or ${self.url_variable}"
            raise self._error("unreachable", "cannot be reached", str(error), fix) from error
        except TimeoutError as error:
            what = f"sent nothing for {self._timeout} s"
            raise self._error("broken", what, "", "try again, or raise timeout=") from error
        except (httpx2.RequestError, OSError) as error:
            raise self._error("broken", "broke off its reply", str(error), "try again") from error
        raise self._refusal(fault, request, body)

    async def _read(self, response: httpx2.Response, on_text: OnText, silence: asyncio.Timeout) -> Reply:
        streamed = response.is_success and "event-stream" in response.headers.get("content-type", "")
        if streamed:
            async with aclosing(self._events(response, silence)) as events:
                body = await self._assemble(events, on_text)
            if body is None:
                raise httpx2.ReadError("the stream ended early")
        else:
            chunks = []
            async for chunk in response.aiter_bytes():
                chunks.append(chunk)
                _check_size(response)
            body = decode(b"".join(chunks).decode("utf-8-sig", errors="replace"))
        if not response.is_success or table(body).get("error") or table(body).get("object") == "error":
            raise Refused(body)
        reply = self._reply(table(body))
        if reply is None:
            said = classify(200, body, {}).said
            raise self._error("broken", "sent something that is not a reply", said, "check the base URL")
        if reply.text and not streamed:
            on_text(reply.text)
        return reply

    async def _events(
        self, response: httpx2.Response, silence: asyncio.Timeout
    ) -> AsyncGenerator[Json, None]:
        async for sent in httpx2.EventSource(response, MAX_REPLY_BYTES):
            _check_size(response)
            if sent.data.strip() in ("", "[DONE]") or sent.event == "ping":
                continue
            event = decode(sent.data)
            if sent.event == "error" or table(event).get("error") or table(event).get("type") == "error":
                raise Refused(event)
            if not isinstance(event, dict):
                raise httpx2.ReadError("part of the stream was garbled")
            if self._timeout:
                silence.reschedule(asyncio.get_running_loop().time() + self._timeout)
            yield event

    def _refusal(self, fault: Fault, request: Request, body: Json) -> ModelError:
        what, fix = self._advice(fault, body)
        kind = fault.kind
        if kind == "rejected" and (change := self._adapt(fault, request, body)):
            kind, fix = "parameter", change
        error = self._error(
            kind, what, fault.said or fault.param or fault.code or f"HTTP {fault.status}", fix
        )
        error.retry_after, error.window = fault.retry_after, fault.window
        return error

    def _adapt(self, fault: Fault, request: Request, body: Json) -> str | None:
        """Change later requests so that they are not refused like this one, and say how."""
        sent_cap = next(body[cap] for cap in CAPS if cap in body)
        limit = re.search(r"(?:at most|> |<= |less than or equal to) ?`?(\d+)", fault.said)
        if fault.names("|".join(CAPS)) and limit and 0 < int(limit[1]) < sent_cap:
            self.max_output = self._most_output = int(limit[1])
            return f"output is now capped at {self.max_output} tokens"
        named = [name for name in _DISPENSABLE if name in body and fault.names(name)]
        if named:
            name = fault.param if fault.param in named else named[0]
            self._refused.add(name)
            return f"{name} is left out from now on"
        about_schema = fault.names(r"response_format|json_schema|text\.format|output_config\.format|grammar")
        if about_schema and request.schema and self._enforces(request.schema, body):
            self._refused.add(_fingerprint(request.schema))
            return "this schema is now stated in the prompt alone, and checked here"
        signed = {_fingerprint(message.native) for message in request.messages if message.native}
        if self._blames_reasoning(fault) and signed and self._sends_reasoning(body):
            self._refused |= signed
            return "its earlier reasoning is no longer sent back"
        return None

    def _enforces(self, schema: Json, body: Json) -> bool:
        formats = (table(body.get(key)).get("format") for key in ("text", "output_config"))
        return "response_format" not in self._settings and bool(body.get("response_format") or any(formats))

    def _blames_reasoning(self, fault: Fault) -> bool:
        return False

    def _sends_reasoning(self, body: Json) -> bool:
        return False

    def _cap(self, request: Request) -> int:
        return min(request.max_output, self._most_output or request.max_output)

    def _accepts(self, data: Json | None) -> bool:
        """Whether there is a schema or reasoning here, and the server has not refused it."""
        return bool(data) and not (self._refused and _fingerprint(data) in self._refused)

    def _native(self, message: Message) -> Json:
        return message.native if message.native and self._accepts(message.native) else {}

    def _advice(self, fault: Fault, body: Json) -> tuple[str, str]:
        if fault.kind != "rejected":
            return {
                "throttled": ("is limiting the rate of requests", "wait, or run fewer at once"),
                "overloaded": ("failed on the server", "try again later, or add a fallback model"),
                "overflow": ("cannot fit the request", "shorten the input, or use a larger window"),
                "quota": ("is out of quota", "add credit or raise the account's limit, then resume"),
                "auth": ("refused the credentials", f"set ${self.key_variable} or pass api_key="),
                "filtered": ("blocked the content", "reword the task, or review the provider's filter"),
            }[fault.kind]
        if fault.names(r"reasoning(_effort|\.effort)?|effort|thinking"):
            fix = "change the reasoning setting, or use openai:NAME, which can reason and call tools at once"
        elif fault.status < 400 or fault.status in (404, 405) or "model_not_found" in fault.code:
            fix = "check the model's name and the base URL, which usually ends in /v1"
        elif body.get("tools") and fault.names("tools|tool choice|function calling"):
            fix = "turn on tool calls at the server, or pass tool_mode='json'"
        elif fault.names(r"images?|image_url|multimodal|pdf"):
            fix = "use a model that takes this kind of file"
        else:
            fix = "check the model's name and settings"
        return "refused the request", fix

    def _error(self, kind: ModelFault, what: str, said: str, fix: str) -> ModelError:
        if len(self._key) >= 8:
            said = said.replace(self._key, "[key]")
        said = f" ({clip(said.strip().rstrip('.'), 300)})" if said.strip() else ""
        where = self.url.copy_with(userinfo=b"", query=None)
        return ModelError(kind, f"{self.name} at {where} {what}{said}; {fix}.")

    def cost(self, tokens: Tokens) -> float | None:
        if self._price:
            return given_cost(tokens, self._price, self.cache_write_factor)
        if self.price_list:
            return listed_cost(tokens, self.model, provider_id=self.price_list)
        if self.url.scheme == "https":
            return listed_cost(tokens, self.model, provider_api_url=str(self.url))
        return None

    def file_tokens(self, file: File) -> int | None:
        return most_tokens(file)

    def _environment_key(self) -> str | None:
        return environment(self.key_variable)

    def _checked_url(self, text: str | None) -> httpx2.URL:
        fix = f"set ${self.url_variable} or pass base_url= (--base-url)"
        if not text:
            raise UsageError(f"{self.name} needs its server's URL; {fix}.")
        try:
            url = httpx2.URL(str(text).strip())
            if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
                path = re.sub(r"(/chat/completions|/responses|/messages)?/*$", "", url.path)
                return url.copy_with(path=path)
        except httpx2.InvalidURL:
            pass
        raise UsageError(f"The base URL of {self.name} is not like http://HOST:PORT/v1; {fix}.")


def _checked_settings(settings: Json) -> Json:
    for name, value in settings.items():
        if name in _RUNTIME_OWNS:
            raise UsageError(f"Earnest sets {name!r} on each request itself; leave it out of connect().")
        try:
            encode(value)
        except (TypeError, ValueError) as error:
            raise UsageError(f"The setting {name!r} cannot be sent as JSON; give it plain data.") from error
    return {name: value for name, value in settings.items() if value is not None}


def _fingerprint(data: Json | None) -> int:
    return hash(encode(data))


def _check_size(response: httpx2.Response) -> None:
    if response.num_bytes_downloaded > MAX_REPLY_BYTES:
        raise httpx2.ReadError(f"it passed {MAX_REPLY_BYTES // 2**20} MB")
