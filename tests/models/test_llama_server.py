"""`chat:` does a task of several steps on llama.cpp's real server, with the default local model."""

import pytest

from earnest import Agent, Limits, ToolError, connect, tool
from earnest.models.local.sampling import sampling_for
from tests.support.llama import llama_server

pytestmark = [pytest.mark.heavy, pytest.mark.real_model]


@tool(effect="read")
def find_order(order_id: str) -> dict:
    """Look up an order. Gives a dict with its `sku`."""
    if order_id != "A-1042":
        raise ToolError("There is no such order.")
    return {"sku": "LMP-7"}


@tool(effect="read")
def units_in_stock(sku: str) -> int:
    """How many units of a sku are in stock."""
    if sku != "LMP-7":
        raise ToolError("There is no such sku; take it from the order.")
    return 583


@pytest.fixture(scope="module")
def url():
    with llama_server() as url:
        yield url


@pytest.mark.parametrize(
    ("action", "tool_mode"),
    [("calls", "json"), ("program", None)],
    ids=["calls", "program"],
)
def test_a_task_of_several_steps_is_done(url, action, tool_mode):
    model = connect(
        "chat:demo",
        base_url=url,
        tool_mode=tool_mode,
        reasoning="off",
        max_output=400,
        timeout=None,
        **sampling_for("smollm3", thinks=False),
    )
    agent = Agent(model, [find_order, units_in_stock], action=action, reflect="rules")
    task = "Find the sku of order A-1042, then say how many units of that sku are in stock."
    result = agent.run(task, limits=Limits(steps=8, seconds=1800))
    assert result.ok and "583" in result.answer, (result.status, result.detail, result.answer)
    assert {finding.tool for finding in result.findings} == {"find_order", "units_in_stock"}
    assert not result.usage.estimated
