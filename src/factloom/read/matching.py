"""Compare the words of answers, questions and passages: for scores, checks and search alike."""

import re
from collections.abc import Collection, Iterable, Sequence

from factloom.read.normalising import strict_words
from factloom.read.words import FUNCTION_WORDS

EXACT = re.compile(r"\d|^-|[+#]$")
"""A number, a flag, or the like of C++."""
YES_NO_OPENING = re.compile(
    r"^(?P<condition>(?:if|when|after|before|once|while) [^,?]*, )?"
    r"(?!(?:can|could|will|would) you |do you know )"  # These only ask politely.
    r"(?:is|are|was|were|do|does|did|can|could|will|would|should|must|may|has|have|had) (?!.* or )",
    re.IGNORECASE,
)
UNSURE = "I don't know"
_REFUSAL = re.compile(r"\W*(?:(?:i['’]m )?sorry\W+(?:but )?)?i (?:don['’]?t|do not) know\b", re.I)
_HELD_SHARE, _AGREEING_SHARE = 0.8, 0.6
_STEM = 5
_ENDING = re.compile(r"(?<=..)(?:ing|i?e[ds]?|(?<![aeou])y|(?<!s)s)$")
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w*")
_YES = frozenset("yes ja oui sí sim sì tak да evet نعم हाँ 是 是的 对 はい 네 예".split())
_NO = frozenset("no nein non não nee nej nie нет لا नहीं 否 不 不是 いいえ 아니요".split())
_NEGATION = re.compile(
    r"not?|never|none|nothing|cannot|without|nicht|nie|kein\w*|[不没无]"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should|must)nt"
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS = {word: str(n) for n, word in enumerate(_SMALL.split())} | {
    word: str(10 * n) for n, word in enumerate(_TENS.split(), start=2)
}


def words_of(text: str) -> list[str]:
    """With numbers in digits."""
    return [_DIGITS.get(word, word) for word in strict_words(text)]


def terms_of(text: str) -> frozenset[str]:
    """The words that say what a text is about. All but numbers and flags lose their endings."""
    kept = (word for word in strict_words(text) if word not in FUNCTION_WORDS)
    return frozenset(w if _is_exact(w) else _ENDING.sub("", w)[:_STEM] for w in kept)


def exact_terms(question: str) -> frozenset[str]:
    """Its numbers, flags and names, for which no other word will do."""
    names = terms_of(" ".join(_NAME.findall(question)))
    return names | set(filter(EXACT.search, terms_of(question)))


def key_of(question: str) -> tuple[str, ...]:
    return tuple(strict_words(question))


def overlap(one: Collection[str], other: Collection[str]) -> float:
    """From 0 to 1, as F1 is."""
    return 2 * len(set(one) & set(other)) / max(len(set(one)) + len(set(other)), 1)


def holds(passage: Collection[str], answer: Sequence[str]) -> bool:
    """Whether nearly all of the answer's words are there, with every number, flag and negation."""
    missing = [word for word in answer if word not in passage]
    few = len(answer) - len(missing) >= _HELD_SHARE * len(answer)
    return bool(answer) and few and not any(map(_is_exact, missing))


def agree(one: str, other: str) -> bool:
    """Whether two answers say the same, though one may say more."""
    if _polarity(one) or _polarity(other):
        return _polarity(one.split(",")[0]) == _polarity(other.split(",")[0])
    shorter, longer = sorted((set(words_of(each)) for each in (one, other)), key=len)
    if any(map(_is_exact, shorter - longer)) or is_negated(longer - shorter):
        return False
    return bool(shorter) and len(shorter & longer) >= _AGREEING_SHARE * len(shorter)


def is_negated(words: Iterable[str]) -> bool:
    return any(map(_NEGATION.fullmatch, words))


def is_yes_or_no(answer: str) -> bool:
    return _polarity(answer) is not None


def is_refusal(output: str) -> bool:
    return bool(_REFUSAL.match(output))


def _polarity(answer: str) -> str | None:
    said = answer.casefold().strip(" .!*`\"'。")
    return "yes" if said in _YES else "no" if said in _NO else None


def _is_exact(word: str) -> bool:
    return bool(EXACT.search(word) or _NEGATION.fullmatch(word))
