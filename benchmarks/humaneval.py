"""One pass, refinement and resampling, on a subset of HumanEval. The code runs in the sandbox.

python benchmarks/humaneval.py DATA [--rounds 1] [--every N] [--model local]

One pass is the greedy first draft. Refinement has the examples in the problem's own docstring as its
validator. Resampling starts from the same draft, and draws afresh at temperature 0.8 until one passes those
examples or it has spent the tokens, in and out, that refinement did. The hidden tests only score.
"""

import argparse
import ast
import asyncio
import re
import tempfile
from pathlib import Path

from harness import add_arguments, described, read_lines, results

from earnest import Agent, Refine, ToolError, connect
from earnest.tools import workspace

INSTRUCTIONS = "Write the Python function. Reply with one code block, with no docstring, comments or tests."
_LEADS_TO = r"\s*(?:#\s*)?(?:\n|==>|==|=>|->|➞|=|should return|returns?)\s*"


def examples_of(problem):
    """Each call in the docstring that is followed by a literal, in any of the set's several notations."""
    found = []
    for call, value in re.findall(rf"({problem['entry_point']}\(.*\)){_LEADS_TO}(.+)", problem["prompt"]):
        try:
            arguments = ast.parse(call, mode="eval").body.args
            [ast.literal_eval(argument) for argument in arguments]
            found.append((call, ast.literal_eval(value.strip().rstrip("."))))
        except (SyntaxError, ValueError, AttributeError):
            continue
    return found


def failure_of(problem, answer, test):
    """The last line of the error that the answer's code and the test raise, or nothing."""
    fenced = re.search(r"```(?:python)?\n(.*?)(?:```|\Z)", answer, re.DOTALL)
    with tempfile.TemporaryDirectory() as root:
        program = f"{problem['prompt']}\n{fenced[1] if fenced else answer}\n{test}\nprint('ALL', 'PASSED')\n"
        Path(root, "main.py").write_text(program)
        [run_command] = [each for each in workspace(root, timeout=10) if each.name == "run_command"]
        if run_command.approval:
            raise SystemExit("This runs a model's code, so it needs the sandbox: install bubblewrap.")
        try:
            output = str(asyncio.run(run_command("python3 main.py")))
        except ToolError as error:
            return str(error)
    return "" if "ALL PASSED" in output else output.strip().splitlines()[-1]


def example_check(problem):
    test = "\n".join(
        f"got = {call}\n"
        f"assert got == {value!r} or (isinstance(got, float) and abs(got - {value!r}) < 1e-6), "
        f"{f'{call} should give {value!r}, but gave '!r} + repr(got)"
        for call, value in examples_of(problem)
    )

    def examples(answer):
        return failure_of(problem, answer, test) or True

    return examples


def solves(problem, answer):
    return not failure_of(problem, answer, f"{problem['test']}\ncheck({problem['entry_point']})")


def tokens_of(result):
    return result.usage.input_tokens + result.usage.output_tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds humaneval.jsonl")
    parser.add_argument("--rounds", type=int, default=1, help="the most revisions")
    parser.add_argument("--every", type=int, default=1, help="run only every Nth problem")
    options = add_arguments(parser)
    problems = {row["task_id"]: row for row in read_lines(options.data / "humaneval.jsonl")[:: options.every]}

    def attempt(name):
        problem = problems[name]
        task, examples = problem["prompt"].strip(), example_check(problem)
        refine = Refine(criteria="It does what the docstring says", validator=examples, rounds=options.rounds)
        model = connect(options.model, temperature=0)
        agent = Agent(model, instructions=INSTRUCTIONS, refine=refine, store=options.store)
        refined = agent.run(task)
        events = agent.journal.events(refined.run_id)
        first = next((event.text for event in events if event.type == "drafted"), "")
        reply = next(event.reply for event in events if event.type == "replied")
        spent = first_tokens = reply.tokens.input + reply.tokens.output
        sample, draws = first, 0
        while examples(sample) is not True and spent < tokens_of(refined):
            draws += 1
            model = connect(options.model, temperature=0.8, seed=draws)
            drawn = Agent(model, instructions=INSTRUCTIONS, store=options.store).run(task)
            spent += tokens_of(drawn)
            sample = drawn.answer if examples(drawn.answer) is True else first
        extra = {"one pass tokens": first_tokens, "resampling tokens": spent, "draws": draws}
        return described(refined) | extra, {
            "one pass": solves(problem, first),
            "refinement": solves(problem, refined.answer),
            "resampling": solves(problem, sample),
            "has examples": bool(examples_of(problem)),
        }

    rows = results(list(problems), attempt, options)
    for arm in ("one pass", "resampling"):
        print(f"{arm}: {sum(row[f'{arm} tokens'] for row in rows):,} tokens")


if __name__ == "__main__":
    main()
