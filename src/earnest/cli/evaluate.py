"""`earnest eval`."""

import json
import re
import secrets
import sys
from collections import Counter
from contextlib import redirect_stdout
from itertools import product
from typing import IO, Any

import click

from earnest.agent import Agent
from earnest.cli.display import INTERRUPTED
from earnest.cli.launch import json_flag, limit_flags, store_flags, take_limits
from earnest.cli.lines import read_lines
from earnest.cli.loading import load_agent
from earnest.cli.terminal import one_line, progress_bar, say
from earnest.core.errors import UsageError
from earnest.evals.cases import Case
from earnest.evals.conditions import under_test
from earnest.evals.measures import RATES, Estimate, estimates
from earnest.evals.trials import Evaluation, Trial, fingerprint
from earnest.journal import Journal

Trials = dict[str, list[list[Trial]]]
"""For each agent, for each case, its repeats."""

_UNDER_THRESHOLD = 1
_MISSES_SHOWN = 20
_ROWS = {
    "success": ("success", ".1%"),
    "pass_k": ("pass^{k}", ".1%"),
    "wrong_but_ok": ("wrong but ok", ".1%"),
    "needless_give_up": ("needless give-ups", ".1%"),
    "right_but_not_ok": ("right but not ok", ".1%"),
    "tokens": ("tokens a run", ",.0f"),
    "usd": ("dollars a run", ".4f"),
    "seconds": ("seconds a run", ".2f"),
}


@click.command()
@click.argument("cases", type=click.File("rb"))
@click.option("--agent", required=True, metavar="MODULE:NAME", help="The Agent to score.")
@click.option("--against", metavar="MODULE:NAME", help="Another Agent, to compare it with case by case.")
@click.option("--repeats", type=click.IntRange(1, 1000), default=1, help="Runs of each case. Default: 1.")
@click.option("--fault", "faults", multiple=True, metavar="TOOL=FAULT,...", help="As in price=down,busy.")
@click.option("--min-success", type=float, metavar="RATE", help="Exit with 1 under this rate, from 0 to 1.")
@click.option("--name", help="Name the evaluation. Running it again with that name carries it on.")
@click.option("--learn", is_flag=True, help="Let the agent's memory learn from each run.")
@limit_flags
@store_flags
@json_flag
def command(cases: IO[bytes], agent: str, against: str | None, repeats: int, **flags: Any) -> None:
    """Score an agent on CASES, a JSON Lines file. Its real tools run. Limits are for each run.

    A line is {"task": "...", "expect": ANSWER}, or {"task": "...", "impossible": true} if giving up is right.
    """
    name, least = flags["name"] or secrets.token_hex(4), flags["min_success"]
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise UsageError(f"--name is {name!r}; use up to 64 letters, digits, dots, _ or -.")
    if least is not None and not 0 <= least <= 1:
        raise UsageError(f"--min-success is {least:g}; give a rate from 0 to 1, such as 0.9.")
    if against == agent:
        raise UsageError("--against names the same agent as --agent; name another.")
    agents = {reference: load_agent(reference) for reference in (agent, against) if reference}
    for scored in agents.values() if flags["store"] else ():
        scored.journal = Journal(
            flags["store"]
        )  # Its memory stays where it is, being part of what is scored.
    listed = _read_cases(cases, agents, flags)
    say(f"Evaluation {name}: {len(listed) * repeats * len(agents):,} runs, with real tools.", dim=True)
    try:
        trials = _run(Evaluation(name, flags["scope"], flags["learn"]), agents, listed, repeats)
    except KeyboardInterrupt:
        say(f"\nTo carry on, run the same command with --name {name}")
        sys.exit(INTERRUPTED)
    measures = {reference: estimates(runs) for reference, runs in trials.items()}
    difference = estimates(trials[agent], trials[against]) if against else None
    if flags["as_json"]:
        scores = {ref: {"measures": _as_json(measures[ref]), "runs": _runs(trials[ref])} for ref in agents}
        report = {"name": name, "cases": len(listed), "repeats": repeats, "agents": scores}
        print(json.dumps(report | {"difference": difference and _as_json(difference)}))
    else:
        _show_misses(trials)
        _show_table(measures | ({"difference": difference} if difference else {}), len(listed), repeats)
    success = measures[agent]["success"]
    if least is not None and success and round(success.value, 12) < least:
        say(f"Success is {success.value:.1%}, under the threshold of {least:.1%}.", "red")
        sys.exit(_UNDER_THRESHOLD)


def _read_cases(file: IO[bytes], agents: dict[str, Agent], flags: dict[str, Any]) -> list[Case]:
    """All are checked before any runs. A line's own faults and limits take the place of the flags'."""
    shared = {"faults": _faults(flags["faults"]), "limits": take_limits(flags).model_dump(exclude_unset=True)}
    lines: dict[str, int] = {}

    def check(faults: dict[str, Any]) -> None:
        for agent in agents.values():
            under_test(agent, faults, learn=False)

    def make(number: int, given: Any) -> Case:
        fields = {"id": f"line {number}", **given}
        case = Case.read(fields | {name: shared[name] | (fields.get(name) or {}) for name in shared})
        check(case.faults)
        if (first := lines.setdefault(fingerprint(case), number)) != number:
            raise UsageError(f"It asks the same as line {first}; drop it, and use --repeats.")
        return case

    check(shared["faults"])
    return read_lines(file, make, "case", '{"task": "...", "expect": ...}')


def _faults(texts: tuple[str, ...]) -> dict[str, Any]:
    for text in texts:
        if "=" not in text:
            raise UsageError(f"--fault is {text!r}; write it as TOOL=FAULT,... as in price=down,busy.")
    return {tool: listed.split(",") for tool, _, listed in (text.partition("=") for text in texts)}


def _run(evaluation: Evaluation, agents: dict[str, Agent], cases: list[Case], repeats: int) -> Trials:
    trials: Trials = {reference: [[] for _ in cases] for reference in agents}
    counts: Counter[str] = Counter()
    stored = 0
    # What tools print must not mix with the report.
    with redirect_stdout(sys.stderr), progress_bar(repeats * len(cases) * len(agents)) as advance:
        # The agents take turns, so that a provider's bad hour falls on both.
        for repeat, (place, case), reference in product(range(1, repeats + 1), enumerate(cases), agents):
            try:
                trial = evaluation.trial(reference, agents[reference], case, repeat)
            except UsageError as error:
                raise UsageError(f"Case {case.id} of evaluation {evaluation.name}: {error}") from error
            trials[reference][place].append(trial)
            counts[trial.outcome.replace("_", " ")] += 1
            stored += trial.was_stored
            tally = " · ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
            advance(tally)
    if stored:
        say(f"Taken from the journal: {stored:,} of the runs. If the agent has changed, use a new --name.")
    return trials


def _runs(cases: list[list[Trial]]) -> list[dict[str, Any]]:
    shown = {"run_id", "status", "reason", "answer", "usage"}
    return [
        {
            "case": trial.case.id,
            "outcome": trial.outcome,
            **trial.result.model_dump(mode="json", include=shown),
        }
        for repeats in cases
        for trial in repeats
    ]


def _as_json(measures: dict[str, Estimate | None]) -> dict[str, Any]:
    return {name: estimate and estimate._asdict() for name, estimate in measures.items()}


def _show_misses(trials: Trials) -> None:
    for reference, cases in trials.items():
        missed = [misses for runs in cases if (misses := [run for run in runs if run.outcome != "success"])]
        if missed:
            say(f"{reference} missed {len(missed):,} of {len(cases):,} cases:", err=False)
        for first, *others in missed[:_MISSES_SHOWN]:
            result, outcome = first.result, first.outcome.replace("_", " ")
            said = one_line(result.answer if result.ok else result.detail, 80)
            say(f"  {one_line(first.case.id, 40)} ({1 + len(others)}×): {outcome}: {said}", err=False)
            say(f"    run {result.run_id}", err=False, dim=True)
        if len(missed) > _MISSES_SHOWN:
            say(f"  and {len(missed) - _MISSES_SHOWN:,} more, which --json lists", err=False)


def _show_table(columns: dict[str, dict[str, Estimate | None]], cases: int, repeats: int) -> None:
    rows = [["", *columns]]
    for name, (title, form) in _ROWS.items():
        cells = [
            _cell(measures[name], f"+{form}" if heading == "difference" else form, name in RATES)
            for heading, measures in columns.items()
        ]
        rows.append([title.format(k=repeats), *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say(f"\nCases: {cases:,}. Runs of each: {repeats:,}. Intervals: 95%, over cases.", err=False)
    for row in rows:
        say("   ".join(map(str.ljust, row, widths)).rstrip(), err=False)


def _cell(estimate: Estimate | None, form: str, is_rate: bool) -> str:
    if not estimate:
        return "no such cases" if is_rate else "price unknown"
    interval = "" if estimate.low is None else f" ({estimate.low:{form}} to {estimate.high:{form}})"
    return f"{estimate.value:{form}}{interval}"
