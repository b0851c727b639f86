"""Compare the words of answers, questions and passages: for scores, checks and search alike.

The word lists are English, and in part German and Chinese. Digits and flags count in any language.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import regex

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
# German "Was", and Portuguese, Polish or Czech "Do", open questions of another kind.
_FOREIGN = frozenset(
    "der das und ist wird wurde von für ein eine que não uma são się jest nie oraz že je se".split()
)
UNSURE = "I don't know"
_REFUSAL = re.compile(r"\W*(?:(?:i['’]m )?sorry\W+(?:but )?)?i (?:don['’]?t|do not) know\b", re.I)
QUESTION_WORD = regex.compile(r"(?i)\b(?:how(?: many| much| long| do i)?|wh(?:o|en|ere|y|at|ich))")
_HELD_SHARE, _AGREEING_SHARE = 0.8, 0.6
_STEM = 5
_TEXTS_KEPT = 2048  # One question goes through the same passages many times.
_ENDING = re.compile(r"(?<=..)(?:ings?|i?e[ds]?|(?<![aeou])ys?|(?<!s)s)$")
_NAME = regex.compile(r"(?<=[\w,;] )(?!I\b)\p{Lu}[\w+#]*(?:\.\w+)*|(?<=\p{Han} ?)\p{Lu}\p{Latin}+")
# German gives every noun a capital. One that follows a determiner is taken for no name.
_GERMAN = regex.compile(r"\b(?:der|und|ist|wird|wurde|wie|wer|wann|welche\w?|eine?\w?)\b", regex.I)
_GERMAN_NOUN = regex.compile(
    r"\b(?i:d(?:er|ie|as|en|em|es)|(?:k?ein|sein|ihr|welch|dies|jed|viel)(?:e[mnrs]?)?"
    r"|[ai]m|ins|zu[mr]|vom|beim|\d+) (?:\p{Ll}+e[mnrs]? )?\p{Lu}[\w-]+"
)
_YES = frozenset("yes ja oui sí sim sì tak да evet نعم हाँ 是 是的 对 はい 네 예".split())
_NO = frozenset("no nein non não nee nej nie нет لا नहीं 否 不 不是 いいえ 아니요".split())
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS = {word: str(n) for n, word in enumerate(_SMALL.split())} | {
    word: str(10 * n) for n, word in enumerate(_TENS.split(), start=2)
}
_COUNTING = (
    "twice third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "zwei drei vier fünf sechs sieben acht neun zehn",
    "二 三 四 五 六 七 八 九 十",
    "两",
)
_NUMBERS = {
    **{word: digits for word, digits in _DIGITS.items() if word != "one"},  # Often a pronoun.
    **{word: str(n) for row in _COUNTING for n, word in enumerate(row.split(), start=2)},
    **{word: word for word in "hundred thousand million billion hundert tausend 百 千 万".split()},
}


def _any_of(spaced: str, unspaced: str) -> regex.Pattern[str]:
    """White space parts the patterns of `spaced`, unless it is escaped."""
    alternatives = regex.sub(r"(?<!\\)\s+", "|", spaced)
    return regex.compile(rf"(?<![\w-])(?:{alternatives})\b|{unspaced}", regex.I)


_NEGATION = _any_of(
    r"""not(?!\ only) no never none nobody nothing nowhere neither nor without cannot unable
    \w+n['’]t (?:ca|wo|do|does|did|is|was|are|were|has|have|had|could|should|would)nt
    nicht(?!\ nur) nichts nie niemals niemand\w* nirgend\w+ kein\w* ohne weder""",
    r"(?<![是会能可要对])不(?![同过仅但久少断])|(?<!有)[没沒]|[无無](?![论数])|未(?!来)|并非",
)
# Each side of a comparison, next to its opposite.
_SIDES = {
    "more": _any_of(
        r"""more\ than most up\ to max(?:imum|imal\w*)? (?:larg|bigg|great|high|long)(?:er|est)
        above over(?=\ \W?\d) exceed\w* mehr\ als bis\ zu meist\w+ höchst\w+ oberhalb über(?=\ \d)
        (?:größ|höh|läng)(?:er|s?t)\w*""",
        "[最更较][大多高长]|超过|以上|[大多高]于",
    ),
    "less": _any_of(
        r"""less fewer fewest least min(?:imum|imal\w*|destens)? (?:small|low|short)(?:er|est) below
        under(?=\ \W?\d) weniger wenigst\w+ (?:klein|niedrig|kürz)(?:er|e?st)\w* unterhalb
        unter(?=\ \d)""",
        "[最更较][小少低短]|以下|[小少低]于|至少",
    ),
    "earlier": _any_of(
        r"(?<!at\ )first before earlier earliest prior erste\w? bevor vorher früher\w*",
        "第一|最早|之前|以前|首次",
    ),
    "later": _any_of(
        r"(?<!at\ )last final after later latest letzte\w? nachdem danach später\w*",
        "最后|最晚|之后|以后",
    ),
}
_OPPOSITES = {"more": "less", "less": "more", "earlier": "later", "later": "earlier"}


def words_of(text: str) -> list[str]:
    """With numbers in digits."""
    return list(_words_of(text))


@lru_cache(_TEXTS_KEPT)
def _words_of(text: str) -> tuple[str, ...]:
    return tuple(_DIGITS.get(word, word) for word in strict_words(text))


@lru_cache(_TEXTS_KEPT)
def terms_of(text: str) -> frozenset[str]:
    """The stems of the words that say what a text is about."""
    return frozenset(_stem(word) for word in strict_words(text) if word not in FUNCTION_WORDS)


def stems_of(text: str) -> frozenset[str]:
    return frozenset(map(_stem, strict_words(text)))


def names_in(text: str) -> str:
    """The words that have a capital, and do not begin a sentence."""
    bare = _GERMAN_NOUN.sub("-", text) if _GERMAN.search(text) else text
    return " ".join(_NAME.findall(bare))


def exact_terms(question: str) -> frozenset[str]:
    """Its numbers, flags and names, for which no other word will do."""
    return terms_of(names_in(question)) | set(filter(EXACT.search, terms_of(question)))


def numbers_of(text: str) -> frozenset[str]:
    """In digits where they can be, and with its flags."""
    said = strict_words(text)
    return frozenset(_NUMBERS.get(w, w) for w in said if w in _NUMBERS or EXACT.search(w))


def sides_of(text: str) -> frozenset[str]:
    """Those of its comparisons: "more", "less", "earlier" and "later"."""
    return frozenset(side for side, pattern in _SIDES.items() if pattern.search(text))


def opposites(sides: Iterable[str]) -> frozenset[str]:
    return frozenset(_OPPOSITES[each] for each in sides)


def opposes(question: str, text: str) -> bool:
    """Whether it asks for one side of a comparison, as "first", and the text has only the other."""
    asked, told = sides_of(question), sides_of(text)
    return bool(opposites(asked - told) & (told - asked))


def question_word(question: str) -> str:
    """It tells what kind of answer is wanted. Empty if there is none in English."""
    found = QUESTION_WORD.search(question)
    return found[0].lower().replace("which", "what") if found else ""


def key_of(question: str) -> tuple[str, ...]:
    return tuple(strict_words(question))


def overlap(one: Collection[str], other: Collection[str]) -> float:
    """From 0 to 1, as F1 is."""
    return 2 * len(set(one) & set(other)) / max(len(set(one)) + len(set(other)), 1)


def share_in(text: Collection[str], part: Collection[str]) -> float:
    """The share of the part's words that the text has too."""
    return len(set(part) & set(text)) / max(len(set(part)), 1)


def holds(passage: Collection[str], answer: Sequence[str]) -> bool:
    """Whether nearly all of the answer's words are there, with every number, flag and negation."""
    missing = [word for word in answer if word not in passage]
    few = len(answer) - len(missing) >= _HELD_SHARE * len(answer)
    return bool(answer) and few and not any(map(_is_exact, missing))


def is_in(text: str, answer: str) -> bool:
    """No text holds a "yes" or a "no", so only a reader can check those."""
    return is_yes_or_no(answer) or holds(set(words_of(text)), words_of(answer))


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


def has_negation(text: str) -> bool:
    """With the words in their order, "not only" and its like are seen to be none."""
    return bool(_NEGATION.search(text))


def asks_yes_or_no(question: str, passage: str) -> bool:
    """A short question may not show its language, so the passage that it is about helps."""
    foreign = _FOREIGN.intersection(f"{question} {passage}".split())
    return bool(YES_NO_OPENING.match(question)) and len(foreign) < 2  # One may be in a name.


def is_yes_or_no(answer: str) -> bool:
    return _polarity(answer) is not None


def is_refusal(output: str) -> bool:
    return bool(_REFUSAL.match(output))


def _polarity(answer: str) -> str | None:
    said = answer.casefold().strip(" .!*`\"'。")
    return "yes" if said in _YES else "no" if said in _NO else None


def _stem(word: str) -> str:
    return word if _is_exact(word) else _ENDING.sub("", word)[:_STEM]


def _is_exact(word: str) -> bool:
    return bool(EXACT.search(word) or _NEGATION.fullmatch(word))
