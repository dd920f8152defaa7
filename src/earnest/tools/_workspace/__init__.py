"""Tools for working on a folder of code, and a check that judges the work."""

from earnest.tools._workspace.check import CommandCheck
from earnest.tools._workspace.sandbox import sandbox_problem
from earnest.tools._workspace.tools import workspace

__all__ = ["CommandCheck", "sandbox_problem", "workspace"]
