"""Two-hop questions through `knowledge`, on a subset of HotpotQA with all paragraphs in one index.

python benchmarks/hotpotqa.py DATA tuning|held_out [--closed-book] [--model local]

An answer is right if it holds the published one, with case, articles and punctuation ignored; a yes or no
must be its first word. That is looser than HotpotQA's exact match, since agents answer in sentences,
so questions that hold their own answer are left out.
"""

import argparse
import re
from pathlib import Path

from harness import add_arguments, read_lines, results

from earnest import Agent, Limits, connect
from earnest.tools import knowledge

HELD_OUT = 25


def paragraphs_of(questions):
    return {
        title: "".join(sentences)
        for question in questions
        for title, sentences in zip(
            question["context"]["title"], question["context"]["sentences"], strict=True
        )
    }


def words(text):
    return " ".join(word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the"))


def is_right(answer, truth):
    if truth in ("yes", "no"):
        return words(answer).split()[:1] == [truth]
    return f" {words(truth)} " in f" {words(answer)} "


def uncited(answer, titles):
    """A cited title may hold the published answer, which the model did not give."""
    for title in titles:
        answer = answer.replace(f" ({title})", "")
    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds hotpotqa.jsonl")
    parser.add_argument("half", choices=["tuning", "held_out"], help=f"the last {HELD_OUT} are held out")
    parser.add_argument("--closed-book", action="store_true", help="ask the same model with no tool")
    options = add_arguments(parser)
    questions = read_lines(options.data / "hotpotqa.jsonl")
    fair = [row for row in questions if not is_right(row["question"], row["answer"])]
    half = fair[-HELD_OUT:] if options.half == "held_out" else fair[:-HELD_OUT]
    truths = {row["question"]: row["answer"] for row in half}
    paragraphs = paragraphs_of(questions)
    agent = Agent(
        connect(options.model),
        [] if options.closed_book else knowledge(paragraphs),
        instructions="Answer in one short sentence.",
        limits=Limits(steps=4),
        store=options.store,
    )

    def attempt(question):
        result = agent.run(question)
        # What a stopped run returns is its passages, which may hold the answer without having chosen it.
        has_answered = result.ok or result.status == "unverified"
        right = has_answered and is_right(uncited(result.answer, paragraphs), truths[question])
        return result, {
            "right and ok": right and result.ok,
            "right but not ok": right and not result.ok,
            "wrong but ok": result.ok and not right,
        }

    results(list(truths), attempt, options)


if __name__ == "__main__":
    main()
