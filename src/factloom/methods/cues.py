"""Word questions anew from a sentence's own words, in any language, with no model.

People ask with some of a sentence's words, in another order, among words of their own. A model
that has met many such mixtures no longer depends on one wording.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

import regex

from factloom.data.words import UNSPACED
from factloom.material.rules.english import base_form, is_past
from factloom.material.rules.facts import FUNCTION_WORDS

_PIECE = regex.compile(rf"[{UNSPACED}]|-{{0,2}}[^\W{UNSPACED}]+(?:[-.'’/:][^\W{UNSPACED}]+)*")
_GAP_IN_UNSPACED = regex.compile(rf"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_OPENERS = "What,What,What,Who,Who,When,Where,Why,How,Which,How many,What kind of".split(",")
_AUXILIARIES = ",,,is,was,did,did,does,do,can,are,is the,was the".split(",")
_ENGLISH_SHARE = 0.2  # Of a text's words, function words are about twice this.
_CUE_WORDS, _LONGEST_RUN = (3, 7), 3
_TITLE_CHANCE, _STRAY_CHANCE, _SHUFFLE_CHANCE, _HURRY_CHANCE = 0.35, 0.6, 0.4, 0.2
_KEEP_WORDING, _DROP_WORD = 0.3, 0.15


class Cues:
    """Knows which words of a corpus are rare enough to point to one sentence."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self._uses = Counter(w for each in sentences for w in dict.fromkeys(_pieces(each.lower())))
        self._words = list(self._uses)
        common = sum(self._uses[word] for word in FUNCTION_WORDS)
        self._is_english = common >= _ENGLISH_SHARE * self._uses.total()

    def question_for(self, sentence: str, title: str, rng: Random) -> str:
        """A question that only points to the sentence."""
        runs = self._runs(_pieces(sentence), rng.randint(*_CUE_WORDS), rng)
        if rng.random() < _SHUFFLE_CHANCE:
            rng.shuffle(runs)
        extra = self._runs(_pieces(title), 2, rng) if rng.random() < _TITLE_CHANCE else []
        for run in [*extra, *self._strays(rng)]:
            runs.insert(rng.randint(0, len(runs)), run)
        opening = [rng.choice(_OPENERS), rng.choice(_AUXILIARIES)] if self._is_english else []
        words = [word for run in runs for word in run]
        if "did" in opening:
            words = [base_form(word) if is_past(word) else word for word in words]
        return _typed([*opening, *words], rng)

    def reworded(self, question: str, answer: str, source: str, rng: Random) -> str:
        """The question with a few words fewer, and a few more of those around its answer."""
        words = _pieces(question)
        if rng.random() < _KEEP_WORDING or len(words) < 2:
            return question
        runs = [[w] for w in words[1:] if rng.random() > _DROP_WORD or not _can_go(w)]
        said = {word.lower() for word in (*words, *_pieces(answer))}
        unsaid = [word for word in _pieces(source) if word.lower() not in said]
        for run in [*self._runs(unsaid, rng.randint(0, 3), rng), *self._strays(rng)]:
            runs.insert(rng.randint(min(1, len(runs)), len(runs)), run)
        return _typed([words[0], *(word for run in runs for word in run)], rng)

    def _runs(self, words: Sequence[str], count: int, rng: Random) -> list[list[str]]:
        """About `count` words, in runs around rare ones, in their own order."""
        rarity = [self._rarity(word) for word in words]
        if words and regex.match(f"[{UNSPACED}]", rng.choice(words)):
            count *= 2  # A word is about two of these.
        taken: set[int] = set()
        for _ in range(count if words else 0):
            if len(taken) < count:
                (place,) = rng.choices(range(len(words)), rarity)
                length = rng.randint(1, _LONGEST_RUN)
                start = max(0, place - rng.randrange(length))
                taken.update(range(start, min(start + length, len(words))))
        runs: list[list[str]] = []
        for place in sorted(taken):
            if place - 1 not in taken:
                runs.append([])
            runs[-1].append(words[place])
        return runs

    def _rarity(self, word: str) -> float:
        is_common = self._is_english and word.lower() in FUNCTION_WORDS
        return float((0.05 if is_common else 1.0) / max(1, self._uses[word.lower()]) ** 0.5)

    def _strays(self, rng: Random) -> list[list[str]]:
        return [[rng.choice(self._words)]] if self._words and rng.random() < _STRAY_CHANCE else []


def _pieces(text: str) -> list[str]:
    return _PIECE.findall(text)


def _can_go(word: str) -> bool:
    """Without a number or a negation, a question asks something else."""
    return word.isalpha() and word.lower() not in ("not", "no", "never", "cannot", "without")


def _typed(words: Sequence[str], rng: Random) -> str:
    spaced = " ".join(filter(None, words))
    text = _GAP_IN_UNSPACED.sub("", spaced)
    mark = "?" if text == spaced else "\uff1f"
    return text.lower() + rng.choice(("", mark)) if rng.random() < _HURRY_CHANCE else text + mark
