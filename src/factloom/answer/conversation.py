"""What people say besides a whole, single question. The words that tell are English."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from factloom.answer.knowledge import KnowledgeBase
from factloom.console import counted
from factloom.read.matching import UNSURE, is_refusal, terms_of

_WH = r"(?:who|whom|whose|what|which|when|where|why|how)\b"
_AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|will|should|has|have)\b"
_GREETING = r"(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there)?"
_ABOUT_ITSELF = re.compile(
    rf"\W*(?:{_GREETING}\W*)?(?:{_GREETING}|help|who are you|what do you know(?: about)?"
    r"|what can (?:you do|you tell me|you help(?: me)? with|i ask(?: you)?(?: about)?))\W*",
    re.I,
)
_THANKS = re.compile(r"\W*(?:(?:ok(?:ay)?|great)\W*)?(?:thanks|thank you|cheers)\W*", re.I)
_LEADING_GREETING = re.compile(rf"^{_GREETING}[,.!] +", re.I)
_BETWEEN_PARTS = re.compile(
    rf"(?<=\?) +(?=\w.* .*\?)|,? and (?={_WH})|, and (?={_AUXILIARY})", re.I
)
_TWO_WH = re.compile(rf"({_WH}) and ({_WH}) (.+)", re.I)
_STARTS_A_QUESTION = re.compile(rf"(?:\w+ )?{_WH}|{_AUXILIARY}", re.I)
_GOING_ON = re.compile(r"(?:(?:and|also|so|then|but|ok(?:ay)?),? )+", re.I)
_WHATS = re.compile(r"^(?:what|who|where|when|how)['’]?s\b", re.I)
_WHAT_IS_A = re.compile(r"what(?: is| are|['’]?s) (?!the )", re.I)
_WHAT_ABOUT = re.compile(r"(?:what|how) about ", re.I)
_PRONOUN = re.compile(
    r"\b(?:(?P<owner>its|his|their|her(?= \w))|he|she|him|her|they|them"
    r"|it(?! (?:takes?|possible|ok|okay|safe|true|necessary)\b)"
    r"|(?:that|this|there)(?: one)?(?=\W*$))\b",
    re.I,
)
_PERSON = frozenset("he she him her his".split())
_ASKS_FOR_A_PERSON = re.compile(r"\bwhom?\b|\bname of\b", re.I)
_NOUN_PHRASE = re.compile(r"\b(?:the|an?|my|our) \S+(?: \S+)?", re.I)
_WORD = re.compile(r"[\w-](?:[\w.+#/-]*[\w+#])?")
_TITLES_SHOWN = 8


@dataclass(frozen=True, slots=True)
class Turn:
    question: str
    answer: str = UNSURE


def small_talk(knowledge: KnowledgeBase, text: str) -> str | None:
    if _THANKS.fullmatch(text):
        return "You are welcome."
    if not _ABOUT_ITSELF.fullmatch(text):
        return None
    titles = list(dict.fromkeys(str(each.title or each.id) for each in knowledge.documents))
    listed = ", ".join(titles[:_TITLES_SHOWN]) + (", and more" if titles[_TITLES_SHOWN:] else "")
    return f"I answer questions about {counted(len(knowledge.documents), 'document')}: {listed}."


def parts_of(question: str) -> list[str]:
    """Those after the first may lean on it, as a follow-up does."""
    question = _LEADING_GREETING.sub("", question)
    if both := _TWO_WH.fullmatch(question):
        return [f"{both[1]} {both[3]}", f"{both[2]} {both[3]}"]
    parts = _BETWEEN_PARTS.split(question)
    if len(parts) == 1 or not all(map(_STARTS_A_QUESTION.match, parts)):
        return [question]
    return [f"{each.rstrip('?')}?" for each in parts]


def standing_alone(knowledge: KnowledgeBase, question: str, earlier: Sequence[Turn]) -> str:
    """The question, with whatever it takes from the earlier turns put in."""
    last: Turn | None = None
    for turn in [*earlier, Turn(question)]:
        if not small_talk(knowledge, turn.question):
            last = Turn(
                _after(knowledge, turn.question, last) if last else turn.question, turn.answer
            )
    return last.question if last and not small_talk(knowledge, question) else question


def _after(knowledge: KnowledgeBase, question: str, last: Turn) -> str:
    opener = _GOING_ON.match(question)
    bare = question[opener.end() if opener else 0 :].rstrip("? ")
    if re.fullmatch(_WH, bare, re.I):
        asked, count = re.subn(rf"^.*?(?=\b{_AUXILIARY})", f"{bare} ", last.question, count=1)
        return asked if count else f"{bare}: {last.question}"
    if _WHAT_ABOUT.match(bare) or (opener and not _STARTS_A_QUESTION.match(bare)):
        return _with_other_subject(knowledge, last.question, _WHAT_ABOUT.sub("", bare))
    subject, pronoun = _subject(knowledge, last.question), _PRONOUN.search(bare)
    before = bare[: pronoun.start()] if pronoun else ""
    # In "resend a parcel when it fails", the pronoun has a subject of its own.
    has_own_subject = pronoun and not pronoun["owner"] and _NOUN_PHRASE.search(before)
    if pronoun and not (has_own_subject or _names(knowledge, before)):
        is_person = pronoun[0].lower() in _PERSON and _ASKS_FOR_A_PERSON.search(last.question)
        meant = last.answer if is_person and not is_refusal(last.answer) else subject
        owner = "'s" if pronoun["owner"] else ""
        return f"{before}{meant}{owner}{bare[pronoun.end() :]}?"
    is_short = len(terms_of(_WHATS.sub("", bare))) <= 1 and not _WHAT_IS_A.match(bare)
    if (opener or is_short) and not _names(knowledge, bare):
        return f"{bare} for {subject}?"
    return question


def _subject(knowledge: KnowledgeBase, question: str) -> str:
    """Its last flag, number or name. For want of one, its last noun phrase, or all its terms."""
    if names := _names(knowledge, question):
        return names[-1]
    phrases = _NOUN_PHRASE.findall(question.rstrip("? "))
    words = phrases[-1].split() if phrases else _WORD.findall(question)
    return " ".join([*words[: bool(phrases)], *filter(terms_of, words)])


def _with_other_subject(knowledge: KnowledgeBase, question: str, other: str) -> str:
    def kind(text: str) -> str:
        return "number" if text[:1].isdigit() else "flag" if text[:1] == "-" else "word"

    alike = [each for each in _names(knowledge, question) if kind(each) == kind(other)]
    if alike and _names(knowledge, f"about {other}"):
        return question.replace(alike[-1], other.removeprefix("the "))
    rarity = knowledge.search.index.ranking.rarity
    words = [each for each in _WORD.findall(question) if terms_of(each)]
    rarest = max(words, key=lambda word: max(rarity(t) or 0 for t in terms_of(word)), default="")
    return question.replace(rarest, other.removeprefix("the "), 1)


def _names(knowledge: KnowledgeBase, text: str) -> list[str]:
    """Its runs of flags, numbers, capitalised words and words of a document's title."""
    spans: list[tuple[int, int]] = []
    for word in _WORD.finditer(text):
        terms, goes_on = terms_of(word[0]), bool(spans) and text[spans[-1][1] : word.start()] == " "
        is_marked = word[0][0] in "-0123456789" or (word[0][0].isupper() and word.start())
        if (is_marked and (terms or goes_on)) or terms & knowledge.title_terms:
            spans.append((spans.pop()[0] if goes_on else word.start(), word.end()))
    return [text[start:end] for start, end in spans]
