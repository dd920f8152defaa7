"""A small charity's donations."""

import random
from statistics import mean

from data_questions.held_out._rows import excess, grouped, later, top
from data_questions.question import Folder, Question

rng = random.Random(4202)
NAMES = [
    f"{first} {last}"
    for first in ["Marwen", "Tolly", "Isbet", "Corvin", "Nerys", "Odile"]
    for last in ["Quillby", "Fenwhistle", "Drummock", "Ashvane", "Pellowick", "Thrandell"]
]
rng.shuffle(NAMES)
donors = [
    {
        "donor_id": 1 + n,
        "full_name": name,
        "town": rng.choice(["Ludlow", "Hereford", "Ledbury", "Malvern"]),
        "joined_on": later("2019-01-01", rng.randrange(1400)),
    }
    for n, name in enumerate(NAMES)
]
gifts = [
    {
        "gift_ref": f"G-{1001 + n}",
        "donor_id": rng.choice(donors)["donor_id"],
        "received_on": day,
        "appeal": rng.choice(["Roof Fund", "Hot Meals", "Youth Club", "Minibus"]),
        "method": rng.choices(["card", "bank transfer", "cash", "cheque"], [6, 4, 2, 1])[0],
        "amount_gbp": 5 * rng.randint(1, 24 if day < "2024" else 40),
    }
    for n, day in enumerate(sorted(later("2023-01-01", rng.randrange(731)) for _ in range(260)))
]
donor = {row["donor_id"]: row for row in donors}
by_year = grouped((g["received_on"][:4], g["amount_gbp"]) for g in gifts)
by_method = grouped((g["method"], g["amount_gbp"]) for g in gifts)

FOLDER = Folder(
    {"donations.csv": gifts, "donors.csv": donors},
    [
        Question(
            "filter",
            "How much money did we get by cash or cheque altogether?",
            by_method["cash"] + by_method["cheque"],
        ),
        Question(
            "group",
            "Which appeal has the highest average donation?",
            top(grouped(((g["appeal"], g["amount_gbp"]) for g in gifts), mean)),
        ),
        Question(
            "difference",
            "How many pounds more did we raise in 2024 than in 2023?",
            excess(by_year["2024"], by_year["2023"]),
        ),
        Question(
            "difference",
            "How much more money came in by card than in cash?",
            excess(by_method["card"], by_method["cash"]),
        ),
        Question(
            "date",
            "When did we last get a donation for the Minibus appeal?",
            max(g["received_on"] for g in gifts if g["appeal"] == "Minibus"),
        ),
        Question(
            "date",
            "What was the total donated in March 2024?",
            sum(g["amount_gbp"] for g in gifts if g["received_on"].startswith("2024-03")),
        ),
        Question(
            "join",
            "What's the name of the donor who has given us the most money in total?",
            top(grouped((donor[g["donor_id"]]["full_name"], g["amount_gbp"]) for g in gifts)),
        ),
        Question(
            "join",
            "How much have donors from Ludlow given to the Roof Fund?",
            sum(
                g["amount_gbp"]
                for g in gifts
                if g["appeal"] == "Roof Fund" and donor[g["donor_id"]]["town"] == "Ludlow"
            ),
        ),
        Question("unanswerable", "How many of our donors are aged over 65?", None),
        Question("unanswerable", "What was the average donation back in 2021?", None),
    ],
)
