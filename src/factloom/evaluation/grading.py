"""The one rule for whether an answer is right."""

import re
from collections.abc import Sequence, Set

from factloom.data.normalising import strict_words
from factloom.data.refusals import is_refusal
from factloom.evaluation.scores import score_answer
from factloom.run.records import AnswerRecord, Grade

_RIGHT_OVER_F1 = 50
"""Exact match would fail an answer for a missing "and"."""
_HELD_SHARE = 0.8
"""People's answers often differ from the text by a word or so."""
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS = {word: str(n) for n, word in enumerate(_SMALL.split())} | {
    word: str(10 * n) for n, word in enumerate(_TENS.split(), start=2)
}
_NUMBER = re.compile(
    r"-?\d.*|half|once|twice|dozen|hundred|thousand|[mb]illion|[一二两三四五六七八九十百千万亿]"
    r"|first|second|third|(?:four|fif|six|seven|eigh|nin|ten)th"
)
_FLAG = re.compile(r"--?[a-zA-Z].*")
_NEGATION = re.compile(
    r"not?|never|none|nothing|cannot|without|nicht|nie|kein\w*|[不没无]"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should|must)nt"
)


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


def holds_answer(passage: Set[str], answers: Sequence[Sequence[str]]) -> bool:
    """Whether a passage's words include most of those of one answer."""
    return any(sum(w in passage for w in each) >= _HELD_SHARE * len(each) for each in answers)


def is_yes_or_no(answer: str) -> bool:
    return words_of(answer) in (["yes"], ["no"])


def words_of(text: str) -> list[str]:
    return [_DIGITS.get(word, word) for word in strict_words(text)]


def _contradicts(said: Sequence[str], answer: Sequence[str], *, may_add: bool) -> bool:
    """A number or a flag counts only against another: "Ana Roe, in 1888" is still Ana Roe."""
    for kind in () if may_add else (_NUMBER, _FLAG):
        given, wanted = (set(filter(kind.fullmatch, each)) for each in (said, answer))
        if wanted and given != wanted:
            return True
    return any(map(_NEGATION.fullmatch, said)) != any(map(_NEGATION.fullmatch, answer))
