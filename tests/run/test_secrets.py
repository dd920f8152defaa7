import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest import Agent, ToolError
from earnest.core.redaction import Redactor, register_secret
from earnest.testing import ScriptedModel, call

# Every secret here is made up, and is built from parts so that no scanner takes it for a real one.
RANDOM = "q7Zr2Lm9" + "Xc4Vb8Nw" * 4
PEM_BODY = f"{RANDOM}{RANDOM}\n{RANDOM}+/\nAb=="
KEYS = [
    *(
        start + RANDOM
        for start in ("sk-", "sk-proj-", "sk-ant-api03-", "nvapi-", "tvly-", "glpat-", "xoxb-1")
    ),
    *(start + RANDOM for start in ("ghp_", "github_pat_", "hf_", "gsk_", "npm_", "sk_live_", "AIza")),
    "AKIA" + "Q7ZR2LM9XC4VB8NW",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]
SECRETS = [
    *(("found\n{} here", key) for key in KEYS),
    ("Authorization: Bearer {}", RANDOM),
    ('{{"Authorization": "Basic {}"}}', RANDOM + "=="),
    ("postgresql://app:{}@db.example/shop", "hunter2"),
    ("redis://:{}@cache.example", "p@ss:w0rd"),
    ("X_API_KEY={}", "abc123def456"),
    ("export STRIPE_KEY='{}'", RANDOM),
    ("MY_TOKEN={}", "super-secret-value"),
    ("DB_PASSWORD={}", "hunter22"),
    ("İİİ x-api-key: {}", RANDOM),
    ("https://example.com/?access_token={}&page=2", RANDOM),
    ('{{"api_key": "{}", "n": 1}}', RANDOM),
    ('{{"password":"{}"}}', "c0rrect(horse)&,"),
    ("{{'clientSecret': '{}'}}", RANDOM),
    ("os.environ['API_KEY'] = '{}'", RANDOM),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", PEM_BODY),
]
ORDINARY = [
    "api_key = os.environ['OPENAI_API_KEY']",
    "token = tokenizer.decode_base64_v2(text)",
    "client = Client(api_key=settings.api_key, password=new_password1)",
    "password: Optional[str] = None",
    "SECRET_KEY = get_random_secret_key()",
    "API_KEY=${API_KEY} TOKEN=$GITHUB_TOKEN SSH_KEY=/home/me/.ssh/id_ed25519",
    'SESSION_KEY = "_auth_user_id"',
    '{"key": "ORD-2024-000123456", "next_page_token": "a1b2c3d4e5f6a7b8", "max_tokens": 123456789}',
    '{"idempotency_key": "9b2f6c1e-77aa-4c0e-9d51-0f3c2a1b4e5d", "token": "ETH", "password": "required"}',
    "commit 3f786850e387550fdab836ed7e6dc881de23001b, task-1234567890abcdefghijKLMN",
    "sk-learn-compatible-estimators",
    "the bearer responsibilities-and-duties; a secret: understanding",
    "https://example.com:8080/a@b git@example.com:me/x.git postgres://app:${PASSWORD}@db",
    "if line == '-----BEGIN PRIVATE KEY-----': parse(line)",
]


@pytest.mark.parametrize(("form", "secret"), SECRETS)
def test_a_secret_is_hidden_and_only_the_secret(form, secret):
    redactor = Redactor("salt")
    hidden = redactor.hide(form.format(secret))
    assert re.sub(r"\[redacted:[0-9a-f]{6}\]", "<>", hidden) == form.format("<>")
    assert redactor.restore(hidden) == form.format(secret)


@pytest.mark.parametrize(("form", "secret"), SECRETS)
def test_a_secret_is_hidden_inside_json_text(form, secret):
    hidden = json.loads(Redactor("salt").hide(json.dumps({"output": form.format(secret)})))
    assert re.sub(r"\[redacted:[0-9a-f]{6}\]", "<>", hidden["output"]) == form.format("<>")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_and_ids_are_left_alone(text):
    assert Redactor("salt").hide(text) is text


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("X_API_KEY", "made-up-value", True),
        ("PGPASSWORD", 'quo"te\\é-1234', True),
        ("AWS_SECRET_ACCESS_KEY", f"/{RANDOM}/x", True),
        ("SECRET_KEY_BASE", "onlylettersbutlong", True),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("TOKENIZERS_PARALLELISM", "not-today-thanks", False),
        ("KEYBOARD", "us-international", False),
        ("SSH_KEY", "/home/me/.ssh/id_ed25519", False),
        ("TOKEN_FILE", "token-2024.txt", False),
        ("MAX_TOKEN", "100000000", False),
        ("USE_TOKEN", "true", False),
    ],
)
def test_the_environment_says_which_values_are_secret(monkeypatch, name, value, is_secret):
    monkeypatch.setenv(name, value)
    redactor = Redactor("salt")
    hidden = redactor.hide(value)
    assert (hidden != value) == is_secret
    assert json.loads(redactor.hide(json.dumps(value))) == hidden
    assert redactor.restore(hidden) == value


def test_a_value_registered_during_a_run_is_hidden_from_then_on():
    redactor = Redactor("salt")
    assert redactor.hide("registered-later-on") == "registered-later-on"
    register_secret("registered-later-on")
    register_secret("x")
    assert re.fullmatch(r"x \[redacted:\w{6}\]", redactor.hide("x registered-later-on"))


def test_placeholders_are_stable_in_a_run_and_differ_between_runs():
    assert Redactor("a").hide(KEYS[0]) == Redactor("a").hide(KEYS[0]) != Redactor("b").hide(KEYS[0])


def test_many_secrets_each_come_back_as_themselves():
    redactor, text = Redactor("salt"), " ".join(f"sk-{RANDOM}{n}" for n in range(12_000))
    assert redactor.restore(redactor.hide(text)) == text


def test_a_new_process_restores_known_values_and_refuses_the_rest(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-value")
    known, found = Redactor("salt").hide_in(["made-up-value", KEYS[0]])
    assert Redactor("salt").restore({"a": [known]}) == {"a": ["made-up-value"]}
    with pytest.raises(ToolError, match="fetch the value again"):
        Redactor("salt").restore({"a": [found]})


def test_data_is_hidden_by_value_by_key_and_by_field_name():
    redactor, data = (
        Redactor("salt"),
        {"api_key": RANDOM, "rows": [{KEYS[0]: KEYS[1]}, 1, None], "id": "a1b2"},
    )
    hidden = redactor.hide_in(data)
    assert RANDOM not in json.dumps(hidden)
    assert redactor.restore(hidden) == data


PIECES = [
    *KEYS[::3],
    RANDOM,
    "password",
    "API_KEY",
    "token",
    "Bearer ",
    "://",
    *"\"'\\:=@, \n[]é",
    "12345678",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(texts)
def test_hiding_is_idempotent_and_reversible(text):
    redactor = Redactor("salt")
    hidden = redactor.hide(text)
    assert redactor.hide(hidden) is hidden
    assert redactor.restore(hidden) == text


@given(
    st.dictionaries(texts, st.lists(texts | st.floats(allow_nan=False), max_size=3) | texts), st.booleans()
)
def test_json_text_stays_json(data, compact):
    text = json.dumps(data, separators=(",", ":") if compact else None)
    assert isinstance(json.loads(Redactor("salt").hide(text)), dict)


def test_a_secret_that_a_tool_leaks_reaches_neither_the_disk_nor_the_model(tmp_path, monkeypatch):
    monkeypatch.setenv("X_API_KEY", "made-up-value")
    received = []

    def log_in() -> str:
        return f"{KEYS[0]} " + "A long result is kept as a blob. " * 1000 + os.environ["X_API_KEY"]

    def fetch(key: str) -> str:
        received.append(key)
        raise RuntimeError(f"Refused {key} and {os.environ['X_API_KEY']}")

    def pass_it_on(request):
        return call("fetch", key=re.search(r"\[redacted:\w+\]", request.messages[-1].text)[0])

    model = ScriptedModel(call("log_in"), pass_it_on, "It was refused.")
    agent = Agent(model, [log_in, fetch], reflect="rules", store=tmp_path / "journal.db")
    result = agent.run("Fetch it with made-up-value.")
    on_disk = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode(errors="replace")
    assert received == [KEYS[0]]
    assert "Refused [redacted:" in on_disk
    for text in (on_disk, repr(model.requests), result.model_dump_json()):
        assert RANDOM not in text
        assert "made-up-value" not in text


def test_a_value_that_holds_itself_or_shares_its_parts_is_restored_part_by_part():
    redactor = Redactor("run")
    secret = "Tr0ub4dor-83-xQ"
    account = redactor.hide_in({"password": secret})
    account["itself"] = account
    nest = account
    for _ in range(5000):
        nest = [nest, nest]

    restored = redactor.restore(nest)

    for _ in range(5000):
        restored = restored[1]
    assert restored["itself"]["password"] == secret != account["password"]


@pytest.mark.parametrize("offset", [-30, -12, -9, 0])
@pytest.mark.parametrize("secret", [RANDOM, RANDOM * 3000], ids=["short", "long"])
def test_a_secret_is_hidden_where_two_pieces_of_a_long_text_meet(secret, offset):
    before, after = "." * (500_000 + offset), " ." * 50_000
    hidden = Redactor("run").hide(f"{before} api_key={secret}{after}")
    assert re.fullmatch(r" api_key=\[redacted:\w{6}\]", hidden.removeprefix(before).removesuffix(after))
