"""A run's documents, kept at hand for the modes that look things up."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from factloom.answer.evidence import EvidenceIndex
from factloom.answer.search import Search
from factloom.console import Narrator
from factloom.data.corpus import Document, group_paraphrases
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
    ) -> None:
        self._narrator = narrator or Narrator()
        self._documents = [group[0] for group in group_paraphrases(documents)]
        self._written = [
            each
            for each in material
            if each.question and not (each.held_back or each.paraphrase or is_refusal(each.answer))
        ]

    @cached_property
    def search(self) -> Search:
        return Search(self._documents, self._narrator)

    @cached_property
    def evidence(self) -> EvidenceIndex:
        return EvidenceIndex(self._documents, self._written)

    def prepare(self, mode: Mode) -> None:
        """Build its index now, so that the first question does not wait for it."""
        _ = self.search if mode == "search" else self.evidence


def open_shelf(run_or_model: PathLike, narrator: Narrator | None = None) -> Shelf | None:
    """The documents of a run, or of the run that a model's folder is in, if it stored any."""
    folder = Path(run_or_model)
    files = RunFiles(folder.parent if folder == Run(folder.parent).model_path else folder)
    taught = files.read_taught() if files.is_run() else None
    if not (taught and taught.documents):
        return None
    return Shelf(taught.documents, read_stored(files) or (), narrator)
