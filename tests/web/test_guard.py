import socket

import pytest
from click.testing import CliRunner

from earnest import Journal
from earnest.cli import main
from earnest.testing import call
from tests.web import samples


@pytest.mark.parametrize("path", ["/", "/inbox", "/run?id=refunded", "/wrong-token/", "/é/", "//"])
def test_nothing_is_served_without_the_token(full, path):
    response = full.http.get(full.origin + path)
    assert response.status_code == 403
    assert "token" in response.text


def test_each_viewer_has_its_own_token_and_is_on_loopback(full, viewer):
    assert full.url.startswith("http://127.0.0.1:")
    assert full.http.get(full.url.replace(full.origin, viewer.origin)).status_code == 403


@pytest.mark.parametrize(
    ("host", "code"),
    [("localhost:9000", 200), ("other.example", 403), ("127.0.0.1.example", 403), ("localhost:1@x", 403)],
)
def test_only_loopback_names_are_answered(full, host, code):
    assert full.get(headers={"Host": host}).status_code == code


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:1"])
def test_a_form_from_anywhere_else_is_refused(full, origin):
    form = full.run("approval").one(".decision")
    response = full.submit(form, {"Origin": origin} if origin else {}, decision="allow")
    assert response.status_code == 403
    assert Journal(full.store).get("approval").pending


def test_a_huge_form_is_refused(full):
    form = full.run("question").one(".decision")
    assert full.submit(form, decision="result", result="x" * 1_000_001).status_code == 413


@pytest.mark.parametrize("page", ["", "inbox", "nowhere"])
def test_every_response_forbids_what_is_not_ours(full, page):
    headers = full.get(page).headers
    policy = headers["Content-Security-Policy"]
    assert all(part in policy for part in ("default-src 'none'", "frame-ancestors 'none'"))
    assert "unsafe" not in policy
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")


def test_markup_stays_text_on_every_page(full):
    link = next(a["href"] for a in full.page().all(".row") if a.text == samples.MARKUP)
    run = full.page(link)
    assert run.texts("#c1", "pre") == run.texts("#answer", ".report") == [samples.MARKUP]
    for page in (run, full.page(), full.page(search=samples.MARKUP), full.page("tools")):
        assert not page.all("img")
        assert not page.all("body", "script")


def test_characters_that_hide_or_reorder_text_are_spelled_out_for_an_approval(viewer):
    samples.needs_approval(viewer.store, "hidden", call("refund", order="A\u202e-1\u200b\U000e0041", usd=1))
    assert viewer.run("hidden").texts(".decision", "dd")[0] == r"A\u202e-1\u200b\U000e0041"


def test_a_port_in_use_is_named_with_the_fix():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["ui", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 2
    assert "choose another with --port" in result.stderr


def test_an_agent_that_cannot_be_loaded_is_refused_at_the_start():
    result = CliRunner().invoke(main, ["ui", "--agent", "missing.py:agent"])
    assert result.exit_code == 2
    assert "no Python file missing.py" in result.stderr
