"""A year of a household's spending, in one file."""

import random
from statistics import mean

from ..question import Folder, Question
from ._rows import days, excess, top, totals

rng = random.Random(4101)

# Each category's payees, range of amounts and relative frequency.
CATEGORIES = {
    "Groceries": (["Greenbasket", "Pennywise Foods", "Corner Larder"], 12, 130, 8),
    "Restaurants": (["Noodle Yard", "The Copper Pot", "Slice House"], 14, 85, 4),
    "Transport": (["Metrolink Rail", "Quickfill"], 4, 70, 4),
    "Utilities": (["Brightspark Energy", "Clearwell Water"], 40, 190, 2),
    "Clothing": (["Thread Lane", "Sole Street"], 18, 160, 2),
    "Entertainment": (["Starlight Cinema", "Tenpin Alley"], 9, 60, 2),
}


def expense(day):
    category = rng.choices(list(CATEGORIES), [details[3] for details in CATEGORIES.values()])[0]
    payees, low, high, _ = CATEGORIES[category]
    return {
        "Date": day,
        "Payee": rng.choice(payees),
        "Category": category,
        "Amount": round(rng.uniform(low, high), 2),
        "Payment Method": rng.choices(["Debit card", "Credit card", "Cash"], [5, 3, 2])[0],
    }


rows = [expense(day) for day in days(rng, "2024-01-01", "2024-12-31", 260)]


def amounts(column, *values):
    return [row["Amount"] for row in rows if row[column] in values]


FOLDER = Folder(
    {"spending_2024.csv": rows},
    [
        Question(
            "filter",
            "How much did we spend altogether on things that were either restaurants or entertainment?",
            round(sum(amounts("Category", "Restaurants", "Entertainment")), 2),
        ),
        Question(
            "filter",
            "how many credit card payments were over 75?",
            sum(amount > 75 for amount in amounts("Payment Method", "Credit card")),
        ),
        Question(
            "group",
            "Which three payees got the most money from us?",
            top(totals((row["Payee"], row["Amount"]) for row in rows), 3),
        ),
        Question(
            "group",
            "Which category has the highest average payment?",
            top({category: mean(amounts("Category", category)) for category in CATEGORIES}),
        ),
        Question(
            "difference",
            "How much more did we spend on groceries than on transport?",
            excess(sum(amounts("Category", "Groceries")), sum(amounts("Category", "Transport"))),
        ),
        Question(
            "difference",
            "How many more times did we pay by debit card than with cash?",
            excess(len(amounts("Payment Method", "Debit card")), len(amounts("Payment Method", "Cash"))),
        ),
        Question(
            "date",
            "What was our total spending in March 2024?",
            round(sum(row["Amount"] for row in rows if row["Date"].startswith("2024-03")), 2),
        ),
        Question(
            "date",
            "When did we last pay for something at Noodle Yard?",
            max(row["Date"] for row in rows if row["Payee"] == "Noodle Yard"),
        ),
        Question("unanswerable", "What was our average grocery bill in 2022?", None),
        Question("unanswerable", "How many litres of fuel did we buy at Quickfill?", None),
    ],
)
