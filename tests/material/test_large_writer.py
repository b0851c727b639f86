"""Five wordings and restatements: what is kept, what it rests on, and what it costs."""

import re
from collections import Counter
from random import Random

import pytest
from conftest import completion
from material.test_material import rows_of

import factloom
from factloom import Document
from factloom.material import grounding
from factloom.read.excerpts import find_excerpts

FERRY = Document(
    "Ana Roe ran the ferry. It does not sail in fog.\n\nShe sold it in 1901 to Ivo Pell.",
    "Osk Ferry",
    "ferry",
)
QUIZ = """<2>
R: In fog, the Osk Ferry does not sail.
R: In fog, the Osk Ferry sails.
Q: What does not sail in fog?
A: Osk Ferry
Or: fog which boat never sails | What sails in fog?
Q: Does the Osk Ferry sail in fog?
A: no
Or: osk ferry in fog? | Does the Osk Ferry stay in port in fog?
<3>
R: Ivo Pell bought the ferry from Ana Roe in 1901.
R: Ivo Pell bought the ferry in 1910.
Q: Who sold the ferry?
A: Ana Roe
Q: Who built the ferry?
A: Ivo Pell
Or: ferry builder
<1>
Q: When was the ferry sold?
A: 1901
Or: ferry sale year | When did Uma Dace buy the ferry?"""
READINGS = {
    "What does not sail in fog?": "the Osk Ferry",
    "Does the Osk Ferry sail in fog?": "No.",
    "osk ferry in fog?": "no",
    "Does the Osk Ferry stay in port in fog?": "yes",
    "Who sold the ferry?": "Ana Roe",
    "Who built the ferry?": "unknown",
    "When was the ferry sold?": "in 1901",
}


def answering(write, read):
    def answer(request):
        (text,) = (each["content"] for each in request["messages"])
        if asked := re.findall(r"^(\d+)\. (.*)", text, re.MULTILINE):
            return "\n".join(f"{number}. {read(question)}" for number, question in asked)
        texts = " ".join(re.findall("<text>(.*)</text>", text))
        return write(re.findall(r"<(\d+)> ([^<]*[^< ])", texts))

    return answer


def test_what_is_confirmed_is_kept_with_the_statements_that_hold_it(mock, tmp_path):
    mock.answer = answering(lambda _: QUIZ, READINGS.__getitem__)
    rows = rows_of(factloom.prepare(FERRY, writer=mock.name, out=tmp_path / "m.jsonl"))[1:]
    fog, sale = "It does not sail in fog.", "She sold it in 1901 to Ivo Pell."
    assert {row.get("question") or row["text"]: row["source"] for row in rows} == {
        "In fog, the Osk Ferry does not sail.": fog,
        "What does not sail in fog?": fog,
        "fog which boat never sails": fog,
        "Does the Osk Ferry sail in fog?": fog,
        "osk ferry in fog?": fog,
        "Ivo Pell bought the ferry from Ana Roe in 1901.": sale,
        "Who sold the ferry?": FERRY.text,
        "When was the ferry sold?": sale,
        "ferry sale year": sale,
    }


def mill(number):
    return f"Mill {number} was raised in the year {1000 + number} by a guild of local weavers."


def mill_quiz(statements):
    """Three facts of five wordings, and two restatements: 15 times the statement, as is usual."""
    lines = []
    for place, statement in statements:
        name, year = re.match(r"(Mill \d+) .* (\d+)", statement).groups()
        lines += [f"<{place}>", f"R: In {year} some weavers of a guild put {name} up."]
        lines += [f"R: {name}, the work of a guild of local weavers, dates from {year}."]
        for asked, answer in (("year", year), ("trade", "weavers"), ("body", "a guild")):
            lines += [f"Q: Which {asked} goes with the raising of {name}?", f"A: {answer}"]
            others = (
                f"{name} {asked} of building",
                f"so what {asked} was it again that {name} came from",
                f"Which {asked} is the first in the old story of how {name} came to be raised?",
                f"The putting up of {name} is tied to which {asked}, if you look it up?",
            )
            lines += ["Or: " + " | ".join(others)]
    return "\n".join(lines)


def mill_reading(question):
    year = 1000 + int(re.search(r"\d+", question)[0])
    return year if "year" in question else "weavers" if "trade" in question else "a guild"


def mills(count, a_document):
    texts = list(map(mill, range(count)))
    starts = range(0, count, a_document)
    return [Document(" ".join(texts[n : n + a_document]), f"Mills {n}", f"d{n}") for n in starts]


@pytest.mark.parametrize("a_document", [1, 4, 80])
def test_an_endpoint_is_sent_at_most_eight_times_the_documents(mock, tmp_path, a_document):
    mock.answer, documents = answering(mill_quiz, mill_reading), mills(80, a_document)
    rows = rows_of(factloom.prepare(documents, writer=mock.name, out=tmp_path / "m.jsonl"))
    sent = sum(len(turn["content"]) for each in mock.requests for turn in each["messages"])
    assert sent <= 8 * sum(len(each.text) for each in documents)
    kinds = Counter(row["kind"] for row in rows)
    assert kinds["restatement"] == 80 * 2
    assert kinds["question"] >= 80 * 3 * 4
    for row in (row for row in rows if row["kind"] != "passage"):
        assert row["source"] == mill(int(re.search(r"Mill (\d+)", str(row))[1]))


def test_an_edit_asks_again_only_for_the_text_near_it(mock, tmp_path):
    def write(statements):
        return mill_quiz(statements[:1])

    mock.answer, (whole,) = answering(write, mill_reading), mills(300, 300)
    factloom.prepare(whole, writer=mock.name, out=tmp_path / "a.jsonl")
    first, mock.requests = len(mock.requests), []
    edited = Document(f"{mill(777)} {whole.text}", whole.title, whole.id)
    factloom.prepare(edited, writer=mock.name, out=tmp_path / "b.jsonl")
    assert 2 <= len(mock.requests) <= 4 < first / 6


def test_what_a_reply_was_cut_off_before_is_asked_again(mock, tmp_path):
    def write(statements):
        text = mill_quiz(statements)
        return (200, completion(text[:4000], "length")) if text[4000:] else text

    mock.answer = answering(write, mill_reading)
    rows = rows_of(factloom.prepare(mills(12, 12), writer=mock.name, out=tmp_path / "m.jsonl"))
    facts = {(row["source"], row["answer"]) for row in rows if row["kind"] == "question"}
    assert len(facts) == 12 * 3


# A statement, a question on it and its answer. Each {a|b} has the true words first.
CASES = [
    "The {last|first} keeper, {Tomas Brell|Uma Dace}, did {not |}use {C++|C#} in {1901|1910}."
    " // What did the {last|first} keeper {Tomas Brell|Uma Dace} {not |}use in {1901|1910}?",
    "The kiln {|never }takes a {maximum|minimum} of {six|seven} pots with {--fast|--slow}."
    " // Which kiln {|never }takes a {maximum|minimum} of {six|seven} pots with {--fast|--slow}?",
    "Im Jahr {1928|1982} ließ {Karla|Berta} {keine|die} Wagen {über|unter} 12 Tonnen zu."
    " // Wo ließ {Karla|Berta} {1928|1982} {keine|die} Wagen {über|unter} 12 Tonnen zu?",
    "Die Brücke wird von {Karla|Berta} {|nicht }in {drei|vier} Tagen gebaut."
    " // Was wird von {Karla|Berta} {|nicht }in {drei|vier} Tagen gebaut?",
    "{最大|最小}的磨坊在{1901|1910}年{不|}用{Linux|Unix}磨{三|五}种面粉。"
    " // 哪座{最大|最小}的磨坊在{1901|1910}年{不|}用{Linux|Unix}磨{三|五}种面粉",
]
CHOICE = re.compile(r"\{(.*?)\|(.*?)\}")


def filled(template, wrong=()):
    places = iter(range(9))
    return CHOICE.sub(lambda found: found[2 if next(places) in wrong else 1], template)


@pytest.mark.parametrize("case", CASES)
def test_no_change_of_a_negation_a_comparison_a_number_or_a_name_passes(case):
    statement, question = case.split(" // ")
    (excerpt,) = find_excerpts(Document(filled(statement)), 1)
    judges = {
        statement: lambda text: grounding.restates(text, excerpt),
        question: lambda text: (
            grounding.judge_wording(text, filled(question), "x", excerpt) != "changed"
        ),
    }
    for template, passes in judges.items():
        places, rng = range(len(CHOICE.findall(template))), Random(0)
        assert passes(filled(template))
        for wrong in [*zip(places), *(rng.sample(places, 2) for _ in range(10))]:
            assert not passes(filled(template, wrong)), filled(template, wrong)


@pytest.mark.parametrize(
    ("wording", "verdict"),
    [
        ("cost of the biggest mill 1901", "same"),
        ("What did Ana Roe pay for the largest of the 3 mills in 1901?", "same"),
        ("What did the mill cost in 1901?", "doubtful"),
        ("What did the largest mill cost in 1950?", "doubtful"),
    ],
)
def test_a_wording_that_the_source_could_support_is_for_the_reader_to_settle(wording, verdict):
    text = "In 1901 Ana Roe paid ten pounds for the largest of three mills, and less in 1950."
    (excerpt,) = find_excerpts(Document(text), 1)
    first = "What did the largest mill cost in 1901?"
    assert grounding.judge_wording(wording, first, "ten pounds", excerpt) == verdict
