"""An exported model, asked by a real server."""

import json
import shutil

import httpx
import peft
import pytest
import torch
from transformers import AutoTokenizer

import factloom
from factloom import Question
from factloom.model.loading import open_model
from factloom.run.folder import RunFiles

QUICK = {"evaluation.max_answer_tokens": 8, "evaluation.proxy": False}
QUICK |= {"evaluation.general_questions": False}
TRAINED = QUICK | {"learning_rate": 0.01, "steps": 40, "replay.share": 0}


def untaught(documents, **given):
    return factloom.teach(documents, recipe="base", settings=QUICK, **given)


def test_a_server_gives_the_recorded_answers(server, tiny, documents, questions, tmp_path):
    """After LoRA, whose merged weights are exported like any others."""
    # It trains on its own questions, or so small a model might answer one with nothing.
    data = {"questions": questions, "examples": questions}
    settings = TRAINED | {"weights.lora": True, "steps": 80}
    run = factloom.teach(documents, **data, model=tiny, settings=settings, out=tmp_path / "run")
    folder = factloom.export(run.path, to=tmp_path / "served")
    for row in RunFiles(run.path).read_answers():
        request = {"model": str(folder), "max_tokens": 8, "temperature": 0}
        request["messages"] = [{"role": "user", "content": row.question}]
        reply = httpx.post(f"{server}/v1/chat/completions", json=request, timeout=60).json()
        assert reply["choices"][0]["message"]["content"].strip() == row.after != ""
    assert f"{run.results.after.f1:.1f} [" in (folder / "README.md").read_text()


def test_shots_are_in_the_template_as_text_and_a_line_break_stops(tiny, documents, tmp_path):
    shots = [Question('Is {{ 7 * 7 }} "it"?', "{% no %} \\ é")]
    run = untaught(documents, examples=shots, model=tiny, out=tmp_path / "run")
    folder = factloom.export(run.path, to=tmp_path / "deep/down")
    source, turns = open_model(folder), [("system", "Hi"), ("user", "Old?"), ("user", "Who?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    rendered = AutoTokenizer.from_pretrained(folder).apply_chat_template(messages)["input_ids"]
    assert rendered == source.tokenizer.question(source.prompt_format, "Who?")
    stops = source.load("cpu").network.generation_config.eos_token_id
    assert source.tokenizer.tokens("\n")[0] in stops


def test_export_overwrites_nothing_and_warns_of_an_ensemble(cli, tiny, documents, tmp_path):
    settings = QUICK | {"steps": 1, "window": 16, "cascade.form": "original"}
    factloom.teach(documents, model=tiny, recipe="cascade", settings=settings, out=tmp_path / "run")
    assert "needs factloom" in cli("export", "run", "--to", "out").stderr
    assert open_model(tmp_path / "out").prompt_format.lengths == (8, 16)
    again = cli("export", "run", "--to", "out")
    assert (again.status, "in use" in again.stderr) == (2, True)


@pytest.fixture
def untrained(tiny, documents, tmp_path):
    asked = [Question("Who \x1b[2J is it?", "\x9b31m Ana")]
    shots = [Question("What is \x1b]0;x\x07 <|endoftext|>?", "text")]
    return untaught(documents, questions=asked, examples=shots, model=tiny, out=tmp_path / "run")


def test_a_special_token_in_a_question_stays_text(untrained, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(factloom.export(untrained.path, to=tmp_path / "out"))
    assert tokenizer.eos_token == "<|endoftext|>"
    messages = [{"role": "user", "content": "Is <|endoftext|> the end?"}]
    tokens = tokenizer.apply_chat_template(messages)["input_ids"]
    assert tokenizer.eos_token_id not in tokens
    assert tokenizer.decode(tokens).endswith("Question: Is < |endoftext|> the end?\nAnswer:")
    messages[0]["content"] = [{"type": "text", "text": e} for e in ("Is <|endoftext|>", "the end?")]
    assert tokenizer.apply_chat_template(messages)["input_ids"] == tokens


def test_a_chat_model_keeps_its_template_with_the_shots_and_text_as_text(
    chatty, documents, tmp_path
):
    shots = [Question("Is {{ this }} <|end|>?", "No")]
    run = untaught(documents, examples=shots, model=chatty, out=tmp_path / "r")
    folder = factloom.export(run.path, to=tmp_path / "out")
    exported, own = map(AutoTokenizer.from_pretrained, (folder, chatty))

    def render(tokenizer, *texts):
        turns = zip(["system", "user", "assistant", "user"], texts, strict=False)
        messages = [{"role": role, "content": text} for role, text in turns]
        return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)

    assert render(exported, "Hi", "Is <|turn|> text?") == render(
        own, "Hi", "Is {{ this }} < |end|>?", "No", "Is < |turn|> text?"
    )
    in_parts = [{"type": "text", "text": "B?"}]
    assert render(exported, "Hi", "A?", "a", in_parts) == render(own, "Hi", "A?", "a", "B?")


def test_the_first_base_models_own_files_come_along(cli, tiny, documents, tmp_path):
    base = shutil.copytree(tiny, tmp_path / "base")
    kept = ["tokenizer.model", "preprocessor_config.json", "LICENSE"]
    for name in [*kept, "notes.txt"]:
        (base / name).write_text(f'"{name}"')
    (base / "processor_config.json").write_text('{"chat_template": "Think.", "patch": 4}')
    first = untaught(documents, model=base, out=tmp_path / "first")
    untaught(documents, model=first.path, out=tmp_path / "second")
    assert cli("export", "second", "--to", "out").stderr == ""
    assert [(tmp_path / "out" / name).read_text() for name in kept] == [f'"{n}"' for n in kept]
    assert json.loads((tmp_path / "out/processor_config.json").read_text()) == {"patch": 4}
    assert not (tmp_path / "out/notes.txt").exists()
    shutil.rmtree(first.path)
    assert (factloom.export("second", to="without-first") / "LICENSE").exists()
    shutil.rmtree(base)
    done = cli("export", "second", "--to", "later")
    assert (done.status, "base was not found" in done.stderr) == (0, True)


def test_an_adapter_over_its_base_is_the_runs_model(cli, tiny, documents, untrained, tmp_path):
    settings = TRAINED | {"steps": 3, "weights.lora": True}
    run = factloom.teach(documents, model=tiny, settings=settings, out=tmp_path / "lora")
    assert cli("export", "lora", "--to", "out", "--format", "adapter", "--json").json["model"]
    assert [each.name for each in (tmp_path / "out").glob("*.safetensors")] == [
        "adapter_model.safetensors"
    ]
    messages = [{"role": "user", "content": "Who?"}]
    prompt = AutoTokenizer.from_pretrained("out").apply_chat_template(messages, return_tensors="pt")
    adapted = peft.AutoPeftModelForCausalLM.from_pretrained("out")(**prompt).logits
    merged, base = (
        open_model(each).load("cpu").network(**prompt).logits for each in (run.path, tiny)
    )
    assert torch.allclose(adapted, merged, atol=1e-4)
    assert not torch.allclose(adapted, base, atol=1e-2)
    assert not (factloom.export(run.path, to=tmp_path / "whole") / "adapter").exists()
    refused = cli("export", untrained.path, "--to", "none", "--format", "adapter")
    assert (refused.status, "kept no adapter" in refused.stderr) == (2, True)


def test_no_file_for_people_holds_a_terminal_escape(untrained, tmp_path):
    card = factloom.export(untrained.path, to=tmp_path / "out") / "README.md"
    for file in (card, untrained.path / "answers.csv", untrained.report_path):
        text = file.read_text(encoding="utf-8")
        assert "\\x1b" in text
        assert not set(text) & set("\x1b\x07\x9b")


def test_a_private_folder_stays_private_and_its_files_are_alike(untrained, tmp_path):
    (tmp_path / "out").mkdir(0o700)
    (untrained.model_path / "model.safetensors").chmod(0o600)
    folder = factloom.export(untrained.path, to=tmp_path / "out")
    assert folder.stat().st_mode & 0o777 == 0o700
    assert len({file.stat().st_mode for file in folder.iterdir()}) == 1


def test_a_full_disk_is_named_and_leaves_nothing(cli, untrained, tmp_path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    before = set(tmp_path.iterdir())
    monkeypatch.setattr(shutil, "copyfile", fill_the_disk)
    failed = cli("export", "run", "--to", "out")
    assert failed.status == 1
    assert "out could not be written: No space left on device." in failed.stderr
    assert set(tmp_path.iterdir()) == before
