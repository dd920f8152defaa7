from datetime import date
from random import Random
from statistics import fmean

from data_questions.question import Folder, Question
from data_questions.tuning.common import day_in, top

random = Random(4)
STATIONS = ["Harbour", "Old Town", "University", "Rail Station", "Park Gate", "Market", "Stadium", "Library"]
stations = [
    {
        "code": f"S{number:02}",
        "station_name": name,
        "district": random.choice(["North", "South", "Centre"]),
        "docks": random.randint(8, 40),
    }
    for number, name in enumerate(STATIONS, 1)
]
rides = [
    {
        "ride_date": day_in(random, "2025-04-01", 150),
        "start_station": random.choice(stations)["code"],
        "bike_type": random.choice(["electric", "classic"]),
        "rider": random.choice(["member", "member", "casual"]),
        "duration_min": random.randint(4, 70),
        "distance_km": round(random.uniform(0.5, 14), 1),
    }
    for _ in range(260)
]
station = {row["code"]: row for row in stations}
electric = [ride for ride in rides if ride["bike_type"] == "electric"]
members = [ride for ride in rides if ride["rider"] == "member"]

FOLDER = Folder(
    {"rides.csv": rides, "stations.csv": stations},
    [
        Question(
            "filter",
            "How many hours in total were spent on electric bikes?",
            sum(r["duration_min"] for r in electric) / 60,
        ),
        Question(
            "group",
            "Do members or casual riders go further on an average ride?",
            top(rides, lambda r: r["rider"], lambda r: r["distance_km"], fmean),
        ),
        Question(
            "group",
            "On which day was the most distance covered?",
            top(rides, lambda r: r["ride_date"], lambda r: r["distance_km"]),
        ),
        Question(
            "difference",
            "How many more rides did members take than casual riders?",
            2 * len(members) - len(rides),
        ),
        Question(
            "date",
            "How many rides took place at weekends?",
            sum(date.fromisoformat(r["ride_date"]).weekday() > 4 for r in rides),
        ),
        Question(
            "date",
            "What distance was ridden between 10 May and 20 May, both included?",
            sum(r["distance_km"] for r in rides if "2025-05-10" <= r["ride_date"] <= "2025-05-20"),
        ),
        Question(
            "join", "How many rides started at Old Town?", sum(r["start_station"] == "S02" for r in rides)
        ),
        Question(
            "join",
            "Which district's stations start the most electric rides?",
            top(electric, lambda r: station[r["start_station"]]["district"], lambda r: 1),
        ),
        Question("unanswerable", "Where do most rides end?", None),
        Question("unanswerable", "How many rides were taken on rainy days?", None),
    ],
)
