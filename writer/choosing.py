"""Rank the examples, since an hour on a CPU reaches only some of them.

A small model soon learns to turn a sentence into a question by copying its words. Asked to
paraphrase, it writes questions that are vague or false.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from examples import Example
from factloom.read.matching import terms_of
from factloom.read.segments import split_sentences

WRITTEN_TO_BE_CLOSE = "close"
_COST_OF_A_NEW_WORD, _LEAST_TERMS = 3, 6


def closest_facts(examples: Iterable[Example]) -> list[Example]:
    """An example for each fact, cut to the sentence that holds it."""
    return _ranked((fact for each in examples for fact in _facts_of(each)), _closeness)


def fullest_examples(examples: Iterable[Example]) -> list[Example]:
    """Those with the most answers for their length come first."""
    return _ranked(examples, lambda each: len(each.facts) / (len(each.text) + 100))


def _ranked(examples: Iterable[Example], score: Callable[[Example], float]) -> list[Example]:
    """The kinds take turns, so that any first part has the best of each."""
    kinds = defaultdict(list)
    for each in examples:
        kinds[each.kind].append(each)
    places = [
        (place / len(own), each)
        for own in kinds.values()
        for place, each in enumerate(sorted(own, key=score, reverse=True))
    ]
    return [each for _, each in sorted(places, key=lambda pair: pair[0])]


def _facts_of(example: Example) -> Iterator[Example]:
    is_whole = example.kind == WRITTEN_TO_BE_CLOSE
    sentences = [example.text] if is_whole else split_sentences(example.text, inside_words=False)
    befores = [*split_sentences(example.before, inside_words=False)[-1:]] or [""]
    for answer, wordings in example.facts.items():
        pairs = zip([*befores, *sentences], sentences, strict=False)
        held = (pair for pair in pairs if answer in pair[1])
        before, text = next(held, (example.before, example.text))
        yield replace(example, before=before.strip(), text=text.strip(), facts={answer: wordings})


def _closeness(fact: Example) -> float:
    ((answer, (question, *_)),) = fact.facts.items()
    asked, own = terms_of(question), terms_of(fact.text) - terms_of(answer)
    # A tale's title may name anyone, and the model must not take that name for "he".
    around = fact.before if fact.kind == "stories" else f"{fact.heading} {fact.before}"
    new = asked - terms_of(f"{around} {fact.text}")
    return (len(asked & own) - _COST_OF_A_NEW_WORD * len(new)) / max(len(own), _LEAST_TERMS)
