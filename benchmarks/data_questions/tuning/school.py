from random import Random
from statistics import fmean, median

from data_questions.question import Folder, Question
from data_questions.tuning.common import day_in, top

random = Random(3)
pupils = [
    {
        "pupil_no": 100 + number,
        "pupil": f"Pupil {first}{second}",
        "class": random.choice(["7A", "7B", "8A"]),
        "born": day_in(random, "2010-09-01", 730),
    }
    for number, (first, second) in enumerate((a, b) for a in "ABCDEF" for b in "KLMNP")
]
marks = [
    {"pupil_no": pupil["pupil_no"], "subject": subject, "term": term, "score": random.randint(28, 100)}
    for pupil in pupils
    for subject in ("Maths", "History", "Biology")
    for term in ("Autumn", "Spring")
]
pupil_of = {pupil["pupil_no"]: pupil for pupil in pupils}


def scores(**wanted):
    return [mark["score"] for mark in marks if wanted.items() <= (mark | pupil_of[mark["pupil_no"]]).items()]


FOLDER = Folder(
    {"marks.csv": marks, "pupils.csv": pupils},
    [
        Question(
            "filter",
            "What's the median history score in the spring term?",
            median(scores(subject="History", term="Spring")),
        ),
        Question(
            "filter",
            "How many different pupils scored below 35 at least once?",
            len({m["pupil_no"] for m in marks if m["score"] < 35}),
        ),
        Question(
            "group",
            "Which subject has the lowest average score?",
            top(marks, lambda m: m["subject"], lambda m: -m["score"], fmean),
        ),
        Question(
            "group",
            "How many pupils are in the biggest class?",
            max(sum(p["class"] == name for p in pupils) for name in ("7A", "7B", "8A")),
        ),
        Question(
            "difference",
            "How much did the average maths score change from autumn to spring?",
            fmean(scores(subject="Maths", term="Spring")) - fmean(scores(subject="Maths", term="Autumn")),
        ),
        Question(
            "difference",
            "What is the gap between the best and the worst biology score?",
            max(scores(subject="Biology")) - min(scores(subject="Biology")),
        ),
        Question("date", "Who is the youngest pupil?", max(pupils, key=lambda p: p["born"])["pupil"]),
        Question(
            "join",
            "What did class 7B average in biology?",
            fmean(scores(subject="Biology", **{"class": "7B"})),
        ),
        Question("unanswerable", "What is the average chemistry score?", None),
        Question("unanswerable", "Which teacher's pupils do best?", None),
    ],
)
