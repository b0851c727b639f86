"""List an excerpt's answers: the likeliest spans of its text, or of code in its heading.

It is trained to give one answer at random, so a search finds all that are worth a question, and
no answer is lost because a list ended too soon.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from factloom.material.small.branching import BranchingCache
from factloom.material.small.prompt import Prompts
from factloom.model.language_model import LanguageModel
from factloom.read.matching import numbers_of, overlap, terms_of, words_of
from factloom.read.words import whole_words

_LEAST_CHANCE, _CHARACTERS_AN_ANSWER, _MOST_SHARED = 0.008, 27, 0.5
_TEMPERATURE = 1.7  # For an answer's first token. The model is too fond of a few places.
_CODE = re.compile(r"`[^`]+`|(?<!\S)--?\w\S*")
_CLOSING = {"(": ")", "[": "]", "“": "”"}


@dataclass(frozen=True, slots=True)
class _Span:
    source: str
    start: int
    end: int
    rest: Sequence[tuple[int, int, int]]
    """The tokens that follow it."""

    @property
    def is_whole(self) -> bool:
        is_cut = self.source[self.end - 1 : self.end + 1].isalnum() and self.source[self.end :]
        ends_a_word = whole_words(self.source, self.end, self.end)[1] == self.end
        return self.start < self.end and ends_a_word and not is_cut  # As 6 would be, in 6½.


@dataclass(frozen=True, slots=True)
class _Path:
    """The beginning of an answer, which may stand in several places."""

    excerpt: int
    row: int
    tokens: tuple[int, ...]
    chance: float
    spans: list[_Span]


def find_answers(model: LanguageModel, prompts: Sequence[Prompts]) -> list[list[str]]:
    """For each excerpt, the likeliest first."""
    found: list[dict[str, float]] = [defaultdict(float) for _ in prompts]
    cache = BranchingCache(model, [each.for_answers() for each in prompts])
    start, end = (model.tokenizer.bos,), model.tokenizer.eos
    going = [_Path(n, n, start, 1, list(_openings(each))) for n, each in enumerate(prompts)]
    while going:
        paths, going = going, []
        for row, scores in enumerate(cache.logits([each.tokens for each in paths]).cpu()):
            path, longer = paths[row], defaultdict(list)
            for span in (each for each in path.spans if each.rest):
                (token, _, last), *rest = span.rest
                longer[token].append(_Span(span.source, span.start, last, rest))
            whole = next((each for each in path.spans if each.is_whole), None)
            # To end at once is to say that the excerpt has no fact.
            allowed = [*longer, end] if whole or path.tokens == start else [*longer]
            shares = (scores[allowed] / (_TEMPERATURE if path.tokens == start else 1)).softmax(0)
            for token, share in zip(allowed, shares.tolist(), strict=True):
                if (chance := path.chance * share) < _LEAST_CHANCE:
                    continue
                if token != end:
                    tokens = (*path.tokens, token)
                    going.append(_Path(path.excerpt, row, tokens, chance, longer[token]))
                elif whole and (text := trimmed(whole.source[whole.start : whole.end])):
                    found[path.excerpt][text] += chance
        if going:
            cache.keep([each.row for each in going])
    return [
        _distinct(chances)[: 1 + len(each.text) // _CHARACTERS_AN_ANSWER]
        for each, chances in zip(prompts, found, strict=True)
    ]


def trimmed(span: str) -> str:
    """Without the marks at its ends that belong to the text around it."""
    while True:
        before, span = span, span.strip(" `").rstrip(",;:.").lstrip(",;:")
        for opening, closing in _CLOSING.items():
            if span.count(opening) < span.count(closing):
                span = span.removesuffix(closing)
            elif span.count(opening) > span.count(closing):
                span = span[1:] if span.startswith(opening) else span + closing
        for mark in ('"', "**"):
            if span.count(mark) % 2:
                span = span.removeprefix(mark).removesuffix(mark)
        if span == before:
            return "".join(c for c in span if c not in '`"' or span.count(c) % 2 == 0)


def _openings(prompt: Prompts) -> Iterator[_Span]:
    for source in (prompt.text, *_CODE.findall(prompt.heading)):
        placed = prompt.alphabet.placed(source)
        for place, (_, start, _) in enumerate(placed):
            if whole_words(source, start, start)[0] == start:
                yield _Span(source, start, start, placed[place:])


def _distinct(chances: dict[str, float]) -> list[str]:
    """Of those that are much the same, the likeliest."""
    kept: list[str] = []
    for answer in sorted(chances, key=chances.__getitem__, reverse=True):
        said = words_of(answer)
        is_vague = not (terms_of(answer) or numbers_of(answer))
        if not is_vague and all(overlap(said, words_of(each)) < _MOST_SHARED for each in kept):
            kept.append(answer)
    return kept
