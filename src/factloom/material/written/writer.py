"""A model as the writer of material: it writes a quiz, and then takes it as a reader."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from factloom.console import Narrator, counted
from factloom.data.corpus import Document
from factloom.errors import TrainingError
from factloom.material.items import Item
from factloom.material.written import checks, prompts
from factloom.material.written.excerpts import Excerpt, find_excerpts, joined
from factloom.speakers.memory import remembered_replies
from factloom.speakers.speaker import Reply, Request, Speaker

_MOST_NAMED, _LONGEST_QUOTED = 5, 60


class ModelWriter:
    _shortest_excerpt = prompts.SHORTEST_EXCERPT

    def __init__(self, speaker: Speaker, narrator: Narrator, *, must_succeed: bool = True) -> None:
        """A writer that the user did not ask for may write nothing, and stop no run."""
        self.name, self._must_succeed = speaker.name, must_succeed
        self._speaker, self._narrator = speaker, narrator
        self._dropped: Counter[str] = Counter()
        self._failures: list[str] = []

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        self._dropped, self._failures = Counter(), []
        found = [
            (number, each)
            for number, document in enumerate(documents)
            for each in self._excerpts(document)
        ]
        excerpts = [each for _, each in found]
        try:
            written = self._questions(excerpts)
        finally:
            self._speaker.release()
        account = list(self._account(excerpts, written))
        if self._must_succeed and excerpts and not any(written):
            raise TrainingError(f"{self.name} wrote no usable question. {' '.join(account[1:])}")
        remarks += account
        by_document: list[list[Item]] = [[] for _ in documents]
        for (number, _), items in zip(found, written, strict=True):
            by_document[number] += items
        return iter(by_document)

    def _excerpts(self, document: Document) -> Iterable[Excerpt]:
        return find_excerpts(document, self._shortest_excerpt)

    def _questions(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        replies = self._ask("Writing questions", list(map(self._request, excerpts)))
        return self._confirmed(excerpts, list(map(self._supported, excerpts, replies)))

    def _request(self, excerpt: Excerpt) -> Request:
        return prompts.writing_request(excerpt)

    def _quoted(self, answer: str, excerpt: Excerpt) -> str:
        """A large writer copies its answers when it is told to."""
        return answer

    def _strays(self, question: str, answer: str, excerpt: Excerpt) -> bool:
        """A large writer may use words of its own."""
        return False

    def _ask(self, label: str, requests: Sequence[Request]) -> list[Reply]:
        replies = remembered_replies(self._speaker, requests, self._narrator, label)
        self._failures += [each.failure for each in replies if each.failure]
        return replies

    def _supported(self, excerpt: Excerpt, reply: Reply) -> list[Item]:
        items: dict[tuple[tuple[str, ...], str], Item] = {}
        for question, given in prompts.read_pairs(reply):
            answer = self._quoted(given, excerpt)
            if (source := checks.source_of(answer, excerpt)) is None:
                self._dropped["had an answer that is not in the text"] += 1
            elif not checks.is_askable(question, answer):
                self._dropped["gave the answer away or did not stand alone"] += 1
            elif self._strays(question, answer, excerpt):
                self._dropped["asked about what the text does not mention"] += 1
            elif (key := (checks.key_of(question), answer)) in items:
                self._dropped["repeated another"] += 1
            else:
                item = Item("question", excerpt.document.id, source, self.name)
                items[key] = replace(item, question=question, answer=answer)
        # In the writer's order, a reader could repeat its answers without reading the questions.
        return Random(0).sample(list(items.values()), len(items))

    def _confirmed(
        self, excerpts: Sequence[Excerpt], written: list[list[Item]]
    ) -> list[list[Item]]:
        asked = [place for place, items in enumerate(written) if items]
        requests = [
            prompts.reading_request(excerpts[n], [each.question for each in written[n]])
            for n in asked
        ]
        confirmed: list[list[Item]] = [[] for _ in written]
        for place, reply in zip(asked, self._ask("Checking them", requests), strict=True):
            answers = prompts.read_answers(reply)
            for number, item in enumerate(written[place]):
                if number not in answers:
                    self._dropped["got no answer from the reader"] += 1
                elif not checks.agree(item.answer, answers[number]):
                    self._dropped["got another answer from the reader"] += 1
                else:
                    confirmed[place].append(item)
            confirmed[place].sort(key=lambda item: item.answer)
        return confirmed

    def _account(self, excerpts: Sequence[Excerpt], written: list[list[Item]]) -> Iterator[str]:
        yield f"{self.name} wrote {counted(sum(map(len, written)), 'usable question')}."
        if self._dropped:
            reasons = "; ".join(f"{n:,} {reason}" for reason, n in self._dropped.most_common())
            yield f"Written questions that were dropped: {reasons}."
        if self._failures:
            yield (
                f"Requests that failed: {len(self._failures):,}. Preparing again tries only those. "
                f"The first: {self._failures[0]}"
            )
        if bare := [each for each, items in zip(excerpts, written, strict=True) if not items]:
            quoted = (
                f'"{joined(each.lines)[:_LONGEST_QUOTED]}" ({each.document.id})'
                for each in bare[:_MOST_NAMED]
            )
            yield (
                f"No question covers {len(bare):,} of {counted(len(excerpts), 'excerpt')}, which a "
                f"run's report leaves unshaded. They begin: {', '.join(quoted)}."
            )
