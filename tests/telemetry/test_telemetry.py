import asyncio
import gc
import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from earnest import Agent, Limits, UsageError
from earnest.telemetry import instrument
from earnest.testing import HANG, ScriptedModel, call, faulty, outage
from tests.support.agents import outbox, price, run

ACME, ANSWER = call("price", symbol="ACME"), "It is 41.5."
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
INTERNAL, CLIENT, ERROR = 1, 3, 2


@dataclass
class Seen:
    span: object

    def __getitem__(self, name):
        found = [pair.value for pair in self.span.attributes if pair.key == name]
        return getattr(found[0], found[0].WhichOneof("value")) if found else None


class Collector(HTTPServer):
    """An OTLP receiver on loopback, and a real SDK that exports to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.batches += ExportTraceServiceRequest.FromString(body).resource_spans
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.batches, self.url = [], f"http://127.0.0.1:{self.server_port}"
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{self.url}/v1/traces")))

    def spans(self, name=""):
        self.provider.force_flush()
        spans = [span for batch in self.batches for scope in batch.scope_spans for span in scope.spans]
        return [
            Seen(s) for s in sorted(spans, key=lambda s: s.start_time_unix_nano) if s.name.startswith(name)
        ]

    def tree(self, parent=b""):
        below = [seen.span for seen in self.spans() if seen.span.parent_span_id == parent]
        return [line for s in below for line in (s.name, *(f"  {sub}" for sub in self.tree(s.span_id)))]


@pytest.fixture
def collector(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        instrument(server.provider)
        yield server
        instrument(server.provider)()
        server.provider.shutdown()
        server.shutdown()


def test_a_run_nests_under_the_callers_span_with_its_usage(collector):
    model = ScriptedModel(ACME, ANSWER, name="anthropic:big", price=(3, 15))
    with collector.provider.get_tracer("app").start_as_current_span("request"):
        result = run(model=model, given={"conversation": "talk"}).result

    assert collector.tree() == [
        "request",
        "  invoke_agent",
        "    chat big",
        "    execute_tool price",
        "    chat big",
    ]
    (agent,), chats, (tool,) = map(collector.spans, ("invoke_agent", "chat", "execute_tool"))
    assert (agent["earnest.run_id"], agent["earnest.status"]) == (result.run_id, "answered")
    assert agent["earnest.usd"] == pytest.approx(result.usage.usd)
    for side in ("input_tokens", "output_tokens"):
        name = f"gen_ai.usage.{side}"
        assert agent[name] == sum(chat[name] for chat in chats) == getattr(result.usage, side)
    assert (chats[0]["gen_ai.provider.name"], chats[0]["gen_ai.request.model"]) == ("anthropic", "big")
    assert [chat["gen_ai.response.finish_reasons"].values[0].string_value for chat in chats] == [
        "tool_call",
        "stop",
    ]
    assert (tool["gen_ai.tool.name"], tool["gen_ai.conversation.id"]) == ("price", "talk")
    assert [seen.span.kind for seen in (agent, chats[0], tool)] == [INTERNAL, CLIENT, INTERNAL]
    for seen in (agent, *chats, tool):
        assert seen["gen_ai.operation.name"] == seen.span.name.split()[0]
        assert (seen.span.status.code, seen["error.type"]) == (0, None)
        assert seen.span.start_time_unix_nano < seen.span.end_time_unix_nano <= agent.span.end_time_unix_nano


def test_sub_agents_nest_under_their_calls(collector):
    child = Agent(ScriptedModel(lambda r: ANSWER if r.messages[1:] else ACME, repeat=True, name="s"), [price])
    run([call("helper", task="One."), call("helper", task="Two.")], ANSWER, tools=[child.as_tool("helper")])
    helper = [
        "  execute_tool helper",
        "    invoke_agent helper",
        "      chat s",
        "      execute_tool price",
        "      chat s",
    ]
    assert collector.tree() == ["invoke_agent", "  chat scripted", *helper, *helper, "  chat scripted"]


def test_runs_at_once_keep_their_own_traces_even_under_one_id(collector):
    async def both():
        agents = [Agent(ScriptedModel(ACME, ANSWER), [price], store=":memory:") for _ in range(2)]
        await asyncio.gather(*(agent.arun("Find it.", run_id="same") for agent in agents))

    asyncio.run(both())
    assert (
        collector.tree() == ["invoke_agent", "  chat scripted", "  execute_tool price", "  chat scripted"] * 2
    )


def test_failures_have_a_type_and_retries_are_events(collector):
    replies = outage("parameter"), ACME, call("price", symbol="?"), call("nope"), "It is 97.", "It is 97."
    run(*replies, tools=[faulty(price, TimeoutError)])
    assert [
        (seen.span.name, seen["error.type"]) for seen in collector.spans() if seen.span.status.code == ERROR
    ] == [
        ("invoke_agent", "untraced"),
        ("chat scripted", "parameter"),
        ("execute_tool price", "error"),
        ("execute_tool nope", "invalid"),
    ]
    events = [event.name for event in collector.spans("invoke_agent")[0].span.events]
    assert events == ["earnest.retrying", "earnest.reviewed", "earnest.reviewed"]


def test_a_call_that_the_deadline_cuts_off_still_ends(collector):
    run(ACME, tools=[faulty(price, HANG)], limits=Limits(seconds=0.5))
    assert [seen["error.type"] for seen in collector.spans()] == ["time", None, "interrupted"]


def test_a_run_that_loses_its_store_still_ends(collector):
    def lose(request):
        agent.journal._store.database.close()
        return ANSWER

    agent = Agent(ScriptedModel(lose), store=":memory:")
    assert agent.run("Find it.").reason == "journal"
    gc.collect()
    assert [seen["error.type"] for seen in collector.spans()] == ["interrupted", "interrupted"]


def test_a_pause_in_a_sub_agent_is_no_error_and_its_resume_is_a_new_span(collector):
    child = Agent(ScriptedModel(call("send", text="x"), "Sent."), [outbox(approval=True)[0]])
    ran = run(call("agent", task="Send."), "Done.", tools=[child.as_tool()])
    ran.agent.journal.decide(ran.result.run_id, ran.result.pending[0].id, allow=True)
    ran.resume()
    agents = [(seen["earnest.status"], seen["earnest.resumed"]) for seen in collector.spans("invoke_agent")]
    assert agents == [("paused", False), ("paused", False), ("answered", True), ("answered", True)]
    assert "      execute_tool send" in collector.tree()
    assert not any(seen.span.status.code for seen in collector.spans())


@pytest.mark.parametrize(
    ("content", "variable", "is_sent"),
    [
        (None, "", False),
        (None, "EVENT_ONLY", False),
        (False, "true", False),
        (None, "true", True),
        (None, "SPAN_ONLY", True),
        (True, "", True),
    ],
)
def test_content_is_sent_only_when_asked_for(collector, monkeypatch, content, variable, is_sent):
    monkeypatch.setenv(CAPTURE, variable)
    instrument(collector.provider, content)
    run(
        call("price", symbol="PRIVATE"),
        ACME,
        "It is 97.25.",
        ANSWER,
        task="Confidential.",
        instructions="Hush.",
    )
    (agent,), tool = collector.spans("invoke_agent"), collector.spans("execute_tool")[1]
    sent = b"".join(batch.SerializeToString() for batch in collector.batches)
    for text in (b"PRIVATE", b"ACME", b"41.5", b"97.25", b"Confidential", b"Hush", b"latest price"):
        assert (text in sent) is is_sent
    if is_sent:
        assert json.loads(agent["gen_ai.output.messages"])[0]["parts"] == [
            {"type": "text", "content": ANSWER}
        ]
        assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"symbol": "ACME"}


def test_undoing_it_stops_the_spans(collector):
    instrument(collector.provider)()
    assert run(ACME, ANSWER).result.ok
    assert collector.spans() == []


def test_mistaken_arguments_are_refused():
    with pytest.raises(UsageError, match="pass a TracerProvider"):
        instrument("console")
    with pytest.raises(UsageError, match="True or False"):
        instrument(content="false")


def in_a_process(**variables):
    script = """if True:
        import sys, earnest, earnest.telemetry, earnest.testing
        earnest.telemetry.from_environment()
        earnest.Agent(earnest.testing.ScriptedModel("Hello.")).run("Greet.")
        print("opentelemetry" in sys.modules)
    """
    environment = os.environ | variables
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_the_command_line_sends_spans_to_the_environments_endpoint_before_it_exits(collector, tmp_path):
    (tmp_path / "greeter.py").write_text(
        "import earnest.testing\nagent = earnest.Agent(earnest.testing.ScriptedModel('Hello.'))"
    )
    command = [sys.executable, "-m", "earnest", "run", "Greet.", "--agent", "greeter:agent"]
    environment = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
    subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, check=True)
    assert collector.tree() == ["invoke_agent", "  chat scripted"]
    assert Seen(collector.batches[0].resource)["service.name"] == "earnest"


@pytest.mark.slow
def test_with_no_endpoint_nothing_is_imported(collector):
    assert in_a_process().stdout == "False\n"


@pytest.mark.slow
def test_a_protocol_that_is_not_supported_is_a_warning(collector):
    done = in_a_process(OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=collector.url, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    assert (done.stdout, collector.spans()) == ("False\n", [])
    assert "use http/protobuf" in done.stderr
