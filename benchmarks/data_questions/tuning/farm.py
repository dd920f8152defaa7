from datetime import date
from random import Random
from statistics import fmean

from data_questions.question import Folder, Question
from data_questions.tuning.common import day_in, top

random = Random(5)
harvests = [
    {
        "Field": random.choice(["Long Acre", "Mill Field", "Top Meadow", "Brook Side"]),
        "Crop": random.choice(["wheat", "barley", "oats", "rye"]),
        "Sown": day_in(random, f"{year}-03-01", 50),
        "Harvested": day_in(random, f"{year}-08-01", 50),
        "Area ha": random.randint(2, 18),
        "Yield t": round(random.uniform(8, 95), 1),
    }
    for year in range(2019, 2025)
    for _ in range(12)
]


def tonnes(year):
    return sum(row["Yield t"] for row in harvests if row["Harvested"].startswith(str(year)))


def days_grown(row):
    return (date.fromisoformat(row["Harvested"]) - date.fromisoformat(row["Sown"])).days


FOLDER = Folder(
    {"harvest log.csv": harvests},
    [
        Question(
            "filter",
            "How many tonnes of oats and rye did we harvest altogether?",
            sum(h["Yield t"] for h in harvests if h["Crop"] in ("oats", "rye")),
        ),
        Question(
            "filter",
            "What's the best yield per hectare we ever got from wheat?",
            max(h["Yield t"] / h["Area ha"] for h in harvests if h["Crop"] == "wheat"),
        ),
        Question(
            "group",
            "Which field produced the most barley?",
            top([h for h in harvests if h["Crop"] == "barley"], lambda h: h["Field"], lambda h: h["Yield t"]),
        ),
        Question(
            "group", "Which year had the biggest total harvest?", str(max(range(2019, 2025), key=tonnes))
        ),
        Question(
            "difference",
            "By what percentage did the total yield change from 2022 to 2023?",
            100 * (tonnes(2023) / tonnes(2022) - 1),
        ),
        Question(
            "difference",
            "How many more hectares were sown with wheat than with rye?",
            sum(h["Area ha"] * {"wheat": 1, "rye": -1}.get(h["Crop"], 0) for h in harvests),
        ),
        Question(
            "date",
            "On average, how many days pass between sowing and harvest?",
            fmean(map(days_grown, harvests)),
        ),
        Question(
            "date",
            "When did we last harvest Mill Field?",
            max(h["Harvested"] for h in harvests if h["Field"] == "Mill Field"),
        ),
        Question("unanswerable", "How much did we earn from barley?", None),
        Question("unanswerable", "What will the wheat yield be next year?", None),
    ],
)
