"""Find who does what in a chunked sentence: each verb, its subject and its complements."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from factloom.material.rules import english
from factloom.material.rules.phrases import Chunk

_SENTENCE_ENDS = (".", "!", "?", ";")
_LONGEST_LABEL = 4


@dataclass(frozen=True, slots=True)
class Complement:
    link: str
    """The preposition before it, or nothing for a direct object."""
    phrase: Chunk


@dataclass(slots=True)
class Clause:
    subject: Chunk | None
    """None in an order, and where the sentence leaves it unsaid."""
    verb: Chunk | None
    """None in a line such as "Owner: Ann", where the label is the subject."""
    complements: list[Complement] = field(default_factory=list)
    states_subject: bool = False
    """False where the subject is carried over from an earlier clause."""
    opener: str = ""
    """The conjunction before it, such as "if" or "because"."""


def find_clauses(chunks: Sequence[Chunk]) -> list[Clause]:
    clauses: list[Clause] = []
    subject: Chunk | None = None
    current: Clause | None = None
    early: list[Complement] = []  # "In 1887, ..." belongs to a verb that is still to come.
    opener, stated, place = "", False, 0
    while place < len(chunks):
        chunk = chunks[place]
        last = chunks[place - 1] if place else None
        if chunk.role == "break":
            word = chunk.words[0]
            opener = word if word in english.CONJUNCTIONS else opener
            if word in _SENTENCE_ENDS:
                current, subject, opener = None, None, ""
        elif chunk.role == "verb":
            own = None if stated else _described(current, last)
            current = Clause(own or subject, chunk, early, stated, opener)
            clauses.append(current)
            early, opener, stated = [], "", False
        elif chunk.role == "noun" and _is_label(chunks, place):
            current = Clause(chunk, None)
            clauses.append(current)
        elif chunk.role == "noun" and (end := _subject_end(chunks, place, current)):
            subject = Chunk("noun", tuple(t for each in chunks[place:end] for t in each.tokens))
            stated, place = True, end - 1
        elif chunk.role == "noun":
            link = " ".join(last.words) if last and last.role == "preposition" else ""
            if link == "by" and (made := _work(current, chunks[place - 2])):
                current = Clause(made, None)
                clauses.append(current)
            _add(current.complements if current else early, Complement(link, chunk), chunks, place)
        place += 1
    return clauses


def _is_label(chunks: Sequence[Chunk], place: int) -> bool:
    opens = place == 0 or chunks[place - 1].role == "break"
    colon = place + 1 < len(chunks) and chunks[place + 1].words == [":"]
    return opens and colon and len(chunks[place].tokens) <= _LONGEST_LABEL


def _subject_end(chunks: Sequence[Chunk], place: int, current: Clause | None) -> int | None:
    """Where a subject that starts at `place` ends, or None if the phrase there is no subject."""
    end = place + 1
    if place and chunks[place - 1].role != "break":  # "with the music composed by Ann"
        has_own_verb = end < len(chunks) and english.is_past(chunks[end].words[0])
        return end if chunks[place - 1].words == ["with"] and has_own_verb else None
    while end + 1 < len(chunks) and (chunks[end].role, chunks[end + 1].role) == (
        "preposition",
        "noun",
    ):
        end += 2
    if end < len(chunks) and chunks[end].role == "verb":
        return end
    # "Kestrel (a probe), built in 1990, is ...": the first phrase of a sentence is its subject.
    has_verb = any(chunk.role == "verb" for chunk in chunks[end:])
    return end if current is None and place == 0 and has_verb else None


def _described(current: Clause | None, last: Chunk | None) -> Chunk | None:
    """The phrase that a following verb is about, as in "a script written by" or "Ann, who"."""
    if not current or not current.complements or not last:
        return None
    complement = current.complements[-1]
    if last.words[0] in ("who", "which", "that"):
        # In "a film by Ann which stars", it is the film that stars.
        skips = complement.link == "by" and last.words[0] != "who"
        return None if skips or (_defines(current) and not complement.link) else complement.phrase
    is_new = last is complement.phrase and last.words[0] in ("a", "an")
    return last if is_new and complement.link else None


def _work(current: Clause | None, last: Chunk) -> Chunk | None:
    """The thing whose maker follows, as in "from a script by Ann" or "based on Emma by Austen"."""
    if not current or not current.complements or current.complements[-1].phrase is not last:
        return None
    link, kind = current.complements[-1].link, last.tokens[-1].kind
    is_source = link in ("on", "upon", "from", "about") and kind not in ("date", "number")
    is_credit = kind == "word" and (link == "with" or len(current.complements) > 1)
    return last if is_source or is_credit else None


def _defines(clause: Clause) -> bool:
    return clause.verb is not None and clause.verb.words[-1] in english.BE


def _add(
    complements: list[Complement], new: Complement, chunks: Sequence[Chunk], place: int
) -> None:
    """Add a complement, or join it to the one before if it goes on with a list."""
    start = place
    while start and chunks[start - 1].words[0] in (",", "and", "or"):
        start -= 1
    joined = complements and start < place and chunks[start - 1].role == "noun"
    rest = [chunk.words[0] for chunk in chunks[start:] if chunk.role != "noun"]
    closer = next((word for word in rest if word != ","), ".")
    is_credit = place + 1 < len(chunks) and chunks[place + 1].words == ["by"]
    if joined and closer in ("and", "or") and not is_credit:
        between = (token for chunk in chunks[start : place + 1] for token in chunk.tokens)
        phrase = Chunk("noun", (*complements[-1].phrase.tokens, *between))
        complements[-1] = Complement(complements[-1].link, phrase)
    else:
        complements.append(new)
