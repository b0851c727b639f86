"""Find the test questions that nearly repeat something that was trained on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from factloom.read.corpus import Question
from factloom.read.words import quoted_in, words

_ALIKE = 0.8
_ARTICLES = frozenset({"a", "an", "the"})


def find_repeats(
    questions: Sequence[Question], pairs: Iterable[tuple[str, str]], passages: Iterable[str]
) -> dict[int, str]:
    """Map the place of each such question to the trained question that it repeats.

    It repeats a pair if it has the same words, or nearly the same and a like answer. Without the
    answer, questions that differ only in their subject would count. It may also stand in a passage.
    """
    asked = [_bag(each.question) for each in questions]
    answers = [list(map(_bag, each.answers)) for each in questions]
    same: dict[tuple[str, ...], list[int]] = defaultdict(list)
    by_answer_word: dict[str, set[int]] = defaultdict(set)
    for place, question in enumerate(questions):
        same[tuple(words(question.question))].append(place)
        for word in frozenset().union(*answers[place]):
            by_answer_word[word].add(place)

    quoted = quoted_in(passages, [each.question for each in questions])
    repeats = {place: questions[place].question for place in quoted}
    for trained, answer in dict.fromkeys(pairs) if questions else ():
        for place in same.get(tuple(words(trained)), ()):
            repeats[place] = trained
        bag, taught = _bag(trained), _bag(answer)
        for place in set().union(*(by_answer_word.get(word, ()) for word in taught)):
            alike = place not in repeats and _overlap(bag, asked[place]) >= _ALIKE
            if alike and any(_overlap(taught, each) >= 0.5 for each in answers[place]):
                repeats[place] = trained
    return repeats


def _bag(text: str) -> frozenset[str]:
    return frozenset(words(text)) - _ARTICLES


def _overlap(these: frozenset[str], those: frozenset[str]) -> float:
    """The words that two texts share, as a part of their mean length."""
    return 2 * len(these & those) / max(1, len(these) + len(those))
