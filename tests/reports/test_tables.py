"""Tables in Markdown, read back by a Markdown parser."""

from markdown_it import MarkdownIt

from factloom.reports.tables import Table


def test_a_cell_of_several_lines_stays_in_its_row():
    table = Table(["Story", "Score"], [["One.\n\nTwo | <b>three</b>.", "7"]])
    html = MarkdownIt().enable("table").render(table.markdown())
    assert html.count("<td") == 2
    assert "One.<br><br>Two | &lt;b&gt;three&lt;/b&gt;." in html
