"""A small shop, and one run of each kind that the viewer must show."""

import time

from earnest import Agent, Limits, Plan, Refine, ToolError, tool
from earnest.testing import ScriptedModel, call, faulty, outage
from earnest.tools import ask_user

MARKUP = '</pre><img src="x" onerror="document.title=1"><script>document.title=1</script><b>bold</b>'
ODD_ID = "../a b?&#\"'<i>"
REFUND = call("refund", order="A-1042", usd=129.5)


@tool(effect="read", backoff=0.001)
def find_order(order: str) -> dict:
    """Look an order up."""
    if order != "A-1042":
        raise ToolError(f"There is no order {order}; ids look like A-1042.")
    return {"order": order, "item": "Desk lamp", "paid_usd": 129.5, "delivered": "2026-11-03"}


@tool(effect="read", backoff=0.001)
def refund_policy(topic: str) -> str:
    """Read the policy."""
    return "Damaged goods are refunded in full within 30 days of delivery."


@tool(effect="read")
def read_review(number: int) -> str:
    """Read what a customer wrote."""
    return MARKUP


@tool(effect="write", approval=True)
def refund(order: str, usd: float) -> dict:
    """Pay money back."""
    return {"receipt": "R-77120", "refunded_usd": usd, "arrives_in_days": 5}


@tool(effect="write")
def send_email(to: str, body: str) -> str:
    """Write to a customer."""
    return "sent"


@tool(effect="read")
def sales(region: str) -> dict:
    """A region's sales."""
    return {"region": region, "revenue_usd": 48210.75, "orders": 312, "return_rate": 0.042}


TOOLS = [find_order, refund_policy, read_review, refund, send_email, sales, ask_user]


def model(*replies):
    return ScriptedModel(*replies, price=(3, 15), context=32_000)


def agent(store, *replies, tools=TOOLS, **settings):
    return Agent(model(*replies), tools, store=store, **settings)


def refunded(store, run_id="refunded", **options):
    """Verified, after a retry, a rejected draft and an approval."""

    def names_the_receipt(answer):
        return "R-77120" in answer

    answer = (
        "I refunded $129.50 for order A-1042, which was delivered on 2026-11-03 and is inside the "
        "30 day window for damaged goods. The receipt is R-77120, and the money arrives in {} days."
    )
    flaky = faulty(refund_policy, ConnectionError("The policy service reset the connection."))
    shop = agent(
        store,
        [call("find_order", order="A-1042"), call("refund_policy", topic="damaged goods")],
        REFUND,
        answer.format(14),
        answer.format(5),
        tools=[find_order, flaky, refund],
        checks=[names_the_receipt],
        instructions="You handle refunds. Follow the policy.",
    )
    paused = shop.run(
        "The lamp in order A-1042 arrived broken. Refund it if the policy allows.", run_id=run_id, **options
    )
    shop.journal.decide(run_id, paused.pending[0].id, True, by="support-lead", scope=options.get("scope"))
    return shop.resume(run_id, **options)


def invented(store):
    answer = "The north took $48,211 from 312 orders, with 4.2% returned. That is 18% up on last quarter."
    replies = (outage(retry_after=0.001), call("sales", region="north"), answer, answer)
    return agent(store, *replies).run("How did the north region do this quarter?", run_id="invented")


def replanned(store):
    verdict = {
        "on_track": False,
        "root_cause": "The order's id lacks its prefix.",
        "hint": "Look it up as A-1042.",
        "command": {"name": "insert", "steps": ['order = find_order(order="A-1042")']},
    }
    plan = Plan.parse('order = find_order(order="1042")\nanswer = refund_policy(topic=order.item)')
    return agent(store, verdict, plan=plan).run("What is the policy for order A-1042?", run_id="replanned")


def delegated(store):
    analyst = agent(store, call("sales", region="south"), "The south had 312 orders.", tools=[sales])
    replies = (
        call("analyst", task="Count the orders of the south."),
        "There were 312 orders.",
        {"reasoning": ["It does not name the region."], "notes": ["Name the region."], "confidence": 5},
        "There were 312 orders in the south region.",
        {"reasoning": ["It is complete."], "confidence": 9},
    )
    boss = agent(store, *replies, tools=[analyst.as_tool("analyst")], refine=Refine())
    return boss.run("Write a line on the south for the weekly report.", run_id="delegated")


def hostile(store):
    replies = (call("read_review", number=1), call(MARKUP, **{MARKUP: MARKUP}), MARKUP)
    return agent(store, *replies, instructions=MARKUP).run(
        MARKUP, run_id=ODD_ID, inputs={"text": MARKUP}, labels={MARKUP: MARKUP}
    )


def needs_approval(store, run_id="approval", first=REFUND, **options):
    return agent(store, first).run("Refund order A-1042 in full.", run_id=run_id, **options)


def asks(store, run_id="question"):
    question = call("ask_user", question="Should the refund go to the card or to store credit?")
    return agent(store, question).run("Settle the complaint about the late delivery.", run_id=run_id)


def unsure(store, run_id="unknown"):
    email = call("send_email", to="buyer@example.com", body="Hello,\n\nYour refund is on its way.")
    shop = agent(store, email, tools=[faulty(send_email, ConnectionResetError("connection reset"))])
    return shop.run("Tell the buyer that the refund was made.", run_id=run_id)


def out_of_steps(store):
    replies = [call("sales", region=region) for region in ("north", "south", "east")]
    return agent(store, *replies, limits=Limits(steps=2)).run("Compare all regions.", run_id="stopped")


def gives_up(store):
    replies = (call("find_order", order="B-7"), call("give_up", reason="There is no such order."))
    return agent(store, *replies).run("Where is order B-7?", run_id="gave-up")


EVERY_KIND = (
    hostile,
    gives_up,
    out_of_steps,
    delegated,
    unsure,
    replanned,
    asks,
    invented,
    needs_approval,
    refunded,
)


def held(store, gate):
    """An agent whose second call lasts until `gate` is set."""

    @tool(effect="read")
    def wait_for_stock() -> str:
        gate.wait(30)
        return "7 lamps are in stock."

    replies = (call("find_order", order="A-1042"), call("wait_for_stock"), "There are 7 in stock.")
    return agent(store, *replies, tools=[find_order, wait_for_stock])


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return value


def finisher():
    """For `--agent`: takes up a paused refund."""
    return agent(None, "It is done: the receipt is R-77120.")
