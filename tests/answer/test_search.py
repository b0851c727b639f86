"""The index, the reader, and what search does without them."""

import math

import pytest
import torch
from conftest import DOCUMENTS, free_port
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from factloom import Document
from factloom.answer import index
from factloom.answer.passages import passages_of
from factloom.answer.search import Search
from factloom.console import Progress
from factloom.model import encoders
from factloom.model.reader import read

MANUAL = Document(
    "# Care\n\n" + "Keep it dry. " * 200 + "\n\n# Faults\n\nCode 17 means a lock. It is not "
    "harmful.\n\n# --verbose\n\nPrints each step.\n\n# Queues\n\n| Queue | Size |\n| --- | --- |\n"
    "| inbox | 40 |\n| outbox | 75 |",
    "Orla",
    "d",
)
CORPUS = [*(Document(**each) for each in DOCUMENTS), MANUAL]


def search(documents=CORPUS):
    return Search(documents, Progress())


def test_words_find_the_passage_in_any_script_and_nothing_for_other_words():
    chinese = [Document("塔高三十米。", id="e"), Document("米高三十塔。", id="f")]
    words = search([*CORPUS, *chinese]).index
    assert words.best("what is code 17", 1)[0].entry.text.startswith("Orla > Faults\nCode 17")
    assert [each.entry.document.id for each in words.best("塔高多少", 5)] == ["e", "f"]
    assert words.best("zebra", 3) == words.best("?", 3) == []


def test_a_long_section_is_cut_evenly_and_a_table_into_its_rows():
    counts = [each.text.count("Keep it dry.") for each in passages_of(MANUAL)]
    assert counts == [67, 66, 67, 0, 0, 0, 0]


PIECES = ["Ana", "é", "40", " ", ". ", "\n", "\n\n", "# ", "- ", "|", "**", "塔", "\r\n", "[a](b)"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip))
def test_a_source_is_always_a_span_of_the_document_that_holds_the_words(text):
    document = Document(f"{text}\n\nBo owns the mill.", "Title")
    (last,) = [each for each in passages_of(document) if "mill" in each.text]
    start = last.text.index("mill")
    assert "mill" in last.source(start, start + 4).text
    assert last.source(0, len(last.text)).text in document.text


def test_words_alone_give_the_best_statement_or_abstain():
    find = search().find
    found = find("What is the size of the outbox queue?").given()
    assert (found.text, found.source.text) == ("Queue: outbox; Size: 75", "| outbox | 75 |")
    doubtful = find("Which painter decorated the ceiling of Moth Hall?")
    assert doubtful.given().abstained
    assert doubtful.answer.source.doc_id == "c"
    assert find("zebra").answer.abstained


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("Does code 17 mean a lock?", "yes"),
        ("is the fault harmful", "no"),
        ("If I get a fault, does code 17 mean a lock?", "yes"),
        ("Does code 17 mean a lock or a leak?", "Code 17 means a lock."),
        ("Can you explain code 17?", "Code 17 means a lock."),
    ],
)
def test_only_a_rival_guesses_yes_or_no(question, guess):
    found = search().find(question)
    assert found.guess(question).text == guess
    assert found.given().text not in ("yes", "no")


def test_meaning_adds_to_words_and_is_worked_out_once(tiny_search, monkeypatch):
    folder = tiny_search / "embedder"
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)

    def meaning(text):
        return network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)

    hits = search(CORPUS[:3]).index.best("Tarsk", 3)
    assert len(hits) == 3
    for hit in hits:
        cosine = torch.cosine_similarity(meaning("Tarsk"), meaning(hit.entry.text), dim=0).item()
        assert hit.score == pytest.approx(("Tarsk" in hit.entry.text) + 2 * cosine, abs=1e-5)

    embedded, embed = [], index.embed
    monkeypatch.setattr(index, "embed", lambda *given: embedded.extend(given[1]) or embed(*given))
    again = search(CORPUS[:3]).index.best("Tarsk", 3)
    assert ([each.score for each in again], embedded) == ([each.score for each in hits], [])
    search([*CORPUS[:2], Document("Moth Hall fell.")])
    assert "Moth Hall fell." in embedded


@pytest.mark.parametrize(
    ("first", "last", "words", "source"),
    [
        ("erb", "erb", "--verbose", "--verbose\n\nPrints each step."),
        ("each", "ste", "each step", "Prints each step."),
    ],
)
def test_the_reader_gives_whole_words_and_its_margin(tiny_search, first, last, words, source):
    (passage,) = [each for each in passages_of(MANUAL) if "--verbose" in each.headings]
    _, reader = encoders.load_encoders(*encoders.names_for(CORPUS), Progress())
    tokens = reader.tokenizer("Which?", passage.text)
    start, end = (tokens.char_to_token(passage.text.index(each), None, 1) for each in (first, last))

    def point(_module, _inputs, logits):
        logits.zero_()
        logits[0, start, 0], logits[0, end, 1] = 3, 4
        logits[0, 0], logits[0, 1] = 4.5, 9  # "No answer", and a token of the question.

    reader.network.qa_outputs.register_forward_hook(point)
    (span,) = read(reader, [("Which?", passage.text)])
    assert passage.text[span.start : span.end].strip() == words
    assert passage.source(span.start, span.end).text == source
    assert (span.margin, span.confidence) == (-2, pytest.approx(1 / (1 + math.exp(2 / 8))))


def test_the_models_take_any_length_and_no_words_at_all(tiny_search):
    long = Document("塔高三十米" * 500, "Tower " * 600)
    assert search([long]).find("How high is the 塔? " * 300).answer.source.text in long.text
    assert search([Document("...")]).find("What?").answer.abstained


def test_documents_in_another_language_get_the_multilingual_pair(monkeypatch):
    monkeypatch.delenv("FACTLOOM_EMBEDDER")
    monkeypatch.delenv("FACTLOOM_READER")
    terse = Document("Ida Voss was born on 3 May 1970. She grew up in Leeds. She joined Orbix.")
    assert encoders.names_for(CORPUS) == encoders.names_for([terse]) == encoders.ENGLISH
    for text in (
        "Die Brücke wurde 1888 in Tarsk gebaut, was man an ihr sieht.",
        "A torre fica no centro do Porto, e as pessoas a visitam.",
        "De toren is in 1890 gebouwd en was lang het hoogste gebouw van de stad.",
        "塔高三十米。",
    ):
        assert encoders.names_for([Document(text)]) == encoders.MULTILINGUAL


def test_with_no_network_it_says_so_once_and_uses_words(monkeypatch, capfd):
    monkeypatch.setenv("FACTLOOM_EMBEDDER", "nobody/embedder")
    monkeypatch.setenv("FACTLOOM_READER", "nobody/reader")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(encoders, "hf_hub_url", lambda *_: f"http://127.0.0.1:{free_port()}/")
    monkeypatch.setattr(encoders, "_unavailable", set())
    for _ in range(2):
        offline = Search(CORPUS, Progress(quiet=True))
        assert offline.models.model_dump() == {"embedder": None, "reader": None}
        assert "1888" in offline.find("When was Vell Bridge built?").given().text
    assert capfd.readouterr().err.count("Words alone stand in") == 2


def test_a_model_with_no_head_for_answers_is_no_reader(tiny_search, monkeypatch, capfd):
    monkeypatch.setenv("FACTLOOM_READER", f"{tiny_search}/embedder/")
    monkeypatch.setattr(encoders, "_unavailable", set())
    models = search().models
    assert (bool(models.embedder), models.reader) == (True, None)
    assert "such as qa_outputs" in capfd.readouterr().err


@pytest.mark.pretrained
def test_the_real_pair_reads_a_question_in_other_words_and_refuses_a_near_miss(monkeypatch):
    monkeypatch.delenv("FACTLOOM_EMBEDDER")
    monkeypatch.delenv("FACTLOOM_READER")
    find = search().find
    found = find("Who constructed that river crossing?").given()
    assert (found.text, found.source.text) == ("Ana Roe", DOCUMENTS[0]["text"])
    assert find("Where is Lake Orn?").given().text == "Tarsk"
    near_miss = find("When was Moth Hall built?")
    assert near_miss.margin < 0
    assert near_miss.given().abstained
