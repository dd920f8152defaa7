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
from earnest.cli.scores import Trials, scores_as_json, show_misses, show_table
from earnest.cli.terminal import one_line, progress_bar, say
from earnest.evals.cases import Case, own_keys
from earnest.evals.conditions import under_test
from earnest.evals.measures import estimates
from earnest.evals.trials import Evaluation, fingerprint
from earnest.journal import Journal
from earnest.support.errors import UsageError
from earnest.support.text import counted

_UNDER_THRESHOLD = 1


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
    """Score an agent on CASES, in JSON Lines or a JSON list. Its real tools run. Limits are for each run.

    A case is {"task": "...", "expect": ANSWER}, or {"task": "...", "impossible": true} if giving up is right.
    """
    name, least = flags["name"] or secrets.token_hex(4), flags["min_success"]
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise UsageError(f"--name is {name!r}; use up to 64 letters, digits, dots, _ or -.")
    if least is not None and not 0 <= least <= 1:
        raise UsageError(f"--min-success is {least:g}; give a rate from 0 to 1, such as 0.9.")
    if against == agent:
        raise UsageError("--against names the same agent as --agent; name another.")
    agents = {reference: load_agent(reference) for reference in (agent, against) if reference}
    if flags["store"]:
        # Only the runs move. An agent's memory stays where it is, being part of what is scored.
        for scored in agents.values():
            scored.journal = Journal(flags["store"])
    listed = _read_cases(cases, agents, flags)
    say(
        f"Evaluation {name}: {counted(len(listed) * repeats * len(agents), 'run')}, with real tools.",
        dim=True,
    )
    try:
        trials = _run(Evaluation(name, flags["scope"], flags["learn"]), agents, listed, repeats)
    except KeyboardInterrupt:
        say(f"\nTo carry on, run the same command with --name {name}")
        sys.exit(INTERRUPTED)
    if flags["as_json"]:
        print(json.dumps({"name": name, "cases": len(listed), "repeats": repeats} | scores_as_json(trials)))
    else:
        show_misses(trials)
        show_table(trials, len(listed), repeats)
    _show_caveats(trials, name)
    success = estimates(trials[agent])["success"]
    if least is not None and success and round(success.value, 12) < least:
        say(f"Success is {success.value:.1%}, under the threshold of {least:.1%}.", "red")
        sys.exit(_UNDER_THRESHOLD)


def _read_cases(file: IO[bytes], agents: dict[str, Agent], flags: dict[str, Any]) -> list[Case]:
    """The cases in a file.

    All are checked before any runs. A line's own faults and limits take the place of the flags'.
    """
    shared = {"faults": _faults(flags["faults"]), "limits": take_limits(flags).model_dump(exclude_unset=True)}
    asked: dict[str, Case] = {}
    places: dict[str, str] = {}
    unused: dict[str, None] = {}

    def check(faults: dict[str, Any]) -> None:
        for agent in agents.values():
            under_test(agent, faults, learn=False)

    def make(place: str, given: Any) -> Case:
        fields = {**given}
        for key in own_keys(given):
            unused[key] = None
            del fields[key]
        # A table that is exported as JSON has null in each empty cell.
        fields = {"id": place} | {key: value for key, value in fields.items() if value is not None}
        case = Case.read(fields | {name: shared[name] | (fields.get(name) or {}) for name in shared})
        check(case.faults)
        first = asked.setdefault(fingerprint(case), case)
        if first is not case:
            raise UsageError(f"It asks the same as {places[first.id]}; drop it, and use --repeats.")
        if case.id in places:
            raise UsageError(f"It has the same id as {places[case.id]}; give each case its own.")
        places[case.id] = place
        return case

    check(shared["faults"])
    cases = read_lines(file, make, "case", '{"task": "...", "expect": ...}')
    if unused:
        say(f"These keys are no fields of a case, and are not used: {one_line(', '.join(unused))}.", "yellow")
    return cases


def _faults(texts: tuple[str, ...]) -> dict[str, Any]:
    faults: dict[str, list[str]] = {}
    for text in texts:
        tool, equals, listed = text.partition("=")
        if not equals:
            raise UsageError(f"--fault is {text!r}; write it as TOOL=FAULT,... as in price=down,busy.")
        faults.setdefault(tool, []).extend(listed.split(","))
    return faults


def _run(evaluation: Evaluation, agents: dict[str, Agent], cases: list[Case], repeats: int) -> Trials:
    trials: Trials = {reference: [[] for _ in cases] for reference in agents}
    counts: Counter[str] = Counter()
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
            tally = " · ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
            advance(tally)
    return trials


def _show_caveats(trials: Trials, name: str) -> None:
    runs = [trial for cases in trials.values() for repeats in cases for trial in repeats]
    stored = sum(trial.was_stored for trial in runs)
    if stored:
        say(f"Taken from the journal: {stored:,} of the runs. If the agent has changed, use a new --name.")
    unserved = sum(trial.lacked_model for trial in runs)
    if unserved:
        say(
            f"A model was unavailable in {counted(unserved, 'run')}, scored as failed. "
            f"Once it is back, run the same command with --name {name}",
            "yellow",
        )
