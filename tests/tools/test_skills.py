"""`skills(folder)`."""

import pytest

from earnest import ToolError, UsageError
from earnest.testing import call, program
from earnest.tools import skills
from tests.support.agents import run, text_of

HEADER = "name: late-fees\ndescription: Work out a café's late fee."
BODY = "# Late fees\n\nThe fee is 35 a week.\n\n---\nSee references/rates.md."
SKILL = f"---\n{HEADER}\n---\n\n{BODY}\n"


def save(root, text=SKILL, folder="late-fees", file="SKILL.md"):
    path = root / folder / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def test_the_instructions_are_loaded_only_when_asked_for_and_are_a_source(tmp_path):
    ran = run(call("skill_late_fees"), "The fee is 35 a week.", tools=skills(save(tmp_path)))
    first, second = ran.model.requests
    assert "late fee" in first.tools[0].description and "35" not in text_of(first) + repr(first.tools)
    assert (second.messages[-1].text, ran.outcome) == (BODY, "answered")


def test_a_program_can_read_a_skill(tmp_path):
    replies = (program("print(skill_late_fees())"), "The fee is 35 a week.")
    assert run(*replies, tools=skills(save(tmp_path)), action="program").outcome == "answered"


def test_its_other_files_are_listed_and_read(tmp_path):
    save(save(tmp_path), "Rates.", file="references/rates.md")
    (skill,) = skills(tmp_path / "late-fees")
    assert skill().endswith("also reads: references/rates.md]")
    assert {skill(name) for name in ("references/rates.md", "./references\\rates.md")} == {"Rates."}
    with pytest.raises(ToolError, match=r"did you mean references/rates\.md"):
        skill("references/rate.md")


def test_nothing_outside_a_skill_and_nothing_hidden_is_read(tmp_path):
    save(save(tmp_path), "KEY=1", file=".env")
    (tmp_path / "private.txt").write_text("Private.")
    (tmp_path / "late-fees" / "link.txt").symlink_to(tmp_path / "private.txt")
    (skill,) = skills(tmp_path)
    for file in ("../private.txt", str(tmp_path / "private.txt"), "link.txt", ".env", "\0"):
        with pytest.raises(ToolError, match="has no file"):
            skill(file)


@pytest.mark.parametrize(
    ("data", "why"),
    [(b"\x89PNG\0\0\1" * 9, "not text"), (b"a" * 1_000_001, "split it")],
    ids=["binary", "large"],
)
def test_a_file_that_cannot_be_shown_says_why(tmp_path, data, why):
    (skill,) = skills(save(save(tmp_path), data, file="asset"))
    with pytest.raises(ToolError, match=why):
        skill("asset")


SAVED = {
    "windows": SKILL.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": SKILL.encode("utf-16"),
    "ansi": SKILL.encode("cp1252"),
    "stray space": "\n" + SKILL.replace("---\nname", "--- \nname"),
    "quoted": SKILL.replace("Work out a café's late fee.", '"Work out a café\'s late fee."'),
    "folded": SKILL.replace("description: Work out a", "description: >\n  Work out\n  a"),
    "continued": SKILL.replace("Work out a", "Work out\n  a"),
    "no name": SKILL.replace("name: late-fees\n", ""),
    "more fields": SKILL.replace(HEADER, f"{HEADER}\nlicense: MIT\nmetadata:\n  version: 1.0"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_skill_reads_the_same_however_it_was_saved(tmp_path, saved):
    (skill,), (clean,) = skills(save(tmp_path / "a", saved, file="skill.md")), skills(save(tmp_path / "b"))
    assert (skill.spec, skill()) == (clean.spec, clean())


@pytest.mark.parametrize("about", ["Use when: a fee is late.", "Close PR #12 first.", "[Draft] 50% off"])
def test_a_description_is_taken_as_it_is_typed(tmp_path, about):
    (skill,) = skills(save(tmp_path, f"---\nname: x\ndescription: {about}\n---\nGo."))
    assert skill.description.endswith(about)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("# No header", "between two lines of ---"),
        ("---\nname: x\n---\nGo.", "needs a name and a description"),
        ("---\n- a list\n---\nGo.", "needs a name and a description"),
        ("---\nname: [x\n---\nGo.", "is not YAML"),
        ("---\nname: " + "[" * 1500 + "\n---\nGo.", "is not YAML"),
    ],
    ids=range(5),
)
def test_a_broken_skill_is_named(tmp_path, text, advice):
    with pytest.raises(UsageError, match=advice) as raised:
        skills(save(tmp_path, text))
    assert "late-fees" in str(raised.value)


def test_a_wrong_folder_says_what_to_do(tmp_path):
    with pytest.raises(UsageError, match="has no skill"):
        skills(tmp_path)
    with pytest.raises(UsageError, match="cannot be read"):
        skills(tmp_path / "missing")
    with pytest.raises(UsageError, match="Two skills"):
        skills(save(save(tmp_path), folder="copy"))


def test_of_many_skills_the_likeliest_are_shown(tmp_path):
    for number in range(60):
        save(tmp_path, f"---\ndescription: Bake loaf {number}.\n---\nKnead.", folder=f"bread-{number}")
    ran = run("Hello.", tools=skills(save(tmp_path)), task="What is the late fee?")
    names = [spec.name for spec in ran.model.requests[0].tools]
    assert "skill_late_fees" in names and len(names) < 30


@pytest.mark.parametrize(
    "names", [("请假", "报销"), ("a" * 63 + "b", "a" * 63 + "c")], ids=["script", "length"]
)
def test_names_that_no_provider_takes_stay_apart(tmp_path, names):
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: A.\n---\nB.", "utf-8")
    made = [each.name for each in skills(tmp_path)]
    assert len(set(made)) == 2 and all(name.isascii() and len(name) <= 64 for name in made)
