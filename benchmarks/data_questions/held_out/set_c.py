"""A haulage firm's loads."""

import random
from statistics import mean

from data_questions.held_out._rows import excess, grouped, later, top
from data_questions.question import Folder, Question

rng = random.Random(4303)
trucks = [
    {
        "TruckID": f"T{101 + n}",
        "Make": rng.choice(["Volvo", "Kenworth", "Peterbilt", "Mack"]),
        "Terminal": rng.choice(["Tulsa", "Wichita", "Omaha"]),
        "ModelYear": rng.randint(2014, 2023),
    }
    for n in range(30)
]
MILES = {"Denver": 590, "Dallas": 380, "Memphis": 470, "Chicago": 660, "Phoenix": 1120}
loads = []
for n, day in enumerate(sorted(later("2025-01-06", rng.randrange(170)) for _ in range(180))):
    city = rng.choice(list(MILES))
    loads.append(
        {
            "LoadNumber": f"L{52001 + n}",
            "TruckID": rng.choice(trucks)["TruckID"],
            "ShipDate": day,
            "Destination": city,
            "Miles": MILES[city] + rng.randint(-110, 110),
            "WeightLbs": 10 * rng.randint(800, 4400),
            "RatePerMile": rng.randint(190, 340) / 100,
        }
    )
truck = {row["TruckID"]: row for row in trucks}
miles_to = grouped((r["Destination"], r["Miles"]) for r in loads)
weights = [r["WeightLbs"] for r in loads if r["Destination"] == "Denver"]

FOLDER = Folder(
    {"Loads_2025.csv": loads, "Fleet.csv": trucks},
    [
        Question(
            "filter",
            "We bill each load by the mile at its rate. How many loads came to more than $2,000?",
            sum(r["Miles"] * r["RatePerMile"] > 2000 for r in loads),
        ),
        Question(
            "filter",
            "What's the average weight in pounds of the loads that went to Memphis?",
            mean(r["WeightLbs"] for r in loads if r["Destination"] == "Memphis"),
        ),
        Question(
            "group",
            "Give me the IDs of the three trucks with the most total miles on these loads.",
            top(grouped((r["TruckID"], r["Miles"]) for r in loads), 3),
        ),
        Question(
            "difference",
            "How many more miles in total did the Phoenix loads cover than the Dallas loads?",
            excess(miles_to["Phoenix"], miles_to["Dallas"]),
        ),
        Question(
            "difference",
            "For loads going to Denver, how many pounds heavier was the heaviest than the lightest?",
            excess(max(weights), min(weights)),
        ),
        Question(
            "date",
            "How many loads shipped from February 10 through March 20, 2025, counting both days?",
            sum("2025-02-10" <= r["ShipDate"] <= "2025-03-20" for r in loads),
        ),
        Question(
            "join",
            "How many pounds of freight did our Volvo trucks haul in all?",
            sum(r["WeightLbs"] for r in loads if truck[r["TruckID"]]["Make"] == "Volvo"),
        ),
        Question(
            "join",
            "How many loads were carried by trucks with a model year before 2018?",
            sum(truck[r["TruckID"]]["ModelYear"] < 2018 for r in loads),
        ),
        Question("unanswerable", "How many of the Chicago loads arrived late?", None),
        Question("unanswerable", "What rate per mile do our competitors charge to Dallas?", None),
    ],
)
