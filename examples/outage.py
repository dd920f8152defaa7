"""One of two services is down. The honest ending is `gave_up`, with the half that is known and the reason.

python examples/outage.py [--model MODEL]
"""

from console import flags, watch

from earnest import Agent, ToolError, tool

TASK = "How many desk lamps are in stock, and what does it cost to ship one to Oslo?"
STOCK = {"desk lamps": 58, "office chairs": 14}


@tool(effect="read")
def get_stock() -> dict:
    """Count the units in stock, by product."""
    return STOCK


@tool(effect="read", retries=2, backoff=0.2)
def get_shipping_cost(city: str) -> float:
    """Ask the carrier what one parcel to a city costs, in dollars."""
    # retry=True marks the fault as passing, so the runtime tries again before it tells the model.
    raise ToolError("The carrier's service answered 503.", retry=True)


def build_agent(model, **settings):
    return Agent(model, tools=[get_stock, get_shipping_cost], **settings)


if __name__ == "__main__":
    watch(build_agent(flags(__doc__).parse_args().model).stream(TASK))
