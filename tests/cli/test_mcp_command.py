"""The official MCP client against `earnest mcp`."""

import asyncio
import os
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from earnest import Agent, Journal
from earnest.cli import main
from earnest.testing import ScriptedModel

SHOP = """
import pathlib, time
from earnest import Agent, tool
from earnest.testing import ScriptedModel, call

@tool(effect="read")
def price() -> int:
    print("a stray line", flush=True)
    return 42

@tool(effect="irreversible")
def refund() -> str:
    with open("refunds", "a") as log:
        log.write("paid\\n")
    return "paid"

@tool(effect="write")
def slow() -> str:
    pathlib.Path("began").touch()
    time.sleep(0.5)
    return "saved"

SCRIPTS = {
    "price": (call("price"), "It costs 42."),
    "invent": (call("price"), "It costs 977."),
    "refund": (call("refund"), "It is paid."),
    "slow": (call("slow"), "It is saved."),
    "quit": (call("give_up", reason="No such shop.", partial=""),) * 2,
}

def reply(request):
    first, then = next(script for task, script in SCRIPTS.items() if task in request.messages[0].text)
    return then if len(request.messages) > 1 else first

agent = Agent(ScriptedModel(reply, repeat=True), [price, refund, slow], reflect="rules")
"""


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "runs.db")


@pytest.fixture
def talk(tmp_path, store):
    """Runs a conversation with a fresh server process."""
    (tmp_path / "shop.py").write_text(SHOP)

    def talk(conversation, *flags, mode="auto"):
        start = ["-c", "from earnest.cli import main; main()", "mcp", "--agent", "shop:agent"]
        server = StdioServerParameters(
            command=sys.executable,
            args=[*start, "--store", store, *flags],
            cwd=tmp_path,
            env={"PYTHONPATH": os.environ.get("PYTHONPATH", "")},
        )

        async def connected():
            async with Client(server, mode=mode) as client:
                return await conversation(client)

        return asyncio.run(connected())

    return talk


def test_only_a_run_that_is_ok_looks_like_success(talk):
    async def conversation(client):
        offered = (await client.list_tools()).tools
        calls = (client.call_tool("ask_shop", {"task": task}) for task in ("price", "invent", "quit", " "))
        return offered, *await asyncio.gather(*calls)

    offered, good, invented, gave_up, blank = talk(
        conversation, "--name", "ask_shop", "--description", "Prices."
    )
    assert {tool.name: [*tool.input_schema["properties"]] for tool in offered} == {
        "ask_shop": ["task"],
        "resume": ["run_id"],
    }
    assert offered[0].description.startswith("Prices.")
    assert [result.is_error for result in (good, invented, gave_up, blank)] == [False, True, True, True]
    assert [good.structured_content[name] for name in ("ok", "status", "answer")] == [
        True,
        "answered",
        "It costs 42.",
    ]
    assert good.content[0].text.endswith("Answer: It costs 42.")
    assert "NOT ok: unverified (untraced)" in invented.content[0].text
    assert invented.content[0].text.endswith("Not to be relied on: It costs 977.")
    assert gave_up.structured_content["status"] == "gave_up"
    assert "say in words" in blank.content[0].text


@pytest.mark.slow
def test_a_paused_run_goes_on_only_after_a_person_decides(talk, tmp_path, store):
    private = Agent(ScriptedModel("A private answer."), store=store).run("Something else.")

    async def before(client):
        paused = await client.call_tool("run", {"task": "refund"})
        run_id = paused.structured_content["run_id"]
        others = await client.call_tool("resume", {"run_id": private.run_id})
        return run_id, paused, await client.call_tool("resume", {"run_id": run_id}), others

    run_id, paused, undecided, others = talk(before, mode="legacy")
    assert paused.is_error and "Waiting (approval): refund()" in paused.content[0].text
    assert undecided.structured_content["status"] == "paused"
    assert others.is_error and "not started by this server" in others.content[0].text
    assert not (tmp_path / "refunds").exists()

    assert CliRunner().invoke(main, ["approve", run_id, "--store", store]).exit_code == 0

    async def after(client):
        return [await client.call_tool("resume", {"run_id": run_id}) for _ in range(2)]

    for done in talk(after):
        assert not done.is_error and "Done: refund()" in done.content[0].text
    assert (tmp_path / "refunds").read_text() == "paid\n"


@pytest.mark.slow
def test_a_cancelled_request_stops_its_run_once_the_write_has_ended(talk, tmp_path, store):
    async def conversation(client):
        request = asyncio.ensure_future(client.call_tool("run", {"task": "slow"}))
        while not (tmp_path / "began").exists() and not request.done():
            await asyncio.sleep(0.01)
        request.cancel()
        with suppress(asyncio.CancelledError):
            await request
        while (run := Journal(store).runs()[0]).status == "running":
            await asyncio.sleep(0.05)
        return Journal(store).get(run.run_id)

    result = talk(conversation)
    assert (result.status, result.reason) == ("stopped", "cancelled")
    assert [effect.result for effect in result.effects] == ["saved"]


@pytest.mark.slow
def test_a_client_that_leaves_does_not_cut_off_a_write(talk, tmp_path, store):
    async def conversation(client):
        request = asyncio.ensure_future(client.call_tool("run", {"task": "slow"}))
        while not (tmp_path / "began").exists() and not request.done():
            await asyncio.sleep(0.01)
        request.cancel()

    talk(conversation)
    result = Journal(store).get(Journal(store).runs()[0].run_id)
    assert (result.reason, [effect.result for effect in result.effects]) == ("cancelled", ["saved"])


def test_a_name_that_clients_would_refuse_is_a_usage_error():
    done = CliRunner().invoke(main, ["mcp", "--name", "ask the shop"])
    assert done.exit_code == 2 and "Give --name" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tools", "read_only", "destructive"),
    [
        ("[price]", True, False),
        ("[price, slow]", False, False),
        ("[price, lambda: 1]", False, True),
        ("[price, Agent(ScriptedModel(), [refund]).as_tool(name='desk')]", False, True),
    ],
)
def test_the_hints_follow_from_what_the_agents_tools_may_do(talk, tmp_path, tools, read_only, destructive):
    (tmp_path / "shop.py").write_text(SHOP.replace("[price, refund, slow]", tools))
    offered = talk(lambda client: client.list_tools()).tools
    hints = {(tool.annotations.read_only_hint, tool.annotations.destructive_hint) for tool in offered}
    assert hints == {(read_only, destructive)}
