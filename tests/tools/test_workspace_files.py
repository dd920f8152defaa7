import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest import ToolError, UsageError
from earnest.tools import workspace
from tests.support import projects
from tests.support.projects import Hands, contents, fill

root = projects.root


@pytest.fixture
def hands(root):
    return Hands(root)


def test_tools_declare_their_effects_and_hide_the_context(root):
    assert {tool.name: tool.effect for tool in workspace(root)} == {
        "read_file": "read",
        "list_files": "read",
        "search_code": "read",
        "edit_file": "write",
        "write_file": "idempotent",
        "run_command": None,
    }
    assert not any("ctx" in tool.usage for tool in workspace(root))


def test_a_read_only_workspace_can_neither_write_nor_run(root):
    assert {tool.effect for tool in workspace(root, read_only=True)} == {"read"}


def test_a_root_must_exist_and_not_hold_the_home_folder(root, monkeypatch):
    with pytest.raises(UsageError, match="not a folder"):
        workspace(root / "missing")
    monkeypatch.setenv("HOME", str(root / "me"))
    with pytest.raises(UsageError, match="home folder"):
        workspace(root)


@pytest.mark.parametrize(
    "path", ["../outside/a.txt", "{outside}/a.txt", "link.txt", "door/a.txt", "dangling"]
)
def test_no_path_or_link_leads_outside(root, hands, path):
    outside = root.parent / "outside"
    fill(outside, {"a.txt": "secret"})
    (root / "link.txt").symlink_to(outside / "a.txt")
    (root / "dangling").symlink_to(outside / "new.txt")
    (root / "door").symlink_to(outside)
    path = path.format(outside=outside)
    for call, extra in [
        (hands.read_file, ()),
        (hands.write_file, ("x",)),
        (hands.edit_file, ("secret", "x")),
    ]:
        with pytest.raises(ToolError, match="outside the workspace"):
            call(path, *extra)
    assert hands.search_code("secret").startswith("0 matching lines")
    assert contents(outside) == {"a.txt": b"secret"}


def test_a_link_inside_the_root_is_edited_through_and_stays_a_link(root, hands):
    fill(root, {"real.txt": "old"})
    (root / "link.txt").symlink_to("real.txt")
    hands.edit_file(str(root / "link.txt"), "old", "new")
    assert (root / "link.txt").is_symlink() and (root / "real.txt").read_text() == "new"


def test_an_edit_does_not_reach_a_hard_link_outside(root, hands):
    fill(root.parent, {"outside.txt": "old"})
    os.link(root.parent / "outside.txt", root / "a.txt")
    hands.edit_file("a.txt", "old", "new")
    assert (root.parent / "outside.txt").read_text() == "old"


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", ".GIT/config", "sub/.git", "alias/config"])
def test_version_control_is_out_of_reach(root, hands, path):
    fill(root, {".git/config": ""})
    (root / "alias").symlink_to(".git")
    with pytest.raises(ToolError, match="private folder"):
        hands.write_file(path, "x")


def test_the_records_of_edits_are_out_of_reach_even_inside_the_root(root, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(root / "data"))
    hands = Hands(root)
    hands.write_file("a.txt", "x")
    assert hands.list_files() == "1 file:\na.txt"
    with pytest.raises(ToolError, match="private folder"):
        hands.list_files("data/earnest")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("pipe", "not an ordinary file"),
        ("src", "is a folder"),
        ("image.png", "binary"),
        ("huge.log", "over the limit"),
        ("app.py", "did you mean src/app.py"),
        ("loop", "cannot be used"),
        ("src/app.py/x", "cannot be used"),
        ("n" * 300, "cannot be used"),
        ("a\0b", "not a valid path"),
        ("\ud800", "cannot be used"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_cannot_be_read_gets_a_sentence(root, hands, path, message):
    fill(root, {"src/app.py": "x", "image.png": b"\x89PNG\0\0", "huge.log": ""})
    os.truncate(root / "huge.log", 10**9)
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match=message):
        hands.read_file(path)
    with pytest.raises(ToolError, match=message):
        hands.edit_file(path, "x", "y")


def test_a_long_file_is_read_in_pages(root, hands):
    lines = [f"line {number}" for number in range(1, 2001)]
    fill(root, {"a.txt": "\r\n".join(lines)})
    heading, *page = hands.read_file("a.txt").split("\n")
    assert page == lines[: len(page)] and f"start_line={len(page) + 1}" in heading
    assert hands.read_file("a.txt", 1999) == "a.txt, lines 1999 to 2000 of 2000:\nline 1999\nline 2000"
    with pytest.raises(ToolError, match="lines 1 to 2000"):
        hands.read_file("a.txt", 2001)


def test_listing_and_search_count_and_leave_out_what_is_not_the_projects(root, hands):
    fill(root, {"src/a.py": "x\nNeedle(1)\n", "b.md": "needle(", "c.bin": b"\0needle(", ".git/x": "needle("})
    fill(root, {"node_modules/m/i.js": "needle(", "env/pyvenv.cfg": "needle("})
    assert hands.list_files() == "3 files:\nb.md\nc.bin\nsrc/a.py"
    assert hands.list_files(pattern="**/*.py") == "1 file:\nsrc/a.py"
    assert hands.search_code("needle(").splitlines() == [
        "2 matching lines (not searched: 1 binary or unreadable file):",
        "b.md:1: needle(",
        "src/a.py:2: Needle(1)",
    ]


def test_many_matches_are_counted_and_cut(root, hands):
    fill(root, {"a.txt": "x\n" * 500})
    found = hands.search_code("x").splitlines()
    assert found[0].startswith("500 matching lines, of which the first 40") and len(found) == 41


@pytest.mark.parametrize(
    ("content", "old", "new", "message"),
    [
        ("a\na\n", "a", "b", r"2 times \(lines 1, 2\)"),
        ("aaa", "aa", "b", "2 times"),
        ("return a - b\n", "return a-b", "x", "nearest line is: return a - b"),
        ("a", "a", "a", "same as old_text"),
        ("a", "", "b", "old_text is empty"),
        (b"caf\xe9", "caf", "→", "assumed to be Windows-1252, which lacks"),
    ],
)
def test_a_refused_edit_says_why_and_changes_nothing(root, hands, content, old, new, message):
    fill(root, {"a.txt": content})
    before = contents(root)
    with pytest.raises(ToolError, match=message):
        hands.edit_file("a.txt", old, new)
    assert contents(root) == before


@pytest.mark.sweep
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-32-be"), ("", "cp1252")],
)
def test_an_edit_keeps_the_encoding_and_line_endings(root, hands, mark, encoding, ending):
    fill(root, {"a.txt": (mark + ending.join(["café", "two", "end"])).encode(encoding)})
    hands.edit_file("a.txt", "café\ntwo", "thé\nnew\ntwo")
    assert (root / "a.txt").read_bytes() == (mark + ending.join(["thé", "new", "two", "end"])).encode(
        encoding
    )


LEGACY = {
    "gbk": ("# 用户模块：读取配置文件，并且检查每一个选项的值是否正确\n", "配置", "设置"),
    "cp1251": ("# Модуль читает настройки пользователя\n", "читает", "пишет"),
    "shift_jis": ("# こんにちは世界、これは設定です\n", "世界", "日本"),
    "euc_kr": ("# 사용자 설정을 읽고 값을 확인합니다\n", "설정", "파일"),
}


@pytest.mark.parametrize("encoding", LEGACY)
def test_a_file_in_another_scripts_encoding_is_read_and_stays_in_it(root, hands, encoding):
    text, old, new = LEGACY[encoding]
    fill(root, {"a.py": text.encode(encoding)})
    assert "(assumed to be" in hands.read_file("a.py") and text.strip() in hands.read_file("a.py")
    assert hands.search_code(old).startswith("1 matching line (the encoding of 1 file was assumed)")
    hands.edit_file("a.py", old, new)
    assert (root / "a.py").read_bytes() == text.replace(old, new).encode(encoding)
    with pytest.raises(ToolError, match="encoding is not UTF-8"):
        hands.edit_file("a.py", new, "🙂")
    hands.write_file("a.py", old + text)
    assert (root / "a.py").read_bytes() == (old + text).encode(encoding)


def test_a_file_too_short_to_show_its_encoding_is_not_given_a_second_one(root, hands):
    content = "# 用户模块：读取配置\nx = 1\n".encode("gbk")
    fill(root, {"a.py": content})
    for change in (
        lambda: hands.edit_file("a.py", "读取", "写入"),
        lambda: hands.edit_file("a.py", "x = 1", "x = 1  # 默认"),
        lambda: hands.write_file("a.py", "# 写入配置\n"),
    ):
        with pytest.raises(ToolError, match=r"encoding is not UTF-8.*Nothing was changed"):
            change()
    assert (root / "a.py").read_bytes() == content
    hands.edit_file("a.py", "x = 1", "# coding: gbk\nx = 1")  # As the error advises.
    hands.edit_file("a.py", "读取", "写入")
    assert (root / "a.py").read_bytes().decode("gbk") == "# 用户模块：写入配置\n# coding: gbk\nx = 1\n"


def test_replacing_what_was_not_text_says_which_encoding_was_written(root, hands):
    fill(root, {"a.txt": b"\0\1\2\xff\0\0\0"})
    assert "as UTF-8, since" in hands.write_file("a.txt", "é")


def test_an_assumed_encoding_is_named(root, hands):
    fill(root, {"a.txt": "café noir".encode("cp1252")})
    assert hands.read_file("a.txt") == "a.txt (assumed to be Windows-1252), lines 1 to 1 of 1:\ncafé noir"
    assert hands.edit_file("a.txt", "noir", "crème") == "Edited a.txt (assumed to be Windows-1252) at line 1."


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["BMW in Köln", "\x1b[32mZürich\x1b[0m"])
def test_text_that_resembles_a_binary_file_is_read(root, hands, text, encoding):
    fill(root, {"a.txt": text.encode(encoding)})
    assert hands.read_file("a.txt").splitlines()[1] == text


def test_an_edit_keeps_mixed_endings_stray_bytes_and_a_declared_encoding(root, hands):
    declared = "# coding: shift_jis\nname = '表'\n"
    fill(root, {"a.txt": b"\xc3\xa9\xff\r\na\nb\r\nc\nd", "b.py": declared.encode("shift_jis")})
    hands.edit_file("a.txt", "\na\nb\nc\n", "\na\nb\nc\ne\n")
    hands.edit_file("b.py", "表", "裏")
    assert (root / "a.txt").read_bytes() == b"\xc3\xa9\xff\r\na\nb\r\nc\ne\r\nd"
    assert (root / "b.py").read_bytes() == declared.replace("表", "裏").encode("shift_jis")


def test_an_edit_changes_no_other_byte(root):
    edit_file = Hands(root).tools["edit_file"]
    around = st.binary(max_size=30).map(lambda data: data.replace(b"\0", b"").replace(b"<", b""))

    @given(around, around)
    def check(before, after):
        fill(root, {"a": b"a" + before + b"<old>" + after})
        edit_file("a", "<old>", "<newer>")
        assert contents(root) == {"a": b"a" + before + b"<newer>" + after}

    check()


def test_writes_keep_the_mode_and_make_folders(root, hands):
    fill(root, {"run.sh": "\ufeffold\r\n", "frozen.txt": "x"})
    (root / "run.sh").chmod(0o750)
    (root / "frozen.txt").chmod(0o444)
    hands.write_file("run.sh", "a\nb\n")
    hands.write_file("new/deep/a.txt", "text")
    with pytest.raises(ToolError, match="read-only"):
        hands.write_file("frozen.txt", "y")
    assert (root / "run.sh").stat().st_mode & 0o777 == 0o750
    assert contents(root) == {
        "run.sh": b"\xef\xbb\xbfa\r\nb\r\n",
        "frozen.txt": b"x",
        "new/deep/a.txt": b"text",
    }


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("src/**/*.py", "src/a.py src/x/y/b.py"),
        ("src/**", "src/a.py src/x/c.md src/x/y/b.py"),
        ("**/x/*", "src/x/c.md"),
        ("./*.md", "src/x/c.md"),
        (".", "top.py src/a.py src/x/c.md src/x/y/b.py"),
    ],
)
def test_two_stars_stand_for_any_number_of_folders(root, hands, pattern, names):
    fill(root, dict.fromkeys(["top.py", "src/a.py", "src/x/c.md", "src/x/y/b.py"], ""))
    assert hands.list_files(pattern=pattern).splitlines()[1:] == names.split()


@pytest.mark.parametrize("env", [["CI"], {"CI": 1}])
def test_variables_must_be_named_texts(root, env):
    with pytest.raises(UsageError, match="mapping of names to texts"):
        workspace(root, env=env)
