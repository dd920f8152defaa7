"""A repair garage's vehicles and jobs."""

import random
from statistics import mean

from ..question import Folder, Question
from ._rows import days, excess, top, totals

rng = random.Random(4404)

# Each job type's range of parts cost and of labour in half hours.
JOB_TYPES = {
    "Oil change": ((25, 70), (1, 2)),
    "Brakes": ((80, 340), (2, 6)),
    "Tyres": ((90, 520), (1, 4)),
    "Clutch": ((260, 780), (7, 14)),
    "Exhaust": ((70, 420), (2, 5)),
    "Battery": ((75, 190), (1, 2)),
}

vehicles = [
    {
        "Vehicle No": 200 + number,
        "Make": rng.choice(["Ford", "Toyota", "Skoda", "Renault", "Kia"]),
        "Model Year": rng.randint(2007, 2022),
        "Fuel": rng.choices(["Petrol", "Diesel", "Hybrid"], [5, 3, 2])[0],
        "Mileage (km)": rng.randint(15_000, 240_000),
    }
    for number in range(1, 56)
]


def job(number, day):
    job_type = rng.choices(list(JOB_TYPES), [6, 4, 4, 1, 2, 2])[0]
    parts, half_hours = JOB_TYPES[job_type]
    hours = rng.randint(*half_hours) / 2
    return {
        "Job No": number,
        "Job Date": day,
        "Vehicle No": rng.choice(vehicles)["Vehicle No"],
        "Job Type": job_type,
        "Mechanic": rng.choice(["Dario", "Freya", "Kwame", "Lotte"]),
        "Labour Hrs": hours,
        "Parts (EUR)": round(rng.uniform(*parts), 2),
        "Labour Billed (EUR)": hours * 68,
    }


jobs = [job(number, day) for number, day in enumerate(days(rng, "2023-07-01", "2024-12-20", 190), 3001)]

vehicle_by_no = {vehicle["Vehicle No"]: vehicle for vehicle in vehicles}


def mean_parts(job_type):
    return mean(row["Parts (EUR)"] for row in jobs if row["Job Type"] == job_type)


def jobs_in(year):
    return sum(row["Job Date"].startswith(year) for row in jobs)


FOLDER = Folder(
    {"customer vehicles.csv": vehicles, "workshop jobs.csv": jobs},
    [
        Question(
            "filter",
            "How many jobs cost over 400 euros with parts and labour added together?",
            sum(row["Parts (EUR)"] + row["Labour Billed (EUR)"] > 400 for row in jobs),
        ),
        Question(
            "filter",
            "How many brake or exhaust jobs has Freya done?",
            sum(row["Mechanic"] == "Freya" and row["Job Type"] in ("Brakes", "Exhaust") for row in jobs),
        ),
        Question(
            "group",
            "which mechanic has put in the most labour hours",
            top(totals((row["Mechanic"], row["Labour Hrs"]) for row in jobs)),
        ),
        Question(
            "difference",
            "On average, how much more do the parts cost for a clutch job than for a battery job?",
            excess(mean_parts("Clutch"), mean_parts("Battery")),
        ),
        Question(
            "difference",
            "How many more jobs did we do in 2024 than in 2023?",
            excess(jobs_in("2024"), jobs_in("2023")),
        ),
        Question(
            "date",
            "What date was Kwame's first tyre job of 2024?",
            min(
                row["Job Date"]
                for row in jobs
                if row["Mechanic"] == "Kwame"
                and row["Job Type"] == "Tyres"
                and row["Job Date"].startswith("2024")
            ),
        ),
        Question(
            "join",
            "What's the total parts cost for all the work on Toyotas?",
            round(
                sum(
                    row["Parts (EUR)"] for row in jobs if vehicle_by_no[row["Vehicle No"]]["Make"] == "Toyota"
                ),
                2,
            ),
        ),
        Question(
            "join",
            "How many oil changes have we done on diesel cars?",
            sum(
                row["Job Type"] == "Oil change" and vehicle_by_no[row["Vehicle No"]]["Fuel"] == "Diesel"
                for row in jobs
            ),
        ),
        Question("unanswerable", "What's the average mileage of the Volvos we look after?", None),
        Question("unanswerable", "What is Dario's hourly wage?", None),
    ],
)
