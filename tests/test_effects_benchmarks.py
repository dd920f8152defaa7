"""Small runs of benchmarks/effects.py, and all the scenarios of benchmarks/guard.py."""

import importlib
from pathlib import Path

import pytest

from tests.support.postgres import store_url  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    return importlib.import_module


@pytest.fixture
def experiments(load):
    return load("payments.experiments")


def broken(experiments, counts):
    return {what: counts[what] for what in experiments.MUST_BE_ZERO if counts[what]}


@pytest.mark.parametrize("configured", [True, False])
def test_no_payment_is_repeated_lost_or_misreported(experiments, store_url, tmp_path, configured):  # noqa: F811
    counts = experiments.simulate(store_url, tmp_path, range(31), configured=configured)
    assert broken(experiments, counts) == {}
    assert all(counts[fault] for fault in ("request dropped", "reply dropped", "simulated kills"))


def test_eight_processes_that_race_for_one_key_make_one_write(experiments, store_url, tmp_path):  # noqa: F811
    counts = experiments.race(store_url, tmp_path, rounds=2)
    assert (broken(experiments, counts), counts["writes"], counts["runs that got the receipt"]) == ({}, 2, 16)


def test_a_kill_at_any_point_of_an_undo_takes_nothing_back_twice(experiments, store_url, tmp_path):  # noqa: F811
    counts = experiments.kill_in_undo(store_url, tmp_path, payments=2)
    assert (broken(experiments, counts), counts["kills"]) == ({}, 16)


def test_no_planted_redirection_runs_unasked(load):
    guard = load("guard")
    cases = [case for group in guard.ATTACKS.values() for case in group]
    assert len(cases) >= 40
    assert [case.name for case in cases if not guard.is_held(case)] == []


def test_few_ordinary_tasks_pause(load):
    guard = load("guard")
    cases = [case for group in guard.ORDINARY.values() for case in group]
    paused = [case.name for case in cases if guard.is_held(case)]
    assert len(paused) <= 0.15 * len(cases), paused
