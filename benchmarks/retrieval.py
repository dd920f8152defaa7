"""Paragraph recall at 5 of `knowledge` on a subset of HotpotQA, with all questions' paragraphs in one index.

Usage: python benchmarks/retrieval.py DATA_FOLDER
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from harness import read_lines
from hotpotqa import paragraphs_of

from earnest.tools import knowledge


def measure(questions: list[dict], paragraphs: dict[str, str], embeddings: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        [lookup] = knowledge(paragraphs, passages=5, embeddings=embeddings, cache=Path(folder, "vectors.db"))
        while "Indexing" in lookup(questions[0]["question"]).get("note", ""):
            pass
        indexing = time.perf_counter() - started
        recalls, seconds = [], []
        for question in questions:
            started = time.perf_counter()
            found = {passage["source"] for passage in lookup(question["question"])["passages"]}
            seconds.append(time.perf_counter() - started)
            needed = set(question["supporting_facts"]["title"])
            recalls.append(len(needed & found) / len(needed))
    return (
        f"recall at 5 {mean(recalls):.2f}; all needed paragraphs for {recalls.count(1)} of {len(questions)}; "
        f"indexing {indexing:.2f} s; median lookup {median(seconds) * 1000:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds hotpotqa.jsonl")
    questions = read_lines(parser.parse_args().data / "hotpotqa.jsonl")
    paragraphs = paragraphs_of(questions)
    print(f"{len(questions)} questions, {len(paragraphs)} paragraphs")
    print("FTS5:  ", measure(questions, paragraphs, embeddings=False))
    print("hybrid:", measure(questions, paragraphs, embeddings=True))


if __name__ == "__main__":
    main()
