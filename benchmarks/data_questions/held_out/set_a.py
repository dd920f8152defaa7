"""An office's IT help desk."""

import random
from statistics import mean

from data_questions.held_out._rows import days_between, excess, grouped, later, top
from data_questions.question import Folder, Question

rng = random.Random(4101)
DEPARTMENTS = ["Finance", "Sales", "Marketing", "Legal", "Operations"]
staff = [
    {
        "Employee ID": f"E{200 + n}",
        "Department": rng.choice(DEPARTMENTS),
        "Office": rng.choice(["Leeds", "Bristol", "Glasgow"]),
    }
    for n in range(45)
]
tickets = [
    {
        "Ticket No": 7001 + n,
        "Employee ID": rng.choice(staff)["Employee ID"],
        "Opened": day,
        "Closed": later(day, rng.randint(0, 12)),
        "Category": rng.choices(["Password", "Printer", "Network", "Software", "Hardware"], [5, 2, 3, 4, 3])[
            0
        ],
        "Priority": rng.choices(["Low", "Medium", "High", "Urgent"], [5, 4, 2, 1])[0],
        "Minutes Spent": rng.randint(5, 180),
    }
    for n, day in enumerate(sorted(later("2024-01-02", rng.randrange(178)) for _ in range(220)))
]
employee = {row["Employee ID"]: row for row in staff}
by_priority = grouped((t["Priority"], 1) for t in tickets)

FOLDER = Folder(
    {"helpdesk_tickets.csv": tickets, "staff_list.csv": staff},
    [
        Question(
            "filter",
            "How many tickets were high or urgent priority?",
            by_priority["High"] + by_priority["Urgent"],
        ),
        Question(
            "filter",
            "How many network tickets needed more than 90 minutes of work?",
            sum(t["Category"] == "Network" and t["Minutes Spent"] > 90 for t in tickets),
        ),
        Question(
            "group",
            "Which category of ticket ate up the most minutes overall?",
            top(grouped((t["Category"], t["Minutes Spent"]) for t in tickets)),
        ),
        Question(
            "group",
            "What are our two most common ticket categories?",
            top(grouped((t["Category"], 1) for t in tickets), 2),
        ),
        Question(
            "difference",
            "How many more password tickets did we get than printer ones?",
            excess(
                sum(t["Category"] == "Password" for t in tickets),
                sum(t["Category"] == "Printer" for t in tickets),
            ),
        ),
        Question(
            "date",
            "On average, how many days go by between a ticket being opened and closed?",
            mean(days_between(t["Opened"], t["Closed"]) for t in tickets),
        ),
        Question(
            "join",
            "How many tickets came from people in the Bristol office?",
            sum(employee[t["Employee ID"]]["Office"] == "Bristol" for t in tickets),
        ),
        Question(
            "join",
            "which department raised the most tickets?",
            top(grouped((employee[t["Employee ID"]]["Department"], 1) for t in tickets)),
        ),
        Question("unanswerable", "What's the average satisfaction score on hardware tickets?", None),
        Question(
            "unanswerable",
            "How many minutes do people wait for a first reply to an urgent ticket, on average?",
            None,
        ),
    ],
)
