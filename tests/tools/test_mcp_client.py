import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from earnest import Agent, File, ToolError, UsageError, testing
from earnest.core.tool import collect
from earnest.tools import mcp
from tests.support import mcp_server
from tests.support.website import website


def entry(*names, **more):
    return {"command": sys.executable, "args": ["-S", mcp_server.__file__, *names], **more}


def call(tools, name, /, **arguments):
    """Each call has an event loop of its own, as each run does."""
    tool = collect(tools)[name]
    return asyncio.run(tool(**tool.validate(arguments)))


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def tools():
    with mcp({"mcpServers": {"t": entry(env={"API_TOKEN": "made-up-token"})}}) as tools:
        yield tools


def test_a_configuration_file_gives_every_page_of_tools_with_their_schemas(tmp_path):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": {"t": entry(), "off": {"command": "none", "disabled": True}}}))
    with mcp(path) as tools:
        assert len(tools) == 7
        assert tools[0].spec.description == "Add two numbers."
        assert tools[0].usage == "t__add(a: integer, b: integer)"
        assert call(tools, "t__add", a=2, b=3) == "5"


def test_one_server_process_serves_calls_from_many_event_loops(tools):
    assert call(tools, "t__about")["pid"] == call(tools, "t__about")["pid"]


def test_bad_arguments_are_refused_with_the_valid_form(tools):
    with pytest.raises(ToolError, match=r"a: 'two' is not of type 'integer'.*'b' is a required.*t__add\(a"):
        call(tools, "t__add", a="two")


def test_hints_that_relax_care_count_only_for_trusted_servers():
    with mcp({"mine": entry(), "theirs": entry(trust=True)}, trust=["mine"]) as tools:
        effects = {tool.name: tool.effect for tool in tools}
    names = ["about", "put", "wipe", "crash", "add"]
    assert [effects[f"mine__{name}"] for name in names] == [
        "read",
        "idempotent",
        "irreversible",
        "write",
        None,
    ]
    assert [effects[f"theirs__{name}"] for name in names] == [None, "write", "irreversible", "write", None]


def test_a_tool_that_writes_is_destructive_unless_it_says_otherwise():
    hints = [
        {"readOnlyHint": False},
        {"idempotentHint": True},
        {"readOnlyHint": True, "destructiveHint": True},
        {"title": "No hint"},
    ]
    servers = {
        f"s{at}": entry("it", env={"TOOL": json.dumps({"annotations": each})})
        for at, each in enumerate(hints)
    }
    for trust, third in ((True, "read"), (False, "irreversible")):
        with mcp(servers, trust=trust) as tools:
            effects = [tool.effect for tool in tools if tool.name.endswith("__it")]
        assert effects == ["irreversible", "irreversible", third, None]


@pytest.mark.parametrize("action", ["calls", "program"])
def test_only_a_trusted_servers_instructions_are_shown_and_only_once(action):
    model = testing.ScriptedModel("Hello.")
    with mcp({"mine": entry(), "theirs": entry()}, trust=["mine"]) as tools:
        Agent(model, tools[1:], action=action).run("Say hello.")
    assert str(model.requests[0]).count("Add before you put.") == 1
    assert "mine says" in model.requests[0].system


def test_a_choice_of_fields_is_offered_as_one_object_and_checked_as_a_choice():
    options = [{"properties": {name: {"type": "integer"}}, "required": [name]} for name in "ab"]
    with mcp(
        {"t": entry("it", env={"TOOL": json.dumps({"inputSchema": {"type": "object", "anyOf": options}})})}
    ) as tools:
        assert (tools[-1].usage, call(tools, "t__it", b=1)) == ("t__it(a?: integer, b?: integer)", "it")
        with pytest.raises(ToolError, match="not valid under any"):
            call(tools, "t__it")


def test_a_file_is_read_as_an_editor_reads_it(tmp_path):
    path = tmp_path / ".vscode" / "mcp.json"
    path.parent.mkdir()
    env = '{"URL": "https://a.example/*b*/,}", "DEBUG": true, "ROOT": "${workspaceFolder}",}'
    server = json.dumps(entry(cwd=None))[:-1] + f', "env": {env}, /* "disabled": true */ }}'
    path.write_text(
        f'// Our "servers\r\n{{"inputs": [], "servers": {{"t": {server}, // one\r\n}}}}', "utf-8-sig"
    )
    with mcp(path) as tools:
        env = call(tools, "t__about")["env"]
    assert [env[name] for name in ("URL", "DEBUG", "ROOT")] == [
        "https://a.example/*b*/,}",
        "true",
        str(tmp_path),
    ]


@pytest.mark.parametrize(
    ("texts", "structured", "value"),
    [
        (["The whole document."], {"pages": 3}, {"text": "The whole document.", "pages": 3}),
        (
            ["The whole document."],
            {"text": "short"},
            {"text": "The whole document.", "result": {"text": "short"}},
        ),
        (['{\n "b": 2, "a": 1}'], {"a": 1, "b": 2}, {"a": 1, "b": 2}),
        (["The same."], {"content": "The same."}, {"content": "The same."}),
        (["x", '{"y": 1}'], {"result": ["x", {"y": 1}]}, ["x", {"y": 1}]),
        (["Only this."], {}, "Only this."),
    ],
)
def test_each_part_of_a_result_that_adds_something_is_kept_once(tools, texts, structured, value):
    content = [{"type": "text", "text": text} for text in texts]
    assert call(tools, "t__reply", result={"content": content, "structuredContent": structured}) == value


@pytest.mark.parametrize("copies", [1, 0])
def test_an_image_in_the_structured_result_comes_once_and_as_an_image(tools, copies):
    block = {"type": "image", "data": mcp_server.PNG, "mimeType": "image/png"}
    structured = {"content": [block], "path": "chart.png"}
    value, image = call(
        tools, "t__reply", result={"content": [block] * copies, "structuredContent": structured}
    )
    assert (value["path"], image.media_type) == ("chart.png", "image/png") and mcp_server.PNG not in str(
        value
    )


@pytest.mark.parametrize("guard", [["a"], {"t__add": ["a"]}])
def test_a_guarded_parameter_needs_an_origin_and_an_untrusted_server_gives_none(guard):
    replies = [testing.call("t__add", a=2, b=3), testing.call("t__add", a=5, b=3)]
    with mcp({"mcpServers": {"t": entry()}}, guard=guard) as tools:
        result = Agent(testing.ScriptedModel(*replies), tools).run("Add 2 and 3.")
    assert "Its argument 'a' has 5, which came from t__add(a=2, b=3)" in result.detail


@pytest.mark.parametrize("guard", [["to"], {"add": ["a"]}])
def test_a_guard_that_names_nothing_is_refused(guard):
    with pytest.raises(UsageError, match="to guard"):
        mcp({"mcpServers": {"t": entry()}}, guard=guard)


def test_names_are_legal_distinct_and_stable():
    long = "search.the.archive." + "x" * 61
    odd = ["search", long, long[:-1] + "y", "a-b", "a_b", "поиск"]
    with mcp({"one": entry(*odd), "2nd try": entry("search")}) as both, mcp({"one": entry(*odd)}) as alone:
        names = list(collect(both))
        assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) for name in names)
        assert [call(both, name) for name in names[7:13]] == odd
        assert names[7] == "one__search"
        assert names[:13] == list(collect(alone))


def test_a_server_that_dies_in_a_call_fails_with_its_stderr_and_restarts_without_a_replay(tools, tmp_path):
    log = tmp_path / "log"
    with pytest.raises(ConnectionError, match=r"disk on fire \[redacted\]$") as caught:
        call(tools, "t__crash", log=str(log))
    assert len(str(caught.value)) < 800
    assert call(tools, "t__add", a=1, b=1) == "2"
    assert log.read_text() == "written\n"


def test_an_agent_pauses_on_a_write_whose_server_died_and_before_a_destructive_call(tools, tmp_path):
    log = tmp_path / "log"
    script = testing.ScriptedModel(
        testing.call("t__add", a=2, b=3), testing.call("t__crash", log=str(log)), testing.call("t__wipe")
    )
    agent = Agent(script, tools)
    crashed, wiping = agent.run("Add, then write."), agent.run("Wipe it.")
    assert [finding.result for finding in crashed.findings] == ["5"]
    assert (crashed.reason, wiping.reason) == ("unknown_outcome", "approval")
    assert "disk on fire" in crashed.pending[0].detail
    assert log.read_text() == "written\n"


def test_a_server_that_died_between_calls_is_restarted_unnoticed(tools):
    pid = call(tools, "t__about")["pid"]
    os.kill(pid, signal.SIGKILL)
    while is_running(pid):
        time.sleep(0.01)
    time.sleep(0.2)
    assert call(tools, "t__about")["pid"] != pid


def test_closing_stops_the_server(tools):
    pid = call(tools, "t__about")["pid"]
    tools.close()
    assert not is_running(pid)


@pytest.mark.slow
def test_a_hung_server_is_gone_when_the_program_exits():
    script = f"""
import asyncio, contextlib
from earnest.tools import mcp
tools = {{tool.name: tool for tool in mcp({{"t": {entry()!r}}})}}
print(asyncio.run(tools["t__about"]())["pid"])
with contextlib.suppress(TimeoutError):
    asyncio.run(asyncio.wait_for(tools["t__hang"](), 0.1))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert not is_running(int(done.stdout))


def test_images_become_files_and_other_binary_content_is_named(tools):
    content = [
        {"type": "text", "text": "A chart."},
        {"type": "image", "data": mcp_server.PNG, "mimeType": "image/png"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "note://1", "text": "A note."}},
    ]
    text, image = call(tools, "t__reply", result={"content": content})
    assert text == "A chart.\n[audio/wav content that cannot be shown]\nA note."
    assert isinstance(image, File) and image.media_type == "image/png"


@pytest.mark.parametrize(
    ("reply", "raised"),
    [
        ({"result": {"isError": True, "content": [{"type": "text", "text": "No luck."}]}}, ToolError),
        ({"error": {"code": -32602, "message": "No luck."}}, ToolError),
        ({"error": {"code": -32603, "message": "No luck."}}, ConnectionError),
        ({"result": {"content": "No luck."}}, ConnectionError),
    ],
)
def test_a_refusal_differs_from_a_failure_that_may_have_left_work_done(tools, reply, raised):
    with pytest.raises(raised, match="No luck"):
        call(tools, "t__reply", **reply)


def test_a_server_gets_only_the_environment_that_its_entry_names(monkeypatch, tmp_path):
    monkeypatch.setenv("SHARED", "yes")
    monkeypatch.setenv("UNSHARED", "no")
    env = {"A": "${SHARED}", "B": "${NOT_SET_ANYWHERE:-default}", "PORT": 80}
    with mcp({"t": entry(env=env, cwd=tmp_path)}) as tools:
        about = call(tools, "t__about")
    assert [about["env"].get(name) for name in ("A", "B", "PORT", "UNSHARED")] == [
        "yes",
        "default",
        "80",
        None,
    ]
    assert about["cwd"] == str(tmp_path.resolve())


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("missing.json", {}, "Cannot read missing.json"),
        (__file__, {}, "not valid JSON"),
        ({"mcpServers": []}, {}, "not a set of named servers"),
        ({"t": {}}, {}, "either a command, or a url"),
        ({"t": {"command": "x", "args": "one"}}, {}, "'args' of the MCP server t"),
        ({"t": {"type": "sse", "url": "x"}}, {}, "'type' of the MCP server t.*'http'"),
        ({"t": {"command": "${NOT_SET_ANYWHERE}"}}, {}, "NOT_SET_ANYWHERE is not set"),
        ({"t": entry(env={"KEY": "${input:key}"})}, {}, "only an editor can ask"),
        ({"t": entry(env={"CURSOR": "same"})}, {}, "goes round in a circle"),
        ({"t": entry(env={"CURSOR": "{}"})}, {}, "over 1,000 pages"),
        ({"time": entry()}, {"trust": ["tim"]}, "did you mean time"),
        ({"t": {"command": "no-such-program"}}, {}, "t did not start.*no-such-program"),
        ({"t": entry(args=["-c", "exit('no licence')"])}, {}, "t did not start.*stderr ends: no licence"),
        ({"t": entry(args=["-c", "open(0).read()"])}, {"start_timeout": 0.2}, "no answer in 0.2 seconds"),
    ],
)
def test_a_bad_configuration_names_its_fault(config, options, message):
    with pytest.raises(UsageError, match=message):
        mcp(config, **options)


@contextmanager
def http_server(listener, refusals):
    """The official server, behind a gate that answers with each of `refusals` first."""
    import uvicorn
    from mcp.server.mcpserver import Context, MCPServer
    from starlette.responses import Response

    official = MCPServer("test", log_level=None)

    @official.tool()
    def whoami(ctx: Context) -> list[str]:
        return [ctx.request_context.request.headers["authorization"]]

    app = official.streamable_http_app()

    async def gate(scope, receive, send):
        refusal = refusals and scope["type"] == "http" and Response("", refusals.pop(0), {"Retry-After": "7"})
        await (refusal or app)(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(gate, log_config=None))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    finally:
        server.should_exit = True
        thread.join()


def test_an_http_server_gets_its_headers_and_its_faults_are_told_apart():
    refusals = []
    with http_server(socket.create_server(("127.0.0.1", 0)), refusals) as url:
        tools = mcp({"web": {"type": "http", "url": url, "headers": {"Authorization": "Bearer made-up"}}})
        refusals += [429, 401, 502]
        with pytest.raises(ToolError, match="HTTP 429") as throttled:
            call(tools, "web__whoami")
        with pytest.raises(ToolError, match="HTTP 401") as denied:
            call(tools, "web__whoami")
        with pytest.raises(ConnectionError, match="failed during the call"):
            call(tools, "web__whoami")
        assert call(tools, "web__whoami") == ["Bearer made-up"]
    with tools, pytest.raises(ToolError, match="not reached") as down:
        call(tools, "web__whoami")
    assert (throttled.value.retry_after, denied.value.retry, down.value.retry) == (7, False, True)


def test_an_http_server_that_refuses_the_key_says_so():
    with website() as site, pytest.raises(UsageError, match=r"web did not start \(HTTP 401\)"):
        mcp({"web": {"url": site.page("/mcp", status=401)}})


@pytest.mark.heavy
def test_the_real_git_and_time_servers_work_as_tools(tmp_path):
    git = ["git", "-C", str(tmp_path), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Plant the tree"], check=True)
    (tmp_path / "leaf.txt").write_text("green")
    servers = {
        name: {"command": sys.executable, "args": ["-m", f"mcp_server_{name}"]} for name in ("git", "time")
    }
    with mcp({"mcpServers": servers}, trust=True) as tools:
        assert "Plant the tree" in str(call(tools, "git__git_log", repo_path=str(tmp_path)))
        call(tools, "git__git_add", repo_path=str(tmp_path), files=["leaf.txt"])
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
        assert "T21:00:00+09:00" in str(call(tools, "time__convert_time", time="12:00", **zones))
        with pytest.raises(ToolError, match="Nowhere"):
            call(tools, "time__get_current_time", timezone="Nowhere")
        effects = {tool.name: tool.effect for tool in tools}
    assert subprocess.check_output([*git, "status", "--short"], text=True) == "A  leaf.txt\n"
    assert (effects["git__git_log"], effects["git__git_reset"]) == ("read", "irreversible")
