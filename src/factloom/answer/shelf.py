"""A run's documents, kept at hand for the modes that look things up."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from factloom.answer.answer import Source
from factloom.answer.evidence import EvidenceIndex
from factloom.answer.index import Index
from factloom.answer.search import Search
from factloom.console import Narrator
from factloom.data.corpus import Document, Question, group_paraphrases
from factloom.data.files import PathLike
from factloom.data.refusals import is_refusal
from factloom.material.files import read_stored
from factloom.material.items import Material
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Mode


class Shelf:
    """Each index is built when it is first needed."""

    def __init__(
        self,
        documents: Sequence[Document],
        material: Material = (),
        narrator: Narrator | None = None,
        tests: Sequence[Question] = (),
    ) -> None:
        self._narrator = narrator or Narrator()
        self.documents = [group[0] for group in group_paraphrases(documents)]
        self.material, self.tests = material, tests
        self._written = [
            each
            for each in material
            if each.question and not (each.held_back or each.paraphrase or is_refusal(each.answer))
        ]

    @cached_property
    def search(self) -> Search:
        return Search(self.documents, self._narrator)

    @cached_property
    def evidence(self) -> EvidenceIndex:
        return EvidenceIndex(self.documents, self._written)

    def nearest(self, question: str, mode: Mode) -> Source | None:
        """The passage that matches best, if any matches at all."""
        if not (hits := self._index_for(mode).best(question, 1)):
            return None
        passage = hits[0].passage
        return passage.source(len(passage.heading), len(passage.text))

    def prepare(self, mode: Mode) -> None:
        """Build its indexes now, so that the first question does not wait for them."""
        self._index_for(mode)
        if mode == "checked":
            _ = self.evidence

    def _index_for(self, mode: Mode) -> Index:
        """Only search may load models, which may need a network."""
        return self.search.index if mode == "search" else self._by_words

    @cached_property
    def _by_words(self) -> Index:
        return Index(self.documents)


def open_shelf(run_or_model: PathLike, narrator: Narrator | None = None) -> Shelf | None:
    """The documents of a run, or of the run that a model's folder is in, if it stored any."""
    folder = Path(run_or_model)
    files = RunFiles(folder.parent if folder == Run(folder.parent).model_path else folder)
    taught = files.read_taught() if files.is_run() else None
    if not (taught and taught.documents):
        return None
    return Shelf(taught.documents, read_stored(files) or (), narrator, taught.questions)
