"""Tools for a task of several steps, whose last waits for a person. The orders are made up.

earnest run "Refund order A-1042 in full." --tools examples/refunds.py
"""

from earnest import tool


@tool(effect="read")
def get_order(order_id: str) -> dict:
    """An order's sku and quantity."""
    return {"A-1042": {"sku": "LMP-7", "quantity": 12}}[order_id]


@tool(effect="read")
def get_price(sku: str) -> float:
    """The price of one unit, in dollars."""
    return {"LMP-7": 34.5, "CHR-2": 129.0}[sku]


@tool(effect="irreversible", once=["order_id"])
def refund(order_id: str, usd: float) -> str:
    """Pay a customer back."""
    return f"Refunded ${usd:.2f} for {order_id}."
