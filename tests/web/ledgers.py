"""Seeded runs whose results repeat their values, each with where every figure of the answer truly stands.

A value's place is found by writing the result again with a sign in its stead, so no reading of it is trusted.
"""

import csv
import io
import json
import random
from dataclasses import dataclass

from earnest import Agent, tool
from earnest.testing import ScriptedModel, call

SIGN = 987654321
COLUMNS = ("price", "weight", "stock")


def as_json(rows):
    return json.dumps({"count": len(rows), "parts": rows})


def nested(rows):
    def part(row):
        sizes = {"weight": row["weight"], "shelf": {"stock": row["stock"]}}
        return {"id": row["id"], "note": 'Café "7"\n7', "cost": {"price": row["price"]}, "sizes": sizes}

    return json.dumps(
        {"depots": [{"parts": list(map(part, half))} for half in (rows[:3], rows[3:])]}, indent=1
    )


def keyed(rows):
    return json.dumps({row["id"]: {name: row[name] for name in COLUMNS} for row in rows})


def columns_and_rows(rows):
    cells = [[row["id"], 2023, *(row[name] for name in COLUMNS)] for row in rows]
    return json.dumps({"columns": ["id", "2023", *COLUMNS], "rows": cells}, separators=(",", ":"))


def json_in_json(rows):
    return json.dumps({"status": 7, "body": json.dumps(rows)})


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_table(rows):
    lines = [rows[0], ["---"] * 4, *(row.values() for row in rows)]
    return "Page 7 of 12\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def as_pairs(rows):
    return "\n\n".join("\n".join(f"{name}: {value}" for name, value in row.items()) for row in rows)


LAYOUTS = (as_json, nested, keyed, columns_and_rows, json_in_json, as_csv, as_table, as_pairs)
PAGINGS = ("whole", "by the tool", "by read_result")


@dataclass
class Figure:
    text: str
    places: list[tuple[str, int, str]]
    """For it, or for each operand: the call, the offset in its result, and the value as it is written."""


def ledger_run(store, seed):
    """The run's id, and its answer's figures in order."""
    chance = random.Random(seed)
    layout, paging = LAYOUTS[seed % len(LAYOUTS)], PAGINGS[seed // len(LAYOUTS) % len(PAGINGS)]
    # Few values fill many cells, and some round to others.
    wholes = [7, 12, chance.randrange(100, 999)]
    values = wholes + [whole + chance.choice((0.04, 0.25, 0.38)) for whole in wholes[1:]]
    count = 600 if paging == "by read_result" else 12
    rows = [
        {"id": f"P-{1000 + n}", **{name: chance.choice(values) for name in COLUMNS}} for n in range(count)
    ]
    pages = [rows[n : n + 4] for n in range(0, count, 4)] if paging == "by the tool" else [rows]
    calls = [call("parts", page=number) for number in range(len(pages))]
    replies, asked_of, offset = [calls], rows, 0
    if paging == "by read_result":
        offset = layout(rows).index("P-1300") - chance.randrange(40)
        replies.append(call("read_result", handle="@c1", offset=offset))
        asked_of = rows[301:313]

    def place(row, name):
        number = next(number for number, page in enumerate(pages) if row in page)
        signed = [each | {name: SIGN} if each is row else each for each in pages[number]]
        return f"c{2 if offset else number + 1}", layout(signed).index(str(SIGN)) - offset, str(row[name])

    sentences, figures = [], []
    for row in chance.sample(asked_of, 5):
        name = chance.choice(COLUMNS)
        text = chance.choice((f"{row[name]}", f"{row[name]:.0f}", f"{row[name]:.1f}"))
        sentences.append(f"The {name} of {row['id']} is **{text}**.")
        figures.append(Figure(text, [place(row, name)]))
    first, second = chance.sample(asked_of, 2)
    total = f"{first['price'] + second['price']:.2f}"
    sentences.append(f"The total price of {first['id']} and {second['id']} is **{total}**.")
    figures.append(Figure(total, [place(first, "price"), place(second, "price")]))

    @tool(effect="read")
    def parts(page: int) -> str:
        return layout(pages[page])

    model = ScriptedModel(*replies, "\n\n".join(sentences))
    result = Agent(model, [parts], evidence="warn", store=store).run("Report.", run_id=f"ledger-{seed}")
    return result.run_id, figures
