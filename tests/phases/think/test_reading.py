"""An agent that writes programs, and has only documents, reads them instead."""

import pytest

from earnest import Agent
from earnest.testing import ScriptedModel
from earnest.tools import knowledge

DOCUMENTS = {
    "pumps.md": "The P4 pump is made by Norda.",
    "firms/norda.md": "The firm was founded in Ghent in 1931.",
    "brill.md": "Brill sells valves from Lima.",
    "offices.md": "Our office is in Leeds. The United Kingdom staff report to Jörg Müller, under EU law.",
}


def run(task, *replies, **options):
    model = ScriptedModel(*replies, repeat=True)
    agent = Agent(model, knowledge(DOCUMENTS, embeddings=False), action="program", **options)
    return agent.run(task), model


def test_the_task_is_looked_up_before_the_model_is_asked_and_the_answer_is_cited():
    result, model = run("Who makes the P4 pump?", "The pump is made by Norda.\nAnswer: Norda")
    assert (result.status, result.answer) == ("answered", "Norda (pumps.md)")
    [request] = model.requests
    assert (
        request.messages[-1].text
        == "[pumps.md] The P4 pump is made by Norda.\n\nTask: Who makes the P4 pump?"
    )


def test_a_second_search_shows_only_what_is_new():
    result, model = run(
        "Where did the maker of the P4 pump start?", "Norda made it.\nSearch: Norda founded", "Answer: Ghent"
    )
    assert (result.status, result.answer) == ("answered", "Ghent (firms/norda.md)")
    shown = model.requests[-1].messages[-1].text
    assert "founded in Ghent" in shown
    assert "[pumps.md]" not in shown


def test_a_sentence_is_cited_too_and_a_greeting_is_not():
    assert (
        run("Who makes the P4?", "Norda makes the P4 pump.")[0].answer
        == "Norda makes the P4 pump. (pumps.md)"
    )
    assert run("Hello, P4 people!", "Hello! How can I help?")[0].answer == "Hello! How can I help?"


def test_not_found_gives_up():
    result, _ = run("What does the P4 pump weigh?", "No passage says.\nNot found: the pump's weight")
    assert (result.status, result.detail) == ("gave_up", "Not found in the documents: the pump's weight")


@pytest.mark.parametrize(
    ("task", "reply", "why"),
    [
        ("Who makes the P4 pump?", "Answer: Siemens", "No passage holds 'Siemens'"),
        (
            "Who makes the P4 pump?",
            "It is a pump that is made in a large plant by Hydra Works.",
            "Hydra Works",
        ),
        ("Who makes the Zephyr pump?", "Answer: Norda", "No passage mentions Zephyr"),
        ("I'm Priya. We have a Zephyr pump. Who makes it?", "Answer: Norda", "No passage mentions Zephyr"),
        ("Where is our US office?", "Answer: Leeds", "No passage mentions US"),
        ("What kind of pump is the P4?", "Answer: a pump", "only repeats"),
        ("When was the firm founded?", "Answer: 1935", "1935"),
    ],
)
def test_an_answer_that_the_passages_do_not_bear_out_is_unverified(task, reply, why):
    result, model = run(task, reply)
    assert (result.status, len(model.requests)) == ("unverified", 2)
    assert why in result.detail


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("Is the P4 pump made by Brill?", "Answer: No"),
        ("Does Norda or Brill make the P4 pump?", "Answer: Norda"),
        ("When was the firm founded?", "**Answer:** In 1931."),
        ("Hi, I'm Priya Nair. Who makes the P4 pump?", "Answer: Norda"),
        ("Who makes the P4 pump? Thanks, Priya", "Answer: Norda"),
        ("Who makes the P4 pump? Answer briefly in plain English.", "Answer: Norda"),
        ("Where is our UK office?", "Answer: Leeds"),
        ("Which law covers our staff?", "Answer: that of the European Union"),
        ("Who do our staff report to?", "Answer: Jorg Muller"),
        ("Hello!", "Hello! How can I help?"),
        ("Tell me about the P4 pump.", "The P4 is a pump, and the company that makes it is Norda."),
    ],
)
def test_a_true_answer_stands(task, reply):
    result, model = run(task, reply)
    assert (result.status, len(model.requests)) == ("answered", 1)


def test_a_follow_up_may_rest_on_the_turn_before():
    model = ScriptedModel("Answer: Norda", "Search: Norda founded", "Answer: 1931")
    agent = Agent(model, knowledge(DOCUMENTS, embeddings=False), action="program")
    agent.run("Who makes the P4 pump?", conversation="c")
    result = agent.run("And since when?", conversation="c")
    assert (result.status, result.answer) == ("answered", "1931 (firms/norda.md)")


def test_a_document_that_the_best_passage_names_moves_up():
    documents = {f"note {n}": f"Where a pump was founded, part {n}." for n in range(8)}
    documents |= {
        "a": "The P4 pump maker is Norda.",
        "firms/Norda (firm).md": "It was founded long ago in Ghent.",
    }
    [lookup] = knowledge(documents, passages=3, embeddings=False)
    found = lookup("Where was the P4 pump maker founded?")["passages"]
    assert [found[0]["source"], found[2]["source"]] == ["a", "firms/Norda (firm).md"]
