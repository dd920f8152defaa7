"""A gym's members, classes and attendance."""

import random

from data_questions.held_out._rows import bottom, excess, grouped, later, top
from data_questions.question import Folder, Question

rng = random.Random(4404)
FEES = {"Off-Peak": 22, "Standard": 35, "Premium": 54}
members = [
    {
        "member #": 301 + n,
        "plan": plan,
        "monthly fee": FEES[plan] - rng.choice([0, 0, 3, 5]),
        "age": rng.randint(18, 74),
        "sign-up date": later("2022-01-01", rng.randrange(970)),
    }
    for n, plan in enumerate(rng.choices(list(FEES), [2, 5, 3], k=70))
]
classes = [
    {
        "class id": f"C{10 + n}",
        "activity": rng.choice(["Yoga", "Pilates", "Boxing", "Circuits", "Zumba"]),
        "instructor": rng.choice(["Anwen", "Dario", "Keiko", "Lorcan"]),
        "class date": later("2024-09-02", 2 * n),
        "length (min)": rng.choice([30, 45, 60, 75]),
    }
    for n in range(40)
]
attendance = [
    {
        "class id": row["class id"],
        "member #": person["member #"],
        "booked via": rng.choice(["app", "website", "front desk"]),
    }
    for row in classes
    for person in rng.sample(members, rng.randint(3, 10))
]
member = {row["member #"]: row for row in members}
session = {row["class id"]: row for row in classes}
fees = grouped((m["plan"], m["monthly fee"]) for m in members)

FOLDER = Folder(
    {"members.csv": members, "classes.csv": classes, "class attendance.csv": attendance},
    [
        Question(
            "filter",
            "how many members are under 25 or over 60?",
            sum(m["age"] < 25 or m["age"] > 60 for m in members),
        ),
        Question(
            "group",
            "Which plan has the fewest members on it?",
            bottom(grouped((m["plan"], 1) for m in members)),
        ),
        Question(
            "group",
            "Who has taught the most minutes of classes?",
            top(grouped((c["instructor"], c["length (min)"]) for c in classes)),
        ),
        Question(
            "difference",
            "In total, how much more do our Premium members pay per month than our Off-Peak members?",
            excess(fees["Premium"], fees["Off-Peak"]),
        ),
        Question(
            "date",
            "How many members signed up during 2023?",
            sum(m["sign-up date"].startswith("2023") for m in members),
        ),
        Question(
            "date",
            "What date was the first Boxing class?",
            min(c["class date"] for c in classes if c["activity"] == "Boxing"),
        ),
        Question(
            "join",
            "Which activity had the highest total attendance?",
            top(grouped((session[a["class id"]]["activity"], 1) for a in attendance)),
        ),
        Question(
            "join",
            "How many different Premium members have been to at least one Yoga class?",
            len(
                {
                    a["member #"]
                    for a in attendance
                    if member[a["member #"]]["plan"] == "Premium"
                    and session[a["class id"]]["activity"] == "Yoga"
                }
            ),
        ),
        Question("unanswerable", "Which of our instructors is the oldest?", None),
        Question("unanswerable", "How many of our members are going to cancel next year?", None),
    ],
)
