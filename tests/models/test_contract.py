"""What every adapter must do, against a strict server, llama.cpp's real one, or a live provider."""

import json
import os
from dataclasses import replace

import pytest

from earnest.core.model import Message, Request, ToolCall
from earnest.models import connect
from tests.support.llama import llama_server
from tests.support.model_server import Turn
from tests.support.served import ADD, HELLO, PROTOCOLS, PROVIDERS, answered, ask, failure

LLAMA = [pytest.param(f"llama {protocol}", marks=pytest.mark.heavy) for protocol in PROTOCOLS]
LIVE = pytest.param("live", marks=pytest.mark.live)
everywhere = pytest.mark.parametrize("target", [*PROVIDERS, *LLAMA, LIVE])
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])


@pytest.fixture(scope="module")
def llama():
    with llama_server(context=1024) as url:
        yield url


@pytest.fixture
def model(target, request, serve):
    """Gives the target's model. The turns are what a strict server says; a real model speaks for itself."""

    def build(*turns):
        if target == "live":
            assert "EARNEST_LIVE_MODEL" in os.environ, "Name a model, as in EARNEST_LIVE_MODEL=openai:NAME."
            return connect(os.environ["EARNEST_LIVE_MODEL"])
        if target.startswith("llama"):
            url = request.getfixturevalue("llama")
            return connect(f"{target.split()[1]}:demo", base_url=url, api_key="none", temperature=0)
        return serve(target, *turns)[0]

    return build


def roomy(request, target):
    """A hosted model may reason before it writes."""
    return replace(request, max_output=4000) if target == "live" else request


@everywhere
@both_ways
def test_a_reply_has_text_and_usage(model, target, streams):
    pieces = []
    reply = ask(model(Turn("Hello there.")), roomy(HELLO, target), pieces.append if streams else None)
    assert "hello" in reply.text.lower()
    assert (reply.finish, reply.calls) == ("stop", ())
    assert reply.tokens.input > 5 and reply.tokens.output > 0
    assert "".join(pieces) == (reply.text if streams else "")


@everywhere
def test_the_cap_holds(model):
    request = Request("", [Message("user", "Write a long story about a lighthouse.")], max_output=20)
    reply = ask(model(Turn("Once upon a", finish="length")), request)
    assert (reply.finish, reply.tokens.output <= 20) == ("length", True)


@everywhere
def test_a_reply_can_be_sent_back_as_history(model, target):
    chosen = model(Turn("Hello, Ada.", thinks=True), Turn("Ada."))
    first = roomy(replace(HELLO, messages=[Message("user", "My name is Ada. Say hello.")]), target)
    history = [*first.messages, *answered(ask(chosen, first)), Message("user", "What is my name?")]
    assert "Ada" in ask(chosen, replace(first, messages=history)).text


# llama.cpp ignores a schema that comes by the other two protocols.
@pytest.mark.parametrize("target", [*PROVIDERS, LLAMA[0], LIVE])
def test_a_reply_follows_a_schema(model, target):
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
    question = f"What is the capital of France? Reply with only JSON that fits {json.dumps(schema)}"
    request = roomy(Request("", [Message("user", question)], schema=schema, max_output=50), target)
    assert json.loads(ask(model(Turn('{"city": "Paris"}')), request).text)["city"] == "Paris"


@pytest.mark.parametrize("target", [*(name for name in PROVIDERS if name != "foundry"), *LLAMA, LIVE])
def test_calls_and_results_from_another_model_are_accepted(model, target):
    call = ToolCall(id="functions.add:0", name="add", arguments='{"a": 40, "b": 2}')
    history = [
        Message("user", "Add 40 and 2."),
        Message("assistant", "", calls=(call,)),
        Message("tool", "42", call_id=call.id),
        Message("user", "State the result."),
    ]
    assert (
        "42"
        in ask(model(Turn("It is 42.")), roomy(replace(HELLO, messages=history, tools=[ADD]), target)).text
    )


# The default local model's template has no native tool calls, so llama.cpp is not among these.
@pytest.mark.parametrize("target", [*(name for name in PROVIDERS if name != "foundry"), LIVE])
@both_ways
def test_a_tool_is_called_and_its_result_read(model, target, streams):
    chosen = model(Turn(calls=[("add", {"a": 2, "b": 3})], thinks=True), Turn("It is 5."))
    request = Request("Always use the tool.", [Message("user", "Add 2 and 3.")], tools=[ADD])
    on_text = [].append if streams else None
    reply = ask(chosen, request, on_text)
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [("add", {"a": 2, "b": 3})]
    assert "5" in ask(chosen, replace(request, messages=[*request.messages, *answered(reply)]), on_text).text


@pytest.mark.parametrize("target", LLAMA)
@both_ways
def test_a_real_overflow_names_the_window(model, streams):
    error = failure(model(), Request("", [Message("user", "word " * 3000)]), [].append if streams else None)
    assert (error.kind, error.window) == ("overflow", 1024)


@pytest.mark.parametrize("target", LLAMA[:1])
def test_the_window_is_learnt_from_a_real_server(model):
    chosen = model()
    ask(chosen)
    assert chosen.context == 1024
