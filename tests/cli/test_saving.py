"""`--out` and `--chart`."""

import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import openpyxl
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from earnest import Agent, ToolError, UsageError, tool
from earnest.cli import main
from earnest.testing import ScriptedModel, call
from earnest.tools import chart, tables
from tests.support.model_server import ModelServer, Turn
from tests.support.providers import Chat

pytestmark = pytest.mark.sweep
HOSTILE = "<img src=x> ![a](b) [c](d) | &amp;"
SALES = f"""code,name,month,units
00123,=1+1,2024-01-01,4
00124,{HOSTILE},2024-02-01,-3
00125,Søren,2024-06-01,11.5
00126,@home,2024-07-01,n/a
"""
UNITS = "SELECT code, name, units FROM sales"
ROWS = [["00123", "=1+1", 4], ["00124", HOSTILE, -3], ["00125", "Søren", 11.5], ["00126", "@home", None]]
LIVE = {"img", "a", "script", "iframe", "link", "b"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES, encoding="utf-8")
    return tmp_path


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def page_of(path):
    text = path.read_text(encoding="utf-8")
    return Page(MarkdownIt().enable("table").render(text) if path.suffix == ".md" else text)


def texts_in(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


def earnest(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def flags(server):
    model = ["--model", "chat:test", "--base-url", f"{server.url}/v1"]
    return [*model, "--action", "program", "--run-id", "r", "--data", "sales.csv"]


def block(sql):
    return Turn(f"```sql\n{sql}\n```")


def ask(sql, *arguments):
    with ModelServer(Chat(), block(sql)) as server:
        done = earnest("run", "What was sold?", *flags(server), *arguments)
    done.requests = server.requests
    return done


def scripted(*replies, out, tools=None, **settings):
    """A run from Python, which `show` then saves."""
    data = tables("sales.csv")
    model = ScriptedModel(*replies, *[replies[-1]] * 5)
    Agent(model, [data, chart(data)] if tools is None else tools, **settings).run("Tell me.", run_id="r")
    return earnest("show", "r", "--out", out)


@pytest.mark.parametrize("name", ["out.md", "out.html"])
def test_a_page_has_the_status_notes_table_and_query_with_cells_as_text(folder, name):
    done = ask(UNITS, "--out", name)
    assert done.exit_code == 0 and json.loads(done.stdout)[0]["code"] == "00123"
    page = page_of(folder / name)
    for part in ("What was sold?", "answered.", "units is not a number", HOSTILE, f"{UNITS}, over 4 rows"):
        assert part in page.text
    assert page.tags.count("td") == 12 and not LIVE & set(page.tags)


@pytest.mark.parametrize("name", ["out.md", "out.html"])
@pytest.mark.parametrize(
    "answer",
    [
        f"**Look** {HOSTILE} \\\\<b>x</b> <https://example.com> <script>alert()</script>\n\n[e]\n\n[e]: f",
        "**Look**\r<b>x</b>\n```\n<b>never closed",
    ],
)
def test_a_models_markdown_is_kept_and_its_tags_and_links_are_inert(folder, name, answer):
    scripted(answer, out=name, tools=[], evidence="off")
    page = page_of(folder / name)
    assert page.tags.count("strong") == 2 and not LIVE & set(page.tags)
    assert "<b>x</b>" in page.text and page.text.strip().endswith("Run r")


def test_csv_keeps_text_as_text(folder):
    ask(UNITS, "--out", "out.CSV")
    with open("out.CSV", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["code", "name", "units"], ["00123", "'=1+1", 4], *ROWS[1:3], ["00126", "'@home", ""]]


def test_xlsx_keeps_text_as_text_and_has_the_notes(folder):
    ask(UNITS, "--out", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert [list(row) for row in book["Answer"].values][1:] == ROWS
    assert book["Answer"]["B2"].data_type == "s"
    assert "units is not a number" in dict(book["About"].values)["Note"]


def test_a_table_is_the_querys_rows_and_not_a_models_copy(folder):
    scripted(call("query", sql="SELECT code, units FROM sales WHERE units > 5"), "Best: 11.5.", out="out.csv")
    assert (folder / "out.csv").read_text(encoding="utf-8-sig") == '"code","units"\n"00125",11.5\n'


def test_without_a_query_the_answers_own_table_is_saved(folder):
    stock = tool(lambda: {"code": "007", "units": 12}, name="stock", effect="read")
    scripted(
        call("stock"), "So:\n\n| code | units |\n|---|---|\n| 007 | **12** |", out="t.csv", tools=[stock]
    )
    assert (folder / "t.csv").read_text(encoding="utf-8-sig") == '"code","units"\n"007",12\n'


def test_a_table_that_was_too_long_to_show_the_model_is_saved_whole(folder):
    (folder / "sales.csv").write_text("shop,name\n" + f"North,{'x' * 150}\n" * 900)
    assert ask("SELECT * FROM sales", "--out", "out.csv").exit_code == 0
    assert len((folder / "out.csv").read_text().splitlines()) == 901


def test_rows_that_were_cut_short_are_not_saved_as_the_table(folder, monkeypatch):
    monkeypatch.setattr("earnest.tools.sql.limits.MAX_ROWS", 2)
    done = scripted(call("query", sql=UNITS), "They are listed.", out="out.csv")
    assert done.exit_code == 2 and "only its first 2 rows" in done.stderr
    assert not (folder / "out.csv").exists()


@pytest.mark.parametrize("name", ["out.md", "out.html", "out.csv", "out.xlsx", "out.svg"])
def test_an_answer_that_is_not_ok_is_marked_or_not_saved(folder, name):
    done = scripted(call("query", sql=UNITS), "There were 4217 units.", out=name)
    if name in ("out.md", "out.html"):
        text = page_of(folder / name).text
        assert text.index("Not to be relied on: unverified") < text.index("There were 4217")
    else:
        assert "not saved" in done.stderr and not (folder / name).exists()


def test_an_answer_that_is_no_table_is_kept_for_another_format(folder):
    done = scripted("Good morning.", out="out.csv", tools=[])
    assert done.exit_code == 2 and "earnest show r --out FILE" in done.stderr
    assert "Good morning." in done.stdout and not (folder / "out.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--out out.pdf", "end it in .md"),
        ("--out missing/out.md", "check its folder"),
        ("--out sales.csv", "pass --overwrite"),
        ("--out ./sales.csv --overwrite", "what the run reads"),
        ("--out folder.md --overwrite", "is not a file"),
        ("--overwrite", "add --out"),
        ("--chart", "add --out"),
    ],
)
def test_a_bad_destination_is_refused_before_any_model_call(folder, arguments, said):
    (folder / "folder.md").mkdir()
    done = ask(UNITS, *arguments.split())
    assert (done.exit_code, done.requests) == (2, []) and said in done.stderr
    assert (folder / "sales.csv").read_text(encoding="utf-8") == SALES


@pytest.mark.parametrize(("flag", "name"), [("--data", "shops.csv"), ("--knowledge", "terms.md")])
def test_a_file_in_a_folder_that_is_read_is_not_replaced(folder, flag, name):
    (folder / "mine").mkdir()
    (folder / "mine" / name).write_text("shop,n\na,1\n")
    done = ask(UNITS, flag, "mine", "--out", f"mine/{name}", "--overwrite")
    assert (done.exit_code, done.requests) == (2, []) and "what the run reads" in done.stderr
    assert (folder / "mine" / name).read_text() == "shop,n\na,1\n"


def test_resume_saves_where_it_is_typed_and_may_overwrite(folder, monkeypatch):
    (folder / "elsewhere").mkdir()
    with ModelServer(
        Chat(), block("SELECT sum(unit) FROM sales"), block("SELECT sum(units) FROM sales")
    ) as server:
        earnest("run", "How many?", *flags(server), "--steps", "1", "--out", "elsewhere/out.md")
        assert "Not to be relied on: stopped" in (folder / "elsewhere/out.md").read_text()
        monkeypatch.chdir("elsewhere")
        assert earnest("resume", "r", "--steps", "5", "--out", "out.md", "--overwrite").exit_code == 0
    assert "\n12.5\n" in (folder / "elsewhere/out.md").read_text()
    assert earnest("show", "r", "--out", str(folder / "sales.csv"), "--overwrite").exit_code == 2
    assert (folder / "sales.csv").read_text(encoding="utf-8") == SALES


def test_the_answers_query_is_drawn_and_a_program_writers_prompt_is_no_longer(folder):
    (folder / "out-chart-1.svg").write_text("mine")
    drawn = ask("SELECT name, units FROM sales", "--chart", "--out", "out.md")
    assert "![units by name](out-chart-2.svg)" in (folder / "out.md").read_text()
    assert {"=1+1", "Søren", "-3", "11.5", HOSTILE[:29] + "…"} <= set(texts_in("out-chart-2.svg"))
    assert (folder / "out-chart-1.svg").read_text() == "mine"
    assert ask(UNITS, "--run-id", "plain").requests[0]["messages"] == drawn.requests[0]["messages"]


def test_a_chart_that_the_model_asked_for_is_in_the_page(folder):
    scripted(call("chart", sql="SELECT month, units FROM sales", kind="line"), "It is drawn.", out="out.html")
    page = page_of(folder / "out.html")
    assert page.tags.count("circle") == 3 and "Drawn from SELECT month, units FROM sales" in page.text


def test_bars_are_as_long_as_their_figures_and_dates_are_spaced_by_time(folder):
    ask("SELECT code, units FROM sales", "--out", "bars.svg")
    widths = [float(bar.get("width")) for bar in ElementTree.parse("bars.svg").findall(".//{*}rect")[1:]]
    assert [width / widths[0] * 4 for width in widths] == pytest.approx([4, 3, 11.5], rel=0.01)
    ask("SELECT month, units FROM sales", "--out", "line.svg", "--run-id", "line")
    first, second, third = [
        float(dot.get("cx")) for dot in ElementTree.parse("line.svg").findall(".//{*}circle")
    ]
    assert (third - second) / (second - first) == pytest.approx(121 / 31, rel=0.01)


def test_a_label_a_group_and_a_number_make_a_series_for_each_group(folder):
    (folder / "sales.csv").write_text("year,shop,units\n2023,North,4\n2023,South,5\n2024,North,6\n")
    ask("SELECT * FROM sales", "--out", "out.svg")
    assert texts_in("out.svg") == ["units by year and shop", "North", "South", "2023", "4", "5", "2024", "6"]


@pytest.mark.parametrize("kind", ["bar", "line"])
@pytest.mark.parametrize("values", ["0 0", "5", "-2 -9", "1e-300 2e-300", "1e18 1.0000000000000002e18"])
def test_any_figures_can_be_drawn(folder, kind, values):
    (folder / "sales.csv").write_text(
        "name,units\n" + "".join(f"n{value},{value}\n" for value in values.split())
    )
    scripted(call("chart", sql="SELECT name, units FROM sales", kind=kind), "It is drawn.", out="out.svg")
    assert texts_in("out.svg")[0] == "units by name"


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT 'North', 120 FROM sales UNION SELECT 'South', 100 FROM sales", "leave 120 out"),
        ("SELECT name, 100 FROM sales", "leave 100 out"),
        ("SELECT name, units * 1.07 FROM sales", "leave 1.07 out"),
        ("SELECT name, CAST('250' AS INT) FROM sales", "leave 250 out"),
        ("SELECT sum(units) FROM sales", "a label first"),
        ("SELECT name, units FROM sales WHERE units > 50", "a label first"),
        ("SELECT a.name, a.units FROM sales a, sales b, sales c, sales d", "at most 120 bars"),
    ],
)
def test_a_chart_is_refused_with_the_cause(sql, said):
    with pytest.raises(ToolError, match=said):
        chart(tables("sales.csv"))[0](sql)


def test_a_charts_query_may_filter_round_and_change_the_unit():
    sql = "SELECT name, round(100.0 * units / 60, 2) FROM sales WHERE year(month) = 2024 ORDER BY 2 LIMIT 3"
    assert len(chart(tables("sales.csv"))[0](sql)["rows"]) == 3


def test_a_chart_needs_a_query():
    with pytest.raises(UsageError, match="pass chart what tables"):
        chart([])
