"""Driving a store directly, from this process or another."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from earnest import UsageError
from earnest.core.store import Row, RunKey, RunSummary
from earnest.stores import open_store

KEY = RunKey("", "r1")
PRELUDE = """
import os, signal, sys, time
from earnest.core.store import *
from earnest.stores import open_store
store, key = open_store(sys.argv[1]), RunKey("", "r1")
line = RunSummary(run_id="r1", task="t", status="running", started=1, updated=1)
"""


def append(store, lease, *bodies, first=1, blobs=None, **fields):
    fields = {"task": "t", "status": "running", "started": 1, "updated": 1} | fields
    summary = RunSummary(run_id=lease.key.run_id, scope=lease.key.scope or None, **fields)
    rows = [Row(seq, "noted", body) for seq, body in enumerate(bodies, first)]
    store.append(lease, rows, blobs or {}, summary, sync=False)


def add_run(store, run_id, scope="", status="answered", **fields):
    lease = store.claim(RunKey(scope, run_id))
    append(store, lease, "{}", status=status, **fields)
    store.release(lease)


def ids(runs):
    return [run.run_id for run in runs]


def let_leases_lapse(store):
    with store.transaction() as db:
        db.execute("UPDATE earnest_runs SET expires = expires - 11")


@contextmanager
def process(script, *arguments):
    command = [sys.executable, "-c", PRELUDE + script, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def refusal(where):
    with pytest.raises(UsageError) as caught:
        open_store(where)
    assert "\n" not in str(caught.value)
    return str(caught.value)
