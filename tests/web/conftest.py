import pytest

from tests.web import samples
from tests.web.viewing import viewing


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A viewer of one run of each kind. Tests leave its store as it is."""
    store = tmp_path_factory.mktemp("full") / "journal.db"
    for make in samples.EVERY_KIND:
        make(store)
    with viewing(store) as viewer:
        yield viewer


@pytest.fixture(scope="session")
def viewer(tmp_path_factory):
    """A viewer whose store tests add their own runs to."""
    with viewing(tmp_path_factory.mktemp("shared") / "journal.db") as viewer:
        yield viewer
