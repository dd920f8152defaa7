import json
import socket

import pytest
from click.testing import CliRunner

from earnest import Journal
from earnest.cli import main
from tests.support.llama import llama_server
from tests.support.model_server import ModelServer, Turn, error
from tests.support.providers import Chat

PROPS = {"/props": {"default_generation_settings": {"n_ctx": 32768}}}


def capable(body):
    if body["messages"][-1]["role"] == "tool":
        return Turn("There are 37.")
    if "tools" in body:
        return Turn(calls=[("stock", {"item": "bolts"})])
    return Turn('{"state": "enforced"}' if "response_format" in body else "Ready.")


def doctor(*arguments):
    outcome = CliRunner().invoke(main, ["doctor", *arguments, "--json"], catch_exceptions=False)
    return outcome.exit_code, {
        each["check"]: (each["status"], each["detail"]) for each in json.loads(outcome.stdout)
    }


def examined(step, *arguments, pages=None):
    with ModelServer(Chat(), step, pages=pages) as server:
        return doctor("chat:demo", "--base-url", f"{server.url}/v1", *arguments)


def test_a_sound_setup_passes_and_leaves_no_run_behind():
    code, found = examined(capable, "--price", "3", "15", pages=PROPS)
    assert found.pop("sandbox")[0] in ("ok", "warn")
    assert (code, {status for status, _ in found.values()}) == (0, {"ok"})
    assert list(found) == ["model", "tools", "schemas", "window", "price", "store"]
    assert "32,768" in found["window"][1] and "$3 in and $15 out" in found["price"][1]
    assert Journal().runs() == []


def test_a_server_that_silently_drops_tools_and_schemas_is_found_out():
    code, found = examined(Turn("Plenty."))
    assert code == 1
    assert found["tools"][0] == "fail" and "--tool-mode json" in found["tools"][1]
    assert [found[check][0] for check in ("model", "schemas", "window", "price")] == [
        "ok",
        "warn",
        "warn",
        "warn",
    ]


def test_a_refused_parameter_that_can_be_mended_is_no_failure():
    code, _ = examined(
        lambda body: error(400, "Unknown: max_tokens") if "max_tokens" in body else capable(body)
    )
    assert code == 0


def test_a_refused_key_names_its_variable_and_the_other_parts_are_still_checked():
    code, found = examined(error(401, "No key."))
    assert (code, list(found)) == (1, ["model", "sandbox", "store"])
    assert "$EARNEST_API_KEY" in found["model"][1]


def test_an_unreachable_server_fails():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        code, found = doctor("chat:demo", "--base-url", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert code == 1 and "start the server" in found["model"][1]


def test_each_problem_is_one_line_with_its_fix(tmp_path):
    (tmp_path / "file").touch()
    settings = {"EARNEST_MODEL": "gpt", "PATH": str(tmp_path)}
    outcome = CliRunner().invoke(main, ["doctor", "--store", str(tmp_path / "file" / "db")], env=settings)
    model, sandbox, store = outcome.stdout.splitlines()
    assert outcome.exit_code == 1
    assert model.startswith("fail  model") and "PREFIX:NAME" in model
    assert sandbox.startswith("warn  sandbox") and "bubblewrap is not installed" in sandbox
    assert store.startswith("fail  store") and "--store" in store


@pytest.mark.heavy
def test_llama_cpp_is_seen_to_drop_tools_that_its_template_lacks():
    with llama_server(context=8192) as url:
        _, found = doctor("chat:demo", "--base-url", url)
    assert [found[check][0] for check in ("model", "tools", "schemas", "window")] == [
        "ok",
        "fail",
        "ok",
        "ok",
    ]
