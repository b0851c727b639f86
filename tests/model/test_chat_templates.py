"""Templates of each shape that models come with, against what a saved model's template gives."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

import factloom
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat
from factloom.run.folder import write_record

BRIEF = {"steps": 1, "evaluation.max_answer_tokens": 1, "evaluation.proxy": False}
BRIEF |= {"replay.share": 0.0, "weights.pinned": 0.0}
ASKED = "<|turn|>user\nWho?<|end|>\n<|turn|>assistant"
EMPTY = "<think>\n\n</think>\n\n"


def template(cue="\n", before_last_answer="\n", start=""):
    return (
        start + "{% for m in messages %}<|turn|>{{ m.role }}"
        f"{{{{ {json.dumps(before_last_answer)} if loop.last and m.role != 'user' else '\\n' }}}}"
        "{{ m.content }}<|end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|turn|>assistant" + cue + "{% endif %}\n"
    )


def switched(off):
    return "\n{% if enable_thinking is defined and not enable_thinking %}" + off + "{% endif %}"


DATED = (
    "{% if strftime_now is defined %}{% set day = strftime_now('%d %b %Y') %}"
    "{% else %}{% set day = 'some day' %}{% endif %}Today: {{ day }}. "
)
SHAPES = {
    "a switch": (template(switched(EMPTY), f"\n{EMPTY}"), f"{ASKED}\n{EMPTY}"),
    "a switch of its own form": (template(switched("[no thought]")), f"{ASKED}\n[no thought]"),
    "an open thought": (template("\n<think>\n", f"\n{EMPTY}"), f"{ASKED}\n{EMPTY}"),
    "an open thought that is dropped": (template("\n<think>\n"), f"{ASKED}\n{EMPTY}"),
    "channels": (template("", "<|turn|>final:"), f"{ASKED}<|turn|>final:"),
    "a space before the answer": (template(":", ": "), f"{ASKED}:"),
    "a date": (template(start=DATED), f"Today: 01 Jan 2026. {ASKED}\n"),
}
FAULTS = {
    'has .*bot.* where a finished exchange has ".*assistant': template().replace(
        "<|turn|>assistant", "<|turn|>bot"
    ),
    "Let me see": template("\n<think>Let me see."),
    "changes with the date": template(start="{% set f = '%Y' %}{{ strftime_now(f) }}"),
    "needs a system prompt": template(start="{{ raise_exception('It needs a system prompt') }}"),
    "fails on a plain conversation": "{% for m in messages %}",
    "leaves out": template().replace("m.content", "m.text"),
}


@pytest.fixture
def with_template(chatty, tmp_path):
    def make(text):
        folder = shutil.copytree(chatty, tmp_path / "model")
        (folder / "chat_template.jinja").write_text(text)
        return folder

    return make


def prompt_of(tokenizer, **variables):
    question = [{"role": "user", "content": "Who?"}]
    return tokenizer.apply_chat_template(
        question, add_generation_prompt=True, tokenize=False, **variables
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_template_gives_the_prompt_that_is_trained_on(with_template, tmp_path, shape):
    text, expected = SHAPES[shape]
    source = open_model(with_template(text))
    source.require_sound_template()
    tokenizer = source.tokenizer.backend
    assert (
        tokenizer.decode(source.tokenizer.exchange("Who?", "Bo").tokens) == f"{expected}Bo<|end|>"
    )

    tokenizer.save_pretrained(source.name)
    saved = AutoTokenizer.from_pretrained(source.name)
    assert prompt_of(saved) == expected
    assert prompt_of(saved, enable_thinking=True) == expected
    assert "strftime_now" not in saved.chat_template
    assert open_model(source.name).tokenizer.backend.chat_template == saved.chat_template


def test_a_thinking_model_is_exported_as_it_was_trained(
    with_template, documents, tmp_path, batches
):
    model = with_template(template(switched(EMPTY), f"\n{EMPTY}", DATED))
    run = factloom.teach(documents, model=model, settings=BRIEF, out=tmp_path / "run")
    tokenizer = AutoTokenizer.from_pretrained(factloom.export(run.path, to=tmp_path / "out"))
    before, after = prompt_of(tokenizer).split("Who?")
    assert after.endswith(EMPTY)
    drills = [text for text in map(tokenizer.decode, batches[0]) if "<|turn|>" in text]
    assert drills
    assert all(text.startswith(before) and after in text for text in drills)


@pytest.mark.parametrize("fault", FAULTS, ids=range(len(FAULTS)))
def test_an_unsound_template_is_refused_before_training(with_template, documents, tmp_path, fault):
    model = with_template(FAULTS[fault])
    with pytest.raises(factloom.UserError, match=f"{model}.*{fault}.*chat=false"):
        factloom.teach(documents, model=model, settings=BRIEF, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_plain_text_needs_no_sound_template(with_template, documents, tmp_path):
    model, settings = with_template("{% for %}"), {**BRIEF, "chat": False}
    run = factloom.teach(documents, model=model, settings=settings, out=tmp_path / "run")
    assert not open_model(run.path).tokenizer.chat


def test_a_model_that_was_trained_inside_a_thought_is_still_asked_there(with_template):
    folder = with_template(template("\n<think>\n"))
    write_record(folder / "factloom.json", PromptFormat(chat=True, ends_answers=True))
    source = open_model(folder)
    source.require_sound_template()
    assert prompt_of(source.tokenizer.backend) == f"{ASKED}\n<think>\n"


def test_a_template_that_only_the_processor_has_is_used(with_template):
    folder = with_template("")
    (folder / "chat_template.jinja").unlink()
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template()}))
    tokenizer = open_model(folder).tokenizer
    assert tokenizer.backend.decode(tokenizer.question(PromptFormat(), "Who?")) == f"{ASKED}\n"
