"""The main job, end to end, on the embedded model."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.heavy


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=900)


def test_the_readme_question_is_answered_with_its_evidence():
    with (ROOT / "examples/sales.csv").open() as file:
        total = sum(float(row["revenue"]) for row in csv.DictReader(file))
    done = run("-m", "earnest", "run", "What is the total revenue?", "--data", "examples/sales.csv", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["findings"][-1]["result"]["value"] == pytest.approx(total)
    assert any("revenue" in claim["via"] for claim in result["evidence"].values())


def test_the_critic_heals_a_renamed_column(tmp_path):
    done = run("examples/market_report", "--rename", "eod_close", "--out", str(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "eod_close" in next(tmp_path.glob("*.md")).read_text()
