"""A writer makes the questions and restatements of the material."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

from factloom.console import Progress, counted
from factloom.errors import TrainingError, UserError
from factloom.material.forecast import Forecast
from factloom.material.items import Item
from factloom.model.generators.cache import cached_replies
from factloom.model.generators.generator import Reply, Request, TextGenerator
from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt, Revision, find_excerpts, joined
from factloom.read.matching import agree

NOT_IN_THE_TEXT = "had an answer that is not in the text"
UNASKABLE = "gave the answer away or did not stand alone"
_WITHOUT_QUESTIONS = (
    "With no questions, only the passages are taught, and the model will answer little by itself. "
    "Give --writer a chat model or an endpoint that knows the documents' language, or give your "
    "own pairs as --examples."
)
_MOST_NAMED, _LONGEST_QUOTED = 5, 60


class Writer(Protocol):
    """Hashable, and equal only to one that would write the same."""

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        """Yield each document's items in turn, and add to `remarks` what users should know."""


class ModelWriter(ABC):
    """A model writes a quiz, and then takes it as a reader."""

    forecast: Forecast
    _shortest_excerpt: int

    def __init__(
        self, generator: TextGenerator, progress: Progress, *, must_succeed: bool = False
    ) -> None:
        """A writer that the user did not ask for may write nothing, and stop no run."""
        self.name, self._must_succeed = generator.name, must_succeed
        self._generator, self._progress = generator, progress
        self._dropped: Counter[str] = Counter()
        self._failures: list[str] = []

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        self._dropped, self._failures = Counter(), []
        found = [
            (number, each)
            for number, document in enumerate(documents)
            for each in find_excerpts(document, self._shortest_excerpt)
        ]
        excerpts = [each for _, each in found]
        try:
            written = self._items(excerpts)
        except OSError as error:  # As the hub reports a model that it cannot fetch.
            cause = str(error).strip().split("\n")[0]
            raise UserError(
                f'The writer "{self.name}" could not be loaded, and its first use needs the '
                "network. Without one, give --writer an endpoint or a model's folder, or give "
                f"--material a file that was prepared elsewhere. The cause: {cause}"
            ) from error
        finally:
            self._generator.release()
        by_document: list[dict[Item, None]] = [{} for _ in documents]
        for (number, _), items in zip(found, written, strict=True):
            by_document[number] |= dict.fromkeys(items)
        kinds = Counter(item.kind for items in by_document for item in items)
        account = list(self._account(excerpts, written))
        # An edit may well give nothing to ask about.
        is_due = self._failures or any(not isinstance(e.document, Revision) for e in excerpts)
        if self._must_succeed and is_due and not kinds["question"]:
            raise TrainingError(f"{self.name} wrote no usable question. {' '.join(account)}")
        if is_due and not kinds["question"]:
            account.append(_WITHOUT_QUESTIONS)
        restated = f" and {counted(n, 'restatement')}" if (n := kinds["restatement"]) else ""
        wrote = f"{self.name} wrote {counted(kinds['question'], 'usable question')}{restated}."
        remarks += [wrote, *account]
        return map(list, by_document)

    @abstractmethod
    def seconds_for(self, documents: Sequence[Document], operations_per_second: float) -> float:
        """At the rate that `training_rate` gives, if nothing was written before."""

    @abstractmethod
    def _items(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        """For each excerpt, the checked items that rest on it. One item may rest on several."""

    def _ask(self, label: str, requests: Sequence[Request]) -> list[Reply]:
        replies = cached_replies(self._generator, requests, self._progress, label)
        self._failures += [each.failure for each in replies if each.failure]
        return replies

    def _is_confirmed(self, item: Item, read: str | None) -> bool:
        if read is None:
            self._dropped["got no answer from the reader"] += 1
        elif not agree(item.answer, read):
            self._dropped["got another answer from the reader"] += 1
        else:
            return True
        return False

    def _account(self, excerpts: Sequence[Excerpt], written: list[list[Item]]) -> Iterator[str]:
        if dropped := +self._dropped:
            reasons = "; ".join(f"{n:,} {reason}" for reason, n in dropped.most_common())
            yield f"Written items that were dropped: {reasons}."
        if self._failures:
            yield (
                f"Requests that failed: {len(self._failures):,}. Preparing again tries only those. "
                f"The first: {self._failures[0]}"
            )
        asked = (any(each.question for each in items) for items in written)
        if bare := [each for each, is_asked in zip(excerpts, asked, strict=True) if not is_asked]:
            quoted = (
                f'"{joined(each.lines)[:_LONGEST_QUOTED]}" ({each.document.id})'
                for each in bare[:_MOST_NAMED]
            )
            yield (
                f"No question covers {len(bare):,} of {counted(len(excerpts), 'excerpt')}, which a "
                f"run's report leaves unshaded. They begin: {', '.join(quoted)}."
            )
