"""Whether other words still say the same: in their negations, comparisons, numbers and names.

The word lists are English, German and Chinese. Digits and flags are seen in any language, and names
in any script that has capitals.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import regex

from factloom.read.excerpts import Excerpt, joined
from factloom.read.matching import EXACT, is_yes_or_no
from factloom.read.normalising import strict_words
from factloom.read.words import words

Verdict = Literal["same", "doubtful", "changed"]
CHANGED = "changed a negation, a comparison, a number or a name"

_STEM, _FAMILIAR_SHARE = 4, 0.25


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
_COUNTING = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen",
    "twice third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "zwei drei vier fünf sechs sieben acht neun zehn",
    "二 三 四 五 六 七 八 九 十",
    "两",
)
_NUMBERS = {
    **{word: str(n) for row in _COUNTING for n, word in enumerate(row.split(), start=2)},
    **{f"{word}ty": f"{n}0" for n, word in enumerate("twen thir for fif six".split(), start=2)},
    **{word: word for word in "hundred thousand million billion hundert tausend 百 千 万".split()},
}
_CAPITALISED = regex.compile(r"(?<=[\p{L}\d,;] )\p{Lu}\p{L}+|(?<=\p{Han} ?)\p{Lu}\p{Latin}+")
# German gives every noun a capital. One that follows a determiner is taken for no name.
_GERMAN = regex.compile(r"\b(?:der|und|ist|wird|wurde|wie|wer|wann|welche\w?|eine?\w?)\b", regex.I)
_GERMAN_NOUN = regex.compile(
    r"\b(?i:d(?:er|ie|as|en|em|es)|(?:k?ein|sein|ihr|welch|dies|jed|viel)(?:e[mnrs]?)?"
    r"|[ai]m|ins|zu[mr]|vom|beim|\d+) (?:\p{Ll}+e[mnrs]? )?\p{Lu}[\w-]+"
)


@dataclass(frozen=True, slots=True)
class _Marks:
    negated: bool
    sides: frozenset[str]
    numbers: frozenset[str]
    """With flags, and the like of C++."""
    names: frozenset[str]
    stems: frozenset[str]
    """Of all its words, since a name may be inflected, or typed in lower case."""


def judge_wording(wording: str, first: str, answer: str, excerpt: Excerpt) -> Verdict:
    """Hold a wording against its fact's first. Only a reader can settle a doubtful one."""
    new, old = _marks(wording), _marks(first)
    source, near = _marks(joined(excerpt.lines)), _marks(excerpt.with_surroundings)
    added, lost = new.sides - old.sides, old.sides - new.sides
    if (
        (new.negated != old.negated and (old.negated or not source.negated))
        or _opposites(added) & (lost | (source.sides - added - old.sides))
        or new.numbers - old.numbers - near.numbers
        or new.names - old.stems - _vocabulary(excerpt)
    ):
        return "changed"
    is_altered = new.negated != old.negated or bool(added - source.sides or lost)
    if is_yes_or_no(answer):  # Any one word may turn it.
        return "changed" if is_altered or new.numbers - old.numbers else "doubtful"
    other_number = new.numbers - old.numbers and old.numbers - new.numbers
    other_name = new.names - old.stems - near.stems and old.names - new.stems
    return "doubtful" if is_altered or other_number or other_name else "same"


def invents(question: str, excerpt: Excerpt) -> bool:
    """Whether it has a number, a flag or a name that is not near the excerpt."""
    new, near = _marks(question), _marks(excerpt.with_surroundings)
    return bool(new.numbers - near.numbers or new.names - near.stems)


def restates(text: str, excerpt: Excerpt) -> bool:
    """Whether it has the excerpt's own negation, bounds and numbers, and no strange name."""
    new, old = _marks(text), _marks(joined(excerpt.lines))
    near = _marks(excerpt.with_surroundings)
    # A name from further off may stand for "she", but not in the place of another name.
    known = near.stems if old.names - new.stems else _vocabulary(excerpt)
    return (
        new.negated == old.negated
        and not (new.sides ^ old.sides) & {"more", "less"}
        and not _opposites(new.sides - old.sides) & old.sides
        and old.numbers <= new.numbers <= near.numbers
        and new.names <= known
        and len(new.stems & near.stems) >= _FAMILIAR_SHARE * len(new.stems) > 0
    )


def opposes(question: str, text: str) -> bool:
    """Whether it asks for one side of a comparison, as "first", and the text has only the other."""
    asked, told = _marks(question).sides, _marks(text).sides
    return bool(_opposites(asked - told) & (told - asked))


@lru_cache(maxsize=256)
def _marks(text: str) -> _Marks:
    said = strict_words(text)
    numbers = (_NUMBERS.get(word, word) for word in said if word in _NUMBERS or EXACT.search(word))
    bare = _GERMAN_NOUN.sub("-", text) if _GERMAN.search(text) else text
    return _Marks(
        negated=bool(_NEGATION.search(text)),
        sides=frozenset(side for side, pattern in _SIDES.items() if pattern.search(text)),
        numbers=frozenset(numbers),
        names=_stems(" ".join(_CAPITALISED.findall(bare))),
        stems=_stems(text),
    )


def _vocabulary(excerpt: Excerpt) -> frozenset[str]:
    return _stems(excerpt.document.title or "") | _stems(excerpt.document.text)


@lru_cache(maxsize=256)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in words(text))


def _opposites(sides: frozenset[str]) -> frozenset[str]:
    return frozenset(_OPPOSITES[each] for each in sides)
