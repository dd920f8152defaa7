# ruff: noqa: F811
import pytest
from playwright.sync_api import expect

from tests.support.browser import browser  # noqa: F401
from tests.web import readings, samples
from tests.web.viewing import viewing

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A viewer of one run of each kind. Tests leave its store as it is."""
    store = tmp_path_factory.mktemp("full") / "journal.db"
    for make in samples.EVERY_KIND:
        make(store)
    with viewing(store) as viewer:
        yield viewer


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """A viewer of the same, and of the runs that are there to be read."""
    store = tmp_path_factory.mktemp("library") / "journal.db"
    for make in (*samples.EVERY_KIND, *readings.EVERY_KIND):
        make(store)
    with viewing(store) as viewer:
        yield viewer


@pytest.fixture(scope="session")
def viewer(tmp_path_factory):
    """A viewer whose store tests add their own runs to."""
    with viewing(tmp_path_factory.mktemp("shared") / "journal.db") as viewer:
        yield viewer


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, the policy blocks anything, or another site is reached."""
    page, faults, ours = (
        browser.new_page(viewport={"width": 1200, "height": 600}),
        [],
        ("http://127.0.0.1:", "file:"),
    )
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
