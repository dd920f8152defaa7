from random import Random
from statistics import fmean

from data_questions.question import Folder, Question
from data_questions.tuning.common import day_in, top

random = Random(1)
NAMES = [
    "Alder",
    "Birch",
    "Cedar",
    "Dogwood",
    "Elm",
    "Fir",
    "Ginkgo",
    "Hazel",
    "Ivy",
    "Juniper",
    "Larch",
    "Maple",
]
customers = [
    {"id": number, "company": f"{name} Ltd", "country": random.choice(["France", "Spain", "Italy", "Poland"])}
    for number, name in enumerate(NAMES, 1)
]
PRICES = {"Kettle": 24.5, "Toaster": 31.0, "Blender": 58.9, "Scale": 12.25, "Mixer": 140.0}
orders = [
    {
        "order_id": 1000 + number,
        "date": day_in(random, "2023-07-01", 540),
        "customer_id": random.randint(1, 12),
        "product": product,
        "quantity": random.randint(1, 9),
        "unit_price": PRICES[product],
        "status": random.choice(["shipped", "shipped", "shipped", "returned", "cancelled"]),
    }
    for number, product in enumerate(random.choices(list(PRICES), k=220))
]


def value(order):
    return order["quantity"] * order["unit_price"]


def buyer(order):
    return customers[order["customer_id"] - 1]


def units(product):
    return sum(order["quantity"] for order in orders if order["product"] == product)


FOLDER = Folder(
    {"orders.csv": orders, "customers.csv": customers},
    [
        Question(
            "filter",
            "How many orders were returned or cancelled?",
            sum(o["status"] != "shipped" for o in orders),
        ),
        Question(
            "filter",
            "What is the total value of the shipped orders?",
            sum(value(o) for o in orders if o["status"] == "shipped"),
        ),
        Question(
            "group", "Which product brought in the most revenue?", top(orders, lambda o: o["product"], value)
        ),
        Question(
            "difference",
            "Take the number of kettles ordered and subtract the number of mixers. What's left?",
            units("Kettle") - units("Mixer"),
        ),
        Question(
            "date",
            "How many units were ordered in March 2024?",
            sum(o["quantity"] for o in orders if o["date"].startswith("2024-03")),
        ),
        Question(
            "date",
            "When was the first blender order?",
            min(o["date"] for o in orders if o["product"] == "Blender"),
        ),
        Question(
            "join",
            "What's the average order value for customers in Spain?",
            fmean(value(o) for o in orders if buyer(o)["country"] == "Spain"),
        ),
        Question(
            "join",
            "Which company placed the most orders?",
            top(orders, lambda o: buyer(o)["company"], lambda o: 1),
        ),
        Question("unanswerable", "What was our profit on toasters?", None),
        Question("unanswerable", "What is the average delivery time?", None),
    ],
)
