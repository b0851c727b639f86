"""The one scorer of answers, and the one rule for whether an answer is right."""

import re
from collections import Counter
from collections.abc import Sequence

from factloom.read.matching import is_negated, is_refusal, words_of
from factloom.read.normalising import squad_words, strict_words
from factloom.run.records import AnswerRecord, Grade
from factloom.run.settings import Scorer

METRICS = ("em", "recall", "f1", "contains")
_WORDS = {"strict": strict_words, "squad": squad_words}
_RIGHT_OVER_F1 = 50
"""Exact match would fail an answer for a missing "and"."""
_NUMBER = re.compile(
    r"-?\d.*|half|once|twice|dozen|hundred|thousand|[mb]illion|[一二两三四五六七八九十百千万亿]"
    r"|first|second|third|(?:four|fif|six|seven|eigh|nin|ten)th"
)
_FLAG = re.compile(r"--?[a-zA-Z].*")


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


def is_right(output: str, accepted: Sequence[str], *, in_a_sentence: bool = False) -> bool:
    """Whether it shares most words with an answer, and differs in no number, flag or negation.

    With `in_a_sentence`, it must hold all of the answer, and may say more.
    """
    said = words_of(output)
    measure = "contains" if in_a_sentence else "f1"
    return not is_refusal(output) and any(
        score_answer(" ".join(said), [" ".join(answer)])[measure] > _RIGHT_OVER_F1
        and not _contradicts(said, answer, may_add=in_a_sentence)
        for answer in map(words_of, accepted)
    )


def grade(output: str, accepted: Sequence[str]) -> Grade:
    """Where the documents have no answer, so that none is accepted, a refusal is right."""
    if is_refusal(output):
        return "withheld" if accepted else "right"
    return "right" if is_right(output, accepted) else "wrong"


def right_before(records: Sequence[AnswerRecord]) -> list[tuple[AnswerRecord, bool]]:
    """Those that were right before training, each with whether it still is.

    A model that was not taught to be brief answers in a sentence.
    """
    return [
        (each, is_right(each.after, each.answers, in_a_sentence=True))
        for each in records
        if is_right(each.before or "", each.answers, in_a_sentence=True)
    ]


def _contradicts(said: Sequence[str], answer: Sequence[str], *, may_add: bool) -> bool:
    """A number or a flag counts only against another: "Ana Roe, in 1888" is still Ana Roe."""
    for kind in () if may_add else (_NUMBER, _FLAG):
        given, wanted = (set(filter(kind.fullmatch, each)) for each in (said, answer))
        if wanted and given != wanted:
            return True
    return is_negated(said) != is_negated(answer)
