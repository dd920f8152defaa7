import gc
import os
from collections import Counter
from contextlib import ExitStack
from tempfile import mkdtemp

import certifi
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

QUICK_CASES = 2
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


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Apart from pytest's own folders, all of which it lists whenever it makes another."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def own_folders(request, homes, monkeypatch):
    """No test touches the journal or data of the person who runs it. Heavy ones find models in the cache."""
    monkeypatch.setenv("EARNEST_STORE", os.path.join(mkdtemp(dir=homes), "journal.db"))
    monkeypatch.setenv("EARNEST_PROMPT_CACHE", "off")
    monkeypatch.setenv("XDG_DATA_HOME", mkdtemp(dir=homes))
    monkeypatch.delenv("EARNEST_MODEL", raising=False)
    if not request.node.get_closest_marker("heavy"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(homes / "cache"))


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


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----")
    (file := tmp_path_factory.mktemp("tls") / "trusted.pem").write_text(first + end)
    return file


@pytest.fixture(autouse=True)
def quick_tls(request, monkeypatch, one_certificate):
    """A new HTTP client parses every trusted certificate, and a test that stays on loopback needs none."""
    if not any(request.node.get_closest_marker(name) for name in ("heavy", "live")):
        monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """The garbage collector need not keep walking what earlier files left alive, which is mostly SDKs."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Nearly all that is made while the tests are imported lives to the end."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_sessionfinish():
    """DuckDB's bindings complain at exit of any object that was never collected."""
    gc.unfreeze()


@pytest.fixture
def serve():
    """Gives a model and the strict server behind it."""
    from tests.support.served import served

    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(served(*args, **options))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each test that is marked `sweep` keeps its first cases quick, and the others are slow."""
    seen = Counter()
    for item in items:
        if item.get_closest_marker("sweep") and not item.get_closest_marker("heavy"):
            seen[item.function] += 1
            if seen[item.function] > QUICK_CASES:
                item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every part is meant to be installed, a skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("EARNEST_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report
