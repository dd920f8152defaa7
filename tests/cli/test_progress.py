"""Long work says how far it has come."""

import time
from itertools import count

from earnest.cli import main
from earnest.support.progress import tracked


def test_quick_work_says_nothing(capsys):
    main.callback()
    assert list(tracked("abc", "Reading")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


def test_long_work_is_reported_on_stderr_every_few_seconds(capsys, monkeypatch):
    main.callback()
    seconds = count()
    monkeypatch.setattr(time, "monotonic", lambda: next(seconds))
    assert list(tracked("abcde", "Reading")) == list("abcde")
    assert capsys.readouterr() == ("", "Reading: 1 of 5\nReading: 3 of 5\n")
