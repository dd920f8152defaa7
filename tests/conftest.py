import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_store(tmp_path_factory, monkeypatch):
    """No test reads or writes the journal or the data of the person who runs it."""
    monkeypatch.setenv("EARNEST_STORE", str(tmp_path_factory.mktemp("store") / "journal.db"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    monkeypatch.delenv("EARNEST_MODEL", raising=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every part is meant to be installed, a skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("EARNEST_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report
