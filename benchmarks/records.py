"""The tokens of one task over 100 records, as a program and as calls.

    python benchmarks/records.py

The model is a script behind HTTP, and makes no mistake. Tokens are the bytes of requests and replies over
four. Of those paid for, a start that a request shares with the one before counts for a tenth.
"""

import json

import peers
from peers.wire import BYTES_PER_TOKEN, Http, serving, tokens_paid_for

from earnest import Agent, Limits, connect, tool
from earnest.testing import program

ORDERS = {
    f"A-{n}": {"id": f"A-{n}", "customer": f"C-{n * 7 % 31}", "city": "Oslo", "status": "paid", "usd": n * 3}
    for n in range(101, 201)
}
TOTAL = sum(order["usd"] for order in ORDERS.values())


@tool(effect="read")
def list_orders() -> list[str]:
    """The ids of all orders."""
    return list(ORDERS)


@tool(effect="read")
def get_order(order_id: str) -> dict:
    """An order's customer, city, status and usd."""
    return ORDERS[order_id]


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"call_{arguments.get('order_id')}", "type": "function", "function": function}


LIST = {"tool_calls": [call("list_orders")]}
LOOKUPS = [call("get_order", order_id=order_id) for order_id in ORDERS]
ANSWER = {"content": f"The total of all orders is ${TOTAL}."}
PROGRAM = {"content": program("answer = sum(get_order(order)['usd'] for order in list_orders())")}
WAYS = {
    "a program": ("program", [PROGRAM]),
    "calls, one a turn": ("calls", [LIST, *({"tool_calls": [lookup]} for lookup in LOOKUPS), ANSWER]),
    "calls, all in one turn": ("calls", [LIST, {"tool_calls": LOOKUPS}, ANSWER]),
}


def tokens(action, replies):
    """All the tokens of a run, and those paid for."""
    requests = []

    def respond(path, request):
        requests.append(request)
        choice = {"message": replies[len(requests) - 1], "finish_reason": "stop"}
        return Http(json.dumps({"choices": [choice]}))

    with serving(respond) as address:
        model = connect("chat:scripted", base_url=f"{address}/v1", context=128_000)
        limits = Limits(steps=200, tokens=10**9)
        agent = Agent(model, [list_orders, get_order], action=action, limits=limits, store=":memory:")
        result = agent.run("What is the total of all orders, in usd?")
    assert result.ok and str(TOTAL) in result.answer and len(result.findings) == 101, result.detail
    written = len(json.dumps(replies)) / BYTES_PER_TOKEN
    return sum(map(len, requests)) / BYTES_PER_TOKEN + written, tokens_paid_for(requests) + written


def main():
    counts = {name: tokens(*way) for name, way in WAYS.items()}
    rows = [[name, f"{whole:,.0f}", f"{paid:,.0f}"] for name, (whole, paid) in counts.items()]
    print(peers.markdown(["", "Tokens", "Paid for"], rows))
    _, as_program = counts.pop("a program")
    for name, (_, as_calls) in counts.items():
        print(peers.verdict(f"paid for as a program over as {name}", as_program / as_calls, 1 / 20))


if __name__ == "__main__":
    main()
