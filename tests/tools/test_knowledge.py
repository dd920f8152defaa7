import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest import ToolError, UsageError
from earnest.support.similarity import fuse, meaning_similarity
from earnest.tools import knowledge

POLICIES = {
    "refunds": "Refunds are paid within 14 days.",
    "shipping": "Parcels ship from Rotterdam in 2 days.",
    "pets": "Dogs are welcome at the office.",
}


def by_words(source, **options):
    [lookup] = knowledge(source, embeddings=False, **options)
    return lookup


def sources(result):
    return [passage["source"] for passage in result["passages"]]


def test_a_lookup_gives_passages_with_sources_and_a_count():
    lookup = by_words(POLICIES)
    assert (lookup.usage, lookup.effect) == ("knowledge_lookup(query: string)", "read")
    assert lookup("When is a refund paid?") == {
        "count": 1,
        "passages": [{"source": "refunds", "text": "Refunds are paid within 14 days."}],
    }


def test_the_best_passages_come_first_up_to_the_number_asked_for():
    assert sources(by_words(POLICIES)("days to ship a parcel")) == ["shipping", "refunds"]
    assert sources(by_words(POLICIES, passages=1)("days to ship a parcel")) == ["shipping"]


def test_no_match_differs_from_no_documents_and_from_a_lost_folder(tmp_path):
    assert by_words(POLICIES)("zebra") == {
        "count": 0,
        "passages": [],
        "note": "Nothing matches. Try other words.",
    }
    lookup = by_words(tmp_path)
    assert lookup("zebra")["note"] == "There are no documents."
    shutil.rmtree(tmp_path)
    with pytest.raises(ToolError, match="nothing was searched"):
        lookup("zebra")


def test_the_index_follows_a_folder_as_files_are_added_changed_and_removed(tmp_path):
    lookup, path = by_words(tmp_path), tmp_path / "team" / "note.md"
    assert sources(lookup("apple")) == []
    path.parent.mkdir()
    path.write_text("apple")
    assert sources(lookup("apple")) == ["team/note.md"]
    before = path.stat()
    path.write_text("lemon")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (sources(lookup("apple")), sources(lookup("lemon"))) == ([], ["team/note.md"])
    path.unlink()
    assert sources(lookup("lemon")) == []


def test_the_index_follows_a_mapping():
    documents = dict(POLICIES)
    lookup = by_words(documents)
    assert sources(lookup("dogs Rotterdam cats")) != []
    del documents["pets"]
    documents |= {"shipping": "By air.", "new": "Cats too."}
    assert sources(lookup("dogs Rotterdam cats")) == ["new"]


def test_files_that_cannot_be_read_are_reported(tmp_path):
    (tmp_path / "good.txt").write_text("apple")
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7 apple")
    with (tmp_path / "huge.txt").open("wb") as huge:
        huge.truncate(21 * 2**20)
    os.mkfifo(tmp_path / "pipe")
    result = by_words(tmp_path, cache=tmp_path / "vectors.db")("apple")
    assert sources(result) == ["good.txt"]
    assert (result["unread_count"], result["unread"]) == (
        2,
        {"huge.txt": "over 20 MB", "paper.pdf": "a damaged PDF"},
    )


def test_hidden_files_and_links_out_of_the_folder_are_not_read(tmp_path):
    inside, outside = tmp_path / "docs", tmp_path / "docs-private"
    for folder in (inside, outside):
        folder.mkdir()
    for path in (outside / "a.txt", inside / ".env", inside / "own.txt"):
        path.write_text("apple")
    for name, target in {
        "file": outside / "a.txt",
        "folder": outside,
        "cycle": inside,
        "self": "self",
    }.items():
        (inside / name).symlink_to(target)
    result = by_words(inside)("apple")
    assert sources(result) == ["own.txt"]
    assert result["unread"] == dict.fromkeys(["file", "folder"], "a link out of the folder")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_as_people_save_them(tmp_path, encoding):
    (tmp_path / "menu.html").write_bytes("<script>x</script><p>Café: 3 €</p>\r\n".encode(encoding))
    assert by_words(tmp_path)("cafe")["passages"] == [{"source": "menu.html", "text": "Café: 3 €"}]


def test_an_assumed_encoding_is_named_beside_its_passages(tmp_path):
    (tmp_path / "old.txt").write_bytes("Café noir".encode("cp1252"))
    (tmp_path / "new.txt").write_bytes("Café crème".encode())
    assert by_words(tmp_path)("cafe")["assumed_encodings"] == {"old.txt": "Windows-1252"}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("退款将在十四天内支付", "退款多久"),
        ("Возврат денег", "возврат"),
        ("पैसे वापसी नीति", "वापसी"),
        ("E_42 fault", "e_42"),
    ],
)
def test_other_scripts_and_identifiers_are_found(text, query):
    assert sources(by_words(POLICIES | {"it": text})(query)) == ["it"]


def test_a_long_document_is_cut_at_headings_and_loses_no_word():
    sections = [f"# Part {n}\n\n" + f"Common fact {n}. " * (40 if n else 200) for n in range(5)]
    passages = by_words({"book": "\n".join(sections)}, passages=50)("common")["passages"]
    texts = [passage["text"] for passage in passages]
    assert max(map(len, texts)) <= 900
    assert sections[3].strip() in texts
    assert sorted(" ".join(texts).split()) == sorted(" ".join(sections).split())


@given(
    st.text()
    | st.lists(st.sampled_from(['"', "*", " NOT ", "NEAR(", "text:", "-", "\0", "\ud800"])).map("".join)
)
def test_any_text_is_only_text_as_a_query_or_a_document(text):
    assert "pets" in sources(by_words(POLICIES | {f"odd{text}": text})(f"dogs {text}"))


def test_lookups_may_run_together():
    with ThreadPoolExecutor(8) as pool:
        assert [*map(sources, pool.map(by_words(POLICIES), ["dog"] * 32))] == [["pets"]] * 32


def test_bad_input_names_the_fix(tmp_path):
    with pytest.raises(UsageError, match="is not a folder"):
        by_words(tmp_path / "missing")
    for query in ("?!", "dog " * 1000):
        with pytest.raises(ToolError, match="a few words"):
            by_words(POLICIES)(query)


@pytest.mark.slow
def test_without_the_embedding_model_it_says_so_once_and_matches_words(tmp_path):
    script = """
from earnest.tools import knowledge
[lookup] = knowledge({"pets": "Dogs are welcome."})
print(lookup("dog")["count"], lookup("cat")["count"])
knowledge({}, embeddings=True)
"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True)
    assert done.stdout == "1 0\n"
    assert done.stderr.count("searched by words only") == 1
    assert "UsageError: The embedding model" in done.stderr


def test_fusion_favours_what_both_rankings_hold():
    assert fuse(["a", "b", "c"], ["d", "c"]) == ["c", "a", "d", "b"]


@pytest.mark.heavy
def test_the_hybrid_index_matches_meanings_and_follows_changes(tmp_path):
    documents, cache = dict(POLICIES), tmp_path / "vectors.db"
    [lookup] = knowledge(documents, embeddings=True, cache=cache)
    assert sources(by_words(documents)("May I bring my puppy?")) == []
    assert sources(lookup("May I bring my puppy?")) == ["pets"]
    assert sources(lookup("quantum chromodynamics")) == []
    del documents["pets"]
    assert sources(lookup("May I bring my puppy?")) == []
    with closing(sqlite3.connect(cache)) as db:
        assert db.execute("SELECT count(*) FROM vectors").fetchone() == (3,)
    assert b"Dogs" not in cache.read_bytes()
    for state in ("warm", "damaged"):
        [again] = knowledge(POLICIES, embeddings=True, cache=cache)
        assert sources(again("May I bring my puppy?")) == ["pets"], state
        cache.write_text("not a database" * 100)


@pytest.mark.heavy
def test_a_paraphrase_is_nearer_than_another_subject():
    assert meaning_similarity("refund an order", "give back the money for a purchase") > 0.5
    assert meaning_similarity("refund an order", "the weather in Paris") < 0.2
