"""Looking things up in the user's own documents."""

import logging
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from earnest.core.errors import ToolError
from earnest.core.tool import Tool
from earnest.support.errors import UsageError
from earnest.support.expect import refuses_unknown_options
from earnest.support.similarity import embed, embeddings_installed, fuse, search_terms
from earnest.tools._knowledge.documents import documents_of
from earnest.tools._knowledge.gaps import report
from earnest.tools._knowledge.index import Index
from earnest.tools._knowledge.parsing import Parser
from earnest.tools._knowledge.references import with_references

if TYPE_CHECKING:
    from earnest.tools._knowledge.vectors import Vectors

MAX_QUERY = 2000
_CANDIDATES = 50


@refuses_unknown_options
def knowledge(
    source: str | os.PathLike[str] | Mapping[str, str],
    *,
    passages: int = 5,
    embeddings: bool | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> list[Tool]:
    """The `knowledge_lookup` tool, over a folder, a file, or a mapping of names to texts.

    It matches words, and meanings too if `embeddings` is True, or is None and the extra is installed.
    """
    if not isinstance(passages, int) or not 1 <= passages <= _CANDIDATES:
        raise UsageError(f"Ask knowledge for 1 to {_CANDIDATES} passages.")
    cache = Path(cache or user_cache_path("earnest") / "embeddings.db")
    scan, lock = documents_of(source), threading.Lock()
    index = Index(Parser(cache.with_name(".documents")))
    vectors = _vectors(embeddings, cache)
    index.update(scan())  # Now, as a folder of PDFs may take longer than a call is allowed.

    def knowledge_lookup(query: str) -> dict[str, Any]:
        """Search the user's documents. Gives the best passages and their sources."""
        if len(query) > MAX_QUERY or not search_terms(query):
            raise ToolError(f"Give a question or a few words to look for, up to {MAX_QUERY:,} characters.")
        with lock:
            gaps = index.update(scan())
            ranked, waiting = index.matching(query, _CANDIDATES), 0
            if vectors:
                waiting = vectors.update(index.passages)
                ranked = fuse(ranked, vectors.nearest(query, _CANDIDATES))
            ranked = with_references(ranked, index.passages, query)
            found = [index.passages[number] for number in ranked[:passages]]
        result: dict[str, Any] = {"count": len(found), "passages": [passage.shown() for passage in found]}
        result |= report(gaps, {passage.source for passage in found})
        if not index.passages:
            result["note"] = "There are no documents."
        elif not found:
            result["note"] = "Nothing matches. Try other words."
        elif waiting:
            result["note"] = f"Indexing is not finished: {waiting:,} passages were searched by words only."
            result.setdefault("notes", []).append(
                "Some passages were searched by words only, not by meaning."
            )
        return result

    description = None
    if any(passage.page for passage in index.passages.values()):
        description = f"{knowledge_lookup.__doc__} Cite one as (source, page N)."
    return [
        Tool(
            knowledge_lookup,
            "knowledge_lookup",
            description,
            effect="read",
            untrusted=True,
            has_notes=True,
            finds_passages=True,
        )
    ]


def _vectors(wanted: bool | None, cache: Path) -> "Vectors | None":
    """The index of meanings, if it is wanted. With None it is wanted only if it works."""
    is_unasked = wanted is None
    if not (wanted or (is_unasked and embeddings_installed())):
        return None
    try:
        embed([])  # Any download happens now, and not within a call's timeout.
    except UsageError as error:
        if wanted:
            raise
        logging.getLogger("earnest").warning("Documents will be searched by words only. %s", error)
        return None
    from earnest.tools._knowledge.vectors import Vectors

    return Vectors(cache)
