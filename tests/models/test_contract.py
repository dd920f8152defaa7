"""What every adapter must do, against a strict server, llama.cpp's real one, or a live provider."""

import json
import os
from dataclasses import replace

import pytest

from earnest.core.model import Message, Request, ToolCall, ToolSpec
from earnest.models import connect
from tests.support.llama import PLAIN_MODEL, llama_server
from tests.support.model_server import Turn
from tests.support.providers import KEY
from tests.support.served import (
    ADD,
    HELLO,
    PROTOCOLS,
    PROVIDERS,
    WITH_TOOLS,
    adapting,
    answered,
    ask,
    failure,
)

REAL = [pytest.mark.heavy, pytest.mark.real_model]
LLAMA = [pytest.param(f"llama {protocol}", marks=REAL) for protocol in PROTOCOLS]
LIVE = pytest.param("live", marks=pytest.mark.live)
everywhere = pytest.mark.parametrize("target", [*PROVIDERS, *LLAMA, LIVE])
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])


@pytest.fixture(scope="module")
def llama():
    with llama_server(context=1024, model=PLAIN_MODEL) as url:
        yield url


@pytest.fixture
def model(target, request, serve):
    """Gives the target's model. The turns are what a strict server says; a real model speaks for itself."""

    def build(*turns, streams=True):
        options = {} if streams else {"stream": False}
        if target == "live":
            assert "EARNEST_LIVE_MODEL" in os.environ, "Name a model, as in EARNEST_LIVE_MODEL=openai:NAME."
            return connect(os.environ["EARNEST_LIVE_MODEL"], **options)
        if target.startswith("llama"):
            url = request.getfixturevalue("llama")
            return connect(
                f"{target.split()[1]}:demo", base_url=url, api_key="none", temperature=0, **options
            )
        return serve(target, *turns, **options)[0]

    return build


def roomy(request, target):
    """A hosted model may reason before it writes."""
    return replace(request, max_output=4000) if target == "live" else request


@everywhere
@both_ways
def test_a_reply_has_text_and_usage(model, target, streams):
    pieces = []
    reply = ask(model(Turn("Hello there."), streams=streams), roomy(HELLO, target), pieces.append)
    assert "hello" in reply.text.lower()
    assert (reply.finish, reply.calls) == ("stop", ())
    assert reply.tokens.input > 5 and reply.tokens.output > 0
    assert "".join(pieces) == reply.text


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


@pytest.mark.parametrize("target", [*WITH_TOOLS, *LLAMA, LIVE])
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


# That local model's template has no native tool calls, so llama.cpp is not among these.
@pytest.mark.parametrize("target", [*WITH_TOOLS, LIVE])
@both_ways
def test_a_tool_is_called_and_its_result_read(model, target, streams):
    chosen = model(Turn(calls=[("add", {"a": 2, "b": 3})], thinks=True), Turn("It is 5."), streams=streams)
    request = Request("Always use the tool.", [Message("user", "Add 2 and 3.")], tools=[ADD])
    reply = ask(chosen, request)
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [("add", {"a": 2, "b": 3})]
    assert "5" in ask(chosen, replace(request, messages=[*request.messages, *answered(reply)])).text


@pytest.mark.parametrize("target", [*WITH_TOOLS, LIVE])
def test_two_calls_in_a_turn_and_a_note_after_them_reach_the_model(model, target):
    both = Turn(calls=[("add", {"a": 2, "b": 3}), ("add", {"a": 40, "b": 2})], thinks=True)

    def report(body):
        assert all(said in json.dumps(body) for said in ("It makes 5.", "It makes 42.", "Finish now."))
        return Turn("They are 5 and 42.")

    chosen = model(both, report)
    task = Request("Always use the tool.", [Message("user", "Add 2 and 3, and 40 and 2, at once.")], [ADD])
    turn, first, second = answered(ask(chosen, task), "It makes 5.")
    history = [
        *task.messages,
        turn,
        first,
        replace(second, text="It makes 42."),
        Message("user", "Finish now."),
    ]
    assert "42" in adapting(chosen, replace(task, messages=history)).text


@pytest.mark.parametrize("target", [*WITH_TOOLS, LIVE])
def test_a_tuple_and_a_choice_of_fields_can_be_offered(model, target):
    span = {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "integer"}]}
    choice = {"anyOf": [{"required": ["span"]}, {"required": ["name"]}]}
    fields = {"type": "object", "properties": {"span": span, "name": {"type": "string"}}}
    cut = ToolSpec(name="cut", description="", parameters=fields | choice)
    assert ask(model(Turn("Hello.")), roomy(replace(HELLO, tools=[cut]), target)).finish == "stop"


@pytest.mark.parametrize("target", PROVIDERS)
@pytest.mark.parametrize("level", ["off", "high"])
def test_the_reasoning_setting_is_taken(serve, target, level):
    chosen, server = serve(target, Turn("Hello."), reasoning=level)
    plain, other = serve(target, Turn("Hello."))
    assert ask(chosen).text == ask(plain).text
    assert server.requests != other.requests


@pytest.mark.parametrize("target", PROVIDERS)
def test_usage_is_counted_and_priced_alike(serve, target):
    chosen, _ = serve(target, Turn("Hello."), price=(2, 10, 1))
    tokens = ask(chosen).tokens
    assert (tokens.input, tokens.cached, tokens.output) == (1000, 600, 20)
    assert chosen.cost(tokens) == pytest.approx(0.0016)


@pytest.mark.parametrize("target", PROVIDERS)
def test_a_wrong_key_is_told_apart_and_never_repeated(serve, target):
    chosen, server = serve(target, Turn("Hello."))
    server.provider.key = "another"
    error = failure(chosen)
    assert (error.kind, len(server.requests)) == ("auth", 1) and KEY not in str(error)


@pytest.mark.parametrize("target", LLAMA)
@both_ways
def test_a_real_overflow_names_the_window(model, streams):
    error = failure(model(streams=streams), Request("", [Message("user", "word " * 3000)]))
    assert (error.kind, error.window) == ("overflow", 1024)


@pytest.mark.parametrize("target", LLAMA[:1])
def test_the_window_is_learnt_from_a_real_server(model):
    chosen = model()
    ask(chosen)
    assert chosen.context == 1024
