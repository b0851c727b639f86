"""Word, PowerPoint, Excel and PDF show less than they hold."""

from zipfile import ZipFile

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, InlineFont, TextBlock
from openpyxl.styles import Font
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from read.test_tables import as_csv, workbook
from reportlab import platypus
from reportlab.pdfgen.canvas import Canvas

from factloom.read.reader import Reader
from factloom.read.sources import gather_corpus

FARES = [["Winter", "", ""], ["Route", "Fare", ""], ["", "Adult", "Child"], ["Orn", "48", "21"]]
MERGES = [((0, 0), (0, 2)), ((1, 0), (2, 0)), ((1, 1), (1, 2))]
ROW = "Route: Orn; Fare Adult: 48; Fare Child: 21"


def read(path, **columns):
    corpus = gather_corpus(path, reader=Reader(columns=columns))
    return [each.text for each in corpus.documents], " ".join(corpus.skipped.values())


def fill(table):
    for first, last in MERGES:
        table.cell(*first).merge(table.cell(*last))
    for number, row in enumerate(FARES):
        for column, text in enumerate(row):
            if text:
                table.cell(number, column).text = text


def test_word(tmp_path):
    document = docx.Document()
    document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.strike = True
    document.styles.add_style("Draft", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    document.styles.add_style("Child", WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles[
        "Draft"
    ]
    line = document.add_paragraph("It is ")
    for effect in ("strike", "double_strike", "hidden"):
        setattr(line.add_run("old ").font, effect, True)
    line.add_run("old ", "Gone")
    line.add_run("new ", "Gone").font.strike = False
    line._p.append(
        parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>old</w:delText></w:r></w:del>")
    )
    number = "<m:r><m:t>{}</m:t></m:r>".format
    power = f"<m:sSup><m:e>{number(10)}</m:e><m:sup>{number(6)}</m:sup></m:sSup>"
    fraction = f"<m:f><m:num>{number('a+1')}</m:num><m:den>{power}</m:den></m:f>"
    line._p.append(parse_xml(f"<m:oMath {nsdecls('m')}>{fraction}</m:oMath>"))
    document.add_comment(line.runs[0], "old")
    document.add_paragraph("old", "Child")
    fill(document.add_table(4, 3))
    document.save(tmp_path / "d.docx")
    texts, account = read(tmp_path)
    assert texts == [f"It is new (a+1)/(10^6)\n\nWinter\n\n- {ROW}"]
    assert all(each in account for each in ("crossed-out", "2 hidden", "deletion", "comment"))


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def row(*cells, look=""):
    filled = "".join(f"<w:tc><w:p>{run(each)}</w:p></w:tc>" for each in cells)
    return f"<w:tr><w:trPr>{look}</w:trPr>{filled}</w:tr>"


def test_word_neither_loses_nor_joins_what_it_shows(tmp_path):
    lines = {
        f"<w:fldSimple>{run(563)}</w:fldSimple>": "563",
        run(10) + run("-", '<w:position w:val="8"/>') + run(6, '<w:rStyle w:val="Up"/>'): "10^-6",
        f'{run(4)}<w:r><w:cr/><w:t>8</w:t><w:br w:type="page"/></w:r>{run(2)}': "4\n8\n2",
        "<m:oMath><m:r><w:rPr><w:strike/></w:rPr><m:t>4</m:t></m:r>"
        "<m:bar><m:e><m:r><m:t>x</m:t></m:r></m:e></m:bar></m:oMath>": "x\u0305",
        f"{run('Fare')}<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
        f"<w:sdtContent>{run('Click')}</w:sdtContent></w:sdt>": "Fare",
    }
    body = "".join(f"<w:p>{each}</w:p>" for each in lines) + "<w:tbl>" + row("Route", "A", "B")
    body += row(3, 4, look='<w:gridBefore w:val="1"/>') + row("old", 1, 2, look="<w:hidden/>")
    document = docx.Document()
    document.styles.add_style("Up", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    for block in list(parse_xml(f"<w:body {nsdecls('w', 'm')}>{body}</w:tbl></w:body>")):
        document.element.body[-1].addprevious(block)
    document.save(tmp_path / "d.docx")
    texts, account = read(tmp_path)
    assert texts == ["\n\n".join([*lines.values(), "- A: 3; B: 4"])]
    assert all(each in account for each in ("crossed-out", "hidden", "unfilled field"))


def test_powerpoint(tmp_path):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3))
    for slide, title in ((first, "Ferry"), (hidden, "Draft"), (last, "Fares")):
        slide.shapes.title.text = title
    hidden.element.set("show", "0")
    first.placeholders[1].text = "One\vtwo\nIt bears 10"
    for text, look in (("6", {"baseline": "30000"}), ("old", {"strike": "sngStrike"})):
        run = first.placeholders[1].text_frame.paragraphs[1].add_run()
        run.text = text
        run._r.get_or_add_rPr().attrib.update(look)
    first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a <group>"
    first.shapes.add_textbox(-900, 0, 9, 9).text = "old"
    first.notes_slide.notes_text_frame.text = "A note"
    fill(last.shapes.add_table(4, 3, 0, 0, 900, 900).table)
    deck.save(tmp_path / "d.pptx")
    texts, account = read(tmp_path)
    assert texts == [
        f"In a <group>\n\nOne\ntwo\n\nIt bears 10^6\n\nA note\n\n## Fares\n\nWinter\n\n- {ROW}"
    ]
    assert all(each in account for each in ('hidden slide ("Draft")', "crossed-out"))


def test_text_in_the_colour_of_its_slide_or_shape_is_left_out(tmp_path):
    white, navy = RGBColor(255, 255, 255), RGBColor(0, 0, 128)

    def paint(holder, colour):
        holder.fill.solid()
        setattr(holder.fill.fore_color, "rgb" if colour in (white, navy) else "theme_color", colour)

    def add(slide, top, text, colour):
        box = slide.shapes.add_textbox(0, top, 9, 9)
        box.text = text
        paint(box.text_frame.paragraphs[0].runs[0].font, colour)
        return box

    deck = pptx.Presentation()
    plain, dark = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    add(plain, 0, "old", white)
    add(plain, 100, "old", MSO_THEME_COLOR.BACKGROUND_1)
    paint(add(plain, 200, "old", navy), navy)
    paint(add(plain, 300, "Filled", white), navy)
    plain.shapes.add_shape(1, 0, 400, 9, 9)
    add(plain, 400, "Backed", white)
    paint(dark.background, navy)
    add(dark, 0, "Dark", white)
    add(dark, 100, "old", navy)
    deck.save(tmp_path / "d.pptx")
    assert read(tmp_path) == (["Filled\n\nBacked\n\nDark"], '4 hidden passages (the first "old")')


def test_excel_leaves_out_what_is_hidden_or_struck(tmp_path):
    struck = TextBlock(InlineFont(strike=True), "old")
    rows = [["id", "text", "cost"], ["a", "old", 1], ["b", "old", 2]]
    rows += [["c", CellRichText("It is ", struck, " new."), 3]]
    book = workbook(tmp_path / "d.xlsx", Facts=rows)
    sheet = book["Facts"]
    sheet.row_dimensions[2].hidden = True
    sheet["B3"].font = Font(strike=True)
    for column in "AC":
        sheet.column_dimensions[column].hidden = True
    book.save(tmp_path / "d.xlsx")
    assert [(each.id, each.text) for each in gather_corpus(tmp_path).documents] == [
        ("c", "It is new.")
    ]
    texts, account = read(tmp_path, text="*")
    assert texts == ["text: It is new."]
    assert all(each in account for each in ("hidden row", 'column ("cost")', "2 crossed-out"))


def test_a_number_keeps_its_fraction_and_its_unit(tmp_path):
    forms = {"# ??/??": "2 3/8", "?/16": "38/16", 'General" kg"': "2.375 kg", "#.##%": "237.5%"}
    book = workbook(tmp_path / "d.xlsx", Facts=[["text"], *[[2.375]] * 5])
    for number, form in enumerate([*forms, ";;;"], start=2):
        book["Facts"].cell(number, 1).number_format = form
    book.save(tmp_path / "d.xlsx")
    assert read(tmp_path) == (list(forms.values()), '1 hidden cell ("2.375")')


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("Route,Fare\n,crowns\nOrn,48", "Route: Orn; Fare crowns: 48"),
        ("Winter,,,Draft\nRoute,A,B,C\nOrn,1,2,3", "Route: Orn; A: 1; B: 2; C: 3"),
        ("Route,Stop,Stop\nOrn,1,2", "Route: Orn; Stop: 1; Stop: 2"),
        ("Problem,Solution\nLeak,Seal", "Problem: Leak; Solution: Seal"),
    ],
)
def test_a_whole_row_has_every_cell_under_its_own_name(tmp_path, content, text):
    (tmp_path / "d.csv").write_text(content)
    assert read(tmp_path, text="*")[0] == [text]


@pytest.mark.parametrize(
    "rows", [FARES, [FARES[0], ["", "Fare", ""], ["Route", "Adult", "Child"], FARES[3]]]
)
def test_a_sheet_keeps_its_title_and_header_rows_even_as_csv(tmp_path, rows):
    book = workbook(tmp_path / "d.xlsx", Fares=rows)
    for cells in ("A1:C1", "B2:C2", "A2:A3")[: 2 + (rows is FARES)]:
        book["Fares"].merge_cells(cells)
    book.save(tmp_path / "d.xlsx")
    (tmp_path / "d.csv").write_text("\ufeffsep=;\r\n" + as_csv(rows, delimiter=";"), newline="")
    documents = gather_corpus(tmp_path, reader=Reader(columns={"text": "*"})).documents
    assert [(each.title, each.text) for each in documents] == [("Winter", ROW)] * 2


def test_pdf(tmp_path):
    table = [("SPAN", first[::-1], last[::-1]) for first, last in MERGES]
    story = [
        platypus.Paragraph("It bears <strike>417</strike> 10<super>6</super> <u>newtons</u>."),
        platypus.Table(FARES, style=[*table, ("GRID", (0, 0), (-1, -1), 0.5, "black")]),
    ]
    platypus.SimpleDocTemplate(str(tmp_path / "d.pdf")).build(story)
    assert read(tmp_path) == (
        [f"It bears 10^6 newtons.\n\nWinter\n\n- {ROW}"],
        '1 crossed-out passage ("417")',
    )


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_pdf_is_read_upright_and_without_its_invisible_text(tmp_path, turn):
    canvas = Canvas(str(tmp_path / "d.pdf"))
    canvas.translate(300, 400)
    canvas.rotate(turn)
    canvas.drawString(0, 0, "Run it like")
    canvas.drawString(0, -14, "this:")
    canvas.setFont("Courier", 10)
    canvas.drawString(0, -40, "ls --all")
    canvas.drawString(0, -90, "old", mode=3)
    canvas.save()
    assert read(tmp_path) == (
        ["Run it like this:\n\n```\nls --all\n```"],
        '1 hidden passage ("old")',
    )


def word_file(path, body, numbering=""):
    document = docx.Document()
    for block in list(parse_xml(f"<w:body {nsdecls('w')}>{body}</w:body>")):
        document.element.body[-1].addprevious(block)
    document.part.numbering_part.element.extend(parse_xml(f"<w:n {nsdecls('w')}>{numbering}</w:n>"))
    document.save(path)


def test_word_numbers_are_those_that_it_shows(tmp_path):
    forms = [("upperRoman", "Part %1", 4), ("decimal", "%1.%2", 1), ("lowerLetter", "(%3)", 1)]
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, (form, text, start) in enumerate(forms)
    )
    anew = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="70">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{name}"><w:abstractNumId w:val="70"/>{own}</w:num>'
        for name, own in ((71, ""), (72, anew))
    )
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{name}"/></w:numPr></w:pPr>'
        f"{run('x')}</w:p>"
        for name, depth in [(71, 0), (71, 1), (71, 2), (0, 0), (71, 2), (71, 0), (71, 1), (72, 0)]
    )
    word_file(tmp_path / "d.docx", body, numbering)
    labels = [line.removesuffix("x").strip() for line in read(tmp_path)[0][0].split("\n\n")]
    assert labels == ["Part IV", "IV.1", "(a)", "", "(b)", "Part V", "V.1", "Part I"]


@pytest.mark.parametrize("is_strict", [False, True])
def test_word_gives_the_signs_that_can_be_seen(tmp_path, is_strict):
    white, dark = '<w:color w:val="ffffff"/>', '<w:shd w:val="clear" w:fill="000080"/>'
    runs = [run(85), run("mW", '<w:rFonts w:ascii="Symbol"/>'), run("old", white)]
    runs += [run("!", white + dark), run("old", '<w:color w:val="000080"/>' + dark)]
    pairs = row("Miller", "Ana Roe") + row("Wheel", "Oak")
    word_file(tmp_path / "d.docx", f"<w:p>{''.join(runs)}</w:p><w:tbl>{pairs}</w:tbl>")
    with ZipFile(tmp_path / "d.docx") as saved:
        parts = {name: saved.read(name) for name in saved.namelist()}
    usual = b"schemas.openxmlformats.org/wordprocessingml/2006"
    with ZipFile(tmp_path / "d.docx", "w") as saved:
        for name, part in parts.items():
            saved.writestr(
                name, part.replace(usual, b"purl.oclc.org/ooxml/wordprocessingml", -is_strict)
            )
    assert read(tmp_path) == (
        ["85μΩ!\n\n- Miller: Ana Roe\n- Wheel: Oak"],
        '1 hidden passage ("oldold")',
    )


@pytest.mark.parametrize(
    "places", [[(0, 0), (50, 0), (0, 11), (50, 11)], [(0, 0), (0, 50), (31, 0), (31, 50)]]
)
def test_slides_are_read_by_place_and_cited_by_number(tmp_path, places):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text = "Mills"
    hidden.element.set("show", "0")
    for text, (left, top) in zip(["Orn", "Vell", "one", "two"], places, strict=True):
        last.shapes.add_textbox(left, top, 30, 10).text = text
    deck.save(tmp_path / "d.pptx")
    (document,) = gather_corpus(tmp_path).documents
    assert (document.text.split(), document.place_at(0)) == ("Orn one Vell two".split(), "slide 3")


def test_each_table_of_a_workbook_has_its_own_header_and_its_sheets_name(tmp_path):
    stacked = [["Mill", "Sacks"], ["Orn", 4], [], ["Vell", 5], [], ["Carts"], ["Kind", "Wheels"]]
    stacked += [["Dray", 6], [], ["Miller", "Home"], ["Ana", "Orn"], ["Bo", "old"]]
    book = workbook(tmp_path / "d.xlsx", Summer=stacked, Winter=[["Mill", "Sacks"], ["Orn", 1]])
    book["Summer"]["A10"].font = book["Summer"]["B10"].font = Font(bold=True)
    book["Summer"]["B12"].font = Font(color="FFFFFF")
    book.save(tmp_path / "d.xlsx")
    documents = gather_corpus(tmp_path, reader=Reader(columns={"text": "*"})).documents
    assert [(each.title, each.text) for each in documents] == [
        ("Summer", "Mill: Orn; Sacks: 4"),
        ("Summer", "Mill: Vell; Sacks: 5"),
        ("Summer > Carts", "Kind: Dray; Wheels: 6"),
        ("Summer", "Miller: Ana; Home: Orn"),
        ("Summer", "Miller: Bo"),
        ("Winter", "Mill: Orn; Sacks: 1"),
    ]
    assert documents[-1].place_at(0) == "sheet Winter"
