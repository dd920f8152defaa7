"""Built-in tools. Each family is imported on first use, since some need an extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from earnest.support.errors import choices

if TYPE_CHECKING:
    from earnest.run.builtins import ask_user as ask_user
    from earnest.tools._calculator import calculator as calculator
    from earnest.tools._chart import chart as chart
    from earnest.tools._database import database as database
    from earnest.tools._knowledge import knowledge as knowledge
    from earnest.tools._mcp import mcp as mcp
    from earnest.tools._skills import skills as skills
    from earnest.tools._tables import tables as tables
    from earnest.tools._web import fetch_url as fetch_url
    from earnest.tools._web import web_search as web_search
    from earnest.tools.coding import CommandCheck as CommandCheck
    from earnest.tools.coding import workspace as workspace

_HOMES = {
    "CommandCheck": "earnest.tools.coding",
    "ask_user": "earnest.run.builtins",
    "calculator": "earnest.tools._calculator",
    "chart": "earnest.tools._chart",
    "database": "earnest.tools._database",
    "fetch_url": "earnest.tools._web",
    "knowledge": "earnest.tools._knowledge",
    "mcp": "earnest.tools._mcp",
    "skills": "earnest.tools._skills",
    "tables": "earnest.tools._tables",
    "web_search": "earnest.tools._web",
    "workspace": "earnest.tools.coding",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"earnest.tools has no {name}; it has {choices(name, _HOMES)}.")
    return getattr(import_module(_HOMES[name]), name)
