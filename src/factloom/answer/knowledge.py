"""A run's documents, kept at hand for the modes that look things up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from factloom.answer.answer import Source
from factloom.answer.index import Index
from factloom.answer.search import Search
from factloom.console import Progress
from factloom.material.files import read_stored
from factloom.material.items import Material
from factloom.model.encoders import Encoder, load_entailer
from factloom.read.corpus import Document, Question, without_paraphrases
from factloom.read.files import PathLike
from factloom.read.matching import is_refusal, terms_of
from factloom.run.lineage import run_of
from factloom.run.records import Mode


@dataclass(frozen=True, slots=True)
class Written:
    text: str
    """A question that was trained on."""
    answer: str


class KnowledgeBase:
    """Each index is built when it is first needed."""

    def __init__(
        self,
        documents: Sequence[Document],
        material: Material = (),
        progress: Progress | None = None,
        tests: Sequence[Question] = (),
    ) -> None:
        self._progress = progress or Progress()
        self.documents = without_paraphrases(documents)
        self.material, self.tests = material, tests

    @cached_property
    def search(self) -> Search:
        return Search(self.documents, self._progress)

    @cached_property
    def written(self) -> Index[Written]:
        trained = (each for each in self.material if each.question and not each.held_back)
        entries = [Written(e.question, e.answer) for e in trained if not is_refusal(e.answer)]
        return Index(entries, self.search.embedder, self._progress)

    @cached_property
    def entailer(self) -> Encoder | None:
        return load_entailer(self._progress)

    @cached_property
    def title_terms(self) -> frozenset[str]:
        return terms_of(" ".join(each.title or "" for each in self.documents))

    def nearest(self, question: str) -> Source | None:
        """The passage that matches best, if any matches at all."""
        if not (hits := self.search.index.best(question, 1)):
            return None
        passage = hits[0].entry
        return passage.source(len(passage.heading), len(passage.text))

    def prepare(self, mode: Mode) -> None:
        """Load all that the mode uses, so that no question waits for it."""
        self.search.index.ranking.rarity("")  # The first call counts every term.
        if mode == "checked":
            _ = self.written, self.entailer


def open_knowledge(
    run_or_model: PathLike, progress: Progress | None = None
) -> KnowledgeBase | None:
    """The documents of a run, or of the run that a model's folder is in, if it stored any."""
    files = run_of(run_or_model)
    taught = files and files.read_taught()
    if not (files and taught and taught.documents):
        return None
    return KnowledgeBase(taught.documents, read_stored(files) or (), progress, taught.questions)
