import json
import signal
import sys

import pytest
from click.testing import CliRunner

from earnest import Journal, Memory
from earnest.cli import main

AGENTS = """
import asyncio, os, signal
from pathlib import Path
from pydantic import BaseModel
from earnest import Agent, Memory, tool
from earnest.testing import ScriptedModel, call, outage

def note(name):
    with open(name, "a") as file:
        file.write("x")
    return len(Path(name).read_text())

@tool(effect="read", timeout=0.3, backoff=0.001)
def price() -> float:
    print("looking")
    return 41.5

@tool(effect="irreversible")
def pay() -> int:
    return note("paid")

def make(reply, tools=(), price=(1, 1), **settings):
    return Agent(ScriptedModel(reply, repeat=True, price=price), tools, reflect="rules", **settings)

def using(name, **arguments):
    def reply(request):
        last = request.messages[-1].text
        if len(request.messages) == 1:
            return call(name, **arguments)
        return last if last[:1].isdigit() else call("give_up", reason="It failed.")
    return reply

def echo(request):
    count, task = note("asked"), request.messages[0].text
    if "interrupt" in task and count == 2:
        os.kill(os.getpid(), signal.SIGINT)
        return asyncio.sleep(30)
    if "outage" in task and count == 1:
        return outage("quota")
    if "mute" in task and count <= 3:
        return ""
    if "quit" in task or ("moody" in task and count % 2):
        return call("give_up", reason="No.")
    return task

class Quote(BaseModel):
    usd: float
    open: bool

def parrot(): return make(echo, [price], evidence="off")
def doubted(): return make(echo, checks=[lambda answer: False], check_retries=0)
def stubborn(): return make("41.5", price=None)
def typed(): return make({"usd": 41.5, "open": True}, output=Quote)
def shop(): return make(using("price"), [price])
def boss(): return make(using("agent", task="Look."), [shop().as_tool()])
def payer(): return make(using("pay"), [pay])
def apart(): return make(using("price"), [tool(price, isolated=True)])
def learner(): return make(using("price"), [price], checks=[lambda a: True], memory=Memory(embeddings=False))
def manager(): return make(using("agent", task="What is the price?"), [learner().as_tool()])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "judged.py").write_text(AGENTS)


def evaluate(cases, agent, *flags):
    with open("cases.jsonl", "w") as file:
        file.writelines((case if isinstance(case, str) else json.dumps(case)) + "\n" for case in cases)
    arguments = ["eval", "cases.jsonl", "--agent", f"judged.py:{agent}", *flags]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def report(cases, agent, *flags):
    done = evaluate(cases, agent, "--json", *flags)
    assert done.exit_code == 0, done.stderr
    whole = json.loads(done.stdout)
    return whole | whole["agents"][f"judged.py:{agent}"]


def outcomes(cases, agent, *flags):
    return [run["outcome"] for run in report(cases, agent, *flags)["runs"]]


def saying(*answers):
    return [{"task": answer, "expect": 41.5} for answer in answers]


def faulted(*faults, **fields):
    return {"task": "What is the price?", "faults": {"price": faults}, **(fields or {"expect": 41.5})}


def test_each_kind_of_outcome_is_counted():
    impossible = [{"task": task, "impossible": True} for task in ("quit now", "It is 7.")]
    found = report([*saying("41.5", "40", "quit"), *impossible], "parrot")
    kinds = [run["outcome"] for run in found["runs"]]
    assert kinds == ["success", "wrong_but_ok", "needless_give_up", "success", "wrong_but_ok"]
    values = {name: measure["value"] for name, measure in found["measures"].items()}
    assert (values["success"], values["wrong_but_ok"], values["needless_give_up"]) == (0.4, 0.4, 1 / 3)
    assert values["usd"] == pytest.approx(values["tokens"] / 1e6) and values["tokens"] > 0


def test_a_right_answer_that_is_not_ok_is_no_success():
    assert outcomes(saying("41.5", "40"), "doubted") == ["right_but_not_ok", "failed"]


def test_answers_match_by_whole_numbers_and_words():
    right = [
        ("It is $1,200.50.", {"expect": 1200.5}),
        ("Down -$3", {"expect": -3}),
        ("0.4kg", {"expect": 0.3, "tolerance": 0.1}),
        ("Zero: 0", {"expect": 0}),
        ("new  YORK, 12", {"expect": ["New York", 12]}),
        ("1.5e-3, or 1.2 Million", {"expect": [0.0015, 1200000]}),
        ("So...41.5, _7_ and __Paris__", {"expect": [41.5, 7, "Paris"]}),
        ("O\u2019Brien's cafe\u0301 lost \u20133", {"expect": ["O'Brien", "café", -3]}),
        ("首都是北京。ACME在那里", {"expect": ["北京", "ACME"]}),
        ("$10-$20", {"expect": [10, 20]}),
        ("True.", {"expect": True}),
        ("[1,200,300]", {"expect": [1, 200, 300]}),
        ('{"to": "Rome\\nZ\\u00fcrich"}', {"expect": "Zürich"}),
        ('[{"id": 1, "n": 5}, {"id": 2}]', {"expect": [{"id": 2}, {"id": 1}]}),
    ]
    wrong = [
        ("141.5 or 41.55 or -41.5", {"expect": 41.5}),
        ("Order A-12 of 2026-12-01, v1.12", {"expect": 12}),
        ("12345678901", {"expect": 12345678902}),
        ("It is 41.5", {"expect": "5"}),
        ("Not known", {"expect": "no"}),
        ("Paris", {"expect": ["Paris", "Rome"]}),
        ("3 or 4", {"expect": 3, "forbid": [4]}),
        ("3e6, 3 million, 3/4, 2/3, 3:15, 14:03", {"expect": 3}),
        ("1,200-1,300", {"expect": 1}),
        ("1,200-1,300 or so", {"expect": 300}),
        ("Not true", {"expect": True}),
        ("in_stock", {"expect": "stock"}),
        ('{"refunded": false}', {"expect": "refunded"}),
        ('[{"id": 1}]', {"expect": [{"id": 1}, {"id": 2}]}),
    ]
    cases = [{"task": answer, **fields} for answer, fields in right + wrong]
    assert outcomes(cases, "parrot") == ["success"] * len(right) + ["wrong_but_ok"] * len(wrong)


def test_typed_output_is_matched_by_field_fresh_or_stored():
    wanted = [{"usd": 41.5}, {"usd": 41.5, "open": False}, {"open": 1}, {"eur": None}]
    cases = [{"task": f"Quote {n}", "expect": expect} for n, expect in enumerate(wanted)]
    for _ in range(2):
        assert outcomes(cases, "typed", "--name", "n") == ["success", *["wrong_but_ok"] * 3]


@pytest.mark.parametrize("agent", ["shop", "boss"])
def test_faults_start_afresh_in_each_run_and_reach_sub_agents(agent):
    cases = [
        faulted("down", "busy"),
        faulted({"returns": 99}),
        faulted("error"),
        faulted("down", "forever", impossible=True),
    ]
    kinds = ["success", "wrong_but_ok", "needless_give_up", "success"]
    assert outcomes(cases, agent, "--repeats", "2") == [kind for kind in kinds for _ in range(2)]


def test_a_cases_own_faults_and_limits_beat_the_flags():
    cases = [*saying("Price?"), faulted("hang"), faulted("ok", expect=41.5, limits={"steps": 1})]
    found = outcomes(cases, "shop", "--fault", "price=error", "--steps", "5")
    assert found == ["needless_give_up", "success", "failed"]


def test_pass_k_needs_every_repeat():
    measures = report(saying("moody 41.5", "41.5", "So 41.5"), "parrot", "--repeats", "2")["measures"]
    assert (measures["success"]["value"], measures["pass_k"]["value"]) == pytest.approx((5 / 6, 2 / 3))


@pytest.mark.parametrize("repeats", ["1", "3"])
def test_repeats_that_agree_do_not_narrow_the_interval(repeats):
    cases = saying(*(f"{n}: 41.5" for n in range(8)), "1", "2")
    success = report(cases, "parrot", "--repeats", repeats)["measures"]["success"]
    assert success == pytest.approx({"value": 0.8, "low": 0.4902, "high": 0.9433}, abs=1e-4)


def test_two_agents_are_compared_case_by_case():
    found = report(saying(*"abcdefgh", "41.5", "So 41.5"), "stubborn", "--against", "judged.py:parrot")
    success = found["difference"]["success"]
    assert success["value"] == 0.8 and 0 < success["low"] < 0.8 < success["high"] <= 1
    tied = found["difference"]["needless_give_up"]
    assert tied["low"] < tied["value"] == 0 < tied["high"]
    assert found["measures"]["usd"] is found["difference"]["usd"] is None


@pytest.mark.parametrize(("least", "code"), [("0.5", 0), ("0.51", 1)])
def test_the_exit_code_fails_only_under_the_threshold(least, code):
    done = evaluate(saying("41.5", "\x1b[2J 40"), "parrot", "--min-success", least)
    assert done.exit_code == code
    assert "50.0% (9.5% to 90.5%)" in done.stdout and "line 2, in 1 of 1 run: wrong" in done.stdout
    assert "\x1b" not in done.stdout and "2/2" in done.stderr


def test_an_interrupted_evaluation_resumes_without_a_second_chance_for_failures(tmp_path, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    cases = saying("quit", "interrupt 41.5", "41.5")
    done = evaluate(cases, "parrot", "--name", "night")
    assert (done.exit_code, done.stdout) == (130, "") and "--name night" in done.stderr
    assert outcomes(cases, "parrot", "--name", "night") == ["needless_give_up", "success", "success"]
    cases[2]["expect"] = 40
    assert outcomes(cases[::-1], "parrot", "--name", "night")[0] == "wrong_but_ok"
    assert (tmp_path / "asked").read_text() == "xxxx"


def test_a_run_whose_model_was_unavailable_fails_says_so_and_then_resumes():
    done = evaluate(saying("outage 41.5"), "parrot", "--name", "n", "--min-success", "1")
    assert done.exit_code == 1 and "unavailable in 1 run" in done.stderr and "--name n" in done.stderr
    assert outcomes(saying("outage 41.5"), "parrot", "--name", "n") == ["success"]


def test_unusable_replies_get_no_second_chance():
    for _ in range(2):
        (run,) = report(saying("mute 41.5"), "parrot", "--name", "n")["runs"]
        assert (run["outcome"], run["reason"]) == ("failed", "model") and "unusable" in run["detail"]


def test_a_miss_shows_what_was_expected_beside_the_status_and_the_answer():
    done = evaluate(saying("It is 40."), "doubted")
    assert "expected: 41.5\n    unverified (check_failed): It is 40.\n" in done.stdout
    assert "pass^" not in done.stdout and "1 run," in done.stderr


def test_faults_given_twice_for_a_tool_follow_each_other():
    found = outcomes(saying("Price?"), "shop", "--fault", "price=error", "--fault", "price=ok")
    assert found == ["needless_give_up"]


def test_nothing_is_approved(tmp_path):
    (run,) = report([{"task": "Pay.", "expect": 1}], "payer")["runs"]
    assert (run["status"], run["outcome"]) == ("paused", "failed") and not (tmp_path / "paid").exists()


def test_memory_is_recalled_but_learns_only_when_asked():
    cases, memory = saying("What is the price?"), Memory(embeddings=False)
    lesson = memory.add("What is the price?", "Prices are in dollars.")
    for agent in ("learner", "manager"):
        (run,) = report(cases, agent)["runs"]
        assert any(lesson.id in getattr(event, "entries", ()) for event in Journal().events(run["run_id"]))
        assert memory.entries() == [lesson]
    report(cases, "learner", "--learn")
    assert len(memory.entries()) > 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "Line 2 of cases.jsonl is not a case"),
        ("[1]", "is not a case"),
        pytest.param("[" * 100_000, "is not a case", id="deep"),
        ({"task": "a"}, 'either "expect"'),
        ({"task": "a", "expect": 1, "impossible": True}, 'either "expect"'),
        ({"task": "a", "expected": 1}, "did you mean expect?"),
        ({"task": "a", "expect": 1, "tolerence": 1}, "did you mean tolerance?"),
        ({"Task": "a", "expect": 1}, "did you mean task?"),
        ({"task": "a", "expect": [" "]}, "fits every answer"),
        ({"task": "a", "expect": [None]}, "An empty expect"),
        ({"task": "a", "expect": "not paid", "forbid": ["paid"]}, "no answer can pass"),
        ({"task": "a", "expect": 1, "id": "line 1"}, "same id as line 1"),
        ({"expect": 1}, "task cannot be used"),
        ({"task": "a", "expect": 1, "limits": {"steps": -1}}, "steps limit is -1"),
        ({"task": "a", "expect": 1, "faults": {"prise": ["down"]}}, "did you mean price?"),
        (faulted("forever"), "no fault 'forever'"),
        ({"task": "41.5", "expect": 1}, "same as line 1"),
    ],
)
def test_a_bad_line_is_refused_before_anything_runs(line, message):
    done = evaluate([*saying("41.5"), line], "parrot")
    assert done.exit_code == 2 and message in done.stderr
    assert Journal().runs() == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "has no cases"),
        (["--min-success", "90"], "from 0 to 1"),
        (["--min-success", "nan"], "from 0 to 1"),
        (["--fault", "price"], "TOOL=FAULT"),
        (["--fault", "price=down"], "cannot be given faults"),
        (["--against", "judged.py:apart"], "same agent"),
        (["--against", "judged"], "'judged' names no agent"),
    ],
)
def test_bad_flags_are_refused(flags, message):
    done = evaluate([], "apart", *flags)
    assert done.exit_code == 2 and message in done.stderr


CASES = [{"task": "café 4", "expect": "café"}, {"task": "5", "expect": 6}]
LINES = [json.dumps(case, ensure_ascii=False) for case in CASES]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(CASES).encode(),
        json.dumps(CASES, indent=2).encode("utf-8-sig"),
        json.dumps({"name": "sums", "cases": CASES}, indent=2).encode(),
        "\n".join(json.dumps(case, indent=2) for case in CASES).encode(),
        "\r\n".join(LINES).encode("utf-16"),
        "\r".join(LINES).encode("cp1252"),
        ("# Sums\n" + ",\n".join(LINES)).encode(),
        json.dumps([case | {"category": "sums", "expected_by": "Ann"} for case in CASES]).encode(),
        json.dumps([case | {"id": None, "tolerance": None} for case in CASES]).encode(),
    ],
    ids=["list", "indented", "wrapped", "objects", "utf-16", "cp1252", "commas", "own keys", "nulls"],
)
def test_cases_are_read_as_people_save_them(tmp_path, content):
    (tmp_path / "cases.json").write_bytes(content)
    done = CliRunner().invoke(main, ["eval", "cases.json", "--agent", "judged.py:parrot", "--json"])
    runs = json.loads(done.stdout)["agents"]["judged.py:parrot"]["runs"]
    assert [run["outcome"] for run in runs] == ["success", "wrong_but_ok"]
    assert ("not used: category, expected_by" in done.stderr) == (b"category" in content)
    assert ("assumed to be Windows-1252" in done.stderr) == (b"caf\xe9 " in content)


def test_a_mistake_in_a_list_is_reported_with_its_place():
    assert "Item 2 of cases.jsonl: A case needs" in evaluate([[CASES[0], {"task": "a"}]], "parrot").stderr
    assert "breaks at line 3" in evaluate(["[", LINES[0], LINES[1], "]"], "parrot").stderr
