"""The marks by which trainers and chat tools say that an answer is not to be learned."""

from collections.abc import Mapping

from factloom.read.tables.rows import column_key

_YES, _NO = {"true", "yes", "1"}, {"false", "no", "0"}
_DOWN = {"rejected", "thumbs_down", "thumb_down", "thumbsdown", "downvote", "dislike", "👎"}
_POOR = {"false", "no", "down", "bad", "negative", "wrong", "incorrect", "disliked", "-1"}
# Each name, with the values that condemn an answer.
_BAD = {
    **dict.fromkeys(("label", "kto_tag"), _NO | _DOWN | _POOR),
    **dict.fromkeys(("feedback", "rating", "vote", "thumbs", "reaction"), _DOWN | _POOR),
    **dict.fromkeys(("accepted", "approved", "correct", "helpful", "liked", "thumbs_up"), _NO),
    **dict.fromkeys(("disliked", *_DOWN), _YES),
    "weight": {"0"},
}
_VERDICTS = {"false", *_DOWN}


def is_marked_bad(
    cells: Mapping[str, object], answer: object = None, *, may_name_a_class: bool = False
) -> bool:
    """`cells` are a row or a turn. Beside a plain pair, a label such as 0 `may_name_a_class`."""
    for column, cell in cells.items():
        name = column_key(str(column)).removeprefix("is_").removeprefix("user_")
        if isinstance(cell, dict):
            if name in ("feedback", "annotation", "metadata") and is_marked_bad(cell):
                return True
        elif name == "label" and may_name_a_class:
            if _spelled(cell) in _VERDICTS and _spelled(answer) not in _NO:
                return True
        elif name in _BAD and _spelled(cell) in _BAD[name]:
            return True
    return False


def _spelled(cell: object) -> str:
    said = str(cell).strip().casefold().removesuffix(".0")
    return said if said == "-1" else column_key(said)
