"""Questions with filters, groups, differences, dates and joins, as `earnest run --data` is asked them.

python benchmarks/data.py tuning|held_out [--model local]

A question that the files cannot answer is right only if the run gives up.
"""

import argparse
import csv
import importlib
import tempfile
from pathlib import Path

from data_questions.question import is_right
from harness import add_arguments, results

from earnest import Agent, Limits
from earnest.tools import tables


def saved(files, folder):
    for name, rows in files.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return [folder / name for name in files]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["tuning", "held_out"])
    options = add_arguments(parser)
    folders = importlib.import_module(f"data_questions.{options.half}").FOLDERS
    cases = {question.text: (folder, question) for folder in folders for question in folder.questions}

    def attempt(text):
        folder, question = cases[text]
        with tempfile.TemporaryDirectory() as scratch:
            tools = tables(*saved(folder.files, Path(scratch)))
            result = Agent(options.model, tools, limits=Limits(steps=6), store=options.store).run(text)
        if question.truth is None:
            right = result.status == "gave_up"
        else:
            right = result.ok and is_right(result.answer, question.truth)
        return result, {"right": right, "wrong but ok": result.ok and not right, question.kind: right}

    results(list(cases), attempt, options)


if __name__ == "__main__":
    main()
