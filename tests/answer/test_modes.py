"""The check of an answer against the documents, with a model whose replies are given."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factloom import Answer, Document
from factloom.answer import modes
from factloom.answer.marking import places_of
from factloom.answer.shelf import Shelf
from factloom.material.items import Item

BUILT = "Vell Bridge was built in 1888 by Ana Roe."
DOCUMENTS = [
    Document(
        f"{BUILT} It carries  a railway.\n\nMoth Hall was built in 1902 by Ivo Pell.",
        id="town",
    ),
    Document(
        "# Options\n\n- `--retry` sends a failed parcel again.\n- `--dry-run` does not send "
        "parcels.\n\n# Limits\n\n| Queue | Size |\n| --- | --- |\n| inbox | 40 |\n| outbox | 75 |"
        "\n\n# Formats\n\nThe formats are:\n\n- amber\n- birch\n- cedar\n",
        title="quillon",
        id="tool",
    ),
    Document("青石塔高四十米。白云桥建于一九零二年。", id="塔"),
]
SHELF = Shelf(DOCUMENTS)


def check(question, said, shelf=SHELF, on_reading=None):
    def reply(_, readings):
        return [Answer(on_reading(each) if each else said, 0.9) for each in readings]

    (attempt,) = modes.checked(reply, [question], shelf)
    assert attempt.said.text == said
    return attempt.given


@pytest.mark.parametrize(
    ("question", "said", "doc_id", "source"),
    [
        ("Who built Vell Bridge?", "Ana Roe", "town", BUILT),
        ("What does Vell Bridge carry?", "a railway", "town", "It carries  a railway."),
        ("Which quillon option sends failed parcels?", "--retry", "tool", "`--retry` sends a"),
        ("What is the size of the outbox queue?", "75", "tool", "| outbox | 75 |"),
        ("What are the formats?", "amber, birch, cedar", "tool", "amber\n- birch\n- cedar"),
        ("青石塔高多少米", "四十米", "塔", "青石塔高四十米。"),
    ],
)
def test_a_right_answer_gets_the_span_that_holds_it(question, said, doc_id, source):
    found = check(question, said)
    assert (found.text, found.source.doc_id) == (said, doc_id)
    assert source in found.source.text
    assert len(found.source.text) < len(source) + 30


@pytest.mark.parametrize(
    ("question", "said"),
    [
        pytest.param("When was Vell Bridge built?", "1889", id="invented"),
        pytest.param("Who built Moth Hall?", "Ana Roe", id="another subject's"),
        pytest.param("Who built Zembly Tower?", "Ana Roe", id="unknown subject"),
        pytest.param("Who demolished Vell Bridge?", "Ana Roe", id="unstated fact"),
        pytest.param("What is the size of the outbox queue?", "40", id="another row's"),
        pytest.param("What does --retry do?", "never sends a failed parcel again", id="negated"),
        pytest.param("Who is it?", "Ana Roe", id="no subject"),
        pytest.param("Who built Vell Bridge?", "", id="empty"),
        pytest.param("Who built Vell Bridge?", "I don't know", id="refused"),
    ],
)
def test_an_unsupported_answer_is_withheld(question, said):
    assert check(question, said) == Answer("I don't know", 0.9)


def test_trained_questions_lend_their_wording_to_their_own_answer_alone():
    def shelf(**fields):
        wording = "Which engineer designed the crossing?"
        item = Item("question", "town", BUILT, question=wording, answer="Ana Roe", **fields)
        return Shelf(DOCUMENTS, [item])

    question = "What engineer designed that crossing?"
    assert check(question, "Ana Roe").abstained
    assert check(question, "Ana Roe", shelf()).source.text == BUILT
    assert check(question, "1888", shelf()).abstained
    assert check(question, "Ana Roe", shelf(held_back=True)).abstained


def test_a_yes_stands_only_if_the_model_repeats_it_with_the_passage_before_it():
    question = "Was Vell Bridge built in 1888?"
    found = check(question, "yes", on_reading=lambda text: "Yes" if BUILT in text else "no")
    assert found.source.text == BUILT
    assert check(question, "yes", on_reading=lambda _: "no").abstained


PIECES = ["Ana", "mill", "40", " ", "  ", ". ", "\n", "\n\n", "# ", "- ", "|", "**", "塔", "\r\n"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip))
def test_a_source_is_always_a_span_of_the_document(text):
    document = Document(f"{text}\n\nAna owns the mill.")
    found = Shelf([document]).evidence.find("Who owns the mill?", "Ana")
    assert "Ana" in found.source.text
    assert document.text.startswith(found.source.text, found.source.start)


def test_marks_fall_on_whole_words_and_numbers():
    source = "Use --dry-run for 2.5 days, not 5."
    assert [source[a:b] for a, b in places_of("2.5 Days", source)] == ["2.5 days"]
    assert places_of("5", source) == [(32, 33)]
