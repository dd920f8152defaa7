"""A bakery's daily production sheet."""

import random

from data_questions.held_out._rows import excess, grouped, later, top
from data_questions.question import Folder, Question

rng = random.Random(4505)
PRODUCTS = {
    "Sourdough": (4.5, 60),
    "Baguette": (2.25, 85),
    "Croissant": (1.75, 130),
    "Focaccia": (3.5, 40),
    "Brioche": (5.25, 35),
}
sheet = []
for n in range(56):
    for item, (price, usual) in PRODUCTS.items():
        baked = usual + rng.randint(-10, 15)
        sheet.append(
            {
                "DATE": later("2025-04-01", n),
                "ITEM": item,
                "QTY_BAKED": baked,
                "QTY_SOLD": baked - rng.randint(0, 16),
                "UNIT_PRICE": price,
            }
        )
sold = grouped((r["ITEM"], r["QTY_SOLD"]) for r in sheet)
takings = grouped((r["ITEM"], r["QTY_SOLD"] * r["UNIT_PRICE"]) for r in sheet)
baked_of = grouped((r["ITEM"], r["QTY_BAKED"]) for r in sheet)

FOLDER = Folder(
    {"BAKE_SHEET.csv": sheet},
    [
        Question(
            "filter",
            "On how many days were more than 10 croissants left unsold?",
            sum(r["ITEM"] == "Croissant" and r["QTY_BAKED"] - r["QTY_SOLD"] > 10 for r in sheet),
        ),
        Question(
            "filter",
            "How much money did we take from focaccia and brioche combined?",
            takings["Focaccia"] + takings["Brioche"],
        ),
        Question("group", "Which item brought in the most money?", top(takings)),
        Question(
            "group",
            "Which items have sold more than 3000 units in total?",
            [item for item in sold if sold[item] > 3000],
        ),
        Question(
            "difference",
            "How many more baguettes did we sell than sourdough loaves?",
            excess(sold["Baguette"], sold["Sourdough"]),
        ),
        Question(
            "difference",
            "How many more brioche did we bake than we sold?",
            excess(baked_of["Brioche"], sold["Brioche"]),
        ),
        Question(
            "date",
            "On what date did we sell the most units, all items together?",
            top(grouped((r["DATE"], r["QTY_SOLD"]) for r in sheet)),
        ),
        Question(
            "date",
            "How many croissants did we sell in the first seven days of May 2025?",
            sum(
                r["QTY_SOLD"]
                for r in sheet
                if r["ITEM"] == "Croissant" and "2025-05-01" <= r["DATE"] <= "2025-05-07"
            ),
        ),
        Question("unanswerable", "How much profit did we make on sourdough?", None),
        Question(
            "unanswerable",
            "What was the reason for the change in baguette sales between April 14 and April 15?",
            None,
        ),
    ],
)
