"""An answer, and the words of a document that it rests on."""

from dataclasses import dataclass, field
from typing import Any

from factloom.data.refusals import UNSURE, is_refusal


@dataclass(frozen=True, slots=True)
class Source:
    doc_id: str | None
    text: str
    """A span of that document, exactly as the run stored it."""
    start: int = field(default=0, compare=False)
    """Where to look for it there, in characters. A document may say the same thing twice."""
    place: str | None = None
    """Its page, slide or sheet, such as "page 3", if the document has any."""

    @property
    def citation(self) -> str:
        return ", ".join(filter(None, (self.doc_id, self.place)))


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    confidence: float
    """From 0 to 1: the probability that the model gave to its words, or how sure search is."""
    recited: str = ""
    """The sentence that it said first, from memory, if it was taught to."""
    source: Source | None = None
    """The passage that supports it. An answer from memory alone has none."""
    nearest: Source | None = None
    """If it is withheld, the passage that best matches the question."""

    @property
    def abstained(self) -> bool:
        """Whether the text is "I don't know", be it the model's own reply or put in its place."""
        return is_refusal(self.text)

    def withheld(self) -> "Answer":
        return Answer(UNSURE, self.confidence)

    def withheld_below(self, threshold: float) -> "Answer":
        """Say "I don't know" instead, if the confidence is under `threshold`."""
        return self if self.confidence >= threshold else self.withheld()


def as_fields(answer: Answer) -> dict[str, Any]:
    """As `ask --json` and the server give it."""
    return {
        "answer": answer.text,
        "confidence": answer.confidence,
        "abstained": answer.abstained,
        "source": _source_fields(answer.source),
        "nearest": _source_fields(answer.nearest),
    } | ({"recited": answer.recited} if answer.recited else {})


def _source_fields(source: Source | None) -> dict[str, str | None] | None:
    if not source:
        return None
    place = {"place": source.place} if source.place else {}
    return {"doc_id": source.doc_id, "text": source.text, **place}
