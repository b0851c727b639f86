"""What is taught and what is asked. A benchmark and a user's files take the same form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Document:
    """A text to teach. Documents that share an `id` are paraphrases of each other."""

    text: str
    title: str | None = None
    id: str | None = None
    places: tuple[tuple[int, str], ...] = field(default=(), compare=False)
    """Where in `text` each page, slide or sheet begins, with a label such as "page 3"."""

    def place_at(self, offset: int) -> str | None:
        return next((label for start, label in reversed(self.places) if start <= offset), None)


@dataclass(frozen=True, slots=True)
class Question:
    """A question with its accepted answers. As an example, it teaches the first of them."""

    question: str
    answers: Sequence[str]
    doc_id: str | None = None
    answerable: bool = True
    """False if the documents do not answer it. Then it needs no answers."""

    def __post_init__(self) -> None:
        # A lone string is a sequence too, but of letters.
        answers = (self.answers,) if isinstance(self.answers, str) else tuple(self.answers)
        object.__setattr__(self, "answers", answers)


@dataclass(frozen=True, slots=True)
class Origin:
    """A file that documents were read from."""

    root: str
    """The folder, or the file itself, as the user named it. Both paths are absolute."""
    file: str
    ids: tuple[str, ...]
    sha256: str | None = None
    """Of its bytes, which tells an edit from a new way of reading. A dataset has none."""


@dataclass(frozen=True, slots=True)
class Cloze:
    """The start of a text, and the fact that comes next in it."""

    context: str
    answer: str


class Blocks(Protocol):
    """Text that is already tokenised, in blocks of one size."""

    @property
    def digest(self) -> str: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> list[int]:
        """The block before as context, the block itself, and the token after it."""


@dataclass(frozen=True, slots=True)
class Completion:
    """Rows of tokens, of one length, to be scored from `start` on."""

    rows: Sequence[Sequence[int]]
    start: int
    tag: str
    id: str


@dataclass(frozen=True)
class Corpus:
    """Documents and examples to train on, and what to measure with."""

    documents: Sequence[Document]
    examples: Sequence[Question] = ()
    questions: Sequence[Question] = ()
    clozes: Sequence[Cloze] = ()
    """Unseen wordings of the documents' facts, for the first-token probe."""
    files: Sequence[str] = ()
    """Those that the documents came from."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The files, and parts of files, that were not read, each with the reason."""
    earlier: "Corpus | None" = None
    """What the model was taught before, and should keep."""
    blocks: Blocks | None = None
    """Trained on in place of documents."""
    completions: Sequence[Completion] = ()
    recitals: Sequence[Document] = ()
    """Documents that the model is to write out from their titles."""
    origins: Sequence[Origin] = ()


def pair_text(question: str, answer: str) -> str:
    """The text of a document that a row of a sheet of questions and answers makes."""
    return f"{question}\n{answer}"


def group_paraphrases(documents: Sequence[Document]) -> list[list[Document]]:
    """Group the documents that share an id, in order of first appearance."""
    groups: dict[str | int, list[Document]] = {}
    for position, document in enumerate(documents):
        groups.setdefault(position if document.id is None else document.id, []).append(document)
    return list(groups.values())


def without_paraphrases(documents: Sequence[Document]) -> list[Document]:
    """The first of those that share an id speaks for the rest."""
    return [group[0] for group in group_paraphrases(documents)]
