"""A queue of its own for each test, on the Temporal server that .ci/services starts."""

import os
import uuid

import pytest


@pytest.fixture
def queue_name(monkeypatch):
    return fresh_queue(monkeypatch)


def fresh_queue(monkeypatch):
    """Also points this process and its children at the test server, and at no profile of the user's."""
    if "EARNEST_TEST_TEMPORAL" not in os.environ:
        pytest.fail(
            "Set EARNEST_TEST_TEMPORAL to a server's HOST:PORT, or start one with: source .ci/services"
        )
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("TEMPORAL_ADDRESS", os.environ["EARNEST_TEST_TEMPORAL"])
    return f"test-{uuid.uuid4().hex}"
