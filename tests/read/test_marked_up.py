"""Marked-up text reads as its reader sees it, however it is spelled and saved."""

import json
import zipfile
from unittest.mock import Mock

import pytest
from selectolax.lexbor import SelectolaxError

from factloom import UserError, preview
from factloom.errors import TrainingError
from factloom.read.formats import markdown, restructured
from factloom.read.reader import Reader
from factloom.read.sources import gather_corpus


def read(tmp_path, name, content):
    """The document and the account of it, which are the same as Windows saves the file."""
    found = []
    for saved in (content, "\ufeff" + content.replace("\n", "\r\n")):
        (tmp_path / name).write_bytes(saved.encode())
        corpus = gather_corpus(tmp_path / name)
        found.append((corpus.documents[0], "".join(corpus.skipped.values())))
    assert found[0] == found[1]
    return found[0]


STRUCK = [
    *(("md", f"It is {old} new.") for old in ("~~old~~", "~old~", "~~**old**~~", "<S>old</S>")),
    *(("html", f"It is <{tag}>old</{tag}> new.") for tag in ("del", "s", "strike")),
    ("html", "It is <i style='TEXT-DECORATION-LINE:underline line-through'>old</i> new."),
    (
        "html",
        "<style>p .was, #x {text-decoration: line-through}</style>"
        "<p>It is <b class=was>old</b> new.",
    ),
    ("html", "It is <b class='red line-through'>old</b> new."),
    ("html", "It is o\u0336l\u0336d\u0336 new."),
    ("html", "It is <math><menclose notation=updiagonalstrike><mi>old</mi></menclose></math> new."),
    *(
        ("md", f"It is {change}.")
        for change in ("{--old--} {++new++}", "{~~old~>new~~}", "~~old!~~new")
    ),
    ("md", "It is <del>old\n\ntoo</del> new."),
    ("md", "<div>\nIt is ~~old~~ new.\n</div>"),
    ("md", "<del>\n\nold\n\n</del>\n\nIt is new."),
    ("mdx", "It is <span style={{textDecoration: 'line-through'}}>old</span> new."),
    ("rst", "It is :del:`old` new."),
    ("rst", ".. role:: gone\n   :class: strike\n\nIt is :gone:`old` new."),
]
HIDDEN = [
    *(
        (kind, f"<div {how}>\n\nold\n\n</div>\n\nIt is new.")
        for kind in ("html", "md", "mdx")
        for how in ("hidden", 'style="color: red; Display : None !important"', 'aria-hidden="true"')
    ),
    *(
        ("html", f"<p style='{style}'>old<p>It is new.")
        for style in (
            *("visibility:hidden", "opacity:0.0", "font-size:0px", "mso-hide:all"),
            *("left:-9999px", "color:transparent", "height:0; overflow:hidden"),
        )
    ),
    ("html", "<font color=White>old</font><p style='color:#fff; background:url(a.png)'>It is new."),
    ("html", "<style>p{background:#123} i{color:rgb(17,34,51)}</style><p><i>old</i>It is new."),
    ("html", "<p class=d-none>old<p class='hidden md:block'>It is new."),
    (
        "html",
        "<style>p.hidden{display:block}</style><i class=hidden>old</i><p class=hidden>It is new.",
    ),
    ("html", "<p hidden>old<p style='color:transparent; -webkit-background-clip:text'>It is new."),
    ("rst", ".. container:: hidden\n\n   old\n\nIt is new."),
    (
        "html",
        "<style>.a.on{display:block} .a{display:none}</style>"
        "<p class=a>old<p class='a on'>It is new.",
    ),
    (
        "html",
        "<style>@media screen{i{display:none}} @media print{p{display:none}}</style><i>old</i>"
        "<p>It is new.",
    ),
    (
        "html",
        "<style>i,p{display:none} @media (min-width:9px){p{display:block}}</style><i>old</i>"
        "<p>It is new.",
    ),
    ("html", "<noscript><style>p{display:none}</style></noscript><i hidden>old</i><p>It is new."),
    ("html", "<dialog>old</dialog><div style='font-size:0'><p style='font-size:1em'>It is new."),
    (
        "xhtml",
        "<html><head><title/></head><body><p hidden=''>old</p><i hidden=''/>It is new.</body>"
        "</html>",
    ),
]
COMMENTS = [
    ("html", "It is <!-- old --> new."),
    ("md", "It is <!-- old --> new."),
    ("md", "<!--\nold\n\n# too\n-->\nIt is new."),
    ("md", "[//]: # (old)\n\nIt is new."),
    ("md", "It is new.\n[comment]: old text"),
    ("md", "It is <!-- old\n\n# too --> new."),
    *(("md", f"It is {old} new.") for old in ("%%old%%", "{# old #}", "{>>old<<}")),
    ("md", "%%\nold\n\ntoo\n%%\nIt is new."),
    ("md", "{% comment %}\nold\n{% endcomment %}\n\nIt is new."),
    ("mdx", "It is {/* old */} new."),
    ("mdx", "{/*\nold\n\ntoo */}\n\n<!-- more -->\n\nIt is new."),
    ("rst", ".. old\n   too\n\nIt is new."),
]


@pytest.mark.parametrize(
    ("why", "kind", "content"),
    [
        (why, *case)
        for why, cases in {"crossed-out": STRUCK, "hidden": HIDDEN, "comment": COMMENTS}.items()
        for case in cases
    ],
)
def test_what_was_withdrawn_is_left_out_and_named(tmp_path, why, kind, content):
    document, account = read(tmp_path, f"d.{kind}", content)
    assert document.text == "It is new."
    assert why in account
    assert '"old' in account


def math(inside):
    return f"<math>{inside}</math>"


TWO, X = "<mn>2</mn>", "<mi>x</mi>"
FARES = "- Route: Orn; Fare Adult: 48; Fare Child: 21"
ROW = "<tr><td>Orn<td>48<td>21"
MEANINGS = {
    "html": {
        "10<sup>-6</sup>, 2<sup>n+1</sup>, 1<sup>st</sup>": "10^-6, 2^(n+1), 1st",
        "H<sub>2</sub>O, 101<sub>2</sub>, 2<sup>1</sup>&frasl;<sub>4</sub>": "H2O, 101_2, 2 1/4",
        "<style>.c{vertical-align:super}</style>10<span class=c>-</span><sup>6</sup>": "10^-6",
        "<span style='display:block'>48</span>21": "48\n\n21",
        "<p><script type=math/tex>a^2</script>, <img class=math alt='37/82'>": "$a^2$, $37/82$",
        math(f"{TWO}<mo>&it;</mo><msup>{TWO}{X}</msup>"): "2*2^x",
        math(f"<mfrac linethickness=0>{X}{TWO}</mfrac>"): "x choose 2",
        math(f"<mmultiscripts>{X}<mprescripts/><none/>{TWO}</mmultiscripts>"): "^2 x",
        "<table><tr><th>Route<th>A<th>B<tr><td>Orn<td class=strike>4<td hidden>5<td>6</table>": (
            "- Route: Orn; B: 6"
        ),
        f"<table><tr><td>Route<td>Fare<td>Time<tr><td><td>crowns<td>min{ROW}</table>": (
            "- Route: Orn; Fare crowns: 48; Time min: 21"
        ),
        "<table><tr><th>Route<th>Fare<tr><th colspan=2>2024<tr><td>Orn<td>4"
        "<tr><th>Ship<th>Built<tr><td>Vell<td>1888</table>": (
            "- 2024\n- Route: Orn; Fare: 4\n\n- Ship: Vell; Built: 1888"
        ),
        "In 1888<sup><a href=#n>3</a></sup> and 1901<a href=#n><sup>4</sup></a>": (
            "In 1888[3] and 1901[4]"
        ),
        math(f"{TWO}<mfrac><mrow>{X}<mo>+</mo>{TWO}</mrow> <mn>7</mn></mfrac>"): "2(x+2)/7",
        math(f"{TWO}<mfrac><mn>1</mn>{TWO}</mfrac>"): "2 1/2",
        math(f"<msup>{X}{TWO}</msup>{X}<mo>=</mo><msqrt>{TWO}</msqrt>"): "x^2 x=sqrt(2)",
        math(f"<semantics><msub>{X}{TWO}</msub><annotation>x_2</annotation></semantics>"): "x_2",
        "<dl><dt>&minus;a<dt><tt>&minus;&minus;all</tt><dd>Show&shy;s all.</dl>": (
            "-a\n`--all`\n: Shows all."
        ),
        "<ol start=3><li>a<ul><li>b</ul><li hidden>c<li>d</ol>": "3. a\n   - b\n4. d",
        "<p>a<h2>Use<a href=#u>¶</a></h2><pre>if a:\n  <b>b</b></pre>": (
            "a\n\n## Use\n\n```\nif a:\n  b\n```"
        ),
        "<table><tr><td rowspan=2>Route<td colspan=2>Fare"
        f"<tr><td>Adult<td>Child{ROW}</table>": FARES,
        f"<table><tr><td><td colspan=2>Fare<tr><td>Route<td>Adult<td>Child{ROW}</table>": FARES,
        f"<table><caption>Winter</caption><tr><th colspan=3>2024<tr><th>Route<th colspan=2>Fare"
        f"<tr><th><th>Adult<th>Child{ROW}</table>": f"Winter\n\n2024\n\n{FARES}",
        "<table><tr><td colspan=2>Name<td>Age<tr><td>Ana<td>Roe<td>40<tr>"
        "<td>Bo<td>Li<td>9</table>": (
            "- Name: Ana; Name: Roe; Age: 40\n- Name: Bo; Name: Li; Age: 9"
        ),
        "Built in 1874<sup>3</sup>, of stone.<sup>4,5</sup>": "Built in 1874[3], of stone.[4,5]",
        "<table><tr><td><b>Miller</b><td>Ana<td><b>Wheel</b><td>Oak"
        "<tr><td><b>Dale</b><td>Orn<td><b>Race</b><td>Dry</table>": (
            "- Miller: Ana\n- Wheel: Oak\n- Dale: Orn\n- Race: Dry"
        ),
        "<table><tr><th>Mill<th>A<th>B<th>C<tr><td>Orn<td><img alt=Yes><td><i class='fa fa-times'>"
        "</i><td><svg><title>Soon</title></svg></table>": "- Mill: Orn; A: Yes; B: ✗; C: Soon",
        "<ul><li role=tab>Orn<li role=tab>Vell</ul>"
        "<p role=tabpanel>One<p role=tabpanel hidden>Two": ("Orn:\n\nOne\n\nVell:\n\nTwo"),
        "<button aria-expanded=false aria-controls=a>Why?</button><p id=a class=d-none>So.": (
            "Why?\n\nSo."
        ),
        "<table><tr><td>Born<td>1888<tr><td>Died<td>1950</table>": "- Born: 1888\n- Died: 1950",
    },
    "md": {
        "a\\_b \\*c\\* Tolley &amp; Marsk&#33; 1\\.5": "a_b *c* Tolley & Marsk! 1.5",
        "**Bold** and _thin_, but 2*3*4, __init__ and 1~2 or 3~4": (
            "Bold and thin, but 2*3*4, __init__ and 1~2 or 3~4"
        ),
        "Give --out <dir> a List<String> or <s> now": "Give --out <dir> a List<String> or <s> now",
        "`~~a~~ <!-- b --> [[c]]` $a_1*b_2*c$, $5 or $6": (
            "`~~a~~ <!-- b --> [[c]]` $a_1*b_2*c$, $5 or $6"
        ),
        "[a](<x y> 't'), [b][r], <https://c.example>\n\n[r]: /x": "a, b, https://c.example",
        "a ![b](data:image/svg+xml;base64,AAAA) ![c][r] <img src=d> ![[e.png]]\n\n[r]: data:x": "a",
        "[[x/y|Ana]], [[people/Bo]], [[Cy#Life]], [[1, 2]]": "Ana, Bo, Cy > Life, [[1, 2]]",
        "In 1888[^a].\n\n[^a]: Roughly": "In 1888[a].\n\n[a] Roughly",
        "> [!WARNING]\n> Hot.\n\n!!! note\n    Wet.\n\n:::tip[Care]\nDry.\n:::": (
            "Warning:\nHot.\n\nNote\n\nWet.\n\nCare:\n\nDry."
        ),
        "| a | b |\n|-|-|\n| ~~1~~ 2 | `x\\|y` |": "- a: 2; b: `x|y`",
        "| Route | Fare | |\n|-|-|-|\n| | Adult | Child |\n| Orn | 48 | 21 |": FARES,
        "a | b\n-|-\n`x | y` | z\nc | d | e": "- a: `x | y`; b: z\n- a: c; b: d | e",
        "---\nweight: 3\nposition: Miller\n---\nOne.": "Position: Miller\n\nOne.",
        "| a | b |\n|-|-|\n| [[x|Ana]] | Bo |": "- a: Ana; b: Bo",
        "<table>\n<tr><th>a<th>b\n\n    <tr><td>c<td>d\n\n</table>": "- a: c; b: d",
        "10^6^, H~2~O, x^2+y^2 ^note-1": "10^6, H2O, x^2+y^2",
        "![a](my a.png) ![b](b.png =9x){width=5} [c](my c.md) data:a/b;base64," + "A" * 40: "c",
        "{{< figure src=a >}}{% include b %}See {func}`f`.": "See `f`.",
        '{\n"layout": "wide", "berth": 4\n}\nOne.': "Berth: 4\n\nOne.",
        "---\n\nlayout: wide\n---\nOne.": "One.",
        "| | |\n|-|-|\n| a | b |\n| c | d |": "- a: b\n- c: d",
        "a\n\n## Use {#use}\n\n`-q`\n: Be quiet.\n\n    code": (
            "a\n\n## Use\n\n`-q`\n: Be quiet.\n  code"
        ),
        "---\nlayout: wide\ntags:\n  - x\nberth: 4\n---\nOne.": "Berth: 4\n\nOne.",
        "+++\ntitle = 'T'\ndraft = false\nsidebarPosition = 2\n+++\n# T\n\nOne.": "One.",
        "---\ntitle: a: b\ncssclass: wide\n---\nOne.": "One.",
    },
    "mdx": {
        "import {\n  A,\n\n  B} from 'x'\nexport const c = {d: 1}\n\nWe\nimport tea.": (
            "We\nimport tea."
        ),
        '<Tabs on={a > 1}\n  b={{c: "d"}}>\n  <Tab label="Mac">\n'
        "    Use **brew**.\n  </Tab>\n</Tabs>": ("Mac:\n\nUse brew."),
        "It is <Badge x={1}>new</Badge>{' '}<Icon />{props.a}today.<br />": "It is new today.",
    },
    "txt": {"N\bNA\bA _\bl_\bs \x1b[1mlists\x1b[0m ~~all~~": "NA ls lists ~~all~~"},
    "rst": {
        ".. _top:\n\nSee `a <http://x>`_, :ref:`b <c>`, :func:`~m.f`, 10\\ :sup:`6`, |v|.\n\n"
        ".. |v| replace:: 2": ("See a, b, `f`, 10^6, 2."),
        ".. warning::\n   Hot.\n\n.. versionadded:: 2.1\n   Wet.": (
            "Warning: Hot.\n\nAdded in version 2.1: Wet."
        ),
        ".. code-block:: sh\n   :caption: c\n\n   ls -a": "```\nls -a\n```",
        ".. option:: --all\n\n   Show *all*.\n\n-q  Be quiet.": (
            "--all\n: Show all.\n\n`-q`\n: Be quiet."
        ),
        ".. toctree::\n\n   a\n\n.. include:: d.rst\n\n.. image:: a.png\n\n:Port: 80": "- Port: 80",
        "===== ===== =====\nRoute Fare\n----- -----------\n\\     Adult Child\n===== ===== =====\n"
        "Orn   48    21\n===== ===== =====": FARES,
    },
}


@pytest.mark.parametrize(
    ("kind", "content", "text"),
    [(kind, *case) for kind, cases in MEANINGS.items() for case in cases.items()],
)
def test_marks_keep_their_meaning(tmp_path, kind, content, text):
    assert read(tmp_path, f"d.{kind}", content)[0].text == text


@pytest.mark.parametrize("kind", ["txt", "md", "mdx", "rst", "html", "ipynb", "csv", "jsonl"])
def test_a_byte_order_mark_outranks_the_named_encoding(tmp_path, kind):
    text = "Café’s 5 €"
    cell = {"cell_type": "markdown", "metadata": {}, "source": text}
    records = {"jsonl": {"text": text}, "ipynb": {"cells": [cell], "metadata": {}, "nbformat": 4}}
    content = json.dumps(records[kind], ensure_ascii=False) if kind in records else text
    for saved in ("cp1252", "utf-8-sig", "utf-16"):
        path = tmp_path / f"{saved}.{kind}"
        path.write_bytes(("text\r\n" * (kind == "csv") + f"{content}\r\n").encode(saved))
    found = gather_corpus(tmp_path, reader=Reader("cp1252")).documents
    assert [each.text for each in found] == [text] * 3


@pytest.mark.parametrize("saved", ["cp1252", "utf-8"])
def test_a_page_may_declare_its_encoding_and_be_wrong(tmp_path, saved):
    (tmp_path / "d.html").write_bytes("<meta charset=ISO-8859-1>Café’s".encode(saved))
    assert gather_corpus(tmp_path).documents[0].text == "Café’s"


def test_a_sheet_of_styles_beside_a_page_is_obeyed(tmp_path):
    (tmp_path / "my site.css").write_text(".was { display: none }")
    page = "<link rel=stylesheet href='my%20site.css?v=2'><p class=was>old<p>new"
    assert read(tmp_path, "d.html", page)[0].text == "new"


def test_markdown_reads_alike_in_pieces(tmp_path, monkeypatch):
    section = (
        "## Part {n}\n\nSee [it][far] now.\n\n```\na\n\n# b\n\nc\n```\n\n<div hidden>\n\n"
        "old one\n\nold two\n\n</div>\n\n%%\nold\n\nold\n%%\n\n"
        "{{% comment %}}\nold\n\nold\n{{% endcomment %}}\n\n1. a\n2. b\n3. c\n\n"
        "| p | q |\n|-|-|\n" + "| x{n} | y |\n" * 30 + "\n"
    )
    content = "".join(section.format(n=n) for n in range(9)) + "[far]: /x\n"
    whole, account = read(tmp_path, "d.md", content)
    assert "old" not in whole.text
    for size in (50, 77, 300):
        monkeypatch.setattr(markdown, "PIECE", size)
        cut, told = read(tmp_path, "d.md", content)
        assert (cut.text.split(), told) == (whole.text.split(), account)


def test_restructured_text_reads_alike_in_pieces(tmp_path, monkeypatch):
    headings = (f"Part {n}\n{mark * 9}\n\nIt is |v|.\n\n" for n, mark in enumerate("=-~~-=-~=" * 2))
    content = "====\nBook\n====\n\n" + "".join(headings) + ".. |v| replace:: new\n"
    whole = read(tmp_path, "d.rst", content)
    assert whole[0].title == "Book"
    assert "#### Part 3\n\nIt is new.\n\n### Part 4" in whole[0].text
    monkeypatch.setattr(restructured, "PIECE", 40)
    assert read(tmp_path, "d.rst", content) == whole


def test_a_notebook_gives_prose_code_and_printed_text(tmp_path):
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["\x1b[1m56", "3\x1b[0m\n"]},
        {"output_type": "error", "traceback": ["Boom"]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
    ]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": ["# Fares\n", "It is ~~old~~ new."]},
        {"cell_type": "markdown", "metadata": {"tags": ["remove-cell"]}, "source": "Draft"},
        {"cell_type": "code", "metadata": {}, "source": "print(a < b)", "outputs": outputs},
    ]
    notebook = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1)
    document, account = read(tmp_path, "d.ipynb", notebook)
    assert document.title == "Fares"
    assert document.text == "It is new.\n\n```\nprint(a < b)\n```\n\n```\n563\n```"
    assert all(each in account for each in ("hidden cell", "error message", "picture"))


def test_a_book_is_read_in_the_order_of_its_spine(tmp_path):
    items = {"n": 'nav.xhtml" properties="nav', "a": "text/a%201.xhtml", "b": "b.xhtml"}
    files = {
        "META-INF/container.xml": '<c xmlns="c"><rootfile full-path="x/p.opf"/></c>',
        "x/p.opf": '<p xmlns="o"><metadata><title xmlns="dc">Vell</title></metadata><manifest>'
        + "".join(f'<item id="{name}" href="{address}"/>' for name, address in items.items())
        + '</manifest><spine><itemref idref="n"/><itemref idref="b"/><itemref idref="a"/>'
        + "</spine></p>",
        "x/text/a 1.xhtml": '<link rel="stylesheet" href="../s.css"/><i class="z">old</i>Two é.',
        "x/b.xhtml": "<head><title/></head><h1>Start</h1><p>One.</p>",
        "x/s.css": ".z { display: none }",
    }
    with zipfile.ZipFile(tmp_path / "d.epub", "w") as book:
        for name, content in files.items():
            book.writestr(name, content)
    (document,) = gather_corpus(tmp_path).documents
    assert (document.title, document.text) == ("Vell", "# Start\n\nOne.\n\nTwo é.")
    with zipfile.ZipFile(tmp_path / "d.epub", "a") as book:
        book.writestr("META-INF/encryption.xml", '<e><CipherReference URI="x/b.xhtml"/></e>')
    with pytest.raises(UserError, match="copy-protected"):
        gather_corpus(tmp_path / "d.epub")


def test_preview_gives_each_file_one_line(tmp_path):
    (tmp_path / "a.md").write_text("It is ~~41~~ ~~17~~ 5. <!-- ask Bo --> ![](x.png)")
    (tmp_path / "b.md").write_text("![](only.png)")
    (tmp_path / "c.md").write_text("Plain.")
    assert preview(tmp_path, recipe="base").remarks == [
        f'Skipped parts of {tmp_path / "a.md"}: 2 crossed-out passages (the first "41"); '
        '1 comment ("ask Bo"); 1 picture.',
        f"Skipped {tmp_path / 'b.md'}: has no text but what is left out: 1 picture. "
        "Fill it, or leave it out.",
    ]


def test_markdown_is_never_cut_for_its_depth(tmp_path):
    with pytest.raises(UserError, match="nested too deeply"):
        read(tmp_path, "d.md", "One.\n\n" + ">" * 150 + " Two.")


@pytest.mark.parametrize("tags", ["<div>", "<ul><li>", "<blockquote><b>"])
def test_html_is_read_to_the_depth_that_is_promised(tmp_path, tags):
    document, _ = read(tmp_path, "d.html", tags * (150 // tags.count("<")) + "Deep.")
    assert document.text.endswith("Deep.")


@pytest.mark.parametrize("error", [MemoryError, SelectolaxError])
def test_a_lack_of_memory_is_not_blamed_on_the_file(tmp_path, monkeypatch, error):
    monkeypatch.setattr("factloom.read.formats.visible.LexborHTMLParser", Mock(side_effect=error))
    (tmp_path / "d.html").write_text("One.")
    with pytest.raises(TrainingError, match="Memory ran out"):
        gather_corpus(tmp_path)


@pytest.mark.parametrize(
    ("declared", "saved", "text"),
    [("gb2312", "gbk", "旻昇"), ("Shift_JIS", "cp932", "①髙"), ("euc-kr", "cp949", "똠")],
)
def test_a_declared_encoding_is_taken_as_browsers_take_it(tmp_path, declared, saved, text):
    (tmp_path / "d.html").write_bytes(f"<meta charset={declared}>{text}".encode(saved))
    assert gather_corpus(tmp_path).documents[0].text == text


def test_packages_builds_and_ignored_files_are_skipped_and_named(tmp_path):
    kept = ["a.md", "notes/build/b.md", "notes/keep.txt"]
    skipped = ["dist/c.md", "env/d.md", "node_modules/e/f.md", "notes/g.txt", "scratch/h.md"]
    for name in [*kept, *skipped, "package.json", "env/pyvenv.cfg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / ".gitignore").write_text("*.txt\n/scratch/\n!\n")
    (tmp_path / "notes/.gitignore").write_text("!keep.txt")
    shown = preview(tmp_path, recipe="base")
    assert [each.id for each in shown.documents] == kept
    assert sum("name it on the command line" in each for each in shown.remarks) == len(skipped)
    assert gather_corpus(tmp_path / "dist").documents[0].id == "c.md"
