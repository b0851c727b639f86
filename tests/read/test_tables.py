"""Tables as people save them."""

import csv
import io
import json
from datetime import date, datetime

import datasets
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from read.test_data import write

from factloom import Document, Question, UserError, preview
from factloom.read import files

HEADER = ["id", "title", "text"]
ROWS = [["007", "NA", 'One, two; "three".\nFour é.'], ["1.50", "None", "=SUM(A1)"]]
CLEAN = [Document(text, title, name) for name, title, text in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
HABITS = {
    "clean": [HEADER, *ROWS],
    "headers": [[" ID", "Title ", " TEXT "], *ROWS],
    "empty rows": [[], HEADER, ["", "", ""], ROWS[0], [], ROWS[1], [" ", "", ""]],
    "a title": [["Text", "", ""], ["Kept by Ana, 2024; draft"], [], HEADER, *ROWS],
    "spare columns": [["", *row, "", ""] for row in (HEADER, *ROWS)],
    "joined": [HEADER, ROWS[0], HEADER, ROWS[1]],
}


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def read(tmp_path, name, content, **options):
    return preview(write(tmp_path, {name: content}) / name, recipe="base", **options)


def asked(path, **options):
    return preview(Document("One."), questions=path, recipe="base", **options)


@pytest.mark.parametrize("habit", HABITS)
def test_a_delimited_file_reads_like_a_clean_one(tmp_path, habit):
    for name, delimiter in (("d.csv", ","), ("d.csv", ";"), ("d.tsv", "\t"), ("d.CSV", "\t")):
        text = as_csv(HABITS[habit], delimiter=delimiter, lineterminator="\n")
        for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r")):
            assert read(tmp_path, name, saved).documents == CLEAN


@pytest.mark.parametrize("habit", HABITS)
def test_a_workbook_reads_like_a_clean_one(tmp_path, habit):
    workbook(tmp_path / "d.xlsx", Facts=HABITS[habit])
    shown = preview(tmp_path, recipe="base")
    assert shown.documents == CLEAN
    assert any("Kept by Ana" in remark for remark in shown.remarks) == (habit == "a title")


@given(
    st.lists(st.text('ab,;"\t|\n é', min_size=1).map(lambda text: f"x{text}y"), min_size=1),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_whatever_csv_wrote_is_read_back(tmp_path_factory, texts, delimiter, alone):
    rows = [["text"] if alone else ["text", "n"], *([t] if alone else [t, "1"] for t in texts)]
    shown = read(tmp_path_factory.getbasetemp(), "d.csv", as_csv(rows, delimiter=delimiter))
    assert [each.text for each in shown.documents] == texts


def test_quotes_in_a_tsv_without_quoting_are_characters(tmp_path):
    shown = read(tmp_path, "d.tsv", 'id\ttext\na\t"Go," she said.\nb\tA 3" nail.\n')
    assert [each.text for each in shown.documents] == ['"Go," she said.', 'A 3" nail.']


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        {"version": 2, "data": RECORDS},
        {"columns": HEADER, "data": ROWS},
        {name: [row[name] for row in RECORDS] for name in HEADER},
        {name: {str(n): row[name] for n, row in enumerate(RECORDS)} for name in HEADER},
        [RECORDS[0], {}, dict.fromkeys(HEADER), RECORDS[1]],
    ],
)
def test_json_in_its_usual_shapes(tmp_path, content):
    saved = "\ufeff" + json.dumps(content, indent=1).replace("\n", "\r\n")
    assert read(tmp_path, "d.json", saved).documents == CLEAN


def test_parquet_and_datasets(tmp_path):
    dataset = datasets.Dataset.from_list(RECORDS)
    dataset.save_to_disk(tmp_path / "saved")
    dataset.to_json(tmp_path / "d.json")
    dataset.to_parquet(tmp_path / "hub/test.parquet")
    sources = [tmp_path / name for name in ("saved", "d.json", "hub/test.parquet")]
    for source in (dataset, *sources, f"hf:{tmp_path / 'hub'}@test"):
        assert preview(source, recipe="base").documents == CLEAN
    with pytest.raises(UserError, match="one split"):
        preview(datasets.DatasetDict(train=dataset))


def test_typed_cells_read_as_they_were_typed(tmp_path):
    columns = {
        "question": ["When?", "Day?"],
        "answer": [1888.0, 0.1],
        "doc_id": [date(2024, 3, 1), None],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "q.parquet")
    expected = [Question("When?", "1888", "2024-03-01"), Question("Day?", "0.1")]
    assert asked(tmp_path / "q.parquet").questions == expected


def test_a_workbooks_numbers_read_as_shown(tmp_path):
    cells = {
        "007": (7, "000"),
        "1.50": (1.5, "0.00"),
        "0.13": (0.125, "0.00"),
        "12%": (0.12, "0%"),
        "-$1,234.50": (-1234.5, '"$"#,##0.00_);("$"#,##0.00)'),
        "3.0 €": (3, "0.0\\ [$€-407]"),
        "0.3": (0.1 + 0.2, "General"),
        "2024-03-01": (datetime(2024, 3, 1), "yyyy-mm-dd"),
        "TRUE": (True, "General"),
    }
    rows = [["Question", "Answer", "Doc ID"], *(["Q?", value, None] for value, _ in cells.values())]
    book = workbook(tmp_path / "q.xlsx", Sheet=rows)
    for row, (_, number_format) in enumerate(cells.values(), start=2):
        book["Sheet"].cell(row, 2).number_format = number_format
    book["Sheet"]["C2"] = "merged"
    book["Sheet"].merge_cells("C2:C3")
    book.save(tmp_path / "q.xlsx")
    questions = asked(tmp_path / "q.xlsx").questions
    assert [each.answers[0] for each in questions] == list(cells)
    assert [each.doc_id for each in questions[:3]] == ["merged", "merged", None]


def test_every_sheet_is_read_or_named(tmp_path):
    sheets = {"Notes": [["Read me"]], "A": [["text"], ["One."]], "B": [["text"], ["Two."]]}
    book = workbook(tmp_path / "d.xlsx", **sheets, Old=[["text"], ["Stale."]])
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "d.xlsx")
    shown = preview(tmp_path, recipe="base")
    assert {each.id: each.text for each in shown.documents} == {
        "d.xlsx:A:2": "One.",
        "d.xlsx:B:2": "Two.",
    }
    assert all(f'sheet "{name}"' in " ".join(shown.remarks) for name in ("Notes", "Old"))


def test_options_name_columns_and_the_encoding(cli, tmp_path):
    saved = {"d.csv": "Name;Body\nCafé;Ouvert.\n", "q.csv": "Q;A\nOù ?;\"['Ouvert', 'x']\"\n"}
    write(tmp_path, {name: text.encode("cp1252") for name, text in saved.items()})
    words = ["preview", "d.csv", "--questions", "q.csv", "--json"]
    refused = cli(*words)
    assert (refused.status, "d.csv" in refused.stderr, "--encoding" in refused.stderr) == (2, 1, 1)
    words += ["--encoding", "cp1252"]
    assert '"text" is missing (found: "Name", "Body")' in cli(*words).stderr
    words += [f"--column={pair}" for pair in ("text=body", "question=q", "answer=a")]
    assert '"nome" is missing' in cli(*words, "--column=title=nome").stderr
    shown = cli(*words, "--column=title=name").json
    assert shown["documents"] == [
        {"text": "Ouvert.", "title": "Café", "id": "d.csv:2", "places": []}
    ]
    assert shown["questions"][0]["answers"] == ["Ouvert", "x"]


def test_a_whole_row_can_be_the_text(tmp_path):
    content = "Stock list\nPart,Weight,Note\nRotor,1.50 kg,\n"
    shown = read(tmp_path, "d.csv", content, columns={"text": "*", "title": "part"})
    assert shown.documents == [Document("Part: Rotor; Weight: 1.50 kg", "Rotor", "d.csv:3")]


@pytest.mark.parametrize(
    ("content", "text", "found"),
    [
        (
            "Mill,Sacks,,Cart,Wheels\nOrn,4,,Dray,6\n,,,Gig,2",
            "*",
            ["Mill: Orn; Sacks: 4", "Cart: Dray; Wheels: 6", "Cart: Gig; Wheels: 2"],
        ),
        ("Year,Mill,,Year,Mill\n1888,Orn,,1901,Vell", "Mill", ["Orn", "Vell"]),
        ("Mill,Rye,,Oats,Tax\nOrn,4,,5,6", "*", ["Mill: Orn; Rye: 4; Oats: 5; Tax: 6"]),
        ("Mill,Rye,,Note,By\nOrn,4,,Dry,Ana", "Note", ["Dry"]),
    ],
)
def test_tables_side_by_side_are_parted_but_not_one_with_a_gap(tmp_path, content, text, found):
    workbook(tmp_path / "d.xlsx", Facts=list(csv.reader(io.StringIO(content))))
    documents = preview(write(tmp_path, {"d.csv": content}), columns={"text": text}).documents
    assert [each.text for each in documents] == found * 2
    assert len({each.id for each in documents}) == len(documents)


def test_squad_gives_documents_and_their_questions(tmp_path, jsonl):
    qas = [
        {"id": "1", "question": "Who?", "answers": [{"text": "Ana", "answer_start": 0}] * 2},
        {"id": "2", "question": "Why?", "answers": [], "is_impossible": True},
    ]
    article = {"title": "Vell_Bridge", "paragraphs": [{"context": "Ana built it.", "qas": qas}]}
    content = json.dumps({"version": "v2.0", "data": [article]})
    shown = read(tmp_path, "s.json", content, questions=tmp_path / "s.json")
    (document,) = shown.documents
    assert (document.title, document.text) == ("Vell Bridge", "Ana built it.")
    impossible = Question("Why?", [], document.id, answerable=False)
    assert shown.questions == [Question("Who?", "Ana", document.id), impossible]
    flat = [{"question": "Who?", "answers": {"text": ["Ana"], "answer_start": [0]}}]
    assert (
        asked(jsonl("q.jsonl", flat)).questions
        == asked(flat).questions
        == [Question("Who?", "Ana")]
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.csv", "id,text\na,One, two\n", "line 2: there are more cells"),
        ("d.csv", 'id,text\na,"One\nb,Two\n', "line 2: a quoted cell does not end"),
        ("d.csv", "text,text\na,b\n", "both"),
        ("d.csv", "id,text\n", "no rows"),
        ("d.csv", 'id,text\na,"One\nTwo"\nb\n', 'line 4: "text" is empty'),
        ("d.csv", "id,text\na,b".encode("utf-16-le"), "--encoding"),
        ("d.json", '[{"text": "a"},\n]', "line 2: not valid JSON"),
        ("d.json", '["a"]', "no list of objects"),
        ("d.json", "[" * 100_000, "nested"),
        ("d.jsonl", '{"text": "a", "x": ' + "[" * 300 + "]" * 300 + "}", "nested"),
        ("d.xlsx", "id,text", "cannot be read as an Excel workbook"),
        ("d.parquet", "id,text", "cannot be read as Parquet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_ambiguous_table_is_named_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


def test_the_limits_are_refused_by_name(tmp_path, monkeypatch):
    assert len(read(tmp_path, "d.csv", "text\n" + "a " * 200_000).documents[0].text) == 399_999
    workbook(tmp_path / "d.xlsx", Facts=[HEADER, *ROWS])
    for limit, name, cause in (
        ("LONGEST_LINE", "d.csv", "line 2: over 1,000 characters"),
        ("LARGEST_UNPACKED", "d.xlsx", "Split it"),
        ("LARGEST_FILE", "d.csv", "Split it"),
    ):
        monkeypatch.setattr(files, limit, 1000)
        with pytest.raises(UserError, match=f"{name}.*{cause}"):
            preview(tmp_path / name)


def test_a_folders_other_tables_are_named_and_its_questions_never_taught(tmp_path):
    others = {
        "settings.json": '{"port": 1}',
        "latin.csv": "text\ncafé".encode("latin-1"),
        "faq.csv": "question,answer\nWho?,Ana",
        "test.csv": "question,answer,text\nWho?,Ana,Ana did.",
    }
    write(tmp_path, {"a.md": "Ana built it.", **others})
    shown = preview(tmp_path, questions=tmp_path / "test.csv")
    assert shown.files == [str(tmp_path / "a.md")]
    assert all(f"Skipped {tmp_path / name}: " in " ".join(shown.remarks) for name in others)
    (tmp_path / "a.md").unlink()
    (tmp_path / "faq.csv").unlink()
    with pytest.raises(UserError, match=r"(?s)no documents.*latin\.csv.*--encoding"):
        preview(tmp_path, questions=tmp_path / "test.csv")
