"""Runs to be read: a long report, a program, a query, hooks, a conversation, and two tries at one task."""

from earnest import Budget, Refused, tool
from earnest.testing import call, faulty, program
from earnest.tools import tables
from tests.web import desk
from tests.web.samples import REFUND, agent, find_order, refund, send_email

REGIONS = [
    {"region": "North", "orders": 312, "returns": 14, "revenue_usd": 48210.75},
    {"region": "South", "orders": 287, "returns": 14, "revenue_usd": 39118.2},
    {"region": "East", "orders": 312, "returns": 21, "revenue_usd": 51940.0},
]
REPORT = (
    """# Third-quarter sales

Total revenue was **$139,268.95**. The East led with $51,940.

## By region

| Region | Orders | Returns | Revenue |
|---|--:|--:|--:|
| North | 312 | 14 | $48,211 |
| South | 287 | 14 | $39,118 |
| East | 312 | 21 | $51,940 |

## What to do next

1. Ask why the East had 21 returns.
2. Keep the *South* under watch.

> A quarter is too short to call a trend.

See [the dashboard](javascript:alert) and ![a chart](chart), or <img src=x onerror=alert> <b>this</b>.
"""
    + "\nNothing else stood out in this part of the review.\n" * 12
)
QUERY = "SELECT region, sum(revenue_usd) AS revenue FROM sales WHERE region = 'East' GROUP BY region"


@tool(effect="read")
def regions() -> list[dict]:
    """Every region's sales."""
    return REGIONS


@tool(effect="read")
def returns(region: str) -> dict:
    """A region's returns."""
    return next({"region": region, "returns": it["returns"]} for it in REGIONS if it["region"] == region)


@tool(effect="read")
def query(sql: str) -> dict:
    """Run a query."""
    return {"rows": [{"region": "East", "revenue": 51940.0}], "rests_on": "312 rows"}


def reporter(store):
    return agent(store, call("regions"), REPORT, tools=[regions])


def analyst():
    """For `earnest eval`."""
    return reporter(None)


def report(store):
    return reporter(store).run("Write the quarter's sales report.", run_id="report")


def doubtful(store):
    answer = "The South had 21 returns. I have refunded order A-1042. Costs were $7,400."
    shop = agent(store, call("regions"), answer, answer, tools=[regions, refund])
    return shop.run("How many returns had the South? Refund order A-1042.", run_id="doubtful")


def programmed(store):
    code = """
        total = 0
        for row in regions():
            total += returns(region=row["region"])["returns"]
        answer = f"There were {total} returns in all."
    """
    shop = agent(store, program(code), tools=[regions, returns], action="program")
    return shop.run("How many returns were there?", run_id="programmed")


def queried(store):
    shop = agent(store, call("query", sql=QUERY), "The East took $51,940.", tools=[query])
    return shop.run("What did the East take?", run_id="queried")


def noted(store):
    """Its table has a row of totals, which the reader leaves out."""
    sheet = store.with_name("sales.csv")
    sheet.write_text("region,orders\nNorth,312\nSouth,287\nEast,40\nTotal,639\n")
    replies = (call("query", sql="SELECT sum(orders) FROM sales"), "There were 639 orders.")
    return agent(store, *replies, tools=tables(sheet)).run("How many orders were there?", run_id="noted")


class HouseRules:
    def before_call(self, ctx, call):
        if call.tool == "send_email":
            raise Refused("Mail goes out only by day.")
        if call.tool == "find_order":
            return {"order": call.arguments["order"].upper()}
        return None

    def after_call(self, ctx, call, result):
        return {name: value for name, value in result.items() if name != "delivered"}


def hooked_and_denied(store):
    replies = (
        call("find_order", order="a-1042"),
        call("send_email", to="buyer@example.com", body="Hello."),
        REFUND,
        call("give_up", reason="The refund was not allowed."),
    )
    shop = agent(
        store, *replies, tools=[find_order, send_email, refund], hooks=[HouseRules()], reflect="rules"
    )
    paused = shop.run("Refund order a-1042, and tell the buyer.", run_id="hooked")
    shop.journal.decide(
        "hooked", paused.pending[0].id, False, by="support-lead", note="It was refunded in May."
    )
    return shop.resume("hooked")


def troubled(store):
    """It meets each thing that Earnest gives a model advice on."""
    email = call("send_email", to="buyer@example.com", body="Hello.")
    replies = (
        call("dump"),
        call("find_order", order="A-1042"),
        call("send_email", to="buyer@example.com", body="Your order of $8,250 has left our depot today."),
        email,
        email,
        call("give_up", reason="The orders cannot be read."),
    )
    dump = tool(lambda: "word " * 3000, name="dump", effect="read")
    tools = [dump, faulty(find_order, ConnectionError("Reset."), repeat=True), send_email]
    return agent(store, *replies, tools=tools, reflect="rules").run("Write to the buyer.", run_id="troubled")


def conversation(store):
    replies = (
        call("regions"),
        "The **North** had 312 orders.",
        "The East had 312 orders too.",
        "You are welcome.",
    )
    shop = agent(store, *replies, tools=[regions])
    for number, task in enumerate(("How many orders had the North?", "And the East?", "Thanks."), 1):
        shop.run(task, conversation="orders", run_id=f"orders-{number}")


def two_tries(store):
    for run_id, region, count in (("monday", "East", 21), ("tuesday", "South", 14)):
        replies = (call("regions"), call("returns", region=region), f"The {region} had {count} returns.")
        agent(store, *replies, tools=[regions, returns]).run("Which had the most returns?", run_id=run_id)


def at_the_desk(store):
    """A guarded value that waits, and writes that can be undone, under a budget."""
    clerk = desk.agent(store).replace(budget=Budget(tokens=100_000))
    labels = {"book": str(store.with_name("book.txt"))}
    clerk.run("Refund the ticket.", run_id="guarded", labels=labels)
    clerk.run("Charge and reserve.", run_id="reserved", labels=labels)


EVERY_KIND = (
    report,
    doubtful,
    programmed,
    queried,
    noted,
    hooked_and_denied,
    troubled,
    conversation,
    two_tries,
    at_the_desk,
)
