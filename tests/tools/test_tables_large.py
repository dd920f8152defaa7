"""A large file is read by the same rules as a small one, and only once."""

import os
import shutil
import stat

import pytest

from earnest.tools._tables import bulk, cache, reading, suspects
from tests.support.tables import opened, saved, where

pytestmark = pytest.mark.sweep
HEADER = "day,shop,n,note\n"
HALF = "".join(f"2024-01-{n % 28 + 1:02},shop {n % 7},{n % 97}.5,{'x' * 60}\n" for n in range(3000))
SUM = 2 * sum(n % 97 + 0.5 for n in range(3000))
CLEAN = HEADER + HALF + HALF


@pytest.fixture(autouse=True)
def lower_limits(monkeypatch, tmp_path):
    """Files of 6,000 rows are treated as those of millions are."""
    monkeypatch.setattr(bulk, "MIN_BYTES", 300_000)
    monkeypatch.setattr(cache, "MIN_BYTES", 300_000)
    monkeypatch.setattr(suspects, "ALL_SEARCHED", 5000)
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / "cache")


def entries(folder):
    return list((folder / "cache" / "tables").iterdir())


def amid(rows):
    return HEADER + HALF + rows + HALF


def everything(kit):
    return [
        kit.describe_table(),
        kit.breakdown("n", "sum", group_by="shop"),
        kit.find_rows(where(("note", "!=", "x" * 60))),
        kit.query("SELECT count(*), count(day), sum(n), count(DISTINCT shop) FROM sales"),
    ]


REGULAR = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales,,,\n\n" + CLEAN + "\n\n",
    "not a number": amid("2024-01-01,a,nan,y\n"),
    "short year": amid("0024-01-01,a,1,y\n"),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("2024-01-", "2024/01/"),
    "footer": CLEAN + f",Total,{SUM},\n\nSource: till, 2023\n",
    "odd cells": amid(
        '2024-02-30,a,nan,\n 2024-03-01 , Cafe\u0301\xa0,"1,200",y\n1 Mar 2024,"",１２,""\n,b,,z\n'
    ),
    "cell of two lines": amid('2024-01-01,a,1,"one\n\ntwo"\n2024-01-01,a,n/a,\n'),
    "total amid": amid(f",Total,{SUM / 2},\n"),
}
IRREGULAR = {
    "title of two lines": '"Sales,\nall",,,\n' + CLEAN,
    "repeated header": amid(HEADER),
    "empty rows": amid("\n,,,\n"),
    "short row": amid("2024-01-01,a\n"),
    "long row": amid("2024-01-01,a,1,b,c\n"),
    "second table": amid("\nfrom,person,age,town\n"),
    "backslashes": amid('2024-01-01,a,1,"3\\" pipe"\n'),
    "late accent": amid("2024-01-01,Café,1,y\n").encode("cp1252"),
    "spaced quotes": amid('2024-01-01, "a",1, "b, c"\n'),
    "padded quotes": CLEAN.replace(",shop 1,", ',  "shop 1",'),
}


@pytest.mark.parametrize("form", [*REGULAR, *IRREGULAR])
def test_the_quick_reader_gives_what_the_careful_one_does(tmp_path, monkeypatch, form):
    content = (REGULAR | IRREGULAR)[form]
    with monkeypatch.context() as patch:
        if form in REGULAR:
            patch.delattr(reading.csv, "writer")  # Only the careful reader needs it.
        quick = everything(saved(tmp_path, content, cache=False))
    monkeypatch.setattr(bulk, "MIN_BYTES", 10**9)
    assert quick == everything(saved(tmp_path, content, cache=False))


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        CLEAN + f"2024-01-31,Total sales,{SUM},all\n",
        CLEAN + f",Jumla,{SUM},\n",
        HEADER + f",Jumla,{SUM},\n" + HALF + HALF,
        amid(f",Subtotal,{SUM / 2},\n"),
        (HEADER + (HALF + f"2024-01-31,Jumla,{SUM / 2},y\n") * 2).replace("2024-01-", "d"),
    ],
    ids=range(5),
)
def test_totals_are_found_in_a_large_table(tmp_path, content):
    result = saved(tmp_path, content).aggregate("n", "sum")
    assert (result["value"], result["rows"]) == (SUM, 6000)


def test_a_sparse_column_gets_its_kind(tmp_path):
    content = amid("2024-01-01,a,1,5\n" * 2).replace("x" * 60, "").replace("shop ", "s" * 60)
    assert saved(tmp_path, content).aggregate("note", "sum")["value"] == 10


def test_a_file_is_parsed_once_into_a_private_folder(tmp_path, monkeypatch):
    first = everything(saved(tmp_path, CLEAN + "Source: till\n"))
    monkeypatch.delattr(cache, "read")
    assert everything(opened(tmp_path / "sales.csv")) == first
    assert stat.S_IMODE((tmp_path / "cache" / "tables").stat().st_mode) == 0o700


def test_a_change_that_keeps_the_size_and_the_date_is_seen(tmp_path):
    path = tmp_path / "sales.csv"
    saved(tmp_path, amid("2024-01-01,a,1,y\n"))
    before = path.stat()
    path.write_text(amid("2024-01-01,a,9,y\n"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert opened(path).aggregate("n", "sum")["value"] == SUM + 9
    assert len(entries(tmp_path)) == 1


@pytest.mark.slow
def test_other_options_get_their_own_copy(tmp_path):
    saved(tmp_path, CLEAN + f",Total,{SUM},\n")
    assert opened(tmp_path / "sales.csv", keep_totals=True).aggregate("n", "sum")["value"] == 2 * SUM


@pytest.mark.slow
def test_a_lost_or_damaged_copy_is_made_again(tmp_path):
    kit = saved(tmp_path, CLEAN)
    shutil.rmtree(tmp_path / "cache")
    assert kit.aggregate("n", "sum")["value"] == SUM
    (entries(tmp_path)[0] / "0.parquet").write_bytes(b"PAR1")
    assert opened(tmp_path / "sales.csv").aggregate("n", "sum")["value"] == SUM


@pytest.mark.slow
@pytest.mark.parametrize(("room", "kept"), [(1.5, 1), (0.5, 0)])
def test_the_cache_keeps_to_its_size(tmp_path, monkeypatch, room, kept):
    saved(tmp_path, CLEAN, "first.csv")
    size = (entries(tmp_path)[0] / "0.parquet").stat().st_size
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setattr(cache, "MAX_BYTES", room * size)
    for name in ("a.csv", "b.csv"):
        assert saved(tmp_path, CLEAN, name).aggregate("n", "sum")["value"] == SUM
    assert len(entries(tmp_path)) == kept


def test_a_file_is_read_where_there_can_be_no_cache(tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert saved(tmp_path, CLEAN).aggregate("n", "sum")["value"] == SUM


@pytest.mark.slow
@pytest.mark.parametrize(("width", "rows"), [(600, 2), (100, 2000)])
def test_a_wide_table_keeps_within_duckdbs_memory(tmp_path, width, rows):
    header, row = ",".join(f"q{n}" for n in range(width)), ",".join(["2"] * width)
    kit = saved(tmp_path, "\n".join([header, *[row] * rows]))
    assert kit.query(f"SELECT sum(q0 + q{width - 1}) FROM sales")["value"] == 4 * rows
