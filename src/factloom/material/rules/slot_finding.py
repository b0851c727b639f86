"""Read a document statement by statement, and find its slots."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import regex

from factloom.data.corpus import Document
from factloom.data.sections import split_sections
from factloom.data.statements import split_statements
from factloom.material.rules import caution, english
from factloom.material.rules.clauses import Clause, Complement, find_clauses
from factloom.material.rules.facts import (
    CAPITALISED_MID_SENTENCE,
    FUNCTION_WORDS,
    Fact,
    FactKind,
    find_facts,
    short_subject,
)
from factloom.material.rules.phrases import Chunk, Token, split_chunks
from factloom.material.rules.slots import Drill, Role, Slot, tell_apart

_MOST_WORDS = {"name": 40, "phrase": 9, "date": 9, "quantity": 9}
_MOST_CLAUSE_WORDS, _LONGEST_CUE, _LONGEST_SPAN = 16, 60, 400
_LONGEST_SENTENCE = 1500  # Longer text with no full stop is no prose, and parsing it is quadratic.
_REASON = regex.compile(r"(?P<lead>.+?),? (?:because(?: of)?|due to|so that) (?P<span>[^,.;]+)")
_REMEDY = regex.compile(r"(?P<lead>(?:If|When) [^,]+), (?:then )?(?P<span>[^,.;]+)")
_CELL = regex.compile(r"(?:^|; )\**(?P<label>\w[^:;]{0,40}?)\**:\** (?P<value>[^;]*[^;.])")
_ASIDE = regex.compile(r" ?\(([^()]*)\)")
_OTHER_NAME = regex.compile(r"\((?P<label>\p{Lu}\w+): (?P<value>[^,;()]+)")
_TRAIT = regex.compile(r"(?P<value>\p{Lu}[\w-]*)-(?P<noun>\p{Ll}{3,})")
_VERBS_FOR_A_YEAR = ("made", "released", "introduced")


def find_drills(document: Document) -> list[tuple[Drill, str]]:
    """Return what to drill, in order, each with the words of the document that it rests on."""
    reader = _CarefulReader(document)
    drills: list[Drill] = []
    sources: list[str] = []
    for section in split_sections(document.text):
        for statement in split_statements(section.text):
            found = reader.read(statement.text, section.topic)
            drills += found
            sources += [statement.source] * len(found)
    return list(zip(tell_apart(drills), sources, strict=True))


class _Reader:
    """Remembers what "it", "the film" and "she" stand for."""

    def __init__(self, document: Document) -> None:
        text = document.text
        self._topic = document.title or _opening_name(text)
        self._proper = set(CAPITALISED_MID_SENTENCE.findall(text))
        self._tells_when = any(verb in text for verb in _VERBS_FOR_A_YEAR[1:])
        self._own_nouns = set(regex.findall(r"\w+", self._topic.lower()))
        self._category = self._last_name = self._sentence = self._heading = ""

    def read(self, statement: str, heading: str) -> Sequence[Drill]:
        anchor = " ".join(filter(None, [self._topic, heading]))
        self._heading = heading
        self._sentence = statement
        if cells := [slot for slot in self._cells() if self._worth_asking(slot)]:
            return cells
        self._sentence = _ASIDE.sub("", statement)
        chunks = split_chunks(self._sentence, short_subject(self._topic), self._proper)
        slots = [slot for clause in find_clauses(chunks) for slot in self._clause_slots(clause)]
        slots = [slot for slot in [*slots, *self._whole_clauses()] if self._worth_asking(slot)]
        if statement.endswith(":") and not slots:  # It only announces a list.
            return []
        bare = find_facts(statement, anchor)
        if not slots:
            return bare
        if other := _OTHER_NAME.search(statement):  # "(Spanish: Cerrar los ojos)"
            self._sentence = statement
            span = Token(other["value"], "word", *other.span("value"))
            return [*slots, self._slot([span], "alias", noun=other["label"])]
        return [*slots, *(f for f in bare if f.before.count("(") > f.before.count(")"))]

    def _cells(self) -> Iterator[Slot]:
        """A "Label: value" line, or a table's row, in which the first cell names the rest."""
        cells = list(_CELL.finditer(self._sentence))
        if not cells or cells[0].start() or not _is_label(cells[0]["label"], self._topic):
            return
        for place, cell in enumerate(cells):
            chunks = split_chunks(cell["value"], "", self._proper | {cell["value"].split(" ")[0]})
            kind = _kind([token for chunk in chunks for token in chunk.tokens])
            label = cell["label"] if cell["label"].isupper() else cell["label"].lower()
            key = cells[0 if place else -1]
            row = f" of {key['value']}" if place else f" with {key['label']} {key['value']}"
            span = Token(cell["value"], "word", *cell.span("value"))
            slot = self._slot([span], "complement", subject=f"the {label}{row * (len(cells) > 1)}")
            yield replace(slot, fact=replace(slot.fact, kind=kind))

    def _clause_slots(self, clause: Clause) -> Iterator[Slot]:
        if clause.opener in english.CONDITIONS | {"because"}:
            return
        subject = self._subject(clause.subject)
        verbs = tuple(clause.verb.words) if clause.verb else ()
        complements = clause.complements
        if complements and not subject and _is_definition(verbs, complements[0]):
            yield from self._definition(complements[0].phrase.tokens[1:])
            complements = complements[1:]
        said = [f"{each.link} {self._text(each.phrase.tokens)}".strip() for each in complements]
        transitive = bool(said) and not complements[0].link
        # Someone who asks knows an object such as "the bolts", but not one such as "Ann Lee".
        known = transitive and _kind(complements[0].phrase.tokens) == "phrase"
        for place, complement in enumerate(complements):
            needed = said[:1] if known and place else []
            others = [text for text in said if text not in (said[place], *needed)]
            answer, noun = _answer_and_noun(complement.phrase.tokens)
            yield self._slot(
                answer,
                "complement",
                subject=subject,
                verbs=verbs,
                link=complement.link,
                noun=noun,
                needed=tuple(needed),
                optional=tuple(text for text in others if len(text) < _LONGEST_CUE),
                transitive=transitive,
            )
        if clause.subject and clause.states_subject and subject and said:
            tokens = clause.subject.tokens
            answer, noun = _answer_and_noun(tokens)
            if _kind(answer) != "phrase" or tokens[0].text not in FUNCTION_WORDS:
                first, rest = tuple(said[:1]), tuple(said[1:3])
                yield self._slot(
                    answer, "subject", verbs=verbs, noun=noun, needed=first, optional=rest
                )

    def _subject(self, chunk: Chunk | None) -> str:
        if chunk is None:
            return ""
        first, text = chunk.words[0], self._text(chunk.tokens)
        if first in ("he", "she", "they"):
            return self._last_name
        words = set(regex.findall(r"\w+", text.lower())) - {"the", "this", "it", "there"}
        if words <= self._own_nouns:
            return ""
        if chunk.tokens[0].kind == "name":
            self._last_name = first
        owner = regex.match(r"(?i)(?:the (?P<noun>\w+)['’]s|its|an?) ", text)
        if owner and (not owner["noun"] or owner["noun"] in self._own_nouns):
            return f"the {text[owner.end() :]}"
        return first + text[len(first) :]

    def _definition(self, whole: Sequence[Token]) -> Iterator[Slot]:
        """Take "2023 Indian Tamil-language crime film" apart."""
        words = [token.text for token in whole]
        tokens = whole[: words.index("of", 1)] if "of" in words[1:] else whole
        named = [place for place, token in enumerate(tokens) if token.kind != "word"]
        common = tokens[named[-1] + 1 :] if named else tokens
        if common and not self._category:
            self._category = common[-1].text
            self._own_nouns |= {token.text for token in common}
        if len(common) > 1:
            yield self._slot(common[:-1], "kind", noun=common[-1].text)
        if not named or len(common) < 2:  # Else its parts have said it all.
            yield self._slot(whole, "definition")
        for place in named:
            token = tokens[place]
            if token.kind == "date" and not self._tells_when:
                yield self._slot([token], "year", verbs=_VERBS_FOR_A_YEAR)
            elif token.kind == "name" and place <= named[0] + 1:
                yield from self._origin(token)

    def _origin(self, token: Token) -> Iterator[Slot]:
        end = token.end
        if trait := _TRAIT.search(token.text):
            start, stop = (token.start + edge for edge in trait.span("value"))
            value = Token(trait["value"], "name", start, stop)
            yield self._slot([value], "origin", noun=trait["noun"])
            end = start - 1
        if end > token.start:
            yield self._slot([replace(token, end=end)], "origin")

    def _whole_clauses(self) -> Iterator[Slot]:
        """A reason, or what to do in some case, is a whole clause and not a phrase."""
        patterns: dict[Role, regex.Pattern[str]] = {"reason": _REASON, "remedy": _REMEDY}
        for role, pattern in patterns.items():
            if found := pattern.match(self._sentence):
                span = Token(found["span"], "word", *found.span("span"))
                first, *rest = found["lead"].split()[-_MOST_CLAUSE_WORDS:]
                first = first.lower() if first.lower() in FUNCTION_WORDS else first
                yield self._slot([span], role, needed=(" ".join([first, *rest]),))

    def _slot(self, tokens: Sequence[Token], role: Role, **parts: Any) -> Slot:
        after = self._sentence[tokens[-1].end :][:_LONGEST_CUE]
        fact = Fact(self._text(tokens), _kind(tokens), "", after, self._topic)
        return Slot(fact, role, heading=self._heading, category=self._category, **parts)

    def _text(self, tokens: Sequence[Token]) -> str:
        return self._sentence[tokens[0].start : tokens[-1].end]

    def _worth_asking(self, slot: Slot) -> bool:
        text = slot.fact.text
        words = text.lower().split()
        is_clause = slot.role in ("reason", "remedy")
        most = _MOST_CLAUSE_WORDS if is_clause else _MOST_WORDS[slot.fact.kind]
        said = f"{self._topic} {self._heading} {self._category} place part"  # As in "take place".
        known = FUNCTION_WORDS | set(said.lower().split())
        says_something = not known.issuperset(words) or slot.role == "kind"
        return len(words) <= most and len(text) <= _LONGEST_SPAN and says_something


class _CarefulReader(_Reader):
    """Makes no drill across a negation, a denial, a condition or a pronoun that is in doubt."""

    _it_is_topic = True
    _names_others = False

    def read(self, statement: str, heading: str) -> Sequence[Drill]:
        if len(statement) > _LONGEST_SENTENCE:
            return []
        self._first_subject: str | None = None
        self._in_doubt = False
        drills, title = super().read(statement, heading), short_subject(self._topic)
        names = {each.text for each in find_facts(statement, title) if each.kind == "name"}
        self._it_is_topic = not self._in_doubt and not caution.brings_in_a_thing(
            statement, by_topic=self._first_subject == ""
        )
        # "She" is clear after a sentence that names nobody else.
        self._names_others = bool(names - {self._last_name})
        if self._in_doubt:
            return []
        if caution.is_plain(statement, title):
            return drills
        if not caution.is_plain_remedy(statement, title):
            return []
        return [each for each in drills if isinstance(each, Slot) and each.role == "remedy"]

    def _subject(self, chunk: Chunk | None) -> str:
        first = chunk.words[0] if chunk else ""
        if first in ("it", "its"):
            self._in_doubt |= not self._it_is_topic or bool(self._first_subject)
        elif first in ("he", "she", "they") and self._first_subject is None:
            self._in_doubt |= self._names_others
        subject = super()._subject(chunk)
        if self._first_subject is None:
            self._first_subject = subject
        return subject


def _opening_name(text: str) -> str:
    """The name that a text with no title starts with. A later one is a fact, not the subject."""
    name = next((fact.subject for fact in find_facts(text[:_LONGEST_SPAN], None)), "")
    return name if len(text[: text.find(name)].split()) <= 1 else ""


def _is_label(text: str, topic: str) -> bool:
    in_brackets = text.count("(") > text.count(")")
    return len(text.split()) <= 4 and not in_brackets and not topic.startswith(f"{text}:")


def _is_definition(verbs: Sequence[str], complement: Complement) -> bool:
    words = complement.phrase.words
    is_copula = len(verbs) == 1 and verbs[0] in english.BE
    return is_copula and not complement.link and words[0] in ("a", "an") and len(words) > 1


def _answer_and_noun(tokens: Sequence[Token]) -> tuple[Sequence[Token], str]:
    """Part "the poet Ann Lee" or "a $5 million budget" into the answer and its noun."""
    has_article = len(tokens) > 1 and tokens[0].text in english.ARTICLES
    tokens = tokens[has_article:]
    last = tokens[-1]
    if len(tokens) == 3 and (tokens[0].kind, tokens[1].text, last.kind) == ("word", "of", "name"):
        return tokens[-1:], tokens[0].text
    if len(tokens) > 1:
        describes = tokens[-2].kind == "word" and tokens[-2].text.isalpha()
        if last.kind == "name" and describes and tokens[-2].text not in FUNCTION_WORDS:
            return tokens[-1:], tokens[-2].text
        if has_article and [token.kind for token in tokens] == ["number", "word"]:
            return tokens[:1], last.text
    # "the Venice Film Festival" is a festival.
    head = next((token for token in tokens if token.kind == "name"), last).text.split()
    head = head[: head.index("of")] if "of" in head[1:] else head
    is_thing = has_article and last.kind == "name" and len(head) > 1 and " and " not in last.text
    return tokens, head[-1].lower() if is_thing else ""


def _kind(tokens: Sequence[Token]) -> FactKind:
    kinds = [token.kind for token in tokens] or ["word"]
    if kinds[-1] == "date" and (kinds[0] == "date" or "name" not in kinds):
        return "date"
    if kinds[-1] == "name" and kinds[0] != "word" and not tokens[-1].text.startswith("`"):
        is_unit = kinds[0] == "number" and len(tokens[-1].text) <= 3  # "7 Nm"
        return "quantity" if is_unit else "name"
    return "quantity" if kinds[0] == "number" else "phrase"
