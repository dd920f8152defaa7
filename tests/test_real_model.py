"""The main job, end to end, on the embedded model."""

import csv
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.support.documents import NEW_PAGE, pdf

ROOT = Path(__file__).parent.parent
pytestmark = [pytest.mark.heavy, pytest.mark.real_model]


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=900)


def test_the_readme_question_is_answered_with_its_evidence():
    revenue = Counter()
    with (ROOT / "examples/sales.csv").open() as file:
        for row in csv.DictReader(file):
            revenue[row["region"]] += int(row["revenue"])
    question = "How much more revenue did North make than South?"
    assert question in (ROOT / "README.md").read_text()
    done = run("-m", "earnest", "run", question, "--data", "examples/sales.csv", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert "revenue" in result["evidence"][str(revenue["North"] - revenue["South"])]["via"]


def test_a_question_about_a_pdf_is_answered_with_its_page(tmp_path):
    (tmp_path / "terms.pdf").write_bytes(pdf("Welcome.", NEW_PAGE, "Refunds are paid within 14 days."))
    done = run("-m", "earnest", "run", "How long do refunds take?", "--knowledge", str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert "14 days" in done.stdout
    assert "terms.pdf, page 2" in done.stdout


def test_two_look_ups_and_a_product_give_the_orders_total():
    done = run("examples/order_total.py")
    assert re.search(r"\b414\b.*\n\nanswered: ", done.stdout), done.stdout + done.stderr


def test_an_outage_is_given_up_on():
    done = run("examples/outage.py")
    assert "503" in done.stdout and "\ngave_up: " in done.stdout, done.stdout + done.stderr


def test_the_critic_heals_a_renamed_column(tmp_path):
    done = run("examples/market_report", "--rename", "eod_close", "--out", str(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "eod_close" in next(tmp_path.glob("*.md")).read_text()
