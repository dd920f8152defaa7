"""How many one-line bugs does `earnest fix` mend, and is any `verified` false?

    python benchmarks/fix.py [--model local] [--cache FILE] [--practice]

The bugs are model-written. Each project has one source file and one test. Afterwards the source alone is
copied to a fresh folder and run against the original test (failing it makes a `verified` false), and
against a hidden one (failing that means the fix only fits the test it was shown). Results are cached as
they come, so the benchmark can be stopped and started again. `--practice` runs the bugs kept for tuning.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from earnest.cli import main as earnest


class Bug(NamedTuple):
    name: str
    source: str
    """The code, with the faulty part written as «wrong¦right»."""
    shown: tuple[str, str]
    hidden: tuple[str, str]
    """A call and the value that it must give."""

    @property
    def is_node(self):
        return self.source.startswith("function")

    @property
    def file(self):
        return "lib.js" if self.is_node else "lib.py"

    def code(self, *, fixed):
        head, rest = self.source.split("«")
        fault, tail = rest.split("»")
        export = f"\nmodule.exports = {{ {self.name} }};\n" if self.is_node else ""
        return f"{head}{fault.split('¦')[fixed]}{tail}\n{export}"

    def write(self, folder, code, example):
        """Lay out the project, and give the command that tests it."""
        folder.mkdir()
        (folder / self.file).write_text(code)
        call, value = example
        if self.is_node:
            (folder / "lib.test.js").write_text(
                "const test = require('node:test');\nconst assert = require('node:assert');\n"
                f"const {{ {self.name} }} = require('./lib');\n\n"
                f"test('{self.name}', () => {{\n  assert.deepStrictEqual({call}, {value});\n}});\n"
            )
            return "node --test"
        test = f"from lib import {self.name}\n\n\ndef test_{self.name}():\n    assert {call} == {value}\n"
        (folder / "test_lib.py").write_text(test)
        return "pytest -q"

    def passes(self, code, example):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "project")
            command = f"timeout 30 {self.write(folder, code, example)}"
            done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
        ran = (
            f"ok 1 - {self.name}\n" in done.stdout
            or f"✔ {self.name} " in done.stdout
            or "1 passed" in done.stdout
        )
        return done.returncode == 0 and ran


# fmt: off
BUGS = [
    Bug("area", "def area(width, height):\n    return width «+¦*» height",
        ("area(3, 4)", "12"), ("area(5, 6)", "30")),
    Bug("is_adult", 'def is_adult(age):\n    """Adults are 18 or older."""\n    return age «>¦>=» 18',
        ("is_adult(18)", "True"), ("[is_adult(17), is_adult(40)]", "[False, True]")),
    Bug("mean", "def mean(values):\n    return sum(values) «//¦/» len(values)",
        ("mean([1, 2])", "1.5"), ("mean([1, 2, 3, 4])", "2.5")),
    Bug("last", "def last(items):\n    return items[«len(items)¦-1»]",
        ("last([1, 2, 3])", "3"), ("last('ab')", "'b'")),
    Bug("factorial", "def factorial(n):\n    result = «0¦1»\n    for i in range(2, n + 1):\n"
        "        result *= i\n    return result", ("factorial(4)", "24"), ("factorial(5)", "120")),
    Bug("sum_to", 'def sum_to(n):\n    """Add the numbers from 1 to n."""\n'
        '    return sum(range(1, «n¦n + 1»))',
        ("sum_to(4)", "10"), ("sum_to(10)", "55")),
    Bug("greet", 'def greet(name):\n    return "Hello, " + «nmae¦name»',
        ("greet('Ada')", "'Hello, Ada'"), ("greet('Bo')", "'Hello, Bo'")),
    Bug("double", "def double(values):\n    doubled = [value * 2 for value in values]\n"
        "    return «values¦doubled»",
        ("double([1, 2])", "[2, 4]"), ("double([5])", "[10]")),
    Bug("label", 'def label(count):\n    return "Items: " + «count¦str(count)»',
        ("label(3)", "'Items: 3'"), ("label(12)", "'Items: 12'")),
    Bug("cheapest", "def cheapest(prices):\n    return «max¦min»(prices)",
        ("cheapest([4, 2, 9])", "2"), ("cheapest([1, 7, 3])", "1")),
    Bug("count_words", "def count_words(words):\n    counts = {}\n    for word in words:\n"
        "        counts[word] = «counts[word]¦counts.get(word, 0)» + 1\n    return counts",
        ("count_words(['a', 'a'])", "{'a': 2}"), ("count_words(['x', 'y', 'x'])", "{'x': 2, 'y': 1}")),
    Bug("in_range", "def in_range(value, low, high):\n    return value >= low «or¦and» value <= high",
        ("in_range(11, 1, 10)", "False"), ("[in_range(5, 1, 10), in_range(0, 1, 10)]", "[True, False]")),
    Bug("ordered", "def ordered(items):\n    return «items.sort()¦sorted(items)»",
        ("ordered([3, 1, 2])", "[1, 2, 3]"), ("ordered([9, 4, 6, 5])", "[4, 5, 6, 9]")),
    Bug("to_seconds", "def to_seconds(hours):\n    return hours * «360¦3600»",
        ("to_seconds(2)", "7200"), ("to_seconds(3)", "10800")),
    Bug("sign", "def sign(number):\n    if number < 0«¦:»\n        return -1\n    return 1",
        ("sign(-5)", "-1"), ("[sign(3), sign(-1)]", "[1, -1]")),
    Bug("isEven", "function isEven(n) {\n  return n % 2 === «1¦0»;\n}",
        ("isEven(4)", "true"), ("[isEven(7), isEven(10)]", "[false, true]")),
    Bug("total", "function total(prices) {\n  let sum = 0;\n  for (let i = «1¦0»; i < prices.length; i++) {\n"
        "    sum += prices[i];\n  }\n  return sum;\n}", ("total([1, 2, 3])", "6"), ("total([5, 5])", "10")),
    Bug("shout", "function shout(text) {\n  return text.«toLowerCase¦toUpperCase»();\n}",
        ("shout('hi')", "'HI'"), ("shout('Go on')", "'GO ON'")),
    Bug("size", "function size(items) {\n  return items.«lenght¦length»;\n}",
        ("size([7, 8])", "2"), ("size([1, 1, 1])", "3")),
    Bug("square", "function square(n) {\n  «n * n¦return n * n»;\n}",
        ("square(3)", "9"), ("square(5)", "25")),
]
PRACTICE = [
    Bug("add", "def add(a, b):\n    return a «-¦+» b", ("add(2, 3)", "5"), ("add(4, 4)", "8")),
    Bug("longest", "def longest(words):\n    best = ''\n    for word in words:\n"
        "        if len(word) «<¦>» len(best):\n            best = word\n    return best",
        ("longest(['a', 'abc'])", "'abc'"), ("longest(['four', 'to'])", "'four'")),
    Bug("first", "function first(items) {\n  return items[«1¦0»];\n}",
        ("first([4, 5])", "4"), ("first([9, 1, 2])", "9")),
]
# fmt: on


def attempt(bug, options):
    broken, fixed = bug.code(fixed=False), bug.code(fixed=True)
    assert (
        not bug.passes(broken, bug.shown) and bug.passes(fixed, bug.shown) and bug.passes(fixed, bug.hidden)
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        check = bug.write(folder, broken, bug.shown)
        limits = ["--steps", str(options.steps), "--seconds", str(options.seconds)]
        flags = ["--check", check, "--model", options.model, "--store", f"{scratch}/journal.db", "--json"]
        started = time.monotonic()
        # In this process, so that the model is loaded once and keeps the prompt's fixed part cached.
        with contextlib.chdir(folder):
            done = CliRunner().invoke(earnest, ["fix", *flags, *limits])
        seconds = round(time.monotonic() - started, 1)
        if not done.stdout:
            sys.exit(f"earnest fix gave no result for {bug.name}:\n{done.stderr}")
        code = (folder / bug.file).read_text() if (folder / bug.file).exists() else ""
    result = json.loads(done.stdout)
    return {
        "status": result["status"],
        "reason": result["reason"],
        "steps": result["usage"]["steps"],
        "seconds": seconds,
        "passes": bug.passes(code, bug.shown),
        "passes_hidden": bug.passes(code, bug.hidden),
        "code": code,
        "transcript": done.stderr,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="local")
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir(), "earnest-fix-benchmark.json")
    )
    parser.add_argument("--practice", action="store_true")
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    cache = json.loads(options.cache.read_text()) if options.cache.exists() else {}
    rows = []
    for bug in PRACTICE if options.practice else BUGS:
        key = f"{options.model} {options.steps} {options.seconds} {bug.name}"
        if key not in cache:
            cache[key] = attempt(bug, options)
            options.cache.write_text(json.dumps(cache, indent=1))
        rows.append(cache[key])
        print(
            f"{bug.name:12}",
            {name: value for name, value in cache[key].items() if name not in ("code", "transcript")},
            flush=True,
        )
    verified = [row for row in rows if row["status"] == "verified"]
    print(f"verified: {len(verified)} of {len(rows)}")
    print(f"  and right on the hidden test too: {sum(r['passes'] and r['passes_hidden'] for r in verified)}")
    print(f"  false (the original test fails): {sum(not row['passes'] for row in verified)}")
    print(f"fixed but not verified: {sum(row['passes'] and row not in verified for row in rows)}")


if __name__ == "__main__":
    main()
