"""An agent for workers to run. Its writes are logged to the file that $WRITES names."""

import asyncio
import os
from pathlib import Path

import pytest

from earnest import Agent, Context, tool
from earnest.testing import ScriptedModel, call
from earnest.workers import Queue


def log_write(ctx, what):
    with open(os.environ["WRITES"], "a") as file:
        file.write(f"{ctx.run_id} {what} {os.getpid()}\n")


def writes():
    """Each write that was really made, as its run, its name and the process that made it."""
    return [tuple(line.split()) for line in Path(os.environ["WRITES"]).read_text().splitlines()]


def written():
    return [what for _, what, _ in writes()]


@tool(effect="read")
async def look(ctx: Context) -> str:
    """Look at the order."""
    await asyncio.sleep(ctx.inputs.get("look", 0))
    return "open"


@tool(effect="write")
async def charge(ctx: Context) -> str:
    """Charge for the order."""
    log_write(ctx, "charge")
    if "signal" in ctx.inputs:
        os.kill(os.getpid(), ctx.inputs["signal"])
    await asyncio.sleep(ctx.inputs.get("charge", 0))
    return "charged"


@tool(effect="write", approval=lambda ctx, args: "gated" in ctx.labels)
async def ship(ctx: Context) -> str:
    """Ship the order."""
    log_write(ctx, "ship")
    return "shipped"


def next_reply(request):
    done = sum(message.role == "tool" for message in request.messages)
    return [call("look"), call("charge"), call("ship"), "It is shipped."][min(done, 3)]


def shop(reply=next_reply, price=(0, 0), **settings):
    return Agent(ScriptedModel(reply, repeat=True, price=price), [look, charge, ship], **settings)


@pytest.fixture
def queue(postgres_url, queue_name, tmp_path, monkeypatch):
    monkeypatch.setenv("EARNEST_STORE", postgres_url)
    monkeypatch.setenv("WRITES", str(tmp_path / "writes"))
    (tmp_path / "writes").touch()
    return Queue(queue_name)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


def run(scenario, seconds=60):
    return asyncio.run(asyncio.wait_for(scenario(), seconds))
