"""Put a list of questions to a model, and pair them with what it gave."""

import math
from collections.abc import Sequence

from factloom.answer.answer import Answer
from factloom.answer.modes import by_search
from factloom.answer.predictor import answer_questions, attempt
from factloom.answer.shelf import Shelf
from factloom.console import Narrator
from factloom.data.corpus import Question
from factloom.models.ensemble import AnyModel
from factloom.models.processes import on_first
from factloom.models.prompts import PromptFormat
from factloom.run.records import AnswerRecord, Mode

_MOST_SEARCHED = 50
"""Reading takes nearly half a second a question on one core."""


def ask(
    model: AnyModel,
    prompt_format: PromptFormat,
    questions: Sequence[Question],
    narrator: Narrator,
    label: str,
    readings: Sequence[str | None] = (),
) -> list[Answer]:
    """Each of `readings`, if there are any, goes into the prompt of its question."""
    texts = [each.question for each in questions]
    with narrator.track(label, len(texts)) as advance:
        return answer_questions(
            model, prompt_format, texts, readings or [None] * len(texts), advance
        )


def ask_in_every_mode(
    model: AnyModel,
    prompt_format: PromptFormat,
    questions: Sequence[Question],
    shelf: Shelf,
    narrator: Narrator,
) -> dict[Mode, list[AnswerRecord]]:
    """Search is asked an even sample of the questions, by the first process alone."""

    def records(asked: Sequence[Question], answers: Sequence[Answer]) -> list[AnswerRecord]:
        confidences = [each.confidence for each in answers]
        return answer_records(asked, [each.text for each in answers], (), confidences)

    texts, step = [each.question for each in questions], math.ceil(len(questions) / _MOST_SEARCHED)
    with narrator.track("Asking in the mode checked", len(texts)) as advance:
        checked = attempt(model, prompt_format, texts, "checked", shelf, advance)
    with narrator.track("Asking in the mode search", len(texts[::step])) as advance:
        searched = on_first(by_search, texts[::step], shelf, advance)
    return {
        "memory": records(questions, [each.said for each in checked]),
        "checked": records(questions, [each.given for each in checked]),
        "search": records(questions[::step], [each.given for each in searched]),
    }


def answer_records(
    questions: Sequence[Question],
    after: Sequence[str],
    before: Sequence[str] = (),
    confidences: Sequence[float] = (),
) -> list[AnswerRecord]:
    return [
        AnswerRecord(
            question=question.question,
            answers=list(question.answers) if question.answerable else [],
            doc_id=question.doc_id,
            answerable=question.answerable,
            before=before[number] if before else None,
            after=after[number],
            confidence=confidences[number] if confidences else None,
        )
        for number, question in enumerate(questions)
    ]
