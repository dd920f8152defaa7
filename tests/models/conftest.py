import os
from contextlib import ExitStack

import pytest

from tests.support.served import served

PROVIDER_VARIABLES = ("OPENAI_", "ANTHROPIC_", "AZURE_", "FOUNDRY_", "NVIDIA_", "OLLAMA_")


@pytest.fixture(autouse=True)
def no_real_provider(request, monkeypatch):
    if not request.node.get_closest_marker("live"):
        for name in list(os.environ):
            if name.startswith((*PROVIDER_VARIABLES, "EARNEST_BASE_URL", "EARNEST_API_KEY")):
                monkeypatch.delenv(name)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(served(*args, **options))
