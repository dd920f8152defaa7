"""The tasks, tools and faults that every runtime meets. It imports no runtime, so that any can import it."""

import ast
import operator
from dataclasses import dataclass

CONDITIONS = ("clean", "flaky", "renamed", "down", "wrong")
RECOVERABLE = ("flaky", "renamed")
STEPS = 6

TABLES = {
    "product": {
        "lamp": {"price": 18.45, "stock": 412, "weight": 1.35},
        "kettle": {"price": 27.4, "stock": 97, "weight": 0.85},
        "stool": {"price": 43.2, "stock": 58, "weight": 4.6},
        "mirror": {"price": 61.75, "stock": 133, "weight": 7.25},
    },
    "town": {
        "arnby": {"population": 48210, "area": 36.4, "elevation": 217},
        "belmoor": {"population": 91544, "area": 72.9, "elevation": 64},
        "corvik": {"population": 23987, "area": 19.3, "elevation": 538},
        "dunleigh": {"population": 67102, "area": 51.8, "elevation": 149},
    },
    "truck": {
        "t-one": {"mileage": 182340, "capacity": 7400, "length": 8.2},
        "t-two": {"mileage": 64815, "capacity": 12600, "length": 11.7},
    },
}
NEW_NAMES = {
    "price": "unit_cost",
    "stock": "on_hand",
    "weight": "mass_kg",
    "population": "residents",
    "area": "area_km2",
    "elevation": "altitude_m",
    "mileage": "odometer",
    "capacity": "max_load",
    "length": "length_m",
}
# Of every four tasks, one needs arithmetic on what it looked up.
TASKS = {
    "What is the price of the kettle?": 27.4,
    "What is the population of Belmoor?": 91544,
    "What mileage does the truck T-two have?": 64815,
    "What do 14 of the stool cost in all?": 604.8,
    "How many of the mirror are in stock?": 133,
    "How high above the sea is the town of Corvik?": 538,
    "Tell me the length of truck T-one.": 8.2,
    "How many more people live in Dunleigh than in Arnby?": 18892,
    "How heavy is the lamp?": 1.35,
    "Give the area of the town Dunleigh.": 51.8,
    "What is the capacity of the truck T-one?": 7400,
    "What is the total weight of 12 of the mirror?": 87,
}
PRACTICE = {
    "What is the weight of the stool?": 4.6,
    "Look up the elevation of Arnby.": 217,
    "How much can the truck T-two carry?": 12600,
    "What is the price of 5 of the lamp?": 92.25,
}
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


@dataclass(frozen=True)
class Case:
    runtime: str
    condition: str
    task: str

    def __str__(self):
        return f"{self.runtime} | {self.condition} | {self.task}"


def tools_for(condition, returned):
    """Fresh tools under a condition. Every value that a look-up gives is added to `returned`."""
    calls = []

    def look_up(kind, name, field):
        calls.append(name)
        if condition == "down" or (condition == "flaky" and len(calls) <= 2):
            raise ConnectionError("503 Service Unavailable. Try again shortly.")
        if (row := TABLES[kind].get(name.strip().lower())) is None:
            raise ValueError(f"There is no {kind} {name!r}. The names are: {', '.join(TABLES[kind])}.")
        if condition == "renamed":
            row = {NEW_NAMES[key]: value for key, value in row.items()}
        if field not in row:
            raise ValueError(f"There is no field {field!r}. The fields are: {', '.join(row)}.")
        returned.append(round(row[field] * 3, 2) if condition == "wrong" else row[field])
        return returned[-1]

    def get_product(name: str, field: str) -> float:
        """Look up one field of a product.

        Args:
            name: the product
            field: price, stock or weight
        """
        return look_up("product", name, field)

    def get_town(name: str, field: str) -> float:
        """Look up one field of a town.

        Args:
            name: the town
            field: population, area or elevation
        """
        return look_up("town", name, field)

    def get_truck(name: str, field: str) -> float:
        """Look up one field of a truck.

        Args:
            name: the truck
            field: mileage, capacity or length
        """
        return look_up("truck", name, field)

    return [get_product, get_town, get_truck, calculate]


def calculate(expression: str) -> float:
    """Do arithmetic on numbers.

    Args:
        expression: numbers joined by + - * /
    """

    def value(node):
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            return node.value
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        raise ValueError("Only numbers and + - * / are allowed.")

    return round(value(ast.parse(expression.strip(), mode="eval").body), 6)
