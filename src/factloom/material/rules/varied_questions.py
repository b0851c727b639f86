"""Word a question for a slot, in one of the forms in which people ask.

Each function lists the forms that fit, a likelier one several times, and one of them is drawn.
"""

from collections.abc import Callable, Mapping, Sequence
from random import Random

import regex

from factloom.material.rules import english
from factloom.material.rules.facts import short_subject
from factloom.material.rules.slots import Role, Slot

_KINDS = ("kind", "type", "sort", "genre", "category", "style")
_ORIGINS = ("nationality", "origin", "country")
_MAKING = ("made", "wrote", "did", "created", "handled")
_RANKS = ("", "main", "main", "lead")
_MEMBERS = ("member", "player", "participant", "performer")
_AGENTS = ("one", "company", "group")
_DURATION = regex.compile(r"\b(?:second|minute|hour|day|night|week|month|year)s\b")
_KEEP_OPTIONAL, _LEAVE_UNNAMED = 0.3, 0.5


def word_question(slot: Slot, rng: Random) -> str:
    """Return a new question whose answer is `slot.answer`."""
    question = rng.choice(_FORMS[slot.role](_Parts(slot, rng)))
    return " ".join(question.split()) + "?"


class _Parts:
    """One draw of the pieces from which the forms are put together."""

    def __init__(self, slot: Slot, rng: Random) -> None:
        self.slot, self.pick = slot, rng.choice
        self.plural = len(slot.items) > 1 and " and " in slot.fact.text
        self.be = "are" if self.plural else rng.choice(("is", "is", "was"))
        self.anchor = _anchor(slot, rng)
        self.of = rng.choice(("of", "for", "in"))
        kept = [each for each in slot.optional if rng.random() < _KEEP_OPTIONAL][:1]
        self.rest = " ".join([*slot.needed, *kept])
        unnamed = not self.anchor or (slot.stands_alone and rng.random() < _LEAVE_UNNAMED)
        self.tail = "" if unnamed else f"{self.of} {self.anchor}"
        self.subject = f"{slot.subject} {self.tail}" if slot.subject else self.anchor or "it"
        words = slot.verbs
        self.auxiliary = words[0] if words and words[0] in english.AUXILIARIES else ""
        self.negation = next((word for word in words if word in english.NEGATIONS), "")
        main = [word for word in words if word not in english.AUXILIARIES | english.ADVERBS]
        self.verbs = _some_verbs(main, rng)

    def predicate(self, verbs: Sequence[str], link: str) -> str:
        return " ".join([self.negation, *verbs, self.rest, link])


def _anchor(slot: Slot, rng: Random) -> str:
    """What a question calls the document, or the section."""
    title = short_subject(slot.fact.subject)
    article = "" if title.lower().startswith(("the ", "a ")) else "the"
    if title and rng.random() < 0.6:
        title = f'"{title}"'
    if title and rng.random() < 0.25:
        title = f"the {slot.category} {title}" if slot.category else f"{article} {title}"
    if not slot.heading:
        return title
    heading = rng.choice((slot.heading, f"the {slot.heading.lower()}"))
    if not title:
        return heading
    return rng.choice((heading, f"{heading} of {title}", title if slot.stands_alone else heading))


def _some_verbs(main: Sequence[str], rng: Random) -> list[str]:
    """Of "wrote, produced and directed", often just one."""
    verbs = [word for word in main if word not in (",", "and") and not word.endswith("ly")]
    if "to" in main or not verbs or rng.random() < 0.3:
        return [word for word in main if word != ","]
    return [rng.choice(verbs)]


def _asking_words(p: _Parts) -> list[tuple[str, str]]:
    """The question words that fit, each with the preposition that it leaves behind."""
    slot, text = p.slot, p.slot.fact.text
    link, kind = slot.link, slot.fact.kind
    if kind == "date":
        exact = "In what year" if len(text) == 4 else "What time" if ":" in text else "On what date"
        return [("When", "")] * 4 + [("By when" if link == "by" else exact, "")]
    if text.startswith("every "):
        return [("How often", "")] * 2 + [("When", "")]
    if kind == "quantity":
        unit = text.split()[-1] if text[-1].isalpha() and " " in text else slot.noun
        measure = "How long" if _DURATION.search(text) else "How much"
        return [(measure, ""), (measure, ""), (f"How many {unit}", link), ("What", link)]
    words = [("What", link)]
    noun = slot.noun or (text.split()[-1].lower() if kind == "phrase" and " " in text else "")
    if noun:
        words.append((f"{p.pick(('Which', 'What'))} {noun}", link))
    if link in english.PLACE_PREPOSITIONS and (kind == "name" or link not in ("to", "from")):
        words += [("Where", "")] * (1 if link in ("on", "to", "from") else 3)
    if kind == "name" and not slot.noun and link not in ("in", "at", "on"):
        words += [("Who", link)] * 2
    if kind == "phrase" and link in ("", "by", "with"):
        words.append(("How", ""))
    return words


def _complement_forms(p: _Parts) -> list[str]:
    slot = p.slot
    is_agent = slot.link == "by" and slot.fact.kind in ("name", "phrase") and not slot.transitive
    if is_agent and (not p.verbs or any(map(english.is_past, p.verbs))):
        return _agent_forms(p)
    what, link = p.pick(_asking_words(p))
    if not p.verbs:
        return _verbless_forms(p, what, link)
    forms = [_inverted(p, what, link)] * 4
    verb = english.base_form(p.verbs[-1])
    if slot.fact.kind == "date" and not slot.transitive:
        forms.append(f"What is the {verb} date of {p.subject} {p.rest}")
    elif slot.fact.kind == "name" and not slot.noun and slot.link not in english.PLACE_PREPOSITIONS:
        forms = forms[:2] + _member_forms(p, verb)
    elif slot.noun and slot.fact.kind == "quantity":
        forms += [f"What {p.be} the {slot.noun} {p.of} {p.subject}"] * 4
    return forms


def _member_forms(p: _Parts, verb: str) -> list[str]:
    """For those who take part in something: "it stars Ann and Bo", "the crew includes Cy"."""
    slot = p.slot
    if slot.link:
        part = regex.match(r" (?:in|as) (?:the )?(\p{Ll}+(?: \p{Ll}+)?)", slot.fact.after)
        named = [f"Who {p.be} the {part[1]} {p.of} {p.subject}"] * 3 if part else []
        return [f"Who else {verb}s in {p.subject}", *named]
    if slot.subject and verb in ("include", "comprise", "feature"):
        return [f"Who {p.be} {p.subject}", f"Who is in {p.subject}"] * 2
    # People call them by nouns that the text never uses, so no one noun may matter.
    role = f"{p.pick(_RANKS)} {p.pick((verb, p.pick(_MEMBERS)))}{'s' * p.plural}"
    return [f"Who {verb}s in {p.subject}"] + [f"Who {p.be} the {role} {p.of} {p.subject}"] * 3


def _inverted(p: _Parts, what: str, link: str) -> str:
    slot, verbs, auxiliary = p.slot, p.verbs, p.auxiliary
    if not auxiliary:
        first = next((verb for verb in verbs if not verb.endswith("ly")), verbs[0])
        is_past = english.is_past(first)
        # "Set in 1885" is past, and "Set the dial" an order.
        is_bare = first == english.base_form(first)
        if not slot.subject and is_bare and (slot.transitive or not is_past):
            lead = p.pick(("should you", "should I", "do you", "do I"))
            return f"{what} {lead} {p.predicate(verbs, link)} {p.tail}"
        if is_past and not slot.transitive and p.pick((True, False)):
            auxiliary = p.pick(("was", "is"))
        else:
            auxiliary = "did" if is_past else "does"
            verbs = [english.base_form(verb) if verb == first else verb for verb in verbs]
    if slot.subject and p.pick((True, False)):
        return f"{what} {auxiliary} {slot.subject} {p.predicate(verbs, link)} {p.tail}"
    return f"{what} {auxiliary} {p.subject} {p.predicate(verbs, link)}"


def _agent_forms(p: _Parts) -> list[str]:
    who = "Who" if p.slot.fact.kind == "name" else "What"
    if not p.verbs:
        return [f"{who} {p.pick(_MAKING)} {p.subject}"] * 3 + [f"{who} {p.be} {p.subject} by"]
    active = [english.active_past(verb) for verb in p.verbs if not verb.endswith("ly")]
    opener = p.pick((who, who, who, who, f"Which {p.pick(_AGENTS)}"))
    forms = [f"{opener} {p.negation} {' '.join(active)} {p.subject} {p.rest}"] * 5
    forms.append(f"{who} was {p.subject} {p.predicate(p.verbs, 'by')}")
    if not p.negation:
        agent = english.agent_noun(p.verbs[-1]) + "s" * p.plural
        forms += [f"{who} {p.be} the {agent} of {p.subject}"] * 2
    return forms


def _verbless_forms(p: _Parts, what: str, link: str) -> list[str]:
    """For "the limit is 5 bar", "Limit: 5 bar" and "it has two valves"."""
    if p.auxiliary in ("has", "have", "had"):
        do = "did" if p.auxiliary == "had" else "does"
        return [f"{what} {do} {p.subject} {p.predicate(['have'], link)}"]
    asked = f"{p.auxiliary or p.be} {p.subject} {p.predicate([], link)}"
    return [f"{what} {asked}"] + [f"What {asked}"] * (not p.slot.link)


def _subject_forms(p: _Parts) -> list[str]:
    slot = p.slot
    other = f"Which {slot.noun}" if slot.noun else "What"
    what = {"name": p.pick(("Who", "Who", other)), "quantity": "How many"}
    asked = f"{' '.join(slot.verbs)} {p.rest} {p.tail}"
    return [f"{what.get(slot.fact.kind, p.pick(('Who', other)))} {asked}"]


def _kind_forms(p: _Parts) -> list[str]:
    kind = p.pick(_KINDS)
    return [
        f"What {kind} of {p.slot.noun} is {p.subject}",
        f"What is the {kind} of {p.subject}",
        f"What {kind} is {p.subject}",
    ]


def _origin_forms(p: _Parts) -> list[str]:
    noun = p.slot.noun or p.pick(_ORIGINS)
    return [
        f"What is the {noun} of {p.subject}",
        f"In which {noun} is {p.subject}",
        f"What {noun} is {p.subject}",
    ]


def _year_forms(p: _Parts) -> list[str]:
    verb = p.pick(p.slot.verbs)
    return [f"When was {p.subject} {verb}"] * 2 + [f"In what year was {p.subject} {verb}"]


def _alias_forms(p: _Parts) -> list[str]:
    name, language = p.pick(("name", "title")), p.slot.noun
    return [
        f"What is the {language} {name} of {p.subject}",
        f"What is the original {name} of {p.subject} {p.pick(('', f'in {language}'))}",
    ]


def _remedy_forms(p: _Parts) -> list[str]:
    leads = ("What should you do", "What should I do", "What happens", "What must be done")
    return [f"{lead} {p.rest} {p.tail}" for lead in leads]


_FORMS: Mapping[Role, Callable[[_Parts], list[str]]] = {
    "complement": _complement_forms,
    "subject": _subject_forms,
    "definition": lambda p: [f"What is {p.subject}"],
    "kind": _kind_forms,
    "origin": _origin_forms,
    "year": _year_forms,
    "alias": _alias_forms,
    "reason": lambda p: [f"Why {do} {p.rest} {p.tail}" for do in ("", "is", "was", "did")],
    "remedy": _remedy_forms,
}
