"""A store in which every run is some tenant's."""

import pytest

from earnest.stores import open_store
from tests.support.bank import PAY, Bank
from tests.support.stores import add_run
from tests.web.viewing import viewing


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("tenants") / "journal.db"
    Bank().agent(PAY, store=path, effect="irreversible").run("Pay.", scope="big shop")
    add_run(open_store(path), "died", scope="big shop", status="running")
    add_run(open_store(path), "costly", scope="acme", status="stopped", reason="cost")
    add_run(open_store(path), "fine", scope="globex")
    return path


def test_a_viewer_with_no_scope_does_not_pass_over_the_tenants(store):
    with viewing(store) as viewer:
        first, inbox = viewer.page(), viewer.page("inbox")
    assert first.one("#needs-title").text == "Nothing needs a person in the default scope"
    assert first.texts("#scopes", ".name") == ["big shop", "acme"]
    assert first.texts("#scopes", ".badge") == ["1 paused", "1 crashed", "1 stopped"]
    assert first.texts(".command")[0].startswith("earnest ui --scope 'big shop' --store ")
    assert inbox.one("#empty", "h2").text == "Nothing is waiting in the default scope"
    assert inbox.texts("#scopes", ".name") == ["big shop"]


@pytest.mark.slow
def test_a_viewer_of_one_scope_is_told_nothing_of_the_others(store):
    with viewing(store, "--scope", "globex") as viewer:
        assert viewer.page().all("#scopes") == viewer.page("inbox").all("#scopes") == []
