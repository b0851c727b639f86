"""Write one invented manual in each format that factloom reads, at any length."""

import csv
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

HEADER = ("Part", "Torque", "Supplier")
Maker = Callable[[Path, int], None]


class Section(NamedTuple):
    heading: str
    prose: str
    steps: list[str]
    rows: list[tuple[str, ...]]


def sections(count: int) -> Iterator[Section]:
    for n in range(count):
        prose = (
            f"Stage {n} of the pump turns at {900 + n} rpm. Its seal was made by Halden in "
            f"{1950 + n % 70}. The casing holds {n % 40 + 2} litres of oil, and is drained weekly."
        )
        steps = [f"Close valve {n}.", "Drain the casing into a tray."]
        yield Section(f"Stage {n}", prose, steps, [(f"Bolt {n}", f"{k} Nm", "Orn") for k in (4, 7)])


def write_text(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.writelines(f"{each.prose}\n\n" for each in sections(count))


def _markdown(count: int) -> Iterator[str]:
    for each in sections(count):
        table = (f"| {' | '.join(row)} |" for row in (HEADER, ("-",) * 3, *each.rows))
        steps = (f"1. {step}" for step in each.steps)
        yield "\n".join([f"## {each.heading}\n\n{each.prose}\n", *steps, "", *table, "\n"])


def write_markdown(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.writelines(_markdown(count))


def write_mdx(path: Path, count: int) -> None:
    path.write_text(
        "".join(f"<Panel open={{true}}>\n{each}</Panel>\n" for each in _markdown(count))
    )


def write_notebook(path: Path, count: int) -> None:
    cells = [{"cell_type": "markdown", "metadata": {}, "source": each} for each in _markdown(count)]
    path.write_text(
        json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    )


def write_rst(path: Path, count: int) -> None:
    def lines(each: Section) -> Iterator[str]:
        yield from (each.heading, "=" * 20, "", each.prose, "")
        yield from (f"#. {step}" for step in each.steps)
        yield "\n.. list-table::\n   :header-rows: 1\n"
        yield from ("   * - " + "\n     - ".join(row) for row in (HEADER, *each.rows))
        yield ""

    path.write_text("\n".join(line for each in sections(count) for line in lines(each)))


def _html(count: int) -> Iterator[str]:
    for each in sections(count):
        rows = "".join(f"<tr><td>{'<td>'.join(row)}" for row in (HEADER, *each.rows))
        steps = "<li>".join(each.steps)
        yield f"<h2>{each.heading}</h2><p>{each.prose}<ol><li>{steps}</ol><table>{rows}</table>"


def write_html(path: Path, count: int) -> None:
    path.write_text("".join(_html(count)))


def write_long_list(path: Path, count: int) -> None:
    path.write_text(f"<ol>{''.join(f'<li>{each.prose}' for each in sections(count))}</ol>")


def write_epub(path: Path, count: int) -> None:
    items = "".join(f'<item id="c{n}" href="{n}.xhtml"/>' for n in range(count))
    order = "".join(f'<itemref idref="c{n}"/>' for n in range(count))
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("META-INF/container.xml", '<c><rootfile full-path="book.opf"/></c>')
        book.writestr("book.opf", f"<p><manifest>{items}</manifest><spine>{order}</spine></p>")
        for n, html in enumerate(_html(count)):
            book.writestr(f"{n}.xhtml", html)


def write_word(path: Path, count: int) -> None:
    """python-docx takes quadratic time to add so much, so one section's XML is repeated."""
    from copy import deepcopy

    import docx

    document, (each,) = docx.Document(), sections(1)
    document.add_heading(each.heading, 2)
    document.add_paragraph(each.prose)
    for step in each.steps:
        document.add_paragraph(step, style="List Number")
    table = document.add_table(0, len(HEADER))
    for row in (HEADER, *each.rows):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    *blocks, end = document.element.body
    for block in blocks * (count - 1):
        end.addprevious(deepcopy(block))
    document.save(str(path))


def write_slides(path: Path, count: int) -> None:
    from pptx import Presentation

    deck = Presentation()
    for each in sections(count):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = each.heading
        slide.placeholders[1].text = "\n".join([each.prose, *each.steps])
    deck.save(str(path))


def write_pdf(path: Path, pages: int, lines: int = 45) -> None:
    from reportlab.pdfgen.canvas import Canvas

    canvas, prose = Canvas(str(path)), (each.prose[:95] for each in sections(pages * lines))
    for page in range(1, pages + 1):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(72, 800, "Orla Pump Manual")
        canvas.drawString(280, 30, f"Page {page}")
        for line in range(lines):
            canvas.drawString(72, 720 - 14 * line, next(prose))
        canvas.showPage()
    canvas.save()


def _records(count: int) -> list[dict[str, str]]:
    return [{"title": each.heading, "text": each.prose} for each in sections(count)]


def write_csv(path: Path, count: int) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("title", "text"), *(r.values() for r in _records(count))])


def write_json_lines(path: Path, count: int) -> None:
    path.write_text("\n".join(map(json.dumps, _records(count))))


def write_json(path: Path, count: int) -> None:
    path.write_text(json.dumps(_records(count)))


def write_workbook(path: Path, count: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (["title", "text"], *(list(each.values()) for each in _records(count))):
        sheet.append(row)
    book.save(path)


def write_parquet(path: Path, count: int) -> None:
    from pyarrow import Table, parquet

    parquet.write_table(Table.from_pylist(_records(count)), path)
