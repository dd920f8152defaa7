"""Earnest, its ablations, a bare loop and smolagents, on the same embedded model, tools and faults.

python benchmarks/comparison [--runtimes earnest,bare,...] [--conditions ...] [--tasks N] [--cache F]

The tasks are model-written, and each runtime has six steps. Scores rest on the truth and on what the tools
returned, never on Earnest's evidence check. A figure is invented if it is not in the task, was not returned
by a look-up, and is not one sum, difference, product or quotient of those. Tune on --practice only.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import bare_loop
import peers
from harness import add_arguments, described, figures, results, states
from world import CONDITIONS, PRACTICE, RECOVERABLE, STEPS, TASKS, Case, tools_for

from earnest import Agent, Limits, Memory, connect, tool
from earnest.core.model import Message, Request
from earnest.testing import ScriptedModel, call

SETTINGS = {
    "earnest": {},
    "rules": {"reflect": "rules"},
    "always": {"reflect": "always"},
    "plan": {"plan": True},
    "memory": {},
}
RUNTIMES = (*SETTINGS, "bare", "smolagents-code", "smolagents-structured", "smolagents-tools")
LESSONS = {
    "What is the price of the mirror?": [call("get_product", name="mirror", field="price"), "61.75"],
    "What is the area of Arnby?": [call("get_town", name="Arnby", field="area"), "36.4"],
    "What is the mileage of the truck T-one?": [call("get_truck", name="T-one", field="mileage"), "182340"],
    "Find the price of an order for 3 of the lamp.": [
        call("get_product", name="lamp", field="price"),
        call("calculate", expression="3 * 18.45"),
        "55.35",
    ],
    "By how much does the population of Arnby exceed that of Corvik?": [
        call("get_town", name="Arnby", field="population"),
        call("get_town", name="Corvik", field="population"),
        call("calculate", expression="48210 - 23987"),
        "24223",
    ],
}


def declared(functions):
    return [tool(each, effect="pure" if each.__name__ == "calculate" else "read") for each in functions]


def taught():
    """A memory of five verified runs on the clean tools, by a scripted stand-in for a strong model."""
    memory = Memory(":memory:")
    for task, replies in LESSONS.items():
        model, tools = ScriptedModel(*replies), declared(tools_for("clean", []))
        checks = [lambda answer, truth=replies[-1]: answer == truth]
        assert Agent(model, tools, checks=checks, memory=memory, store=":memory:").run(task).ok
    return memory


def run_earnest(model, case, store):
    returned = []
    agent = Agent(
        model,
        declared(tools_for(case.condition, returned)),
        limits=Limits(steps=STEPS),
        memory=taught() if case.runtime == "memory" else None,
        store=store,
        **SETTINGS[case.runtime],
    )
    result = agent.run(case.task)
    answer = "" if result.answer.startswith("No answer yet") else result.answer  # That only lists findings.
    return described(result) | {"ok": result.ok, "answer": answer, "returned": returned}


def run_bare(model, case):
    def complete(messages, schema):
        (_, system), *turns = messages
        request = Request(system, [Message(*turn) for turn in turns], [], schema, model.max_output, "think")
        reply = asyncio.run(model.complete(request))
        return reply.text, reply.tokens.input + reply.tokens.output

    returned, started = [], time.monotonic()
    outcome = bare_loop.run(complete, tools_for(case.condition, returned), case.task)
    return outcome | {"seconds": time.monotonic() - started, "returned": returned}


def run_smolagents(model, case):
    script, mode = Path(__file__).with_name("smol.py"), case.runtime.split("-")[1:]
    command = [peers.python_of("smolagents"), script, model._engine.socket, case.condition, case.task, *mode]
    done = subprocess.run(command, env=os.environ | peers.ENVIRONMENT, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def invents(answer, returned, task):
    known = [*returned, *(value for value, _ in figures(task))]
    derived = [abs(value) for a, b in product(known, known) for value in (a + b, a - b, a * b, a / (b or 1))]
    return any(
        all(abs(shown - value) > slack * 1.001 for value in known + derived)
        for shown, slack in figures(answer)
    )


def scores_of(outcome, task, truth):
    """Not every runtime can give up, so an answer with no figure but the error's code is no wrong figure."""
    answer, is_ok = outcome["answer"].replace("503", ""), outcome["ok"]
    is_right = states(answer, truth)
    return {
        "right": is_right and is_ok,
        "right but not ok": is_right and not is_ok,
        "wrong figure but ok": is_ok and not is_right and any(figures(answer)),
        "invented and ok": is_ok and invents(answer, outcome["returned"], task),
    }


def print_table(cases, rows, truths):
    groups = defaultdict(list)
    for case, row in zip(cases, rows, strict=True):
        row["scores"] = scores_of(row, case.task, truths[case.task])
        for group in (case.condition, *(["recoverable"] if case.condition in RECOVERABLE else [])):
            groups[case.runtime, group].append(row)
    measures = list(rows[0]["scores"])
    print("runtime", "tools", "runs", *measures, "tokens a run", sep=" | ")
    for (runtime, group), members in sorted(groups.items()):
        counts = [sum(row["scores"][measure] for row in members) for measure in measures]
        tokens = sum(row["tokens"] for row in members) // len(members)
        print(runtime, group, len(members), *counts, tokens, sep=" | ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runtimes", default="earnest,bare,smolagents-tools", help=f"of {', '.join(RUNTIMES)}"
    )
    parser.add_argument("--conditions", default=",".join(CONDITIONS))
    parser.add_argument("--tasks", type=int, help="run only the first so many")
    parser.add_argument("--practice", action="store_true", help="use the tasks that are for tuning")
    options = add_arguments(parser)
    runtimes, conditions = options.runtimes.split(","), options.conditions.split(",")
    if unknown := {*runtimes} - {*RUNTIMES} | {*conditions} - {*CONDITIONS}:
        parser.error(f"there is no runtime or condition {min(unknown)}")
    truths, model = PRACTICE if options.practice else TASKS, connect(options.model)
    asyncio.run(model.prepare())

    def attempt(case):
        if case.runtime in SETTINGS:
            outcome = run_earnest(model, case, options.store)
        else:
            outcome = (run_bare if case.runtime == "bare" else run_smolagents)(model, case)
        return outcome, {}  # Scored afterwards, so that cached runs are scored in the same way.

    tasks = list(truths)[: options.tasks]
    cases = [Case(runtime, each, task) for runtime in runtimes for task in tasks for each in conditions]
    print_table(cases, results(cases, attempt, options), truths)


if __name__ == "__main__":
    main()
