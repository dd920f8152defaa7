import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

PROVIDER_VARIABLES = (
    *(
        "OPENAI_",
        "ANTHROPIC_",
        "AZURE_",
        "FOUNDRY_",
        "NVIDIA_",
        "OLLAMA_",
        "EARNEST_BASE_URL",
        "EARNEST_API_KEY",
    ),
    *("AWS_", "GOOGLE_", "GEMINI_", "CLOUD_ML_", "OPENROUTER_", "GROQ_", "MISTRAL_", "DEEPSEEK_", "VLLM_"),
    *("LMSTUDIO_", "LM_API_TOKEN"),
)


@pytest.fixture(autouse=True)
def own_store(tmp_path_factory, monkeypatch):
    """No test reads or writes the journal or the data of the person who runs it."""
    monkeypatch.setenv("EARNEST_STORE", str(tmp_path_factory.mktemp("store") / "journal.db"))
    monkeypatch.setenv("EARNEST_PROMPT_CACHE", "off")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    monkeypatch.delenv("EARNEST_MODEL", raising=False)


@pytest.fixture(autouse=True)
def no_real_provider(request, monkeypatch):
    """No SDK finds the credentials of the person who runs the tests, or asks a cloud's metadata server."""
    if request.node.get_closest_marker("live"):
        return
    for name in [name for name in os.environ if name.startswith(PROVIDER_VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", os.devnull)


@pytest.fixture
def serve():
    """Gives a model and the strict server behind it."""
    from tests.support.served import served

    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(served(*args, **options))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every part is meant to be installed, a skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("EARNEST_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report
