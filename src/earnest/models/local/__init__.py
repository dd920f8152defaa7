"""The embedded model: llama.cpp inside this process."""

from earnest.models.local.model import LocalModel

__all__ = ["LocalModel"]
