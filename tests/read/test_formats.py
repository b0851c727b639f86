"""A long manual as PDF, Word and HTML."""

import re
import sys
from html import escape

import docx
import pytest
from PIL import Image
from read.test_data import write
from reportlab import platypus
from reportlab.lib.styles import getSampleStyleSheet

import factloom
from factloom.read.passages import split_at_headings

TITLE, RUNNING = "Orla Pump Manual", "Brackwater Works internal copy"
COLUMNS = ["Part", "Torque", "Supplier"]
STEPS = ["Close the inlet valve.", "Drain the casing into a tray.", "Lift the cover off."]


def chapters():
    """A heading, a paragraph, and a table. One table is longer than a page."""
    for n in range(1, 7):
        text = (
            f"Stage {n} of the pump turns at {900 + n} rpm. " + "Its seal is checked weekly. " * 9
        )
        rows = [[f"Bolt {n}-{k}", f"{n}.{k}0 Nm", "Halden"] for k in range(60 if n == 3 else 3)]
        yield f"Stage {n}", text.strip(), rows


def make_pdf(path, ruled=True, repeat_header=True):
    styles = getSampleStyleSheet()
    story = [platypus.Paragraph(f"<font size=24>{TITLE}</font>", styles["Title"])]
    for heading, text, rows in chapters():
        grid = [("GRID", (0, 0), (-1, -1), 0.5, "black")] if ruled else []
        story += [
            platypus.Paragraph(heading, styles["Heading1"]),
            platypus.Paragraph(text, styles["BodyText"]),
            platypus.Table([COLUMNS, *rows], style=grid, repeatRows=int(repeat_header)),
            platypus.Paragraph("Opening it", styles["Heading2"]),
            platypus.ListFlowable([platypus.Paragraph(step) for step in STEPS]),
        ]

    def decorate(canvas, document):
        canvas.setFont("Helvetica", 9)
        canvas.drawString(72, 800, RUNNING)
        canvas.drawString(280, 30, f"Page {document.page}")

    platypus.SimpleDocTemplate(str(path)).build(story, onFirstPage=decorate, onLaterPages=decorate)


def make_word(path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = RUNNING
    document.add_heading(TITLE, 0)
    for heading, text, rows in chapters():
        document.add_heading(heading, 1)
        document.add_paragraph(text)
        table = document.add_table(0, len(COLUMNS))
        for row in (COLUMNS, *rows):
            for cell, content in zip(table.add_row().cells, row, strict=True):
                cell.text = content
        document.add_heading("Opening it", 2)
        for step in STEPS:
            document.add_paragraph(step, style="List Number")
    document.save(path)


def make_html(path):
    page = f"<title>{TITLE}</title><script>var page = 1</script><nav>{RUNNING}</nav>"
    for heading, text, rows in chapters():
        cells = "".join("<tr><td>" + "<td>".join(row) for row in (COLUMNS, *rows))
        page += f"<h2>{heading}</h2><p>{escape(text)}<table>{cells}</table>"
        page += f"<h3>Opening it</h3><ol><li>{'<li>'.join(STEPS)}</ol>"
    path.write_text(page)


MAKERS = {
    "ruled.pdf": make_pdf,
    "unruled.pdf": lambda path: make_pdf(path, ruled=False),
    "one-header.pdf": lambda path: make_pdf(path, repeat_header=False),
    "manual.docx": make_word,
    "manual.html": make_html,
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_manual_keeps_its_structure_and_loses_only_its_page_headers(tmp_path, name):
    MAKERS[name](tmp_path / name)
    (document,) = factloom.preview(tmp_path / name, recipe="base").documents
    expected = []
    for place, (heading, text, rows) in enumerate(chapters()):
        first = 1 + 3 * place * (name == "manual.docx")  # In Word the steps are all one list.
        expected += [f"# {heading}", text]
        expected += [f"- Part: {a}; Torque: {b}; Supplier: {c}" for a, b, c in rows]
        expected += ["# Opening it", *(f"{n}. {step}" for n, step in enumerate(STEPS, first))]
    assert document.title == TITLE
    assert [re.sub("^#+", "#", line) for line in document.text.splitlines() if line] == expected
    stage, opening = map(len, re.findall("^#+", document.text, re.MULTILINE)[:2])
    assert opening == stage + 1
    sections = split_at_headings(document, lambda text: len(text) < 500)
    assert sections[1].title == f"{TITLE} > Stage 1 > Opening it"


def pdf_of(path, *pages):
    """Each page is a picture, or lines with their places."""
    canvas = platypus.doctemplate.canvas.Canvas(str(path))
    for page in pages:
        if page == "scan":
            canvas.drawInlineImage(Image.new("L", (40, 40)), 100, 400)
        else:
            for across, up, text in page:
                canvas.drawString(across, up, text)
        canvas.showPage()
    canvas.save()
    return path


def test_scanned_files_and_pages_are_named(tmp_path):
    pdf_of(tmp_path / "mixed.pdf", [(72, 700, "Ana built it.")], "scan")
    with pytest.raises(factloom.UserError, match=r"scan\.pdf has no text.*OCR"):
        factloom.preview(pdf_of(tmp_path / "scan.pdf", "scan"))
    remarks = "\n".join(factloom.preview(tmp_path).remarks)
    assert "scan.pdf: has no text" in remarks
    assert 'mixed.pdf: 1 picture; 1 blank or unreadable page ("2")' in remarks


def test_columns_are_read_in_turn_and_like_lines_at_the_top_of_pages_are_kept(tmp_path):
    columns = [(72, 700, "Ana built the main-"), (72, 686, "tenance shed in")]
    columns += [(320, 700, "1888. It is a two-"), (320, 686, "door maintenance shed.")]
    (document,) = factloom.preview(pdf_of(tmp_path / "a.pdf", columns)).documents
    assert (
        document.text
        == "Ana built the maintenance shed in 1888. It is a two-door maintenance shed."
    )
    facts = [f"Pump {n} runs at {7 * n} bar." for n in range(1, 5)]
    path = pdf_of(tmp_path / "b.pdf", *([(72, 800, fact)] for fact in facts))
    assert factloom.preview(path).documents[0].text == "\n\n".join(facts)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<table><tr><th>Pump<th>Part<tr><td rowspan=2>Orla<td>a|b<tr><td>m<sup>3</sup></table>",
            "- Pump: Orla; Part: a|b\n- Pump: Orla; Part: m^3",
        ),
        ("<table><tr><th>Born<td>1888<tr><th>Died<td>1950</table>", "- Born: 1888\n- Died: 1950"),
        ("<table><tr><td>One.<td>Two.</table>", "One.\n\nTwo."),
        (
            "<p>Use <b>a_b</b>&nbsp;* 10<sup>3</sup> <a href=x>&lt;script&gt;</a>",
            "Use a_b * 10^3 <script>",
        ),
    ],
)
def test_html_keeps_what_it_means(tmp_path, html, text):
    assert factloom.preview(write(tmp_path, {"d.html": html})).documents[0].text == text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.pdf", "x", "cannot be read as a PDF"),
        ("d.docx", "x", "cannot be read as a Word document"),
        ("d.html", "<script>x()</script>", "has no text"),
        ("d.html", "<div>" * 1500 + "x", "nested too deeply"),
    ],
    ids=["pdf", "docx", "empty", "deep"],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, content, cause):
    with pytest.raises(factloom.UserError, match=f"{name} .*{cause}"):
        factloom.preview(write(tmp_path, {name: content}) / name)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "factloom.read.formats.pdf.reading", None)
    with pytest.raises(factloom.UserError, match=r"d\.pdf needs .*factloom\[documents\]"):
        factloom.preview(write(tmp_path, {"d.pdf": "x"}) / "d.pdf")
