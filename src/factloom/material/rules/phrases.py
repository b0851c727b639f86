"""Cut an English sentence into noun phrases, verb groups, prepositions and breaks.

There is no tagger and no dictionary. A word's class is guessed from its ending and its neighbours.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import regex

from factloom.material.rules import english
from factloom.material.rules.facts import DATE, FUNCTION_WORDS, MONTH, NAMES, NUMBER_WORD

Role = Literal["noun", "verb", "preposition", "break"]

_DEGREE = r"(?i:(?:more|less|fewer)\ than|at\ (?:least|most)|up\ to|about|around|over|nearly|every)"
_FIGURE = (
    rf"(?:[-\u2212]?\p{{Sc}}?\d+(?:[.,:/–-]\d+)*(?:\ ?%|\ ?°\w?|-?\p{{L}}[\w-]*)?|{NUMBER_WORD}\b)"
)
_NUMBER = rf"(?:{_DEGREE}\ )?{_FIGURE}(?:\ (?:to\ {_FIGURE}|{NUMBER_WORD}\b|billion))*"
_WEEKDAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?"
_MOMENT = rf"(?:{_WEEKDAY},?\ )?(?:{DATE})|{_WEEKDAY}|{MONTH}(?!\ \p{{Lu}})"
_TOKEN = regex.compile(
    rf"(?P<date>(?:{_MOMENT}|\d\d?:\d\d(?:\ ?[ap]m)?)\b(?![.,:]\d))"
    rf"|(?P<number>(?i:between)\ {_FIGURE}\ and\ {_FIGURE}|{_NUMBER})"
    rf"|(?P<name>(?:{NAMES})(?:[.:]\w+(?<=\d)|:\p{{Lu}}+)*|`[^`]+`)"
    r"|(?P<word>(?:due\ to|because\ of|such\ as)\b|['’]s\b|\w[\w\p{M}-]*(?:[./@]\p{Ll}[\w-]*)*)"
    r"""|(?P<mark>[^\s"'\p{Pi}\p{Pf}*_])""",
    function_words=FUNCTION_WORDS,
)
_OPENING_WORD = regex.compile(
    r"(?:^\W*|(?<!\b\p{Lu}\p{Ll}?)[.!?] ?)\K\p{Lu}\p{Ll}*\b(?![-.]\w)|\b\p{Lu}\p{Ll}+ed(?= by )"
)
_LONG_PREPOSITIONS = ("due to", "because of", "such as", "including")


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    """Lower-cased if its capital only opens the sentence."""
    kind: str
    """date, number, name, word or mark; or topic for the document's own name."""
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Chunk:
    role: Role
    tokens: tuple[Token, ...]

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]


def split_chunks(sentence: str, topic: str, proper: Collection[str]) -> list[Chunk]:
    """`proper` holds the words that have a capital even in the middle of a sentence."""
    tokens = _tokens(sentence, topic, proper)
    roles: list[Role] = []
    for place in range(len(tokens)):
        roles.append(_role(tokens, place, roles))
    _join_phrases(tokens, roles)
    chunks: list[Chunk] = []
    for token, role in zip(tokens, roles, strict=True):
        if chunks and chunks[-1].role == role != "break" and not _starts_anew(chunks[-1], token):
            chunks[-1] = Chunk(role, (*chunks[-1].tokens, token))
        else:
            chunks.append(Chunk(role, (token,)))
    return chunks


def _tokens(sentence: str, topic: str, proper: Collection[str]) -> list[Token]:
    def lower_if_common(opening: regex.Match[str]) -> str:
        word, rest = opening[0], sentence[opening.end() :]
        is_common = word.lower() in FUNCTION_WORDS or regex.search(r"\w{4}(?:ing|ed)$", word)
        in_name = word in proper or regex.match(r"(?:,| and)? \p{Lu}", rest)
        in_topic = topic and sentence.startswith(topic, opening.start())
        keeps = in_topic or (in_name and not is_common) or len(word.lower()) != len(word)
        return word if keeps else word.lower()

    text = _OPENING_WORD.sub(lower_if_common, sentence)
    tokens, place = [], 0
    while found := _TOKEN.search(text, place):
        start, end, kind = found.start(), found.end(), str(found.lastgroup)
        named = topic and text.startswith(topic, start) and start + len(topic) >= end
        if named and not text[start + len(topic) :][:1].isalnum():
            end, kind = start + len(topic), "topic"
        tokens.append(Token(text[start:end], kind, start, end))
        place = end
    return tokens


def _role(tokens: Sequence[Token], place: int, before: Sequence[Role]) -> Role:
    token = tokens[place]
    word = token.text
    if token.kind == "mark" or word in english.CONJUNCTIONS:
        return "break"
    if token.kind != "word":
        return "noun"
    if word in english.PREPOSITIONS or word in _LONG_PREPOSITIONS:
        return "preposition"
    is_verb = word in english.AUXILIARIES or _is_verb(tokens, place, before)
    return "verb" if is_verb else "noun"


def _is_verb(tokens: Sequence[Token], place: int, before: Sequence[Role]) -> bool:
    word = tokens[place].text
    last = next((t.text for t in reversed(tokens[:place]) if not _is_adverb(t.text)), ".")
    last_role = before[-1] if before else "break"
    following = tokens[place + 1] if place + 1 < len(tokens) else Token(".", "mark", 0, 0)
    opens_phrase = following.kind in ("name", "number", "date", "topic") or (
        following.text in english.DETERMINERS
    )
    links = following.text in english.PREPOSITIONS and following.text != "of"
    if word in english.DETERMINERS | english.PRONOUNS or _is_adverb(word) or word[0] in "'’":
        return False
    if last in english.DETERMINERS - {"this"} or last in ("'s", "’s", "of"):
        return False
    if last in english.MODALS | {"it", "he", "she", "they", "we", "you", "who", "which"}:
        return True
    if "-" in word and not word.startswith(("co-", "re-")):  # "most-watched"
        return False
    if english.is_past(word):  # "received mixed reviews" has one verb.
        after_verb = last_role == "verb" and last not in english.AUXILIARIES
        return not (after_verb or last_role == "preposition") or opens_phrase or links
    if word.endswith("ing") and len(word) > 5:
        after_name = place > 0 and tokens[place - 1].kind == "name" and following.kind != "mark"
        return opens_phrase or after_name or last in english.BE or (links and last_role == "break")
    if last == "to":
        return opens_phrase or links
    if last_role == "break" and (opens_phrase or (links and last in ".:)-")):
        return True
    since_break = before[max((n for n, r in enumerate(before) if r == "break"), default=0) :]
    seeks_verb = (last_role == "noun" and "verb" not in since_break) or last == "and"
    is_present = word.endswith("s") and not word.endswith(("ss", "us", "is"))
    goes_on = following.kind != "mark" and following.text not in english.CONJUNCTIONS | {"of"}
    later_verb = following.text in english.AUXILIARIES or english.is_past(following.text)
    counted = place > 0 and tokens[place - 1].kind == "number"
    return seeks_verb and is_present and goes_on and not later_verb and not counted


def _is_adverb(word: str) -> bool:
    return word in english.ADVERBS or (word.endswith("ly") and word[-3:] not in ("ily", "ply"))


def _join_phrases(tokens: Sequence[Token], roles: list[Role]) -> None:
    """Give linking words the role of their neighbours, so that a phrase becomes one chunk."""
    padded = ["break", *roles, "break"]
    for place, token in enumerate(tokens):
        word, last, following = token.text, roles[place - 1] if place else "", padded[place + 2]
        if token.kind == "word" and _is_adverb(word):
            if following == "verb" or (last == "verb" and (following != "noun" or word == "not")):
                roles[place] = "verb"
        elif last == following == "noun":
            between_names = tokens[place - 1].kind == "name" and tokens[place + 1].text[0].isupper()
            if word == "of" or word == "&" or (word == "for" and between_names):
                roles[place] = "noun"
        elif last == "verb" and tokens[place - 1].text not in english.AUXILIARIES:
            after = place + 1 + (word == "," and place + 2 < len(tokens) and following == "break")
            if word in (",", "and", "to") and padded[after + 1] == "verb":
                roles[place] = "verb"


def _starts_anew(chunk: Chunk, token: Token) -> bool:
    """A determiner opens a new noun phrase, as in "gave Ann the key"."""
    if chunk.role != "noun" or chunk.tokens[-1].text in ("of", "all", "both"):
        return False
    is_rate = chunk.tokens[0].kind == "number" and token.text in ("a", "an")  # "5 litres an hour"
    return (token.text in english.DETERMINERS and not is_rate) or token.text.startswith("every ")
