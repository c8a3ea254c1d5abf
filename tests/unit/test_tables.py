import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocgauge.tables.formats import formatted
from allocgauge.tables.page import page
from allocgauge.tables.table import Bar, BarChart, Column, Result, ResultTable, Row, UsageChart, numbers
from allocgauge.tables.terminal import aligned
from allocgauge.tables.text import printable

COLUMNS = Column("job", "name"), Column("MHz", "number")


@pytest.mark.parametrize("name", ["[bold]x[/bold]", "[/oops]", ":smile:", "a\\[b]", "http://x/1", " two  spaces"])
def test_names_are_not_read_as_markup(name):
    assert aligned(COLUMNS, [(name, "1")]) == [f"{name}  1"]


def test_control_codes_are_escaped_before_columns_are_measured():
    assert aligned(COLUMNS, [("a\x1b[2J\n\tb", "1"), ("c", "2")]) == ["a\\x1b[2J\\n\\tb  1", "c              2"]


def test_wide_and_combining_characters_line_up():
    lines = aligned(COLUMNS, [("作業", "1"), ("e\u0301te\u0301", "20"), ("batch", "300")])
    assert lines == ["作業     1", "e\u0301te\u0301     20", "batch  300"]


def test_a_very_long_name_moves_only_its_own_line():
    long = "a long name " * 500 + "!"
    assert aligned(COLUMNS, [("web", "1"), (long, "20"), ("batch", "300")]) == [
        "web      1",
        f"{long}   20",
        "batch  300",
    ]


def test_names_that_are_all_long_line_up():
    lines = aligned(COLUMNS, [("x" * length, "1") for length in (70, 80, 90)])
    assert [len(line) for line in lines] == [93] * 3


@pytest.mark.parametrize("terminal", [{"COLUMNS": "10"}, {"FORCE_COLOR": "1"}, {"FORCE_COLOR": "1", "TERM": "dumb"}])
def test_the_terminal_makes_no_difference(monkeypatch, terminal):
    for name, value in terminal.items():
        monkeypatch.setenv(name, value)
    words = "word " * 60 + "end"
    assert aligned([Column(), Column()], [("a", words), ("bb", ""), ("", "")]) == [f"a   {words}", "bb", ""]


@given(st.lists(st.tuples(st.text(max_size=60), st.text(max_size=60), st.text()), max_size=6))
def test_every_character_stays_on_its_line(lines):
    def without_spaces(text):
        return text.replace(" ", "")

    laid_out = aligned([*COLUMNS, Column()], lines)
    assert [*map(without_spaces, laid_out)] == [without_spaces(printable("".join(cells))) for cells in lines]


def test_text_has_the_top_rows_and_only_their_footnotes():
    rows = [
        Row(name=name, cells=[["1"]], footnote=note)
        for name, note in zip("abcde", ["x", "", "y", "x", "z"], strict=True)
    ]
    text = formatted(Result(tables=[ResultTable(title="Jobs", columns=numbers("MHz"), rows=rows)]), "text", 4)
    assert text.splitlines() == [
        *("Jobs", "", "   MHz", "a    1 [1]", "b    1", "c    1 [2]", "d    1 [1]"),
        *("... and 1 more; --format csv lists every row", "[1] x", "[2] y"),
    ]


def test_tables_with_one_key_are_one_list_and_nested_keys_stay_together_in_csv():
    records = [{"id": 1, "subject": {"job": "=a"}, "gap": -1.5}, {"id": 2, "subject": {"node": "b"}, "gap": None}]
    tables = [ResultTable(columns=COLUMNS, rows=[Row(cells=[], record=record)]) for record in records]
    result = Result(tables=tables, json_fields={"time": "now"})
    assert json.loads(formatted(result, "json", 1)) == {"time": "now", "rows": records}
    assert formatted(result, "csv", 1) == "id,job,node,gap\n1,'=a,,-1.5\n2,,b,\n"


def test_a_page_escapes_every_text():
    bad = '"><img src=x>\x1b'
    chart, bar = UsageChart(bad, np.ones(3), {bad: 2.0}), Bar(bad, 50, bad)
    plain = Row(name=bad, cells=[[bad]], footnote=bad)
    section = Row(name=bad, cells=[[bad]], explanation=bad, verdict=bad, snippet=f"{bad}\nnext", charts=lambda: [chart])
    tables = [
        ResultTable(key=bad, title=bad, columns=[Column(bad)], rows=[row], notes=[bad], charts=[chart])
        for row in (plain, section)
    ]
    bars = [BarChart(bad, [(bar, bar)])]
    html = page(Result(tables=tables, title=bad, time=bad, span=(0, 900), cautions=[bad], bar_charts=bars), 1)
    assert "<img" not in html and "\x1b" not in html
    assert "&lt;img src=x&gt;\\x1b\nnext" in html and html.count("<svg") == 3


def test_printing_a_query_imports_no_library_for_tables(tmp_path, pytestconfig):
    script = """
import atexit, sys
from allocgauge.cli import main
atexit.register(lambda: print(sorted({"numpy", "jinja2", "rich"} & set(sys.modules))))
main(["query", "nomad.cpu.used"])
"""
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath / "generator")}
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "[]")
