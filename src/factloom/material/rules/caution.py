"""Which sentences the rules may take apart.

A drill keeps one clause and drops the rest, so it is true only if the rest cannot take that back.
"""

import regex

_NEGATIONS = """not no never neither nor none nobody nothing nowhere cannot without hardly scarcely
    barely rarely seldom instead rather false untrue wrong incorrect myth hoax"""
_CONDITIONS = "if unless when whenever until except assuming whether otherwise"
_HEDGES = "may might could would perhaps maybe possibly probably likely unlikely according"
# What someone says, thinks or intends need not be so.
_ATTITUDES = """deny denie denia claim alleg suppos reportedl rumor rumour believ think thought say
    said accus suspect doubt disput refus reject fail pretend dream imagin mistak wrongl falsel
    incorrectl erron seem purport hope hoping wish propos"""
_DOUBT = regex.compile(
    r"\b(?:\L<words>|\L<stems>\w*)\b|n['\u2019]t\b|\b(?:only (?:while|after)|provided that)\b"
    r"|\b(?:tr(?:y|ies|ied)|plan(?:s|ned)?|(?:want|intend|expect|attempt|offer|promis|threaten)\w*)"
    r" to\b",
    regex.IGNORECASE,
    words=f"{_NEGATIONS} {_CONDITIONS} {_HEDGES}".split(),
    stems=_ATTITUDES.split(),
)
# A question, a list's option, and numbers that the rules would cut in two.
_NO_STATEMENT = regex.compile(r"\?\W*$|^[`*]*--?\w|\d ?[\^*\u00d7] ?[-\d]|\p{No}|\d[eE][-+]?\d")
_MONTH_OF_MAY = regex.compile(r"(?<=\d |\b[io]n |of )May\b|\bMay(?= \d)")
_NAMING = regex.compile(r"\ban?(?: \p{Ll}+)+,? (?:named|called) \p{Lu}")
_NEW_THING = regex.compile(r"(?i:\b(?:an?|another) )|^\p{Lu}\w+ (?:is|was) ")
_CONDITION_FIRST = regex.compile(r"^(?:If|When) [^,]+,")


def is_plain(statement: str, title: str) -> bool:
    """Whether it just states things. The words of a title, such as "Never Let Go", do not count."""
    text = _MONTH_OF_MAY.sub("", statement.replace(title, "It") if title else statement)
    return not (_DOUBT.search(text) or _NO_STATEMENT.search(text))


def is_plain_remedy(statement: str, title: str) -> bool:
    """For "If the lamp fails, reset it", whose drill keeps the whole condition."""
    return is_plain(_CONDITION_FIRST.sub("", statement), title)


def brings_in_a_thing(statement: str, *, by_topic: bool) -> bool:
    """Whether "it" in the next sentence could mean something that this one introduces."""
    return bool(_NAMING.search(statement) or (not by_topic and _NEW_THING.search(statement)))
