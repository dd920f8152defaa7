"""Two look-ups and a product. A wrong turn becomes an observation, and the agent carries on.

python examples/order_total.py [--model MODEL]
"""

from console import flags, watch

from earnest import Agent, ToolError, tool
from earnest.tools import calculator

TASK = "What is the total for order A-1042?"
ORDERS = {"A-1042": {"product": "desk lamp", "sku": "LMP-7", "quantity": 12}}
PRICES = {"LMP-7": 34.5, "CHR-2": 129.0}


@tool(effect="read")
def get_order(order_id: str) -> dict:
    """Look up an order's product, SKU and quantity."""
    if order_id not in ORDERS:
        raise ToolError(f"There is no order {order_id}. Order ids start with a letter and a dash.")
    return ORDERS[order_id]


@tool(effect="read")
def get_price(sku: str) -> float:
    """Look up the price of one unit, in dollars."""
    if sku not in PRICES:
        raise ToolError(f"{sku} is not a SKU. Use the sku that get_order gives.")
    return PRICES[sku]


def build_agent(model, **settings):
    return Agent(model, tools=[get_order, get_price, calculator], **settings)


if __name__ == "__main__":
    watch(build_agent(flags(__doc__).parse_args().model).stream(TASK))
