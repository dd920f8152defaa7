"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, fence):
    return re.findall(rf"^```{fence}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@each_page
def test_a_pages_examples_run_in_order(page, tmp_path):
    for block in blocks(page, "python no-run"):
        compile(block, page.name, "exec")
    if code := "\n".join(blocks(page, "python")):
        (tmp_path / "page.py").write_text(code)
        done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@each_page
def test_a_pages_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.heavy
def test_the_migration_guide_runs_with_the_peers_own_libraries(tmp_path):
    """They are installed apart, at the versions that the benchmarks pin, so that no other test loads them."""
    pins = "".join(
        (ROOT / "benchmarks/peers" / name).read_text() for name in ("pydantic_ai.txt", "langgraph.txt")
    )
    wanted = re.findall(
        r"^(pydantic|pydantic-ai-slim|langgraph|langchain)(?:\[.*\])?(==.*)", pins, re.MULTILINE
    )
    peers = tmp_path / "peers"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", peers]
    subprocess.run([*install, *{name + version for name, version in wanted}], check=True)

    (tmp_path / "page.py").write_text(
        "\n".join(blocks(ROOT / "docs/guides/migrating.md", "python(?: peer)?"))
    )
    path = os.pathsep.join([str(peers), str(ROOT / "src")])
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
