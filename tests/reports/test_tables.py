"""Tables in Markdown and in the terminal."""

import io

import pytest
from markdown_it import MarkdownIt

from factloom.console import plain_console
from factloom.reports.tables import Table

ROWS = {"F1, held back": range(4), "EM": range(4, 8)}


def test_a_cell_of_several_lines_stays_in_its_row():
    table = Table(["Story", "Score"], [["One.\n\nTwo | <b>three</b>.", "7"]])
    html = MarkdownIt().enable("table").render(table.markdown())
    assert html.count("<td") == 2
    assert "One.<br><br>Two | &lt;b&gt;three&lt;/b&gt;." in html


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_breaks_no_figure_and_loses_none(width):
    rows = [[name, *(f"+{n}7.9 [+{n}3.8, +100.0]" for n in ns)] for name, ns in ROWS.items()]
    console = plain_console(file=io.StringIO(), width=width)
    console.print(Table(["", *["A heading of several words"] * 4], rows))
    lines = console.file.getvalue().splitlines()
    for name, *cells in rows:
        assert all(any(name in each and cell in each for each in lines) for cell in cells)
