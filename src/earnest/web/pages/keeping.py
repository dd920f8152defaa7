"""Saving a run as a test: a recording to replay, and a case to evaluate."""

import json
from collections.abc import Iterable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from earnest.export.recording import Recording
from earnest.support.errors import UsageError
from earnest.web import saving
from earnest.web.site import Site, run_id_in
from earnest.web.story import Story


def save(site: Site, request: Request) -> Response:
    story = _ended(site, request)
    stem, cautions = saving.file_name(story.summary.run_id), list(saving.cautions(story))
    return site.page(
        request, "save", story=story, stem=stem, expected=saving.expected(story), cautions=cautions
    )


def recording(site: Site, request: Request) -> Response:
    run_id = _ended(site, request).summary.run_id
    lines = Recording.from_journal(site.journal, run_id, site.scope).lines(whole=True)
    return _download(f"{saving.file_name(run_id)}.jsonl", lines)


def case(site: Site, request: Request) -> Response:
    story, asked = _ended(site, request), request.query_params
    line = saving.case_of(story, asked.get("expect", ""), impossible="impossible" in asked)
    return _download(f"{saving.file_name(story.summary.run_id)}.case.jsonl", [line])


def _ended(site: Site, request: Request) -> Story:
    story = site.story(run_id_in(request))
    if not story.state.ended:
        raise UsageError(f"Run {story.summary.run_id} has not ended; save it once it has.")
    return story


def _download(name: str, lines: Iterable[Any]) -> Response:
    text = "".join(f"{json.dumps(line)}\n" for line in lines)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text, media_type="application/jsonl", headers=headers)
