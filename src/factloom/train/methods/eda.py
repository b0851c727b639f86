"""Random edits to words, after EDA (Wei and Zou). A negative control: it does alter facts.

EDA inserts synonyms from WordNet. This inserts a word of the same text, and needs no dictionary.
"""

from random import Random

_EDITED_SHARE = 0.1


def edit_words(text: str, rng: Random) -> str:
    """Insert, delete or swap a tenth of the words, by one of the three chosen at random."""
    words = text.split(" ")
    edit = rng.choice(("insert", "delete", "swap"))
    for _ in range(max(1, round(_EDITED_SHARE * len(words)))):
        here, there = rng.randrange(len(words)), rng.randrange(len(words))
        if edit == "insert":
            words.insert(here, words[there])
        elif edit == "swap":
            words[here], words[there] = words[there], words[here]
        elif len(words) > 1:
            del words[here]
    return " ".join(words)
