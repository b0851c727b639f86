"""An answer, and the words of a document that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from factloom.read.matching import UNSURE, is_refusal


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
    """From 0 to 1: the chance that it is right. From memory, the probability of its words."""
    recited: str = ""
    """The sentence that it said first, from memory, if it was taught to."""
    source: Source | None = None
    """The passage that supports it. An answer from memory alone has none."""
    nearest: Source | None = None
    """If it is withheld, the passage that best matches the question."""
    parts: tuple["Answer", ...] = ()
    """Of a question in several parts, the answer to each."""

    @property
    def passages(self) -> list[tuple[bool, Source]]:
        """Each source or nearest passage, once, after whether it is a source."""
        found = ((bool(p.source), p.source or p.nearest) for p in self.parts or [self])
        return list(dict.fromkeys((is_source, each) for is_source, each in found if each))

    @property
    def abstained(self) -> bool:
        """Whether the text is "I don't know", be it the model's own reply or put in its place."""
        return is_refusal(self.text)

    def withheld_below(self, threshold: float) -> "Answer":
        """Say "I don't know" instead, if the confidence is under `threshold`."""
        return self if self.confidence >= threshold else Answer(UNSURE, self.confidence)


def joined(questions: Sequence[str], parts: Sequence[Answer]) -> Answer:
    """One answer to a question in parts. It says which of them it leaves open."""
    known = [each for each in parts if not each.abstained]
    if len(parts) == 1 or not known:
        return parts[0]
    lines = (f"{asked} {each.text}" for asked, each in zip(questions, parts, strict=True))
    confidence = min(each.confidence for each in known)
    return Answer("\n".join(lines), confidence, source=known[0].source, parts=tuple(parts))


def as_fields(answer: Answer) -> dict[str, Any]:
    """As `ask --json` and the server give it."""
    fields: dict[str, Any] = {
        "answer": answer.text,
        "confidence": answer.confidence,
        "abstained": answer.abstained,
        "source": _source_fields(answer.source),
        "nearest": _source_fields(answer.nearest),
    }
    occasional = {"recited": answer.recited, "parts": list(map(as_fields, answer.parts))}
    return fields | {name: value for name, value in occasional.items() if value}


def _source_fields(source: Source | None) -> dict[str, str | None] | None:
    if not source:
        return None
    place = {"place": source.place} if source.place else {}
    return {"doc_id": source.doc_id, "text": source.text, **place}
