"""The combined answer, with a model whose replies are given."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factloom import Answer, Document, Predictor
from factloom.answer.candidates import span_candidates
from factloom.answer.index import Hit
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.marking import places_of
from factloom.material.items import Item
from factloom.model import encoders
from factloom.model.prompts import PromptFormat

BUILT = "Vell Bridge was built in 1888 by Ana Roe."
STEPS = "1. Stop the daemon.\n2. Copy the spool,\n   with its hidden files.\n\n3. Start it again."
DOCUMENTS = [
    Document(
        f"{BUILT} It carries  a railway.\n\nMoth Hall was built in 1902 by Ivo Pell. Its last "
        "keeper was Edda Lunn. No members have access to the account.",
        id="town",
    ),
    Document(
        "Quillon forwards parcels between offices. It listens on port 7731.\n\n# Options\n\n"
        "- `--retry` sends a failed parcel again.\n- `--dry-run` does not send parcels.\n\n"
        "# --hush\n\nPrints nothing but errors.\n\n"
        "# Limits\n\n| Queue | Size |\n| --- | --- |\n| inbox | 40 |\n| outbox | 75 |\n\n"
        f"# Moving the spool\n\nTo move the spool:\n\n{STEPS}\n\nThat is all.\n",
        title="quillon",
        id="tool",
    ),
    Document("青石塔高四十米。白云桥建于一九零二年。", id="塔"),
]
WRITTEN = [
    Item("question", "tool", "", question=question, answer=answer)
    for question, answer in [
        ("Which quillon flag prints only errors?", "--hush"),
        ("how to make quillon keep quiet", "--hush"),
        ("Which port does Quillon listen on?", "7731"),
        ("Who built Vell Bridge?", "Ana Roe"),
        ("Who was the last keeper of Moth Hall?", "Edda Lunn"),
    ]
]
KNOWLEDGE = KnowledgeBase(DOCUMENTS)


def predictor_of(knowledge, said, threshold=None):
    predictor = Predictor(None, PromptFormat(), threshold, mode="checked", knowledge=knowledge)
    predictor._recall = lambda questions: [Answer(said, 0.9) for _ in questions]
    return predictor


def check(question, said="", knowledge=KNOWLEDGE, threshold=None):
    return predictor_of(knowledge, said, threshold).answers(question)[0]


@pytest.mark.parametrize(
    ("question", "said", "doc_id", "source"),
    [
        ("Who built Vell Bridge?", "Ana Roe", "town", BUILT),
        ("What does Vell Bridge carry?", "a railway", "town", "It carries  a railway."),
        ("Which quillon option sends failed parcels?", "--retry", "tool", "`--retry` sends a"),
        ("Which option prints nothing but errors?", "--hush", "tool", "--hush\n\nPrints nothing"),
        ("What is the size of the outbox queue?", "75", "tool", "| outbox | 75 |"),
        ("青石塔高多少米", "四十米", "塔", "青石塔高四十米。"),
    ],
)
def test_the_models_answer_gets_the_span_that_holds_it(question, said, doc_id, source):
    found = check(question, said, threshold=0)
    assert (found.text, found.source.doc_id) == (said, doc_id)
    assert source in found.source.text
    assert len(found.source.text) < len(source) + 30


@pytest.mark.parametrize(
    "said", ["1889", "never sends a failed parcel again", "Ana Rowe", "--dry", "no", ""]
)
def test_words_that_no_passage_holds_are_no_candidate(said):
    candidates = span_candidates(KNOWLEDGE, "When was Vell Bridge built?", Answer(said, 1.0))
    assert [each.text for each in candidates] == [BUILT]


def test_a_withheld_answer_has_the_nearest_passage_and_no_source():
    found = check("Who painted Zembly railway?", "Ana Roe")
    assert (found.text, found.source, found.nearest.doc_id) == ("I don't know", None, "town")
    assert check("Who painted Zembly railway?", "Ana Roe", threshold=0).source


def test_a_trained_question_offers_its_answer_and_one_that_is_held_back_does_not():
    def offered(**fields):
        item = Item("question", "town", question="Who made the bridge?", answer="Ana Roe", **fields)
        found = span_candidates(
            KnowledgeBase(DOCUMENTS, [item]), "who made that bridge", Answer("", 0)
        )
        return "Ana Roe" in [each.text for each in found]

    assert offered()
    assert not offered(held_back=True)


def test_with_no_model_of_entailment_a_yes_is_never_given_on_the_students_word():
    assert check("Can members log in to the account?", "yes").abstained


@pytest.mark.parametrize(
    "question", ["What are all the steps to move the spool?", "how do I move the spool"]
)
def test_a_procedure_is_given_whole_and_in_order(question):
    found = check(question)
    assert found.text == found.source.text == STEPS
    assert DOCUMENTS[1].text.startswith(STEPS, found.source.start)


@pytest.mark.parametrize(
    "question", ["What are the steps to delete a queue?", "How many steps does the spool take?"]
)
def test_another_question_does_not_get_that_procedure(question):
    assert check(question).text != STEPS


@pytest.mark.parametrize("question", ["What is Quillon?", "tell me about quillon"])
def test_a_subject_is_told_of_in_the_words_that_open_its_document(question):
    assert check(question).text == "Quillon forwards parcels between offices."


@pytest.mark.parametrize("text", ["hi", "Hello! What do you know about?", "what can I ask"])
def test_a_greeting_is_told_what_there_is_to_ask_about(text):
    assert check(text).text == "I answer questions about 3 documents: town, quillon, 塔."


@pytest.mark.parametrize(
    ("before", "question", "whole"),
    [
        ("Who built the probe?", "and who designed it?", "who designed the probe?"),
        ("Who built Vell Bridge?", "When did she die?", "When did Ana Roe die?"),
        ("Who built Vell Bridge?", "How long is its deck?", "How long is Vell Bridge's deck?"),
        ("Who built Vell Bridge?", "What about Moth Hall?", "Who built Moth Hall?"),
        ("When was Moth Hall built?", "Why?", "Why was Moth Hall built?"),
        ("What does --retry do?", "what's the default?", "what's the default for --retry?"),
        ("How big is the inbox queue?", "and the outbox?", "How big is the outbox queue?"),
        ("which port does quillon use", "who wrote it", "who wrote quillon?"),
        ("Who built Vell Bridge?", "Who built Moth Hall?", None),
        ("Who built Vell Bridge?", "What does quillon do when it starts?", None),
        ("Who built Vell Bridge?", "how do I resend a parcel when it fails", None),
        ("Who built Vell Bridge?", "how long does it take to send parcels", None),
        ("Who built Vell Bridge?", "thanks", None),
        ("Who built Vell Bridge?", "What is a spool?", None),
        ("hi", "Who designed it?", None),
    ],
)
def test_a_follow_up_takes_its_subject_from_the_turn_before(before, question, whole):
    predictor = predictor_of(KNOWLEDGE, "")
    assert predictor.standing_alone(question, [(before, "Ana Roe")]) == (whole or question)


def test_a_refusal_is_never_taken_for_the_subject():
    earlier = [("Who painted Vell Bridge?", "I don't know")]
    assert "know" not in predictor_of(KNOWLEDGE, "").standing_alone("When did she die?", earlier)


def test_a_subject_lasts_through_several_follow_ups():
    earlier = [("Who built Vell Bridge?", "Ana Roe"), ("What does it carry?", "a railway")]
    whole = predictor_of(KNOWLEDGE, "").standing_alone(
        "How old is it?", [*earlier, ("ok thanks", "")]
    )
    assert whole == "How old is Vell Bridge?"


PIECES = ["Ana", "mill", "40", " ", "  ", ". ", "\n", "\n\n", "# ", "- ", "|", "**", "塔", "\r\n"]
WORDS = [*PIECES, "and ", "it", "who ", "is ", "what about ", "?", "steps", "the ", "\\1", "why"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip))
def test_a_source_is_always_a_span_of_the_document(text):
    document = Document(f"{text}\n\nAna owns the mill.")
    candidates = span_candidates(
        KnowledgeBase([document]), "Who owns the mill?", Answer("Ana", 1.0)
    )
    assert "Ana" in candidates[0].source.text
    assert all(document.text.startswith(e.source.text, e.source.start) for e in candidates)


@given(
    *[st.lists(st.sampled_from(WORDS), min_size=1, max_size=7).map("".join).filter(str.strip)] * 2
)
def test_any_words_after_any_others_get_a_source_or_a_refusal(before, question):
    predictor = predictor_of(KNOWLEDGE, "40")
    (found,) = predictor.answers(predictor.standing_alone(question, [(before, "Ana")]))
    assert found.abstained != bool(found.source)


def test_marks_fall_on_whole_words_and_numbers():
    source = "Use --dry-run for 2.5 days, not 5."
    assert [source[a:b] for a, b in places_of("2.5 Days", source)] == ["2.5 days"]
    assert places_of("5", source) == [(32, 33)]


@pytest.fixture(scope="module")
def real():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("EMBEDDER", "READER", "ENTAILER"):
            patch.delenv(getattr(encoders, f"{name}_VARIABLE"))
        knowledge = KnowledgeBase(DOCUMENTS, WRITTEN)
        knowledge.prepare("checked")
    return knowledge


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("question", "said", "right"),
    [
        ("What port does Quillon run on?", "7731", "7731"),
        ("how do i make quillon quiet", "--hush", "--hush"),
        ("Who built Moth Hall?", "Ana Roe", "Ivo Pell"),
        ("Does Vell Bridge carry a railway?", "yes", "yes"),
        ("Was Vell Bridge built in 1902?", "no", "no"),
    ],
)
def test_the_real_models_keep_a_right_answer_and_mend_a_neighbours(real, question, said, right):
    assert check(question, said, real).text == right


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Who was the first keeper of Moth Hall?", "Edda Lunn"),
        ("Who built Zembly Tower?", "Ana Roe"),
        ("Can members log in to the account?", "yes"),
        ("What kind of railway?", "railway"),
        ("When was Quillon released?", "offices"),
        ("What is 20+20?", "40"),
        ("What is the Twitter password?", "7731"),
    ],
)
def test_the_real_models_do_not_pass_a_near_miss_an_echo_or_a_false_yes(real, question, said):
    assert said not in check(question, said, real).text


@pytest.mark.pretrained
def test_a_question_in_two_parts_says_which_part_is_left_open(real):
    found = check("Who built Vell Bridge, and what did it cost?", "Ana Roe", real)
    assert found.text == "Who built Vell Bridge? Ana Roe\nwhat did Vell Bridge cost? I don't know"
    assert [is_source for is_source, _ in found.passages] == [True, False]


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("Der Turm ist alt und kostet zwölf Euro.", "Was kostet der Turm?", "zwölf Euro"),
        ("A ponte é feita de pedra, que não arde.", "Do que é feita a ponte?", "pedra"),
        ("Most jest otwarty do maja oraz nie dłużej.", "Do kiedy most jest otwarty?", "do maja"),
    ],
)
def test_a_foreign_question_word_is_not_taken_for_an_english_verb(text, question, answer):
    knowledge = KnowledgeBase([Document(text, id="a")])
    assert check(question, answer, knowledge, threshold=0).text == answer
    assert knowledge.search.find(question).guess(question).text == text


def test_a_foreign_name_leaves_a_question_english():
    knowledge = KnowledgeBase([Document("Ana van der Roe built Vell Bridge.", id="a")])
    question = "Was Vell Bridge built by Ana van der Roe?"
    assert knowledge.search.find(question).guess(question).text == "yes"


def test_the_only_written_question_does_not_answer_one_that_is_unlike_it():
    knowledge = KnowledgeBase(DOCUMENTS, WRITTEN[-1:])
    # As an embedder finds it, which gives every text some score.
    knowledge.written.best = lambda *_: [Hit(knowledge.written.entries[0], 0.05, 0.02)]
    assert "7731" in check("Which port does Quillon listen on?", "", knowledge, threshold=0).text
