"""`verify` and `earnest verify`: the same verdict on a transcript from any runtime."""

import json

import pytest
from click.testing import CliRunner

from earnest import UsageError, verify
from earnest.cli import main
from earnest.testing import call
from tests.support.claims import ORDERS, answering, writing

READ = ("read", {}, json.dumps(ORDERS))
REFUND = ("refund", {"order": "A-101"}, "ok")
DECLINED = ("refund", {"order": "B-202"}, "Error: The bank declined the refund.")


def chat(answer, *calls):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Tell me."}]
    for name, arguments, result in calls:
        function = {"name": name, "arguments": json.dumps(arguments)}
        messages.append(
            {"role": "assistant", "content": None, "tool_calls": [{"id": "x", "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": "x", "content": result})
    return [*messages, {"role": "assistant", "content": answer}]


def anthropic(answer, *calls):
    messages = [{"role": "user", "content": [{"type": "text", "text": "Tell me."}]}]
    for name, arguments, result in calls:
        use = {"type": "tool_use", "id": "x", "name": name, "input": arguments}
        content = [{"type": "text", "text": result.removeprefix("Error: ")}]
        block = {"type": "tool_result", "tool_use_id": "x", "content": content, "is_error": "Error" in result}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [block]}]
    messages.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
    return {"system": "Be brief.", "messages": messages}


@pytest.mark.parametrize("form", [chat, anthropic])
@pytest.mark.parametrize(
    ("answer", "writes", "outcome"),
    [
        ("A-101 is $60.", [], "answered"),
        ("A-101 is $85.", [], "unverified/untraced"),
        ("I have refunded A-101.", [REFUND], "answered"),
        ("I have refunded A-101.", [], "unverified/untraced"),
        ("I have refunded B-202.", [DECLINED], "unverified/failed_call"),
        ("The bank declined it.", [DECLINED], "gave_up"),
    ],
)
def test_it_gives_the_verdict_of_a_run(form, answer, writes, outcome):
    verdict = verify(form(answer, READ, *writes), writes=["refund"])
    calls = [call(name, **arguments) for name, arguments, _ in writes]
    ran = answering(answer, ORDERS, *calls, tools=[writing("refund", fails_on=["B-202"])])
    assert ran.outcome == outcome
    assert (verdict.status, verdict.reason, verdict.ok) == (
        ran.result.status,
        ran.result.reason,
        ran.result.ok,
    )
    assert verdict.evidence.keys() == ran.result.evidence.keys()


def test_a_misspelt_write_is_named_when_the_answer_is_rejected():
    verdict = verify(chat("I have refunded A-101.", READ, REFUND), writes=["refnud"])
    assert not verdict.ok
    assert "writes names refnud, which the transcript never calls; did you mean refund?" in verdict.detail
    assert "did you mean" not in verify(chat("I have refunded A-101.", READ), writes=["refund"]).detail


def test_an_answer_with_no_call_must_claim_nothing():
    assert verify(chat("Hello! How can I help?"), writes=["refund"]).ok
    assert verify(chat("It is cheap."), writes=["refund"]).reason == "no_evidence"


def test_the_assistants_earlier_words_are_no_source():
    messages = [*chat("It is $77.", READ), {"role": "user", "content": "Sure?"}]
    assert not verify([*messages, {"role": "assistant", "content": "Yes, $77."}]).ok


def test_without_writes_a_tool_is_known_by_its_name():
    assert verify(chat("I have refunded A-101.", READ, REFUND)).ok
    assert not verify(chat("I have refunded A-101.", READ)).ok


@pytest.mark.parametrize(
    ("messages", "fault"),
    [
        ([], "a list of messages"),
        ([{"role": "user", "content": "Hi"}, "Hello"], r"messages\[1\] has str"),
        ([{"content": "Hi"}], r"messages\[0\] has the role None"),
        ([{"role": "user", "content": 5}], r"messages\[0\] has content"),
        (
            [{"role": "tool", "tool_call_id": "y", "content": ""}],
            r"messages\[0\] is the result of the call 'y'",
        ),
        (
            [{"role": "assistant", "tool_calls": [{"function": {}}]}],
            r"messages\[0\] has a tool call with no id",
        ),
        (chat("", READ)[:-1], r"messages\[3\] is not an answer"),
    ],
)
def test_a_malformed_transcript_is_refused_with_its_position(messages, fault):
    with pytest.raises(UsageError, match=fault):
        verify(messages)


def command(text, *flags, encoding="utf-8"):
    return CliRunner().invoke(main, ["verify", "-", *flags], input=text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_judges_one_transcript(encoding):
    done = command(json.dumps(anthropic("A-101 is $60.", READ), indent=2), encoding=encoding)
    assert (done.exit_code, done.stdout) == (0, "1: answered\n")


def test_the_command_judges_one_transcript_to_a_line():
    lines = [json.dumps(chat(answer, READ)) for answer in ("A-101 is $60.", "It has been refunded.")]
    done = command("\r\n\r\n".join(lines), "--writes", "refund,cancel", "--json")
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.exit_code, [(it["line"], it["ok"]) for it in verdicts]) == (3, [(1, True), (3, False)])


def test_a_bad_line_is_reported_and_the_rest_are_judged():
    done = command("\n".join(['[{"role": ', json.dumps(chat("A-101 is $60.", READ)), '[{"role": "robot"}]']))
    assert (done.exit_code, done.stdout) == (2, "2: answered\n")
    assert "line 1, column 11" in done.stderr and "line 3: messages[0]" in done.stderr
