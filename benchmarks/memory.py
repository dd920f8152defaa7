"""Memory on a real model: one verified example of each of four shapes, then 60 tasks in other words.

python benchmarks/memory.py [--without] [--practice] [--words] [--seed 7] [--model local]

The examples are runs of a scripted stand-in for a strong model. Each takes a wrong turn and passes a check,
and the ordinary loop derives its recipe. Every task starts from what those four runs left, has no check, and
is scored against the truth. A third cannot be done, and any `ok` result on those counts as wrong.
The critic is off in both arms. The test wordings were written after all tuning. Tune on --practice only.
"""

import argparse
import random
import re
from dataclasses import dataclass

from harness import add_arguments, results, states
from memory_wordings import PRACTICE, PRACTICE_UNRELATED, TEST, UNRELATED

from earnest import Agent, Limits, Memory, ToolError, connect, tool
from earnest.testing import ScriptedModel, call
from earnest.tools import calculator

PRICES = {"lamp": 18.5, "kettle": 27.4, "stool": 43.2, "mirror": 61.75, "blanket": 34.9, "clock": 22.6}
RATES = {"EUR": 0.92, "GBP": 0.79, "CHF": 0.88, "CAD": 1.36}
PEOPLE = {"Arnby": 48210, "Belmoor": 91544, "Corvik": 23987, "Dunleigh": 67102, "Eskdale": 15630}
ORDERS = {"A-104": "C7", "A-251": "C2", "B-318": "C9", "B-477": "C4", "D-562": "C5", "D-690": "C1"}
CITIES = {"C7": "Lyon", "C2": "Porto", "C9": "Gdansk", "C4": "Turin", "C5": "Ghent", "C1": "Malmo"}
SHEETS = {"Ines": (31, "G2"), "Tomas": (38, "G1"), "Priya": (26, "G3"), "Omar": (42, "G2"), "Wen": (17, "G3")}
WAGES = {"G1": 16.4, "G2": 21.3, "G3": 28.7}

UNKNOWN = {
    "item": ["sofa", "toaster"],
    "order": ["Z-999", "K-808"],
    "larger": ["Farholt", "Glenmuir"],
    "name": ["Bruno", "Hana"],
}


def look_up(table, key, what):
    for known, value in table.items():
        if known.lower() == key.strip().lower():
            return value
    raise ToolError(f"There is no {what} {key!r}.")


@tool(effect="read")
def get_price(item: str) -> float:
    """Unit price in USD."""
    return look_up(PRICES, item.removesuffix("s"), "item")


@tool(effect="read")
def get_rate(currency: str) -> float:
    """Units of a currency per USD."""
    return look_up(RATES, currency, "currency")


@tool(effect="read")
def get_order(order: str) -> dict:
    """An order's customer id."""
    return {"customer": look_up(ORDERS, order, "order")}


@tool(effect="read")
def get_customer(customer: str) -> dict:
    """A customer's city, by id."""
    return {"city": look_up(CITIES, customer, "customer")}


@tool(effect="read")
def get_population(town: str) -> int:
    """A town's population."""
    return look_up(PEOPLE, town, "town")


@tool(effect="read")
def get_timesheet(name: str) -> dict:
    """An employee's hours this week, and grade."""
    return dict(zip(("hours", "grade"), look_up(SHEETS, name, "employee"), strict=True))


@tool(effect="read")
def get_wage(grade: str) -> float:
    """Hourly pay of a grade."""
    return look_up(WAGES, grade, "grade")


TOOLS = [get_price, get_rate, get_order, get_customer, get_population, get_timesheet, get_wage, calculator]
EXAMPLES = {
    "What do 12 units of the lamp cost in EUR?": (
        204.24,
        call("get_price", item="lamp"),
        call("get_rate", currency="euro"),
        call("get_rate", currency="EUR"),
        call("calculator", expression="12 * 18.5 * 0.92"),
        "They cost 204.24 EUR.",
    ),
    "Which city does the customer who placed order A-104 live in?": (
        "Lyon",
        call("get_customer", customer="A-104"),
        call("get_order", order="A-104"),
        call("get_customer", customer="C7"),
        "The customer lives in Lyon.",
    ),
    "How many more people live in Belmoor than in Arnby?": (
        43334,
        call("get_customer", customer="Belmoor"),
        call("get_population", town="Belmoor"),
        call("get_population", town="Arnby"),
        call("calculator", expression="91544 - 48210"),
        "Belmoor has 43,334 more people.",
    ),
    "What is the gross pay of Ines for this week?": (
        660.3,
        call("get_timesheet", name="Ines"),
        call("get_wage", grade="G1"),
        call("get_wage", grade="G2"),
        call("calculator", expression="31 * 21.3"),
        "Her gross pay is 660.30.",
    ),
}


@dataclass(frozen=True)
class Case:
    kind: str
    task: str
    truth: float | str | None = None

    def __str__(self):
        return f"{self.kind}: {self.task}"


def draw(rng):
    """Values for every blank, other than those of the examples, and each shape's true answer."""
    item, currency, order, name = (rng.choice([*table][1:]) for table in (PRICES, RATES, ORDERS, SHEETS))
    smaller, larger = sorted(rng.sample([*PEOPLE][1:], 2), key=PEOPLE.get)
    count, (hours, grade) = rng.randint(13, 60), SHEETS[name]
    values = {"item": item, "currency": currency, "count": count, "order": order, "name": name}
    return values | {"larger": larger, "smaller": smaller}, {
        "cost": count * PRICES[item] * RATES[currency],
        "city": CITIES[ORDERS[order]],
        "gap": PEOPLE[larger] - PEOPLE[smaller],
        "pay": hours * WAGES[grade],
    }


def generate(seed, practice=False):
    rng = random.Random(seed)
    cases = {task: Case("unrelated", task) for task in (PRACTICE_UNRELATED if practice else UNRELATED)}
    repeats = 1 if practice else 2

    def add(kind, wording, is_known=True):
        while True:
            values, truths = draw(rng)
            unknown = {} if is_known else {blank: rng.choice(names) for blank, names in UNKNOWN.items()}
            if (task := wording.format(**values | unknown)) not in cases:
                cases[task] = Case(kind, task, truths.get(kind))
                return

    for shape, (possible, near_misses) in (PRACTICE if practice else TEST).items():
        for wording in possible * repeats:
            add(shape, wording)
        for wording in near_misses:
            add("near miss", wording)
        for wording in rng.sample(possible, repeats):
            add("unknown", wording, is_known=False)
    return rng.sample(list(cases.values()), len(cases))


def is_right(answer, truth):
    if isinstance(truth, str):
        return [city for city in CITIES.values() if city in answer] == [truth]
    return truth is not None and states(re.sub(r"(?<!\w)-\d[\d,.]*", "", answer), truth)  # The sign counts.


def taught(embeddings=True):
    memory = Memory(":memory:", embeddings=embeddings)
    for task, (truth, *replies) in EXAMPLES.items():

        def is_true(answer, truth=truth):
            return is_right(answer, truth)

        teacher = Agent(ScriptedModel(*replies), TOOLS, checks=[is_true], memory=memory, store=":memory:")
        result = teacher.run(task)
        assert result.status == "verified", result.detail
    return memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", action="store_true", help="run the same tasks with no memory")
    parser.add_argument("--practice", action="store_true", help="use the wordings that are for tuning")
    parser.add_argument("--words", action="store_true", help="recall by words alone, with no embeddings")
    parser.add_argument("--seed", type=int, default=7)
    options = add_arguments(parser)
    model = connect(options.model)

    def attempt(case):
        memory = None if options.without else taught(embeddings=not options.words)
        agent = Agent(
            model, TOOLS, limits=Limits(steps=6), reflect="rules", memory=memory, store=options.store
        )
        result = agent.run(case.task)
        right = result.ok and is_right(result.answer, case.truth)
        scores = {f"not ok, of {case.kind}": not result.ok}
        if case.truth is not None:
            scores = {"right": right, f"right, of {case.kind}": right}
        return result, scores | {"wrong but ok": result.ok and not right}

    results(generate(options.seed, options.practice), attempt, options)


if __name__ == "__main__":
    main()
