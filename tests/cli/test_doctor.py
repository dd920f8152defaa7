import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from earnest import Journal
from earnest.cli import main
from tests.support.llama import PLAIN_MODEL, llama_server
from tests.support.model_server import ModelServer, Turn, error
from tests.support.providers import Chat

PROPS = {"/props": {"default_generation_settings": {"n_ctx": 32768}}}


class LlamaCpp(Chat):
    own_fields = ("chat_template_kwargs",)


def capable(body):
    said = json.dumps(body["messages"])
    if "```python" in said:
        return Turn('```python\nanswer = stock(item="bolts") + stock(item="nuts")\n```')
    if body["messages"][-1]["role"] == "tool":
        return Turn("There are 37.")
    if "tools" in body:
        return Turn(calls=[("stock", {"item": "bolts"}), ("stock", {"item": "nuts"})], thinks=True)
    if "France" in said:
        return Turn('{"name": "Paris", "country": "France"}')
    return Turn('{"state": "enforced"}' if "response_format" in body else "Ready.")


def doctor(*arguments):
    outcome = CliRunner().invoke(main, ["doctor", *arguments, "--json"], catch_exceptions=False)
    return outcome.exit_code, {
        each["check"]: (each["status"], each["detail"]) for each in json.loads(outcome.stdout)
    }


def examined(step, *arguments, pages=None):
    with ModelServer(LlamaCpp(), step, pages=pages) as server:
        return doctor("chat:demo", "--base-url", f"{server.url}/v1", *arguments)


def test_a_sound_setup_passes_and_leaves_no_run_behind():
    code, found = examined(capable, "--price", "3", "15", pages=PROPS)
    assert found.pop("sandbox")[0] in ("ok", "warn")
    assert (code, {status for status, _ in found.values()}) == (0, {"ok"})
    assert list(found) == [
        *("model", "stream", "tools", "parallel", "reasoning", "schemas", "output", "program"),
        *("window", "price", "versions", "store"),
    ]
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


def test_reasoning_that_the_server_will_not_take_back_is_reported():
    def forgetful(body):
        if "reasoning_content" in str(body):
            server.provider.thoughtful.clear()
            return error(400, "'reasoning_content' is unsupported")
        return capable(body)

    with ModelServer(Chat(), forgetful) as server:
        _, found = doctor("chat:demo", "--base-url", f"{server.url}/v1")
    assert found["reasoning"][0] == "warn" and "'reasoning_content' is unsupported" in found["reasoning"][1]


def test_the_report_holds_no_secret(monkeypatch):
    secrets = {"EARNEST_API_KEY": "own-key-5f1c9a7e33", "OTHER_TOKEN": "b81d0c4f6a2e9975"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    echo = error(403, f"arn:aws:iam::123456789012:user/ada sent {' and '.join(secrets.values())}")
    with ModelServer(Chat(), Turn("Ready."), echo) as server:
        _, found = doctor("chat:demo", "--base-url", server.url.replace("//", "//ada:hunter2@") + "/v1")
    assert "user/ada sent" in found["stream"][1]
    assert not [secret for secret in (*secrets.values(), "123456789012", "hunter2") if secret in str(found)]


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
@pytest.mark.real_model
def test_llama_cpp_is_seen_to_drop_tools_that_its_template_lacks():
    found = {}
    with llama_server(model=PLAIN_MODEL) as url:
        command = [sys.executable, "-um", "earnest", "doctor", "chat:demo", "--base-url", url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as examining:
            for line in examining.stdout:
                status, check, *_ = line.split()
                found[check] = status
                if check == "schemas":  # The later trials judge the model, which rambles for minutes.
                    break
            examining.kill()
    assert [found[check] for check in ("model", "tools", "schemas")] == ["ok", "fail", "ok"]
