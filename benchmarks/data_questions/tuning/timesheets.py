"""A design agency's staff, projects and time entries."""

import random
from collections import Counter
from datetime import date

from ..question import Folder, Question
from ._rows import days, excess, top, totals

rng = random.Random(4505)

NAMES = [
    f"{first} {last}"
    for first in ["Anwen", "Bastian", "Celeste", "Devrim", "Elio", "Farida"]
    for last in ["Quillfeather", "Marrowgate", "Pellinore", "Stavenholt", "Windlesham"]
]
PROJECT_NAMES = [
    f"{codename} {work}"
    for codename in ["Aurora", "Basalt", "Cobalt", "Driftwood", "Ember", "Fjord", "Granite", "Heather"]
    for work in ["Rebrand", "Website", "Brochure", "Campaign"]
]
CLIENTS = ["Norvale Bakery", "Tidewick Ferries", "Pinecombe Homes", "Lumora Lighting", "Oxbarrow Press"]

staff = [
    {
        "staffId": f"S{number:02}",
        "fullName": name,
        "team": rng.choice(["Design", "Engineering", "Copywriting", "Accounts"]),
        "office": rng.choices(["Leeds", "Bristol", "Glasgow"], [5, 3, 2])[0],
        "hourlyRate": rng.randrange(45, 125, 5),
    }
    for number, name in enumerate(rng.sample(NAMES, len(NAMES)), 1)
]
projects = [
    {
        "projectId": f"P{number:02}",
        "projectName": name,
        "client": rng.choice(CLIENTS),
        "budget": rng.randrange(4_000, 40_000, 250),
        "status": rng.choices(["active", "completed", "paused"], [5, 3, 2])[0],
    }
    for number, name in enumerate(rng.sample(PROJECT_NAMES, len(PROJECT_NAMES)), 1)
]
entries = [
    {
        "workDate": day,
        "staffId": rng.choice(staff)["staffId"],
        "projectId": rng.choice(projects)["projectId"],
        "activity": rng.choices(["production", "meetings", "research", "revisions"], [5, 2, 2, 3])[0],
        "hours": rng.randint(2, 32) / 4,
    }
    for day in days(rng, "2025-01-06", "2025-06-27", 380)
    if date.fromisoformat(day).weekday() < 5
]

person_by_id = {person["staffId"]: person for person in staff}
project_by_id = {project["projectId"]: project for project in projects}
hours_by_activity = totals((entry["activity"], entry["hours"]) for entry in entries)

FOLDER = Folder(
    {"staff.csv": staff, "projects.csv": projects, "time-entries.csv": entries},
    [
        Question(
            "filter",
            "List the names of the active projects with a budget above 30,000.",
            [
                project["projectName"]
                for project in projects
                if project["status"] == "active" and project["budget"] > 30_000
            ],
        ),
        Question(
            "group",
            "Adding up their project budgets, who is our biggest client?",
            top(totals((project["client"], project["budget"]) for project in projects)),
        ),
        Question(
            "group",
            "How many people are in our largest team?",
            Counter(person["team"] for person in staff)[top(Counter(person["team"] for person in staff))],
        ),
        Question(
            "difference",
            "How many more hours went on production than on meetings?",
            excess(hours_by_activity["production"], hours_by_activity["meetings"]),
        ),
        Question(
            "date",
            "On what date did we log the most hours in total?",
            top(totals((entry["workDate"], entry["hours"]) for entry in entries)),
        ),
        Question(
            "date",
            "How many hours of research were logged in the first quarter of 2025 (Jan to March)?",
            sum(
                entry["hours"]
                for entry in entries
                if entry["activity"] == "research" and "2025-01-01" <= entry["workDate"] <= "2025-03-31"
            ),
        ),
        Question(
            "join",
            "What's the name of the person who logged the most hours?",
            top(totals((person_by_id[entry["staffId"]]["fullName"], entry["hours"]) for entry in entries)),
        ),
        Question(
            "join",
            "How many hours did people from the Leeds office spend on Tidewick Ferries projects?",
            sum(
                entry["hours"]
                for entry in entries
                if person_by_id[entry["staffId"]]["office"] == "Leeds"
                and project_by_id[entry["projectId"]]["client"] == "Tidewick Ferries"
            ),
        ),
        Question("unanswerable", "Which clients will give us new projects next year?", None),
        Question("unanswerable", "How much has Norvale Bakery actually paid us so far?", None),
    ],
)
