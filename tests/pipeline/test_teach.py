"""The main job, from files to a model that answers."""

import tomllib

import pytest
from conftest import QUESTIONS
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import factloom
from factloom import Document, Question
from factloom.evaluation.summary import learning_curve
from factloom.material.files import read_stored
from factloom.model.loading import open_model
from factloom.pipeline import reminders
from factloom.run.folder import RunFiles
from factloom.train.methods.self_quiz import write_questions

BRIEF = {"epochs": 2, "evaluation.max_answer_tokens": 12}


def assert_plain_transformers_agrees(run):
    tokenizer = AutoTokenizer.from_pretrained(run.model_path)
    model = AutoModelForCausalLM.from_pretrained(run.model_path)
    for row in RunFiles(run.path).read_answers():
        prompt = tokenizer(f"Question: {row.question}\nAnswer:", return_tensors="pt")
        output = model.generate(**prompt)[0, prompt.input_ids.shape[1] :]
        assert tokenizer.decode(output, skip_special_tokens=True).strip() == row.after


def test_a_run_learns_and_everything_agrees_on_it(tiny, documents, questions, tmp_path, batches):
    settings = {"learning_rate": 0.01, "steps": 250}
    run = factloom.teach(
        documents, questions=questions, model=tiny, settings=settings, out=tmp_path / "run"
    )
    results, rows = run.results, RunFiles(run.path).read_answers()

    assert results.before.f1 == 0
    assert results.after.f1 >= 25
    assert results.train_tokens == sum(len(tokens) - 1 for batch in batches for tokens in batch)
    assert {each.name for each in run.path.glob("[!.]*")} == {
        *("recipe.toml", "manifest.json", "metrics.jsonl", "answers.jsonl", "results.json"),
        *("taught.json", "answers.csv", "report.html", "checkpoints", "model"),
        *("material.jsonl", "general.jsonl"),
    }
    assert factloom.evaluate(run.path, questions) == results.after
    assert factloom.load(run.path, mode="memory").ask(rows[0].question) == rows[0].after
    assert_plain_transformers_agrees(run)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_questions_never_reach_training(
    tiny, documents, questions, examples, tmp_path, batches, recipe
):
    common = {"examples": examples, "model": tiny, "recipe": recipe, "settings": BRIEF}
    factloom.teach(documents, questions=questions, out=tmp_path / "asked", **common)
    asked = batches.copy()
    batches.clear()
    factloom.teach(documents, out=tmp_path / "unasked", **common)
    assert asked
    assert batches == asked


def test_the_stored_recipe_is_settled_and_repeats_the_run(tiny, documents, tmp_path):
    first = factloom.teach(
        documents, model=tiny, recipe="paper", settings=BRIEF, out=tmp_path / "a"
    )
    stored = (first.path / "recipe.toml").read_text()
    assert '"auto"' not in stored
    assert [stage["data"] for stage in tomllib.loads(stored)["stages"]] == ["documents"]

    def weights(run):
        return load_file(run.model_path / "model.safetensors")["lm_head.weight"]

    again = {"model": tiny, "recipe": first.path / "recipe.toml"}
    assert weights(factloom.teach(documents, out=tmp_path / "b", **again)).equal(weights(first))
    other_seed = factloom.teach(documents, out=tmp_path / "c", seed=1, **again)
    assert not weights(other_seed).equal(weights(first))


def test_stages_run_in_order_on_their_own_data(tiny, documents, examples, tmp_path, batches):
    run = factloom.teach(
        documents, examples=examples, model=tiny, recipe="plain", settings=BRIEF, out=tmp_path / "r"
    )
    text = open_model(tiny).tokenizer.text
    kinds = [{text(tokens).startswith("Question:") for tokens in batch} for batch in batches]
    stages = [step.stage for step in RunFiles(run.path).read_steps()]
    assert stages == [0, 0, 0, 0, 1, 1]
    assert kinds == [{stage == 1} for stage in stages]


def test_a_document_longer_than_the_model_takes_is_trained_whole(tiny_folder, tmp_path, batches):
    model = tiny_folder("gpt2", max_position_embeddings=48)
    words = [f"w{n}" for n in range(150)]
    factloom.teach(
        [Document(" ".join(words), "Log")],
        model=model,
        settings={"epochs": 3, "replay.share": 0},
        out=tmp_path / "run",
    )
    samples = [tokens for batch in batches for tokens in batch]
    passages = [
        text for text in map(open_model(model).tokenizer.text, samples) if "Answer:" not in text
    ]
    assert max(map(len, samples)) <= 49
    assert all("Log\n" in each for each in passages)
    assert {word.strip("'\"*[]()=<>") for each in passages for word in each.split()} >= set(words)


def test_an_example_longer_than_the_model_takes_is_refused(tiny_folder, documents, tmp_path):
    with pytest.raises(factloom.UserError, match=r"Example 2 .* the model takes 48"):
        factloom.teach(
            documents,
            examples=[Question("Who?", "Ana"), Question("Why?", "because " * 40)],
            model=tiny_folder("gpt2", max_position_embeddings=48),
            out=tmp_path / "run",
        )


def test_without_questions_the_proxy_lists_what_was_not_learned(tiny, documents, tmp_path, batches):
    run = factloom.teach(documents, model=tiny, settings=BRIEF, out=tmp_path / "run")
    facts = RunFiles(run.path).read_facts()
    assert {fact.doc_id for fact in facts} == {"a", "b", "c"}
    assert run.results.after is None
    assert run.results.proxy_after.n == len(facts)

    text = open_model(tiny).tokenizer.text
    trained = "\n".join(text(tokens) for batch in batches for tokens in batch)
    assert not any(fact.question.split(":")[0] in trained for fact in facts)
    page = run.report_path.read_text()
    assert "a proxy" in page
    missed = [fact for fact in facts if fact.answers[0] not in fact.after]
    assert missed
    assert all(fact.question in page for fact in missed)


@pytest.mark.draws
def test_the_curve_is_read_during_training_and_does_not_alter_it(
    tiny, documents, questions, tmp_path
):
    common = {"questions": questions, "model": tiny}
    plain = factloom.teach(documents, settings=BRIEF, out=tmp_path / "a", **common)
    read = {**BRIEF, "evaluation.curve": 2}
    run = factloom.teach(documents, settings=read, out=tmp_path / "b", **common)
    files = RunFiles(run.path)
    assert files.read_answers() == RunFiles(plain.path).read_answers()
    (half, _), (whole, last) = learning_curve(files.read_steps(), files.read_answers())
    assert 0.3 < half / whole < 0.7
    assert (whole, last) == (run.results.train_tokens, run.results.after)
    assert "F1 during training" in run.report_path.read_text()


def test_quiet_means_quiet(tiny, documents, questions, tmp_path, capfd):
    factloom.teach(
        documents, questions=questions, model=tiny, settings=BRIEF, out=tmp_path / "r", quiet=True
    )
    assert capfd.readouterr() == ("", "")


@pytest.mark.pretrained
def test_the_default_path_teaches_a_real_model_two_sentences(
    cli, jsonl, tmp_path, batches, monkeypatch
):
    for variable in ("FACTLOOM_WRITER", "FACTLOOM_EMBEDDER", "FACTLOOM_READER"):
        monkeypatch.delenv(variable)
    quiz = []

    def recording(*arguments):
        quiz.extend(written := write_questions(*arguments))
        return written

    monkeypatch.setattr(reminders, "write_questions", recording)
    monkeypatch.setattr(reminders, "_FEWEST_WRITTEN", 960)
    text = "Vell Bridge was built in 1888 by Ana Roe. It is 40 metres long, and crosses the Orn."
    (tmp_path / "bridge.md").write_text(f"# Vell Bridge\n\n{text}")
    questions = jsonl("questions.jsonl", QUESTIONS[:2])
    brief = "--set", "epochs=5", "--set", "evaluation.max_answer_tokens=12"
    brief += "--set", "replay.share=0.5"  # Or so small a step has no room for a general question.
    taught = cli("teach", "bridge.md", "--questions", questions, *brief, "--json")
    run = factloom.Run(tmp_path / taught.json["run"])
    assert taught.stderr.count("This should take about") == 1
    assert len(RunFiles(run.path).read_manifest().model_revision) == 40
    assert run.results.change.f1 >= 30
    assert run.results.retention.loss_before < 3
    assert_plain_transformers_agrees(run)

    written = [each for each in read_stored(RunFiles(run.path)) if each.question]
    assert {each.by for each in written} == {"small"}
    assert all(any(fact in each.answer for each in written) for fact in ("1888", "Ana Roe"))
    assert all(each.source in text for each in written)
    decode = AutoTokenizer.from_pretrained(run.model_path).decode
    trained = "\n".join(decode(each) for batch in batches for each in batch)
    assert any(f"{each.question}\nAnswer: {each.answer}" in trained for each in written)
    assert any(each in trained for each in quiz)
