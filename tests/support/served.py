"""A connected model together with the strict server behind it."""

import asyncio
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from earnest.core.model import Message, ModelError, Request, ToolSpec
from earnest.models import connect
from tests.support import providers
from tests.support.model_server import ModelServer

PROVIDERS = {
    "chat": (providers.Chat, "/v1"),
    "nim": (providers.Chat, "/v1"),
    "ollama": (providers.Chat, ""),
    "openai": (providers.Responses, "/v1"),
    "azure": (providers.Azure, ""),
    "foundry": (providers.Foundry, "/api/projects/demo"),
    "anthropic": (providers.Anthropic, ""),
}
PROTOCOLS = ["chat", "openai", "anthropic"]
HELLO = Request("Be brief.", [Message("user", "Say hello.")], max_output=50)
ADD = ToolSpec(
    name="add",
    description="Add two numbers.",
    parameters={
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "required": ["a", "b"],
        "additionalProperties": False,
    },
)


class Credential:
    """Stands in for azure-identity, which would look for a real identity."""

    def __init__(self, lasts=3600):
        self.lasts, self.scopes = lasts, []

    def get_token(self, scope):
        self.scopes.append(scope)
        return SimpleNamespace(token=providers.KEY, expires_on=time.time() + self.lasts)


@contextmanager
def served(spec, *script, pages=None, **options):
    """Yield the model and its server. `spec` may be a bare prefix."""
    prefix, _, name = spec.partition(":")
    provider, path = PROVIDERS[prefix]
    if "credential" not in options:
        options = (
            {"credential": Credential()} if prefix == "foundry" else {"api_key": providers.KEY}
        ) | options
    with ModelServer(provider(providers.KEY), *script, pages=pages) as server:
        yield connect(f"{prefix}:{name or 'demo'}", base_url=server.url + path, **options), server


def ask(model, request=HELLO, on_text=None):
    async def attempt():
        await model.prepare()
        return await model.complete(request, on_text)

    return asyncio.run(attempt())


def failure(model, request=HELLO, on_text=None):
    with pytest.raises(ModelError) as raised:
        ask(model, request, on_text)
    return raised.value


def answered(reply, result="5", **changes):
    """The messages that a reply and its calls' results add to a history."""
    fields = {"text": reply.text, "calls": reply.calls, "native": reply.native} | changes
    results = [Message("tool", result, call_id=call.id) for call in fields["calls"]]
    return [Message("assistant", **fields), *results]
