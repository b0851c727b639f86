"""Ask an exported file the run's questions again, and hold its answers against the recorded."""

from pathlib import Path

from factloom.console import Progress
from factloom.errors import TrainingError
from factloom.evaluation.summary import summarise, summarise_change
from factloom.exports.gguf import llama_cpp
from factloom.exports.served_answers import gguf_answers
from factloom.model.prompts import PromptFormat
from factloom.reports.model_card import Check
from factloom.run.folder import Run, RunFiles
from factloom.run.recipes import load_recipe
from factloom.run.records import AnswerRecord

MOST_F1_LOST = 2
"""What a form may lose and still be said to keep the facts."""


class Unchecked(Exception):
    """Why a file could not be checked. It is exported all the same."""


def check_answers(files: RunFiles, file: Path, asking: PromptFormat, progress: Progress) -> Check:
    settings = load_recipe(files.recipe).evaluation
    # Answers that were given with a text in the prompt are no match for ones from memory.
    tested = [] if settings.open_book or settings.search else files.read_answers()
    if not (records := tested or files.read_held_back_answers()):
        raise Unchecked(
            "the run asked no questions closed-book. `factloom eval` scores a GGUF file on yours."
        )
    if not llama_cpp.find(llama_cpp.SERVER):
        raise Unchecked(f"that needs llama.cpp's {llama_cpp.SERVER}. {llama_cpp.INSTALL}")
    try:
        both = asked_again(records, file, asking, progress)
    except TrainingError as error:
        progress.say(str(error))
        raise Unchecked(f"{llama_cpp.SERVER} could not answer from it.") from None
    scorer = Run(files.path).results.scorer
    recorded, scores = summarise(both, "before", scorer), summarise(both, "after", scorer)
    change = summarise_change(both, scorer)
    assert recorded
    assert scores
    assert change
    return Check(
        held_back=not tested,
        recorded=recorded,
        scores=scores,
        change=change,
        changed_answers=sum(each.before != each.after for each in both),
    )


def asked_again(
    records: list[AnswerRecord], file: Path, asking: PromptFormat, progress: Progress
) -> list[AnswerRecord]:
    """The same records, with the run's answer as `before` and the file's as `after`."""
    answers = gguf_answers(file, asking, [each.question for each in records], progress)
    return [
        each.model_copy(update={"before": each.after, "after": answer, "judged": None})
        for each, answer in zip(records, answers, strict=True)
    ]
