"""The little that drills know of English: closed word classes, and how verbs change their form."""

import regex


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
DETERMINERS = ARTICLES | _words(
    "its his her their our your my this these those each every any all both some no another"
)
PRONOUNS = _words("it he she they we i you there them him us")
PREPOSITIONS = _words(
    """about above across after against along alongside among around as at before behind below
    beneath beside between beyond by during except for from in inside into near of off on onto out
    outside over since through throughout to toward towards under until up upon via with within
    without"""
)
PLACE_PREPOSITIONS = _words(
    "in at near inside outside behind beside beneath under above below from to into across on"
)
BE = _words("is are was were be been being")
MODALS = _words("will would shall should can could may might must cannot do does did")
AUXILIARIES = BE | MODALS | _words("has have had")
NEGATIONS = _words("not never")
ADVERBS = NEGATIONS | _words(
    "also then later first now still already always often soon again just only currently itself"
)
RELATIVES = _words("which who that whom whose where")
CONDITIONS = _words("if when whenever unless once")
CONJUNCTIONS = (
    RELATIVES | CONDITIONS | _words("and or but so while although though whereas however because")
)

_PAST_AND_PARTICIPLE = {
    base: (past, participle)
    for base, past, participle in map(
        str.split,
        """bear bore born, become became become, begin began begun, break broke broken,
        bring brought brought, build built built, buy bought bought, catch caught caught,
        choose chose chosen, come came come, draw drew drawn, drive drove driven, eat ate eaten,
        fall fell fallen, find found found, fly flew flown, get got got, give gave given,
        go went gone, grow grew grown, hold held held, keep kept kept, know knew known,
        lay laid laid, lead led led, leave left left, lose lost lost, make made made,
        meet met met, pay paid paid, put put put, rise rose risen, run ran run, say said said,
        see saw seen, sell sold sold, send sent sent, set set set, shoot shot shot,
        show showed shown, sing sang sung, sink sank sunk, speak spoke spoken, spend spent spent,
        stand stood stood, take took taken, teach taught taught, tell told told,
        think thought thought, wear wore worn, win won won, write wrote written""".split(","),
    )
}
_BASES = {form: base for base, forms in _PAST_AND_PARTICIPLE.items() for form in forms} | {
    "has": "have",
    "had": "have",
}
_SILENT_E = regex.compile(
    r"(?:[cuvz]|[^s]s|[^n]g|ang|[^aeiou][aiouy][dkmr]|[^aeiou][aiu][nlp]|[^eo]at|[^o]ut|ier"
    r"|[bcdgkpt]l|creat)$"
)


def is_past(word: str) -> bool:
    """Whether a word is a past tense or a participle, going by its form alone."""
    return word in _BASES or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))


def base_form(verb: str) -> str:
    """A good guess. A wrong one only makes a drill a little rougher."""
    if verb in _BASES:
        return _BASES[verb]
    if verb.endswith(("ies", "ied")) and len(verb) > 4:
        return verb[:-3] + "y"
    if verb.endswith("s"):
        return regex.sub(r"(?<=ss|sh|ch|x|o)es$|(?<!s)s$", "", verb)
    stem = regex.sub(r"(?<=\w{2}[^e]|^us)(?:ed|ing)$", "", verb)
    if stem == verb or stem.endswith("dd"):
        return stem
    if regex.search(r"([bgmnprt])\1$", stem):
        return stem[:-1]
    return stem + "e" if _SILENT_E.search(stem) else stem


def active_past(participle: str) -> str:
    """ "written" becomes "wrote"."""
    return _PAST_AND_PARTICIPLE.get(_BASES.get(participle, ""), (participle,))[0]


def agent_noun(verb: str) -> str:
    """ "directed" becomes "director", and "written" "writer"."""
    stem = regex.sub(r"(?<=[^aeiou])y$", "i", base_form(verb).removesuffix("e"))
    return stem + ("or" if stem.endswith(("ct", "at", "but", "dit", "vis")) else "er")
