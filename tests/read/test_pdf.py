"""A PDF reads as a person sees it, in whatever order and direction it was drawn."""

import textwrap

import pytest
from read.test_office import read
from reportlab import platypus
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from factloom.answer.passages import passages_of
from factloom.read.sources import gather_corpus
from factloom.run.records import Taught

LEFT = "The mill stands where the two streams meet and grinds barley for all the farms of the dale."
RIGHT = "Its wheel was cast in one piece and turns eleven times in a minute when the race is full."


@pytest.fixture
def canvas(tmp_path):
    return Canvas(str(tmp_path / "d.pdf"))


def text_of(canvas, folder):
    canvas.save()
    (text,), account = read(folder)
    return text, account


def draw_table(canvas, rows, style=(), at=(72, 500)):
    table = platypus.Table(rows, style=[("FONT", (0, 0), (-1, 0), "Helvetica-Bold"), *style])
    table.wrapOn(canvas, 500, 500)
    table.drawOn(canvas, *at)


@pytest.mark.parametrize("order", ["by columns", "by rows", "backwards"])
def test_columns_are_read_in_turn(canvas, tmp_path, order):
    lines = [
        (across, 700 - 14 * n, line)
        for across, text in ((72, LEFT), (320, RIGHT))
        for n, line in enumerate(textwrap.wrap(text, 34))
    ]
    if order != "by columns":
        lines.sort(key=lambda line: line[1], reverse=order == "by rows")
    for line in lines:
        canvas.drawString(*line)
    assert text_of(canvas, tmp_path)[0] == f"{LEFT}\n\n{RIGHT}"


@pytest.mark.parametrize("upright", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("rules", ["", "LINEBELOW", "LINEAFTER", "INNERGRID", "GRID"])
@pytest.mark.parametrize("turn", [0, 90])
def test_a_cell_keeps_its_row_and_column(canvas, tmp_path, upright, rules, turn):
    canvas.drawString(72, 780, LEFT[:70])
    canvas.drawString(72, 766, LEFT[70:].strip())
    rows = [["Mill", "Grain", "Sacks", "Carts"], ["Orn", "Barley and\nblack oats", "", "4"]]
    rows += [["Vell", "Rye", "31", ""], ["Tarsk", "Wheat from\nthe upper\nfields", "7", "12"]]
    style = [("VALIGN", (0, 0), (-1, -1), upright)]
    style += [(rules, (0, 0), (-1, -1), 0.5, "black")] * bool(rules)
    canvas.translate(300, 300)
    canvas.rotate(turn)
    draw_table(canvas, rows, style, at=(0, 0))
    assert text_of(canvas, tmp_path)[0].splitlines()[2:] == [
        "- Mill: Orn; Grain: Barley and black oats; Carts: 4",
        "- Mill: Vell; Grain: Rye; Sacks: 31",
        "- Mill: Tarsk; Grain: Wheat from the upper fields; Sacks: 7; Carts: 12",
    ]


def test_a_tick_may_be_drawn(canvas, tmp_path):
    draw_table(canvas, [["Mill", "Barley", "Rye"], ["Orn", "", ""], ["Vell", "no", ""]])
    tick = canvas.beginPath()
    tick.moveTo(155, 527)
    tick.lineTo(158, 523)
    tick.lineTo(164, 532)
    canvas.drawPath(tick)
    assert text_of(canvas, tmp_path)[0] == "- Mill: Orn; Rye: ✓\n- Mill: Vell; Barley: no"


def test_a_footnote_is_no_digit_and_parts_no_sentence(canvas, tmp_path):
    line = canvas.beginText(72, 100)
    for text, rise in [("Built in 1874", 0), ("3", 4), (", it holds 9 m", 0), ("3", 4), (" of", 0)]:
        line.setFont("Helvetica", 8 if rise else 12)
        line.setRise(rise)
        line.textOut(text)
    canvas.drawText(line)
    canvas.setFont("Helvetica", 8)
    canvas.drawString(72, 60, "3 Or later.")
    canvas.showPage()
    canvas.drawString(72, 700, "barley in a dry year.")
    assert text_of(canvas, tmp_path)[0] == (
        "Built in 1874[3], it holds 9 m^3 of barley in a dry year.\n\n[3] Or later."
    )


def test_what_cannot_be_seen_is_left_out_and_named(canvas, tmp_path):
    canvas.drawString(72, 700, "It is new.")
    canvas.drawString(72, 600, "covered")
    canvas.rect(60, 590, 200, 30, fill=True)
    canvas.drawString(-300, 500, "outside")
    canvas.setFillGray(1)
    canvas.drawString(72, 400, "white")
    canvas.drawString(160, 600, "Shown.")
    canvas.setFillGray(0.85)
    canvas.setFont("Helvetica", 60)
    canvas.drawString(60, 690, "DRAFT")
    text, account = text_of(canvas, tmp_path)
    assert text == "It is new.\n\nShown."
    assert account == '1 hidden passage ("covered outside white"); 1 watermark ("DRAFT")'


def test_a_form_gives_what_was_filled_in(canvas, tmp_path):
    for up, label in ((700, "Miller"), (670, "Insured"), (640, "Listed")):
        canvas.drawString(72, up, label)
    canvas.acroForm.textfield(value="Ana Roe", x=150, y=694, height=20)
    canvas.acroForm.checkbox(checked=True, x=150, y=664)
    canvas.acroForm.checkbox(checked=False, x=150, y=634)
    assert text_of(canvas, tmp_path)[0] == "- Miller: Ana Roe\n- Insured: [x]\n- Listed: [ ]"


def test_japanese_has_no_space_at_the_end_of_a_line(canvas, tmp_path):
    pdfmetrics.registerFont(UnicodeCIDFont("HeiseiMin-W3"))
    canvas.setFont("HeiseiMin-W3", 12)
    canvas.drawString(72, 700, "水車は二つの川が合う所に立ち、谷の農")
    canvas.drawString(72, 680, "家のために麦をひく。")
    assert (
        text_of(canvas, tmp_path)[0] == "水車は二つの川が合う所に立ち、谷の農家のために麦をひく。"
    )


def test_a_stacked_fraction_is_not_read_as_its_pieces(canvas, tmp_path):
    for line in [(72, 700, "Toll"), (96, 709, "37"), (96, 692, "82"), (112, 700, "crowns each.")]:
        canvas.drawString(*line)
    assert text_of(canvas, tmp_path) == (
        "Toll [formula] crowns each.",
        '1 stacked formula ("page 1")',
    )


def test_a_source_names_its_page_after_the_run_has_stored_it(canvas, tmp_path):
    canvas.setFont("Helvetica", 24)
    canvas.drawString(72, 740, "Mills")
    for page in (["Orn has one wheel."], [], ["Vell has two, and the", "second is of oak.", ""]):
        canvas.setFont("Helvetica", 12)
        for n, line in enumerate(page):
            canvas.drawString(72, 700 - 14 * n, line)
        canvas.showPage()
    draw_table(canvas, [["Mill", "Wheels"], ["Tarsk", "3"]])
    canvas.save()
    stored = Taught(documents=gather_corpus(tmp_path).documents, examples=[], questions=[])
    (document,) = Taught.model_validate_json(stored.model_dump_json()).documents
    sources = [each.source(*span) for each in passages_of(document) for span in each.spans()]
    assert [(each.text.split()[-1], each.citation) for each in sources] == [
        ("wheel.", "d.pdf, page 1"),
        ("oak.", "d.pdf, page 3"),
        ("3", "d.pdf, page 4"),
    ]
