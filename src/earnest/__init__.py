"""Tool-using LLM agents that solve what they can, say so when they cannot, and always stop."""

from earnest.core.context import Context
from earnest.core.errors import ToolError, UsageError
from earnest.core.files import File
from earnest.core.limits import Limits
from earnest.core.result import Result
from earnest.core.tool import tool

__all__ = ["Context", "File", "Limits", "Result", "ToolError", "UsageError", "tool"]
