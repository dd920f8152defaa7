"""The runtimes that Earnest is compared with, each in an environment of its own."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

PEERS = ("pydantic_ai", "langgraph", "openai_agents", "smolagents")
TITLES = {
    "earnest": "Earnest",
    "pydantic_ai": "Pydantic AI",
    "langgraph": "LangGraph",
    "openai_agents": "OpenAI Agents",
    "smolagents": "smolagents",
}
CONFIGURATIONS = ("defaults", "configured")

# Add these to os.environ. No peer may report to its maker, or spend time preparing to.
ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def python_of(name):
    """The interpreter that has this runtime. A peer's is made on first use, and again if its pins change."""
    if name == "earnest":
        return Path(sys.executable)
    if name not in PEERS:
        raise ValueError(f"There is no peer {name!r}; choose from {', '.join(PEERS)}.")
    # Not at the top: the drivers import this package inside the peers' environments.
    from platformdirs import user_cache_path

    pins = Path(__file__).with_name(f"{name}.txt")
    home = user_cache_path("earnest") / "peers" / name
    python, installed = home / "bin" / "python", home / pins.name
    home.parent.mkdir(parents=True, exist_ok=True)
    with home.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (python.exists() and installed.exists() and installed.read_text() == pins.read_text()):
            print(f"Installing {name} in {home}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*install, "--requirement", pins], check=True, stdout=sys.stderr)
            shutil.copy(pins, installed)
    return python


def start(runtime, module, *arguments, **options):
    """Start one of this package's modules in a runtime's environment, with no key or proxy of the user's."""
    inherited = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR", "LANG") if name in os.environ}
    if runtime == "earnest" and "PYTHONPATH" in os.environ:  # It is the copy that the caller imports.
        inherited["PYTHONPATH"] = os.environ["PYTHONPATH"]
    command = [python_of(runtime), "-m", f"peers.{module}", runtime, *arguments]
    folder = Path(__file__).parent.parent
    return subprocess.Popen(command, cwd=folder, env=inherited | ENVIRONMENT, text=True, **options)


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def verdict(name, ratio, most):
    word = "met" if ratio <= most else "MISSED"
    return f"{word}: {name} is {round(ratio, 3):g}; the target is at most {most:.3g}"
