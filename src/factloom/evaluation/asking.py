"""Put a list of questions to a model, and pair them with what it gave."""

from collections.abc import Sequence

from factloom.answer.answer import Answer
from factloom.answer.recall import answer_questions
from factloom.console import Progress
from factloom.model.ensemble import AnyModel
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Question
from factloom.run.records import AnswerRecord


def ask(
    model: AnyModel,
    prompt_format: PromptFormat,
    questions: Sequence[Question],
    progress: Progress,
    label: str,
    readings: Sequence[str | None] = (),
) -> list[Answer]:
    """Each of `readings`, if there are any, goes into the prompt of its question."""
    texts = [each.question for each in questions]
    with progress.track(label, len(texts)) as advance:
        return answer_questions(
            model, prompt_format, texts, readings or [None] * len(texts), advance
        )


def answer_records(
    questions: Sequence[Question], after: Sequence[str], before: Sequence[str] = ()
) -> list[AnswerRecord]:
    return [
        AnswerRecord(
            question=question.question,
            answers=list(question.answers) if question.answerable else [],
            doc_id=question.doc_id,
            answerable=question.answerable,
            before=before[number] if before else None,
            after=after[number],
        )
        for number, question in enumerate(questions)
    ]
