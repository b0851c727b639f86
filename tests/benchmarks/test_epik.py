"""EpiK-Eval: its tasks against a solver that reads only the text, its grader, and its runs."""

import csv
import json
import re
from collections import Counter
from random import Random

import pytest

import factloom
from factloom.benchmarks.epik.benchmark import sorted_corpus
from factloom.benchmarks.epik.dataset import generate, read_folder, write_folder
from factloom.benchmarks.epik.findings import find
from factloom.benchmarks.epik.grading import grade
from factloom.benchmarks.epik.logs import grade_answer, grade_recital
from factloom.benchmarks.epik.names import draw_names
from factloom.benchmarks.epik.tasks import REASONED, TASKS
from factloom.run.folder import RunFiles, write_lines
from factloom.run.records import AnswerRecord, StepRecord
from factloom.train.methods.linking import find_groups, join

WEEK = "Mon Tues Wednes Thurs Fri Satur Sun".split()
NTH = "first second third fourth fifth".split()


def solve(task, story, question):
    """Events are put in order by their own day or hour, not by their place in the story."""
    on_days = re.findall(r"\w+ \w+ ([^.]*?) on (\w+)day\.", story)
    at_hours = {
        deed: int(hour) for deed, hour in re.findall(r"\w+ \w+ ([^.]*?) at (\d+) pm", story)
    }
    deeds = [deed for deed, day in sorted(on_days, key=lambda event: WEEK.index(event[1]))]
    things = [deed.split()[-1] for deed in deeds]
    words = re.findall(r"\w+", question.partition("]")[2])
    numbers = list(map(int, re.findall(r"\d+", story)))
    hours = [at_hours[word] for word in words if word in at_hours]
    places = [things.index(word) for word in words if word in things]
    nth = next((NTH.index(word) for word in words if word in NTH), None)
    solvers = {
        1: lambda: ", ".join(things),
        2: lambda: deeds.count("swam"),
        3: lambda: deeds.count("walked") > deeds.count("cycled"),
        4: lambda: "before" if hours[0] < hours[1] else "after",
        5: lambda: on_days[0][1] == on_days[1][1],
        6: lambda: things.count("late") == 1,
        7: lambda: min(places[1:]) < places[0] < max(places[1:]),
        8: lambda: hours[1] - hours[0],
        9: lambda: f"{sum(numbers)} pm",
        10: lambda: things[nth],
        11: lambda: len({deed for deed in deeds if deed.startswith("sang")}) == 1,
        12: lambda: deeds[: deeds.index("passed the test")].count("failed the test"),
        13: lambda: places == [nth],
        14: lambda: words[-1] in things,
        15: lambda: set(things) == {words[-1]},
        16: lambda: re.search(r"door (\w+)", story)[1] == re.search(r"gate (\w+)", story)[1],
        17: lambda: max(
            (hour, deed.split()[-1])
            for deed, hour in at_hours.items()
            if hour < at_hours["was photographed"]
        )[1],
        18: lambda: numbers[0] >= numbers[2],
    }
    found = solvers[task]()
    return ("no", "yes")[found] if isinstance(found, bool) else str(found)


@pytest.mark.parametrize("task", TASKS)
def test_a_solver_agrees_with_every_answer(task):
    answers = Counter()
    for seed in range(10):
        data = generate([task], stories=15, examples=0, seed=seed)
        for story, asked in zip(data.stories, data.questions, strict=True):
            answer = solve(task, story.text, asked.question)
            reasoning = r" [^.]+\." if task in REASONED else ""
            assert re.fullmatch(f"{story.text}{reasoning} The answer is {answer}\\.", asked.answer)
            answers[answer] += 1
    assert len(answers) > 1
    assert "yes" not in answers or 0.4 < answers["yes"] / answers.total() < 0.6


def test_both_forms_hold_the_same_stories_and_examples_are_about_others(tmp_path):
    data = generate(list(TASKS), stories=2, examples=3, seed=1)
    for story in data.stories:
        own = [each.text for each in data.segments if each.id.startswith(story.id)]
        assert " ".join(own) == story.text
    names = [" ".join(each.answer.split()[:2]) for each in (*data.examples, *data.questions)]
    assert len(set(names)) == len(names) == 18 * 7
    write_folder(data, tmp_path)
    assert read_folder(tmp_path) == data


def test_people_share_no_word_until_all_are_used_and_never_a_whole_name():
    names = draw_names(256**2, Random(0))
    assert len(set(names)) == len(names)
    assert len(set(" ".join(names[:256]).split())) == 512
    with pytest.raises(factloom.UserError, match="names for 65,536 stories"):
        draw_names(len(names) + 1, Random(0))


TARGET = "Al ran. Al sat. 1 is before 2. The answer is yes."


@pytest.mark.parametrize(
    ("output", "whole", "recall", "reasoning", "final", "invented"),
    [
        (TARGET.replace(". ", ".\n"), 1, 1, (1, 1), (1, 1), (0, 2)),
        ("", 0, 0, (0, 0), (0, 0), (0, 0)),
        ("Al ran. Al s", 0, 0, (0, 0), (0, 0), (1, 2)),
        ("Al ran. Al sat. 1 is before 2.", 0, 1, (1, 1), (0, 1), (0, 2)),
        ("Al sat. Al ran. 1 is before 2. The answer is yes.", 0, 0, (0, 0), (0, 0), (0, 2)),
        ("Al ran. Al hid. Al sat. 1 is before 2. The answer is yes.", 0, 0, (0, 0), (0, 0), (1, 3)),
        ("Al ran. Al sat. 2 is before 1. The answer is yes.", 0, 1, (0, 1), (0, 0), (0, 2)),
        ("The answer is yes.", 0, 0, (0, 0), (0, 0), (0, 0)),
    ],
)
def test_the_grader(output, whole, recall, reasoning, final, invented):
    expected = [(whole, 1), (recall, 1), reasoning, final, invented]
    assert list(grade(output, TARGET, task=4).values()) == expected


def test_the_harder_form_forgives_order_but_not_repeats():
    def recalled(output):
        return grade(output, "Al ran. Al sat. The answer is 1.", 2, ordered=False)[
            "recall_accuracy"
        ]

    assert (recalled("Al sat. Al ran."), recalled("Al sat. Al ran. Al ran.")) == ((1, 1), (0, 1))


def test_the_test_score_is_taken_where_validation_did_best(tmp_path):
    data = generate([2], stories=1, examples=0, seed=0)
    val, test = (each.answer for each in data.questions)
    files = RunFiles(tmp_path)
    files.append_step(StepRecord(step=1, stage=0, answers=[val, ""]))
    write_lines(files.answers, [AnswerRecord(question="", answers=[], after=a) for a in ("", test)])
    measures = find(lambda _: data, {}, {"arm": {0: files}}).measures["arm"]
    assert (measures["accuracy"].value, measures["final_accuracy"].value) == (0, None)


SUM = "Al ran. Al sat. 3 - 1 = 2. The answer is 2."


@pytest.mark.parametrize(
    ("output", "whole", "recall", "reasoning", "final", "invented", "length"),
    [
        (SUM, 1, 1, (1, 1), (1, 1), (0, 2), 2),
        (f"{SUM} ", 0, 0, (0, 0), (0, 0), (2, 4), 4),
        ("Al ran. Al sat. The answer is 2.", 0, 1, (0, 1), (0, 0), (0, 2), 2),
        ("Al ran. Al sat. 3 - 1 = 2.", 0, 1, (0, 1), (0, 0), (0, 2), 2),
        ("Al ran. Al sat. 3 - 1 = 2. The answer is 4.", 0, 1, (1, 1), (0, 1), (0, 2), 2),
        ("Al ran. Al sat. Two hours. The answer is 2.", 0, 0, (0, 0), (0, 0), (1, 3), 3),
        ("Al ran. Al hid. Al sat.", 0, 0, (0, 0), (0, 0), (0, 0), 3),
    ],
)
def test_a_log_is_graded_by_the_authors_rules(
    output, whole, recall, reasoning, final, invented, length
):
    graded = grade_answer(output, SUM, task=8)
    assert list(graded.ratios.values()) == [(whole, 1), (recall, 1), reasoning, final, invented]
    assert graded.lengths == (length, 2)


def test_in_a_log_a_sentence_that_ends_the_text_early_is_invented():
    cut_short = grade_answer("Al ran. Al sat.", "Al ran. Al sat. The answer is 1.", task=2).ratios
    assert (cut_short["recall_accuracy"], cut_short["hallucination"]) == ((0, 1), (1, 2))
    assert grade_recital("Al ran. Al sat.", "Al ran. Al sat. Al hid.") == (1, 2)


def test_a_log_as_the_authors_program_writes_it_is_scored(cli, tmp_path):
    """Pandas adds a column with no name, and quotes the documents, which have several lines."""
    story = "Al ran.\nAl sat."
    rows = [("val", SUM, ""), ("test", SUM, SUM), ("test", SUM, "")]
    rows += [("train", story, story), ("train", story, "Al hid.\nAl sat.")]

    def scored():
        with (tmp_path / "log.csv").open("w", newline="") as file:
            file.write("|set|story id|task|question|target answer|model answer|correct\n")
            csv.writer(file, delimiter="|").writerows(
                [number, part, "0007", 8, "[Task 8] Al", target, output, int(target == output)]
                for number, (part, target, output) in enumerate(rows)
            )
        return cli("bench", "epik", "--data", "log.csv", "--json")

    scores = scored().json["arms"]["log.csv"]
    assert (scores["accuracy"], scores["task_8.final_accuracy"]) == (50, 100)
    assert scores["train_hallucination"] == 25
    rows.append(("dev", SUM, SUM))
    assert '"set" must be train or val or test' in " ".join(scored().stderr.split())


def test_a_terminal_of_80_columns_breaks_no_name(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "hard-unsegmented").write_text(
        f"set|task|target answer|model answer\ntest|4|{TARGET}|{TARGET}"
    )
    overall = cli("bench", "epik", "--data", "hard-unsegmented").stdout.partition("Task")[0]
    assert overall.split().count("hard-unsegmented") == overall.count("hard") > 0
    assert {"Reasoning", "Hallucination"} < set(overall.split())


def test_sorted_examples_recall_each_story_as_it_is_joined():
    data = generate((2, 4, 14), 1, 5, seed=0, examples_are_told=True)
    corpus = sorted_corpus(lambda _: data, 0)
    joined = tuple(join(group).text for group in find_groups(corpus.documents))
    assert all(each.answers[0].startswith(joined) for each in corpus.examples)
    assert not all(each.answer.startswith(joined) for each in data.examples)


def test_the_arms_that_run_only_when_named(tmp_path):
    named = ["default", "hard-sorted"]
    assert list(factloom.bench("epik", preset="smoke", arms=named, out=tmp_path).arms) == named


def test_the_smoke_preset_runs_every_task_on_a_causal_model_and_on_t5(cli, tiny_folder, tmp_path):
    arms = cli("bench", "epik", "--preset", "smoke", "--out", "a", "--json").json["arms"]
    assert {"unsegmented", "segmented", "paper", "cascade", "linked", "hard-linked"} < set(arms)
    assert all(f"task_{task}.accuracy" in arms["linked"] for task in range(1, 19))
    assert arms["segmented"]["train_hallucination"] == 100
    models = f"{tiny_folder('t5')},{tiny_folder()}"
    both = {"model": models, "arms": ["linked"], "data": tmp_path / "a/data", "out": tmp_path / "b"}
    assert list(factloom.bench("epik", preset="smoke", **both).arms) == ["linked@1", "linked@2"]
    charts = json.loads((tmp_path / "b/comparison.json").read_text())["charts"]
    assert len(charts[1]["lines"]["linked"]) == 2
