"""A Chat Completions model whose server is the embedded engine."""

import asyncio
import json
import os
import re
import socket
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import httpx2

from earnest.core.model import ModelError, ModelFault, OnText, Reply, Request, ToolMode
from earnest.models.chat import ChatModel
from earnest.models.local import prompts
from earnest.models.local.engine import Engine, library, threads, window_for
from earnest.models.local.looping import until_it_loops
from earnest.models.local.sampling import sampling_for
from earnest.models.reasoning import take_level
from earnest.models.settings import CAPS
from earnest.models.transport import Transport
from earnest.models.wire import Json, table
from earnest.support.errors import UsageError, require
from earnest.support.expect import expect_type
from earnest.support.text import clip

_EXTRA = ("xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.gguf)((/\w[\w.+-]*)+\.gguf)?", re.ASCII)
_CONTROL_TOKEN = re.compile(r"<(?=\|\w+\|>)")
# Left free, a model indents its JSON, which nearly doubles the tokens to be generated.
_ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
# Left free, a model skips the thought before its program. It also goes on to explain
# the program, and to imagine what it printed.
_UP_TO_A_PROGRAM = r"""
root ::= "\n"? [^`\n] text (program | ("```" other text "```" text)*)
program ::= "```" ("python" | "sql") "\n" text "```" "\n"? "\n"?
other ::= [a-oqrt-z] | "s" [^q]
text ::= ("`"? "`"? [^`])*
"""

_engines: list[Engine] = []
_loading = threading.Lock()


class LocalModel(ChatModel):
    """`name` is a GGUF file's path, HUB/REPO, HUB/REPO/FILE.gguf, or empty for the default model."""

    prefix = "local"
    default_url = "http://localhost/v1"
    takes_images = takes_pdfs = False

    def __init__(
        self,
        name: str,
        *,
        context: int | None = None,
        tool_mode: ToolMode | None = None,
        max_output: int | None = None,
        thinking: bool = False,
        **settings: Any,
    ) -> None:
        for module in _EXTRA:
            if find_spec(module) is None:
                require(module, "local")
        if not hasattr(socket, "AF_UNIX"):
            raise UsageError("The local model needs Unix sockets: run under WSL, or use ollama:NAME.")
        expect_type("thinking", thinking, bool, "True or False")
        level = take_level(settings)
        if level:
            thinking = level != "off"
        # A bad setting is reported before any download.
        threads()
        prompts.is_on()
        self._source = _source(name)
        self._chosen_mode = tool_mode
        # Whoever chooses how calls are written has chosen calls.
        self.action = "calls" if tool_mode else "program"
        template_options = {"enable_thinking": thinking} | table(settings.pop("chat_template_kwargs", None))
        self._thinks = bool(template_options["enable_thinking"])
        self._chose_cap = bool(max_output or any(map(settings.get, CAPS)))
        self._engine: Engine | None = None
        super().__init__(
            name,
            base_url=self.default_url,
            context=context,
            price=(0, 0),
            tool_mode=tool_mode,
            max_output=max_output,
            # Reading a long prompt on a CPU is minutes of silence; the run's deadline bounds it.
            **{"timeout": None, "chat_template_kwargs": template_options} | settings,
        )
        self.name = self.name.removesuffix(":")

    def _environment_key(self) -> None:
        return None

    async def prepare(self) -> None:
        if self._engine is None:
            loaded: Future[None] = Future()
            # Not the loop's executor: the process would wait for a download before it could exit.
            threading.Thread(target=self._load, args=(loaded,), daemon=True).start()
            await asyncio.wrap_future(loaded)

    def _load(self, loaded: Future[None]) -> None:
        if not loaded.set_running_or_notify_cancel():
            return
        try:
            with _loading:
                if self._engine is None:
                    self._adopt(*_shared_engine(self._source, self.context))
        except Exception as error:
            loaded.set_exception(error)
        else:
            loaded.set_result(None)

    def _adopt(self, engine: Engine, window: int) -> None:
        if self._chosen_mode == "native" and not engine.calls_tools:
            raise UsageError(f"The chat template of {self.name} has no tool calls: leave out tool_mode.")
        self.context = window
        self.tool_mode = self._chosen_mode or ("native" if engine.calls_tools else "json")
        self._thinks = self._thinks and engine.can_think
        self._settings = sampling_for(engine.architecture, thinks=self._thinks) | self._settings
        if not self._chose_cap:
            usual = 4096 if self._thinks else 1024
            self.max_output = min(usual, window // 4)
        self._http = httpx2.AsyncClient(transport=Transport(engine.socket), timeout=None)
        self._engine = engine

    async def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        await self.prepare()
        assert self._engine
        async with self._engine.prompts.around(request.system, self._http):
            # Always streamed, so that the engine notices a cancelled call at its next token.
            return await super().complete(request, on_text or (lambda text: None))

    async def _assemble(self, events: AsyncIterator[Json], on_text: OnText) -> Json | None:
        return await super()._assemble(until_it_loops(events), on_text)

    def _body(self, request: Request, stream: bool) -> Json:
        body = super()._body(request, stream)
        for message in body["messages"]:  # A zero-width space keeps text from ending the model's turn.
            if isinstance(message["content"], str):
                message["content"] = _CONTROL_TOKEN.sub("<\u200b", message["content"])
        if self._thinks:
            return body  # A bare grammar would also bind the reasoning that comes before the reply.
        if request.ends_with_program:
            body["grammar"] = _UP_TO_A_PROGRAM
        elif "response_format" in body:
            schema = body.pop("response_format")["json_schema"]["schema"] | {"x-guidance": _ONE_LINE}
            body["grammar"] = library().json_schema_to_grammar(json.dumps(schema))
        return body

    def _error(self, kind: ModelFault, what: str, said: str, fix: str) -> ModelError:
        said = f" ({clip(said.strip().rstrip('.'), 300)})" if said.strip() else ""
        return ModelError(kind, f"The model {self.name} {what}{said}; {fix}.")


def _source(name: str) -> Path | str:
    """A file on this machine, or else a name for the hub."""
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return path.absolute()
    if not name or _HUB_NAME.fullmatch(name):
        return name
    if name.endswith(".gguf"):
        raise UsageError(f"There is no model file {clip(name, 200)!r}: check the path.")
    raise UsageError(
        f"{clip(name, 200)!r} names no local model: write local, local:PATH.gguf, local:HUB/REPO "
        "or local:HUB/REPO/FILE.gguf."
    )


def _shared_engine(source: Path | str, context: int | None) -> tuple[Engine, int]:
    from earnest.models.local.weights import find  # Slow to import.

    path = source if isinstance(source, Path) else find(source)
    window = window_for(path, context)
    engine = next((each for each in _engines if each.path == path and each.window >= window), None)
    if engine is None:
        engine = Engine(path, window)
        _engines.append(engine)
    return engine, window
