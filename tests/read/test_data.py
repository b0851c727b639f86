"""Reading documents and questions."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from factloom.errors import UserError
from factloom.read.corpus import Document, Question
from factloom.read.passages import split_document
from factloom.read.questions import read_questions
from factloom.read.remarks import files_read, remarks_on
from factloom.read.segments import split_sentences, split_statements
from factloom.read.sources import SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS, gather_corpus

PROSE = st.lists(
    st.sampled_from(
        ["Ana", "ran", "3.5", "é", "山", ". ", "? ", " ", "\n", "\n\n", "- ", "# ", '"']
    )
).map("".join)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


@pytest.mark.parametrize(
    ("content", "title", "text"),
    [
        ("# Vell Bridge\n\nBuilt in 1888.\n", "Vell Bridge", "Built in 1888."),
        ("\ufeff# Vell Bridge\r\n\r\nOne.\r\nTwo.\r\n", "Vell Bridge", "One.\nTwo."),
        ("\n## Notes on C#\nOne.", "Notes on C#", "One."),
        ("Vell Bridge\n=====\nOne.", "Vell Bridge", "One."),
        ("---\ntitle: 'Vell'\nyear: 1888\n---\nOne.", "Vell", "Year: 1888\n\nOne."),
        ("---\nyear: 1888\n---\n# Vell\nOne.", "Vell", "Year: 1888\n\nOne."),
        ("Built in 1888.", "old bridge", "Built in 1888."),
        ("# Only a heading\n", "old bridge", "# Only a heading"),
    ],
)
def test_a_text_file_gives_its_title_and_keeps_its_text(tmp_path, content, title, text):
    write(tmp_path, {"old_bridge.md": content})
    assert gather_corpus(tmp_path).documents == [Document(text, title, "old_bridge.md")]


def test_a_folder_accounts_for_every_file(tmp_path):
    files = {
        "b.TXT": "Two.",
        "a/one.md": "One.",
        "logo.png": b"\x89PNG",
        ".git/config.txt": "x",
        "qa.jsonl": '{"question": "Who?", "answer": "Ana"}',
        "run/manifest.json": "{}",
        "run/recipe.toml": "",
        "run/metrics.jsonl": '{"step": 1}',
    }
    corpus = gather_corpus([write(tmp_path, files), tmp_path / "b.TXT"])
    assert [document.id for document in corpus.documents] == ["a/one.md", "b.TXT"]
    names = ["logo.png", ".git", "qa.jsonl", "run", "b.TXT"]
    assert set(corpus.skipped) == {str(tmp_path / name) for name in names}
    assert files_read(corpus.files) == ["Read 2 files: one.md, b.TXT."]
    assert len(remarks_on(corpus)) == len(names)


def test_files_of_one_name_are_not_paraphrases(tmp_path):
    write(tmp_path, {"x/README.md": "One.", "y/README.md": "Two."})
    documents = gather_corpus([tmp_path / "x", tmp_path / "y"]).documents
    assert len({document.id for document in documents}) == 2


def test_rows_as_people_save_them_read_like_clean_ones(tmp_path):
    rows = (
        '\ufeff{" Text ": "a\u2028b", "ID": 7, "title": null}\r\n\r\n{"text": "c", "title": 1.50}'
    )
    corpus = gather_corpus(write(tmp_path, {"d.jsonl": rows}))
    assert corpus.documents == [Document("a\u2028b", None, "7"), Document("c", "1.50", "d.jsonl:3")]


def test_answers_may_be_numbers_or_lists(jsonl):
    rows = [
        {"question": "When?", "answer": 1888, "doc_id": 7},
        {"question": "Who?", "answers": ["Ana", "Ana Roe"]},
    ]
    assert read_questions(jsonl("q.jsonl", rows)) == [
        Question("When?", "1888", "7"),
        Question("Who?", ["Ana", "Ana Roe"]),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.txt", " \n", r"d\.txt is empty"),
        ("d.txt", "café".encode("latin-1"), r"d\.txt is not UTF-8"),
        ("d.txt", "abc".encode("utf-16-le"), "not UTF-8"),
        ("d.odt", "x", "unknown format"),
        ("d.jsonl", '{"text": "a"}\n{"text": ', "line 2: not valid JSON"),
        ("d.jsonl", '["a"]', "line 1: not a JSON object"),
        ("d.jsonl", '{"body": "a"}', 'line 1: the column "text" is missing .found: "body"'),
        ("d.jsonl", '{"text": "a"}\n{"id": 2, "text": " "}', 'line 2: "text" is empty'),
        ("d.jsonl", '{"id": 1, "text": NaN}', '"text" is empty'),
        ("d.jsonl", '{"text": ["a"]}', '"text" must be text'),
        ("d.jsonl", '{"text": "a", "Text": "b"}', "both"),
        ("d.jsonl", '{"text": "\\ud83d"}', "half of a"),
    ],
)
def test_a_bad_document_is_named_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=cause):
        gather_corpus(write(tmp_path, {name: content}) / name)


@pytest.mark.parametrize("answer", [None, "", [], ["Ana", " "], {"text": "Ana"}, True])
def test_an_unusable_answer_is_refused(jsonl, answer):
    with pytest.raises(UserError, match='line 1: "answer"'):
        read_questions(jsonl("q.jsonl", [{"question": "Who?", "answer": answer}]))


def test_duplicates_and_questions_with_no_source_are_pointed_out():
    documents = [
        Document("Ana and Ivo built 山の橋."),
        Document("ana and  Ivo built 山の橋."),
        Document("In 1888."),
    ]
    answers = ["Ivo, Ana", "山", "yes", ["1889", "1888"], "188", "Ana 1888"]
    corpus = gather_corpus(documents, [Question(f"Q{n}?", a) for n, a in enumerate(answers)])
    copies, lost = remarks_on(corpus)
    assert '1. The first is "document 2", a copy of "document 1"' in copies
    assert 'no document: 2, the first "Q4?"' in lost


def test_sentences_end_at_stops_and_at_markdown_lines_but_not_at_wrapping():
    text = "# Head\nDr. Roe came\nby boat. She left.\n- one\n- two"
    assert split_sentences(text) == [
        "# Head\n",
        "Dr. Roe came\nby boat. ",
        "She left.\n",
        "- one\n",
        "- two",
    ]


@pytest.mark.parametrize("word", ["./configure", "`./out`", "../docs", "os.PathLike", "x!=y", ".*"])
def test_a_stop_inside_a_word_ends_no_statement(word):
    statements = split_statements(f"Use {word} here. 雨停了。他走了。")
    assert [each.text for each in statements] == [f"Use {word} here.", "雨停了。", "他走了。"]


@example("A\xa0.")
@given(PROSE | st.text())
def test_sentences_lose_nothing(text):
    assert "".join(split_sentences(text)) == text


@given(PROSE.filter(str.strip), st.integers(7, 40))
def test_passages_fit_keep_the_title_and_lose_nothing(text, longest):
    passages = split_document(Document(text, "Title"), lambda each: len(each) <= longest)
    assert all(len(each) <= longest and each.startswith("Title\n") for each in passages)
    rejoined = "".join(each.removeprefix("Title\n") for each in passages)
    assert "".join(rejoined.split()) == "".join(text.split())


def test_passages_end_where_sentences_do():
    passages = split_document(Document("Ana ran home. " * 9), lambda each: len(each) <= 45)
    assert set(passages) <= {" ".join(["Ana ran home."] * n) for n in (2, 3)}


def test_a_title_that_fills_the_window_is_refused():
    with pytest.raises(UserError, match='"x" leaves no room'):
        split_document(Document("Some text.", "A long title", "x"), lambda each: len(each) <= 9)


def test_the_sample_answers_its_questions_in_other_words():
    corpus = gather_corpus(SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS)
    by_id = {document.id: document for document in corpus.documents}
    assert len(by_id) == 8
    assert len(corpus.questions) >= 40
    for each in corpus.questions:
        document = by_id[each.doc_id]
        assert each.answers[0] in document.text
        words = each.question.replace(document.title, "TITLE").rstrip("?").split()
        text = document.text.replace(document.title, "TITLE")
        assert not any(" ".join(words[n : n + 4]) in text for n in range(len(words) - 3))
