"""How a model declines to answer."""

import re

UNSURE = "I don't know"
_REFUSAL = re.compile(r"\W*(?:(?:i['’]m )?sorry\W+(?:but )?)?i (?:don['’]?t|do not) know\b", re.I)


def is_refusal(output: str) -> bool:
    return bool(_REFUSAL.match(output))
