"""What a run's users will get, and what search would give them with no training."""

from collections.abc import Sequence
from dataclasses import replace

from factloom.answer.answer import Answer
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.passages import Passage, passages_of
from factloom.answer.predictor import Predictor
from factloom.answer.search import PASSAGES_READ
from factloom.console import Progress
from factloom.evaluation.asking import answer_records
from factloom.evaluation.evaluator import Outputs
from factloom.read.corpus import Question
from factloom.read.matching import holds, is_yes_or_no, words_of
from factloom.run.records import AnswerRecord

MOST_HELD_BACK = 40
"""A served answer and the rival's take up to a second together, on one core."""
_LIKELY_HOLDERS = 20


def with_served(
    outputs: Outputs,
    predictor: Predictor,
    knowledge: KnowledgeBase,
    progress: Progress,
    *,
    rival: bool,
) -> Outputs:
    """Serve the test questions, or for want of those an even sample of the held-back ones."""
    records = list(outputs.answers or outputs.held_back)
    if not records:
        return outputs
    count = len(outputs.answers) or min(len(records), MOST_HELD_BACK)
    with progress.track("Asking as it is served", count) as advance:
        for done in range(count):
            place = done * len(records) // count
            records[place] = _serve(records[place], predictor)
            if rival:  # At once, while search still remembers the passages that it has just read.
                records[place], _ = search(records[place], knowledge, PASSAGES_READ)
            advance(done + 1)
    outputs = replace(outputs, search_models=knowledge.search.models)
    if outputs.answers:
        return replace(outputs, answers=records)
    return replace(outputs, held_back=records)


def by_search_alone(
    outputs: Outputs,
    questions: Sequence[Question],
    knowledge: KnowledgeBase,
    count: int,
    progress: Progress,
) -> Outputs:
    """For a recipe in which search answers in the model's place."""
    records = []
    with progress.track("Asking search", len(questions)) as advance:
        for blank in answer_records(questions, [""] * len(questions)):
            record, guess = search(blank, knowledge, count)
            fields = {"after": guess.text, "confidence": guess.confidence, "with_search": None}
            records.append(record.model_copy(update=fields))
            advance(len(records))
    return replace(outputs, answers=records, search_models=knowledge.search.models)


def search(
    record: AnswerRecord, knowledge: KnowledgeBase, count: int
) -> tuple[AnswerRecord, Answer]:
    """The record with the rival's fields, and the rival's answer if it is made to give one."""
    found = knowledge.search.find(record.question, count)
    guess = found.guess(record.question)
    fields = {
        "with_search": guess.text,
        "search_served": found.given().text,
        "found": _hit(knowledge, record, found.passages),
    }
    return record.model_copy(update=fields), guess


def _serve(record: AnswerRecord, predictor: Predictor) -> AnswerRecord:
    said = Answer(record.after, record.confidence or 0.0, record.recited or "")
    (attempt,) = predictor.attempts([record.question], said=[said])
    source = attempt.best.source
    fields = {
        "served": attempt.given.text,
        "withheld": attempt.given.abstained,
        "best_guess": attempt.best.text,
        "source": source and source.text,
        "source_id": source and source.doc_id,
    }
    return record.model_copy(update=fields)


def _hit(knowledge: KnowledgeBase, record: AnswerRecord, found: Sequence[Passage]) -> bool | None:
    """Whether `found` holds the answer, or None if no passage does, as none holds a "yes".

    Where the question names its document, only that one's passages count.
    """
    own = [each for each in knowledge.documents if record.doc_id and each.id == record.doc_id]
    answers = [words_of(each) for each in record.answers if not is_yes_or_no(each)]

    def has_answer(passage: Passage) -> bool:
        is_own = not own or passage.document.id == record.doc_id
        held = set(words_of(passage.text))
        return is_own and any(holds(held, each) for each in answers)

    if any(map(has_answer, found)):
        return True
    index = knowledge.search.index
    likely = (hit.entry for each in record.answers for hit in index.best(each, _LIKELY_HOLDERS))
    return False if any(map(has_answer, passages_of(own[0]) if own else likely)) else None
