"""The journal in a browser: the pages of `earnest ui`, and one run as a page that stands alone."""

from earnest.journal import Journal
from earnest.web.render import standalone
from earnest.web.story import read_story

__all__ = ["page"]


def page(journal: Journal, run_id: str, *, scope: str | None = None) -> str:
    """A run as one HTML document that loads nothing else, and that has no way to decide on the run."""
    return standalone(read_story(journal, run_id, scope))
