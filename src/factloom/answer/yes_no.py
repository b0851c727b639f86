"""Weigh "yes" and "no", which no passage holds, by what the passages entail."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from factloom.answer.answer import Answer
from factloom.answer.candidates import Candidate, closeness, coverage
from factloom.answer.index import similarities
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.passages import Passage
from factloom.model.encoders import Encoder
from factloom.read.matching import YES_NO_OPENING, agree

_STATEMENTS_READ, _NEIGHBOURS = 2, 5


def yes_no_candidates(knowledge: KnowledgeBase, question: str, said: Answer) -> list[Candidate]:
    """There are none without a model of entailment: shared words cannot tell a yes from a no."""
    passages = (each.entry for each in knowledge.search.worth_reading(question))
    windows = [each for passage in passages for each in _windows(passage)]
    if not (windows and (entailer := knowledge.entailer)):
        return []
    texts = [passage.heading + passage.text[start:end] for passage, start, end in windows]
    held = [knowledge.search.index.ranking.share_held(question, each) for each in texts]
    alike = similarities(knowledge.search.embedder, question, texts)
    best = sorted(range(len(texts)), key=lambda n: -held[n] - 2 * alike[n])[:_STATEMENTS_READ]
    claim = YES_NO_OPENING.sub(r"\g<condition>", question).rstrip("? ") + "."
    verdicts = [_entailment(entailer, texts[n], claim) for n in best]
    entailed, contradicted = zip(*verdicts, strict=True)
    neighbours = knowledge.written.best(question, _NEIGHBOURS)
    written = {
        word: closeness([each for each in neighbours if agree(each.entry.answer, word)])
        for word in ("yes", "no")
    }

    def candidate(
        word: str, other: str, own: Sequence[float], opposed: Sequence[float]
    ) -> Candidate:
        place = best[own.index(max(own))]
        passage, start, end = windows[place]
        evidence = {
            "by the first": own[0],
            "by the last": own[-1],
            "against, by the first": opposed[0],
            "against, by the last": opposed[-1],
            # Text that is beside the point is often taken to contradict, and seldom to entail.
            "no": float(word == "no"),
            "written": written[word],
            "written against": written[other],
            "model": agree(said.text, word) - agree(said.text, other),
        }
        evidence |= coverage(knowledge, question, texts[place], passage.text)
        return Candidate(word, passage.source(start, end), evidence)

    return [
        candidate("yes", "no", entailed, contradicted),
        candidate("no", "yes", contradicted, entailed),
    ]


def _windows(passage: Passage) -> Iterator[tuple[Passage, int, int]]:
    """Each statement with the one before, which says what "it" stands for."""
    spans = list(passage.spans())
    return ((passage, start, end) for (start, _), (_, end) in pairwise([spans[0], *spans]))


def _entailment(entailer: Encoder, text: str, claim: str) -> tuple[float, float]:
    """The chances that the text entails the claim, and that it contradicts it."""
    chances = entailer.run(text, claim)[1].logits[0].softmax(-1).tolist()
    by_label = {label.lower(): chances[n] for n, label in entailer.network.config.id2label.items()}
    return by_label.get("entailment", 0), by_label.get("contradiction", 0)
