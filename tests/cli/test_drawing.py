"""The layout of answers and graphs."""

import io
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from planloom.api.report import Report
from planloom.cli.display.bars import Bars
from planloom.cli.display.graph import NODE, draw_edges
from planloom.cli.display.live import LiveView
from planloom.cli.display.markdown import markdown
from planloom.cli.display.terminal import CONTROLS, duration, money


def drawn(text, width=60):
    return [line.plain for line in markdown(text, Console(file=io.StringIO()), width)]


@pytest.mark.parametrize(
    "text", ["2*3*4 = 24", "2**3**2", "(1+2)*3*4", "See __init__.py", "List<int> &amp; <b>", "a.txt\nb.txt"]
)
def test_what_only_looks_like_markdown_stays_as_written(text):
    assert drawn(text) == text.split("\n")


def test_emphasis_is_still_emphasis():
    assert drawn("A *b* **c** ***d***, 答えは**42**です") == ["A b c d, 答えは42です"]


def test_a_link_shows_where_it_leads():
    assert drawn("[here](https://example.com/a)") == ["here (https://example.com/a)"]


@pytest.mark.parametrize("width", [20, 40, 70, 200])
def test_a_table_loses_no_digit_at_any_width(width):
    table = "|a|b|c|d|e|\n|-|-|-|-|-|\n" + ("|" + "7" * 25) * 5 + "|"
    assert "".join(drawn(table, width)).count("7") == 125


PIECES = [
    "*",
    "**",
    "_",
    "`",
    "```",
    "|a|b|\n",
    "|-|-|\n",
    "# ",
    "- ",
    "1. ",
    "> ",
    "\n",
    "![a](b)",
    "[a](",
    ")",
]


@given(st.lists(st.sampled_from([*PIECES, "語", "x ", "\x1b[2J", "&#27;"]), max_size=30), st.integers(20, 80))
def test_any_answer_fits_and_holds_no_control(pieces, width):
    for line in markdown("".join(pieces), Console(file=io.StringIO()), width):
        assert line.cell_len <= width and not CONTROLS.search(line.plain)


@given(st.lists(st.sets(st.integers(0, 7), max_size=3), min_size=1, max_size=8))
def test_the_edges_can_be_read_back_from_the_columns(wishes):
    needs = {node: [need for need in wish if need < node] for node, wish in enumerate(wishes)}
    above = {}
    for node, row in enumerate(draw_edges(needs)):
        columns = dict(enumerate(row[::2]))
        joined = [column for column, mark in columns.items() if mark in "╰┴╯├┼┤" + NODE and column in above]
        assert sorted(above[column] for column in joined) == sorted(needs[node])
        above = {column: held for column, held in above.items() if columns[column] in "│├┼┤"}
        if any(node in wanted for wanted in needs.values()):
            above[row.index(NODE) // 2] = node


@pytest.mark.parametrize(("terminal", "lines"), [(False, 11), (True, 1)])
def test_a_progress_bar_does_not_flood_the_output(monkeypatch, terminal, lines):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    bars = Bars()
    for done in range(1001):
        bars("Downloading [model]", done, 1000)
    assert stream.getvalue().count("\n") == lines
    assert "Downloading [model]" in stream.getvalue() and "100%" in stream.getvalue()


def test_figures():
    assert list(map(duration, (0.04, 59.96, 3700))) == ["0.0s", "1m00s", "1h01m"]
    assert list(map(money, (None, 0, 0.00001, 0.25, 1234))) == [
        "unknown",
        "$0.00",
        "<$0.0001",
        "$0.2500",
        "$1,234.00",
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("| a | b |\n|---|---|\n| `x|y` | last |", ["x|y", "last"]),
        ("> a | b\n> --|--\n> one | two | three", ["two | three"]),
        ("See [1].\n\n[1]: http://example.com/é", ["[1]: http://example.com/é"]),
        ("![A cat](cat.png) [a](b 'Title')", ["cat.png", "Title"]),
        ("".join(f"{'  ' * n}- level{n}\n" for n in range(10)) + "\nThe **end**.", ["level9", "The end."]),
        ("".join(f"{'  ' * n}- level{n}\n" for n in range(35)) + "\nThe end.", ["level34", "The end."]),
        ("1997. Founded\n2004. Sold", ["2004"]),
        ("1. **One**\n1. Two\n\n```python\nx = 2\n```", ["1 One", "2 Two"]),
    ],
)
def test_markdown_loses_no_text(text, kept):
    shown = "\n".join(drawn(text, 80))
    assert [each for each in kept if each not in shown] == []


def test_the_clock_is_at_zero_before_the_first_event():
    view = LiveView(Report([]), io.StringIO(), SimpleNamespace(console=Console(file=io.StringIO())))
    assert view.frame()[-1].plain.endswith("Thinking · 0.0s")
