"""The flags that describe an agent. They are stored with the run, so that its id is enough to resume it."""

import dataclasses
import importlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import click

from earnest import tools as builtin
from earnest.agent import Agent
from earnest.cli.loading import load_agent, load_tools
from earnest.core.limits import Limits
from earnest.core.model import Model
from earnest.core.tool import Tool
from earnest.memory import Memory
from earnest.models import connect
from earnest.plan.plan import Plan
from earnest.run.settings import Refine
from earnest.support.database_urls import without_password
from earnest.support.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
LAUNCH_LABEL = "earnest.launch"
_OF_THE_MODEL = ("base_url", "tool_mode", "context", "price", "reasoning")
_NEEDS = {
    "table_option": ("data",),
    "database_table": ("database",),
    "chart": ("data", "database"),
    "trust": ("mcp",),
    "read_only": ("workspace",),
    "allow_private": ("fetch", "allow_host"),
}
_OWN_TO_A_RUN = ("agent", "store", "scope")


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


store_flag = click.option(
    "--store", metavar="S", help="A SQLite path or postgresql:// URL. Default: $EARNEST_STORE."
)
store_flags = together(
    store_flag,
    click.option("--scope", metavar="NAME", help="The tenant whose runs these are."),
)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
database_flag = click.option(
    "--database", metavar="URL", help="A database to query: sqlite:///shop.db or postgresql://..."
)
limit_flags = together(
    click.option("--steps", type=int, help="The most steps. Default: 20."),
    click.option("--tokens", type=int, help="The most tokens. Default: 500,000."),
    click.option("--usd", type=float, help="The most dollars. Default: 1, if priced."),
    click.option("--seconds", type=float, help="The most seconds. Default: 600."),
)
server_flags = together(
    click.option("--base-url", metavar="URL", help="The model's server."),
    click.option("--tool-mode", type=click.Choice(["native", "json"]), help="How the model calls tools."),
    click.option("--context", type=int, metavar="TOKENS", help="The model's window."),
    click.option("--price", type=(float, float), metavar="IN OUT", help="Dollars per million tokens."),
    click.option(
        "--reasoning", type=click.Choice(["off", "low", "medium", "high"]), help="How much it reasons."
    ),
)
agent_flags = together(
    click.option(
        "--model", "-m", multiple=True, help="Repeat it for fallbacks. Default: $EARNEST_MODEL, or local."
    ),
    server_flags,
    click.option("--agent", metavar="MODULE:NAME", help="Your own Agent, in place of the other flags."),
    click.option(
        "--action",
        type=click.Choice(["auto", "calls", "program"]),
        help="Whether the model makes calls or writes programs. Default: programs on the local model.",
    ),
    click.option("--instructions", default="", help="Standing instructions for the model."),
    click.option(
        "--tools", multiple=True, metavar="FILE", help="A Python file; its public functions are tools."
    ),
    click.option(
        "--data",
        multiple=True,
        metavar="PATH",
        help="A table (CSV, JSON, Parquet, Excel, ods) or a folder of them.",
    ),
    click.option(
        "--table-option", multiple=True, metavar="NAME=VALUE", help="How to read it, as in decimal=,"
    ),
    database_flag,
    click.option("--database-table", multiple=True, metavar="NAME", help="Offer only these of its tables."),
    click.option("--chart", is_flag=True, help="Draw a query's rows, in the file that --out saves."),
    click.option("--calculator", is_flag=True, help="Give it a calculator."),
    click.option("--ask", is_flag=True, help="Let it ask you questions."),
    click.option("--workspace", metavar="FOLDER", help="Let it read, edit and run code there."),
    click.option("--read-only", is_flag=True, help="It may not change the workspace."),
    click.option("--allow-unsandboxed", is_flag=True, help="Run commands unasked where there is no sandbox."),
    click.option("--knowledge", metavar="PATH", help="Let it look things up in this folder or document."),
    click.option(
        "--search", type=click.Choice(["searxng", "brave", "tavily"]), help="Let it search the web."
    ),
    click.option("--fetch", is_flag=True, help="Let it read web pages."),
    click.option("--allow-host", multiple=True, metavar="HOST", help="Fetch from these hosts only."),
    click.option("--allow-private", is_flag=True, help="Let it fetch from private addresses."),
    click.option("--mcp", metavar="FILE", help="An mcpServers JSON file, whose tools it gets."),
    click.option(
        "--trust", multiple=True, metavar="SERVER", help="Believe this MCP server's read-only hints."
    ),
    click.option("--preset", type=click.Choice(["cheap", "interactive", "accurate"])),
    click.option(
        "--reflect", type=click.Choice(["rules", "trouble", "always"]), help="When the critic speaks."
    ),
    click.option("--critic", metavar="MODEL", help="The model that reflects."),
    click.option("--plan", is_flag=True, help="Plan before the first call."),
    click.option("--planner", metavar="MODEL", help="The model that plans."),
    click.option("--plan-file", metavar="FILE", help="Run your own plan."),
    click.option("--refine", multiple=True, metavar="CRITERION", help="Revise the answer against this."),
    click.option("--rounds", type=int, help="The most revisions. Default: 3."),
    click.option(
        "--evidence",
        type=click.Choice(["full", "figures", "warn", "off"]),
        help="What an answer must rest on.",
    ),
    click.option("--memory", is_flag=True, help="Learn from this run, and recall earlier ones."),
    limit_flags,
    store_flags,
)


def named_values(texts: Iterable[str], flag: str) -> dict[str, Any]:
    """NAME=VALUE pairs. A value that JSON would write the same way, such as 3 or true, is read as JSON."""
    values: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or not name.isidentifier():
            raise UsageError(f"{flag} is {text!r}; write it as NAME=VALUE.")
        values[name] = value
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            if json.dumps(parsed, allow_nan=False) == value:
                values[name] = parsed
    return values


def take_limits(flags: dict[str, Any]) -> Limits:
    given = {name: flags.pop(name, None) for name in Limits.model_fields}
    return Limits(**{name: cap for name, cap in given.items() if cap is not None})


@dataclass(frozen=True)
class Launch:
    """`flags` are those of `agent_flags`, less the limits. A command may add its own, for its `builder`."""

    flags: dict[str, Any]
    builder: str = ""
    """`module:function` in this package, which makes the Agent from a Launch in place of `agent`."""
    directory: str = field(default_factory=os.getcwd)

    @classmethod
    def stored(cls, labels: dict[str, Any], **overrides: Any) -> "Launch | None":
        """The launch in a run's labels, if the command line started it, with these flags in place of its."""
        stored = labels.get(LAUNCH_LABEL)
        if not stored:
            return None
        given = _given(overrides)
        flags = {} if "agent" in given else dict(stored["flags"])  # An agent brings its own settings.
        if "model" in given and list(given["model"])[:1] != flags.get("model", [])[:1]:
            # What described the old model must not be applied, nor its server sent the new one's key.
            flags = {name: value for name, value in flags.items() if name not in _OF_THE_MODEL}
        return cls(flags | given, stored["builder"], stored["directory"])

    @property
    def labels(self) -> dict[str, Any]:
        """No password is kept. The store is left out whole, as whoever resumes has already found it."""
        kept = _given(self.flags)
        kept.pop("store", None)
        if "database" in kept:
            kept["database"] = without_password(kept["database"])
        if "agent" not in kept:
            kept.setdefault("model", self._model_names())
        return {LAUNCH_LABEL: dataclasses.asdict(self) | {"flags": kept}}

    def build(self) -> Agent:
        if not self.builder:
            return self.agent()
        module, _, function = self.builder.partition(":")
        agent: Agent = getattr(importlib.import_module(f"earnest.cli.{module}"), function)(self)
        return agent

    def agent(self, *more_tools: Any, **settings: Any) -> Agent:
        """The agent that the flags describe, with the tools that they give it and no others."""
        get = self.flags.get
        for flag, needed in _NEEDS.items():
            if get(flag) and not any(map(get, needed)):
                raise UsageError(f"--{flag.replace('_', '-')} does nothing by itself; add --{needed[0]}.")
        if get("agent"):
            return self._own_agent(self.flags["agent"])
        described = {
            "instructions": get("instructions") or None,
            "action": get("action"),
            "preset": get("preset"),
            "reflect": get("reflect"),
            "critic": get("critic") and self._connect(self.flags["critic"]),
            "planner": get("planner") and self._connect(self.flags["planner"]),
            "plan": self._plan(),
            "refine": self._refine(),
            "evidence": get("evidence"),
            "memory": Memory() if get("memory") else None,
            "store": get("store"),
        }
        settings |= {name: value for name, value in described.items() if value is not None}
        return Agent(
            [self._connect(name) for name in self._model_names()], [*self._tools(), *more_tools], **settings
        )

    def _plan(self) -> Plan | bool | None:
        if self.flags.get("plan_file"):
            return _read_plan(self.flags["plan_file"])
        return self.flags.get("plan") or None

    def _refine(self) -> Refine | None:
        criteria, rounds = self.flags.get("refine"), self.flags.get("rounds")
        if criteria:
            return Refine(list(criteria), rounds)
        if rounds is not None:
            return Refine(rounds=rounds)
        return None

    def _own_agent(self, reference: str) -> Agent:
        known = {parameter.name for parameter in _parameters()} - set(_OWN_TO_A_RUN)
        extra = [name for name in _given(self.flags) if name in known]
        if extra:
            raise UsageError(f"--agent brings its own settings; drop --{extra[0].replace('_', '-')}.")
        return load_agent(reference, self.flags.get("store"))

    def _model_names(self) -> list[str]:
        return list(self.flags.get("model") or [os.environ.get("EARNEST_MODEL") or "local"])

    def _connect(self, name: str) -> Model:
        """The server's flags are for the first model, and for others with its prefix."""
        first = self._model_names()[0]
        if name.partition(":")[0] != first.partition(":")[0]:
            return connect(name)
        own = _OF_THE_MODEL if name == first else ("base_url", "tool_mode")
        given: dict[str, Any] = {key: self.flags[key] for key in own if self.flags.get(key) is not None}
        if "price" in given:
            given["price"] = tuple(given["price"])
        return connect(name, **given)

    def _data_tools(self) -> list[Tool]:
        get = self.flags.get
        tools = []
        if get("data"):
            options = named_values(get("table_option") or (), "--table-option")
            tools += builtin.tables(*self.flags["data"], **options)
        if get("database"):
            name = "query_database" if get("data") else "query"
            tools += builtin.database(self.flags["database"], tables=get("database_table") or None, name=name)
        if get("chart"):
            tools += builtin.chart(tools)
        return tools

    def _tools(self) -> list[Any]:
        get = self.flags.get
        tools: list[Any] = [load_tools(path) for path in get("tools") or ()]
        tools += self._data_tools()
        if get("calculator"):
            tools.append(builtin.calculator)
        if get("ask"):
            tools.append(builtin.ask_user)
        if get("workspace"):
            root = self.flags["workspace"]
            unsandboxed = bool(get("allow_unsandboxed"))
            tools.append(
                builtin.workspace(root, read_only=bool(get("read_only")), allow_unsandboxed=unsandboxed)
            )
        if get("knowledge"):
            tools.append(builtin.knowledge(self.flags["knowledge"]))
        if get("search"):
            tools.append(builtin.web_search(self.flags["search"]))
        if get("fetch") or get("allow_host"):
            tools.append(
                builtin.fetch_url(get("allow_host") or None, allow_private=bool(get("allow_private")))
            )
        if get("mcp"):
            tools.append(builtin.mcp(self.flags["mcp"], trust=get("trust") or False))
        return tools


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    """Those that were on the command line. Zero is a value, as in `--rounds 0`."""
    return {name: value for name, value in flags.items() if value or type(value) is int}


def _parameters() -> list[click.Parameter]:
    return click.command()(agent_flags(lambda: None)).params


def _read_plan(path: str) -> Plan:
    try:
        return Plan.parse(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(
            f"The plan {path} cannot be read ({error}); give the path of a UTF-8 text file."
        ) from error
