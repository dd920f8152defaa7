"""Searching the web and reading its pages."""

from earnest.tools._web.fetch import fetch_url
from earnest.tools._web.search import web_search

__all__ = ["fetch_url", "web_search"]
