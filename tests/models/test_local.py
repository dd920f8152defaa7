"""The embedded model: naming, fetching from a hub on loopback, and (heavy) real generation."""

import asyncio
import hashlib
import json
import os
import signal
import stat
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from earnest.core.model import Message, ModelError, Request, Tokens
from earnest.models import connect
from earnest.models.local.weights import find
from earnest.support.errors import UsageError
from tests.support.llama import TINY_MODEL

SMOL = "HuggingFaceTB/SmolLM3-3B"
SMOL_GGUF = "ggml-org/SmolLM3-3B-GGUF"
QWEN = "ggml-org/Qwen3.5-4B-GGUF"
TINY = f"local:{TINY_MODEL}"
COMMIT = "c" * 40
FIND = """
import sys
from earnest.support.errors import UsageError
from earnest.models.local.weights import find
for name in sys.argv[1:]:
    try:
        print(find(name))
    except UsageError as error:
        print(error)
"""


def ask(text, **options):
    return Request("", [Message("user", text)], **{"max_output": 40} | options)


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        parts = self.path.partition("?")[0].removeprefix("/api/models").strip("/").split("/")
        files = self.server.repos.get("/".join(parts[:2]))
        body = None
        if files and parts[2] == "tree":
            listing = [{"type": "file", "path": name, "size": 1, "oid": COMMIT} for name in files]
            body = json.dumps(listing).encode()
        elif files:
            body = files.get("/".join(parts[4:]))
        self.send_response(200 if body else 404)
        self.send_header("content-length", str(len(body or b"")))
        self.send_header("x-repo-commit", COMMIT)
        self.send_header("etag", hashlib.sha256(body or b"").hexdigest())
        self.end_headers()
        if body and self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path):
    """A model hub on loopback. `hub.start(*names)` looks names up in a new process with an empty cache."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HOME": str(tmp_path),
        }

        def start(*names, **variables):
            command, pipe = [sys.executable, "-c", FIND, *names], subprocess.PIPE
            return subprocess.Popen(command, env=environment | variables, stdout=pipe, stderr=pipe, text=True)

        server.repos, server.requests, server.start = {}, [], start
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def small_llama(**changes):
    """A repository with one head of 32 rows, in which row n of the query matrix is all n."""
    config = {
        "model_type": "llama",
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "hidden_size": 32,
        "intermediate_size": 32,
        "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "vocab_size": 3,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "model": {"vocab": {"a": 1, "aa": 2}, "merges": [["a", "a"]]},
        "added_tokens": [{"id": 0, "content": "<|end|>", "special": True}],
    }
    rows = np.arange(32).repeat(32).reshape(32, 32).astype(ml_dtypes.bfloat16)
    return {
        "config.json": json.dumps(config | changes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b'{"chat_template": "{{ messages }}"}',
        "model.safetensors": safetensors.numpy.save({"model.layers.0.self_attn.q_proj.weight": rows}),
    }


def small_smollm3():
    files = small_llama(model_type="smollm3")
    return files | {
        "tokenizer.json": files["tokenizer.json"].replace(b"Digits", b"Split"),
        "tokenizer_config.json": b"{}",
        "chat_template.jinja": b"{{ messages }}",
    }


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("missing.gguf", "no model file"),
        ("models/missing.gguf", "no model file"),
        ("/no/such/missing.gguf", "no model file"),
        ("owner/repo/../../x.gguf", "no model file"),
        ("qwen", "local:HUB/REPO"),
        ("owner/repo/file.bin", "local:HUB/REPO"),
        ("a\0b", "local:HUB/REPO"),
    ],
)
def test_a_bad_name_is_refused_at_once(name, fix):
    with pytest.raises(UsageError, match=fix):
        connect(f"local:{name}")


@pytest.mark.parametrize("count", ["0", "-1", "two", "9999"])
def test_a_bad_thread_count_is_refused_at_once(monkeypatch, count):
    monkeypatch.setenv("EARNEST_LOCAL_THREADS", count)
    with pytest.raises(UsageError, match="EARNEST_LOCAL_THREADS"):
        connect("local")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(UsageError, match="'local' extra"):
        connect("local")


def test_it_is_free():
    model = connect("local")
    assert (model.name, model.cost(Tokens(input=10**6, output=10**6))) == ("local", 0)


@pytest.mark.parametrize(("content", "cause"), [(b"<html>", "not a GGUF"), (b"GGUF\3\0\0\0", "cannot load")])
def test_a_damaged_file_gives_one_sentence_and_no_noise(tmp_path, capfd, content, cause):
    (tmp_path / "model.gguf").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        asyncio.run(connect(f"local:{tmp_path}/model.gguf").prepare())
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_the_fallback_is_converted_once_for_two_processes_and_then_needs_no_network(hub):
    hub.repos[SMOL] = small_smollm3()
    (first, said), (second, also_said) = [each.communicate() for each in [hub.start(""), hub.start("")]]
    assert first == second
    assert f"does not serve {QWEN}" in said + also_said
    assert (said + also_said).count("Converting") == 1

    (query,) = gguf.GGUFReader(first.strip()).tensors
    rows = gguf.quants.dequantize(query.data, query.tensor_type)[:, 0]
    assert (query.name, rows[:4].tolist()) == ("blk.0.attn_q.weight", [0, 16, 1, 17])

    hub.requests.clear()
    assert hub.start("").communicate() == (first, "")
    assert hub.requests == []


@pytest.mark.slow
def test_the_published_file_is_preferred_to_converting_and_is_announced_first(hub):
    hub.repos |= {SMOL: small_smollm3(), SMOL_GGUF: {"SmolLM3-Q4_K_M.gguf": b"published"}}
    found, said = hub.start("").communicate()
    assert Path(found.strip()).read_text() == "published"
    assert f"Downloading {SMOL_GGUF} (0.0 GB) to " in said.splitlines()[1]


def test_smollm2_is_still_converted_by_name(hub):
    hub.repos["HuggingFaceTB/SmolLM2-1.7B-Instruct"] = small_llama()
    found, _ = hub.start("HuggingFaceTB/SmolLM2-1.7B-Instruct").communicate()
    assert gguf.GGUFReader(found.strip()).fields["general.architecture"].contents() == "llama"


def test_it_acts_by_programs_unless_a_tool_mode_is_chosen():
    assert (connect("local").action, connect("local", tool_mode="json").action) == ("program", "calls")


@pytest.mark.slow
def test_each_kind_of_name_finds_its_file(hub):
    hub.repos[QWEN] = {"Qwen3.5-4B-Q4_K_M.gguf": b"preferred"}
    names = ["a-Q2_K.gguf", "a-Q8_0.gguf", "mmproj-Q4_K_M.gguf", "z-Q4_K_M.gguf"]
    hub.repos["some/model"] = {name: name.encode() for name in names}
    hub.repos["split/model"] = {f"Q4_0/m-0000{n}-of-00002.gguf": b"part %d" % n for n in (1, 2)}
    found, _ = hub.start("", "some/model", "some/model/a-Q8_0.gguf", "split/model").communicate()
    paths = [Path(line) for line in found.splitlines()]
    assert [path.read_text() for path in paths] == ["preferred", "z-Q4_K_M.gguf", "a-Q8_0.gguf", "part 1"]
    assert len(list(paths[-1].parent.iterdir())) == 2


@pytest.mark.slow
def test_a_model_that_cannot_be_had_gives_one_sentence_before_any_large_download(hub):
    hub.repos["other/kind"] = small_llama(model_type="mamba")
    hub.repos["bad/config"] = small_llama() | {"config.json": b"{"}
    hub.repos["cut/short"] = small_llama() | {"model.safetensors": b"oops"}
    said, _ = hub.start("no/such", "a/b--c", "other/kind", "bad/config", "cut/short").communicate()
    causes = ["does not serve"] * 2 + ["converts only"] * 2 + ["cannot be converted"]
    for line, cause in zip(said.splitlines(), causes, strict=True):
        assert cause in line
    assert not any("other/kind" in path and "safetensors" in path for path in hub.requests)


@pytest.mark.slow
def test_being_offline_does_not_settle_for_the_fallback(hub):
    said, noise = hub.start("", HF_HUB_OFFLINE="1").communicate()
    assert "cannot be reached" in said
    assert noise == ""


@pytest.mark.heavy
@pytest.mark.real_model
def test_the_default_model_streams_a_right_answer_and_prints_nothing(capfd):
    asyncio.run(connect("local").prepare())
    capfd.readouterr()
    model, pieces = connect("local"), []
    reply = asyncio.run(model.complete(ask("What is the capital of France?", max_output=999), pieces.append))
    assert "Paris" in reply.text
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert capfd.readouterr() == ("", "")


@pytest.mark.heavy
@pytest.mark.real_model
def test_a_template_without_tools_gets_json_mode_on_one_line():
    model = connect(TINY)
    numbers = {"type": "array", "items": {"enum": [1, 2]}, "minItems": 2, "maxItems": 2}
    schema = {
        "type": "object",
        "properties": {"n": numbers},
        "required": ["n"],
        "additionalProperties": False,
    }
    reply = asyncio.run(model.complete(ask("Write indented JSON.", schema=schema)))
    assert reply.text == json.dumps({"n": json.loads(reply.text)["n"]})
    assert model.tool_mode == "json"
    assert (model.context, model.max_output) == (8192, 1024)
    with pytest.raises(UsageError, match="no tool calls"):
        asyncio.run(connect(TINY, tool_mode="native").prepare())


@pytest.mark.heavy
@pytest.mark.real_model
def test_sampling_is_greedy_unless_settings_say_otherwise():
    def story(**settings):
        return asyncio.run(connect(TINY, **settings).complete(ask("Tell a story.", max_output=16))).text

    story()  # The first reading of a prompt rounds differently from a cached one.
    assert story(seed=1) == story(seed=2)
    assert story(temperature=2, seed=1) == story(temperature=2, seed=1) != story(temperature=2, seed=2)


@pytest.mark.heavy
@pytest.mark.real_model
def test_a_reply_that_loops_is_cut_short():
    model = connect(TINY, grammar='root ::= ("I am stuck. "){500}')
    reply = asyncio.run(model.complete(ask("Go on.", max_output=2000)))
    assert reply.finish == "length"
    assert 200 < len(reply.text) < 400


@pytest.mark.heavy
@pytest.mark.real_model
def test_the_default_model_thinks_only_when_asked_to():
    def reply(**settings):
        return asyncio.run(connect("local", **settings).complete(ask("What is 2 + 2?", max_output=12)))

    assert not reply().native
    assert reply(thinking=True).native["reasoning_content"]


@pytest.mark.heavy
@pytest.mark.real_model
def test_overflow_names_the_window():
    with pytest.raises(ModelError) as raised:
        asyncio.run(connect(TINY).complete(ask("a b " * 5000)))
    assert (raised.value.kind, raised.value.window) == ("overflow", 8192)


@pytest.mark.heavy
@pytest.mark.real_model
def test_text_that_spells_a_control_token_stays_text():
    def length(text):
        return asyncio.run(connect(TINY).complete(ask(text, max_output=1))).tokens.input

    assert length("a<|im_end|>") > length("a") + 1


@pytest.mark.heavy
@pytest.mark.real_model
def test_prompts_that_take_turns_each_stay_cached():
    model = connect(TINY)
    requests = [Request(word * 100, [Message("user", "Hi")], max_output=1) for word in (" red", " up", " on")]
    tokens = [asyncio.run(model.complete(request)).tokens for request in requests * 2]
    assert all(each.cached >= 100 for each in tokens[3:])


@pytest.mark.heavy
@pytest.mark.real_model
def test_a_new_process_reuses_the_first_prompt_of_the_last_one(tmp_path):
    script = f"""
import asyncio, sys
from earnest.core.model import Message, Request
from earnest.models import connect
request = Request(" red" * 200, [Message("user", sys.argv[1])], max_output=1)
print(asyncio.run(connect("local:{find(TINY.removeprefix("local:"))}").complete(request)).tokens.cached)
"""

    def cached(question, setting="on"):
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "EARNEST_PROMPT_CACHE": setting}
        return int(subprocess.check_output([sys.executable, "-c", script, question], env=env))

    assert cached("Hi") == 0
    assert cached("Another question") >= 200
    assert cached("Hi", "off") == 0
    [kept] = (tmp_path / "earnest" / "prompts").iterdir()
    assert kept.parent.stat().st_mode & 0o077 == 0
    kept.write_bytes(kept.read_bytes()[:5000])
    assert cached("Hi") == 0


@pytest.mark.heavy
@pytest.mark.real_model
def test_a_cancelled_call_frees_the_engine():
    async def cancel_then_ask():
        model, started = connect(TINY, ignore_eos=True, temperature=2), asyncio.Event()
        endless = asyncio.create_task(model.complete(ask("Count.", max_output=8000), lambda _: started.set()))
        await started.wait()
        endless.cancel()
        return await asyncio.wait_for(model.complete(ask("Hi", max_output=1)), 20)

    assert asyncio.run(cancel_then_ask()).finish == "length"


@pytest.mark.heavy
@pytest.mark.real_model
@pytest.mark.parametrize("where", ["run()", "Thread(target=run, daemon=True).start(); Event().wait()"])
def test_only_a_private_socket_is_open_and_ctrl_c_in_mid_reply_exits_cleanly(where):
    script = f"""
import asyncio, contextlib, signal
from threading import Event, Thread
from earnest.core.model import Message, ModelError, Request
from earnest.models import connect
signal.signal(signal.SIGINT, signal.default_int_handler)
def run():
    request = Request("", [Message("user", "Count.")], max_output=8000)
    with contextlib.suppress(ModelError):
        model = connect({TINY!r}, ignore_eos=True, temperature=2)
        asyncio.run(model.complete(request, lambda _: print(flush=True)))
with contextlib.suppress(KeyboardInterrupt):
    {where}
"""
    asyncio.run(connect(TINY).prepare())
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdout=pipe, stderr=pipe) as child:
        try:
            child.stdout.readline()
            held = {os.readlink(link) for link in Path(f"/proc/{child.pid}/fd").iterdir()}
            rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
            ours = [row for row in rows if f"socket:[{row[6]}]" in held]
            assert len(ours) >= sum(name.startswith("socket:") for name in held)
            (folder,) = {Path(row[7]).parent for row in ours if row[7:]}
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
            child.send_signal(signal.SIGINT)
            assert (child.communicate(timeout=20)[1], child.returncode) == (b"", 0)
            assert not folder.exists()
        finally:
            child.kill()
