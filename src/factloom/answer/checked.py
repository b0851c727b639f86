"""The mode `checked`: the likeliest of the answers that the documents support."""

from factloom.answer.answer import Answer
from factloom.answer.candidates import Candidate, span_candidates
from factloom.answer.decision import decide
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.quoted import definition, procedure
from factloom.answer.yes_no import yes_no_candidates
from factloom.read.matching import UNSURE, asks_yes_or_no

THRESHOLD = 0.5


def best_answer(knowledge: KnowledgeBase, question: str, said: Answer) -> Answer:
    """However doubtful. `said` is the model's own."""
    if steps := procedure(knowledge, question):
        return steps
    case, candidates = candidates_for(knowledge, question, said)
    best = decide(candidates, case) if candidates else Answer(UNSURE, 0.0)
    return best if best.confidence >= THRESHOLD else definition(knowledge, question) or best


def candidates_for(
    knowledge: KnowledgeBase, question: str, said: Answer
) -> tuple[str, list[Candidate]]:
    """With the name of the weights that suit them."""
    nearest = knowledge.nearest(question)
    if asks_yes_or_no(question, nearest.text if nearest else ""):
        return "yes or no", yes_no_candidates(knowledge, question, said)
    case = "span" if knowledge.search.models.reader else "span, by words"
    return case, span_candidates(knowledge, question, said)
