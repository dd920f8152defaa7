from random import Random
from statistics import fmean

from data_questions.question import Folder, Question
from data_questions.tuning.common import day_in, top

random = Random(2)
doctors = [
    {"DoctorID": f"D{number}", "Name": f"Dr {name}", "Specialty": specialty}
    for number, (name, specialty) in enumerate(
        zip(
            ["Amber", "Slate", "Coral", "Umber", "Teal", "Olive"],
            ["Cardiology", "Dermatology", "General"] * 2,
            strict=True,
        ),
        1,
    )
]
visits = [
    {
        "Visit Date": day_in(random, "2024-01-01", 366),
        "DoctorID": random.choice(doctors)["DoctorID"],
        "Patient Age": random.randint(4, 90),
        "Wait (min)": random.randint(0, 75),
        "Fee": random.choice([40, 55, 80, 120]),
        "Insured": random.choice(["yes", "yes", "no"]),
    }
    for _ in range(180)
]
doctor = {row["DoctorID"]: row for row in doctors}


def wait(insured):
    return fmean(visit["Wait (min)"] for visit in visits if visit["Insured"] == insured)


def fees(first, last):
    return sum(visit["Fee"] for visit in visits if first <= visit["Visit Date"] <= last)


FOLDER = Folder(
    {"visits.csv": visits, "doctors.csv": doctors},
    [
        Question(
            "filter",
            "What percentage of visits were by uninsured patients?",
            100 * fmean(v["Insured"] == "no" for v in visits),
        ),
        Question(
            "filter",
            "How many patients over 65 waited more than half an hour?",
            sum(v["Patient Age"] > 65 and v["Wait (min)"] > 30 for v in visits),
        ),
        Question(
            "difference",
            "What is the average wait of insured patients minus that of the uninsured?",
            wait("yes") - wait("no"),
        ),
        Question(
            "difference",
            "By how much did total fees change from January to February?",
            fees("2024-02-01", "2024-02-29") - fees("2024-01-01", "2024-01-31"),
        ),
        Question(
            "date", "How much did we take in fees in the third quarter?", fees("2024-07-01", "2024-09-30")
        ),
        Question(
            "group",
            "Which doctor has the longest average wait?",
            top(visits, lambda v: doctor[v["DoctorID"]]["Name"], lambda v: v["Wait (min)"], fmean),
        ),
        Question(
            "join",
            "How many visits did cardiology have?",
            sum(doctor[v["DoctorID"]]["Specialty"] == "Cardiology" for v in visits),
        ),
        Question(
            "join",
            "How old was Dr Teal's oldest patient?",
            max(v["Patient Age"] for v in visits if v["DoctorID"] == "D5"),
        ),
        Question("unanswerable", "How long does a consultation last on average?", None),
        Question("unanswerable", "How many visits were there in 2021?", None),
    ],
)
