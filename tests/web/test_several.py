"""The pages about more than one run: comparing, a conversation, and saving a run as a test."""

import json

import pytest
from pydantic import BaseModel

from earnest import Journal, tool
from earnest.evals.cases import Case
from earnest.testing import call, replay
from earnest.web.pages.reading import MOST_TURNS
from tests.web import readings, samples
from tests.web.viewing import parse


def compared(viewer, name, *scripts, tools=(readings.regions, readings.returns)):
    for side, replies in zip("ab", scripts, strict=True):
        samples.agent(viewer.store, *replies, tools=tools).run("Look.", run_id=f"{name}-{side}")
    return viewer.page("compare", **{"id": f"{name}-a", "with": f"{name}-b"})


def test_runs_that_did_the_same_have_no_difference(viewer):
    page = compared(viewer, "same", *[(call("regions"), "Done.")] * 2)
    assert page.one("#summary").text == "They took the same steps, with the same results."
    assert not page.all("#first") + page.all("#setups")


def test_after_an_extra_step_the_rest_is_lined_up_again(viewer):
    rest = (call("returns", region="East"), "Done.")
    page = compared(viewer, "extra", rest, (call("regions"), *rest))
    assert page.one("#first", ".flag").text == "First difference: only one run took this step"
    assert len(page.all(".differs")) == 1


def test_a_difference_in_the_middle_of_a_large_result_is_found(viewer):
    middles = iter("ab")
    dump = tool(lambda: f"{'x ' * 9000}{next(middles)}{' x' * 9000}", name="dump", effect="read")
    page = compared(viewer, "middle", *[(call("dump"), "Done.")] * 2, tools=[dump])
    assert "differ between their ends" in page.one(".flag").text


def test_what_two_runs_were_given_is_compared_too(library):
    page = library.page("compare", **{"id": "monday", "with": "refunded"})
    assert page.texts("#setups", "a")[::2] == ["Task", "Instructions", "Tools"]


def test_a_long_conversation_is_paged_with_every_turn_once(viewer):
    shop = samples.agent(viewer.store, *["Hello."] * (MOST_TURNS + 2), tools=[])
    tasks = [f"Greet {number}." for number in range(MOST_TURNS + 2)]
    last = [shop.run(task, conversation="long") for task in tasks][-1]
    latest = viewer.page("conversation", id=last.run_id)
    earlier = viewer.page(latest.one(".more-turns", "a")["href"])
    assert earlier.texts(".asked") + latest.texts(".asked") == tasks


def offered_case(viewer, run_id):
    form = viewer.page("save", id=run_id).one("#case", "form")
    ticked = {box["name"]: "on" for box in form.all("input") if "checked" in box.attributes}
    return viewer.get("case", id=run_id, expect=form.one("textarea").raw_text, **ticked)


def test_each_run_that_ended_well_or_gave_up_passes_its_own_case(library):
    journal = Journal(library.store)
    chosen = [run.run_id for run in journal.runs() if run.status in ("verified", "answered", "gave_up")]
    cases = {run_id: Case.read(offered_case(library, run_id).json()) for run_id in chosen}
    assert {case.judge(journal.get(run_id)) for run_id, case in cases.items()} == {"success"}
    assert cases["monday"].judge(journal.get("tuesday")) == "wrong_but_ok"


def test_a_typed_answer_is_expected_whole_with_its_inputs(viewer):
    class Count(BaseModel):
        orders: int

    shop = samples.agent(viewer.store, {"orders": 312}, tools=[], output=Count)
    shop.run("Count.", inputs={"orders": 312}, run_id="typed")
    expected = {"id": "typed", "task": "Count.", "expect": {"orders": 312}, "inputs": {"orders": 312}}
    assert offered_case(viewer, "typed").json() == expected


def test_an_answer_that_is_not_trusted_is_not_offered_as_the_right_one(library):
    assert library.page("save", id="invented").one("textarea").raw_text == ""
    assert library.get("case", id="invented", expect="312\r\n north \r\n").json()["expect"] == [312, "north"]


def test_a_recording_has_its_large_results_and_replays(viewer, tmp_path):
    dump = tool(lambda: "word " * 9000, name="dump", effect="read")
    shop = samples.agent(viewer.store, call("dump"), call("read_result", handle="@c1"), "Done.", tools=[dump])
    shop.run("Dump.", run_id='a "b"/é')
    response = viewer.get("recording", id='a "b"/é')
    assert response.headers["content-disposition"] == 'attachment; filename="a_b.jsonl"'
    assert dump() in [json.loads(line).get("whole") for line in response.text.splitlines()]
    (tmp_path / "saved.jsonl").write_bytes(response.content)
    assert replay(shop, tmp_path / "saved.jsonl").ok


@pytest.mark.parametrize(
    ("address", "says"),
    [
        ("compare?id=monday&with=sunday", "There is no run sunday"),
        ("conversation?id=monday", "not part of a conversation"),
        ("case?id=monday&expect=+", "Write what a right answer holds"),
    ],
)
def test_a_wrong_request_gets_a_sentence(library, address, says):
    assert says in parse(library.get(address).text).one("#problem").text
