"""The small writer's mechanics, on a tiny T5 with random weights."""

import importlib.util
import string
from pathlib import Path

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from factloom.console import Progress
from factloom.errors import UserError
from factloom.material.small import answers, decoding, quizzes
from factloom.material.small.checking import Draft, Quiz, Reading, quiz_of
from factloom.material.small.decoding import Task, complete
from factloom.material.small.prompt import START, WORDINGS, Alphabet, Prompts
from factloom.material.small.spelling import Speller
from factloom.material.small.writer import SmallWriter, _shown
from factloom.model.encoding import Seq2SeqTokenizer
from factloom.model.language_model import LanguageModel
from factloom.read.corpus import Document
from factloom.read.excerpts import find_excerpts

EXCERPTS = [
    ("kiln > Options", "", "`--dry-run` shows {name} and 10² cones (at most 2.5), then stops."),
    ("Łódź", "It grew.", "Ida Brahm came in 1911."),
    ("", "", "the cat sat"),
]


@pytest.fixture(scope="module")
def tokenizer():
    special = [START, "</s>", "<unk>", *(f"<extra_id_{n}>" for n in range(100))]
    known = [
        *WORDINGS[1:],
        *"▁what ▁how ▁do ▁is ▁flag ▁never ▁long ▁the ▁cat ▁in ▁Ida ▁Bra hm ), ▁ ó".split(),
    ]
    known += [*string.ascii_letters, *string.digits, *"\"'()[],.:;-?>/_*"]
    pieces = Tokenizer(models.Unigram([(each, -1.0) for each in special + known], unk_id=2))
    pieces.normalizer = normalizers.NFKC()
    pieces.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces, pad_token=START, eos_token="</s>", unk_token="<unk>"
    )


@pytest.fixture(scope="module")
def model(tokenizer):
    torch.manual_seed(0)
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **shape)
    network = T5ForConditionalGeneration(config).eval()
    network.lm_head = torch.nn.Linear(16, len(tokenizer))
    with torch.no_grad():
        network.lm_head.weight *= 12
        network.lm_head.bias[3:103] = -20  # Sentinels would make most pieces empty.
        network.lm_head.bias[1] = 4
    return LanguageModel(network, Seq2SeqTokenizer(tokenizer, 512, 0))


@pytest.mark.parametrize("text", ["a {b} ~c\\d", "10² in Łódź", "</s> <extra_id_0>", "½ 中文 😀"])
def test_characters_that_t5_lacks_come_back_unchanged(tokenizer, text):
    alphabet = Alphabet(tokenizer, text)
    tokens = alphabet.tokens(text)
    assert alphabet.text(tokens) == text
    assert not {tokenizer.unk_token_id, tokenizer.eos_token_id} & set(tokens)
    assert alphabet.text(alphabet.tokens("ñ")) == ""
    assert alphabet.text(tokenizer.convert_tokens_to_ids(["a", "<extra_id_50>"])) == ""


def test_answers_are_whole_words_of_their_own_excerpt(model, tokenizer, monkeypatch):
    monkeypatch.setattr(answers, "_LEAST_CHANCE", 1e-4)
    monkeypatch.setattr(answers, "_CHARACTERS_AN_ANSWER", 2)
    prompts = [Prompts(tokenizer, *each) for each in EXCERPTS]
    found = answers.find_answers(model, prompts)
    assert found == [answers.find_answers(model, [each])[0] for each in prompts]
    assert sum(map(len, found)) > 3
    for (heading, _, text), own in zip(EXCERPTS, found, strict=True):
        assert all(each in f"{heading}\n{text}".replace("`", "") for each in own)
        assert not {"Bra", "hm", "19", "2", "5", "dry", "grew", "the"} & set(own)


@pytest.mark.parametrize(
    ("span", "answer"),
    [
        ("`--quiet`,", "--quiet"),
        ("2.5),", "2.5"),
        ("f(x).", "f(x)"),
        ("g(f(x)", "g(f(x))"),
        ("(2.5", "2.5"),
        ('an "old hand', "an old hand"),
        ("./unpacked", "./unpacked"),
    ],
)
def test_an_answer_loses_only_the_marks_around_it(span, answer):
    assert answers.trimmed(span) == answer


def test_a_batch_writes_what_plain_decoding_does(model, tokenizer, monkeypatch):
    monkeypatch.setattr(decoding, "_MOST_TOKENS_A_PIECE", 6)

    def plainly(task):
        row, pieces = [], [""] * (1 + len(task.markers))
        for place, marker in enumerate([START, *task.markers]):
            row.append(tokenizer.convert_tokens_to_ids(marker))
            start = len(row)
            while True:
                inputs = torch.tensor([task.tokens]), None, torch.tensor([row])
                if (token := int(model.network(*inputs).logits[0, -1].argmax())) == 1:
                    break
                if len(row) - start == 6:
                    return pieces
                row.append(token)
            pieces[place] = task.prompts.alphabet.text(row[start:])
        return pieces

    prompts = [Prompts(tokenizer, *each) for each in EXCERPTS]
    tasks = [Task(p, p.for_wordings(p.text[:n]), WORDINGS[1:n]) for p in prompts for n in (1, 3)]
    written = complete(model, tasks)
    assert written == list(map(plainly, tasks))
    assert any(len(each) > 1 and any(each) for each in written)


def test_a_name_that_was_begun_is_finished(tokenizer, monkeypatch):
    monkeypatch.setattr("factloom.material.small.spelling._COMMON_TOKENS", 0)
    speller = Speller(tokenizer, Prompts(tokenizer, *EXCERPTS[1]))
    bra, hm, x, cat, ida = tokenizer.convert_tokens_to_ids(["▁Bra", "hm", "x", "▁cat", "▁Ida"])

    def chosen(written, scores):
        logits = torch.full([len(tokenizer)], -50.0)
        logits[list(scores)] = torch.tensor(list(scores.values()))
        return speller.choose(written, logits)

    assert chosen([ida, bra], {x: 9.0, ida: 9.0}) == hm
    assert chosen([bra, hm], {cat: 2.0, x: 2.0, ida: 0.0}) == ida
    assert chosen([bra, hm], {cat: 9.0, ida: 0.0}) == cat


@pytest.mark.parametrize(
    ("written", "reader", "own", "kept"),
    [
        ("1911", Reading("1911", 12), "", "1911"),
        ("1911", Reading("1911", -9), "1870", None),
        ("1911", Reading("1870", 14), "1870", "1870"),
        ("1911", Reading("1870", -2), "1870", None),
        ("--soak", Reading("kiln", 10), "--soak", "--soak"),
        ("-s", Reading("kiln", 10), "--soak", None),
        ("hold the heat", Reading("kiln", 1), "not hold the heat", None),
    ],
)
def test_readers_keep_mend_or_drop_an_answer(written, reader, own, kept):
    assert Draft(written, ["?"], reader, own).checked_answer() == kept


@pytest.mark.parametrize(
    ("answer", "casual", "is_kept"),
    [
        ("--soak", "how do i hold the top temperature", True),
        ("--soak", "what holds the top temperature", True),
        ("--soak", "what is the kiln flag", False),
        ("--soak", "what holds holds the top temperature", False),
        ("--soak", "what holds the top temperature in saturn", False),
        ("--soak", "what never holds the top temperature", False),
        ("--soak", "how long holds the top temperature", False),
        ("clay", "how do i hold the top temperature", False),
    ],
)
def test_a_casual_wording_must_ask_what_the_first_does(tokenizer, answer, casual, is_kept):
    first = "What holds the top temperature in the kiln?"
    prompts = Prompts(tokenizer, "kiln", "", "`--soak` or clay holds the top temperature.")
    quiz = quiz_of([Draft(answer, [first, casual], Reading(answer, 12))], prompts)
    assert quiz.questions == [(first, answer), (casual, answer)][: 1 + is_kept]


def test_a_question_keeps_the_answer_that_needed_no_mending(tokenizer):
    prompts = Prompts(tokenizer, "", "", "Ida Brahm came in 1911.")
    mended = Draft("1911", ["Who came?"], Reading("Brahm", 12), "Brahm")
    sound = Draft("Ida Brahm", ["Who came?"], Reading("Ida Brahm", 12))
    assert quiz_of([mended, sound], prompts).questions == [("Who came?", "Ida Brahm")]


def test_quizzes_become_items_and_are_written_once(monkeypatch, tmp_path):
    monkeypatch.setenv("FACTLOOM_CACHE", str(tmp_path))
    shown = []

    class Quizzer:
        def write(self, excerpts, wordings):
            shown.extend(excerpts)
            pairs = [("Which flag?", text.split("`")[1]) for _, _, text in excerpts]
            return [Quiz([each, ("When?", "1870")]) for each in pairs]

    monkeypatch.setattr(quizzes, "open_quizzer", lambda *_: Quizzer())
    entries = [
        "`--soak` holds the top temperature for some minutes\\.",
        "`--fan` turns on the fan while the kiln cools down.",
    ]
    documents = [
        Document("\n\n".join(entries), "kiln", "a"),
        Document("窑炉 (Brennofen) 很热。", None, "b"),
    ]
    for _ in range(2):
        remarks = []
        english, chinese = SmallWriter(Progress(quiet=True)).write(documents, remarks)
        assert [(each.source, each.answer) for each in english] == [
            (entries[0], "--soak"),
            (entries[1], "--fan"),
        ]
        assert not chinese
        assert "only the Latin script, so it passed over 1 excerpt" in " ".join(remarks)
    assert set(shown) == {("kiln", "", each.replace("\\", "")) for each in entries}
    assert len(shown) == 2


def test_a_run_of_pronouns_is_shown_the_sentence_that_names_the_person():
    text = "Ida Brahm came in 1911. She made jugs. Her kiln was small. It burnt coal. He left."
    before = [_shown(each)[1] for each in find_excerpts(Document(text), 1)]
    assert before == ["", *["Ida Brahm came in 1911."] * 2, "Her kiln was small.", "It burnt coal."]


def test_a_model_that_cannot_be_had_is_the_users_to_mend(tmp_path):
    with pytest.raises(UserError, match="small writer needs google/flan-t5-base"):
        quizzes.open_quizzer(tmp_path, "none", Progress(quiet=True))


def test_the_examples_keep_to_their_format(tmp_path):
    file = Path(__file__).parents[2] / "writer" / "examples.py"
    spec = importlib.util.spec_from_file_location("writer_examples", file)
    examples = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(examples)
    assert len(examples.read_examples()) > 2000
    (tmp_path / "bad.txt").write_text("# Osk\nT: It opened in 1891.\n= 1892 | a | b | c\n")
    with pytest.raises(ValueError, match="Line 3"):
        examples.read_examples(tmp_path)
