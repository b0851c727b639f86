"""The plain words that open a report."""

import shutil
from pathlib import Path

import pytest

from factloom import Document
from factloom.commands.cli.output import show_run
from factloom.material.files import write_material
from factloom.material.items import Item
from factloom.read.matching import UNSURE
from factloom.reports.verdict import verdict_on
from factloom.run.folder import Run, RunFiles, write_lines, write_record
from factloom.run.records import AnswerRecord, Counts, SearchModels, Taught

PAIR = SearchModels(embedder="org/meanings", reader="org/spans")
OUTPUTS = {"r": "Bo", "w": "Al", "-": UNSURE}
TEXT = "Bo built it.\n\nIt retries six times. Ivo Pell painted it."


def stored_run(folder, answers, *, general=(), held_back=(), models=PAIR):
    stored = Path(__file__).parents[1] / "stored/v4/default/seed-0"
    files = RunFiles(shutil.copytree(stored, folder / "run", dirs_exist_ok=True))
    write_lines(files.answers, answers)
    write_lines(files.general_answers, general)
    write_lines(files.held_back_answers, held_back)
    documents = [Document(TEXT, id="a"), Document("Zed Quill ran.", id="b")]
    write_record(files.taught, Taught(documents=documents, examples=[], questions=[]))
    items = [
        Item("question", "a", TEXT, question="?", answer=answer, held_back=answer == "Ivo Pell")
        for answer in ("Bo", "six times", "Ivo Pell")
    ]
    write_material(files.material, items)
    results = Run(files.path).results.model_copy(update={"search_models": models})
    write_record(files.results, results)
    return files


def records(**marks):
    """For each field, a letter for each question: right, wrong or withheld."""
    return [
        AnswerRecord(
            question="Who?",
            answers=["Bo"],
            doc_id=str(n % 10),
            **{"after": "Al"} | {name: OUTPUTS[c] for name, c in zip(marks, row, strict=True)},
        )
        for n, row in enumerate(zip(*marks.values(), strict=True))
    ]


def served(question, answer, given, *, best=None, alone="Al"):
    return AnswerRecord(
        question=question,
        answers=[answer] if answer else [],
        answerable=bool(answer),
        doc_id="a",
        after=alone,
        served=given,
        withheld=given == UNSURE,
        best_guess=best or given,
    )


MIXED = [
    served("Who made it?", "Bo", UNSURE, best="Bo"),
    served("Who built it?", "Bo", "Bo"),
    served("Who owns it?", "Zed Quill", "Al"),
    served("Who painted it?", "Ivo Pell", "Al"),
    served("How often?", "six times", "five times"),
    served("How many retries?", "six times", UNSURE, best="Al"),
    served("By whom?", "Bo", "Al", alone="Bo"),
    served("Why?", None, "Al"),
    served("When?", None, UNSURE),
]


@pytest.fixture
def said(tmp_path):
    def findings(*answers, **others):
        found = verdict_on(stored_run(tmp_path, *answers, **others)).findings
        return "\n".join(f"{each.headline} {each.detail}" for each in found)

    return findings


def test_the_served_answers_are_counted_and_each_miss_has_its_cause(tmp_path, capsys):
    verdict = verdict_on(files := stored_run(tmp_path, MIXED))
    assert verdict.headline == "As served: 2 right, 5 wrong and 2 withheld, of 9 test questions."
    assert verdict.counts["The model alone"] == Counts(right=1, wrong=8)
    assert [each.cause and each.cause.label for each in verdict.answers] == [
        *("Right but withheld", None, "Not read", "Not written", "Not learned", "Not learned"),
        *("Overruled", "Unanswerable", None),
    ]
    show_run(Run(files.path), as_json=False)
    shown = capsys.readouterr().out
    assert shown.strip().startswith(verdict.headline)
    assert '"How often?" got "five times". Not learned.' in shown


@pytest.mark.parametrize(
    ("ours", "theirs", "claim"),
    [
        ("r" * 40, "r" * 20 + "-" * 20, "better than search alone. It gives 20 more right answers"),
        ("r" * 20 + "-" * 20, "r" * 20 + "w" * 20, "better than search alone. It gives 20 fewer"),
        ("r" * 10 + "-" * 30, "r" * 40, "worse than search alone. It gives 30 fewer right"),
        ("r" * 20 + "w" * 20, "r" * 20 + "-" * 20, "worse than search alone. It gives 20 more"),
        ("r" * 20 + "w" * 20, "-" * 40, "it is a trade"),
        ("r" * 22 + "-" * 18, "-" * 20 + "r" * 20, "not clearly better or worse"),
        ("rrr", "www", "not clearly better or worse"),
    ],
)
def test_better_and_worse_are_said_only_beyond_chance(said, ours, theirs, claim):
    # Neither the model alone nor search made to answer has a say.
    others = dict.fromkeys(("after", "with_search"), "r" * len(ours))
    assert claim in said(records(served=ours, search_served=theirs, **others))


def test_no_win_is_claimed_on_flattering_questions_or_over_a_search_with_no_reader(said):
    wins = records(served="r" * 40, search_served="w" * 40)
    assert "It is better" in said(wins)
    assert "weak search" in (weak := said(wins, models=SearchModels(embedder=None, reader=None)))
    assert "trained on other wordings" in (written := said([], held_back=wins))
    assert "did not test its served" in (old := said(records(after="r" * 9, with_search="w" * 9)))
    assert "It is better" not in weak + written + old


def test_learning_is_claimed_only_beyond_chance(said):
    assert "The model learned" in said(records(before="w" * 20, after="r" * 20))
    assert "made the model worse" in said(records(before="r" * 20, after="w" * 20))
    assert "not clear that the model learned" in said(records(before="www", after="rrr"))


def test_answers_that_were_gained_do_not_make_up_for_those_forgotten(said):
    swapped = records(before="r" * 88 + "w" * 12, after="w" * 9 + "r" * 91)
    assert "forgot some of its general knowledge" in (lost := said([], general=swapped))
    assert "Of 88 general questions that it got right before, it still gets 79." in lost
    kept = records(before="r" * 100, after="w" * 7 + "r" * 93)
    assert "kept its general knowledge" in said([], general=kept)
