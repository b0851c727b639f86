"""The one scorer of answers: SQuAD's measures, and whether the output contains the answer."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

METRICS = ("em", "recall", "f1", "contains")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalise(text: str) -> list[str]:
    """Return the words, without case, punctuation or English articles.

    SQuAD removes ASCII punctuation only. Typographic marks go too, so that ’ equals '.
    """
    bare = "".join(
        character
        for character in unicodedata.normalize("NFC", text).lower()
        if character not in string.punctuation and unicodedata.category(character)[0] != "P"
    )
    # An answer such as "A" or "?" must not equal an empty output.
    return _ARTICLES.sub(" ", bare).split() or bare.split() or text.split()


def score_answer(output: str, accepted: Sequence[str]) -> dict[str, float]:
    """Score an output from 0 to 100 on each measure, against the answer that suits it best."""
    scores = [_score(normalise(output), normalise(answer)) for answer in accepted]
    return {name: 100 * max(score[name] for score in scores) for name in METRICS}


def _score(output: list[str], answer: list[str]) -> dict[str, float]:
    shared = (Counter(output) & Counter(answer)).total()
    return {
        "em": float(output == answer),
        "recall": shared / len(answer),
        "f1": 2 * shared / (len(output) + len(answer)),
        "contains": float(f" {' '.join(answer)} " in f" {' '.join(output)} "),
    }
