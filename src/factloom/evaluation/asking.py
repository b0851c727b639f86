"""Put a list of questions to a model, and pair them with what it gave."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from factloom.answering.predictor import Answer, answer_prompts
from factloom.console import Narrator
from factloom.data.corpus import Question
from factloom.models.encoding import encode_question
from factloom.models.ensemble import AnyModel
from factloom.models.prompts import PromptFormat
from factloom.runs.records import AnswerRecord

_FEWEST_TO_SHARE = 3


def ask(
    model: AnyModel,
    prompt_format: PromptFormat,
    questions: Sequence[Question],
    narrator: Narrator,
    label: str,
    readings: Sequence[str | None] = (),
) -> list[Answer]:
    """Each of `readings`, if there are any, goes into the prompt of its question."""
    readings = readings or [None] * len(questions)
    # Questions on the same text go together, so that the model reads it once.
    uses, groups = Counter(readings), defaultdict(list)
    for place, reading in enumerate(readings):
        groups[reading if uses[reading] >= _FEWEST_TO_SHARE else None].append(place)
    answers: dict[int, Answer] = {}
    with narrator.track(label, len(questions)) as advance:
        for places in groups.values():
            prompts = [
                encode_question(model.codec, prompt_format, questions[n].question, readings[n])
                for n in places
            ]
            given = answer_prompts(
                model, prompt_format, prompts, lambda n: advance(len(answers) + n)
            )
            answers.update(zip(places, given, strict=True))
    return [answers[place] for place in range(len(questions))]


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
