"""The one scorer of answers."""

from collections import Counter
from collections.abc import Sequence

from factloom.read.normalising import squad_words, strict_words
from factloom.run.settings import Scorer

METRICS = ("em", "recall", "f1", "contains")
_WORDS = {"strict": strict_words, "squad": squad_words}


def score_answer(
    output: str, accepted: Sequence[str], scorer: Scorer = "strict"
) -> dict[str, float]:
    """Score an output from 0 to 100 on each measure, against the answer that suits it best."""
    words = _WORDS[scorer]
    written = words(output)
    scores = [_score(written, words(answer)) for answer in accepted]
    return {name: 100 * max((each[name] for each in scores), default=0.0) for name in METRICS}


def _score(output: list[str], answer: list[str]) -> dict[str, float]:
    shared = (Counter(output) & Counter(answer)).total()
    return {
        "em": float(output == answer),
        "recall": shared / len(answer),
        "f1": 2 * shared / (len(output) + len(answer)),
        "contains": float(f" {' '.join(answer)} " in f" {' '.join(output)} "),
    }
