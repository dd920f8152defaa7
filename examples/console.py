"""What the examples share: the --model flag, and printing a run as it happens."""

import argparse
import os

from earnest import UsageError, connect, events


def flags(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = os.environ.get("EARNEST_MODEL") or "local"
    parser.add_argument("--model", type=model, default=default, help="default: %(default)s")
    return parser


def model(name):
    try:
        return connect(name)
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def watch(stream):
    """Print each step of `agent.stream(...)` and then the result, which is returned."""
    for event in stream:
        match event:
            case events.Thought() | events.Proposed():
                for call in event.calls:
                    step("call", f"{call.tool} {call.arguments}")
            case events.Observed():
                step("failed" if event.fault else "result", event.text)
            case events.Retrying():
                step("retry", f"in {event.wait:.1f} s, after {event.error}")
            case events.Reflected():
                step(event.by, event.root_cause or event.critique)
                step("decision", str(event.command or event.hint or "none"))
            case events.Drafted():
                step("draft", event.text)
            case events.Reviewed() | events.Critiqued() if event.feedback:
                step("rejected", event.feedback)
    result = event  # The stream ends with it.
    print(f"\n{printable(result.answer).strip()}\n\n{result.status}: {printable(result.detail)}")
    print(f"model calls: {result.usage.model_calls}, writes: {len(result.effects)}")
    return result


def step(label, text):
    line = " ".join(printable(text).split())
    print(f"{label:>8}  {line[:140]}{'...' if len(line) > 140 else ''}", flush=True)


def printable(text):
    """Models and tools must not be able to send control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
