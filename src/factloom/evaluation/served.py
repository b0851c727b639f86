"""What a run's users will get, and what search would give them with no training."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from factloom.answer.answer import Answer
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.passages import Passage, passages_of
from factloom.answer.predictor import Predictor
from factloom.answer.search import PASSAGES_READ
from factloom.console import Progress
from factloom.evaluation.asking import answer_records, with_fields
from factloom.evaluation.evaluator import Outputs
from factloom.model.processes import on_first
from factloom.read.corpus import Question
from factloom.read.matching import holds, is_yes_or_no, words_of
from factloom.run.records import AnswerRecord

MOST_HELD_BACK = 40
"""A served answer and the rival's take over a second together, on one core."""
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
    records = outputs.answers or outputs.held_back
    count = len(outputs.answers) or min(len(records), MOST_HELD_BACK)
    if not (places := [n * len(records) // count for n in range(count)]):
        return outputs
    asked = _serve([records[n] for n in places], predictor, progress)
    if rival:
        asked = on_first(lambda: search(asked, knowledge, PASSAGES_READ, progress)[0])
    served = dict(zip(places, asked, strict=True))
    records = [served.get(n, each) for n, each in enumerate(records)]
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
    blank = answer_records(questions, [""] * len(questions))
    records, guesses = search(blank, knowledge, count, progress)
    records = with_fields(
        records,
        after=[each.text for each in guesses],
        confidence=[each.confidence for each in guesses],
        with_search=[None] * len(guesses),
    )
    return replace(outputs, answers=records, search_models=knowledge.search.models)


def search(
    records: Sequence[AnswerRecord], knowledge: KnowledgeBase, count: int, progress: Progress
) -> tuple[list[AnswerRecord], list[Answer]]:
    """The records with the rival's fields, and its answers if it is made to answer everything."""
    texts, rival = [each.question for each in records], knowledge.search
    with progress.track("Asking search", len(texts)) as advance:
        found = rival.find_all(texts, count, advance)
    guesses = [each.guess(text) for each, text in zip(found, texts, strict=True)]
    return with_fields(
        records,
        with_search=[each.text for each in guesses],
        search_served=[each.given().text for each in found],
        found=list(map(partial(_hit, knowledge), records, (each.passages for each in found))),
    ), guesses


def _serve(
    records: Sequence[AnswerRecord], predictor: Predictor, progress: Progress
) -> list[AnswerRecord]:
    said = [Answer(each.after, each.confidence or 0.0, each.recited or "") for each in records]
    with progress.track("Asking as it is served", len(records)) as advance:
        attempts = predictor.attempts([each.question for each in records], advance, said)
    sources = [each.best.source for each in attempts]
    return with_fields(
        records,
        served=[each.given.text for each in attempts],
        withheld=[each.given.abstained for each in attempts],
        best_guess=[each.best.text for each in attempts],
        source=[each and each.text for each in sources],
        source_id=[each and each.doc_id for each in sources],
    )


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
